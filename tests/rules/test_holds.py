"""Health as input, and the hand-over between two CSVs."""

import pytest

import resolver
from scenario import (
    UP,
    catalog,
    condition,
    csv,
    deployed,
    extension,
    installed,
    migrating,
    obj,
    operator,
    operator_group,
    outcome,
    package,
    resolve,
    subscription,
    workload,
)

APP = catalog(package("app", "1.0.0 2.0.0 3.0.0"))
CRD = "widgets.example.com"
FAIL_FORWARD = operator_group(upgradeStrategy="TechPreviewUnsafeFailForward")


def state(*objects):
    (selection,) = resolve(APP, *objects).selections
    return selection.reason or selection.action


@pytest.mark.parametrize(
    ("phase", "expected"),
    [
        ("Succeeded", "upgrade"),
        ("Failed", "Unhealthy"),
        ("Pending", "Progressing"),
        ("Unknown", "Progressing"),
        ("", "Progressing"),
    ],
)
def test_csv_phases(phase, expected):
    assert state(installed("app", "1.0.0", phase=phase)) == expected
    assert state(installed("app", "1.0.0", phase=phase, force=True)) == "upgrade"


def test_holds_have_an_order_and_are_told_at_the_head_too():
    assert state(installed("app", "3.0.0", phase="Failed"), migrating("app.v3.0.0")) == "Unhealthy"
    assert (
        state(installed("app", "3.0.0", phase="Pending"), migrating("app.v3.0.0"))
        == "NotUpgradeable"
    )
    assert (
        state(installed("app", "1.0.0", phase="Failed", force=True), migrating("app.v1.0.0"))
        == "NotUpgradeable"
    )


@pytest.mark.parametrize(
    ("override", "said", "seen", "generation", "expected"),
    [
        ("True", "False", "False", 0, "upgrade"),
        ("False", "True", "True", 1, "NotUpgradeable"),
        ("Unknown", None, None, 1, "NotUpgradeable"),
        (None, None, None, 1, "upgrade"),
        (None, "False", None, 1, "NotUpgradeable"),
        (None, False, None, 1, "NotUpgradeable"),
        (None, None, "False", 1, "NotUpgradeable"),
        (None, "True", "True", 0, "NotUpgradeable"),
        (None, "Unknown", "Unknown", 1, "upgrade"),
    ],
)
def test_operator_conditions(override, said, seen, generation, expected):
    def listed(status):
        return (
            []
            if status is None
            else [condition("Upgradeable", status, observedGeneration=generation)]
        )

    found = migrating("app.v1.0.0") | {
        "spec": {"overrides": listed(override), "conditions": listed(said)},
        "status": {"conditions": listed(seen)},
    }
    assert state(installed("app", "1.0.0"), found) == expected


def test_where_an_operator_condition_is_looked_up():
    here, elsewhere = migrating("app.v1.0.0"), migrating("app.v1.0.0", "other")
    assert state(installed("app", "1.0.0"), elsewhere) == "upgrade"
    assert state(extension("app", "1.0.0"), elsewhere) == "upgrade"
    assert state(extension("app", "1.0.0"), here) == "NotUpgradeable"
    assert state(operator("app"), deployed("app", "1.0.0"), elsewhere) == "NotUpgradeable"


def test_unreadable_evidence_is_never_leave_to_upgrade():
    assert (
        state(installed("app", "1.0.0"), migrating("app.v1.0.0") | {"spec": {"conditions": "no"}})
        == "ResolutionFailed"
    )


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (UP, "upgrade"),
        ([], "Progressing"),
        ([condition("Installed", "Unknown")], "Progressing"),
        ([condition("Installed", "False")], "Unhealthy"),
        ([*UP, condition("Healthy", "False")], "Unhealthy"),
        ([*UP, condition("HasValidBundle", "True", "UnpackPending")], "Progressing"),
        ([*UP, condition("Unpacked", "False", "Unpacking")], "Progressing"),
        ([*UP, condition("HasValidBundle", "False", "UnpackFailed")], "Unhealthy"),
    ],
)
def test_bundle_deployments(conditions, expected):
    assert state(operator("app"), deployed("app", "1.0.0", conditions)) == expected


def test_an_unobserved_generation_holds():
    deployment = deployed("app", "1.0.0")
    deployment["metadata"]["generation"] = 2
    assert state(operator("app"), deployment) == "Progressing"


@pytest.mark.parametrize(
    "objects",
    [
        installed("app", "1.0.0"),
        [operator("app"), deployed("app", "1.0.0")],
        [extension("app", "1.0.0")],
    ],
)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "upgrade"),
        ({"progress": "ReplicaSetUpdated", "available": False}, "Progressing"),
        ({"replicas": 2}, "Progressing"),
        ({"observedGeneration": 0}, "Progressing"),
        ({"progress": "ProgressDeadlineExceeded"}, "Unhealthy"),
        ({"available": False}, "Unhealthy"),
    ],
)
def test_owned_deployments(objects, options, expected):
    assert state(objects, workload(objects[-1], **options)) == expected


