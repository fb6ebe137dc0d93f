"""From one group's staged plan to the selections of each stage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resolver.api.plan.request_edits import RequestEdits
from resolver.api.platform.upgrade import Upgrade
from resolver.api.platform.warnings import UpgradeWarnings, first_choice
from resolver.common import phrases
from resolver.common.results import Edit, Selection
from resolver.explain.conflicts import outcomes
from resolver.explain.report.selections import NO_MOVE, selection, why_arrives
from resolver.kube.kinds.registry import KINDS
from resolver.kube.kinds.subscription import new_subscription
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.objects import KubeObject
from variables.model.bundles import Entry, Guard
from variables.model.moves import OneStep
from variables.model.requests import Member, Orphan, Request
from variables.solving.keep_reasons import KeepCode, KeepReason
from variables.solving.rules import Need
from variables.staged_planning.cheapest import Hop, hops_of
from variables.staged_planning.member_graphs import Following, Kind, MemberGraph, Newcomer, Node
from variables.staged_planning.stages import StagedPlan

_WHY_KEPT: dict[KeepCode, str] = {
    "ResolutionFailed": "it is in a conflict",
    "Terminating": "its request is being deleted",
    "Unmanaged": "no Subscription names it",
    "Sufficient": NO_MOVE,
}


class GroupStage(NamedTuple):
    steps: list[list[Selection]]
    selections: list[Selection]


class StageSelections:
    """Walks through the stages in order, and tracks the current entry of each member."""

    def __init__(self, upgrade: Upgrade, plan: StagedPlan, warnings: UpgradeWarnings) -> None:
        self._upgrade = upgrade
        self._plan = plan
        self._warnings = warnings
        self._edits = RequestEdits(upgrade.context)
        self._hops = {graph: list(hops_of(way)) for graph, way in plan.ways.items()}
        self._current: dict[MemberGraph, Entry] = {
            graph: entry for graph in plan.ways if (entry := graph.member.installed)
        }

    def stages(self) -> Iterator[GroupStage]:
        for stage, scope in enumerate(self._plan.stages.scopes):
            moves, before = OneStep(scope), dict(self._current)
            by_step = defaultdict(list)
            for hop in (hop for hops in self._hops.values() for hop in hops):
                if hop.new.stage == stage:
                    by_step[hop.step].append(hop)
            steps = [self._step(moves, by_step[step]) for step in sorted(by_step)]
            nodes = (node for way in self._plan.ways.values() for node, _ in way)
            leaving = (n for n in nodes if n.kind is Kind.LEAVING and n.stage == stage and n.bundle)
            operators = (n for n in leaving if not isinstance(n.owner.member.installed, Guard))
            selections = [self._end(moves, node, before.get(node.owner)) for node in operators]
            yield GroupStage(steps, _shared_once(selections))

    def _step(self, moves: OneStep, hops: Sequence[Hop]) -> list[Selection]:
        self._current |= {hop.new.owner: hop.entry for hop in hops}
        return _shared_once([self._move(moves, hop) for hop in hops])

    def _move(self, moves: OneStep, hop: Hop) -> Selection:
        graph, entry = hop.new.owner, hop.entry
        assert isinstance(graph, Following)
        request = graph.requests[hop.new.stage]
        old = Entry(hop.old.bundle) if hop.old.bundle else None
        if request.installed and request.installed.bundle is hop.old.bundle:
            old = request.installed
        is_new_dependency = isinstance(graph, Newcomer) and not old
        start = hop.old._replace(channels=hop.new.channels)
        is_unaided = entry.bundle is first_choice(graph, start)
        owner, needs = None if is_new_dependency else request, self._needs(entry)
        why, remarks = why_arrives(moves, owner, old, entry, needs), []
        created = self._subscribe(moves, hop, is_unaided) if is_new_dependency else []
        if self._settle(hop.new) and not is_new_dependency:
            remarks.append(f"change its channel to {entry.channel} first")
        if not is_new_dependency:
            self._steer(request, hop, is_unaided)
        changes = [*created, *self._edits.take()]
        found = selection(moves, owner, old, entry, needs, why, remarks, edits=changes)
        return self._naming_its_request(found, request)

    def _steer(self, request: Request, hop: Hop, is_unaided: bool) -> None:
        """OLM v1 goes where its range says. OLM v0 can be told only where to start."""
        bundle = hop.entry.bundle
        if not request.candidates.follows_one_channel:
            is_held = self._warnings.has_to_be_held(hop.new.owner) or self._edits.is_pinned(request)
            if is_held or not is_unaided:
                self._edits.pin(request, str(bundle.version))
        elif not (hop.old.bundle or is_unaided):
            self._edits.set(request, subscriptions.START.patch(bundle.name))

    def _naming_its_request(self, found: Selection, member: Member) -> Selection:
        """Add the request. A dependency has one once the plan has created its Subscription."""
        ref = self._edits.ref_of(member) if isinstance(member, Request) else None
        return found.model_copy(update={"request": str(ref)}) if ref else found

    def _subscribe(self, moves: OneStep, hop: Hop, is_head: bool) -> list[Edit]:
        """Create a dependency's Subscription, unless OLM's own would do and is never edited."""
        graph, entry, namespace = hop.new.owner, hop.entry, moves.scope.namespace
        assert isinstance(graph, Following)
        request, is_held = graph.requests[hop.new.stage], self._warnings.has_to_be_held(graph)
        places = {(node.bundle, node.channels) for node, _ in self._plan.ways[graph] if node.bundle}
        sources = {c.catalog.name for r in graph.requests for c in r.candidates.catalogs}
        is_default = any(entry.channel == p.default_channel for p in request.packages())
        is_left_alone = len(places) == len(sources) == 1 and not is_held
        if namespace is None or (is_head and is_default and is_left_alone):
            return []
        source = self._plan.stages.families.get(entry.catalog, entry.catalog)
        new = new_subscription(self._upgrade.context, namespace, request.package, source)
        data = new.data
        for field, value in (
            (subscriptions.SOURCE, entry.catalog),
            (subscriptions.CHANNEL, entry.channel),
            (subscriptions.START, entry.bundle.name),
            (subscriptions.APPROVAL, "Manual" if is_held else None),
        ):
            data = edits.merge(data, field.patch(value))
        return [self._edits.create(request.ref, KubeObject(new.ref, data), entry.channel)]

    def _settle(self, node: Node) -> bool:
        """Put the request on the node's channel and catalog. True if the channel changes."""
        graph, context = node.owner, self._upgrade.context
        if not isinstance(graph, Following):
            return False
        request = graph.requests[node.stage]
        if obj := context.inventory.get(request.ref):
            field = KINDS[obj.ref.kind].source
            if field and (name := field.or_default(obj.data)):
                self._edits.use_source(request, self._upgrade.source_at(node.stage, name))
        else:
            self._edits.use_source(request, request.candidates.catalogs[0].catalog.name)
        return self._edits.follow(request, node.channels)

    def _end(self, moves: OneStep, node: Node, before: Entry | None) -> Selection:
        graph, member = node.owner, node.owner.member
        entry, kept = self._current[graph], None
        has_changed = self._settle(node)
        hops = [hop for hop in self._hops[graph] if hop.new.stage == node.stage]
        needs = self._needs(entry)
        if not hops:
            kept = KeepReason(self._keep_code(graph))
            message = _WHY_KEPT[kept.code]
        elif before:
            message = f"{phrases.count(len(hops), 'hop')} from {phrases.version_of(before.bundle)}"
        elif isinstance(graph, Newcomer):
            message = outcomes.why_needed(needs[0]) if needs else "a bundle on the way needs it"
        else:
            assert isinstance(member, Request)
            message = outcomes.why_moved(moves, member, None, entry)
        if isinstance(graph, Following):
            entry = _as_listed(graph, node, entry)
        remarks = [f"change its channel to {entry.channel}"] if has_changed else []
        changes = self._edits.take()
        found = selection(moves, member, before, entry, needs, message, remarks, kept, changes)
        return self._naming_its_request(found, member)

    def _keep_code(self, graph: MemberGraph) -> KeepCode:
        member, outcome = graph.member, self._plan.outcome
        if member in outcome.failed:
            return "ResolutionFailed" if outcome.in_conflict(member) else "Terminating"
        return "Unmanaged" if isinstance(member, Orphan) else "Sufficient"

    def _needs(self, entry: Entry) -> list[Need]:
        others = (other for other in self._current.values() if other.bundle is not entry.bundle)
        return [
            Need(other, requirement, (entry,))
            for other in others
            for requirement in self._plan.stages.scopes[0].requirements(other.bundle)
            if not requirement.defect() and requirement.matches(entry.bundle)
        ]


def _as_listed(graph: Following, node: Node, entry: Entry) -> Entry:
    """The entry with the channel that its request follows at that node, and the stage's catalog."""
    channels = graph.offer(node.stage, node.channels).channels
    listed = next(filter(None, (one.entries.get(entry.bundle.name) for one in channels)), None)
    catalog = graph.requests[node.stage].packages()[0].catalog
    channel = node.channels[0] if node.channels else entry.channel
    home = (listed.catalog, listed.channel) if listed else (catalog, channel)
    return Entry(entry.bundle, *home)


def _shared_once(selections: Sequence[Selection]) -> list[Selection]:
    """Requests that share a bundle have one selection, with the edits of them all."""
    found: dict[str, Selection] = {}
    for one in selections:
        first = found.setdefault(one.bundle, one)
        if first is not one:
            found[one.bundle] = first.model_copy(update={"edits": [*first.edits, *one.edits]})
    return list(found.values())
