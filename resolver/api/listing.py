"""``list``: the packages of catalogs, searched by name, by API and by dependency."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple

from resolver.api.inputs.cluster import Cluster
from resolver.common import phrases
from resolver.common.errors import InputError
from resolver.common.options import Settings
from resolver.common.phrases import did_you_mean, near_misses
from resolver.common.results import (
    ListedChannel,
    ListedPackage,
    ListedPhase,
    ListedSupport,
    Listing,
)
from resolver.common.warnings import CodedWarning, catalog_notes, warning_fields
from resolver.kube.objects.catalog_objects import checked
from variables.model.bundles import Api, Bundle, Requirement
from variables.model.catalog import Catalog, Channel, Package
from variables.model.lifecycles import Support, dotted
from variables.model.requirements import flatten


def list_packages(
    catalogs: Cluster | Iterable[Catalog], glob: str = "*", *, provides: str = "", needs: str = ""
) -> Listing:
    """List the packages whose names match, with their channels. Raises InputError.

    ``provides`` keeps those with an API, and ``needs`` those with a need that this package meets.
    """
    unread: list[CodedWarning] = []
    if isinstance(catalogs, Cluster):
        catalogs = catalogs.with_every_catalog()
        if not catalogs.catalogs:
            raise catalogs.without_a_catalog()
        unread += (*catalogs.invocation.warnings, *catalogs.unread_catalogs())
    known = checked(catalogs.catalogs if isinstance(catalogs, Cluster) else catalogs)
    names = {name for catalog in known for name in catalog.packages}
    settings = Settings(catalogs.options if isinstance(catalogs, Cluster) else {})
    found = list(_listed(known, _Search(glob, provides, needs), settings.today))
    for name in filter(None, () if found else (glob, needs)):
        if name not in names and set(name).isdisjoint("*?["):
            hint = did_you_mean(near_misses(name, names))
            raise InputError(f"no catalog has the package {name}{hint}")
    notes = catalog_notes(text for catalog in known for text in catalog.warnings)
    warnings = {*notes, *unread}
    told = [one for one in warnings if not any(i.covers(one.code) for i in settings.ignore)]
    return Listing(packages=found, **warning_fields(told, len(warnings) - len(told)))


class _Search(NamedTuple):
    name: str
    provides: str
    needs: str


def _listed(catalogs: Sequence[Catalog], search: _Search, today: date) -> Iterator[ListedPackage]:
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
                package, found, [*map(str, sorted(apis)), *sorted(map(phrases.needs, needs))], today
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


def _package(
    package: Package, found: Sequence[Bundle], matches: list[str], today: date
) -> ListedPackage:
    return ListedPackage(
        catalog=package.catalog,
        name=package.name,
        default_channel=package.default_channel,
        deprecated=("olm.package", "") in package.deprecations,
        channels=[_channel(package, channel) for channel in package.channels.values()],
        versions=phrases.versions(phrases.spans_of(found, package.bundles.values())),
        matches=matches,
        lifecycle=[_support(one, today) for one in package.lifecycle.versions],
    )


def _support(declared: Support, today: date) -> ListedSupport:
    phase = declared.phase_on(today)
    return ListedSupport(
        version=dotted(declared.minor),
        phases=[ListedPhase(name=n, start_date=s, end_date=e) for n, s, e in declared.phases],
        phase=phase.name if phase else None,
        support_ends=declared.ends,
        ended=declared.has_ended_by(today),
        openshift_versions=list(map(dotted, declared.openshift)),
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
