"""An image as a location: the files of its catalog, or of its bundle."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.readers.images.content import Content, Layer, Verified
from resolver.readers.transport.archives import SQLITE_ADVICE, Member, members
from resolver.readers.transport.files import File, is_skipped_folder
from resolver.readers.transport.location import Access, Location, Progress
from resolver.readers.transport.streams import Readable, Stream, expanded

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
