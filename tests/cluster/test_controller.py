"""The controller, under the shipped RBAC, against a real API server with the real CRDs."""

import signal
import urllib.request

import pytest
import yaml

import resolver
from control_plane import ROOT, eventually, free_port
from scenario import (
    UP,
    catalog,
    condition,
    deployed,
    extension,
    image,
    installed,
    migrating,
    operator,
    os_image,
    package,
    rukpak_bundle,
    selecting,
    subscription,
)


def status(plane, obj):
    return plane.get(obj).get("status", {})


def reason(plane, obj, kind):
    return next(
        (c["reason"] for c in status(plane, obj).get("conditions", ()) if c["type"] == kind), None
    )


def await_reason(plane, obj, kind, wanted):
    eventually(lambda: reason(plane, obj, kind) == wanted)


def await_image(plane, obj, version):
    eventually(lambda: status(plane, obj).get("resolvedBundleResource") == image("app", version))


def writes(plane):
    return [
        request
        for request in plane.requests_by_accounts()
        if request[0] not in ("get", "list", "watch")
    ]


def test_an_operator_is_walked_to_the_head_and_waits_on_the_way(plane, controller):
    app, deployment = operator("app"), deployed("app", "0.1.0")
    plane.create(app, deployment)
    with controller("Operator") as running:
        await_image(plane, app, "0.2.0")

        plane.patch(deployment, {"spec": deployed("app", "0.2.0")["spec"]})
        await_reason(plane, app, "UpgradeHeld", "Progressing")
        failing = [*UP, condition("Healthy", "False", "Unhealthy", "manager is crash looping")]
        plane.patch(deployment, {"status": {"observedGeneration": 2, "conditions": failing}})
        await_reason(plane, app, "UpgradeHeld", "Unhealthy")
        assert status(plane, app)["resolvedBundleResource"] == image("app", "0.2.0")

        migration = migrating("app.v0.2.0")
        plane.create(migration)
        plane.patch(deployment, {"status": {"conditions": list(UP)}})
        await_reason(plane, app, "UpgradeHeld", "NotUpgradeable")
        assert status(plane, app)["resolvedBundleResource"] == image("app", "0.2.0")
        assert "app.v0.3.0" not in running.log()

        plane.delete(migration)
        await_image(plane, app, "0.3.0")
        assert reason(plane, app, "UpgradeHeld") is None
        assert running.log().count("Operator/app: upgrade app.v0.2.0 -> app.v0.3.0") == 1


def test_a_pivot_writes_the_status_and_nothing_else(plane, controller):
    deployment = selecting("web", active="one")
    plane.create(rukpak_bundle("one", "web", version="1.0.0"), deployment)
    before = plane.get(deployment)
    with controller("BundleDeployment"):
        await_reason(plane, deployment, "Resolved", "Success")
        plane.create(rukpak_bundle("two", "web", version="2.0.0"))
        await_reason(plane, deployment, "UpgradeHeld", "Progressing")
    after = plane.get(deployment)
    assert after["status"]["selectedBundle"] == "two"
    assert after["metadata"]["generation"] == 1
    assert after["spec"] == before["spec"]
    assert after["metadata"].keys() == before["metadata"].keys()  # no annotation, no finalizer
    assert reason(plane, deployment, "Installed") == "InstallationSucceeded"


def test_a_failure_is_reported_and_then_cleared(plane, controller):
    wrong, unreadable, sound = (
        subscription("app", channel="stabel"),
        subscription("x", pin=">=one"),
        installed("db", "1.0.0", phase="Pending"),
    )
    plane.create(wrong, unreadable, *sound)
    with controller("Subscription"):
        await_reason(plane, wrong, "ResolutionFailed", "ConstraintsNotSatisfiable")
        await_reason(plane, unreadable, "ResolutionFailed", "ConstraintsNotSatisfiable")
        await_reason(plane, sound[0], "UpgradeHeld", "Progressing")
        assert "did you mean stable?" in status(plane, wrong)["conditions"][0]["message"]
        plane.patch(wrong, {"spec": {"channel": "stable"}})
        await_reason(plane, wrong, "ResolutionFailed", None)


