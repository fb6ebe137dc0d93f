"""A problem whose variables are defined on demand, and encoded only where they clash."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Sequence

from constraints.deadline import Deadline
from constraints.encoding import Encoding
from constraints.minimize import RuleTest, earliest_minimal, keep_fewest, minimal_rules
from constraints.model import Id, Rule, Variable
from constraints.search import GreedyPass, Lookahead, ModelGuide, Picks, Refuted

# After this many passes with dead ends, encode all that the dead ends lead to.
_MOST_LOCAL_PASSES = 4


class LazyProblem:
    """Answers questions about anchors: variables that must be selected.

    ``define`` returns the variable with a given identifier, and should be cheap when asked
    again. Constraints that hold whether or not their variable is selected (``Mandatory``,
    ``AtMost`` and ``Or``) cannot be discovered on demand: pass those variables as ``always``.
    One incremental SAT solver serves every question, and is created at the first clash.
    """

    def __init__(
        self, define: Callable[[Id], Variable], deadline: Deadline, always: Sequence[Id] = ()
    ) -> None:
        self._define = define
        self.deadline = deadline
        self._always = always
        self._encoding: Encoding | None = None
        self._refuted: Refuted = defaultdict(list)
        if always:
            mentioned = [id for one in always for id in _mentions(define(one))]
            self._encode([*always, *mentioned])

    def prefer(self, anchors: Sequence[Id], lookahead: Lookahead | None = None) -> Picks | None:
        """The preferred solution, or None if there is no solution."""
        while lookahead and self._encoding is None:
            search = GreedyPass(self._define, None, lookahead.impossible(anchors))
            search.run(anchors, self.deadline)
            if not search.unsettled:
                return search.picks
            if not lookahead.learn(suspects := list(search.suspects())):
                self._encode(suspects)
        outcome = self._search(anchors, best=True)
        return outcome if isinstance(outcome, dict) else None

    def find(self, anchors: Sequence[Id]) -> Picks | None:
        """Like ``prefer``, but any solution will do, which takes far fewer SAT calls."""
        outcome = self._search(anchors)
        return outcome if isinstance(outcome, dict) else None

    def prefer_fewest(
        self, anchors: Sequence[Id], objectives: Iterable[Callable[[Id], bool]]
    ) -> Picks | None:
        """As ``prefer_cheapest``, where each variable that an objective counts is one cost."""

        def costs(counts: Callable[[Id], bool]) -> Callable[[Id], Iterable[Hashable]]:
            return lambda id: [id] if counts(id) else ()

        return self.prefer_cheapest(anchors, map(costs, objectives))

    def prefer_cheapest(
        self, anchors: Sequence[Id], objectives: Iterable[Callable[[Id], Iterable[Hashable]]]
    ) -> Picks | None:
        """The preferred of the solutions with the fewest costs by each objective.

        An objective gives the costs of a variable, and one that several share counts once. An
        earlier objective outweighs all later ones. The formula stays narrowed afterwards.
        """
        encoding = self._encode(self._reachable(anchors))
        assumed = [encoding.added[anchor] for anchor in anchors]
        if not encoding.sat.solve(assumed):
            return None
        for costs_of in objectives:
            costs: dict[Hashable, int] = defaultdict(encoding.sat.fresh)
            for id, literal in encoding.added.items():
                for cost in costs_of(id):
                    if cost is id:
                        costs[cost] = literal
                    else:
                        encoding.sat.clause([-literal, costs[cost]])
            keep_fewest(encoding.sat, assumed, list(costs.values()))
        return self.prefer(anchors)

    def satisfiable(self, anchors: Sequence[Id]) -> bool:
        return self.find(anchors) is not None

    def minimal_anchors(self, anchors: Sequence[Id], given: Sequence[Id] = ()) -> list[Id] | None:
        """The earliest minimal set of anchors that fails beside ``given``; None if none fails."""

        def core_of(some: list[Id]) -> set[Id] | None:
            outcome = self._search([*given, *some])
            return None if isinstance(outcome, dict) else outcome

        return earliest_minimal(anchors, core_of)

    def minimal_rules(self, anchors: Sequence[Id], is_told: RuleTest | None = None) -> list[Rule]:
        """For anchors that fail: a minimal set of rules against them, the nearest preferred.

        Rules that ``is_told`` rejects are taken for granted, and never returned.
        """
        if self.satisfiable(anchors):
            raise ValueError("these anchors do not conflict")
        known = self._reachable([*anchors, *self._always], within=self._encode(()).added)
        return minimal_rules([self._define(id) for id in known], anchors, self.deadline, is_told)

    def fewest_extras(self, picks: Iterable[Id]) -> set[Id]:
        """The picks, and the fewest other variables that make a solution of them.

        Only ``Or`` can call for such extras. Call this last: the formula stays narrowed.
        """
        encoding, selected = self._encode(()), set(picks)
        sat = encoding.sat
        assumed = [literal for id, literal in encoding.added.items() if id in selected]
        others = {literal: id for id, literal in encoding.added.items() if id not in selected}
        extras: list[int] = []
        if not sat.solve([*assumed, *(-literal for literal in others)]):
            while sat.solve(assumed):
                extras = [literal for literal in sat.model() if literal in others]
                sat.at_most(len(extras) - 1, list(others))
        return selected | {others[literal] for literal in extras}

    def _search(self, anchors: Sequence[Id], best: bool = False) -> Picks | set[Id]:
        """The picks, or else some anchors that cannot be selected together."""
        passes = 0
        earlier: Iterable[Id] = ()
        while True:
            guide = None
            if self._encoding is not None:
                guide = ModelGuide(self._encoding, self._refuted, earlier, best)
                if (core := guide.assume(anchors)) is not None:
                    return core
            search = GreedyPass(self._define, guide)
            search.run(anchors, self.deadline)
            if not search.unsettled:
                return search.picks
            passes, earlier = passes + 1, search.picks
            suspects = search.suspects()
            self._encode(suspects if passes < _MOST_LOCAL_PASSES else self._reachable(suspects))

    def _encode(self, ids: Iterable[Id]) -> Encoding:
        if self._encoding is None:
            self._encoding = Encoding(self.deadline)
        self._encoding.add(map(self._define, ids))
        return self._encoding

    def _reachable(self, roots: Iterable[Id], within: Container[Id] | None = None) -> list[Id]:
        """The roots and all that their constraints lead to, nearest first."""
        seen: set[Id] = set()
        found: list[Id] = []
        queue = list(roots)
        for id in queue:
            if id not in seen and (within is None or id in within):
                self.deadline.check()
                seen.add(id)
                found.append(id)
                queue.extend(_mentions(self._define(id)))
        return found


def _mentions(variable: Variable) -> list[Id]:
    return [id for constraint in variable.constraints for id in constraint.mentions()]
