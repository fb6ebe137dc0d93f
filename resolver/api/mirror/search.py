"""Choosing a mirror, and proving it by planning every cluster on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from typing import NamedTuple

from constraints import Deadline, Timeout
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import for_planning, packages_in_play, read
from resolver.kube.objects.resources import CSV
from resolver.readers.catalogs.partial import PartialCatalog
from variables.mirroring import smallest
from variables.mirroring.smallest import Choice, Needs
from variables.model.bundles import Entry, Installed
from variables.model.catalog import Catalog, Channel, Package
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope


class FleetCluster(NamedTuple):
    name: str
    context: Context
    needs: Sequence[Needs] | None
    """The needs of each group. None if the cluster could not be planned in time."""

    @classmethod
    def planned(cls, name: str, context: Context, deadline: Deadline) -> FleetCluster:
        context = for_planning(context, context.settings.switch_channels or ())
        with suppress(Timeout):
            plans = list(_plans(context, deadline))
            for plan in plans:
                plan.end.find_causes()
            return cls(name, context, [Needs(p, _identified(p.routes.scope)) for p in plans])
        return cls(name, context, None)

    @property
    def plans(self) -> list[GroupPlan]:
        return [one.plan for one in self.needs or ()]

    def packages_in_play(self, members: Sequence[Member] | None = None) -> list[Package]:
        """The packages that these members, or all members, may need."""
        names, catalogs = packages_in_play(self.context, members), self.context.catalogs.all
        return [c.packages[name] for c in catalogs for name in sorted(names & c.packages.keys())]

    def on(self, mirror: Mapping[str, Catalog], deadline: Deadline) -> list[GroupPlan]:
        """The cluster's plans on other catalogs, which are given by name."""
        catalogs = [mirror[catalog.name] for catalog in self.context.catalogs.all]
        return list(_plans(self.context.with_catalogs(catalogs), deadline))

    def unserved(self, plans: Sequence[GroupPlan]) -> list[Needs]:
        """The groups that end otherwise in these plans, or of which more members fail."""
        ends, failed = {end for plan in plans for end in _ends(plan)}, _failed(plans)
        wanted = {end for plan in self.plans for end in _ends(plan)}
        differing = [plan for plan in plans if not _ends(plan) <= wanted]
        suspects = failed - _failed(self.plans)
        suspects |= {member.ref for plan in differing for member in plan.routes.scope.members}
        return [
            one
            for one in self.needs or ()
            if not _ends(one.plan) <= ends or any(m.ref in suspects for m in one.scope.members)
        ]


def with_common_catalogs(contexts: Mapping[str, Context]) -> Mapping[str, Context]:
    """Give every cluster the first catalog of each name, completed for the whole fleet."""
    every = [catalog for context in contexts.values() for catalog in context.catalogs.all]
    common = {catalog.name: catalog for catalog in reversed(every)}
    if partial := [one for one in common.values() if isinstance(one, PartialCatalog)]:
        names = {name for context in contexts.values() for name in packages_in_play(context)}
        common |= {catalog.name: catalog.completed(names) for catalog in partial}
    return {
        name: context.with_catalogs([common[catalog.name] for catalog in context.catalogs.all])
        for name, context in contexts.items()
    }


def _plans(context: Context, deadline: Deadline) -> Iterator[GroupPlan]:
    deadline.check()
    for scope in read(context).scopes:
        if scope.machine is None:
            yield from plan_scope(scope, deadline)


def _ends(plan: GroupPlan) -> set[tuple[str | None, str]]:
    return {(plan.routes.scope.namespace, entry.bundle.name) for entry in plan.end.entries}


def _failed(plans: Sequence[GroupPlan]) -> set[Ref]:
    return {member.ref for plan in plans for member in plan.end.failed}


def _identified(scope: Scope) -> list[Installed]:
    """The installed bundles that only a catalog can identify: no CSV or status names them."""
    return [
        entry
        for request in scope.requests
        if (entry := request.installed)
        and request.ref.kind != CLUSTER_EXTENSION.kind
        and not any(ref.kind == CSV.kind for ref in entry.objects)
    ]


Realise = Callable[[Choice], tuple[Mapping[str, Catalog], Collection[str]]]
"""Gives the catalogs that a choice leads to, and the packages in which it is not valid."""


class _Effort(IntEnum):
    """Each level is tried when the one before it has failed its proof, or has run out of time."""

    SKETCHED = auto()
    TIMED = auto()
    SPANNING = auto()
    WHOLE = auto()


