"""Each problem fires on its evidence, and names the object to act on."""

import pytest

import resolver
from running import (
    cluster_version,
    codes,
    crd,
    deleted,
    edits_of,
    errors,
    install_modes,
    install_plan,
    olm_fails,
    only,
    run_by_olm,
    running,
    serving,
    supports,
    with_metadata,
    with_status,
)
from scenario import (
    NOW,
    apply,
    catalog,
    condition,
    csv,
    extension,
    flat,
    installed,
    machine,
    merge,
    needs,
    operator_group,
    os_image,
    outcome,
    package,
    prop,
    provides,
    resolve,
    subscription,
)

APP = package("app", "1.0.0 1.1.0", every=[provides("Widget")])
MAIN = catalog(APP, package("db", "1.0.0"))
BASE = [serving(), operator_group(targetNamespaces=["operators"])]
SUB = "Subscription/operators/app"


def pending(since):
    unmet = [
        {"kind": "CustomResourceDefinition", "name": "ok", "status": "Present"},
        {"kind": "ServiceAccount", "name": "manager", "status": "NotPresent", "message": "gone"},
    ]
    own = csv("app", "1.0.0", phase="Pending")
    return with_status(
        own, reason="RequirementsNotMet", lastTransitionTime=since, requirementStatus=unmet
    )


FAILED_PLAN = [
    run_by_olm("app", "1.0.0", "1.1.0", "install-b"),
    csv("app", "1.0.0"),
    install_plan("install-b", "app.v1.1.0", phase="Failed", message="quota exceeded"),
]
UNPACK = condition("BundleUnpackFailed", "True", "BundleUnpackFailed", "DeadlineExceeded")
STOPPED = condition("Progressing", "False", "Blocked", "the values are invalid")
WITHOUT_CATALOG = {
    "plan": (
        FAILED_PLAN,
        "install-failed error",
        "InstallPlan/operators/install-b",
        "quota exceeded",
    ),
    "unpack": (
        [run_by_olm("app", conditions=[UNPACK])],
        "install-failed error",
        SUB,
        "DeadlineExceeded",
    ),
    "extension": (
        [extension("app", "1.0.0", conditions=[STOPPED])],
        "install-failed error",
        "ClusterExtension/app",
        "the values are invalid",
    ),
    "failed": (
        installed("app", "1.0.0", phase="Failed", message="no pod"),
        "unhealthy error",
        "ClusterServiceVersion/operators/app.v1.0.0",
        "no pod",
    ),
    "unmet": (
        [run_by_olm("app", "1.0.0"), pending("2025-12-31T23:55:00Z")],
        "requirements-unmet error",
        "ClusterServiceVersion/operators/app.v1.0.0",
        'ServiceAccount manager is NotPresent: "gone"',
    ),
    "awaited": (
        [run_by_olm("app", "1.0.0"), pending("2025-12-31T23:55:01Z")],
        "requirements-unmet notice",
        "ClusterServiceVersion/operators/app.v1.0.0",
        "manager",
    ),
    "down": (
        [subscription("app"), serving("extras", state="TRANSIENT_FAILURE")],
        "catalog-down error",
        "CatalogSource/olm/extras",
        "TRANSIENT_FAILURE",
    ),
    "lost": ([run_by_olm("app", "1.0.0")], "csv-missing error", SUB, "app.v1.0.0"),
    "disagrees": (
        running("app", "1.1.0", conditions=olm_fails()),
        "olm-disagrees error",
        SUB,
        "something odd",
    ),
    "going": (
        [deleted(run_by_olm("app", "1.1.0"), "example.com/hold"), csv("app", "1.1.0")],
        "terminating warning",
        SUB,
        "example.com/hold",
    ),
    "annotated": (
        running("app", "1.1.0", pin="1.0.0"),
        "ignored-annotation warning",
        SUB,
        "opresolve/version",
    ),
}


@pytest.mark.parametrize("catalogs", [[MAIN], []], ids=["catalog", "none"])
@pytest.mark.parametrize(
    ("objects", "code", "target", "words"), WITHOUT_CATALOG.values(), ids=WITHOUT_CATALOG
)
def test_what_needs_no_catalog_is_reported_without_one(catalogs, objects, code, target, words):
    result = resolve(catalogs, BASE, objects, complete=True)
    assert codes(result) == [code]
    assert (result.problems[0].objects[0], words in result.problems[0].message) == (target, True)
    assert result.resolved or not catalogs


def test_a_failed_plan_that_made_no_csv_can_be_deleted():
    (fix,) = only(resolve(MAIN, FAILED_PLAN), "install-failed").fixes
    assert (edits_of(fix), fix.proven) == (["delete InstallPlan install-b"], False)


