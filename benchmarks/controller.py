"""The controller with 500 requests on a real API server: latency, and memory.

For Operators, a change is a BundleDeployment turning unhealthy. For Subscriptions it is an edit of
the channel, or a Deployment passing its deadline. The time runs from that write until the status
says so. There are 3,000 Deployments.
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.scaling import peak_mb
from control_plane import ControlPlane, RunningController, eventually
from scenario import (
    SHARED,
    UP,
    condition,
    deployed,
    installed,
    merge,
    operator,
    package,
    subscription,
    workload,
)

REQUESTS, DEPLOYMENTS, CHANGES = 500, 3000, 20
NAMES = [f"app-{number}" for number in range(REQUESTS)]
LABELS = {"app": "manager"}
POD = {"containers": [{"name": "manager", "image": "127.0.0.1:1/manager"}]}


def main():
    releases = " ".join(f"1.{minor}.0" for minor in range(14))
    with tempfile.TemporaryDirectory() as temporary, ControlPlane(Path(temporary)) as plane:
        catalog = plane.folder / "catalog.json"
        catalog.write_text(
            "\n".join(json.dumps(blob) for name in NAMES for blob in package(name, releases))
        )
        plane.install(SHARED / "crds")
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda name: _install(plane, name), NAMES))
            list(
                threads.map(
                    lambda n: plane.create(deployment(f"other-{n}")), range(DEPLOYMENTS - REQUESTS)
                )
            )
        for kind, changes in (("Operator", [_unhealthy]), ("Subscription", [_edited, _late])):
            start = time.monotonic()
            with RunningController(
                plane, plane.folder / "log", "--kinds", kind, "-c", catalog
            ) as running:
                eventually(lambda kind=kind: _has_begun(plane, running, kind), 300, 0.5)
                print(
                    f"{kind}s, from start to {REQUESTS} decisions: {time.monotonic() - start:.1f} s"
                )
                for number, change in enumerate(changes):
                    names = NAMES[number * CHANGES :][:CHANGES]
                    latencies = [_latency(plane, *change(name)) for name in names]
                    spread = f"median {median(latencies):.2f} s, worst {max(latencies):.2f} s"
                    print(f"  from {change.__doc__} to its status, {CHANGES} times: {spread}")
                print(f"  peak memory: {peak_mb(running.process.pid):.0f} MB")


def _has_begun(plane, running, kind):
    if kind == "Subscription":  # one that resolves gets no status
        return running.log().count(": upgrade ") == REQUESTS
    listed = plane.request("GET", "/apis/operators.operatorframework.io/v1alpha1/operators")
    return all("status" in one for one in listed["items"])


def _install(plane, name):
    request, csv = installed(name, "1.0.0")
    plane.create(operator(name), deployed(name, "1.0.0"), request, csv)
    plane.create(deployment(name, plane.get(csv)))


def deployment(name, owner=None, **options):
    made = workload(owner or deployed("none", "1.0.0"), readyReplicas=1, **options)
    owners = (
        [made["metadata"]["ownerReferences"][0] | {"uid": owner["metadata"]["uid"]}]
        if owner
        else None
    )
    spec = {
        "selector": {"matchLabels": LABELS},
        "template": {"metadata": {"labels": LABELS}, "spec": POD},
    }
    return merge(made, {"metadata": {"name": name, "ownerReferences": owners}, "spec": spec})


def _unhealthy(name):
    """a BundleDeployment's failure"""
    failing = {"status": {"conditions": [*UP, condition("Healthy", "False")]}}
    return deployed(name, "1.0.0"), failing, operator(name), "UpgradeHeld"


def _edited(name):
    """an edit of a channel"""
    return subscription(name), {"spec": {"channel": "none"}}, subscription(name), "ResolutionFailed"


def _late(name):
    """a Deployment's failure"""
    late = deployment(name, progress="ProgressDeadlineExceeded")
    return late, {"status": late["status"]}, subscription(name), "UpgradeHeld"


def _latency(plane, changed, patch, request, expected):
    time.sleep(1.5)
    start = time.monotonic()
    plane.patch(changed, patch)
    eventually(lambda: expected in str(plane.get(request)["status"]), pause=0.02)
    return time.monotonic() - start


if __name__ == "__main__":
    main()
