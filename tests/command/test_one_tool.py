"""The same thing has the same flag, the same words and the same exit status in every command."""

import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from resolver.cli import commands
from resolver.cli.parsers import Parser, parse
from scenario import ROOT, catalog_source, installed, package

PARSERS = {name: Parser(f"opresolve {name}", one) for name, one in commands.load_all().items()}
FLAGS = {
    name: {flag: action for action in parser._actions for flag in action.option_strings}
    for name, parser in PARSERS.items()
}

GATES = {"resolve", "explain", "plan"}
QUESTIONS = GATES | {"why", "approvals", "platform", "graph"}
FLEETS = {"status", "mirror", "migrate"}
CATALOGS = {"check", "list"}
JUDGES = QUESTIONS | FLEETS | CATALOGS | {"diff", "snapshot"}
ONE_RUN = JUDGES | {"upgrade"}
READERS = ONE_RUN | {"controller"}

INPUT = "-c main=catalog.yaml -f cluster.yaml"
WORKING = {name: f"{name} {INPUT}" for name in ONE_RUN} | {
    "why": f"why db {INPUT}",
    "graph": f"graph db {INPUT}",
    "platform": f"platform --to 4.17 --openshift-version 4.16 {INPUT}",
    "diff": "diff main=catalog.yaml catalog.yaml -f cluster.yaml",
    "upgrade": f"upgrade --dry-run {INPUT}",
    "snapshot": f"snapshot --write saved {INPUT}",
}


@pytest.fixture
def run(bare):
    shutil.copytree(ROOT / "examples" / "demo", ".", dirs_exist_ok=True)
    return lambda line: bare(*line.split())


def test_these_are_all_the_commands():
    assert PARSERS.keys() == READERS | {"completion"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-h -v", READERS | {"completion"}),
        ("-c --context --kubeconfig --no-fetch --openshift-version --global-namespace", READERS),
        ("--timeout --ca-file --token-file --max-size --no-cache", READERS),
        ("--cluster -f -n -A --fetch --bundles -o", ONE_RUN),
        # What writes to a cluster acts on its warnings, so none may be left out.
        ("--fail-on --ignore", JUDGES),
        ("--now", ONE_RUN - {"check"}),
        ("--complete", ONE_RUN - CATALOGS),
        ("--policy --successors --kube-version --formats", READERS - CATALOGS),
        ("--v1-features", READERS - {"list"}),
        ("--force", QUESTIONS),
        ("--pin", QUESTIONS | {"upgrade"}),
        ("--image-set", QUESTIONS | {"upgrade", "check"}),
        ("--channel", QUESTIONS - {"platform"}),
        ("--apply --apply-base", GATES),
        ("--summary", GATES | {"check"}),
        ("--fleet", FLEETS),
        ("--least", {"plan", "status", "mirror", "diff", "upgrade", "controller", "graph"}),
        (
            "--switch-channels",
            {"plan", "status", "mirror", "diff", "upgrade", "controller", "platform"},
        ),
        ("--dry-run --soak --step-timeout --parallel", {"upgrade", "controller"}),
    ],
)
def test_a_flag_is_in_every_command_that_it_applies_to(flags, expected):
    for flag in flags.split():
        assert {name for name in FLAGS if flag in FLAGS[name]} == expected, flag


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        ("json yaml", ONE_RUN),
        ("markdown", JUDGES - {"snapshot"}),
        ("wide", GATES | FLEETS | {"approvals", "platform", "list"}),
        ("github sarif", GATES | {"check"}),
        ("imageset", QUESTIONS | {"check", "mirror"}),
    ],
)
def test_a_form_is_in_every_command_that_it_applies_to(forms, expected):
    for form in forms.split():
        assert {name for name in ONE_RUN if form in FLAGS[name]["-o"].choices} == expected, form


