"""``oci:``, ``oci-archive:`` and ``docker-archive:``: images on this machine."""

from __future__ import annotations

import hashlib
import re
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from zlib import error as zlib_error

from resolver.common import fields
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.readers.images.image import (
    Content,
    Descriptor,
    Image,
    Layer,
    content_of,
    for_linux,
    parsed,
    read_small,
)
from resolver.readers.images.references import Reference
from resolver.readers.transport.files import Opener, Readable, Unreadable, unreadable
from resolver.readers.transport.location import Access, name_from

_NAME = "org.opencontainers.image.ref.name"


class _StoredImage(Image):
    def __init__(self, transport: str, text: str, access: Access) -> None:
        """``text`` is PATH[:NAME]."""
        super().__init__(f"{transport}:{text}", access)
        path, _, self._name = text.partition(":")
        self._path, self._is_archive = Path(path), transport.endswith("-archive")
        self.default_name = name_from(self._path.absolute().name)
        self.image = f"oci://{self._path.absolute()}" if transport == "oci" else ""

    def _json(self, name: str) -> Any:
        what = f"{self.place}: {name}"
        return parsed(read_small(partial(self._open, name), None, what), what)

    def _choose(self, entries: Sequence[Json], names: Sequence[Sequence[str]], wanted: str) -> Json:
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
        except (tarfile.TarError, EOFError, KeyError, zlib_error):
            raise Unreadable(f"{self.place}: this is not a tar archive, or is damaged") from None


class OciLayout(_StoredImage):
    def identify(self) -> str:
        return self._root().digest

    def content(self) -> Content:
        root = self._root()
        data = read_small(self._blob(root.digest), root, f"{self.place}: the manifest")
        return content_of(data, self._blob, self._blob, self.place)

    def _root(self) -> Descriptor:
        entries = fields.mappings(self._json("index.json"), "manifests")
        names = [[name] if (name := fields.text(e, "annotations", _NAME)) else [] for e in entries]
        if not any(names) and all(
            "platform" in entry for entry in entries
        ):  # one image's platforms
            entries, names = [for_linux(entries, self.place)], [[]]
        return Descriptor.of(self._choose(entries, names, self._name))

    def _blob(self, digest: str) -> Opener:
        return partial(self._open, f"blobs/{digest.replace(':', '/')}")


class DockerArchive(_StoredImage):
    def identify(self) -> str:
        """The configuration has the digest of each layer."""
        return f"sha256:{hashlib.sha256(self._config(self._entry())).hexdigest()}"

    def content(self) -> Content:
        entry = self._entry()
        settings = parsed(self._config(entry), f"{self.place}: the configuration")
        names, digests = fields.texts(entry, "Layers"), fields.texts(settings, "rootfs", "diff_ids")
        if len(names) != len(digests):
            raise InputError(
                f"{self.place}: it has {len(names)} layers, and digests for {len(digests)}"
            )
        layers = [
            Layer(
                Descriptor.of({"digest": digest}), partial(self._open, name), is_digest_of_tar=True
            )
            for name, digest in zip(names, digests, strict=True)
        ]
        return Content(fields.mapping(settings, "config", "Labels"), layers)

    def _entry(self) -> Json:
        entries = fields.mappings(self._json("manifest.json"))
        tags = [fields.texts(entry, "RepoTags") for entry in entries]
        names = [[str(Reference.parse(tag)) for tag in own] for own in tags]
        return self._choose(entries, names, self._name and str(Reference.parse(self._name)))

    def _config(self, entry: Json) -> bytes:
        name = fields.text(entry, "Config", required=True)
        named = re.search(r"([0-9a-f]{64})(\.json)?$", name)  # it is called after its digest
        descriptor = Descriptor(f"sha256:{named[1]}") if named else None
        return read_small(partial(self._open, name), descriptor, f"{self.place}: the configuration")
