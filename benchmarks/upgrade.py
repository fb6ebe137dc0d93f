"""How long a hop of ``upgrade`` takes with no soak, on a real API server with a model of OLM.

The time includes all that the model needs, so it bounds what ``upgrade`` adds. The large cluster
has 100 other namespaces with three operators each, and 3,000 Deployments.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median

import yaml

from benchmarks.controller import DEPLOYMENTS, deployment
from control_plane import ControlPlane
from olm_model import Olm
from scenario import SHARED, package
from upgrading import Site

NAMESPACES, HOPS = 100, 10
OTHERS = ("a 1.0.0", "b 1.0.0", "c 1.0.0")
BLOBS = [
    *package("db", " ".join(f"1.{minor}.0" for minor in range(HOPS + 1))),
    *(blob for one in OTHERS for blob in package(*one.split())),
]


def main():
    with tempfile.TemporaryDirectory() as temporary, ControlPlane(Path(temporary)) as plane:
        plane.install(SHARED / "crds")
        with Site(plane, plane.folder) as site:
            site.catalog.write_text(yaml.safe_dump_all(BLOBS))
            _measure(site, "small", "Manual")
            with ThreadPoolExecutor(4) as threads:
                names = (f"other-{number}" for number in range(NAMESPACES))
                list(
                    threads.map(lambda n: site.namespace(n, "Manual", *OTHERS, blobs=BLOBS), names)
                )
                list(threads.map(lambda n: plane.create(deployment(f"d{n}")), range(DEPLOYMENTS)))
            _measure(site, "large", "Manual")
            _measure(site, "large-automatic", "Automatic")


def _measure(site, namespace, approval):
    site.namespace(namespace, approval, "db 1.0.0", blobs=BLOBS)
    with Olm(site.plane, BLOBS, only=namespace):
        done = site.run("upgrade", "--yes", "--soak", "0", "-o", "json")
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    starts, ends = (
        [datetime.fromisoformat(one["time"]) for one in events if one["type"] == kind]
        for kind in ("started", "healthy")
    )
    print(f"{namespace}:")
    _report("from the start of a hop to the next", pairwise(starts))
    _report("of that, reading and planning again", zip(ends, starts[1:], strict=False))


def _report(what, spans):
    seconds = [(end - start).total_seconds() for start, end in spans]
    print(f"  {what}: median {median(seconds):.1f} s, worst {max(seconds):.1f} s")


if __name__ == "__main__":
    main()
