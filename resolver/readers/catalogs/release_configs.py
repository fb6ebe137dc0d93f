"""``release-config.yaml``: where a community operator's author puts a bundle."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.readers.documents.parsing import Document
from variables.model.catalog import Place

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
