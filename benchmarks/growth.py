"""Whole processes: the start beside the imports that it cannot avoid, and ten times the input."""

import json
import tempfile
from pathlib import Path
from statistics import median

import resolver
from benchmarks.processes import opresolve, python
from benchmarks.solvers import installed, subscription
from benchmarks.workloads import row

DEMO = Path(resolver.__file__).parent.parent / "examples" / "demo"
FLOOR = "import pydantic.main, pysat.solvers, rich.console, yaml, msgspec"


def start_up(runs):
    inputs = "-c", DEMO / "catalog.yaml", "-f", DEMO / "cluster.yaml"
    with tempfile.TemporaryDirectory() as cache:
        pairs = [(opresolve("resolve", *inputs, cache=cache), python(FLOOR)) for _ in range(runs)]
    ours, floor = (median(run.ms for run in some) for some in zip(*pairs, strict=True))
    return row("opresolve resolve on the demo", "ms", ours=ours, beside=floor, other="the floor")


def ten_times(size, runs):
    """``size`` is the smaller number of releases. There are twice as many namespaces."""
    stay, rise = ("--openshift-version", "4.16"), ("--to", "4.18")
    works = [
        (["explain"], "namespaces, half in conflict", 2 * size, lambda n: _namespaces(n, "gone")),
        (["platform", *stay, *rise], "namespaces", 2 * size, lambda n: _namespaces(n, "stable")),
        (["mirror"], "releases with a skipRange each", size, _skip_ranges),
        (["mirror"], "releases with a skipRange each, and a stop", size, _with_a_stop),
    ]
    for command, what, few, make in works:
        small, large = (_runs(command, *make(count), runs) for count in (few, 10 * few))
        yield row(
            f"{command[0]}, {10 * few:,} {what}",
            "ms",
            ours=median(run.ms for run in large),
            beside=median(run.ms for run in small),
            other=f"with {few}",
            mb=max(run.mb for run in large),
        )


def _runs(command, blobs, objects, runs):
    with tempfile.TemporaryDirectory() as folder:
        catalog, cluster = Path(folder, "catalog.json"), Path(folder, "cluster.json")
        for path, documents in ((catalog, blobs), (cluster, objects)):
            path.write_text("\n".join(map(json.dumps, documents)))
        inputs = "-c", f"bench={catalog}", "-f", cluster, "--no-cache"
        return [opresolve(*command, *inputs, cache=folder) for _ in range(runs)]


def _package(name, releases, reach=0):
    """The package, its channel, and then its bundles. A skipRange has ``reach`` releases."""
    names = [f"{name}.v1.{minor}.0" for minor in range(releases)]
    entries = [
        {"name": one, "replaces": ["", *names][at]}
        | ({"skipRange": f">=1.{max(0, at - reach)}.0 <1.{at}.0"} if reach else {})
        for at, one in enumerate(names)
    ]
    yield {"schema": "olm.package", "name": name, "defaultChannel": "stable"}
    yield {"schema": "olm.channel", "package": name, "name": "stable", "entries": entries}
    api = {"group": "example.com", "version": "v1", "kind": name.title()}
    for minor, one in enumerate(names):
        own = {"packageName": name, "version": f"1.{minor}.0"}
        properties = [{"type": "olm.package", "value": own}, {"type": "olm.gvk", "value": api}]
        image = f"example.com/{name}:1.{minor}.0"
        yield {"schema": "olm.bundle", "package": name, "name": one, "image": image} | {
            "properties": properties
        }


def _namespaces(count, odd_channel):
    """Each has one of twenty operators, which watches only that namespace."""
    packages, objects = [list(_package(f"tool{number}", 5)) for number in range(20)], []
    for number in range(count):
        home = f"team-{number}"
        group = {"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup"}
        group |= {"metadata": {"name": "own"}, "spec": {"targetNamespaces": [home]}}
        own = installed(packages[number % 20][3], odd_channel if number % 2 else "stable")
        objects += (o | {"metadata": o["metadata"] | {"namespace": home}} for o in (group, *own))
    return [blob for blobs in packages for blob in blobs], objects


def _with_a_stop(releases):
    return _skip_ranges(releases, releases // 2 + 5)


def _skip_ranges(releases, reach=None):
    names = "left", "right"
    blobs = [blob for name in names for blob in _package(name, releases, reach or releases)]
    return blobs, [subscription(name, "stable", f"{name}.v1.0.0") for name in names]
