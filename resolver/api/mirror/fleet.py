"""From the clusters that a caller gives to sites, which share their catalogs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from resolver.api.inputs.cluster import Cluster, context_for
from resolver.api.inputs.versions import between, by_minor, openshift_of, parsed
from resolver.api.mirror.editions import Edition, Editions, Use
from resolver.api.mirror.sites import Site, StayingSite, UpgradingSite
from resolver.api.platform.supplies import LaterCatalogs, Supply
from resolver.common.errors import InputError
from resolver.common.options import Options
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import packages_in_play
from resolver.kube.objects.catalog_objects import checked
from resolver.kube.objects.inventory import Objects
from resolver.readers.catalogs.origins import origin_of
from resolver.readers.catalogs.partial import PartialCatalog
from variables.mirroring.needs import Needs
from variables.model.catalog import Catalog
from variables.sources.platform import minor_name, minor_order

Catalogs = Iterable[Catalog] | Mapping[str, Iterable[Catalog]]
"""The same for every version of OpenShift, or those of each."""


class _Member(NamedTuple):
    name: str
    cluster: Cluster | None
    context: Context

    @property
    def minor(self) -> str:
        return minor_name(self.context.platform.openshift)


class Fleet:
    """With ``to``, each cluster is on its way to that version. Raises InputError."""

    def __init__(
        self,
        catalogs: Catalogs,
        clusters: Mapping[str, Cluster | Objects],
        to: str | None,
        options: Options,
    ) -> None:
        self._editions, self._later = Editions(), LaterCatalogs()
        self._to = to and parsed("--to", to)
        self._by_minor: dict[str, list[Catalog]] = {}
        if isinstance(catalogs, Mapping):
            self._by_minor = {m: checked(catalogs[key]) for m, key in by_minor(catalogs).items()}
        given = [] if isinstance(catalogs, Mapping) else checked(catalogs)
        members = []
        for name, objects in clusters.items():
            with _naming(name):
                members.append(self._member(str(name), given, objects, options))
        members.sort(key=lambda one: (not one.minor, minor_order(one.minor)))
        stages = {}
        for member in members:
            with _naming(member.name):
                stages[member.name] = dict(self._stages(member))
        self.editions = list(self._editions)
        self._complete()
        members.sort(key=lambda one: one.name)
        self.sites = [self._site(one, stages[one.name]) for one in members]

    def _member(
        self, name: str, given: list[Catalog], objects: Cluster | Objects, options: Options
    ) -> _Member:
        objects = objects if isinstance(objects, Cluster | Mapping) else list(objects)
        cluster = objects if isinstance(objects, Cluster) else None
        if self._by_minor:
            openshift = context_for([], objects, options).platform.openshift
            minor = minor_name(openshift) or next(iter(self._by_minor))
            given = self._given_for(minor)
            options = options if openshift else options | {"openshift_version": minor}
        return _Member(name, cluster, context_for(given, objects, options))

    def _given_for(self, minor: str) -> list[Catalog]:
        if minor not in self._by_minor:
            raise InputError(f"catalogs: there are none for OpenShift {minor}")
        return self._by_minor[minor]

    def _stages(self, member: _Member) -> Iterator[tuple[str, tuple[list[Edition], Supply]]]:
        """Each version that the cluster is planned on, with its catalogs there."""
        context, present = member.context, member.minor
        today = {c.name: self._present(member, c) for c in context.catalogs.all}
        yield present, (list(today.values()), Supply((), context.invocation.misses))
        minors = between(openshift_of(context), self._to)[1:] if self._to else ()
        for minor in minors:
            supply, editions = self._supply(member, minor), []
            for catalog in supply.catalogs:
                if name := supply.successors.get(catalog):
                    new = Edition(catalog, self._later.origins.get(catalog), not catalog.source)
                    use = Use(context, name, minor, is_later=True)
                    editions.append(self._editions.serving(new, use, ""))
                else:
                    editions.append(same := today[catalog.name])
                    same.uses.append(Use(context, catalog.name, minor))
            yield minor, (editions, supply)

    def _supply(self, member: _Member, minor: str) -> Supply:
        today = member.context.catalogs.all
        if self._by_minor:
            later = self._given_for(minor)
            return Supply(later, {}, {c: c.name for c in later if c not in today})
        if member.cluster:
            own = member.cluster.with_catalogs(
                [c for c in today if c not in member.cluster.catalogs]
            )
            return self._later.of(own, member.minor, minor)
        return Supply(today)

    def _present(self, member: _Member, catalog: Catalog) -> Edition:
        use, offered = Use(member.context, catalog.name, member.minor), Edition(catalog)
        sameness = catalog.image or use.image
        if member.cluster:
            provenance = member.cluster.provenance
            if known := provenance.given.get(catalog.name):
                offered.origin, offered.is_versioned = known[1], known[0].is_versioned
                sameness = "" if offered.is_versioned else known[0].source
            elif provenance.routes and use.image:
                image = f"docker://{use.image}"
                offered.origin = origin_of(
                    image, catalog.name, provenance.reader.access, cached=False
                )
        if self._by_minor:
            offered.is_versioned, sameness = True, ""
        return self._editions.serving(offered, use, sameness)

    def _complete(self) -> None:
        """Fetch from each catalog service the details that any of its clusters needs."""
        every = [edition.catalog for edition in self.editions]
        for edition in self.editions:
            if isinstance(edition.catalog, PartialCatalog):
                contexts = (use.context.with_catalogs(every) for use in edition.uses)
                names = {name for context in contexts for name in packages_in_play(context)}
                edition.catalog = edition.catalog.completed(names)

    def _site(
        self, member: _Member, stages: Mapping[str, tuple[list[Edition], Supply]]
    ) -> Site[Needs]:
        supplies = {
            minor: Supply([edition.catalog for edition in editions], supply.misses)
            for minor, (editions, supply) in stages.items()
        }
        if self._to:
            return UpgradingSite(member.name, member.context, supplies)
        return StayingSite(member.name, member.context, supplies[member.minor].catalogs)


@contextmanager
def _naming(cluster: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cluster {cluster}: {error}") from None
