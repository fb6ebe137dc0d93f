"""What a platform plan says besides its moves, and channel changes in a plan."""

from random import Random

import pytest

import resolver
from platform_worlds import Upgrade
from scenario import (
    apply,
    catalog,
    catalog_source,
    csv,
    extension,
    flat,
    installed,
    merge,
    migrating,
    needs,
    obj,
    package,
    prop,
    provides,
    resolve,
)
from worlds import consistent

UP_TO_16 = prop("maxOpenShiftVersion", "4.16")
DB = package("db", "1.0.0 1.1.0", props={"1.0.0": [UP_TO_16]})


def upgrade(first, second, *objects, **options):
    stages = {"4.16": [first], "4.17": [second]}
    return resolver.plan_platform(stages, flat(objects), **options)


def moves(plan):
    return [[m.bundle for step in stage.steps for m in step] for stage in plan.stages]


def test_a_dropped_package_is_a_conflict_and_the_others_are_planned():
    old = catalog(DB, package("app", "1.0.0"))
    plan = upgrade(old, catalog(DB), installed("app", "1.0.0"), installed("db", "1.0.0", UP_TO_16))
    [conflict] = plan.conflicts
    assert conflict.message == (
        "app cannot get through OpenShift 4.17.\n"
        "  Subscription app asks for channel stable, and has 1.0.0 installed\n"
        "    there is no package app in catalog main\n"
        "  app 1.0.0 does not block OpenShift, and keeps running there, but without updates\n"
        "  OLM upgrades nothing else in its namespace while the package is missing\n"
        "  a vendor often publishes late for a new OpenShift, so waiting for that is the usual fix"
    )
    assert conflict.fixes[0].summary.startswith(
        "the operator keeps running, but app is missing from catalog main; restore it"
    )
    assert moves(plan) == [["db.v1.1.0"], []]


def test_an_orphan_blocks_and_a_subscription_is_the_fix():
    plan = upgrade(catalog(DB), catalog(DB), csv("db", "1.0.0", UP_TO_16))
    assert [(b.bundle, b.request, b.blocks) for b in plan.blockers] == [("db.v1.0.0", None, "4.17")]
    assert "maxOpenShiftVersion 4.16, which blocks the upgrade to 4.17" in plan.conflicts[0].message
    assert plan.conflicts[0].fixes[0].summary.startswith("subscribe to db in channel stable")


def test_a_bundle_waits_for_the_kubernetes_that_it_needs():
    later = prop("csv.metadata", {"minKubeVersion": "1.30.0"})
    both = package("app", "1.0.0 1.1.0", props={"1.1.0": [later]})
    only = package("app", "1.1.0<1.0.0", props={"1.1.0": [later]})
    plan = upgrade(catalog(both), catalog(only), installed("app", "1.0.0"))
    assert moves(plan) == [[], ["app.v1.1.0"]]


def test_a_channel_is_changed_without_a_move_and_the_deprecated_one_is_avoided():
    blobs = package("app", old="1.0.0", other="1.0.0")
    note = {"reference": {"schema": "olm.channel", "name": "old"}, "message": "no more"}
    blobs.append({"schema": "olm.deprecations", "package": "app", "entries": [note]})
    plan = upgrade(catalog(package("app", "1.0.0")), catalog(blobs), installed("app", "1.0.0"))
    [end] = plan.stages[1].selections
    assert (end.channel, [e.patch for e in end.edits]) == (
        "other",
        [{"spec": {"channel": "other"}}],
    )


def test_a_source_that_is_named_for_a_version_is_edited():
    source = merge(catalog_source("cs-v4-16"), {"spec": {"image": "example.com/index:v4.16"}})
    first, second = catalog(DB, name="cs-v4-16"), catalog(DB, name="cs-v4-17")
    plan = upgrade(first, second, source, installed("db", "1.1.0", source="cs-v4-16"))
    [create], [end] = plan.stages[1].edits, plan.stages[1].selections
    assert (create.name, create.patch["spec"]["image"]) == ("cs-v4-17", "example.com/index:v4.17")
    assert [edit.patch for edit in end.edits] == [{"spec": {"source": "cs-v4-17"}}]


def test_a_catalog_that_a_later_version_lacks_justifies_no_uninstall():
    objects = flat([catalog_source("main"), installed("db", "1.1.0")])
    [conflict] = resolver.plan_platform({"4.16": [catalog(DB)], "4.17": []}, objects).conflicts
    assert "its content was not supplied" in conflict.message
    assert conflict.fixes == []


