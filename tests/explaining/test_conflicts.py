"""Whole messages, and the fixes that come with them."""

import json
import subprocess

import pytest

from scenario import (
    apply,
    catalog,
    catalog_source,
    cluster_catalog,
    csv,
    deployed,
    extension,
    installed,
    migrating,
    needs,
    needs_api,
    operator,
    operator_group,
    outcome,
    package,
    prop,
    provides,
    resolve,
    subscription,
)

APP = catalog(package("app", "1.0.0 1.1.0 1.2.0", fast="2.0.0"), package("postgresql", "1.0.0"))
FORTY = " ".join(f"1.{minor}.0" for minor in range(40))


def conflict_of(catalogs, *objects):
    """The only conflict, once each of its fixes has been seen to work."""
    (conflict,) = resolve(catalogs, *objects).conflicts
    assert all(resolve(catalogs, *apply(objects, fix.edits)).resolved for fix in conflict.fixes)
    return conflict


def summaries(conflict):
    return [fix.summary for fix in conflict.fixes]


def test_bundles_that_fail_alike_are_merged():
    shops = catalog(
        package("shop", FORTY, every=[needs("db", ">=2.0.0")]),
        package("blog", FORTY, every=[needs("db", "<2.0.0")]),
        package("db", "1.0.0 2.0.0"),
    )
    conflict = conflict_of(shops, subscription("shop"), subscription("blog"))
    assert conflict.message == (
        "blog and shop cannot be installed together.\n"
        "  Subscription blog asks for channel stable (1.0.0 to 1.39.0)\n"
        "    blog 1.0.0 to 1.39.0 needs db <2.0.0\n"
        "  Subscription shop asks for channel stable (1.0.0 to 1.39.0)\n"
        "    shop 1.0.0 to 1.39.0 needs db >=2.0.0\n"
        "  only one db can be installed"
    )
    assert [(fact.kind, fact.depth) for fact in conflict.facts] == [
        ("request", 0),
        ("requires", 1),
        ("request", 0),
        ("requires", 1),
        ("one-version", 0),
    ]
    assert conflict.fixes[0].summary == "remove the Subscription blog, which has installed nothing"
    assert (
        conflict.fixes[0].command
        == "kubectl -n operators delete subscriptions.operators.coreos.com blog"
    )


def test_the_chain_leads_down_to_what_is_missing():
    csi = prop(
        "constraint",
        {
            "failureMessage": "install a CSI driver",
            "package": {"packageName": "csi", "versionRange": ">=1.0.0"},
        },
    )
    chain = catalog(
        package("app", "1.0.0", every=[needs("db", ">=1.0.0")]),
        package("db", "1.0.0 2.0.0", every=[needs_api("Disk")]),
        package("disk", "1.0.0", every=[provides("Disk"), csi]),
    )
    assert conflict_of(chain, subscription("app")).message == (
        "app cannot be installed.\n"
        "  Subscription app asks for channel stable (1.0.0)\n"
        "    app 1.0.0 needs db >=1.0.0\n"
        "      db 1.0.0 to 2.0.0 needs the API Disk (example.com/v1), from disk 1.0.0\n"
        '        disk 1.0.0 needs csi >=1.0.0: "install a CSI driver"\n'
        "          there is no package csi in catalog main"
    )


def test_an_orphan_csv_is_relinked():
    conflict = conflict_of(APP, subscription("app"), csv("app", "1.1.0"))
    assert conflict.requests == [
        "Subscription/operators/app",
        "ClusterServiceVersion/operators/app.v1.1.0",
    ]
    assert conflict.message == (
        "Subscription app and CSV app.v1.1.0 cannot both have app.\n"
        "  Subscription app asks for channel stable (1.0.0 to 1.2.0)\n"
        "  the CSV app.v1.1.0 has to stay: no Subscription's status.installedCSV names it\n"
        "  only one app can be installed"
    )
    assert conflict.fixes[0].command == (
        "kubectl -n operators patch subscriptions.operators.coreos.com app --subresource=status --type=merge -p "
        """'{"status":{"currentCSV":"app.v1.1.0","installedCSV":"app.v1.1.0","lastUpdated":"2026-01-01T00:00:00Z"}}'"""
    )


