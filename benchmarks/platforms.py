"""A platform upgrade of 40 operators, each at the oldest entry of its default channel."""

from functools import partial
from random import Random
from statistics import median

import resolver
from benchmarks.facts import Facts
from benchmarks.solvers import Ours
from benchmarks.workloads import cpu, oldest_entries, row

MINORS = ("4.16", "4.17", "4.18")
OPERATORS = 40


def upgrading(label, blobs, seeds):
    """Each later catalog drops the older entries, so that most operators have to move."""
    running = dict(oldest_entries(Facts(blobs), blobs))
    times, moves, conflicts = [], [], []
    for seed in range(seeds):
        names = Random(seed).sample(sorted(running), min(OPERATORS, len(running)))
        objects = [obj for name in names for obj in running[name]]
        seconds, plan = cpu(partial(resolver.plan_platform, shrinking(blobs), objects))
        assert all(conflict.fixes for conflict in plan.conflicts)
        times.append(1e3 * seconds)
        moves.append(sum(len(step) for stage in plan.stages for step in stage.steps))
        conflicts.append(len(plan.conflicts))
    counts = f"{min(moves)} to {max(moves)} moves, up to {max(conflicts)} conflicts with fixes"
    work = f"plan_platform {label}, {len(names)} operators over three minors: {counts}"
    yield row(work, "ms", ours=median(times), ours_worst=max(times))


def shrinking(blobs):
    return {minor: [Ours(_pruned(blobs, n / 4)).catalog] for n, minor in enumerate(MINORS)}


def _pruned(blobs, share):
    """The blobs without that share of each channel, cut from the old end of its chain."""
    return [_shortened(blob, share) if blob["schema"] == "olm.channel" else blob for blob in blobs]


def _shortened(channel, share):
    entries = {entry["name"]: entry for entry in channel["entries"]}
    named = {old for e in entries.values() for old in (e.get("replaces"), *e.get("skips", ()))}
    chain = [name for name in entries if name not in named][:1]
    while chain and (old := entries[chain[-1]].get("replaces")) in entries and old not in chain:
        chain.append(old)
    kept = chain[: len(chain) - int(share * len(chain))]
    skipped = {name for one in kept for name in entries[one].get("skips", ())}
    wanted = entries if not share else {*kept, *skipped}
    return channel | {"entries": [entry for name, entry in entries.items() if name in wanted]}
