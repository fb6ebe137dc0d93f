"""When time, memory or room for the output runs out."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import resolver
from constraints import deadline
from resolver.api.plan import result as plans
from resolver.cli.commands import resolve as resolve_command
from resolver.explain.report import assessment
from scenario import ROOT, catalog, flat, installed, needs, package, subscription

BLOBS = [*package("db", "1.0.0 1.1.0"), *package("app", "1.0.0", every=[needs("gone", ">=1.0.0")])]
OBJECTS = flat(
    [
        installed("db", "1.0.0", namespace="quick"),
        subscription("app", namespace="quick"),
        installed("db", "1.0.0", namespace="slow"),
    ]
)


@pytest.fixture
def slow_namespace(monkeypatch):
    """The clock stands still, except that the namespace "slow" uses all the time that it gets."""

    class Clock:
        now = 0.0

        @classmethod
        def monotonic(cls):
            return cls.now

    def slowed(work):
        def run(subject, limit):
            while getattr(subject, "scope", subject).namespace == "slow":
                Clock.now += 0.125
                limit.check()
            return work(subject, limit)

        return run

    monkeypatch.setattr(deadline, "time", Clock)
    monkeypatch.setattr(assessment, "solve", slowed(assessment.solve))
    monkeypatch.setattr(plans, "plan_scope", slowed(plans.plan_scope))


@pytest.mark.usefixtures("slow_namespace")
@pytest.mark.parametrize("ask", [resolver.resolve, resolver.plan])
def test_a_slow_scope_costs_only_its_own_answer(ask):
    with pytest.raises(resolver.Timeout, match="while solving namespace slow") as raised:
        ask([catalog(BLOBS)], OBJECTS, timeout=60)
    result = raised.value.result
    assert [(s.namespace, s.bundle) for s in result.selections] == [("quick", "db.v1.1.0")]
    assert [(c.requests, bool(c.fixes)) for c in result.conflicts] == [
        (["Subscription/quick/app"], True)
    ]
    assert [one.model_dump() for one in result.unfinished] == [
        {"scope": "namespace slow", "namespace": "slow", "phase": "solving"}
    ]


@pytest.mark.usefixtures("slow_namespace")
def test_a_part_is_never_an_all_clear(opresolve):
    healthy = [one for one in OBJECTS if one["metadata"]["name"] != "app"]
    status, out, err = opresolve("explain", "--timeout=60", blobs=BLOBS, objects=healthy)
    assert status == 3
    assert "Nothing is in conflict" not in out
    assert "The time ran out while solving namespace slow, so this is not everything." in out
    assert "no answer within the timeout of 60 s, while solving namespace slow" in err

    status, out, _ = opresolve("resolve", "--timeout=60", "-ojson", blobs=BLOBS, objects=healthy)
    assert (status, json.loads(out)["resolved"]) == (3, False)


@pytest.mark.parametrize("seconds", [[8, 8, 8], [20, 1, 1, 1, 1], [0.125] * 192])
def test_a_timeout_that_is_long_enough_finishes_all(monkeypatch, seconds):
    """Each namespace takes so many seconds, which are 24 in all."""
    clock, solve = SimpleNamespace(now=0.0), assessment.solve
    clock.monotonic = lambda: clock.now

    def slowed(rules, limit):
        for _ in range(int(8 * seconds[int(rules.scope.namespace[1:])])):
            clock.now += 0.125
            limit.check()
        return solve(rules, limit)

    monkeypatch.setattr(deadline, "time", clock)
    monkeypatch.setattr(assessment, "solve", slowed)
    objects = flat([installed("db", "1.0.0", namespace=f"n{n}") for n in range(len(seconds))])
    assert len(resolver.resolve([catalog(BLOBS)], objects, timeout=27).selections) == len(seconds)
    assert clock.now == 24


def test_the_search_for_deadlocks_keeps_to_the_timeout():
    """Without one, this takes minutes."""
    versions = [f"1.{n}.0" for n in range(1500)]
    near = {v: [needs("db", f">={v} <1.{n + 2}.0")] for n, v in enumerate(versions)}
    coupled = catalog(
        package("db", " ".join(versions)), package("app", " ".join(versions), props=near)
    )
    with pytest.raises(resolver.Timeout, match="coupled packages"):
        resolver.check(coupled, timeout=1)


def test_running_out_of_memory_is_no_conflict(opresolve, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    monkeypatch.setattr(resolve_command, "COMMAND", resolve_command.COMMAND._replace(run=exhausted))
    status, _, err = opresolve("resolve", "db")
    assert (status, err) == (
        2,
        "opresolve: error: out of memory; give it more, or less input at a time\n",
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirection", "message"),
    [
        (">/dev/full", "cannot write to standard output: No space left on device"),
        (">&-", "standard output is closed"),
    ],
)
def test_output_that_cannot_be_written_is_no_conflict(redirection, message):
    line = f'"$0" -m resolver resolve db -c examples/demo/catalog.yaml {redirection}'
    done = subprocess.run(
        ["sh", "-c", line, sys.executable], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (2, f"opresolve: error: {message}\n")


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_an_argument_that_is_not_utf8_is_only_an_unknown_name(opresolve, output):
    status, out, _ = opresolve("resolve", "a\udcff", "-o", output)
    assert status == 1
    assert "package-unknown" in out
