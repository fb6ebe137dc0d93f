"""The warnings of a platform upgrade, and what to set before it starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.explain.phrases import title, version_of
from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds.context import Context
from resolver.kinds.registry import KINDS
from resolver.kube import edits, subscriptions
from resolver.kube.cluster_version import unfinished_upgrade
from resolver.kube.hazards import stored_versions
from resolver.kube.subscriptions import APPROVAL, SUBSCRIPTION
from resolver.platform.drift import Drift, drifts
from resolver.report import warnings
from resolver.results import warnings as w
from resolver.results.models import Fix
from variables.itineraries.cheapest import hops_of
from variables.itineraries.following import Following, Newcomer
from variables.itineraries.stages import StagedPlan
from variables.itineraries.stops import Stop
from variables.model.bundles import Api, Bundle, Entry
from variables.model.requests import Request


def manual_namespaces(context: Context) -> set[str]:
    """One Subscription with manual approval makes every InstallPlan of its namespace wait."""
    listed = context.inventory.all(SUBSCRIPTION)
    return {obj.ref.namespace for obj in listed if subscriptions.is_manual(obj)}


class Cautions:
    def __init__(self, context: Context, plans: Sequence[StagedPlan], versions: list[str]) -> None:
        self._context = context
        self._plans = plans
        self._versions = versions
        self._manual = manual_namespaces(context)
        self._stored = stored_versions(context.inventory)
        self._drifts: dict[Request, Drift] = {}
        """The first of each request that has something installed."""
        for itinerary, way in (pair for plan in plans for pair in plan.ways.items()):
            if isinstance(itinerary, Following) and not isinstance(itinerary, Newcomer):
                for drift in (d for d in drifts(itinerary, way) if d.stop.bundle):
                    self._drifts.setdefault(itinerary.requests[0], drift)

    def has_to_be_held(self, request: Request) -> bool:
        return request in self._drifts and not self._drifts[request].is_after_the_end

    def precautions(self) -> Iterator[Fix]:
        inventory = self._context.inventory
        for request in filter(self.has_to_be_held, self._automatic()):
            obj, installed = inventory[request.ref], request.installed
            if request.ref.kind == SUBSCRIPTION.kind:
                summary, change = (
                    f"set {name_of(request)} to manual approval",
                    APPROVAL.patch("Manual"),
                )
            elif installed:
                version = str(installed.bundle.version)
                summary = f"pin {name_of(request)} to {version}; each step then moves the pin"
                change = KINDS[obj.ref.kind].set_range(version) or {}
            else:
                continue
            yield Proposal(Harm.REPAIR, summary, [edits.patch(obj, change)]).as_fix(self._context)

    def warnings(self) -> Iterator[w.AnyWarning]:
        if heading := unfinished_upgrade(self._context.inventory):
            yield w.UpgradeUnfinished(heading)
        for request in self._automatic():
            stop, taken, _ = drift = self._drifts[request]
            assert stop.bundle
            at, version = title(stop.bundle), self._versions[stop.stage]
            yield w.RunsPast(request.ref, version, at, version_of(taken), drift.is_after_the_end)
        yield from self._shared_plans()
        for plan in self._plans:
            for member in plan.stages.scopes[0].members:
                if member.installed and member.hold:
                    yield w.HoldAssumedOver(member.installed.bundle, member.hold)
            for itinerary, way in plan.ways.items():
                if isinstance(itinerary, Following):
                    yield from self._about_way(plan, itinerary, way)

    def _automatic(self) -> list[Request]:
        return [r for r in sorted(self._drifts, key=_ref) if r.ref.namespace not in self._manual]

    def _shared_plans(self) -> Iterator[w.SharedInstallPlan]:
        movers = defaultdict(set)
        for itinerary, way in (pair for plan in self._plans for pair in plan.ways.items()):
            if any(hops_of(way)):
                movers[itinerary.member.ref.namespace].add(itinerary.member)
        riders = defaultdict(list)
        for request, drift in self._drifts.items():
            others = movers[request.ref.namespace] - {request}
            if request.ref.kind == SUBSCRIPTION.kind and others and drift.planned is None:
                riders[request.ref.namespace].append(request.package)
        return (w.SharedInstallPlan(name, sorted(packages)) for name, packages in riders.items())

    def _about_way(
        self, plan: StagedPlan, itinerary: Following, way: Sequence[tuple[Stop, int]]
    ) -> Iterator[w.AnyWarning]:
        end, first = way[-1][0], itinerary.start.bundle
        if end.bundle:
            for package in itinerary.requests[-1].packages():
                entry = Entry(end.bundle, package.catalog, next(iter(end.channels), ""))
                yield from warnings.deprecations(plan.stages.scopes[-1], entry)
        for hop in hops_of(way):
            if hop.old.bundle:
                request = itinerary.requests[hop.new.stage]
                yield from warnings.named_downgrade(request, Entry(hop.old.bundle), hop.entry)
        yield from self._dropped_versions(first, [hop.entry.bundle for hop in hops_of(way)])

    def _dropped_versions(
        self, first: Bundle | None, arrivals: Sequence[Bundle]
    ) -> Iterator[w.DropsVersion]:
        """A version may be stored if a bundle on the way brings it, or if its CRD is not given."""
        today, told = set(first.apis if first else ()), set[Api]()
        stored = {Api(g, v, kind) for (g, kind), some in self._stored.items() for v in some}
        at_risk = stored | {api for api in today if (api.group, api.kind) not in self._stored}
        for bundle in arrivals:
            kinds = {(api.group, api.kind) for api in bundle.apis}
            lacking = at_risk - told - set(bundle.apis)
            if dropped := {api for api in lacking if (api.group, api.kind) in kinds}:
                is_certain = bundle is arrivals[0] and not dropped.isdisjoint(stored)
                yield w.DropsVersion(bundle, sorted(dropped), is_certain)
                told |= dropped
            at_risk |= set(bundle.apis) - today


def _ref(request: Request) -> tuple[str, ...]:
    return request.ref
