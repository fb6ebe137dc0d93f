"""What has changed since an earlier Status."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from resolver.api.inputs.sources import PathOrUrl
from resolver.common.errors import InputError
from resolver.common.statuses import ClusterStatus, OperatorStatus, Status, StatusChange
from resolver.readers.documents.settings import read_settings

Earlier = Status | Mapping[str, Any] | PathOrUrl

# A message is left out, because it may tell for how long something has been so.
_OF_AN_OPERATOR = {
    "state", "version", "channel", "catalog", "approval", "next", "target", "hops", "latest",
    "support_ends", "codes",
}  # fmt: skip


def read_earlier(source: Earlier) -> Status:
    """Raises InputError."""
    if isinstance(source, Status):
        earlier, place = source, "since"
    else:
        file = read_settings(source, Status, "since", keeps_nulls=True)
        earlier, place = file.value, file.place
    if earlier.changes is not None:
        raise InputError(f"{place}: it has only changes itself; save a run without --since")
    return earlier


class Comparison(NamedTuple):
    changes: list[StatusChange]
    changed: list[OperatorStatus]
    unchanged: list[OperatorStatus]


def since(
    earlier: Status,
    clusters: Sequence[ClusterStatus],
    operators: Sequence[OperatorStatus],
    is_shown: Callable[[OperatorStatus], bool],
) -> Comparison:
    """A change counts if the operator would have been shown, or is.

    Nothing is known to be gone from a cluster that cannot be read. Of one that could not be read
    then, only what needs attention is news.
    """
    found = Comparison(list(_of_clusters(earlier.clusters, clusters)), [], [])
    readable = {one.name for one in clusters if not one.error}
    unknown = {one.name for one in earlier.clusters if one.error}
    old = _by_identity([one for one in earlier.operators if one.cluster in readable])
    new = _by_identity(operators)
    for identity in {**new, **old}:
        for before, after in zip_longest(old[identity], new[identity]):
            if not any(is_shown(one) for one in (before, after) if one):
                continue
            is_news = not (after and after.cluster in unknown and not after.needs_attention)
            if is_news and (change := _of_operator(before, after)):
                found.changes.append(change)
                found.changed.extend([after] if after else [])
            else:
                found.unchanged.append(after)
    return found


def _by_identity(rows: Sequence[OperatorStatus]) -> defaultdict[object, list[OperatorStatus]]:
    found = defaultdict[object, list[OperatorStatus]](list)
    for row in rows:
        found[row.identity].append(row)
    return found


def _of_clusters(
    earlier: Sequence[ClusterStatus], now: Sequence[ClusterStatus]
) -> Iterator[StatusChange]:
    def fields(one: ClusterStatus) -> dict[str, Any]:
        codes = sorted({problem.code for problem in one.problems})
        return {
            "readable": not one.error,
            "openshiftVersion": one.openshift_version,
            "codes": codes,
        }

    old, new = ({one.name: fields(one) for one in some} for some in (earlier, now))
    for name in {**new, **old}:
        before, after = old.get(name), new.get(name)
        if before and after and before["readable"] != after["readable"]:
            before, after = {"readable": before["readable"]}, {"readable": after["readable"]}
        if difference := _difference(before, after):
            yield StatusChange(cluster=name, **difference)


def _of_operator(
    before: OperatorStatus | None, after: OperatorStatus | None
) -> StatusChange | None:
    one = after or before
    assert one
    old, new = (
        row.model_dump(mode="json", include=_OF_AN_OPERATOR) if row else None
        for row in (before, after)
    )
    if not (difference := _difference(old, new)):
        return None
    return StatusChange(
        cluster=one.cluster,
        namespace=one.namespace,
        package=one.package,
        machine=one.machine,
        **difference,
    )


def _difference(old: dict[str, Any] | None, new: dict[str, Any] | None) -> dict[str, Any] | None:
    if old is None or new is None:
        return {"change": "removed" if old else "added", "before": old or {}, "after": new or {}}
    keys = [key for key in new if old[key] != new[key]]
    before, after = ({key: side[key] for key in keys} for side in (old, new))
    return {"change": "changed", "before": before, "after": after} if keys else None
