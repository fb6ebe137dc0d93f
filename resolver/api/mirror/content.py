"""The whole objects of a mirror: its images, and its file-based catalog."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from resolver.api.inputs.sources import PathOrUrl, SourceReader
from resolver.api.mirror.editions import Edition
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.phrases import join_names
from resolver.common.results import Mirror
from resolver.readers.catalogs.blobs import entry_blob
from resolver.readers.catalogs.catalog_files import whole_blobs
from resolver.readers.catalogs.loading import StoredCatalog
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.transport.files import File
from resolver.readers.transport.locate import StandardInput
from resolver.readers.transport.location import Location
from variables.model.catalog import Catalog, Channel

_EDGES = ("replaces", "skips", "skipRange")
_ORDER = {"olm.package": 0, "olm.channel": 1, "olm.bundle": 2}


def blobs_for(mirror: Catalog, location: Location) -> list[Json]:
    """The blobs of one pruned catalog. Only channels, defaults and deprecations are changed."""
    packages = mirror.packages
    channels = {
        (package.name, channel.name): spelt_entries(channel)
        for package in packages.values()
        for channel in package.channels.values()
    }
    bundles = {(package.name, name) for package in packages.values() for name in package.bundles}
    kept: dict[str, Collection[tuple[str, str]]] = {"olm.channel": channels, "olm.bundle": bundles}

    def is_kept(package: str, reference: Json) -> bool:
        known = kept.get(str(reference.get("schema")))
        return known is None or (package, str(reference.get("name"))) in known

    def is_wanted(blob: Json) -> bool:
        return _package_of(blob) in ("", *packages) and is_kept(_package_of(blob), blob)

    wanted = whole_blobs(location.files(), is_wanted)
    found = {json.dumps(blob, sort_keys=True): blob for blob in wanted}.values()
    present = {(_package_of(b), b.get("name")) for b in found if b["schema"] == "olm.bundle"}
    if missing := sorted(name for _, name in bundles - present):
        raise InputError(f"{location.place}: it has no olm.bundle for {join_names(missing)}")
    blobs = []
    for blob in found:
        package = _package_of(blob)
        if blob["schema"] == "olm.package":
            blob["defaultChannel"] = packages[package].default_channel
        elif blob["schema"] == "olm.channel":
            blob["entries"] = list(_entries(blob["entries"], channels[package, blob["name"]]))
        elif blob["schema"] == "olm.deprecations":
            notes = blob.get("entries") or ()
            blob["entries"] = [one for one in notes if is_kept(package, one.get("reference") or {})]
        blobs += [blob] if blob["schema"] != "olm.deprecations" or blob["entries"] else []
    return sorted(blobs, key=lambda blob: (_ORDER.get(blob["schema"], 3), str(blob.get("name"))))


def spelt_entries(channel: Channel) -> list[Json]:
    """As in a file-based catalog, the lowest first."""
    entries = sorted(channel.entries.values(), key=lambda e: (e.bundle.rank, e.bundle.name))
    return list(map(entry_blob, entries))


def images_in(blobs: Iterable[Json]) -> set[str]:
    """The images of the bundles, and their related images."""
    bundles = [blob for blob in blobs if blob["schema"] == "olm.bundle"]
    related = (one for blob in bundles for one in blob.get("relatedImages") or ())
    found = (one.get("image") for one in (*bundles, *related) if isinstance(one, dict))
    return {image for image in found if image and isinstance(image, str)}


def require_free(folder: Path) -> None:
    try:
        exists = folder.is_symlink() or folder.exists()
        is_taken = any(folder.iterdir()) if folder.is_dir() else exists
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror or error}") from None
    if is_taken:
        raise InputError(f"{folder}: it is not an empty folder, and nothing is overwritten")


def folders_of(editions: Sequence[Edition]) -> dict[Edition, Path]:
    """A folder for each version, if there are several, and in it one for each of several names."""
    minors = Counter(one.minor for one in editions)
    is_named = max(minors.values()) > 1 or (None in minors and len(minors) > 1)
    return {
        one: Path(
            f"v{one.minor}" if one.minor and len(minors) > 1 else "",
            _file_name(one.catalog.name) if is_named else "",
        )
        for one in editions
    }


def write(folder: Path, catalogs: Mapping[Path, Sequence[Json]]) -> None:
    """Write a folder for each package, inside that of its catalog. Write all or nothing."""
    require_free(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder, prefix="."))
        try:
            for inner, blobs in catalogs.items():
                _write_catalog(draft / inner, blobs)
            for child in sorted(draft.iterdir()):
                child.rename(folder / child.name)
        finally:
            shutil.rmtree(draft)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}") from None


def _write_catalog(folder: Path, blobs: Sequence[Json]) -> None:
    by_package = defaultdict(list)
    for blob in blobs:
        by_package[_package_of(blob)].append(json.dumps(blob, indent=2) + "\n")
    for package, texts in by_package.items():
        (home := folder / _file_name(package)).mkdir(parents=True, exist_ok=True)
        with (home / "catalog.json").open("x", encoding="ascii") as file:
            file.writelines(texts)


def _file_name(name: str) -> str:
    """Quote a name from a catalog, so that it cannot lead out of the folder."""
    text = quote(name, safe="", errors="replace")
    return text.replace(".", "%2E", 1) if text.startswith(".") else text


def _entries(written: Sequence[Json], spelt: Sequence[Json]) -> Iterator[Json]:
    """The entries with the mirror's edges, and with every other key as it was written."""
    others = {e.get("name"): {k: v for k, v in e.items() if k not in _EDGES} for e in written}
    return (others.get(entry["name"], {}) | entry for entry in spelt)


