"""On random clusters, the commands agree with one another, and so do their formats."""

import random
import re
from collections import Counter

import pytest

import resolver
from running import crd, install_plan, run_by_olm, serving, supports, with_metadata
from scenario import csv, operator_group, prop
from worlds import World

SEEDS = range(150)
NAMESPACES = ("east", "west")


def random_cluster(rng):
    """Healthy or broken, in one or two namespaces, with CRDs whose versions come and go."""
    world = World(rng, "abc", most=5, tangle=0.2)
    changing = [["v1", "v2"], ["v2"]] if rng.random() < 0.5 else []
    blobs = list(world.blobs())
    for blob in (blob for blob in blobs if blob["schema"] == "olm.bundle"):
        api = {"group": "example.com", "kind": blob["package"].upper()}
        for version in rng.choice([["v1"], ["v1"], ["v1"], *changing]):
            blob["properties"].append(prop("gvk", api | {"version": version}))
        if rng.random() < 0.1:
            blob["properties"].append(supports("OwnNamespace"))
    objects = [crd(name.upper(), "v1") for name in "abc" if rng.random() < 0.8]
    objects.append(serving(state=rng.choice(["READY"] * 9 + ["TRANSIENT_FAILURE"])))
    pins = {}
    for namespace in NAMESPACES[: rng.choice([1, 1, 2])]:
        targets = {"targetNamespaces": [namespace]} if rng.random() < 0.6 else {}
        objects += [operator_group(namespace=namespace, **targets)] * (rng.random() < 0.95)
        for name in rng.sample("abc", rng.randint(1, 3)):
            at = rng.choice([None, *world.releases[name][:2], world.releases[name][0]])
            own = run_by_olm(
                name, at and at.version, namespace=namespace, installPlanApproval="Manual"
            )
            labels = {"kustomize.toolkit.fluxcd.io/name": "apps"} if rng.random() < 0.1 else {}
            objects.append(with_metadata(own, labels=labels))
            if at:
                phase = rng.choice(["Succeeded"] * 12 + ["Failed", "Installing"])
                objects.append(
                    csv(name, at.version, *at.properties, namespace=namespace, phase=phase)
                )
            if rng.random() < 0.3:
                pins[name] = rng.choice(world.releases[name][-2:]).version
    catalog = resolver.load_catalog(blobs, "main")

    def loaded(*more):
        cluster = resolver.load_cluster(
            [*objects, *more], catalogs=catalog, complete=True, openshift_version="4.16"
        )
        for name, version in pins.items():
            cluster = cluster.pin(name, version)
        return cluster

    return loaded


def is_only_about_pins(plan):
    return all("OLM does not read the range" in text for text in plan.warnings)


def test_explain_and_approvals_accept_the_first_step_of_a_plan_without_warnings():
    seen = Counter()
    for seed in SEEDS:
        loaded = random_cluster(random.Random(seed))
        plan = resolver.plan(loaded())
        errors = {
            one.code for one in resolver.resolve(loaded()).problems if one.severity == "error"
        }
        warned = {one.code for one in plan.warning_details}
        assert errors - {"unhealthy"} <= warned, seed
        assert "unhealthy" not in errors or "hold" in warned, seed
        seen.update(errors)
        if not (plan.steps and plan.resolved and is_only_about_pins(plan)):
            continue
        approvals = {move.approval.namespace: move.approval.bundles for move in plan.steps[0]}
        waiting = [
            install_plan("install-a", *some, namespace=name) for name, some in approvals.items()
        ]
        cluster = loaded(*waiting)
        assert [one.verdict for one in resolver.approvals(cluster).approvals] == ["safe"] * len(
            waiting
        ), seed
        result = resolver.resolve(cluster)
        assert [one.code for one in result.problems if one.severity == "error"] == [], seed
        moving = sorted(one.bundle for one in result.selections if not one.reason)
        seen[
            "alike" if moving == sorted(m.bundle for m in plan.steps[0]) else "unlike resolve"
        ] += 1
    for case in (
        "alike",
        "unlike resolve",
        "stored-version",
        "api-owned-elsewhere",
        "catalog-down",
    ):
        assert seen[case], case


def test_platform_runs_the_checks_of_plan():
    """Pinned to where a plan ends, a platform upgrade has the same hops to check."""
    compared = Counter()
    for seed in SEEDS:
        cluster = random_cluster(random.Random(seed))()
        plan = resolver.plan(cluster)
        ends = {(one.package, one.version) for one in plan.selections if one.request}
        if not plan.resolved or len(ends) > len(dict(ends)):
            continue
        for name, version in ends:
            cluster = cluster.pin(name, version)
        staged = resolver.plan_platform(cluster, to="4.17")
        hops = [
            sorted((m.namespace, m.bundle) for step in steps for m in step)
            for steps in (plan.steps, [step for stage in staged.stages for step in stage.steps])
        ]
        if hops[0] == hops[1]:
            codes = ("stored-version", "api-owned-elsewhere", "hold")
            ours, theirs = (
                [
                    w
                    for w in one.warning_details
                    if w.code in codes and "gets fixed" not in w.message
                ]
                for one in (plan, staged)
            )
            assert ours == theirs, seed
            compared.update(one.code for one in ours)
    assert len(compared) == 3


def commands_in(text):
    starts = r"^ *((?:kubectl|printf|saved\d*=|# (?:in|kubectl|only)).*)$"
    return re.findall(starts, text, re.MULTILINE)


def commands_of(data):
    if isinstance(data, dict):
        yield from (data.get("command") or "").splitlines()
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from commands_of(item)


@pytest.mark.parametrize("function", ["resolve", "explain", "plan", "approvals", "platform"])
def test_each_format_has_the_same_commands(function):
    printed = 0
    for seed in SEEDS[:60]:
        rng = random.Random(seed)
        cluster = random_cluster(rng)(
            install_plan("install-a", f"a.v1.{rng.randint(0, 1)}.0", namespace="east")
        )
        result = {
            "plan": resolver.plan,
            "approvals": resolver.approvals,
            "platform": lambda cluster: resolver.plan_platform(cluster, to="4.17"),
        }.get(function, resolver.resolve)(cluster)
        text, wide, markdown = (
            sorted(
                commands_in(resolver.format_result(result, output, overview=function != "explain"))
            )
            for output in ("text", "wide", "markdown")
        )
        in_data = sorted(commands_of(result.model_dump(mode="json")))
        assert text == markdown, seed
        if function == "platform":  # only -o wide has the steps that upgrade would take
            ours, all_ = ({line.removesuffix(" &&") for line in one} for one in (in_data, wide))
            assert ours <= all_, seed
        else:
            assert text == wide == in_data, seed
        printed += len(in_data)
    assert printed > 10
