"""What was not supplied is no evidence, and the objects of two clusters describe neither."""

import json

import pytest

import resolver
from resolver.cli.main import main
from running import cluster_version, edits_of, run_by_olm, running, with_metadata, with_status
from scenario import (
    catalog,
    catalog_source,
    condition,
    extension,
    needs,
    package,
    resolve,
    subscription,
)

MAIN = catalog(package("app", "1.0.0 1.1.0"), package("web", "1.0.0", every=[needs("db", "2.0.0")]))
SEEN = [{"catalogSourceRef": {"name": "mian", "namespace": "olm"}, "healthy": True}]


def from_catalog(name, *installed):
    selector = {"matchLabels": {"olm.operatorframework.io/metadata.name": name}}
    return extension("app", *installed, selector=selector)


def says_missing(name):
    said = f"targeted catalogsource olm/{name} missing"
    return [condition("CatalogSourcesUnhealthy", "True", "UnhealthyCatalogSourceFound", said)]


@pytest.mark.parametrize(
    "objects",
    [
        [subscription("app", source="vendor")],
        running("app", "1.0.0", source="vendor"),
        running("app", "1.0.0", source="vendor", conditions=says_missing("earlier")),
        [subscription("app", source="main2")],
        [with_status(run_by_olm("app", source="mian"), catalogHealth=SEEN)],
        [from_catalog("vendor")],
        [from_catalog("vendor", "1.0.0")],
        [extension("app", selector={"matchLabels": {"tier": "gold"}})],
    ],
)
@pytest.mark.parametrize("ask", [resolver.resolve, resolver.plan])
def test_a_request_whose_catalog_was_not_supplied_cannot_be_checked(ask, objects):
    (conflict,) = ask([MAIN], objects).conflicts
    assert conflict.message.startswith("app cannot be checked.\n")
    assert "was not supplied; add " in conflict.message
    assert (conflict.facts[-1].kind, conflict.fixes) == ("catalog-not-supplied", [])


@pytest.mark.parametrize("request_", [subscription("app", source="mian"), from_catalog("mian")])
def test_only_a_near_miss_of_a_supplied_name_is_corrected(request_):
    other = catalog(package("app", "1.0.0"), name="other")
    (conflict,) = resolve([MAIN, other], request_).conflicts
    assert [fix.summary for fix in conflict.fixes] == [
        f"point the {request_['kind']} app at catalog main"
    ]


@pytest.mark.parametrize(
    ("request_", "is_complete"),
    [
        (subscription("app", source="vendor"), True),
        (run_by_olm("app", source="vendor", conditions=says_missing("vendor")), False),
    ],
)
def test_a_catalog_is_absent_if_the_input_is_complete_or_olm_says_so(request_, is_complete):
    (conflict,) = resolve(MAIN, request_, catalog_source("main"), complete=is_complete).conflicts
    assert conflict.message.endswith("there is no catalog vendor, only main")
    assert conflict.fixes[0].summary == "point the Subscription app at catalog main"


@pytest.mark.parametrize(
    "evidence",
    [
        [catalog_source("vendor")],
        [subscription("db", source="vendor")],
        [subscription("other", source="vendor", namespace="elsewhere")],
        running("db", "1.0.0", source="vendor"),
    ],
)
def test_nothing_is_deleted_for_a_need_that_a_missing_catalog_may_meet(evidence):
    conflicts = resolve(MAIN, subscription("web"), evidence).conflicts
    own = next(one for one in conflicts if one.requests == ["Subscription/operators/web"])
    assert "\n  the cluster may not have this conflict: " in own.message
    assert own.facts[-1].details["catalog"] == "vendor"
    assert [fix for one in conflicts for fix in one.fixes] == []
    assert edits_of(resolve(MAIN, subscription("web")).conflicts[0].fixes[0]) == [
        "delete Subscription web"
    ]


def test_a_catalog_source_that_the_dump_has_only_elsewhere_justifies_no_deletion():
    objects = subscription("app"), catalog_source("main", "other")
    assert {
        edit.op for fix in resolve(MAIN, *objects).conflicts[0].fixes for edit in fix.edits
    } == {"create", "patch"}
    assert edits_of(resolve(MAIN, *objects, complete=True).conflicts[0].fixes[-1]) == [
        "delete Subscription app"
    ]


def test_a_name_with_which_olm_runs_an_operator_is_no_slip():
    (conflict,) = resolve(MAIN, running("app", "1.0.0", source="mian")).conflicts
    assert ("did you mean main?" in conflict.message, conflict.fixes) == (True, [])


def test_looking_at_one_namespace_hides_no_missing_catalog(tmp_path, capsys):
    objects = [subscription("web"), subscription("other", source="vendor", namespace="elsewhere")]
    (tmp_path / "o.json").write_text(json.dumps(objects))
    (tmp_path / "c.json").write_text(
        json.dumps(package("web", "1.0.0", every=[needs("db", "2.0.0")]))
    )
    main(
        ["explain", "-n", "operators", "-f", f"{tmp_path}/o.json", "-c", f"main={tmp_path}/c.json"]
    )
    out = capsys.readouterr().out
    assert "catalog vendor was not supplied" in out and "kubectl" not in out


EAST = cluster_version(("Completed", "4.16.2"), ("Completed", "4.15.0"))


@pytest.mark.parametrize(
    ("one", "other", "evidence"),
    [
        (
            *(with_metadata(subscription("app"), uid=uid) for uid in "ab"),
            "Subscription/operators/app has two UIDs",
        ),
        (EAST, cluster_version(("Completed", "4.17.0")), "there are two ClusterVersions"),
        (*(EAST | {"spec": {"clusterID": one}} for one in "ab"), "there are two ClusterVersions"),
        (EAST, with_metadata(EAST, name="other"), "there are two ClusterVersions"),
    ],
)
def test_objects_of_several_clusters_are_refused(tmp_path, one, other, evidence):
    with pytest.raises(
        resolver.InputError, match=f"^objects: {evidence}, so the objects come from several"
    ):
        resolve(MAIN, one, other)
    for name, data in (("east.json", one), ("west.json", other)):
        (tmp_path / name).write_text(json.dumps(data))
    with pytest.raises(resolver.InputError, match=rf"east\.json and .*west\.json: {evidence}"):
        resolver.load_objects(tmp_path)


def test_two_dumps_of_one_cluster_are_not():
    earlier, manifest = cluster_version(("Completed", "4.15.0")), EAST | {"status": {}}
    live = with_metadata(subscription("app"), uid="a")
    assert resolve(MAIN, EAST, earlier, manifest, live, subscription("app")).resolved


@pytest.mark.parametrize("flag", ["--context", "--kubeconfig", "-n"])
def test_a_flag_of_which_only_one_would_count_is_refused_twice(capsys, flag):
    with pytest.raises(SystemExit, match="2"):
        main(["explain", flag, "east", flag, "west"])
    assert (
        "is given twice (east and west); run the command once for each" in capsys.readouterr().err
    )
