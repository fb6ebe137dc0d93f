"""The message of a selection: why it moves, or why it stays."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.explain import phrases
from resolver.explain.facts import facts_of
from resolver.explain.messages import one_line
from resolver.explain.phrases import listed, title, version_of
from resolver.explain.sentences import held
from variables.bundles import Bundle, Entry
from variables.catalog import Channel
from variables.requests import Ranking, Request
from variables.rules import Rules
from variables.sources import edges
from variables.sources.offers import packages_of
from variables.stays import Stay


def why_moved(rules: Rules, request: Request, before: Bundle | None, entry: Entry) -> str:
    if before is None:
        return f"{request.ref.kind} {request.ref.name} asks for it"
    old = version_of(before)
    if not request.follows_edges:
        return f"forced over {old}" if request.force else f"newer than {old}"
    successors = rules.scope.successors
    if successors != "legacy":
        rule = "semver" if successors == "semver" else "the successor function"
        return f"forced from {old}" if request.force else f"follows {old} by {rule}"
    if entry.names(before.name):
        return f"{'replaces' if entry.replaces == before.name else 'skips'} {old}"
    if edges.leads_up(request, before, entry):
        return f"higher than {old}" if entry.follows_any else f"its skipRange includes {old}"
    return f"forced from {old}, along no edge"


def why_kept(rules: Rules, request: Request, installed: Entry, stay: Stay) -> str:
    name, hold = title(installed.bundle), rules.hold(request)
    others = phrases.versions(phrases.spans_of(entry.bundle for entry in stay.entries))
    if stay.reason == "ResolutionFailed":
        return "its request is in a conflict"
    if stay.reason == "Unmanaged":
        state = f"; {held('it', hold.kind, hold.evidence, hold.message)}" if hold else ""
        return f"no Subscription names it{state}"
    if hold:
        return held(name, *hold)
    if stay.cause:
        return f"cannot move to {others}: {one_line(facts_of(stay.cause))}"
    if stay.reason == "Pinned":
        return f"the range {request.range} excludes {others}"
    where = _where(rules, request)
    if stay.reason == "DowngradeRefused":
        old = version_of(installed.bundle)
        return f"{where} offers only {others}, a downgrade from {old}, and it is not forced"
    if stay.reason == "Stranded":
        return _stranded(rules, request, installed.bundle, stay.entries)
    if stay.entries:
        return f"ranks above {others}, which {why_outranked(request, stay.entries[0])}"
    return f"{where} has nothing newer"


def why_outranked(request: Request, entry: Entry) -> str:
    package = next((p for p in packages_of(request) if p.catalog == entry.catalog), None)
    if package and (note := package.deprecation(entry.bundle.name)) is not None:
        return f'is deprecated: "{phrases.clip(note, 300)}"'
    if request.ranking is Ranking.VERSION:
        return f"is in catalog {entry.catalog}, and another has a higher priority"
    return "comes later in the order of channels"


def why_unusable(channel: Channel, entry: Entry) -> str:
    """For an entry that OLM v0 does not install."""
    skippers = [e for e in channel.entries.values() if entry.bundle.name in e.skips]
    if skippers:
        return f"{version_of(max(skippers, key=lambda e: e.bundle.rank).bundle)} skips it"
    return "it is off the replaces chain"


def would_lead_on(channel: Channel, entry: Entry) -> str:
    return f"{version_of(entry.bundle)} would lead on, but {why_unusable(channel, entry)}"


def _where(rules: Rules, request: Request) -> str:
    if request.channels:
        return f"channel {listed(request.channels, 'or')}"
    if request.ranking is Ranking.GIVEN:
        return f"{request.ref.kind} {request.ref.name}"
    return "the catalog"


def _stranded(rules: Rules, request: Request, current: Bundle, higher: Sequence[Entry]) -> str:
    best = max(higher, key=lambda entry: entry.bundle.rank)
    channel = next((c for c in rules.offer(request).channels if best in c.entries.values()), None)
    old, target = version_of(current), version_of(best.bundle)
    if channel and channel.chain:
        target = f"the head of channel {channel.name}, {version_of(channel.chain[0].bundle)}"
        target += "" if channel.chain[0] is best else f", or to {version_of(best.bundle)}"
    elif channel:
        target += f" in channel {channel.name}"
    if (rule := rules.scope.successors) != "legacy":
        who = "semver" if rule == "semver" else "the successor function"
        return f"{who} allows no step from {old} to {target}"
    text = f"no usable edge leads from {old} to {target}"
    for other in rules.offer(request).channels:
        for entry in edges.successors(request, current, list(other.entries.values()), "legacy"):
            if entry in higher:
                return f"{text}: {would_lead_on(other, entry)}"
    first = min(
        (e for e in higher if e.channel == best.channel), key=lambda entry: entry.bundle.rank
    )
    if first.replaces and not (channel and first.replaces in channel.entries):
        return f"{text}: {version_of(first.bundle)} replaces {first.replaces}, which is missing"
    return f"{text}: nothing there replaces or skips {current.name}"
