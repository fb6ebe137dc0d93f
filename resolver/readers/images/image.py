"""An image as a location: its manifests and layers, each checked against its digest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from resolver.common import fields, limits
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json, Record, Required
from resolver.readers.images.references import DIGEST
from resolver.readers.transport.archives import SQLITE_ADVICE, TarMember, members
from resolver.readers.transport.files import (
    File,
    Opener,
    Readable,
    ReadError,
    Stream,
    Tapped,
    expanded,
    inner_path,
    is_skipped_folder,
)
from resolver.readers.transport.location import Access, Location, Progress

_LARGEST_MANIFEST = 8 * limits.MIB
_DEEPEST_INDEX = 4


class _Platform(Record):
    os: str = ""
    architecture: str = ""


class Descriptor(Record):
    digest: Required
    size: int = 0
    """Zero if the size is unknown."""
    platform: _Platform | None = None
    annotations: Json | None = None

    def checked_digest(self) -> str:
        """The digest, which is then safe in a path or a URL. Raises FieldError."""
        if not DIGEST.fullmatch(self.digest):
            raise FieldError(("digest",), f"is {self.digest!r}, which is not a SHA-2 digest")
        return self.digest


class Manifest(Record):
    """An index, which has ``manifests``, or the manifest of one image."""

    schema_version: int = 2
    manifests: list[Descriptor] | None = None
    config: Descriptor | None = None
    layers: tuple[Descriptor, ...] = ()


class Layer(NamedTuple):
    descriptor: Descriptor
    open: Opener
    is_digest_of_tar: bool = False
    """Whether the digest covers the expanded content, as in a docker archive."""


class ImageContent(NamedTuple):
    labels: Mapping[str, Any]
    layers: Sequence[Layer]
    """The lowest layer comes first."""


class _VerifiedBlob:
    """Reads a blob. ``finish`` reads the rest, and raises InputError if the blob is damaged."""

    def __init__(self, source: Readable, descriptor: Descriptor, place: str) -> None:
        self._source = source
        self._descriptor = descriptor
        self._place = place
        self._hash = hashlib.new(descriptor.checked_digest().partition(":")[0])
        self._size = 0

    def read(self, size: int, /) -> bytes:
        data = self._source.read(size)
        self._hash.update(data)
        self._size += len(data)
        if 0 < self._descriptor.size < self._size:
            raise self._mismatch()
        return data

    def finish(self) -> None:
        while self.read(limits.MIB):
            pass
        if f"{self._hash.name}:{self._hash.hexdigest()}" != self._descriptor.digest:
            raise self._mismatch()

    def _mismatch(self) -> InputError:
        digest = self._descriptor.digest
        return ReadError(f"{self._place} is damaged: it does not match its digest {digest}")


def read_small(open: Opener, descriptor: Descriptor | None, place: str) -> bytes:
    """Read a manifest or a configuration. ``place`` ends with which of the two it is."""
    with open() as source:
        verified = _VerifiedBlob(source, descriptor, place) if descriptor else None
        data = (verified or source).read(_LARGEST_MANIFEST + 1)
        if len(data) > _LARGEST_MANIFEST:
            raise InputError(f"{place} is larger than {_LARGEST_MANIFEST // limits.MIB} MiB")
        if verified:
            verified.finish()
    return data


def parsed(data: bytes, place: str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise InputError(f"{place} is not valid JSON") from None


def content_of(root: bytes, opener: Callable[[str, str], Opener], place: str) -> ImageContent:
    """Follow an index down to one platform's image. Raises InputError and FieldError.

    ``opener`` takes ``manifests`` or ``blobs``, and a digest.
    """

    def read(kind: str, descriptor: Descriptor, what: str) -> Any:
        data = read_small(opener(kind, descriptor.checked_digest()), descriptor, f"{place}: {what}")
        return parsed(data, f"{place}: {what}")

    found = fields.convert(parsed(root, f"{place}: the manifest"), Manifest)
    for _ in range(_DEEPEST_INDEX):
        if found.manifests is not None:
            chosen = for_linux(found.manifests, place)
            found = fields.convert(read("manifests", chosen, "the manifest"), Manifest)
    if found.schema_version == 1:
        raise InputError(f"{place}: Docker's schema 1 is not supported; copy the image with skopeo")
    if not found.config:
        raise FieldError(("config",), "is missing")
    labels = fields.mapping(read("blobs", found.config, "the configuration"), "config", "Labels")
    layers = [Layer(one, opener("blobs", one.checked_digest())) for one in found.layers]
    return ImageContent(labels, layers)


def for_linux(entries: Sequence[Descriptor], place: str) -> Descriptor:
    names = [f"{p.os}/{p.architecture}" for p in (e.platform or _Platform() for e in entries)]
    for start in ("linux/amd64", "linux/", "/"):  # the last is an entry that names no platform
        for entry, name in zip(entries, names, strict=True):
            if name.startswith(start):
                return entry
    there = ", ".join(names) or "nothing"
    raise InputError(f"{place}: the index has no image for Linux; it has {there}")


_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


class _LayerStack:
    """Reads the top layer first, and stops where a whiteout hides all that is below."""

    def __init__(self, folders: Collection[PurePosixPath], place: str, limit: int) -> None:
        self._folders = folders
        self._place = place
        self._limit = limit
        self._hidden: set[PurePosixPath] = set()
        """The paths that lower layers cannot supply, with everything below them."""
        self._folders_above: set[PurePosixPath] = set()

    def files(self, layers: Sequence[Layer], progress: Progress | None) -> Iterator[File]:
        total, done = sum(layer.descriptor.size for layer in layers), 0

        def advance(data: bytes) -> None:
            nonlocal done
            done += len(data)
            if progress:
                progress(done, total)

        for layer in reversed(layers):
            if all(map(self._is_hidden, self._folders)):
                return
            yield from self._files_of(layer, advance)

    def _files_of(self, layer: Layer, advance: Callable[[bytes], None]) -> Iterator[File]:
        what = f"{self._place}: a layer"
        with layer.open() as opened:
            source: Readable = Tapped(opened, advance)
            if layer.is_digest_of_tar:
                source = expanded(Stream(source, what, self._limit))
            verified = _VerifiedBlob(source, layer.descriptor, what)
            # Damage first shows as bad compression or a bad archive, but a wrong digest is clearer.
            stream = expanded(Stream(verified, what, self._limit))
            try:
                if stream.peek(1):
                    yield from self._visible(members(stream, self._place))
            except InputError:
                verified.finish()
                raise
            verified.finish()

    def _visible(self, found: Iterator[TarMember]) -> Iterator[File]:
        """A layer's whiteouts and replacements affect only the layers below it."""
        hides: set[PurePosixPath] = set()
        folders: set[PurePosixPath] = set()
        for path, file, is_folder in found:
            if path.name.startswith(_WHITEOUT):
                is_opaque = path.name == _OPAQUE
                path, file = path.parent / ("" if is_opaque else path.name[len(_WHITEOUT) :]), None
            elif is_folder:
                if self._is_inside(path):
                    folders.add(path)
                continue
            leads_inside = any(folder.is_relative_to(path) for folder in self._folders)
            if self._is_inside(path) or leads_inside:
                hides.add(path)
                is_replaced = self._is_hidden(path) or path in self._folders_above
                is_skipped = any(map(is_skipped_folder, path.parent.parts))
                is_wanted = file and (self._is_inside(path) or file.link)
                if file and is_wanted and not (is_replaced or is_skipped):
                    yield file
        self._hidden |= hides
        self._folders_above |= folders

    def _is_inside(self, path: PurePosixPath) -> bool:
        return any(path.is_relative_to(folder) for folder in self._folders)

    def _is_hidden(self, path: PurePosixPath) -> bool:
        return not self._hidden.isdisjoint((path, *path.parents))


