"""The input of a platform upgrade: the cluster as it would be on each version."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from msgspec.structs import replace

from resolver.api.inputs.versions import parsed, renamed
from resolver.api.platform.supplies import Supply
from resolver.common.errors import InputError
from resolver.common.results import Edit
from resolver.kube.kinds import registry
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS, MEMBER_RESOURCES
from resolver.kube.objects import edits
from resolver.kube.objects.catalog_objects import called, checked, is_lone
from resolver.kube.objects.resources import CATALOG_SOURCE, CLUSTER_CATALOG
from variables.model.catalog import Catalog
from variables.model.faults import NoCatalogSelected
from variables.model.requests import Request
from variables.model.scope import Platform, Scope
from variables.sources.platform import minor_name, with_implied_kube
from variables.staged_planning.stages import Stages

_ANY_CHANNEL = ("*",)


class Upgrade:
    """``context`` has the catalogs of the present version, and ``later`` those of the others."""

    def __init__(self, context: Context, present: str, later: Mapping[str, Supply]) -> None:
        if (known := context.platform.openshift) and minor_name(known) != present:
            raise InputError(
                f"catalogs: they begin at OpenShift {present}, but the cluster is at {known.text}"
            )
        self.today = context
        self.versions = [present, *later]
        switch = context.settings.switch_channels
        self._switch = _ANY_CHANNEL if switch is None else switch
        platform = replace(context.platform, openshift=parsed("catalogs", present))
        self.context = registry.for_planning(context.on(with_implied_kube(platform)), self._switch)
        self._supplies = [Supply(context.catalogs.all, context.invocation.misses)]
        for supply in later.values():
            whole = registry.completed(self.context.with_catalogs(checked(supply.catalogs)))
            self._supplies.append(Supply(whole.catalogs.all, supply.misses))
        self.source_at = cache(self._source_at)

    @property
    def catalogs(self) -> list[Catalog]:
        return [catalog for supply in self._supplies for catalog in supply.catalogs]

    def _source_at(self, stage: int, name: str) -> str:
        """What a catalog of the present version is called in that stage."""
        for earlier in range(stage, 0, -1):
            new = renamed(name, self.versions[0], self.versions[earlier])
            catalogs = self._supplies[earlier].catalogs
            is_replaced = is_lone(catalogs) and catalogs != self._supplies[0].catalogs
            if is_replaced or any(catalog.name == new for catalog in catalogs):
                return new
        return name

    def is_replaced(self, stage: int, name: str) -> bool:
        """Whether the catalog has other content in this stage than in the one before."""

        def content(at: int) -> list[object]:
            catalogs, called = self._supplies[at].catalogs, self.source_at(at, name)
            return [c.packages for c in catalogs if is_lone(catalogs) or c.name == called]

        return list(map(id, content(stage))) != list(map(id, content(stage - 1)))

    def stages_of(self, context: Context, scope: Scope) -> Stages:
        """``context`` is the first stage's, perhaps with edits, and has the scope."""
        own = context.inventory.only([r.ref for r in scope.requests], MEMBER_RESOURCES)
        later = range(1, len(self.versions))
        scopes = [self._scope_at(stage, context.with_inventory(own), scope) for stage in later]
        names = [catalog.name for catalog, _ in scope.catalogs]
        families = {self.source_at(stage, name): name for stage in later for name in names}
        first = scope.with_members([*map(_with_catalog, scope.requests), *scope.orphans])
        return Stages([first, *scopes], families, self._switch)

    def _scope_at(self, stage: int, first: Context, scope: Scope) -> Scope:
        supply = self._supplies[stage]
        inventory = first.inventory.edited(self._renamings(stage, first))
        invocation = first.invocation._replace(misses=supply.misses)
        context = Context.of(supply.catalogs, inventory, first.settings, invocation)
        catalogs, found = context.catalogs.visible(scope.namespace), {}
        for read in registry.read(context).scopes:
            catalogs, found = read.catalogs, {request.ref: request for request in read.requests}
        requests = (_with_catalog(_moved(r, found[r.ref])) for r in scope.requests)
        version = with_implied_kube(Platform(openshift=parsed("", self.versions[stage])))
        platform = replace(scope.platform, kube=version.kube, openshift=version.openshift)
        return replace(scope, requests=tuple(requests), catalogs=catalogs, platform=platform)

    def _renamings(self, stage: int, context: Context) -> Iterator[Edit]:
        """A catalog that is named for a version gives way to the one for this stage."""
        inventory = context.inventory
        for resource in (CATALOG_SOURCE, CLUSTER_CATALOG):
            for present, homes in inventory.by_name(resource).items():
                name = self.source_at(stage, present)
                for old in homes.values() if name != present else ():
                    yield edits.delete(old)
                    if not inventory.get(old.ref._replace(name=name)):
                        yield edits.create(called(old, name))
        for kind in KINDS.values():
            for obj in inventory.all(kind.resource) if kind.source else ():
                present = kind.source.or_default(obj.data) if kind.source else ""
                if kind.source and present and (name := self.source_at(stage, present)) != present:
                    yield edits.patch(obj, kind.source.patch(name))


def _moved(request: Request, later: Request) -> Request:
    """Only its catalogs change. What it has installed was read with those of today."""
    fault = request.fault or (None if later.candidates.catalogs else later.fault)
    candidates = later.candidates
    if candidates.switch != request.candidates.switch:
        candidates = replace(candidates, switch=request.candidates.switch)
    return replace(request, candidates=candidates, fault=fault)


def _with_catalog(request: Request) -> Request:
    """OLM v1 lets what is installed outlive its catalogs, but then nothing can be said of it."""
    candidates = request.candidates
    if request.fault or candidates.catalogs or not candidates.ranks_by_version:
        return request
    return replace(request, fault=NoCatalogSelected("", ()))
