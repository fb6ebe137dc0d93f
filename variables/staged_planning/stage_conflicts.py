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
    LazyProblem,
    Prohibited,
    Rule,
    Variable,
)
from variables.model.bundles import Entry
from variables.model.facts import BundleFact, CannotCome, EndsAt, Unlisted, Unreachable, WithinReach
from variables.model.moves import Cause, Limit, OneStep
from variables.model.policy import Exclusive
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.solving.rules import Rules
from variables.solving.waivers import whole_resource
from variables.sources.platform import misfits
from variables.sources.requests import CatalogTies, Ranges
from variables.sources.uniqueness import resources
from variables.staged_planning.cheapest import longest
from variables.staged_planning.encodings import Subgraphs, UntimedEncoding
from variables.staged_planning.member_graphs import (
    Following,
    Kind,
    MemberGraph,
    Newcomer,
    Node,
    blocking,
    objection,
)


class StageConflict(NamedTuple):
    refs: Collection[Ref]
    cause: Callable[[], Cause]


def of_today(scopes: Sequence[Scope], failed: Collection[Member]) -> Iterator[StageConflict]:
    """Requests that disagree on their channel, or whose catalogs are tied."""
    moves = OneStep(scopes[0])
    sources = Ranges(moves), CatalogTies(moves)
    for request in moves.scope.requests:
        for rule in (rule for source in sources for rule in source.for_request(request)):
            is_clash = rule.reason is Limit.SAME_CHANNEL
            members = [request, *rule.mentions()] if is_clash else [request]
            if (is_clash or isinstance(rule, Prohibited)) and not set(members) & set(failed):
                yield _conflict(scopes[0], members, partial(_of_the_first, rule))


def _of_the_first(rule: Constraint, members: Sequence[Member]) -> list[Rule]:
    return [(Variable(members[0]), rule)]


def alone(scopes: Sequence[Scope], graph: MemberGraph) -> StageConflict:
    """The conflict of a member that has no way by itself, in the last stage that it reaches."""
    edges, _ = graph.explore()
    stage = max(node.stage for node in edges)
    nodes = [node for node in edges if node.stage == stage]

    def rules(members: Sequence[Member]) -> list[Rule]:
        if not isinstance(graph, Following):
            entry = graph.member.installed
            blocks = Prohibited(reason=objection(scopes, graph, nodes[0]))
            stays = Dependency(entry, reason=WithinReach())
            return [(Variable(members[0]), stays), (Variable(entry), blocks)]
        return list(_own_rules(scopes, graph, nodes))

    return _conflict(scopes[stage], [graph.member], rules)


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
    subgraphs: Subgraphs,
    active: Sequence[MemberGraph],
    deadline: Deadline,
) -> StageConflict | None:
    """The conflict of members that have no joint plan. None if the ``active`` are not to blame."""
    given = [graph for graph in subgraphs if graph not in active]
    for encode in (UntimedEncoding, longest):
        for stage, scope in enumerate(scopes):
            encoding = encode(rules, subgraphs, deadline, stage)
            failing = encoding.problem.minimal_anchors(active, given)
            if failing == []:
                return None
            if failing:
                members = [graph.member for graph in failing]
                if isinstance(encoding, UntimedEncoding):
                    why = partial(_shared_rules, scopes, stage, encoding, failing, given)
                    stays = [entry for one in given if (entry := one.member.installed)]
                    return _conflict(scope, members, why, stays)
                return _conflict(
                    scope, members, partial(_no_order, encoding.problem, failing, given)
                )
    raise AssertionError("the members have a joint plan")


def _shared_rules(
    scopes: Sequence[Scope],
    stage: int,
    untimed: UntimedEncoding,
    failing: Sequence[MemberGraph],
    given: Sequence[MemberGraph],
    members: Sequence[Member],
) -> list[Rule]:
    """The rules that the untimed encoding cannot meet, translated back to a single state."""

    def is_told(id: Id, rule: Constraint) -> bool:
        return type(id) is tuple and (isinstance(rule, Claim) or rule.reason is not None)

    found: dict[object, Rule] = {}
    for variable, copy in untimed.problem.minimal_rules([*failing, *given], is_told):
        entry, rule = variable.id[0], _original(copy, untimed)
        found[entry, rule, rule.reason] = Variable(entry), rule
    rules = list(found.values())
    ruled = dict.fromkeys(variable.id for variable, rule in rules if not isinstance(rule, Claim))
    new = {one.member.package for one in given if isinstance(one, Newcomer)}
    for entry in dict.fromkeys(e for _, rule in found.values() for e in rule.mentions()):
        if entry.bundle.package in new and not untimed.is_possible(entry, stage):
            unfit = next(misfits(entry.bundle, scopes[stage].platform), None)
            reason = unfit or blocking(scopes, stage, entry.bundle) or CannotCome()
            rules.append((Variable(entry), Prohibited(reason=reason)))
    for graph, member in zip(failing, members, strict=True):
        if isinstance(member, Request):
            nodes = (n for n in untimed.subgraphs[graph] if n.stage == stage and n.bundle)
            ends = (untimed.entries[n.bundle] for n in nodes if n.bundle and n.kind is Kind.LEAVING)
            passed = (entry for entry in ruled if entry.bundle in graph.entries)
            entries = dict.fromkeys([*ends, *passed])
            rules.append((Variable(member), Dependency(*entries, reason=EndsAt())))
    return rules


def _original(copy: Constraint, untimed: UntimedEncoding) -> Constraint:
    if isinstance(copy, Claim):
        return Claim(copy.resources[0][0])  # type: ignore[index]
    rule: Constraint = copy.reason
    if not isinstance(rule, Dependency | Conflict):
        return rule
    entries = (untimed.entries.get(entry.bundle, entry) for entry in rule.ids)
    return type(rule)(*dict.fromkeys(entries), reason=rule.reason)


def _no_order(
    problem: LazyProblem,
    failing: Sequence[MemberGraph],
    given: Sequence[MemberGraph],
    members: Sequence[Member],
) -> list[Rule]:
    others = problem.minimal_anchors(given, given=failing) or ()
    names = (one.member.package or one.member.ref.name for one in (*failing, *others))
    return [(Variable(members[0]), AtMost(0, reason=Unreachable((), tuple(names))))]


def _conflict(
    scope: Scope,
    members: Sequence[Member],
    rules: Callable[[Sequence[Member]], list[Rule]],
    stays: Sequence[Entry] = (),
) -> StageConflict:
    """A conflict whose cause has the members as they are in the stage with this scope."""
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
