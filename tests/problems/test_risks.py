"""A fix says what it costs, and none loses data or leaves an operator down in silence."""

import pytest

import resolver
from running import (
    cluster_version,
    codes,
    crd,
    edits_of,
    errors,
    install_plan,
    olm_fails,
    run_by_olm,
    running,
    serving,
    with_metadata,
    with_status,
)
from scenario import (
    NOW,
    catalog,
    condition,
    csv,
    deployed,
    extension,
    flat,
    merge,
    migrating,
    needs,
    operator,
    operator_group,
    outcome,
    package,
    prop,
    provides,
    resolve,
    subscription,
)

BOTH = [provides("Widget"), provides("Gadget")]
DROPPING = catalog(
    package("app", "1.0.0 1.1.0 2.0.0", props={"1.0.0": BOTH, "1.1.0": BOTH, "2.0.0": BOTH[:1]})
)
GADGETS = "the CRD Gadget (example.com) and all its objects"


def is_commented_out(fix):
    return all(line.startswith("# ") for line in fix.command.split("\n"))


def owned(kind):
    labels = {"owner-kind": "ClusterExtension", "owner-name": "app"}
    return with_metadata(
        crd(kind, "v1"), labels={f"olm.operatorframework.io/{k}": v for k, v in labels.items()}
    )


# What a fix costs


def test_each_fix_has_its_risk():
    lost = running("db", "1.0.0", channel="gone")
    (conflict,) = resolve(catalog(package("db", "2.0.0")), lost).conflicts
    assert [(fix.risk, edits_of(fix)[0]) for fix in conflict.fixes] == [
        ("none", "patch Subscription db"),
        ("downtime", "delete Subscription db"),
    ]


def test_deleting_an_extension_names_its_crds():
    ceiling = catalog(package("app", "1.0.0", every=[*BOTH, prop("maxOpenShiftVersion", "4.18")]))
    plan = resolver.plan_platform(
        dict.fromkeys(["4.18", "4.19"], (ceiling,)), [extension("app", "1.0.0")]
    )
    (fix,) = plan.conflicts[0].fixes
    assert (fix.risk, fix.command) == (
        "data-loss",
        "# kubectl delete clusterextensions.olm.operatorframework.io app",
    )
    assert fix.summary.endswith(
        "deleting the ClusterExtension app also deletes the CRDs Gadget (example.com) and "
        "Widget (example.com) and all their objects"
    )


def test_creating_an_extension_again_loses_data_too():
    fixes = resolve(DROPPING, extension("apq")).conflicts[0].fixes
    assert edits_of(fixes[0]) == ["delete ClusterExtension apq", "create ClusterExtension apq"]
    assert all(fix.risk == "data-loss" and is_commented_out(fix) for fix in fixes)


def test_a_fix_that_loses_nothing_comes_before_a_milder_one_that_does():
    other = catalog(package("apq", "1.0.0"), name="other")
    only_main = {"matchLabels": {"olm.operatorframework.io/metadata.name": "main"}}
    fixes = resolve([DROPPING, other], extension("apq", selector=only_main)).conflicts[0].fixes
    assert [fix.risk for fix in fixes] == ["none", "data-loss", "data-loss"]


@pytest.mark.parametrize(
    "objects",
    [[extension("app", "1.0.0"), owned("Gadget")], [operator("app"), deployed("app", "1.0.0")]],
)
def test_a_package_that_has_left_its_catalog_keeps_running(objects):
    (conflict,) = resolve(catalog(package("db", "1.0.0")), objects).conflicts
    assert conflict.fixes[-1].risk == "data-loss" and is_commented_out(conflict.fixes[-1])
    if objects[0]["kind"] == "ClusterExtension":
        assert conflict.message.startswith("app keeps running at 1.0.0, but cannot be resolved.")
        assert conflict.fixes[0].summary.startswith(
            "the operator keeps running, but app is missing"
        )
        assert conflict.fixes[0].summary.endswith(GADGETS)


def test_a_fix_that_sets_off_an_upgrade_which_drops_a_crd_loses_data():
    (conflict,) = resolve(DROPPING, extension("app", "1.0.0", channels=["gone"])).conflicts
    move = "move the ClusterExtension app to channel stable"
    assert [(fix.risk, fix.summary) for fix in conflict.fixes] == [
        ("none", f"{move}, but keep it at or below 1.1.0, which loses no CRD"),
        ("data-loss", f"{move}; on the move from app 1.1.0 to 2.0.0, OLM v1 deletes {GADGETS}"),
    ]
    (edit,) = conflict.fixes[0].edits
    assert edit.patch["spec"]["source"]["catalog"] == {"channels": ["stable"], "version": "<=1.1.0"}
    assert is_commented_out(conflict.fixes[1])


# An upgrade that drops a CRD


