"""The warnings of a platform upgrade, and what to set before it starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resolver.api.platform.upgrade import Upgrade
from resolver.api.platform.versions import retagged
from resolver.common import warnings as w
from resolver.common.phrases import placed, title, version_of
from resolver.common.results import Fix
from resolver.explain.fixes.offers import fix_for
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.report import warnings
from resolver.explain.report.hop_warnings import HopWarnings
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.catalog_objects import catalog_images
from resolver.kube.objects.cluster_version import unfinished_upgrade
from resolver.kube.objects.resources import CLUSTER_VERSION
from resolver.kube.objects.subscriptions import APPROVAL, SUBSCRIPTION
from variables.model.bundles import Bundle, Entry
from variables.model.candidates import AsGiven, InChannelOrder
from variables.model.dropped_crds import losses, losses_beyond
from variables.model.requests import Request
from variables.staged_planning.cheapest import hops_of
from variables.staged_planning.following import Following, Newcomer
from variables.staged_planning.member_graphs import Kind, MemberGraph, Node
from variables.staged_planning.stages import StagedPlan


class Drift(NamedTuple):
    node: Node
    bundle: Bundle
    """What is installed there."""
    taken: Bundle
    """What OLM would go on to."""
    planned: Bundle | None
    """None if the plan makes no move from there."""

    @property
    def is_after_the_end(self) -> bool:
        return self.planned is None and self.node.stage == self.node.owner.last


def drifts(graph: Following, way: Sequence[tuple[Node, int]]) -> Iterator[Drift]:
    nodes = list(dict.fromkeys(node for node, _ in way))
    for old, new in zip(nodes, [*nodes[1:], nodes[-1]], strict=True):
        if old.kind is Kind.LEAVING:
            continue
        is_move = new.bundle is not old.bundle
        channels = new.channels if old.kind is Kind.SWITCHING else old.channels
        taken = first_choice(graph, old._replace(channels=channels))
        if taken and old.bundle and not (is_move and taken is new.bundle):
            yield Drift(old, old.bundle, taken, new.bundle if is_move else None)


def first_choice(graph: Following, node: Node) -> Bundle | None:
    """OLM v0 reads no range. OLM v1 stays within it, and takes only a higher version."""
    request = graph.requests[node.stage]
    offered = (entry.bundle for entry in graph.candidates(node, node.channels))
    if isinstance(request.candidates, InChannelOrder):
        return next(offered, None)
    higher = (b for b in offered if not node.bundle or request.compare(b, node.bundle) > 0)
    return next(filter(request.admits, higher), None)


def manual_namespaces(context: Context) -> set[str]:
    """One Subscription with manual approval makes every InstallPlan of its namespace wait."""
    listed = context.inventory.all(SUBSCRIPTION)
    return {obj.ref.namespace for obj in listed if subscriptions.is_manual(obj)}


def _losing_data(plans: Sequence[StagedPlan]) -> Iterator[tuple[MemberGraph, bool]]:
    """The requests with a loss ahead, each with whether one lies past the end of its way."""
    for plan in plans:
        scope = plan.stages.scopes[-1]
        for one, way in plan.ways.items():
            entries = [*filter(None, [one.member.installed]), *(h.entry for h in hops_of(way))]
            if isinstance(one, Following) and entries:
                is_past_end = any(losses_beyond(scope, one.requests[-1], entries[-1]))
                if is_past_end or any(losses(scope, entries)):
                    yield one, is_past_end


class UpgradeWarnings:
    def __init__(self, upgrade: Upgrade, plans: Sequence[StagedPlan]) -> None:
        self._upgrade = upgrade
        self._context = context = upgrade.context
        self._plans = plans
        self._manual = manual_namespaces(context)
        self._hop_warnings = HopWarnings(context.inventory)
        self._ways = {one: way for plan in plans for one, way in plan.ways.items()}
        self._drifts: dict[MemberGraph, list[Drift]] = {
            one: found
            for one, way in sorted(self._ways.items(), key=lambda item: item[0].member.ref)
            if isinstance(one, Following) and (found := list(drifts(one, way)))
        }
        self._losing = dict(_losing_data(plans))
        self.keep_pinned = sorted(
            str(one.member.ref) for one, is_past_end in self._losing.items() if is_past_end
        )

    def has_to_be_held(self, graph: MemberGraph) -> bool:
        drifts_early = any(not drift.is_after_the_end for drift in self._drifts.get(graph, ()))
        return drifts_early or graph in self._losing

    def precautions(self) -> Iterator[Fix]:
        held = filter(self.has_to_be_held, {*self._automatic(), *self._losing})
        for request in sorted((one.member for one in held), key=lambda member: member.ref):
            if not self._context.inventory.get(request.ref):
                continue  # a new dependency
            obj, installed = self._context.inventory[request.ref], request.installed
            if request.ref.kind == SUBSCRIPTION.kind:
                summary = f"set the {placed(request.ref)} to manual approval"
                change = APPROVAL.patch("Manual")
            elif installed:
                version = str(installed.bundle.version)
                summary = f"pin {name_of(request)} to {version}; each step then moves the pin"
                change = KINDS[obj.ref.kind].set_range(version) or {}
            else:
                continue
            yield fix_for(Proposal(Harm.REPAIR, summary, [edits.patch(obj, change)]), self._context)

    def warnings(self) -> Iterator[w.AnyWarning]:
        if heading := unfinished_upgrade(self._context.inventory.all(CLUSTER_VERSION)):
            yield w.UpgradeUnfinished(heading.text)
        if namespace := self._context.invocation.namespace:
            yield w.OneNamespace(namespace)
        yield from self._unchanged_catalogs()
        yield from self._departures()
        yield from self._shared_plans()
        for plan in self._plans:
            for member in plan.stages.scopes[0].members:
                if member.installed and member.hold:
                    yield w.HoldAssumedOver(member.installed.bundle, member.hold)
                if isinstance(member, Request) and isinstance(member.candidates, AsGiven):
                    yield w.FollowsNoChannel(member.ref)
            for graph, way in plan.ways.items():
                if isinstance(graph, Following):
                    yield from self._about_way(plan, graph, way)

    def _automatic(self) -> list[MemberGraph]:
        real = (one for one in self._drifts if not isinstance(one, Newcomer))
        return [one for one in real if one.member.ref.namespace not in self._manual]

    def _unchanged_catalogs(self) -> Iterator[w.SameCatalog]:
        upgrade = self._upgrade
        present, *later = upgrade.versions
        for name, image in catalog_images(self._context.inventory).items() if later else ():
            is_supplied = self._context.catalogs.is_lone or any(
                c.name == name for c in upgrade.catalogs
            )
            if (
                is_supplied
                and retagged(image, present, later[0])
                and not upgrade.is_replaced(1, name)
            ):
                yield w.SameCatalog(name, present)

    def _departures(self) -> Iterator[w.AnyWarning]:
        versions = self._upgrade.versions
        for graph in self._automatic():
            drift = self._drifts[graph][0]
            at, to, is_end = title(drift.bundle), version_of(drift.taken), drift.is_after_the_end
            yield w.RunsPast(graph.member.ref, versions[drift.node.stage], at, to, is_end)
        for graph, found in self._drifts.items():
            request = graph.member
            if isinstance(request, Request) and request.candidates.follows_one_channel:
                for drift in (d for d in found if d.planned and not request.force):
                    assert drift.planned
                    version = versions[drift.node.stage]
                    yield w.OtherHopOffered(version, drift.bundle, drift.planned, drift.taken)

    def _shared_plans(self) -> Iterator[w.SharedInstallPlan]:
        movers = defaultdict(set)
        for graph in (one for one, way in self._ways.items() if any(hops_of(way))):
            movers[graph.member.ref.namespace].add(graph.member.package)
        riders = defaultdict(set)
        for graph, found in self._drifts.items():
            request = graph.member
            others = movers[request.ref.namespace] - {request.package}
            if (
                request.ref.kind == SUBSCRIPTION.kind
                and others
                and not all(d.planned for d in found)
            ):
                riders[request.ref.namespace].add(request.package)
        return (w.SharedInstallPlan(name, sorted(packages)) for name, packages in riders.items())

    def _about_way(
        self, plan: StagedPlan, graph: Following, way: Sequence[tuple[Node, int]]
    ) -> Iterator[w.AnyWarning]:
        end = way[-1][0]
        if end.bundle:
            for package in graph.requests[-1].packages():
                entry = Entry(end.bundle, package.catalog, next(iter(end.channels), ""))
                yield from warnings.deprecations(plan.stages.scopes[-1], entry)
        for hop in hops_of(way):
            if hop.old.bundle:
                request = graph.requests[hop.new.stage]
                yield from warnings.named_downgrade(request, Entry(hop.old.bundle), hop.entry)
                if request.force and request.ref.kind == SUBSCRIPTION.kind:
                    yield w.OlmIgnoresForce(request.ref)
            elif isinstance(graph, Newcomer) and plan.stages.scopes[0].namespace is None:
                yield w.ClusterDependency(hop.entry.bundle)
        arrivals = [hop.entry for hop in hops_of(way)]
        yield from self._hop_warnings.along(plan.stages.scopes[-1], graph.requests[-1], arrivals)
