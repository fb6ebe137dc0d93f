"""``list``: the packages of catalogs, searched by name, by API and by dependency."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from resolver.common import phrases
from resolver.common.results import ListedChannel, ListedPackage
from variables.model.bundles import Api, Bundle, Requirement
from variables.model.catalog import Catalog, Channel, Package
from variables.model.requirements import flatten


class Search(NamedTuple):
    name: str = "*"
    provides: str = ""
    needs: str = ""


def listed(catalogs: Sequence[Catalog], search: Search) -> Iterator[ListedPackage]:
    needed = [
        b for c in catalogs if (p := c.packages.get(search.needs)) for b in p.bundles.values()
    ]

    def is_met(requirement: Requirement) -> bool:
        names_it = any(part.target() == search.needs for part in flatten(requirement))
        return names_it or (not requirement.defect() and any(map(requirement.matches, needed)))

    for package in (p for catalog in catalogs for p in catalog.packages.values()):
        if not fnmatchcase(package.name, search.name):
            continue
        apis = {api for api in package.apis if _is_called(api, search.provides)}
        needs = set(filter(is_met, package.requirements if search.needs else ()))
        found = [
            bundle
            for bundle in package.bundles.values()
            if (not search.provides or not apis.isdisjoint(bundle.apis))
            and (not search.needs or not needs.isdisjoint(bundle.requirements))
        ]
        if found or not (search.provides or search.needs):
            yield _package(
                package, found, [*map(str, sorted(apis)), *sorted(map(phrases.needs, needs))]
            )


def _is_called(api: Api, text: str) -> bool:
    """By its kind, with or without its group and version, or by its group alone."""
    group, version, kind = api
    spellings = (
        kind,
        group,
        f"{kind}.{group}",
        f"{kind}.{version}.{group}",
        f"{group}/{kind}",
        f"{group}/{version}",
        f"{group}/{version}/{kind}",
        str(api),
    )
    return bool(text) and any(fnmatchcase(one.lower(), text.lower()) for one in spellings)


def _package(package: Package, found: Sequence[Bundle], matches: list[str]) -> ListedPackage:
    return ListedPackage(
        catalog=package.catalog,
        name=package.name,
        default_channel=package.default_channel,
        deprecated=("olm.package", "") in package.deprecations,
        channels=[_channel(package, channel) for channel in package.channels.values()],
        versions=phrases.versions(phrases.spans_of(found, package.bundles.values())),
        matches=matches,
    )


def _channel(package: Package, channel: Channel) -> ListedChannel:
    head = channel.entries[channel.head].bundle if channel.head else None
    return ListedChannel(
        name=channel.name,
        head=channel.head,
        version=phrases.version_of(head) if head else None,
        entries=len(channel.entries),
        deprecated=("olm.channel", channel.name) in package.deprecations,
    )
