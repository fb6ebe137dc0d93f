"""What the hops of one operator do to its CRDs, in a plan and in a platform upgrade."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.common import warnings as w
from resolver.kube.objects.crds import STORED_VERSIONS, crds_in
from resolver.kube.objects.inventory import Inventory
from variables.model.bundles import Api, Bundle, Entry
from variables.model.dropped_crds import crds_of, losses, losses_beyond
from variables.model.requests import Request
from variables.model.scope import Scope


class HopWarnings:
    def __init__(self, inventory: Inventory) -> None:
        crds = crds_in(inventory)
        self._given = crds.keys()
        self._stored = {
            Api(crd.group, version, crd.kind)
            for crd, obj in crds.items()
            for version in STORED_VERSIONS.or_default(obj.data)
        }

    def along(
        self, scope: Scope, request: Request, arrivals: Sequence[Entry]
    ) -> Iterator[w.AnyWarning]:
        """``arrivals`` are where the request moves to, in turn."""
        first = request.installed.bundle if request.installed else None
        way = [*filter(None, [request.installed]), *arrivals]
        yield from self._dropped_versions(first, [e.bundle for e in arrivals])
        yield from (
            w.DeletesCrds(request.ref, loss, is_planned=True) for loss in losses(scope, way)
        )
        if way:
            yield from unseen_losses(scope, request, way[:2][-1], way[-1])

    def _dropped_versions(
        self, first: Bundle | None, arrivals: Sequence[Bundle]
    ) -> Iterator[w.DropsVersion]:
        """A version may be stored if a bundle on the way brings it, or if its CRD is not given."""
        today, told = set(first.apis if first else ()), set[Api]()
        at_risk = self._stored | {api for api in today if api.crd not in self._given}
        for bundle in arrivals:
            crds = {api.crd for api in bundle.apis}
            if dropped := {api for api in at_risk - told - set(bundle.apis) if api.crd in crds}:
                is_certain = bundle is arrivals[0] and not dropped.isdisjoint(self._stored)
                yield w.DropsVersion(bundle, sorted(dropped), is_certain)
                told |= dropped
            at_risk |= set(bundle.apis) - today


def unseen_losses(
    scope: Scope, request: Request, first: Entry, last: Entry
) -> Iterator[w.AnyWarning]:
    """What OLM v1 may delete besides, on the ``first`` hop and once it is past the ``last``."""
    if scope.namespace is not None:
        return
    installed = request.installed
    if installed and first is not installed and not (installed.catalog or installed.crds):
        others = {api.crd for package in request.packages() for api in package.apis}
        if lacking := others - crds_of(first):
            yield w.MayDeleteCrds(request.ref, installed.bundle, first.bundle, sorted(lacking))
    for loss in losses_beyond(scope, request, last):
        yield w.DeletesCrds(request.ref, loss, is_planned=False)
