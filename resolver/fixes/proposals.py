"""Edits that might clear a conflict or a problem."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from resolver.explain.phrases import escape_controls
from resolver.fixes import managed
from resolver.kinds.context import Context
from resolver.kube.pruning import LEFT_OUT
from resolver.results.models import Edit, Fix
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

    def as_fix(self, context: Context) -> Fix:
        command = "\n".join(managed.line_for(edit, context) for edit in self.edits)
        summary = escape_controls(self.summary + managed.caveat(self.edits, context))
        if LEFT_OUT in command:
            summary += f"; first put back the settings that are marked {LEFT_OUT}"
        is_proven = self.proven and LEFT_OUT not in command
        return Fix(summary=summary, edits=self.edits, command=command, proven=is_proven)


def name_of(member: Member) -> str:
    return f"the {member.ref.kind} {member.ref.name}"
