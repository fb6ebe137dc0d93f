"""Edits as kubectl lines for a POSIX shell. Whatever a name holds, it stays one argument."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence

from resolver.kube.resources import Resources
from resolver.results.models import Edit


def command_line(edit: Edit, resources: Resources, connection: Sequence[str] = ()) -> str:
    """``connection`` has the flags that choose the cluster."""
    words = ["kubectl", *connection, *(["-n", edit.namespace] if edit.namespace else []), edit.op]
    body = json.dumps(edit.patch, separators=(",", ":"), sort_keys=True, default=str)
    if edit.op == "create":
        return f"printf %s {_quote(body)} | {shell_line(words)} -f -"
    flags = []
    if edit.patch is not None:
        flags = ["--subresource=status"] if "status" in edit.patch else []
        flags += ["--type=merge", "-p", body]
    words.append(resources[edit.kind].qualified_name)
    words += [*flags, "--", edit.name] if edit.name.startswith("-") else [edit.name, *flags]
    return shell_line(words)


def shell_line(words: Sequence[str]) -> str:
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    """Control characters are made by printf, so that none reaches the terminal or a paste."""
    if word.isprintable():
        return shlex.quote(word)
    safe = (
        chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}"
        for byte in word.encode(errors="replace")
    )
    return f"\"$(printf '{''.join(safe)}')\""
