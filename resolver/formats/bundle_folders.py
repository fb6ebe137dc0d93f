"""From registry+v1 bundle directories to the blobs of a file-based catalog."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from resolver.formats.bundle_edges import channel_entries
from resolver.formats.cache import Cache
from resolver.formats.documents import Document, documents, documents_in
from resolver.formats.manifests import csv_properties, manifests_in, provided_by_crd
from resolver.formats.triage import is_data
from resolver.input import fields
from resolver.input.errors import FieldError
from resolver.input.fields import Json
from resolver.locations.files import File
from variables.versions.semantic import Key, release_key, version_or_unknown

_ANNOTATION = "operators.operatorframework.io.bundle."
_PARTS = ("manifests", "metadata")


class _Rendered(NamedTuple):
    folder: PurePosixPath
    document: Document
    """The olm.bundle blob, placed at its CSV."""
    channels: list[str]
    default: str
    edges: Json
    rank: Key


class BundleFolders:
    """The bundle directories among a source's files."""

    def __init__(
        self, files: list[File], warnings: list[str], cache: Cache | None, image: str = ""
    ) -> None:
        """``image`` is that of the bundle, if the files are those of one bundle's image."""
        self._image = image
        self._warnings = warnings
        self._cache = cache
        self._by_path = {file.path: file for file in files}
        parts: defaultdict[PurePosixPath, dict[str, list[File]]] = defaultdict(dict)
        for file in files:
            if file.path and may_be_of_a_bundle(file.path):
                parts[file.path.parent.parent].setdefault(file.path.parent.name, []).append(file)
        self._folders = {path: found for path, found in parts.items() if len(found) == len(_PARTS)}

    def contains(self, file: File) -> bool:
        parents = file.path.parents if file.path and self._folders else ()
        return any(p.name in (*_PARTS, "tests") and p.parent in self._folders for p in parents)

    def blobs(self) -> Iterator[tuple[str, list[Document]]]:
        """For each package, its name and its blobs."""
        packages: defaultdict[str, dict[str, _Rendered]] = defaultdict(dict)
        for folder, parts in sorted(self._folders.items()):
            if rendered := self._render(folder, parts["manifests"], parts["metadata"]):
                blob = rendered.document.value
                if packages[blob["package"]].setdefault(blob["name"], rendered) is not rendered:
                    self._warnings.append(f"{folder} was ignored: it repeats {blob['name']}.")
        for name, bundles in packages.items():
            ordered = sorted(bundles.values(), key=lambda bundle: bundle.rank)
            made = [ordered[-1].document._replace(value=b) for b in self._channels(name, ordered)]
            yield name, [*made, *(bundle.document for bundle in ordered)]

    def _render(
        self, folder: PurePosixPath, manifests: list[File], metadata: list[File]
    ) -> _Rendered | None:
        notes = {
            key: document
            for document in _settings_in(metadata)
            for key in ("annotations", "dependencies", "properties")
            if key in document.value
        }
        if "annotations" not in notes:
            return None
        with _blaming(notes["annotations"]) as found:
            package = fields.text(found, "annotations", _ANNOTATION + "package.v1", required=True)
            channels = fields.text(found, "annotations", _ANNOTATION + "channels.v1").split(",")
            default = fields.text(found, "annotations", _ANNOTATION + "channel.default.v1")
        objects = [document for file in manifests for document in manifests_in(file, self._cache)]
        csv = next((d for d in objects if d.value.get("kind") == "ClusterServiceVersion"), None)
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
        parsed = version_or_unknown(version)
        return _Rendered(
            folder,
            Document(
                blob | {"properties": [unique[k] for k in sorted(unique)]}, lambda _: csv.locate(())
            ),
            [channel.strip() for channel in channels if channel.strip()],
            default.strip(),
            edges,
            (parsed.key, release_key(parsed, release), name),
        )

    def _declared(self, notes: dict[str, Document]) -> Iterator[Json]:
        if "properties" in notes:
            with _blaming(notes["properties"]) as found:
                yield from fields.mappings(found, "properties")
        if "dependencies" in notes:
            with _blaming(notes["dependencies"]) as found:
                yield from map(_as_requirement, fields.mappings(found, "dependencies"))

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

    def _channels(self, package: str, bundles: list[_Rendered]) -> Iterator[Json]:
        """The package and channel blobs, for bundles in ascending order."""
        names = sorted({channel for bundle in bundles for channel in bundle.channels})
        declared = [bundle.default for bundle in bundles if bundle.default]
        default = (declared or bundles[-1].channels[:1] or [""])[-1]
        yield {"schema": "olm.package", "name": package, "defaultChannel": default}
        mode = self._update_graph(package, bundles)
        for name in names:
            members = {b.edges["name"] for b in bundles if name in b.channels}
            entries = channel_entries([b.edges for b in bundles], members, mode)
            yield {"schema": "olm.channel", "package": package, "name": name, "entries": entries}

    def _update_graph(self, package: str, bundles: list[_Rendered]) -> str:
        places = (self._by_path.get(parent / "ci.yaml") for parent in bundles[-1].folder.parents)
        ci = next(filter(None, places), None)
        for document in _settings_in([ci] if ci else []):
            with _blaming(document) as settings:
                if fields.get(settings, "fbc", "enabled") is True:
                    self._warnings.append(
                        f"The author of {package} writes its channels, so the edges derived from "
                        "its bundles may differ from those of its published catalog."
                    )
                    return "bridged"
                if mode := fields.text(settings, "updateGraph"):
                    if mode not in ("replaces-mode", "semver-mode"):
                        raise FieldError(("updateGraph",), "must be replaces-mode or semver-mode")
                    return mode
        linked = any(bundle.edges["replaces"] or bundle.edges["skips"] for bundle in bundles)
        return "replaces-mode" if linked else "semver-mode"


def may_be_of_a_bundle(path: PurePosixPath) -> bool:
    return path.parent.name in _PARTS and not path.name.startswith(".")


def _settings_in(files: list[File]) -> Iterator[Document]:
    found = (d for file in filter(is_data, files) for d in documents_in(file))
    return (document for document in found if isinstance(document.value, dict))


def _as_requirement(dependency: Json) -> Json:
    kind, value = dependency.get("type"), dependency.get("value")
    if kind == "olm.gvk":
        return {"type": "olm.gvk.required", "value": value}
    if kind == "olm.package" and isinstance(value, dict):
        wanted = {"packageName": value.get("packageName"), "versionRange": value.get("version")}
        return {"type": "olm.package.required", "value": wanted}
    return dependency


@contextmanager
def _blaming(document: Document) -> Iterator[Any]:
    try:
        yield document.value
    except FieldError as error:
        raise document.error(error) from None
