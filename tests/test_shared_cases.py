"""The acceptance cases, whose answers come from OLM itself, and the real catalogs."""

import json
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache
from importlib.util import find_spec
from statistics import median

import pytest

import resolver
from scenario import SHARED, needs_shared, outcome, resolve, subscription

pytestmark = needs_shared
CASES, CATALOGS = SHARED / "cases", SHARED / "catalogs"


@cache
def real(name):
    return resolver.load_catalog(CATALOGS / name, "main", cache=False)


@pytest.mark.parametrize(
    "name",
    [
        "olm-real.jsonl",
        "olm-random.jsonl.gz",
        "olm-cel.jsonl.gz",
        "olm-v1.jsonl.gz",
        "upgrades.jsonl",
        "explanations.jsonl",
        "plans.jsonl.gz",
        "running.jsonl.gz",
        "running-v1.jsonl.gz",
        "stuck.jsonl.gz",
        "reported.jsonl.gz",
        "channels.jsonl.gz",
        "platform.jsonl.gz",
        "mirrors.jsonl.gz",
        "image-sets.jsonl.gz",
    ],
)
def test_cases(name):
    if "cel" in name and not find_spec("cel_expr_python"):
        pytest.skip("needs the extra cel")
    done = subprocess.run(
        [sys.executable, SHARED / "run_cases.py", "--deep", CASES / name],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_ranges_agree_with_the_go_libraries():
    for case in map(json.loads, (CASES / "ranges.jsonl").read_text().splitlines()):
        if not case["valid"]:
            with pytest.raises(resolver.InputError):
                resolver.parse_range(case["range"], case["dialect"])
            continue
        versions = resolver.parse_range(case["range"], dialect=case["dialect"])
        assert all(map(versions.contains, case["matches"])), case["range"]
        assert not any(map(versions.contains, case["rejects"])), case["range"]


def test_messages_are_short():
    runner = runpy.run_path(str(SHARED / "run_cases.py"))
    for names in (
        ["olm-real.jsonl"],
        ["olm-real.jsonl", "olm-random.jsonl.gz", "olm-cel.jsonl.gz"],
    ):
        cases = [
            c
            for name in names
            for c in runner["read_cases"](CASES / name)
            if not c["expect"]["resolved"]
        ]
        lengths = [
            len(conflict["message"])
            for c in cases
            for conflict in runner["Run"](c).resolve()["conflicts"]
        ]
        assert median(lengths) <= 400 and max(lengths) <= 1500


def test_check_finds_what_olm_cannot_install():
    findings = resolver.check(real("community.jsonl.gz")).findings
    packages = Counter(f.package for f in findings if f.code == "not-installable")
    assert (packages.total(), packages["eclipse-che"]) == (103, 80)
    assert not [f for f in findings if f.code == "invalid"]


def test_bundle_directories_give_the_same_bundles_as_opm():
    rendered, expected = real("bundles.tar.gz"), real("community.jsonl.gz")
    assert sum(len(package.bundles) for package in rendered.packages.values()) == 103
    for name, package in rendered.packages.items():
        assert package.default_channel == expected.packages[name].default_channel
        # The derived catalog lacks the three bundles that lie one folder deeper, in bundle/.
        deeper = {
            f"rabbitmq-messaging-topology-operator.v{v}" for v in ("1.18.3", "1.19.0", "1.19.1")
        }
        assert package.bundles.keys() - deeper == expected.packages[name].bundles.keys()
        for ours in (bundle for bundle in package.bundles.values() if bundle.name not in deeper):
            theirs = expected.packages[name].bundles[ours.name]
            for field in (
                "version",
                "apis",
                "requirements",
                "install_modes",
                "min_kube",
                "max_openshift",
            ):
                assert getattr(ours, field) == getattr(theirs, field), (ours.name, field)
    assert outcome(resolve(rendered, subscription("rabbitmq-messaging-topology-operator"))) == [
        "rabbitmq-cluster-operator.v2.22.3 install",
        "rabbitmq-messaging-topology-operator.v1.19.3 install",
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_a_package_of_200_releases_stays_legible():
    command = [
        sys.executable,
        "-m",
        "resolver",
        "graph",
        "hive-operator",
        "--channel",
        "alpha",
        "-o",
        "dot",
        "-c",
        CATALOGS / "community.jsonl.gz",
    ]
    drawn = subprocess.run(
        ["dot", "-Tplain"], input=subprocess.check_output(command), capture_output=True, check=True
    )
    assert drawn.stdout.count(b"\nnode ") == 5
