import json
import shutil
from pathlib import Path

import pytest
import yaml

from images import Image, serving_image, web_server
from migrating import (
    definition,
    described,
    directory,
    inline,
    manifests,
    other,
    surroundings,
    under_v0,
)
from repositories import NOTE, write
from scenario import ROOT, extension, operator_group, package, subscription

APP = manifests("app", "1.0.0", definition())
JOB = manifests("app", "1.0.0", definition(), other("Job", "setup", "batch/v1"))
SECRET = "hunter2"
EXAMPLE = ROOT / "examples" / "migration"


@pytest.fixture
def migrate(bare):
    def run(*arguments, objects=None, blobs=None):
        write(Path("catalog.yaml"), blobs or package("app", "1.0.0", every=inline(APP)))
        write(Path("prod.yaml"), objects or under_v0(APP), surroundings())
        return bare("migrate", "-f", "prod.yaml", "-c", "main=catalog.yaml", *arguments)

    return run


def verdicts(out):
    return [
        (one["cluster"], one["package"], one["verdict"]) for one in json.loads(out)["operators"]
    ]


def test_the_exit_status(migrate):
    cautious = under_v0(APP, config={"env": [{"name": "A"}]})
    assert migrate()[0] == migrate(objects=cautious)[0] == 0
    assert migrate("--fail-on", "caution", objects=cautious)[0] == 1
    assert migrate(blobs=package("app", "1.0.0", every=inline(JOB)))[0] == 1
    unseen = package("app", "1.0.0", every=described(APP))
    assert migrate(blobs=unseen)[0] == 1
    assert migrate("--ignore", "unchecked", blobs=unseen)[0] == 0


def test_a_misspelt_package_is_an_error(migrate):
    status, out, err = migrate("apq")
    assert (status, out) == (2, "") and "OLM v0 has no operator apq; did you mean app" in err
    status, out, err = migrate("db", objects=[*under_v0(APP), extension("db", "1.0.0")])
    assert status == 0 and "db runs under OLM v1 already." in out + err


def test_other_namespaces_count_although_one_is_shown(migrate):
    twice = [*under_v0(APP), *under_v0(APP, namespace="team"), operator_group(namespace="team")]
    [row] = json.loads(migrate("-n", "team", "-o", "json", objects=twice)[1])["operators"]
    assert (row["namespace"], row["reasons"][0]["code"]) == ("team", "installed-twice")


@pytest.mark.parametrize("gates", [[], ["--v1-features", "DeploymentConfig"]])
@pytest.mark.parametrize("form", ["wide", "json", "yaml", "markdown", "manifests"])
def test_only_the_manifests_hold_a_secret_and_only_if_it_is_carried_over(migrate, form, gates):
    objects = under_v0(APP, config={"env": [{"name": "TOKEN", "value": SECRET}]})
    status, out, err = migrate("-o", form, *gates, objects=objects)
    assert status == 0 and "app" in out
    assert (SECRET in out + err) == (form == "manifests" and bool(gates))


def test_a_blocked_operator_gets_no_manifests_and_no_commands(bare):
    inputs = ["-f", EXAMPLE / "cluster.yaml", "-c", f"main={EXAMPLE / 'catalog.yaml'}"]
    inputs += ["--bundles", EXAMPLE / "bundles"]
    status, out, _ = bare("migrate", *inputs, "-o", "manifests")
    names = [(one["kind"], one["metadata"]["name"]) for one in yaml.safe_load_all(out) if one]
    assert status == 1 and sorted(names) == [
        ("ClusterCatalog", "main"),
        ("ClusterExtension", "blog"),
        ("ClusterExtension", "cache"),
    ]
    assert "kubectl" not in bare("migrate", "db", *inputs, "-o", "markdown")[1]


