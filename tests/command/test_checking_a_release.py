"""What ``check`` finds that opm does not, and the catalogs that it and ``list`` can read."""

import base64
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

import resolver
from catalog_service import catalog_service, from_blobs
from repositories import bundle_folder, write
from scenario import catalog_source, merge, needs, package, prop

DIGEST = "sha256:" + "b" * 64


def test_a_csv_with_another_name_than_its_bundle_is_an_error(tmp_path):
    def embedding(name):
        csv = {"kind": "ClusterServiceVersion", "metadata": {"name": name}}
        return [
            prop("bundle.object", {"data": base64.b64encode(json.dumps(csv).encode()).decode()})
        ]

    props = {"1.0.0": embedding("db-certified.v1.0.0"), "2.0.0": embedding("db.v2.0.0")}
    path = write(tmp_path / "c.yaml", package("db-certified", "1.0.0 2.0.0", props=props))
    for _ in ("parsed", "cached"):
        [found] = resolver.check(path).findings
        assert (found.severity, found.code, found.bundle) == (
            "error",
            "csv-name",
            "db-certified.v2.0.0",
        )
        assert found.message.startswith("its CSV is named db.v2.0.0")


@pytest.mark.parametrize(
    ("variable", "value", "related", "is_found"),
    [
        ("DAEMON_IMAGE", f"example.com/daemon@{DIGEST}", [], True),
        ("RELATED_IMAGE_DAEMON", "example.com/daemon:1", [], True),
        ("DAEMON_IMAGE", f"example.com/daemon:1@{DIGEST}", [f"example.com/daemon@{DIGEST}"], False),
        ("OWN_IMAGE", "example.com/manager:1", [], False),
        ("IMAGE_REGISTRY", "example.com/team", [], False),
        ("IMAGE_PROXY", "proxy:3128", [], False),
    ],
)
def test_an_image_that_is_only_in_a_variable_is_warned_of(
    tmp_path, variable, value, related, is_found
):
    container = {"image": "example.com/manager:1", "env": [{"name": variable, "value": value}]}
    install = {
        "spec": {"deployments": [{"spec": {"template": {"spec": {"containers": [container]}}}}]}
    }
    images = [{"name": "daemon", "image": image} for image in related]
    new = bundle_folder(
        tmp_path / "new", "db", "2.0.0", replaces="db.v1.0.0", install=install, relatedImages=images
    )
    found = resolver.check(write(tmp_path / "c.yaml", package("db", "1.0.0")), add=[new]).findings
    assert [(one.code, variable in one.message) for one in found] == [
        ("unlisted-image", True)
    ] * is_found


def test_a_channel_that_does_not_get_the_release_is_named(tmp_path):
    path = write(
        tmp_path / "c.yaml", package("db", "1.0.0 1.1.0", alpha="1.0.0 1.1.0", old="1.0.0")
    )
    report = resolver.check(
        path, add=[bundle_folder(tmp_path / "new", "db", "1.2.0", "alpha", replaces="db.v1.1.0")]
    )
    assert report.notices == [
        "db.v1.2.0 does not go into channel stable, where db.v1.1.0, which it replaces, stays the head."
    ]


def test_one_pruning_is_one_finding_on_screen(bare):
    every = " ".join(f"1.{minor}.0" for minor in range(25))
    write(Path("old.yaml"), package("db", every, fast=every))
    write(Path("new.yaml"), package("db", "1.23.0<1.22.0 1.24.0", fast="1.23.0<1.22.0 1.24.0"))
    arguments = "check", "new.yaml", "--against", "old.yaml"
    status, out, _ = bare(*arguments)
    assert (status, out.splitlines()[:2]) == (
        1,
        [
            "error stranded: db 1.0.0 to 1.21.0 in channels fast and stable (44 entries)",
            "  no way leads to the head, 1.24.0; a skipRange on db.v1.24.0 that covers them would "
            "fix this, as would restoring 1.1.0 to 1.22.0",
        ],
    )
    assert out.count("error stranded") == bare(*arguments, "-o", "github")[1].count("::error") == 1
    assert len(json.loads(bare(*arguments, "-o", "json")[1])["findings"]) == 44


def test_sarif_has_what_github_needs(bare, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    write(Path("catalogs/c.yaml"), package("db", "2.0.0 1.0.0"))
    monkeypatch.chdir("catalogs")
    with tarfile.open("c.tar", "w") as archive:
        archive.add("c.yaml")
    for source in ("c.yaml", "c.tar"):
        [run] = json.loads(bare("check", source, "-o", "sarif")[1])["runs"]
        [result] = run["results"]
        assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {
            "uri": f"catalogs/{source}"
        }
        assert list(result["partialFingerprints"]) == ["primaryLocationLineHash"]
    assert all(
        rule["fullDescription"]["text"] and rule["help"]["text"]
        for rule in run["tool"]["driver"]["rules"]
    )


def test_the_catalogs_of_c_serve_one_another(bare):
    app = write(Path("app.yaml"), package("app", "1.0.0", every=[needs("db", "1.0.0")]))
    db = write(Path("db.yaml"), package("db", "1.0.0"))
    assert bare("check", app, db)[0] == bare("check", "-c", app)[0] == 1
    assert bare("check", "-c", f"one={app}", "-c", f"two={db}")[0] == 0
    assert "nothing to check" in bare("check")[2]


def test_check_and_list_read_every_catalog_of_a_cluster(bare):
    def source(name, port):
        return merge(catalog_source(name), {"spec": {"address": f"127.0.0.1:{port}"}})

    with catalog_service(from_blobs(package("app", "1.0.0", every=[needs("db", "1.0.0")]))) as (
        port,
        _,
    ):
        objects = "--fetch", "-f", write(Path("c.yaml"), source("main", port), source("down", 1))
        status, out, err = bare("check", *objects)
        assert (status, "app needs db" in out, "CatalogSource down was not read" in err) == (
            1,
            True,
            True,
        )
        status, out, err = bare("list", *objects)
        assert (status, "app" in out, "CatalogSource down was not read" in err) == (0, True, True)
    assert bare("check", *objects)[0] == bare("list", *objects)[0] == 2


def test_the_released_catalog_is_compared_with_only_one_of_several(bare):
    app, db = (write(Path(f"{name}.yaml"), package(name, "1.0.0")) for name in ("app", "db"))
    status, out, _ = bare("check", "-c", f"one={app}", "-c", f"two={db}", "--against", db)
    assert (status, "Of the 2 catalogs, two was checked." in out) == (0, True)
    assert bare("check", "-c", f"one={app}", "-c", f"two={db}", "--against", f"one={db}")[0] == 1
