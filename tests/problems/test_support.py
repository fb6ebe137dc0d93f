"""What runs, but is forbidden, unsupported, or at the end of its channel."""

from itertools import product

import pytest

import resolver
from resolver import Exclusive, Forbid, Require, Target
from running import codes, edits_of, only
from scenario import (
    NOW,
    catalog,
    csv,
    extension,
    installed,
    lifecycle,
    merge,
    package,
    resolve,
    subscription,
)

TWO_CHANNELS = package("app", "1.0.0 1.1.0", next="2.0.0<1.1.0 2.1.0")


@pytest.mark.parametrize(
    ("ends", "headlines"),
    [
        ("2025-12-31", ["app 1.0.3 is out of support, which ended on 2025-12-31."]),
        ("2026-01-01", ["Support for app 1.0.3 ends today, on 2026-01-01."]),
        ("2026-04-01", ["Support for app 1.0.3 ends in 90 days, on 2026-04-01."]),
        ("2026-04-02", []),
        ("", []),
    ],
)
@pytest.mark.parametrize("runs", [installed, extension, csv])
def test_the_last_day_of_support_counts(ends, headlines, runs):
    main = catalog(package("app", "1.0.3"), lifecycle("app", v1_0=ends, v1_1="2020-01-01"))
    problems = resolve(main, runs("app", "1.0.3")).problems
    assert [one.message.partition("\n")[0] for one in problems] == headlines
    assert {one.severity for one in problems} <= {"warning"}


def test_the_way_to_a_supported_version():
    main = catalog(
        TWO_CHANNELS, lifecycle("app", v1_1="2025-06-30", v2_0="2026-02-01", v2_1="2028-01-01")
    )
    problem = only(resolve(main, installed("app", "1.1.0")), "out-of-support")
    assert problem.message == (
        "app 1.1.0 is out of support, which ended on 2025-06-30.\n"
        "  Subscription operators/app runs it; the last phase of 1.1 is Full support\n"
        "  2.1.0 is known to be supported for longer, in channel next of catalog main, and upgrades lead there once it follows that channel"
    )
    assert [edit.patch for edit in problem.fixes[0].edits] == [{"spec": {"channel": "next"}}]


def test_only_its_own_catalog_speaks_for_a_request():
    other = catalog(package("app", "1.0.0"), lifecycle("app", v1_0="2021-01-01"), name="other")
    assert (
        codes(resolve([catalog(package("app", "1.0.0")), other], installed("app", "1.0.0"))) == []
    )


@pytest.mark.parametrize(
    ("declared", "openshift", "is_warned"),
    [
        ("4.16 4.18", "4.17.3", True),
        ("4.16 4.18", "4.18.3", False),
        ("4.2", "4.20", True),
        ("5.0", "4.23", False),
        ("", "4.17", False),
        ("4.16", None, False),
    ],
)
def test_compatibility_with_this_openshift(declared, openshift, is_warned):
    main = catalog(package("app", "1.0.0"), lifecycle("app", v1_0=declared))
    result = resolve(main, installed("app", "1.0.0"), openshift_version=openshift)
    assert codes(result) == ["unsupported-platform warning"] * is_warned


def test_a_platform_upgrade_moves_for_support_and_warns_where_it_cannot():
    def planned(**declared):
        main = [catalog(TWO_CHANNELS, lifecycle("app", **declared))]
        plan = resolver.plan_platform(
            {"4.16": main, "4.17": main}, installed("app", "1.1.0"), now=NOW
        )
        said = [w.message for w in plan.warning_details if w.code == "unsupported-platform"]
        return [stage.selections[0].version for stage in plan.stages], said

    assert planned(v1_1="4.16", v2_0="4.16 4.17") == (["2.0.0", "2.0.0"], [])
    assert planned(v2_0="4.16 4.17") == (["1.1.0", "1.1.0"], [])
    assert planned(v1_1="4.16", v2_0="4.17", v2_1="4.17") == (
        ["1.1.0", "2.0.0"],
        [
            "The plan runs app 1.1.0 on OpenShift 4.17, but it supports only 4.16. No way for Subscription operators/app is supported throughout."
        ],
    )


def before(version):
    return Forbid(lambda one: one.package == "app" and one.version < version, because="CVE-1")


@pytest.mark.parametrize(
    ("rule", "first", "last"),
    [
        (before("1.1.0"), 'app 1.0.0 is forbidden by policy: "CVE-1".', "1.1.0 meets the policy, in channel stable of catalog main, and upgrades lead there"),
        (before("2.0.0"), 'app 1.0.0 is forbidden by policy: "CVE-1".', "2.0.0 meets the policy, in channel next of catalog main, but no upgrade that the policy allows leads there"),
        (before("3.0.0"), 'app 1.0.0 is forbidden by policy: "CVE-1".', "no version in the catalogs meets the policy"),
        (Target("app", ">=1.1", because="CVE-2"), 'app 1.0.0 is below its target >=1.1: "CVE-2".', "1.1.0 meets the policy, in channel stable of catalog main, and upgrades lead there"),
        (Target("app", "9.x", because="CVE-2"), 'app 1.0.0 is below its target 9.x: "CVE-2".', "no version in the catalogs meets the policy"),
        (Require("app", "db", ">=2.0.0", because="audit"), 'app 1.0.0 lacks db >=2.0.0 by policy: "audit".', "Subscription operators/app runs it"),
        (Exclusive("app", "db", because="licence"), 'app 1.0.0 runs beside db, against policy: "licence".', "Subscription operators/app runs it"),
    ],
)  # fmt: skip
def test_what_is_installed_breaks_a_rule(rule, first, last):
    main = catalog(TWO_CHANNELS, package("db", "1.0.0"))
    result = resolve(main, installed("app", "1.0.0"), installed("db", "1.0.0"), rules=[rule])
    lines = next(one for one in result.problems if one.code == "forbidden").message.split("\n  ")
    assert (lines[0], lines[-1]) == (first, last)


