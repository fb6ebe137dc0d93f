"""One pass from catalogs and objects to a settlement for each scope."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from constraints.deadline import Deadline
from resolver.kinds import catalog_objects
from resolver.kinds.context import Context
from resolver.kinds.inventory import Inventory
from resolver.kinds.scopes import scopes
from resolver.options import Options, Settings
from variables.catalog import Catalog
from variables.rules import Rules
from variables.scope import Scope
from variables.settlement import Settlement

Objects = Iterable[Mapping[str, Any]]
Settle = Callable[[Scope, Deadline], Sequence[Settlement]]


def next_step(scope: Scope, deadline: Deadline) -> list[Settlement]:
    return [Settlement(Rules(scope), deadline)]


class Run:
    def __init__(self, context: Context, settle: Settle) -> None:
        self.context = context
        self._settle = settle
        deadline = context.settings.deadline
        deadline.check()
        self.settlements = [one for scope in scopes(context) for one in settle(scope, deadline)]

    def again(self, inventory: Inventory) -> Run:
        """The same question, asked of other objects."""
        return Run(
            Context(self.context.catalogs.all, inventory, self.context.settings), self._settle
        )


def start(
    catalogs: Iterable[Catalog], objects: Objects, options: Options, settle: Settle = next_step
) -> Run:
    settings = Settings(options)
    return Run(Context(catalog_objects.checked(catalogs), Inventory(objects), settings), settle)
