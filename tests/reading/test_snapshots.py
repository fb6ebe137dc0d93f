"""A snapshot gives the answer of its cluster anywhere, and opens in every later release."""

import gzip
import json
import runpy

import pytest
import yaml

import resolver
from catalog_service import catalog_service, from_blobs
from resolver.cli.main import main
from running import running, with_metadata
from scenario import (
    NOW,
    ROOT,
    SHARED,
    csv,
    merge,
    needs_shared,
    os_image,
    package,
    subscription,
    workload,
)

SAMPLE = ROOT / "tests/samples/format-1.snapshot.json"


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return (status, *capsys.readouterr())

    return run


def test_the_first_format_still_opens(run):
    status, out, _ = run("explain", "-f", SAMPLE, "-o", "json")
    result = json.loads(out)
    assert [f"{s['bundle']} {s['reason'] or s['action']}" for s in result["selections"]] == [
        "db.v1.1.0 upgrade",
        "mail.v1.0.0 install",
        "queue.v1.0.0 install",
        "search.v1.0.0 NotUpgradeable",
        "shop.v1.1.0 upgrade",
    ]
    assert (status, [problem["code"] for problem in result["problems"]]) == (
        1,
        ["catalog-missing"] * 4 + ["no-operator-group"],
    )
    assert len(resolver.load_objects(SAMPLE)) == 8


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"formatVersion": 2}, "formatVersion is 2, and this opresolve reads up to 1"),
        ({"catalogs": [{"name": "main"}]}, "catalogs[0].named is wrong"),
        ({"items": None}, "items is missing"),
    ],
)
def test_a_snapshot_that_cannot_be_read_whole_is_refused(run, tmp_path, change, words):
    (path := tmp_path / "snapshot").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    status, _, err = run("explain", "-f", path)
    assert (status, words in err, str(path) in err) == (2, True, True)


def test_no_setting_of_a_workload_is_saved_and_a_fix_says_so(run, tmp_path):
    env = [{"name": "PASSWORD", "value": "hunter2"}]
    own, installed = running("app", "1.0.0", config={"env": env})
    copies = dict.fromkeys(
        ["kubectl.kubernetes.io/last-applied-configuration", "tool/copy"], json.dumps(own)
    )
    pod = {"template": {"spec": {"containers": [{"env": env}]}}}
    objects = [
        with_metadata(own, annotations=copies),
        merge(installed, {"spec": {"install": pod}}),
        merge(workload(csv("app", "1.0.0")), {"spec": pod}),
        os_image(osImage="example.com/os:1", upgradeContainer={"envs": env}, cloudConfig=env),
    ]
    (tmp_path / "o.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "c.yaml").write_text(yaml.safe_dump_all(package("app", "2.0.0")))
    run(
        "snapshot",
        "-f",
        tmp_path / "o.yaml",
        "-c",
        tmp_path / "c.yaml",
        "--write",
        tmp_path / "saved",
    )
    assert b"hunter2" not in gzip.decompress((tmp_path / "saved").read_bytes())
    (fix,) = json.loads(run("explain", "-f", tmp_path / "saved", "-o", "json")[1])["problems"][0][
        "fixes"
    ]
    assert (fix["proven"], "so use only its command" in fix["summary"]) == (False, True)


def test_a_catalog_that_is_named_takes_the_place_of_the_saved_one(run, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump_all(package("db", "1.0.0 7.0.0")))
    assert "7.0.0" in run("why", "db", "-f", SAMPLE, "-c", f"main={tmp_path / 'c.yaml'}")[1]


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "running.jsonl.gz",
        "reported.jsonl.gz",
        "upgrades.jsonl",
        "olm-random.jsonl.gz",
        "olm-cel.jsonl.gz",
    ],
)
def test_each_case_gives_the_same_answer_from_its_snapshot(name, run, tmp_path):
    runner = runpy.run_path(str(SHARED / "run_cases.py"))
    cases = [
        c
        for c in runner["read_cases"](SHARED / "cases" / name)
        if all("blobs" in one for one in c["catalogs"])
    ]
    assert cases
    for case in cases[:80]:
        given = [*runner["export"](case, tmp_path).split(), "--now", NOW.isoformat()]
        given += ["--complete"] * case.get("options", {}).get("complete", 0)
        assert run("snapshot", *given, "--write", tmp_path / "saved")[0] == 0
        assert (
            run("explain", "-f", tmp_path / "saved", "-o", "json")[:2]
            == run("explain", *given, "-o", "json")[:2]
        ), case["id"]


def test_a_snapshot_says_which_packages_a_service_did_not_describe(run, tmp_path):
    objects, saved = tmp_path / "objects.json", tmp_path / "saved"
    objects.write_text(json.dumps(subscription("app")))
    with catalog_service(from_blobs(package("app", "1.0.0") + package("db", "1.0.0"))) as (port, _):
        run("snapshot", "-f", objects, "-c", f"main=grpc://127.0.0.1:{port}", "--write", saved)
    assert "were not saved" not in "".join(run("resolve", "-f", saved)[1:])
    assert "minKubeVersion of db were not saved" in "".join(run("resolve", "db", "-f", saved)[1:])
