"""The words for each verdict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import assert_never

from resolver.api.why import verdicts as v
from resolver.common import phrases
from resolver.common.phrases import escape_controls, join_names, short, title, version_of
from resolver.explain.conflicts import outcomes
from resolver.explain.conflicts.messages import conflict_message, tree
from variables.model.bundles import Entry, Installed
from variables.model.candidates import InChannelOrder
from variables.model.requests import Orphan, Request
from variables.model.scope import Scope

_DEEPEST_INDENT = 16
_MOST_BROKEN = 6

_OBSTACLES = {
    v.Obstacle.HELD: "has to wait: the installed version is held",
    v.Obstacle.EVERY_WAY_BLOCKED: "cannot be reached: edges lead there, but every way is blocked",
    v.Obstacle.EARLIER_CHOICE: "is possible, but not beside a choice that came first",
    v.Obstacle.RULES: "cannot be chosen",
}


def place(scope: Scope) -> str:
    if scope.machine:
        return escape_controls(f"On machine {scope.machine}:")
    return escape_controls(
        f"In namespace {scope.namespace}:" if scope.namespace else "In the cluster scope:"
    )


def worded(verdict: v.Verdict) -> str:
    name = verdict.subject
    match verdict:
        case v.InConflict(_, lines):
            return conflict_message(lines)
        case v.NotChosen(_, obstacle, lines, hops):
            state = _OBSTACLES.get(obstacle) or f"is {phrases.count(hops, 'hop')} away"
            return tree(f"{name} {state}.", lines)
        case v.Stands():
            return _lines(_stands(verdict))
        case v.LessPreferred(_, preferences):
            reasons = (f"  {_preference(preference)}" for preference in preferences)
            return _lines([f"{name} is possible, but less preferred.", *reasons])
        case v.Absent(_, catalogs) if catalogs:
            text = f"{name} is in catalog {join_names(catalogs)}, but nothing requests or needs it."
        case v.Absent(similar=similar):
            hint = f" Did you mean {join_names(similar, 'or')}?" if similar else ""
            text = f"{name} is not installed, not requested, and in no catalog.{hint}"
        case v.IfRemoved(_, needs) if needs:
            broken = join_names(title(need.owner.bundle) for need in needs)
            reasons = (f"  {outcomes.why_needed(need)}" for need in needs[:_MOST_BROKEN])
            return _lines([f"If {name} were removed, {broken} would break.", *reasons])
        case v.IfRemoved():
            text = f"If {name} were removed, no other operator would break."
        case v.Replaced():
            text = f"{name} is installed now, and this step replaces it."
        case v.NoSuchVersion(_, spans):
            there = phrases.versions(spans) or "no version of it"
            text = f"{name} does not exist; the catalogs have {there}."
        case v.LostToConflict():
            text = f"{name} was not chosen, because the request is in a conflict:"
        case v.NotOffered():
            text = f"{name} is not on offer: {_not_offered(verdict)}."
        case v.Unneeded():
            text = f"{name} is possible, but nothing requests or needs it."
        case _:
            assert_never(verdict)
    return escape_controls(text)


def _lines(lines: Iterable[str]) -> str:
    """Escaping a line would drop its indentation."""
    parts = ((line, line.lstrip(" ")) for line in lines)
    return "\n".join(" " * (len(line) - len(text)) + escape_controls(text) for line, text in parts)


def _stands(verdict: v.Stands) -> Iterator[str]:
    name, selection = verdict.subject, verdict.selection
    if selection.action == "keep":
        yield f"{name} stays ({selection.reason}): {selection.message}."
    elif selection.from_:
        yield f"{name} is the next step ({selection.action}): {selection.message}."
    else:
        yield f"{name} will be installed."
    yield from (f"  {short(request.ref)} asks for it" for request in verdict.requests)
    for chain in verdict.chains:
        steps = list(map(outcomes.why_needed, chain.needs))
        if isinstance(chain.origin, Orphan):
            steps.append(
                f"{chain.origin.installed.bundle.name} is installed without a Subscription"
            )
        elif chain.origin:
            steps.append(f"{short(chain.origin.ref)} asks for {chain.origin.package}")
        yield from (" " * min(2 * n, _DEEPEST_INDENT) + step for n, step in enumerate(steps, 1))
    if verdict.passed_over:
        yield f"  {verdict.passed_over}"


def _not_offered(verdict: v.NotOffered) -> str:
    request, entries = verdict.request, verdict.entries
    who = short(request.ref)
    for channel in verdict.channels:
        for entry in (entry for entry in entries if entry in channel.entries.values()):
            if request.start:
                return f"{who} has to start at {request.start}"
            return f"it is in channel {channel.name}, but {outcomes.why_unusable(channel, entry)}"
    own = {package.catalog for package in request.packages()}
    if homes := [entry.channel for entry in entries if entry.catalog in own and entry.channel]:
        where = phrases.channels(list(dict.fromkeys(homes)))
        return f"it is in {where}, and {who} follows {join_names(request.candidates.channels)}"
    if request.candidates.given:
        return f"no unpacked Bundle that {who} selects has it"
    catalogs = join_names(dict.fromkeys(entry.catalog for entry in entries))
    return f"it is in catalog {catalogs}, which {who} does not use"


def _preference(preference: v.Preference) -> str:
    chooser, winner, loser = preference.chooser, preference.winner, preference.loser
    avoided = outcomes.why_avoided(preference.policy, loser)
    if avoided and not outcomes.why_avoided(preference.policy, winner):
        return f"{title(winner.bundle)} comes first: {title(loser.bundle)} {avoided}"
    if not isinstance(chooser, Request):
        gets = f"{title(winner.bundle)}: {_comes_first(winner, loser)}"
        return f"{outcomes.why_needed(chooser)}, and gets {gets}"
    if isinstance(chooser.candidates, InChannelOrder):
        why = _comes_first(winner, loser)
    elif chooser.compare(loser.bundle, winner.bundle) > 0:
        why = f"{version_of(loser.bundle)} {outcomes.why_outranked(chooser, loser)}"
    else:
        why = "it is higher"
    return f"{short(chooser.ref)} prefers {version_of(winner.bundle)}: {why}"


def _comes_first(winner: Entry, loser: Entry) -> str:
    """Why the winner is earlier in OLM v0's order of candidates."""
    if isinstance(winner, Installed):
        return "it is already installed"
    if winner.catalog != loser.catalog:
        return f"catalog {winner.catalog} comes before {loser.catalog}"
    if winner.bundle.package != loser.bundle.package:
        return "default channels come first, and then packages by name"
    if winner.channel != loser.channel:
        return f"channel {winner.channel} comes before {loser.channel}"
    return f"it is nearer the head of channel {winner.channel}"
