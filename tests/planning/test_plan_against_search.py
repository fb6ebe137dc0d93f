"""``plan`` against breadth-first search over whole cluster states."""

import re
from collections import Counter
from itertools import product
from random import Random

import pytest

import resolver
from scenario import extension, flat, installed, resolve
from worlds import NoPolicy, Policy, World


class Puzzle:
    """Packages a to c are installed. Package d may be needed on the way."""

    def __init__(self, seed, kind, semver=False, policy=NoPolicy):
        rng = Random(seed)
        self.kind, self.semver = kind, semver
        while True:
            self.world = World(rng, most=5, tangle=0.4, skips=0.1 if kind == "Subscription" else 0)
            self.start = (*(self.world.releases[name][0] for name in "abc"), None)
            self.policy = policy(rng, self.world)
            if self.policy.admits(self.start[:3]):
                break
        self.pin = rng.choice([None, None, rng.choice(self.world.releases["b"])])

    def objects(self, state, pins):
        for release in filter(None, state):
            pin = pins.get(release.package)
            if self.kind == "Subscription":
                yield installed(release.package, release.version, *release.properties, pin=pin)
            else:
                yield extension(release.package, release.version, version=pin)

    def moves(self, name, release):
        chain = self.policy.ranked(self.world.chain(name))
        if release is None:
            return [None, *chain]
        return [
            release,
            *(
                r
                for r in chain
                if (r.minor > release.minor if self.semver else r.succeeds(release))
            ),
        ]

    def rank(self, release):
        """Staying comes last, and what is avoided just before it."""
        return release not in self.start, release not in self.policy.avoided, release.minor

    def distances(self):
        found, queue = {self.start: 0}, [self.start]
        for state in queue:
            for after in product(*map(self.moves, "abcd", state)):
                if after not in found and self.policy.admits(list(filter(None, after))):
                    found[after] = found[state] + 1
                    queue.append(after)
        return found


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
@pytest.mark.parametrize(
    ("semver", "policy"), [(False, NoPolicy), (True, NoPolicy), (False, Policy)]
)
def test_the_plan_is_the_shortest_way_to_the_best_state(kind, semver, policy):
    tally = Counter()
    for seed in range(300):
        puzzle = Puzzle(seed, kind, semver, policy)
        catalog = resolver.load_catalog(puzzle.world.blobs(), "main")
        options = {"successors": "semver" if semver else "legacy", "rules": puzzle.policy.rules}
        pins = {"b": puzzle.pin.version} if puzzle.pin else {}
        plan = resolver.plan([catalog], flat(puzzle.objects(puzzle.start, pins)), **options)
        distances = puzzle.distances()
        ends = [state for state in distances if puzzle.pin in (None, state[1])]
        assert plan.resolved == bool(ends), seed
        tally["unreachable"] += not ends
        if not ends:
            assert all(conflict.fixes for conflict in plan.conflicts), seed
            continue

        state = puzzle.start
        for step in plan.steps:
            moved = {move.package: puzzle.world.by_name[move.bundle] for move in step}
            after = tuple(moved.get(name, old) for name, old in zip("abcd", state, strict=True))
            assert after != state and puzzle.policy.admits(list(filter(None, after))), seed
            assert all(
                new in puzzle.moves(n, old)
                for n, old, new in zip("abcd", state, after, strict=True)
            ), seed
            if after[3] and not state[3]:  # a dependency comes with the first bundle that needs it
                assert not puzzle.policy.admits(after[:3]), seed
                tally["late dependency"] += state != puzzle.start
            advice = dict(
                re.findall(r"--pin (\w)=([\d.]+)", " ".join(move.message for move in step))
            )
            for name, version in re.findall(r"--pin (\w)=([\d.]+\d)", " ".join(plan.warnings)):
                if puzzle.world.by_name[f"{name}.v{version}"] in state:
                    advice[name] = version
            if not after[3]:  # with the pins that it names, resolve takes exactly this step
                taken = resolve(catalog, *puzzle.objects(state, pins | advice), **options)
                assert [s.bundle for s in taken.selections] == [r.name for r in after[:3]], seed
            tally["pinned"] += bool(advice)
            state = after

        assert [s.bundle for s in plan.selections] == [r.name for r in state if r], seed
        assert state[:3] == max(ends, key=lambda end: list(map(puzzle.rank, end[:3])))[:3], seed
        assert len(plan.steps) == distances[state], seed
        if state[3]:  # a dependency follows its channel
            others = (end[3] for end in ends if end[:3] == state[:3] and end[3])
            assert state[3] is max(others, key=puzzle.rank), seed
            tally["dependency"] += 1
    assert tally["unreachable"] and tally["dependency"] and (tally["pinned"] or semver)
    assert tally["late dependency"] or semver