def test_a_flag_reads_the_same_everywhere():
    spellings = defaultdict(lambda: defaultdict(set))
    for name, flags in FLAGS.items():
        for flag, action in flags.items():
            text = re.sub(r"states, |verdicts, |\(default: (none|any).*", "", action.help)
            spellings[flag][action.metavar, "" if "-o" in action.option_strings else text].add(name)
    differing = {
        flag: sorted(" ".join(sorted(names)) for names in sorted(ways.values(), key=len)[:-1])
        for flag, ways in spellings.items()
        if len(ways) > 1 and flag not in ("--to", "--write", "--dry-run")  # each command's own act
    }
    assert differing == {
        "-f": ["migrate mirror status"],  # each is a cluster of a fleet
        "--filename": ["migrate mirror status"],
        "--context": ["migrate mirror status"],
        "--channel": ["graph"],  # its package is given already
        "--no-fetch": ["controller"],  # it fetches no bundle
    }


@pytest.mark.parametrize(
    ("line", "attribute"),
    [
        *((f"{WORKING[name]} --timeout", "timeout") for name in sorted(ONE_RUN)),
        ("controller --timeout", "timeout"),
        ("controller --resync", "resync"),
        ("controller --reload-interval", "reload_interval"),
        ("controller --soak", "soak"),
        ("upgrade --step-timeout", "step_timeout"),
    ],
)
def test_every_time_is_seconds_or_a_duration(line, attribute, capsys):
    times = {"90": 90, ".5": 0.5, "1e3": 1000, "250ms": 0.25, "1m30s": 90, "2h": 7200, "inf": 1e8}
    for text, seconds in times.items():
        assert getattr(parse([*line.split(), text])[1], attribute) == seconds
    for text in ("soon", "-1", "nan", "1m30", ""):
        with pytest.raises(SystemExit, match="2"):
            parse([*line.split(), text])
        assert f"{text!r} is not a duration such as 30s, 15m or 1h30m" in capsys.readouterr().err


def test_a_list_with_commas_can_be_repeated():
    lists = {
        (name, flag): type(action).__name__
        for name, flags in FLAGS.items()
        for flag, action in flags.items()
        if str(action.metavar).endswith(",...")
    }
    assert set(lists.values()) == {"_ExtendAction"}
    assert parse(["controller", "--kinds=a,b", "--kinds=c"])[1].kinds == ["a", "b", "c"]


@pytest.mark.parametrize("name", sorted(ONE_RUN))
def test_json_and_yaml_say_the_same_and_markdown_fails_alike(run, name):
    line = WORKING[name] + " --now 2026-01-01T00:00:00Z" * (name != "check")
    status, as_json, _ = run(f"{line} -o json")
    documents = as_json.splitlines() if name == "upgrade" else [as_json]
    same, as_yaml, _ = run(f"{line} -o yaml")
    timeless = [
        [one | {"time": None, "size": None} for one in each]
        for each in (map(json.loads, documents), yaml.safe_load_all(as_yaml))
    ]
    assert (status in (0, 1), same, timeless[0]) == (True, status, timeless[1])
    if "markdown" in FLAGS[name]["-o"].choices:
        same, text, _ = run(f"{line} -o markdown")
        assert (same, ("```mermaid" if name == "graph" else "**") in text) == (status, True)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        # A package that is asked for is a request, and one that cannot be met is a conflict.
        *((f"{name} shpo", 1) for name in ("resolve", "explain", "plan", "mirror", "why")),
        # A name that selects among what there is has to select something.
        *((f"{name} shpo", 2) for name in ("graph", "list", "migrate", "upgrade --dry-run")),
        *((f"{name} --package shpo", 2) for name in ("status", "check")),
        *((f"{name} --pin shpo=1.0.0", 2) for name in ("plan", "approvals", "upgrade --dry-run")),
        ("approvals --channel shpo=fast", 2),
        ("list --needs shpo", 2),
    ],
)
def test_an_unknown_package(run, line, status):
    actual, out, err = run(f"{line} {INPUT}")
    assert (actual, "did you mean shop?" in (out + err).lower()) == (status, True)


