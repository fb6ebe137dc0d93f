"""From registry+v1 bundle directories to the blobs of a file-based catalog."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.readers.catalogs import bundle_files
from resolver.readers.catalogs.bundle_files import (
    Placement,
    csv_properties,
    manifests_in,
    provided_by_crd,
)
from resolver.readers.catalogs.cache import Cache
from resolver.readers.catalogs.fbc import CatalogBuilder
from resolver.readers.catalogs.properties import as_requirement
from resolver.readers.documents.file_types import is_data
from resolver.readers.documents.parsing import Document, documents, documents_in
from resolver.readers.transport.files import File
from variables.model.catalog import Flaw, Place
from variables.versions.semantic import Key, release_key, version_or_unknown


def channel_entries(declared: Sequence[Json], members: Collection[str], mode: str) -> list[Json]:
    """``declared`` has the edges that each CSV of the package states, the lowest version first.

    The mode is an ``updateGraph`` of ci.yaml, or ``bridged``: replaces-mode with its gaps closed.
    """
    known = {entry["name"]: dict(entry) for entry in declared}
    if mode == "semver-mode":
        ladder = pairwise(["", *filter(members.__contains__, known)])
        return [known[name] | {"replaces": lower, "skips": []} for lower, name in ladder]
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


_ANNOTATION = "operators.operatorframework.io.bundle."
_PARTS = ("manifests", "metadata")
_NOTES = ("annotations", "dependencies", "properties")
_DEPENDENCIES = ("olm.package", "olm.gvk", "olm.label", "olm.constraint")


class Rendered(NamedTuple):
    folder: PurePosixPath
    document: Document
    """The olm.bundle blob, placed at its CSV."""
    own: Placement
    """By its annotations and its CSV."""
    configured: list[Placement]
    """By its release-config.yaml, which comes first."""
    default: str
    rank: Key
    openshift: str
    """The versions of OpenShift whose catalogs it is meant for. Empty for all."""

    def edges_in(self, channel: str) -> Json:
        found = (one.edges for one in self.configured if channel in one.channels)
        return next(found, self.own.edges)

    @property
    def channels(self) -> list[str]:
        """A semver template's are no channels yet."""
        basic = (one for one in self.configured if not one.archetypes)
        return [name for one in basic for name in one.channels] or self.own.channels


