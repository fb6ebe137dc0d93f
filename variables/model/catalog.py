"""A catalog: packages, their channels, and the order that OLM gives their entries.

Callers get these same objects, so they are read-only and hold nothing of the solver's. What is
derived from them is computed on first use; two threads that race to do so compute equal values.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct

from variables.model.bundles import Api, Bundle, Entry, Requirement
from variables.model.faults import ChannelBroken
from variables.model.lifecycles import Lifecycle
from variables.model.refs import Ref
from variables.model.releases import Releases


@dataclass(frozen=True, eq=False, repr=False)
class _ReadOnly:
    """Hands out each dict field as a read-only view, and can still be pickled."""

    name: str

    def __post_init__(self) -> None:
        for key, value in self.__dict__.items():
            if type(value) is dict:
                self.__dict__[key] = MappingProxyType(value)

    def __reduce__(self) -> tuple[Any, ...]:
        values = (getattr(self, one.name) for one in fields(self))
        return type(self), tuple(dict(v) if isinstance(v, Mapping) else v for v in values)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


@dataclass(frozen=True, eq=False, repr=False)
class Channel(_ReadOnly):
    """A channel of a package, read-only: its ``name``, ``head``, and ``entries`` by bundle name."""

    package: str
    entries: Mapping[str, Entry]

    @property
    def head(self) -> str | None:
        """The name of the bundle that no entry replaces or skips. None unless there is just one."""
        return self.heads[0] if len(self.heads) == 1 else None

    @property
    def skipped(self) -> frozenset[str]:
        return self._order.skipped

    @property
    def heads(self) -> tuple[str, ...]:
        return self._order.heads

    @property
    def walk(self) -> tuple[Entry, ...]:
        """The head, and what it replaces in turn."""
        return self._order.walk

    @property
    def chain(self) -> tuple[Entry, ...]:
        """What OLM v0 can install, best first: the walk, less the skipped."""
        return self._order.chain

    @property
    def defect(self) -> ChannelBroken | None:
        """Why the channel has no chain, if it has none."""
        return self._order.defect

    @cached_property
    def _order(self) -> _Order:
        entries = dict(self.entries.items())
        skipped = frozenset().union(*[entry.skips for entry in entries.values() if entry.skips])
        heads = tuple(sorted(entries.keys() - [e.replaces for e in entries.values()] - skipped))
        if len(heads) != 1:
            return _Order(
                skipped, heads, defect=ChannelBroken(heads, None, self.package, self.name)
            )
        name, walk = heads[0], []
        while entry := entries.pop(name, None):
            walk.append(entry)
            name = entry.replaces
        if name in self.entries:
            return _Order(
                skipped, heads, defect=ChannelBroken(heads, name, self.package, self.name)
            )
        chain = [entry for entry in walk if entry.bundle.name not in skipped] if skipped else walk
        return _Order(skipped, heads, tuple(walk), tuple(chain))


class _Order(Struct, frozen=True):
    skipped: frozenset[str]
    heads: tuple[str, ...]
    walk: tuple[Entry, ...] = ()
    chain: tuple[Entry, ...] = ()
    defect: ChannelBroken | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Package(_ReadOnly):
    """A package: its ``name``, its ``default_channel``, and ``channels`` and ``bundles`` by name.

    It is read-only.
    """

    catalog: str
    default_channel: str
    channels: Mapping[str, Channel]
    """The default channel first, then the others by name."""
    bundles: Mapping[str, Bundle]
    deprecations: Mapping[tuple[str, str], str]
    """(schema, name) -> message. The name is empty for the package itself."""
    lifecycle: Lifecycle = field(default_factory=Lifecycle)

    def deprecation(self, bundle: str) -> str | None:
        return self.deprecations.get(("olm.bundle", bundle))

    def channel_entries(self) -> list[Entry]:
        """The entries of every channel, in the order of the channels."""
        return [entry for channel in self.channels.values() for entry in channel.entries.values()]

    @cached_property
    def by_version(self) -> tuple[Entry, ...]:
        """Every entry as OLM v1 ranks them: the highest version first, the deprecated last."""
        entries = self.channel_entries()
        listed = {entry.bundle.name for entry in entries}
        entries += (Entry(b, self.catalog) for b in self.bundles.values() if b.name not in listed)
        ranks = {
            bundle: (self.deprecation(bundle.name) is None, bundle.rank, bundle.name)
            for bundle in {entry.bundle for entry in entries}
        }
        return tuple(sorted(entries, key=lambda entry: ranks[entry.bundle], reverse=True))

    @cached_property
    def releases(self) -> Releases:
        return Releases(self.name, self.bundles.values())

    @cached_property
    def latest(self) -> Bundle | None:
        """The highest version that any channel lists."""
        listed = (entry.bundle for entry in self.channel_entries())
        return max((b for b in listed if b.version), key=lambda bundle: bundle.rank, default=None)

    @cached_property
    def apis(self) -> frozenset[Api]:
        """The APIs that any of its bundles provides."""
        return frozenset().union(*(bundle.apis for bundle in self.bundles.values()))

    @cached_property
    def requirements(self) -> frozenset[Requirement]:
        """The requirements that any of its bundles has."""
        return frozenset().union(*(bundle.requirements for bundle in self.bundles.values()))


class Place(NamedTuple):
    file: str
    line: int = 0
    """Zero if it is not known."""

    def __str__(self) -> str:
        return f"{self.file}: line {self.line}" if self.line else self.file


Subject = tuple[str, str | None, str | None]
"""A package, and perhaps a channel, a bundle or both."""


class Flaw(NamedTuple):
    """A validation rule that the catalog's source breaks, although it could be loaded."""

    package: str
    """Empty if the flaw concerns a whole file."""
    channel: str | None
    bundle: str | None
    problem: str
    place: Place | None = None
    is_harmless: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Catalog(_ReadOnly):
    """What ``load_catalog`` returns: a ``name``, ``packages`` by name, and ``warnings``.

    It is read-only, and safe to share between calls and threads.
    """

    named: bool
    """False if the name was made up from the source."""
    packages: Mapping[str, Package]
    flaws: tuple[Flaw, ...] = ()
    warnings: tuple[str, ...] = ()
    source: Ref | None = None
    """The object that the catalog was fetched for. With None, it serves any of its name."""
    is_as_served: bool = False
    """Whether it is known to be just what the cluster serves. An image's tag may have moved."""
    image: str = ""
    """The image that the catalog was read from, as oc-mirror spells it."""
    places: Mapping[Subject, Place] = field(default_factory=dict)
    """Where each package, channel and bundle is written, for a catalog from files."""
    guessed: frozenset[str] = frozenset()
    """The packages whose edges were derived here, although their authors write their own."""
    sketched: frozenset[str] = frozenset()
    """The packages of a template that was not rendered: their bundles have only a version."""

    def holding(self, target: str | Api | None) -> Iterable[Package]:
        """By name, the packages in which a requirement with this target could find a match."""
        if target is None:
            return self.packages.values()
        if isinstance(target, Api):
            return self._api_providers.get(target, ())
        return [self.packages[target]] if target in self.packages else []

    def with_image(self, image: str) -> list[Bundle]:
        return list(self._images.get(image, ()))

    @cached_property
    def with_deprecations(self) -> tuple[str, ...]:
        """The names of the packages that have deprecations."""
        return tuple(name for name, package in self.packages.items() if package.deprecations)

    @cached_property
    def with_several_channels(self) -> frozenset[str]:
        return frozenset(name for name, one in self.packages.items() if len(one.channels) > 1)

    @cached_property
    def _api_providers(self) -> dict[Api, list[Package]]:
        providers = defaultdict(list)
        for package in self.packages.values():
            for api in package.apis:
                providers[api].append(package)
        return providers

    @cached_property
    def _images(self) -> dict[str, list[Bundle]]:
        images = defaultdict(list)
        for package in self.packages.values():
            for _, bundle in sorted(package.bundles.items()):
                if bundle.image:
                    images[bundle.image].append(bundle)
        return images

    def __repr__(self) -> str:
        return f"<Catalog {self.name!r} with {len(self.packages)} packages>"


class PrioritizedCatalog(NamedTuple):
    """A catalog as one scope sees it."""

    catalog: Catalog
    priority: int = 0


def packages_named(name: str, catalogs: Iterable[PrioritizedCatalog]) -> list[Package]:
    """The package, from each of the catalogs that has it."""
    return [package for catalog, _ in catalogs if (package := catalog.packages.get(name))]
