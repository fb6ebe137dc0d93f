"""A command with a process of its own builds records, and has to print what the library would."""

import json
import os
import subprocess
import sys
from random import Random

import pytest

import tenants
from scenario import ROOT, extension, flat, machine, os_image, subscription
from worlds import World

_EACH = """
import contextlib, io, json, sys
from resolver.cli.main import main
for arguments in json.load(sys.stdin):
    sys.argv[1:], text = arguments, io.StringIO()
    with contextlib.redirect_stdout(text), contextlib.redirect_stderr(text):
        status = main()
    print(json.dumps([status, text.getvalue()]))
"""
QUESTIONS = ["resolve", "explain", "plan", "approvals", "why db", "plan --apply new.json"]
FORMS = ["", "-o json", "-o yaml", "-o markdown", "-o wide"]


def in_its_own_process(commands):
    command, given = [sys.executable, "-c", _EACH], json.dumps(commands)
    # readline has put COLUMNS into the environment, where os.environ does not show it.
    done = subprocess.run(command, input=given, env=os.environ, capture_output=True, text=True)
    assert done.stderr == ""
    return list(map(json.loads, done.stdout.splitlines()))


def compare(bare, commands):
    for arguments, (status, text) in zip(commands, in_its_own_process(commands), strict=True):
        expected, out, err = bare(*arguments)
        assert text == out + err, arguments
        assert status == expected
        assert status < 2, text


def write(tmp_path, name, documents):
    (tmp_path / name).write_text("\n".join(map(json.dumps, flat(documents))))


def test_every_form_of_a_cluster_with_every_fault(bare, tmp_path):
    others = [extension("db", "1.0.0"), os_image(osImage="example.com/os:v2"), machine("m", "x:1")]
    write(tmp_path, "catalog.json", tenants.BLOBS)
    write(tmp_path, "cluster.json", [tenants.cluster(1), others])
    write(tmp_path, "new.json", [subscription("lost", namespace="tenant-0")])
    inputs = "-c main=catalog.json -c own=catalog.json -f cluster.json --now 2026-01-01T00:00:00Z"
    lines = [f"{q} {inputs} {form}" for q in QUESTIONS for form in FORMS if "why" not in q]
    lines += (f"why db -n tenant-1 {inputs} {form}" for form in FORMS[:3])
    lines += (f"explain --apply new.json {inputs} -o {form}" for form in ("sarif", "github"))
    compare(bare, [line.split() for line in (*lines, f"plan {inputs} -o lock")])


def test_random_clusters(bare, tmp_path):
    commands = []
    for seed in range(25):
        rng = Random(seed)
        world = World(rng, "abc", most=5, tangle=0.4)
        request = rng.choice([subscription, extension])
        at = {name: rng.choice([None, *world.releases[name]]) for name in "abc"}
        write(tmp_path, f"{seed}.catalog", list(world.blobs()))
        write(tmp_path, f"{seed}.json", [request(n, one and one.version) for n, one in at.items()])
        inputs = f"-c main={seed}.catalog -f {seed}.json --now 2026-01-01T00:00:00Z -o json"
        commands += (f"{question} {inputs}".split() for question in ("resolve", "plan", "why a"))
    compare(bare, commands)


@pytest.mark.parametrize("form", [[], ["-o", "json"]])
def test_the_demo_imports_nothing_that_it_does_not_use(form):
    program = "import sys; from resolver.cli.main import main; main(); print(*sys.modules)"
    arguments = ["resolve", "-c", "catalog.yaml", "-f", "cluster.yaml", *form]
    command, demo = [sys.executable, "-c", program, *arguments], ROOT / "examples" / "demo"
    done = subprocess.run(command, cwd=demo, capture_output=True, text=True, check=True)
    imported = set(done.stdout.splitlines()[-1].split())
    assert "resolver.explain.fixes.proposals" in imported
    heavy = {"pydantic", "pysat", "multiprocessing", "greenlet", "argcomplete", "rich.progress"}
    ours = {"resolver.explain.fixes.search", "variables.planning", "resolver.cli.commands.plan"}
    assert imported & (heavy | ours) == set()
