"""What the name of a catalog tells: its kind of source, and the OpenShift version it is for."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath
from typing import NamedTuple

from resolver.common.errors import InputError
from resolver.readers.catalogs.loading import Origin, StoredCatalog
from resolver.readers.images.references import Reference, match_image
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access, Location, name_from

_TRANSPORTS = ("docker", "oci", "oci-archive", "docker-archive", "grpc")


def origin_of(
    source: str | os.PathLike[str], name: str | None, access: Access, cached: bool
) -> Origin:
    """An existing file wins over a transport of the same spelling, such as ``oci:x``."""
    transport, _, rest = source.partition(":") if isinstance(source, str) else ("", "", "")
    if transport not in _TRANSPORTS or not rest or os.path.lexists(source):
        _refuse_bare_image(os.fspath(source))
        return StoredCatalog(locate(source, access), name, cached)
    if transport == "grpc":
        from resolver.readers.catalogs.grpc_catalog import ServedCatalog

        return ServedCatalog.at(rest.removeprefix("//"), name, access)
    return StoredCatalog(_image(transport, rest.removeprefix("//"), access), name, cached)


def stored_at(source: str, access: Access) -> Location:
    """Raises InputError for a service, which has no files."""
    origin = origin_of(source, None, access, cached=False)
    if not isinstance(origin, StoredCatalog):
        raise InputError(f"{source}: a catalog service has no files to read")
    return origin.location


def _refuse_bare_image(source: str) -> None:
    if os.path.lexists(Path(source, "oci-layout")):
        raise InputError(f"{source}: this is an OCI layout, so name it as oci:{source}")
    image = match_image(source)
    is_image = image and "." in (image["host"] or "") and (image["tag"] or image["digest"])
    if is_image and not os.path.lexists(source):
        raise InputError(f"{source}: no such file; if it is an image, name it as docker://{source}")


def _image(transport: str, text: str, access: Access) -> Location:
    if transport == "docker":
        from resolver.readers.images.registry import RemoteImage

        return RemoteImage(Reference.parse(text), access)
    from resolver.readers.images.stored import DockerArchive, OciLayout

    return (DockerArchive if transport == "docker-archive" else OciLayout)(transport, text, access)


_VERSION = re.compile(r"(?:(?:catalog|fbc|index|ocp|openshift)[-_]?)?v?([45])[.-](\d{1,2})")


class Target(NamedTuple):
    file: str
    """The last part of the catalog's path."""
    openshift: str
    """The minor version, such as ``4.18``. Empty if the path names none."""

    @classmethod
    def of(cls, source: str) -> Target:
        path = PurePath(source)
        versions = (openshift_version(name_from(part)) for part in reversed(path.parts))
        return cls(path.name, next(filter(None, versions), ""))


def openshift_version(name: str) -> str:
    match = _VERSION.fullmatch(name)
    return f"{match[1]}.{match[2]}" if match else ""
