"""From the blobs of a file-based catalog to a Catalog.

A blob of the wrong shape is an error. A catalog that merely breaks opm's validation rules still
loads, as it does in catalogd: what it breaks becomes a Flaw, and fails only what needs it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum, auto
from itertools import pairwise
from typing import Any, TypedDict

from msgspec import ValidationError, convert
from msgspec.structs import astuple, replace

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.readers.catalogs import lifecycles, opm_rules
from resolver.readers.catalogs.bundle_manifests import as_property
from resolver.readers.catalogs.properties import (
    BULKY,
    DEFECT,
    DIGEST,
    INLINE_OBJECTS,
    BundleReader,
    platform_property,
    related_images,
)
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Channel, Flaw, Package, Place, Subject
from variables.model.lifecycles import Lifecycle

KEY = "opresolve"
NO_BLOB = "opresolve.remark"
"""The schema of a record that has only remarks."""


class NonBlob(StrEnum):
    """A kind of content in a catalog's files that is not a blob."""

    TEMPLATE = auto()
    BARE_BUNDLE = auto()
    """An olm.bundle with only an image, as the older form of a basic template has them."""
    CSV = auto()
    PACKAGE_MANIFEST = auto()
    FOREIGN = auto()
    COMMENT = auto()
    LIST = auto()


class Remarks(TypedDict, total=False):
    """The place and the faults of a blob. They are cached with it, under ``KEY``."""

    file: str
    """Absent from the cache entry of one file, which serves any file with that content."""
    line: int
    entry_lines: list[int]
    faults: list[str]
    """What opm refuses. The cause may be in the bulk, which the cache omits."""
    non_blob: NonBlob


Edges = tuple[str, str, tuple[str, ...], str]
"""A channel entry: name, replaces, skips, skipRange."""

_BLOB_KEYS = (
    "schema", "name", "package", "image", "properties", "entries", "defaultChannel", "versions",
)  # fmt: skip
_USUAL_KEYS = {*_BLOB_KEYS, "relatedImages", "icon", "description", KEY}
_REPEATED = "it is defined more than once"
_ENTRY_KEYS = {"name", "replaces", "skips", "skipRange"}


class _ChannelEntry(fields.Record, forbid_unknown_fields=True):
    name: fields.Required
    replaces: str = ""
    skips: tuple[str, ...] = ()
    skip_range: str = ""


class _PackageParts:
    """The blobs of one package. Repeats are kept, so that their order makes no difference."""

    def __init__(self) -> None:
        self.defaults: list[str] = []
        self.channels: defaultdict[str, list[list[Edges]]] = defaultdict(list)
        self.bundles: list[Bundle] = []
        self.deprecations: list[list[tuple[str, str, str]]] = []

    def lacking(self) -> list[str]:
        """The names of the channel entries that have no bundle."""
        lists = (entries for versions in self.channels.values() for entries in versions)
        listed = {edges[0] for entries in lists for edges in entries}
        return sorted(listed - {bundle.name for bundle in self.bundles})


