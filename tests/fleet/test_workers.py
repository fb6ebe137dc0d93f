"""One cluster's trouble costs only its own rows, and what clusters share is worked out once."""

import gzip
import json
import os
import threading

import pytest

import resolver
from scenario import catalog, installed, needs, package, prop

BLOBS = [blob for name in ("app", "db") for blob in package(name, "1.0.0 1.1.0 1.2.0")]
MAIN = catalog(BLOBS)


def cluster(version="1.0.0", namespace="operators", **options):
    objects = installed("app", version, namespace=namespace)
    return resolver.load_cluster(objects, **{"catalogs": MAIN} | options)


def summary(status):
    return {one.name: one.error for one in status.clusters}, [r.cluster for r in status.operators]


@pytest.mark.parametrize("jobs", [1, 2])
def test_whatever_goes_wrong_costs_one_cluster(jobs, tmp_path):
    def faulty(bundle):
        raise KeyError("oops")

    clusters = {
        "missing": lambda: resolver.load_cluster("https://me:secret@127.0.0.1:1/dump", timeout=0),
        "sound": cluster(),
        "late": cluster(timeout=0),
        "bug": cluster(rules=[resolver.Forbid(faulty, because="-")]),
    }
    status = resolver.status(clusters, jobs=jobs)
    errors, rows = summary(status)
    assert (rows, errors["sound"], status.fails()) == (["sound"], None, True)
    assert errors["missing"].startswith("https://127.0.0.1:1/dump: ")
    assert "timed out" in errors["late"]
    assert errors["bug"] == "it could not be checked: KeyError('oops')"


def test_a_worker_that_dies_costs_one_cluster():
    fatal = resolver.Forbid(lambda bundle: os._exit(9), because="-")
    clusters = {"a": cluster(), "b": cluster(rules=[fatal]), "c": cluster(), "d": cluster()}
    errors, rows = summary(resolver.status(clusters, jobs=2))
    assert (rows, errors["b"]) == (["a", "c", "d"], "its process was killed, perhaps out of memory")


def test_clusters_are_read_at_once_and_a_silent_one_is_given_up():
    together, release = threading.Barrier(3), threading.Event()

    def load():
        together.wait(60)
        return cluster()

    assert summary(resolver.status(dict.fromkeys("abc", load)))[1] == ["a", "b", "c"]
    errors, rows = summary(resolver.status({"silent": release.wait, "a": cluster()}, timeout=2))
    release.set()
    assert (rows, errors["silent"]) == (["a"], "it timed out: it was not read in 2s")


def test_like_namespaces_are_planned_once():
    def asked_for(count):
        asked = []

        def successors(installed, candidates):
            asked.append(installed.version)
            return resolver.legacy_successors(installed, candidates)

        clusters = {str(n): cluster(namespace=f"team-{n}") for n in range(count)}
        rows = resolver.status(clusters, successors=successors).operators
        assert [(row.target, row.hops) for row in rows] == [("1.2.0", 2)] * count
        return asked.count("1.1.0")  # only a plan looks that far

    assert asked_for(5) == asked_for(1) > 0


def test_clusters_that_differ_only_in_their_platform_or_their_catalog_do_not_share_a_plan():
    limit = {"1.2.0": [prop("maxOpenShiftVersion", "4.16")]}
    limited = catalog(package("app", "1.0.0 1.1.0 1.2.0", props=limit))
    clusters = {
        "old": cluster(catalogs=limited, openshift_version="4.16"),
        "new": cluster(catalogs=limited, openshift_version="4.17"),
        "other": cluster(openshift_version="4.17"),
    }
    assert [row.target for row in resolver.status(clusters).operators] == [
        "1.2.0",
        "1.1.0",
        "1.2.0",
    ]


def test_a_platform_that_rules_out_only_a_dependency_counts_too():
    app = package("app", "1.0.0 2.0.0", props={"2.0.0": [needs("db", ">=1.0.0")]})
    both = catalog(app, package("db", "1.0.0", every=[prop("maxOpenShiftVersion", "4.16")]))
    clusters = {v: cluster(catalogs=both, openshift_version=v) for v in ("4.15", "4.17", "4.16")}
    assert [row.target for row in resolver.status(clusters).operators] == [
        "2.0.0",
        "1.0.0",
        "2.0.0",
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_snapshots_share_the_packages_that_they_have_in_common(tmp_path, indent):
    newer = catalog(package("app", "1.0.0 1.1.0 1.2.0 1.3.0"), package("db", "1.0.0 1.1.0 1.2.0"))
    loaded = []
    for name, own in (("a", MAIN), ("a", MAIN), ("b", MAIN), ("c", newer)):
        resolver.snapshot(cluster(catalogs=own), path := tmp_path / name)
        if indent:
            path.write_text(
                json.dumps(json.loads(gzip.decompress(path.read_bytes())), indent=indent)
            )
        loaded.append(resolver.load_cluster(path))
    del loaded[1]  # a catalog is remembered in another way from its third snapshot on
    a, b, c = (one.catalogs[0].packages for one in loaded)
    assert a["app"] is b["app"] is not c["app"] and a["db"] is c["db"]
    rows = resolver.status(dict(zip("abc", loaded, strict=True))).operators
    assert [row.target for row in rows] == ["1.2.0", "1.2.0", "1.3.0"]


def test_a_snapshot_whose_blobs_are_in_another_order_gives_the_same(tmp_path):
    resolver.snapshot(cluster(), path := tmp_path / "saved.json")
    content = json.loads(path.read_text())
    blobs = content["catalogs"][0]["blobs"]
    for order in (blobs[::-1], sorted(blobs, key=lambda blob: blob["schema"] != "olm.package")):
        content["catalogs"][0]["blobs"] = order
        path.write_text(json.dumps(content))
        [row] = resolver.status({"a": resolver.load_cluster(path)}).operators
        assert (row.target, row.hops) == ("1.2.0", 2)
