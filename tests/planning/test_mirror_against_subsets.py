"""``mirror`` beside trying every subset of bundles, each with a search of every state."""

from collections import Counter
from itertools import combinations, pairwise, product, starmap
from random import Random

import pytest

import resolver
from platform_worlds import Upgrade, listings
from scenario import bundle, extension, flat, installed, package, subscription
from worlds import consistent


class Fleet:
    """A cluster has, for each package that it requests, its channel and a release or None."""

    def __init__(self, rng, kind):
        self.kind, self.world = kind, Upgrade(rng, kind)
        self.channels = self.world.channels[0]
        self.catalog = self.world.catalogs()["4.16"][0]
        self.clusters = {f"site{n}": self._cluster(rng) for n in range(rng.randint(1, 3))}

    def _cluster(self, rng):
        wanted = {}
        for name in rng.sample("abc", rng.randint(1, 3)):
            channel = rng.choice(sorted(self.channels[name]))
            run = self.channels[name][channel]
            wanted[name] = channel, rng.choice([None, run[0], run[0], rng.choice(run)])
        return wanted

    def objects(self, wanted):
        def request(name, channel, release):
            if self.kind == "ClusterExtension":
                return extension(name, release and release.version, channels=[channel])
            if release:
                return installed(name, release.version, *release.properties, channel=channel)
            return subscription(name, channel=channel)

        return flat(request(name, *rest) for name, rest in wanted.items())

    def reaches(self, wanted, goal, listed):
        """``listed`` has the releases of each (package, channel). A state has both, or None."""

        def options(name, at):
            runs = {c: run for (p, c), run in listed.items() if p == name}
            own = at[1] if at else wanted[name][0] if name in wanted else None
            onward = ((r, c) for c, run in runs.items() if own in (None, c) for r in run)
            return [at, *(new for new in onward if at is None or new[0].succeeds(at[0]))]

        today = (wanted[n][::-1] if n in wanted and wanted[n][1] else None for n in "abc")
        queue, seen = [tuple(today)], set()
        for state in queue:
            for after in product(*map(options, "abc", state)):
                if after not in seen and consistent([at[0] for at in after if at]):
                    seen.add(after)
                    queue.append(after)
        ends = ([at for at in state if at] for state in seen)
        return any(
            {r.name for r, _ in end} == goal and all(r in listed[r.package, c] for r, c in end)
            for end in ends
        )

    def fewest(self, goals):
        names = {name for goal in goals.values() for name in goal}
        every = [r for releases in self.world.releases.values() for r in releases]
        ends, others = (
            [r for r in every if r.name in names],
            [r for r in every if r.name not in names],
        )
        for size in range(len(others) + 1):
            for more in combinations(others, size):
                if any(
                    self._serves(listed, goals)
                    for listed in listings(self.channels, {*ends, *more})
                ):
                    return len(ends) + size
        raise AssertionError("the whole catalog would do")

    def _serves(self, listed, goals):
        return all(self.reaches(self.clusters[name], goal, listed) for name, goal in goals.items())

    def as_catalog(self, mirror):
        named = {r.name: r for releases in self.world.releases.values() for r in releases}
        blobs = [bundle(b.package, b.version, *named[b.bundle].properties) for b in mirror.bundles]
        for one in mirror.packages:
            blobs.append(
                {"schema": "olm.package", "name": one.name, "defaultChannel": one.default_channel}
            )
            blobs += (
                {"schema": "olm.channel", "package": one.name, **dict(c)} for c in one.channels
            )
        return resolver.load_catalog(blobs, "main")


def end_of(catalog, objects):
    plan = resolver.plan([catalog], objects)
    return plan.resolved and {selection.bundle for selection in plan.selections}


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_a_mirror_is_sufficient_and_smallest(kind, monkeypatch):
    tally = Counter()
    for seed in range(150):
        monkeypatch.setattr("variables.mirroring.smallest._MANY_RELEASES", seed % 2 * 100)
        fleet = Fleet(Random(seed), kind)
        clusters = {name: fleet.objects(wanted) for name, wanted in fleet.clusters.items()}
        goals = {name: end_of(fleet.catalog, objects) for name, objects in clusters.items()}
        mirror = resolver.mirror([fleet.catalog], clusters)
        assert {c.cluster for c in mirror.conflicts} == {n for n in goals if not goals[n]}, seed
        if not mirror.bundles:
            continue
        small = fleet.as_catalog(mirror)
        assert not [f for f in resolver.check(small).findings if f.code == "invalid"], seed
        ranged = resolver.filter_catalog(fleet.catalog, mirror.image_set)
        for name in (name for name in goals if goals[name]):
            assert end_of(small, clusters[name]) == goals[name], seed
            assert end_of(ranged, clusters[name]) == goals[name], seed
        if mirror.resolved and mirror.smallest:
            assert len(mirror.bundles) == fleet.fewest(goals), seed
            tally["on the way"] += len(mirror.bundles) > len(set().union(*goals.values()))
            tally["two channels"] += any(len(p.channels) > 1 for p in mirror.packages)
        tally["smallest"] += mirror.smallest
    assert min(tally.values()) > 10 and tally["smallest"] > 130, tally


def test_the_shortcut_for_many_releases_finds_the_fewest_stops(monkeypatch):
    monkeypatch.setattr("variables.mirroring.smallest._MANY_RELEASES", 0)
    head, off_the_plans = 8, 0
    for seed in range(150):
        rng = Random(seed)
        covered = {
            new: {old for old in range(new) if rng.random() < 0.35} for new in range(head + 1)
        }
        blobs = package("db", " ".join(f"1.{minor}.0" for minor in covered))
        [channel] = [blob for blob in blobs if blob["schema"] == "olm.channel"]
        for entry, olds in zip(channel["entries"], covered.values(), strict=True):
            entry["skipRange"] = " || ".join(f"1.{old}.0" for old in sorted(olds))
        starts = rng.sample(range(4), rng.randint(1, 3))

        def leads(old, new, covered=covered):
            return new == old + 1 or old in covered[new]

        def serves(kept, starts=starts):
            is_a_chain = all(starmap(leads, pairwise(kept)))
            return is_a_chain and all(any(leads(old, new) for new in kept) for old in starts)

        subsets = (some for size in range(head) for some in combinations(range(head), size))
        fewest = next(len(some) + 1 for some in subsets if serves([*some, head]))
        clusters = {str(old): flat([installed("db", f"1.{old}.0")]) for old in starts}
        full = resolver.load_catalog(blobs, "main")
        mirror = resolver.mirror([full], clusters)
        assert (len(mirror.bundles), mirror.smallest) == (fewest, True), seed
        steps = (step for one in clusters.values() for step in resolver.plan([full], one).steps)
        planned = {move.bundle for step in steps for move in step}
        off_the_plans += any(one.bundle not in planned for one in mirror.bundles)
    assert off_the_plans > 3
