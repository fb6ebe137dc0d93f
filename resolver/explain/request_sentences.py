"""One sentence for each fact about a request."""

from __future__ import annotations

from typing import assert_never

from resolver.explain.phrases import (
    channels,
    clip,
    did_you_mean,
    join_names,
    near_misses,
    quoted,
    short,
    versions,
)
from variables.itineraries import impasses
from variables.model import faults
from variables.model.faults import Names, Spans
from variables.model.refs import Ref
from variables.sources import ties

_SUPPLY_ONE = "; supply one with -c"

AnyRequestFact = (
    faults.BadField
    | faults.InstalledUnknown
    | faults.NoBundleMatches
    | faults.OsVersionUnknown
    | faults.SeveralOperatorGroups
    | faults.CatalogUnknown
    | faults.CatalogElsewhere
    | faults.CatalogNotSupplied
    | faults.CatalogNotServing
    | faults.NoCatalogSelected
    | faults.PackageUnknown
    | faults.ChannelUnknown
    | faults.StartUnknown
    | faults.ChannelBroken
    | ties.CatalogTie
    | impasses.WithinReach
    | impasses.EndsAt
)


def about_request(request: Ref, fact: AnyRequestFact) -> str:
    match fact:
        case faults.BadField(ref, _, problem):
            return clip(problem if ref == request else f"in {short(ref)}, {problem}", 600)
        case faults.InstalledUnknown(""):
            return "its BundleDeployment names no image, so what it runs is unknown"
        case faults.InstalledUnknown(image):
            return f"its BundleDeployment runs {clip(image, 400)}, which no catalog lists for it"
        case faults.NoBundleMatches(selector, pending):
            wait = f"; wait for {join_names(pending)} to unpack" if pending else ""
            return f"no unpacked Bundle matches the selector {selector or '{}'}{wait}"
        case faults.OsVersionUnknown(name, known):
            return f"there is no ManagedOSVersion {name} in its namespace{_only(known)}"
        case faults.SeveralOperatorGroups(names):
            return (
                f"the namespace has several OperatorGroups ({join_names(names)}), and OLM needs one"
            )
        case faults.CatalogUnknown(name, _, meant) if meant:
            return (
                f"catalog {name} was not supplied{did_you_mean(meant)} If not, add -c {name}=SOURCE"
            )
        case faults.CatalogUnknown(name, known):
            hint = did_you_mean(near_misses(name, known))
            return f"there is no catalog {name}{_only(known) or _SUPPLY_ONE}{hint}"
        case faults.CatalogElsewhere(name, asked, homes, visible):
            remark = f"not in {asked}" if visible else "which this namespace cannot see"
            return f"the CatalogSource {name} is in namespace {join_names(homes)}, {remark}"
        case faults.CatalogNotSupplied():
            return not_supplied(fact)
        case faults.CatalogNotServing(name, message):
            return f"the ClusterCatalog {name} is not serving{quoted(message)}"
        case faults.NoCatalogSelected(selector, known):
            fits = f"matches the selector {selector}" if selector else "is left to choose from"
            there = f"; there is {join_names(known)}" if known else _SUPPLY_ONE
            return f"no available catalog {fits}{there}"
        case faults.PackageUnknown(package, catalogs, similar, elsewhere):
            other = f"; catalog {join_names(elsewhere)} has it" if elsewhere else ""
            where = f"catalog {join_names(catalogs, 'or')}"
            return f"there is no package {package} in {where}{other}{did_you_mean(similar)}"
        case faults.ChannelUnknown():
            return _channel_unknown(fact)
        case faults.StartUnknown(start, names, spans, elsewhere):
            where = f"is only in {channels(elsewhere)}" if elsewhere else "is not in the catalog"
            return f"the startingCSV {start} {where}; {contents(names, spans)}"
        case faults.ChannelBroken():
            return broken_channel(fact)
        case ties.CatalogTie(offers, priority):
            return (
                f"the catalogs {join_names(offers)} share the top priority, {priority}, and offer "
                f"different images ({join_names(offers.values())})"
            )
        case impasses.WithinReach(spans, others, _):
            text = (
                f"upgrade edges take it no further than {spans[-1][1]}" if spans else "nothing fits"
            )
            text += f", and it may not change to {channels(others)}" if others else ""
            return text + (f"; the catalog goes up to {fact.highest}" if fact.highest else "")
        case impasses.EndsAt(spans):
            return f"its way has to go through {versions(spans, 'or')}"
        case _:
            assert_never(fact)


def not_supplied(fact: faults.CatalogNotSupplied) -> str:
    name, kind = fact.catalog, fact.kind
    if fact.tried:
        return (
            f"the {kind} {name} could not be fetched{how_to_supply(name, fact.tried, fact.image)}"
        )
    if fact.exists:
        return f"the {kind} {name} exists, but its content was not supplied; add -c {name}=SOURCE"
    if name:
        return f"catalog {name} was not supplied; add -c {name}=SOURCE"
    if fact.selector:
        return (
            f"the catalog that matches the selector {fact.selector} was not supplied; add its "
            "ClusterCatalog with -f, and its content with -c NAME=SOURCE"
        )
    return "its catalog was not supplied; add -c NAME=SOURCE"


def how_to_supply(name: str, tried: Names, image: str) -> str:
    """The end of a sentence about a catalog that could not be fetched."""
    copy = f", with a copy of docker://{image}" if image else ""
    attempts = "; ".join(clip(attempt, 750 // len(tried)) for attempt in tried)
    return f"; pass -c {name}=SOURCE{copy}. Tried: {attempts}"


def broken_channel(defect: faults.ChannelBroken) -> str:
    text = f"channel {defect.channel} of {defect.package} is broken"
    if defect.cycle:
        return f"{text}: its replaces edges form a cycle through {defect.cycle}"
    if not defect.heads:
        return f"{text}: it has no head, because it is empty or its edges form a cycle"
    return f"{text}: it has {len(defect.heads)} heads, {join_names(defect.heads)}"


def contents(names: Names, spans: Spans) -> str:
    where = channels(names) if names else "the catalog"
    return f"{where} {'have' if len(names) > 1 else 'has'} {versions(spans) or 'nothing'}"


def _channel_unknown(fact: faults.ChannelUnknown) -> str:
    text = f"{fact.package} has no channel {join_names(fact.channels, 'or')}".rstrip()
    if fact.known:
        text += f", only {join_names(dict.fromkeys([*fact.similar, *fact.known]), most=8)}"
    if fact.elsewhere:
        text += f"; catalog {join_names(fact.elsewhere)} has that channel"
    return text + did_you_mean(fact.similar[:1])


def _only(known: Names) -> str:
    return f", only {join_names(known)}" if known else ""