def test_an_unclaimed_csv_is_exposed_too_and_a_lower_version_is_named():
    rule = Forbid(lambda one: one.version >= "1.1.0", because="regression")
    problem = only(resolve(catalog(TWO_CHANNELS), csv("app", "1.1.0"), rules=[rule]), "forbidden")
    assert problem.message.endswith(
        "1.0.0 meets the policy, in channel stable of catalog main, but that is a downgrade"
    )


@pytest.mark.parametrize(
    "target", [">=1.2", ">1.2", ">1.2.1", "<1.2", "~1.1", "^1.1.1", "1.x", "!=1.1.1", "1.0 - 1.2", "0.1.x || 2.2.0"]
)  # fmt: skip
def test_below_a_target_means_that_it_has_a_higher_version(target):
    every = [f"{x}.{y}.{z}" for x, y, z in product(range(4), repeat=3)]
    wanted, main = resolver.parse_range(target, "request"), catalog(package("app", "0.0.0"))
    for at, version in enumerate(every):
        if "3" not in version:
            result = resolve(main, csv("app", version), rules=[Target("app", target, because="-")])
            is_below = not wanted.contains(version) and any(map(wanted.contains, every[at:]))
            assert ("forbidden warning" in codes(result)) == is_below, version


def test_a_channel_has_ended_and_another_goes_on():
    problem = only(resolve(catalog(TWO_CHANNELS), installed("app", "1.1.0")), "channel-behind")
    assert (problem.severity, problem.message) == (
        "warning",
        "app 1.1.0 is the last of channel stable, but channel next goes on to 2.1.0.\n"
        "  Subscription operators/app gets no upgrade until its channel has one, or is changed",
    )
    assert len(edits_of(problem.fixes[0])) == 1


@pytest.mark.parametrize(
    "objects",
    [
        installed("app", "1.0.0"),
        installed("app", "2.1.0", channel="next"),
        installed("app", "1.1.0", pin="1.x"),
        extension("app", "2.1.0"),
    ],
)
def test_a_channel_is_not_behind(objects):
    assert codes(resolve(catalog(TWO_CHANNELS), objects)) == []


def test_nobody_is_sent_to_a_preview():
    main = catalog(package("app", "1.0.0", candidate="1.0.0 1.1.0"))
    problem = only(resolve(main, installed("app", "1.0.0")), "channel-behind")
    assert (problem.severity, problem.fixes) == ("notice", [])


@pytest.mark.parametrize(("phase", "count"), [("Pending", 1), ("Failed", 1), ("Succeeded", 0)])
def test_a_forbidden_version_counts_until_its_successor_has_taken_over(phase, count):
    csvs = (
        csv("app", "1.0.0", phase="Replacing"),
        csv("app", "1.1.0", phase=phase, replaces="1.0.0"),
    )
    result = resolve(
        catalog(TWO_CHANNELS), subscription("app", "1.1.0"), *csvs, rules=[before("1.1.0")]
    )
    assert [one.message for one in result.problems if one.code == "forbidden"] == count * [
        'app 1.0.0 is forbidden by policy: "CVE-1".\n  it may still run, until 1.1.0 has taken over'
    ]


def test_a_name_tells_what_runs_where_nothing_else_does():
    anonymous = merge(csv("app", "1.0.0"), {"metadata": {"annotations": None}})
    for objects, version in ((anonymous, "1.0.0"), (subscription("app", "0.9.0"), "0.9.0")):
        cluster = resolver.load_cluster([objects], catalogs=catalog(TWO_CHANNELS))
        [row] = resolver.status({"a": cluster}, rules=[before("1.1.0")]).operators
        assert (row.package, row.version, row.codes[0]) == ("app", version, "forbidden")


def test_a_pin_in_the_way_is_named_and_can_be_moved():
    pinned = extension("app", "1.0.0", version="1.0.0")
    problem = only(resolve(catalog(TWO_CHANNELS), pinned, rules=[before("1.1.0")]), "forbidden")
    assert problem.message.endswith("and upgrades lead there once its range 1.0.0 allows that")
    assert [edit.patch for edit in problem.fixes[0].edits] == [
        {"spec": {"source": {"catalog": {"version": "1.1.0"}}}}
    ]


def test_a_policy_file_judges_the_catalogs_bundle_and_spares_what_it_cannot_know():
    main = catalog(package("app", "1.0.0", deprecated=["1.0.0"]))
    rules = [{"forbid": {"deprecated": True}}, {"forbid": {"package": "db", "version": "<2"}}]
    rules += [{"allow": {"package": ["app", "db"]}}]
    policy = resolver.load_policy({"rules": [rule | {"because": "audit"} for rule in rules]})
    own = merge(csv("packageserver", "0.1.0"), {"metadata": {"name": "packageserver"}})
    unknown = merge(subscription("db"), {"status": {"installedCSV": "db-latest"}})
    result = resolve(main, installed("app", "1.0.0"), own, unknown, rules=policy)
    assert [one.requests for one in result.problems if one.code == "forbidden"] == [
        ["Subscription/operators/app"]
    ]
