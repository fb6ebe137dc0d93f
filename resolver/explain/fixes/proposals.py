"""Edits that might clear a conflict or a problem."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from resolver.common.results import Edit
from variables.model.dropped_crds import DataLoss
from variables.model.requests import Member, Request


class Harm(IntEnum):
    REPAIR = auto()
    RETARGET = auto()
    STRAND = auto()
    REMOVE = auto()
    FORCE = auto()
    UNINSTALL = auto()
    UNINSTALL_SEVERAL = auto()
    UNINSTALL_HELD = auto()


class Proposal(NamedTuple):
    harm: Harm
    summary: str
    edits: list[Edit]
    package: str = ""
    """A package that the edits bring into play."""
    removes: Sequence[Member] = ()
    reinstalls: Request | None = None
    proven: bool = False
    losses: Sequence[DataLoss] = ()
    """Those of the upgrades that the edits set off."""


class Withheld(NamedTuple):
    """A proposal that would work, but is not safe yet."""

    why: str


Safeguard = Callable[[Proposal, Sequence[Member]], Proposal | Withheld]
"""Makes a proposal for these members safe for the rest of their namespace, or withholds it."""


def name_of(member: Member) -> str:
    return f"the {member.ref.kind} {member.ref.name}"