@pytest.mark.parametrize(
    ("objects", "cause", "fix"),
    [
        (
            [subscription("postgresq")],
            "there is no package postgresq in catalog main; did you mean postgresql?",
            "correct the package of the Subscription postgresq to postgresql",
        ),
        (
            [extension("apq")],
            "there is no package apq in catalog main; did you mean app?",
            "correct the package of the ClusterExtension apq to app, by deleting and creating it, because packageName is immutable; deleting the ClusterExtension apq also deletes its CRDs and all their objects, if it has ever installed any",
        ),
        (
            [subscription("app", channel="stabel")],
            "app has no channel stabel, only stable and fast; did you mean stable?",
            "correct the channel of the Subscription app to stable",
        ),
        (
            [subscription("app", source="mian")],
            "catalog mian was not supplied; did you mean main? If not, add -c mian=SOURCE",
            "point the Subscription app at catalog main",
        ),
        (
            [subscription("app", sourceNamespace="oml"), catalog_source("main")],
            "the CatalogSource main is in namespace olm, not in oml",
            "correct the sourceNamespace of the Subscription app to olm",
        ),
        (
            [subscription("app", startingCSV="app.v0.1.0")],
            "the startingCSV app.v0.1.0 is not in the catalog; channel stable has 1.0.0, 1.1.0 and 1.2.0",
            "drop the startingCSV of the Subscription app",
        ),
        (
            [operator("app", channel="stable", version="2.x")],
            "no version matches 2.x: channel stable has 1.0.0, 1.1.0 and 1.2.0; a match is in channel fast",
            "move the Operator app to channel fast",
        ),
        (
            [extension("app", "1.0.0", version="1.2.0")],
            "1.2.0 is 2 hops from app 1.0.0 (1.1.0 -> 1.2.0); the next hop is 1.1.0",
            "widen the range of the ClusterExtension app to admit the next hop, 1.1.0",
        ),
        (
            [extension("app", "1.2.0", version="1.0.0")],
            "1.0.0 would be a downgrade from app 1.2.0, and it is not forced",
            "set the range of the ClusterExtension app to the installed version, 1.2.0; "
            "this leaves app 1.2.0 stranded: no upgrade edge leads on",
        ),
        (
            [extension("app", "1.2.0", channels=["fast"])],
            "no upgrade edge leads from app 1.2.0 to 2.0.0 in channel fast",
            "move the ClusterExtension app to channel stable",
        ),
        (
            [operator("app", version=">=one")],
            "spec.version '>=one' is not a version range: '>=one' is not a comparison",
            "drop the unreadable version from the Operator app",
        ),
        (
            [subscription("app"), operator_group("a"), operator_group("b")],
            "the namespace has several OperatorGroups (a and b), and OLM needs one",
            "keep the OperatorGroup a, and delete b",
        ),
        (
            [installed("app", "1.2.0"), csv("app", "1.0.0")],
            "only one app can be installed",
            "delete the CSV app.v1.0.0, which no Subscription names; "
            "the Subscription app keeps app 1.2.0",
        ),
    ],
)
def test_the_cause_and_the_least_harmful_fix(objects, cause, fix):
    conflict = conflict_of(APP, *objects)
    assert (conflict.message.split("\n")[-1].strip(), conflict.fixes[0].summary) == (cause, fix)


def test_another_catalog_that_has_the_package_is_named():
    conflict = conflict_of([APP, catalog(package("db", "1.0.0"), name="other")], subscription("db"))
    assert conflict.message.endswith("there is no package db in catalog main; catalog other has it")
    assert conflict.fixes[0].edits[0].patch == {"spec": {"source": "other"}}


def test_a_tie_is_broken_by_priority_where_there_is_no_selector():
    tied = [APP, catalog(package("app", "9.0.0"), name="other")]
    assert (
        summaries(conflict_of(tied, operator("app"), cluster_catalog("other")))[0]
        == "raise the priority of the ClusterCatalog other"
    )


