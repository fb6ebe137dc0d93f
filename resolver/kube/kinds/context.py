"""The input of a run, from which every kind reads, and the result of that reading."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.common.options import Settings
from resolver.common.schedule import Schedule
from resolver.common.v1_features import OlmV1
from resolver.common.warnings import CodedWarning
from resolver.kube.objects.catalog_objects import CatalogObjects
from resolver.kube.objects.cluster_version import openshift_version
from resolver.kube.objects.csvs import Namespace
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.kubectl import Kubectl
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CLUSTER_VERSION
from resolver.readers.catalogs.known_bundles import KnownBundles
from variables.model.bundles import Api
from variables.model.catalog import Catalog, Place
from variables.model.faults import Miss
from variables.model.refs import Ref
from variables.model.scope import Platform, Scope
from variables.sources.platform import minor_name


class Invocation(NamedTuple):
    """What a ``Cluster`` knows besides its objects, its catalogs and its options."""

    connection: Sequence[str] = ()
    """The flags with which kubectl reaches the same cluster."""
    invented: Collection[Ref] = ()
    """The Subscriptions that exist only for this run."""
    pinned: Collection[Ref] = ()
    forced: Collection[Ref] = ()
    """The requests whose range (``pinned``) or force counts, even where OLM would not read it."""
    applied: Mapping[Ref, bool] = {}
    """The objects that --apply has pruned or given another spec, each with whether it is new."""
    edited: Mapping[Ref, Callable[[], Place]] = {}
    """The objects in which it has changed what a rule reads, each with the place of that."""
    tried: Collection[Ref] = ()
    """The requests that --pin, --force or --channel has edited."""
    tried_catalogs: Collection[str] = ()
    """The catalogs whose content has been changed for this run, so that OLM has never seen it."""
    served: Mapping[Api, bool] = {}
    """Whether the API server has each API that it was asked about."""
    other_csvs: Sequence[KubeObject] = ()
    other_subscriptions: Sequence[KubeObject] = ()
    """The CSVs and Subscriptions of the namespaces that were left out."""
    ignored: Collection[str] = ()
    """The kinds that were dropped as the files were read."""
    warnings: Sequence[CodedWarning] = ()
    image_set: str = ""
    """The ImageSetConfiguration that has filtered the catalogs, if one has."""
    converted: Json | None = None
    """If the catalogs were filtered as for oc-mirror v1: the configuration for v2."""
    misses: Mapping[Ref, Miss] = {}
    """The catalogs that could not be fetched."""
    bundles: KnownBundles = KnownBundles()
    """Where the manifests of bundles come from, besides the catalogs."""
    bars_incomplete_packages: bool = False
    """Whether a failing catalog service only excludes the packages that were not fetched."""
    namespace: str | None = None
    """The only namespace that is looked at, if there is one."""
    switch: tuple[str, ...] = ()
    """In a plan, the patterns of the channels that requests may change to."""
    is_plan: bool = False
    moving: Collection[str] = ()
    """If there are any: the only packages that a plan moves for their own sake."""
    is_steered: bool = False
    """Whether ``upgrade`` makes OLM follow the plan, so that nobody needs advice on that."""

    def is_unseen(self, ref: Ref) -> bool:
        """Whether the object has a spec for this run only, on which OLM cannot have acted."""
        return ref in self.applied or ref in self.tried or ref in self.invented


LIBRARY = Invocation()


class Context(NamedTuple):
    """The input of one run."""

    catalogs: CatalogObjects
    inventory: Inventory
    settings: Settings
    platform: Platform
    invocation: Invocation

    @classmethod
    def of(
        cls,
        catalogs: Sequence[Catalog],
        inventory: Inventory,
        settings: Settings,
        invocation: Invocation,
    ) -> Context:
        platform = settings.platform
        version = None if platform.openshift else openshift_version(inventory.all(CLUSTER_VERSION))
        if version:
            platform = replace(platform, openshift=version)
        places, misses = settings.global_namespaces, invocation.misses
        known = CatalogObjects(
            catalogs, inventory, places, misses, settings.complete, invocation.other_subscriptions
        )
        return cls(known, inventory, settings, platform, invocation)

    def with_inventory(self, inventory: Inventory) -> Context:
        return Context.of(self.catalogs.all, inventory, self.settings, self.invocation)

    def with_catalogs(self, catalogs: Sequence[Catalog]) -> Context:
        return Context.of(catalogs, self.inventory, self.settings, self.invocation)

    def on(self, platform: Platform) -> Context:
        settings = copy.copy(self.settings)
        settings.platform = platform
        return self._replace(settings=settings, platform=platform)

    @property
    def kubectl(self) -> Kubectl:
        return Kubectl(self.inventory, self.invocation.connection)

    @property
    def olm_v1(self) -> OlmV1:
        return OlmV1(minor_name(self.platform.openshift), self.settings.v1_gates)

    def schedule(self) -> Schedule:
        return Schedule(self.settings.deadline)


class Reading(NamedTuple):
    """The objects, in the terms of the domain."""

    scopes: Sequence[Scope] = ()
    warnings: Sequence[CodedWarning] = ()
    namespaces: Sequence[Namespace] = ()
    """OLM v0's own objects behind the scopes of namespaces."""
