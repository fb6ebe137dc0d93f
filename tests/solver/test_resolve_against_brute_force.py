"""The whole resolver against an enumeration of every state of a namespace."""

from itertools import combinations, product
from random import Random

import pytest

import resolver
from scenario import apply, csv, flat, installed, resolve, subscription
from worlds import NoPolicy, Policy, World


class Namespace:
    def __init__(self, seed, policy=NoPolicy):
        rng = Random(seed)
        self.world = world = World(rng)
        self.at, self.subscribed, self.orphans, self.objects = {}, [], [], []
        for name, releases in world.releases.items():
            role, release = (
                rng.choice(("absent", "fresh", "fresh", "installed", "installed", "orphan")),
                rng.choice(releases),
            )
            if role in ("installed", "orphan"):
                self.at[name] = release
            if role == "orphan":
                self.orphans.append(name)
                self.objects.append(csv(name, release.version, *release.properties))
            elif role != "absent":
                self.subscribed.append(name)
                self.objects += (
                    installed(name, release.version, *release.properties)
                    if name in self.at
                    else [subscription(name)]
                )
        self.policy = policy(rng, world)

    def chain(self, name):
        return self.policy.ranked(self.world.chain(name))

    def candidates(self, name):
        if name in self.orphans:
            return [self.at[name]]
        chain = self.chain(name)
        return (
            [*(r for r in chain if r.succeeds(self.at[name])), self.at[name]]
            if name in self.at
            else chain
        )

    def states(self, requests):
        def options(name):
            anything = [None, *self.chain(name), *filter(None, [self.at.get(name)])]
            return self.candidates(name) if name in requests else anything

        every = (set(filter(None, state)) for state in product(*map(options, self.world.releases)))
        return list(filter(self.policy.admits, every))

    def preferred(self):
        states = self.states([*self.subscribed, *self.orphans])
        picks = {self.at[name] for name in self.orphans}
        queue = [
            *map(self.candidates, self.subscribed),
            *(self.providers(w) for n in self.orphans for w in self.policy.wants(self.at[n])),
        ]
        for candidates in queue:
            if not picks & set(candidates):
                pick = next(c for c in candidates if any(picks | {c} <= state for state in states))
                picks.add(pick)
                queue += map(self.providers, self.policy.wants(pick))
        return sorted(pick.name for pick in picks)

    def providers(self, want):
        chains = (release for name in self.world.releases for release in self.world.chain(name))
        chains = self.policy.ranked(chains)
        return [release for release in (*self.at.values(), *chains) if release.meets(want)]

    def earliest_conflict(self):
        order = [*self.subscribed, *self.orphans]
        subsets = (some for size in range(1, 5) for some in combinations(order, size))
        failing = [some for some in subsets if not self.states(some)]
        return min(
            failing, key=lambda some: [order.index(name) for name in reversed(some)], default=None
        )


@pytest.mark.parametrize("policy", [NoPolicy, Policy])
def test_the_answer_is_the_preferred_solution_or_the_earliest_minimal_conflict(policy):
    seen = {True: 0, False: 0}
    for seed in range(600):
        namespace = Namespace(seed, policy)
        catalog = resolver.load_catalog(namespace.world.blobs(), "main")
        result = resolve(catalog, *namespace.objects, rules=namespace.policy.rules)
        conflict = namespace.earliest_conflict()
        assert result.resolved == (conflict is None), seed
        seen[result.resolved] += 1
        if conflict is None:
            assert [s.bundle for s in result.selections] == namespace.preferred(), seed
            continue
        named = [
            tuple(r.split("/")[2].partition(".")[0] for r in c.requests) for c in result.conflicts
        ]
        assert conflict in named, seed
        assert len({name for names in named for name in names}) == len(sum(named, ())), seed
        for name in set(namespace.at) & set(sum(named, ())):
            assert namespace.at[name].name in [s.bundle for s in result.selections], seed
    assert min(seen.values()) > 100


@pytest.mark.parametrize("policy", [NoPolicy, Policy])
def test_every_conflict_has_fixes_and_each_one_works(policy):
    for seed in range(300):
        namespace = Namespace(seed, policy)
        rules = namespace.policy.rules
        catalog = resolver.load_catalog(namespace.world.blobs(), "main")
        result = resolve(catalog, *namespace.objects, rules=rules)
        for conflict in result.conflicts:
            assert conflict.fixes, seed
            for fix in conflict.fixes:
                left = resolve(catalog, *apply(namespace.objects, fix.edits), rules=rules).conflicts
                assert len(left) < len(result.conflicts), seed
                assert not {r for c in left for r in c.requests} & set(conflict.requests), seed


def test_the_order_of_the_input_changes_no_byte():
    for seed in range(150):
        namespace, rng = Namespace(seed), Random(seed)
        blobs, objects = list(namespace.world.blobs()), flat(namespace.objects)
        first = resolve(resolver.load_catalog(blobs, "main"), *objects).model_dump_json()
        for listed in (blobs, objects, *(blob["entries"] for blob in blobs if "entries" in blob)):
            rng.shuffle(listed)
        assert resolve(resolver.load_catalog(blobs, "main"), *objects).model_dump_json() == first, (
            seed
        )


@pytest.mark.parametrize("policy", [NoPolicy, Policy])
def test_why_has_an_answer_for_every_version(policy):
    for seed in range(80):
        namespace = Namespace(seed, policy)
        catalog = resolver.load_catalog(namespace.world.blobs(), "main")
        for release in namespace.world.by_name.values():
            message = resolver.why(
                [catalog],
                namespace.objects,
                release.package,
                release.version,
                rules=namespace.policy.rules,
            ).message
            assert message.startswith(release.package), seed
