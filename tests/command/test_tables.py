"""What a person sees of many operators with long names."""

import pytest

from running import install_plan, running
from scenario import installed, package

NAMES = ["external-secrets-operator", "opendatahub-operator", "strimzi-kafka-operator", "keda"]
VERSIONS = " ".join(["1.9.0", *(f"1.{minor}.0" for minor in range(10, 22)), "2.0.0"])
BLOBS = [package(name, VERSIONS) for name in NAMES]
OBJECTS = [installed(name, "1.9.0", namespace=f"openshift-{name}-system") for name in NAMES]


def test_a_plan_gives_each_operator_one_line(opresolve, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    assert opresolve("plan", blobs=BLOBS, objects=OBJECTS)[1] == (
        "NAMESPACE                                   PACKAGE                    VERSION\n"
        "openshift-external-secrets-operator-system  external-secrets-operator  1.9.0 -> 2.0.0 (13 hops)\n"
        "openshift-keda-system                       keda                       1.9.0 -> 2.0.0 (13 hops)\n"
        "openshift-opendatahub-operator-system       opendatahub-operator       1.9.0 -> 2.0.0 (13 hops)\n"
        "openshift-strimzi-kafka-operator-system     strimzi-kafka-operator     1.9.0 -> 2.0.0 (13 hops)\n"
        "\n"
        "52 moves in 13 steps.\n"
    )
    monkeypatch.setenv("COLUMNS", "80")
    assert opresolve("plan", blobs=BLOBS, objects=OBJECTS)[1] == (
        "PACKAGE                    VERSION\n"
        "external-secrets-operator  1.9.0 -> 2.0.0 (13 hops)\n"
        "keda                       1.9.0 -> 2.0.0 (13 hops)\n"
        "opendatahub-operator       1.9.0 -> 2.0.0 (13 hops)\n"
        "strimzi-kafka-operator     1.9.0 -> 2.0.0 (13 hops)\n"
        "\n"
        "-o wide also has NAMESPACE.\n"
        "\n"
        "52 moves in 13 steps.\n"
    )


@pytest.mark.parametrize("command", ["plan", "platform --to 4.17 --openshift-version 4.16"])
def test_only_wide_has_every_hop(opresolve, command):
    def run(*flags):
        return opresolve(
            *command.split(), "--pin", "keda=2.0.0", *flags, blobs=BLOBS, objects=OBJECTS[3]
        )[1]

    for out in (run(), run("-o", "markdown")):
        assert (
            "1.9.0 -> 2.0.0 (13 hops)" in out
            and "-> 1.15.0" not in out
            and "keda=1.15.0" not in out
        )
    assert "1.14.0 -> 1.15.0" in run("-o", "wide")


def test_a_routine_approval_takes_one_line(opresolve):
    objects = [
        [
            *running(
                name,
                "1.9.0",
                current="1.10.0",
                plan="install-a",
                namespace=name,
                installPlanApproval="Manual",
            ),
            install_plan("install-a", f"{name}.v1.10.0", namespace=name),
        ]
        for name in NAMES[2:]
    ]
    approve = """patch installplans.operators.coreos.com install-a --type=merge -p '{"spec":{"approved":true}}'"""
    assert opresolve("explain", blobs=BLOBS, objects=objects)[1].splitlines() == [
        "Notice (approval-needed): 2 InstallPlans wait for approval, and are safe to approve.",
        f"  kubectl -n keda {approve}",
        f"  kubectl -n strimzi-kafka-operator {approve}",
        "",
        "2 to upgrade, 2 notices.",
    ]
    wide = opresolve("explain", "-o", "wide", blobs=BLOBS, objects=objects)[1]
    assert "it installs keda.v1.10.0" in wide and "not proven" not in wide
