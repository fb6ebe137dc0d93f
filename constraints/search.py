"""The preference search: one pass over the choices, breadth first.

Each choice takes its first candidate that is not known to be impossible beside the earlier
picks. A pass that settles every choice has found the preferred solution: its picks satisfy
every constraint, and each candidate that it passed over really was impossible. A pass that
meets a dead end says which variables the SAT solver must know before the next one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Protocol

from constraints.deadline import Deadline
from constraints.encoding import Encoding
from constraints.model import ChoicePoint, Claim, Conflict, Id, Variable

Picks = dict[Id, ChoicePoint]
"""The selected variables in the order of their selection, each with the choice that made it."""


class Lookahead(Protocol):
    """Knows more about the variables than their constraints show one at a time."""

    def impossible(self, anchors: Sequence[Id]) -> Iterable[Id]:
        """Variables that are in no solution with these anchors."""

    def learn(self, suspects: Iterable[Id]) -> bool:
        """Learn from the variables around a dead end. False if nothing new is learnt."""


Refuted = defaultdict[int, list[set[int]]]
"""For each literal: the sets of picks known to rule it out. All passes share one."""


class ModelGuide:
    """Keeps a model of the encoded picks so far, and calls the solver only to depart from it.

    ``earlier`` are the picks of the last pass. Most will be made again, so a model that has them
    saves calls. That and ``refuted`` exist for the benchmark rows "load and first resolve".
    Unless the ``best`` solution is wanted, the search simply follows the model.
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
        """Start from the anchors. If they are unsatisfiable, return a core of them."""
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


class GreedyPass:
    """One pass. The ``guide`` rejects candidates that fit locally but lead to a dead end."""

    def __init__(
        self,
        define: Callable[[Id], Variable],
        guide: ModelGuide | None,
        impossible: Iterable[Id] = (),
    ) -> None:
        self.picks: Picks = {}
        self.unsettled: list[ChoicePoint] = []
        self._define = define
        self._guide = guide
        self._excluded_by: dict[Id, Id] = dict.fromkeys(impossible)

    def run(self, anchors: Sequence[Id], deadline: Deadline) -> None:
        picks, excluded_by, taken = self.picks, self._excluded_by, set[Hashable]()
        define, guide = self._define, self._guide
        none_picked = picks.keys().isdisjoint
        queue: list[ChoicePoint] = [(None, (anchor,)) for anchor in anchors]
        for choice in queue:  # picks add to the queue as it is read
            candidates = choice[1]
            if not none_picked(candidates):
                continue
            if not len(picks) % 128:
                deadline.check()
            for id in guide.order(candidates) if guide else candidates:
                if id in excluded_by:
                    continue
                variable = define(id)
                effects = variable._effects or variable.effects
                resources, conflicts = effects.resources, effects.conflicts
                if not (effects.is_possible and taken.isdisjoint(resources)):
                    continue
                if (not conflicts or none_picked(conflicts)) and (not guide or guide.admits(id)):
                    picks[id] = choice
                    taken |= resources
                    queue += effects.choices
                    for other in conflicts:
                        excluded_by.setdefault(other, id)
                    break
            else:
                self.unsettled.append(choice)

    def suspects(self) -> Iterator[Id]:
        """The variables around each dead end, and the alternatives to the picks that led there."""
        traced: set[Id] = set()
        takers: dict[Hashable, Id] = {}
        for pick in self.picks:
            takers |= dict.fromkeys(self._define(pick).effects.claims, pick)
        excluded = self._excluded_by.__contains__  # knowing the pick that excludes them is enough
        for owner, candidates in self.unsettled:
            yield from candidates if owner is None else filterfalse(excluded, candidates)
            for pick in dict.fromkeys([owner, *self._obstacles(candidates, takers)]):
                while pick is not None and pick not in traced:
                    traced.add(pick)
                    yield pick
                    pick, alternatives = self.picks[pick]
                    yield from filterfalse(excluded, alternatives)

    def _obstacles(self, candidates: Iterable[Id], takers: Mapping[Hashable, Id]) -> Iterator[Id]:
        """For each candidate, a pick that stands in its way, if one does."""
        for candidate in candidates:
            if candidate in self._excluded_by:
                yield self._excluded_by[candidate]
                continue
            for rule in self._define(candidate).constraints:
                if isinstance(rule, Claim):
                    taken = filter(takers.__contains__, rule.resources)
                    yield takers.get(next(taken, None))
                elif isinstance(rule, Conflict):
                    yield from filter(self.picks.__contains__, rule.ids)
