"""``load_cluster``, and the library's side of each command."""

import dataclasses
import json
import pickle
import subprocess
import sys

import pytest

import resolver
from resolver.cli.main import main
from running import install_plan, running, with_metadata
from scenario import (
    NOW,
    ROOT,
    catalog,
    extension,
    flat,
    installed,
    machine,
    needs,
    os_image,
    package,
    provides,
    subscription,
)

DEMO = ROOT / "examples" / "demo"
APP = catalog(package("app", "1.9.0 1.10.0 2.0.0", fast="3.0.0<1.9.0"))


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.chdir(DEMO)
    return resolver.load_cluster("cluster.yaml", catalogs=["main=catalog.yaml"], now=NOW)


def ends(plan):
    return [one.bundle for one in plan.selections]


@pytest.mark.parametrize(
    ("arguments", "call"),
    [
        ("resolve", resolver.resolve),
        ("resolve blog@1.0.0", lambda c: resolver.resolve(c.subscribe("blog", "1.0.0"))),
        ("explain shop", lambda c: resolver.resolve(c, only="shop")),
        ("resolve --apply pull-request.yaml", lambda c: resolver.resolve(c.apply("pull-request.yaml"))),
        ("plan --pin db=2.0.0", lambda c: resolver.plan(c.pin("db", "2.0.0"))),
        ("plan --force db --channel shop=fast", lambda c: resolver.plan(c.force("db").with_channel("shop", "fast"))),
        ("why db@2.1.0", lambda c: resolver.why(c, "db", "2.1.0")),
        ("approvals", resolver.approvals),
        ("diff main=catalog.yaml catalog.yaml", lambda c: resolver.diff("main=catalog.yaml", "catalog.yaml", c)),
    ],
)  # fmt: skip
def test_a_command_prints_what_its_function_returns(demo, capsys, arguments, call):
    inputs = "-f cluster.yaml -c main=catalog.yaml --now 2026-01-01T00:00:00Z -o json"
    status, result = main(f"{arguments} {inputs}".split()), call(demo)
    assert json.loads(capsys.readouterr().out) == result.model_dump(mode="json")
    assert status == result.fails()


def test_a_cluster_gives_the_answer_of_its_catalogs_and_objects(demo):
    main, objects = (
        resolver.load_catalog("catalog.yaml", "main"),
        resolver.load_objects("cluster.yaml"),
    )
    for catalogs in (main, [main], {"main": DEMO / "catalog.yaml"}):
        cluster = resolver.load_cluster(objects, catalogs=catalogs, now=NOW)
        assert resolver.resolve(cluster) == resolver.resolve([main], objects, now=NOW)
    assert resolver.why(demo, "db", version="2.1.0") == resolver.why([main], objects, "db", "2.1.0")
    assert resolver.mirror({"east": demo}) == resolver.mirror([main], {"east": objects})
    with pytest.raises(TypeError, match="has its own objects"):
        resolver.resolve(demo, objects)
    with pytest.raises(TypeError, match="there is no option 'kube'"):
        resolver.load_cluster(objects, kube="1.30")


def test_a_cluster_is_immutable():
    objects = flat(installed("app", "1.9.0"))
    rules = iter([resolver.Forbid(lambda one: one.version == "2.0.0", because="no")])
    cluster = resolver.load_cluster(objects, catalogs=APP, rules=rules)
    assert ends(resolver.plan(cluster.pin("app", "1.9.0"))) == ["app.v1.9.0"]
    assert ends(resolver.plan(cluster.apply(subscription("app", channel="fast")))) == ["app.v3.0.0"]
    objects[0]["spec"]["channel"] = cluster.objects[0]["spec"]["channel"] = "gone"
    assert ends(resolver.plan(cluster)) == ends(resolver.plan(cluster)) == ["app.v1.10.0"]
    assert ends(resolver.plan(cluster, rules=[])) == ["app.v2.0.0"]
    cluster.pin("app", "1.9.0").options["rules"] = []
    assert ends(resolver.plan(cluster)) == ["app.v1.10.0"]
    with pytest.raises(dataclasses.FrozenInstanceError):
        cluster.catalogs = ()


def test_applying_twice_tells_the_changes_since_the_start():
    cluster = resolver.load_cluster(flat(installed("app", "2.0.0")), catalogs=APP)
    assert resolver.resolve(cluster).changes is None
    after = cluster.apply([subscription("app", channel="fast")]).apply(
        [subscription("app", channel="stable")]
    )
    assert resolver.resolve(after).changes == []


