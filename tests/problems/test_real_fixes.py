"""Fixes are those that work on running OLM, judged by the state that they leave."""

import json

import resolver
from running import edits_of, run_by_olm, running, serving, supports
from scenario import (
    apply,
    catalog,
    cluster_catalog,
    condition,
    csv,
    extension,
    flat,
    needs,
    operator_group,
    outcome,
    package,
    resolve,
    subscription,
)


def fixes_of(catalogs, *objects):
    (conflict,) = resolve(catalogs, *objects).conflicts
    return conflict.fixes


def test_a_reinstall_takes_the_place_of_force():
    both = catalog(package("db", "2.0.0"), package("app", "1.0.0", every=[needs("db", ">=2.0.0")]))
    fixes = fixes_of(both, running("db", "1.0.0", force=True), run_by_olm("app"))
    assert list(map(edits_of, fixes)) == [
        ["delete Subscription app"],
        [
            "patch Subscription app",  # or OLM would subscribe to db by itself meanwhile
            "delete Subscription db",
            "delete ClusterServiceVersion db.v1.0.0",
            "create Subscription db",
        ],
    ]
    assert "opresolve/" not in json.dumps(fixes[1].edits[-1].patch)
    assert '"annotations":{"opresolve/force":null}' in fixes[1].command


def test_an_operator_is_not_stopped_only_to_be_installed_as_it_was():
    app = catalog(package("app", "1.0.0"))
    fixes = fixes_of(app, running("app", "1.0.0"), run_by_olm("app", name="second"))
    assert list(map(edits_of, fixes)) == [["delete Subscription second"]]


def test_the_catalog_that_has_the_channel_comes_first():
    catalogs = [
        catalog(package("app", "1.0.0")),
        catalog(package("app", fast="1.0.0"), name="next"),
    ]
    first = fixes_of(catalogs, subscription("app", channel="fast"))[0]
    assert first.edits[0].patch == {"spec": {"source": "next"}}


def test_the_channel_that_holds_the_installed_version_comes_first():
    app = catalog(package("app", **{"stable-3": "3.0.0", "old": "1.0.0 1.1.0"}))
    first = fixes_of(app, running("app", "1.0.0", channel="stable-1"))[0]
    assert first.edits[0].patch == {"spec": {"channel": "old"}}


def test_a_fix_that_strands_says_so_and_a_reinstall_goes_beside_it():
    app, objects = catalog(package("app", "3.0.0")), running("app", "1.0.0", channel="gone")
    stranding, afresh = fixes_of(app, objects)
    assert "this leaves app 1.0.0 stranded" in stranding.summary
    assert outcome(resolve(app, apply(objects, afresh.edits))) == ["app.v3.0.0 install"]


def test_a_catalog_source_is_copied_to_where_it_is_visible():
    objects = [serving("main", "private"), subscription("app", sourceNamespace="private")]
    app = catalog(package("app", "1.0.0"))
    first = fixes_of(app, objects)[0]
    assert edits_of(first) == ["create CatalogSource main", "patch Subscription app"]
    assert outcome(resolve(app, apply(objects, first.edits))) == ["app.v1.0.0 install"]


def test_the_group_is_edited_to_suit_a_new_operator():
    app = catalog(package("app", "1.0.0", every=[supports("AllNamespaces")]))
    first = fixes_of(app, subscription("app"), operator_group(targetNamespaces=["operators"]))[0]
    assert (edits_of(first), first.proven) == (["patch OperatorGroup default"], True)


def test_dependencies_without_a_common_mode_are_named():
    app = package("app", "1.0.0", every=[supports("OwnNamespace"), needs("db", ">=1.0.0")])
    both = catalog(app, package("db", "1.0.0", every=[supports("AllNamespaces")]))
    (conflict,) = resolve(both, subscription("app"), operator_group()).conflicts
    assert conflict.message.endswith(
        "app 1.0.0 supports OwnNamespace; db 1.0.0 supports AllNamespaces"
    )


def test_a_catalog_without_a_name_justifies_no_uninstall():
    result = resolve(catalog(package("other", "1.0.0"), name=None), running("app", "1.0.0"))
    assert result.conflicts[0].fixes == []
    assert any("No uninstall is offered" in warning for warning in result.warnings)


def test_a_plan_advises_manual_approval_in_place_of_a_pin():
    app = catalog(package("app", "1.0.0 1.1.0 1.2.0,range=<1.2.0"))
    objects = flat([run_by_olm("app", "1.0.0", pin="1.1.0"), csv("app", "1.0.0")])
    plan = resolver.plan([app], objects)
    told = " ".join([plan.steps[0][0].message, *plan.warnings])
    assert (plan.steps[0][0].version, "--pin" in told, "Manual" in told) == ("1.1.0", False, True)


def test_a_catalog_that_is_down_is_no_ground_for_an_uninstall():
    app = catalog(package("app", "1.0.0"))
    said = [
        condition("Serving", "False"),
        condition("Progressing", "True", "Retrying", "401 Unauthorized"),
    ]
    (conflict,) = resolve(
        app, cluster_catalog("main", status={"conditions": said}), extension("app", "1.0.0")
    ).conflicts
    assert "401 Unauthorized" in conflict.message
    assert list(map(edits_of, conflict.fixes)) == [["patch ClusterCatalog main"]]
    hidden = serving("main", "private", "TRANSIENT_FAILURE")
    assert fixes_of(app, hidden, running("app", "1.0.0", sourceNamespace="private")) == []


def test_no_fix_leads_to_a_catalog_that_is_down():
    catalogs = [catalog(package("db", "1.0.0")), catalog(package("app", "1.0.0"), name="other")]
    fixes = fixes_of(catalogs, serving(), serving("other", state="CONNECTING"), subscription("app"))
    assert list(map(edits_of, fixes)) == [["delete Subscription app"]]
