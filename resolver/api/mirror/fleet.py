"""The clusters of a mirror, each with its plan on the full catalogs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from constraints import Deadline, Timeout
from resolver.kube.kinds import cluster_extension
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import packages_in_play, read
from resolver.kube.objects.resources import CSV
from resolver.readers.catalogs.partial import PartialCatalog
from variables.mirroring.smallest import Needs
from variables.model.bundles import Installed
from variables.model.catalog import Catalog, Package
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope


class FleetCluster(NamedTuple):
    name: str
    context: Context
    needs: Sequence[Needs] | None
    """One for each group. None if it could not be planned in time."""

    @classmethod
    def planned(cls, name: str, context: Context, deadline: Deadline) -> FleetCluster:
        context = context.for_planning(context.settings.switch_channels or ())
        with suppress(Timeout):
            plans = list(_plans(context, deadline))
            for plan in plans:
                plan.end.find_causes()
            return cls(name, context, [Needs(p, _identified(p.routes.scope)) for p in plans])
        return cls(name, context, None)

    def packages_in_play(self, members: Sequence[Member] | None = None) -> list[Package]:
        """For these members, or for all."""
        names, catalogs = packages_in_play(self.context, members), self.context.catalogs.all
        return [c.packages[name] for c in catalogs for name in sorted(names & c.packages.keys())]

    def on(self, mirror: Mapping[str, Catalog], deadline: Deadline) -> list[GroupPlan]:
        """Its plans on other catalogs, which are given by name."""
        catalogs = [mirror[catalog.name] for catalog in self.context.catalogs.all]
        return list(_plans(self.context.with_catalogs(catalogs), deadline))

    def let_down(self, plans: Sequence[GroupPlan]) -> list[Needs]:
        """The groups that end otherwise in these plans, or of which more members fail."""
        ends, failed = {end for plan in plans for end in _ends(plan)}, _failed(plans)
        wanted = {end for one in self.needs or () for end in _ends(one.plan)}
        strays = [plan for plan in plans if not _ends(plan) <= wanted]
        suspects = failed - _failed([one.plan for one in self.needs or ()])
        suspects |= {member.ref for plan in strays for member in plan.routes.scope.members}
        return [
            one
            for one in self.needs or ()
            if not _ends(one.plan) <= ends or any(m.ref in suspects for m in one.scope.members)
        ]


def with_common_catalogs(contexts: Mapping[str, Context]) -> Mapping[str, Context]:
    """The first catalog of each name serves every cluster, with all that a service has to say."""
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
    """A CSV and a ClusterExtension say what they run. Any other request is told by a catalog."""
    return [
        entry
        for request in scope.requests
        if (entry := request.installed)
        and request.ref.kind != cluster_extension.RESOURCE.kind
        and not any(ref.kind == CSV.kind for ref in entry.objects)
    ]
