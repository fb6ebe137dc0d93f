"""From registry+v1 bundle directories to the blobs of a file-based catalog."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError, Path
from resolver.common.fields import Json, Record
from resolver.readers.catalogs import blobs, bundle_manifests, properties
from resolver.readers.catalogs.bundle_manifests import CRD, CSV
from resolver.readers.catalogs.cache import Cache
from resolver.readers.catalogs.fbc import CatalogBuilder
from resolver.readers.documents.file_types import is_data
from resolver.readers.documents.parsing import Document, documents, mappings_in
from resolver.readers.transport.files import File
from variables.model.catalog import Flaw, Place
from variables.model.manifests import BundleManifests
from variables.versions.semantic import Key, release_key, version_or_unknown

RELEASE_CONFIG = "release-config.yaml"

_PART = "opresolve"  # beside an object's own keys: its part of the BundleManifests
_BULK = {"schema", "validation", "install", "icon", "description", "alm-examples"}
_ANNOTATION = "operators.operatorframework.io.bundle."
_METADATA_KEYS = ("annotations", "dependencies", "properties")
_DEPENDENCIES = ("olm.package", "olm.gvk", "olm.label", "olm.constraint")
_ARCHETYPES = ("Candidate", "Fast", "Stable")


class _Edges(Record):
    replaces: str = ""
    skips: tuple[str, ...] = ()

    def entry(self, name: str, skip_range: str) -> Json:
        edges = {"replaces": self.replaces, "skips": list(self.skips), "skipRange": skip_range}
        return {"name": name, **edges}


class _CsvSpec(_Edges):
    version: str = ""
    release: Any = None
    related_images: Any = None


class _Release(_Edges, rename={"skip_range": "skipRange"}):
    """An item of ``catalog_templates`` in release-config.yaml."""

    template_name: str = ""
    channels: tuple[str, ...] = ()
    skip_range: str = ""


class Placement(NamedTuple):
    """The channels that a bundle goes into, and its entry in each."""

    channels: list[str]
    edges: Json
    place: Place
    template: str = ""
    """The name of a template's file, if the placement applies to that template alone."""

    @property
    def archetypes(self) -> list[str]:
        """The sections of a semver template that are named in place of channels."""
        return [name.lower() for name in self.channels if name in _ARCHETYPES]


class Rendered(NamedTuple):
    folder: PurePosixPath
    document: Document
    """The olm.bundle blob, whose errors point to the CSV."""
    own: Placement
    """The placement that the annotations and the CSV give."""
    configured: list[Placement]
    """The placements in release-config.yaml, which override ``own``."""
    default: str
    rank: Key
    openshift: str
    """The range of OpenShift versions that the bundle is meant for. Empty for all."""
    csv_file: File

    def edges_in(self, channel: str) -> Json:
        found = (one.edges for one in self.configured if channel in one.channels)
        return next(found, self.own.edges)

    @property
    def channels(self) -> list[str]:
        """The bundle's channels. The sections of a semver template do not count."""
        basic = (one for one in self.configured if not one.archetypes)
        return [name for one in basic for name in one.channels] or self.own.channels