class CatalogBuilder:
    def __init__(self) -> None:
        self.packages: defaultdict[str, _PackageParts] = defaultdict(_PackageParts)
        self.warnings: list[str] = []
        self.non_blobs: list[tuple[NonBlob, Place]] = []
        self.refusals: list[Flaw] = []
        """Flaws in the source's files that belong to no blob."""
        self.guessed: set[str] = set()
        self.sketched: set[str] = set()
        self.faults: list[str] = []
        """What opm would refuse in the latest blob."""
        self.lifecycles: defaultdict[str, list[Lifecycle]] = defaultdict(list)
        self._lifecycle_places: dict[str, Place] = {}
        self._places: dict[Subject, Place] = {}
        self._subject: Subject = ("", None, None)
        self._reader = BundleReader()
        self._flaws: list[Flaw] = []
        self._last: Bundle | None = None

    def add(self, blob: Any) -> Json | None:
        """Add a blob. Returns it with its keys in proper case, or None for an unused schema."""
        if type(blob) is not dict or not blob.keys() <= _USUAL_KEYS:
            blob = in_proper_case(blob)
        schema = blob.get("schema")
        if schema == "olm.bundle":
            self._add_bundle(blob)
        else:
            self._add_other(blob)
            self.faults = list(opm_rules.blob_faults(blob))
            if schema == lifecycles.SCHEMA:
                self._add_lifecycle(blob)
        if self.faults:
            self._flaws += (Flaw(*self._subject, fault) for fault in self.faults)
        proper: Json = blob
        return proper if self._subject[0] else None

    def remark(self, blob: Json, remarks: Remarks, file: str) -> None:
        """Record the remarks on the blob that was just added."""
        place, subject = Place(file, remarks.get("line", 0)), self._subject
        if blob["schema"] == lifecycles.SCHEMA:
            self._lifecycle_places[subject[0]] = place
        elif blob["schema"] != "olm.deprecations":
            self._places.setdefault(subject, place)
        if "entry_lines" in remarks:
            package, channel = subject[0], str(subject[1])
            entries = self.packages[package].channels[channel][-1]
            for edges, line in zip(entries, remarks["entry_lines"], strict=True):
                self._places[package, channel, edges[0]] = Place(file, line)
        if "non_blob" in remarks:
            self.non_blobs.append((remarks["non_blob"], place))
        if "faults" in remarks:
            del self._flaws[len(self._flaws) - len(self.faults) :]  # add() gave them no place
            self._flaws += (Flaw(*subject, fault, place) for fault in remarks["faults"])

    def slim(self, blob: Json) -> Json:
        """The blob that was just added, without the bulk that adding it again would not need."""
        slim = {key: blob[key] for key in _BLOB_KEYS if key in blob}
        if blob["schema"] == "olm.bundle" and (bundle := self._last):
            kept = [p for p in blob.get("properties") or () if p.get("type") not in BULKY]
            metadata = platform_property(bundle)
            metadata |= {DIGEST: bundle.metadata_digest} if bundle.metadata_digest else {}
            slim["properties"] = [*kept, {"type": "olm.csv.metadata", "value": metadata}]
            slim["properties"] += [as_property(bundle.manifests)] if bundle.manifests else []
            slim |= related_images(bundle)
            if _has_inline_objects(blob):
                slim["properties"].append(INLINE_OBJECTS)
        return slim

    def build(self, name: str, named: bool) -> Catalog:
        built = {key: self._package(key, self.packages[key], name) for key in sorted(self.packages)}
        for key in sorted(self.lifecycles.keys() - built.keys()):
            problem = "the catalog has lifecycle data for it, but no such package"
            self._flaws.append(
                Flaw(key, None, None, problem, self._lifecycle_places.get(key), True)
            )
        return Catalog(
            name,
            named,
            built,
            (*self._flaws, *self.refusals),
            tuple(self.warnings),
            places=self._places,
            guessed=frozenset(self.guessed),
            sketched=frozenset(self.sketched),
        )

    def _add_other(self, blob: Json) -> None:
        schema = _required(blob, "schema")
        self._subject = ("", None, None)
        if schema == "olm.channel":
            name, package = _required(blob, "name"), _required(blob, "package")
            entries = _entries(blob)
            self.packages[package].channels[name].append(entries)
            self._subject = (package, name, None)
        elif schema == "olm.package":
            default, package = fields.text(blob, "defaultChannel"), _required(blob, "name")
            self.packages[package].defaults.append(default)
            self._subject = (package, None, None)
        elif schema == "olm.deprecations":
            notes = [_deprecation(e, i) for i, e in enumerate(fields.items(blob, "entries"))]
            self.packages[package := _required(blob, "package")].deprecations.append(notes)
            self._subject = (package, None, None)

    def _add_lifecycle(self, blob: Json) -> None:
        """The blob adds no package: it only describes one."""
        if (package := blob.get("package")) and isinstance(package, str):
            self.lifecycles[package].append(lifecycle := lifecycles.read_lifecycle(blob))
            self._subject = (package, None, None)
            self.faults += lifecycle.defects
        else:
            self.faults.append("this lifecycle data names no package")

    def _add_bundle(self, blob: Json) -> None:
        name, package = _required(blob, "name"), _required(blob, "package")
        image, properties = blob.get("image"), blob.get("properties")
        if type(image) is not str or type(properties) is not list:
            image, properties = fields.text(blob, "image"), fields.items(blob, "properties")
        self._subject, faults = (package, None, name), list[str]()
        try:
            self._last = self._reader.read(name, properties, package, image)
        except FieldError:
            usable = list(self._usable(properties, faults))
            self._last = self._reader.read(name, usable, package, image)
        self.faults = faults + self._reader.faults
        if "relatedImages" in blob:
            bad_images, refused = opm_rules.check_related_images(blob)
            self.faults += refused
            if bad_images:
                self._last = replace(self._last, unmirrorable=bad_images[0])
        self.packages[package].bundles.append(self._last)
        if not image and not _has_inline_objects(blob):
            self.faults.append("it has no image and no inline objects")

    def _usable(self, properties: list[Any], faults: list[str]) -> Iterator[Any]:
        """Yield usable properties. A malformed value rules out its bundle if a rule reads it."""
        for index, item in enumerate(properties):
            try:
                self._reader.read("", [item])
                yield item
            except FieldError as error:
                error.path = ("properties", index, *error.path[2:])
                kind = item.get("type") if isinstance(item, dict) else None
                is_misread = kind == "olm.package" and error.unquoted is not None
                has_no_type = isinstance(item, dict) and not kind
                if (error.path[2:3] != ("value",) and not has_no_type) or is_misread:
                    raise
                fault = f"its {kind or 'property'} is malformed: {error}"
                if kind in BULKY:
                    faults.append(fault)
                else:
                    yield {"type": DEFECT, "value": fault}

    def _package(self, name: str, parts: _PackageParts, catalog: str) -> Package:
        def flaw(problem: str, channel: str | None = None, bundle: str | None = None) -> None:
            self._flaws.append(Flaw(name, channel, bundle, problem))

        if len(parts.defaults) != 1:
            flaw(f"it has {len(parts.defaults)} olm.package objects instead of one")
        if len(parts.deprecations) > 1:
            flaw("it has more than one olm.deprecations object")
        default = min(parts.defaults, default="")
        bundles = {bundle.name: bundle for bundle in parts.bundles}
        if len(bundles) < len(parts.bundles):
            bundles = self._settle_repeats(parts.bundles)
        notes = sorted(note for notes in parts.deprecations for note in notes)
        for schema, target, _ in (note for note in notes if note[0] != "olm.channel"):
            for key in bundles if schema == "olm.package" else {target} & bundles.keys():
                bundles[key] = replace(bundles[key], deprecated=True)
        missing: dict[str, Bundle] = {}
        channels = {}
        for key in sorted(parts.channels, key=lambda key: (key != default, key)):
            versions = parts.channels[key]
            listed = versions[0] if len(versions) == 1 else [e for v in versions for e in v]
            if len(versions) > 1:
                flaw(_REPEATED, key)
            if len({edges[0] for edges in listed}) < len(listed):
                listed = sorted(listed)
                if len(versions) == 1:
                    for bundle_name in (a[0] for a, b in pairwise(listed) if a[0] == b[0]):
                        flaw("the channel lists it more than once", key, bundle_name)
            entries = {}
            for entry, replaces, skips, skip_range in listed:
                bundle = bundles.get(entry) or missing.setdefault(entry, _absent(entry, name))
                entries[bundle.name] = Entry(bundle, catalog, key, replaces, skips, skip_range)
            channels[key] = Channel(key, name, entries)
        deprecations = {(schema, target): message for schema, target, message in notes}
        if len(deprecations) < len(notes) and len(parts.deprecations) == 1:
            flaw("its olm.deprecations object refers to something twice")
        lifecycle = lifecycles.agreed(self.lifecycles.get(name, ()))
        if lifecycles.DIFFERING in lifecycle.defects:
            place = self._lifecycle_places.get(name)
            self._flaws.append(Flaw(name, None, None, lifecycles.DIFFERING, place))
        return Package(name, catalog, default, channels, bundles, deprecations, lifecycle)

    def _settle_repeats(self, bundles: list[Bundle]) -> dict[str, Bundle]:
        """Copies of a bundle count once. If they differ, the bundle cannot be used."""
        settled: dict[str, Bundle] = {}
        for bundle in sorted(bundles, key=repr):
            first = settled.setdefault(bundle.name, bundle)
            if first is not bundle:
                self._flaws.append(Flaw(bundle.package, None, bundle.name, _REPEATED))
                unread = {
                    "metadata_digest": first.metadata_digest,
                    "unmirrorable": first.unmirrorable,
                    "manifests": first.manifests,
                }
                if repr(first) != repr(replace(bundle, **unread)):
                    settled[bundle.name] = replace(first, defect="its definitions differ")
        return settled


