"""``resolve`` and ``plan`` on clusters that are already broken when they start."""

import re
from collections import Counter
from itertools import combinations, pairwise, product
from random import Random

import pytest

import resolver
from scenario import apply, csv, extension, flat, installed, resolve, subscription
from worlds import World, consistent

KINDS = ["Subscription", "ClusterExtension"]
SEEDS = range(400)
NEVER = 600  # seconds; it turns an endless loop into a failure


class BrokenCluster:
    """Bundles are installed at random, whether or not their needs are met or their APIs clash."""

    def __init__(self, seed, kind):
        rng = Random(seed)
        self.kind = kind
        self.world = World(rng, tangle=0.4, skips=0.1 if kind == "Subscription" else 0)
        self.catalog = resolver.load_catalog(self.world.blobs(), "main")
        self.today, self.orphans, self.requested, self.starts, self.pins = {}, set(), [], {}, {}
        roles = ["absent", "fresh", "installed", "installed", "installed", "pinned"]
        roles += ["orphan", "starting"] if kind == "Subscription" else []
        for name, releases in self.world.releases.items():
            role = rng.choice(roles)
            if role in ("installed", "pinned", "orphan"):
                self.today[name] = rng.choice([releases[0], rng.choice(releases)])
            if role == "orphan":
                self.orphans.add(name)
            elif role != "absent":
                self.requested.append(name)
            if role == "starting":
                self.starts[name] = rng.choice(self.world.chain(name)).name
            if role == "pinned":
                self.pins[name] = rng.choice(releases).version

    def objects(self, state, pins=None, postponed=()):
        """A dependency that has been installed, or that is pinned, has a request of its own."""
        pins = {name: pin for name, pin in self.pins.items() if name not in postponed} | (
            pins or {}
        )
        requested, found = set(self.requested) - set(postponed), []
        for name in self.world.releases:
            release, pin = state.get(name), pins.get(name)
            if name in self.orphans:
                found.append(csv(name, release.version, *release.properties))
            elif not (release or pin or name in requested):
                continue
            elif self.kind == "ClusterExtension":
                found.append(extension(name, release and release.version, version=pin))
            elif release:
                found += installed(name, release.version, *release.properties, pin=pin)
            else:
                found.append(subscription(name, pin=pin, startingCSV=self.starts.get(name)))
        return flat(found)

    def state_of(self, selections):
        state = {s.package: self.world.by_name[s.bundle] for s in selections}
        assert len(state) == len(selections), "two bundles of one package"
        return state

    def plan(self, objects=None):
        objects = self.objects(self.today) if objects is None else objects
        return resolver.plan([self.catalog], objects, timeout=NEVER)

    def states(self, plan):
        found = [self.today]
        for step in plan.steps:
            found.append(found[-1] | self.state_of(step))
        return found

    def all_work(self, names, states):
        """Whether the end is consistent, and has what these requests and orphans ask for."""

        def is_met(name):
            first = next((state[name].name for state in states if name in state), None)
            if first is None or self.starts.get(name, first) != first:
                return False
            return self.pins.get(name) in (None, states[-1][name].version)

        return consistent(states[-1].values()) and all(map(is_met, names))

    def can_be_fixed(self):
        """Whether steps through consistent states alone can meet every request."""

        def options(name, release):
            if name in self.orphans:
                return [release]
            chain = self.world.chain(name)
            if release:
                return [release, *(r for r in chain if r.succeeds(release))]
            start = self.starts.get(name)
            return [None, *([self.world.by_name[start]] if start else chain)]

        names = list(self.world.releases)
        queue, seen = [tuple(map(self.today.get, names))], set()
        for state in queue:
            for after in product(*map(options, names, state)):
                if after not in seen and consistent(list(filter(None, after))):
                    seen.add(after)
                    queue.append(after)
        ends = (dict(zip(names, state, strict=True)) for state in seen)
        return any(
            all(
                end[name] and self.pins.get(name) in (None, end[name].version)
                for name in self.requested
            )
            for end in ends
        )


