"""Faults of OLM v0 with a known cause get their own words and remedy, at once."""

import pytest

import resolver
from running import (
    JUST_NOW,
    codes,
    crd,
    edits_of,
    errors,
    install_plan,
    only,
    run_by_olm,
    running,
    serving,
    with_metadata,
    with_status,
)
from scenario import (
    EARLIER,
    NOW,
    apply,
    catalog,
    csv,
    flat,
    machine,
    merge,
    needs_api,
    obj,
    operator_group,
    os_image,
    package,
    prop,
    resolve,
    subscription,
    workload,
)

MAIN = catalog(package("app", "1.0.0 1.1.0"), package("db", "1.0.0 1.1.0"))
GROUP = with_status(operator_group(), namespaces=[""])


def half_finished(message):
    """A plan for two operators has failed after it had created one CSV."""
    plan = install_plan("a", "app.v1.1.0", "db.v1.1.0", phase="Failed", message=message)
    return [
        *(run_by_olm(name, "1.0.0", "1.1.0", "a") for name in ("app", "db")),
        csv("app", "1.0.0", phase="Replacing"),
        csv("app", "1.1.0", phase="Pending", replaces="1.0.0"),
        csv("db", "1.0.0"),
        plan,
    ]


def test_a_half_finished_plan_is_restarted_once_for_all_its_operators():
    (problem,) = resolve(MAIN, half_finished("quota exceeded")).problems
    assert problem.requests == ["Subscription/operators/app", "Subscription/operators/db"]
    (fix,) = problem.fixes
    status = {"phase": "Installing", "startTime": None, "conditions": None, "message": None}
    assert (edits_of(fix), fix.edits[0].patch) == (["patch InstallPlan a"], {"status": status})
    assert (fix.risk, "--subresource=status" in fix.command) == ("none", True)


def test_a_stored_version_in_mid_upgrade_is_migrated_before_the_restart():
    said = 'risk of data loss updating "widgets.example.com": new CRD removes version v0 that is'
    problem = only(resolve(MAIN, half_finished(said)), "install-failed")
    assert "the CRD widgets.example.com still stores v0" in problem.message
    assert "storedVersions" in problem.message
    assert list(map(edits_of, problem.fixes)) == [["patch InstallPlan a"]]


def test_a_dead_conversion_webhook_is_switched_off_only_knowingly():
    said = 'conversion webhook for example.com/v1, Kind=Widget failed: service "hook" not found'
    problem = only(resolve(MAIN, half_finished(said), crd("Widget", "v1")), "install-failed")
    assert "converts through the Service hook, which is gone" in problem.message
    last = problem.fixes[-1]
    assert (last.risk, last.command[0]) == ("data-loss", "#")
    assert edits_of(last) == [
        "patch CustomResourceDefinition widgets.example.com",
        "patch InstallPlan a",
    ]


def test_a_plan_that_is_forbidden_is_an_error_at_once():
    plan = install_plan("a", "app.v1.1.0", phase="Installing", message="roles is forbidden: no")
    objects = [run_by_olm("app", None, "1.1.0", "a"), with_status(plan, startTime=JUST_NOW)]
    assert "grant that right" in only(resolve(MAIN, objects), "install-failed").message


def cycling(message):
    history = [
        {"phase": phase, "reason": "InstallComponentFailed", "message": message}
        for phase in ("Pending", "InstallReady", "Failed") * 2
    ]
    own = csv("app", "1.1.0", phase="Pending")
    return with_status(own, conditions=history, lastTransitionTime=JUST_NOW)


def test_a_csv_that_cycles_through_failed_is_unhealthy_between_two_tries():
    result = resolve(MAIN, run_by_olm("app", "1.1.0"), cycling("no such field"))
    assert "has been in phase Failed" in only(result, "unhealthy").message


@pytest.mark.parametrize("is_own", [True, False])
def test_only_its_own_deployment_is_deleted_for_an_immutable_selector(is_own):
    own = cycling('Deployment.apps "manager" is invalid: spec.selector: x: field is immutable')
    deployment = workload(own if is_own else csv("db", "1.0.0"))
    problem = only(resolve(MAIN, run_by_olm("app", "1.1.0"), own, deployment), "unhealthy")
    assert list(map(edits_of, problem.fixes)) == [["delete Deployment manager"]] * is_own


def timing_out(value):
    return with_metadata(GROUP, annotations={"operatorframework.io/bundle-unpack-timeout": value})


@pytest.mark.parametrize("value", ["10m", "1h30m", "1.5s", "0"])
def test_a_duration_of_go_stops_nothing(value):
    assert codes(resolve(MAIN, subscription("app"), timing_out(value))) == []


EXPORTED = with_metadata(subscription("db"), annotations={"olm.generated-by": "gone"})
RENAMED = merge(run_by_olm("app", "1.1.0"), {"spec": {"name": "db"}})
SILENT = {
    "timeout": ("bad-operator-group", [subscription("app"), timing_out("600")]),
    "exported": ("plan-missing", [subscription("app"), EXPORTED, GROUP]),
    "plan gone": (
        "plan-missing",
        [run_by_olm("app", "1.0.0", "1.1.0", "a"), csv("app", "1.0.0"), GROUP],
    ),
    "package": ("package-changed", [RENAMED, csv("app", "1.1.0"), GROUP]),
}