def test_the_next_hop_under_olm_v1_loses_data():
    result = resolve(DROPPING, extension("app", "1.1.0"))
    assert (outcome(result), codes(result)) == (["app.v2.0.0 upgrade"], ["data-loss error"])
    assert result.selections[0].risk == "data-loss"
    assert f"OLM v1 deletes {GADGETS}" in result.problems[0].message
    (fix,) = result.problems[0].fixes
    assert (fix.risk, fix.proven) == ("none", True)
    assert fix.edits[0].patch == {"spec": {"source": {"catalog": {"version": "1.1.0"}}}}


def test_olm_v0_keeps_a_crd_and_a_new_version_of_one_drops_nothing():
    assert errors(resolve(DROPPING, running("app", "1.1.0"))) == []
    v2 = prop("gvk", {"group": "example.com", "version": "v2", "kind": "Widget"})
    renewed = catalog(package("app", "1.0.0 2.0.0", props={"1.0.0": BOTH[:1], "2.0.0": [v2]}))
    result = resolve(renewed, extension("app", "1.0.0"))
    assert (codes(result), [one.code for one in result.warning_details]) == ([], ["stored-version"])


def test_the_cluster_s_crds_tell_what_a_pruned_bundle_has():
    pruned = catalog(package("app", "2.0.0<1.1.0", every=BOTH[:1]))
    objects = extension("app", "1.1.0"), owned("Gadget"), owned("Widget"), crd("Other", "v1")
    (problem,) = resolve(pruned, *objects).problems
    assert GADGETS in problem.message
    assert [(fix.proven, fix.risk) for fix in problem.fixes] == [(False, "none")]


def test_a_pruned_bundle_without_its_crds_gets_a_warning():
    pruned = catalog(package("app", "2.0.0<1.1.0", old="0.9.0", props={"0.9.0": BOTH[1:]}))
    assert resolve(pruned, extension("app", "1.1.0")).warnings == [
        f"On the upgrade of ClusterExtension/app to 2.0.0, OLM v1 deletes {GADGETS}, if app 1.1.0 "
        "has them. No catalog lists that bundle, so add the cluster's CRDs to the input."
    ]


@pytest.mark.parametrize(
    "objects", [[extension("app", "1.0.0")], [extension("app", "1.1.0"), migrating("app.v1.1.0")]]
)
def test_a_hop_that_olm_v1_goes_on_to_by_itself_gets_a_warning(objects):
    result = resolve(DROPPING, objects)
    assert errors(result) == []
    assert result.warnings == [
        "Left to itself, OLM takes ClusterExtension/app to a loss of data: on the move from app "
        f"1.1.0 to 2.0.0, OLM v1 deletes {GADGETS}. Back them up or migrate them first, and until "
        "then keep its version at or below 1.1.0."
    ]
    assert resolve(DROPPING, extension("app", "1.0.0", version="1.x")).warnings == []


def test_no_plan_takes_such_a_hop_in_silence():
    plan = resolver.plan([DROPPING], [extension("app", "1.0.0")])
    assert [move.risk for (move,) in plan.steps] == ["none", "data-loss"]
    assert plan.steps[1][0].message == f"OLM v1 deletes {GADGETS}; replaces 1.1.0"
    only_last = catalog(package("app", "2.0.0<1.1.0", every=BOTH[:1]))
    staged = resolver.plan_platform(
        {"4.18": [DROPPING], "4.19": [only_last]}, [extension("app", "1.0.0")]
    )
    for warnings in (plan.warnings, staged.warnings):
        assert [w for w in warnings if w.startswith("The plan takes") and GADGETS in w]


def pins(moves):
    return [
        edit.patch["spec"]["source"]["catalog"].get("version") for m in moves for edit in m.edits
    ]


def test_only_the_hop_that_loses_data_lets_olm_v1_go_on_to_it():
    plan = resolver.plan([DROPPING], [extension("app", "1.0.0")])
    assert list(map(pins, plan.steps)) == [["1.1.0"], [None]]
    only_last = catalog(package("app", "2.0.0<1.1.0", every=BOTH[:1]))
    staged = resolver.plan_platform(
        {"4.18": [DROPPING], "4.19": [only_last]}, [extension("app", "1.0.0")]
    )
    assert pins(staged.precautions) == ["1.0.0"]
    moves = [move for stage in staged.stages for step in stage.steps for move in step]
    assert (pins(moves), [move.risk for move in moves]) == (
        ["1.1.0", "2.0.0"],
        ["none", "data-loss"],
    )
    assert staged.keep_pinned == []


def test_a_loss_past_the_end_of_a_platform_plan_keeps_the_pin_on():
    staged = resolver.plan_platform(
        {"4.18": [DROPPING], "4.19": [DROPPING]}, [extension("app", "1.1.0")]
    )
    assert (pins(staged.precautions), staged.keep_pinned) == (["1.1.0"], ["ClusterExtension/app"])


