"""The mirror for 20 clusters of 12 operators, each at a random entry of its default channel."""

from functools import partial
from random import Random
from statistics import median

import resolver
from benchmarks.facts import Facts
from benchmarks.platforms import shrinking
from benchmarks.solvers import Ours, installed
from benchmarks.workloads import cpu, row

CLUSTERS, OPERATORS, IN_USE = 20, 12, 60


def mirroring(label, blobs, seeds, to=None):
    """With ``to``, every cluster goes through three minors, as in the row "plan_platform"."""
    facts = Facts(blobs)
    bundles = {(b["package"], b["name"]): b for b in blobs if b["schema"] == "olm.bundle"}
    packages, times, counts = sorted(filter(facts.offered, facts.defaults)), [], []
    for seed in range(seeds):
        rng = Random(seed)
        common, clusters = rng.sample(packages, min(IN_USE, len(packages))), {}
        for number in range(CLUSTERS):
            names = rng.sample(common, min(OPERATORS, len(common)))
            running = ((bundles[n, rng.choice(facts.offered(n)).name], n) for n in names)
            pairs = (installed(bundle, facts.defaults[name]) for bundle, name in running)
            clusters[f"site-{number}"] = [obj for pair in pairs for obj in pair]
        catalogs = shrinking(blobs) if to else [Ours(blobs).catalog]
        seconds, mirror = cpu(partial(resolver.mirror, catalogs, clusters, to=to))
        times.append(1e3 * seconds)
        counts.append(len(mirror.bundles))
    way = " over three minors" if to else ""
    sizes = f"{CLUSTERS} clusters of {OPERATORS}{way}: {min(counts)} to {max(counts)} bundles"
    yield row(f"mirror {label}, {sizes}", "ms", ours=median(times), ours_worst=max(times))
