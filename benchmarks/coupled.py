"""A broken cluster: every package of a synthetic catalog, installed at a random version."""

import gc
from collections import defaultdict
from functools import partial
from random import Random
from statistics import median

import resolver
from benchmarks import synthetic
from benchmarks.solvers import Ours, installed
from benchmarks.workloads import RELEASES, cpu, row


def cluster(packages, seed):
    """The catalog's blobs, and the objects."""
    blobs, rng = list(synthetic.blobs(packages, RELEASES, seed)), Random(seed)
    bundles = defaultdict(list)
    for blob in blobs:
        if blob["schema"] == "olm.bundle":
            bundles[blob["package"]].append(blob)
    return blobs, [
        obj for some in bundles.values() for obj in installed(rng.choice(some), "stable")
    ]


def broken_clusters(seeds, unit_ms):
    """``unit_ms`` is None without the real catalog."""
    for work, packages in ((resolver.resolve, 100), (resolver.plan, 30)):
        times, counts = [], []
        for seed in range(seeds):
            blobs, objects = cluster(packages, seed)
            catalog = Ours(blobs).catalog
            gc.collect()
            seconds, result = cpu(partial(work, [catalog], objects))
            assert all(any(fix.proven for fix in one.fixes) for one in result.conflicts)
            times.append(1e3 * seconds)
            counts.append(len(result.conflicts))
        conflicts = f"{min(counts)} to {max(counts)} conflicts, with fixes"
        label = f"{work.__name__} {packages} coupled operators: {conflicts}"
        beside = {"beside": unit_ms, "other": "a unit"} if unit_ms else {}
        yield row(label, "ms", ours=median(times), ours_worst=max(times), **beside)
