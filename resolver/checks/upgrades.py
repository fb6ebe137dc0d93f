"""Whether each entry has a way to the head of its channel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from constraints import Deadline
from resolver.checks.findings import finding
from resolver.explain.outcomes import would_lead_on
from resolver.explain.phrases import join_names, version_of
from resolver.explain.request_sentences import broken_channel
from resolver.results.models import Finding
from variables.model import paths
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Channel, Package
from variables.model.ladders import Ladder
from variables.model.upgrade_graph import DeclaredEdges


def dead_ends(package: Package, deadline: Deadline) -> Iterator[Finding]:
    for channel in package.channels.values():
        if channel.chain:
            ways = _WaysToHead(channel, deadline)
            for name, entry in channel.entries.items():
                if not ways.leads_from(entry.bundle):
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
                message = f"it {verb} {join_names(higher)}, which is higher: a downgrade"
                yield finding("downgrade-edge", package.name, channel.name, name, message)


def stranded(old: Package, catalog: Catalog, deadline: Deadline) -> Iterator[Finding]:
    """The entries of the older catalog that had a way to the head, and have none in this one."""
    new = catalog.packages.get(old.name)
    for key, before in old.channels.items():
        if not before.chain:
            continue
        channel = new.channels.get(key) if new else None
        earlier = _WaysToHead(before, deadline)
        ways = _WaysToHead(channel, deadline) if channel and channel.chain else None
        for name, entry in before.entries.items():
            if (ways and ways.leads_from(entry.bundle)) or not earlier.leads_from(entry.bundle):
                continue
            if not ways:
                yield finding("stranded", old.name, key, name, _why_gone(new, channel, before))
            else:
                message = ways.why_not(entry.bundle) + _mend(entry, before, ways)
                yield finding("stranded", old.name, key, name, message)


def _why_gone(package: Package | None, channel: Channel | None, before: Channel) -> str:
    if channel and channel.defect:
        return broken_channel(channel.defect)
    head = f", with its head {before.head},"
    if package is None:
        return f"the package is gone; restoring channel {before.name}{head} would mend this"
    left = join_names(package.channels) or "none"
    return f"the channel is gone, leaving {left}; restoring it{head} would mend this"


def _mend(entry: Entry, old: Channel, ways: _WaysToHead) -> str:
    """The bundles on the old way from this entry to one that has a way on."""
    before = DeclaredEdges(old.chain).explore([entry])
    if entry.bundle.version and entry.bundle.rank >= ways.head.rank:
        return _mend_rollback([entry, *paths.path_to([old.chain[0]], before)], ways.channel)
    hops = paths.path_to(
        (e for e in before if e is not entry and ways.leads_from(e.bundle)), before
    )
    missing = [hop.bundle.name for hop in hops if hop.bundle.name not in ways.channel.entries]
    if missing:
        return f"; restoring {join_names(missing, most=12)} would mend this"
    return f"; a skips or skipRange on {ways.channel.head} that covers it would mend this"


def _mend_rollback(old_way: Sequence[Entry], channel: Channel) -> str:
    """An edge to the new head would be a downgrade, so none is advised."""
    missing = [hop.bundle.name for hop in old_way if hop.bundle.name not in channel.entries]
    restore = f"restore {join_names(missing, most=12)}, or " if missing else ""
    return f", which is no higher; {restore}publish a higher version that replaces it"


class _WaysToHead(Ladder):
    """It minds the deadline, and can say why a bundle has no way."""

    def __init__(self, channel: Channel, deadline: Deadline) -> None:
        super().__init__(channel)
        self._deadline = deadline

    def leads_from(self, bundle: Bundle) -> bool:
        self._deadline.check()
        return super().leads_from(bundle)

    def why_not(self, bundle: Bundle) -> str:
        """Follow the edges as far as they go, and say what stops them."""
        channel = self.channel
        reached = self.explore(bundle)
        last = max(reached, key=lambda entry: entry.bundle.rank).bundle
        text = f"no way leads to the head, {version_of(self.head)}"
        for entry in DeclaredEdges(channel.entries.values()).successors(last):
            if entry not in channel.chain:
                return f"{text}: {would_lead_on(channel, entry)}"
        return text if last is bundle else f"{text}: the edges end at {version_of(last)}"
