"""``oci:``, ``oci-archive:`` and ``docker-archive:``: images on this machine."""

from __future__ import annotations

import hashlib
import lzma
import re
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from resolver.common import fields
from resolver.common.errors import InputError
from resolver.common.fields import Record, Required
from resolver.readers.images import image
from resolver.readers.images.image import Descriptor, ImageContent, ImageLocation, Layer, Manifest
from resolver.readers.images.references import Reference
from resolver.readers.transport.files import Opener, Readable, ReadError, unreadable
from resolver.readers.transport.location import Access, name_from

T = TypeVar("T")
_NAME = "org.opencontainers.image.ref.name"


class _StoredImage(ImageLocation):
    def __init__(self, transport: str, text: str, access: Access) -> None:
        """``text`` is PATH[:NAME]."""
        super().__init__(f"{transport}:{text}", access)
        path, _, self._name = text.partition(":")
        self._path, self._is_archive = Path(path), transport.endswith("-archive")
        self.default_name = name_from(self._path.absolute().name)
        self.image = f"oci://{self._path.absolute()}" if transport == "oci" else ""

    def _json(self, name: str) -> Any:
        what = f"{self.place}: {name}"
        return image.parsed(image.read_small(partial(self._open, name), None, what), what)

    def _choose(self, entries: Sequence[T], names: Sequence[Sequence[str]], wanted: str) -> T:
        fitting = [e for e, own in zip(entries, names, strict=True) if not wanted or wanted in own]
        if len(fitting) == 1 or (fitting and wanted):
            return fitting[0]
        known = ", ".join(name for own in names for name in own) or "no names"
        problem = f"no image is called {self._name}" if wanted else f"it has {len(entries)} images"
        raise InputError(f"{self.place}: {problem}; choose with PATH:NAME among {known}")

    @contextmanager
    def _open(self, name: str) -> Iterator[Readable]:
        try:
            if not self._is_archive:
                with (self._path / name).open("rb") as file:
                    yield file
                return
            with tarfile.open(self._path) as archive:
                found = (one for one in archive if PurePosixPath(one.name) == PurePosixPath(name))
                member = next(found, None)
                if not (content := member and archive.extractfile(member)):
                    raise InputError(f"{self.place}: the archive has no {name}")
                yield content
        except OSError as error:
            raise unreadable(str(error.filename or self.place), error) from None
        except (tarfile.TarError, EOFError, KeyError, zlib.error, lzma.LZMAError):
            raise ReadError(f"{self.place}: this is not a tar archive, or is damaged") from None


class OciLayout(_StoredImage):
    def identify(self) -> str:
        return self._root().checked_digest()

    def content(self) -> ImageContent:
        root, what = self._root(), f"{self.place}: the manifest"
        data = image.read_small(self._opener("manifests", root.checked_digest()), root, what)
        return image.content_of(data, self._opener, self.place)

    def _root(self) -> Descriptor:
        entries = fields.convert(self._json("index.json"), Manifest).manifests or []
        names = [[name] if (name := fields.text(e.annotations, _NAME)) else [] for e in entries]
        if not any(names) and all(entry.platform for entry in entries):  # one image's platforms
            entries, names = [image.for_linux(entries, self.place)], [[]]
        return self._choose(entries, names, self._name)

    def _opener(self, kind: str, digest: str) -> Opener:
        return partial(self._open, f"blobs/{digest.replace(':', '/')}")


class _ArchiveEntry(Record, rename="pascal"):
    config: Required
    repo_tags: tuple[str, ...] = ()
    layers: tuple[str, ...] = ()


class DockerArchive(_StoredImage):
    def identify(self) -> str:
        """The configuration has the digest of each layer, so its own covers the image."""
        return f"sha256:{hashlib.sha256(self._config(self._entry())).hexdigest()}"

    def content(self) -> ImageContent:
        entry = self._entry()
        settings = image.parsed(self._config(entry), f"{self.place}: the configuration")
        digests = [Descriptor(one) for one in fields.texts(settings, "rootfs", "diff_ids")]
        if len(entry.layers) != len(digests):
            problem = f"it has {len(entry.layers)} layers, and digests for {len(digests)}"
            raise InputError(f"{self.place}: {problem}")
        layers = [
            Layer(Descriptor(one.checked_digest()), partial(self._open, name), True)
            for name, one in zip(entry.layers, digests, strict=True)
        ]
        return ImageContent(fields.mapping(settings, "config", "Labels"), layers)

    def _entry(self) -> _ArchiveEntry:
        entries = fields.convert(self._json("manifest.json"), list[_ArchiveEntry])
        names = [[str(Reference.parse(tag)) for tag in entry.repo_tags] for entry in entries]
        return self._choose(entries, names, self._name and str(Reference.parse(self._name)))

    def _config(self, entry: _ArchiveEntry) -> bytes:
        named = re.search(r"([0-9a-f]{64})(\.json)?$", entry.config)  # the name is the digest
        digest, what = (
            named and Descriptor(f"sha256:{named[1]}"),
            f"{self.place}: the configuration",
        )
        return image.read_small(partial(self._open, entry.config), digest, what)
