"""``--policy``, ``-v`` and ``opresolve list``."""

import json

import pytest

from scenario import package, subscription

BLOBS = package("app", "1.0.0 1.1.0-rc.1 1.1.0", deprecated=["1.1.0"]) + package("apple", "1.0.0")


@pytest.fixture
def with_policy(opresolve, tmp_path):
    def run(rule):
        (path := tmp_path / "policy.yaml").write_text(f"rules:\n- because: we say so\n  {rule}\n")
        objects = [subscription("app"), subscription("apple")]
        return opresolve(
            "resolve", "--policy", str(path), "-o", "json", blobs=BLOBS, objects=objects
        )

    return run


@pytest.mark.parametrize(
    ("rule", "bundles"),
    [
        ("forbid: {package: app, version: '>=1.1'}", ["app.v1.0.0", "apple.v1.0.0"]),
        ("forbid: {package: 'a*e'}", ["app.v1.1.0"]),
        ("avoid: {deprecated: true}", ["app.v1.1.0-rc.1", "apple.v1.0.0"]),
        ("allow: [{image: example.com/app}]", ["app.v1.1.0"]),
        ("allow: []", []),
        ("exclusive: [app, apple]", []),
        ("require: {package: apple, other: app, range: '<1.0.1'}", ["app.v1.0.0", "apple.v1.0.0"]),
    ],
)
def test_each_form_of_rule(with_policy, rule, bundles):
    assert [s["bundle"] for s in json.loads(with_policy(rule)[1])["selections"]] == bundles


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("forbid: {pakage: app}", "line 3: rules[0].forbid[0].pakage is not a known field"),
        ("forbid: {version: soon}", "line 3: rules[0].forbid[0].version 'soon' is not a version"),
        ("forbid: {}", "line 3: rules[0].forbid[0] needs at least one of package"),
        ("", "line 2: rules[0] needs exactly one of forbid"),
    ],
)
def test_an_error_names_its_line(with_policy, rule, message):
    status, _, err = with_policy(rule)
    assert (status, message in err) == (2, True), err


def test_verbose_logs_the_phases(opresolve):
    _, _, err = opresolve("resolve", "db", "-v")
    assert "reading catalog.yaml: " in err
    assert "solving namespace default: " in err
    assert opresolve("resolve", "db")[2] == ""


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (
            ["s*"],
            ["PACKAGE  DEFAULT CHANNEL  HEAD", "search   stable           1.1.0"],
        ),
        (["db"], ["CHANNEL  HEAD   ENTRIES  NOTES", "stable   2.1.0  4        default"]),
        (
            ["--provides", "queue.example.com"],
            ["PACKAGE  VERSIONS        MATCH", "queue    0.9.0 to 1.0.0  Queue (example.com/v1)"],
        ),
        (
            ["--needs", "queue"],
            ["PACKAGE  VERSIONS  MATCH", "mail     1.0.0     the API Queue (example.com/v1)"],
        ),
    ],
)
def test_list(opresolve, arguments, lines):
    status, out, _ = opresolve("list", *arguments)
    assert (status, out.splitlines()[:2]) == (0, lines)


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ("forbid: {package: app}\n  forbid: {package: zz}", "line 4: forbid is given twice"),
        ("forbid: {package: app}\nrules: []", "line 4: rules is given twice"),
        ("exclusive: ['a*', zz]", "'a*' is a glob, but this rule takes a package's name"),
    ],
)
def test_a_rule_that_would_be_lost_is_refused(with_policy, rule, error):
    status, _, err = with_policy(rule)
    assert (status, error in err) == (2, True)
