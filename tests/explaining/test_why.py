"""``why``, and the messages of bundles that stay."""

import pytest

import resolver
from scenario import (
    catalog,
    flat,
    installed,
    migrating,
    needs,
    needs_api,
    package,
    provides,
    resolve,
    subscription,
)

APP = catalog(package("app", "1.0.0 1.1.0 1.2.0", fast="2.0.0"))
STACK = catalog(
    package(
        "app",
        "1.0.0 2.0.0 3.0.0",
        every=[needs("db", "<3.0.0")],
        props={"3.0.0": [needs("gone", "1.0.0")]},
    ),
    package("db", "1.0.0 2.0.0 3.0.0", every=[needs_api("Queue")]),
    package("bus", "1.0.0", every=[provides("Queue")]),
    package("mq", "1.0.0", every=[provides("Queue")]),
    package("idle", "1.0.0"),
)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (
            ["bus"],
            "bus 1.0.0 will be installed.\n  db 2.0.0 needs the API Queue (example.com/v1)\n    app 2.0.0 needs db <3.0.0\n      Subscription app asks for app\n"
            "If bus were removed, db 2.0.0 and app 2.0.0 would break.\n"
            "  db 2.0.0 needs the API Queue (example.com/v1)\n"
            "  app 2.0.0 needs db <3.0.0",
        ),
        (
            ["mq", "1.0.0"],
            "mq 1.0.0 is possible, but less preferred.\n  db 2.0.0 needs the API Queue (example.com/v1), and gets bus 1.0.0: default channels come first, and then packages by name",
        ),
        (
            ["app", "1.0.0"],
            "app 1.0.0 is possible, but less preferred.\n  Subscription app prefers 2.0.0: it is nearer the head of channel stable",
        ),
        (
            ["app", "3.0.0"],
            "app 3.0.0 cannot be chosen.\n  app 3.0.0 needs gone 1.0.0\n    there is no package gone in catalog main",
        ),
        (
            ["db", "3.0.0"],
            "db 3.0.0 cannot be chosen.\n  Subscription app asks for channel stable (1.0.0 to 3.0.0)\n    app 1.0.0 to 3.0.0 needs db <3.0.0\n  only one db can be installed",
        ),
        (["app", "9.0.0"], "app 9.0.0 does not exist; the catalogs have 1.0.0, 2.0.0 and 3.0.0."),
        (["idle"], "idle is in catalog main, but nothing requests or needs it."),
        (["idle", "1.0.0"], "idle 1.0.0 is possible, but nothing requests or needs it."),
        (["apq"], "apq is not installed, not requested, and in no catalog. Did you mean app?"),
    ],
)
def test_why_among_dependencies(question, answer):
    assert resolver.why([STACK], [subscription("app")], *question).message == answer


@pytest.mark.parametrize(
    ("more", "version", "first", "last"),
    [
        (
            [],
            None,
            "app 1.1.0 is the next step (upgrade): replaces 1.0.0.",
            "Subscription app asks for it",
        ),
        (
            [],
            "v1.2.0",
            "app v1.2.0 is 2 hops away.",
            "1.2.0 is 2 hops from app 1.0.0 (1.1.0 -> 1.2.0); the next hop is 1.1.0",
        ),
        (
            [],
            "2.0.0",
            *[
                "app 2.0.0 is not on offer: it is in channel fast, and Subscription app follows stable."
            ]
            * 2,
        ),
        (
            [migrating("app.v1.0.0")],
            "1.1.0",
            "app 1.1.0 has to wait: the installed version is held.",
            'app 1.0.0 is not ready to be upgraded: OperatorCondition app.v1.0.0 says Upgradeable=False (Migrating): "moving shards"; wait until it allows upgrades again',
        ),
        (
            installed("app", "1.1.0", namespace="team"),
            None,
            "In namespace operators:",
            "Subscription app asks for it",
        ),
    ],
)
def test_why_on_the_way(more, version, first, last):
    lines = resolver.why(
        [APP], flat([installed("app", "1.0.0"), more]), "app", version
    ).message.split("\n")
    lines = [
        line for line in lines if line != "If app were removed, no other operator would break."
    ]
    assert (lines[0], lines[-1].strip()) == (first, last)


def test_why_tells_of_a_conflict():
    answer = resolver.why([APP], [subscription("app", channel="beta")], "app")
    assert not answer.resolved and answer.message.startswith("app cannot be installed.\n")


@pytest.mark.parametrize(
    ("channel", "options", "message"),
    [
        (
            "1.2.0<1.1.0 1.3.0",
            {},
            "no usable edge leads from 1.0.0 to the head of channel stable, 1.3.0: 1.2.0 replaces db.v1.1.0, which is missing",
        ),
        (
            "1.1.0<1.0.0 1.2.0<,skips=1.1.0",
            {},
            "no usable edge leads from 1.0.0 to the head of channel stable, 1.2.0: 1.1.0 would lead on, but 1.2.0 skips it",
        ),
        ("1.0.0 2.0.0", {}, "cannot move to 2.0.0: app 1.0.0 needs db <2.0.0"),
        ("1.0.0 1.1.0", {"pin": "~1.0"}, "the range ~1.0 excludes 1.1.0"),
        (
            "0.9.0",
            {},
            "channel stable offers only 0.9.0, a downgrade from 1.0.0, and it is not forced",
        ),
        ("1.0.0", {}, "channel stable has nothing newer"),
    ],
)
def test_every_bundle_that_stays_says_why(channel, options, message):
    both = catalog(package("app", "1.0.0"), package("db", channel))
    result = resolve(
        both, installed("app", "1.0.0", needs("db", "<2.0.0")), installed("db", "1.0.0", **options)
    )
    assert result.selections[1].message == message


def test_a_successor_that_lost_to_an_earlier_choice_is_blocked():
    rivals = catalog(
        *(package(name, "1.0.0 2.0.0", props={"2.0.0": [provides("Queue")]}) for name in "ab")
    )
    loser = resolve(rivals, installed("a", "1.0.0"), installed("b", "1.0.0")).selections[1]
    assert (loser.reason, loser.message) == (
        "Blocked",
        "cannot move to 2.0.0: a 2.0.0 was chosen first; a 2.0.0 and b 2.0.0 provide the API Queue (example.com/v1), and only one can",
    )


def test_a_version_is_not_some_hops_away_if_every_way_is_blocked():
    app = catalog(
        package("app", "1.0.0 2.0.0 3.0.0 4.0.0", props={"3.0.0": [needs("gone", "1.0.0")]})
    )
    assert resolver.why([app], installed("app", "1.0.0"), "app", "4.0.0").message == (
        "app 4.0.0 cannot be reached: edges lead there, but every way is blocked.\n"
        "  Subscription app asks for channel stable, and has 1.0.0 installed\n"
        "    every way from app 1.0.0 to 4.0.0 is blocked\n"
        "      app 3.0.0 needs gone 1.0.0\n"
        "        there is no package gone in catalog main"
    )


def test_an_answer_carries_the_warnings_about_its_package_only():
    both = catalog(*(package(name, "1.0.0", deprecated=["1.0.0"]) for name in ("app", "db")))
    answer = resolver.why([both], [subscription("app"), subscription("db")], "app")
    assert answer.warnings == ["Bundle app.v1.0.0 is deprecated: do not use"]
    assert answer.message.endswith("\nWarning: Bundle app.v1.0.0 is deprecated: do not use")