def test_a_loss_in_a_channel_that_is_not_followed_does_not_count():
    two = catalog(package("app", "1.0.0", fast="1.0.0 2.0.0", props={"1.0.0": BOTH}))
    objects = [extension("app", "1.0.0", channels=["stable"])]
    staged = resolver.plan_platform({"4.18": [two], "4.19": [two]}, objects)
    assert (staged.precautions, staged.warnings) == ([], [])


def test_a_plan_warns_of_a_stored_version_as_explain_does():
    v2 = prop("gvk", {"group": "example.com", "version": "v2", "kind": "Widget"})
    app = catalog(package("app", "1.0.0 2.0.0", props={"1.0.0": BOTH[:1], "2.0.0": [v2]}))
    objects = flat([running("app", "1.0.0", BOTH[0]), crd("Widget", "v1")])
    assert codes(resolve(app, objects)) == ["stored-version error"]
    assert (
        "app 2.0.0 has only v2 of the CRD widgets.example.com, and the cluster stores v1. That hop "
        "fails until the objects are migrated, and the version is taken off the CRD's "
        "status.storedVersions."
    ) in resolver.plan([app], objects).warnings


# Reinstalling

WEB = package("web", "1.0.0 2.0.0")
STRANDING = catalog(package("db", "2.0.0"), WEB)
DB = running("db", "1.0.0")
BAD_GROUP = "fix the error bad-operator-group of OperatorGroup operators/default"
REINSTALL = [
    "delete Subscription db",
    "delete ClusterServiceVersion db.v1.0.0",
    "create Subscription db",
]
MANUAL = {"installPlanApproval": "Manual"}


def stranded(catalogs, *objects, **options):
    return next(p for p in resolve(catalogs, *objects, **options).problems if p.code == "stranded")


def test_a_reinstall_names_the_apis_that_it_drops():
    fewer = catalog(package("db", "2.0.0", every=BOTH[:1]))
    (fix,) = stranded(fewer, running("db", "1.0.0", *BOTH)).fixes
    dropped = (
        "2.0.0 does not provide Gadget (example.com), so those objects are left with no operator"
    )
    assert (fix.risk, fix.summary.endswith(dropped)) == ("downtime", True)
    today = catalog(package("db", "1.0.0", every=BOTH))
    plan = resolver.plan_platform({"4.16": [today], "4.17": [fewer]}, running("db", "1.0.0", *BOTH))
    assert plan.conflicts[0].fixes[0].summary.endswith(dropped)


def test_a_reinstall_that_drops_a_version_is_proven_only_with_its_crd():
    v2 = prop("gvk", {"group": "example.com", "version": "v2", "kind": "Widget"})
    renewed, objects = catalog(package("db", "2.0.0", every=[v2])), running("db", "1.0.0", BOTH[0])
    (fix,) = stranded(renewed, objects).fixes
    assert not fix.proven and "it does not provide Widget (example.com/v1), and OLM" in fix.summary
    assert [fix.proven for fix in stranded(renewed, objects, crd("Widget", "v2")).fixes] == [True]
    assert stranded(renewed, objects, crd("Widget", "v1")).fixes == []


GROUP = operator_group()
UNPACKING = [condition("BundleUnpacking", "True")]


@pytest.mark.parametrize(
    ("others", "first"),
    [
        ([run_by_olm("web", channel="stabel")], "fix the conflict of Subscription web"),
        (
            [serving("extra", state="TRANSIENT_FAILURE")],
            "fix the error catalog-down of CatalogSource olm/extra",
        ),
        (
            running("web", "2.0.0", conditions=olm_fails()),
            "fix the error olm-disagrees of Subscription operators/web",
        ),
        (
            [run_by_olm("web", plan="p"), install_plan("p", "web.v2.0.0", phase="Failed")],
            "fix the error install-failed of InstallPlan operators/p",
        ),
        (
            [run_by_olm("web", plan="p"), install_plan("p", "web.v2.0.0", phase="Installing")],
            "let the install for Subscription web finish",
        ),
        ([run_by_olm("web", conditions=UNPACKING)], "let the install for Subscription web finish"),
        (
            [*running("web", "1.0.0"), csv("web", "2.0.0", phase="Pending", replaces="1.0.0")],
            "let the upgrade to web.v2.0.0 finish",
        ),
        ([subscription("web", source="vendor")], "supply the catalog of Subscription web"),
        (
            [
                with_metadata(
                    GROUP, annotations={"operatorframework.io/bundle-unpack-timeout": "600"}
                )
            ],
            BAD_GROUP,
        ),
        (
            [with_status(operator_group(serviceAccountName="installer"), namespaces=[""])],
            BAD_GROUP,
        ),
        (
            [with_status(operator_group(selector={"matchLabels": {"a": "b"}}), lastUpdated=None)],
            BAD_GROUP,
        ),
        (
            [
                with_metadata(subscription("web"), annotations={"olm.generated-by": "gone"}),
                install_plan("old", "db.v1.0.0", phase="Complete"),
            ],
            "fix the error plan-missing of Subscription operators/web",
        ),
    ],
)
def test_no_reinstall_is_offered_while_olm_is_stopped(others, first):
    problem = stranded(STRANDING, DB, others)
    assert problem.fixes == []
    assert problem.message.endswith(
        f"a reinstall is not offered yet, because OLM might not bring the operator back; first {first}"
    )


