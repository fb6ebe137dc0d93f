"""Playing the cluster around ``resolve``, with operators that are slow, fail and migrate."""

from collections import Counter
from dataclasses import dataclass
from random import Random

import pytest

import resolver
from scenario import (
    UP,
    apply,
    condition,
    csv,
    deployed,
    extension,
    migrating,
    obj,
    operator,
    resolve,
    subscription,
)
from worlds import Release, World, consistent

ROUGH_ROUNDS, CALM_ROUNDS = 25, 30
PHASES = {"starting": "Installing", "failing": "Failed", "up": "Succeeded"}


@dataclass
class Running:
    release: Release | None = None
    health: str = "up"
    migrating: bool = False
    outgoing: Release | None = None
    crd_applied: bool = True
    forced: bool = False

    def objects(self, name, kind):
        at = self.release and self.release.version
        found = [migrating(self.release.name)] if self.migrating else []
        if kind == "Subscription":
            return [*found, subscription(name, at, force=self.forced), *self._csvs(name)]
        if kind == "Operator":
            states = {"up": UP, "starting": [], "failing": [*UP, condition("Healthy", "False")]}
            policy = "Ignore" if self.forced else None
            return [
                *found,
                operator(name, upgradeConstraintPolicy=policy),
                *([deployed(name, at, states[self.health])] if at else []),
            ]
        states = {
            "up": [],
            "starting": [condition("Progressing", "True", "RollingOut")],
            "failing": [condition("Installed", "False")],
        }
        policy = "SelfCertified" if self.forced else None
        return [
            *found,
            extension(name, at, conditions=states[self.health], upgradeConstraintPolicy=policy),
        ]

    def _csvs(self, name):
        new, old, crd = self.release, self.outgoing, f"{name}.example.com"
        if new:
            yield csv(
                name,
                new.version,
                *new.properties,
                phase=PHASES[self.health],
                replaces=old and old.version,
                owns=[crd],
            )
        if old:
            yield csv(name, old.version, *old.properties, phase="Replacing", owns=[crd])
            listed = [old, new] if self.crd_applied else [old]
            notes = {
                f"operatorframework.io/installed-alongside-{r.minor}": f"operators/{r.name}"
                for r in listed
            }
            yield obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", crd, annotations=notes)

    def hold(self):
        if self.health == "failing" and not self.forced:
            return "Unhealthy"
        if self.migrating:
            return "NotUpgradeable"
        return (
            "Progressing"
            if (self.health == "starting" or self.outgoing) and not self.forced
            else None
        )

    def drift(self, rng, rough):
        if self.release:
            self.health = rng.choice(("up", "up", "up", self.health, "failing")) if rough else "up"
            self.migrating = rough and rng.random() < 0.2
            self.crd_applied |= not rough or rng.random() < 0.5
            self.forced = rough and not self.outgoing and rng.random() < 0.04


def check_round(cluster, result, tally):
    for selection in result.selections:
        running = cluster.get(selection.package)
        if running and running.release and selection.action == "keep":
            assert selection.bundle == running.release.name
            assert selection.reason in ("ResolutionFailed", running.hold()) or not running.hold()
            tally[selection.reason] += 1
        elif running and running.release:
            assert not running.hold(), "a held operator moved"
            assert selection.from_ == running.release.name
    for name in (edit.name for edit in result.retirements):
        running = cluster[name.partition(".")[0]]
        assert name == running.outgoing.name and running.health == "up" and running.crd_applied, (
            "retired early"
        )
        running.outgoing = None
        tally["retired"] += 1


def take_step(cluster, world, result, kind, tally):
    for selection in (s for s in result.selections if s.action != "keep"):
        running, new = (
            cluster.setdefault(selection.package, Running()),
            world.by_name[selection.bundle],
        )
        if running.release and not running.forced:
            assert new.succeeds(running.release), "an edge was skipped"
            assert new.minor > running.release.minor, "it went lower"
        if kind == "Subscription" and running.release:
            running.outgoing, running.crd_applied = running.release, False
        running.release, running.health, running.migrating = new, "starting", False
        tally[selection.action] += 1


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension", "Operator"])
def test_no_round_is_unsafe_and_a_healthy_cluster_comes_to_rest(kind):
    tally = Counter()
    for seed in range(60):
        rng = Random(seed)
        world = World(rng, most=7, tangle=0.2)
        catalog = resolver.load_catalog(world.blobs(), "main")
        cluster = {
            name: Running(rng.choice([found[0], found[0], None]))
            for name, found in world.releases.items()
            if rng.random() < 0.8
        }
        for number in range(ROUGH_ROUNDS + CALM_ROUNDS):
            for running in cluster.values():
                running.drift(rng, rough=number < ROUGH_ROUNDS)
            objects = [
                one for name, running in cluster.items() for one in running.objects(name, kind)
            ]
            result = resolve(catalog, *objects)
            check_round(cluster, result, tally)
            take_step(cluster, world, result, kind, tally)
            assert not result.resolved or consistent({r.release for r in cluster.values()}), seed
        assert {s.action for s in result.selections} <= {"keep"} and not result.retirements, seed
        assert not resolve(catalog, *apply(objects, result.updates)).updates, seed
    assert all(
        tally[event] > 20 for event in ("upgrade", "Unhealthy", "NotUpgradeable", "Progressing")
    )
    assert (tally["retired"] > 20) == (kind == "Subscription")
