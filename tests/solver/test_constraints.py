"""The constraints package against brute force."""

from itertools import combinations, product
from random import Random

import pytest
from pysat import solvers

import constraints
from constraints import (
    AtMost,
    Conflict,
    Dependency,
    DuplicateIdentifier,
    Mandatory,
    NotSatisfiable,
    Or,
    Prohibited,
    Timeout,
    UnknownIdentifier,
    Variable,
    solve,
)
from constraints.deadline import Deadline
from constraints.model import Claim
from constraints.problem import LazyProblem
from examples.seating import seating


def holds(subject, rule, chosen):
    match rule:
        case Mandatory():
            return subject in chosen
        case Prohibited():
            return subject not in chosen
        case Dependency():
            return subject not in chosen or any(other in chosen for other in rule.ids)
        case Conflict():
            return subject not in chosen or not any(other in chosen for other in rule.ids)
        case AtMost():
            return sum(other in chosen for other in rule.ids) <= rule.n
        case Or():
            return (subject in chosen) != rule.negate_subject or (
                rule.id in chosen
            ) != rule.negate_other


def solutions(ids, rules):
    subsets = (
        {id for id, bit in zip(ids, bits, strict=True) if bit}
        for bits in product((0, 1), repeat=len(ids))
    )
    return [
        chosen for chosen in subsets if all(holds(subject, rule, chosen) for subject, rule in rules)
    ]


def preferred_picks(variables, anchors, possible):
    by_id = {variable.id: variable for variable in variables}
    queue, picks = [(anchor,) for anchor in anchors], set()
    for candidates in queue:
        if not picks & set(candidates):
            pick = next(c for c in candidates if any(picks | {c} <= chosen for chosen in possible))
            picks.add(pick)
            queue += [rule.ids for rule in by_id[pick].constraints if isinstance(rule, Dependency)]
    return picks


def random_variables(rng, kinds):
    ids = list("abcdefgh"[: rng.randint(3, 8)])

    def some():
        return rng.sample(ids, rng.choice((0, 1, 2, 2, 2, 3, 3, 3)))

    makers = {
        "m": Mandatory,
        "p": Prohibited,
        "d": lambda: Dependency(*some()),
        "c": lambda: Conflict(rng.choice(ids)),
        "a": lambda: AtMost(rng.randint(0, 2), *some(), *some()),
        "o": lambda: Or(rng.choice(ids), rng.random() < 0.5, rng.random() < 0.5),
    }
    return [
        Variable(id, [makers[rng.choice(kinds)]() for _ in range(rng.randint(0, 3))]) for id in ids
    ]


@pytest.mark.parametrize("kinds", ["mmdddddcc", "mmmddddddccpao", "mddoo"])
def test_solve_agrees_with_brute_force(kinds):
    outcomes = set()
    for seed in range(400):
        variables = random_variables(Random(seed), kinds)
        ids = [variable.id for variable in variables]
        possible = solutions(ids, [(v.id, rule) for v in variables for rule in v.constraints])
        outcomes.add(bool(possible))
        if possible:
            anchors = [v.id for v in variables if Mandatory() in v.constraints]
            picks = preferred_picks(variables, anchors, possible)
            answer = [variable.id for variable in solve(variables)]
            assert answer == sorted(answer)
            assert set(answer) in possible and picks <= set(answer), seed
            assert len(answer) == min(len(chosen) for chosen in possible if picks <= chosen), seed
        else:
            with pytest.raises(NotSatisfiable) as failure:
                solve(variables)
            core = [(variable.id, rule) for variable, rule in failure.value.constraints]
            assert not solutions(ids, core), seed
            assert all(solutions(ids, rest) for rest in combinations(core, len(core) - 1)), seed
    assert outcomes == {True, False}


def test_a_problem_defined_on_demand_agrees_with_brute_force():
    for seed in range(500):
        rng = Random(seed)
        plain = random_variables(rng, "ddddddcp")
        ids = [variable.id for variable in plain]
        claims = {id: rng.sample("XYZ", rng.randint(0, 2)) for id in ids}
        rules = [(v.id, rule) for v in plain for rule in v.constraints]
        rules += [(None, AtMost(1, *(id for id in ids if thing in claims[id]))) for thing in "XYZ"]
        possible = solutions(ids, rules)
        by_id = {v.id: Variable(v.id, [Claim(*claims[v.id]), *v.constraints]) for v in plain}
        problem = LazyProblem(by_id.__getitem__, Deadline())
        for _ in range(3):  # one problem answers several questions
            anchors = rng.sample(ids, rng.randint(1, 3))
            failing = [
                some
                for size in (1, 2, 3)
                for some in combinations(anchors, size)
                if not any(set(some) <= chosen for chosen in possible)
            ]
            if failing:
                earliest = min(failing, key=lambda some: [anchors.index(a) for a in reversed(some)])
                assert problem.minimal_anchors(anchors) == list(earliest), seed
            else:
                assert set(anchors) <= (found := set(problem.find(anchors))) and found in possible
                assert set(problem.prefer(anchors)) == preferred_picks(plain, anchors, possible), (
                    seed
                )


