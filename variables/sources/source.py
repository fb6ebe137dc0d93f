"""What every source of rules has in common."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import ClassVar

from constraints import Constraint, Variable
from variables.model.bundles import Entry
from variables.model.moves import Moves
from variables.model.requests import Request


class Source:
    """Turns one rule into constraints for one scope. A subclass overrides only what it needs.

    A constraint on an entry has a ``BundleFact`` as its reason, and one on a request a
    ``RequestFact``. Then ``resolve``, ``why``, ``plan`` and ``check`` all obey and explain it.
    """

    holds_on_the_way: ClassVar[bool] = True
    """Whether the rule binds every state of a plan. If not, it binds only the end state."""

    waivable: ClassVar[bool] = True
    """Whether the rule is set aside for an installed bundle that breaks it today and has to stay.

    Set it to False only for a rule that an installed bundle can never break.
    """

    binds_a_first_install: ClassVar[bool] = True
    """If not, the rule is left out where ``Moves.is_first_install``."""

    overrides: ClassVar[frozenset[str]] = frozenset()
    """The names that the subclass defines. A method that it leaves alone is not called."""

    def __init_subclass__(cls) -> None:
        cls.overrides |= frozenset(vars(cls))

    def __init__(self, moves: Moves) -> None:
        self.moves = moves
        self.scope = moves.scope

    def for_request(self, request: Request) -> Iterable[Constraint]:
        """The constraints that hold while the request is met."""
        return ()

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        """The constraints that hold while the entry is selected."""
        return ()

    def setting(self, has_requirements: bool) -> Hashable | None:
        """A cache key: all that ``for_entry`` depends on for a catalog entry, besides the entry.

        Runs with equal keys share their variables. None, the default, turns that cache off.
        """
        return None

    def unconditional(self) -> Iterable[Variable]:
        """Variables whose constraints hold whatever is selected."""
        return ()

    def links(self, node: Hashable) -> Iterable[Hashable]:
        """The nodes that the rule can tie to this one, in any version, channel or catalog.

        A node is the name of a package, an entry of the cluster, or anything that ``links`` has
        returned. Requests that no chain of links joins are solved apart.
        """
        return ()
