"""What exists instead of the thing that was asked for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from resolver.common import phrases
from resolver.common.phrases import near_misses
from resolver.explain.conflicts.statements import NoVersion, SpansByPackage, Unsatisfied
from variables.model import faults
from variables.model.bundles import Api, Entry, Requirement
from variables.model.candidates import Offer
from variables.model.catalog import Channel, Package, packages_named
from variables.model.facts import RequestFact
from variables.model.faults import Names, Spans
from variables.model.moves import Moves
from variables.model.requests import Request
from variables.model.scope import Scope


def completed(moves: Moves, request: Request, fault: RequestFact) -> RequestFact:
    """The fault, with its fields that say what exists instead."""
    channels = [channel for package in request.packages() for channel in package.channels.values()]
    others = elsewhere(moves.scope, request)
    match fault:
        case faults.PackageUnknown(package):
            known = {name for c, _ in request.candidates.catalogs for name in c.packages}
            homes = tuple(other.catalog for other in others)
            similar = (*near_misses(package, known), *_heirs(request))
            return replace(fault, similar=tuple(dict.fromkeys(similar)), elsewhere=homes)
        case faults.ChannelUnknown(_, asked):
            names = _names(channels)
            alike = tuple(name for one in asked for name in near_misses(one, names))
            homes = tuple(other.catalog for other in others if other.channels.keys() & set(asked))
            return replace(fault, known=names, similar=alike, elsewhere=homes)
        case faults.CatalogNotSupplied(name, exists=False) if name:
            # A name with other digits, such as index-v4-17 beside index-v4-16, is another catalog.
            supplied = tuple(sorted({catalog.name for catalog, _ in moves.scope.catalogs}))
            kin = (other for other in supplied if _digits(other) == _digits(name))
            if meant := near_misses(name, kin):
                return faults.CatalogUnknown(name, supplied, meant)
        case faults.StartUnknown(start):
            homes = _names(channel for channel in channels if start in channel.entries)
            own = moves.offer(request).channels
            release = "" if homes else _with_version_of(start, own)
            return faults.StartUnknown(start, *contents(own), homes, release)
    return fault


def _with_version_of(start: str, channels: Sequence[Channel]) -> str:
    """The bundle that ``15.0.2``, ``v15.0.2`` or a misspelt ``app.v15.0.2`` stands for."""
    version = re.search(r"\d+\.\d+\.\d+.*", start.strip())
    bundles = (entry.bundle for channel in channels for entry in channel.entries.values())
    return min((b.name for b in bundles if version and b.version == version[0]), default="")


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)


def _heirs(request: Request) -> Names:
    """Packages that provide the installed bundle's APIs, as a renamed package would."""
    apis = request.installed.bundle.apis if request.installed else ()
    found = (p for c, _ in request.candidates.catalogs for api in apis[:1] for p in c.holding(api))
    return tuple(package.name for package in found if package.apis.issuperset(apis))[:2]


def elsewhere(scope: Scope, request: Request) -> list[Package]:
    """The package, in the scope's catalogs that the request does not use."""
    own = {catalog for catalog, _ in request.candidates.catalogs}
    return packages_named(request.package, (c for c in scope.catalogs if c.catalog not in own))


def contents(channels: Sequence[Channel]) -> tuple[Names, Spans]:
    bundles = (entry.bundle for channel in channels for entry in channel.entries.values())
    return _names(channels), phrases.inventory_of(bundles)


def no_version(request: Request, offer: Offer) -> NoVersion:
    """The statement for a range that admits none of the candidates."""
    matches = [
        (channel, entry)
        for package in request.packages()
        for channel in package.channels.values()
        for entry in channel.entries.values()
        if request.admits(entry.bundle)
    ]
    channels, versions = contents(offer.channels)
    return NoVersion(
        request.package,
        " and ".join(map(str, filter(None, [request.range, *(t.range for t in request.targets)]))),
        request.start,
        channels,
        versions or phrases.inventory_of(entry.bundle for entry in request.candidates.given),
        skipped=phrases.spans_of(e.bundle for channel, e in matches if channel in offer.channels),
        elsewhere=_names(channel for channel, _ in matches if channel not in offer.channels),
    )


def unsatisfied(scope: Scope, requirements: Sequence[Requirement]) -> Unsatisfied:
    """The statement for requirements on one target that nothing meets."""
    target = requirements[0].target()
    catalogs = [catalog for catalog, _ in scope.catalogs]
    packages = [package for catalog in catalogs for package in catalog.holding(target)]
    unusable = [
        (channel, entry)
        for package in packages
        for channel in package.channels.values()
        for entry in channel.entries.values()
        if any(requirement.matches(entry.bundle) for requirement in requirements)
    ]
    found = Unsatisfied(str(target or ""), tuple(catalog.name for catalog in catalogs))
    if broken := next((channel.defect for channel, _ in unusable if channel.defect), None):
        return replace(found, broken=broken)
    if unusable:
        return replace(found, skipped=by_package(entry for _, entry in unusable))
    if isinstance(target, Api):
        found = replace(found, crd=scope.crds.get(target.crd))
        apis = (api for catalog in catalogs for p in catalog.packages.values() for api in p.apis)
        kin = {api.version for api in apis if (api.group, api.kind) == (target.group, target.kind)}
        return replace(found, api_versions=tuple(sorted(kin - {target.version})))
    if packages and target:
        bundles = (bundle for package in packages for bundle in package.bundles.values())
        return replace(found, versions=phrases.inventory_of(bundles))
    known = {name for catalog in catalogs for name in catalog.packages}
    return replace(found, similar=near_misses(target, known) if target else ())


def by_package(entries: Iterable[Entry]) -> SpansByPackage:
    """The versions of each package. A bundle of no package is listed by its own name."""
    grouped: dict[str, list[Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.bundle.package or entry.bundle.name, []).append(entry)
    return {
        name: phrases.spans_of(entry.bundle for entry in found if entry.bundle.package)
        for name, found in sorted(grouped.items())
    }


def _names(channels: Iterable[Channel]) -> Names:
    return tuple(dict.fromkeys(channel.name for channel in channels))
