"""Targets, and plans that move as little as they can."""

from collections import Counter
from random import Random

import pytest
from test_plan_against_search import Puzzle

import resolver
from resolver import Target
from running import install_plan, running
from scenario import catalog, extension, flat, installed, needs, outcome, package, resolve

DB = package("db", "1.0.0 1.1.0 1.2.0 1.3.0,range=<1.3.0")
BOTH = catalog(DB, package("web", "1.0.0 1.1.0"))
TESTED = Target("db", "1.2.0", because="tested")


def plan(*objects, catalogs=BOTH, **options):
    return resolver.plan([catalogs], flat(objects), **options)


def steps(result):
    return [[move.bundle for move in step] for step in result.steps]


def test_a_plan_ends_within_the_target_and_other_operators_go_on():
    result = plan(installed("db", "1.0.0"), installed("web", "1.0.0"), rules=[TESTED])
    assert steps(result) == [["db.v1.1.0", "web.v1.1.0"], ["db.v1.2.0"]]


def test_a_target_does_nothing_where_its_package_is_not_requested():
    app = catalog(DB, package("app", "1.0.0", every=[needs("db", ">=1.0.0")]))
    assert steps(plan(installed("web", "1.0.0"), rules=[TESTED])) == [["web.v1.1.0"]]
    result = plan(installed("app", "1.0.0", needs("db", ">=1.0.0")), catalogs=app, rules=[TESTED])
    assert steps(result) == [["db.v1.3.0"]]


def test_a_target_and_a_range_both_apply():
    target = Target("db", ">=1.1.0", because="tested")
    assert steps(plan(installed("db", "1.0.0", pin="<1.2.0"), rules=[target])) == [["db.v1.1.0"]]
    [conflict] = plan(installed("db", "1.0.0", pin="1.0.0"), rules=[target]).conflicts
    assert "no version matches 1.0.0 and >=1.1.0" in conflict.message


def test_a_target_that_is_out_of_reach_costs_no_operator():
    [conflict] = plan(installed("db", "1.3.0"), rules=[TESTED]).conflicts
    assert conflict.message == (
        "db cannot be resolved, and stays at 1.3.0.\n"
        "  Subscription db asks for channel stable, and has 1.3.0 installed\n"
        '    the policy\'s target for db is 1.2.0: "tested"\n'
        "    1.2.0 would be a downgrade from db 1.3.0, and it is not forced"
    )
    assert conflict.fixes == []


@pytest.mark.parametrize(
    ("at", "expected"), [("1.0.0", "db.v1.1.0 upgrade"), ("1.2.0", "db.v1.2.0 Pinned")]
)
def test_one_step_leads_towards_the_target_and_never_past_it(at, expected):
    assert outcome(resolve(BOTH, installed("db", at), rules=[TESTED])) == [expected]


@pytest.mark.parametrize(("offered", "verdict"), [("db.v1.1.0", "safe"), ("db.v1.3.0", "unsafe")])
def test_approvals_obey_a_target(offered, verdict):
    objects = flat([running("db", "1.0.0"), install_plan("install-a", offered)])
    [approval] = resolver.approvals([BOTH], objects, rules=[TESTED]).approvals
    assert approval.verdict == verdict
    assert ("misses the policy's target 1.2.0" in approval.reason) == (verdict == "unsafe")


def test_a_platform_plan_and_a_mirror_obey_a_target():
    cluster = resolver.load_cluster(
        installed("db", "1.0.0"), catalogs=BOTH, openshift_version="4.16", rules=[TESTED]
    )
    assert resolver.plan_platform(cluster, to="4.17").stages[-1].selections[0].version == "1.2.0"
    assert [one.version for one in resolver.mirror({"a": cluster}).bundles] == ["1.1.0", "1.2.0"]
    [conflict] = resolver.plan_platform(
        cluster, to="4.17", rules=[Target("db", "9.0.0", because="a slip")]
    ).conflicts
    assert "misses the policy's target 9.0.0" in conflict.message
    assert conflict.fixes == []


def test_an_extension_stays_pinned_at_its_target():
    result = plan(extension("db", "1.0.0"), rules=[TESTED])
    moves = [move for step in (*result.steps, result.selections) for move in step]
    pins = [edit.patch["spec"]["source"]["catalog"] for move in moves for edit in move.edits]
    assert pins == [{"version": "1.1.0"}, {"version": "1.2.0"}]
    assert [one.code for one in result.warning_details] == ["runs-past", "v1-ignores"]


def test_least_takes_the_lowest_of_the_nearest_and_moves_nothing_else():
    fixed = Target("db", ">1.0.0", because="a CVE")
    result = plan(installed("db", "1.0.0"), installed("web", "1.0.0"), rules=[fixed], least=True)
    assert steps(result) == [["db.v1.1.0"]]
    assert outcome(result) == ["db.v1.1.0 upgrade", "web.v1.0.0 Sufficient"]


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_least_has_the_fewest_hops_of_all_ends_within_the_target(kind):
    tally = Counter()
    for seed in range(200):
        puzzle = Puzzle(seed, kind)
        lowest = Random(seed).choice(puzzle.world.releases["b"])
        rules = [Target("b", f">={lowest.version}", because="a CVE")]
        catalogs = resolver.load_catalog(puzzle.world.blobs(), "main")
        result = plan(*puzzle.objects(puzzle.start, {}), catalogs=catalogs, rules=rules, least=True)
        ends = [state for state in puzzle.distances() if state[1].minor >= lowest.minor]
        assert result.resolved == bool(ends), seed
        if ends:
            end = {one.package: puzzle.world.by_name[one.bundle] for one in result.selections}
            end = tuple(map(end.get, "abcd"))
            assert end in ends, seed
            assert cost(puzzle, end) == min(cost(puzzle, other) for other in ends), seed
            tally[cost(puzzle, end)[1]] += 1
    assert tally[0] and tally[1] and tally[2]


def cost(puzzle, end):
    """The fewest hops of the installed operators, and how many operators move or are added."""
    hops = []
    for name, start, goal in zip("abcd", puzzle.start, end, strict=True):
        level, count = {start}, 0
        while goal not in level:
            level, count = {new for old in level for new in puzzle.moves(name, old)}, count + 1
        hops.append(count)
    return sum(hops[:3]), sum(map(bool, hops))


def test_a_plan_says_where_olm_would_leave_it():
    result = plan(running("db", "1.0.0"), rules=[TESTED])
    assert [one.message for one in result.warning_details if one.objects] == [
        "For Subscription/operators/db, OLM offers 1.3.0 after db 1.0.0, and will never offer 1.1.0 "
        "unless the former fails to resolve. `opresolve upgrade` makes it follow the plan.",
        "Subscription/operators/db has automatic approval, so OLM would take db 1.2.0 on to 1.3.0, "
        "past the plan. `opresolve upgrade` holds it; by hand, set its installPlanApproval to "
        "Manual first.",
    ]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ({"package": "db"}, "version"),
        ({"package": "db*", "version": "1.0.0"}, "is a glob"),
        ({"package": "db", "version": "newest"}, "is not a version range"),
        ({"package": "db", "version": 1.1}, "version"),
        (None, "needs exactly one of"),
    ],
)
def test_a_wrong_target_in_a_policy_is_refused(target, words):
    with pytest.raises(resolver.InputError, match=words):
        resolver.load_policy({"rules": [{"target": target, "because": "tested"}]})
