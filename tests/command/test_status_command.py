import csv
import io
import json
import subprocess
import sys

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

import resolver
from running import cluster_version
from scenario import ROOT, flat, installed, package

EXAMPLE = ROOT / "examples" / "fleet"
CATALOG = ("-c", f"main={EXAMPLE / 'catalog.yaml'}", "--now", "2026-12-01T00:00:00Z")
FLEET = ("--fleet", EXAMPLE / "clusters", *CATALOG)


def write(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(flat(documents)))
    return path


def rows(out, *keys):
    return [tuple(row[key] for key in keys) for row in json.loads(out)["operators"]]


def test_a_row_as_data(bare):
    code, out, _ = bare("status", *FLEET, "--package", "back*", "--state", "behind", "-o", "json")
    result = json.loads(out)
    assert (code, result["leftOut"]) == (0, 22)
    assert result["clusters"][0] == {
        "name": "edge", "openshiftVersion": "4.17.9", "error": None, "asOf": "2026-12-01", "problems": [],
    }  # fmt: skip
    [row] = result["operators"]
    assert row.pop("message").endswith("The next step is to 1.5.0: replaces 1.4.1.")
    assert row == {
        "cluster": "prod-east", "namespace": "backup", "package": "backup", "version": "1.4.1",
        "channel": "stable", "catalog": "main", "approval": "Automatic", "state": "behind",
        "next": "1.5.0", "target": "1.5.0", "hops": 1, "latest": "1.5.0", "supportEnds": "2027-01-31",
        "codes": ["support-ending"], "machine": None,
        "note": "Support for backup 1.4.1 ends in 61 days, on 2027-01-31.",
    }  # fmt: skip


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", 1),
        ("--ignore unhealthy", 0),
        ("--package gateway", 0),
        ("--package gateway --fail-on stranded", 1),
        ("--package gateway --fail-on stranded --ignore stranded", 0),
        ("--package gateway --fail-on forbidden", 0),
        (f"--package gateway --fail-on forbidden --policy {EXAMPLE / 'policy.yaml'}", 1),
        ("--package shop --fail-on Behind", 1),
        ("--package search --fail-on NotUpgradeable", 1),
        ("--package logging --fail-on error", 0),
        ("--package logging --fail-on out-of-support", 1),
        ("--state current", 1),
        ("--package logging --state held --fail-on out-of-support", 1),
        ("--state stuk", 2),
        ("--code forbiden", 2),
    ],
)
def test_the_exit_status(bare, flags, expected):
    assert bare("status", *FLEET, *flags.split())[0] == expected


def test_a_state_is_no_word_for_other_commands(opresolve):
    assert opresolve("explain", "-f", "cluster.yaml", "--fail-on", "behind")[0] == 2


def test_each_entry_of_a_folder_is_a_cluster_and_a_broken_one_costs_only_itself(bare, tmp_path):
    subscription, own = installed("shop", "2.0.0")
    write(tmp_path / "fleet/a/subscriptions.yaml", subscription)
    write(tmp_path / "fleet/a/csvs.yaml", own)
    (tmp_path / "fleet/b.yaml").write_text("kind: [")
    (tmp_path / "fleet/c.json").write_text("")
    (tmp_path / "fleet/README.md").write_text("# Our clusters")
    (tmp_path / "fleet/.DS_Store").write_bytes(b"\0")
    more = write(tmp_path / "more.yaml", installed("db", "3.0.0"))
    code, out, _ = bare("status", "--fleet", "fleet", "-f", f"d={more}", *CATALOG, "-o", "json")
    errors = {one["name"]: one["error"] for one in json.loads(out)["clusters"]}
    assert (code, rows(out, "cluster", "state")) == (1, [("d", "current"), ("a", "current")])
    assert errors.pop("b").startswith("fleet/b.yaml: line ")
    assert errors == {"d": None, "a": None, "c": "'fleet/c.json' has no objects in it."}
    for form in ("wide", "markdown", "csv", "html"):
        assert "has no objects in it" in bare("status", "--fleet", "fleet", *CATALOG, "-o", form)[1]
    assert bare("status", "--fleet", "nowhere") == (
        2, "", "opresolve: error: --fleet nowhere: no such file or directory\n",
    )  # fmt: skip


