"""``check --add``: what new bundles change in a catalog, and who can reach them."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from resolver.api.check.catalog import CatalogCheck
from resolver.common import phrases
from resolver.common.fields import Json
from resolver.common.results import Addition, Finding, Report
from resolver.common.schedule import Schedule
from resolver.common.warnings import coded_warnings, warning, warning_fields
from resolver.explain.findings import Baseline, finding, located
from resolver.readers.catalogs import templates
from resolver.readers.catalogs.blobs import entry_blob
from resolver.readers.catalogs.bundle_folders import Placement
from resolver.readers.catalogs.new_bundles import NewBundle
from resolver.readers.catalogs.origins import Target
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Channel, Package, Place, Subject
from variables.model.upgrade_graph import DeclaredEdges

_GENERATED = re.compile(r"(candidate|fast|stable)-v\d+(\.\d+)?")


class _Draft:
    """A package of a catalog while it is edited."""

    def __init__(self, catalog: Catalog, name: str) -> None:
        self._catalog = catalog
        self._old = catalog.packages.get(name) or Package(name, catalog.name, "", {}, {}, {})
        self.default = self._old.default_channel
        self.bundles = dict(self._old.bundles)
        self.channels: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        for key, channel in self._old.channels.items():
            self.channels[key] = {name: entry_blob(one) for name, one in channel.entries.items()}

    def catalog(self) -> Catalog:
        order = sorted(self.channels, key=lambda key: (key != self.default, key))
        channels = {key: self._channel(key, self.channels[key]) for key in order}
        package = dataclasses.replace(
            self._old, default_channel=self.default, channels=channels, bundles=self.bundles
        )
        packages = {**self._catalog.packages, package.name: package}
        return dataclasses.replace(self._catalog, packages=dict(sorted(packages.items())))

    def _channel(self, key: str, listed: Mapping[str, Json]) -> Channel:
        entries = {
            name: Entry(
                self.bundles.get(name) or self._old.channels[key].entries[name].bundle,
                self._catalog.name,
                key,
                edges.get("replaces", ""),
                tuple(edges.get("skips", ())),
                edges.get("skipRange", ""),
            )
            for name, edges in listed.items()
        }
        return Channel(key, self._old.name, entries)


def _without(catalog: Catalog, bundle: Bundle) -> Catalog:
    package = catalog.packages.get(bundle.package)
    if package is None or bundle.name not in package.bundles:
        return catalog
    draft = _Draft(catalog, bundle.package)
    del draft.bundles[bundle.name]
    for entries in draft.channels.values():
        entries.pop(bundle.name, None)
    flaws = tuple(flaw for flaw in catalog.flaws if flaw.bundle != bundle.name)
    return dataclasses.replace(draft.catalog(), flaws=flaws)


def _with_bundle(catalog: Catalog, new: NewBundle, placements: Sequence[Placement]) -> Catalog:
    """Add a bundle. If it replaces and skips nothing, an existing entry for it is kept."""
    bundle, draft = new.bundle, _Draft(catalog, new.bundle.package)
    released = draft.bundles.get(bundle.name, bundle)
    draft.bundles[bundle.name] = replace(bundle, image=bundle.image or released.image)
    places: dict[Subject, Place] = {(bundle.package, None, bundle.name): new.rendered.own.place}
    for placement in placements:
        for key in _place(draft, new, placement, {key for _, key, _ in places if key}):
            places.setdefault((bundle.package, key, bundle.name), placement.place)
    if not draft.default:
        declared = new.rendered.default
        draft.default = declared if declared in draft.channels else next(iter(draft.channels), "")
    # Whatever edges the author has written, none can lead from a bundle that does not exist.
    is_astray = any(one.edges["replaces"] not in ("", *draft.bundles) for one in placements)
    return dataclasses.replace(
        draft.catalog(),
        flaws=(*catalog.flaws, *new.flaws),
        places={**catalog.places, **places},
        guessed=catalog.guessed - {bundle.package} if is_astray else catalog.guessed,
    )


def _place(draft: _Draft, new: NewBundle, placement: Placement, done: Collection[str]) -> list[str]:
    """Make entries for the bundle, except in the ``done`` channels. Returns their channels."""
    name = new.bundle.name
    if placement.archetypes:
        _generate(draft, new.bundle, placement.archetypes)
        return [key for key, entries in draft.channels.items() if name in entries]
    has_edges = placement.edges["replaces"] or placement.edges["skips"]
    fresh = [
        key
        for key in placement.channels
        if key not in done and (has_edges or name not in draft.channels[key])
    ]
    for key in fresh:
        draft.channels[key][name] = dict(placement.edges)
        if new.update_graph == "semver-mode" and placement is new.rendered.own:
            _link_by_version(draft.channels[key], draft.bundles, new.bundle)
    return fresh


def _link_by_version(entries: dict[str, Json], bundles: Mapping[str, Bundle], new: Bundle) -> None:
    ordered = sorted(entries.keys() & bundles.keys(), key=lambda name: (bundles[name].rank, name))
    place = ordered.index(new.name)
    entries[new.name] |= {"replaces": ordered[place - 1] if place else "", "skips": []}
    for higher in ordered[place + 1 : place + 2]:
        entries[higher]["replaces"] = new.name


def _generate(draft: _Draft, new: Bundle, archetypes: Sequence[str]) -> None:
    """Generate the channels of a semver template again, inferring it from their names."""
    members = defaultdict(set, {archetype: {draft.bundles[new.name]} for archetype in archetypes})
    streams: list[templates.ChannelType] = []
    for key in list(draft.channels):  # the default is first, and so tells the preferred stream
        if match := _GENERATED.fullmatch(key):
            members[match[1]].update(filter(None, map(draft.bundles.get, draft.channels.pop(key))))
            streams.append("minor" if match[2] else "major")
    entries, default = templates.generated(members, list(dict.fromkeys(streams or ["minor"])))
    draft.channels.update({key: {e["name"]: e for e in some} for key, some in entries.items()})
    if not draft.default or _GENERATED.fullmatch(draft.default):
        draft.default = default


def check_with(
    check: CatalogCheck, bundles: Sequence[NewBundle], target: Target, schedule: Schedule
) -> tuple[Report, Catalog]:
    """The findings that the bundles bring, and the catalog with them."""
    before = after = check.catalog
    warnings, notices, added, own = list[str](), list[str](), [], list[Finding]()
    for new in bundles:
        placements = new.placements(target)
        notices += _novelties(new, placements, target, after)
        if placements:
            before = _without(before, new.bundle)
            after = _with_bundle(after, new, placements)
            added.append(new.bundle)
            warnings += [*new.warnings, *_doubts(new, placements, after)]
            own += _unlisted_images(new, after)
    notices += (text for bundle in added for text in _channels_left_behind(bundle, after))
    names, released = {bundle.name for bundle in added}, check.against or check.catalog
    report = check._replace(catalog=after, against=released, added=names).report(schedule)
    known = Baseline(check._replace(catalog=before, added=()).report(schedule).findings)
    found = (f for f in report.findings if not known.accepts(f) and not _is_implied(f, after))
    report = Report(
        findings=[*found, *own],
        additions=[one for bundle in added for one in _additions(after, bundle)],
        notices=notices,
        unfinished=schedule.unfinished,
        **warning_fields([*coded_warnings(report), *(warning("unchecked", t) for t in warnings)]),
    )
    return report, after


def _is_implied(finding: Finding, catalog: Catalog) -> bool:
    """A broken channel has a finding of its own, and strands every entry."""
    package = catalog.packages.get(finding.package)
    channel = package.channels.get(finding.channel or "") if package else None
    return finding.code == "stranded" and bool(channel and channel.defect)


def _unlisted_images(new: NewBundle, catalog: Catalog) -> Iterator[Finding]:
    for (variable, image, _), place in new.env_images():
        text = f"the image {image} in {variable} is not in spec.relatedImages, so no mirror gets it"
        found = finding("unlisted-image", new.bundle.package, None, new.bundle.name, text)
        yield located(found, catalog, place)


def _channels_left_behind(new: Bundle, catalog: Catalog) -> Iterator[str]:
    """Notices of the channels that end at the release which the bundle replaces elsewhere."""
    channels = catalog.packages[new.package].channels.values()
    replaced = {entry.replaces for one in channels if (entry := one.entries.get(new.name))}
    for head in sorted(replaced):
        if names := [c.name for c in channels if c.head == head and new.name not in c.entries]:
            yield (
                f"{new.name} does not go into {phrases.channels(names)}, where {head}, which it "
                "replaces, stays the head."
            )


def _novelties(
    new: NewBundle, placements: Sequence[Placement], target: Target, catalog: Catalog
) -> Iterator[str]:
    """Notices of a new package or channel. A typo makes one too, and breaks no rule."""
    name, package = new.bundle.name, catalog.packages.get(new.bundle.package)
    channels = {key for one in placements if not one.archetypes for key in one.channels}
    if not placements:
        where = f"OpenShift {target.openshift}" if target.openshift else target.file
        yield f"{name} was not added: it is not meant for {where}."
    elif package is None:
        yield f"{name} begins the new package {new.bundle.package}."
    elif name in package.bundles:
        yield f"The catalog has {name} already, and it was tried in its place."
    elif fresh := sorted(channels - package.channels.keys()):
        yield f"{name} begins the new {phrases.channels(fresh)}."


def _doubts(new: NewBundle, placements: Sequence[Placement], catalog: Catalog) -> Iterator[str]:
    """Warnings about what could not be checked. ``catalog`` already has the bundle."""
    default, channels = new.rendered.default, catalog.packages[new.bundle.package].channels
    if default and default not in channels and not new.rendered.configured:
        yield f"{new.bundle.name} names the default channel {default}, which does not exist."
    first: dict[str, Placement] = {}
    for one in placements:
        for channel in one.channels:
            if first.setdefault(channel, one).edges != one.edges:
                yield (
                    f"{one.place}: these edges in channel {channel} were not tried, only those "
                    f"for {first[channel].template}; to try them, check {one.template} itself."
                )


def _additions(catalog: Catalog, bundle: Bundle) -> Iterator[Addition]:
    package = catalog.packages[bundle.package]
    for channel in package.channels.values():
        if bundle.name in channel.entries:
            yield _addition(package, channel, package.bundles[bundle.name])


def _addition(package: Package, channel: Channel, new: Bundle) -> Addition:
    graph, entry = DeclaredEdges(channel.chain), channel.entries[new.name]
    ways = list(graph.leading_to(entry).values()) if entry in channel.chain else []
    others = sorted((b for b in package.bundles.values() if b is not new), key=lambda b: b.rank)
    reach = [bundle for bundle in others if graph.leads_to_any(bundle, ways)]
    direct = [bundle for bundle in reach if graph.leads_to_any(bundle, [entry])]
    lower = (b for b in others if b.name in channel.entries and b.rank < new.rank)
    cut_off = [bundle for bundle in lower if bundle not in reach]

    def listed(bundles: Sequence[Bundle]) -> str:
        return phrases.versions(phrases.spans_of(bundles, others))

    role = "is the head of" if channel.head == new.name else "joins"
    text = f"{new.name} {role} channel {channel.name}. "
    if channel.defect:
        text += "Nobody can reach it, because the channel is broken"
    elif not ways:
        text += "Nobody can reach it, because it is skipped or off the replaces chain"
    elif not reach:
        text += "Only new installs get it: no edge leads to it"
    else:
        text += f"It is one step from {listed(direct)}"
        if further := [bundle for bundle in reach if bundle not in direct]:
            text += f", and several from {listed(further)}"
        text += f"; no way leads to it from {listed(cut_off)}" if cut_off else ""
    return Addition(
        package=package.name,
        channel=channel.name,
        bundle=new.name,
        head=channel.head == new.name,
        reached_from=[bundle.name for bundle in reach],
        not_reached_from=[bundle.name for bundle in cut_off],
        message=phrases.escape_controls(f"{text}."),
    )