_CONFIGS = "operators.operatorframework.io.index.configs.v1"
_BUNDLE = "operators.operatorframework.io.bundle.package.v1"
_DATABASE = "operators.operatorframework.io.index.database.v1"


class ImageLocation(Location):
    """The files of a catalog image or a bundle image. Each subclass reads one transport."""

    catalog_dir: str = ""
    """The catalog's folder, if a CatalogSource names one. It overrides the image's label."""

    reference: str = ""
    """The reference that a cluster would pull, if that is known."""

    def __init__(self, place: str, access: Access) -> None:
        self.place = place
        self.access = access

    def identify(self) -> str:
        """Look the image up again, and return a digest that covers all of it."""
        raise NotImplementedError

    def content(self) -> ImageContent:
        """The content of the image that was looked up last."""
        raise NotImplementedError

    def digest(self) -> str:
        with self._reading():
            return f"{self.reference} {self.identify()} {self.catalog_dir}"

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        return self.digest().encode()

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        with self._reading():
            labels, layers = self.content()
            configs = self.catalog_dir or fields.text(labels, _CONFIGS)
        if configs:
            folders = [inner_path(configs)]
        elif _BUNDLE in labels:
            folders = [PurePosixPath("manifests"), PurePosixPath("metadata")]
            self.bundle_image = self.reference
        elif _DATABASE in labels:
            raise InputError(f"{self.place}: this {SQLITE_ADVICE}")
        else:
            cause = f"it has neither the label {_CONFIGS} nor {_BUNDLE}"
            raise InputError(f"{self.place}: this is not a catalog or bundle: {cause}")
        return _LayerStack(folders, self.place, self.access.max_size).files(layers, progress)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FieldError as error:
            raise InputError(f"{self.place}: the image is malformed: {error}") from None
