"""Loading Kubernetes objects from what kubectl, GitOps repositories and must-gather leave."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator

from resolver import fields
from resolver.errors import FieldError, InputError
from resolver.fields import Json
from resolver.kinds import registry
from resolver.readers import limits, triage
from resolver.readers.documents import Document, documents
from resolver.readers.files import File, files_of

_log = logging.getLogger("resolver")


def load_objects(*paths: str | os.PathLike[str], max_size: int = limits.MAX_SIZE) -> list[Json]:
    """Read objects from files, folders, archives, URLs or ``-`` (standard input).

    Lists are unwrapped, kinds that play no part are left out, and an exact repeat is returned
    once. ``max_size`` bounds each file once expanded, in bytes. Raises InputError.
    """
    found: dict[tuple[str, str, str], list[Json]] = {}
    for path in paths:
        for obj in _objects_in(files_of(path, max_size), os.fspath(path)):
            metadata = obj["metadata"]
            key = (obj["kind"], metadata.get("namespace") or "", metadata["name"])
            if obj not in found.setdefault(key, []):
                found[key].append(obj)
    return [obj for copies in found.values() for obj in copies]


def _objects_in(files: list[File], source: str) -> Iterator[Json]:
    other: Document | None = None
    any_object = False
    for file in filter(triage.is_data, _without_helm_templates(files)):
        for document in documents(file.read(), file.place):
            value = document.value
            if isinstance(value, dict) and not value.keys().isdisjoint(("kind", "apiVersion")):
                any_object = True
                yield from _unwrap(document)
            elif value != {}:
                other = other or document
    if not other and not any_object:  # as when the kubectl before the pipe has failed
        _log.warning(
            "warning: %r has no objects in it.", files[0].place if len(files) == 1 else source
        )
    if other and not any_object:
        place = source if files[0].path else other.locate(())[0]
        raise InputError(f"{place}: no Kubernetes objects found; expected apiVersion and kind")


def _unwrap(document: Document) -> Iterator[Json]:
    obj = document.value
    try:
        if "items" in obj and "kind" not in obj:  # kubectl writes the kind last
            raise FieldError(("kind",), "is missing from the list, as if the file were truncated")
        if (listed := registry.items_of(obj)) is not None:
            for index, item in enumerate(listed):
                yield from _unwrap(document.child(item, "items", index))
        elif kind := registry.kind_of(obj):
            registry.identify(obj, kind)
            _refuse_unquoted(obj, kind)
            yield obj
    except FieldError as error:
        kind_name = obj.get("kind")
        raise document.error(error, kind_name if isinstance(kind_name, str) else "") from None


def _refuse_unquoted(obj: Json, kind: registry.Kind) -> None:
    """Only the file knows that the number 4.1 was written as 4.10, so say it while it is here."""
    for *path, last in (field.split(".") for field in kind.texts):
        try:
            if last.endswith("[]"):
                fields.texts(obj, *path, last.removesuffix("[]"))
            else:
                fields.text(obj, *path, last)
        except FieldError as error:
            if error.unquoted is not None:
                raise


def _without_helm_templates(files: list[File]) -> list[File]:
    charts = {f.path.parent / "templates" for f in files if f.path and f.path.name == "Chart.yaml"}
    for folder in sorted(charts):
        _log.warning("warning: skipped the Helm templates in %r; render them first.", str(folder))
    return [f for f in files if not f.path or charts.isdisjoint(f.path.parents)]
