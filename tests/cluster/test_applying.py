"""``--apply`` foretells what the real ``kubectl apply`` does."""

import json
import re
import subprocess
import sys
from random import Random

import pytest
import yaml

import resolver
from catalog_service import catalog_service, from_blobs
from repositories import write
from scenario import (
    catalog,
    catalog_source,
    csv,
    extension,
    merge,
    obj,
    operator_group,
    package,
    subscription,
)

FIRST = subscription("db", channel="stable", startingCSV="db.v1.0.0")


@pytest.mark.parametrize(
    ("is_installed", "manifest"),
    [
        (False, subscription("db")),
        (False, subscription("db", channel=None)),
        (True, subscription("db", channel="fast")),
        (True, subscription("db", channel=None)),
        (True, subscription("queue")),
    ],
)
def test_the_answer_is_the_one_after_kubectl_apply(plane, tmp_path, is_installed, manifest):
    blobs = [package("db", fast="1.0.0 2.0.0", stable="1.0.0 1.1.0"), package("queue", "1.0.0")]
    catalog = write(tmp_path / "catalog.yaml", blobs)

    def selections(*arguments):
        command = [sys.executable, "-m", "resolver", "resolve", "--cluster", "-c", catalog]
        done = subprocess.run(
            [*command, *arguments, "-o", "json"], env=plane.environment(), capture_output=True
        )
        return json.loads(done.stdout)["selections"]

    plane.create(operator_group())
    plane.kubectl("apply", "-f", write(tmp_path / "first.yaml", FIRST))
    if is_installed:
        plane.create(csv("db", "1.0.0"))
        plane.patch(FIRST, {"status": subscription("db", "1.0.0")["status"]})
    path = write(tmp_path / "second.yaml", manifest)
    before, foretold = selections(), selections("--apply", path)
    plane.kubectl("apply", "-f", path)
    assert before != foretold == selections()


# Each field that is edited, with its values. None leaves it out.
CATALOG = ("spec", "source", "catalog")
FIELDS = {
    "Subscription": {
        ("spec", "channel"): [None, "stable", "fast"],
        ("spec", "installPlanApproval"): [None, "Manual", "Automatic"],
        ("spec", "startingCSV"): [None, "db.v1.0.0"],
        ("spec", "config", "nodeSelector"): [None, {"a": "1"}, {"b": "2"}],
        ("metadata", "annotations", "opresolve/version"): [None, "1.x"],
    },
    "OperatorGroup": {
        ("spec", "targetNamespaces"): [None, ["a"], ["b"], ["a", "c"]],
        ("spec", "selector"): [None, {"matchLabels": {"a": "1"}}, {"matchLabels": {"b": "2"}}],
        ("spec", "upgradeStrategy"): [None, "TechPreviewUnsafeFailForward"],
    },
    "ClusterExtension": {
        (*CATALOG, "version"): [None, "1.0.0", "2.x"],
        (*CATALOG, "channels"): [None, ["stable"], ["fast", "stable"]],
        (*CATALOG, "selector"): [None, {"matchLabels": {"a": "1"}}, {"matchLabels": {"b": "2"}}],
        (*CATALOG, "upgradeConstraintPolicy"): [None, "SelfCertified"],
        ("metadata", "labels", "tier"): [None, "gold"],
    },
}
DEFAULTS = {
    "OperatorGroup": {"upgradeStrategy": "Default"},
    "ClusterExtension": {"source": {"catalog": {"upgradeConstraintPolicy": "CatalogProvided"}}},
}
WAYS = {"client": [], "server": ["--server-side", "--force-conflicts", "--field-manager=gitops"]}


def nested(path, value):
    return {path[0]: nested(path[1:], value)} if path else value


def random_manifest(rng, kind, name):
    one = {"Subscription": subscription("db", channel=None), "OperatorGroup": operator_group()}
    one = one.get(kind) or extension("db")
    one = merge(one, {"metadata": {"name": name, "generation": None, "annotations": None}})
    for path, values in FIELDS[kind].items():
        if (value := rng.choice(values)) is not None:
            one = merge(one, nested(path, value))
    return one


def what_counts(one):
    """The order of a set does not, nor does a map or a list that is empty."""

    def tidy(value, key=""):
        if isinstance(value, dict):
            return {k: kept for k, v in value.items() if (kept := tidy(v, k))}
        return sorted(value) if key == "targetNamespaces" else value

    metadata = one["metadata"]
    notes = {k: v for k, v in metadata.get("annotations", {}).items() if "last-applied" not in k}
    spec = merge(DEFAULTS.get(one["kind"], {}), one.get("spec", {}))
    return tidy({"spec": spec, "labels": metadata.get("labels"), "annotations": notes})


