"""Runs every workload, prints a table, and writes results.json and scaling.png."""

import argparse
import json
import math
import os
import platform
from pathlib import Path

from benchmarks import (
    coupled,
    dumps,
    fleets,
    growth,
    platforms,
    pulling,
    scaling,
    statuses,
    workloads,
)
from benchmarks.facts import Facts
from benchmarks.processes import compile_the_source
from resolver.readers.catalogs import fbc
from resolver.readers.documents import file_types
from resolver.readers.documents.parsing import documents_in
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access

ROOT = Path(__file__).resolve().parent.parent
REAL = Path(os.environ.get("OPRESOLVE_SHARED", ROOT.parent / "shared")) / "catalogs"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--catalog", type=Path, help="measure this file-based catalog, and no other"
    )
    parser.add_argument(
        "--quick", action="store_true", help="fewer runs, and at most 10,000 bundles"
    )
    parser.add_argument("--fleet", action="store_true", help="measure only status, at every size")
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks" / "results")
    args = parser.parse_args()
    results = {
        "python": platform.python_version(),
        "machine": platform.machine(),
        "cores": os.cpu_count(),
        "rows": [],
        "scaling": [],
    }
    compile_the_source()
    print("| Work | Ours | Beside | Ratio | resolvelib | Peak memory |\n|---|--:|--:|--:|--:|--:|")
    for row in _rows(args):
        results["rows"].append({k: None if v == math.inf else v for k, v in row.items()})
        print(f"| {' | '.join(_cells(row))} |", flush=True)
    args.out.mkdir(parents=True, exist_ok=True)
    if not (args.catalog or args.fleet):
        print("\n| Bundles | Load | Memory added | Peak memory | Warm resolve |")
        print("|--:|--:|--:|--:|--:|")
        for bundles in (1_000, 10_000) if args.quick else (1_000, 10_000, 100_000, 1_000_000):
            runs = [
                scaling.measure(bundles) for _ in range(1 if bundles > 100_000 or args.quick else 5)
            ]
            p = sorted(runs, key=lambda run: run["load_s"])[len(runs) // 2]
            results["scaling"].append(p)
            load, resolve = _figure(1e3 * p["load_s"]), _figure(p["resolve_ms"])
            memory = f"{p['catalog_mb']:.1f} MB | {p['peak_mb']:.0f} MB"
            print(f"| {bundles:,} | {load} | {memory} | {resolve} |", flush=True)
        scaling.draw(results["scaling"], args.out / "scaling.png")
    (args.out / "results.json").write_text(json.dumps(results, indent=2) + "\n")
    print(f"\nThe results are in {args.out}.")


def _cells(row):
    other = row.get("libsolv") or row.get("beside")
    yield from (row["work"], _figure(row.get("ours")))
    yield f"{row.get('other', 'libsolv')}: {_figure(other)}" if other else ""
    yield f"{row['ours'] / other:.2f}" if other else ""
    yield from (_figure(row.get("resolvelib")), f"{row['mb']:.0f} MB" if "mb" in row else "")


def _rows(args):
    runs, sets, seeds = (1, 3, 1) if args.quick else (5, 10, 3)
    real = args.catalog or REAL / "community.jsonl.gz"
    if args.fleet:
        yield from statuses.fleets(real, _blobs(real), (100, 1_000, 5_000))
        return
    unit = None
    if not args.catalog:
        yield growth.start_up(3 * runs)
        yield from growth.ten_times(10 if args.quick else 100, min(runs, 3))
    if args.catalog or real.exists():
        label, blobs = real.name.partition(".")[0], _blobs(real)
        yield (load := workloads.loading(label, blobs, 2 * runs - 1))
        names, unit = workloads.coexisting(Facts(blobs), blobs), load["libsolv"]
        for count in (count for count in (20, 100) if count <= len(names)):
            yield workloads.first_resolve(label, blobs, names, count, runs)
        yield from workloads.resolving(label, [(blobs, names)], (1, 20, 100), 10 * sets)
        yield from workloads.sat_needed(label, blobs, names, (20, 100), 10 * sets)
        yield from workloads.whole_catalog(label, blobs, unit, runs)
        yield from platforms.upgrading(label, blobs, runs)
        yield from fleets.mirroring(label, blobs, runs)
        yield from fleets.mirroring(label, blobs, runs, to=platforms.MINORS[-1])
        yield from statuses.fleets(real, blobs, (10,) if args.quick else (100,))
        yield from workloads.whole_command(args.catalog or REAL / "v4.19.tar.gz", runs)
        del blobs
    else:
        print("| (no real catalog: pass --catalog, or set OPRESOLVE_SHARED) | | | | |")
    if not args.catalog:
        yield from pulling.pulling(10 if args.quick else 100, runs)
        synthetic = next(workloads.synthetic_catalogs(10_000, 1))
        yield workloads.first_resolve("10,000 bundles", *synthetic, 100, runs)
        del synthetic
        yield from coupled.broken_clusters(1 if args.quick else 5, unit)
        yield from dumps.large_inputs(10 if args.quick else 1)
    for bundles in (
        () if args.catalog else (1_000, 10_000) if args.quick else (1_000, 10_000, 100_000)
    ):
        label = f"{bundles:,} bundles"
        yield workloads.loading(
            label, next(workloads.synthetic_catalogs(bundles, 1))[0], min(runs, 3)
        )
        yield from workloads.resolving(
            label, workloads.synthetic_catalogs(bundles, seeds), (20, 100), sets
        )


def _blobs(source):
    files = filter(file_types.is_data, locate(source, Access()).files())
    values = (document.value for file in files for document in documents_in(file))
    return list(filter(fbc.looks_like_blob, values))


def _figure(ms):
    if ms is None or ms == math.inf:
        return "" if ms is None else "gave up"
    return (
        f"{ms / 1e3:.2f} s"
        if ms >= 1000
        else f"{ms:.{0 if ms >= 100 else 1 if ms >= 1 else 2}f} ms"
    )


if __name__ == "__main__":
    main()
