"""What ``upgrade`` decides before it writes, on the objects of files."""

import pytest

import resolver
from resolver.kube.objects import guards
from running import running
from scenario import (
    catalog,
    catalog_source,
    deployed,
    extension,
    flat,
    merge,
    needs,
    operator,
    package,
)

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
        (("db@1.1.0", "db@1.2.0", "--dry-run"), "named twice"),
        (("-n", "operator", "--dry-run"), "No namespace operator was found"),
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


def guarded(**ceilings):
    ranges = {name: f"<={version}" for name, version in ceilings.items()}
    return guards.new("guard", "operators", guards.within(ranges)).data


def pinned(name, version):
    notes = {"opresolve/pinned-to": version, "opresolve/range-before": ">=1.0.0"}
    return merge(extension(name, version, version=version), {"metadata": {"annotations": notes}})


@pytest.mark.parametrize(
    "objects", [[running("db", "1.1.0"), guarded(db="1.1.0")], [pinned("db", "1.1.0")]]
)
@pytest.mark.parametrize("catalogs", [[], catalog(APP)], ids=["no catalog", "no package"])
def test_nothing_is_let_go_while_the_way_ahead_is_unknown(objects, catalogs):
    cluster = resolver.load_cluster(flat(objects), catalogs=catalogs)
    planned, locked, _ = resolver.upgrade(cluster, dry_run=True)
    assert (planned.plan.writes, locked.type) == ([], "locked")
    assert "what its catalog offers" in locked.message


def test_a_guard_stays_while_a_dependency_may_come_from_a_catalog_that_was_not_read():
    objects = running("app", "1.0.0"), guarded(app="1.0.0"), catalog_source("main")
    assert dry_run(*objects, catalogs=catalog(APP))[0].plan.notes == [
        "operators: nothing moves, but the guard is deleted, since OLM has no further hop to take "
        "by itself"
    ]
    planned, locked, _ = dry_run(*objects, catalog_source("other"), catalogs=catalog(APP))
    assert (planned.plan.writes, locked.type) == ([], "locked")


@pytest.mark.parametrize("request_", [running("db", "1.1.0"), extension("db", "1.1.0")])
@pytest.mark.parametrize(
    "goal",
    [
        {"packages": "db@1.1.0"},
        {"rules": [resolver.Target("db", "1.1.0", because="tested")]},
        {"rules": [resolver.Target("db", ">=1.1.0", because="a CVE")], "least": True},
        {"rules": [resolver.Forbid(lambda b: b.version == "1.2.0", because="it leaks")]},
    ],
)
def test_a_goal_that_is_met_is_held_if_olm_would_leave_it(request_, goal):
    plan = dry_run(request_, **goal)[0].plan
    [note] = plan.notes
    assert note.endswith("it gets a guard or a pin, so that OLM does not go past the plan")
    assert plan.writes


def test_least_locks_no_namespace_that_has_no_goal():
    assert dry_run(running("db", "1.1.0"), least=True)[0].plan.writes == []


def test_a_goal_that_only_git_can_hold_is_no_success():
    argo = {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "ops:x"}}}
    planned, last = dry_run(merge(extension("db", "1.1.0"), argo), packages="db@1.1.0")
    assert "commit a pin there, or OLM goes on to db 1.2.0" in planned.plan.skipped[0].message
    assert last.type == "failed"


@pytest.mark.parametrize(
    ("own", "wanted", "end", "is_set_aside"),
    [
        ("<1.2.0", ">=1.1.0", "db.v1.1.0", False),
        ("1.0.0 || 1.1.x", "1.1.0 - 1.2.0 || 9.x", "db.v1.1.0", False),
        ("<1.2.0", "1.2.0", "db.v1.2.0", True),
    ],
)
def test_a_range_on_the_command_line_keeps_to_the_requests_own_if_it_can(
    own, wanted, end, is_set_aside
):
    events = dry_run(extension("db", "1.0.0", version=own), packages=f"db@{wanted}")
    assert steps(events)[-1] == [end]
    assert any("sets aside" in note for note in events[0].plan.notes) == is_set_aside


def test_a_warning_that_is_ignored_still_gets_its_pin():
    rules = [resolver.Target("db", "1.1.0", because="tested")]
    events = dry_run(extension("db", "1.1.0"), rules=rules, ignore=["runs-past", "v1-ignores"])
    assert [(one.verb, one.resource) for one in events[0].plan.writes][:1] == [
        ("patch", "clusterextensions.olm.operatorframework.io")
    ]
