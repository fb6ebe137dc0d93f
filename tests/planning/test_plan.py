"""``plan``, case by case."""

import pytest

import resolver
from scenario import (
    catalog,
    csv,
    deployed,
    extension,
    flat,
    installed,
    machine,
    migrating,
    needs,
    needs_api,
    operator,
    os_image,
    package,
    provides,
    rukpak_bundle,
    selecting,
    subscription,
)

APP = catalog(package("app", "1.0.0 2.0.0 3.0.0"))


def plan(catalogs, *objects, **options):
    return resolver.plan([catalogs], flat(objects), **options)


def steps(found):
    return [" ".join(move.bundle for move in step) for step in found.steps]


def test_a_first_hop_that_is_a_dead_end_is_avoided():
    trap = catalog(
        package(
            "app",
            "1.0.0 1.1.0 1.2.0,range=<1.2.0 1.3.0 1.4.0,range=1.1.0",
            props={"1.3.0": [needs("gone", "1.0.0")]},
        )
    )
    found = plan(trap, installed("app", "1.0.0"))
    assert steps(found) == ["app.v1.1.0", "app.v1.4.0"]
    assert (
        found.steps[0][0].message
        == "replaces 1.0.0; needs --pin app=1.1.0, or resolve would take 1.2.0"
    )


def test_operators_move_in_lockstep():
    versions = [f"1.{minor}.0" for minor in range(60)]
    pair = catalog(
        package("app", " ".join(versions), props={v: [needs("db", v)] for v in versions}),
        package("db", " ".join(versions)),
    )
    found = plan(pair, installed("app", "1.0.0", needs("db", "1.0.0")), installed("db", "1.0.0"))
    assert steps(found) == [f"app.v{v} db.v{v}" for v in versions[1:]]


def test_a_dependency_installed_on_the_way_follows_its_channel():
    both = catalog(
        package("app", "1.0.0 2.0.0 3.0.0", props={"2.0.0": [needs("db", "1.0.0")]}),
        package("db", "1.0.0 2.0.0 3.0.0"),
    )
    found = plan(both, installed("app", "1.0.0"))
    assert steps(found) == ["app.v2.0.0 db.v1.0.0", "app.v3.0.0 db.v2.0.0", "db.v3.0.0"]
    assert [(s.bundle, s.action, s.request) for s in found.selections] == [
        ("app.v3.0.0", "upgrade", "Subscription/operators/app"),
        ("db.v3.0.0", "install", None),
    ]


def test_a_new_request_waits_for_its_dependency():
    both = catalog(
        package("app", "1.0.0", every=[needs("db", "3.0.0")]), package("db", "1.0.0 2.0.0 3.0.0")
    )
    assert steps(plan(both, subscription("app"), installed("db", "1.0.0"))) == [
        "db.v2.0.0",
        "app.v1.0.0 db.v3.0.0",
    ]


def test_every_kind_can_be_planned():
    assert steps(plan(APP, subscription("app", startingCSV="app.v2.0.0"))) == [
        "app.v2.0.0",
        "app.v3.0.0",
    ]
    assert steps(plan(APP, operator("app", version="2.x"), deployed("app", "1.0.0"))) == [
        "app.v2.0.0"
    ]
    assert steps(plan(APP, installed("app", "1.0.0", force=True))) == ["app.v3.0.0"]
    assert steps(plan(APP, installed("app", "1.0.0"), successors=lambda old, found: found)) == [
        "app.v3.0.0"
    ]
    assert steps(plan(APP, os_image(osImage="os:2"), machine("m", "os:1"))) == ["os:2"]
    bundles = [
        rukpak_bundle("a", "web", version="1.0.0"),
        rukpak_bundle("b", "web", version="2.0.0"),
        rukpak_bundle("c", "web", version="3.0.0", replaces="b"),
    ]
    assert steps(plan(APP, selecting("web", "a"), bundles)) == ["b", "c"]
    assert steps(plan(APP, installed("app", "3.0.0"), csv("orphan", "1.0.0"))) == []


def test_a_hold_becomes_a_warning():
    found = plan(APP, installed("app", "1.0.0"), migrating("app.v1.0.0"))
    assert steps(found) == ["app.v2.0.0", "app.v3.0.0"]
    assert "moving shards" in found.warnings[0]


def test_an_unreachable_goal_is_explained_and_the_rest_is_planned():
    broken = catalog(
        package("app", "1.0.0 2.0.0 3.0.0", props={"2.0.0": [needs("gone", "1.0.0")]}),
        package("db", "1.0.0 2.0.0"),
    )
    found = plan(broken, installed("app", "1.0.0", pin="3.0.0"), installed("db", "1.0.0"))
    assert steps(found) == ["db.v2.0.0"]
    assert found.conflicts[0].message == (
        "app cannot be resolved, and stays at 1.0.0.\n"
        "  Subscription app asks for version 3.0.0 in channel stable, and has 1.0.0 installed\n"
        "    every way from app 1.0.0 to 3.0.0 is blocked\n"
        "      app 2.0.0 needs gone 1.0.0\n"
        "        there is no package gone in catalog main"
    )


