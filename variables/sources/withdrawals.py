"""What a failed request has brought along cannot be selected for anybody else."""

from __future__ import annotations

from collections.abc import Iterable

from constraints import Constraint, Prohibited
from variables.model.bundles import Entry
from variables.model.facts import BundleFact
from variables.model.moves import Moves
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.sources.source import Source


class Withdrawn(BundleFact, frozen=True, tag="withdrawn"):
    request: Ref


class Withdrawals(Source):
    """It is added to the rules once it is known which requests have failed."""

    waivable = False

    def __init__(self, moves: Moves, failed: Iterable[Request]) -> None:
        super().__init__(moves)
        self._owners: dict[Entry, Ref] = {e: r.ref for r in failed for e in r.candidates.given}

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        owner = self._owners.get(entry)
        return [Prohibited(reason=Withdrawn(owner))] if owner else ()
