"""``mirror`` with ``to``, beside trying every subset of each version's bundles."""

from collections import Counter
from copy import copy
from itertools import combinations, product
from random import Random

import pytest

import resolver
from platform_worlds import MINORS, Upgrade, listings
from scenario import bundle
from worlds import consistent


def fleet_of(rng, kind):
    """Clusters of one world, which differ in what they have installed."""
    world, sites = Upgrade(rng, kind), {}
    for number in range(rng.randint(1, 3)):
        sites[f"site{number}"] = site = copy(world)
        site.today, site.orphans = dict.fromkeys("abc"), set()
        for name in rng.choice(["a", "a", "b", "ab"]):
            channel, run = rng.choice(list(world.channels[0][name].items()))
            site.today[name] = rng.choice([run[0], rng.choice(run)]), channel
    return world, sites


def end_of(catalogs, site):
    plan = resolver.plan_platform(catalogs, site.objects())
    return plan.resolved and {(s.bundle, s.channel) for s in plan.stages[-1].selections}


def channels_of(catalogs, site):
    stages = resolver.plan_platform(catalogs, site.objects()).stages
    every = (s for stage in stages for some in (*stage.steps, stage.selections) for s in some)
    return {(s.package, s.channel) for s in every} | {
        (n, at[1]) for n, at in site.today.items() if at
    }


def gets_through(site, listed, goal, channels):
    site = copy(site)
    site.channels = [
        {
            p: {c: run for (q, c), run in stage.items() if q == p and run and (p, c) in channels}
            for p in "abc"
        }
        for stage in listed
    ]
    queue = [(0, tuple(site.today.values()))]
    for stage, state in queue:
        if stage == len(MINORS):
            if {(at[0].name, at[1]) for at in state if at} == goal:
                return True
            continue
        for options, following in ((site.moves, stage), (site.endings, stage + 1)):
            each = (
                [at for at, _ in options(stage, *pair)] for pair in zip("abc", state, strict=True)
            )
            for after in product(*each):
                if (following, after) not in queue and consistent([at[0] for at in after if at]):
                    queue.append((following, after))
    return False


def any_serves(world, size, wishes):
    """Whether some ``size`` bundles get every site through. Only needed packages are tried."""
    needed = {package for _, _, channels in wishes for package, _ in channels}
    running = {name for site, _, _ in wishes for name, at in site.today.items() if at}
    subsets = []
    for stage in world.channels:
        every = {r: None for name in sorted(needed) for run in stage[name].values() for r in run}
        some = (kept for n in range(len(every) + 1) for kept in combinations(every, n))
        subsets.append([kept for kept in some if running <= {r.package for r in kept}])
    ends = {name for _, goal, _ in wishes for name, _ in goal}
    subsets[-1] = [kept for kept in subsets[-1] if ends <= {r.name for r in kept}]
    return any(
        all(gets_through(site, listed, goal, channels) for site, goal, channels in wishes)
        for kept in product(*subsets)
        if sum(map(len, kept)) == size
        for listed in product(*map(listings, world.channels, kept))
    )


def as_catalogs(world, mirror):
    named = {r.name: r for releases in world.releases.values() for r in releases}
    blobs = {minor: [] for minor in MINORS}
    for b in mirror.bundles:
        blobs[b.openshift_version].append(
            bundle(b.package, b.version, *world.properties(named[b.bundle]))
        )
    for one in mirror.packages:
        blobs[one.openshift_version] += [
            {"schema": "olm.package", "name": one.name, "defaultChannel": one.default_channel},
            *({"schema": "olm.channel", "package": one.name, **dict(c)} for c in one.channels),
        ]
    return {minor: [resolver.load_catalog(some, "main")] for minor, some in blobs.items()}


def relies_on_the_catalog(sites):
    """What an extension needs and provides is known only while a catalog lists its bundle."""
    running = (
        at[0] for s in sites.values() for at in s.today.values() if at and s.kind != "Subscription"
    )
    return any(release.properties for release in running)


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_the_mirror_of_a_journey_is_sufficient_and_smallest(kind):
    tally = Counter()
    for seed in range(120):
        world, sites = fleet_of(Random(seed), kind)
        full = world.catalogs()
        goals = {name: end_of(full, site) for name, site in sites.items()}
        mirror = resolver.mirror(full, {n: site.objects() for n, site in sites.items()}, to="4.18")
        assert {c.cluster for c in mirror.conflicts} == {n for n in goals if not goals[n]}, seed
        if not any(goals.values()):
            continue
        small = as_catalogs(world, mirror)
        findings = resolver.check([catalog for [catalog] in small.values()]).findings
        assert not [one for one in findings if one.code == "invalid"], seed
        operators = dict(zip(MINORS, mirror.image_set["mirror"]["operators"], strict=True))
        ranged = {
            minor: [resolver.filter_catalog(full[minor][0], {"mirror": {"operators": [operator]}})]
            for minor, operator in operators.items()
        }
        for name in (name for name in goals if goals[name]):
            assert end_of(small, sites[name]) == goals[name], seed
            assert end_of(ranged, sites[name]) == goals[name], seed
        tally["proven"] += 1
        tally["smallest"] += mirror.smallest
        wishes = [(site, goals[n], channels_of(full, site)) for n, site in sites.items()]
        is_small = len({one.package for one in mirror.bundles}) < 3
        if mirror.resolved and mirror.smallest and is_small and not relies_on_the_catalog(sites):
            assert any_serves(world, len(mirror.bundles), wishes), seed
            assert not any_serves(world, len(mirror.bundles) - 1, wishes), seed
            tally["compared"] += 1
            tally["on the way"] += len(mirror.bundles) > 3 * len(set().union(*goals.values()))
    assert tally["on the way"] > 2 and tally["compared"] > 30, tally
    assert tally["smallest"] > 0.95 * tally["proven"], tally