class BundleDirectory(NamedTuple):
    folder: PurePosixPath
    manifests: list[File]
    metadata: list[File]
    release_config: list[File]
    subfolders: Collection[str]
    """The folders within manifests/, which opm passes over and OLM v1 refuses."""

    def render(self, builder: CatalogBuilder, cache: Cache | None, image: str) -> Rendered | None:
        """None, with a warning, if the directory is no bundle. Raises InputError."""
        metadata = mappings_in(filter(is_data, self.metadata))
        by_key = {key: one for one in metadata for key in _METADATA_KEYS if key in one.value}
        objects = [(d, file) for file in self.manifests for d in _manifests_in(file, cache)]
        if "annotations" not in by_key:
            if any(one.value["kind"] in (CSV, CRD) for one, _ in objects):
                cause = "it has no metadata/annotations.yaml"
                builder.warnings.append(f"{self.folder} was ignored: {cause}.")
            return None
        with by_key["annotations"].reading() as found:
            annotation = partial(fields.text, found, "annotations")
            package = annotation(_ANNOTATION + "package.v1", required=True)
            channels = map(str.strip, annotation(_ANNOTATION + "channels.v1").split(","))
            default = annotation(_ANNOTATION + "channel.default.v1").strip()
            openshift = str(fields.get(found, "annotations", "com.redhat.openshift.versions") or "")
        csv, csv_file = next((one for one in objects if one[0].value["kind"] == CSV), (None, None))
        if csv is None or csv_file is None:
            self._parse_any(CSV)
            builder.warnings.append(f"{self.folder} was ignored: it has no ClusterServiceVersion.")
            return None
        crds = [one for one, _ in objects if one.value["kind"] == CRD]
        listed = list(_declared(by_key))
        try:
            listed += _implied(csv, crds, builder.warnings)
        except InputError:
            self._parse_any(CRD)
            raise
        with csv.reading() as found:
            name = fields.text(found, "metadata", "name", required=True)
            spec = fields.convert(found.get("spec"), _CsvSpec, ("spec",))
            edges = spec.entry(name, fields.text(found, "metadata", "annotations", "olm.skipRange"))
        version, release = version_or_unknown(spec.version), str(spec.release or "")
        blob: Json = {"schema": "olm.bundle", "name": name, "package": package, "image": image}
        blob |= {"relatedImages": spec.related_images} if spec.related_images else {}
        identity = properties.identity_property(package, spec.version, release)
        blob["properties"] = _each_once(listed, identity)
        blob["properties"].append(bundle_manifests.as_property(self._whole(objects)))
        configs = mappings_in(self.release_config)
        ignored = _ignored(metadata, by_key.get("dependencies"), configs)
        builder.refusals += (Flaw(package, None, name, *one) for one in ignored)
        own = Placement(list(filter(None, channels)), edges, Place(csv_file.place, 1))
        configured = [one for config in configs for one in _placements(config, name)]
        rank = (version.key, release_key(version, release), name)
        document = csv.replaced(blob)
        return Rendered(self.folder, document, own, configured, default, rank, openshift, csv_file)

    def _parse_any(self, kind: str) -> None:
        """Raises InputError if an object of that kind is missed because its file does not parse."""
        for file in self.manifests:
            if kind.encode() in (data := file.read()):
                list(documents(data, file.place))

    def _whole(self, objects: Sequence[tuple[Document, File]]) -> BundleManifests:
        parts = [bundle_manifests.unreadable(f"{name}/") for name in sorted(self.subfolders)]
        for document, file in objects:
            if (part := document.value[_PART]) is None:
                parts.append(bundle_manifests.unreadable(file.path.name if file.path else ""))
            else:
                parts.append(bundle_manifests.from_property(part))
        return bundle_manifests.joined(parts)


def _manifests_in(file: File, cache: Cache | None) -> list[Document]:
    """A file's objects, without their bulk. One that cannot be read has no kind; opm skips it."""
    data = file.read()

    def slimmed() -> Iterator[Json]:
        try:
            values = [document.value for document in documents(data, file.place)]
        except InputError:
            values = [None]
        for value in values:
            kind = value.get("kind") if isinstance(value, dict) else None
            part = bundle_manifests.of_object(value)
            kept = _without_bulk(value) if kind in (CSV, CRD) else {"kind": None}
            yield kept | {_PART: part and bundle_manifests.as_property(part)["value"]}

    def locate(index: int, path: Path) -> tuple[Place, str | None]:
        return list(documents(data, file.place))[index].locate(path)  # only to report an error

    key = cache.key(data, b"manifests") if cache else ""
    values = cache.read(key) if cache else None
    if values is None:
        values = cache.keeping(key, slimmed()) if cache else slimmed()
    return [Document(value, partial(locate, index)) for index, value in enumerate(values)]


def _without_bulk(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_bulk(item) for key, item in value.items() if key not in _BULK}
    return list(map(_without_bulk, value)) if isinstance(value, list) else value


def _declared(by_key: dict[str, Document]) -> Iterator[Json]:
    """The properties and dependencies that the files in metadata/ list."""
    for key in filter(by_key.__contains__, ("properties", "dependencies")):
        with by_key[key].reading() as found:
            listed = fields.mappings(found, key)
        yield from listed if key == "properties" else map(properties.as_requirement, listed)


