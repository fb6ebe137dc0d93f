"""The blobs of a catalog as they are written, with all that loading leaves out."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from resolver.formats import fbc, triage
from resolver.formats.documents import documents_in
from resolver.input.errors import InputError
from resolver.input.fields import Json
from resolver.locations.files import File


def whole_blobs(source: Iterable[File], is_wanted: Callable[[Json], bool]) -> list[Json]:
    """Each has the keys that identify it in proper case. Raises InputError."""
    files: list[File] = []
    found: dict[str, list[Json] | InputError] = {}
    for file in source:
        if file.path and file.path.name == ".indexignore":
            files.append(file.holding(file.read()))
        elif not file.link and triage.is_data(file):
            files.append(file)
            found[file.place] = _blobs_in(file, is_wanted)
    blobs: list[Json] = []
    for file in triage.without_ignored(files):  # only now is it known whether an error counts
        if isinstance(content := found.get(file.place, []), InputError):
            raise content
        blobs += content
    return blobs


def _blobs_in(file: File, is_wanted: Callable[[Json], bool]) -> list[Json] | InputError:
    try:
        values = (document.value for document in documents_in(file))
        return list(filter(is_wanted, map(fbc.in_proper_case, filter(fbc.looks_like_blob, values))))
    except InputError as error:
        return error
