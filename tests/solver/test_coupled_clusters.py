"""Many conflicts in one group: what is proven from a part of it holds for the whole."""

from random import Random

import pytest

import resolver
from scenario import apply, flat, installed, subscription
from worlds import World, consistent


def coupled(seed):
    rng = Random(seed)
    world = World(rng, packages="abcdefghij", most=5, tangle=0.45)
    releases = [rng.choice(some) for some in world.releases.values()]
    objects = flat(installed(r.package, r.version, *r.properties) for r in releases)
    return world, resolver.load_catalog(world.blobs(), "main"), objects


@pytest.mark.parametrize(("ask", "seeds"), [(resolver.resolve, 40), (resolver.plan, 12)])
def test_every_fix_works_on_the_whole_cluster(ask, seeds):
    most = 0
    for seed in range(seeds):
        _, catalog, objects = coupled(seed)
        conflicts = ask([catalog], objects).conflicts
        most = max(most, len(conflicts))
        for conflict in conflicts:
            assert conflict.fixes, seed
            left = ask([catalog], apply(objects, conflict.fixes[0].edits)).conflicts
            assert len(left) < len(conflicts), seed
            assert not {r for c in left for r in c.requests} & set(conflict.requests), seed
    assert most >= 4


def test_what_a_catalog_has_learnt_from_earlier_calls_changes_no_answer():
    resolved = 0
    for seed in range(60):
        rng = Random(seed)
        world = World(rng, packages="abcdef", most=6, tangle=0.4)
        warm = resolver.load_catalog(world.blobs(), "main")
        for _ in range(6):
            objects = [subscription(name) for name in rng.sample("abcdef", 3)]
            result = resolver.resolve([warm], objects)
            fresh = resolver.resolve([resolver.load_catalog(world.blobs(), "main")], objects)
            assert result.selections == fresh.selections, seed
            if result.resolved:
                resolved += 1
                assert consistent([world.by_name[s.bundle] for s in result.selections]), seed
    assert resolved > 50
