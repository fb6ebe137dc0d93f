"""``opresolve mirror`` and ``--image-set``."""

import json
import os
import tarfile

import pytest
import yaml

import resolver
from resolver.cli.main import main
from scenario import SHARED, catalog, flat, installed, needs, needs_shared, package, subscription
from variables.mirroring.staged_needs import StagedNeeds
from variables.staged_planning.member_graphs import MemberGraph

DB = package("db", "1.0.0 1.1.0 1.2.0 1.3.0,range=>=1.1.0_<1.3.0", deprecated=["1.1.0", "1.2.0"])
APP = package("app", "1.0.0", every=[needs("db", ">=1.0.0")])


def with_related(blobs):
    return [
        blob
        | {"relatedImages": [{"image": f"{blob['image']}-operand"}, {"image": "example.com/sh"}]}
        if blob["schema"] == "olm.bundle"
        else blob
        for blob in blobs
    ]


def image_set(*packages):
    operators = [{"catalog": "example.com/index:v1", "packages": list(packages)}]
    return {"kind": "ImageSetConfiguration", "mirror": {"operators": operators}}


def test_a_written_mirror_is_whole_and_a_later_one_lists_only_what_is_new(opresolve, tmp_path):
    blobs, folder = with_related(DB + APP), tmp_path / "mirror"
    status, out, _ = opresolve(
        "mirror", "--write", str(folder), blobs=blobs, objects=installed("db", "1.0.0")
    )
    assert (status, out.splitlines()[-1]) == (
        0,
        "2 of the 4 bundles of 1 package, which saves 50%.",
    )
    written = resolver.load_catalog(folder, cache=False)
    head = written.packages["db"].channels["stable"].entries["db.v1.3.0"]
    assert (head.replaces, head.skips) == ("db.v1.1.0", ("db.v1.2.0",))
    assert list(written.packages["db"].deprecations) == [("olm.bundle", "db.v1.1.0")]
    assert resolver.check(written).findings == []

    _, out, _ = opresolve("mirror", "app", "--have", str(folder), "-o", "images", blobs=blobs)
    assert out == "example.com/app:1.0.0\nexample.com/app:1.0.0-operand\n"

    before = (folder / "db" / "catalog.json").read_text()
    status, _, err = opresolve("mirror", "app", "--write", str(folder), blobs=blobs)
    assert (status, (folder / "db" / "catalog.json").read_text()) == (2, before)
    assert "nothing is overwritten" in err


def test_a_conflict_names_its_cluster_and_costs_only_its_requests():
    clusters = {"east": flat([subscription("nope"), subscription("db")])}
    mirror = resolver.mirror([catalog(DB)], clusters)
    assert [(c.cluster, c.requests) for c in mirror.conflicts] == [
        ("east", ["Subscription/operators/nope"])
    ]
    assert [(b.bundle, b.message) for b in mirror.bundles] == [("db.v1.3.0", "east ends at it")]


def test_without_time_the_mirror_is_sufficient_and_says_that_it_may_not_be_smallest():
    mirror = resolver.mirror([catalog(DB, APP)], {"east": [subscription("app")]}, timeout=0)
    assert (len(mirror.bundles), mirror.smallest, mirror.resolved) == (5, False, False)
    assert any("may not be the smallest" in warning for warning in mirror.warnings)


def test_skip_ranges_with_a_stop_are_mirrored_without_a_look_at_every_way(monkeypatch):
    blobs = package("db", " ".join(f"1.{minor}.0" for minor in range(200)))
    [channel] = [blob for blob in blobs if blob["schema"] == "olm.channel"]
    for minor, entry in enumerate(channel["entries"]):
        entry["skipRange"] = f">=1.{max(0, minor - 105)}.0 <1.{minor}.0"
    left, onward = set(), MemberGraph.onward
    monkeypatch.setattr(MemberGraph, "onward", lambda g, node: left.add(node) or onward(g, node))
    mirror = resolver.mirror([catalog(blobs)], {"east": flat([installed("db", "1.0.0")])})
    assert [one.version for one in mirror.bundles] == ["1.105.0", "1.199.0"]
    assert mirror.smallest and len(left) < 20


def test_nor_is_every_way_through_three_minors_encoded(monkeypatch):
    blobs = package("db", " ".join(f"1.{minor}.0,range=<1.{minor}.0" for minor in range(60)))
    catalogs = {minor: [catalog(blobs)] for minor in ("4.16", "4.17", "4.18")}
    limits, ways = [], StagedNeeds.ways
    monkeypatch.setattr(StagedNeeds, "ways", lambda n, only: limits.append(only) or ways(n, only))
    mirror = resolver.mirror(catalogs, {"east": flat([installed("db", "1.0.0")])}, to="4.18")
    assert ([one.version for one in mirror.bundles], mirror.smallest) == (["1.0.0"] * 3, True)
    assert limits and None not in limits


def test_a_skipped_bundle_that_stays_is_kept_and_still_skipped():
    blobs = package("db", "1.0.0 1.1.0 1.2.0<1.0.0,skips=1.1.0")
    clusters = {"east": flat([installed("db", "1.1.0", pin="1.1.0")])}
    [[channel]] = [p.channels for p in resolver.mirror([catalog(blobs)], clusters).packages]
    assert channel.entries == [
        {"name": "db.v1.1.0", "replaces": "db.v1.0.0"},
        {"name": "db.v1.2.0", "replaces": "db.v1.0.0", "skips": ["db.v1.1.0"]},
    ]


