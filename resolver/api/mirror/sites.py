"""One cluster of a fleet: its plan on the full catalogs, and on a mirror of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Generic, TypeVar, cast

from constraints import Deadline
from resolver.api.plan.result import conflicts_of, end_deprecations, hops_in
from resolver.api.platform.result import conflicts_in, failures_in, staged_hops
from resolver.api.platform.supplies import Supply
from resolver.api.platform.upgrade import Upgrade
from resolver.api.platform.warnings import about_catalogs
from resolver.common.phrases import title
from resolver.common.results import Conflict
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.hops import check_hops
from resolver.explain.report.warnings import missing_input
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import for_planning, packages_in_play, read
from resolver.kube.objects.resources import CSV
from variables.mirroring.needs import Needs, PlanNeeds
from variables.mirroring.staged_needs import StagedNeeds
from variables.model.bundles import Installed
from variables.model.catalog import Catalog, Package
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.planning.planner import plan_scope
from variables.sources.platform import misfits
from variables.staged_planning.stages import plan_stages

N = TypeVar("N", bound=Needs, covariant=True)
Mirrored = Mapping[Catalog, Catalog]
"""Each full catalog, with what a mirror has of it."""


class Site(ABC, Generic[N]):
    """``stages`` has the cluster's catalogs for each version that it is planned on."""

    def __init__(self, name: str, context: Context, stages: Sequence[Sequence[Catalog]]) -> None:
        self.name = name
        self.context = context
        self.stages = stages
        self._schedule = context.schedule()
        self.needs: Sequence[N] | None = None
        """The needs of each group. None if the cluster could not be planned in time."""

    def plan(self, deadline: Deadline) -> None:
        """Raises Timeout."""
        whole = {catalog: catalog for catalogs in self.stages for catalog in catalogs}
        needs = self.on(whole, deadline)
        for one in needs:
            one.outcome.find_causes()
        self.needs = needs

    def packages_in_play(self, members: Sequence[Member] | None = None) -> list[Package]:
        """The packages that these members, or all members, may need."""
        every = [catalog for catalogs in self.stages for catalog in catalogs]
        names = packages_in_play(self.context.with_catalogs(every), members)
        return [c.packages[name] for c in every for name in sorted(names & c.packages.keys())]

    def unserved(self, mirrored: Sequence[Needs]) -> list[N]:
        """The groups that end otherwise in the plans on a mirror, or of which more members fail."""
        own = self.needs or ()
        ends, wanted = ({end for one in some for end in one.ends} for some in (mirrored, own))
        suspects = _failed(mirrored) - _failed(own)
        suspects |= {m.ref for one in mirrored if not one.ends <= wanted for m in one.scope.members}
        return [
            one
            for one in own
            if not one.ends <= ends or any(m.ref in suspects for m in one.scope.members)
        ]

    @property
    def lacks_fixes(self) -> bool:
        """Whether the time ran out in ``conflicts``."""
        return bool(self._schedule.unfinished)

    @abstractmethod
    def on(self, mirror: Mirrored, deadline: Deadline) -> Sequence[N]:
        """The cluster's plans on other catalogs. Raises Timeout."""

    @abstractmethod
    def conflicts(self) -> list[Conflict]: ...

    @abstractmethod
    def warnings(self) -> Iterator[CodedWarning]: ...


class StayingSite(Site[PlanNeeds]):
    """A cluster that stays on its version of OpenShift, and follows ``plan``."""

    def __init__(self, name: str, context: Context, catalogs: Sequence[Catalog]) -> None:
        planning = for_planning(context, context.settings.switch_channels or ())
        super().__init__(name, planning.with_catalogs(catalogs), [catalogs])

    def on(self, mirror: Mirrored, deadline: Deadline) -> list[PlanNeeds]:
        deadline.check()
        context = self.context.with_catalogs([mirror[catalog] for catalog in self.stages[0]])
        plans = (plan for scope in _scopes(context) for plan in plan_scope(scope, deadline))
        return [PlanNeeds(plan, _identified(plan.routes.scope)) for plan in plans]

    def conflicts(self) -> list[Conflict]:
        context, plans = self.context, [one.plan for one in self.needs or ()]
        today = cache(lambda: Assessment(for_planning(context)))
        return conflicts_of(context, plans, self._schedule, today)

    def warnings(self) -> Iterator[CodedWarning]:
        context, plans = self.context, [one.plan for one in self.needs or ()]
        failures = [failure for plan in plans for failure in plan.end.failures]
        yield from missing_input(context, read(context), failures)
        ways = [way for plan in plans for way in hops_in(plan.routes.scope, plan)]
        yield from check_hops(context, (plan.routes.scope for plan in plans), ways)
        for plan in plans:
            yield from end_deprecations(plan)
            for bundle in (entry.bundle for entry in plan.end.entries):
                if fact := next(misfits(bundle, plan.routes.scope.platform), None):
                    why = about_bundles(title(bundle), cast(AnyBundleFact, fact))
                    text = f"The plan stays at a bundle that could not be installed again: {why}."
                    yield warning("not-reinstallable", text, package=bundle.package)


class UpgradingSite(Site[StagedNeeds]):
    """A cluster that follows ``plan_platform``. ``supplies`` begin with its present version."""

    def __init__(self, name: str, context: Context, supplies: Mapping[str, Supply]) -> None:
        self._today, self._supplies = context, supplies
        stages = [supply.catalogs for supply in supplies.values()]
        self._upgrade = self._upgrade_on({c: c for catalogs in stages for c in catalogs})
        super().__init__(name, self._upgrade.context, stages)

    def on(self, mirror: Mirrored, deadline: Deadline) -> list[StagedNeeds]:
        deadline.check()
        upgrade = self._upgrade_on(mirror)
        stages = (upgrade.stages_of(upgrade.context, scope) for scope in _scopes(upgrade.context))
        plans = (plan for one in stages for plan in plan_stages(one, deadline))
        return [StagedNeeds(plan, _identified(plan.stages.scopes[0])) for plan in plans]

    def conflicts(self) -> list[Conflict]:
        plans, today = [one.plan for one in self.needs or ()], self._upgrade.today
        return conflicts_in(self._upgrade, plans, self._schedule, cache(partial(Assessment, today)))

    def warnings(self) -> Iterator[CodedWarning]:
        context, plans = self.context, [one.plan for one in self.needs or ()]
        yield from missing_input(context, read(context), failures_in(plans))
        yield from about_catalogs(self._upgrade)
        ways = [way for plan in plans for way in staged_hops(plan)]
        yield from check_hops(context, (plan.stages.scopes[0] for plan in plans), ways)

    def _upgrade_on(self, mirror: Mirrored) -> Upgrade:
        (present, first), *others = (
            (minor, Supply([mirror[catalog] for catalog in supply.catalogs], supply.misses))
            for minor, supply in self._supplies.items()
        )
        return Upgrade(self._today.with_catalogs(first.catalogs), present, dict(others))


def _scopes(context: Context) -> Iterator[Scope]:
    return (scope for scope in read(context).scopes if scope.machine is None)


def _failed(needs: Sequence[Needs]) -> set[Ref]:
    return {member.ref for one in needs for member in one.outcome.failed}


def _identified(scope: Scope) -> list[Installed]:
    """The installed bundles that only a catalog can identify: no CSV or status names them."""
    return [
        entry
        for request in scope.requests
        if (entry := request.installed)
        and request.ref.kind != CLUSTER_EXTENSION.kind
        and not any(ref.kind == CSV.kind for ref in entry.objects)
    ]