def met(state):
    """Each (bundle, requirement) that the state meets."""
    releases = state.values()
    return {(r, w) for r in releases for w in r.wants if any(other.meets(w) for other in releases)}


def clashes(state):
    pairs = combinations(sorted(state.values(), key=lambda release: release.name), 2)
    return {(one, other) for one, other in pairs if set(one.apis) & set(other.apis)}


def assert_nothing_gets_worse(today, state, seed):
    assert today.keys() <= state.keys(), seed
    now_met = met(state)
    for release in state.values():
        for want in release.wants:
            was_unmet = release in today.values() and (release, want) not in met(today)
            assert was_unmet or (release, want) in now_met, seed
    assert clashes(state) <= clashes(today), seed


@pytest.mark.parametrize("kind", KINDS)
def test_a_step_breaks_nothing_that_works_today(kind):
    tally = Counter()
    for seed in SEEDS:
        cluster = BrokenCluster(seed, kind)
        result = resolve(cluster.catalog, *cluster.objects(cluster.today), timeout=NEVER)
        after = cluster.state_of(result.selections)
        assert_nothing_gets_worse(cluster.today, after, seed)
        assert consistent(after.values()) or not result.resolved, seed
        tally["clash today"] += bool(clashes(cluster.today))
        tally["broken today"] += not consistent(cluster.today.values())
        tally["moves beside a conflict"] += after != cluster.today and not result.resolved
    assert min(tally.values()) > 20, tally


@pytest.mark.parametrize("kind", KINDS)
def test_a_plan_breaks_nothing_and_its_conflicts_are_true_of_it(kind):
    tally = Counter()
    for seed in SEEDS:
        cluster = BrokenCluster(seed, kind)
        plan = cluster.plan()
        states = cluster.states(plan)
        for before, after in pairwise(states):
            assert_nothing_gets_worse(before, after, seed)
            assert all(after[n] is old or after[n].succeeds(old) for n, old in before.items()), seed
        assert cluster.state_of(plan.selections) == states[-1], seed
        assert plan.resolved == cluster.can_be_fixed(), seed
        assert consistent(states[-1].values()) or not plan.resolved, seed
        for conflict in plan.conflicts:
            names = [request.split("/")[-1].split(".")[0] for request in conflict.requests]
            assert not cluster.all_work(names, states), seed
            assert conflict.fixes, seed
            left = cluster.plan(
                apply(cluster.objects(cluster.today), conflict.fixes[0].edits)
            ).conflicts
            assert len(left) < len(plan.conflicts), seed
            assert not {r for c in left for r in c.requests} & set(conflict.requests), seed
        tally["conflict"] += not plan.resolved
        tally["fixed"] += plan.resolved and not consistent(cluster.today.values())
    assert min(tally.values()) > 20, tally


@pytest.mark.parametrize("kind", KINDS)
def test_following_the_advice_of_a_plan_with_resolve_walks_it(kind):
    tally, unwalkable = Counter(), 0
    for seed in SEEDS:
        cluster = BrokenCluster(seed, kind)
        plan = cluster.plan()
        for step, (before, after) in zip(plan.steps, pairwise(cluster.states(plan)), strict=True):
            advice = " ".join(move.message for move in step)
            if "the conflicts first" in advice:
                assert not plan.resolved, seed
                unwalkable += 1
                continue
            pins = dict(re.findall(r"(?:--pin|the request) (\w)[=@](\d+\.\d+\.\d+)", advice))
            postponed = re.findall(r"do not request (\w)", advice)
            result = resolve(cluster.catalog, *cluster.objects(before, pins, postponed))
            assert cluster.state_of(result.selections) == after, seed
            assert result.resolved or not plan.resolved, seed
            tally["pinned"] += bool(pins)
            tally["postponed"] += bool(postponed)
    assert all(tally.values()) and unwalkable < tally["pinned"], tally