def test_without_its_catalog_an_operator_is_unchecked(bare):
    code, out, _ = bare("status", "-f", EXAMPLE / "clusters/staging.yaml", "-o", "json")
    assert (code, set(rows(out, "state", "catalog"))) == (1, {("unchecked", "main")})
    assert bare("status", *FLEET[:2], "--state", "stranded")[:2] == (
        1, "Showing 0 of 23 operators in 4 clusters: 22 unchecked, 1 unmanaged.\n",
    )  # fmt: skip
    assert bare("status", *FLEET[:2])[1].count("\nunchecked  ") == 1


def test_a_cluster_without_operators_is_named(bare, tmp_path):
    empty = write(tmp_path / "bare.yaml", {"apiVersion": "v1", "kind": "List", "items": []})
    assert bare("status", *FLEET, "-f", empty)[1].startswith("There is no operator in bare.\n")


def test_the_password_of_a_url_is_in_no_format(bare, tmp_path):
    said = "cannot reach https://bob:hunter2@db.example.com/x?key=hunter2"
    path = write(tmp_path / "a.yaml", installed("db", "3.0.0", phase="Failed", message=said))
    for form in ("wide", "json", "csv", "html"):
        out = bare("status", "-f", path, *CATALOG, "-o", form)[1]
        assert "db.example.com" in out and "hunter2" not in out


def test_each_cluster_gets_the_catalog_of_its_version(bare, tmp_path):
    for minor, versions in (("4.16", "1.0.0"), ("4.17", "1.0.0 2.0.0")):
        write(tmp_path / f"v{minor}.yaml", package("app", versions))
    for name, version in (("a", "4.16.1"), ("b", "4.17.2"), ("c", "4.18.0"), ("d", "4.16.5")):
        platform = cluster_version(("Completed", version))
        write(tmp_path / f"fleet/{name}.yaml", installed("app", "1.0.0"), platform)
    code, out, _ = bare("status", "--fleet", "fleet", "-c", "main=v{version}.yaml", "-o", "json")
    assert rows(out, "cluster", "target") == [("a", "1.0.0"), ("b", "2.0.0"), ("d", "1.0.0")]
    assert (code, json.loads(out)["clusters"][2]["error"]) == (
        1,
        "v4.18.yaml: no such file or directory",
    )


def test_standard_input_beside_workers():
    command = [sys.executable, "-m", "resolver", "status", *map(str, FLEET), "-f", "piped=-"]
    text = (EXAMPLE / "clusters/staging.yaml").read_text()
    done = subprocess.run([*command, "-j2", "-ojson"], input=text, capture_output=True, text=True)
    assert rows(done.stdout, "cluster").count(("piped",)) == 6


def test_mirror_takes_a_folder_too(bare):
    code, out, _ = bare("mirror", *FLEET[:4], "-o", "json")
    assert (code, len(json.loads(out)["packages"])) == (0, 6)


def test_a_released_snapshot_is_a_cluster(bare):
    sample = ROOT / "tests/samples/format-1.snapshot.json"
    ends = resolver.plan(resolver.load_cluster(sample)).selections
    out = bare("status", "-f", sample, "-o", "json")[1]
    assert "and support is judged as of then" in out
    found = rows(out, "package", "target")
    assert found and set(found) <= {(one.package, one.version) for one in ends}


