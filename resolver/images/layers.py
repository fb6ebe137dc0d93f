"""The files that some folders of an image hold once its layers are stacked."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import PurePosixPath

from resolver.images.content import Layer, Verified
from resolver.input.errors import InputError
from resolver.locations.archives import Member, members
from resolver.locations.files import File, is_skipped_folder
from resolver.locations.location import Progress
from resolver.locations.streams import Readable, Stream, expanded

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
