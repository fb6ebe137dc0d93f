"""What opm refuses in a single blob, although a resolver can do without it."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from functools import lru_cache
from types import GenericAlias
from typing import Any

from msgspec import ValidationError, convert, defstruct

from resolver.common.fields import Json
from resolver.readers.images.references import is_image


def _struct(*texts: str, **others: Any) -> Any:
    """The type of a Go struct, with these text fields and these others. Any may be null."""
    types = dict.fromkeys(texts, str) | others
    return defstruct("GoStruct", [(key, t | None, None) for key, t in types.items()], gc=False)


def _list(item: Any) -> GenericAlias:
    return GenericAlias(list, item | None)


_LABELS = dict[str, str | None]
_LINK, _GVK = _struct("name", "url"), _struct("group", "version", "kind")
_DESCRIPTORS = _list(_struct("path", "displayName", "description"))
_API = _struct(
    *("name", "group", "version", "kind", "displayName", "description"),
    **dict.fromkeys(("specDescriptors", "statusDescriptors", "actionDescriptors"), _DESCRIPTORS),
    resources=_list(_GVK),
)
_APIS = _struct(owned=_list(_API), required=_list(_API))
_CSV_METADATA = _struct(
    *("description", "displayName", "maturity", "minKubeVersion"),
    annotations=_LABELS,
    apiServiceDefinitions=_APIS,
    crdDescriptions=_APIS,
    installModes=_list(_struct("type", supported=bool)),
    keywords=_list(str),
    labels=_LABELS,
    links=_list(_LINK),
    maintainers=_list(_struct("name", "email")),
    nativeAPIs=_list(_GVK),
    provider=_LINK,
)
_PROPERTIES = {
    "olm.gvk.required": _GVK,
    "olm.package.required": _struct("packageName", "versionRange"),
    "olm.csv.metadata": _CSV_METADATA,
    "olm.channel": _struct("channelName"),
}
_TYPES, _ICON = _list(_struct("type")), _struct("base64data", "mediatype")
_SCHEMAS = {
    "olm.package": _struct("name", "package", "description", properties=_TYPES, icon=_ICON),
    "olm.channel": _struct("name", "package", properties=_TYPES),
}
_ANY_SCHEMA = _struct("name", "package")
_BUNDLE = _struct(relatedImages=_list(_struct("name", "image")))

_is_related_image = lru_cache(maxsize=256)(is_image)  # neighbouring releases share most images


def is_base64(text: str) -> bool:
    try:
        base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        return False
    return True


def blob_faults(blob: Json) -> Iterator[str]:
    """What opm refuses in a blob of any schema but olm.bundle."""
    try:
        icon = getattr(convert(blob, _SCHEMAS.get(blob["schema"], _ANY_SCHEMA)), "icon", None)
        if icon and not is_base64(icon.base64data or ""):
            yield "its icon.base64data is not base64"
    except ValidationError as error:
        yield _described(error, "")


def check_related_images(blob: Json) -> tuple[list[str], list[str]]:
    """The related images that are no image references, and what opm refuses: not an empty one."""
    try:
        images = [one.image or "" for one in convert(blob, _BUNDLE).relatedImages or () if one]
    except ValidationError as error:
        return [], [_described(error, "")]
    bad = [image for image in images if not _is_related_image(image)]
    return bad, [f"its related image {image!r} is not an image reference" for image in bad if image]


def property_faults(kind: str, value: Any) -> Iterator[str]:
    """What opm refuses in the property types of which BundleReader reads only a part."""
    try:
        if value is not None and kind in _PROPERTIES:
            convert(value, _PROPERTIES[kind])
    except ValidationError as error:
        yield _described(error, kind)


def _described(error: ValidationError, kind: str) -> str:
    problem, _, path = str(error).replace("`", "").partition(" - at $")
    problem = problem.replace(" | null", "").replace("Expected", "expected")
    subject = f"{kind}{path}".removeprefix(".").replace("[...]", "")
    return f"its {subject} has the wrong type: {problem}"
