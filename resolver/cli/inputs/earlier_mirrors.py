"""``--have``: what an earlier mirror holds."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from resolver.api.mirror.content import images_in
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.results import Mirror
from resolver.readers.catalogs.catalog_files import whole_blobs
from resolver.readers.catalogs.origins import stored_at
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.transport.files import File
from resolver.readers.transport.location import Access, Location


class ExistingMirror(NamedTuple):
    bundles: set[tuple[str, str, str]]
    """Package, name and image. A bundle whose image has changed has to be copied again."""
    images: set[str]

    @classmethod
    def read(cls, texts: Sequence[str], access: Access) -> ExistingMirror:
        """Each is a catalog, or what ``-o json`` has printed."""
        blobs = [blob for text in texts for blob in _bundles(stored_at(text, access))]
        bundles = {(str(b.get("package")), str(b.get("name")), b.get("image") or "") for b in blobs}
        return cls(bundles, images_in(blobs))

    def lacking(self, mirror: Mirror) -> Mirror:
        new = [
            b for b in mirror.bundles if (b.package, b.bundle, b.image or "") not in self.bundles
        ]
        return mirror.model_copy(update={"bundles": new})


def _bundles(location: Location) -> list[Json]:
    """The location is gone through once, because it may be a pipe."""
    files = location.files()
    first = list(islice(files, 1))
    if first and (listed := _listed_in_result(first[0])) is not None:
        return [one | {"schema": "olm.bundle", "name": one.get("bundle")} for one in listed]
    if blobs := whole_blobs(chain(first, files), lambda blob: blob.get("schema") == "olm.bundle"):
        return blobs
    raise InputError(f"{location.place}: it is no catalog, and no result of mirror -o json")


def _listed_in_result(file: File) -> list[Json] | None:
    is_alone = file.path is None and file.is_rereadable
    match next(documents_in(file), None) if is_alone else None:
        case Document({"imageSet": _, "bundles": list(bundles)}):
            return [one for one in bundles if isinstance(one, dict)]
    return None
