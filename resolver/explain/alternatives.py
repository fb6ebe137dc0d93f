"""What exists instead of the thing that was asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from resolver.explain import phrases
from resolver.fields import Json
from variables.bundles import Api, Entry
from variables.catalog import Channel, Package
from variables.requests import Request
from variables.requirements import Requirement
from variables.rules import Rules
from variables.scope import Scope
from variables.sources.offers import packages_of


def for_fault(rules: Rules, request: Request, kind: str) -> Json:
    """Details to go with a fault of this kind."""
    packages = packages_of(request)
    if kind == "package-unknown":
        known = {name for source in request.sources for name in source.catalog.packages}
        return {
            "package": request.package,
            "catalogs": [source.catalog.name for source in request.sources],
            "similar": phrases.near_misses(request.package, known),
            "elsewhere": [package.catalog for package in elsewhere(rules.scope, request)],
        }
    if kind == "channel-unknown":
        names = list(dict.fromkeys(name for package in packages for name in package.channels))
        others = elsewhere(rules.scope, request)
        return {
            "package": request.package,
            "channels": list(request.channels),
            "known": names,
            "similar": [n for asked in request.channels for n in phrases.near_misses(asked, names)],
            "elsewhere": [p.catalog for p in others if p.channels.keys() & set(request.channels)],
        }
    if kind == "start-unknown":
        channels = rules.offer(request).channels
        homes = [n for p in packages for n, c in p.channels.items() if request.start in c.entries]
        return {"start": request.start, **contents(channels), "elsewhere": homes}
    return {}


def elsewhere(scope: Scope, request: Request) -> list[Package]:
    """The package, in the scope's catalogs that the request does not use."""
    own = {source.catalog for source in request.sources}
    others = (source.catalog for source in scope.sources if source.catalog not in own)
    return [c.packages[request.package] for c in others if request.package in c.packages]


def contents(channels: Sequence[Channel]) -> Json:
    bundles = [entry.bundle for channel in channels for entry in channel.entries.values()]
    names = list(dict.fromkeys(channel.name for channel in channels))
    return {"channels": names, "versions": phrases.inventory_of(bundles)}


def for_range(rules: Rules, request: Request) -> Json:
    """For a range that admits none of the candidates."""
    channels = rules.offer(request).channels
    matches = [
        (channel, entry)
        for package in packages_of(request)
        for channel in package.channels.values()
        for entry in channel.entries.values()
        if request.admits(entry.bundle)
    ]
    return {
        "range": str(request.range),
        "start": request.start if not request.installed else "",
        **contents(channels),
        "skipped": phrases.spans_of(
            entry.bundle for channel, entry in matches if channel in channels
        ),
        "elsewhere": list(dict.fromkeys(c.name for c, _ in matches if c not in channels)),
    }


def for_requirements(scope: Scope, requirements: Sequence[Requirement]) -> Json:
    """For requirements on one target that nothing satisfies."""
    target = requirements[0].target()
    catalogs = [source.catalog for source in scope.sources]
    packages = [package for catalog in catalogs for package in catalog.holding(target)]
    unusable = [
        (channel, entry)
        for package in packages
        for channel in package.channels.values()
        for entry in channel.entries.values()
        if any(requirement.matches(entry.bundle) for requirement in requirements)
    ]
    details: Json = {
        "target": str(target or ""),
        "catalogs": [catalog.name for catalog in catalogs],
    }
    if broken := next((channel.defect for channel, _ in unusable if channel.defect), None):
        return details | {"broken": dict(broken.details)}
    if unusable:
        return details | {"skipped": by_package(entry for _, entry in unusable)}
    if isinstance(target, Api):
        everything = (package for catalog in catalogs for package in catalog.packages.values())
        kin = {
            a.version
            for p in everything
            for a in p.apis
            if a._replace(version=target.version) == target
        }
        return details | {"apiVersions": sorted(kin - {target.version})}
    if packages and target:
        bundles = (bundle for package in packages for bundle in package.bundles.values())
        return details | {"versions": phrases.inventory_of(bundles)}
    known = {name for catalog in catalogs for name in catalog.packages}
    return details | {"similar": phrases.near_misses(target, known) if target else []}


def by_package(entries: Iterable[Entry]) -> Json:
    """Package -> spans of versions. A bundle of no package stands for itself."""
    grouped: dict[str, list[Entry]] = {}
    for entry in entries:
        grouped.setdefault(entry.bundle.package or entry.bundle.name, []).append(entry)
    return {
        name: phrases.spans_of(entry.bundle for entry in found if entry.bundle.package)
        for name, found in sorted(grouped.items())
    }
