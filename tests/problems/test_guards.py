"""Locks, and what every command makes of a guard."""

import json

import pytest
import yaml

import resolver
from running import install_plan, running
from scenario import apply, catalog, extension, flat, merge, needs, outcome, package, resolve

PROPERTIES = "operatorframework.io/properties"
MAIN = catalog(package("db", "1.0.0 1.1.0 1.2.0"), package("web", "1.0.0 1.1.0"))


def guard(role="lock", **ranges):
    properties = json.dumps({"properties": [needs(*pair) for pair in ranges.items()]})
    metadata = {"name": "held", "namespace": "operators", "labels": {"opresolve/guard": role}}
    return {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": metadata | {"annotations": {PROPERTIES: properties}},
        "spec": {"version": "0.0.1"},
    }


def ranges_of(csv):
    properties = json.loads(csv["metadata"]["annotations"][PROPERTIES])["properties"]
    return dict(one["value"].values() for one in properties)


def cluster(*objects, **options):
    return resolver.load_cluster(flat(objects), catalogs=MAIN, openshift_version="4.16", **options)


def locks(cluster):
    return list(yaml.safe_load_all(resolver.format_result(resolver.plan(cluster), "lock")))


def test_a_lock_has_a_ceiling_for_each_operator_and_holds_the_plan_there():
    objects = [running("db", "1.0.0"), running("web", "1.0.0"), extension("web", "1.0.0")]
    [lock] = locks(cluster(*objects).pin("db", "1.1.0"))
    assert (lock["metadata"]["name"], lock["metadata"]["namespace"]) == (
        "opresolve-lock.operators",
        "operators",
    )
    assert ranges_of(lock) == {"db": "<=1.1.0", "web": "<=1.1.0"}
    locked = cluster(*objects[:2], lock)
    assert outcome(resolver.plan(locked)) == ["db.v1.1.0 upgrade", "web.v1.1.0 upgrade"]
    assert ranges_of(locks(locked.unlocked())[0]) == {"db": "<=1.2.0", "web": "<=1.1.0"}


def test_a_lock_fits_a_label_in_the_longest_namespaces():
    names = [
        lock["metadata"]["name"]
        for end in "ab"
        for lock in locks(cluster(running("db", "1.0.0", namespace="n" * 62 + end)))
    ]
    assert len(set(names)) == 2 and set(map(len, names)) == {63}


def test_a_guard_is_no_operator_and_is_named_as_what_holds(tmp_path):
    resolver.snapshot(cluster(running("db", "1.1.0"), guard(db="<=1.1.0")), tmp_path / "saved")
    saved = resolver.load_cluster(tmp_path / "saved")
    result = resolver.resolve(saved)
    [db], [problem] = result.selections, result.problems
    assert (db.reason, db.required_by) == ("Blocked", [])
    assert db.message == "cannot move to 1.2.0: the lock held holds db <=1.1.0"
    assert (problem.code, problem.severity, problem.fixes[0].risk) == ("guarded", "notice", "none")
    assert "the lock held holds namespace operators" in resolver.why(saved, "db", "1.2.0").message
    assert "no other operator would break" in " ".join(resolver.why(saved, "db").message.split())
    assert outcome(resolver.plan(saved)) == ["db.v1.1.0 Blocked"]
    assert outcome(resolver.plan_platform(saved, to="4.17").stages[1]) == ["db.v1.1.0 Sufficient"]
    assert [one.bundle for one in resolver.mirror({"a": saved}).bundles] == ["db.v1.1.0"]


def test_a_plan_goes_past_the_guard_that_an_upgrade_has_left():
    left = cluster(running("db", "1.1.0"), guard("upgrade", db="<=1.1.0"))
    assert outcome(resolver.resolve(left)) == ["db.v1.1.0 Blocked"]
    plan = resolver.plan(left)
    assert outcome(plan) == ["db.v1.2.0 upgrade"]
    assert "guarded" in [one.code for one in plan.warning_details]


