"""``--summary``: the Markdown of a result, beside the form that ``-o`` prints."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from constraints import Timeout
from resolver.cli.flags.running import shown
from resolver.common.errors import InputError, place_of
from resolver.common.results import Judgement
from resolver.kube.client.connection import Connection
from resolver.render.output import format_result

J = TypeVar("J", bound=Judgement)


def shown_with_summary(
    args: Namespace, label: str, work: Callable[[], J], *, overview: bool = True
) -> J:
    """As ``shown``. After a time-out, the summary has as much as was printed."""

    def append(result: Judgement | None) -> None:
        if args.summary is None or result is None:
            return
        kubectl = Connection(args.kubeconfig, args.context).flags
        text = format_result(result, "markdown", overview=overview, kubectl=kubectl)
        try:
            with Path(args.summary).open("a", encoding="utf-8", errors="backslashreplace") as file:
                file.write(f"\n{text}" if file.seekable() and file.tell() else text)
        except OSError as error:
            cause = (error.strerror or "it cannot be written").lower()
            raise InputError(f"--summary {place_of(args.summary)}: {cause}") from None

    try:
        result = shown(args, label, work, overview=overview)
    except Timeout as error:
        append(error.result)
        raise
    append(result)
    return result