def test_a_package_may_be_in_a_cluster_that_was_not_read_or_in_an_earlier_run(run):
    status, _, err = run(f"status {INPUT} -f absent.yaml --package shpo")
    assert (status, "No cluster that was read has the package shpo" in err) == (1, True)
    Path("earlier.json").write_text(run(f"status {INPUT} -o json")[1])
    Path("cluster.yaml").write_text(json.dumps(installed("db", "1.0.0")))
    status, out, _ = run(f"status {INPUT} --package shop --since earlier.json -o json")
    assert (status, [one["change"] for one in json.loads(out)["changes"]]) == (0, ["removed"])


@pytest.mark.parametrize("name", sorted(ONE_RUN))
def test_bad_input_and_no_time(run, name):
    """In ``status`` and ``migrate``, a cluster that fails costs only its own rows."""
    costs_rows = name in ("status", "migrate")
    assert run(f"{WORKING[name]} -c other=absent.yaml")[0] == 2
    assert run(f"{WORKING[name]} -f absent.yaml")[0] == (1 if costs_rows else 2)
    assert run(name)[0] == run(f"{WORKING[name]} --unheard-of")[0] == 2
    if name not in ("list", "snapshot"):  # these solve nothing
        assert run(f"{WORKING[name]} --timeout 0s")[0] == (1 if costs_rows else 3)


@pytest.mark.parametrize("name", sorted(JUDGES))
def test_a_warning_about_the_input_fails_and_is_ignored_alike(run, name):
    Path("cluster.yaml").write_text(json.dumps(installed("db", "2.1.0")))
    line = f"{WORKING[name]} -n nowhere".replace("why db", "why shop")
    asked = f"{line} --fail-on namespace-unknown"
    assert [run(one)[0] for one in (line, asked, f"{asked} --ignore namespace-unknown")] == [
        0,
        1,
        0,
    ]


@pytest.mark.parametrize("name", ["list", "check"])
def test_a_catalog_that_was_not_read_fails_and_is_ignored_alike(run, name):
    Path("cluster.yaml").write_text(json.dumps([catalog_source("main"), catalog_source("other")]))
    line = WORKING[name]
    asked = f"{line} --fail-on catalog-not-supplied"
    statuses = [run(one)[0] for one in (line, asked, f"{asked} --ignore catalog-not-supplied")]
    assert statuses == [0, 1, 0]


@pytest.mark.parametrize("name", sorted(ONE_RUN))
def test_a_kubeconfig_alone_names_its_current_cluster(run, name):
    line = re.sub(r" -f cluster.yaml", " --kubeconfig absent", WORKING[name])
    status, out, err = run(line)
    assert (status, "absent" in out + err) == (1 if name in ("status", "migrate") else 2, True)


@pytest.mark.parametrize("name", sorted(QUESTIONS))
def test_an_image_set_narrows_the_catalogs(run, name):
    config = {"apiVersion": "mirror.openshift.io/v1alpha2", "kind": "ImageSetConfiguration"}
    operators = [{"catalog": "example.com/index:v1", "packages": [{"name": "db"}]}]
    Path("set.yaml").write_text(json.dumps(config | {"mirror": {"operators": operators}}))
    out = run(f"{WORKING[name]} --image-set set.yaml -o imageset")[1]
    assert yaml.safe_load(out)["apiVersion"] == "mirror.openshift.io/v2alpha1"


def test_a_mirror_for_one_namespace(run):
    objects = [*installed("db", "2.1.0", namespace="a"), *installed("search", "1.0.0")]
    Path("cluster.yaml").write_text(json.dumps(objects))
    kept = json.loads(run(f"mirror {INPUT} -n a -o json")[1])["bundles"]
    assert {one["package"] for one in kept} == {"db"}