@pytest.mark.parametrize("reference", ["install-a", "install-b", None])
def test_a_superseded_failure_is_no_problem(reference):
    old = install_plan("install-a", "app.v1.0.0", phase="Failed")
    new = install_plan("install-b", "app.v1.1.0", phase="Complete", generation=2)
    assert codes(resolve(MAIN, running("app", "1.1.0", plan=reference), old, new)) == []
    assert codes(resolve(MAIN, running("app", "1.1.0", plan=reference), old)) == []


def test_a_dump_without_plans_still_shows_the_failure():
    failed = condition("InstallPlanFailed", "True", "InstallComponentFailed", "quota exceeded")
    result = resolve(MAIN, run_by_olm("app", None, "1.1.0", "install-b", [failed]))
    assert "install-b is not among the objects" in only(result, "install-failed").message


def test_a_terminal_error_about_an_earlier_spec_is_no_problem():
    stale = extension("app", "1.1.0", conditions=[STOPPED | {"observedGeneration": 1}])
    assert errors(resolve(MAIN, with_metadata(stale, generation=2))) == []


def wrong_mode(name, *modes):
    own = csv(name, "1.0.0", phase="Failed" if "OwnNamespace" not in modes else "Succeeded")
    return [
        run_by_olm(name, "1.0.0"),
        merge(own, {"spec": {"installModes": install_modes(*modes)}}),
    ]


def test_a_wrong_install_mode_offers_to_edit_the_group():
    problem = only(resolve(MAIN, BASE, wrong_mode("app", "AllNamespaces")), "unhealthy")
    assert problem.objects[0] == "OperatorGroup/operators/default"
    assert "calls for OwnNamespace, and the operator supports AllNamespaces" in problem.message
    (fix,) = problem.fixes
    assert fix.edits[0].patch == {"spec": {"targetNamespaces": None, "selector": None}}


def test_the_group_is_not_edited_under_an_operator_that_needs_it():
    objects = [*wrong_mode("app", "AllNamespaces"), *wrong_mode("db", "OwnNamespace")]
    problem = only(resolve(MAIN, BASE, objects), "unhealthy")
    assert problem.fixes == []
    assert "app 1.0.0 supports AllNamespaces; db 1.0.0 supports OwnNamespace" in problem.message


def test_a_failure_is_reported_under_fail_forward_too():
    group = operator_group(upgradeStrategy="TechPreviewUnsafeFailForward")
    assert codes(resolve(MAIN, group, installed("app", "1.1.0", phase="Failed"))) == [
        "unhealthy error"
    ]


def test_a_catalog_that_the_namespace_cannot_see_stops_nothing():
    hidden = serving("extras", "elsewhere", "TRANSIENT_FAILURE")
    assert codes(resolve(MAIN, BASE, subscription("app"), hidden)) == []


def test_absence_counts_only_if_it_is_known():
    objects = [run_by_olm("app", "1.0.0")]
    assert errors(resolve(MAIN, objects)) == []
    assert codes(resolve(MAIN, objects, complete=True)) == [
        "csv-missing error",
        "catalog-missing error",
        "no-operator-group error",
    ]


def test_olm_s_own_conditions_tell_of_absence():
    gone = condition(
        "CatalogSourcesUnhealthy",
        "True",
        "UnhealthyCatalogSourceFound",
        "targeted catalogsource olm/main missing",
    )
    lonely = with_status(csv("app", "1.0.0", phase="Pending"), reason="NoOperatorGroup")
    result = resolve(MAIN, run_by_olm("app", "1.0.0", conditions=[gone]), lonely)
    assert codes(result) == ["catalog-missing error", "no-operator-group error"]


def test_what_is_a_conflict_is_not_told_twice():
    result = resolve(MAIN, BASE, subscription("app", source="mian"), complete=True)
    assert (len(result.conflicts), codes(result)) == (1, [])


@pytest.mark.parametrize(
    ("objects", "code"),
    [
        ([*BASE, run_by_olm("app", "1.0.0")], "csv-missing"),
        ([serving(), subscription("app")], "no-operator-group"),
        ([operator_group(), serving("other"), subscription("app")], "catalog-missing"),
    ],
)
def test_each_proven_fix_clears_its_problem(objects, code):
    catalogs = [MAIN, catalog(APP, name="other")]
    fixes = only(resolve(catalogs, objects, complete=True), code).fixes
    assert fixes and all(fix.proven for fix in fixes)
    for fix in fixes:
        after = resolve(catalogs, apply(objects, fix.edits), complete=True)
        assert (after.resolved, codes(after)) == (True, [])


