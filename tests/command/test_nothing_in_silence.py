"""No input is dropped, no file is overwritten and no command is left out in silence."""

import json
import os
import re
import resource
import stat
import subprocess
import sys
import time

import pytest
import yaml

import resolver
from catalog_service import catalog_service, message
from images import Image, lines, serving_image, tar, web_server
from resolver.readers.transport.files import File
from running import cluster_version, running, serving
from scenario import extension, merge, migrating, package, prop, provides, subscription

APP = package("app", "1.0.0 1.1.0")


@pytest.fixture
def files(tmp_path):
    (tmp_path / "c.json").write_bytes(lines(APP))
    (tmp_path / "o.json").write_bytes(lines(running("app", "1.0.0")))
    return "-c", "c.json", "-f", "o.json"


def test_a_link_that_leads_out_of_an_archive_of_objects_gets_a_warning(bare, tmp_path, files):
    members = {"prod/o.json": lines([migrating("x")]), "prod/same.json": "o.json", "all": "prod"}
    (tmp_path / "in.tar").write_bytes(tar(members))
    assert bare("explain", *files, "-f", "in.tar", "--fail-on", "warning")[::2] == (0, "")
    (tmp_path / "out.tar").write_bytes(tar(members | {"prod/hold.json": "../base/hold.json"}))
    assert bare("explain", *files, "-f", "out.tar", "--fail-on", "warning")[::2] == (
        1,
        "warning: out.tar: prod/hold.json is a link to base/hold.json, which is not among the "
        "archive's objects, so what it holds is missing.\n",
    )


def test_a_file_that_changes_while_it_is_read_does_not_spoil_the_cache(tmp_path, monkeypatch):
    path, digest = tmp_path / "index.json", File.digest

    def digest_and_replace(file):
        found = digest(file)
        path.write_bytes(lines(package("app", "2.0.0")))
        return found

    path.write_bytes(lines(package("app", "1.0.0")))
    with monkeypatch.context() as racing:
        racing.setattr(File, "digest", digest_and_replace)
        assert list(resolver.load_catalog(path).packages["app"].bundles) == ["app.v2.0.0"]
    path.write_bytes(lines(package("app", "1.0.0")))
    assert list(resolver.load_catalog(path).packages["app"].bundles) == ["app.v1.0.0"]


@pytest.mark.parametrize(
    "target", ["o.json", "c.json", "link.json", "dump/other.yaml", "dump/broken.yaml", "old"]
)
def test_a_snapshot_overwrites_no_input_and_no_other_data(bare, tmp_path, files, target):
    (tmp_path / "link.json").symlink_to("o.json")
    (tmp_path / "dump").mkdir()
    (tmp_path / "dump/other.yaml").write_text(yaml.safe_dump(subscription("app")))
    (tmp_path / "dump/broken.yaml").write_text("kind: [")
    bare("snapshot", *files, "--write", "old")
    before = (tmp_path / target).read_bytes()
    status, _, err = bare("snapshot", *files, "-f", "old", "--write", target)
    assert (status, (tmp_path / target).read_bytes()) == (2, before)
    assert "is an input of this run" in err or "has data and is not a snapshot" in err


