"""What a request can choose from. Each type of candidates has its own ranking and comparison."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import ClassVar

from msgspec import Struct

from variables.model.bundles import Bundle, Entry, Given, Installed
from variables.model.catalog import Channel, Package, PrioritizedCatalog, packages_named
from variables.model.facts import RequestFact
from variables.model.faults import ChannelUnknown, PackageUnknown, StartUnknown
from variables.model.upgrade_graph import (
    OrderEdges,
    Successors,
    UpgradeGraph,
    by_release,
    by_version,
    upgrade_graph,
)


class Offer(Struct, frozen=True, gc=False):
    """A request's candidates, before the edges, the range and the holds narrow them."""

    ranked: Sequence[Entry] = ()
    """Best first. The installed entry is among them, at the rank that staying has."""
    channels: Sequence[Channel] = ()
    """The requested channels that exist."""
    fault: RequestFact | None = None
    stay_listed: bool = True
    """False if staying would leave the requested channels, where that is forbidden."""
    contenders: Sequence[Entry] = ()
    """With several catalogs: their entries as ranked, those of the installed version included."""


class Candidates(Struct, frozen=True, eq=False, gc=False):
    """Where a request's bundles come from. A property that does not apply is empty."""

    ranks_by_version: ClassVar[bool] = False
    """Whether the highest version comes first, unless it is deprecated or of a lower priority."""
    follows_one_channel: ClassVar[bool] = False
    """Whether requests for one package have to agree on their channel."""

    @property
    def catalogs(self) -> tuple[PrioritizedCatalog, ...]:
        """The catalogs that candidates may come from, best first."""
        return ()

    @property
    def channels(self) -> tuple[str, ...]:
        """The channels that candidates may come from. Empty means all."""
        return ()

    @property
    def switch(self) -> tuple[str, ...]:
        """The patterns of the channels that a plan may change to."""
        return ()

    @property
    def given(self) -> tuple[Given, ...]:
        """The candidates that are in no catalog's channel."""
        return ()

    def offer(self, package: str, installed: Installed | None, force: bool) -> Offer:
        raise NotImplementedError

    def compare(self, one: Bundle, other: Bundle) -> int:
        """Negative, zero or positive as ``one`` is lower than, equal to or above ``other``."""
        return by_release(one, other)

    def graph(self, entries: Sequence[Entry], successors: Successors) -> UpgradeGraph:
        """The upgrade edges between these entries."""
        return upgrade_graph(entries, successors, self.compare)


class FromCatalogs(Candidates, frozen=True):
    """The entries of some channels of some catalogs."""

    catalogs: tuple[PrioritizedCatalog, ...] = ()
    channels: tuple[str, ...] = ()
    switch: tuple[str, ...] = ()

    def allowed(self, packages: list[Package]) -> list[Channel]:
        """The requested channels, and then those that a plan may change to."""
        every = (channel for package in packages for channel in package.channels.values())
        others = (c for c in every if any(fnmatchcase(c.name, glob) for glob in self.switch))
        return list(dict.fromkeys([*self._own_channels(packages), *others]))

    def _find_channels(self, packages: list[Package], installed: Installed | None) -> list[Channel]:
        return self.allowed(packages) if self.switch and installed else self._own_channels(packages)

    def _sole_channel(self, package: str) -> list[Channel]:
        """What nearly every request names, found without a scan of up to fifty. Else empty."""
        catalogs, names = self.catalogs, self.channels
        if self.switch or not len(catalogs) == len(names) == 1:
            return []
        found = catalogs[0].catalog.packages.get(package)
        channel = found.channels.get(names[0]) if found else None
        return [channel] if channel else []

    def _own_channels(self, packages: list[Package]) -> list[Channel]:
        return [
            channel
            for package in packages
            for channel in package.channels.values()
            if not self.channels or channel.name in self.channels
        ]

    def _package_unknown(self, package: str) -> Offer:
        return Offer(fault=PackageUnknown(package, tuple(c.name for c, _ in self.catalogs)))