def test_a_lost_csv_is_installed_again_at_its_own_version():
    (fix,) = only(
        resolve(MAIN, BASE, run_by_olm("app", "1.0.0"), complete=True), "csv-missing"
    ).fixes
    assert edits_of(fix) == ["delete Subscription app", "create Subscription app"]
    assert fix.edits[1].patch["spec"]["startingCSV"] == "app.v1.0.0"


def test_a_new_group_suits_the_dependencies_too():
    def problem(*modes):
        app = package("app", "1.0.0", every=[needs("db", ">=1.0.0"), supports(*modes)])
        both = catalog(app, package("db", "1.0.0", every=[supports("AllNamespaces")]))
        return only(
            resolve(both, serving(), subscription("app"), complete=True), "no-operator-group"
        )

    assert [
        fix.edits[0].patch["spec"] for fix in problem("OwnNamespace", "AllNamespaces").fixes
    ] == [{}]
    assert problem("OwnNamespace").fixes == []
    assert (
        "app 1.0.0 supports OwnNamespace; db 1.0.0 supports AllNamespaces"
        in problem("OwnNamespace").message
    )


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (None, ["api-owned-elsewhere error"]),
        (["operators"], ["api-owned-elsewhere error"]),
        (["far"], []),
    ],
)
def test_an_api_is_owned_elsewhere_only_if_the_targets_overlap(targets, expected):
    group = operator_group(namespace="far", **({"targetNamespaces": targets} if targets else {}))
    theirs = running("app", "1.1.0", provides("Widget"), namespace="far")
    result = resolve(MAIN, BASE, subscription("app"), group, theirs)
    assert codes(result) == expected
    assert all("in namespace far" in problem.message for problem in result.problems)


@pytest.mark.parametrize("request_", [subscription("app"), extension("app")])
def test_the_next_bundle_has_to_keep_each_stored_version(request_):
    assert codes(resolve(MAIN, request_, crd("Widget", "v1"), crd("Other", "v0"))) == []
    problem = only(resolve(MAIN, request_, crd("Widget", "v1beta1", "v1")), "stored-version")
    assert problem.objects == ["CustomResourceDefinition/widgets.example.com"]
    assert "the cluster stores v1beta1" in problem.message


@pytest.mark.parametrize(
    "cause",
    [
        [subscription("db", channel="none")],
        [serving("extras", state="CONNECTING")],
        [csv("app", "1.0.0", phase="Replacing")],
    ],
    ids=["conflict", "problem", "hand-over"],
)
def test_olm_disagrees_only_if_nothing_accounts_for_it(cause):
    objects = [
        run_by_olm("app", "1.1.0", conditions=olm_fails()),
        csv("app", "1.1.0", replaces="1.0.0"),
    ]
    assert "olm-disagrees error" in codes(resolve(MAIN, objects))
    assert "olm-disagrees error" not in codes(resolve(MAIN, objects, cause))


def test_a_status_that_never_catches_up_is_no_lag():
    def result(created):
        own = with_metadata(csv("app", "1.1.0"), creationTimestamp=created)
        return resolve(MAIN, run_by_olm("app", None, "1.1.0", conditions=olm_fails()), own)

    assert codes(result("2025-05-31T23:59:50Z")) == ["stalled error"]
    assert errors(result("2025-05-01T00:00:00Z")) == ["stalled", "olm-disagrees"]


def test_olm_s_own_failure_is_never_erased():
    assert resolve(MAIN, running("app", "1.1.0", conditions=olm_fails())).updates == []


def test_a_conflict_stops_only_the_neighbours_that_would_move():
    objects = [subscription("ghost"), *running("app", "1.0.0"), *running("db", "1.0.0")]
    problem = only(
        resolve(MAIN, objects, running("app", "1.0.0", namespace="far")), "neighbour-failed"
    )
    assert (problem.requests, problem.objects) == ([SUB], ["Subscription/operators/ghost"])


def test_a_rule_that_olm_lacks_stops_no_neighbour():
    result = resolve(MAIN, subscription("db", pin="9.x"), subscription("app"))
    assert (result.resolved, codes(result)) == (False, [])


CUT_OFF = catalog(package("app", "2.0.0", bridge="1.0.0 2.0.0"))


def test_a_stranded_operator_gets_another_channel_or_a_reinstall():
    objects = running("app", "1.0.0")
    fixes = only(resolve(CUT_OFF, objects), "stranded").fixes
    assert list(map(edits_of, fixes)) == [
        ["patch Subscription app"],
        [
            "delete Subscription app",
            "delete ClusterServiceVersion app.v1.0.0",
            "create Subscription app",
        ],
    ]
    after = [outcome(resolve(CUT_OFF, apply(objects, fix.edits))) for fix in fixes]
    assert after == [["app.v2.0.0 upgrade"], ["app.v2.0.0 install"]]


