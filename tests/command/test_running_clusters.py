"""What an administrator sees of a running cluster."""

import json

import pytest

from running import (
    install_plan,
    olm_fails,
    run_by_olm,
    running,
    serving,
    with_metadata,
    with_status,
)
from scenario import (
    EARLIER,
    condition,
    csv,
    installed,
    migrating,
    needs,
    obj,
    package,
    subscription,
)

BLOBS = [
    *package("app", "1.0.0 1.1.0", props={"1.1.0": [needs("lib", ">=1.0.0")]}),
    *package("lib", "1.0.0"),
    *package("db", "2.0.0"),
]
WAITING = [
    run_by_olm("app", "1.0.0", "1.1.0", "install-a", name="shop", installPlanApproval="Manual"),
    csv("app", "1.0.0"),
    install_plan("install-a", "app.v1.1.0", "lib.v1.0.0"),
    migrating("app.v1.0.0", status="True"),
]
FAILING = installed("db", "2.0.0", phase="Failed", message="no pod", namespace="data")


@pytest.fixture
def run(opresolve):
    return lambda *arguments, objects: opresolve(*arguments, blobs=BLOBS, objects=objects)


def test_an_error_is_never_an_all_clear(run):
    status, out, _ = run("explain", objects=FAILING)
    assert (status, out) == (
        1,
        "Error (unhealthy): db 2.0.0 in namespace data is failing.\n"
        '  its CSV is in phase Failed: "no pod"\n'
        "  look at CSV data/db.v2.0.0\n\n"
        "db 2.0.0 stays: Unhealthy\n\n"
        "1 held back, 1 error.\n",
    )
    assert [run(*command, objects=FAILING)[0] for command in (["why", "db"], ["resolve"])] == [1, 0]


@pytest.mark.parametrize("command", [["resolve"], ["explain"], ["why", "db"]])
@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("stranded", 1),
        ("Stranded", 1),
        ("warning", 1),
        ("notice", 1),
        ("error,Blocked", 0),
        ("strandid", 2),
    ],
)
def test_fail_on_takes_codes_severities_and_reasons(run, command, words, status):
    assert run(*command, "--fail-on", words, objects=running("db", "1.0.0"))[0] == status


def test_the_table_marks_what_waits_or_has_failed(run):
    out = run("resolve", objects=WAITING)[1]
    assert "upgrade (waiting)" in out and "install (waiting)" in out
    failed = install_plan("install-a", "app.v1.1.0", "lib.v1.0.0", phase="Failed")
    assert "upgrade (failed)" in run("resolve", objects=[*WAITING[:2], failed])[1]


def test_approvals_has_a_row_for_each_plan_that_waits(run):
    stale = install_plan("install-z", "db.v1.0.0", namespace="data")
    objects = [*WAITING, stale, subscription("db", namespace="data")]
    status, out, _ = run("approvals", objects=objects)
    assert (status, out.splitlines()) == (
        0,
        [
            "NAMESPACE  PLAN       VERDICT  BUNDLES                 REASON",
            "data       install-z  unsafe   db.v1.0.0               it would install db.v1.0.0; the next safe step installs db.v2.0.0; it is out of date: OLM never updates a waiting InstallPlan",
            "operators  install-a  safe     app.v1.1.0, lib.v1.0.0",
            "",
            "To approve what is safe:",
            "  kubectl -n operators patch installplans.operators.coreos.com install-a "
            """--type=merge -p '{"spec":{"approved":true}}'""",
            "",
            "To delete what is stale:",
            "  kubectl -n data delete installplans.operators.coreos.com install-z",
            "",
            "2 plans wait: 1 safe, 1 unsafe.",
        ],
    )
    rows = json.loads(run("approvals", "-n", "data", "-o", "json", objects=objects)[1])["approvals"]
    assert [(row["name"], row["verdict"]) for row in rows] == [("install-z", "unsafe")]


@pytest.mark.parametrize("name", ["app", "shop", "app.v1.0.0"])
def test_explain_finds_a_package_and_shows_only_that(run, name):
    status, out, _ = run("explain", name, objects=[*WAITING, *FAILING])
    assert (status, "install-a" in out, "db" in out) == (0, True, False)
    assert out.endswith("1 to install, 1 to upgrade, 1 notice.\n")


def test_explain_asks_for_the_namespace_only_among_those_that_fit(run):
    objects = [*WAITING, *FAILING, subscription("db", namespace="spare")]
    assert run("explain", "db", objects=objects)[2].endswith("with -n: data or spare\n")


