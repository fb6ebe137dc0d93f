"""Load time and memory against the size of the catalog. Each size gets a process of its own."""

import gc
import json
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import synthetic
from benchmarks.solvers import Ours

RELEASES = 20


def measure(bundles):
    done = subprocess.run(
        [sys.executable, "-m", __name__, str(bundles)], capture_output=True, check=True
    )
    return json.loads(done.stdout)


def draw(points, path):
    import matplotlib

    matplotlib.use("Agg")
    from matplotlib import pyplot

    panels = {
        "load_s": "Load (CPU seconds)",
        "catalog_mb": "Memory that loading adds (MB)",
        "resolve_ms": "Warm resolve, 20 Subscriptions (ms)",
    }
    figure, axes = pyplot.subplots(1, len(panels), figsize=(12, 3.6), layout="constrained")
    for plot, (key, title) in zip(axes, panels.items(), strict=True):
        plot.loglog([p["bundles"] for p in points], [p[key] for p in points], marker="o")
        plot.set(title=title, xlabel="bundles in the catalog")
        plot.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def peak_mb(process="self"):
    """Linux only. Unlike ru_maxrss, this is not inherited from the parent."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def _in_this_process(bundles):
    making = 0.0

    def blobs():  # made in batches, whose time is taken off
        nonlocal making
        stream = synthetic.blobs(bundles // RELEASES, RELEASES, 0)
        while True:
            start = time.process_time()
            batch = list(islice(stream, 20))
            making += time.process_time() - start
            if not batch:
                return
            yield from batch

    names = [synthetic.name_of(index) for index in range(bundles // RELEASES)]
    Ours(synthetic.blobs(5, 5, 0)).prepare({names[0]: "stable"})()  # pay for the imports
    before, start = peak_mb(), time.process_time()
    ours = Ours(blobs())
    load, added = time.process_time() - start - making, peak_mb() - before
    gc.freeze()
    rng, times = Random(0), []
    for _ in range(33):
        run = ours.prepare(dict.fromkeys(rng.sample(names, 20), "stable"))
        start = time.process_time()
        assert run().resolved
        times.append(time.process_time() - start)
    return {
        "bundles": bundles,
        "load_s": load,
        "catalog_mb": added,
        "peak_mb": peak_mb(),
        "resolve_ms": 1e3 * median(times[3:]),
    }


if __name__ == "__main__":
    print(json.dumps(_in_this_process(int(sys.argv[1]))))