def test_a_deployment_of_another_owner_does_not_count():
    request, own = installed("app", "1.0.0")
    assert state(request, own, workload(csv("db", "1.0.0"), available=False)) == "upgrade"
    own["metadata"]["uid"] = "2"
    assert state(request, own, workload(own, available=False)) == "upgrade"


def test_a_rollout_excuses_healthy_false():
    deployment = deployed("app", "1.0.0", [*UP, condition("Healthy", "False")])
    assert (
        state(operator("app"), deployment, workload(deployment, "ReplicaSetUpdated", False))
        == "Progressing"
    )
    assert state(operator("app"), deployment, workload(deployment)) == "Unhealthy"


def crd(*values):
    notes = {
        f"operatorframework.io/installed-alongside-{n}": value for n, value in enumerate(values)
    }
    return obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", CRD, annotations=notes)


def hand_over(phase, named="2.0.0"):
    return [
        subscription("app", named),
        csv("app", "1.0.0", phase="Replacing"),
        csv("app", "2.0.0", phase=phase, replaces="1.0.0", owns=[CRD]),
    ]


@pytest.mark.parametrize(
    ("phase", "listed", "retired"),
    [
        ("Succeeded", [], True),
        ("Succeeded", ["operators/app.v1.0.0"], False),
        ("Succeeded", ["operators/app.v1.0.0", "operators/app.v2.0.0"], True),
        ("Succeeded", ["operators/app.v1.0.0", "other/app.v2.0.0"], False),
        ("Succeeded", ["other/app.v1.0.0", "operators/db.v1.0.0", "nonsense"], True),
        ("Installing", ["operators/app.v2.0.0"], False),
    ],
)
def test_the_outgoing_csv_is_retired_only_when_it_is_safe(phase, listed, retired):
    result = resolve(APP, hand_over(phase), crd(*listed))
    assert outcome(result) == ["app.v2.0.0 Progressing"]
    assert [edit.name for edit in result.retirements] == ["app.v1.0.0"] * retired
    assert (CRD in result.selections[0].message) == (phase == "Succeeded" and not retired)


def test_a_hand_over():
    assert outcome(resolve(APP, hand_over("Pending", named="1.0.0"))) == ["app.v2.0.0 Progressing"]
    assert state(hand_over("Pending"), migrating("app.v1.0.0")) == "NotUpgradeable"
    assert state(hand_over("Failed")) == "Unhealthy"
    assert state(hand_over("Failed"), FAIL_FORWARD) == "upgrade"
    assert state(hand_over("Pending"), FAIL_FORWARD) == "Progressing"
    assert state(hand_over("Failed"), FAIL_FORWARD, migrating("app.v2.0.0")) == "NotUpgradeable"


def test_after_failing_forward_the_whole_chain_is_retired():
    result = resolve(APP, hand_over("Failed"), csv("app", "3.0.0", replaces="2.0.0"), FAIL_FORWARD)
    assert (outcome(result), [edit.name for edit in result.retirements]) == (
        ["app.v3.0.0 Progressing"],
        ["app.v1.0.0", "app.v2.0.0"],
    )


def test_annotate_crd():
    before = crd("operators/app.v1.0.0", "operators/gone.v1", "team/app.v1.0.0")
    before["metadata"]["annotations"]["other"] = "kept"
    copied = csv("app", "1.0.0", namespace="team") | {"status": {"reason": "Copied"}}
    after = resolver.annotate_crd(
        before, csv("example", "1.14.0", namespace="default"), [csv("app", "1.0.0"), copied]
    )
    assert after["metadata"]["annotations"] == {
        "operatorframework.io/installed-alongside-0": "operators/app.v1.0.0",
        "operatorframework.io/installed-alongside-56412155fb66c0b": "default/example.v1.14.0",
        "other": "kept",
    }
    assert len(before["metadata"]["annotations"]) == 4


def test_a_csv_is_retired_only_in_the_namespaces_where_that_is_safe():
    def namespace(name, phase):
        return [
            *installed("app", "1.0.0", namespace=name),
            csv("app", "2.0.0", replaces="1.0.0", phase=phase, namespace=name),
        ]

    result = resolve(APP, namespace("done", "Succeeded"), namespace("busy", "Installing"))
    assert [(e.op, e.namespace, e.name) for e in result.retirements] == [
        ("delete", "done", "app.v1.0.0")
    ]
    result = resolve(APP, namespace("done", "Succeeded"), namespace("busy", "Succeeded"))
    assert [edit.namespace for edit in result.retirements] == ["busy", "done"]


def test_evidence_without_a_kind_is_refused_unless_its_list_has_one():
    objects = installed("app", "1.0.0")
    failing = workload(objects[1], "ProgressDeadlineExceeded")
    del failing["kind"], failing["apiVersion"]
    with pytest.raises(resolver.InputError, match=r"objects\[2\]: kind is missing from manager"):
        resolve(APP, objects, failing)
    listed = {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [failing]}
    assert outcome(resolve(APP, objects, listed)) == ["app.v1.0.0 Unhealthy"]
