"""The message of a selection: why it moves, or why it stays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from resolver.common import phrases
from resolver.common.phrases import join_names, title, version_of
from resolver.explain.conflicts.fact_sentences import about_bundles
from resolver.explain.conflicts.holds import held
from resolver.explain.conflicts.messages import one_line
from resolver.explain.conflicts.narrator import narrate
from variables.model.bundles import Api, Bundle, Entry
from variables.model.candidates import AsGiven, InOwnOrder
from variables.model.catalog import Channel
from variables.model.moves import Cause, Moves
from variables.model.policy import Exclusive, Policy, RequiredByPolicy, fact_of
from variables.model.requests import Member, Orphan, Request, has_other_package
from variables.model.requirements import NeedsPackage
from variables.model.upgrade_graph import DeclaredEdges, EdgeKind
from variables.solving import explained
from variables.solving.keep_reasons import KeepReason
from variables.solving.rules import Need

_RULES = {EdgeKind.SEMVER: "semver", EdgeKind.FUNCTION: "the successor function"}


def why_needed(need: Need) -> str:
    return f"{title(need.owner.bundle)} needs {phrases.needs(need.requirement)}"


def why_moved(moves: Moves, request: Request, before: Bundle | None, entry: Entry) -> str:
    if before is None:
        return f"{request.ref.kind} {request.ref.name} asks for it"
    old, kind = version_of(before), moves.graph(request).edge(before, entry).kind
    if kind is EdgeKind.FORCED:
        if isinstance(request.candidates, InOwnOrder):
            return f"forced over {old}"
        if moves.scope.successors != "legacy":
            return f"forced from {old}"
        for edge in request.candidates.graph([entry], "legacy").edges_from(before):
            kind = edge.kind
    match kind:
        case EdgeKind.REPLACES | EdgeKind.SKIPS:
            return f"{kind} {old}"
        case EdgeKind.SKIP_RANGE:
            return f"its skipRange includes {old}"
        case EdgeKind.HIGHER | EdgeKind.NEWER:
            return f"{kind} than {old}"
        case EdgeKind.SEMVER | EdgeKind.FUNCTION:
            return f"follows {old} by {_RULES[kind]}"
        case EdgeKind.FORCED:
            return f"forced from {old}, along no edge"
        case _:
            assert_never(kind)


def why_passed_over(passed: explained.PassedOver) -> str:
    best = passed.best.bundle
    match passed.why:
        case explained.NeedsOtherVersion(requirement, selected):
            why = f"it needs {phrases.needs(requirement)}, and {title(selected.bundle)} is selected"
        case explained.NeededAsItIs(need):
            is_evident = isinstance(need.requirement, NeedsPackage | RequiredByPolicy)
            remark = "" if is_evident else f", and {version_of(best)} would not do"
            why = why_needed(need) + remark
        case explained.Taken(Api() as api, selected):
            why = f"{title(selected.bundle)} provides the API {api} too, and only one can"
        case explained.Taken(Exclusive() as rule, selected):
            allowed = about_bundles("", fact_of(rule))
            why = f"{title(selected.bundle)} is selected, and {allowed}"
        case explained.Taken(_, selected):
            why = f"{title(selected.bundle)} is selected instead"
        case explained.Outranked(request):
            why = f"it {why_outranked(request, passed.best)}"
        case Cause():
            why = one_line(narrate(passed.why))
        case None:
            question = f"opresolve why {best.package}@{best.version or best.name}"
            why = f"it does not fit beside the others; `{question}` says how"
        case _:
            assert_never(passed.why)
    return f"{version_of(best)} is passed over: {why}"


def why_kept(moves: Moves, member: Member, installed: Entry, reason: KeepReason) -> str:
    if reason.code == "ResolutionFailed":
        return "its request is in a conflict"
    if reason.code == "Terminating":
        return f"{phrases.short(member.ref)} is being deleted"
    if isinstance(member, Orphan):
        return "no Subscription names it" + (f"; {held('it', reason.hold)}" if reason.hold else "")
    if reason.hold:
        return held(title(installed.bundle), reason.hold)
    others = phrases.versions(phrases.spans_of(entry.bundle for entry in reason.entries))
    for guard in moves.scope.guards if reason.cause else ():
        if not any(guard.allows(entry.bundle) for entry in reason.entries):
            held_to = join_names(map(phrases.needs, guard.limits(member.package)))
            return f"cannot move to {others}: {phrases.guard(guard)} holds {held_to}"
    if reason.cause:
        return f"cannot move to {others}: {one_line(narrate(reason.cause))}"
    if has_other_package(member) and reason.code != "Pinned":
        return (
            f"no edge leads from {title(installed.bundle)} to {member.package}, which it asks for"
        )
    if reason.code == "Pinned":
        excluded = (entry.bundle for entry in reason.entries)
        if target := next((t for bundle in excluded for t in member.missed_targets(bundle)), None):
            limits = phrases.limits(member)
            return f"{others} would not lead into {limits}{phrases.quoted(target.because, 400)}"
        return f"the range {member.range} excludes {others}"
    if reason.code == "DowngradeRefused":
        old = version_of(installed.bundle)
        has_versions = all(e.bundle.version or e.bundle.tag for e in reason.entries)
        lower = f"a downgrade from {old}" if has_versions else f"older than {installed.bundle.name}"
        return f"{_where(member)} offers only {others}, {lower}, and it is not forced"
    if reason.code == "Stranded":
        return _stranded(moves, member, installed.bundle, reason.entries)
    if reason.entries:
        return f"ranks above {others}, which {why_outranked(member, reason.entries[0])}"
    if member.candidates.switch:
        return "no channel that it may follow has anything newer"
    return f"{_where(member)} has nothing newer{in_default_channel(moves, member, installed)}"


def in_default_channel(moves: Moves, request: Request, installed: Entry) -> str:
    """A remark on a higher version in the default channel, if the request follows another."""
    own, current = request.candidates.channels, installed.bundle
    for package in request.packages() if own else ():
        default = package.channels.get(package.default_channel)
        chain = default.chain if default and default.name not in own else ()
        if higher := [entry for entry in chain if request.compare(entry.bundle, current) > 0]:
            best = max(higher, key=lambda entry: entry.bundle.rank).bundle
            leads = request.candidates.graph(higher, moves.scope.successors).successors(current)
            edge = "and an edge leads there" if leads else "but no edge leads there"
            return f"; the default channel {package.default_channel} has {version_of(best)}, {edge}"
    return ""


def why_avoided(policy: Policy | None, entry: Entry) -> str:
    because = policy.avoiding(entry.bundle) if policy else None
    return "" if because is None else f"is avoided by policy{phrases.quoted(because, 400)}"


def why_outranked(request: Request, entry: Entry) -> str:
    if avoided := why_avoided(request.policy, entry):
        return avoided
    package = next((p for p in request.packages() if p.catalog == entry.catalog), None)
    if package and (note := package.deprecation(entry.bundle.name)) is not None:
        return f'is deprecated: "{phrases.clip(note, 300)}"'
    if request.candidates.ranks_by_version:
        return f"is in catalog {entry.catalog}, and another has a higher priority"
    return "comes later in the order of channels"


def why_unusable(channel: Channel, entry: Entry) -> str:
    """Why OLM v0 does not install an entry that the channel lists."""
    skippers = [e for e in channel.entries.values() if entry.bundle.name in e.skips]
    if skippers:
        return f"{version_of(max(skippers, key=lambda e: e.bundle.rank).bundle)} skips it"
    return "it is off the replaces chain"


def would_lead_on(channel: Channel, entry: Entry) -> str:
    return f"{version_of(entry.bundle)} would lead on, but {why_unusable(channel, entry)}"


def _where(request: Request) -> str:
    if request.candidates.channels:
        return f"channel {join_names(request.candidates.channels, 'or')}"
    if isinstance(request.candidates, AsGiven):
        return f"{request.ref.kind} {request.ref.name}"
    return "the catalog"


def _stranded(moves: Moves, request: Request, current: Bundle, higher: Sequence[Entry]) -> str:
    best, channels = max(higher, key=lambda entry: entry.bundle.rank), moves.offer(request).channels
    channel = next((c for c in channels if best in c.entries.values()), None)
    old, target = version_of(current), version_of(best.bundle)
    if channel and channel.chain:
        target = f"the head of channel {channel.name}, {version_of(channel.chain[0].bundle)}"
        target += "" if channel.chain[0] is best else f", or to {version_of(best.bundle)}"
    elif channel:
        target += f" in channel {channel.name}"
    if (rule := moves.scope.successors) != "legacy":
        who = _RULES[EdgeKind.SEMVER if rule == "semver" else EdgeKind.FUNCTION]
        return f"{who} allows no step from {old} to {target}"
    text = f"no usable edge leads from {old} to {target}"
    for other in channels:
        for entry in DeclaredEdges(other.entries.values(), request.compare).successors(current):
            if entry in higher:
                return f"{text}: {would_lead_on(other, entry)}"
    first = min((e for e in higher if e.channel == best.channel), key=lambda e: e.bundle.rank)
    if first.replaces and not (channel and first.replaces in channel.entries):
        return f"{text}: {version_of(first.bundle)} replaces {first.replaces}, which is missing"
    return f"{text}: nothing there replaces or skips {current.name}"
