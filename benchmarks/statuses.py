"""``status`` on clusters with 20 operators, each at a random entry of a random channel."""

import json
import tempfile
from pathlib import Path
from random import Random

import resolver
from benchmarks.facts import Facts
from benchmarks.processes import opresolve
from benchmarks.solvers import installed
from benchmarks.workloads import row

OPERATORS, IN_USE, SHARING = 20, 100, 5
"""Of each cluster's operators, ``SHARING`` are in one namespace. The others have their own."""


def clusters(blobs, count):
    """The objects of each cluster, by its name."""
    facts, rng = Facts(blobs), Random(0)
    bundles = {(b["package"], b["name"]): b for b in blobs if b["schema"] == "olm.bundle"}
    packages = sorted(filter(facts.offered, facts.defaults))
    common = rng.sample(packages, min(IN_USE, len(packages)))
    for number in range(count):
        objects = [_catalog_source(), _cluster_version(number, rng.choice(["4.17.9", "4.18.3"]))]
        objects.append(_operator_group("openshift-operators"))
        for place, name in enumerate(rng.sample(common, min(OPERATORS, len(common)))):
            namespace = "openshift-operators" if place < SHARING else name
            chains = {c: chain for c, chain in sorted(facts.channels[name].items()) if chain}
            channel = rng.choice(list(chains))
            pair = installed(bundles[name, rng.choice(chains[channel])], channel)
            for obj in pair:
                obj["metadata"] |= {"namespace": namespace, "uid": f"{rng.getrandbits(64):x}"}
            pair[0]["spec"] |= {"source": "community", "sourceNamespace": "openshift-marketplace"}
            objects += pair + [_operator_group(namespace)] * (place >= SHARING)
        yield f"site-{number:04}", objects


def _catalog_source():
    return {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "CatalogSource",
        "metadata": {"name": "community", "namespace": "openshift-marketplace"},
        "spec": {"sourceType": "grpc"},
    }


def _cluster_version(number, version):
    return {
        "apiVersion": "config.openshift.io/v1",
        "kind": "ClusterVersion",
        "metadata": {"name": "version"},
        "spec": {"clusterID": str(number)},
        "status": {"history": [{"state": "Completed", "version": version}]},
    }


def _operator_group(namespace):
    return {
        "apiVersion": "operators.coreos.com/v1",
        "kind": "OperatorGroup",
        "metadata": {"name": "operators", "namespace": namespace},
    }


def write_dumps(folder, blobs, count):
    folder.mkdir()
    for name, objects in clusters(blobs, count):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        (folder / f"{name}.json").write_text(json.dumps(listed))


def write_snapshots(folder, blobs, count):
    """Each holds the whole catalog."""
    folder.mkdir()
    catalog = resolver.load_catalog(blobs, "community")
    for name, objects in clusters(blobs, count):
        resolver.snapshot(resolver.load_cluster(objects, catalogs=catalog), folder / name)


def fleets(source, blobs, sizes):
    """The CPU time is that of all processes, and the memory that of the largest."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)

        def measured(what, *arguments):
            run = opresolve("status", *arguments, cache=root / "cache")
            work = f"status, {what}: {run.wall_ms / 1e3:.1f} s on the clock"
            return row(work, "ms", ours=run.ms, mb=run.mb)

        opresolve("list", "-c", source, cache=root / "cache")
        for size in sizes:
            write_dumps(folder := root / str(size), blobs, size)
            given = ("--fleet", folder, "-c", f"community={source}")
            for jobs in (1, 2):
                yield measured(f"{size:,} dumps, --jobs {jobs}", *given, "-ojson", "--jobs", jobs)
        size = sizes[len(sizes) // 2]
        given = ("--fleet", root / str(size), "-c", f"community={source}")
        yield measured(f"{size:,} dumps as HTML, --jobs 2", *given, "-ohtml", "--jobs", 2)
        write_snapshots(folder := root / "snapshots", blobs, size)
        yield measured(f"{size:,} snapshots, --jobs 2", "--fleet", folder, "-ojson", "--jobs", 2)
