"""What a new catalog has changed, package by package."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from resolver.common import phrases
from resolver.common.phrases import count, join_names, quoted
from resolver.common.results import CatalogChange
from resolver.explain.findings.mutations import differences
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Package

T = TypeVar("T")
K = TypeVar("K", str, tuple[str, str])


class _Change(NamedTuple):
    kind: str
    message: str
    channel: str | None = None
    bundle: str | None = None
    old: str | None = None
    new: str | None = None


def catalog_changes(old: Catalog, new: Catalog) -> list[CatalogChange]:
    sketched = old.sketched | new.sketched
    return [
        CatalogChange(package=name, **change._asdict())
        for name, before, after in _paired(old.packages, new.packages)
        for change in _package(before, after, knows_bundles=name not in sketched)
    ]


def _paired(old: Mapping[K, T], new: Mapping[K, T]) -> Iterator[tuple[K, T | None, T | None]]:
    return ((key, old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys()))


def _package(old: Package | None, new: Package | None, *, knows_bundles: bool) -> Iterator[_Change]:
    if not (old and new):
        for verb, package in (("removed", old), ("added", new)):
            if package:
                bundles = count(len(package.bundles), "bundle")
                text = f"{verb}, with {bundles} in {phrases.channels(list(package.channels))}"
                yield _Change(f"package-{verb}", text)
        return
    if (was := old.default_channel) != (now := new.default_channel):
        text = f"the default channel is {now or 'none'} instead of {was or 'none'}"
        yield _Change("default-channel", text, old=was, new=now)
    for name, before, after in _paired(old.channels, new.channels):
        if before and after:
            yield from _channel(before, after, old, new)
            yield from _needs_of_heads(before, after) if knows_bundles else ()
        elif channel := before or after:
            verb = "removed" if before else "added"
            text = (
                f"channel {name} is {verb}, with the head {join_names(channel.heads) or 'missing'}"
            )
            yield _Change(f"channel-{verb}", text, name)
    yield from _bundles(old, new, knows_bundles=knows_bundles)
    yield from _deprecations(old, new)


def _channel(old: Channel, new: Channel, before: Package, after: Package) -> Iterator[_Change]:
    if old.heads != new.heads:
        was, now = (join_names(channel.heads) or "missing" for channel in (old, new))
        text = f"the head of channel {new.name} is {now} instead of {was}"
        yield _Change("head", text, new.name, old=old.head, new=new.head)
    for name, one, other in _paired(old.entries, new.entries):
        if one and other:
            if (was := _edges(one)) != (now := _edges(other)):
                text = f"in channel {new.name}, {name} {now} (before: {was})"
                yield _Change("edges", text, new.name, name, was, now)
        elif other and name in before.bundles:
            text = f"{name} joins channel {new.name}, where it {_edges(other)}"
            yield _Change("entry-added", text, new.name, name)
        elif one and name in after.bundles:
            yield _Change("entry-removed", f"{name} leaves channel {new.name}", new.name, name)


def _needs_of_heads(old: Channel, new: Channel) -> Iterator[_Change]:
    if old.head and new.head and old.head != new.head:
        was, now = (
            join_names(sorted(set(map(phrases.needs, head.requirements))), most=20) or "nothing"
            for head in (old.entries[old.head].bundle, new.entries[new.head].bundle)
        )
        if was != now:
            text = f"the head of channel {new.name} needs {now} (before: {was})"
            yield _Change("dependencies", text, new.name, new.head, was, now)


def _bundles(old: Package, new: Package, *, knows_bundles: bool) -> Iterator[_Change]:
    for name, before, after in _paired(old.bundles, new.bundles):
        if not after:
            yield _Change("bundle-removed", f"{name} is removed", bundle=name)
        elif not before:
            channels: dict[str, list[str]] = {}
            for channel in (one for one in new.channels.values() if name in one.entries):
                channels.setdefault(_edges(channel.entries[name]), []).append(channel.name)
            parts = [
                f"in {phrases.channels(names)} it {edges}" for edges, names in channels.items()
            ]
            if after.requirements:
                parts.append(f"it needs {join_names(map(phrases.needs, after.requirements))}")
            yield _Change("bundle-added", "; ".join([f"{name} is added", *parts]), bundle=name)
        elif knows_bundles and (found := list(differences(before, after))):
            yield _Change("bundle-changed", f"{name} has changed: {join_names(found)}", bundle=name)


def _deprecations(old: Package, new: Package) -> Iterator[_Change]:
    for (schema, name), was, now in _paired(old.deprecations, new.deprecations):
        if was != now:
            channel, bundle = (name if schema == s else None for s in ("olm.channel", "olm.bundle"))
            what = f"channel {channel}" if channel else bundle or "the package"
            state = "no longer deprecated" if now is None else f"deprecated{quoted(now)}"
            yield _Change("deprecation", f"{what} is {state}", channel, bundle, was, now)


def _edges(entry: Entry) -> str:
    parts = [
        entry.replaces and f"replaces {entry.replaces}",
        entry.skips and f"skips {join_names(sorted(set(entry.skips)), most=len(entry.skips))}",
        entry.skip_range and f"has the skipRange {entry.skip_range}",
    ]
    return join_names(part for part in parts if part) or "has no edges"