def test_the_runbook_backs_up_first_and_deletes_no_crd_and_no_extension(migrate):
    out = migrate("-o", "markdown")[1]
    commands = [line.strip() for line in out.splitlines() if "kubectl " in line]
    deletions = [line.partition(" delete ")[2] for line in commands if " delete " in line]
    kinds = [next(w for w in line.split() if w[0] != "-").partition(".")[0] for line in deletions]
    assert kinds == [
        "subscriptions",
        "clusterserviceversions",
        "operatorconditions",
        "roles,rolebindings",
    ]
    assert "--cascade=orphan" in deletions[1]
    assert out.index("custom-resources.yaml") < out.index(" create ") < out.index(" delete ")


def test_a_fleet_goes_on_past_a_cluster_that_cannot_be_read(bare):
    write(Path("catalog.yaml"), package("app", "1.0.0", every=inline(APP)))
    write(Path("fleet/a.yaml"), under_v0(APP), surroundings())
    write(Path("fleet/b.yaml"), under_v0(APP), surroundings(targetNamespaces=["operators"]))
    inputs = ["migrate", "--fleet", "fleet", "-c", "main=catalog.yaml"]
    status, out, _ = bare(*inputs, "-o", "json")
    assert (status, verdicts(out)) == (0, [("a", "app", "ready"), ("b", "app", "caution")])
    assert bare(*inputs, "-o", "manifests")[0] == 2
    Path("fleet/c.yaml").write_text("kind: [")
    status, again, _ = bare(*inputs, "-o", "json")
    assert (status, verdicts(again)) == (1, verdicts(out))
    assert "c.yaml" in json.loads(again)["clusters"][2]["error"]


def test_a_snapshot_gives_the_same_answers_without_the_bundles(bare):
    shutil.copytree(EXAMPLE, "copy")
    inputs = [
        "-f",
        "copy/cluster.yaml",
        "-c",
        "main=copy/catalog.yaml",
        "--bundles",
        "copy/bundles",
    ]
    expected = verdicts(bare("migrate", *inputs, "-o", "json")[1])
    assert bare("snapshot", "--write", "cluster.json", *inputs)[0] == 0
    shutil.rmtree("copy")
    assert verdicts(bare("migrate", "-f", "cluster.json", "-o", "json")[1]) == expected
    assert [row[2] for row in expected] == ["caution", "ready", "blocked", "blocked"]


def test_fetch_pulls_the_manifests(migrate, tmp_path):
    folder = directory(tmp_path / "bundle", JOB)
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.yaml")}
    blobs = package("app", "1.0.0", every=described(APP))
    with web_server(serving_image(Image(files, labels={f"{NOTE}package.v1": "app"}))) as server:
        host, requests = server
        blobs[-1]["image"] = f"{host}/app:latest"
        assert verdicts(migrate("-o", "json", blobs=blobs)[1]) == [("prod", "app", "unchecked")]
        assert requests == []
        assert "it ships the Job setup" in migrate("--fetch", blobs=blobs)[1]
        blobs[-1]["image"] = f"{host}/app:gone"
        status, out, _ = migrate("--fetch", "-o", "json", blobs=blobs)
    assert (status, verdicts(out)) == (1, [("prod", "app", "unchecked")])
    assert "a pull has failed" in out


def test_check_takes_a_bundle_directory(bare):
    assert bare("check", directory(Path("good"), APP), "--olm-v1")[0] == 0
    status, out, _ = bare("check", directory(Path("bad"), JOB), "--olm-v1")
    assert status == 1 and "error v1-refuses: app.v1.0.0" in out
    assert bare("check", "bad")[0] == 0


def test_a_package_that_is_installed_in_one_cluster_and_not_yet_in_another(migrate):
    write(Path("new.yaml"), subscription("app"), surroundings())
    unseen = package("app", "1.0.0", every=inline(JOB))
    status, out, _ = migrate("-f", "new.yaml", blobs=unseen)
    assert status == 1
    assert [("1.0.0" in row) for row in out.splitlines() if row.startswith("operators")] == [
        False,
        True,
    ]
