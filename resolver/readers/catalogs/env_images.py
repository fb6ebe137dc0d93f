"""The images that a CSV names only in environment variables, where no mirror looks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from resolver.common.errors import Path
from resolver.common.fields import Json
from resolver.readers.images.references import match_image

_DEPLOYMENTS = ("spec", "install", "spec", "deployments")


class EnvImage(NamedTuple):
    variable: str
    image: str
    path: Path


def unlisted_images(csv: Json) -> list[EnvImage]:
    """opm lists the containers' own images as related, besides those of ``spec.relatedImages``."""
    containers = [
        found
        for deployment, at in _items(csv, (), *_DEPLOYMENTS)
        for key in ("initContainers", "containers")
        for found in _items(deployment, at, "spec", "template", "spec", key)
    ]
    related = _items(csv, (), "spec", "relatedImages")
    listed = {_identity(str(one.get("image"))) for one, _ in (*containers, *related)}
    variables = (found for container, at in containers for found in _items(container, at, "env"))
    named = (EnvImage(str(one.get("name")), str(one.get("value")), at) for one, at in variables)
    return [one for one in named if _is_image(one) and _identity(one.image) not in listed]


def _is_image(env: EnvImage) -> bool:
    """``host:port`` reads like an image too, and a bare repository gets its tag at run time."""
    found = match_image(env.image)
    if not found or "/" not in env.image:
        return False
    return bool(found["digest"] or (found["tag"] and "IMAGE" in env.variable.upper()))


def _identity(image: str) -> str:
    """A digest identifies an image, whichever tag stands before it."""
    return image.partition("@")[2] or image


def _items(value: Any, at: Path, *keys: str) -> Iterator[tuple[Json, Path]]:
    """The mappings of a list, each with its path. What has another type is passed over."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    listed = enumerate(value) if isinstance(value, list) else ()
    return ((one, (*at, *keys, index)) for index, one in listed if isinstance(one, dict))
