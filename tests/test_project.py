"""The shape of the code, and that the docs tell the truth."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import resolver
from scenario import ROOT
from variables.model.facts import Fact

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGES = ("constraints", "variables", "resolver")
SOURCE = [path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [alias.name for alias in node.names]
            )
            yield from (name.partition(".")[0] for name in names)


def subclasses(parent):
    return [one for child in parent.__subclasses__() for one in (child, *subclasses(child))]


def test_imports_point_one_way():
    forbidden = {"constraints": {"variables", "resolver"}, "variables": {"resolver"}}
    for package, others in forbidden.items():
        assert not [path for path in (ROOT / package).rglob("*.py") if others & set(imports(path))]


def test_one_module_imports_pysat():
    assert [path.name for path in SOURCE if "pysat" in imports(path)] == ["sat.py"]


def test_the_reference_has_every_public_name_and_kind_of_fact():
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert all(getattr(resolver, name) for name in resolver.__all__)
    assert [
        name
        for name in (
            *resolver.__all__,
            *filter(None, (kind.__struct_config__.tag for kind in subclasses(Fact))),
        )
        if f"`{name}" not in reference
    ] == []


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
