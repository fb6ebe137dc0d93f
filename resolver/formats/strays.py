"""The files and documents among a catalog's that are no part of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from resolver.formats.remarks import Oddity
from resolver.input.errors import InputError
from resolver.locations.files import File
from variables.model.catalog import Flaw, Place

_MOVE_IT = "move it, or list it in .indexignore"
_REFUSED = {
    Oddity.FOREIGN: f"opm reads every document of a catalog, and this has no schema; {_MOVE_IT}",
    Oddity.COMMENT: "opm refuses a document that has only comments; put them below the ---",
    Oddity.LIST: "opm refuses a list at the top of a file; write the objects one after another",
}
_REFUSED[Oddity.CSV] = _REFUSED[Oddity.FOREIGN]
_PASSED_OVER = {
    Oddity.TEMPLATE: "this template was passed over; name its file to check it",
    Oddity.CSV: "this CSV was passed over, because it is in no bundle directory: one that has "
    "manifests/ and metadata/annotations.yaml",
}


def refused(oddities: Iterable[tuple[Oddity, Place]], others: Iterable[File]) -> Iterator[Flaw]:
    """``others`` are the files that do not look like data."""
    for oddity, place in oddities:
        if oddity in _REFUSED:
            yield Flaw("", None, None, _REFUSED[oddity], place)
    for file in filter(_would_be_read, others):
        problem = f"opm reads every file of a catalog, and this is no part of one; {_MOVE_IT}"
        yield Flaw("", None, None, problem, Place(file.place, 1))


def passed_over(oddities: Iterable[tuple[Oddity, Place]]) -> Iterator[str]:
    return (f"{place}: {_PASSED_OVER[one]}." for one, place in oddities if one in _PASSED_OVER)


def _would_be_read(file: File) -> bool:
    """opm accepts an empty file. Those that start with ``._`` are macOS's file attributes."""
    if not file.path or file.path.name == ".indexignore" or file.path.name.startswith("._"):
        return False
    with suppress(InputError):
        return bool(file.head(64).strip())
    return True