def _implied(csv: Document, crds: list[Document], warnings: list[str]) -> Iterator[Json]:
    """The properties that the manifests imply. Each version of a CRD counts, served or not."""
    names = []
    for document in crds:
        with document.reading() as crd:
            names.append(fields.text(crd, "metadata", "name"))
            spec = partial(fields.text, crd, "spec")
            group, kind = spec("group"), spec("names", "kind")
            versions = [item.get("name") for item in fields.mappings(crd, "spec", "versions")]
            for version in filter(None, [*versions, spec("version")]):
                yield properties.api_property("olm.gvk", group, version, kind)
    with csv.reading() as found:
        owned = ("spec", "customresourcedefinitions", "owned")
        for index, item in enumerate(fields.mappings(found, *owned)):
            if item.get("name") not in names:
                problem = f"names the CRD {item.get('name')}, which is not in manifests/"
                raise FieldError((*owned, index), problem)
        yield from properties.csv_properties(found, owned_crds=False)
        needs = {key: fields.get(found, "spec", key) for key in properties.PLATFORM_KEYS}
        needs["apiServiceDefinitions"] = fields.get(found, "spec", "apiservicedefinitions")
        if home := fields.get(found, "metadata", "annotations", properties.SUGGESTED_NAMESPACE):
            needs[properties.NOTED["suggested_namespace"]] = home
        yield {"type": "olm.csv.metadata", "value": needs}
        listed = fields.text(found, "metadata", "annotations", "olm.properties")
    try:
        yield from fields.mappings(json.loads(listed or "[]"))
    except (ValueError, RecursionError, FieldError):
        name = found["metadata"].get("name")
        warnings.append(f"The annotation olm.properties of {name} was ignored: it is malformed.")


def _each_once(listed: list[Json], identity: Json) -> list[Json]:
    """The properties in opm's order, with ``identity`` as the only olm.package."""
    others = (one for one in listed if one.get("type") != "olm.package")
    unique = {
        (str(one.get("type")), json.dumps(one.get("value"), sort_keys=True)): one
        for one in (*others, identity, properties.INLINE_OBJECTS)
    }
    return [unique[key] for key in sorted(unique)]


def _placements(config: Document, bundle: str) -> Iterator[Placement]:
    key = "catalog_templates"
    with config.reading() as found:
        releases = fields.convert(fields.items(found, key), list[_Release], (key,))
    for index, one in enumerate(releases):
        edges = one.entry(bundle, one.skip_range)
        yield Placement(list(one.channels), edges, config.place(key, index), one.template_name)


def _ignored(
    metadata: list[Document], dependencies: Document | None, configs: list[Document]
) -> Iterator[tuple[str, Place]]:
    """The dependencies and the files that OLM would ignore in silence."""
    for index, one in enumerate(dependencies.value["dependencies"] or () if dependencies else ()):
        if dependencies and (kind := one.get("type")) not in _DEPENDENCIES:
            problem = f"OLM ignores its dependency of the unknown type {kind}"
            place = dependencies.place("dependencies", index)
            yield f"{problem}; the types are {', '.join(_DEPENDENCIES)}", place
    named = [one for one in metadata if one.place().file.endswith("/dependencies.yaml")]
    for key, found in (("dependencies", named), ("catalog_templates", configs)):
        for document in found:
            if document.value and document.value.keys().isdisjoint((key, *_METADATA_KEYS)):
                yield f"this file is ignored, because it has no key {key}", document.place()


_PARTS = ("manifests", "metadata")


def channel_entries(declared: Sequence[Json], members: Collection[str], mode: str) -> list[Json]:
    """The entries of a channel. ``declared`` has each CSV's edges, the lowest version first.

    The mode is an ``updateGraph`` of ci.yaml, or ``bridged``: replaces-mode with its gaps closed.
    """
    known = {entry["name"]: dict(entry) for entry in declared}
    if mode == "semver-mode":
        steps = pairwise(["", *filter(members.__contains__, known)])
        return [known[name] | {"replaces": lower, "skips": []} for lower, name in steps]
    listed = {*members, *(name for member in members for name in _links(member, known, members))}
    entries = [entry for name, entry in known.items() if name in listed]
    if mode == "bridged":
        _close_gaps(entries, listed)
    return entries


def _links(member: str, known: dict[str, Json], members: Collection[str]) -> list[str]:
    """The bundles of other channels through which this member replaces another."""
    between: list[str] = []
    name = known[member]["replaces"]
    while name in known and name not in members and name not in between:
        between.append(name)
        name = known[name]["replaces"]
    return between if name in members else []


def _close_gaps(entries: list[Json], listed: set[str]) -> None:
    named = {name for entry in entries for name in (entry["replaces"], *entry["skips"])}
    for lower, entry in pairwise(entries):
        if lower["name"] not in named:
            if entry["replaces"] in listed:
                entry["skips"] = [*entry["skips"], lower["name"]]
            else:
                entry["replaces"] = lower["name"]


