"""Where each kind of request keeps its settings, for code that has to change them."""

from __future__ import annotations

from typing import Any, NamedTuple

from resolver import edits
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.extensions import CATALOG
from resolver.kinds.faults import FORCE_ANNOTATION, VERSION_ANNOTATION

_ANNOTATIONS = ("metadata", "annotations")


class Layout(NamedTuple):
    """The path of each field; empty if the kind has no such field."""

    force: tuple[str, ...]
    forced: str
    package: tuple[str, ...] = ()
    channel: tuple[str, ...] = ()
    range: tuple[str, ...] = ()

    def set_channel(self, name: str | None) -> Json:
        value: Any = [name] if name and self.channel[-1] == "channels" else name
        return edits.nested(self.channel, value)

    def set_range(self, text: str | None) -> Json:
        return edits.nested(self.range, text)

    def set_force(self) -> Json:
        return edits.nested(self.force, self.forced)


LAYOUTS = {
    registry.SUBSCRIPTION: Layout(
        (*_ANNOTATIONS, FORCE_ANNOTATION),
        "true",
        ("spec", "name"),
        ("spec", "channel"),
        (*_ANNOTATIONS, VERSION_ANNOTATION),
    ),
    registry.EXTENSION: Layout(
        (*CATALOG, "upgradeConstraintPolicy"),
        "SelfCertified",
        (*CATALOG, "packageName"),
        (*CATALOG, "channels"),
        (*CATALOG, "version"),
    ),
    registry.OPERATOR: Layout(
        ("spec", "upgradeConstraintPolicy"),
        "Ignore",
        ("spec", "packageName"),
        ("spec", "channel"),
        ("spec", "version"),
    ),
    registry.BUNDLE_DEPLOYMENT: Layout((*_ANNOTATIONS, FORCE_ANNOTATION), "true"),
}


def subscription(namespace: str, package: str, source: str, source_namespace: str) -> Json:
    return {
        "apiVersion": registry.KINDS[registry.SUBSCRIPTION].api_version,
        "kind": registry.SUBSCRIPTION,
        "metadata": {"name": package, "namespace": namespace},
        "spec": {"name": package, "source": source, "sourceNamespace": source_namespace},
    }
