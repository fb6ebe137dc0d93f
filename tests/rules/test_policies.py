"""The caller's own rules: where they bind, and how they are told."""

import logging

import pytest

import resolver
from resolver import Avoid, Exclusive, Forbid, Require
from running import install_plan, run_by_olm
from scenario import (
    catalog,
    csv,
    extension,
    flat,
    installed,
    needs,
    outcome,
    package,
    prop,
    resolve,
    subscription,
)

MAIN = catalog(
    package("app", "1.0.0 1.1.0 1.2.0,range=<1.2.0"),
    package("db", "1.0.0 2.0.0"),
    package("shop", "1.0.0", every=[needs("db", ">=1.0.0")]),
)


def at(*names):
    return lambda bundle: bundle.name in names


def facts(conflict):
    return [(f.details["rule"], f.details["because"]) for f in conflict.facts if f.kind == "policy"]


def test_what_is_forbidden_may_stay_but_is_not_moved_to():
    rules = [Forbid(lambda bundle: bundle.package == "app", because="not reviewed")]
    [kept] = resolve(MAIN, installed("app", "1.0.0"), rules=rules).selections
    assert (kept.reason, kept.message) == (
        "Blocked",
        'cannot move to 1.1.0 to 1.2.0: app 1.1.0 to 1.2.0 is forbidden by policy: "not reviewed"',
    )


def test_exclusive_packages_conflict_and_the_fixes_respect_that():
    rules = [Exclusive("app", "db", because="one is enough")]
    [conflict] = resolve(MAIN, subscription("app"), subscription("shop"), rules=rules).conflicts
    assert conflict.message.endswith('policy allows only one of app and db: "one is enough"')
    assert facts(conflict) == [("exclusive", "one is enough")]
    assert [[edit.op for edit in fix.edits] for fix in conflict.fixes] == [["delete"], ["delete"]]


def test_a_required_package_is_installed_and_one_that_is_missing_is_told():
    rules = [Require("app", "db", "<2.0.0", because="it keeps state")]
    _, db = resolve(MAIN, subscription("app"), rules=rules).selections
    assert (db.bundle, db.required_by) == ("db.v1.0.0", ["app.v1.2.0"])
    assert db.message == 'app 1.2.0 needs db <2.0.0 by policy: "it keeps state"'
    [conflict] = resolve(
        MAIN, subscription("app"), rules=[Require("app", "x", because="b")]
    ).conflicts
    assert facts(conflict) == [("require", "b")]


@pytest.mark.parametrize("request_of", [subscription, extension])
def test_what_is_avoided_comes_last_and_is_still_taken(request_of):
    rules = [Avoid(at("app.v1.2.0", "db.v2.0.0"), because="too new")]
    result = resolve(MAIN, request_of("app"), request_of("shop"), rules=rules)
    assert outcome(result) == ["app.v1.1.0 install", "db.v1.0.0 install", "shop.v1.0.0 install"]
    assert result.selections[0].message.endswith(
        '1.2.0 is passed over: it is avoided by policy: "too new"'
    )
    assert outcome(resolve(MAIN, request_of("app", "1.1.0"), rules=rules)) == ["app.v1.2.0 upgrade"]
    answer = resolver.why([MAIN], [request_of("shop")], "db", "2.0.0", rules=rules)
    assert 'db 2.0.0 is avoided by policy: "too new"' in answer.message


def test_a_platform_plan_and_a_mirror_obey_the_rules():
    limit = prop("maxOpenShiftVersion", "4.16")
    main = catalog(package("app", "1.0.0 1.1.0 1.2.0,range=<1.2.0", props={"1.0.0": [limit]}))
    objects, stages = flat([installed("app", "1.0.0", limit)]), {"4.16": [main], "4.17": [main]}
    rules = [Forbid(at("app.v1.2.0"), because="recalled")]
    [[move]] = resolver.plan_platform(stages, objects, rules=rules).stages[0].steps
    [kept] = resolver.mirror([main], {"a": objects}, rules=rules).bundles
    assert move.bundle == kept.bundle == "app.v1.1.0"
    rules.append(Forbid(at("app.v1.1.0"), because="recalled"))
    assert ("forbid", "recalled") in facts(
        resolver.plan_platform(stages, objects, rules=rules).conflicts[0]
    )


@pytest.mark.parametrize(
    "rule",
    [
        Forbid(at("app.v1.2.0"), because="our words"),
        Exclusive("app", "db", because="our words"),
        Require("app", "shop", because="our words"),
    ],
)
def test_a_waiting_plan_that_breaks_a_rule_is_unsafe(rule):
    waiting = run_by_olm("app", "1.0.0", "1.2.0", "install-a", installPlanApproval="Manual")
    objects = [
        waiting,
        csv("app", "1.0.0"),
        install_plan("install-a", "app.v1.2.0"),
        csv("db", "2.0.0"),
    ]
    [problem] = (p for p in resolve(MAIN, objects, rules=[rule]).problems if "approval" in p.code)
    assert (problem.code, "our words" in problem.message) == ("approval-unsafe", True)


def test_an_exception_in_a_test_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        resolve(MAIN, subscription("app"), rules=[Forbid(lambda _: 1 / 0, because="")])


def test_the_rules_of_one_call_leave_the_next_alone():
    assert not resolve(MAIN, subscription("shop"), rules=[Forbid(bool, because="")]).resolved
    resolve(MAIN, subscription("shop"), rules=[Avoid(at("db.v2.0.0"), because="")])
    assert outcome(resolve(MAIN, subscription("shop"))) == [
        "db.v2.0.0 install",
        "shop.v1.0.0 install",
    ]


def test_why_says_what_would_break_in_turn():
    main = catalog(
        package("db", "1.0.0"),
        package("api", "1.0.0", every=[needs("db", ">=1.0.0")]),
        package("web", "1.0.0", every=[needs("api", ">=1.0.0")]),
    )
    assert resolver.why([main], [subscription("web")], "db").message.endswith(
        "If db were removed, api 1.0.0 and web 1.0.0 would break.\n"
        "  api 1.0.0 needs db >=1.0.0\n"
        "  web 1.0.0 needs api >=1.0.0"
    )


def test_phases_are_logged_only_on_request(caplog):
    resolve(MAIN, subscription("app"))
    assert not caplog.records
    with caplog.at_level(logging.INFO, "resolver"):
        resolve(MAIN, subscription("app"))
    phases = [message.partition(":")[0] for message in caplog.messages]
    assert phases == ["solving namespace operators", "explaining namespace operators"]


@pytest.mark.parametrize("entry", [resolver.resolve, resolver.plan])
@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        (
            Forbid(lambda bundle: bundle.name == "b.v2.0.0", because="no"),
            'it would take b 2.0.0, against a rule: "no". Only manual approval keeps it out.',
        ),
        (
            Require("a", "c", because="yes"),
            'it would leave a without c, against a rule: "yes". That takes a Subscription of its own.',
        ),
    ],
)
def test_what_olm_would_do_against_a_rule_is_warned_of(entry, rule, warning):
    a = package("a", "1.0.0", every=[needs("b", ">=1.0.0")])
    catalogs = [catalog(a, package("b", "1.0.0 2.0.0"), package("c", "1.0.0"))]
    result = entry(catalogs, [run_by_olm("a")], rules=[rule])
    assert [text for text in result.warnings if "policy" in text] == [
        f"OLM ignores policy, so in namespace operators {warning}"
    ]