@pytest.mark.parametrize("way", WAYS)
def test_random_edits_end_as_with_kubectl_apply(plane, tmp_path, way):
    """Between the two applies, somebody else sets a field of most objects."""
    rng, kinds = Random(way), "subscriptions,operatorgroups,clusterextensions"
    objects = [(kind, f"o{number}") for kind in FIELDS for number in range(40)]
    first, second = ([random_manifest(rng, *one) for one in objects] for _ in range(2))
    plane.kubectl("apply", *WAYS[way], "-f", write(tmp_path / "first.yaml", first))
    for one in first:
        path, values = rng.choice(list(FIELDS[one["kind"]].items()))
        change, who = nested(path, rng.choice(values[1:])), rng.choice(["nobody", "patch", "apply"])
        if who == "patch":
            plane.patch(one, change)
        elif who == "apply" and one["kind"] != "OperatorGroup":
            plane.apply_as("other", one, change)

    def dump():
        return json.loads(plane.kubectl("get", kinds, "-A", "-o", "json", "--show-managed-fields"))[
            "items"
        ]

    def by_name(found):
        return {
            (o["kind"], o["metadata"]["name"]): what_counts(o) for o in found if o["kind"] in FIELDS
        }

    path, before = write(tmp_path / "second.yaml", second), dump()
    live = resolver.load_cluster(kubeconfig=plane.kubeconfig, fetch=False).apply(path)
    offline = resolver.load_cluster(before).apply(path)
    assert dump() == before
    plane.kubectl("apply", *WAYS[way], "-f", path)
    real = by_name(dump())
    assert by_name(live.objects) == real
    assert by_name(offline.objects) == real
    assert sum(real[key] != one for key, one in by_name(second).items()) > 10


def findings(plane, *manifests, kubeconfig=None):
    cluster = resolver.load_cluster(
        kubeconfig=kubeconfig or plane.kubeconfig,
        catalogs=catalog(package("db", "1.0.0")),
        fetch=False,
    )
    found = resolver.resolve(cluster.apply(manifests)).gate.findings
    return {one.code: (one.severity, one.message) for one in found}


@pytest.mark.parametrize("way", WAYS)
def test_what_the_server_refuses_fails_and_is_a_warning_without_the_right_to_ask(
    plane, tmp_path, way
):
    own = merge(extension("db"), {"metadata": {"generation": None}})
    plane.kubectl("apply", *WAYS[way], "-f", write(tmp_path / "first.yaml", own))
    reader = plane.kubeconfig_of("opresolve")
    for manifest, code, words in (
        (extension("db", verison="1.0.0"), "unknown-field", "verison"),
        (merge(own, {"spec": {"namespace": "other"}}), "immutable-field", "immutable"),
    ):
        severity, message = findings(plane, manifest)["apply-refused"]
        assert (severity, words in message) == ("error", True)
        assert list(findings(plane, manifest, kubeconfig=reader)) == [code]


@pytest.mark.parametrize("way", WAYS)
def test_a_refusal_quotes_no_secret(plane, tmp_path, way):
    def with_value(value, **spec):
        return subscription("db", config={"env": [{"name": "PROXY", "value": value}]}, **spec)

    first = merge(with_value("hunter2"), {"metadata": {"generation": None}})
    plane.kubectl("apply", *WAYS[way], "-f", write(tmp_path / "first.yaml", first))
    for manifest in (
        subscription("db", chanel="a"),
        with_value("swordfish", chanel="a"),
        with_value(20241231),
        subscription("db", config={"env": ["KEY=-----BEGIN\nswordfish\n-----END"]}),
    ):
        _, message = findings(plane, manifest)["apply-refused"]
        assert "spec." in message and not re.search("hunter2|swordfish|20241231", message)


def test_a_namespace_that_does_not_exist_is_a_warning_unless_a_manifest_creates_it(plane):
    own = subscription("db", namespace="soon")
    assert findings(plane, own)["not-applied"] == (
        "warning",
        "Namespace soon does not exist, and no manifest creates it.",
    )
    assert (
        findings(plane, own, obj("v1", "Namespace", "soon"))
        .keys()
        .isdisjoint(["not-applied", "apply-refused"])
    )


def test_a_manifest_without_a_namespace_goes_into_that_of_the_context(plane, tmp_path):
    plane.create(subscription("db"))
    config = yaml.safe_load(plane.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = "operators"
    cluster = resolver.load_cluster(kubeconfig=write(tmp_path / "config", config), fetch=False)
    after = cluster.apply([subscription("db", namespace=None, channel="fast")]).objects
    found = [
        (o["metadata"]["namespace"], o["spec"]["channel"])
        for o in after
        if o["kind"] == "Subscription"
    ]
    assert found == [("operators", "fast")]


def test_an_object_outside_the_namespace_in_view_is_no_refusal(plane):
    plane.create(extension("db"))
    cluster = resolver.load_cluster(kubeconfig=plane.kubeconfig, namespace="operators", fetch=False)
    assert [
        one.code for one in resolver.resolve(cluster.apply([extension("db")])).gate.findings
    ] == ["not-applied"]


def test_check_and_list_read_the_catalogs_of_a_running_cluster(plane):
    with catalog_service(from_blobs(package("db", "2.0.0 1.0.0"))) as (port, _):
        plane.create(merge(catalog_source("main"), {"spec": {"address": f"127.0.0.1:{port}"}}))
        for command, words in (("check", "downgrade-edge"), ("list", "db ")):
            arguments = [sys.executable, "-m", "resolver", command, "--cluster"]
            assert words in subprocess.check_output(arguments, env=plane.environment(), text=True)
