"""Insights archives, the input of a PolicyGenerator, and dumps of PackageManifests."""

import gzip
import json
from pathlib import Path

import pytest
import yaml

import resolver
from images import lines, tar
from running import cluster_version
from scenario import OLM, catalog, csv, installed, merge, outcome, package, prop, subscription

APP = catalog(package("app", "1.0.0 2.0.0 3.0.0"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder(files):
    """Each file has an object, or a list of documents."""
    for name, value in files.items():
        (path := Path("in", name)).parent.mkdir(parents=True, exist_ok=True)
        documents = value if isinstance(value, list) else [value]
        path.write_text(json.dumps(value) if ".json" in name else yaml.safe_dump_all(documents))
    return "in"


def read(source, catalogs=APP):
    return resolver.resolve(resolver.load_cluster(source, catalogs=catalogs))


def failure(load, source):
    with pytest.raises(resolver.InputError) as error:
        load(source)
    return str(error.value)


def kindless(one):
    return {key: value for key, value in one.items() if key not in ("apiVersion", "kind")}


def operator(name, version, phase="Succeeded"):
    conditions = [{"phase": "Pending"}, {"phase": phase}]
    return {"name": f"{name}.operators", "version": version, "csv_conditions": conditions}


NODE = {"metadata": {"name": "worker-0", "uid": "1"}, "spec": {}}
INSIGHTS = {
    "config/node/worker-0.json": NODE,
    "config/pod/openshift-etcd/etcd-0.json": NODE,
    "config/installplans.json": {"items": None, "stats": {"TOTAL_COUNT": 0}},
    "config/olm_operators.json": [operator("app", "v1.0.0")],
    "config/subscriptions/operators/app.json": subscription("app"),
    "config/version.json": kindless(cluster_version(("Completed", "4.22.1"))),
}


def told(result, words):
    return [message for message in result.warnings if words in message]


@pytest.mark.parametrize("form", ["in", "in/config", "in.tar.gz"])
def test_an_insights_archive_gives_the_version_and_what_is_installed(form):
    folder(INSIGHTS)
    members = {f"a/{name}": json.dumps(value).encode() for name, value in INSIGHTS.items()}
    Path("in.tar.gz").write_bytes(gzip.compress(tar(members)))
    blobs = package("app", "1.0.0 2.0.0", props={"1.0.0": [prop("maxOpenShiftVersion", "4.22")]})
    cluster = resolver.load_cluster(form, catalogs=catalog(blobs))
    result = resolver.resolve(cluster)
    assert outcome(result) == ["app.v2.0.0 upgrade"]
    assert [b.bundle for b in resolver.plan_platform(cluster, to="4.23").blockers] == ["app.v1.0.0"]
    assert told(result, "Insights") == [
        f"The Insights archive in {form} has no CSVs, InstallPlans, OperatorGroups or CatalogSources, so most holds and problems do not show, and only a catalog tells what blocks an upgrade of OpenShift. What olm_operators.json does not list counts as not installed. A must-gather or --cluster has it all."
    ]


def test_an_insights_archive_is_never_complete():
    assert told(read(folder(INSIGHTS)), "--complete") == []
    with pytest.raises(resolver.InputError, match="--complete cannot be used"):
        resolver.resolve([], resolver.load_objects(folder(INSIGHTS)), complete=True)


def test_a_catalog_gives_the_name_of_the_csv_and_a_snapshot_keeps_it():
    blobs = json.loads(json.dumps(package("app", "1.0.0 2.0.0 3.0.0")).replace("app.v", "other.v"))
    cluster = resolver.load_cluster(folder(INSIGHTS), catalogs=catalog(blobs))
    resolver.snapshot(cluster, "saved")
    for one in (cluster, resolver.load_cluster("saved")):
        assert outcome(resolver.resolve(one)) == ["other.v2.0.0 upgrade"]


def test_a_skip_range_covers_an_installed_version_that_the_catalog_lacks():
    cluster = resolver.load_cluster(
        folder(INSIGHTS), catalogs=catalog(package("app", "2.0.0,range=<2.0.0"))
    )
    resolver.snapshot(cluster, "saved")
    for one in (cluster, resolver.load_cluster("saved"), cluster.with_catalogs(APP)):
        result = resolver.resolve(one)
        assert (outcome(result), result.problems) == (["app.v2.0.0 upgrade"], [])
    assert "ClusterServiceVersion" not in {
        one["kind"] for one in cluster.with_catalogs(APP).objects
    }


def test_what_the_list_of_operators_shows_beyond_the_answer_is_told():
    listed = [
        operator("app", "v2.0.0", "Failed"),
        operator("app", "v1.0.0", "Replacing"),
        operator("db", "v1.0.0", "Failed"),
        {"name": "gone.operators", "csv_conditions": None},
    ]
    result = read(folder(INSIGHTS | {"config/olm_operators.json": listed}))
    assert outcome(result) == ["app.v2.0.0 Unhealthy"]
    assert [problem.code for problem in result.problems] == ["unhealthy"]
    assert told(result, ".operators") == [
        "The Insights archive in in has no Subscription for these, so they were not checked: db.operators.",
        "The Insights archive in in says that the CSV of db.operators is Failed, which the answer leaves out.",
    ]


def test_no_kindless_object_that_may_be_ours_is_dropped_in_silence():
    files = {
        "config/subscriptions/operators/app.json": kindless(subscription("app")),
        "config/node/odd.json": {"apiVersion": OLM, **NODE},
        "config/pod/odd.json": merge(NODE, {"spec": {"sourceType": "grpc"}}),
        "config/operatorconditions/app.json": NODE,
    }
    result = read(folder(INSIGHTS | files))
    assert outcome(result) == ["app.v2.0.0 upgrade"]
    assert told(result, "without a kind") == [
        "The Insights archive in in has objects without a kind in 3 files, which were skipped: config/node/odd.json, config/operatorconditions/app.json and config/pod/odd.json. If one is of OLM, add its kind and apiVersion."
    ]


def test_outside_the_archive_a_kindless_object_is_an_error():
    files = {f"insights/{name}": value for name, value in INSIGHTS.items()} | {"b.json": NODE}
    assert failure(read, folder(files)).startswith(
        "in/b.json: line 1: kind is missing from worker-0"
    )


def check(kind, **metadata):
    metadata = {"namespace": "operators", **metadata}
    return {"apiVersion": OLM, "kind": kind, "metadata": metadata, "status": {"phase": "Failed"}}


NAMELESS = merge(subscription("app"), {"metadata": {"name": None}})


def generator(*manifests, **policy):
    return {
        "apiVersion": "policy.open-cluster-management.io/v1",
        "kind": "PolicyGenerator",
        "policies": [{"name": "p", "manifests": list(manifests), **policy}],
    }


def test_the_checks_of_a_policy_are_skipped():
    result = read(
        folder(
            {
                "a.yaml": check("ClusterServiceVersion") | {"spec": {"displayName": "App"}},
                "b.yaml": [subscription("app"), check("Subscription", name="app")],
                "c.yaml": check("ClusterServiceVersion", name="app.v1.0.0"),
                "kustomization.yaml": {"generators": ["../generator.yaml"]},
            }
        )
    )
    assert outcome(result) == ["app.v3.0.0 install"]
    assert result.warnings == [
        "in/a.yaml: line 1: skipped the ClusterServiceVersion without a name, which is only a status for a policy to check.",
        "in/b.yaml: skipped the Subscription app, which is only a status for a policy to check.",
        "in/c.yaml: skipped the ClusterServiceVersion app.v1.0.0, which is only a status for a policy to check.",
    ]


def test_evidence_stays_if_it_is_from_a_cluster_or_in_another_folder():
    live = merge(csv("app", "1.0.0"), {"metadata": {"uid": "1"}})
    files = {
        "policy/a.yaml": [check("ClusterServiceVersion"), live],
        "dump/b.yaml": check("ClusterServiceVersion", name="db.v1.0.0"),
    }
    names = [one["metadata"]["name"] for one in resolver.load_objects(folder(files))]
    assert names == ["db.v1.0.0", "app.v1.0.0"]


@pytest.mark.parametrize("more", [{}, {"status": {"state": "AtLatestKnown"}}])
def test_a_request_without_a_name_is_an_error(more):
    source = folder({"a.yaml": NAMELESS | more, "b.yaml": check("ClusterServiceVersion")})
    assert failure(read, source).endswith(": Subscription: metadata.name is missing")


LEFT_OUT = "In the ConfigurationPolicy p, the Subscription"
RENDER = "Render it with `kustomize build --enable-alpha-plugins DIR`."


@pytest.mark.parametrize(
    ("manifest", "settings", "expected", "warnings"),
    [
        (installed("app", "1.0.0")[0], {}, ["app.v3.0.0 install"], []),
        (
            merge(subscription("app"), {"metadata": {"namespace": None}}),
            {"namespaceSelector": {"include": ["a", "b"]}},
            ["app.v3.0.0 install"] * 2,
            [],
        ),
        (
            check("ClusterServiceVersion", name="a"),
            {},
            [],
            [
                "in/input/a.yaml: skipped the ClusterServiceVersion a, which is only a status for a policy to check."
            ],
        ),
        (
            NAMELESS,
            {},
            [],
            [f"{LEFT_OUT} was left out: its name or its namespace is left to a selector."],
        ),
        (
            subscription("app"),
            {"complianceType": "mustnothave"},
            [],
            [
                f"{LEFT_OUT} app was left out: the policy says mustnothave, and a removal is not tried."
            ],
        ),
        (
            subscription("app"),
            {"patches": [{"spec": {"channel": "fast"}}]},
            ["app.v3.0.0 install"],
            [
                f"The policy p of a PolicyGenerator has input, whose patches were not applied. {RENDER}"
            ],
        ),
        (
            subscription("app"),
            {"path": "../other"},
            ["app.v3.0.0 install"],
            [
                f"The policy p of a PolicyGenerator has ../other, which was not among the files beside it. {RENDER}"
            ],
        ),
        (
            {"object-templates-raw": yaml.safe_dump([{"objectDefinition": subscription("app")}])},
            {},
            ["app.v3.0.0 install"],
            [],
        ),
    ],
)
def test_a_generator_s_manifests_are_read_as_its_policy(manifest, settings, expected, warnings):
    files = {"generator.yaml": generator({"path": "./input/"} | settings), "input/a.yaml": manifest}
    result = read(folder(files))
    assert outcome(result) == expected
    assert [w.message for w in result.warning_details if w.code != "no-requests"] == warnings


def test_a_disabled_policy_asks_for_nothing():
    files = {"g.yaml": generator({"path": "a.yaml"}, disabled=True), "a.yaml": subscription("app")}
    assert outcome(read(folder(files))) == []


def test_a_wrong_generator_names_its_field():
    assert failure(read, folder({"g.yaml": generator({"name": "a"})})) == (
        "in/g.yaml: line 5: PolicyGenerator: policies[0].manifests[0].path is missing"
    )
    assert failure(read, folder({"g.yaml": generator() | {"kind": "policyGenerator"}})) == (
        "in/g.yaml: line 2: policyGenerator: kind is 'policyGenerator'; did you mean 'PolicyGenerator'?"
    )


MANIFEST = {"apiVersion": "packages.operators.coreos.com/v1", "kind": "PackageManifest"}
WHY_NOT = "PackageManifests have no upgrade edges and no dependencies, so they cannot stand for a catalog. Let --cluster fetch the catalogs, or pass -c NAME=docker://IMAGE with the image that `kubectl get catalogsources -A -o yaml` shows, or save the output of `opm render IMAGE`"


@pytest.mark.parametrize(
    "dump",
    [
        MANIFEST,
        {"apiVersion": "v1", "kind": "List", "items": [MANIFEST]},
        MANIFEST | {"kind": "PackageManifestList", "items": [{"metadata": {"name": "app"}}]},
    ],
)
def test_package_manifests_are_no_catalog(dump):
    folder({"p.yaml": dump})
    for _ in ("cold", "cached"):
        assert failure(resolver.load_catalog, "in/p.yaml") == f"in/p.yaml: {WHY_NOT}"
    assert f"in/p.yaml was skipped: {WHY_NOT}." in read("in/p.yaml").warnings
    Path("in/catalog.json").write_bytes(lines(package("app", "1.0.0")))
    assert list(resolver.load_catalog("in").warnings) == [
        f"in/p.yaml: line 1: this was passed over: {WHY_NOT}."
    ]
    assert read(folder({"a.yaml": subscription("app")})).warnings == []
