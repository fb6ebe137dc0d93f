"""Loading Kubernetes objects from what kubectl, GitOps repositories and must-gather leave."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator

from resolver.formats import triage
from resolver.formats.documents import Document, documents
from resolver.input.errors import FieldError, InputError
from resolver.input.fields import Json
from resolver.kube.objects import KubeObject
from resolver.kube.resources import Resources, has_lost_its_kind, items_of
from resolver.locations.files import File
from resolver.locations.location import Location
from variables.model.refs import Ref

_log = logging.getLogger("resolver")


def objects_at(locations: Iterable[Location], resources: Resources) -> list[Json]:
    """The objects of these resources. An exact repeat is returned once."""
    found: dict[Ref, list[Json]] = {}
    for location in locations:
        for ref, data in _objects_in(location, resources):
            if data not in found.setdefault(ref, []):
                found[ref].append(data)
    return [data for copies in found.values() for data in copies]


def _objects_in(location: Location, resources: Resources) -> Iterator[KubeObject]:
    files = location.files()
    other: Document | None = None
    any_object = False
    for file in filter(triage.is_data, _without_helm_templates(files)):
        for document in documents(file.read(), file.place):
            if _is_object(document.value):
                any_object = True
                yield from _unwrap(document, resources)
            elif document.value != {}:
                other = other or document
    if any_object:
        return
    if other:
        place = location.place if files[0].path else other.locate(())[0]
        raise InputError(f"{place}: no Kubernetes objects found; expected apiVersion and kind")
    # This is what a pipe gives when the kubectl before it has failed.
    place = files[0].place if len(files) == 1 else location.place
    _log.warning("warning: %r has no objects in it.", place)


def _is_object(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return "kind" in value or "apiVersion" in value or has_lost_its_kind(value)


def _unwrap(document: Document, resources: Resources) -> Iterator[KubeObject]:
    data = document.value
    try:
        if (items := items_of(data)) is not None:
            for index, item in enumerate(items):
                yield from _unwrap(document.child(item, "items", index), resources)
        elif obj := resources.recognise(data):
            _refuse_unquoted(obj, resources)
            yield obj
    except FieldError as error:
        kind = data.get("kind")
        raise document.error(error, kind if isinstance(kind, str) else "") from None


def _refuse_unquoted(obj: KubeObject, resources: Resources) -> None:
    """Only the file shows that the number 4.1 was written as 4.10, so that is refused here."""
    for field in resources[obj.ref.kind].quoted:
        try:
            field.of(obj.data)
        except FieldError as error:
            if error.unquoted is not None:
                raise


def _without_helm_templates(files: list[File]) -> list[File]:
    charts = {f.path.parent / "templates" for f in files if f.path and f.path.name == "Chart.yaml"}
    for folder in sorted(charts):
        _log.warning("warning: skipped the Helm templates in %r; render them first.", str(folder))
    return [f for f in files if not f.path or charts.isdisjoint(f.path.parents)]
