"""A sentence for each statement, and whole messages of a length that people read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never, cast

from resolver.common.phrases import (
    LONGEST_MESSAGE,
    channels,
    clip,
    count,
    did_you_mean,
    escape_controls,
    join_names,
    quoted,
    short,
    versions,
)
from resolver.explain.conflicts import fact_sentences as wording
from resolver.explain.conflicts import statements as st
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, AnyRequestFact
from resolver.explain.conflicts.holds import held, wait_for
from resolver.explain.conflicts.statements import Line, Orphaned, Requested
from variables.model.facts import RequestFact, Unreachable
from variables.model.faults import CatalogNotSupplied, CatalogUnknown, PackageUnknown

_LONGEST_LINE = 1100
_SKIPPED = "and OLM does not install a bundle that is skipped or off the replaces chain"
_STEPS = {"legacy": "upgrade edge", "semver": "semver-compatible step"}


def sentence(statement: st.Statement) -> str:
    return escape_controls(_words(statement))


def _words(statement: st.Statement) -> str:
    match statement:
        case st.OnStage(version):
            return f"on OpenShift {version}"
        case st.Requested():
            return _requested(statement)
        case st.Orphaned(bundle=bundle, terminating=True):
            return f"the CSV {bundle} is being deleted, and counts until it is gone"
        case st.Orphaned(bundle=bundle):
            return f"the CSV {bundle} has to stay: no Subscription's status.installedCSV names it"
        case st.Guarded(ref, is_lock):
            origin = "" if is_lock else ", which `opresolve upgrade` has left,"
            return f"{_guard(statement)}{origin} holds namespace {ref.namespace}"
        case st.Stays(subject, terminating=True):
            return f"{subject} counts until it is gone: its request is being deleted"
        case st.Stays(subject, unmanaged=True):
            return f"{subject} has to stay: no Subscription's status.installedCSV names it"
        case st.Stays(subject):
            return f"{subject} has to stay: its own request has failed"
        case st.ChosenFirst(subject):
            return f"{subject} was chosen first"
        case st.AboutRequest(ref, fact):
            return wording.about_request(ref, cast(AnyRequestFact, fact))
        case st.AboutBundles(package, _, spans, fact):
            bundles = f"{package} {versions(spans)}".strip()
            return wording.about_bundles(bundles, cast(AnyBundleFact, fact))
        case st.ChannelClash():
            return "Subscriptions to one package have to name the same channel"
        case st.NoVersion():
            return _no_version(statement)
        case st.NotInChannel(subject, names, spans):
            return (
                f"{subject} cannot stay, because it is not listed: {wording.contents(names, spans)}"
            )
        case st.Held(subject, hold):
            return f"{held(subject, hold)}; wait until {wait_for(hold)}"
        case st.Pinned(subject, text):
            return f"{subject} is pinned to {text}"
        case st.Targeted(package, text, because):
            return f"the policy's target for {package} is {text}{quoted(because, 400)}"
        case st.Downgrade(subject, spans):
            return (
                f"{versions(spans, 'or')} would be a downgrade from {subject}, and it is not forced"
            )
        case st.Roadblock(subject, route=route):
            return f"every way from {subject} to {route[-1]} is blocked"
        case st.NoEdge():
            return _no_edge(statement)
        case st.Reach():
            return _reach(statement)
        case st.Unsatisfied():
            return _unsatisfied(statement)
        case st.MayBeElsewhere(fact):
            return f"the cluster may not have this conflict: {wording.not_supplied(fact)}"
        case st.OneVersion(subject):
            return f"only one {subject} can be installed"
        case st.OneProvider(api, providers):
            return f"{wording.packages(providers, 'and')} provide the API {api}, and only one can"
        case st.NoCommonMode(supported):
            return no_common_mode(supported)
        case Unreachable(goal, between):
            reaches = f"reaches {join_names(goal)}" if goal else ""
            keeps = f"keeps {join_names(between)} consistent on the way" if between else ""
            return f"no sequence of steps {' and '.join(filter(None, (reaches, keeps)))}"
        case _:
            assert_never(statement)


def no_common_mode(supported: Mapping[str, Sequence[str]]) -> str:
    each = (f"{name} supports {join_names(modes) or 'none'}" for name, modes in supported.items())
    return f"no install mode suits them all, so no OperatorGroup would do: {'; '.join(each)}"


def _requested(request: st.Requested) -> str:
    what = [] if request.package in (request.subject.name, "") else [request.package]
    if request.range:
        what.append(request.range if what else f"version {request.range}")
    if request.channels:
        what.append(f"{'in ' if what else ''}{channels(request.channels)}")
    text = f"{short(request.subject)} asks for {' '.join(what) or request.package or 'no package'}"
    if request.catalog:
        text += f" {'of' if request.channels else 'from'} catalog {request.catalog}"
    if request.installed:
        return f"{text}, and has {request.installed} installed"
    if request.start:
        return f"{text}, starting at {request.start}"
    return f"{text} ({versions(request.versions)})" if request.versions else text


def _no_version(fact: st.NoVersion) -> str:
    if fact.start:
        return f"{fact.start} is outside {fact.range}"
    if fact.skipped:
        return f"only {versions(fact.skipped)} matches, {_SKIPPED}"
    other = f"; a match is in {channels(fact.elsewhere)}" if fact.elsewhere else ""
    return (
        f"no version matches {fact.range}: {wording.contents(fact.channels, fact.versions)}{other}"
    )


def _no_edge(fact: st.NoEdge) -> str:
    if route := fact.route:
        shown = route if len(route) <= 5 else (*route[:2], "...", *route[-2:])
        return (
            f"{route[-1]} is {count(len(route), 'hop')} from {fact.subject} "
            f"({' -> '.join(shown)}); the next hop is {route[0]}"
        )
    where = f" in {channels(fact.channels)}" if fact.channels else ""
    step = _STEPS.get(fact.successors, "step of the successor function")
    return f"no {step} leads from {fact.subject} to {versions(fact.versions, 'or')}{where}"


def _reach(fact: st.Reach) -> str:
    if fact.blocked_at:
        return f"{fact.subject} cannot get to {fact.blocked_at} or beyond"
    if not fact.versions:
        return f"{fact.subject} has no upgrade to move to"
    low, high = fact.versions[0]
    stay, several = "stay, or " if fact.stay else "", "one of " if low != high else ""
    return f"{fact.subject} can only {stay}move to {several}{versions(fact.versions, 'or')}"


def _unsatisfied(fact: st.Unsatisfied) -> str:
    where = f"catalog {fact.catalogs[0]}" if len(fact.catalogs) == 1 else "the catalogs"
    if fact.broken:
        return f"it is only in a broken channel: {wording.broken_channel(fact.broken)}"
    if fact.skipped:
        return f"only {wording.packages(fact.skipped, 'and')} would do, {_SKIPPED}"
    if fact.api_versions is not None:
        other = f"; it comes only as {join_names(fact.api_versions)}" if fact.api_versions else ""
        if fact.crd:
            other += (
                f"; the CRD {fact.crd} is on the cluster, but OLM counts only an operator in this "
                "namespace that owns it"
            )
        return f"nothing in {where} provides it{other}"
    if fact.versions is not None:
        return f"nothing matches; {fact.target} has {versions(fact.versions) or 'no bundles'}"
    if fact.target:
        return f"there is no package {fact.target} in {where}{did_you_mean(fact.similar or ())}"
    return f"nothing in {where} matches"


def conflict_message(lines: Sequence[Line]) -> str:
    statements = [line.statement for line in lines if not line.depth]
    members = [s for s in statements if isinstance(s, Requested | Orphaned)]
    last = lines[-1].statement
    fault = last.fact if isinstance(last, st.AboutRequest) and len(members) == 1 else None
    if isinstance(stage := lines[0].statement, st.OnStage):
        names = join_names(dict.fromkeys(map(_name, members))) or "the namespace"
        if _is_unchecked(fault):
            return tree(f"{names} cannot be checked on OpenShift {stage.subject}.", lines[1:])
        together = " together" if len(members) > 1 else ""
        return tree(f"{names} cannot get through OpenShift {stage.subject}{together}.", lines[1:])
    if guards := [_guard(s) for s in statements if isinstance(s, st.Guarded)]:
        names = join_names(dict.fromkeys(map(_name, members))) or "the namespace"
        return tree(f"{names} cannot be resolved under {join_names(guards)}.", lines)
    return tree(_headline(members, fault), lines)


def _guard(one: st.Guarded) -> str:
    return f"the {'lock' if one.lock else 'guard'} {one.subject.name}"


def tree(headline: str, facts: Sequence[Line]) -> str:
    """A headline and its facts. To fit, it drops later branches, then the middle of chains."""
    headline = clip(escape_controls(headline), 300)
    lines = {
        i: "  " * min(f.depth + 1, 8) + clip(sentence(f.statement), _LONGEST_LINE)
        for i, f in enumerate(facts)
    }
    room = LONGEST_MESSAGE - len(headline)
    if sum(len(line) + 1 for line in lines.values()) > room:
        room -= 60
        kept = {}
        for index in _by_importance(facts):
            if len(lines[index]) < room:
                kept[index] = lines[index]
                room -= len(lines[index]) + 1
        rest = f"  ... and {count(len(lines) - len(kept), 'more fact')}; -o json has them all"
        lines = {**dict(sorted(kept.items())), len(facts): rest}
    return "\n".join([headline, *lines.values()])


def paragraph(headline: str, *details: str) -> str:
    """A headline, and indented lines below it."""
    lines = [clip(escape_controls(headline), 400), *(f"  {escape_controls(d)}" for d in details)]
    return clip("\n".join(lines))


def with_remarks(message: str, remarks: Iterable[str]) -> str:
    """The message, and each remark once below it."""
    lines = dict.fromkeys(clip(escape_controls(remark), 500) for remark in remarks)
    added = "".join(f"\n  {line}" for line in lines)
    return clip(message, LONGEST_MESSAGE - len(added)) + added


def one_line(facts: Sequence[Line]) -> str:
    """The facts in a row, without those that a selection's own columns make plain."""
    statements = [fact.statement for fact in facts]
    told = [
        statement
        for statement in statements
        if not isinstance(statement, st.OneVersion)
        and not (isinstance(statement, Requested) and statement.installed)
    ]
    return clip("; ".join(map(sentence, told or statements)), LONGEST_MESSAGE - 300)


