"""What the translation of every kind draws on, and what it leaves besides requests."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.kinds.catalog_objects import CatalogObjects
from resolver.kinds.inventory import Inventory
from resolver.options import Settings
from variables.catalog import Catalog


class Context:
    def __init__(
        self, catalogs: Sequence[Catalog], inventory: Inventory, settings: Settings
    ) -> None:
        self.inventory = inventory
        self.settings = settings
        self.catalogs = CatalogObjects(catalogs, inventory, settings.global_namespaces)
        self.retire: set[str] = set()
        self.warnings = {
            *inventory.warnings,
            *(w for catalog in catalogs for w in catalog.warnings),
        }