@pytest.mark.parametrize(("code", "objects"), SILENT.values(), ids=SILENT)
def test_a_fault_that_olm_does_not_report_has_a_remedy_that_clears_it(code, objects):
    result = resolve(MAIN, serving(), objects, complete=True)
    assert errors(result) == [code]
    after = apply(objects, only(result, code).fixes[0].edits)
    assert errors(resolve(MAIN, serving(), after, complete=True)) == []


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"selector": {"matchLabels": {"a": "b"}}}, "its selector matches no namespace"),
        ({"serviceAccountName": "installer"}, "the ServiceAccount installer, which does not"),
    ],
)
def test_a_group_that_cannot_work_is_an_error_once_olm_has_seen_it(spec, words):
    def result(created):
        group = with_metadata(operator_group(**spec), creationTimestamp=created, uid="1")
        status = {"namespaces": [""] if "serviceAccountName" in spec else []}
        return resolve(MAIN, subscription("app"), group | {"status": status})

    assert words in only(result(EARLIER), "bad-operator-group").message
    assert errors(result(JUST_NOW)) == []


def test_a_starting_csv_that_is_a_version_is_corrected():
    (conflict,) = resolve(MAIN, subscription("app", startingCSV="1.0.0")).conflicts
    assert conflict.fixes[0].edits[0].patch == {"spec": {"startingCSV": "app.v1.0.0"}}


def test_a_crd_that_no_operator_owns_meets_no_need():
    needy = catalog(package("app", "1.0.0", every=[needs_api("Widget")]))
    (conflict,) = resolve(needy, subscription("app"), crd("Widget", "v1")).conflicts
    assert "the CRD widgets.example.com is on the cluster, but OLM counts only" in conflict.message


def waiting(**options):
    own = running(
        "app", "1.0.0", current="1.1.0", plan="a", installPlanApproval="Manual", **options
    )
    return [*own, install_plan("a", "app.v1.1.0")]


def approval(catalogs, *objects):
    (one,) = resolver.approvals([catalogs], flat(objects), now=NOW).approvals
    return one


def test_a_plan_that_needs_an_api_of_the_cluster_is_unchecked_in_a_dump():
    def verdict(group):
        api = {"group": group, "version": "v1", "kind": "Route"}
        native = {"1.1.0": [prop("csv.metadata", {"nativeAPIs": [api]})]}
        return approval(catalog(package("app", "1.0.0 1.1.0", props=native)), waiting()).verdict

    assert (verdict("route.openshift.io"), verdict("apps")) == ("unchecked", "safe")


def test_a_plan_from_before_its_catalog_source_is_unsafe():
    own, installed, plan = waiting()
    source = {"name": "main", "namespace": "olm"}
    lookups = [{"identifier": "app.v1.1.0", "catalogSourceRef": source}]
    plan = with_metadata(with_status(plan, bundleLookups=lookups), creationTimestamp=EARLIER)
    for created, verdict in ((JUST_NOW, "unsafe"), ("2025-01-01T00:00:00Z", "safe")):
        made = with_metadata(serving(), creationTimestamp=created)
        assert approval(MAIN, own, installed, plan, made).verdict == verdict


@pytest.mark.parametrize(
    ("versions", "verdict"),
    [(None, "unchecked"), (["app.v1.0.0"], "unsafe"), (["app.v1.0.0", "app.v1.1.0"], "safe")],
)
def test_no_plan_is_approved_against_an_operator_policy(versions, verdict):
    own, *others = waiting()
    mark = {"operatorpolicy.policy.open-cluster-management.io/managed": "ops"}
    wanted = merge(own["spec"], {"namespace": "operators", "installPlanApproval": None})
    spec = {"subscription": wanted, "versions": versions, "upgradeApproval": "Automatic"}
    policy = obj("policy.open-cluster-management.io/v1beta1", "OperatorPolicy", "ops", None, spec)
    objects = [with_metadata(own, annotations=mark), *others, *([policy] if versions else [])]
    one = approval(MAIN, resolver.load_objects(objects))
    assert one.verdict == verdict
    assert verdict == "safe" or ("OperatorPolicy ops" in one.note and one.command is None)


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ({"clusterName": "east"}, ["image-clash error"]),
        ({"clusterGroup": "edge"}, ["image-clash warning"]),
        ({"clusterName": "west"}, []),
    ],
)
def test_two_images_clash_on_a_machine_of_a_cluster_that_both_reach(targets, expected):
    one = os_image(osImage="example.com/os:2.0.0", clusterTargets=[{"clusterName": "east"}])
    spec = {"osImage": "example.com/os:3.0.0", "clusterTargets": [targets]}
    other = merge(one, {"metadata": {"name": "other"}, "spec": spec})
    assert codes(resolve([], one, other, machine("m", "example.com/os:1.0.0"))) == expected


def test_the_plans_of_one_namespace_say_nothing_of_another():
    elsewhere = install_plan("b", "db.v1.0.0", phase="Complete", namespace="far")
    assert "plan-missing" not in errors(resolve(MAIN, waiting()[:2], elsewhere))
    here = install_plan("b", "db.v1.0.0", phase="Complete")
    assert errors(resolve(MAIN, waiting()[:2], here)) == ["plan-missing"]
