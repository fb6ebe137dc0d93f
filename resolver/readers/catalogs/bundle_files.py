"""The files of a registry+v1 bundle: its manifests, its release-config.yaml and its ci.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError, Path
from resolver.common.fields import Json
from resolver.readers.catalogs.cache import Cache
from resolver.readers.documents.parsing import Document, documents
from resolver.readers.transport.files import File
from variables.model.catalog import Place

_KINDS = ("ClusterServiceVersion", "CustomResourceDefinition")
_BULK = {"schema", "validation", "install", "icon", "description", "alm-examples"}
_SIDES = {"owned": "olm.gvk", "required": "olm.gvk.required"}


def manifests_in(file: File, cache: Cache | None) -> list[Document]:
    """A file's CSVs and CRDs, without their bulk. As in opm, what does not parse is skipped."""
    data = file.read()

    def parsed() -> list[Document]:
        try:
            found = list(documents(data, file.place))
        except InputError:
            return []
        return [d for d in found if isinstance(d.value, dict) and d.value.get("kind") in _KINDS]

    def locate(index: int, path: Path) -> tuple[Place, str | None]:
        return parsed()[index].locate(path)  # only an error needs it

    key = cache.key(data, b"manifests") if cache else ""
    values = cache.read(key) if cache else None
    if values is None:
        values = (_without_bulk(document.value) for document in parsed())
        values = cache.keeping(key, values) if cache else values
    return [Document(value, partial(locate, index)) for index, value in enumerate(values)]


def _without_bulk(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_bulk(item) for key, item in value.items() if key not in _BULK}
    return list(map(_without_bulk, value)) if isinstance(value, list) else value


def csv_properties(csv: Json, owned_crds: bool = True) -> Iterator[Json]:
    """The APIs that a CSV owns and requires, each once."""
    seen = []
    for section in ("customresourcedefinitions", "apiservicedefinitions"):
        is_crd = section == "customresourcedefinitions"
        for side, kind in _SIDES.items():
            if is_crd and side == "owned" and not owned_crds:
                continue
            for index, item in enumerate(fields.mappings(csv, "spec", section, side)):
                at = ("spec", section, side, index)
                group, name = (fields.text(item, key, at=at) for key in ("group", "name"))
                version, api = (fields.text(item, key, at=at) for key in ("version", "kind"))
                group = name.partition(".")[2] if is_crd else group
                found = api_property(kind, group, version, api)
                if found not in seen:
                    seen.append(found)
                    yield found


def provided_by_crd(crd: Json) -> Iterator[Json]:
    """Every version, whether it is served or not."""
    group, kind = fields.text(crd, "spec", "group"), fields.text(crd, "spec", "names", "kind")
    versions = [item.get("name") for item in fields.mappings(crd, "spec", "versions")]
    for version in filter(None, [*versions, fields.text(crd, "spec", "version")]):
        yield api_property("olm.gvk", group, version, kind)


def api_property(type_: str, group: str, version: Any, kind: str) -> Json:
    return {"type": type_, "value": {"group": group, "kind": kind, "version": version}}


NAME = "release-config.yaml"

_ARCHETYPES = ("Candidate", "Fast", "Stable")


class Placement(NamedTuple):
    channels: list[str]
    edges: Json
    """As an entry of each of those channels has them."""
    place: Place
    template: str = ""
    """The name of the template's file, if it is for only one."""

    @property
    def archetypes(self) -> list[str]:
        """For a semver template, these stand in the place of channels."""
        return [name.lower() for name in self.channels if name in _ARCHETYPES]


def placements_in(document: Document, bundle: str) -> Iterator[Placement]:
    """Raises InputError."""
    try:
        for index, item in enumerate(fields.mappings(document.value, "catalog_templates")):
            at = ("catalog_templates", index)
            edges = {
                "name": bundle,
                "replaces": fields.text(item, "replaces", at=at),
                "skips": fields.texts(item, "skips", at=at),
                "skipRange": fields.text(item, "skipRange", at=at),
            }
            template = fields.text(item, "template_name", at=at)
            yield Placement(
                fields.texts(item, "channels", at=at), edges, document.place(*at), template
            )
    except FieldError as error:
        raise document.error(error) from None


def catalogs_by_template(ci: Document) -> dict[str, list[str]]:
    """From a ci.yaml: the catalogs, such as ``v4.18``, that are rendered from each template."""
    at = ("fbc", "catalog_mapping")
    try:
        return {
            fields.text(item, "template_name", at=(*at, index)): fields.texts(
                item, "catalog_names", at=(*at, index)
            )
            for index, item in enumerate(fields.mappings(ci.value, *at))
        }
    except FieldError as error:
        raise ci.error(error) from None
