"""``filter_catalog``: what oc-mirror would make of a catalog."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from typing import Any

from resolver.mirrors.filtering import filtered_with_warnings
from resolver.mirrors.image_sets import ImageSet
from variables.model.catalog import Catalog


def filter_catalog(catalog: Catalog, config: Mapping[str, Any] | str | os.PathLike[str]) -> Catalog:
    """Apply an ImageSetConfiguration, given as parsed data or as a path.

    Of several catalogs in it, the one with this catalog's image or name counts. What oc-mirror
    lets through in silence is logged, and among the result's ``warnings``. Raises InputError
    where oc-mirror refuses.
    """
    image_set = ImageSet(config)
    wanted = image_set.filter_for(catalog, catalog.image, is_alone=True)
    if wanted is None:
        raise image_set.lacks([catalog.name])
    result = filtered_with_warnings(catalog, wanted, image_set.settings.place)
    for warning in result.warnings[len(catalog.warnings) :]:
        logging.getLogger("resolver").warning("warning: %s", warning)
    return result