def test_a_fix_says_when_it_forces():
    assert summaries(conflict_of(APP, extension("app", "1.2.0", version="1.0.0")))[-1] == (
        "force the ClusterExtension app to leave 1.2.0 along no upgrade edge; this can skip migrations or downgrade, so remove the force afterwards"
    )


@pytest.mark.parametrize(
    "evidence",
    [[deployed("app", "1.0.0"), migrating("app.v1.0.0")], [deployed("app", "1.0.0", [])]],
)
def test_a_held_request_is_never_forced(evidence):
    conflict = conflict_of(APP, operator("app", version="1.2.0"), evidence)
    assert "; wait until it " in conflict.message
    assert [edit.patch for fix in conflict.fixes for edit in fix.edits] == [
        {"spec": {"version": "1.0.0"}},
        {"spec": {"version": None}},
    ]


def test_a_fix_may_have_to_remove_several_requests():
    rivals = catalog(*(package(name, "1.0.0", every=[provides("Queue")]) for name in "abc"))
    objects = [subscription(name) for name in "abc"]
    assert outcome(resolve(rivals, objects)) == ["c.v1.0.0 install"]
    assert summaries(conflict_of(rivals, objects)) == [
        "remove the Subscription a and the Subscription b, which have installed nothing"
    ]


def test_dependents_are_uninstalled_last():
    without_db = catalog(package("app", "1.0.0"))
    objects = installed("app", "1.0.0", needs("db", "1.0.0")), installed("db", "1.0.0")
    assert summaries(conflict_of(without_db, *objects)) == [
        "the operator keeps running, but db is missing from catalog main; restore it there or, "
        "if it is gone for good, "
        "uninstall db 1.0.0 and app 1.0.0, which stops what they run"
    ]


def test_a_very_long_chain_keeps_both_its_ends():
    links = (package(f"p{n}", "1.0.0", every=[needs(f"p{n + 1}", "1.0.0")]) for n in range(1100))
    message = conflict_of(catalog(*links), subscription("p0")).message
    assert len(message) <= 1500
    assert all(
        words in message
        for words in ("p0 1.0.0 needs p1", "p1099 1.0.0 needs p1100", "no package p1100")
    )


def test_a_message_stays_short_however_much_fails():
    wants = {f"1.{n}.0": [needs(f"missing-dependency-{n}", "1.0.0")] for n in range(40)}
    conflict = conflict_of(catalog(package("app", FORTY, props=wants)), subscription("app"))
    assert len(conflict.message) <= 1500 and conflict.message.endswith(
        "more facts; -o json has them all"
    )
    assert len(conflict.facts) == 81


@pytest.mark.parametrize(
    "name",
    [
        "a b'c\"; touch hacked $(touch hacked) `touch hacked`",
        "--all",
        "red\x1b[31m\nline%s\\n",
        "日本",
    ],
)
def test_a_name_stays_one_argument_in_a_shell(name, tmp_path):
    conflict = conflict_of(APP, subscription("app", name=name, channel=name, namespace=name))
    assert all(
        text.replace("\n", "").isprintable()
        for text in (conflict.message, conflict.fixes[-1].summary)
    )
    script = (
        "kubectl() { for word; do printf '%s\\0' \"$word\"; done; }\n" + conflict.fixes[-1].command
    )
    assert conflict.fixes[-1].command.isprintable()
    words = subprocess.check_output(["sh", "-c", script], cwd=tmp_path, encoding="utf-8").split(
        "\0"
    )[:-1]
    assert words == [
        "-n",
        name,
        "delete",
        "subscriptions.operators.coreos.com",
        *["--"] * name.startswith("-"),
        name,
    ]
    assert not list(tmp_path.iterdir())


def test_the_object_to_create_has_no_server_fields():
    request = extension("apq")
    request["metadata"] |= {"uid": "1", "resourceVersion": "2"}
    delete, create = conflict_of(APP, request).fixes[0].edits
    assert (delete.op, create.op, json.dumps(create.patch["metadata"])) == (
        "delete",
        "create",
        '{"name": "apq"}',
    )
