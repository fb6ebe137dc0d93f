"""What the reading of every kind draws on, and what it gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from resolver.input.options import Settings
from resolver.kube.catalog_objects import CatalogObjects
from resolver.kube.inventory import Inventory
from resolver.kube.objects import KubeObject
from resolver.results.warnings import AnyWarning
from variables.model.catalog import Catalog
from variables.model.scope import Scope


class Context(NamedTuple):
    """The input of one run."""

    catalogs: CatalogObjects
    inventory: Inventory
    settings: Settings

    @classmethod
    def of(cls, catalogs: Sequence[Catalog], inventory: Inventory, settings: Settings) -> Context:
        return cls(
            CatalogObjects(catalogs, inventory, settings.global_namespaces), inventory, settings
        )

    def with_inventory(self, inventory: Inventory) -> Context:
        return Context.of(self.catalogs.all, inventory, self.settings)


class Reading(NamedTuple):
    """The objects, in the terms of the domain."""

    scopes: Sequence[Scope] = ()
    warnings: Sequence[AnyWarning] = ()
    retired: Sequence[KubeObject] = ()
    """Replaced objects that are safe to delete."""
