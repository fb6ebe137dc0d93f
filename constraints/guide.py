"""Guides one pass of the search by what the SAT solver knows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from constraints.encoding import Encoding
from constraints.model import Id

Refuted = defaultdict[int, list[set[int]]]
"""For a literal: sets of picks that rule it out. It outlives the pass."""


class ModelGuide:
    """Keeps a model of the encoded picks so far, and calls the solver only to depart from it.

    ``earlier`` are the picks of the last pass. Most will be made again, so a model that has them
    saves calls. Unless the ``best`` solution is wanted, the search simply follows the model.
    """

    def __init__(
        self, encoding: Encoding, refuted: Refuted, earlier: Iterable[Id], best: bool
    ) -> None:
        self._sat = encoding.sat
        self._literals = encoding.added
        self._refuted = refuted
        self._best = best
        self._assumed: dict[int, None] = {}
        self._model: list[int] = []
        self._phase_hints = list(filter(None, map(self._literals.get, earlier)))

    def assume(self, anchors: Sequence[Id]) -> set[Id] | None:
        """Start from the anchors. If they fail, return those to blame."""
        known = {self._literals[id]: id for id in anchors if id in self._literals}
        self._assumed = dict.fromkeys(known)
        if not self._sat.solve(list(known), self._phase_hints):
            return {known[literal] for literal in self._sat.core()}
        self._model = self._sat.model()
        return None

    def order(self, candidates: tuple[Id, ...]) -> Iterable[Id]:
        for id in () if self._best else candidates:
            if id in self._literals and self._model[self._literals[id] - 1] > 0:
                return (id, *candidates)
        return candidates

    def admits(self, id: Id) -> bool:
        literal = self._literals.get(id)
        if literal is None:
            return True
        if self._model[literal - 1] < 0:
            if any(picks <= self._assumed.keys() for picks in self._refuted[literal]):
                return False
            if not self._sat.solve([*self._assumed, literal], self._phase_hints):
                self._refuted[literal].append(set(self._sat.core()) - {literal})
                return False
            self._model = self._sat.model()
        self._assumed[literal] = None
        return True
