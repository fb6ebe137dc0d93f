"""The command on the dumps of a large cluster, and on a catalog with its manifests inline."""

import io
import json
import tarfile
import tempfile
from pathlib import Path
from random import Random

from benchmarks import bulk, synthetic
from benchmarks.processes import opresolve
from benchmarks.solvers import subscription
from benchmarks.workloads import row


def large_inputs(divisor):
    """Each input is made smaller by ``divisor``. All have to give the same answer."""
    rng, package = Random(0), synthetic.name_of(0)
    objects = [subscription(package, "stable")]
    with tempfile.TemporaryDirectory() as folder:
        catalog, small, large = (Path(folder, name) for name in ("bench.json", "small", "large"))
        catalog.write_text("\n".join(map(json.dumps, synthetic.blobs(5, 20, 0))))
        small.write_text(json.dumps(objects))
        expected = opresolve("resolve", "-c", catalog, "-f", small, cache=folder).output

        def measure(work, catalog, dump):
            run = opresolve(
                "resolve", "-c", f"bench={catalog}", "-f", dump, "--no-cache", cache=folder
            )
            assert run.output == expected
            return row(f"opresolve resolve on {work}", "ms", ours=run.ms, mb=run.mb)

        for form, copies in (("yaml", 4_000), ("json", 4_000), ("json", 40_000)):
            size = _write(large, bulk.dump(objects, copies // divisor, form, rng))
            work = f"a {form.upper()} List with {copies // divisor:,} copied CSVs, {size}"
            yield measure(work, catalog, large)
        _must_gather(large, small, 600 // divisor, rng)
        yield measure(f"a must-gather archive with {600 // divisor} MB of logs", catalog, large)
        for form in ("json", "yaml"):
            size = _write(large, bulk.catalog_with_manifests(650 // divisor, form, rng))
            yield measure(f"a {form.upper()} catalog with inline manifests, {size}", large, small)


def _write(path, texts):
    with path.open("w") as file:
        file.writelines(texts)
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def _must_gather(path, objects, megabytes, rng):
    log = bulk.log(20, rng)
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for number in range(megabytes // 20):
            info = tarfile.TarInfo(f"must-gather/pods/pod-{number}/logs/current.log")
            info.size = len(log)
            archive.addfile(info, io.BytesIO(log))
        archive.add(objects, "must-gather/namespaces/operators/subscriptions.json")
