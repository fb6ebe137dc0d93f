"""The indexes and the shortcuts agree with the plain way."""

from datetime import UTC, datetime
from random import Random

import pytest

import resolver
from scenario import bundle, catalog, extension, subscription
from variables.model.requirements import NeedsPackage
from variables.model.upgrade_graph import DeclaredEdges, by_release, by_version
from worlds import World

VERSIONS = [
    f"1.{minor}.{patch}{tail}"
    for minor in range(4)
    for patch in range(3)
    for tail in ("", "-rc.1", "+1", "+2")
]


def random_range(rng):
    def comparison():
        bound = rng.choice([*VERSIONS, "1.x", "1.2.x", "0.1.0", "9.0.0", "nonsense"])
        return rng.choice(["", "=", "!=", "<", "<=", ">", ">="]) + bound

    some = (" ".join(comparison() for _ in range(rng.randint(1, 2))) for _ in range(3))
    return " || ".join(list(some)[: rng.randint(1, 3)])


def has(text, version):
    try:
        return bool(version) and resolver.parse_range(text).contains(version)
    except resolver.InputError:
        return False


def random_package(rng):
    versions = [*rng.sample(VERSIONS, 40), "unknown"]
    entries = [{"name": f"db.v{one}", "skipRange": random_range(rng)} for one in versions]
    channel = {"schema": "olm.channel", "package": "db", "name": "all", "entries": entries}
    head = {"schema": "olm.package", "name": "db", "defaultChannel": "all"}
    return catalog([head, channel, *(bundle("db", one) for one in versions)]).packages["db"]


@pytest.mark.parametrize("seed", range(10))
def test_the_releases_that_meet_a_range(seed):
    rng = Random(seed)
    releases = random_package(rng).releases
    for text in (random_range(rng) for _ in range(100)):
        found = releases.meeting(NeedsPackage("db", text))
        assert [bool(found & bit) for bit in releases.bit.values()] == [
            has(text, one.version) for one in releases.bit
        ], text
    assert releases.meeting(NeedsPackage("other", ">=0.0.0")) == 0


@pytest.mark.parametrize("compare", [by_version, by_release])
@pytest.mark.parametrize("seed", range(10))
def test_the_skip_ranges_that_cover_a_version(seed, compare):
    entries = list(random_package(Random(seed)).channels["all"].entries.values())
    graph = DeclaredEdges(entries, compare)
    for old in (entry.bundle for entry in entries):
        assert graph.successors(old) == [
            new
            for new in entries
            if has(new.skip_range, old.version) and compare(new.bundle, old) > 0
        ]


@pytest.mark.parametrize("seed", range(60))
def test_a_first_install_reads_the_same_by_every_way(seed):
    """``why`` words each selection by the general rules, and a later run has all the shortcuts."""
    rng = Random(seed)
    blobs = list(World(rng, "abcd", most=4, tangle=0.5).blobs())
    objects = [rng.choice([subscription, extension])(name) for name in rng.sample("abcd", 2)]
    catalogs, now = [catalog(blobs)], datetime(2026, 1, 1, tzinfo=UTC)
    first, _, later = (resolver.resolve(catalogs, objects, now=now) for _ in range(3))
    assert later == first
    for one in first.selections:
        assert one in resolver.why(catalogs, objects, one.package).selections
        assert resolver.Selection.model_validate(one.model_dump()) == one
