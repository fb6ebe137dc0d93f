"""The controller with 500 requests on a real API server: latency, and memory.

Each request is an Operator with its BundleDeployment. A change is one BundleDeployment turning
unhealthy; the time runs from that write until the Operator's status says so.
"""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.scaling import peak_mb
from control_plane import ControlPlane, RunningController, eventually
from scenario import SHARED, UP, condition, deployed, operator, package

REQUESTS, CHANGES = 500, 20
OPERATORS = "/apis/operators.operatorframework.io/v1alpha1/operators"


def main():
    names = [f"app-{number}" for number in range(REQUESTS)]
    releases = " ".join(f"1.{minor}.0" for minor in range(14))
    with tempfile.TemporaryDirectory() as temporary, ControlPlane(Path(temporary)) as plane:
        catalog = plane.folder / "catalog.json"
        catalog.write_text(
            "\n".join(json.dumps(blob) for name in names for blob in package(name, releases))
        )
        plane.install(SHARED / "crds")
        for name in names:
            plane.create(operator(name), deployed(name, "1.0.0"))
        start = time.monotonic()
        with RunningController(
            plane, plane.folder / "log", "--kinds", "Operator", "-c", catalog
        ) as running:
            eventually(
                lambda: all("status" in o for o in plane.request("GET", OPERATORS)["items"]),
                300,
                0.5,
            )
            first = time.monotonic() - start
            latencies = [_latency(plane, name) for name in names[:CHANGES]]
            memory = peak_mb(running.process.pid)
    print(f"From start to {REQUESTS} statuses: {first:.1f} s")
    spread = f"median {median(latencies):.2f} s, worst {max(latencies):.2f} s"
    print(f"From a change to its status, {CHANGES} times: {spread}")
    print(f"Peak memory: {memory:.0f} MB")


def _latency(plane, name):
    time.sleep(1.5)
    start = time.monotonic()
    plane.patch(
        deployed(name, "1.0.0"), {"status": {"conditions": [*UP, condition("Healthy", "False")]}}
    )
    eventually(lambda: "UpgradeHeld" in str(plane.get(operator(name))["status"]), pause=0.02)
    return time.monotonic() - start


main()