def _required(blob: Json, key: str) -> str:
    value = blob.get(key)
    return value if value and type(value) is str else fields.text(blob, key, required=True)


def _entries(channel: Json) -> list[Edges]:
    try:  # nearly every channel has exactly the usual keys
        entries = convert(channel.get("entries"), list[_ChannelEntry])
    except ValidationError:
        listed = enumerate(fields.items(channel, "entries"))
        folded = (fields.fold(entry, *_ENTRY_KEYS, at=("entries", i)) for i, entry in listed)
        known = [{key: one[key] for key in _ENTRY_KEYS & one.keys()} for one in folded]
        entries = fields.convert(known, list[_ChannelEntry], ("entries",))
    return list(map(astuple, entries))


def _deprecation(entry: Any, index: int) -> tuple[str, str, str]:
    at = ("entries", index)
    entry = fields.fold(entry, "reference", "message", at=at)
    inner = (*at, "reference")
    reference = fields.fold(entry.get("reference"), "schema", "name", at=inner)
    schema, name = (fields.text(reference, key, at=inner) for key in ("schema", "name"))
    return schema, name, fields.text(entry, "message", at=at).strip()


def _absent(name: str, package: str) -> Bundle:
    return Bundle(name, package, defect="a channel lists it, but no olm.bundle has that name")


def _has_inline_objects(blob: Json) -> bool:
    return any(item.get("type") == "olm.bundle.object" for item in blob.get("properties") or ())


def in_proper_case(blob: Json) -> Json:
    return fields.fold(blob, *_USUAL_KEYS)


def subject_of(blob: Any) -> str:
    """The schema and the name of a blob, as far as it has them, for a message."""
    parts = (blob.get("schema"), blob.get("name")) if isinstance(blob, dict) else ()
    return " ".join(part for part in parts if part and isinstance(part, str))


def looks_like_blob(value: Any) -> bool:
    """Whether a document is meant for a catalog, even if it has lost its schema."""
    if not isinstance(value, dict):
        return False
    keys = {str(key).lower(): item for key, item in value.items()}
    named = "name" in keys and not keys.keys().isdisjoint(("package", "schema"))
    return named or "defaultchannel" in keys or isinstance(keys.get("schema"), str)
