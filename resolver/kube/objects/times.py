"""When objects last changed, by their own timestamps. An unreadable one counts as absent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime

from resolver.kube.objects import objects
from resolver.kube.objects.alongside import is_copy
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import CREATED, KubeObject
from resolver.kube.objects.pruning import pruned
from resolver.kube.objects.resources import CSV

Times = Iterable[datetime | None]

CHANGED = objects.time("lastTransitionTime")
"""Of one condition."""

_WRITES = objects.mappings("metadata", "managedFields")
_WRITTEN = objects.time("time")
_CONDITIONS = objects.mappings("status", "conditions")

# Other times, such as that of a certificate's rotation, may lie in the future.
_PAST = {
    key: objects.time(key)
    for key in (
        *("creationTimestamp", "time", "lastTransitionTime", "lastUpdateTime", "lastUpdated"),
        *("startTime", "lastConnect", "createdAt", "latestImageRegistryPoll", "lastUnpacked"),
    )
}


def latest(times: Times) -> datetime | None:
    return max(filter(None, times), default=None)


def newest_in(inventory: Inventory) -> datetime | None:
    """The newest timestamp of all the objects, among the fields that every way of reading keeps."""
    every = inventory.objects()
    originals = (obj for obj in every if not (obj.ref.kind == CSV.kind and is_copy(obj)))
    kept = (pruned(obj.data | {"spec": None}) for obj in originals)
    return latest(time for data in kept for time in within([data["metadata"], data.get("status")]))


def within(value: object) -> Iterator[datetime | None]:
    """Every time that is recorded in a part of an object."""
    pending = [value]
    for one in pending:
        if isinstance(one, dict):
            yield from (_PAST[key].or_default(one) for key in _PAST.keys() & one.keys())
            pending += one.values()
        elif isinstance(one, list):
            pending += one


def edits_of(obj: KubeObject) -> list[datetime | None]:
    """When anyone has last written anything but the status. kubectl leaves that out of a dump."""
    writes = (one for one in _WRITES.or_default(obj.data) if not one.get("subresource"))
    return list(map(_WRITTEN.or_default, writes))


def changes_of(obj: KubeObject) -> list[datetime | None]:
    """When the object was created or edited, and when each of its conditions changed."""
    conditions = map(CHANGED.or_default, _CONDITIONS.or_default(obj.data))
    return [CREATED.or_default(obj.data), *edits_of(obj), *conditions]