def test_what_stops_another_namespace_does_not_count():
    elsewhere = run_by_olm("web", channel="stabel", namespace="other")
    assert list(map(edits_of, stranded(STRANDING, DB, elsewhere).fixes)) == [REINSTALL]


@pytest.mark.parametrize("ask", ["resolve", "plan", "platform"])
def test_no_conflict_gets_a_reinstall_while_olm_is_stopped(ask):
    ceiling = prop("maxOpenShiftVersion", "4.16")
    own = running("db", "1.0.0", ceiling, channel="stable" if ask == "platform" else "gone")
    healthy = [*own, cluster_version(("Completed", "4.16.0"))]

    def conflict(objects):
        if ask == "platform":
            return resolver.plan_platform(
                dict.fromkeys(["4.16", "4.17"], (STRANDING,)), objects
            ).conflicts[0]
        return getattr(resolver, ask)([STRANDING], objects, now=NOW).conflicts[0]

    assert REINSTALL in map(edits_of, conflict(healthy).fixes)
    stopped = conflict([*healthy, serving("extra", state="TRANSIENT_FAILURE")])
    assert REINSTALL not in map(edits_of, stopped.fixes)
    assert stopped.message.endswith("first fix the error catalog-down of CatalogSource olm/extra")


LIMIT = needs("web", "<2.0.0")
HOLDING_BACK = catalog(package("db", "2.0.0", every=[LIMIT]), WEB)
NEEDED = catalog(package("db", "2.0.0"), package("web", "1.0.0", every=[needs("db", ">=1.0.0")]))


@pytest.mark.parametrize(
    ("catalogs", "objects", "is_held"),
    [
        (STRANDING, [running("db", "1.0.0", **MANUAL), running("web", "1.0.0")], True),
        (
            STRANDING,
            [running("db", "1.0.0", **MANUAL), running("web", "1.0.0"), migrating("web.v1.0.0")],
            True,
        ),
        (
            STRANDING,
            [running("db", "1.0.0", **MANUAL), running("web", "1.0.0", source="vendor")],
            True,
        ),
        (HOLDING_BACK, [running("db", "1.0.0", LIMIT), running("web", "1.0.0")], True),
        (
            HOLDING_BACK,
            [running("db", "1.0.0", LIMIT), running("web", "1.0.0"), migrating("web.v1.0.0")],
            True,
        ),
        (NEEDED, [DB, running("web", "1.0.0", needs("db", ">=1.0.0"))], True),
        (STRANDING, [running("db", "1.0.0", **MANUAL), running("web", "2.0.0")], False),
        (STRANDING, [DB, running("web", "1.0.0")], False),
        (HOLDING_BACK, [running("db", "1.0.0", LIMIT), running("web", "1.0.0", **MANUAL)], False),
    ],
)
def test_a_reinstall_first_holds_what_olm_would_move_in_the_gap(catalogs, objects, is_held):
    (fix,) = stranded(catalogs, *objects).fixes
    assert edits_of(fix) == ["patch Subscription web"] * is_held + REINSTALL
    assert fix.edits[0].patch == ({"spec": MANUAL} if is_held else None)
    assert all(line.endswith(" &&") for line in fix.command.split("\n")[:-1])


def test_nothing_is_deleted_before_a_managed_neighbour_is_held_at_its_source():
    web, web_csv = running("web", "1.0.0")
    managed = with_metadata(web, annotations={"argocd.argoproj.io/tracking-id": "shop:x"})
    (fix,) = stranded(STRANDING, running("db", "1.0.0", **MANUAL), managed, web_csv).fixes
    assert is_commented_out(fix)
    assert fix.command.split("\n")[:2] == [
        '# in the Argo CD application shop, merge into the Subscription web: {"spec": {"installPlanApproval": "Manual"}}',
        "# only once that is in effect:",
    ]


def test_removing_the_only_manual_subscription_keeps_the_namespace_manual():
    objects = merge(run_by_olm("gone"), {"spec": MANUAL}), running("web", "1.0.0")
    (fix,) = resolve(STRANDING, *objects).conflicts[0].fixes
    assert edits_of(fix) == ["patch Subscription web", "delete Subscription gone"]
