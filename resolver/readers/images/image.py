"""An image as a location: its manifests and layers, each checked against its digest."""

from __future__ import annotations

import hashlib
import json
import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from resolver.common import fields, limits
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.images.references import DIGEST
from resolver.readers.transport.archives import SQLITE_ADVICE, Member, members
from resolver.readers.transport.files import (
    File,
    Opener,
    Readable,
    Stream,
    Unreadable,
    expanded,
    is_skipped_folder,
)
from resolver.readers.transport.location import Access, Location, Progress

_LARGEST_MANIFEST = 8 * limits.MIB
_DEEPEST_INDEX = 4


class Descriptor(NamedTuple):
    digest: str
    size: int = 0
    """0 if it is unknown."""

    @classmethod
    def of(cls, data: Mapping[str, Any]) -> Descriptor:
        digest = fields.text(data, "digest", required=True)
        if not DIGEST.fullmatch(digest):  # it becomes part of a path
            raise FieldError(("digest",), f"is {digest!r}, which is no sha256 or sha512 digest")
        return cls(digest, fields.integer(data, "size"))


class Layer(NamedTuple):
    descriptor: Descriptor
    open: Opener
    is_digest_of_tar: bool = False
    """Whether the digest is of the content once expanded, as in a docker archive."""


class Content(NamedTuple):
    labels: Mapping[str, Any]
    layers: Sequence[Layer]
    """The lowest first."""


class Verified:
    """Reads a blob. ``finish`` reads the rest of it, and raises InputError if it is damaged."""

    def __init__(self, source: Readable, descriptor: Descriptor, place: str) -> None:
        self._source = source
        self._descriptor = descriptor
        self._place = place
        self._hash = hashlib.new(descriptor.digest.partition(":")[0])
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
        return Unreadable(
            f"{self._place} is damaged: it does not match its digest {self._descriptor.digest}"
        )


def read_small(open: Opener, descriptor: Descriptor | None, place: str) -> bytes:
    """A manifest or a configuration. ``place`` ends with what it is."""
    with open() as source:
        verified = Verified(source, descriptor, place) if descriptor else None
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


def content_of(
    root: bytes,
    manifest: Callable[[str], Opener],
    blob: Callable[[str], Opener],
    place: str,
) -> Content:
    """Follow an index down to one platform's image. Raises InputError and FieldError."""
    found = parsed(root, what := f"{place}: the manifest")
    for _ in range(_DEEPEST_INDEX):
        if fields.get(found, "manifests") is None:
            break
        chosen = Descriptor.of(for_linux(fields.mappings(found, "manifests"), place))
        found = parsed(read_small(manifest(chosen.digest), chosen, what), what)
    if fields.get(found, "schemaVersion") == 1:
        raise InputError(f"{place}: Docker's schema 1 is not supported; copy the image with skopeo")
    config, what = Descriptor.of(fields.mapping(found, "config")), f"{place}: the configuration"
    settings = parsed(read_small(blob(config.digest), config, what), what)
    descriptors = map(Descriptor.of, fields.mappings(found, "layers"))
    layers = [Layer(descriptor, blob(descriptor.digest)) for descriptor in descriptors]
    return Content(fields.mapping(settings, "config", "Labels"), layers)


def for_linux(entries: Sequence[Json], place: str) -> Json:
    def platform(entry: Json) -> str:
        return "/".join(fields.text(entry, "platform", key) for key in ("os", "architecture"))

    for start in ("linux/amd64", "linux/", "/"):  # the last is an entry that names no platform
        if chosen := next((entry for entry in entries if platform(entry).startswith(start)), None):
            return chosen
    there = ", ".join(map(platform, entries)) or "nothing"
    raise InputError(f"{place}: the index has no image for Linux; it has {there}")


_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"


class Stack:
    """Reads the top layer first, and stops where a whiteout hides all that is below."""

    def __init__(self, folders: Collection[PurePosixPath], place: str, limit: int) -> None:
        self._folders = folders
        self._place = place
        self._limit = limit
        self._hidden: set[PurePosixPath] = set()
        """In the layers still to come, these paths and all below them do not count."""
        self._folders_above: set[PurePosixPath] = set()

    def files(self, layers: Sequence[Layer], progress: Progress | None) -> Iterator[File]:
        total, done = sum(layer.descriptor.size for layer in layers), 0

        def advance(size: int) -> None:
            nonlocal done
            done += size
            if progress:
                progress(done, total)

        for layer in reversed(layers):
            if all(map(self._is_hidden, self._folders)):
                return
            yield from self._files_of(layer, advance)

    def _files_of(self, layer: Layer, advance: Callable[[int], None]) -> Iterator[File]:
        what = f"{self._place}: a layer"
        with layer.open() as opened:
            source: Readable = _Counted(opened, advance)
            if layer.is_digest_of_tar:
                source = expanded(Stream(source, what, self._limit))
            verified = Verified(source, layer.descriptor, what)
            # Damage shows first as bad compression or a bad archive, but the digest says it best.
            stream = expanded(Stream(verified, what, self._limit))
            try:
                yield from self._visible(
                    members(stream, self._place) if stream.peek(1) else iter(())
                )
            except InputError:
                verified.finish()
                raise
            verified.finish()

    def _visible(self, found: Iterator[Member]) -> Iterator[File]:
        """What a layer hides or replaces takes effect only below it."""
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
                if (
                    file
                    and (self._is_inside(path) or file.link)
                    and not (is_replaced or is_skipped)
                ):
                    yield file
        self._hidden |= hides
        self._folders_above |= folders

    def _is_inside(self, path: PurePosixPath) -> bool:
        return any(path.is_relative_to(folder) for folder in self._folders)

    def _is_hidden(self, path: PurePosixPath) -> bool:
        return not self._hidden.isdisjoint((path, *path.parents))


class _Counted:
    def __init__(self, source: Readable, advance: Callable[[int], None]) -> None:
        self._source = source
        self._advance = advance

    def read(self, size: int, /) -> bytes:
        data = self._source.read(size)
        self._advance(len(data))
        return data


_CONFIGS = "operators.operatorframework.io.index.configs.v1"
_BUNDLE = "operators.operatorframework.io.bundle.package.v1"
_DATABASE = "operators.operatorframework.io.index.database.v1"


class Image(Location):
    """A subclass is one way in which images are kept."""

    catalog_dir: str = ""
    """Where its catalog is, if a CatalogSource says so. That comes before the image's label."""

    def __init__(self, place: str, access: Access) -> None:
        self.place = place
        self.access = access

    def identify(self) -> str:
        """Find the image anew, and give a digest that covers all of it."""
        raise NotImplementedError

    def content(self) -> Content:
        """That of the image which was found last."""
        raise NotImplementedError

    @property
    def reference(self) -> str:
        """What a cluster would pull, if that is known."""
        return ""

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
            folders = [PurePosixPath(posixpath.normpath(configs).lstrip("/"))]
        elif _BUNDLE in labels:
            folders, self.bundle_image = (
                [PurePosixPath("manifests"), PurePosixPath("metadata")],
                self.reference,
            )
        elif _DATABASE in labels:
            raise InputError(f"{self.place}: this {SQLITE_ADVICE}")
        else:
            raise InputError(
                f"{self.place}: this is no catalog or bundle: it has neither the label {_CONFIGS} "
                f"nor {_BUNDLE}"
            )
        return Stack(folders, self.place, self.access.max_size).files(layers, progress)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FieldError as error:
            raise InputError(f"{self.place}: the image is malformed: {error}") from None
