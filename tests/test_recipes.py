"""The recipes of docs/architecture.md, followed on a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from scenario import ROOT, flat, installed, obj, package


@pytest.fixture(scope="module")
def opresolve(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    for name in ("constraints", "variables", "resolver"):
        shutil.copytree(ROOT / name, root / name)
    page = (ROOT / "docs" / "architecture.md").read_text()
    for path, code in re.findall(r"```py\n *# (\S+)\n(.*?)```", page, re.DOTALL):
        (root / path).write_text(dedent(code))

    def insert(path, imported, *additions):
        text = (
            (root / path)
            .read_text()
            .replace("\nfrom variables", f"\n{imported}\nfrom variables", 1)
        )
        for anchor, addition in additions:
            assert anchor in text
            text = text.replace(anchor, anchor + addition, 1)
        (root / path).write_text(text)

    insert(
        "variables/sources/__init__.py",
        "from variables.sources.stability import Stability",
        ("    Defects,", "Stability,"),
    )
    insert(
        "resolver/explain/conflicts/fact_sentences.py",
        "from variables.sources.stability import PreRelease",
        ("| MinVersion", "| PreRelease"),
        ("match fact:", "\n        case PreRelease(): return f'{bundles} is a pre-release'"),
    )
    insert(
        "resolver/kube/kinds/registry.py",
        "from resolver.kube.kinds.addon import Addon",
        ("    Operator(),", "Addon(),"),
    )
    (root / "catalog.json").write_text(
        json.dumps(package("app", "1.0.0 1.1.0 2.0.0-rc1", trial="1.0.0"))
    )

    def run(*arguments, objects=()):
        (root / "objects.json").write_text(json.dumps(flat(objects)))
        command = [sys.executable, "-m", "resolver", *arguments, "-c", "catalog.json"]
        command += ["-f", "objects.json"] if objects else []
        done = subprocess.run(command, cwd=root, env=os.environ, capture_output=True, text=True)
        assert not done.stderr
        return done.stdout

    return run


def test_a_rule(opresolve):
    assert opresolve("why", "app", objects=installed("app", "1.1.0")) == (
        "app 1.1.0 stays (Blocked): cannot move to 2.0.0-rc1: app 2.0.0-rc1 is a pre-release.\n"
        "  Subscription app asks for it\n"
        "If app were removed, no other operator would break.\n"
    )
    assert "1 move in 1 step." in opresolve("plan", objects=installed("app", "1.0.0"))


def test_a_detector(opresolve):
    assert opresolve("explain", objects=installed("app", "1.0.0", channel="trial")).startswith(
        "Error (stranded): The channel trial will end.\nFix: move the Subscription app to stable\n"
    )


def test_a_kind(opresolve):
    addon = obj(
        "example.com/v1", "Addon", "mine", None, {"package": "app"}, {"bundle": "app.v1.0.0"}
    )
    result = json.loads(opresolve("resolve", "-o", "json", objects=[addon]))
    assert [(s["request"], s["action"], s["version"]) for s in result["selections"]] == [
        ("Addon/mine", "upgrade", "1.1.0")
    ]
    assert (
        result["updates"][0]["patch"]["status"]["conditions"][0]["message"]
        == "resolved to app.v1.1.0"
    )
    fixes = opresolve("explain", "--pin", "app=7.0.0", objects=[addon])
    assert (
        """kubectl patch addons.example.com mine --type=merge -p '{"spec":{"version":"1.0.0"}}'"""
        in fixes
    )


def test_a_command(opresolve):
    assert opresolve("count") == "1\n"