def test_a_snapshot_brings_its_catalogs_its_versions_and_its_warnings(tmp_path):
    (empty := tmp_path / "empty.yaml").touch()
    objects = flat(installed("app", "1.9.0"))
    cluster = resolver.load_cluster(objects, empty, catalogs=APP, kube_version="1.30")
    assert resolver.snapshot(cluster, tmp_path / "prod.snapshot").catalogs == ["main"]
    again = pickle.loads(pickle.dumps(resolver.load_cluster(tmp_path / "prod.snapshot")))
    plan = resolver.plan(again)
    assert (ends(plan), [one.code for one in plan.warning_details]) == (
        ["app.v2.0.0"],
        ["input-empty"],
    )
    assert again.options["kube_version"] == "1.30"
    with pytest.raises(resolver.InputError, match="it is an input of this run"):
        resolver.snapshot(cluster, empty)


def test_a_policy_is_read_from_a_file_or_from_data(tmp_path):
    data = {"rules": [{"forbid": {"version": ">=2"}, "because": "not yet"}]}
    (tmp_path / "policy.yaml").write_text(json.dumps(data))
    for source in (data, tmp_path / "policy.yaml"):
        rules = resolver.load_policy(source)
        assert ends(resolver.plan([APP], flat(installed("app", "1.9.0")), rules=rules)) == [
            "app.v1.10.0"
        ]


def test_two_loaded_catalogs_differ_only_in_their_content():
    old = resolver.load_catalog(package("app", "1.0.0 1.1.0"), "old")
    new = resolver.load_catalog(package("app", "1.0.0 1.1.0 1.2.0"), "new")
    assert [one.kind for one in resolver.diff(old, new).changes] == ["head", "bundle-added"]
    cluster = resolver.load_cluster(flat(installed("app", "1.0.0", source="old")))
    assert [one.after for one in resolver.diff(old, new, cluster).answers] == ["in the end 1.2.0"]


def test_the_functions_about_catalogs(demo):
    assert [one.name for one in resolver.list_packages(demo, needs="db").packages] == [
        "blog",
        "shop",
    ]
    assert resolver.format_result(resolver.graph(demo, "db"), "dot").startswith(
        "digraph upgrades {"
    )
    report = resolver.check("catalog.yaml", packages=["mail"])
    assert resolver.format_result(report) == "No findings in 1 package with 1 channel entry.\n"
    with pytest.raises(resolver.InputError, match="a Report has no format 'dot'"):
        resolver.format_result(report, "dot")


def test_a_step_has_its_edits_its_approval_and_its_waits():
    objects = flat(running("app", "1.9.0", installPlanApproval="Manual", channel="stable"))
    cluster = resolver.load_cluster(objects, catalogs=APP, openshift_version="4.16")
    [[planned]] = resolver.plan(cluster, switch_channels=["fast"]).steps
    [[staged]] = resolver.plan_platform(cluster.pin("app", "3.0.0"), to="4.17").stages[0].steps
    for move in (planned, staged):
        assert [edit.patch for edit in move.edits] == [{"spec": {"channel": "fast"}}]
        assert move.approval == resolver.StepApproval(namespace="operators", bundles=["app.v3.0.0"])
        assert [(wait.kind, wait.name, wait.field, wait.value) for wait in move.waits] == [
            ("Subscription", "app", "status.installedCSV", "app.v3.0.0"),
            ("ClusterServiceVersion", "app.v3.0.0", "status.phase", "Succeeded"),
        ]


def test_a_hop_towards_a_pinned_version_is_safe_to_approve():
    held = running("app", "1.9.0", current="1.10.0", plan="install-a", installPlanApproval="Manual")
    objects = flat([held, install_plan("install-a", "app.v1.10.0")])
    cluster = resolver.load_cluster(objects, catalogs=APP)
    assert [one.verdict for one in resolver.approvals(cluster.pin("app", "2.0.0")).approvals] == [
        "safe"
    ]
    assert [one.verdict for one in resolver.approvals(cluster.pin("app", "1.9.0")).approvals] == [
        "unsafe"
    ]


