"""``--apply``, ACM's policies, and objects that something manages."""

import json
from pathlib import Path

import pytest

import resolver
from gitops import BLOBS, LAST_APPLIED, configuration, operator_policy, policy
from images import catalog_image, serving_image, web_server
from repositories import write
from running import install_modes, olm_fails, running, serving, with_metadata
from scenario import (
    OLM,
    catalog,
    condition,
    extension,
    merge,
    obj,
    operator_group,
    package,
    subscription,
)


def test_a_manifest_wins_over_the_live_copy_and_keeps_its_status(applying):
    live = [with_metadata(one, resourceVersion="99") for one in running("db", "1.0.0")]
    status, out, _ = applying(live, subscription("db", channel="fast"))
    assert status == 0
    assert out.startswith(
        "What changes in the answer:\n"
        "  OPERATOR         WHEN    ANSWER\n"
        "  db in operators  before  keep 1.0.0 (UpToDate), channel stable\n"
        "                   after   upgrade 1.0.0 -> 2.0.0, channel fast\n"
        "  db in operators  before  warning (channel-behind): db 1.0.0 is the last of channel stable, but channel fast goes on to 2.0.0\n"
        "                   after   gone\n"
        "\n"
        "PACKAGE"
    )


@pytest.mark.parametrize("command", ["resolve", "explain", "plan"])
def test_a_manifest_that_breaks_the_cluster_fails_the_gate(applying, command):
    live = running("db", "1.0.0")
    status, out, _ = applying(
        live, subscription("db", channel="fats"), "-o", "markdown", command=command
    )
    assert status == 1
    assert "\n#### What changes in the answer\n\n| Operator | When | Answer |\n" in out
    assert "| conflict: db cannot be resolved, and stays at 1.0.0 |" in out
    assert applying(live, subscription("db"), command=command)[1].startswith("No answer changes.\n")


def test_a_plan_shows_how_its_end_changes(changes):
    manifests = [subscription("db", channel="fast"), subscription("queue")]
    assert changes(running("db", "1.0.0"), manifests, command="plan") == [
        ("db", "in the end 1.0.0, channel stable", "in the end 2.0.0, channel fast"),
        ("queue", None, "in the end 1.0.0"),
    ]


def test_a_manifest_that_ends_a_conflict_passes_although_olm_still_reports_it(applying):
    live = running("db", "1.0.0", channel="gone", conditions=olm_fails())
    assert applying(live, subscription("db"), command="explain")[0] == 0
    unexplained = running("db", "1.0.0", conditions=olm_fails())
    out = applying(unexplained, subscription("db", channel="fast"), command="explain")[1]
    assert "; db is stuck." in out.partition("Already wrong: 1 error")[2]


def test_a_field_goes_only_if_the_last_apply_had_it(bare, changes):
    live = subscription("db", startingCSV="db.v0.1.0", config={"env": [{"value": "secret"}]})
    assert changes([live], subscription("db")) == []
    noted = with_metadata(live, annotations={LAST_APPLIED: json.dumps(live)})
    expected = [("db", "conflict: db cannot be installed", "install 1.0.0")]
    assert changes([noted], subscription("db")) == expected
    bare("snapshot", "-c", "main=catalog.yaml", "-f", "live.yaml", "--write", "saved.json")
    assert "secret" not in Path("saved.json").read_text()
    assert bare("resolve", "-f", "saved.json", "--apply", "pr")[0] == 0


def test_a_cluster_extension_is_applied_too(changes):
    well = [
        condition("Installed", "True", "Succeeded", observedGeneration=1),
        condition("Progressing", "True", "Succeeded", observedGeneration=1),
    ]
    live = extension("db", "1.0.0", version="1.0.0", conditions=well)
    assert changes([live], extension("db", version="2.x")) == [
        ("db", "keep 1.0.0 (Pinned), channel stable", "upgrade 1.0.0 -> 2.0.0, channel fast")
    ]