class InChannelOrder(FromCatalogs, frozen=True):
    """OLM v0's ranking: down each channel from its head."""

    follows_one_channel = True

    start: str = ""
    """The bundle to install first."""
    source: str = ""
    """What the request calls its catalog."""

    def offer(self, package: str, installed: Installed | None, force: bool) -> Offer:
        channels = self._sole_channel(package)
        if not channels:
            if not (packages := packages_named(package, self.catalogs)):
                return self._package_unknown(package)
            channels = self._find_channels(packages, installed)
        if not channels:
            return Offer(fault=ChannelUnknown(package, self.channels))
        if self.start and not installed:
            starts = [c.entries[self.start] for c in channels if self.start in c.entries]
            return Offer(starts, channels, None if starts else StartUnknown(self.start))
        ranked = channels[0].chain if len(channels) == 1 else [e for c in channels for e in c.chain]
        if not ranked:
            return Offer(channels=channels, fault=channels[0].defect)
        if not installed:
            return Offer(ranked, channels)
        offered = _with_installed(ranked, installed, force)
        if self.switch:  # channels have no common order, so versions decide
            offered = sorted(offered, key=lambda entry: entry.bundle.version.key, reverse=True)
        return Offer(offered, channels)

    def compare(self, one: Bundle, other: Bundle) -> int:
        return by_version(one, other)


class InVersionOrder(FromCatalogs, frozen=True):
    """OLM v1's ranking: by deprecation, catalog priority and version."""

    ranks_by_version = True

    def offer(self, package: str, installed: Installed | None, force: bool) -> Offer:
        if installed and not self.catalogs:  # OLM v1 lets what is installed outlive its catalogs
            return Offer([installed])
        packages = packages_named(package, self.catalogs)
        if not packages:
            return self._package_unknown(package)
        channels = self._find_channels(packages, installed)
        entries = [entry for found in packages for entry in found.by_version]
        if self.channels:
            if not channels:
                return Offer(fault=ChannelUnknown(package, self.channels))
            names = {channel.name for channel in channels}
            entries = [entry for entry in entries if entry.channel in names]
        contenders: Sequence[Entry] = ()
        if len(packages) > 1:
            contenders = entries = sorted(entries, key=self.catalog_rank)
        if not installed:
            return Offer(entries, channels, contenders=contenders)
        ranked = [e if self.compare(e.bundle, installed.bundle) else installed for e in entries]
        is_listed = installed in ranked
        ranked = list(dict.fromkeys([*ranked, installed]))
        return Offer(ranked, channels, stay_listed=is_listed, contenders=contenders)

    def finalists(self, entries: Iterable[Entry]) -> list[Entry]:
        """The first entry of each catalog, of those that then rank highest."""
        best: dict[str, Entry] = {}
        for entry in entries:
            best.setdefault(entry.catalog, entry)
        top = min(map(self.catalog_rank, best.values()), default=None)
        return [entry for entry in best.values() if self.catalog_rank(entry) == top]

    def catalog_rank(self, entry: Entry) -> tuple[bool, int]:
        """Ranks entries across catalogs, lowest best: not deprecated, then by priority."""
        catalog, priority = next(c for c in self.catalogs if c.catalog.name == entry.catalog)
        note = catalog.packages[entry.bundle.package].deprecation(entry.bundle.name)
        return note is not None, -priority


class AsGiven(Candidates, frozen=True):
    """Entries that the request brings along, best first. Each has a version and edges."""

    given: tuple[Given, ...] = ()

    def offer(self, package: str, installed: Installed | None, force: bool) -> Offer:
        return Offer(_with_installed(self.given, installed, force))


class InOwnOrder(AsGiven, frozen=True):
    """Given entries that only ``compare`` can order, so that no successor function applies."""

    def compare(self, one: Bundle, other: Bundle) -> int:
        raise NotImplementedError

    def graph(self, entries: Sequence[Entry], successors: Successors) -> UpgradeGraph:
        return OrderEdges(entries, self.compare)


def _with_installed(
    ranked: Sequence[Entry], installed: Installed | None, force: bool
) -> Sequence[Entry]:
    """Staying is the last choice. Under force it takes the installed bundle's own rank."""
    if not installed:
        return ranked
    name = installed.bundle.name
    if force:
        ranked = [installed if entry.bundle.name == name else entry for entry in ranked]
        return list(dict.fromkeys([*ranked, installed]))
    return [*(entry for entry in ranked if entry.bundle.name != name), installed]
