"""Why each bundle of a mirror is kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from resolver.api.mirror.sites import Site
from resolver.common.phrases import clip, escape_controls, join_names
from variables.mirroring.needs import Needs
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import Catalog
from variables.model.scope import Scope

_ROLES = {
    "ends": ("ends at it", "end at it"),
    "passes": ("passes through it", "pass through it"),
    "runs": ("runs it today", "run it today"),
}


_Key = tuple[Catalog, str, str]
"""A full catalog, a package and the name of a bundle."""


class KeepReasons:
    """``padded`` are the packages that were not minimised."""

    def __init__(
        self, plans: Iterable[tuple[Site[Needs], Sequence[Needs]]], padded: Collection[str]
    ) -> None:
        self._padded = padded
        self._users: defaultdict[tuple[_Key, str], dict[str, None]] = defaultdict(dict)
        self._dependents: defaultdict[_Key, set[str]] = defaultdict(set)
        for site, groups in plans:
            for group in groups:
                for catalogs, states in zip(site.stages, group.states, strict=True):
                    for catalog in catalogs:
                        self._add(site.name, group.scope, catalog, states)

    def of(self, catalog: Catalog, bundle: Bundle) -> str:
        key, parts = (catalog, bundle.package, bundle.name), list[str]()
        for role, verbs in _ROLES.items():
            if (names := self._users.get((key, role))) and (role != "runs" or not parts):
                parts.append(f"{join_names(names, most=4)} {verbs[len(names) > 1]}")
        if dependents := sorted(self._dependents[key] - {bundle.package}):
            parts.append(f"{join_names(dependents)} need{'s' if len(dependents) == 1 else ''} it")
        otherwise = "a channel that is in use needs it, to exist and have one head"
        if bundle.package in self._padded:
            otherwise = "it is kept to be safe"
        return clip(escape_controls("; ".join(parts) or otherwise))

    def _add(
        self, site: str, scope: Scope, catalog: Catalog, states: Sequence[Sequence[Entry]]
    ) -> None:
        end = states[-1]
        for entry in dict.fromkeys(entry for state in states for entry in state):
            earlier = "runs" if isinstance(entry, Installed) else "passes"
            key = catalog, entry.bundle.package, entry.bundle.name
            self._users[key, "ends" if entry in end else earlier][site] = None
        for owner in (entry.bundle for entry in end):
            for requirement in (one for one in scope.requirements(owner) if not one.defect()):
                for met in (e.bundle for e in end if requirement.matches(e.bundle)):
                    self._dependents[catalog, met.package, met.name].add(owner.package)
