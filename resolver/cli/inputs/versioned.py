"""The catalogs of each version of a platform upgrade."""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from functools import cache

from resolver.api.platform.upgrade import Supply
from resolver.api.platform.versions import renamed, retagged
from resolver.cli.inputs import sources
from resolver.cli.inputs.reading import Inputs
from resolver.common.errors import InputError
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.catalog_objects import catalog_objects, image_field
from resolver.kube.objects.objects import KubeObject
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref


class VersionedCatalogs:
    """``texts`` are those of ``-c``. A source without a version is read once, and serves all."""

    def __init__(self, args: Namespace, texts: Sequence[str], inputs: Inputs, present: str) -> None:
        self._args = args
        self._inputs = inputs
        self._present = present
        self._given = list(map(sources.name_and_source, texts))
        self._load = cache(self._read)
        self._in_use = names_in_use(inputs.context())

    def given(self, version: str) -> list[Catalog]:
        return [
            self._load(self._name(name, source, version), source.replace(sources.VERSION, version))
            for name, source in self._given
        ]

    def later(self, first: Context, version: str) -> Supply:
        """A catalog of the cluster whose tag is the present minor is pulled with this one's."""
        catalogs, misses = self.given(version), dict(first.invocation.misses)
        names = {catalog.name for catalog in (*catalogs, *self.given(self._present))}
        every = {catalog.name for catalog in first.catalogs.all}
        objects = {obj.ref: obj for obj in catalog_objects(first.inventory)}
        for catalog in (one for one in first.catalogs.all if one.name not in names):
            name = renamed(catalog.name, self._present, version)
            obj = objects.get(catalog.source) if catalog.source else None
            image = obj and retagged(image_field(obj).or_default(obj.data), self._present, version)
            if not (obj and image):
                catalogs.append(catalog)
            elif name == catalog.name or name not in {*names, *every}:
                catalogs += self._pulled(obj, image, obj.ref._replace(name=name), misses)
        return Supply(catalogs, misses)

    def _name(self, name: str | None, source: str, version: str) -> str | None:
        if name and sources.VERSION in name:
            is_dotted = name.replace(sources.VERSION, self._present) in self._in_use
            return name.replace(
                sources.VERSION, version if is_dotted else version.replace(".", "-")
            )
        return renamed(name, self._present, version) if name and sources.VERSION in source else name

    def _read(self, name: str | None, source: str) -> Catalog:
        return sources.load(sources.plain_origin(self._args, source, name))

    def _pulled(
        self, obj: KubeObject, image: str, ref: Ref, misses: dict[Ref, Miss]
    ) -> list[Catalog]:
        """Today's catalog must never stand in for one that cannot be had."""
        try:
            if not self._inputs.fetches:
                raise InputError("nothing, since there is no --fetch")
            origin = self._inputs.routes().to_image(KubeObject(ref, obj.data), image)
            return [dataclasses.replace(sources.load(origin, ref.name), source=ref)]
        except InputError as error:
            misses[obj.ref] = Miss((str(error),), image)
            return []


def names_in_use(context: Context) -> set[str]:
    fields = ((kind.source, kind.resource) for kind in KINDS.values() if kind.source)
    asked = (f.or_default(obj.data) for f, kind in fields for obj in context.inventory.all(kind))
    return {*asked, *(obj.ref.name for obj in catalog_objects(context.inventory))}
