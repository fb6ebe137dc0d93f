"""The manifests and the runbook of ``migrate``, against a real API server and garbage collector.

No OLM runs. The test writes the status that OLM v1 would write.
"""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

import resolver
from control_plane import eventually
from migrating import (
    definition,
    deployment_spec,
    described,
    inline,
    manifests,
    other,
    source,
    under_v0,
    webhook,
)
from repositories import write
from running import install_plan
from scenario import (
    cluster_catalog,
    condition,
    extension,
    merge,
    obj,
    operator_group,
    package,
)

SECRET = "hunter2"
RBAC = "rbac.authorization.k8s.io/v1"
BUNDLE = manifests(
    "app",
    "1.0.0",
    definition(),
    other("ConfigMap", "app-settings"),
    other("ClusterRole", "app-reader", RBAC),  # OLM v0 has deleted it by the hand-over
    webhookdefinitions=[webhook()],
)
WIDGET = obj("example.com/v1", "Widget", "precious", "olm", {"size": 3})
INSTALLED = {
    "install": {"bundle": {"name": "app.v1.0.0", "version": "1.0.0"}},
    "conditions": [
        condition("Installed", "True", "Succeeded"),
        condition("Progressing", "True", "Succeeded"),
    ],
}
OF_V0 = {"operators.coreos.com/app.operators": "", "olm.owner": "app.v1.0.0"}


@pytest.fixture
def cluster(plane, tmp_path):
    """Installs the operator as OLM v0 would. Returns a function that runs ``migrate``."""
    subscription, csv = under_v0(BUNDLE, config={"env": [{"name": "TOKEN", "value": SECRET}]})
    plane.create(source(), operator_group(), subscription, csv)
    owner = {k: csv[k] for k in ("apiVersion", "kind")} | {"name": "app.v1.0.0"}
    owned = {"ownerReferences": [owner | {"uid": plane.get(csv)["metadata"]["uid"]}]}
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    counts["observedGeneration"] = 9  # an annotation is a new generation, and no controller runs
    parts = [
        obj("apps/v1", "Deployment", "app", None, deployment_spec("app"), counts),
        obj("v1", "Service", "app-service", None, {"ports": [{"port": 443}]}),
        obj("operators.coreos.com/v2", "OperatorCondition", "app.v1.0.0"),
        *(other(*one) for one in [("ServiceAccount", "app"), ("ConfigMap", "app-settings")]),
        *(other(*one) for one in [("Secret", "app-service-cert"), ("Role", "app-role", RBAC)]),
    ]
    metadata = owned | {"namespace": "operators", "labels": OF_V0}
    plane.create(*(merge(one, {"metadata": metadata}) for one in parts))
    plane.create(merge(definition(), {"metadata": {"labels": OF_V0}}))
    plane.kubectl("wait", "--for=condition=Established", "crd/widgets.example.com")
    plane.create(WIDGET)

    def migrate(*flags, properties=inline):
        blobs = package("app", "1.0.0", every=properties(BUNDLE))
        catalog = write(tmp_path / "catalog.yaml", blobs)
        command = [
            sys.executable,
            "-m",
            "resolver",
            "migrate",
            "--cluster",
            "-c",
            f"main={catalog}",
        ]
        return subprocess.run(
            [*command, *flags], env=plane.environment(), capture_output=True, text=True
        ).stdout

    yield migrate
    kinds = "serviceaccounts,services,configmaps,secrets,roles"
    plane.kubectl("delete", "-n", "operators", kinds, "-l", "olm.owner=app.v1.0.0")
    for one in ("crd/widgets.example.com", "clusterrolebinding/app-installer", "sa/app-installer"):
        plane.kubectl("delete", "-n", "operators", "--ignore-not-found", one)


def steps_of(runbook):
    blocks = re.findall(r"^ {3}```sh\n(.*?)^ {3}```", runbook, re.MULTILINE | re.DOTALL)
    return [re.sub(r"^ {3}", "", block, flags=re.MULTILINE) for block in blocks]


