"""The work grows with the input, and not with its square. It is counted in calls, not seconds."""

import cProfile
import pstats

import pytest

import resolver
import tenants
from scenario import catalog, flat, installed, package, subscription


def calls(work):
    profile = cProfile.Profile()
    profile.runcall(work)
    return pstats.Stats(profile).total_calls


QUESTIONS = {
    "resolve": resolver.resolve,
    "plan": resolver.plan,
    "platform": lambda cluster: resolver.plan_platform(cluster, to="4.18"),
    "why": lambda cluster: resolver.why(cluster, "db"),
    "status": lambda cluster: resolver.status({"one": cluster}),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_each_further_namespace_costs_the_same(question):
    catalogs = [catalog(tenants.BLOBS, name=name) for name in ("main", "own")]

    def cost(rounds):
        cluster = resolver.load_cluster(tenants.cluster(rounds), catalogs=catalogs)
        return calls(lambda: QUESTIONS[question](cluster))

    _, few, some, many = map(cost, (1, 1, 4, 7))  # the first run also imports
    assert many - some < 1.03 * (some - few)


def skipping(releases):
    return catalog(package("db", " ".join(f"1.{n}.0,range=<1.{n}.0" for n in range(releases))))


@pytest.mark.parametrize("objects", [installed("db", "1.0.0"), subscription("db", "1.0.0")])
def test_a_mirror_does_not_try_every_skip_range(objects):
    def cost(releases):
        catalogs, clusters = [skipping(releases)], {"one": flat([objects])}
        assert resolver.mirror(catalogs, clusters).bundles[-1].version == f"1.{releases - 1}.0"
        return calls(lambda: resolver.mirror(catalogs, clusters))

    assert cost(200) < 6 * cost(50)
