"""The CRDs that a move leaves behind. OLM v1 deletes them with their objects; OLM v0 does not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from variables.model.bundles import Bundle, Crd, Entry, Installed
from variables.model.candidates import FromCatalogs
from variables.model.moves import OneStep
from variables.model.requests import Request
from variables.model.scope import Scope


class DataLoss(NamedTuple):
    """A hop with which OLM v1 deletes CRDs."""

    old: Bundle
    new: Bundle
    crds: tuple[Crd, ...]


def crds_of(entry: Entry) -> set[Crd]:
    known = entry.crds if isinstance(entry, Installed) else ()
    return {*known, *(api.crd for api in entry.bundle.apis)}


def dropped_crds(old: Entry, new: Entry) -> tuple[Crd, ...]:
    """The CRDs that ``old`` has and ``new`` lacks. Unknown, so none, unless a catalog lists it."""
    return tuple(sorted(crds_of(old) - crds_of(new))) if new.catalog else ()


def losses(scope: Scope, way: Iterable[Entry]) -> Iterator[DataLoss]:
    """The data losses on the hops from each entry to the next."""
    for old, new in pairwise(way) if scope.namespace is None else ():
        if crds := dropped_crds(old, new) or _no_longer_shipped(scope, old.bundle, new.bundle):
            yield DataLoss(old.bundle, new.bundle, crds)


def _no_longer_shipped(scope: Scope, old: Bundle, new: Bundle) -> tuple[Crd, ...]:
    """By the manifests, which also show a new plural, and a CRD that has no ``olm.gvk``."""
    before, after = scope.manifests_of(old), scope.manifests_of(new)
    if not (before and after and after.is_whole):
        return ()
    gone = {crd.name for crd in before.crds} - {crd.name for crd in after.crds}
    parts = (name.partition(".") for name in sorted(gone))
    return tuple(Crd(group, plural) for plural, _, group in parts)


def losses_beyond(scope: Scope, request: Request, start: Entry) -> Iterator[DataLoss]:
    """The data losses on the hops that OLM v1 takes from ``start``, which need no approval."""
    if scope.namespace is None and not request.fault:
        yield from losses(scope, _unattended(scope, request, start))


def has_loss_ahead(scope: Scope, request: Request, way: Sequence[Entry]) -> bool:
    """Whether a hop on the way, or past its end, loses data. Only a pin stops OLM v1 before it."""
    return any(losses(scope, way)) or any(losses_beyond(scope, request, way[-1]))


def runs_on(scope: Scope, request: Request, start: Entry) -> Entry | None:
    """The hop that OLM v1 takes from ``start`` unless it is pinned, if there is one."""
    if scope.namespace is not None or request.fault:
        return None
    return next(islice(_unattended(scope, request, start), 1, None), None)


def _unattended(scope: Scope, request: Request, start: Entry) -> Iterator[Entry]:
    own = request.candidates
    if isinstance(own, FromCatalogs) and own.switch:  # a plan changes channels, but OLM does not
        has_changed = not isinstance(start, Installed) and start.channel not in own.channels
        channels = (start.channel,) if own.channels and has_changed else own.channels
        request = replace(request, candidates=replace(own, channels=channels, switch=()))
    graph = OneStep(scope).graph(request)
    at: Entry | None = start
    while at:
        yield at
        old = at.bundle
        higher = (e for e in graph.successors(old) if request.compare(e.bundle, old) > 0)
        at = next((entry for entry in higher if request.in_range(entry.bundle)), None)