def paste(plane, folder, step):
    command = ["sh", "-c", step.replace("--timeout=15m", "--timeout=60s")]
    return subprocess.run(
        command, cwd=folder, env=plane.environment(), capture_output=True, text=True
    )


def are_both_there(plane):
    names = plane.kubectl("get", "-n", "operators", "subscriptions,csv", "-o", "name")
    return len(names.split()) == 2


def report_once_there(plane, one, status):
    kind, name = one["kind"].lower(), one["metadata"]["name"]
    eventually(lambda: plane.kubectl("get", kind, name, "--ignore-not-found"), 120, 0.3)
    plane.patch(one, {"status": status})


def follow(plane, folder, steps, *more_reports):
    reports = [
        (cluster_catalog("main"), {"conditions": [condition("Serving", "True", "Available")]}),
        (extension("app"), INSTALLED),
        *more_reports,
    ]
    with plane.collecting_garbage(), ThreadPoolExecutor(len(reports)) as olm:
        for report in reports:
            olm.submit(report_once_there, plane, *report)
        for step in steps:
            done = paste(plane, folder, step)
            assert done.returncode == 0, f"{step}\n{done.stderr}"


def test_the_server_accepts_the_manifests_and_nothing_moves(plane, cluster, tmp_path):
    (tmp_path / "new.yaml").write_text(cluster("-o", "manifests"))
    plane.kubectl("create", "--validate=strict", "-f", tmp_path / "new.yaml")
    plane.patch(extension("app"), {"status": INSTALLED})
    later = package("app", "1.0.0 1.1.0", every=described(BUNDLE))
    objects = [plane.get(extension("app")), plane.get(cluster_catalog("main"))]
    result = resolver.resolve([resolver.load_catalog(later, "main")], objects)
    assert [(one.bundle, one.reason) for one in result.selections] == [("app.v1.0.0", "Pinned")]
    assert (result.conflicts, result.problems) == ([], [])


@pytest.mark.parametrize("properties", [inline, described], ids=["seen", "found by label"])
def test_the_runbook_loses_nothing(plane, cluster, tmp_path, properties):
    plane.create(install_plan("install-1", "app.v1.1.0"))
    before = {
        name: plane.kubectl("get", "-A", name, "-o", "jsonpath={..metadata.uid}")
        for name in ("widgets", "deployments")
    }
    runbook = cluster("--openshift-version", "4.21", "-o", "markdown", properties=properties)
    *steps, last = steps_of(runbook)
    assert len(steps) == 8 and SECRET not in runbook
    follow(plane, tmp_path, steps)
    for name, uid in before.items():
        assert plane.kubectl("get", "-A", name, "-o", "jsonpath={..metadata.uid}") == uid
    handed_over = "crd/widgets.example.com deploy/app sa/app svc/app-service cm/app-settings"
    found = yaml.safe_load(plane.kubectl("get", "-n", "operators", *handed_over.split(), "-oyaml"))
    for metadata in (one["metadata"] for one in found["items"]):
        assert "ownerReferences" not in metadata
        assert metadata["labels"]["app.kubernetes.io/managed-by"] == "Helm"
        assert metadata["annotations"]["meta.helm.sh/release-name"] == "app"
        assert metadata["annotations"]["meta.helm.sh/release-namespace"] == "operators"
    gone = "subscriptions,csv,operatorconditions,installplans,secrets"
    assert plane.kubectl("get", "-n", "operators", gone, "-o", "name") == ""
    backup = tmp_path / "migrate-admin-app"
    assert backup.stat().st_mode & 0o777 == 0o700
    assert "precious" in (backup / "custom-resources.yaml").read_text()
    assert SECRET in (backup / "olm-v0.yaml").read_text()
    assert paste(plane, tmp_path, steps[0]).returncode != 0  # it would overwrite the backup
    assert (
        paste(plane, tmp_path, last.partition(" &&\n")[0].partition("\nopres")[0]).returncode == 0
    )
    wanted = plane.get(extension("app"))["spec"]["source"]["catalog"]
    assert wanted.get("version") == (None if properties is inline else "1.0.0")