class BundleFolders:
    """The bundle directories among a source's files."""

    def __init__(
        self, files: list[File], builder: CatalogBuilder, cache: Cache | None, image: str = ""
    ) -> None:
        """``image`` is that of the bundle, if the files are those of one bundle's image."""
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

    def contains(self, file: File) -> bool:
        parents = file.path.parents if file.path and self._folders else ()
        return any(p.name in (*_PARTS, "tests") and p.parent in self._folders for p in parents)

    def rendered(self) -> Iterator[Rendered]:
        for folder, parts in sorted(self._folders.items()):
            if found := self._render(folder, parts["manifests"], parts["metadata"]):
                yield found

    def blobs(self, written: Collection[str]) -> Iterator[tuple[Document, Place]]:
        """Those of each package, unless the same tree has it ``written`` as a catalog."""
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

    def _render(
        self, folder: PurePosixPath, manifests: list[File], metadata: list[File]
    ) -> Rendered | None:
        settings = [(file.place, one) for file in metadata for one in _settings_in([file])]
        notes = {
            key: document for _, document in settings for key in _NOTES if key in document.value
        }
        if "annotations" not in notes:
            if any(manifests_in(file, self._cache) for file in manifests):
                self._warnings.append(f"{folder} was ignored: it has no metadata/annotations.yaml.")
            return None
        with _blaming(notes["annotations"]) as found:
            package = fields.text(found, "annotations", _ANNOTATION + "package.v1", required=True)
            channels = fields.text(found, "annotations", _ANNOTATION + "channels.v1").split(",")
            default = fields.text(found, "annotations", _ANNOTATION + "channel.default.v1")
            openshift = fields.get(found, "annotations", "com.redhat.openshift.versions")
        placed = [(d, file.place) for file in manifests for d in manifests_in(file, self._cache)]
        objects = [document for document, _ in placed]
        csvs = (pair for pair in placed if pair[0].value.get("kind") == "ClusterServiceVersion")
        csv, csv_file = next(csvs, (None, ""))
        if csv is None:
            for file in manifests:  # a CSV that does not parse is the likely cause
                if b"ClusterServiceVersion" in (data := file.read()):
                    list(documents(data, file.place))
            self._warnings.append(f"{folder} was ignored: it has no ClusterServiceVersion.")
            return None
        properties = [*self._declared(notes), *self._from_manifests(csv, objects)]
        with _blaming(csv) as found:
            name = fields.text(found, "metadata", "name", required=True)
            version = fields.text(found, "spec", "version")
            related = fields.get(found, "spec", "relatedImages")
            release = str(fields.get(found, "spec", "release") or "")
            edges = {
                "name": name,
                "replaces": fields.text(found, "spec", "replaces"),
                "skips": fields.texts(found, "spec", "skips"),
                "skipRange": fields.text(found, "metadata", "annotations", "olm.skipRange"),
            }
        identity = {"packageName": package, "version": version} | (
            {"release": release} if release else {}
        )
        properties = [p for p in properties if p.get("type") != "olm.package"]
        properties.append({"type": "olm.package", "value": identity})
        properties.append({"type": "olm.bundle.object", "value": {}})  # in place of an image
        unique = {
            (str(p.get("type")), json.dumps(p.get("value"), sort_keys=True)): p for p in properties
        }
        blob = {"schema": "olm.bundle", "name": name, "package": package, "image": self._image}
        blob |= {"relatedImages": related} if related else {}
        parsed = version_or_unknown(version)
        config = self._by_path.get(folder / bundle_files.NAME)
        configs = list(_settings_in([config] if config else []))
        self._builder.refusals += _unknown_dependencies(notes.get("dependencies"), package, name)
        dependencies = [one for place, one in settings if place.endswith("/dependencies.yaml")]
        self._builder.refusals += _lacking("dependencies", dependencies, package, name)
        self._builder.refusals += _lacking("catalog_templates", configs, package, name)
        return Rendered(
            folder,
            Document(
                blob | {"properties": [unique[k] for k in sorted(unique)]}, lambda _: csv.locate(())
            ),
            Placement(list(filter(None, map(str.strip, channels))), edges, Place(csv_file, 1)),
            [one for document in configs for one in bundle_files.placements_in(document, name)],
            default.strip(),
            (parsed.key, release_key(parsed, release), name),
            str(openshift or ""),
        )

    def _declared(self, notes: dict[str, Document]) -> Iterator[Json]:
        if "properties" in notes:
            with _blaming(notes["properties"]) as found:
                yield from fields.mappings(found, "properties")
        if "dependencies" in notes:
            with _blaming(notes["dependencies"]) as found:
                yield from map(as_requirement, fields.mappings(found, "dependencies"))

    def _from_manifests(self, csv: Document, objects: list[Document]) -> Iterator[Json]:
        crds = set()
        for document in objects:
            if document.value.get("kind") == "CustomResourceDefinition":
                with _blaming(document) as crd:
                    crds.add(fields.text(crd, "metadata", "name"))
                    yield from provided_by_crd(crd)
        with _blaming(csv) as found:
            owned = ("spec", "customresourcedefinitions", "owned")
            for index, item in enumerate(fields.mappings(found, *owned)):
                if item.get("name") not in tuple(crds):
                    problem = f"names the CRD {item.get('name')}, which is not in manifests/"
                    raise FieldError((*owned, index), problem)
            yield from csv_properties(found, owned_crds=False)
            yield {
                "type": "olm.csv.metadata",
                "value": {
                    k: fields.get(found, "spec", k) for k in ("minKubeVersion", "installModes")
                },
            }
            listed = fields.text(found, "metadata", "annotations", "olm.properties")
        try:
            yield from fields.mappings(json.loads(listed or "[]"))
        except (ValueError, RecursionError, FieldError):
            name = found["metadata"].get("name")
            self._warnings.append(
                f"The annotation olm.properties of {name} was ignored: it is malformed."
            )

    def _channels(self, package: str, bundles: list[Rendered]) -> Iterator[Json]:
        """The package and channel blobs, for bundles in ascending order."""
        names = sorted({channel for bundle in bundles for channel in bundle.channels})
        declared = [bundle.default for bundle in bundles if bundle.default]
        if len(bundles) == 1 and not set(declared) <= set(names):  # other bundles have it
            declared = []
        default = (declared or bundles[-1].channels[:1] or [""])[-1]
        yield {"schema": "olm.package", "name": package, "defaultChannel": default}
        mode = self._update_graph(package, bundles)
        for name in names:
            members = {b.own.edges["name"] for b in bundles if name in b.channels}
            entries = channel_entries([b.edges_in(name) for b in bundles], members, mode)
            yield {"schema": "olm.channel", "package": package, "name": name, "entries": entries}

    def _update_graph(self, package: str, bundles: list[Rendered]) -> str:
        places = (self._by_path.get(parent / "ci.yaml") for parent in bundles[-1].folder.parents)
        ci = next(filter(None, places), None)
        mode = next(map(update_graph, _settings_in([ci] if ci else [])), "")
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
    """How a ci.yaml has edges made, as ``channel_entries`` takes it. Empty if it does not say."""
    with _blaming(ci) as settings:
        if fields.get(settings, "fbc", "enabled") is True:
            return "bridged"
        mode = fields.text(settings, "updateGraph")
        if mode not in ("", "replaces-mode", "semver-mode"):
            raise FieldError(("updateGraph",), "must be replaces-mode or semver-mode")
        return mode


def may_be_of_a_bundle(path: PurePosixPath) -> bool:
    return path.parent.name in _PARTS and not path.name.startswith(".")


def _settings_in(files: list[File]) -> Iterator[Document]:
    found = (d for file in filter(is_data, files) for d in documents_in(file))
    return (document for document in found if isinstance(document.value, dict))


def _lacking(key: str, settings: list[Document], package: str, bundle: str) -> Iterator[Flaw]:
    for document in settings:
        if document.value and document.value.keys().isdisjoint((key, *_NOTES)):
            problem = f"this file is ignored, because it has no key {key}"
            yield Flaw(package, None, bundle, problem, document.place())


def _unknown_dependencies(document: Document | None, package: str, bundle: str) -> Iterator[Flaw]:
    for index, one in enumerate(document.value["dependencies"] or () if document else ()):
        if document and (kind := one.get("type")) not in _DEPENDENCIES:
            known = ", ".join(_DEPENDENCIES)
            problem = (
                f"OLM ignores its dependency of the unknown type {kind}; the types are {known}"
            )
            yield Flaw(package, None, bundle, problem, document.place("dependencies", index))


@contextmanager
def _blaming(document: Document) -> Iterator[Any]:
    try:
        yield document.value
    except FieldError as error:
        raise document.error(error) from None
