"""``--image-set``: the catalogs as oc-mirror would leave them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from resolver.api.inputs.filtering import filtered_with_warnings
from resolver.api.inputs.image_sets import ImageSet
from variables.model.catalog import Catalog


def as_mirrored(path: str, catalogs: Sequence[Catalog], images: Mapping[str, str]) -> list[Catalog]:
    """``images`` are those that the cluster has for catalogs, by name."""
    image_set, is_alone = ImageSet(path), len(catalogs) == 1
    place, found = image_set.settings.place, []
    filters = [
        image_set.filter_for(c, c.image or images.get(c.name, ""), is_alone=is_alone)
        for c in catalogs
    ]
    if not any(filters):
        raise image_set.lacks([catalog.name for catalog in catalogs] or ["given"])
    for catalog, wanted in zip(catalogs, filters, strict=True):
        note = f"{place} does not mirror catalog {catalog.name}, which is used whole all the same."
        whole = replace(catalog, warnings=(*catalog.warnings, note))
        found.append(filtered_with_warnings(catalog, wanted, place) if wanted else whole)
    return found