def test_since_shows_what_has_changed_and_still_fails_on_what_has_not(bare, tmp_path):
    def fleet(**clusters):
        paths = (write(tmp_path / f"{n}.yaml", *objects) for n, objects in clusters.items())
        return [word for path in paths for word in ("-f", path)]

    failed, backup = installed("db", "3.0.0", phase="Failed"), installed("backup", "1.5.0")
    old = fleet(a=[failed, installed("search", "4.0.0"), backup], b=[backup], c=[backup])
    (tmp_path / "old.json").write_text(bare("status", *old, *CATALOG, "-o", "json")[1])
    assert bare("status", *old, *CATALOG, "--since", "old.json")[:2] == (
        1, "No changes. 5 operators in 3 clusters: 1 stuck, 1 behind, 3 current.\n",
    )  # fmt: skip
    new = fleet(a=[failed, installed("search", "4.1.0"), installed("gateway", "1.3.0")], b=[])
    arguments = ("status", *new, *CATALOG, "--since", "old.json")
    assert bare(*arguments)[1] == (
        "b was not checked: '" + str(tmp_path / "b.yaml") + "' has no objects in it.\n"
        "\n"
        "CLUSTER  NAMESPACE  PACKAGE        CHANGE\n"
        "b                   (the cluster)  could not be checked\n"
        "c                   (the cluster)  removed\n"
        "a        operators  gateway        added: 1.3.0, current\n"
        "a        operators  search         state behind -> current; version 4.0.0 -> 4.1.0; next 4.1.0 -> none; hops 1 -> 0\n"
        "a        operators  backup         removed: 1.5.0, current\n"
        "\n"
        "5 changes. 3 operators in 1 cluster: 1 stuck, 2 current; 1 cluster could not be checked.\n"
    )
    changes = bare(*arguments, "-o", "json")[1]
    assert rows(changes, "package") == [("gateway",), ("search",)]
    assert rows(bare(*arguments, "--state", "behind", "-o", "json")[1], "package") == [("search",)]
    assert "removed: 1.5.0" in bare(*arguments, "-o", "csv")[1]
    assert "removed: 1.5.0" in bare(*arguments, "-o", "html")[1]
    assert bare(*arguments, "-o", "prometheus")[0] == 2
    (tmp_path / "old.json").write_text(bare("status", *new, *CATALOG, "-o", "json")[1])
    back = bare("status", *fleet(b=[backup, failed]), *CATALOG, "--since", "old.json")[1]
    assert back.splitlines()[1:4] == [
        "b                   (the cluster)  is readable again",
        "a                   (the cluster)  removed",
        "b        operators  db             added: 3.0.0, stuck",
    ]
    (tmp_path / "old.json").write_text(changes)
    assert "old.json: it has only changes itself" in bare(*arguments)[2]
    (tmp_path / "old.json").write_text('{"selections": []}')
    assert bare(*arguments)[::2] == (2, "opresolve: error: old.json: line 1: clusters is missing\n")


HOSTILE = [
    "007",
    '=HYPERLINK("x")',
    "+1",
    "-1",
    "@SUM(1)",
    "\t=1",
    "a;=1",
    'q"\\\n} 1',
    "\x1b[2J|<b>",
]


@pytest.fixture
def hostile():
    catalog = resolver.load_catalog(package("app", "1.0.0"), "main")
    cluster = resolver.load_cluster(installed("app", "1.0.0"), catalogs=catalog)
    return resolver.status(dict.fromkeys(HOSTILE, cluster))


def test_no_cell_of_a_spreadsheet_is_a_formula(hostile):
    table = list(csv.DictReader(io.StringIO(resolver.format_result(hostile, "csv"))))
    assert [row["cluster"] for row in table] == [
        "'007", '\'=HYPERLINK("x")', "'+1", "'-1", "'@SUM(1)", "'=1", "a;'=1", 'q"\\ } 1', "\\x1b[2J|<b>",
    ]  # fmt: skip


def test_names_stay_text_in_metrics_and_tables(hostile):
    families = text_string_to_metric_families(resolver.format_result(hostile, "prometheus"))
    samples = {family.name: family.samples for family in families}["opresolve_operator_state"]
    assert [one.labels["cluster"] for one in samples][-3:] == ["a;=1", 'q"\\ } 1', "\\x1b[2J|<b>"]
    assert "\x1b" not in resolver.format_result(hostile, "wide")
    assert "\\|\\<b\\>" in resolver.format_result(hostile, "markdown", overview=False)
