"""The command line."""

import json
import os
import subprocess
import sys

import pytest
import yaml

import resolver
from scenario import (
    ELEMENTAL,
    NOW,
    ROOT,
    extension,
    installed,
    machine,
    migrating,
    needs,
    obj,
    os_image,
    package,
    rukpak_bundle,
    selecting,
    subscription,
)


def test_the_table(opresolve):
    assert opresolve("resolve", "mail") == (
        0,
        "PACKAGE  VERSION  ACTION   WHY\n"
        "mail     1.0.0    install\n"
        "queue    1.0.0    install  mail 1.0.0 needs the API Queue (example.com/v1)\n"
        "\n"
        "2 to install.\n",
        "",
    )


@pytest.mark.parametrize("width", [30, 50, 80, 120])
@pytest.mark.parametrize("command", ["resolve", "explain", "plan"])
def test_nothing_is_cut_off_on_a_narrow_terminal(opresolve, monkeypatch, command, width):
    wide = opresolve(command, "-f", "cluster.yaml")[1]
    monkeypatch.setenv("COLUMNS", str(width))
    narrow = opresolve(command, "-f", "cluster.yaml")[1]
    assert max(map(len, narrow.split("\n"))) <= width
    assert {word for word in wide.split() if not word.isupper()} <= set(narrow.split())


@pytest.mark.parametrize("name", ["cluster.yaml", "conflict.yaml"])
def test_json_and_yaml_are_the_result_of_the_library(opresolve, name):
    given = [resolver.load_catalog("catalog.yaml")], resolver.load_objects(name)
    for command, function in (
        ("resolve", resolver.resolve),
        ("explain", resolver.resolve),
        ("plan", resolver.plan),
    ):
        expected = function(*given, now=NOW).model_dump(mode="json")
        for output, parse in (("json", json.loads), ("yaml", yaml.safe_load)):
            status, out, _ = opresolve(
                command, "-f", name, "--now", "2026-01-01T01:00:00+01:00", "-o", output
            )
            assert (status, parse(out)) == (int(name == "conflict.yaml"), expected)


def test_explain_shows_every_fix_and_never_wraps_a_command(opresolve, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    status, out, _ = opresolve("explain", "-f", "conflict.yaml")
    assert status == 1
    assert "\n  kubectl -n operators delete subscriptions.operators.coreos.com blog\n" in out
    assert "kubectl" not in opresolve("explain", "blog", "shop@2")[1]  # these exist nowhere


def test_explain_without_a_conflict(opresolve):
    assert opresolve("explain", "-f", "cluster.yaml")[1].startswith(
        "Nothing is in conflict.\n\nsearch 1.0.0 stays: NotUpgradeable\n"
    )


@pytest.mark.parametrize(
    ("arguments", "objects", "expected"),
    [
        (["db@1.x"], [], ["db.v1.1.0"]),
        (["db@1.0.0"], installed("db", "1.0.0"), ["db.v1.0.0"]),
        (["--pin", "db=<1.1"], [extension("db", "1.0.0")], ["db.v1.0.0"]),
        (["--force", "db"], installed("db", "1.0.0"), ["db.v2.1.0"]),
        (["--force", "rollout"], [os_image(osImage="os:1"), machine("m", "os:2")], ["os:1"]),
        (["--successors", "semver"], installed("db", "1.1.0"), ["db.v1.1.0"]),
        (["--formats", "plain+v0,helm+v3"], installed("db", "1.0.0"), ["db.v1.0.0"]),
        (["-n", "team", "search"], installed("db", "1.0.0"), ["search.v1.1.0"]),
    ],
)
def test_options(opresolve, arguments, objects, expected):
    result = json.loads(opresolve("resolve", "-o", "json", *arguments, objects=objects)[1])
    assert [selection["bundle"] for selection in result["selections"]] == expected


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["resolve"], 2, "nothing to resolve"),
        (["resolve", "-f", "absent.yaml"], 2, "absent.yaml: no such file or directory"),
        (["resolve", "db", "--pin", "db"], 2, "'db' is not PKG=RANGE"),
        (
            ["resolve", "shop", "--force", "shp"],
            2,
            "no request asks for that package; did you mean shop?",
        ),
        (["resolve", "db", "--max-size", "100"], 2, "larger than the limit of"),
        (["resolve", "db", "--kube-version", "new"], 2, "'new' is not a version"),
        (["resolve", "-f", "-", "-c", "-"], 2, "can be read only once"),
        (["graph", "shoop"], 2, "no catalog has the package shoop; did you mean shop?"),
        (["plan", "db", "--timeout", "0"], 3, "no answer within the timeout of 0 s"),
    ],
)
def test_errors(opresolve, arguments, status, words):
    actual, out, err = opresolve(*arguments)
    assert (actual, out, words in err) == (status, "", True)


