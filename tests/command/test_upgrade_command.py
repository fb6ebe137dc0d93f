"""What ``upgrade`` decides before it writes, on the objects of files."""

import pytest

import resolver
from running import running
from scenario import catalog, deployed, flat, merge, needs, operator, package

APP = package("app", "1.0.0 2.0.0", props={"2.0.0": [needs("db", ">=1.1.0")]})
DB = package("db", "1.0.0 1.1.0 1.2.0")


def dry_run(*objects, packages=(), catalogs=None, **options):
    cluster = resolver.load_cluster(flat(objects), catalogs=catalogs or catalog(APP, DB))
    return list(resolver.upgrade(cluster, packages, dry_run=True, **options))


def steps(events):
    return [[move.bundle for move in step] for step in events[0].plan.steps]


def test_a_package_takes_along_only_what_it_needs():
    elsewhere = running("db", "1.0.0", namespace="other")
    events = dry_run(running("app", "1.0.0"), running("db", "1.0.0"), elsewhere, packages="app")
    assert steps(events) == [["app.v2.0.0", "db.v1.1.0"]]
    assert {one.namespace for one in events[0].plan.writes} == {"operators", "default"}


def test_a_bystander_stays_outside_its_own_target():
    rules = [resolver.Target("app", "2.0.0", because="tested")]
    events = dry_run(running("app", "1.0.0"), running("db", "1.1.0"), packages="db", rules=rules)
    assert (steps(events), events[-1].type) == ([["db.v1.2.0"]], "done")


def test_a_conflict_stops_only_its_own_namespace_and_fails_the_run():
    broken = running("app", "1.0.0", channel="gone")
    events = dry_run(broken, running("db", "1.1.0"), running("db", "1.1.0", namespace="other"))
    plan = events[0].plan
    assert [step[0].namespace for step in plan.steps] == ["other"]
    assert "a conflict stops OLM in the whole namespace" in plan.skipped[0].message
    assert events[-1].type == "failed"


def test_an_edge_that_leads_down_is_not_followed():
    down = catalog(package("db", "2.0.0 1.5.0"))
    [skipped] = dry_run(running("db", "2.0.0"), catalogs=down)[0].plan.skipped
    assert skipped.message == "db 2.0.0 -> 1.5.0 is not taken: it is a downgrade of db."


def test_what_an_operator_policy_manages_is_left_to_it():
    own, csv = running("db", "1.1.0")
    label = {"operatorpolicy.policy.open-cluster-management.io/managed": ""}
    events = dry_run(merge(own, {"metadata": {"labels": label}}), csv)
    assert "the OperatorPolicy approves the upgrades" in events[0].plan.skipped[0].message
    assert events[0].plan.writes == []


def test_a_kind_that_cannot_be_steered_is_no_success():
    events = dry_run(operator("db"), deployed("db", "1.1.0"))
    assert "only a Subscription or a ClusterExtension" in events[0].plan.skipped[0].message
    assert events[-1].type == "failed"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--yes",), "only --dry-run takes files"),
        (("dbb", "--dry-run"), "upgrade dbb: no request asks for that package; did you mean db?"),
        (("db@newest", "--dry-run"), "'newest' is not a request range"),
        (("db", "--to", "4.18", "--dry-run"), "takes no package"),
        (("--soak", "1x", "--dry-run"), "'1x' is not a duration"),
        (("--step-timeout", "1m30", "--dry-run"), "'1m30' is not a duration"),
        (("--parallel", "0", "--dry-run"), "not a positive whole number"),
    ],
)
def test_bad_usage(opresolve, arguments, words):
    status, _, err = opresolve("upgrade", *arguments, blobs=DB, objects=running("db", "1.0.0"))
    assert (status, words in err) == (2, True), err


def test_the_runbook_gives_upgrade_the_flags_that_shape_the_plan(opresolve):
    flags = (
        "--to",
        "4.17",
        "--openshift-version",
        "4.16",
        "--pin",
        "db=<1.2.0",
        "--switch-channels",
        "st*",
    )
    out = opresolve("platform", *flags, blobs=DB, objects=running("db", "1.0.0"))[1]
    [run] = (line.strip() for line in out.splitlines() if "opresolve upgrade" in line)
    assert run.startswith("opresolve upgrade --to 4.17 --cluster -c ")
    assert run.endswith(" --pin 'db=<1.2.0' --switch-channels 'st*'")