def test_nothing_is_deleted_if_the_server_would_drop_the_config(plane, cluster, tmp_path):
    """Upstream's standard CRD has no spec.config."""
    runbook = cluster("--v1-features", "DeploymentConfig", "-o", "markdown")
    plane.create(cluster_catalog("main", status={"conditions": [condition("Serving", "True")]}))
    statuses = [paste(plane, tmp_path, steps_of(runbook)[n]) for n in (0, 1, 4)]
    assert [one.returncode for one in statuses] == [0, 1, 1] and SECRET not in runbook
    assert 'unknown field "spec.config"' in statuses[1].stderr
    written = yaml.safe_load((tmp_path / "migrate-admin-app" / "extension.yaml").read_text())
    env = [{"name": "TOKEN", "value": SECRET}]
    assert written["spec"]["config"]["inline"] == {"deploymentConfig": {"env": env}}
    assert are_both_there(plane)


def test_nothing_is_deleted_once_an_upgrade_has_begun(plane, cluster, tmp_path):
    steps = steps_of(cluster("-o", "markdown"))
    plane.create(cluster_catalog("main", status={"conditions": [condition("Serving", "True")]}))
    assert [paste(plane, tmp_path, steps[n]).returncode for n in (4, 0, 1)] == [1, 0, 0]
    plane.patch(under_v0(BUNDLE)[1], {"status": {"phase": "Replacing"}})
    assert paste(plane, tmp_path, steps[4]).returncode == 1
    assert are_both_there(plane)


def test_nothing_is_deleted_after_a_backup_that_failed(plane, cluster, tmp_path):
    steps = steps_of(cluster("-o", "markdown"))
    plane.create(cluster_catalog("main", status={"conditions": [condition("Serving", "True")]}))
    failing = steps[0].replace("get widgets.example.com", "get widgets.example.com --selector='('")
    assert failing != steps[0]
    statuses = [paste(plane, tmp_path, step).returncode for step in (failing, steps[1], steps[4])]
    assert statuses == [1, 0, 1] and are_both_there(plane)
    assert paste(plane, tmp_path, steps[0]).returncode == 0


def test_nothing_is_done_on_another_cluster(plane, cluster, tmp_path):
    steps = steps_of(cluster("-o", "markdown"))
    plane.create(cluster_catalog("main", status={"conditions": [condition("Serving", "True")]}))
    assert [paste(plane, tmp_path, step).returncode for step in steps[:2]] == [0, 0]
    plane.kubectl("delete", "-n", "operators", "csv/app.v1.0.0")
    plane.create(under_v0(BUNDLE)[1])  # the same name, and another uid
    assert paste(plane, tmp_path, steps[4]).returncode == 1 and are_both_there(plane)


def test_boxcutter_gets_the_live_objects_as_revision_one(plane, cluster, tmp_path):
    """Upstream's CRD for ClusterObjectSets is not among the others, so any schema does."""
    plane.define("ClusterObjectSet", "clusterobjectsets", "olm.operatorframework.io/v1", "Cluster")
    name = "crd/clusterobjectsets.olm.operatorframework.io"
    plane.kubectl("wait", "--for=condition=Established", name)
    first = obj("olm.operatorframework.io/v1", "ClusterObjectSet", "app-1")
    try:
        available = {"conditions": [condition("Available", "True")]}
        follow(plane, tmp_path, steps_of(cluster("-o", "markdown"))[:-1], (first, available))
        spec = plane.get(first)["spec"]
    finally:
        plane.kubectl("delete", name)
    assert (spec["revision"], spec["collisionProtection"]) == (1, "IfNoController")
    objects = [one["object"] for one in spec["phases"][0]["objects"]]
    assert [(one["kind"], *one["metadata"].values()) for one in objects] == [
        ("CustomResourceDefinition", "widgets.example.com"),
        ("Deployment", "app", "operators"),
        ("ServiceAccount", "app", "operators"),
        ("Service", "app-service", "operators"),
        ("ConfigMap", "app-settings", "operators"),
    ]
    assert plane.get(WIDGET)["spec"] == {"size": 3}