def _package_of(blob: Json) -> str:
    return str(blob.get("name" if blob.get("schema") == "olm.package" else "package") or "")


class ExistingMirror(NamedTuple):
    bundles: set[tuple[str, str, str]]
    """Package, name and image. A bundle whose image has changed has to be copied again."""
    images: set[str]

    @classmethod
    def read(cls, sources: Iterable[PathOrUrl], reader: SourceReader) -> ExistingMirror:
        """Each source is a catalog, or the output of ``mirror -o json``."""
        blobs = [blob for source in sources for blob in _bundles(reader.files(source))]
        bundles = {(str(b.get("package")), str(b.get("name")), b.get("image") or "") for b in blobs}
        return cls(bundles, images_in(blobs))

    def lacking(self, mirror: Mirror) -> Mirror:
        had = self.bundles
        new = [b for b in mirror.bundles if (b.package, b.bundle, b.image or "") not in had]
        return mirror.model_copy(update={"bundles": new})


def _bundles(location: Location) -> list[Json]:
    """The bundles of an earlier mirror. The location may be a pipe, so it is read only once."""
    files = location.files()
    first = list(islice(files, 1))
    if first and (listed := _listed_in_result(first[0])) is not None:
        return [one | {"schema": "olm.bundle", "name": one.get("bundle")} for one in listed]
    if blobs := whole_blobs(chain(first, files), lambda blob: blob.get("schema") == "olm.bundle"):
        return blobs
    raise InputError(f"{location.place}: it is not a catalog or a result of mirror -o json")


def _listed_in_result(file: File) -> list[Json] | None:
    is_alone = file.path is None and file.is_rereadable
    match next(documents_in(file), None) if is_alone else None:
        case Document({"imageSet": _, "bundles": list(bundles)}):
            return [one for one in bundles if isinstance(one, dict)]
    return None


def location_of(edition: Edition) -> Location:
    """Where the whole objects of a catalog can be read."""
    origin, name = edition.origin, edition.catalog.name
    if isinstance(origin, StoredCatalog) and not isinstance(origin.location, StandardInput):
        return origin.location
    raise InputError(
        f"the whole objects of catalog {name} can be read only from files or an image; give those "
        f"with -c {name}=SOURCE"
    )