def test_overlapping_choices_from_one_large_group(monkeypatch):
    made = []

    class Counted(solvers.Minicard):
        def __init__(self):
            super().__init__()
            made.append(self)

    monkeypatch.setattr(solvers, "Minicard", Counted)
    for seed in range(6):
        rng = Random(seed)
        wants = {name: rng.sample(range(900), 450) for name in "abcdefghijkl"[: 7 + seed]}
        variables = [
            Variable(name, [Mandatory(), Dependency(*some)]) for name, some in wants.items()
        ]
        variables += [*map(Variable, range(900)), Variable("one", [AtMost(1, *range(900))])]
        common = [number for number in wants["a"] if all(number in some for some in wants.values())]
        if common:
            assert [variable.id for variable in solve(variables)] == [*wants, common[0]]
        else:
            with pytest.raises(NotSatisfiable) as failure:
                solve(variables)
            chosen = [
                set(rule.ids)
                for _, rule in failure.value.constraints
                if isinstance(rule, Dependency)
            ]
            assert not set.intersection(*chosen)
            assert all(set.intersection(*rest) for rest in combinations(chosen, len(chosen) - 1))
    conflicts = sum(solver.accum_stats()["conflicts"] for solver in made)
    assert conflicts < 30_000  # about 6,000 with the clauses of Shortcuts, and 230,000 without


def test_only_what_the_search_reaches_is_defined():
    def define(number):
        assert number < 3
        return Variable(number, [Dependency(number + 1, 1000)] if number < 2 else [])

    assert list(LazyProblem(define, Deadline()).prefer([0])) == [0, 1, 2]


def test_a_conflict_describes_itself():
    with pytest.raises(NotSatisfiable) as failure:
        solve(
            [
                Variable("a", [Mandatory(), Dependency("b", "c"), Or("d", negate_subject=True)]),
                Variable("b", [Prohibited()]),
                Variable("c", [Conflict("d")]),
                Variable("d", [AtMost(3, "a", "b")]),
            ]
        )
    assert str(failure.value) == (
        "these constraints cannot all hold:\n"
        "  a is mandatory\n"
        "  a requires b or c\n"
        "  a must be left out, or d selected\n"
        "  b is prohibited\n"
        "  c conflicts with d"
    )


def test_identifiers_are_checked():
    with pytest.raises(DuplicateIdentifier, match="two variables are called 'a'"):
        solve([Variable("a"), Variable("a")])
    with pytest.raises(UnknownIdentifier, match="'a' refers to 'b'"):
        solve([Variable("a", [Conflict("b")])])


def pigeonholes(holes):
    """There is one pigeon too many."""
    birds, holes = range(holes + 1), range(holes)
    pigeons = [Variable(p, [Mandatory(), Dependency(*((p, h) for h in holes))]) for p in birds]
    places = [Variable((p, h), [Conflict((q, h)) for q in range(p)]) for p in birds for h in holes]
    return pigeons + places


def test_a_timeout_interrupts_the_sat_solver():
    with pytest.raises(Timeout):
        solve(pigeonholes(16), timeout=1)  # far beyond any solver


def test_the_sat_solver_gives_way_at_the_end_of_a_turn():
    limit, order = Deadline(3), []

    def is_possible(holes):
        order.append(holes)
        known = {one.id: one for one in pigeonholes(holes)}
        return LazyProblem(known.__getitem__, limit).satisfiable(range(holes + 1))

    assert limit.in_turns([16, 15, 6], is_possible) == {6: False}
    assert order == [16, 15, 6]


def test_the_example_from_another_field():
    assert seating(["cat", "dog", "hen", "fox"], 2, [("hen", "fox")]) == [
        "cat at the window",
        "dog at the fireplace",
        "hen at the window",
        "fox at the fireplace",
    ]


def test_a_subclass_of_a_constraint_behaves_as_its_parent():
    class Needs(Dependency):
        pass

    class Excludes(Conflict):
        pass

    class Never(Prohibited):
        pass

    class Takes(Claim):
        pass

    variables = {
        "app": Variable("app", [Mandatory(), Takes("port"), Needs(*"edcba"), Excludes("d")]),
        "a": Variable("a"),
        "b": Variable("b"),
        "c": Variable("c", [Takes("port")]),
        "d": Variable("d"),
        "e": Variable("e", [Never()]),
    }
    assert [variable.id for variable in solve(variables.values())] == ["app", "b"]
    assert list(LazyProblem(variables.get, Deadline()).prefer(["app"])) == ["app", "b"]


def test_a_reworded_constraint_behaves_as_before_and_a_reason_is_printed():
    needs = constraints.reworded(Dependency("b", "c"), lambda _, subject: f"{subject} is hungry")
    variables = [Variable("a", [Mandatory(), needs]), Variable("b"), Variable("c")]
    assert [variable.id for variable in solve(variables)] == ["a", "b"]
    variables[1:] = [Variable(id, [Prohibited(reason="sold out")]) for id in "bc"]
    with pytest.raises(NotSatisfiable, match=r"a is hungry\n  b is prohibited \(sold out\)"):
        solve(variables)


def test_the_tracer_is_told_of_each_dead_end():
    variables = [
        Variable("a", [Mandatory(), Dependency("b", "c", "d")]),
        Variable("b", [Prohibited()]),
        Variable("c", [Dependency("b")]),
        Variable("d"),
    ]
    seen = []
    solve(variables, tracer=seen.append)
    assert [[pick.id for pick in one.picks] for one in seen] == [["a", "b"], ["a", "c"]]
    assert [[variable.id for variable, _ in one.conflicts] for one in seen] == [["b"], ["b", "c"]]
