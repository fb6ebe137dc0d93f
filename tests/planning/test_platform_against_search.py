"""``plan_platform`` beside a search of every state."""

from collections import Counter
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
