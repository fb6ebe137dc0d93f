"""--cluster, and the kubectl lines of fixes, against a real API server."""

import json
import subprocess
import sys

import pytest

import resolver
from running import install_plan, run_by_olm, serving
from scenario import (
    catalog,
    csv,
    extension,
    installed,
    migrating,
    operator_group,
    package,
    prop,
    subscription,
)


@pytest.fixture
def opresolve(plane, catalog_file):
    plane.create(operator_group(), serving())

    def run(*arguments, kubeconfig=None):
        command = [
            sys.executable,
            "-m",
            "resolver",
            *arguments,
            "--cluster",
            "-c",
            f"main={catalog_file}",
        ]
        return subprocess.run(
            command, env=plane.environment(kubeconfig), capture_output=True, text=True
        )

    return run


def test_each_command_reads_the_cluster(plane, opresolve):
    plane.create(*installed("app", "0.1.0"), migrating("app.v0.1.0"))
    reader = plane.kubeconfig_of("opresolve")
    for arguments, words in {
        ("resolve",): "keep: NotUpgradeable",
        ("resolve", "-n", "operators"): "keep: NotUpgradeable",
        ("explain", "--context", "opresolve"): "moving shards",
        ("why", "app@0.2.0"): "has to wait",
        ("plan",): "2 moves in 2 steps",
        ("graph", "app"): "installed",
    }.items():
        done = opresolve(*arguments, kubeconfig=reader)
        assert (done.returncode, words in done.stdout) == (0, True), done.stderr


def test_the_library_reads_the_cluster(plane, catalog_file, monkeypatch):
    plane.create(operator_group(), serving(), *installed("app", "0.1.0"))
    kubeconfig = plane.kubeconfig_of("opresolve")
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    for how in ({"context": "opresolve"}, {"kubeconfig": kubeconfig}, {"live": True}):
        cluster = resolver.load_cluster(catalogs={"main": catalog_file}, **how)
        plan = resolver.plan(cluster.pin("app", "0.2.0"))
        assert [[move.bundle for move in step] for step in plan.steps] == [["app.v0.2.0"]]
    assert "Subscription" in {one["kind"] for one in resolver.load_cluster(fetch=False).objects}


def test_lists_are_paged(plane, opresolve):
    plane.create(*(subscription("db", name=f"db-{n}", channel="none") for n in range(260)))
    assert len(json.loads(opresolve("resolve", "-o", "json").stdout)["conflicts"]) == 260


def test_a_forbidden_list_names_the_permission(plane, opresolve):
    plane.kubectl("-n", "opresolve", "create", "serviceaccount", "nobody")
    done = opresolve("resolve", kubeconfig=plane.kubeconfig_of("nobody"))
    assert (done.returncode, done.stdout) == (2, "")
    assert (
        "permission is needed to list subscriptions.operators.coreos.com in all namespaces"
        in done.stderr
    )


def test_an_unknown_context_is_an_error(opresolve):
    done = opresolve("resolve", "--context", "elsewhere")
    assert done.returncode == 2
    assert "elsewhere" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "objects",
    [
        [subscription("app"), csv("app", "0.2.0")],
        [subscription("app", channel="stabel")],
        [subscription("app", startingCSV="app.v0.0.1")],
        [extension("app", "0.1.0", version="0.3.0")],
        [extension("apq")],
        [csv("app", "0.1.0"), *installed("app", "0.2.0")],
    ],
    ids=["relink", "channel", "start", "range", "recreate", "second-csv"],
)
def test_each_offered_fix_works_when_pasted(plane, opresolve, objects):
    plane.create(*objects)
    (conflict,) = json.loads(opresolve("explain", "-o", "json").stdout)["conflicts"]
    fix = conflict["fixes"][0]
    command = fix["command"].replace("# ", "") if fix["risk"] == "data-loss" else fix["command"]
    subprocess.run(["sh", "-ec", command], env=plane.environment(), check=True)
    assert opresolve("resolve").returncode == 0


@pytest.mark.parametrize(
    ("objects", "code"),
    [
        ([subscription("app"), install_plan("install-a", "app.v0.3.0")], "approval-needed"),
        ([subscription("app"), install_plan("install-a", "app.v0.1.0")], "approval-unsafe"),
        ([run_by_olm("app", "0.1.0")], "csv-missing"),
        ([subscription("app", namespace="olm")], "no-operator-group"),
    ],
)
def test_the_fix_of_a_problem_reaches_the_same_cluster(plane, opresolve, objects, code):
    plane.create(*objects)
    flags = ["--kubeconfig", str(plane.kubeconfig), "--context", "admin"]
    done = opresolve("explain", "-o", "json", *flags, kubeconfig="/absent")
    (problem,) = json.loads(done.stdout)["problems"]
    assert problem["code"] == code
    command = problem["fixes"][0]["command"]
    subprocess.run(["sh", "-ec", command], env=plane.environment("/absent"), check=True)
    assert json.loads(opresolve("explain", "-o", "json").stdout)["problems"] == []


def test_a_namespace_that_does_not_exist_gets_a_warning(opresolve):
    assert "No namespace operator was found" in opresolve("explain", "-n", "operator").stderr
    assert "No namespace" not in opresolve("explain", "-n", "default").stderr


@pytest.mark.parametrize(
    ("group", "kind", "verdict"),
    [("route.openshift.io", "Route", "unsafe"), ("operators.coreos.com", "OperatorGroup", "safe")],
)
def test_the_server_is_asked_for_a_native_api(plane, tmp_path, group, kind, verdict):
    native = prop("csv.metadata", {"nativeAPIs": [{"group": group, "version": "v1", "kind": kind}]})
    own = run_by_olm("app", None, "1.0.0", "a", installPlanApproval="Manual")
    plane.create(operator_group(), serving(), own, install_plan("a", "app.v1.0.0"))
    cluster = resolver.load_cluster(
        catalogs=catalog(package("app", "1.0.0", every=[native])),
        kubeconfig=plane.kubeconfig,
    )
    resolver.snapshot(cluster, tmp_path / "saved")
    for one in (cluster, resolver.load_cluster(tmp_path / "saved")):
        assert [plan.verdict for plan in resolver.approvals(one).approvals] == [verdict]
