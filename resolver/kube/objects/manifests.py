"""Loading Kubernetes objects from what kubectl, GitOps repositories and must-gather leave."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import msgspec

from resolver.common import fields
from resolver.common.errors import FieldError, InputError, Path
from resolver.common.fields import Json
from resolver.common.limits import TooLarge
from resolver.common.phrases import clip
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import acm, alongside, insights, policy_inputs, pruning
from resolver.kube.objects.cluster_version import require_one_cluster
from resolver.kube.objects.file_content import FileContent, WrongObject, placing
from resolver.kube.objects.objects import LABELS, KubeObject
from resolver.kube.objects.resources import (
    CSV,
    Resources,
    has_lost_its_kind,
    ignored_kind,
    items_of,
)
from resolver.readers.catalogs.catalog_files import PACKAGE_MANIFESTS
from resolver.readers.catalogs.saved import with_saved_blobs
from resolver.readers.documents import file_types
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.documents.text import Bulk, Sieve
from resolver.readers.transport.files import SMALL, File, ReadError
from resolver.readers.transport.location import Location
from variables.model.refs import Ref

Prune = Callable[[Json], Json]


class _Pruner:
    """Shrinks objects as they are read: a copied CSV to a trace, and the others by ``prune``."""

    def __init__(self, resources: Resources, prune: Prune) -> None:
        copies = Bulk(("olm.copiedFrom", "reason: Copied"), pruning.OF_A_COPY, _is_copy)
        self.sieve = Sieve(self._shrunk, copies)
        self._resources = resources
        self._prune = prune
        self._shared: dict[bytes, Any] = {}

    def kept(self, obj: KubeObject) -> KubeObject:
        is_copy = obj.ref.kind == CSV.kind and alongside.is_copy(obj)
        return KubeObject(obj.ref, self._trace(obj.data) if is_copy else self._prune(obj.data))

    def _shrunk(self, item: Any) -> Any:
        """An invalid item is left as it is, so that its error can be reported."""
        if _is_copy(item):
            return self._trace(item)
        with suppress(FieldError):
            if isinstance(item, dict) and item.get("kind") and items_of(item) is None:
                if acm.is_policy(item):
                    return item
                if self._resources.recognise(item):
                    return self._prune(item)
                return self._share({key: item.get(key) for key in ("apiVersion", "kind")})
        return item

    def _trace(self, copy: Json) -> Json:
        """The copies of one CSV differ only in their namespace, so they share the rest."""
        trace = pruning.fitted(copy, pruning.OF_A_COPY)
        metadata = trace.pop("metadata")
        shared = {key: self._share(value) for key, value in trace.items()}
        return shared | {"metadata": {key: self._share(value) for key, value in metadata.items()}}

    def _share(self, value: Any) -> Any:
        return self._shared.setdefault(msgspec.json.encode(value), value)


def _without_needless_copies(objects: Iterable[KubeObject]) -> list[KubeObject]:
    """Drop each copied CSV whose original is given, and lists the namespaces that it serves."""
    objects = list(objects)
    csvs = (obj for obj in objects if obj.ref.kind == CSV.kind)
    originals = {
        c.ref for c in csvs if not alongside.is_copy(c) and alongside.targets(c) is not None
    }

    def is_needless(obj: KubeObject) -> bool:
        is_copy = obj.ref.kind == CSV.kind and alongside.is_copy(obj)
        return is_copy and obj.ref._replace(namespace=alongside.home_of(obj)) in originals

    return [obj for obj in objects if not is_needless(obj)]


def _is_copy(item: Any) -> bool:
    """An item of a typed list may have no kind."""
    if isinstance(item, dict) and item.get("kind", CSV.kind) == CSV.kind:
        with suppress(FieldError):
            return ("kind" in item or _has_copy_label(item)) and alongside.is_copy(
                CSV.identify(item)
            )
    return False


def _has_copy_label(item: Json) -> bool:
    """``olm.operatorNamespace`` proves nothing here, because other kinds have it too."""
    return "olm.copiedFrom" in LABELS.or_default(item)


SNAPSHOT_TYPE = {"apiVersion": "opresolve", "kind": "Snapshot"}
SNAPSHOT_FORMAT = 1
_AS_SAVED = re.compile(rb'\{\s*"apiVersion":\s*"opresolve"')
"""How a snapshot begins."""


class DoubtedPart(NamedTuple):
    message: str
    policy: str
    content: Any


def _part_of(value: Any, path: Path) -> Any:
    """The value at a path, or at as much of it as leads into mappings and lists."""
    for key in path:
        if not (isinstance(value, list) or (isinstance(value, dict) and key in value)):
            break
        value = value[key]  # type: ignore[index]
    return value


class Manifests:
    """The objects of some resources, from locations or as data. An exact repeat is kept once."""

    def __init__(
        self,
        sources: Iterable[Location | list[Json]],
        resources: Resources,
        prune: Prune,
        *,
        keeps_documents: bool = False,
    ) -> None:
        self.documents: dict[Ref, Document] = {}
        """With ``keeps_documents``: where each object is first written."""
        self.doubted: list[DoubtedPart] = []
        """With ``keeps_documents``: the parts of policies that have got a warning."""
        self._keeps_documents = keeps_documents
        self.warnings: list[CodedWarning] = []
        self.ignored: set[str] = set()
        """The kinds that play no part."""
        self.empty: list[str] = []
        """The places that hold no object at all."""
        self.snapshots: list[Document] = []
        """The snapshots that were read. Their items are among ``objects``."""
        self._resources = resources
        self._pruner = _Pruner(resources, prune)
        found: dict[Ref, list[Json]] = {}
        contents: list[FileContent] = []
        for source in sources:
            contents += self._parsed(source) if isinstance(source, list) else self._contents(source)
        require_one_cluster((obj, one.place) for one in contents for obj in one.objects)
        for content in contents:
            self.ignored |= content.ignored
            self.snapshots += content.snapshots
            for ref, data in content.objects:
                if data not in found.setdefault(ref, []):
                    found[ref].append(data)
        objects = (KubeObject(ref, data) for ref, repeats in found.items() for data in repeats)
        self.objects = [obj.data for obj in _without_needless_copies(objects)]

    def _parsed(self, objects: list[Json]) -> list[FileContent]:
        content = FileContent("objects", None)
        self._unwrap(content.document({"kind": "List", "items": objects}), content)
        self._settle([content], content.place)
        return [content]

    def _contents(self, location: Location) -> list[FileContent]:
        """Errors wait until the end, because a Chart.yaml may come after its templates."""
        contents, charts, links = [], set(), []
        for file in location.files():
            if file.path and file.path.name == "Chart.yaml":
                charts.add(file.path.parent / "templates")
            if file.link and file_types.may_be_data(file):
                links.append(file)
            elif not file.link and file_types.is_data(file):
                contents.append(self._read(file))
        self.warnings += _unfollowed(links, [one.path for one in contents if one.path])
        for folder in map(str, charts):
            text = f"Skipped the Helm templates in {folder!r}; render them first."
            self.warnings.append(warning("input-skipped", text))
        contents = [one for one in contents if not one.path or charts.isdisjoint(one.path.parents)]
        contents.sort(key=lambda content: content.place)
        has_objects = any(content.has_objects for content in contents)
        for content in contents:
            if content.error and (content.may_hold_ours or not has_objects):
                raise content.error
            if content.error:
                error = clip(str(content.error), 400)
                text = f"Skipped a broken file that seems unrelated to operators: {error}"
                self.warnings.append(warning("input-skipped", text))
        self._settle(contents, location.place)
        self.warnings += _about_package_manifests(contents, location.place)
        if not has_objects and (other := next((one for one in contents if one.other), None)):
            place = location.place if other.path else other.other
            raise InputError(f"{place}: no Kubernetes objects found; expected apiVersion and kind")
        if not has_objects:  # this is what a pipe gives when the kubectl before it has failed
            self.empty.append(location.place)
            text = f"{location.place!r} has no objects in it."
            self.warnings.append(warning("input-empty", text))
        return contents

    def _read(self, file: File) -> FileContent:
        content = FileContent(file.place, file.path)
        try:
            is_snapshot = file.is_rereadable and _AS_SAVED.match(file.head(64))
            read = with_saved_blobs if is_snapshot else documents_in
            for document in read(file, self._pruner.sieve):
                if _is_object(document.value):
                    content.has_objects = True
                    if file.path and _is_kindless(document.value):
                        content.kindless.append(document)
                    else:
                        self._unwrap(document, content)
                elif policy_inputs.is_raw(document.value):
                    content.has_objects = True
                    policy = policy_inputs.policy_of(f"of {file.place}", document.value)
                    self._unwrap(document.replaced(policy), content)
                elif file.path and file.path.name == insights.OPERATORS_FILE:
                    content.operators.append(document.value)
                elif _is_kustomization(file):  # its kind is optional
                    content.has_objects = True
                    content.ignored.add("Kustomization")
                elif document.value != {}:
                    content.other = content.other or str(document.place())
        except ReadError:
            raise
        except InputError as error:
            content.error = error
            if file.path and file.is_rereadable and not isinstance(error, WrongObject | TooLarge):
                data = file.head(SMALL)
                if len(data) < SMALL:
                    content.may_hold_ours = _may_hold(self._resources, str(file.path), data)
        return content

    def _settle(self, contents: list[FileContent], place: str) -> None:
        """Read what has no kind or no name, if the other files explain it. The rest is an error."""
        self.warnings += insights.settle(contents, place, self._unwrap)
        for content in contents:
            for document in content.kindless:
                self._unwrap(document, content)
        self.warnings += policy_inputs.settle(contents, self._unwrap)
        for content in contents:
            for document in content.nameless:
                with placing(document):
                    self._resources.recognise(document.value)

    def _unwrap(self, document: Document, content: FileContent) -> None:
        data = document.value
        with placing(document):
            if SNAPSHOT_TYPE.items() <= data.items():
                _require_known_format(data)
                content.snapshots.append(document)
                data = {"kind": "List", "items": data.get("items")}
            if (items := items_of(data)) is not None:
                for index, item in enumerate(items):
                    self._unwrap(document.child(item, "items", index), content)
            elif acm.is_policy(data):
                self._unwrap_policy(document, content)
            elif policy_inputs.is_generator(data):
                content.ignored.add(data["kind"])
                content.generators.append(document)
            elif policy_inputs.is_nameless(data) and self._is_ours(data):
                content.nameless.append(document)
            elif obj := self._resources.recognise(data):
                _refuse_unquoted(obj, self._resources)
                content.objects.append(self._pruner.kept(obj))
                if self._keeps_documents:
                    self.documents.setdefault(obj.ref, document)
            else:
                content.ignored.add(ignored_kind(data, self._resources))

    def _is_ours(self, nameless: Json) -> bool:
        """Raises FieldError."""
        named = nameless | {"metadata": {"name": "-", "labels": LABELS.or_default(nameless)}}
        return bool(nameless.get("kind") and self._resources.recognise(named))

    def _unwrap_policy(self, document: Document, content: FileContent) -> None:
        content.ignored.add(document.value["kind"])
        for one in acm.content_of(document.value):
            if isinstance(one, acm.Enclosed):
                self._unwrap(document.child(one.data, *one.path), content)
            else:
                self.warnings.append(one.warning._replace(place=document.place(*one.path)))
                if self._keeps_documents:
                    content_there = _part_of(document.value, one.path)
                    self.doubted.append(DoubtedPart(one.warning.message, one.policy, content_there))


def _about_package_manifests(contents: list[FileContent], place: str) -> Iterator[CodedWarning]:
    """A whole dump may have them too, so they matter only if they were given by themselves."""
    has_any = any("PackageManifest" in one.ignored for one in contents)
    if has_any and not any(one.objects for one in contents):
        yield warning("input-skipped", f"{place} was skipped: {PACKAGE_MANIFESTS}.")


def _unfollowed(links: list[File], read: list[PurePosixPath]) -> Iterator[CodedWarning]:
    """The links of an archive that lead to no file that was read, and to no folder of one."""
    reached = {*read, *(folder for path in read for folder in path.parents)}
    reached.update(link.path for link in links if link.path and link.link in reached)
    for one in (one for one in links if one.link not in reached):
        yield warning(
            "input-skipped",
            f"{one.place} is a link to {one.link}, which is not among the archive's objects, so "
            "what it holds is missing.",
        )


def _require_known_format(snapshot: Json) -> None:
    version = fields.integer(snapshot, "formatVersion")
    if not 1 <= version <= SNAPSHOT_FORMAT:
        problem = f"is {version}, and this opresolve reads up to {SNAPSHOT_FORMAT}; use a later one"
        raise FieldError(("formatVersion",), problem)
    if snapshot.get("items") is None:
        raise FieldError(("items",), "is missing")


def _may_hold(resources: Resources, path: str, data: bytes) -> bool:
    """Whether a file that does not parse could be one of ours, by its path or by what it says."""
    ours = [resource for resource in resources.values() if resource.group]
    text = data.replace(b"\0", b"").decode(errors="ignore").lower()
    kinds = set(re.findall(r"""\bkind["']?\s*:\s*["']?(\w+?)(?:list)?\b""", text))
    if kinds & {"operatorpolicy", "policygenerator", *(resource.kind.lower() for resource in ours)}:
        return True
    if kinds - {"list"}:
        return False
    names = set(re.split(r"[^a-z]+", path.lower()))
    if any(names & {one.plural, one.kind.lower()} for one in ours) or names & {"csv", "csvs"}:
        return True
    return "apiversion" in text or "items" in text  # the file was cut off before any kind


def _is_kustomization(file: File) -> bool:
    return file.place.lower().endswith(("kustomization.yaml", "kustomization.yml"))


def _is_object(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return "kind" in value or "apiVersion" in value or has_lost_its_kind(value)


def _is_kindless(data: Json) -> bool:
    """A list without a kind is truncated, wherever it is."""
    return not data.get("kind") and "items" not in data and has_lost_its_kind(data)


def _refuse_unquoted(obj: KubeObject, resources: Resources) -> None:
    """Refuse a number in place of text. Only the file shows that 4.1 was written as 4.10."""
    for quoted in resources[obj.ref.kind].quoted:
        try:
            quoted.of(obj.data)
        except FieldError as error:
            if error.unquoted is not None:
                raise