def test_a_new_image_of_a_catalog_is_pulled_or_warned_of(bare, applying):
    with web_server(serving_image(catalog_image(package("db", fast="1.0.0")))) as (host, _):
        live = [*running("db", "1.0.0"), merge(serving(), {"spec": {"image": f"{host}/old:1"}})]
        manifest = obj(OLM, "CatalogSource", "main", "olm", {"image": f"{host}/index:latest"})
        status, out, _ = applying(live, manifest)
        assert status == 1
        assert "/index:latest, which was not read" in out
        bare("snapshot", "-c", "main=catalog.yaml", "-f", "live.yaml", "--write", "saved.json")
        status, out, _ = bare("resolve", "-f", "saved.json", "--apply", "pr", "--fetch")
    assert status == 1
    assert "db has no channel stable, only fast" in out


def test_what_could_not_be_tried_is_told(bare, applying):
    write(Path("pr/kustomization.yaml"), {"namespace": "operators", "resources": ["a.yaml"]})
    elsewhere = subscription("queue", namespace="other")
    warnings = applying(running("db", "1.0.0"), elsewhere, "-n", "operators")[2]
    assert "A kustomization was not built" in warnings
    assert "Subscription/other/queue was not looked at" in warnings
    Path("empty.yaml").touch()
    assert bare("resolve", "-f", "live.yaml", "--apply", "empty.yaml")[0] == 2


def test_no_fix_can_be_run_on_a_cluster_that_the_manifests_have_not_reached(applying):
    live = [*running("db", "1.0.0"), operator_group("own")]
    result = json.loads(applying(live, operator_group("added"), "-o", "json")[1])
    assert [fix["command"] for fix in result["conflicts"][0]["fixes"]][:2] == [
        "# leave the OperatorGroup added out of the manifests",
        "# only once the manifests are applied: kubectl -n operators delete operatorgroups.operators.coreos.com own",
    ]


def test_an_operator_group_that_a_running_operator_does_not_support_is_an_error(applying):
    request, csv = running("db", "1.0.0")
    live = [
        request,
        merge(csv, {"spec": {"installModes": install_modes("AllNamespaces")}}),
        operator_group(),
    ]
    status, out, _ = applying(
        live, operator_group(targetNamespaces=["operators"]), command="explain"
    )
    assert status == 1
    assert "OperatorGroup default calls for OwnNamespace" in out
    assert applying(live, operator_group(upgradeStrategy="Default"), command="explain")[0] == 0


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"kind": "Subscripton"}, 1),
        ({"apiVersion": "operator.coreos.com/v1alpha1"}, 1),
        ({"kind": "Template"}, 1),
        ({"apiVersion": "messaging.knative.dev/v1"}, 0),
        ({"kind": "ConfigMap"}, 0),
    ],
)
def test_a_manifest_that_looks_like_ours_is_not_dropped_in_silence(applying, change, status):
    manifests = [subscription("queue"), subscription("db") | change]
    assert applying([operator_group()], manifests, "--fail-on", "warning")[0] == status


# Policies


def outcome(objects, **options):
    result = resolver.resolve(
        [catalog(package("other", "1.0.0"), name="first"), catalog(BLOBS)], objects, **options
    )
    return [(s.namespace, s.bundle) for s in result.selections], result


@pytest.mark.parametrize(
    "wrapped",
    [
        configuration(subscription("queue")),
        policy(configuration(subscription("queue") | {"status": {"installedCSV": "queue.v0.1.0"}})),
        policy(operator_policy(name="queue", namespace="operators")),
        configuration(
            subscription("queue", namespace=None), namespaceSelector={"include": ["operators"]}
        ),
        configuration(
            **{"object-templates-raw": json.dumps([{"objectDefinition": subscription("queue")}])}
        ),
    ],
)
def test_a_subscription_inside_a_policy_is_read_everywhere(tmp_path, wrapped):
    long_list = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [wrapped, {"kind": "ConfigMap", "data": "x" * 2**21}],
    }
    for objects in ([wrapped], resolver.load_objects(write(tmp_path / "list.yaml", long_list))):
        selections, result = outcome(objects)
        assert selections == [("operators", "queue.v1.0.0")]
        assert (result.selections[0].action, result.warnings) == ("install", [])