def test_a_pre_release_on_the_way_is_within_the_bounds():
    blobs = package("db", "1.0.0 1.1.0 1.2.0-rc.1 1.2.0")
    mirror = resolver.mirror([catalog(blobs)], {"east": flat([installed("db", "1.0.0")])})
    [channel] = mirror.image_set["mirror"]["operators"][0]["packages"][0]["channels"]
    assert channel == {"name": "stable", "minVersion": "1.1.0-0", "maxVersion": "1.2.0"}


def test_a_configuration_is_tried_against_a_cluster(opresolve, tmp_path):
    (path := tmp_path / "set.yaml").write_text(
        yaml.safe_dump(image_set({"name": "app"}, {"name": "dv"}))
    )
    status, out, err = opresolve("plan", "app", "--image-set", str(path), blobs=DB + APP)
    assert (status, out.splitlines()[0]) == (1, "app cannot be installed.")
    assert "there is no package dv; oc-mirror ignores that" in err
    assert "app 1.0.0 needs db >=1.0.0, which is left out" in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minVersion: 1.10", "line 6: mirror.operators[0].packages[0].minVersion must be text"),
        ("bundles: []", "line 6: mirror.operators[0].packages[0].bundles is not a known field"),
        ("maxVersion: soon", "line 6: mirror.operators[0].packages[0].maxVersion 'soon' is not a"),
        ("minVersion: '9.0'", "package db: the range >=9.0 results in an empty channel stable"),
    ],
)
def test_what_oc_mirror_refuses_is_an_error(tmp_path, text, message):
    lines = [
        "mirror:",
        " operators:",
        " - catalog: a",
        "   packages:",
        "   - name: db",
        f"     {text}",
    ]
    (path := tmp_path / "set.yaml").write_text("\n".join(lines))
    with pytest.raises(resolver.InputError) as raised:
        resolver.filter_catalog(catalog(DB), path)
    assert message in str(raised.value)


@needs_shared
def test_a_mirror_of_a_real_tree_is_valid_and_loses_nothing(tmp_path, capsys):
    source = SHARED / "catalogs" / "v4.19.tar.gz"
    objects = []
    for name, one in resolver.load_catalog(source).packages.items():
        oldest = one.channels[one.default_channel].chain[-1].bundle
        request = subscription(name, namespace=name, channel=one.default_channel)
        objects.append(request | {"status": {"installedCSV": oldest.name}})
    (path := tmp_path / "site.json").write_text(json.dumps(objects))
    main(["mirror", "-c", str(source), "-f", str(path), "--write", str(tmp_path / "mirror")])
    assert "which saves" in capsys.readouterr().out
    written = resolver.load_catalog(tmp_path / "mirror", cache=False)
    assert [f for f in resolver.check(written).findings if f.code == "invalid"] == []

    text = (tmp_path / "mirror" / "kube-green" / "catalog.json").read_text()
    kept = json.loads("[" + text.replace("}\n{", "},\n{") + "]")
    with tarfile.open(source) as archive:
        member = next(m for m in archive if m.isfile() and "kube-green" in m.name)
        originals = list(yaml.load_all(archive.extractfile(member), yaml.CSafeLoader))
    bundles = [blob for blob in kept if blob["schema"] == "olm.bundle"]
    assert bundles
    assert all(blob in originals for blob in bundles)


def test_a_package_that_is_asked_for_twice_is_kept_twice(opresolve):
    _, out, _ = opresolve("mirror", "db@1.2.0", "db@1.3.0", "-o", "json", blobs=DB)
    assert [(b["version"], b["message"]) for b in json.loads(out)["bundles"]] == [
        ("1.2.0", "the new site ends at it"),
        ("1.3.0", "new site 2 ends at it"),
    ]


def test_a_cluster_that_was_not_planned_in_time_fails_the_command(opresolve):
    assert opresolve("mirror", "db", "--timeout", "0.000001", blobs=DB)[0] == 3


def test_fixes_that_the_time_was_short_for_are_not_dropped_in_silence(monkeypatch):
    def out_of_time(*_):
        raise resolver.Timeout("no time")

    clusters = {"east": [subscription("db", channel="gone")]}
    assert resolver.mirror([catalog(DB)], clusters).warnings == []
    monkeypatch.setattr("resolver.explain.fixes.trials.Trials.run", out_of_time)
    assert resolver.mirror([catalog(DB)], clusters).warnings == [
        "In cluster east: The time ran out, so its conflicts may lack fixes."
    ]


def test_a_request_that_installs_nothing_leaves_the_mirror_smallest():
    clusters = {"east": [subscription("db", channel="gone")], "west": [subscription("db")]}
    mirror = resolver.mirror([catalog(DB)], clusters)
    assert ([b.version for b in mirror.bundles], mirror.smallest) == (["1.3.0"], True)


def test_a_forbidden_bundle_that_a_channel_needs_is_warned_of():
    clusters = {"old": flat([installed("db", "1.0.0")]), "new": [subscription("db")]}
    rule = resolver.Forbid(lambda bundle: bundle.version == "1.1.0", because="it loses data")
    [warning] = [
        text
        for text in resolver.mirror([catalog(DB)], clusters, rules=[rule]).warnings
        if "policy" in text
    ]
    assert warning.startswith("The mirror includes db 1.1.0, which your policy forbids: ")


def test_a_catalog_and_an_earlier_result_may_come_through_pipes(capsys):
    def piped(value):
        reading, writing = os.pipe()
        os.write(writing, json.dumps(value).encode())
        os.close(writing)
        return f"/dev/fd/{reading}"

    assert main(["mirror", "db", "-c", piped(DB), "-o", "json"]) == 0
    earlier = json.loads(capsys.readouterr().out)
    assert main(["mirror", "app", "-c", piped(DB + APP), "--have", piped(earlier)]) == 0
    assert "the earlier mirror lacks 1." in capsys.readouterr().out
