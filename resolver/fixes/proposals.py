"""Edits that might clear a conflict. None is offered before it has been tried."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from resolver.results.models import Edit
from variables.model.requests import Member


class Harm(IntEnum):
    REPAIR = 0
    RETARGET = 1
    REMOVE = 2
    FORCE = 3
    UNINSTALL = 4
    UNINSTALL_SEVERAL = 5
    UNINSTALL_HELD = 6


class Proposal(NamedTuple):
    harm: Harm
    summary: str
    edits: list[Edit]
    package: str = ""
    """A package that the edits bring into play."""
    removes: Sequence[Member] = ()


def name_of(member: Member) -> str:
    return f"the {member.ref.kind} {member.ref.name}"
