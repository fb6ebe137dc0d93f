"""``annotate_crd``."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from resolver.common.errors import FieldError, InputError
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import alongside
from resolver.kube.objects.inventory import Inventory, Objects
from resolver.kube.objects.resources import CSV


def annotate_crd(
    crd: Mapping[str, Any], csv: Mapping[str, Any], objects: Objects
) -> dict[str, Any]:
    """A copy of the CRD with an installed-alongside entry for ``csv``, to apply with that CSV.

    Entries whose CSV is not among ``objects``, or is a copy, are pruned. Raises InputError.
    """
    try:
        return alongside.annotated(
            dict(crd), CSV.identify(dict(csv)).ref, Inventory(objects, RESOURCES)
        )
    except FieldError as error:
        raise InputError(f"annotate_crd: {error}") from None