def test_every_kind_accepts_its_update_once(plane, controller):
    requests = [
        extension("app"),
        operator("db"),
        selecting("web"),
        subscription("nothing"),
        os_image(osImage="example.com/os:1.0.0", drain={}),
    ]
    plane.create(rukpak_bundle("one", "web"), *requests)
    seen = len(writes(plane))
    with controller("Subscription,ClusterExtension,Operator,BundleDeployment,ManagedOSImage"):
        await_reason(plane, requests[2], "UpgradeHeld", "Progressing")
        # A later change shows that the controller has gone round again.
        plane.create(marker := subscription("marker"))
        await_reason(plane, marker, "ResolutionFailed", "ConstraintsNotSatisfiable")
        eventually(lambda: len(writes(plane)) >= seen + 7)
    kinds = (
        ["bundledeployments"] * 2
        + ["clusterextensions", "managedosimages", "operators"]
        + ["subscriptions"] * 2
    )
    assert sorted(writes(plane)[seen:]) == [("patch", kind, "status", 200) for kind in kinds]


def test_only_the_named_kinds_are_written(plane, controller):
    plane.create(named := operator("db"), other := extension("app"))
    with controller("operators"):
        await_reason(plane, named, "Resolved", "Success")
    assert status(plane, other) == {}


def test_a_dry_run_only_logs(plane, controller):
    plane.create(app := operator("app"))
    with controller("Operator", "--dry-run") as running:
        eventually(lambda: "(dry run) Operator/app: install app.v0.3.0" in running.log())
        plane.create(operator("db"))
        eventually(lambda: "Operator/db: install" in running.log())
    assert status(plane, app) == {}


def test_nothing_is_decided_while_a_kind_cannot_be_listed(plane, controller):
    plane.kubectl("-n", "opresolve", "create", "serviceaccount", "blind")
    role = next(
        d
        for d in yaml.safe_load_all((ROOT / "deploy/rbac.yaml").read_text())
        if d["kind"] == "ClusterRole"
    )
    role["metadata"]["name"] = "blind"
    role["rules"][0]["resources"].remove("operatorconditions")
    plane.create(role, app := operator("app"))
    plane.kubectl(
        "create",
        "clusterrolebinding",
        "blind",
        "--clusterrole=blind",
        "--serviceaccount=opresolve:blind",
    )
    with controller("Operator", account="blind") as running:
        eventually(
            lambda: (
                "permission is needed to list operatorconditions.operators.coreos.com"
                in running.log()
            )
        )
        assert status(plane, app) == {}
        plane.kubectl(
            "create",
            "clusterrolebinding",
            "seeing",
            "--clusterrole=opresolve",
            "--serviceaccount=opresolve:blind",
        )
        await_image(plane, app, "0.3.0")


def test_catalogs_reload_and_a_bad_one_is_not_taken(plane, controller, catalog_file):
    plane.create(app := operator("app"))
    with controller("Operator", "--reload-interval", "0.2") as running:
        await_image(plane, app, "0.3.0")
        catalog_file.write_text("schema: [")
        eventually(lambda: "keeping the last good one" in running.log())
        plane.create(db := operator("db"))
        await_reason(plane, db, "Resolved", "Success")
        catalog_file.write_text(yaml.safe_dump_all(package("app", "0.3.0 0.4.0")))
        await_image(plane, app, "0.4.0")


def test_it_recovers_after_the_api_server_is_killed(plane, controller):
    app, migration, port = operator("app"), migrating("app.v0.1.0"), free_port()
    plane.create(app, deployed("app", "0.1.0"), migration)
    with controller("Operator", "--liveness", port) as running:
        await_reason(plane, app, "UpgradeHeld", "NotUpgradeable")
        # While the controller is frozen its watches expire, and the hold ends unseen.
        running.process.send_signal(signal.SIGSTOP)
        plane.kill_server()
        plane.start_server()
        plane.delete(migration)
        plane.kill_server()
        running.process.send_signal(signal.SIGCONT)
        assert urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz").status == 200
        plane.start_server()
        await_image(plane, app, "0.2.0")

        plane.create(db := operator("db"))
        await_reason(plane, db, "Resolved", "Success")
        running.process.terminate()
        assert running.process.wait(30) == 0
        assert "Traceback" not in running.log()


def test_the_shipped_deployment_is_accepted(plane):
    shown = plane.kubectl("apply", "--dry-run=server", "-f", ROOT / "deploy/deployment.yaml")
    assert shown == "deployment.apps/opresolve created (server dry run)\n"


@pytest.mark.parametrize("make", [subscription, extension, operator])
def test_a_message_of_hostile_text_is_accepted(plane, make):
    plane.create(request := make("app"))
    hostile = catalog(
        package(
            "app",
            "1.0.0",
            every=[{"type": "olm.label.required", "value": {"label": "\x00\x1b" * 40000}}],
        )
    )
    (update,) = resolver.resolve([hostile], [plane.get(request)]).updates
    assert "\\x00\\x1b" in plane.patch(request, update.patch)["status"]["conditions"][0]["message"]