class _Component:
    """The groups that share packages."""

    def __init__(self, needs: Sequence[Needs]) -> None:
        self.needs = needs
        self.effort = _Effort.SKETCHED
        self.timed: set[Needs] = set()
        self.choice: Choice | None = None

    def has_failed(self, unserved: Collection[Needs]) -> None:
        untimed = [one for one in self.needs if one in unserved and one not in self.timed]
        self.timed.update(untimed)
        is_new = untimed and self.effort <= _Effort.TIMED
        self.effort = _Effort.TIMED if is_new else _Effort(max(self.effort + 1, _Effort.SPANNING))
        self.choice = None


class MirrorSearch:
    """A search that follows an ``earlier`` one reuses its choices, and rewrites no edge."""

    def __init__(
        self,
        clusters: Sequence[FleetCluster],
        deadline: Deadline,
        earlier: MirrorSearch | None = None,
    ) -> None:
        self._clusters = clusters
        self._deadline = deadline
        self._earlier = earlier
        needs = (one for cluster in clusters for one in cluster.needs or ())
        self._parts = list(map(_Component, smallest.components(needs)))
        self._unplanned = [p for c in clusters if c.needs is None for p in c.packages_in_play()]
        self.plans: dict[str, list[GroupPlan]] = {}
        """The plans of each cluster on the mirror, as far as there was time for them."""

    @property
    def padded(self) -> list[str]:
        """The packages of which more may be kept than is needed."""
        parts = (part for part in self._parts if part.effort > _Effort.TIMED)
        packages = (package for part in parts for one in part.needs for package in one.packages)
        return sorted({package.name for package in (*packages, *self._unplanned)})

    def run(self, realise: Realise) -> Choice:
        """Return a sufficient choice. The last resort is whole packages, which need no proof."""
        with suppress(Timeout):
            while not self._is_proven(realise):
                pass
            return self._choice()
        self.plans = {}
        for part in self._parts:
            part.effort, part.choice = _Effort.WHOLE, None
        return self._choice()

    def _is_proven(self, realise: Realise) -> bool:
        catalogs, invalid = realise(self._choice())
        with self._deadline.share(1):
            self.plans = {c.name: c.on(catalogs, self._deadline) for c in self._clusters if c.needs}
        unserved = {one for c in self._clusters for one in c.unserved(self.plans.get(c.name, []))}
        failed = [
            part
            for part in self._parts
            if part.effort < _Effort.WHOLE
            and any(n in unserved or any(p.name in invalid for p in n.packages) for n in part.needs)
        ]
        for part in failed:
            part.has_failed(unserved)
        return not failed

    def _choice(self) -> Choice:
        pending = [part for part in self._parts if part.choice is None]
        with self._deadline.share(0.5):
            for done, part in enumerate(sorted(pending, key=lambda part: len(part.needs))):
                with self._deadline.share(min(1, 3 / (len(pending) - done))):
                    part.choice = self._choose(part)
        found: dict[Channel, Collection[Entry]] = {}
        for part in self._parts:
            chosen = (part.choice or {}).items()
            found |= {c: entries for c, entries in chosen if len(entries) >= len(found.get(c, ()))}
        return found | dict(smallest.whole(self._unplanned))

    def _choose(self, part: _Component) -> Choice:
        if part.effort <= _Effort.TIMED:
            with suppress(Timeout):
                if choice := self._known(part) or smallest.smallest(
                    part.needs, part.timed, self._deadline, as_written=bool(self._earlier)
                ):
                    return choice
                if not any(one.packages and any(one.always()) for one in part.needs):
                    return {}
            part.effort = _Effort.SPANNING
        if part.effort is _Effort.SPANNING:
            return smallest.spanning(part.needs)
        return smallest.whole(self._in_play(part))

    def _known(self, part: _Component) -> Choice | None:
        """The earlier search's choice, if that keeps every edge as it is written."""
        if self._earlier is None or part.effort is not _Effort.SKETCHED:
            return None
        choice = self._earlier._parts[self._parts.index(part)].choice
        return choice if choice and smallest.is_as_written(choice) else None

    def _in_play(self, part: _Component) -> list[Package]:
        own = (one for one in self._clusters if not set(one.needs or ()).isdisjoint(part.needs))
        members = [member for one in part.needs for member in one.scope.members]
        return [package for cluster in own for package in cluster.packages_in_play(members)]
