"""The one place that decides what kind of location a source is."""

from __future__ import annotations

import os

from resolver.readers.transport.local import LocalPath, StandardInput
from resolver.readers.transport.location import Access, Location

STDIN = "-"


def locate(source: str | os.PathLike[str], access: Access) -> Location:
    if source == STDIN:
        return StandardInput(access)
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        from resolver.readers.transport.http import Url  # urllib and ssl are slow to import

        return Url(source, access)
    return LocalPath(os.fspath(source), access)