def test_graph_and_diff_plan_as_they_are_told(run):
    def nodes(flags):
        (diagram,) = json.loads(run(f"graph app -c new.json -f app.json -o json {flags}")[1])[
            "diagrams"
        ][:1]
        return [(one["label"], one["marks"], one["skipRange"]) for one in diagram["nodes"]]

    Path("app.json").write_text(json.dumps(installed("app", "1.0.0")))
    Path("old.json").write_text(json.dumps(package("app", "1.0.0 1.1.0")))
    Path("new.json").write_text(json.dumps(package("app", "1.0.0 1.1.0", ultra="1.1.0 2.0.0")))
    assert nodes("")[0] == ("1.1.0", ["head", "planned"], "")
    assert nodes("--least")[0] == ("1.1.0", ["head"], "")
    line = "diff old.json new.json -f app.json -o json"
    ends = [
        "2.0.0" in str(json.loads(run(line + flags)[1])["answers"][-1:])
        for flags in (" --switch-channels ultra", " --switch-channels ultra --least")
    ]
    assert ends == [True, False]


def test_a_snapshot_and_its_result_do_not_share_standard_output(run):
    assert run(f"snapshot {INPUT} --write - -o json") == (
        2,
        "",
        "opresolve: error: -o and --write - would both print; give --write a file\n",
    )


@pytest.mark.parametrize("name", ["resolve", "explain", "plan", "check"])
def test_a_summary_is_the_markdown_and_is_appended(run, name):
    line = WORKING[name] + " --apply pull-request.yaml" * (name != "check")
    markdown = run(f"{line} -o markdown")[1]
    Path("summary.md").write_text("Earlier.\n")
    assert run(f"{line} -o github --summary summary.md") == run(f"{line} -o github")
    assert Path("summary.md").read_text() == f"Earlier.\n\n{markdown}"
    assert run(f"{line} --summary late.md --timeout 0")[0] == 3
    assert "The time ran out" in Path("late.md").read_text()
    status, _, err = run(f"{line} --summary absent/summary.md")
    assert (status, err.splitlines()[-1]) == (
        2,
        "opresolve: error: --summary absent/summary.md: no such file or directory",
    )


@pytest.mark.parametrize("width", [40, 80, 200])
@pytest.mark.parametrize("name", sorted(PARSERS))
def test_help_fits_and_has_each_flag_once(bare, monkeypatch, name, width):
    monkeypatch.setenv("COLUMNS", str(width))
    status, out, _ = bare(name, "--help")
    sections = {part.partition(":")[0]: part for part in out.split("\n\n")}
    del sections["examples"]  # a command is never wrapped
    text = "\n".join(sections.values())
    assert (status, max(map(len, text.splitlines())) <= min(width, 110)) == (0, True)
    labels = re.findall(r"^  (-[\w-]+)(?:, (-[\w-]+))?", text, re.MULTILINE)
    assert sorted(flag for pair in labels for flag in pair if flag) == sorted(FLAGS[name])
    if name != "completion":
        assert 3 <= len(re.findall("^  -", sections["common flags"], re.MULTILINE)) <= 8


@pytest.mark.parametrize(
    "usage",
    [
        "explain [PKG[@RANGE] ...] [flags]",
        "platform --to VERSION [flags]",
        "diff [NAME=]OLD NEW [flags]",
        "list [GLOB] [flags]",
    ],
)
def test_usage_is_one_line(bare, usage):
    assert bare(usage.split()[0], "-h")[1].startswith(f"usage: opresolve {usage}\n\n")


def test_the_program_lists_its_commands_and_knows_a_misspelt_one(bare):
    assert set(re.findall(r"^  (\w+)  ", bare("--help")[1], re.MULTILINE)) == PARSERS.keys()
    advice = "\nTry 'opresolve --help'.\n"
    misspelt = f"opresolve: error: there is no command 'explian'; did you mean explain?{advice}"
    assert bare("explian", "--cluster") == (2, "", misspelt)
    absent = f"opresolve: error: give a command first, as in 'opresolve explain --cluster'{advice}"
    assert bare() == bare("--cluster", "explain") == (2, "", absent)


def test_a_run_imports_only_its_own_command():
    script = "import sys, resolver.cli.main as m; m.main(); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", script, "resolve", "db", "-c", "examples/demo/catalog.yaml"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    modules = set(done.stderr.split())
    assert [one for one in modules if ".cli.commands." in one] == ["resolver.cli.commands.resolve"]
    assert modules.isdisjoint({"argcomplete", "resolver.cli.help_pages"})
