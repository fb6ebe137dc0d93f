"""Putting a new bundle into a catalog, as the pipeline that releases it would."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from resolver.formats import semver_channels
from resolver.formats.blobs import entry_blob
from resolver.formats.new_bundles import NewBundle
from resolver.formats.release_configs import Placement
from resolver.input.fields import Json
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Channel, Package, Place, Subject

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


def without(catalog: Catalog, bundle: Bundle) -> Catalog:
    package = catalog.packages.get(bundle.package)
    if package is None or bundle.name not in package.bundles:
        return catalog
    draft = _Draft(catalog, bundle.package)
    del draft.bundles[bundle.name]
    for entries in draft.channels.values():
        entries.pop(bundle.name, None)
    flaws = tuple(flaw for flaw in catalog.flaws if flaw.bundle != bundle.name)
    return dataclasses.replace(draft.catalog(), flaws=flaws)


def with_bundle(catalog: Catalog, new: NewBundle, placements: Sequence[Placement]) -> Catalog:
    """If it replaces and skips nothing, an entry that a channel has for it already is kept."""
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
    """Returns the channels in which it has made an entry. Those that are ``done`` get none."""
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
    ladder = sorted(entries.keys() & bundles.keys(), key=lambda name: (bundles[name].rank, name))
    place = ladder.index(new.name)
    entries[new.name] |= {"replaces": ladder[place - 1] if place else "", "skips": []}
    for higher in ladder[place + 1 : place + 2]:
        entries[higher]["replaces"] = new.name


def _generate(draft: _Draft, new: Bundle, archetypes: Sequence[str]) -> None:
    """The semver template is worked out from the names of the channels that it has made."""
    members = defaultdict(set, {archetype: {draft.bundles[new.name]} for archetype in archetypes})
    streams: list[semver_channels.Stream] = []
    for key in list(draft.channels):  # the default is first, and so tells the preferred stream
        if match := _GENERATED.fullmatch(key):
            members[match[1]].update(filter(None, map(draft.bundles.get, draft.channels.pop(key))))
            streams.append("minor" if match[2] else "major")
    entries, default = semver_channels.generated(members, list(dict.fromkeys(streams or ["minor"])))
    draft.channels.update({key: {e["name"]: e for e in some} for key, some in entries.items()})
    if not draft.default or _GENERATED.fullmatch(draft.default):
        draft.default = default
