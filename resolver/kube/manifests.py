"""Loading Kubernetes objects from what kubectl, GitOps repositories and must-gather leave."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from resolver.formats import triage
from resolver.formats.documents import Document, documents
from resolver.input.errors import FieldError, InputError
from resolver.input.fields import Json
from resolver.kube.objects import KubeObject
from resolver.kube.resources import NAMESPACE, Resources, has_lost_its_kind, ignored_kind, items_of
from resolver.locations.files import File
from resolver.locations.location import Location
from resolver.results.warnings import AnyWarning, EmptyInput, FileSkipped, HelmTemplates
from variables.model.refs import Ref


class Manifests:
    """The objects of some resources at some locations. An exact repeat is kept once."""

    def __init__(self, locations: Iterable[Location], resources: Resources) -> None:
        self.warnings: list[AnyWarning] = []
        self.ignored: set[str] = set()
        """The kinds that play no part."""
        self._resources = resources
        found: dict[Ref, list[Json]] = {}
        for location in locations:
            for ref, data in self._objects_in(location):
                if data not in found.setdefault(ref, []):
                    found[ref].append(data)
        self.objects = [data for copies in found.values() for data in copies]

    def _objects_in(self, location: Location) -> Iterator[KubeObject]:
        files = location.files()
        other: Document | None = None
        any_object = False
        self._skipped: list[InputError] = []
        for file in filter(triage.is_data, self._without_helm_templates(files)):
            for document in self._documents(file):
                if _is_object(document.value):
                    any_object = True
                    yield from self._unwrap(document)
                elif _is_kustomization(file):  # its kind is optional
                    any_object = True
                    self.ignored.add("Kustomization")
                elif document.value != {}:
                    other = other or document
        if any_object:
            return
        if self._skipped:
            raise self._skipped[0]
        if other:
            place = location.place if files[0].path else other.locate(())[0]
            raise InputError(f"{place}: no Kubernetes objects found; expected apiVersion and kind")
        # This is what a pipe gives when the kubectl before it has failed.
        self.warnings.append(EmptyInput(files[0].place if len(files) == 1 else location.place))

    def _documents(self, file: File) -> Iterator[Document]:
        data = file.read()
        try:
            yield from documents(data, file.place)
        except InputError as error:
            if file.path is None or _may_hold(self._resources, str(file.path), data):
                raise
            self._skipped.append(error)
            self.warnings.append(FileSkipped(str(error)))

    def _unwrap(self, document: Document) -> Iterator[KubeObject]:
        data = document.value
        try:
            if (items := items_of(data)) is not None:
                for index, item in enumerate(items):
                    yield from self._unwrap(document.child(item, "items", index))
            elif obj := self._resources.recognise(data):
                _refuse_unquoted(obj, self._resources)
                yield obj
            else:
                self.ignored.add(ignored_kind(data, self._resources))
        except FieldError as error:
            kind = data.get("kind")
            raise document.error(error, kind if isinstance(kind, str) else "") from None

    def _without_helm_templates(self, files: list[File]) -> list[File]:
        charts = {
            f.path.parent / "templates" for f in files if f.path and f.path.name == "Chart.yaml"
        }
        self.warnings += (HelmTemplates(str(folder)) for folder in charts)
        return [f for f in files if not f.path or charts.isdisjoint(f.path.parents)]


def _may_hold(resources: Resources, path: str, data: bytes) -> bool:
    """Whether a file that does not parse could be one of ours, by its path or by what it says."""
    ours = [resource for resource in resources.values() if resource is not NAMESPACE]
    text = data.replace(b"\0", b"").decode(errors="ignore").lower()
    kinds = set(re.findall(r"""\bkind["']?\s*:\s*["']?(\w+?)(?:list)?\b""", text))
    if kinds & {resource.kind.lower() for resource in ours}:
        return True
    if kinds - {"list"}:
        return False
    names = set(re.split(r"[^a-z]+", path.lower()))
    if any(names & {one.plural, one.kind.lower()} for one in ours) or names & {"csv", "csvs"}:
        return True
    return "apiversion" in text or "items" in text  # it was cut off before any kind


def _is_kustomization(file: File) -> bool:
    return file.place.lower().endswith(("kustomization.yaml", "kustomization.yml"))


def _is_object(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return "kind" in value or "apiVersion" in value or has_lost_its_kind(value)


def _refuse_unquoted(obj: KubeObject, resources: Resources) -> None:
    """Only the file shows that the number 4.1 was written as 4.10, so that is refused here."""
    for field in resources[obj.ref.kind].quoted:
        try:
            field.of(obj.data)
        except FieldError as error:
            if error.unquoted is not None:
                raise
