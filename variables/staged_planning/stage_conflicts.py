"""Who cannot get through a platform upgrade, in which stage, and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from constraints import (
    AtMost,
    Claim,
    Conflict,
    Constraint,
    Deadline,
    Dependency,
    Id,
    Problem,
    Prohibited,
    Rule,
    Variable,
)
from variables.model.bundles import Entry
from variables.model.facts import BundleFact, RequestFact
from variables.model.moves import Cause, Limit, OneStep
from variables.model.policy import Exclusive
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.planning.unreachable import Unreachable
from variables.solving.rules import Rules
from variables.solving.waivers import whole_resource
from variables.sources.platform import misfits
from variables.sources.requests import CatalogTies, Targets
from variables.sources.uniqueness import resources
from variables.staged_planning.cheapest import longest
from variables.staged_planning.encodings import EdgeMaps, UntimedEncoding
from variables.staged_planning.following import Following, Newcomer
from variables.staged_planning.gates import Unlisted, blocking, objection
from variables.staged_planning.member_graphs import Kind, MemberGraph, Node


class WithinReach(RequestFact, frozen=True, tag="within-reach"):
    """Edges lead only to the entries of this rule."""

    versions: tuple[tuple[str, str], ...] = ()
    others: tuple[str, ...] = ()
    """The channels that it may not change to."""
    highest: str = ""
    """The catalog's highest version, if that is out of reach."""


class EndsAt(RequestFact, frozen=True, tag="ends-at"):
    """Its own ways go through the entries of this rule."""

    versions: tuple[tuple[str, str], ...] = ()


class CannotCome(BundleFact, frozen=True, tag="cannot-come"):
    """A new dependency is not on offer in this stage, or cannot get from there to the end."""


class StageConflict(NamedTuple):
    refs: Collection[Ref]
    cause: Callable[[], Cause]


def of_today(scopes: Sequence[Scope], failed: Collection[Member]) -> Iterator[StageConflict]:
    """Requests that disagree on their channel, or whose catalogs are tied."""
    moves = OneStep(scopes[0])
    sources = Targets(moves), CatalogTies(moves)
    for request in moves.scope.requests:
        for rule in (rule for source in sources for rule in source.for_request(request)):
            is_clash = rule.reason is Limit.SAME_CHANNEL
            members = [request, *rule.mentions()] if is_clash else [request]
            if (is_clash or isinstance(rule, Prohibited)) and not set(members) & set(failed):
                yield _impasse(scopes[0], members, partial(_of_the_first, rule))


def _of_the_first(rule: Constraint, members: Sequence[Member]) -> list[Rule]:
    return [(Variable(members[0]), rule)]


def alone(scopes: Sequence[Scope], graph: MemberGraph) -> StageConflict:
    """The stage to blame is the last that it gets to."""
    edges, _ = graph.explore(thrifty=False)
    stage = max(node.stage for node in edges)
    nodes = [node for node in edges if node.stage == stage]

    def rules(members: Sequence[Member]) -> list[Rule]:
        if not isinstance(graph, Following):
            entry = graph.member.installed
            blocks = Prohibited(reason=objection(scopes, graph, nodes[0]))
            stays = Dependency(entry, reason=WithinReach())
            return [(Variable(members[0]), stays), (Variable(entry), blocks)]
        return list(_own_rules(scopes, graph, nodes))

    return _impasse(scopes[stage], [graph.member], rules)


def _own_rules(scopes: Sequence[Scope], graph: Following, nodes: list[Node]) -> Iterator[Rule]:
    stage = nodes[0].stage
    request, platform = graph.requests[stage], scopes[stage].platform
    settings = [(node, channels) for node in nodes for channels in graph.settings(node)]
    faults = [graph.offer(stage, channels).fault for _, channels in settings]
    if fault := request.offer().fault if not nodes[0].bundle else all(faults) and faults[0]:
        yield Variable(request), Prohibited(reason=fault)
        return
    reasons: dict[Entry, BundleFact | None] = {}
    for node, channels in settings:
        if node.bundle:
            ending = node._replace(channels=channels)
            reasons[graph.entries[node.bundle]] = objection(scopes, graph, ending)
        for entry in graph.candidates(node, channels):
            if unfit := next(misfits(entry.bundle, platform), None):
                reasons[graph.entries.setdefault(entry.bundle, entry)] = unfit
    allowed = {name for _, channels in settings for name in channels}
    every = (name for package in request.packages() for name in package.channels)
    others = tuple(name for name in every if name not in allowed) if allowed else ()
    offered = [bundle.version for p in request.packages() for bundle in p.bundles.values()]
    beyond = [v for v in offered if all(v > entry.bundle.version for entry in reasons)]
    reach = WithinReach((), others, max(beyond, default=""))
    yield Variable(request), Dependency(*reasons, reason=reach)
    followed = dict.fromkeys(c for _, one in settings for c in graph.offer(stage, one).channels)
    listed = sorted(e.bundle.version for channel in followed for e in channel.entries.values())
    names = tuple(dict.fromkeys(channel.name for channel in followed))
    unlisted = Unlisted(names, ((str(listed[0]), str(listed[-1])),) if listed else ())
    for entry, reason in reasons.items():
        is_unlisted = reason is None or isinstance(reason, Unlisted)
        yield Variable(entry), Prohibited(reason=unlisted if is_unlisted else reason)


