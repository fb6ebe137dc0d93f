"""``load_objects``."""

from __future__ import annotations

import os
from typing import Any

from resolver.input import limits
from resolver.kinds.registry import RESOURCES
from resolver.kube.manifests import objects_at
from resolver.locations.locate import locate
from resolver.locations.location import Access


def load_objects(
    *paths: str | os.PathLike[str], max_size: int = limits.MAX_SIZE
) -> list[dict[str, Any]]:
    """Read Kubernetes objects from files, folders, archives, URLs or ``-`` (standard input).

    Lists are unwrapped, kinds that play no part are left out, and an exact repeat is returned
    once. ``max_size`` bounds each file once expanded, in bytes. Raises InputError.
    """
    return objects_at((locate(path, Access(max_size)) for path in paths), RESOURCES)
