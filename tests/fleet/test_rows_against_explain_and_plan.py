"""Each row of a random fleet agrees with ``explain`` and ``plan`` on that cluster alone."""

from collections import Counter
from random import Random

import pytest

import resolver
from running import crd, install_plan, run_by_olm, serving
from scenario import NOW, csv, extension, lifecycle, migrating, operator_group, prop, subscription
from worlds import World

WAITING = {"approval-needed", "approval-unsafe", "neighbour-failed"}
HELD = {"Unhealthy", "NotUpgradeable", "Progressing", "Blocked", "Pinned", "DowngradeRefused"}


def random_fleet(rng):
    """The clusters share one small catalog, so that many of their namespaces are alike."""
    world = World(rng, "abc", most=5, tangle=0.2)
    blobs = [*world.blobs(), *lifecycle("a", v1_0="2025-01-01", v1_1="2026-02-01 4.15")]
    for blob in (one for one in blobs if one["schema"] == "olm.bundle" and rng.random() < 0.15):
        blob["properties"].append(prop("maxOpenShiftVersion", "4.15"))
    catalog = resolver.load_catalog(blobs, "main")
    rules = rng.choice(
        [
            [],
            [],
            [resolver.Target("a", rng.choice(["1.1.0", ">=1.2", "9.x"]), because="target")],
            [resolver.Forbid(lambda one: one.name == "b.v1.1.0", because="forbid")],
        ]
    )
    options = {"rules": rules, "now": NOW, "least": rng.random() < 0.1}
    clusters = {}
    for number in range(10):
        objects = [serving(), serving("other"), crd("A", "v1")]
        for namespace in rng.sample(["east", "west", "north"], rng.randint(1, 2)):
            objects.append(operator_group(namespace=namespace, targetNamespaces=[namespace]))
            for name in rng.sample("abc", rng.randint(1, 3)):
                objects += random_operator(rng, world, name, namespace)
        if rng.random() < 0.3:
            at = rng.choice(world.releases["c"]).version
            objects.append(extension("c", at, version=rng.choice([None, "<1.2"])))
        version = rng.choice(["4.15", "4.16"])
        clusters[f"site-{number}"] = resolver.load_cluster(
            objects, catalogs=catalog, openshift_version=version
        )
    return clusters, options


def random_operator(rng, world, name, namespace):
    at, dice = rng.choice([None, *world.releases[name] * 2]), rng.random()
    if rng.random() < 0.04:  # no edge leads on from it
        return [
            subscription(name, "0.1.0", namespace=namespace),
            csv(name, "0.1.0", namespace=namespace),
        ]
    own = {"namespace": namespace, "source": "other" if dice < 0.04 else "main"}
    pin = rng.choice([None] * 6 + ["<1.2", ">=1.2"])
    if rng.random() < 0.5:
        found = [subscription(name, at and at.version, pin=pin, **own)]
    else:
        found = [run_by_olm(name, at and at.version, pin=pin, installPlanApproval="Manual", **own)]
    if at:
        phase = rng.choice(["Succeeded"] * 15 + ["Failed", "Installing"])
        found.append(csv(name, at.version, *at.properties, namespace=namespace, phase=phase))
        if dice > 0.93:
            del found[0]
        elif dice > 0.86:
            found.append(migrating(at.name, namespace))
        elif dice > 0.7:
            later = f"{name}.v1.{at.minor + 1}.0"
            found.append(install_plan(f"install-{name}", later, namespace=namespace))
    return found


def expected(row, step, plan):
    """From the public results alone."""
    kind = "Subscription" if row.namespace else "ClusterExtension"
    request = "/".join(filter(None, [kind, row.namespace, row.package]))

    def own(selections):
        place = row.namespace, row.package
        return [one for one in selections if (one.namespace, one.package) == place]

    now, ends = own(step.selections), own(plan.selections)
    now = next((one for one in now if one.request == request), now[0] if now else None)
    names = {request, f"ClusterServiceVersion/{row.namespace}/{row.package}.v{row.version}"}
    conflicts = [c for c in (*step.conflicts, *plan.conflicts) if not names.isdisjoint(c.requests)]
    problems = [p for p in step.problems if not names.isdisjoint([*p.requests, *p.objects])]
    moves = [move for moves in plan.steps for move in own(moves) if move.request == request]
    today = [c for c in conflicts if c in step.conflicts]
    if any(fact.kind == "catalog-not-supplied" for c in today for fact in c.facts):
        state = "unchecked"
    elif (
        conflicts
        or any(p.severity == "error" and request in p.requests for p in problems)
        or any(p.severity == "error" and not p.requests for p in problems)
    ):
        state = "stuck"
    elif now.reason:
        state = "held" if now.reason in HELD else now.reason.lower()
        state = state.replace("uptodate", "behind" if moves else "current")
    else:
        state = (
            "waiting"
            if any(p.code in WAITING and request in p.requests for p in problems)
            else "behind"
        )
    return {
        "state": state,
        "next": now.version if now and not now.reason and now.request else None,
        "target": moves[-1].version if moves else row.version,
        "hops": len(moves),
        "is_at_its_end": not moves or moves[-1].version in [one.version for one in ends],
    }, {p.code for p in problems if request in p.requests}


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_row_agrees_with_that_cluster_alone(jobs):
    seen = Counter()
    for seed in range(jobs * 100, jobs * 100 + 30):
        clusters, options = random_fleet(Random(seed))
        status = resolver.status(clusters, jobs=jobs, **options)
        assert [one.error for one in status.clusters] == [None] * 10, seed
        for name, cluster in clusters.items():
            step, plan = resolver.resolve(cluster, **options), resolver.plan(cluster, **options)
            rows = [row for row in status.operators if row.cluster == name]
            kinds = ("Subscription", "ClusterExtension", "ClusterServiceVersion")
            there = (obj["metadata"] for obj in cluster.objects if obj["kind"] in kinds)
            assert sorted(row.identity[1:3] for row in rows) == sorted(
                {(one.get("namespace", ""), one["name"][0]) for one in there}
            ), (seed, name)
            for row in rows:
                wanted, codes = expected(row, step, plan)
                found = row.model_dump(include=set(wanted)) | {"is_at_its_end": True}
                assert found == wanted, (seed, name, row)
                assert codes <= set(row.codes), (seed, name, row)
                seen.update([row.state, *row.codes])
            alone = resolver.status({name: cluster}, details=False, **options)
            assert [r.model_dump() for r in alone.operators] == [r.model_dump() for r in rows], seed
            assert alone.fails() == (step.fails("error") or plan.fails()), (seed, name)
    states = ("unchecked", "stuck", "unmanaged", "held", "stranded", "waiting", "behind", "current")
    assert all(seen[word] for word in (*states, "forbidden", "out-of-support")), seen