def test_a_goal_can_be_out_of_reach_although_each_stop_is_possible():
    wants = {"1.0.0": "1.0.0", "2.0.0": "2.0.0 || 3.0.0", "3.0.0": "1.0.0"}  # db cannot go back
    both = catalog(
        package("app", "1.0.0 2.0.0 3.0.0", props={v: [needs("db", r)] for v, r in wants.items()}),
        package("db", "1.0.0 2.0.0 3.0.0"),
    )
    own, db = needs("db", "1.0.0"), installed("db", "1.0.0")
    assert steps(plan(both, installed("app", "1.0.0", own), db)) == [
        "app.v2.0.0 db.v2.0.0",
        "db.v3.0.0",
    ]
    (conflict,) = plan(both, installed("app", "1.0.0", own, pin="3.0.0"), db).conflicts
    assert "the way to app 3.0.0 takes db past what is needed, with no way back" in conflict.message


def test_two_operators_can_each_wait_for_the_other():
    def hoarder(name, first):
        return package(
            name,
            "1.0.0 2.0.0 3.0.0",
            props={"1.0.0": [provides(first)], "2.0.0": [provides("X"), provides("Y")]},
        )

    both, b = catalog(hoarder("a", "X"), hoarder("b", "Y")), installed("b", "1.0.0", provides("Y"))
    stuck = plan(both, installed("a", "1.0.0", provides("X")), b)
    assert (stuck.steps, [s.reason for s in stuck.selections]) == ([], ["Blocked", "Blocked"])
    (conflict,) = plan(both, installed("a", "1.0.0", provides("X"), pin="3.0.0"), b).conflicts
    assert conflict.message.endswith(
        "no sequence of steps reaches a.v3.0.0 and keeps a and b consistent on the way"
    )


def test_a_search_that_runs_out_of_time_gives_no_plan():
    with pytest.raises(resolver.Timeout):
        plan(APP, installed("app", "1.0.0"), timeout=0)


@pytest.mark.parametrize(
    ("later", "failed", "moves"),
    [
        ([provides("Lock")], ["broker", "client", "user.v1.0.0"], []),
        ([], ["broker", "client"], ["client.v2.0.0"]),
    ],
)
def test_an_orphan_is_blamed_only_if_the_plan_leaves_its_need_unmet(later, failed, moves):
    late = catalog(
        package("broker", "1.0.0 2.0.0 3.0.0", props={"3.0.0": [provides("Lock")]}),
        package("client", "1.0.0 2.0.0", props={"1.0.0": [needs_api("Lock")], "2.0.0": later}),
    )
    found = plan(
        late,
        installed("broker", "1.0.0"),
        subscription("client", startingCSV="client.v1.0.0"),
        csv("user", "1.0.0", needs("client", ">=1.0.0")),
    )
    assert [r.rpartition("/")[2] for c in found.conflicts for r in c.requests] == failed
    assert steps(found) == moves


@pytest.mark.parametrize("releases", [5, 80])
def test_a_fix_does_not_depend_on_the_length_of_a_channel(releases):
    versions = [f"1.{n}.0" for n in range(releases)]
    long = catalog(
        package(
            "app", " ".join(versions), props={v: [needs("db", ">=3.0.0")] for v in versions[1:]}
        ),
        package("db", "1.0.0 2.0.0 3.0.0 4.0.0"),
        package("extra", "1.0.0", every=[needs("app", ">=1.0.0"), needs("gone", "1.0.0")]),
    )
    objects = installed("app", "1.0.0", pin=versions[-1]), installed("db", "1.0.0")
    (conflict,) = plan(long, *objects, subscription("extra")).conflicts
    assert [fix.summary for fix in conflict.fixes] == [
        "remove the Subscription extra, which has installed nothing"
    ]


@pytest.mark.parametrize(
    "objects",
    [
        [installed("giver", "1.0.0", provides("Lock")), subscription("taker")],
        [extension("giver", "1.0.0"), extension("taker")],
    ],
)
def test_a_request_waits_until_its_api_is_given_up(objects):
    lock = [provides("Lock")]
    pair = catalog(
        package("giver", "1.0.0 2.0.0 3.0.0", props={"1.0.0": lock, "2.0.0": lock}),
        package("taker", "1.0.0", every=lock),
    )
    found = plan(pair, *objects)
    assert steps(found) == ["giver.v2.0.0", "giver.v3.0.0 taker.v1.0.0"]
    assert (
        found.steps[0][0].message == "replaces 1.0.0; do not request taker before this step is done"
    )


def test_a_dependency_that_ends_below_its_head_says_why():
    stack = catalog(
        package("app", "1.0.0", every=[needs("db", ">=1.0.0")]),
        package("db", "1.0.0 2.0.0", props={"2.0.0": [needs("gone", "1.0.0")]}),
    )
    assert plan(stack, subscription("app")).selections[1].message == (
        "app 1.0.0 needs db >=1.0.0; 2.0.0 is passed over: db 2.0.0 needs gone 1.0.0; there is no package gone in catalog main"
    )