@pytest.mark.parametrize(
    ("wrapped", "cause"),
    [
        (configuration(subscription("db", channel="{{hub .channel hub}}")), "it has a template"),
        (
            configuration(**{"object-templates-raw": "{{ range }}\n- kind: Subscription\n"}),
            "it has a template",
        ),
        (configuration(subscription("db", namespace=None)), "is left to a selector"),
        (configuration(subscription("db"), compliance="mustnothave"), "a removal is not tried"),
    ],
)
def test_what_a_policy_leaves_open_is_warned_of(applying, wrapped, cause):
    selections, result = outcome([wrapped])
    assert selections == []
    assert any(cause in warning for warning in result.warnings)
    assert applying([subscription("queue")], wrapped, "--fail-on", "warning")[0] == 1


def test_a_disabled_policy_and_a_mere_check_ask_for_nothing():
    check = {key: value for key, value in running("db", "1.0.0")[0].items() if key != "spec"}
    assert (
        outcome([policy(configuration(subscription("db")), disabled=True), configuration(check)])[0]
        == []
    )


def test_an_operator_policy_brings_its_operator_group():
    objects = [serving(), operator_policy(name="queue", namespace="new")]
    assert outcome(objects, complete=True)[1].problems == []


def test_a_policy_merges_or_replaces(changes):
    live = [subscription("db", startingCSV="db.v0.1.0")]
    assert changes(live, configuration(subscription("db"))) == []
    assert changes(live, configuration(subscription("db"), compliance="mustonlyhave")) != []


def test_a_wrong_field_inside_a_policy_names_its_line(bare):
    path = write(Path("policy.yaml"), policy(configuration(subscription("db", channel=4.1))))
    line = next(n for n, text in enumerate(path.read_text().split("\n"), 1) if "channel" in text)
    assert f"policy.yaml: line {line}: " in bare("resolve", "-f", path)[2]
    write(path, policy() | {"kind": "policy"})
    assert "did you mean 'Policy'?" in bare("resolve", "-f", path)[2]


# Managed objects

WRONG = subscription("queue", channel="stabel")


@pytest.mark.parametrize(
    ("objects", "source"),
    [
        (
            [
                with_metadata(
                    WRONG,
                    annotations={
                        "argocd.argoproj.io/tracking-id": "ops:g/Subscription:operators/queue"
                    },
                )
            ],
            "the Argo CD application ops",
        ),
        (
            [with_metadata(WRONG, labels={"argocd.argoproj.io/instance": "ops"})],
            "the Argo CD application ops",
        ),
        (
            [policy(configuration(WRONG)), with_metadata(WRONG, resourceVersion="7")],
            "the Policy outer",
        ),
    ],
)
def test_a_fix_for_a_managed_object_says_to_change_the_source(objects, source):
    result = outcome([*objects, operator_group()])[1]
    fix = result.conflicts[0].fixes[0]
    assert fix.summary == (
        f"correct the channel of the Subscription queue to stable; change the source ({source}), or this will be undone"
    )
    assert (
        fix.command
        == f'# in {source}, merge into the Subscription queue: {{"spec": {{"channel": "stable"}}}}'
    )
    assert (fix.edits[0].patch, result.warnings) == ({"spec": {"channel": "stable"}}, [])


def test_a_fix_for_an_operator_policy_names_its_own_field():
    notes = {"operatorpolicy.policy.open-cluster-management.io/managed": "own"}
    written = operator_policy(name="queue", namespace="operators", channel="stabel")
    for one in (with_metadata(WRONG, annotations=notes), written):
        assert outcome([one])[1].conflicts[0].fixes[0].command == (
            '# in the OperatorPolicy own, merge into it: {"spec": {"subscription": {"channel": "stable"}}}'
        )


def test_the_instance_label_alone_is_only_a_hint():
    labels = {"app.kubernetes.io/instance": "ops"}
    fix = outcome([with_metadata(WRONG, labels=labels)])[1].conflicts[0].fixes[0]
    assert "if its source is the Argo CD application ops" in fix.summary
    assert fix.command.startswith("kubectl")
    helm = with_metadata(WRONG, labels=labels | {"app.kubernetes.io/managed-by": "Helm"})
    assert "Argo" not in outcome([helm])[1].conflicts[0].fixes[0].summary
