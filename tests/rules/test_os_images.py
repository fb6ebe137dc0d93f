"""ManagedOSImages."""

import itertools
import os
import shutil
import subprocess

import pytest

from resolver.kube.kinds.os_image import compare_tags
from scenario import ELEMENTAL, machine, obj, os_image, outcome, resolve


def forced(value="true", **more):
    return {"upgradeContainer": {"envs": [{"name": "FORCE", "value": value}], **more}}


def version(**spec):
    return obj(
        ELEMENTAL,
        "ManagedOSVersion",
        "two",
        "operators",
        {"type": "Container", "metadata": {"upgradeImage": "os:2.0.0"}} | spec,
    )


@pytest.mark.parametrize(
    ("current", "spec", "expected"),
    [
        ("r:5000/os:v1.9.0", {"osImage": "r:5000/os:1.10.0"}, "r:5000/os:1.10.0 upgrade"),
        ("os:1.2.0", {"osImage": "os:v1.2.0"}, "os:1.2.0 UpToDate"),
        ("os:1.2.0", {"osImage": "os:1.2.0-rc1"}, "os:1.2.0 DowngradeRefused"),
        ("os:1.2", {"osImage": "os:1.2-rc1"}, "os:1.2-rc1 upgrade"),
        ("os:9.9.9", {"osImage": "os"}, "os upgrade"),
        ("os:2.0.0", {"osImage": "other:1.0.0"}, "other:1.0.0 upgrade"),
        ("os@sha256:aa", {"osImage": "os@sha256:bb"}, "os@sha256:bb upgrade"),
        (None, {"osImage": "os:1.0.0"}, "os:1.0.0 install"),
        ("os:2.0.0", {"osImage": "os:1.0.0", **forced()}, "os:1.0.0 downgrade"),
        ("os:2.0.0", {"osImage": "os:2.0.0", **forced()}, "os:2.0.0 reinstall"),
        ("os:2.0.0", {"osImage": "os:3.0.0", **forced(image="os:1.0.0")}, "os:1.0.0 downgrade"),
        ("os:1.5.0", {"managedOSVersionName": "two"}, "os:2.0.0 upgrade"),
        ("os:1.5.0", {"managedOSVersionName": "two", "osImage": "os:3.0.0"}, "os:3.0.0 upgrade"),
        ("os:1.0.0", {"managedOSVersionName": "two"}, "os:1.0.0 Blocked"),
        ("os:1.0.0", {"managedOSVersionName": "two", **forced()}, "os:2.0.0 upgrade"),
    ],
)
def test_what_happens_to_a_machine(current, spec, expected):
    result = resolve([], os_image(**spec), machine("m1", current), version(minVersion="1.5.0"))
    assert (outcome(result), result.resolved, result.selections[0].machine) == (
        [expected],
        True,
        "m1",
    )


@pytest.mark.parametrize("spelling", ["True", "1", "yes", True])
def test_another_spelling_of_force_gets_a_warning(spelling):
    result = resolve(
        [], os_image(osImage="os:1.0.0", **forced(spelling)), machine("m1", "os:2.0.0")
    )
    assert outcome(result) == ["os:2.0.0 DowngradeRefused"]
    assert 'FORCE must be exactly "true"' in result.warnings[0]


def test_with_no_machine_there_is_one_install():
    result = resolve(
        [],
        os_image(osImage="os:1.0.0", nodeSelector={"matchLabels": {"site": "a"}}),
        machine("m1", "os:2.0.0", site="b"),
    )
    assert (outcome(result), result.selections[0].version) == (["os:1.0.0 install"], "1.0.0")
    assert "matches no MachineInventory" in result.warnings[0]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({}, "spec needs osImage"),
        (
            {"managedOSVersionName": "one", "osImage": "os:1"},
            "there is no ManagedOSVersion one in its namespace, only two",
        ),
        ({"managedOSVersionName": "two"}, "in ManagedOSVersion two, spec.type is 'iso'"),
    ],
)
def test_a_wrong_image_is_one_conflict(spec, words):
    result = resolve(
        [], os_image(**spec), version(type="iso"), machine("m1", "os:1"), machine("m2", "os:2")
    )
    assert outcome(result) == ["os:1 ResolutionFailed", "os:2 ResolutionFailed"]
    (conflict,) = result.conflicts
    assert words in conflict.message


def test_tags_that_are_not_semver_compare_as_sort_does():
    if (
        not shutil.which("sort")
        or b"GNU" not in subprocess.run(["sort", "--version"], capture_output=True).stdout
    ):
        pytest.skip("needs GNU sort")
    pieces = ["", ".2", ".10", "-rc1", "~rc1", "a", "_1", ".a", ".02"]
    tags = {
        "".join(parts)
        for parts in itertools.product(["1", "v1", "latest", "20240101"], pieces, pieces)
    }
    ordered = subprocess.check_output(
        ["sort", "-V"], input="\n".join(tags), text=True, env=os.environ | {"LC_ALL": "C"}
    ).split()
    assert [
        pair
        for pair in itertools.pairwise(t for t in ordered if t.count(".") != 2)
        if compare_tags(*pair) >= 0
    ] == []
