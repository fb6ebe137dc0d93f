"""One sentence for each fact about bundles or about a request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from resolver.common import phrases
from resolver.common.phrases import (
    channels,
    clip,
    did_you_mean,
    how_to_supply,
    join_names,
    near_misses,
    quoted,
    short,
    versions,
)
from resolver.explain.conflicts.statements import Requires, SpansByPackage
from variables.model import facts, faults
from variables.model.bundles import Requirement
from variables.model.facts import BadRequirement, CelMissing, LeftBehind, MinVersion
from variables.model.faults import Names, Spans
from variables.model.policy import ByPolicy
from variables.model.refs import Ref
from variables.model.requests import Approved
from variables.model.requirements import NeedsPackage
from variables.sources import exclusions, platform, requests, uniqueness

_LONGEST_DETAIL = 400

AnyBundleFact = (
    Requires
    | BadRequirement
    | CelMissing
    | MinVersion
    | ByPolicy
    | Approved
    | LeftBehind
    | exclusions.BadBundle
    | exclusions.Forbidden
    | uniqueness.ApiRepeated
    | exclusions.Withdrawn
    | platform.KubeTooOld
    | platform.OpenShiftTooNew
    | platform.WrongFormat
    | platform.WrongInstallMode
    | facts.BlocksUpgrade
    | facts.Unlisted
    | facts.OutOfRange
    | facts.CannotCome
)


def about_bundles(bundles: str, fact: AnyBundleFact) -> str:
    """``bundles`` names the subject: a package and its versions, such as "db 1.0.0"."""
    match fact:
        case Requires():
            return _requires(bundles, fact)
        case BadRequirement(problem):
            detail = clip(problem, _LONGEST_DETAIL)
            return f"{bundles} has a requirement that cannot be read: {detail}"
        case CelMissing():
            extra = "the cel extra: install operator-resolver[cel]"
            return f"{bundles} has a CEL rule, which needs {extra}"
        case MinVersion(needs, has):
            return f"{bundles} needs a machine at {needs} or later, and this one is at {has}"
        case ByPolicy():
            return _by_policy(bundles, fact) + phrases.quoted(fact.because, _LONGEST_DETAIL)
        case Approved(policy, names):
            return f"{bundles} is not approved: the versions of {policy} are {join_names(names)}"
        case LeftBehind(other):
            return f"the way to {bundles} takes {other} past what is needed, with no way back"
        case exclusions.BadBundle(problem):
            return f"{bundles} cannot be used: {clip(problem, _LONGEST_DETAIL)}"
        case exclusions.Forbidden():
            return f"{bundles} has the property olm.deprecated, which forbids it"
        case uniqueness.ApiRepeated(api):
            return f"{bundles} lists the API {api} twice, which OLM takes for two providers"
        case exclusions.Withdrawn(request):
            return f"{bundles} can only be selected by {request}, which has failed"
        case platform.KubeTooOld(needs, has):
            return f"{bundles} needs Kubernetes {needs} or later, and the cluster has {has}"
        case platform.OpenShiftTooNew(needs, has):
            return f"{bundles} supports OpenShift up to {needs}, and the cluster has {has}"
        case platform.WrongFormat(needs, formats):
            handled = join_names(formats) or "none"
            return f"{bundles} has the format {needs}, and the installer handles {handled}"
        case platform.WrongInstallMode(needs, modes):
            return (
                f"{bundles} does not support the OperatorGroup's install mode {needs}; "
                f"it supports {join_names(modes) or 'none'}"
            )
        case facts.BlocksUpgrade(needs, to, flaw):
            text = f"{bundles} has the maxOpenShiftVersion {needs}, which blocks the upgrade to "
            return text + to + (f": it is invalid, because {flaw}" if flaw else "")
        case facts.Unlisted(names, spans):
            there = f": {phrases.channels(names)} {'has' if len(names) == 1 else 'have'}"
            return f"{bundles} is in no channel that it can follow{there} {phrases.versions(spans)}"
        case facts.OutOfRange(text):
            return f"{bundles} is outside the range {text}"
        case facts.CannotCome():
            return f"{bundles} is not on offer here, or cannot get through the later versions"
        case _:
            assert_never(fact)


def packages(spans: SpansByPackage, last: str) -> str:
    names = (f"{name} {phrases.versions(found)}".strip() for name, found in spans.items())
    return join_names(names, last, most=4)


def _by_policy(bundles: str, fact: ByPolicy) -> str:
    if fact.rule == "exclusive":
        return f"policy allows only one of {join_names(fact.packages)}"
    if fact.rule == "require":
        return f"{bundles} needs {f'{fact.packages[0]} {fact.range}'.strip()} by policy"
    if fact.rule == "target":
        return f"{bundles} misses the policy's target {fact.range}"
    return f"{bundles} is forbidden by policy"


def _requires(bundles: str, fact: Requires) -> str:
    text = f"{bundles} needs {_any_of(fact.needs)}"
    if len(fact.needs) > 1:
        text += ", depending on the version"
    if fact.providers:
        text += f", from {packages(fact.providers, 'or')}"
    notes = "; ".join(clip(note, 300) for note in fact.failure_messages[:4])
    return f'{text}: "{notes}"' if notes else text


def _any_of(needs: Sequence[Requirement]) -> str:
    """Requirements of one target, as alternatives: "db <2.0.0 or >=3.0.0"."""
    first, *others = needs
    later = (
        other.range if isinstance(other, NeedsPackage) else phrases.needs(other) for other in others
    )
    return join_names([phrases.needs(first), *later], "or", most=4)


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
    | requests.CatalogTie
    | facts.WithinReach
    | facts.EndsAt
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
            return f"there is no catalog {name}{_only(known)}{hint}"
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
        case faults.StartUnknown(start, meant=release) if release:
            return f"the startingCSV {start} is not the name of a CSV{did_you_mean([release])}"
        case faults.StartUnknown(start, names, spans, elsewhere):
            where = f"is only in {channels(elsewhere)}" if elsewhere else "is not in the catalog"
            return f"the startingCSV {start} {where}; {contents(names, spans)}"
        case faults.ChannelBroken():
            return broken_channel(fact)
        case requests.CatalogTie(offers, priority):
            return (
                f"the catalogs {join_names(offers)} share the top priority, {priority}, and offer "
                f"different images ({join_names(offers.values())})"
            )
        case facts.WithinReach(spans, others, _):
            text = "nothing fits"
            if spans:
                text = f"upgrade edges take it no further than {spans[-1][1]}"
            text += f", and it may not change to {channels(others)}" if others else ""
            return text + (f"; the catalog goes up to {fact.highest}" if fact.highest else "")
        case facts.EndsAt(spans):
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