def _by_importance(facts: Sequence[Line]) -> list[int]:
    """Earlier siblings before later ones; within that, the ends of a chain before its middle."""
    ranks: list[tuple[int, int]] = []
    siblings: list[int] = []
    for index, fact in enumerate(facts):
        del siblings[fact.depth + 1 :]
        siblings += [-1] * (fact.depth + 1 - len(siblings))
        siblings[-1] += 1
        depths = [later.depth for later in facts[index : index + 3]]
        near_end = depths != list(range(fact.depth, fact.depth + 3))
        branch = sum(siblings[1:]) + siblings[0] // 4
        ranks.append((branch, min(fact.depth, 2) if near_end else fact.depth))
    return sorted(range(len(facts)), key=ranks.__getitem__)


def _name(member: Requested | Orphaned) -> str:
    name = member.bundle if isinstance(member, Orphaned) else short(member.subject)
    return member.package or name


def _is_unchecked(fault: RequestFact | None) -> bool:
    is_typo = isinstance(fault, CatalogUnknown) and bool(fault.slip_for)
    return is_typo or isinstance(fault, CatalogNotSupplied)


def _headline(members: Sequence[Requested | Orphaned], fault: RequestFact | None) -> str:
    """``fault`` is what makes a single request fail by itself, if anything does."""
    names = list(map(_name, members))
    if len(set(names)) > 1:
        return f"{join_names(dict.fromkeys(names))} cannot be installed together."
    if len(names) > 1:
        return f"{join_names(short(m.subject) for m in members)} cannot both have {names[0]}."
    member = members[0]
    if isinstance(member, Orphaned):
        return f"{member.bundle} is installed, but cannot work as it is."
    if _is_unchecked(fault):
        return f"{names[0]} cannot be checked."
    if member.installed and isinstance(fault, PackageUnknown):
        return f"{names[0]} keeps running at {member.installed}, but cannot be resolved."
    if member.installed:
        return f"{names[0]} cannot be resolved, and stays at {member.installed}."
    return f"{names[0]} cannot be installed."
