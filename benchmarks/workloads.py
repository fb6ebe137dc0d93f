"""The workloads. Each yields rows: {"work": ..., "unit": ..., solver name: figure, ...}."""

import gc
import tempfile
import time
from functools import partial
from random import Random
from statistics import median
from unittest.mock import patch

import resolver
from benchmarks import synthetic
from benchmarks.facts import Facts
from benchmarks.processes import opresolve
from benchmarks.resolvelib_peer import GaveUp, Resolvelib
from benchmarks.solvers import Libsolv, Ours, installed
from constraints.sat import Sat
from variables.versions.semantic import parse_version

RELEASES = 20
WARM_UP = 3


def cpu(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def row(work, unit, **figures):
    return {"work": work, "unit": unit, **figures}


def loading(label, blobs, runs):
    times = {Ours: [], Libsolv: []}
    for _ in range(runs):
        for kind, found in times.items():
            parse_version.cache_clear()
            gc.collect()
            found.append(cpu(partial(kind, blobs))[0])
    return row(
        f"load {label} from parsed blobs",
        "ms",
        **{k.name: 1e3 * median(t) for k, t in times.items()},
    )


def coexisting(facts, blobs):
    """Packages that can all be installed together, found greedily with libsolv."""
    judge, chosen = Libsolv(blobs), []
    for package in sorted(filter(facts.is_modelled, facts.defaults)):
        if judge.prepare([*chosen, package])():
            chosen.append(package)
    return chosen


def resolving(label, catalogs, counts, sets):
    """``catalogs`` yields (blobs, packages to choose from). No set of requests is used twice."""
    times = {}
    for seed, (blobs, names) in enumerate(catalogs):
        facts, solvers = Facts(blobs), [Ours(blobs), Libsolv(blobs), Resolvelib(blobs)]
        names = names or sorted(facts.defaults)
        gc.collect()
        gc.freeze()  # the peers' data and the blobs would make every collection slow
        for count in (count for count in counts if count <= len(names)):
            rng, capped = Random(seed * 1000 + count), 0
            for number in range(WARM_UP + sets):
                packages = {name: facts.defaults[name] for name in rng.sample(names, count)}
                for solver in solvers[: 2 if capped > sets / 2 + WARM_UP else 3]:
                    seconds, result = cpu(solver.prepare(packages))
                    answer = solver.answer(result)
                    if answer is GaveUp or (answer is None and solver.name == "resolvelib"):
                        seconds, capped = float("inf"), capped + 1
                    else:
                        assert answer, f"{solver.name} found no solution for {packages}"
                        facts.verify(packages, answer)
                    if number >= WARM_UP:
                        times.setdefault(count, {}).setdefault(solver.name, []).append(seconds)
        gc.unfreeze()
    for count, found in times.items():
        medians = {name: 1e3 * median(seconds) for name, seconds in found.items()}
        worst = {f"{name}_worst": 1e3 * max(seconds) for name, seconds in found.items()}
        yield row(
            f"resolve {label}, {count} Subscription{'s' * (count > 1)}", "ms", **medians, **worst
        )


def first_resolve(label, blobs, names, count, runs):
    """From loading to the answer, as in a command. ``names`` are the packages to choose from."""
    facts, times = Facts(blobs), {Ours: [], Libsolv: []}

    def answer(kind, wanted):
        solver = kind(blobs)
        return solver.answer(solver.prepare(wanted)())

    for seed in range(runs):
        chosen = Random(seed).sample(names or sorted(facts.defaults), count)
        wanted = {name: facts.defaults[name] for name in chosen}
        for kind, found in times.items():
            parse_version.cache_clear()
            gc.collect()
            seconds, bundles = cpu(partial(answer, kind, wanted))
            facts.verify(wanted, bundles)
            found.append(1e3 * seconds)
    work = f"load and first resolve {label}, {count} Subscriptions"
    return row(work, "ms", **{kind.name: median(found) for kind, found in times.items()})


def sat_needed(label, blobs, names, counts, sets):
    """How many sets of requests make the product create a SAT solver."""
    ours, defaults = Ours(blobs), Facts(blobs).defaults
    for count in (count for count in counts if count <= len(names)):
        rng, needed = Random(count), 0
        for _ in range(sets):
            work = ours.prepare({name: defaults[name] for name in rng.sample(names, count)})
            with patch.object(Sat, "__init__", autospec=True, side_effect=Sat.__init__) as made:
                work()
            needed += made.called
        yield row(f"{label}, {count} Subscriptions: SAT for {needed} of {sets} sets", "sets")


def synthetic_catalogs(bundles, seeds):
    releases = min(RELEASES, bundles // 100)
    return (
        (list(synthetic.blobs(bundles // releases, releases, seed)), None) for seed in range(seeds)
    )


def oldest_entries(facts, blobs):
    """For each package: a Subscription, and the CSV of the oldest entry of its default channel."""
    bundles = {(b["package"], b["name"]): b for b in blobs if b["schema"] == "olm.bundle"}
    for package in sorted(filter(facts.offered, facts.defaults)):
        oldest = facts.offered(package)[-1]
        yield package, installed(bundles[package, oldest.name], facts.defaults[package])


def whole_catalog(label, blobs, fill_ms, runs):
    """Each run has a newly loaded catalog, so that it reuses nothing."""
    facts = Facts(blobs)
    running = dict(oldest_entries(facts, blobs))

    def measure(work):
        outcomes = [cpu(partial(work, Ours(blobs).catalog)) for _ in range(runs)]
        return 1e3 * median(seconds for seconds, _ in outcomes), outcomes[0][1]

    def objects():
        return [obj for pair in running.values() for obj in pair]

    ms, result = measure(lambda catalog: resolver.resolve([catalog], objects()))
    assert all(conflict.fixes for conflict in result.conflicts)
    failures = f"{len(result.conflicts)} conflicts, with fixes"
    work = f"first resolve {label}, {len(running)} installed: {failures}"
    yield row(work, "ms", ours=ms, beside=fill_ms, other="a unit")

    for package in [p for p in running if not facts.is_modelled(p)]:
        del running[package]
    while conflicts := resolver.resolve([Ours(blobs).catalog], objects()).conflicts:
        for conflict in conflicts:
            running.pop(conflict.requests[-1].rpartition("/")[2])
    ms, plan = measure(lambda catalog: resolver.plan([catalog], objects()))
    state = {package: pair[1]["metadata"]["name"] for package, pair in running.items()}
    for step in plan.steps:
        state |= {move.package: move.bundle for move in step}
        facts.verify([], state.items())
    moves = sum(map(len, plan.steps))
    yield row(
        f"plan {label}, {len(running)} installed: {moves} moves in {len(plan.steps)} steps",
        "ms",
        ours=ms,
    )

    ms, report = measure(resolver.check)
    yield row(f"check {label}: {len(report.findings)} findings", "ms", ours=ms)


def whole_command(source, runs):
    package = next(iter(resolver.load_catalog(source, cache=False).packages))
    found = {"cold, one job": [], "cold": [], "cached": []}
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            for name, kept in found.items():
                flags = ["--jobs=1", "--no-cache"] if "one job" in name else []
                kept.append(opresolve("resolve", package, "-c", source, *flags, cache=cache))
    assert len({run.output for kept in found.values() for run in kept}) == 1
    for name, kept in found.items():
        wall = median(run.wall_ms for run in kept) / 1e3
        work = f"opresolve resolve on {source.name}, {name}: {wall:.1f} s on the clock"
        yield row(work, "ms", ours=median(run.ms for run in kept), mb=max(run.mb for run in kept))