def test_a_snapshot_is_private_and_an_earlier_one_stays_whole_behind_a_link(bare, tmp_path, files):
    bare("snapshot", *files, "--write", "old")
    (old := tmp_path / "old").chmod(0o644)
    (tmp_path / "latest").symlink_to("old")
    before = old.read_bytes()
    done = subprocess.run(
        [sys.executable, "-m", "resolver", "snapshot", *files, "--no-cache", "--write", "latest"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, old.read_bytes()) == (2, before)
    assert bare("snapshot", *files, "--write", "latest")[0] == 0
    assert ((tmp_path / "latest").is_symlink(), stat.S_IMODE(old.stat().st_mode)) == (True, 0o600)
    assert [path.name for path in tmp_path.glob(".*")] == []


@pytest.mark.parametrize(
    "rule",
    [
        {"forbid": {"package": "App"}},
        {"avoid": [{"package": ["app", "App"]}]},
        {"exclusive": ["App", "app"]},
        {"require": {"package": "App", "other": "app"}},
    ],
)
def test_a_rule_that_names_no_known_package_gets_a_warning(bare, tmp_path, files, rule):
    (tmp_path / "p.yaml").write_text(yaml.safe_dump({"rules": [rule | {"because": "unreviewed"}]}))
    status, _, err = bare("explain", *files, "--policy", "p.yaml", "--fail-on", "warning")
    assert status == 1
    assert (
        "warning: A rule of the policy names App, which is not a known package; did you mean app? "
        'The rule says: "unreviewed".\n'
    ) in err


API = {"group": "example.com", "version": "v1", "kind": "Queue"}


@pytest.mark.parametrize(
    ("field", "needs"),
    [
        ((11, message((1, "olm.gvk"), (2, json.dumps(API)))), "the API Queue (example.com/v1)"),
        ((8, message(*enumerate(API.values(), 1))), "the API Queue (example.com/v1)"),
        (
            (11, message((1, "olm.package"), (2, '{"packageName":"db","version":">1.0.0"}'))),
            "db >1.0.0",
        ),
    ],
)
def test_the_dependencies_of_a_sqlite_index_count(bare, field, needs):
    limit = 12, message((1, "olm.maxOpenShiftVersion"), (2, "4.20"))

    def answer(method, _):
        if method == "GetPackage":
            yield message((1, "app"), (3, "stable"))
        else:
            yield message(
                (1, "app.v1"), (2, "app"), (3, "stable"), (6, "i"), (9, "1.0.0"), limit, field
            )

    with catalog_service(answer) as (port, *_):
        status, out, _ = bare(
            "resolve", "app", "-c", f"grpc://127.0.0.1:{port}", "--openshift-version", "4.16"
        )
    assert (status, f"app 1.0.0 needs {needs}\n" in out) == (1, True)


@pytest.mark.parametrize("options", [{}, {"labels": {}}])
def test_extract_content_says_where_the_catalog_is(bare, tmp_path, options):
    folders = {"configs/c.json": lines(package("app", "1.0.0")), "site/c.json": lines(APP)}
    with web_server(serving_image(Image(folders, **options))) as (host, _):

        def selected(**config):
            spec = {"image": f"{host}/index:latest", "grpcPodConfig": config}
            objects = [subscription("app"), merge(serving(), {"spec": spec})]
            (tmp_path / "o.json").write_bytes(lines(objects))
            out = bare("resolve", "-f", "o.json", "--fetch", "-o", "json")[1]
            return [one["version"] for one in json.loads(out)["selections"]]

        assert selected() == ([] if options else ["1.0.0"])
        assert selected(extractContent={"catalogDir": "/site"}) == ["1.1.0"]


@pytest.mark.parametrize(("refusals", "status"), [(4, 0), (5, 2)])
def test_a_busy_server_is_asked_again(bare, monkeypatch, refusals, status):
    waits, busy = [], [(429, {"Retry-After": "7"}, b"")] * refusals
    monkeypatch.setattr(time, "sleep", waits.append)
    with web_server(lambda _: busy.pop() if busy else (200, {}, lines(APP))) as (host, _):
        assert bare("list", "-c", f"http://{host}/index.json")[0] == status
    assert waits == [7] * 4


def test_markdown_has_no_command_for_a_subscription_of_the_command_line(opresolve):
    _, out, _ = opresolve("resolve", "blog", "shop@2.0.0", "-o", "markdown")
    assert "remove the Subscription blog" in out and "kubectl" not in out


def test_a_plan_in_markdown_has_its_commands(opresolve):
    arguments = "plan", "--switch-channels", "fast", "-o", "markdown"
    blobs = package("app", "1.0.0", fast="2.0.0<1.0.0")
    assert (
        "#### For step 1\n\n```sh\nkubectl -n operators patch subscriptions.operators.coreos.com app "
        """--type=merge -p '{"spec":{"channel":"fast"}}'\n```"""
    ) in opresolve(*arguments, blobs=blobs, objects=running("app", "1.0.0"))[1]


@pytest.mark.parametrize("output", [[], ["-o", "markdown"]])
def test_the_command_of_a_hop_that_loses_data_is_commented_out(opresolve, output):
    blobs = package("app", "1.0.0", fast="2.0.0<1.0.0", props={"1.0.0": [provides("Widget")]})
    objects = [extension("app", "1.0.0", channels=["stable"])]
    out = opresolve("plan", "--switch-channels", "fast", *output, blobs=blobs, objects=objects)[1]
    assert out.count("kubectl") == out.count("# kubectl patch clusterextensions") == 1
    assert "upgrade (loses data)" in out


def test_a_runbook_that_is_pasted_whole_leaves_the_pin_before_a_loss(opresolve):
    old = [provides("Widget"), prop("maxOpenShiftVersion", "4.18")]
    blobs = package("app", "1.0.0 1.1.0 2.0.0", props={"1.0.0": old, "1.1.0": old})
    objects = [extension("app", "1.0.0"), cluster_version(("Completed", "4.18.0"))]
    short = opresolve("platform", "--to", "4.19", blobs=blobs, objects=objects)[1]
    assert "1. STOP: this deletes objects of app; back them up first. The command stops" in short
    out = opresolve("platform", "--to", "4.19", "-o", "wide", blobs=blobs, objects=objects)[1]
    assert re.findall(r'(# )?kubectl patch .*"version":"?([\w.]+)', out) == [
        ("", "1.0.0"),
        ("", "1.1.0"),
        ("# ", "2.0.0"),
        ("# ", "null"),
    ]
    assert "3. STOP: this deletes objects of app; back them up first\n" in out


@pytest.mark.parametrize("name", ["y", "N", "1e3", "0o17", "08", "-1E+3", "on", "4.10"])
def test_yaml_quotes_what_go_would_not_read_as_text(opresolve, name):
    out = opresolve("list", "-o", "yaml", blobs=package("app", **{name: "1.0.0"}))[1]
    assert f"defaultChannel: '{name}'\n" in out and " version: 1.0.0\n" in out
