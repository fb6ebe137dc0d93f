"""The catalogs that a cluster would have on later versions of OpenShift."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.sources import Named, load
from resolver.api.inputs.versions import parsed, renamed, retagged
from resolver.common.errors import InputError
from resolver.common.warnings import CodedWarning
from resolver.kube.kinds.registry import sources_named
from resolver.kube.objects.catalog_objects import (
    catalog_objects,
    image_template,
    served_image,
)
from resolver.kube.objects.objects import KubeObject
from resolver.readers.catalogs.loading import Origin
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref
from variables.model.scope import Platform
from variables.sources.platform import with_implied_kube


class Supply(NamedTuple):
    """The catalogs of one version, and those that could not be fetched."""

    catalogs: Sequence[Catalog]
    misses: Mapping[Ref, Miss] = {}
    successors: Mapping[Catalog, str] = {}
    """The catalogs that were read for this version, each with its name on the present one."""


class LaterCatalogs:
    """Reads each source once, whichever cluster asks for it."""

    def __init__(self) -> None:
        self.origins: dict[Catalog, Origin] = {}
        self._read: dict[Named | tuple[Ref, str], Catalog] = {}

    def of(self, cluster: Cluster, present: str, version: str) -> Supply:
        """A catalog that was fetched is pulled with the image that it will have by then.

        Today's catalog never stands in for one that cannot be had.
        """
        found = {self._given(cluster, one, version): n for n, one in cluster.versioned.items()}
        context, misses, same = cluster.context(), dict(cluster.invocation.misses), []
        given = {*cluster.versioned, *(catalog.name for catalog in found)}
        taken = {*given, *(catalog.name for catalog in cluster.catalogs)}
        objects = {obj.ref: obj for obj in catalog_objects(context.inventory)}
        for catalog in (one for one in cluster.catalogs if one.name not in given):
            name = renamed(catalog.name, present, version)
            obj = objects.get(catalog.source) if catalog.source else None
            image = obj and later_image(obj, present, version)
            if not (obj and image):
                same.append(catalog)
            elif name == catalog.name or name not in taken:
                try:
                    later = KubeObject(obj.ref._replace(name=name), obj.data)
                    found[self._pulled(cluster, later, image)] = catalog.name
                except InputError as error:
                    misses[obj.ref] = Miss((str(error),), image)
        return Supply([*found, *same], misses, found)

    def _given(self, cluster: Cluster, versioned: Named, version: str) -> Catalog:
        named = cluster.for_version(versioned, version)
        if named not in self._read:
            reader = cluster.provenance.reader
            origin = reader.origin(named)
            self._read[named] = catalog = reader.shared_or_loaded(named, origin)
            self.origins[catalog] = origin
        return self._read[named]

    def _pulled(self, cluster: Cluster, obj: KubeObject, image: str) -> Catalog:
        if (obj.ref, image) not in self._read:
            if "{" in image:
                raise InputError("nothing, since the patch version of Kubernetes is not yet known")
            if not cluster.provenance.routes:
                raise InputError("nothing, since there is no --fetch")
            origin = cluster.provenance.routes.to_image(obj, image)
            catalog = dataclasses.replace(load(origin, obj.ref.name), source=obj.ref)
            self._read[obj.ref, image], self.origins[catalog] = catalog, origin
        return self._read[obj.ref, image]


def later_image(obj: KubeObject, present: str, version: str) -> str:
    """The image of a catalog on a later version. Empty if it stays the same."""
    kube = with_implied_kube(Platform(openshift=parsed("", version))).kube
    if kube and served_image(obj) and (template := image_template(obj)):
        major, minor = kube.text.split(".")
        return template.replace("{kube_major_version}", major).replace(
            "{kube_minor_version}", minor
        )
    return retagged(served_image(obj), present, version)


def later_supplies(
    cluster: Cluster, present: str, minors: Iterable[str]
) -> tuple[dict[str, Supply], Cluster]:
    """The supplies as the cluster's image set would leave them, and the cluster that knows so."""
    catalogs = LaterCatalogs()
    later = {minor: catalogs.of(cluster, present, minor) for minor in minors}
    if not cluster.provenance.image_set:
        return later, cluster
    from resolver.api.inputs.image_sets.trials import Given, Trial, renamings

    trial, found, told = Trial(cluster.provenance.image_set), {}, list[CodedWarning]()
    asked_for = sources_named(cluster.context().inventory)
    for version, supply in later.items():
        same = [one for one in supply.catalogs if one not in supply.successors]
        given = [
            Given(one, one.image or cluster.images.get(name, ""), version, is_of_that_minor=True)
            for one, name in supply.successors.items()
        ]
        is_alone = len(supply.catalogs) == 1
        found[version] = Supply(
            [*same, *(trial.later(g, is_alone=is_alone) for g in given)], supply.misses
        )
        names = {one.name for one, name in supply.successors.items() if name in asked_for}
        told += renamings(trial, given, names)
    return found, cluster.with_image_set(trial.config, told)
