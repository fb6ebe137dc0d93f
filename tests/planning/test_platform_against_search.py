"""``plan_platform`` beside a search of every state."""

from collections import Counter
from itertools import combinations
from random import Random

import pytest

import resolver
from platform_worlds import MINORS, Upgrade
from scenario import apply
from worlds import consistent


def walk(upgrade, plan):
    """Follows the plan, refusing what the oracle would. Returns its changes and moves."""
    state, changes, moves = dict(upgrade.today), 0, 0
    named = {r.name: r for releases in upgrade.releases.values() for r in releases}
    objects = upgrade.objects()
    assert [stage.openshift_version for stage in plan.stages] == MINORS
    for number, stage in enumerate(plan.stages):
        for selections in [*stage.steps, stage.selections]:
            options = upgrade.endings if selections is stage.selections else upgrade.moves
            for one in selections:
                name = one.package
                channel = "one" if name in upgrade.orphans else one.channel
                costs = dict(options(number, name, state[name]))
                state[name] = named[one.bundle], channel
                changes, moves = changes + costs[state[name]][0], moves + costs[state[name]][1]
                objects = apply(objects, one.edits)
                assert channel_of(objects, name) in (None, channel)
            assert consistent([at[0] for at in state.values() if at])
        assert len(stage.selections) == sum(map(bool, state.values()))
    return changes, moves


def early_installs(upgrade, stages):
    """The new dependencies that nothing needs in their step, each with its stage and channel."""
    named = {r.name: r for releases in upgrade.releases.values() for r in releases}
    state = {name: at[0] for name, at in upgrade.today.items() if at}
    for number, steps in enumerate(stages):
        for step in steps:
            new = [move for move in step if move.package not in state]
            state |= {move.package: named[move.bundle] for move in step}
            for size in range(1, len(new) + 1):
                for some in combinations(new, size):
                    names = {move.package for move in some}
                    if consistent([state[name] for name in state.keys() - names]):
                        yield from ((number, named[move.bundle], move.channel) for move in some)


def channel_of(objects, name):
    for one in objects:
        if one["metadata"]["name"] == name:
            spec = one["spec"]
            return spec.get("channel") or spec["source"]["catalog"]["channels"][0]
    return None


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_a_plan_is_valid_and_changes_least(kind):
    tally = Counter()
    for seed in range(250):
        upgrade = Upgrade(Random(seed), kind)
        catalogs, objects, least = upgrade.catalogs(), upgrade.objects(), upgrade.least()
        plan = resolver.plan_platform(catalogs, objects)
        assert plan.resolved == (least is not None), seed
        if plan.resolved:
            assert walk(upgrade, plan) == least, seed
            for stage, release, channel in early_installs(upgrade, [s.steps for s in plan.stages]):
                assert (release, channel) not in dict(
                    upgrade.moves(stage + 1, release.package, None)
                ), seed
            moves = [move for stage in plan.stages for step in stage.steps for move in step]
            tally["new dependency"] += any(move.action == "install" for move in moves)
            tally["channel change"] += least[0] > 0
        for conflict in plan.conflicts:
            assert "cannot get through OpenShift 4.1" in conflict.message, seed
            assert conflict.fixes, seed
            left = resolver.plan_platform(catalogs, apply(objects, conflict.fixes[0].edits))
            assert len(left.conflicts) < len(plan.conflicts), seed
            assert not {r for c in left.conflicts for r in c.requests} & {*conflict.requests}, seed
            tally["several"] += len(conflict.requests) > 1
            tally["alone"] += len(conflict.requests) == 1
    assert len(tally) == 4 and min(tally.values()) > 5, tally


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_declared_compatibility_outweighs_changes_and_moves(kind):
    tally = Counter()
    for seed in range(250):
        upgrade = Upgrade(rng := Random(seed), kind)
        if (unaware := upgrade.least()) is None:
            continue
        releases = {release.name: release for some in upgrade.releases.values() for release in some}
        for release in (one for one in releases.values() if rng.random() < 0.7):
            first = rng.randint(0, min(1, release.minor))
            upgrade.supported[release] = MINORS[first : rng.randint(first + 2, 3)]
        plan = resolver.plan_platform(upgrade.catalogs(), upgrade.objects())
        assert plan.resolved, seed
        ends = ((n, one.bundle) for n, stage in enumerate(plan.stages) for one in stage.selections)
        risks = sum(upgrade.is_unsupported(stage, releases[name]) for stage, name in ends)
        assert (risks, *walk(upgrade, plan)) == upgrade.best(), seed
        is_warned = any(one.code == "unsupported-platform" for one in plan.warning_details)
        assert is_warned == bool(risks), seed
        tally.update(unavoidable=is_warned, avoided=not risks and upgrade.least() != unaware)
    assert min(tally.values()) > 5, tally


def with_dependencies(seed, kind):
    """Only ``a`` is installed, and it needs nothing yet. Its first release blocks the upgrade."""
    upgrade = Upgrade(Random(seed), kind)
    first = upgrade.releases["a"][0]
    upgrade.today, upgrade.orphans = {"a": (first, "one"), "b": None, "c": None}, set()
    first.wants, upgrade.limits[first] = [], 16
    return upgrade


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_a_dependency_comes_with_the_bundle_that_first_needs_it(kind):
    late = 0
    for seed in range(400):
        upgrade = with_dependencies(seed, kind)
        if (least := upgrade.least()) is None:
            continue
        plan = resolver.plan_platform(upgrade.catalogs(), upgrade.objects())
        assert walk(upgrade, plan) == least, seed
        stages = [stage.steps for stage in plan.stages]
        for stage, release, channel in early_installs(upgrade, stages):
            # The one exception: the next catalog does not offer it, so this is the last chance.
            assert (release, channel) not in dict(upgrade.moves(stage + 1, release.package, None))
            assert any(move.bundle == release.name for move in stages[stage][-1]), seed
        late += any(m.action == "install" for steps in stages for step in steps[1:] for m in step)
    assert late > 5


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_with_channel_changes_no_dependency_comes_early(kind):
    late = 0
    for seed in range(400):
        upgrade = with_dependencies(seed, kind)
        plan = resolver.plan(upgrade.catalogs()["4.16"], upgrade.objects(), switch_channels=["*"])
        assert not list(early_installs(upgrade, [plan.steps])), seed
        state = {"a": upgrade.today["a"][0].name}
        for step in plan.steps:
            state |= {move.package: move.bundle for move in step}
            releases = (r for some in upgrade.releases.values() for r in some)
            assert step and consistent([r for r in releases if r.name in state.values()]), seed
        assert {one.bundle for one in plan.selections} == set(state.values()), seed
        late += any(move.action == "install" for step in plan.steps[1:] for move in step)
    assert late > 5