def together(
    scopes: Sequence[Scope],
    rules: Rules,
    edge_maps: EdgeMaps,
    active: Sequence[MemberGraph],
    deadline: Deadline,
) -> StageConflict | None:
    """For itineraries that have no course. None if it is not the active ones that are to blame."""
    given = [graph for graph in edge_maps if graph not in active and edge_maps[graph]]
    for course in (UntimedEncoding, longest):
        for stage, scope in enumerate(scopes):
            problem = course(rules, edge_maps, deadline, stage)
            failing = problem.problem.minimal_anchors(active, given)
            if failing == []:
                return None
            if failing:
                members = [graph.member for graph in failing]
                if isinstance(problem, UntimedEncoding):
                    why = partial(_shared_rules, scopes, stage, problem, failing, given)
                    stays = [entry for one in given if (entry := one.member.installed)]
                    return _impasse(scope, members, why, stays)
                return _impasse(scope, members, partial(_no_order, problem.problem, failing, given))
    raise AssertionError("they have a course")


def _shared_rules(
    scopes: Sequence[Scope],
    stage: int,
    sketch: UntimedEncoding,
    failing: Sequence[MemberGraph],
    given: Sequence[MemberGraph],
    members: Sequence[Member],
) -> list[Rule]:
    """The rules of the entries that the sketch cannot meet, as they are in a single state."""

    def is_told(id: Id, rule: Constraint) -> bool:
        return type(id) is tuple and (isinstance(rule, Claim) or rule.reason is not None)

    found: dict[object, Rule] = {}
    for variable, copy in sketch.problem.minimal_rules([*failing, *given], is_told):
        entry, rule = variable.id[0], _original(copy, sketch)
        found[entry, rule, rule.reason] = Variable(entry), rule
    rules = list(found.values())
    ruled = dict.fromkeys(variable.id for variable, rule in rules if not isinstance(rule, Claim))
    new = {one.member.package for one in given if isinstance(one, Newcomer)}
    for entry in dict.fromkeys(e for _, rule in found.values() for e in rule.mentions()):
        if entry.bundle.package in new and not sketch.can_stand(entry, stage):
            unfit = next(misfits(entry.bundle, scopes[stage].platform), None)
            reason = unfit or blocking(scopes, stage, entry.bundle) or CannotCome()
            rules.append((Variable(entry), Prohibited(reason=reason)))
    for graph, member in zip(failing, members, strict=True):
        if isinstance(member, Request):
            nodes = (s for s in sketch.edge_maps[graph] if s.stage == stage and s.bundle)
            ends = (sketch.entries[s.bundle] for s in nodes if s.bundle and s.kind is Kind.LEAVING)
            passed = (entry for entry in ruled if entry.bundle in graph.entries)
            entries = dict.fromkeys([*ends, *passed])
            rules.append((Variable(member), Dependency(*entries, reason=EndsAt())))
    return rules


def _original(copy: Constraint, sketch: UntimedEncoding) -> Constraint:
    if isinstance(copy, Claim):
        return Claim(copy.resources[0][0])  # type: ignore[index]
    rule: Constraint = copy.reason
    if not isinstance(rule, Dependency | Conflict):
        return rule
    entries = (sketch.entries.get(entry.bundle, entry) for entry in rule.ids)
    return type(rule)(*dict.fromkeys(entries), reason=rule.reason)


def _no_order(
    problem: Problem,
    failing: Sequence[MemberGraph],
    given: Sequence[MemberGraph],
    members: Sequence[Member],
) -> list[Rule]:
    others = problem.minimal_anchors(given, given=failing) or ()
    names = (one.member.package or one.member.ref.name for one in (*failing, *others))
    return [(Variable(members[0]), AtMost(0, reason=Unreachable((), tuple(names))))]


def _impasse(
    scope: Scope,
    members: Sequence[Member],
    rules: Callable[[Sequence[Member]], list[Rule]],
    stays: Sequence[Entry] = (),
) -> StageConflict:
    """The cause speaks of the members as they are in the stage that has this scope."""
    refs = [member.ref for member in members]

    def cause() -> Cause:
        assert scope.platform.openshift
        by_ref = {member.ref: member for member in scope.members}
        own = [by_ref[ref] for ref in refs]
        found = rules(own)
        fixed = [entry for entry in stays if any(_concerns(rule, entry) for rule in found)]
        return Cause(OneStep(scope), own, fixed, found, stage=scope.platform.openshift.text)

    return StageConflict(refs, cause)


def _concerns(rule: Rule, entry: Entry) -> bool:
    variable, constraint = rule
    if isinstance(constraint, Claim):
        resource = whole_resource(constraint.resources[0])
        if isinstance(resource, Exclusive):
            return entry.bundle.package in resource.packages
        return resource in resources(entry)
    others = (other for other in constraint.mentions() if isinstance(other, Entry))
    return variable.id is entry or any(o.bundle.package == entry.bundle.package for o in others)
