"""``plan_platform``: the way through an upgrade of OpenShift."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Unpack

from resolver.input.options import Options
from resolver.kinds.registry import context_of
from resolver.kube.catalog_objects import checked
from resolver.kube.inventory import Objects
from resolver.platform.result import platform_result
from resolver.platform.upgrade import Supply, Upgrade
from resolver.platform.versions import in_order
from resolver.results.models import PlatformPlan
from resolver.timing.lateness import whole
from variables.model.catalog import Catalog


def plan_platform(
    catalogs: Mapping[str, Iterable[Catalog]], objects: Objects, **options: Unpack[Options]
) -> PlatformPlan:
    """Find the fewest channel changes, and then the fewest moves, that let OpenShift upgrade.

    ``catalogs`` maps each minor, from the present one to the target, to its catalogs. Any channel
    may be used, unless ``switch_channels`` narrows them. An operator that cannot make it is a
    conflict, and the others are still planned. Raises InputError and Timeout.
    """
    if not isinstance(catalogs, Mapping):
        raise TypeError("catalogs must map each minor version of OpenShift to its catalogs")
    (present, first), *others = in_order(catalogs).items()
    context = context_of(catalogs[first], objects, options)
    later = {minor: Supply(checked(catalogs[key])) for minor, key in others}
    return whole(platform_result(Upgrade(context, present, later)), context.settings.deadline)
