"""The channels that opm generates for a semver template."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from resolver.input.fields import Json
from variables.model.bundles import Bundle

ARCHETYPES = ("candidate", "fast", "stable")
"""The least stable first."""

Stream = Literal["major", "minor"]


class Generated(NamedTuple):
    entries: Mapping[str, Sequence[Json]]
    """By channel."""
    default: str


def generated(members: Mapping[str, Collection[Bundle]], streams: Sequence[Stream]) -> Generated:
    """``members`` are by archetype. Of the ``streams``, the first is preferred for the default."""
    entries, default = defaultdict(list), ""
    for archetype in ARCHETYPES:
        bundles = sorted(members.get(archetype, ()), key=lambda bundle: bundle.rank)
        for bundle, entry in zip(bundles, _linked(bundles), strict=True):
            names = [_channel(archetype, stream, bundle) for stream in streams]
            # The default is the channel that was begun last.
            default = next((name for name in names if name not in entries), default)
            for name in names:
                entries[name].append(entry)
    return Generated(entries, default)


def _linked(bundles: Sequence[Bundle]) -> Iterator[Json]:
    """The highest of each minor replaces that of the minor below, and skips the rest below it."""
    for _, major in groupby(bundles, lambda bundle: _stream(bundle, 1)):
        below: list[str] = []
        for _, minor in groupby(major, lambda bundle: _stream(bundle, 2)):
            *patches, highest = (bundle.name for bundle in minor)
            yield from ({"name": name} for name in patches)
            skips = sorted([*below[:-1], *patches])
            yield {"name": highest, "replaces": "".join(below[-1:]), "skips": skips}
            below += [*patches, highest]


def _channel(archetype: str, stream: Stream, bundle: Bundle) -> str:
    return f"{archetype}-v{_stream(bundle, 1 if stream == 'major' else 2)}"


def _stream(bundle: Bundle, parts: int) -> str:
    return ".".join(bundle.version.split(".")[:parts])