@pytest.mark.parametrize(("approval", "count"), [("Automatic", 1), ("Manual", 0)])
def test_it_says_where_automatic_approval_runs_past_the_plan(approval, count):
    long = catalog(package("db", "1.0.0 1.1.0 1.2.0", props={"1.0.0": [UP_TO_16]}))
    plan = upgrade(long, long, installed("db", "1.0.0", UP_TO_16, installPlanApproval=approval))
    assert (
        sum("would take db 1.1.0 on to 1.2.0, past the plan" in w for w in plan.warnings) == count
    )
    assert len(plan.precautions) == count


def test_an_extension_that_would_run_on_is_pinned_hop_by_hop():
    long = catalog(package("db", "1.0.0 1.1.0 1.2.0", props={"1.0.0": [UP_TO_16]}))
    objects = [extension("db", "1.0.0")]
    plan = upgrade(long, long, *objects)
    [[move]] = plan.stages[0].steps
    objects = apply(apply(objects, plan.precautions[0].edits), move.edits)
    assert objects[0]["spec"]["source"]["catalog"]["version"] == "1.1.0"


def test_holds_and_dropped_crd_versions_are_warnings():
    def serving(version):
        return prop("gvk", provides("Db")["value"] | {"version": version})

    props = {"1.0.0": [UP_TO_16, serving("v1")], "1.1.0": [UP_TO_16, serving("v1")]}
    blobs = package("db", "1.0.0 1.1.0 1.2.0", props=props | {"1.2.0": [serving("v2")]})
    spec = {"group": "example.com", "names": {"kind": "Db"}}
    crd = obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", "dbs.example.com", None, spec)
    objects = [installed("db", "1.0.0", *props["1.0.0"]), migrating("db.v1.0.0")]
    plan = upgrade(
        catalog(blobs), catalog(blobs), *objects, crd | {"status": {"storedVersions": ["v1"]}}
    )
    assert plan.resolved
    assert any(
        w.startswith("db 1.2.0 has only v2 of the CRD dbs.example.com") for w in plan.warnings
    )
    assert any(w.startswith("The plan assumes that this hold ends") for w in plan.warnings)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["4.16", "4.18"], "passes through 4.17 too"),
        (["4.15", "4.16"], "begin at OpenShift 4.15, but the cluster is at 4.16.2"),
        (["four"], "'four' is not a version"),
    ],
)
def test_the_versions_have_to_follow_on_from_the_cluster(keys, message):
    with pytest.raises(resolver.InputError, match=message):
        resolver.plan_platform(dict.fromkeys(keys, ()), [], openshift_version="4.16.2")


def test_up_to_date_points_to_the_default_channel():
    blobs = package("app", new="2.0.0<1.1.0", old="1.0.0<0.9.0", older="0.9.0")
    blobs += package("db", new="2.0.0<1.0.0", old="1.0.0")
    objects = [installed(name, "1.0.0", channel="old") for name in ("app", "db")]
    assert [s.message for s in resolve(catalog(blobs), *objects).selections] == [
        "channel old has nothing newer; the default channel new has 2.0.0, but no edge leads there",
        "channel old has nothing newer; the default channel new has 2.0.0, and an edge leads there",
    ]


def test_a_plan_changes_no_channel_that_it_need_not():
    blobs = package("app", "1.0.0 1.1.0<1.0.0 2.0.0<1.1.0", fast="1.5.0<1.0.0 2.0.0")
    blobs += package("db", "1.0.0", fast="1.0.0 2.0.0", props={"2.0.0": [needs("app", ">=2.0.0")]})
    objects = flat([installed("app", "1.0.0"), installed("db", "1.0.0")])
    plan = resolver.plan([catalog(blobs)], objects, switch_channels=["*"])
    assert [[(m.bundle, m.channel, len(m.edits)) for m in step] for step in plan.steps] == [
        [("app.v1.1.0", "stable", 0)],
        [("app.v2.0.0", "stable", 0), ("db.v2.0.0", "fast", 1)],
    ]


@pytest.mark.parametrize("kind", ["Subscription", "ClusterExtension"])
def test_with_channel_changes_a_plan_is_shortest_and_then_changes_least(kind):
    changed = 0
    for seed in range(150):
        world = Upgrade(Random(seed), kind)
        plan = resolver.plan(world.catalogs()["4.16"], world.objects(), switch_channels=["*"])
        if plan.resolved and all(world.today.values()):
            end = {s.bundle for s in plan.selections}
            every = [*(move for step in plan.steps for move in step), *plan.selections]
            changes = sum("channel" in str(e.patch) for one in every for e in one.edits)
            assert (len(plan.steps), changes) == world.quickest(end), seed
            assert consistent([r for rs in world.releases.values() for r in rs if r.name in end])
            changed += changes > 0
    assert changed > 20


