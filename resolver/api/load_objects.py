"""``load_objects``."""

from __future__ import annotations

import logging
import os
from typing import Any

from resolver.explain.warnings import worded
from resolver.input import limits
from resolver.kinds.registry import RESOURCES
from resolver.kube.manifests import Manifests
from resolver.locations.locate import locate
from resolver.locations.location import Access


def load_objects(
    *paths: str | os.PathLike[str], max_size: int = limits.MAX_SIZE
) -> list[dict[str, Any]]:
    """Read Kubernetes objects from files, folders, archives, URLs or ``-`` (standard input).

    Lists are unwrapped, kinds that play no part are left out, and an exact repeat is returned
    once. A copied CSV is left out too or, if its original is absent, cut down to what it shows
    of that. ``max_size`` bounds one document, in bytes. What was skipped is logged. Raises
    InputError.
    """
    found = Manifests((locate(path, Access(max_size)) for path in paths), RESOURCES, dict)
    for warning in worded(found.warnings):
        logging.getLogger("resolver").warning("warning: %s", warning)
    return found.objects
