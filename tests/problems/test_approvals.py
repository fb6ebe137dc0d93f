"""A plan that waits is offered for approval only if it holds just what we would do."""

import pytest

from running import (
    codes,
    crd,
    deleted,
    edits_of,
    install_plan,
    run_by_olm,
    running,
    serving,
    with_status,
)
from scenario import catalog, csv, migrating, needs, package, prop, provides, resolve, subscription

APP = package("app", "1.0.0 1.1.0", fast="1.0.0 1.2.0", every=[provides("Widget")])
MAIN = catalog(
    APP, package("db", "1.0.0 1.1.0"), package("old", "1.0.0", every=[needs("app", "<1.1.0")])
)
PLAN = install_plan("install-a", "app.v1.1.0")


def waiting(**options):
    options.setdefault("installPlanApproval", "Manual")
    return [run_by_olm("app", "1.0.0", "1.1.0", "install-a", **options), csv("app", "1.0.0"), PLAN]


def verdict(result):
    (problem,) = (p for p in result.problems if "InstallPlan/operators/install-a" in p.objects)
    return problem


def test_a_plan_that_holds_the_next_step_is_approved():
    problem = verdict(resolve(MAIN, waiting(), running("db", "1.0.0")))
    assert (problem.code, problem.severity) == ("approval-needed", "notice")
    (fix,) = problem.fixes
    assert (edits_of(fix), fix.edits[0].patch) == (
        ["patch InstallPlan install-a"],
        {"spec": {"approved": True}},
    )


def test_the_manual_neighbour_is_named():
    objects = [
        *waiting(installPlanApproval="Automatic"),
        *running("db", "1.1.0", installPlanApproval="Manual"),
    ]
    assert "Subscription db is Manual" in verdict(resolve(MAIN, objects)).message


LATER = install_plan("install-b", "app.v1.1.0", "db.v1.1.0", generation=2)
DELETE = [["delete InstallPlan install-a"]]
UNSAFE = {
    "edited": (waiting(channel="fast"), "the next safe step installs app.v1.2.0", DELETE),
    "done": ([*running("app", "1.1.0"), PLAN], "the next safe step installs nothing", DELETE),
    "superseded": ([*waiting(), *running("db", "1.0.0"), LATER], "InstallPlan install-b", DELETE),
    "held": ([*waiting(), migrating("app.v1.0.0")], "moving shards", []),
    "forced": ([*waiting(force=True), migrating("app.v1.0.0")], "moving shards", []),
    "blocked": (
        [*waiting(), *running("old", "1.0.0", needs("app", "<1.1.0"))],
        "old 1.0.0 needs app <1.1.0",
        [],
    ),
    "conflict": (waiting(channel="none"), "Subscription app is in a conflict", []),
    "deleted": ([deleted(waiting()[0]), *waiting()[1:]], "Subscription app is being deleted", []),
    "range": (waiting(pin="1.0.x"), "outside the range 1.0.x", []),
    "stored": ([*waiting(), crd("Widget", "v0")], "the cluster stores v0", []),
    "error": ([*waiting(), serving(state="TRANSIENT_FAILURE")], "catalog-down", []),
    "alone": ([PLAN], "checking it needs the Subscriptions", []),
}


@pytest.mark.parametrize(("objects", "words", "fixes"), UNSAFE.values(), ids=UNSAFE)
def test_an_unsafe_plan_is_never_approved(objects, words, fixes):
    problem = verdict(resolve(MAIN, objects))
    assert (problem.code, list(map(edits_of, problem.fixes))) == ("approval-unsafe", fixes)
    assert "it would install app.v1.1.0" in problem.message
    assert words in problem.message


def test_a_plan_cannot_be_checked_without_its_catalog():
    problem = verdict(resolve([], waiting()))
    assert (problem.code, problem.fixes, "cannot be checked" in problem.message) == (
        "approval-unsafe",
        [],
        True,
    )


def test_deleting_is_not_offered_where_olm_would_plan_the_same_again():
    late = prop("csv.metadata", {"minKubeVersion": "1.99.0"})
    app = catalog(package("app", "1.0.0 1.1.0", props={"1.1.0": [late]}))
    problem = verdict(resolve(app, subscription("app"), PLAN, kube_version="1.30.0"))
    assert (problem.fixes, "needs Kubernetes 1.99.0" in problem.message) == ([], True)


def test_a_plan_that_lacks_a_dependency_is_out_of_date():
    app = catalog(package("app", "1.1.0", every=[needs("db", ">=1.0.0")]), package("db", "1.0.0"))
    assert codes(resolve(app, subscription("app"), PLAN)) == ["approval-unsafe warning"]
    whole = install_plan("install-a", "app.v1.1.0", "db.v1.0.0")
    assert codes(resolve(app, subscription("app"), whole)) == ["approval-needed notice"]


@pytest.mark.parametrize(
    ("catalog_name", "image", "code"),
    [
        ("main", "example.com/app:1.1.0", "approval-needed"),
        ("earlier", "example.com/app:1.1.0", "approval-unsafe"),
        ("main", "example.com/other:1.1.0", "approval-unsafe"),
    ],
)
def test_a_bundle_of_the_right_name_from_elsewhere_is_out_of_date(catalog_name, image, code):
    lookup = {"identifier": "app.v1.1.0", "path": image, "catalogSourceRef": {"name": catalog_name}}
    assert (
        verdict(resolve(MAIN, waiting()[:2], with_status(PLAN, bundleLookups=[lookup]))).code
        == code
    )


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (deleted(csv("db", "1.0.0")), "which is being deleted"),
        (csv("db", "1.0.0", phase="Failed"), "the error unhealthy"),
    ],
)
def test_a_plan_is_unsafe_while_what_it_needs_is_going_or_failing(own, words):
    app = catalog(package("app", "1.1.0", every=[needs("db", ">=1.0.0")]), package("db", "1.0.0"))
    problem = verdict(resolve(app, subscription("app"), PLAN, run_by_olm("db", "1.0.0"), own))
    assert (problem.fixes, words in problem.message) == ([], True)


def test_the_kubernetes_version_is_implied_by_openshift_s_or_said_to_be_unknown():
    app = catalog(
        package("app", "1.1.0", every=[prop("csv.metadata", {"minKubeVersion": "1.29.3"})])
    )
    found = [
        verdict(resolve(app, subscription("app"), PLAN, openshift_version=v))
        for v in ("4.15", "4.16", None)
    ]
    assert [problem.code for problem in found] == [
        "approval-unsafe",
        "approval-needed",
        "approval-needed",
    ]
    assert ["--kube-version" in problem.message for problem in found] == [False, False, True]