class BundleFolders:
    """The bundle directories among a source's files."""

    def __init__(
        self, files: list[File], builder: CatalogBuilder, cache: Cache | None, image: str = ""
    ) -> None:
        """``image`` is the bundle image that the files come from, if they come from one."""
        self._image = image
        self._builder = builder
        self._warnings = builder.warnings
        self._cache = cache
        self._by_path = {file.path: file for file in files}
        parts: defaultdict[PurePosixPath, dict[str, list[File]]] = defaultdict(dict)
        for file in files:
            if file.path and may_be_of_a_bundle(file.path):
                parts[file.path.parent.parent].setdefault(file.path.parent.name, []).append(file)
        self._folders = {path: found for path, found in parts.items() if len(found) == len(_PARTS)}
        self.any = bool(self._folders)
        self._subfolders: defaultdict[PurePosixPath, set[str]] = defaultdict(set)
        for path in filter(None, self._by_path if self.any else ()):
            for inner in (p for p in path.parents if p.parent.name == "manifests"):
                self._subfolders[inner.parent.parent].add(inner.name)

    def contains(self, file: File) -> bool:
        parents = file.path.parents if file.path and self._folders else ()
        return any(p.name in (*_PARTS, "tests") and p.parent in self._folders for p in parents)

    def rendered(self) -> Iterator[Rendered]:
        for folder, parts in sorted(self._folders.items()):
            config = list(filter(None, [self._by_path.get(folder / RELEASE_CONFIG)]))
            directory = BundleDirectory(
                folder, parts["manifests"], parts["metadata"], config, self._subfolders[folder]
            )
            if found := directory.render(self._builder, self._cache, self._image):
                yield found

    def blobs(self, written: Collection[str]) -> Iterator[tuple[Document, Place]]:
        """The blobs of each package, except those ``written`` as a catalog in the same tree."""
        packages: defaultdict[str, dict[str, Rendered]] = defaultdict(dict)
        for one in self.rendered():
            blob = one.document.value
            if packages[blob["package"]].setdefault(blob["name"], one) is not one:
                self._warnings.append(f"{one.folder} was ignored: it repeats {blob['name']}.")
        for name, bundles in packages.items():
            ordered = sorted(bundles.values(), key=lambda bundle: bundle.rank)
            if name in written:
                self._pass_over(name, ordered)
                continue
            last = ordered[-1]
            for blob in self._channels(name, ordered):
                yield last.document._replace(value=blob), last.own.place
            yield from ((bundle.document, bundle.own.place) for bundle in ordered)

    def _pass_over(self, package: str, bundles: list[Rendered]) -> None:
        others = f" and {len(bundles) - 1} more" if len(bundles) > 1 else ""
        self._warnings.append(
            f"The bundle directory {bundles[-1].folder}{others} was passed over, because the "
            f"catalog beside it has {package}. To try a bundle on it, use check --add."
        )

    def _channels(self, package: str, bundles: list[Rendered]) -> Iterator[Json]:
        """The package and channel blobs, for bundles in ascending order."""
        names = sorted({channel for bundle in bundles for channel in bundle.channels})
        declared = [bundle.default for bundle in bundles if bundle.default]
        if len(bundles) == 1 and not set(declared) <= set(names):  # not a channel of this bundle
            declared = []
        default = (declared or bundles[-1].channels[:1] or [""])[-1]
        yield blobs.package_blob(package, default)
        mode = self._update_graph(package, bundles)
        for name in names:
            members = {b.own.edges["name"] for b in bundles if name in b.channels}
            entries = channel_entries([b.edges_in(name) for b in bundles], members, mode)
            yield blobs.channel_blob(package, name, entries)

    def _update_graph(self, package: str, bundles: list[Rendered]) -> str:
        places = (self._by_path.get(parent / "ci.yaml") for parent in bundles[-1].folder.parents)
        ci = next(filter(None, places), None)
        mode = next(map(update_graph, mappings_in([ci] if ci else [])), "")
        if mode == "bridged" or (not mode and any(bundle.configured for bundle in bundles)):
            self._builder.guessed.add(package)
            self._warnings.append(
                f"The author of {package} writes its channels, so the edges derived from "
                "its bundles may differ from those of its published catalog."
            )
            return "bridged"
        linked = any(b.own.edges["replaces"] or b.own.edges["skips"] for b in bundles)
        return mode or ("replaces-mode" if linked else "semver-mode")


def update_graph(ci: Document) -> str:
    """The mode for ``channel_entries`` that a ci.yaml sets. Empty if it sets none."""
    with ci.reading() as settings:
        if fields.get(settings, "fbc", "enabled") is True:
            return "bridged"
        mode = fields.text(settings, "updateGraph")
        if mode not in ("", "replaces-mode", "semver-mode"):
            raise FieldError(("updateGraph",), "must be replaces-mode or semver-mode")
        return mode


def may_be_of_a_bundle(path: PurePosixPath) -> bool:
    return path.parent.name in _PARTS and not path.name.startswith(".")