def test_a_dependency_is_installed_in_the_step_that_first_needs_it():
    props = {"1.0.0": [UP_TO_16], "2.0.0": [UP_TO_16], "3.0.0": [needs("queue", ">=1.0.0")]}
    both = catalog(
        package("db", "1.0.0 2.0.0 3.0.0", props=props),
        package("queue", "1.0.0", every=[needs("disk", ">=1.0.0")]),
        package("disk", "1.0.0"),
    )
    objects = installed("db", "1.0.0", UP_TO_16)
    for steps in (
        upgrade(both, both, objects).stages[0].steps,
        resolver.plan([both], objects).steps,
        resolver.plan([both], objects, switch_channels=["*"]).steps,
    ):
        assert [[(move.bundle, move.message) for move in step] for step in steps] == [
            [("db.v2.0.0", "replaces 1.0.0")],
            [
                ("db.v3.0.0", "replaces 2.0.0"),
                ("disk.v1.0.0", "queue 1.0.0 needs disk >=1.0.0"),
                ("queue.v1.0.0", "db 3.0.0 needs queue >=1.0.0"),
            ],
        ]


def test_a_dependency_comes_a_stage_early_only_if_the_next_catalog_lacks_it():
    props = {"2.0.0": [needs("db", "1.0.0")], "3.0.0": [needs("db", ">=1.0.0")]}
    old = catalog(package("app", "1.0.0"), package("db", "1.0.0"))
    app = package("app", "2.0.0<1.0.0", props=props)
    deprecated = catalog(app, package("db", "1.0.0", deprecated=["1.0.0"]))
    assert moves(upgrade(old, deprecated, installed("app", "1.0.0"))) == [
        [],
        ["app.v2.0.0", "db.v1.0.0"],
    ]
    middle = catalog(package("app", "2.0.0<1.0.0", props=props), package("db", "2.0.0<1.0.0"))
    last = catalog(package("app", "3.0.0<2.0.0", props=props), package("db", "2.0.0<1.0.0"))
    stages = {"4.16": [old], "4.17": [middle], "4.18": [last]}
    assert moves(resolver.plan_platform(stages, installed("app", "1.0.0"))) == [
        ["db.v1.0.0"],
        ["app.v2.0.0"],
        ["app.v3.0.0", "db.v2.0.0"],
    ]


def test_a_dependency_of_a_route_that_is_not_taken_is_not_installed():
    app = package(
        "app",
        "1.0.0 1.1.0 2.0.0",
        fast="1.5.0<1.0.0 2.0.0",
        props={"1.5.0": [needs("db", ">=1.0.0")]},
    )
    both = catalog(app, package("db", "1.0.0"))
    plan = resolver.plan([both], installed("app", "1.0.0"), switch_channels=["*"])
    assert [[move.bundle for move in step] for step in plan.steps] == [
        ["app.v1.1.0"],
        ["app.v2.0.0"],
    ]
    assert [one.bundle for one in plan.selections] == ["app.v2.0.0"]


def test_a_pin_that_has_been_set_is_moved_by_every_later_hop():
    blobs = package("db", "1.0.0 2.0.0 3.0.0", props={"1.0.0": [UP_TO_16], "2.0.0": [UP_TO_16]})
    plan = upgrade(
        catalog(blobs), catalog(blobs), extension("db", "1.0.0", version="1.0.0 || 3.0.0")
    )
    pins = [move.edits[0].patch["spec"]["source"]["catalog"] for [move] in plan.stages[0].steps]
    assert pins == [{"version": "2.0.0"}, {"version": "3.0.0"}]


def test_a_dependency_that_would_run_into_a_blocker_is_created_with_manual_approval():
    blobs = package(
        "app", "1.0.0 1.1.0", props={"1.0.0": [UP_TO_16], "1.1.0": [needs("db", ">=1.0.0")]}
    )
    both = catalog(blobs, package("db", "1.0.0 1.1.0", props={"1.1.0": [UP_TO_16]}))
    [[_, db]] = upgrade(both, both, installed("app", "1.0.0", UP_TO_16)).stages[0].steps
    spec = db.edits[0].patch["spec"]
    assert (spec["startingCSV"], spec["installPlanApproval"]) == ("db.v1.0.0", "Manual")


def test_it_says_where_olm_would_offer_another_hop():
    props = {"1.0.0": [UP_TO_16], "2.0.0": [UP_TO_16]}
    both = catalog(package("db", "1.0.0 1.1.0 2.0.0,range=<2.0.0", props=props))
    plan = upgrade(both, both, installed("db", "1.0.0", UP_TO_16, installPlanApproval="Manual"))
    [warning] = plan.warnings
    assert "OLM offers 2.0.0 after db 1.0.0, and will never offer 1.1.0" in warning


def test_the_csv_of_a_subscription_that_is_being_deleted_still_blocks():
    going, running = installed("db", "1.0.0", UP_TO_16)
    going = merge(going, {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})
    [conflict] = upgrade(catalog(DB), catalog(DB), going, running).conflicts
    assert "which blocks the upgrade to 4.17" in conflict.message
