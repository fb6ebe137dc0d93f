"""Telling the caller that a result is only a part."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar

from constraints import Deadline
from resolver.explain.phrases import escape_controls, join_names
from resolver.results.models import Unfinished


class _MayBePartial(Protocol):
    @property
    def unfinished(self) -> Sequence[Unfinished]: ...


T = TypeVar("T", bound=_MayBePartial)

_DOING = {"fixing": "proving fixes for"}


def whole(result: T, deadline: Deadline) -> T:
    """The result. If a part of it is unfinished, raises a Timeout that carries it."""
    if result.unfinished:
        error = deadline.expired(f", {_while(result.unfinished)}")
        error.result = result
        raise error
    return result


def ran_out(unfinished: Sequence[Unfinished]) -> str:
    return escape_controls(f"The time ran out {_while(unfinished)}, so this is not everything.")


def _while(unfinished: Sequence[Unfinished]) -> str:
    scopes = defaultdict(list)
    for one in unfinished:
        scopes[_DOING.get(one.phase, one.phase)].append(one.scope)
    return " and ".join(f"while {doing} {join_names(names)}" for doing, names in scopes.items())
