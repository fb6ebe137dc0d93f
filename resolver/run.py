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
Settle = Callable[[Scope, Deadline, bool], Sequence[Settlement]]
"""Solves a scope. The flag says whether its conflicts will have to be explained."""


def next_step(scope: Scope, deadline: Deadline, explain: bool) -> list[Settlement]:
    return [Settlement(Rules(scope), deadline, explain=explain)]


class Run:
    def __init__(self, context: Context, settle: Settle, explain: bool = True) -> None:
        self.context = context
        self._settle = settle
        deadline = context.settings.deadline
        deadline.check()
        self.settlements = [
            one for scope in scopes(context) for one in settle(scope, deadline, explain)
        ]

    def again(self, inventory: Inventory) -> Run:
        """The same question, asked of other objects, only to learn which requests fail."""
        context = Context(self.context.catalogs.all, inventory, self.context.settings)
        return Run(context, self._settle, explain=False)


def start(
    catalogs: Iterable[Catalog], objects: Objects, options: Options, settle: Settle = next_step
) -> Run:
    settings = Settings(options)
    return Run(Context(catalog_objects.checked(catalogs), Inventory(objects), settings), settle)
