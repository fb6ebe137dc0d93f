"""Where a package is installed, and where its plan leads."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from variables.model.bundles import Bundle, Installed
from variables.planning.group_plan import GroupPlan


class PlannedPath(NamedTuple):
    installed: Bundle | None
    planned: Sequence[str]
    """The names of the bundles that the plan passes through."""

    @classmethod
    def of(cls, plan: GroupPlan, package: str) -> PlannedPath | None:
        """None if the package plays no part in the plan."""
        stops = dict.fromkeys(
            e for state in plan.states for e in state if e.bundle.package == package
        )
        installed = next((e.bundle for e in stops if isinstance(e, Installed)), None)
        planned = [entry.bundle.name for entry in stops if not isinstance(entry, Installed)]
        return cls(installed, planned) if stops else None

    def hops(self) -> list[tuple[str, str]]:
        return list(pairwise([self.installed.name if self.installed else "", *self.planned]))
