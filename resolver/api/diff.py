"""``diff``: what a new catalog changes, package by package or for one cluster."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple, TypeVar, Unpack

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.sources import Named, PathOrUrl, SourceReader, catalogs_by_version, listed
from resolver.api.plan.result import plan_result
from resolver.common import phrases
from resolver.common.codes import FROM_READING
from resolver.common.errors import InputError
from resolver.common.options import Options, reusable
from resolver.common.phrases import count, join_names, quoted
from resolver.common.results import CatalogChange, Difference
from resolver.common.schedule import raise_if_partial
from resolver.common.warnings import catalog_notes, coded_warnings, warning_fields
from resolver.explain.findings import differences
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.changes import changes_in
from resolver.explain.report.selections import in_order
from resolver.explain.report.step import step_result
from resolver.explain.report.warnings import Shown
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import catalog_names, context_of
from resolver.readers.catalogs.blobs import blobs_of
from resolver.readers.catalogs.loading import NAMELESS, builder_of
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


def diff(
    old: Catalog | PathOrUrl,
    new: Catalog | PathOrUrl,
    cluster: Cluster | None = None,
    **options: Unpack[Options],
) -> Difference:
    """Say what ``new`` changes against ``old`` or, given a cluster, what that would notice.

    A source is ``[NAME=]SOURCE``. The name of ``old`` says which catalog of the cluster changes;
    without one it stands for them all. Raises InputError and Timeout.
    """
    options = reusable(options)
    old, new = two_catalogs(old, new, cluster.provenance.reader if cluster else SourceReader({}))
    if cluster is None:
        notes = catalog_notes((*old.warnings, *new.warnings))
        fields = Shown(context_of([], [], options), notes).fields
        return Difference(changes=_catalog_changes(old, new), **fields)
    before, after = (cluster.trying_catalog(one) for one in (old, new))
    context = before.context(options)
    names = catalog_names(context.inventory)
    if old.named and names and old.name not in names:
        known = join_names(sorted(names))
        raise InputError(f"the cluster has no catalog {old.name}; it has {known}")
    return raise_if_partial(_noticed(context, after.context(options)), context.settings.deadline)


def two_catalogs(
    old: Catalog | PathOrUrl, new: Catalog | PathOrUrl, reader: SourceReader
) -> tuple[Catalog, Catalog]:
    """Both get one name, so that the name is no difference."""
    given = listed([old, new])
    names = [one.name for one in given if one.name and (isinstance(one, Named) or one.named)]
    if len(set(names)) > 1 and all(isinstance(one, Named) for one in given):
        raise InputError(f"the two catalogs need one name, not {names[0]} and {names[1]}")
    name = names[0] if names else next((c.name for c in given if isinstance(c, Catalog)), NAMELESS)

    def loaded(one: Catalog | Named) -> Catalog:
        if isinstance(one, Catalog):
            if (one.name, one.named) == (name, bool(names)):
                return one
            renamed = builder_of(list(blobs_of(one, attrgetter("manifests"))), one.name).build(
                name, bool(names)
            )
            return replace(renamed, warnings=one.warnings, sketched=one.sketched)
        folders = catalogs_by_version(one.source, lambda text: reader.read(Named(None, text)))
        if len(folders) > 1:
            raise InputError(
                f"{one.source} has a catalog for each OpenShift version; name one, such as "
                f"{next(reversed(folders.values()))}"
            )
        return replace(reader.read(Named(name, one.source)), named=bool(names))

    return loaded(given[0]), loaded(given[1])


def _noticed(old: Context, new: Context) -> Difference:
    """A new release may leave the next step as it is, so the ends of the plans count too."""
    then, now = Assessment(old), Assessment(new)
    steps = [step_result(then), step_result(now)]
    plans = [plan_result(old, lambda: then), plan_result(new, lambda: now)]
    unfinished = list(dict.fromkeys(u for one in (*steps, *plans) for u in one.unfinished))
    changes = changes_in(steps[0], steps[1])
    told = {(change.namespace, change.subject, change.after) for change in changes}
    ends = changes_in(plans[0], plans[1])
    changes += (c for c in ends if (c.namespace, c.subject, c.after) not in told)
    changes.sort(key=lambda change: (change.namespace or "", change.subject))
    known = {tuple(conflict.requests) for conflict in steps[0].conflicts}
    conflicts = [c for c in steps[1].conflicts if tuple(c.requests) not in known]
    had = {(one.code, *one.objects) for one in steps[0].problems}
    stood = {
        (s.namespace, s.bundle, s.reason) for s in (*steps[0].selections, *plans[0].selections)
    }
    stands = {
        (s.namespace, s.bundle, s.reason): s for s in (*plans[1].selections, *steps[1].selections)
    }
    warned = {*steps[0].warnings, *plans[0].warnings}
    every = (one for result in (steps[1], plans[1]) for one in coded_warnings(result))
    fresh = (one for one in every if one.code in FROM_READING or one.message not in warned)
    ignored = max(0, steps[1].ignored - steps[0].ignored, plans[1].ignored - plans[0].ignored)
    return Difference(
        answers=changes,
        selections=in_order(one for key, one in stands.items() if key not in stood),
        conflicts=conflicts,
        problems=[one for one in steps[1].problems if (one.code, *one.objects) not in had],
        unfinished=unfinished,
        **warning_fields(fresh, ignored, new.settings.ignore),
    )


def _catalog_changes(old: Catalog, new: Catalog) -> list[CatalogChange]:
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
