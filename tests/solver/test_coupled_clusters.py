"""Many conflicts in one group: what is proven from a part of it holds for the whole."""

from random import Random
from unittest.mock import patch

import pytest

import resolver
from scenario import apply, catalog, flat, installed, needs, package, subscription
from variables.solving import failures, lookahead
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
        _, main, objects = coupled(seed)
        conflicts = ask([main], objects).conflicts
        most = max(most, len(conflicts))
        for conflict in conflicts:
            assert conflict.fixes, seed
            left = ask([main], apply(objects, conflict.fixes[0].edits)).conflicts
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


def test_the_lookahead_starts_with_the_second_run_on_a_catalog():
    main = catalog(
        package("app", "1.0.0 2.0.0", props={"2.0.0": [needs("db", "1.0.0")]}),
        package("db", "1.0.0 2.0.0"),
        package("web", "1.0.0", every=[needs("db", "2.0.0")]),
    )
    objects, counts = [subscription("app"), subscription("web")], []
    with patch.object(lookahead, "_needs", wraps=lookahead._needs) as derived:
        for _ in range(3):
            assert resolver.resolve([main], objects).resolved
            counts.append(derived.call_count)
    assert counts == [0, 3, 3]


def test_a_large_healthy_region_is_solved_few_times():
    names = [f"app-{number:03}" for number in range(200)]
    main = catalog(
        package("db", "1.0.0 2.0.0"),
        package("last", "1.0.0", every=[needs("db", "2.0.0")]),
        *(package(name, "1.0.0", every=[needs("db", "1.0.0")]) for name in names),
    )
    with patch.object(failures, "first_failure", wraps=failures.first_failure) as asked:
        result = resolver.resolve([main], list(map(subscription, [*names, "last"])))
    assert len(result.conflicts) == 1
    assert asked.call_count < 8_000  # about 3,000, and 20,000 if members are admitted singly
