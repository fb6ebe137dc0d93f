"""Our own annotations, for the kinds of request that have no field for a range or for force."""

from __future__ import annotations

from resolver.kube import objects
from resolver.kube.objects import ANNOTATIONS, KubeObject
from resolver.kube.reading import Reader
from resolver.results.warnings import NotForced

FORCE_ANNOTATION = objects.anything(*ANNOTATIONS, "opresolve/force")
RANGE_ANNOTATION = objects.version_range(*ANNOTATIONS, "opresolve/version")

_ALL = objects.mapping(*ANNOTATIONS)


def is_forced_by_annotation(reader: Reader, obj: KubeObject) -> bool:
    value = reader.get(obj, FORCE_ANNOTATION)
    if value not in (None, "true", "false"):
        reader.warnings.append(NotForced(obj.ref, FORCE_ANNOTATION.path[-1], value))
    return bool(value == "true")


def our_annotations(obj: KubeObject) -> list[str]:
    return sorted(
        key for key in map(str, _ALL.or_default(obj.data)) if key.startswith("opresolve/")
    )
