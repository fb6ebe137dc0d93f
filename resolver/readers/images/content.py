"""What an image consists of, and checking each part against its digest."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from resolver.common import fields, limits
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.images.references import DIGEST
from resolver.readers.transport.files import Opener
from resolver.readers.transport.streams import Readable, Unreadable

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
