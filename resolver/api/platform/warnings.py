"""The warnings of a platform upgrade, and what to set before it starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from resolver.api.inputs.versions import retagged
from resolver.api.plan.departures import how_to_hold, never_offered, running_past
from resolver.api.plan.steps import manual_namespaces
from resolver.api.platform.upgrade import Upgrade
from resolver.common.phrases import join_names, minors, placed, title
from resolver.common.results import Fix
from resolver.common.warnings import CodedWarning, catalog_notes, warning
from resolver.explain.fixes.proposals import Harm, Proposal, fix_for, name_of
from resolver.explain.report.hops import deprecations
from resolver.kube.kinds.registry import KINDS, sources_named
from resolver.kube.objects import edits
from resolver.kube.objects.catalog_objects import (
    catalog_objects,
    follows_the_platform,
    image_of,
    is_default_of_openshift,
)
from resolver.kube.objects.cluster_version import unfinished_upgrade
from resolver.kube.objects.resources import CLUSTER_VERSION
from resolver.kube.objects.subscriptions import APPROVAL, SUBSCRIPTION
from variables.model.bundles import Bundle, Entry
from variables.model.candidates import AsGiven, InChannelOrder
from variables.model.dropped_crds import losses, losses_beyond
from variables.model.lifecycles import Support
from variables.model.requests import Request
from variables.staged_planning.cheapest import hops_of
from variables.staged_planning.member_graphs import (
    Following,
    Kind,
    MemberGraph,
    Newcomer,
    Node,
    unsupported,
)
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
    return next(filter(request.in_range, higher), None)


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


def about_catalogs(upgrade: Upgrade) -> Iterator[CodedWarning]:
    yield from catalog_notes(text for catalog in upgrade.catalogs for text in catalog.warnings)
    is_lone = upgrade.context.catalogs.is_lone
    for name, how in _tied_to_the_version(upgrade).items() if upgrade.versions[1:] else ():
        is_supplied = is_lone or any(catalog.name == name for catalog in upgrade.catalogs)
        if is_supplied and not upgrade.is_replaced(1, name):
            yield warning(
                "same-catalog",
                f"Catalog {name} is {how} for OpenShift {upgrade.versions[0]}, but that "
                "content has served every version. Give each its own, with {version} in -c.",
            )


def _tied_to_the_version(upgrade: Upgrade) -> dict[str, str]:
    """The catalogs that have other content on the next version, each with a word for why."""
    (present, following, *_), inventory = upgrade.versions, upgrade.context.inventory
    objects = catalog_objects(inventory)
    only_named = sources_named(inventory) - {obj.ref.name for obj in objects}
    found = {name: "made" for name in only_named if is_default_of_openshift(name, present)}
    for obj in objects:
        if retagged(image_of(obj), present, following):
            found[obj.ref.name] = "tagged"
        elif follows_the_platform(obj, present) or is_default_of_openshift(obj.ref.name, present):
            found[obj.ref.name] = "made"
    return found


class UpgradeWarnings:
    def __init__(self, upgrade: Upgrade, plans: Sequence[StagedPlan]) -> None:
        self._upgrade = upgrade
        self._context = context = upgrade.context
        self._plans = plans
        self._manual = manual_namespaces(context)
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

    def warnings(self) -> Iterator[CodedWarning]:
        if heading := unfinished_upgrade(self._context.inventory.all(CLUSTER_VERSION)):
            text = f"The upgrade of OpenShift to {heading.text} is not complete."
            yield warning("upgrade-unfinished", f"{text} Let it finish first.")
        if namespace := self._context.invocation.namespace:
            text = f"Only namespace {namespace} was looked at. Any other can block the upgrade too."
            yield warning("one-namespace", text)
        yield from (*about_catalogs(self._upgrade), *self._dropped_defaults())
        yield from (*self._departures(), *self._shared_plans(), *self._unsupported())
        for plan in self._plans:
            for request in plan.stages.scopes[0].requests:
                if isinstance(request.candidates, AsGiven):
                    text = "follows no channel of a catalog, so the plan leaves it where it is."
                    yield warning("no-channel", f"{request.ref} {text}", request.ref)
            for graph, way in plan.ways.items():
                if isinstance(graph, Following) and (end := way[-1][0]).bundle:
                    for package in graph.requests[-1].packages():
                        entry = Entry(end.bundle, package.catalog, next(iter(end.channels), ""))
                        yield from deprecations(plan.stages.scopes[-1], graph.requests[-1], entry)

    def _unsupported(self) -> Iterator[CodedWarning]:
        for plan in self._plans:
            failed, scopes = plan.outcome.failed, plan.stages.scopes
            for graph, way in (pair for pair in plan.ways.items() if pair[0].member not in failed):
                member = graph.member
                members = graph.requests if isinstance(graph, Following) else [member] * len(scopes)
                found: defaultdict[tuple[str, Support], dict[str, None]] = defaultdict(dict)
                for node, _ in way:
                    for stage, support in unsupported(scopes, members, node):
                        assert node.bundle
                        found[title(node.bundle), support][self._upgrade.versions[stage]] = None
                where = "" if isinstance(graph, Newcomer) else f" for {placed(member.ref)}"
                for (name, support), versions in found.items():
                    text = (
                        f"The plan runs {name} on OpenShift {join_names(versions)}, but it "
                        f"supports only {minors(support.openshift)}. No way{where} is supported "
                        "throughout."
                    )
                    refs = [member.ref] if where else []
                    yield warning("unsupported-platform", text, *refs, package=member.package)

    def _automatic(self) -> list[MemberGraph]:
        real = (one for one in self._drifts if not isinstance(one, Newcomer))
        return [one for one in real if one.member.ref.namespace not in self._manual]

    def _dropped_defaults(self) -> Iterator[CodedWarning]:
        """A request of OLM v1 may select every catalog, and needs only those with its package."""
        requests = (r for plan in self._plans for r in plan.stages.scopes[0].requests)
        used = {package.catalog for request in requests for package in request.packages()}
        for name in used | sources_named(self._context.inventory):
            for old, new in pairwise(self._upgrade.versions):
                if is_default_of_openshift(name, old) and not is_default_of_openshift(name, new):
                    yield warning(
                        "catalog-note",
                        f"From OpenShift {new}, {name} is not a default catalog; nothing moves it "
                        "to a later image. Do that yourself, or take its operators from another.",
                    )

    def _departures(self) -> Iterator[CodedWarning]:
        versions = self._upgrade.versions
        for graph in self._automatic():
            drift, member = self._drifts[graph][0], graph.member
            where = f"on OpenShift {versions[drift.node.stage]} "
            when = "once the plan has ended"
            when = when if drift.is_after_the_end else f"past the plan. {how_to_hold(member)}"
            text = f"{running_past(member, drift.bundle, drift.taken, where)}, {when}."
            yield warning("runs-past", text, member.ref)
        for graph, found in self._drifts.items():
            request = graph.member
            is_v0 = isinstance(request, Request) and request.candidates.follows_one_channel
            for node, at, taken, planned in found:
                if planned and isinstance(request, Request) and is_v0 and not request.force:
                    text = (
                        f"On OpenShift {versions[node.stage]}, {never_offered(at, taken, planned)}"
                    )
                    yield warning("olm-differs", text, package=request.package)

    def _shared_plans(self) -> Iterator[CodedWarning]:
        movers, riders = defaultdict(set), defaultdict(set)
        for graph in (one for one, way in self._ways.items() if any(hops_of(way))):
            movers[graph.member.ref.namespace].add(graph.member.package)
        for graph, found in self._drifts.items():
            ref, package = graph.member.ref, graph.member.package
            has_company = ref.kind == SUBSCRIPTION.kind and movers[ref.namespace] - {package}
            if has_company and not all(drift.planned for drift in found):
                riders[ref.namespace].add(package)
        for namespace, packages in riders.items():
            yield warning(
                "shared-install-plan",
                f"OLM puts all upgrades of namespace {namespace} in one InstallPlan, so approving "
                f"what it offers may also take {join_names(sorted(packages))} past the plan. The "
                "runbook's commands prevent that, with a guard.",
            )
