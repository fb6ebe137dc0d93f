"""The command of a fix, pasted into a shell, does what its edits say and loses nothing."""

import json
import stat
import subprocess
import sys

import pytest
import yaml

from running import install_plan, olm_fails, run_by_olm, running, with_metadata, with_status
from scenario import (
    EARLIER,
    catalog_source,
    condition,
    csv,
    machine,
    operator_group,
    os_image,
    subscription,
)

ENV = [{"name": "PASSWORD", "value": "hunter2"}]
NOTES = {"example.com/token": "hunter2"}


@pytest.fixture
def first_fix(plane, catalog_file):
    def find(*inputs):
        inputs = inputs or ("--cluster", "-c", f"main={catalog_file}")
        command = [sys.executable, "-m", "resolver", "explain", *inputs, "-o", "json"]
        done = subprocess.run(command, env=plane.environment(), capture_output=True, text=True)
        result = json.loads(done.stdout)
        fix = next(fix for one in result["conflicts"] + result["problems"] for fix in one["fixes"])
        assert "hunter2" not in fix["command"]
        return fix["command"]

    return find


@pytest.fixture
def paste(plane, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    environment = plane.environment() | {"TMPDIR": str(folder)}
    return lambda command: subprocess.run(["sh", "-c", command], env=environment).returncode


@pytest.mark.parametrize("is_from_snapshot", [False, True])
def test_a_reinstall_keeps_all_that_the_subscription_has(
    plane, first_fix, paste, catalog_file, tmp_path, is_from_snapshot
):
    own, installed = running(
        "db", "0.5.0", plan="gone", config={"env": ENV}, startingCSV="db.v0.5.0"
    )
    own = with_metadata(own, annotations=NOTES | {"olm.generated-by": "gone"}, labels={"a": "b"})
    plane.create(own, installed, operator_group(), catalog_source("main"))
    inputs = ()
    if is_from_snapshot:
        inputs = "-f", tmp_path / "saved"
        taking = ["snapshot", "--cluster", "-c", f"main={catalog_file}", "--write", inputs[1]]
        subprocess.run(
            [sys.executable, "-m", "resolver", *taking], env=plane.environment(), check=True
        )
    command = first_fix(*inputs)
    before = plane.patch(own, {"spec": {"config": {"nodeSelector": {"added": "since"}}}})
    assert paste(command) == 0
    after = plane.get(own)
    assert after["metadata"]["uid"] != before["metadata"]["uid"] and "status" not in after
    assert (after["metadata"]["annotations"], after["metadata"]["labels"]) == (NOTES, {"a": "b"})
    assert after["spec"] == {
        "name": "db",
        "channel": "stable",
        "source": "main",
        "sourceNamespace": "olm",
        "config": {"env": ENV, "nodeSelector": {"added": "since"}},
    }
    assert plane.kubectl("get", "clusterserviceversions", "-A", "-o", "name") == ""
    (saved,) = (tmp_path / "temporary").iterdir()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_nothing_is_deleted_if_the_subscription_cannot_be_saved(plane, first_fix, paste, tmp_path):
    own, installed = running("db", "0.5.0")
    plane.create(own, installed, operator_group(), catalog_source("main"))
    command = first_fix()
    (tmp_path / "temporary").rmdir()
    assert paste(command) != 0
    assert plane.get(own)["status"] and plane.get(installed)["status"]


def test_a_catalog_source_is_copied_from_the_live_one(plane, first_fix, paste):
    source = with_metadata(catalog_source("main", "default"), annotations=NOTES)
    plane.create(source, subscription("db", sourceNamespace="default"), operator_group())
    assert paste(first_fix()) == 0
    copy = plane.get(catalog_source("main", "operators"))
    assert (copy["metadata"]["annotations"], copy["spec"]) == (NOTES, source["spec"])


def test_only_the_force_is_taken_out_of_an_environment(plane, first_fix, paste):
    container = {"envs": [*ENV, {"name": "FORCE", "value": "true"}]}
    image = os_image(osImage="example.com/os:1", upgradeContainer=container)
    plane.create(image, node := machine("m", "example.com/os:1"))
    command = first_fix()
    plane.delete(node)
    assert paste(command) == 0
    assert plane.get(image)["spec"]["upgradeContainer"]["envs"] == ENV


def test_a_reinstall_survives_a_csv_that_is_gone_and_a_stale_context(
    plane, first_fix, paste, catalog_file, tmp_path
):
    own, installed = running("db", "0.5.0", config={"env": ENV})
    plane.create(own, installed, operator_group(), catalog_source("main"))
    config = yaml.safe_load(plane.kubeconfig.read_text())
    (path := tmp_path / "config").write_text(yaml.safe_dump(config | {"current-context": "gone"}))
    flags = "--kubeconfig", path, "--context", config["current-context"]
    command = first_fix(*flags, "-c", f"main={catalog_file}")
    plane.delete(installed)
    assert paste(f"export KUBECONFIG={path}\n{command}") == 0
    assert "status" not in plane.get(own) and plane.get(own)["spec"]["config"] == {"env": ENV}


def test_nothing_is_deleted_if_the_subscription_is_gone(plane, first_fix, paste):
    own, installed = running("db", "0.5.0")
    plane.create(own, installed, operator_group(), catalog_source("main"))
    command = first_fix()
    plane.delete(own)
    assert paste(command) != 0
    assert plane.get(installed)["status"]


def test_a_failed_plan_is_restarted(plane, first_fix, paste):
    failed = install_plan("a", "app.v0.2.0", phase="Failed", message="quota exceeded")
    failed = with_status(failed, startTime=EARLIER, conditions=[condition("Installed", "False")])
    made = csv("app", "0.2.0", phase="Pending")
    plane.create(run_by_olm("app", None, "0.2.0", "a"), made, failed)
    plane.create(operator_group(), catalog_source("main"))
    assert paste(first_fix()) == 0
    assert plane.get(failed)["status"] == {"phase": "Installing", "catalogSources": []}


def test_a_subscription_is_annotated_to_make_olm_resolve(plane, first_fix, paste):
    stale = olm_fails("constraints not satisfiable: @existing/operators//db.v0.5.0 and more")
    own, installed = running("db", "1.0.0", conditions=stale)
    plane.create(own, installed, operator_group(), catalog_source("main"))
    assert paste(first_fix()) == 0
    assert list(plane.get(own)["metadata"]["annotations"]) == ["opresolve-nudge"]
