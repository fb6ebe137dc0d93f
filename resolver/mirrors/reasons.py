"""Who needs each bundle of a mirror."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from resolver.explain.phrases import clip, escape_controls, join_names
from variables.model.bundles import Bundle, Installed
from variables.planning.group_plan import GroupPlan

_ROLES = {
    "ends": ("ends at it", "end at it"),
    "passes": ("passes through it", "pass through it"),
    "runs": ("runs it today", "run it today"),
}


class Reasons:
    """``plans`` are those of each cluster. ``padded`` are the packages that were not minimised."""

    def __init__(self, plans: Mapping[str, Sequence[GroupPlan]], padded: Sequence[str]) -> None:
        self._padded = padded
        self._users: defaultdict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
        self._dependents: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name, plan in ((name, plan) for name, some in plans.items() for plan in some):
            end = plan.states[-1]
            for entry in dict.fromkeys(entry for state in plan.states for entry in state):
                role = (
                    "ends" if entry in end else "runs" if isinstance(entry, Installed) else "passes"
                )
                self._users[entry.bundle.package, entry.bundle.name, role][name] = None
            for owner in (entry.bundle for entry in end):
                for requirement in (
                    r for r in plan.routes.scope.requirements(owner) if not r.defect()
                ):
                    for met in (e.bundle for e in end if requirement.matches(e.bundle)):
                        self._dependents[met.package, met.name].add(owner.package)

    def of(self, bundle: Bundle) -> str:
        key, parts = (bundle.package, bundle.name), list[str]()
        for role, verbs in _ROLES.items():
            if (names := self._users.get((*key, role))) and (role != "runs" or not parts):
                parts.append(f"{join_names(names, most=4)} {verbs[len(names) > 1]}")
        if dependents := sorted(self._dependents[key] - {bundle.package}):
            parts.append(
                f"{join_names(dependents)} {'needs' if len(dependents) == 1 else 'need'} it"
            )
        otherwise = "a channel that is in use needs it, to exist and have one head"
        if bundle.package in self._padded:
            otherwise = "it is kept to be safe"
        return clip(escape_controls("; ".join(parts) or otherwise))
