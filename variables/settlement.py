"""Solving one scope, so that a failure costs only the requests that cause it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile

from constraints.deadline import Deadline
from constraints.model import Claim, Id, Prohibited, Rule, Variable
from constraints.problem import Problem
from constraints.search import Choice
from variables.bundles import Entry
from variables.groups import Groups
from variables.reasons import because
from variables.requests import Ranking, Request
from variables.rules import Cause, Rules, Wanted

_FEW_ANCHORS = 30  # beyond this, questions overlap enough to share what they encode


class Settlement:
    """The preferred solution for the requests that can have one, and the conflicts of the rest.

    What a failed request has installed stays, and binds the others. Requests in ``failed`` are
    treated so from the start. Without ``explain``, a conflict names its requests and no more,
    and the picks are any solution.
    """

    def __init__(
        self, rules: Rules, deadline: Deadline, failed: Iterable[Request] = (), explain: bool = True
    ) -> None:
        self.rules = rules
        self.deadline = deadline
        self.failed: set[Request] = set()
        self.conflicts: list[Cause] = []
        self.picks: dict[Id, Choice] = {}
        self._explain = explain
        requests = rules.scope.requests
        problem = self._fail(failed, requests, self.problem())
        for request in requests:  # these fail by themselves, and leave nothing to bind others
            if not request.installed and rules.offer(request).fault and request not in self.failed:
                rule = (rules[request], rules[request].constraints[0])
                self.conflicts.append(Cause(rules, [request], (), [rule]))
                self.failed.add(request)
        if (picks := self._solve(problem, requests)) is not None:
            self.picks = picks
            return
        for group in self.groups.all():
            # What the first attempt encoded is worth keeping only for a group that it is about.
            self._settle(group, problem if 2 * len(group) > len(requests) else self.problem())
        places = {request: index for index, request in enumerate(requests)}
        self.conflicts.sort(key=lambda cause: places[cause.requests[0]])

    @cached_property
    def _questions(self) -> Problem:
        return self.problem()

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.rules)

    def chosen(self, request: Request) -> Entry | None:
        """The entry that stands for this request after the step."""
        if request in self.failed or request.ranking is Ranking.ORPHAN:
            return request.installed
        return next(filter(self.picks.__contains__, self.rules.offer(request).ranked))

    def problem(self) -> Problem:
        """A new problem over these rules, which remembers nothing of earlier questions."""
        return Problem(self.rules.__getitem__, self.deadline, self.rules.always)

    def anchors(self) -> list[Id]:
        """What has to be selected: the requests that have not failed, and what stays."""
        return self._anchors(self.rules.scope.requests)

    def obstacle(
        self, entries: Sequence[Entry], near: Request | str, before: Entry | None = None
    ) -> Cause | None:
        """Why none of the entries can be selected, given the picks made before ``before``.

        ``near`` is their request or their package. Requests are blamed rather than picks, so
        a cause holds picks only if the entries lost a choice and are not plainly impossible.
        """
        group = self.groups.around(near)
        group.sort(key=lambda request: request is not near)
        anchors = self._anchors(group)
        inside = set(anchors)
        for pick in takewhile(lambda pick: pick is not before, self.picks):
            if self.picks[pick][0] in inside:
                inside.add(pick)
                anchors.append(pick)
        return self.cause(Wanted(tuple(entries)), anchors)

    def cause(self, wanted: Wanted, anchors: Sequence[Id] = ()) -> Cause | None:
        """Why the wanted entries are impossible beside these anchors; None if one is possible."""
        problem = self._questions if len(anchors) > _FEW_ANCHORS else self.problem()
        needed = problem.minimal_anchors(anchors, given=[wanted])
        if needed is None:
            return None
        active = {r.anchor: r for r in self.rules.scope.requests if r not in self.failed}
        requests = [active[anchor] for anchor in needed if anchor in active]
        fixed = [anchor for anchor in needed if anchor not in active]
        return Cause(self.rules, requests, fixed, problem.minimal_rules([wanted, *needed]), wanted)

    def _solve(self, problem: Problem, group: Sequence[Request]) -> dict[Id, Choice] | None:
        return (problem.prefer if self._explain else problem.find)(self._anchors(group))

    def _settle(self, group: Sequence[Request], problem: Problem) -> None:
        while (picks := self._solve(problem, group)) is None:
            stays = self._stays(group)
            active = {r.anchor: r for r in group if r not in self.failed}
            anchors = problem.minimal_anchors(list(active), given=stays) or []
            culprits = [active[anchor] for anchor in anchors]
            if self._explain:
                fixed = problem.minimal_anchors(stays, given=anchors) or []
                self.conflicts.append(
                    Cause(self.rules, culprits, fixed, problem.minimal_rules([*anchors, *fixed]))
                )
            else:
                self.conflicts.append(Cause(self.rules, culprits, (), ()))
            problem = self._fail(culprits, group, problem)
        self.picks.update(picks)

    def _fail(
        self, requests: Iterable[Request], group: Sequence[Request], problem: Problem
    ) -> Problem:
        """Mark requests as failed, and waive the rules that already fail among what stays.

        Returns the problem, or a new one if any rule has changed.
        """
        for request in requests:
            self.failed.add(request)
            for entry in request.given:
                withdrawn = Prohibited(reason=because("withdrawn", request=str(request.ref)))
                self.rules[entry] = Variable(entry, [withdrawn])
                problem = self.problem()
        stays = self._stays(group) if self.failed else []
        while stays and (clashing := problem.minimal_anchors(stays)):
            self._waive(clashing, problem.minimal_rules(clashing))
            problem = self.problem()
        return problem

    def _waive(self, stays: Sequence[Entry], broken: Sequence[Rule]) -> None:
        """Drop the stays' own broken rules or, if they only overlap, the last one's claim."""
        own = [(v.id, rule) for v, rule in broken if v.id in stays and type(rule) is not Claim]
        for entry, rule in own:
            kept = [other for other in self.rules[entry].constraints if other is not rule]
            self.rules[entry] = Variable(entry, kept)
        if not own:
            shared = {r for _, rule in broken if type(rule) is Claim for r in rule.resources}
            self.rules[stays[-1]] = Variable(
                stays[-1],
                (
                    Claim(*(r for r in rule.resources if r not in shared))
                    if type(rule) is Claim
                    else rule
                    for rule in self.rules[stays[-1]].constraints
                ),
            )

    def _stays(self, group: Sequence[Request]) -> list[Entry]:
        return list(dict.fromkeys(r.installed for r in group if r in self.failed and r.installed))

    def _anchors(self, group: Sequence[Request]) -> list[Id]:
        return [*(r.anchor for r in group if r not in self.failed), *self._stays(group)]