def test_a_catalog_that_was_not_supplied_is_named_once(opresolve):
    objects = [serving("other"), *(subscription(name, source="other") for name in "abc")]
    _, out, err = opresolve("explain", "-c", "main=catalog.yaml", objects=objects)
    assert (out + err).count("not supplied") == 1
    assert "3 requests cannot be checked" in out


def test_olm_s_own_csv_is_left_out(run):
    own = with_metadata(csv("packageserver", "0.30.0", namespace="olm"), name="packageserver")
    assert "packageserver" not in run("resolve", objects=[own, subscription("db")])[1]


@pytest.mark.parametrize("width", [60, 80, 120, 200])
def test_real_names_keep_the_header_and_stay_whole(opresolve, monkeypatch, width):
    name, space = (
        "openshift-custom-metrics-autoscaler-operator",
        "openshift-custom-metrics-autoscaler",
    )
    old, new = "4.14.0-202311021650", "4.14.0-202401151553"
    blobs = package(name, **{"stable-v4.14": f"{old} {new}"}) + package("db", "2.0.0")
    objects = [*installed(name, old, namespace=space, channel="stable-v4.14"), *FAILING]
    monkeypatch.setenv("COLUMNS", str(width))
    out = opresolve("resolve", "-o", "wide", blobs=blobs, objects=objects)[1]
    headers = {"NAMESPACE", "PACKAGE", "VERSION", "CHANNEL", "ACTION", "WHY"}
    assert headers | {name, space, old, new, "stable-v4.14"} <= set(out.split())
    assert max(map(len, out.partition("Error")[0].splitlines())) <= width


UNSEEN = {
    "conditions": ([], running("db", "2.0.0"), "no OperatorConditions"),
    "clusters": (
        [],
        [with_metadata(subscription("db"), uid=uid) for uid in "12"],
        "several clusters",
    ),
    "namespace": (["-n", "operator"], [subscription("db")], "did you mean operators?"),
    "requests": (
        [],
        [obj("kustomize.config.k8s.io/v1beta1", "Kustomization", "all")],
        "ignored: Kustomization. Render a kustomization",
    ),
}


@pytest.mark.parametrize(("flags", "objects", "words"), UNSEEN.values(), ids=UNSEEN)
def test_what_was_not_seen_is_said(run, flags, objects, words):
    assert words in run("explain", *flags, objects=objects)[2]
    assert words not in run("explain", objects=WAITING)[2]


@pytest.mark.parametrize(("kind", "status"), [("ConfigMap", 0), ("Subscription", 2)])
def test_only_a_broken_file_of_another_kind_is_skipped(opresolve, tmp_path, kind, status):
    (tmp_path / "good.json").write_text(json.dumps(subscription("db")))
    (tmp_path / "bad.yaml").write_text(f"kind: {kind}\ndata: a: b\n")
    found, _, err = opresolve("resolve", "-f", str(tmp_path))
    assert (found, "bad.yaml: line 2" in err) == (status, True)


UNPACKING = condition("BundleUnpacking", "True", "UnpackingInProgress")
STALLED = {
    "plan": [
        subscription("db"),
        with_status(install_plan("a", "db.v2.0.0", phase="Installing"), startTime=EARLIER),
    ],
    "unpack": [run_by_olm("db", conditions=[UNPACKING])],
    "csv": [
        subscription("db", "2.0.0"),
        with_status(csv("db", "2.0.0", phase="Installing"), lastTransitionTime=EARLIER),
    ],
}


@pytest.mark.parametrize("objects", STALLED.values(), ids=STALLED)
def test_an_install_that_takes_long_is_no_all_clear(run, objects):
    status, out, _ = run("explain", "db", "--now", "2025-06-01T00:20:00Z", objects=objects)
    assert (status, "for 20 minutes, since" in out) == (1, True)
    earlier = ("--fail-on", "warning", "--now", "2025-06-01T00:19:59Z")
    assert run("explain", *earlier, objects=objects)[0] == 0


def test_a_package_is_shown_what_olm_s_failure_on_it_comes_from(run):
    failed = [run_by_olm("db", None, "2.0.0", "a"), install_plan("a", "db.v2.0.0", phase="Failed")]
    status, out, _ = run(
        "explain", "app", objects=[*failed, *running("app", "1.0.0", conditions=olm_fails())]
    )
    assert (status, "install-failed" in out) == (1, True)


@pytest.mark.parametrize("command", ["explain", "why"])
def test_a_csv_that_is_gone_can_be_named(run, command):
    status, out, _ = run(command, "db.v2.0.0", "--complete", objects=[run_by_olm("db", "2.0.0")])
    assert (status, "csv-missing" in out, "cannot be installed" in out) == (1, True, False)
