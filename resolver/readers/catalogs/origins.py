"""The one place that decides what kind of source the name of a catalog is."""

from __future__ import annotations

import os
import re
from pathlib import Path

from resolver.common.errors import InputError
from resolver.readers.catalogs.loading import Origin, StoredCatalog
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access, Location

_TRANSPORTS = ("docker", "oci", "oci-archive", "docker-archive", "grpc")
_IMAGE = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?(/[\w.-]+)+(:[\w.-]+|@sha256:\w+)")


def origin_of(
    source: str | os.PathLike[str], name: str | None, access: Access, cached: bool
) -> Origin:
    """A file that exists comes before a transport of the same spelling."""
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
    if _IMAGE.fullmatch(source) and not os.path.lexists(source):
        raise InputError(f"{source}: no such file; if it is an image, name it as docker://{source}")


def _image(transport: str, text: str, access: Access) -> Location:
    if transport == "docker":
        from resolver.readers.images.references import Reference
        from resolver.readers.images.registry import RemoteImage

        return RemoteImage(Reference.parse(text), access)
    from resolver.readers.images.stored import DockerArchive, OciLayout

    return (DockerArchive if transport == "docker-archive" else OciLayout)(transport, text, access)
