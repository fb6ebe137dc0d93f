"""Whether each entry has a way to the head of its channel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from resolver.checks.findings import finding
from resolver.explain.outcomes import would_lead_on
from resolver.explain.phrases import listed, version_of
from resolver.explain.sentences import broken_channel
from resolver.results import Finding
from variables import paths
from variables.bundles import Bundle, Entry
from variables.catalog import Catalog, Channel, Package
from variables.requests import Ranking, Ref, Request
from variables.sources import edges

_SUBSCRIBER = Request(Ref("Subscription", "", ""), "", Ranking.CHANNEL)


def dead_ends(package: Package) -> Iterator[Finding]:
    for channel in package.channels.values():
        ways = _Ways(channel)
        for name, entry in channel.entries.items() if channel.chain else ():
            if not ways.lead_from(entry.bundle):
                yield finding(
                    "dead-end", package.name, channel.name, name, ways.why_not(entry.bundle)
                )


def downgrade_edges(package: Package) -> Iterator[Finding]:
    for channel in package.channels.values():
        for name, entry in channel.entries.items():
            named = (package.bundles.get(other) for other in (entry.replaces, *entry.skips))
            version = entry.bundle.version
            higher = sorted({b.name for b in named if b and version and b.version > version})
            if higher:
                verb = "replaces" if higher == [entry.replaces] else "skips"
                message = f"it {verb} {listed(higher)}, which is higher: a downgrade"
                yield finding("downgrade-edge", package.name, channel.name, name, message)


def stranded(old: Package, catalog: Catalog) -> Iterator[Finding]:
    """The entries of the older catalog that have no way to the head in this one."""
    new = catalog.packages.get(old.name)
    for key, before in old.channels.items():
        channel = new.channels.get(key) if new else None
        ways = _Ways(channel) if channel and channel.chain else None
        for name, entry in before.entries.items():
            if ways and not ways.lead_from(entry.bundle):
                message = ways.why_not(entry.bundle) + _mend(entry, before, ways)
            elif not ways:
                message = _why_gone(new, channel, before)
            else:
                continue
            yield finding("stranded", old.name, key, name, message)


def _why_gone(package: Package | None, channel: Channel | None, before: Channel) -> str:
    if channel and channel.defect:
        return broken_channel("", dict(channel.defect.details))
    head = f", with its head {before.heads[0]}," if before.chain else ""
    if package is None:
        return f"the package is gone; restoring channel {before.name}{head} would mend this"
    left = listed(package.channels) or "none"
    return f"the channel is gone, leaving {left}; restoring it{head} would mend this"


def _mend(entry: Entry, old: Channel, ways: _Ways) -> str:
    """The bundles on the old way from this entry to one that has a way on."""
    before = paths.explore([entry], lambda e: _successors(e.bundle, old.chain))
    hops = paths.path_to((e for e in before if e is not entry and ways.lead_from(e.bundle)), before)
    missing = [hop.bundle.name for hop in hops if hop.bundle.name not in ways.channel.entries]
    if missing:
        return f"; restoring {listed(missing, most=12)} would mend this"
    return f"; a skips or skipRange on {ways.head.bundle.name} that covers it would mend this"


def _successors(bundle: Bundle, among: Iterable[Entry]) -> list[Entry]:
    return edges.successors(_SUBSCRIBER, bundle, list(among), "legacy")


class _Ways:
    """The entries of a channel that a Subscription can move to, and from there on to the head."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._good: list[Entry] = []
        self._named: set[str] = set()  # those entries, and what they replace or skip
        waiting = list(channel.chain)
        while waiting:
            known = len(self._good)
            for entry in waiting:
                if not self._good or self.lead_from(entry.bundle):
                    self._good.append(entry)
                    self._named.update((entry.bundle.name, entry.replaces, *entry.skips))
            found = set(self._good[known:])
            waiting = [entry for entry in waiting if entry not in found] if found else []

    @property
    def head(self) -> Entry:
        return self.channel.chain[0]

    def lead_from(self, bundle: Bundle) -> bool:
        return bundle.name in self._named or any(
            edges.leads_up(_SUBSCRIBER, bundle, e) for e in self._good
        )

    def why_not(self, bundle: Bundle) -> str:
        """Follow the edges as far as they go, and say what stops them."""
        start = Entry(bundle)
        reached = paths.explore(
            [start], lambda entry: _successors(entry.bundle, self.channel.chain)
        )
        last = max(reached, key=lambda entry: entry.bundle.rank).bundle
        text = f"no way leads to the head, {version_of(self.head.bundle)}"
        for entry in _successors(last, self.channel.entries.values()):
            if entry not in self.channel.chain:
                return f"{text}: {would_lead_on(self.channel, entry)}"
        return text if last is bundle else f"{text}: the edges end at {version_of(last)}"