@pytest.mark.parametrize("ranges", [{"db": "1.0.0"}, {"db": "9.0.0"}, {"gone": "1.0.0"}])
@pytest.mark.parametrize("role", ["lock", "upgrade"])
def test_a_guard_that_cannot_be_met_is_edited_and_no_operator_is(role, ranges):
    objects = [running("db", "1.1.0"), guard(role, **ranges)]
    [conflict] = resolve(MAIN, *objects).conflicts
    assert f"under the {'lock' if role == 'lock' else 'guard'} held." in conflict.message
    assert conflict.fixes
    for fix in conflict.fixes:
        assert [edit.name for edit in fix.edits if edit.op != "patch" or "spec" in edit.patch] in (
            [],
            ["held"],
        )
        assert fix.risk == "none"
        assert resolve(MAIN, *apply(objects, fix.edits)).resolved


def test_a_goal_beyond_a_lock_is_a_conflict_whose_fix_raises_the_ceiling():
    objects = [running("db", "1.0.0"), running("web", "1.0.0"), guard(db="<=1.0.0", web="<=1.0.0")]
    [conflict] = resolver.plan(cluster(*objects).pin("db", ">=1.1.0")).conflicts
    assert ranges_of(conflict.fixes[0].edits[0].patch) == {"db": "<=1.1.0", "web": "<=1.0.0"}


def test_a_plan_that_would_break_a_guard_is_unsafe():
    objects = [
        running("db", "1.1.0"),
        guard("upgrade", db="<=1.1.0"),
        install_plan("p", "db.v1.2.0"),
    ]
    [approval] = resolver.approvals(cluster(*objects)).approvals
    assert (approval.verdict, "the guard held does not allow db 1.2.0" in approval.reason) == (
        "unsafe",
        True,
    )


def test_a_package_that_only_a_guard_names_is_reported():
    objects = [running("db", "1.2.0"), guard(db="<=1.2.0", web="<=1.1.0")]
    [problem] = (one for one in resolve(MAIN, *objects).problems if one.code == "guarded")
    assert problem.message.startswith("OLM will install web in namespace operators, only because")
    assert outcome(resolve(MAIN, *apply(objects, problem.fixes[0].edits))) == ["db.v1.2.0 UpToDate"]


def test_a_fix_that_deletes_an_operator_first_takes_it_out_of_the_guard():
    stranded = catalog(package("db", "1.0.0", fast="2.0.0"))
    objects = [running("db", "1.0.0", channel="fast"), guard(db="<=1.0.0")]
    [problem] = (one for one in resolve(stranded, *objects).problems if one.code == "stranded")
    [fix] = problem.fixes
    assert (fix.edits[0].name, ranges_of(fix.edits[0].patch)) == ("held", {})


def pinned(version, **notes):
    annotations = {f"opresolve/{key.replace('_', '-')}": value for key, value in notes.items()}
    return merge(
        extension("db", "1.1.0", version=version), {"metadata": {"annotations": annotations}}
    )


def test_the_pin_of_an_upgrade_is_named_and_a_plan_takes_the_range_behind_it():
    left = cluster(pinned("1.1.0", pinned_to="1.1.0", range_before="<2.0.0"))
    [problem] = resolver.resolve(left).problems
    assert problem.message.startswith(
        "ClusterExtension db is pinned to 1.1.0; its own range is <2.0.0."
    )
    assert outcome(resolver.plan(left)) == ["db.v1.2.0 upgrade"]
    assert outcome(resolver.plan(left.pin("db", "1.1.0"))) == ["db.v1.1.0 Pinned"]


def test_a_range_that_was_edited_since_is_the_owners():
    edited = cluster(pinned("<=1.1.0", pinned_to="1.1.0", range_before="<2.0.0"))
    assert (outcome(resolver.plan(edited)), resolver.resolve(edited).problems) == (
        ["db.v1.1.0 Pinned"],
        [],
    )
