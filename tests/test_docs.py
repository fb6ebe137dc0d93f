"""The docs tell the truth."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import resolver
from scenario import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in resolver.__all__ if f"`{name}" not in reference] == []


def examples(language):
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]


@pytest.mark.parametrize("block", examples("console"))
def test_each_command_prints_what_the_docs_show(block):
    environment = os.environ | {
        "COLUMNS": "100",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        done = subprocess.run(
            ["sh", "-c", command],
            cwd=ROOT,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.stdout.strip() == expected.strip()


@pytest.mark.parametrize("block", examples("python"))
def test_each_program_in_the_docs_runs(block):
    subprocess.run([sys.executable, "-c", block], cwd=ROOT, check=True)
