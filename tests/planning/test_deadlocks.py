"""``deadlock``, against a search of every state."""

import random
from itertools import product

import pytest

import resolver
from scenario import catalog, needs, needs_api, package, provides


def deadlocks(*packages):
    found = resolver.check(catalog(*packages)).findings
    return [(f.bundle, f.message) for f in found if f.code == "deadlock"]


KIWI = package(
    "kiwi",
    "1.0.0 2.0.0",
    props={"1.0.0": [needs("plum", "<2.0.0")], "2.0.0": [needs("plum", ">=3.0.0")]},
)


def test_packages_that_wait_for_each_other():
    message = (
        "from kiwi 1.0.0 and plum 1.0.0, no joint way leads to the heads, kiwi 2.0.0 and plum 3.0.0: "
        "kiwi 1.0.0 needs plum <2.0.0 and kiwi 2.0.0 needs plum >=3.0.0"
    )
    assert deadlocks(KIWI, package("plum", "1.0.0 2.0.0 3.0.0")) == [
        ("kiwi.v1.0.0", message),
        ("plum.v1.0.0", message),
    ]
    assert deadlocks(KIWI, package("plum", "1.0.0 2.0.0 3.0.0,range=<3.0.0")) == []


def test_an_api_couples_only_if_one_package_provides_it():
    app = package("app", "1.0.0", every=[needs_api("Old")])
    db = package("db", "1.0.0 2.0.0", props={"1.0.0": [provides("Old")]})
    assert deadlocks(app, db)[0][1] == (
        "the heads, app 1.0.0 and db 2.0.0, cannot be installed together: "
        "app 1.0.0 needs the API Old (example.com/v1)"
    )
    assert deadlocks(app, db, package("other", "1.0.0", every=[provides("Old")])) == []


def world(seed):
    """Versions are 1 to n. For each package: its edges, and each version's bounds on the others."""
    rng = random.Random(seed)
    sizes = {name: rng.randint(2, 4) for name in "abc"[: rng.randint(2, 3)]}
    lowest = {
        name: {v: rng.randint(1, v - 1) if rng.random() < 0.4 else v - 1 for v in range(2, n + 1)}
        for name, n in sizes.items()
    }
    bounds = {}
    for one, other in product(sizes, sizes):
        for version in range(1, sizes[one] + 1) if one != other and rng.random() < 0.5 else ():
            low = rng.randint(1, sizes[other])
            high = sizes[other] if version == sizes[one] else rng.randint(low, sizes[other])
            bounds[one, version, other] = low, high
    return sizes, lowest, bounds


def has_stuck_state(sizes, lowest, bounds):
    def is_consistent(state):
        at = dict(zip(sizes, state, strict=True))
        return all(low <= at[b] <= high for (a, v, b), (low, high) in bounds.items() if at[a] == v)

    def leads(old, new):
        moves = zip(sizes, old, new, strict=True)
        return all(a == b or (a < b and lowest[name][b] <= a) for name, a, b in moves)

    states = list(filter(is_consistent, product(*(range(1, n + 1) for n in sizes.values()))))
    good = {tuple(sizes.values())} & set(states)
    while more := {s for s in states if s not in good and any(leads(s, g) for g in good)}:
        good |= more
    return len(good) < len(states)


def only(names, sizes, lowest, bounds):
    among = {key: value for key, value in bounds.items() if {key[0], key[2]} <= set(names)}
    return {name: sizes[name] for name in names}, lowest, among


@pytest.mark.parametrize("seeds", [range(150), range(150, 300)])
def test_it_agrees_with_a_search_of_every_state(seeds):
    answers = set()
    for seed in seeds:
        sizes, lowest, bounds = made = world(seed)
        packages = []
        for name in sizes:
            edges = (f"{v}.0.0,range=>={low}.0.0_<{v}.0.0" for v, low in lowest[name].items())
            props = {f"{v}.0.0": [] for v in range(1, sizes[name] + 1)}
            for (one, version, other), (low, high) in bounds.items():
                if one == name:
                    props[f"{version}.0.0"].append(needs(other, f">={low}.0.0 <={high}.0.0"))
            packages.append(package(name, " ".join(["1.0.0", *edges]), props=props))
        groups = [names for names in ("ab", "ac", "bc", "abc") if set(names) <= sizes.keys()]
        expected = any(has_stuck_state(*only(names, *made)) for names in groups)
        assert bool(deadlocks(*packages)) == expected, seed
        answers.add(expected)
    assert answers == {True, False}
