"""Edits as kubectl lines for a POSIX shell.

Whatever a name holds, it stays one argument. No line has a value that may be secret: kubectl
takes such values from the live object.
"""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.pruning import masked, may_hold_secret
from variables.model.refs import Ref

TIMEOUT = "--timeout=15m"

_SET_BY_SERVER: Json = {"metadata": {"resourceVersion": None, "uid": None}, "status": None}


class Kubectl(NamedTuple):
    inventory: Inventory
    connection: Sequence[str] = ()
    """The flags that choose the cluster."""

    def command(self, namespace: str | None, *words: str) -> str:
        return kubectl_line(self.connection, namespace, *words)

    def line(self, edit: Edit, *deletion_flags: str) -> str:
        """The line for one edit. A deleted object is recreated by ``saving`` and ``restoring``."""
        ref = self.inventory.ref_of(edit)
        if edit.patch is None:
            return self._about(edit, "delete", *deletion_flags)
        is_plain = not may_hold_secret(edit.patch, self.inventory.resources[edit.kind])
        if edit.op == "create" and is_plain:
            return f"printf %s {_quote(compact(edit.patch))} | {self._create(edit)} -"
        if edit.op == "create":
            return f"{self._from_live(self._original_of(edit), edit)} | {self._create(edit)} -"
        flags = ["--subresource=status"] if "status" in edit.patch else []
        if is_plain:
            return self._about(edit, "patch", *flags, "--type=merge", "-p", compact(edit.patch))
        live = self.inventory.get(ref)
        removals = list(_removals(live and live.data, edit.patch, ""))
        if None in removals:
            return "# the patch is only in the edits of -o json, because it may hold a secret"
        return self._about(edit, "patch", *flags, "--type=json", "-p", compact(removals))

    def saving(self, creation: Edit, variable: str) -> list[str]:
        """The lines that put the live object, ready to be created again, in a private file."""
        original = self.inventory[self.inventory.ref_of(creation)]
        return [
            f'{variable}=$(mktemp) && echo "saving the {creation.kind} in ${variable}"',
            f'{self._from_live(original, creation)} > "${variable}"',
        ]

    def restoring(self, creation: Edit, variable: str) -> str:
        """The line that creates the object from the file that ``saving`` has written."""
        return f'{self._create(creation)} "${variable}"'

    def _from_live(self, original: KubeObject, edit: Edit) -> str:
        """A pipeline that prints what the edit creates, and fails if the original is gone."""
        change = edits.combined(_SET_BY_SERVER, _change(original, edit))
        if original.ref != self.inventory.ref_of(edit):  # the owners must not delete a copy
            change["metadata"] = change["metadata"] | {"ownerReferences": None}
        if channel := subscriptions.CHANNEL.or_default(edit.patch):  # --channel may have set it
            change = edits.combined(change, subscriptions.CHANNEL.patch(channel))
        change = masked(change, self.inventory.resources[edit.kind])
        flags = ["--local", "-f", "-", "--type=merge", "-p", compact(change), "-o", "json"]
        patch = self.command(None, "patch", *flags)
        return f"{self._about(original.ref, 'get', '-o', 'json')} | {patch}"

    def _original_of(self, edit: Edit) -> KubeObject:
        """The object that the edit copies: its namesake, or else the most alike."""
        resource = self.inventory.resources[edit.kind]

        def distance(obj: KubeObject) -> tuple[bool, int]:
            change = _change(obj, edit)
            return may_hold_secret(change, resource), len(compact(change))

        recreated = self.inventory.get(self.inventory.ref_of(edit))
        return recreated or min(self.inventory.all(resource), key=distance)

    def _create(self, edit: Edit) -> str:
        return self.command(edit.namespace, "create", "-f")

    def _about(self, target: Edit | Ref, verb: str, *flags: str) -> str:
        name, resource = target.name, self.inventory.resources[target.kind]
        rest = [*flags, "--", name] if name.startswith("-") else [name, *flags]
        return self.command(target.namespace, verb, resource.qualified_name, *rest)


def _change(original: KubeObject, creation: Edit) -> Json:
    return edits.difference(edits.as_written(original, {}).data, creation.patch or {})


def _removals(live: Any, wanted: Any, path: str) -> Iterator[Json | None]:
    """A merge patch as a JSON patch. None stands for a change other than to shorten a list."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        for key, inner in wanted.items():
            yield from _removals(live.get(key), inner, f"{path}/{key}")
        return
    if not (isinstance(wanted, list) and isinstance(live, list) and all(w in live for w in wanted)):
        yield None
        return
    for index, item in reversed(list(enumerate(live))):
        if item not in wanted:
            yield {"op": "test", "path": f"{path}/{index}/name", "value": item["name"]}
            yield {"op": "remove", "path": f"{path}/{index}"}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True, default=str)


def kubectl_line(connection: Sequence[str], namespace: str | None, *words: str) -> str:
    return shell_line(["kubectl", *connection, *(["-n", namespace] if namespace else []), *words])


def awaiting_gates(connection: Sequence[str], gates: Iterable[str]) -> str:
    """The line that succeeds once these ClusterOperators let OpenShift be upgraded."""
    names = (f"clusteroperator/{gate}" for gate in gates)
    return kubectl_line(connection, None, "wait", "--for=condition=Upgradeable", *names, TIMEOUT)


def chained(lines: Sequence[str]) -> list[str]:
    """Make each line run only if those before it have succeeded. Comments are left alone."""
    last = max((at for at, line in enumerate(lines) if not is_comment(line)), default=0)
    return [
        f"{line} &&" if at < last and not is_comment(line) else line
        for at, line in enumerate(lines)
    ]


def commented_out(lines: Iterable[str]) -> list[str]:
    return [line if is_comment(line) else f"# {line}" for line in lines]


def is_comment(line: str) -> bool:
    return line.startswith("#")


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
