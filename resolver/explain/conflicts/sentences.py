"""One sentence for each statement."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import assert_never, cast

from resolver.common.phrases import (
    channels,
    count,
    did_you_mean,
    escape_controls,
    join_names,
    short,
    versions,
)
from resolver.explain.conflicts import statements as st
from resolver.explain.conflicts.fact_sentences import (
    AnyBundleFact,
    AnyRequestFact,
    about_bundles,
    about_request,
    broken_channel,
    contents,
    not_supplied,
    packages,
)
from resolver.explain.conflicts.holds import held, wait_for
from variables.planning.unreachable import Unreachable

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
        case st.Stays(subject, terminating=True):
            return f"{subject} counts until it is gone: its request is being deleted"
        case st.Stays(subject):
            return f"{subject} has to stay: its own request has failed"
        case st.ChosenFirst(subject):
            return f"{subject} was chosen first"
        case st.AboutRequest(ref, fact):
            return about_request(ref, cast(AnyRequestFact, fact))
        case st.AboutBundles(package, _, spans, fact):
            return about_bundles(f"{package} {versions(spans)}".strip(), cast(AnyBundleFact, fact))
        case st.ChannelClash():
            return "Subscriptions to one package have to name the same channel"
        case st.NoVersion():
            return _no_version(statement)
        case st.NotInChannel(subject, names, spans):
            return f"{subject} cannot stay, because it is not listed: {contents(names, spans)}"
        case st.Held(subject, hold):
            return f"{held(subject, hold)}; wait until {wait_for(hold)}"
        case st.Pinned(subject, text):
            return f"{subject} is pinned to {text}"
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
            return f"this may be no conflict in the cluster: {not_supplied(fact)}"
        case st.OneVersion(subject):
            return f"only one {subject} can be installed"
        case st.OneProvider(api, providers):
            return f"{packages(providers, 'and')} provide the API {api}, and only one can"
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
    return f"no version matches {fact.range}: {contents(fact.channels, fact.versions)}{other}"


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
        return f"it is only in a broken channel: {broken_channel(fact.broken)}"
    if fact.skipped:
        return f"only {packages(fact.skipped, 'and')} would do, {_SKIPPED}"
    if fact.api_versions is not None:
        other = f"; it comes only as {join_names(fact.api_versions)}" if fact.api_versions else ""
        return f"nothing in {where} provides it{other}"
    if fact.versions is not None:
        return f"nothing matches; {fact.target} has {versions(fact.versions) or 'no bundles'}"
    if fact.target:
        return f"there is no package {fact.target} in {where}{did_you_mean(fact.similar or ())}"
    return f"nothing in {where} matches"