@pytest.mark.parametrize(
    ("metadata", "source"),
    [
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}}, "the Flux Kustomization flux/apps"),
        ({"labels": {"helm.toolkit.fluxcd.io/name": "ops", "app.kubernetes.io/managed-by": "Helm"}}, "the Flux HelmRelease ops"),
        ({"annotations": {"meta.helm.sh/release-name": "ops"}}, "the Helm release ops"),
        ({"labels": {"argocd.argoproj.io/instance": "ops"}}, "the Argo CD application ops"),
    ],
)  # fmt: skip
def test_every_command_says_to_change_the_source(metadata, source, tmp_path):
    own, csv = installed("app", "1.9.0", channel="stable")
    cluster = resolver.load_cluster(
        [with_metadata(own, **metadata), csv], catalogs=APP, openshift_version="4.16"
    )
    resolver.snapshot(cluster, tmp_path / "saved")
    cluster = resolver.load_cluster(tmp_path / "saved")
    plan = resolver.plan(cluster, switch_channels=["fast"])
    assert plan.warnings == [
        f"Subscription/operators/app comes from {source}: change the source, or an edit will be undone."
    ]
    staged = resolver.plan_platform(cluster.pin("app", "3.0.0"), to="4.17")
    for result in (plan, staged, resolver.resolve(cluster.with_channel("app", "fats"))):
        for output in ("text", "markdown"):
            text = resolver.format_result(result, output)
            assert f"# in {source}, merge into the Subscription app: " in text
            assert "patch subscriptions" not in text


def test_a_version_compares_as_semver():
    [one] = resolver.resolve([APP], flat(installed("app", "1.9.0"))).selections
    assert one.from_version < one.version < "2.0.0" and one.version == "1.10.0"
    again = resolver.Selection.model_validate_json(one.model_dump_json())
    assert again == one and again.version > "1.9.0"
    assert {type(one.model_dump(mode=mode)["version"]) for mode in ("json", "python")} == {str}
    objects = [os_image(osImage="example.com/os:v1.10"), machine("edge", "example.com/os:v1.9")]
    [one] = pickle.loads(pickle.dumps(resolver.resolve([], objects))).selections
    assert (one.from_version < one.version, one.version) == (True, "v1.10")


def test_a_slip_in_a_code_fails_mypy(tmp_path):
    pytest.importorskip("mypy")
    (program := tmp_path / "caller.py").write_text(
        "import resolver\n"
        "def look(result: resolver.Result) -> None:\n"
        "    result.problems[0].code == 'instal-failed'\n"
        "    result.problems[0].severity == 'Error'\n"
        "    result.selections[0].reason == 'Stuck'\n"
        "    result.warning_details[0].code == 'depreciated'\n"
        "    result.warning_details[0].code == 'deprecated'\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", str(program)]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if "comparison-overlap" in line] == [
        "3",
        "4",
        "5",
        "6",
    ]


def test_a_call_cannot_change_the_version_that_the_catalogs_were_read_for():
    folder = ROOT / "examples" / "platform"
    cluster = resolver.load_cluster(
        folder / "cluster.yaml", catalogs={"main": f"{folder}/v{{version}}.yaml"}
    )
    assert resolver.plan(cluster, openshift_version="4.16.9").resolved
    with pytest.raises(
        resolver.InputError, match=r"were read for 4\.16, so give 4\.17 to load_cluster"
    ):
        resolver.plan(cluster, openshift_version="4.17")


def test_a_change_of_the_source_that_loses_data_says_so():
    both = [provides("Widget"), provides("Gadget")]
    app = catalog(
        package("app", "1.0.0 1.1.0 2.0.0", props={"1.0.0": both, "1.1.0": both, "2.0.0": both[:1]})
    )
    own = with_metadata(extension("app", "1.0.0"), labels={"argocd.argoproj.io/instance": "ops"})
    cluster = resolver.load_cluster(own, catalogs=app)
    plan = resolver.plan(cluster)
    first, second = (step[0].command.splitlines()[0] for step in plan.steps)
    assert first.startswith("# in the Argo CD application ops")
    assert second == "# STOP: the next change loses data"
    assert (
        "For step 2:\nSTOP: this deletes objects of app; back them up first.\n"
        in resolver.format_result(plan)
    )
    assert resolver.resolve(cluster).fails("managed")


def test_a_runbook_asks_for_the_approval_of_a_dependency_that_comes_alone():
    need = needs("db", "1.0.0")
    both = catalog(package("app", "1.0.0", every=[need]), package("db", "1.0.0"))
    objects = installed("app", "1.0.0", need, installPlanApproval="Manual")
    plan = resolver.plan_platform(
        resolver.load_cluster(objects, catalogs=both, openshift_version="4.16"), to="4.17"
    )
    assert '{{if not (eq . "db.v1.0.0")}}' in resolver.format_result(plan, "wide")
    assert '{"spec":{"approved":true}}' in resolver.format_result(plan, "wide")
