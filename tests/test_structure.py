"""The shape of the code."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.metadata import version
from typing import get_args

import pytest

import constraints
import resolver
from resolver.explain.conflicts import statements
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, AnyRequestFact
from scenario import ROOT
from variables.model.facts import Fact
from variables.solving.keep_reasons import KeepCode

PACKAGES = ("constraints", "variables", "resolver")
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in PACKAGES
    for path in sorted((ROOT / package).rglob("*.py"))
}


def imports_of(path):
    """Wherever they stand: at the top, in a function, or only for type checking."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


IMPORTS = {name: set(imports_of(path)) for name, path in MODULES.items()}


def importers_of(package):
    return {name for name, found in IMPORTS.items() if package in (i.split(".")[0] for i in found)}


def folders_of(module):
    return MODULES[module].relative_to(ROOT).parent.parts


def test_imports_point_one_way():
    assert {name.split(".")[0] for name in importers_of("resolver")} == {"resolver"}
    assert {name.split(".")[0] for name in importers_of("variables")} == {"variables", "resolver"}


def test_no_files_import_one_another_in_a_cycle():
    TopologicalSorter(IMPORTS).prepare()  # its CycleError names the files


@pytest.mark.parametrize("depth", [2, 3])
def test_no_folders_import_one_another_in_a_cycle(depth):
    """At each depth, a folder stands for all that is below it."""
    edges = defaultdict(set)
    for name, found in IMPORTS.items():
        for other in found & MODULES.keys():
            here, there = folders_of(name)[:depth], folders_of(other)[:depth]
            if here != there and name != "resolver.__main__":
                edges[here].add(there)
    assert len(edges) > 10
    TopologicalSorter(edges).prepare()


def test_each_folder_of_resolver_imports_only_those_before_it():
    order = ["common", "readers", "kube", "explain", "api", "render", "controller", "cli"]
    inside = {
        name: name.split(".")[1] for name in MODULES if folders_of(name)[1:] and "resolver" in name
    }
    assert set(inside.values()) == set(order)
    for name, folder in inside.items():
        later = order[order.index(folder) + 1 :]
        assert [other for other in IMPORTS[name] if inside.get(other) in later] == [], name


def test_no_arguments_leave_the_command_line():
    assert {name.split(".")[1] for name in importers_of("argparse")} == {"cli"}


def test_the_reference_has_every_code_in_one_table():
    reference = (ROOT / "docs" / "reference.md").read_text()
    table = reference.partition("\n## Codes\n")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `([a-z0-9-]+)` \|", table, re.MULTILINE)
    assert sorted(listed) == sorted(get_args(resolver.Code))
    source = "".join(path.read_text() for name, path in MODULES.items() if "codes" not in name)
    assert [code for code in listed if f'"{code}"' not in source] == []


def test_the_reasons_of_a_result_are_those_of_the_solver():
    codes = {code for part in get_args(KeepCode) for code in get_args(part)}
    assert set(get_args(resolver.Reason)) == codes


def test_constraints_is_used_through_its_front_door():
    outside = (found for name, found in IMPORTS.items() if not name.startswith("constraints"))
    assert not [name for found in outside for name in found if name.startswith("constraints.")]


def test_one_module_imports_pysat():
    assert importers_of("pysat") == {"constraints.sat"}


def kinds_of_fact(parent=Fact):
    for child in parent.__subclasses__():
        if child.__struct_config__.tag:
            yield child
        yield from kinds_of_fact(child)


def test_every_fact_has_a_sentence_and_is_in_the_reference():
    """mypy checks that each member of these unions is worded."""
    for name in MODULES:
        if name.startswith("variables") and not name.endswith(".cel"):
            import_module(name)
    worded = get_args(AnyBundleFact | AnyRequestFact | statements.Statement)
    assert [kind for kind in kinds_of_fact() if not issubclass(kind, worded)] == []
    reference = (ROOT / "docs" / "reference.md").read_text()
    tags = (kind.__struct_config__.tag for kind in kinds_of_fact())
    assert [tag for tag in tags if f"`{tag}`" not in reference] == []


@pytest.mark.parametrize("package", [constraints, resolver])
def test_all_that_is_exported_has_a_docstring_of_its_own(package):
    for name in set(package.__all__) - {
        "Code",
        "Reason",
        "Severity",
        "State",
    }:  # those are Literals
        assert re.match(r"(?!\w+\()\S", getattr(package, name).__doc__ or ""), name


def test_the_version_is_that_of_the_distribution():
    assert resolver.__version__ == version("operator-resolver")
