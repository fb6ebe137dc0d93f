"""What opm refuses in a single blob, although a resolver can do without it."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct, ValidationError, convert

from resolver.common.fields import Json

_PATH_PART = r"[a-z0-9]++(?:(?:\.|__?|-+)[a-z0-9]++)*+"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_HOST = rf"(?=[^/]*[.:])(?:{_LABEL}(?:\.{_LABEL})*+|\[[0-9A-Fa-f:]+\])(?::\d+)?"
_IMAGE = re.compile(
    rf"(?![0-9a-f]{{64}}\Z)(?P<name>(?:{_HOST}/)?{_PATH_PART}(?:/{_PATH_PART})*+)"
    r"(?::\w[\w.-]{0,127})?"
    r"(?:@(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}))?",
    re.ASCII,
)
_LONGEST_NAME = 255

# Go's decoder takes null for a value of any type.
_Text = str | None
_Texts = list[_Text] | None


class _Shape(Struct, rename="camel", gc=False):
    pass


class _Named(_Shape):
    name: _Text = None


class _Link(_Named):
    url: _Text = None


class _Maintainer(_Named):
    email: _Text = None


class _Api(_Shape):
    group: _Text = None
    version: _Text = None
    kind: _Text = None


class _Descriptor(_Shape):
    path: _Text = None
    display_name: _Text = None
    description: _Text = None


class _ApiDescription(_Api):
    name: _Text = None
    display_name: _Text = None
    description: _Text = None
    resources: list[_Api | None] | None = None
    spec_descriptors: list[_Descriptor | None] | None = None
    status_descriptors: list[_Descriptor | None] | None = None
    action_descriptors: list[_Descriptor | None] | None = None


class _ApiDescriptions(_Shape):
    owned: list[_ApiDescription | None] | None = None
    required: list[_ApiDescription | None] | None = None


class _InstallMode(_Shape):
    type: _Text = None
    supported: bool | None = None


class _CsvMetadata(_Shape):
    annotations: dict[str, _Text] | None = None
    api_service_definitions: _ApiDescriptions | None = None
    crd_descriptions: _ApiDescriptions | None = None
    description: _Text = None
    display_name: _Text = None
    install_modes: list[_InstallMode | None] | None = None
    keywords: _Texts = None
    labels: dict[str, _Text] | None = None
    links: list[_Link | None] | None = None
    maintainers: list[_Maintainer | None] | None = None
    maturity: _Text = None
    min_kube_version: _Text = None
    nativeAPIs: list[_Api | None] | None = None
    provider: _Link | None = None


class _NeedsPackage(_Shape):
    package_name: _Text = None
    version_range: _Text = None


class _ChannelName(_Shape):
    channel_name: _Text = None


class _Property(_Shape):
    type: _Text = None


class _Icon(_Shape):
    base64data: _Text = None
    mediatype: _Text = None


class _RelatedImage(_Named):
    image: _Text = None


class _Blob(_Named):
    package: _Text = None


class _Channel(_Blob):
    properties: list[_Property | None] | None = None


class _Package(_Channel):
    description: _Text = None
    icon: _Icon | None = None


class _Bundle(_Shape):
    related_images: list[_RelatedImage | None] | None = None


_PROPERTIES: dict[str, type[_Shape]] = {
    "olm.gvk.required": _Api,
    "olm.package.required": _NeedsPackage,
    "olm.csv.metadata": _CsvMetadata,
    "olm.channel": _ChannelName,
}
_SCHEMAS: dict[str, type[_Shape]] = {"olm.package": _Package, "olm.channel": _Channel}


def is_image(text: str) -> bool:
    found = _IMAGE.fullmatch(text) if len(text) < 4 * _LONGEST_NAME else None
    return found is not None and len(found["name"]) <= _LONGEST_NAME


_is_related_image = lru_cache(maxsize=256)(is_image)  # neighbouring releases share most


def is_base64(text: str) -> bool:
    try:
        base64.b64decode(text.replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        return False
    return True


def blob_faults(blob: Json) -> Iterator[str]:
    """For any schema but olm.bundle."""
    try:
        shaped = convert(blob, _SCHEMAS.get(blob["schema"], _Blob))
    except ValidationError as error:
        yield _told(error, "")
        return
    icon = shaped.icon if isinstance(shaped, _Package) else None
    if icon and not is_base64(icon.base64data or ""):
        yield "its icon.base64data is not base64"


def related_image_faults(blob: Json) -> Iterator[str]:
    try:
        images = [one.image for one in convert(blob, _Bundle).related_images or () if one]
    except ValidationError as error:
        yield _told(error, "")
        return
    for image in images:
        if image and not _is_related_image(image):
            yield f"its related image {image!r} is not an image reference"


def property_faults(kind: str, value: Any) -> Iterator[str]:
    """For the types that are not read whole on the way to a Bundle."""
    try:
        if value is not None and kind in _PROPERTIES:
            convert(value, _PROPERTIES[kind])
    except ValidationError as error:
        yield _told(error, kind)


def _told(error: ValidationError, kind: str) -> str:
    problem, _, path = str(error).replace("`", "").partition(" - at $")
    problem = problem.replace(" | null", "").replace("Expected", "expected")
    subject = f"{kind}{path}".removeprefix(".").replace("[...]", "")
    return f"its {subject} has the wrong type: {problem}"
