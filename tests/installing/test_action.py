"""The GitHub Action. Its gate runs as a runner would run it; .ci/install-check runs its install."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from programs import PATH, program
from scenario import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
WORKFLOWS = sorted((ROOT / "examples" / "workflows").glob("*.yaml"))
GITOPS = {"command": "explain", "catalog": "main=demo/catalog.yaml", "objects": "demo/cluster.yaml"}


class Outcome(NamedTuple):
    status: int
    commands: list[str]
    """The lines of the log that the runner would obey."""
    summary: str


@pytest.fixture
def gate(tmp_path, monkeypatch):
    for name in ("demo", "release"):
        shutil.copytree(ROOT / "examples" / name, tmp_path / "work space" / name)
    monkeypatch.chdir(tmp_path / "work space")

    def run(opresolve=None, **given):
        inputs = {name: one.get("default", "") for name, one in ACTION["inputs"].items()}
        inputs |= {name.replace("_", "-"): value for name, value in given.items()}
        known = {f"inputs.{name}": value for name, value in inputs.items()}
        known["steps.install.outputs.program"] = opresolve or program("opresolve")
        own = {name: known[text.strip("${} ")] for name, text in STEPS["gate"]["env"].items()}
        (summary := tmp_path / "summary").write_text("")
        (output := tmp_path / "output").write_text("")
        runner = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(tmp_path),
        }
        done = subprocess.run(
            [
                program("bash"),
                "--noprofile",
                "--norc",
                "-eo",
                "pipefail",
                "-c",
                STEPS["gate"]["run"],
            ],
            env=os.environ | runner | own,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        assert outputs["status"] == str(done.returncode)
        assert Path(outputs["report"]).read_text() == summary.read_text()
        log = re.sub(r"(?ms)^::stop-commands::(\w{32})$.*^::\1::\n", "", done.stdout)
        return Outcome(done.returncode, log.splitlines(), summary.read_text())

    return run


def test_a_catalog_passes(gate):
    assert gate(command="check", catalog="release/index", against="release/index") == (
        0,
        [],
        "**No findings in 1 package with 2 channel entries.**\n",
    )


def test_a_bundle_fails_at_its_file_unless_that_is_accepted(gate):
    inputs = {"command": "check", "catalog": "release/index", "add": "release/bundle"}
    status, commands, summary = gate(**inputs)
    assert status == 1
    assert commands[0].startswith(
        "::error file=release/bundle/manifests/kiwi.clusterserviceversion.yaml,line=1,title=not-installable::"
    )
    assert summary.startswith("**1 error and 0 warnings from adding kiwi.v1.2.0.**\n")
    assert gate(**inputs, ignore="dead-end,\nnot-installable:kiwi").status == 0
    assert gate(**inputs, args="--with\n  demo/catalog.yaml \r\n\n--timeout=1m\n").status == 0


@pytest.mark.parametrize("command", ["explain", "plan", "resolve"])
def test_manifests_fail_and_pass(gate, command):
    inputs = GITOPS | {"command": command, "apply": "demo/pull-request.yaml"}
    status, commands, summary = gate(**inputs)
    assert (status, "shop has no channel fast, only stable" in summary) == (1, True)
    assert commands[0].startswith("::error file=demo/pull-request.yaml,line=")
    assert gate(**inputs, apply_base="demo/pull-request.yaml").status == 0


def test_fail_on(gate):
    Path("typo.yaml").write_text(
        Path("demo/pull-request.yaml").read_text().replace("fast", "stable, chanel: x")
    )
    statuses = [gate(**GITOPS, apply="typo.yaml", fail_on=word).status for word in ("", "warning")]
    assert statuses == [0, 1]


@pytest.mark.parametrize(
    ("inputs", "status", "words"),
    [
        ({}, 2, "the input command has to be check, explain, plan or resolve"),
        ({"command": "upgrade", "args": "--yes"}, 2, "the input command has to be"),
        ({"command": "check", "catalog": " \n"}, 2, "nothing to check"),
        ({"command": "check", "catalog": "absent"}, 2, "absent: no such file or directory"),
        ({"command": "check", "catalog": "--help"}, 2, "a catalog cannot begin with a dash"),
        ({"command": "check", "catalog": "empty"}, 2, "empty"),
        ({"command": "check", "args": "--help"}, 2, "the gate gave no result"),
        ({"command": "check", "apply": "demo"}, 2, "are for the commands explain, plan and resolve"),
        ({"command": "check", "cluster": "yes"}, 2, "the input cluster has to be true or false"),
        ({"command": "check", "cluster": "true", "args": "--kubeconfig=absent"}, 2, "absent"),
        ({"command": "check", "catalog": "release/index", "args": "--timeout=0"}, 3, "no answer within"),
        (GITOPS | {"apply": "\n"}, 2, "the input apply is empty"),
        (GITOPS | {"apply": "empty.yaml"}, 2, "empty.yaml"),
        (GITOPS | {"apply": "demo", "against": "demo"}, 2, "are for the command check"),
        (GITOPS | {"apply": "demo", "fail_on": "eror"}, 2, "did you mean error?"),
        ({"command": "check", "opresolve": "./absent"}, 127, "No such file"),
    ],
)  # fmt: skip
def test_what_was_not_judged_does_not_pass(gate, inputs, status, words):
    Path("empty").mkdir()
    Path("empty.yaml").touch()
    outcome = gate(**inputs)
    assert outcome.status == status
    assert outcome.commands[-1].startswith("::error title=opresolve::")
    assert words in outcome.commands[-1]
    assert f"**The gate did not finish (exit status {status}).**" in outcome.summary


def test_text_stays_text(gate):
    name = "a $(touch ran) `touch ran`; 'b' \"c\" * 100%0A"
    shutil.copytree("release/index", name)
    assert gate(command="check", catalog=f"{name}\nrelease/index\n").status == 0
    assert gate(command="check", catalog=f"no {name}").commands == [
        "::error title=opresolve::opresolve: error: no a $(touch ran) `touch ran`; 'b' \"c\" * 100%250A: no such file or directory"
    ]
    assert not Path("ran").exists()


def test_inputs_reach_the_shell_only_through_the_environment():
    assert [step["run"] for step in STEPS.values() if "${{" in step.get("run", "")] == []
    passed = " ".join(str(step.get("env") or step["with"]) for step in STEPS.values())
    assert sorted(re.findall(r"inputs\.([\w-]+)", passed)) == sorted(ACTION["inputs"])


def test_actionlint_accepts_the_example_workflows(tmp_path):
    """It reads an action only if that is local, so the placeholder becomes a path."""

    def complaints(edit):
        for path in WORKFLOWS:
            text = path.read_text().replace("OWNER/operator-resolver@REF", "./")
            (folder / path.name).write_text(edit(text))
        command, environment = [program("actionlint"), "-oneline"], os.environ | {"PATH": PATH}
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    (folder := tmp_path / ".github" / "workflows").mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    assert complaints(str) == (0, "")
    misspelt = complaints(lambda text: text.replace("against:", "agianst:"))
    assert 'input "agianst" is not defined in action "opresolve"' in misspelt[1]


def test_shellcheck_accepts_the_scripts():
    scripts = [*(ROOT / "action").glob("*.sh"), *(ROOT / ".ci").iterdir()]
    done = subprocess.run([program("shellcheck"), *scripts], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_docs_list_every_input_and_output():
    page = (ROOT / "docs" / "installing.md").read_text()
    assert [
        name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in page
    ] == []
