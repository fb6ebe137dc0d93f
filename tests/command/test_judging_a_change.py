"""``--apply`` fails on what is new or worse, applies as the cluster would, and prunes."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

import resolver
from catalog_service import catalog_service, from_blobs
from gitops import BLOBS, LAST_APPLIED, configuration, operator_policy
from repositories import write
from resolver.kube.objects.schemas import SPECS
from running import install_modes, olm_fails, running, serving, with_metadata
from scenario import (
    SHARED,
    catalog,
    cluster_catalog,
    condition,
    extension,
    merge,
    needs_shared,
    obj,
    operator_group,
    package,
    prop,
    provides,
    subscription,
)

WELL = [
    condition(kind, "True", "Succeeded", observedGeneration=1)
    for kind in ("Installed", "Progressing")
]
BROKEN = [
    *running("queue", "1.0.0", channel="gone", namespace="old", conditions=olm_fails()),
    *running("lost", "1.0.0", namespace="older"),
]
DB = running("db", "1.0.0")


def as_last_applied(one):
    return with_metadata(one, annotations={LAST_APPLIED: json.dumps(one)})


def with_spec(one, **spec):
    return merge(one, {"spec": spec})


@pytest.fixture
def findings(applying):
    """The exit status, and the severity and code of each finding."""

    def run(*arguments, command="explain"):
        status, out, _ = applying(*arguments, "-o", "json", command=command)
        return status, [
            f"{one['severity']} {one['code']}" for one in json.loads(out)["gate"]["findings"]
        ]

    return run


def based_on(*manifests):
    return "--apply-base", write(Path("old/a.yaml"), *manifests)


def spec_after(live, manifest, **options):
    cluster = resolver.load_cluster([live], catalogs=catalog(BLOBS)).apply([manifest], **options)
    return cluster.objects[0]["spec"]


# What counts


@pytest.mark.parametrize("command", ["resolve", "explain", "plan"])
def test_what_was_already_wrong_is_one_line_and_fails_nothing(applying, command):
    harmless = [subscription("db", config={"nodeSelector": {"a": "b"}}), BROKEN[0]]
    arguments = [*DB, *BROKEN], harmless, "--fail-on", "warning"
    status, out, err = applying(*arguments, command=command)
    lines = list(filter(None, out.splitlines()))
    assert (status, err, lines[0], lines[2:]) == (
        0,
        "",
        "No answer changes.",
        ["The manifests make nothing worse."],
    )
    assert lines[1].startswith("Already wrong: 2 conflicts and ")
    assert lines[1].endswith("; queue and lost are stuck. -o wide has it all.")
    assert "queue has no channel gone" in applying(*arguments, "-o", "wide", command=command)[1]
    assert len(applying(*arguments, "-o", "markdown", command=command)[1].splitlines()) == 5


def test_a_new_conflict_is_shown_without_the_old_ones(applying):
    status, out, _ = applying([*DB, *BROKEN], subscription("db", channel="fats"), command="explain")
    assert (status, "db has no channel fats" in out, "channel gone" in out) == (1, True, False)


def test_the_whole_change_is_judged_although_one_package_is_named(applying):
    live = [*DB, *running("queue", "1.0.0", namespace="other")]
    assert applying(live, subscription("db", channel="fats"), "queue", command="explain")[0] == 1


def test_a_broken_request_that_is_changed_and_still_broken_fails(findings):
    assert findings(BROKEN, subscription("queue", channel="went", namespace="old"))[0] == 1
    assert findings(BROKEN, subscription("queue", namespace="old")) == (0, [])


def test_a_change_that_cannot_be_checked_does_not_pass(findings):
    live = running("db", "1.0.0", source="unseen")
    assert findings(live, subscription("db", source="unseen", channel="fast")) == (
        1,
        ["error conflict"],
    )
    assert findings(live, subscription("db", source="unseen")) == (0, [])


def test_a_second_operator_group_is_worse_even_where_all_is_in_conflict(findings):
    live = [*BROKEN[:2], operator_group(namespace="old")]
    assert findings(live, operator_group("second", "old"))[0] == 1


@pytest.mark.parametrize("command", ["resolve", "explain", "plan"])
def test_a_new_stranding_fails(bare, command):
    write(Path("c.yaml"), package("db", "1.0.0", far="3.0.0"))
    write(Path("pr.yaml"), subscription("db", channel="far"))
    arguments = command, "-c", "c.yaml", "--apply", "pr.yaml", "-f"
    assert bare(*arguments, write(Path("live.yaml"), DB))[0] == 1
    assert bare(*arguments, "live.yaml", "--ignore", "stranded")[0] == 0
    assert bare(*arguments, write(Path("live.yaml"), running("db", "1.0.0", channel="far")))[0] == 0


@pytest.mark.parametrize("command", ["resolve", "plan"])
def test_a_new_error_fails_every_command(findings, command):
    live = [DB[0], with_spec(DB[1], installModes=install_modes("AllNamespaces")), operator_group()]
    status, found = findings(live, operator_group(targetNamespaces=["operators"]), command=command)
    assert (status, found[0]) == (1, "error unhealthy")


@pytest.mark.parametrize("approval", ["Automatic", "manual", None])
def test_a_lost_manual_approval_fails(applying, approval):
    request, csv = running("db", "1.0.0", installPlanApproval="Manual")
    arguments = [as_last_applied(request), csv], subscription("db", installPlanApproval=approval)
    status, out, _ = applying(*arguments)
    assert (status, "No answer changes" in out) == (1, False)
    assert "Error (approval-dropped): Subscription/operators/db no longer waits for approval" in out
    assert applying(*arguments, "--ignore", "approval-dropped:db")[0] == 0


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("1.0.0", None, 1),
        ("1.0.0", ">=1.0.0", 1),
        ("<2.0.0", "*", 1),
        ("1.0.0", "2.0.0", 0),
        (">=1.0.0", None, 0),
    ],
)
def test_a_lost_pin_fails_and_a_moved_one_does_not(findings, old, new, status):
    live = as_last_applied(extension("db", "1.0.0", version=old, conditions=WELL))
    assert findings([live], extension("db", version=new)) == (
        status,
        ["error pin-dropped"] * status,
    )


def test_a_catalog_that_could_not_be_tried_fails(findings):
    extra = with_spec(serving("extra", "operators"), address="127.0.0.1:1")
    assert findings([*DB, serving()], extra, "--fetch") == (1, ["error catalog-not-supplied"])
    assert findings([*DB, serving(), extra], extra, "--fetch") == (0, [])
    moved = with_spec(serving(), address="127.0.0.1:1")
    assert findings([*DB, serving()], moved) == (1, ["error image-not-read"])
    assert findings([*DB, serving()], moved, "--fetch") == (1, ["error image-not-read"])


def test_a_changed_address_is_read(changes):
    with catalog_service(from_blobs(package("db", "1.0.0 1.5.0"))) as (port, _):
        moved = with_spec(serving(), address=f"127.0.0.1:{port}")
        found = changes([*DB, serving()], moved, "--fetch")
    assert found[0] == ("db", "keep 1.0.0 (UpToDate)", "upgrade 1.0.0 -> 1.5.0")


def test_a_starting_csv_without_effect_is_said_to_have_none(applying, findings):
    bumped = subscription("db", startingCSV="db.v2.0.0")
    status, _, err = applying(DB, bumped)
    assert status == 0
    assert "The startingCSV db.v2.0.0 of Subscription/operators/db will have no effect" in err
    assert findings(running("db", "1.0.0", startingCSV="db.v2.0.0"), bumped) == (0, [])
    assert findings([operator_group()], subscription("db", startingCSV="db.v1.0.0"))[0] == 0


def test_annotations_point_at_the_changed_line_from_the_root_of_the_repository(bare, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    path = write(Path("prod/pr.yaml"), operator_group(), subscription("db", channel="fats"))
    line = path.read_text().splitlines().index("  channel: fats") + 1
    write(Path("prod/c.yaml"), BLOBS), write(Path("prod/live.yaml"), DB)
    monkeypatch.chdir("prod")
    arguments = "explain", "-c", "main=c.yaml", "-f", "live.yaml", "--apply", "pr.yaml", "-o"
    status, out, _ = bare(*arguments, "github")
    assert status == 1
    assert out.startswith(f"::error file=prod/pr.yaml,line={line},title=conflict::db cannot be")
    [run] = json.loads(bare(*arguments, "sarif")[1])["runs"]
    [result], [rule] = run["results"], run["tool"]["driver"]["rules"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "prod/pr.yaml"},
        "region": {"startLine": line},
    }
    assert (result["ruleId"], rule["id"], result["level"]) == ("conflict", "conflict", "error")
    assert bare("explain", "-f", "live.yaml", "-o", "sarif")[0] == 2


# As the cluster would


def write_of(manager, operation, *keys):
    fields = {"f:spec": {f"f:{key}": {} for key in keys}}
    return {"manager": manager, "operation": operation, "fieldsV1": fields}


ALWAYS = ("name", "source", "sourceNamespace")
MANUAL = subscription("db", installPlanApproval="Manual")


@pytest.mark.parametrize(
    ("writes", "stays"),
    [
        ([write_of("kustomize-controller", "Apply", *ALWAYS, "installPlanApproval")], False),
        ([write_of("helm", "Update", *ALWAYS, "installPlanApproval")], False),
        ([write_of("kubectl-create", "Update", *ALWAYS, "installPlanApproval")], True),
        (
            [write_of("flux", "Apply", *ALWAYS), write_of("other", "Apply", "installPlanApproval")],
            True,
        ),
        (
            [
                write_of("flux", "Apply", *ALWAYS, "installPlanApproval"),
                write_of("other", "Apply", "installPlanApproval"),
            ],
            True,
        ),
    ],
)
def test_a_field_goes_if_only_its_applier_owns_it_and_a_snapshot_knows_that(
    tmp_path, writes, stays
):
    live = with_metadata(MANUAL, managedFields=writes)
    assert ("installPlanApproval" in spec_after(live, subscription("db"))) == stays
    resolver.snapshot(resolver.load_cluster([live], catalogs=catalog(BLOBS)), tmp_path / "s.json")
    saved = resolver.load_cluster(tmp_path / "s.json").apply([subscription("db")])
    assert resolver.resolve(saved).fails() != stays


def test_without_a_record_a_managed_object_loses_what_its_manifest_lacks(findings):
    live = [with_metadata(MANUAL, labels={"kustomize.toolkit.fluxcd.io/name": "ops"})]
    assert findings(live, subscription("db")) == (
        1,
        ["error approval-dropped", "warning objects-missing"],
    )
    assert findings(live, subscription("db"), *based_on(subscription("db"))) == (0, [])
    assert findings([MANUAL], subscription("db"), *based_on(MANUAL)) == (
        1,
        ["error approval-dropped"],
    )


def test_unknown_and_immutable_fields_are_warned_of(applying):
    live = [extension("db", "1.0.0", conditions=WELL)]
    err = applying(live, extension("db", verison="1.0.0"))[2]
    assert "spec.source.catalog.verison is not a known field (did you mean version?)" in err
    status, _, err = applying(
        live, with_spec(extension("db"), namespace="other"), "--fail-on", "warning"
    )
    assert (status, "spec.namespace is immutable" in err) == (1, True)


def test_a_slip_that_the_base_has_too_is_not_new(findings):
    slip = subscription("db", chanel="fast")
    assert findings(DB, slip) == (0, ["warning unknown-field"])
    assert findings(DB, slip, *based_on(slip)) == (0, [])


@needs_shared
@pytest.mark.parametrize("kind", sorted(SPECS.keys() - {"OperatorPolicy"}))
def test_every_field_of_upstreams_crds_is_known(kind):
    def missing(schema, shape):
        for key, inner in schema.get("properties", {}).items() if shape else ():
            yield from missing(inner, shape[key]) if key in shape else [key]

    [path] = (SHARED / "crds").glob(f"*_{kind.lower()}s.yaml")
    [version, *_] = yaml.load(path.read_text(), yaml.CSafeLoader)["spec"]["versions"]
    spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
    assert spec["properties"] and list(missing(spec, SPECS[kind])) == []


def test_a_manifest_without_a_namespace_is_not_taken_for_a_new_object_in_silence(applying):
    assert (
        "If it is the one in operators, say so with -n"
        in applying(DB, subscription("db", namespace=None))[2]
    )


# Pruning


@pytest.mark.parametrize("flags", [(), ("--complete",)])
def test_pruning_a_catalog_in_use_fails(applying, flags):
    kept = [subscription("db"), operator_group()]
    live = [*DB, serving(), operator_group()]
    assert applying(live, kept, *flags)[0] == 0
    status, out, _ = applying(live, kept, *based_on(kept, serving()), *flags)
    assert (status, "there is no catalog main" in out) == (1, True)


def test_pruning_a_cluster_catalog_in_use_fails(findings):
    live = [extension("db", "1.0.0", conditions=WELL), cluster_catalog("main")]
    assert (
        findings(live, extension("db"), *based_on(extension("db"), cluster_catalog("main")))[0] == 1
    )


@pytest.mark.parametrize(
    ("pruned", "expected"),
    [
        (operator_group(), "error unhealthy"),
        (obj("v1", "Namespace", "operators"), "error data-pruned"),
        (extension("queue"), "error data-pruned"),
        (subscription("queue", installPlanApproval="Manual"), "error approval-dropped"),
    ],
)
def test_pruning_what_is_needed_fails(findings, pruned, expected):
    other = subscription("db", namespace="other")
    status, found = findings([*DB, pruned], other, *based_on(other, pruned))
    assert (status, found[0]) == (1, expected)


def test_pruning_a_subscription_leaves_its_operator(applying):
    status, out, err = applying(DB, subscription("queue"), *based_on(subscription("db")))
    assert (status, "keep 1.0.0 (Unmanaged)" in out) == (0, True)
    assert "That uninstalls nothing: db.v1.0.0 goes on running" in err


@pytest.mark.parametrize(
    "base",
    [
        with_metadata(serving(), annotations={"argocd.argoproj.io/sync-options": "Prune=false"}),
        with_metadata(serving(), labels={"kustomize.toolkit.fluxcd.io/prune": "disabled"}),
        configuration(serving()),
    ],
)
def test_what_its_manager_would_leave_is_not_pruned(findings, base):
    assert findings([*DB, serving()], subscription("db"), *based_on(base)) == (0, [])


def test_only_an_empty_folder_prunes_everything(bare):
    write(Path("c.yaml"), BLOBS), Path("none").mkdir(), Path("failed.yaml").touch()
    arguments = "explain", "-c", "c.yaml", *based_on(extension("db"))
    assert [bare(*arguments, "--apply", new)[0] for new in ("none", "failed.yaml")] == [1, 2]
    assert "--apply-base needs --apply" in bare(*arguments, "db")[2]


# ACM


def test_musthave_joins_lists():
    live, wanted = (operator_group(targetNamespaces=[name]) for name in ("apps", "shop"))
    assert spec_after(live, configuration(wanted))["targetNamespaces"] == ["shop", "apps"]
    replacing = configuration(wanted, compliance="mustonlyhave")
    assert spec_after(live, replacing)["targetNamespaces"] == ["shop"]


def test_an_operator_policy_without_a_channel_means_the_default():
    own = operator_policy(name="db", namespace="operators")
    assert spec_after(subscription("db", channel="fast"), own)["channel"] == "stable"


@pytest.mark.parametrize("slip", [{"installPlanApproval": "Manual"}, {"chanel": "fast"}])
def test_an_invalid_operator_policy_fails(findings, slip):
    own = operator_policy(name="db", namespace="operators", **slip)
    assert findings(DB, own) == (1, ["error acm-invalid"])


def test_an_operator_policy_creates_no_second_operator_group(findings):
    def naming_a_group(name):
        return with_spec(
            operator_policy(name=name, namespace="operators"), operatorGroup={"name": "own"}
        )

    live = [*DB, operator_group()]
    assert findings(live, naming_a_group("db")) == (0, ["warning no-effect"])
    assert findings(live, naming_a_group("queue")) == (1, ["error acm-invalid"])
    assert resolver.resolve([catalog(BLOBS)], [*live, naming_a_group("db")]).resolved


def test_an_operator_policy_without_a_namespace_takes_the_suggested_one(tmp_path):
    suggestion = prop(
        "csv.metadata", {"annotations": {"operatorframework.io/suggested-namespace": "data"}}
    )
    path = write(tmp_path / "c.yaml", package("db", "1.0.0", every=[suggestion]))
    for _ in ("parsed", "cached"):
        cluster = resolver.load_cluster(catalogs={"main": path})
        result = resolver.resolve(cluster.apply([operator_policy(name="db")]))
        assert ([s.namespace for s in result.selections], result.gate.findings) == (["data"], [])


@pytest.mark.parametrize(
    ("versions", "hops"),
    [("1.0.0", []), ("1.1.0 1.2.0", ["1.1.0", "1.2.0"]), ("1.1.0 1.3.0", ["1.1.0"])],
)
def test_a_plan_stops_at_the_versions_of_an_operator_policy(versions, hops):
    own = operator_policy(name="db", namespace="operators", channel="stable")
    objects = [*DB, with_spec(own, versions=[f"db.v{version}" for version in versions.split()])]
    plan = resolver.plan([catalog(package("db", "1.0.0 1.1.0 1.2.0 1.3.0"))], objects)
    assert [move.version for [move] in plan.steps] == hops
    assert (
        "is not approved: the versions of the OperatorPolicy own are" in plan.selections[0].message
    )


def test_the_versions_of_an_unchanged_policy_are_no_change(changes):
    def allowing(*versions):
        own = operator_policy(name="db", namespace="operators", channel="fast")
        return with_spec(own, versions=[f"db.v{version}" for version in versions])

    live, base = running("db", "1.0.0", channel="fast"), based_on(allowing("1.0.0"))
    assert changes(live, allowing("1.0.0"), *base) == []
    assert changes(live, allowing("2.0.0"), *base) == [
        ("db", "keep 1.0.0 (Blocked)", "upgrade 1.0.0 -> 2.0.0")
    ]


def test_a_slip_in_the_spec_of_an_operator_policy_is_told(findings):
    own = operator_policy(name="db", namespace="operators")
    assert findings(DB, with_spec(own, version=["db.v1.0.0"])) == (0, ["warning unknown-field"])
    assert findings(DB, with_spec(own, upgradeApproval="Manual")) == (1, ["error acm-invalid"])


def test_a_change_in_what_cannot_be_tried_is_new_and_prunes_nothing(findings):
    def templated(**wanted):
        return configuration(
            extension("db", version="{{hub .v hub}}", **wanted), pruneObjectBehavior="DeleteAll"
        )

    live = [extension("db", "1.0.0", conditions=WELL)]
    assert findings(live, templated(), *based_on(templated())) == (0, [])
    assert findings(live, templated(channels=["nope"]), *based_on(templated())) == (
        0,
        ["warning acm-policy"],
    )
    plain = configuration(extension("db"), pruneObjectBehavior="DeleteAll")
    assert findings(live, templated(), *based_on(plain)) == (0, ["warning acm-policy"])
    assert findings(live, subscription("queue"), *based_on(plain))[1][0] == "error data-pruned"


def test_drift_is_not_blamed_on_a_change_of_something_else(findings):
    live, unchanged = (
        running("db", "1.0.0", installPlanApproval="Manual"),
        subscription("db", installPlanApproval="Automatic"),
    )
    assert findings(live, [unchanged, subscription("queue")], *based_on(unchanged)) == (0, [])


def test_manifests_that_leave_a_namespace_without_an_operator_group_fail(findings):
    expected = (1, ["error no-operator-group"])
    base = based_on(subscription("queue"), operator_group())
    assert findings([subscription("queue")], subscription("queue"), *base) == expected
    assert (
        findings(
            [serving()], subscription("queue"), *based_on(subscription("queue"), operator_group())
        )
        == expected
    )
    assert (
        findings(
            [serving()], [obj("v1", "Namespace", "new"), subscription("queue", namespace="new")]
        )
        == expected
    )
    assert findings(DB, [obj("v1", "Namespace", "operators"), subscription("queue")]) == (0, [])


def test_a_missing_field_and_a_lower_channel_are_warnings(findings):
    assert findings(DB, subscription("queue", sourceNamespace=None)) == (
        0,
        ["warning missing-field"],
    )
    status, found = findings(running("db", "2.0.0", channel="fast"), subscription("db"))
    assert (status, "warning no-effect" in found) == (0, True)


def test_a_loss_of_other_data_is_new():
    apis = {
        "1.0.0": [provides("A"), provides("B")],
        "2.0.0": [provides("A")],
        "3.0.0": [provides("B")],
    }
    main = catalog(package("db", "1.0.0 2.0.0 3.0.0,skips=1.0.0", props=apis))
    live = resolver.load_cluster(
        [extension("db", "1.0.0", version="2.0.0", conditions=WELL)], catalogs=main
    )
    assert resolver.resolve(live).fails("data-loss")
    assert not resolver.resolve(live.apply([extension("db", version="2.x")])).fails()
    assert resolver.resolve(live.apply([extension("db", version="3.0.0")])).fails()