def test_a_stranded_extension_is_never_deleted():
    cut_off = catalog(package("app", "1.0.0 2.0.0<", bridge="1.0.0 2.0.0"))
    fixes = only(resolve(cut_off, extension("app", "1.0.0", channels=["stable"])), "stranded").fixes
    assert [edit.op for fix in fixes for edit in fix.edits] == ["patch", "patch"]


@pytest.mark.parametrize(
    ("history", "blocks"),
    [
        ([("Completed", "4.15.9")], False),
        ([("Partial", "4.16.0"), ("Completed", "4.15.9")], True),
        ([("Partial", "4.15.12"), ("Completed", "4.15.9")], False),
        ([("Completed", "4.16.2")], True),
        ([("Completed", "4.17.0")], True),
    ],
)
def test_the_platform_s_version_comes_from_the_cluster(history, blocks):
    ceiling = prop("maxOpenShiftVersion", "4.16")
    app = package("app", "1.0.0 1.1.0 1.2.0", props={"1.0.0": [ceiling], "1.1.0": [ceiling]})
    result = resolve(catalog(app), installed("app", "1.0.0", ceiling), cluster_version(*history))
    assert codes(result) == ["blocks-platform warning"] * blocks
    assert all("1.2.0 unblocks OpenShift" in problem.message for problem in result.problems)


def test_a_request_that_is_being_deleted_asks_for_nothing():
    going = [
        deleted(run_by_olm("app", "1.0.0")),
        csv("app", "1.0.0"),
        deleted(subscription("ghost")),
    ]
    result = resolve(MAIN, going)
    assert (result.resolved, outcome(result), result.updates) == (
        True,
        ["app.v1.0.0 Terminating"],
        [],
    )


def test_no_fix_links_to_a_csv_that_is_being_deleted():
    (conflict,) = resolve(MAIN, subscription("app"), deleted(csv("app", "1.0.0"))).conflicts
    assert list(map(edits_of, conflict.fixes)) == [["delete Subscription app"]]


def test_a_force_that_is_left_on_repeats():
    image = os_image(
        osImage="example.com/os:1.0.0",
        upgradeContainer={"envs": [{"name": "FORCE", "value": "true"}]},
    )
    done, behind = machine("a", "example.com/os:1.0.0"), machine("b", "example.com/os:2.0.0")
    assert codes(resolve([], image, behind)) == []
    assert only(resolve([], image, done, behind), "force-repeats").fixes == []
    (fix,) = only(resolve([], image, done), "force-repeats").fixes
    assert codes(resolve([], apply([image, done], fix.edits))) == []


def test_problems_come_in_one_order():
    objects = flat(
        [BASE, FAILED_PLAN, running("db", "1.0.0", force=True), serving("x", state="IDLE")]
    )
    result = resolve(MAIN, objects)
    assert codes(result) == [
        "catalog-down error",
        "install-failed error",
        "ignored-annotation warning",
    ]
    assert resolve(MAIN, objects[::-1]) == result


def test_unreadable_evidence_gets_a_warning():
    plan = merge(
        install_plan("install-a", "app.v1.1.0"), {"spec": {"clusterServiceVersionNames": 7}}
    )
    result = resolve(MAIN, subscription("app"), plan)
    assert (codes(result), result.problems[0].fixes) == (["approval-unsafe warning"], [])
    assert "spec.clusterServiceVersionNames must be a list" in result.warnings[0]


def test_why_carries_the_problems_of_its_package_alone():
    objects = flat([FAILED_PLAN, running("db", "1.0.0")])
    assert codes(resolver.why([MAIN], objects, "db", now=NOW)) == []
    for name in ("app", "app.v1.0.0"):
        answer = resolver.why([MAIN], objects, name, now=NOW)
        assert (answer.package, codes(answer)) == ("app", ["install-failed error"])
        assert "quota exceeded" in answer.message


def test_a_hand_over_does_not_account_for_a_catalog_s_error():
    failure = olm_fails("error using catalogsource x/y: no route", "ErrorPreventedResolution")
    pair = [csv("app", "1.0.0", phase="Replacing"), csv("app", "1.1.0", replaces="1.0.0")]
    result = resolve(MAIN, run_by_olm("app", "1.1.0", conditions=failure), pair)
    assert errors(result) == ["olm-disagrees"]