@pytest.mark.parametrize("command", [["resolve"], ["explain"], ["plan"], ["why", "app"]])
def test_text_from_the_input_stays_text(opresolve, command):
    hostile = "[bold]x[/red] :smile: \x1b[2J\x9b\u202e"
    objects = [
        installed("app", "1.0.0"),
        migrating("app.v1.0.0", message=hostile),
        subscription(hostile),
    ]
    _, out, err = opresolve(*command, blobs=package("app", "1.0.0"), objects=objects)
    assert "[bold]x[/red] :smile: \\x1b[2J\\x9b\\u202e" in out
    assert (out + err).replace("\n", "").isprintable()


def test_check_groups_like_findings(opresolve, tmp_path):
    blobs = package("app", "1.0.0 2.0.0 3.0.0 4.0.0", every=[needs("db", "1.0.0")])
    assert opresolve("check", blobs=blobs)[:2] == (
        1,
        "error not-installable: app 1.0.0 to 4.0.0 in channel stable (4 entries)\n"
        "  it cannot be installed from this catalog alone:\n"
        "    app needs db 1.0.0\n"
        "      there is no package db in catalog c\n"
        f"  at {tmp_path}/c.json:1\n"
        "\n"
        "1 error and 0 warnings in 1 package with 4 channel entries.\n",
    )
    assert opresolve("check", blobs=package("app", "2.0.0 1.0.0"))[0] == 0
    assert opresolve("check", "--against", "catalog.yaml", blobs=package("app", "1.0.0"))[0] == 1


def run(*arguments, before="", **options):
    script = f"import sys; {before}\nfrom resolver.cli.main import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=ROOT / "examples" / "demo",
        text=True,
        **{"capture_output": True} | options,
    )


def test_standard_input():
    done = run(
        "resolve",
        "db",
        "-c",
        "main=-",
        "-o",
        "json",
        input=(ROOT / "examples/demo/catalog.yaml").read_text(),
    )
    assert json.loads(done.stdout)["selections"][0]["catalog"] == "main"


def test_version():
    assert (
        subprocess.check_output([sys.executable, "-m", "resolver", "--version"], text=True)
        == "opresolve 0.2.0\n"
    )


@pytest.mark.parametrize(
    "arguments", [["resolve", "--cluster"], ["controller", "--kinds", "Operator"]]
)
def test_without_the_extra_a_message_says_what_to_install(arguments):
    done = run(*arguments, before="sys.modules['kubernetes'] = None")
    assert done.returncode == 2 and "operator-resolver[cluster]" in done.stderr


def test_a_plain_resolve_imports_nothing_heavy():
    blocked = "sys.modules.update(dict.fromkeys(['pysat', 'kubernetes', 'kopf', 'rich']))"
    assert run("resolve", "db", "-c", "catalog.yaml", "-o", "json", before=blocked).returncode == 0


def test_a_closed_pipe_is_no_error():
    read, write = os.pipe()
    os.close(read)
    done = run(
        "resolve",
        "db",
        "-c",
        "catalog.yaml",
        capture_output=False,
        stdout=write,
        stderr=subprocess.PIPE,
    )
    os.close(write)
    assert (done.returncode, done.stderr) == (141, "")


def test_force_does_not_change_which_image_is_applied(opresolve):
    spec = {
        "type": "container",
        "metadata": {"upgradeImage": "example.com/unused:7.0.0"},
        "upgradeContainer": {"image": "example.com/os:1.0.0"},
    }
    objects = [
        os_image(managedOSVersionName="old"),
        obj(ELEMENTAL, "ManagedOSVersion", "old", "operators", spec),
        machine("edge", "example.com/os:3.0.0"),
    ]
    out = opresolve("resolve", "--force", "rollout", "-o", "json", objects=objects)[1]
    (selection,) = json.loads(out)["selections"]
    assert (selection["action"], selection["bundle"]) == ("downgrade", "example.com/os:1.0.0")


def test_a_bundle_deployment_can_be_pinned(opresolve):
    bundles = [rukpak_bundle(f"web-{n}", "web", version=f"{n}.0.0") for n in (1, 2, 3)]
    out = opresolve(
        "resolve", "--pin", "web=2.0.0", "-o", "json", objects=[selecting("web", "web-1"), *bundles]
    )[1]
    assert [selection["bundle"] for selection in json.loads(out)["selections"]] == ["web-2"]
