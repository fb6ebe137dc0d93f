"""ClusterExtensions and Operators, and the successor functions."""

import pytest

from scenario import (
    catalog,
    cluster_catalog,
    condition,
    deployed,
    extension,
    installed,
    needs,
    operator,
    outcome,
    package,
    prop,
    provides,
    resolve,
    subscription,
)

APP = catalog(package("app", "1.0.0 1.1.0 1.2.0 2.0.0", lts="0.9.0 1.0.0", fast="1.3.0<1.0.0"))


def as_subscription(at, force=False, versions=None):
    return installed("app", at, force=force, pin=versions)


def as_extension(at, force=False, versions=None):
    return extension(
        "app",
        at,
        channels=["stable"],
        version=versions,
        upgradeConstraintPolicy="SelfCertified" if force else "CatalogProvided",
    )


def as_operator(at, force=False, versions=None):
    return [
        operator(
            "app",
            channel="stable",
            version=versions,
            upgradeConstraintPolicy="Ignore" if force else "Enforce",
        ),
        deployed("app", at),
    ]


def anything(installed, candidates):
    assert (installed.name, installed.package) == (f"app.v{installed.version}", "app")
    return candidates


@pytest.mark.parametrize("kind", [as_subscription, as_extension, as_operator])
@pytest.mark.parametrize(
    ("successors", "at", "options", "expected"),
    [
        ("legacy", "1.0.0", {}, "app.v1.1.0 upgrade"),
        ("semver", "1.0.0", {}, "app.v1.2.0 upgrade"),
        ("semver", "1.2.0", {}, "app.v1.2.0 Stranded"),
        ("semver", "1.0.0", {"versions": "<1.2"}, "app.v1.1.0 upgrade"),
        ("semver", "1.0.0", {"force": True}, "app.v2.0.0 upgrade"),
        (anything, "1.0.0", {}, "app.v2.0.0 upgrade"),
        (anything, "1.0.0", {"versions": "1.x"}, "app.v1.2.0 upgrade"),
        (anything, "1.2.0", {"versions": "1.0.0"}, "app.v1.2.0 ResolutionFailed"),
        (
            lambda old, found: (b for b in found if old.version < b.version < "1.2.0"),
            "1.0.0",
            {},
            "app.v1.1.0 upgrade",
        ),
        ("legacy", "1.2.0", {"versions": "1.0.0"}, "app.v1.2.0 ResolutionFailed"),
        ("legacy", "1.2.0", {"versions": "1.0.0", "force": True}, "app.v1.0.0 downgrade"),
        ("legacy", "1.2.0", {"versions": "0.9.0", "force": True}, "app.v1.2.0 ResolutionFailed"),
        ("legacy", "2.0.0", {"force": True}, "app.v2.0.0 UpToDate"),
    ],
)
def test_every_kind_under_every_successor_function(kind, successors, at, options, expected):
    assert outcome(resolve(APP, kind(at, **options), successors=successors)) == [expected]


@pytest.mark.parametrize("policy", ["Ignore", "SelfCertified"])
def test_either_kind_takes_either_spelling(policy):
    assert outcome(resolve(APP, extension("app", "1.0.0", upgradeConstraintPolicy=policy))) == [
        "app.v2.0.0 upgrade"
    ]
    assert outcome(
        resolve(APP, operator("app", upgradeConstraintPolicy=policy), deployed("app", "1.0.0"))
    ) == ["app.v2.0.0 upgrade"]


def test_without_channels_the_whole_package_counts():
    assert outcome(resolve(APP, extension("app", "1.0.0"))) == ["app.v1.3.0 upgrade"]


def test_the_channel_applies_to_staying_but_not_for_a_subscription():
    assert outcome(resolve(APP, extension("app", "1.1.0", channels=["fast"]))) == [
        "app.v1.1.0 ResolutionFailed"
    ]
    assert outcome(resolve(APP, installed("app", "1.1.0", channel="fast"))) == [
        "app.v1.1.0 Stranded"
    ]


def test_a_skipped_bundle_is_a_target_and_releases_rank():
    skipping = catalog(package("app", "1.1.0<1.0.0 1.2.0<,skips=1.1.0"))
    assert outcome(resolve(skipping, extension("app", "1.0.0"))) == ["app.v1.1.0 upgrade"]
    rebuilt = catalog(package("app", "1.0.0+10 1.0.0+2 1.0.0"))
    assert outcome(resolve(rebuilt, extension("app"))) == ["app.v1.0.0+10 install"]


def test_a_successor_that_loses_gets_a_warning():
    result = resolve(
        catalog(package("app", "1.0.0 1.1.0", deprecated=["1.1.0"])), extension("app", "1.0.0")
    )
    assert outcome(result) == ["app.v1.0.0 UpToDate"]
    assert result.warnings == [
        'app 1.0.0 stays although 1.1.0 succeeds it: that is deprecated: "do not use".'
    ]
    catalogs = [
        catalog(package("app", "1.0.0"), name="high"),
        catalog(package("app", "1.0.0 1.1.0"), name="low"),
    ]
    result = resolve(catalogs, extension("app", "1.0.0"), cluster_catalog("high", 1))
    assert outcome(result) == ["app.v1.0.0 UpToDate"]
    assert "higher priority" in result.warnings[0]


def test_choosing_among_catalogs():
    one, two = (
        catalog(package("app", "1.0.0"), name="one"),
        catalog(package("app", "2.0.0"), name="two"),
    )
    old = catalog(package("app", "3.0.0", deprecated=["3.0.0"]), name="old")
    mirror = catalog(package("app", "1.0.0"), name="mirror")

    def chosen(catalogs, *objects, **wanted):
        result = resolve(catalogs, extension("app", **wanted), *objects)
        return (
            result.selections[0].catalog if result.resolved else result.conflicts[0].facts[1].kind
        )

    assert chosen([one, two]) == "catalog-tie"
    assert chosen([one, mirror]) == "mirror"
    assert chosen([one, two], version="2.x") == "two"
    assert chosen([one, two], cluster_catalog("one", 1)) == "one"
    assert chosen([one, old], cluster_catalog("old", 9)) == "one"
    assert chosen([one, two], cluster_catalog("one", 1, availabilityMode="Unavailable")) == "two"
    assert (
        chosen(
            [one, two], selector={"matchLabels": {"olm.operatorframework.io/metadata.name": "two"}}
        )
        == "two"
    )
    assert chosen([one], selector={"matchLabels": {"tier": "gold"}}) == "catalog-not-supplied"
    assert chosen([one], cluster_catalog("absent")) == "catalog-not-supplied"
    assert (
        chosen(
            [one], cluster_catalog("one", status={"conditions": [condition("Serving", "False")]})
        )
        == "catalog-not-serving"
    )
    assert (
        chosen([one], selector={"matchExpressions": [{"key": "a", "operator": "Like"}]})
        == "bad-field"
    )


def test_what_is_installed_outlives_its_catalogs():
    assert outcome(resolve([], extension("app", "1.0.0"), complete=True)) == ["app.v1.0.0 UpToDate"]
    assert not resolve([], extension("app", "1.0.0", version="1.x"), complete=True).resolved


def test_the_cluster_scope_has_dependencies_and_uniqueness():
    packages = catalog(
        package("app", "1.0.0", every=[needs("db", "<2.0.0"), prop("deprecated", {})]),
        package("db", "1.0.0 2.0.0", every=[provides("Table")]),
        package("rival", "1.0.0", every=[provides("Table")]),
    )
    assert outcome(resolve(packages, extension("app"), operator("db"))) == [
        "app.v1.0.0 install",
        "db.v1.0.0 install",
    ]
    assert resolve(packages, extension("app"), operator("rival")).conflicts[0].requests == [
        "ClusterExtension/app",
        "Operator/rival",
    ]
    assert resolve(packages, extension("app"), subscription("rival")).resolved


def test_an_operator_whose_image_is_in_no_catalog_needs_force():
    assert (
        resolve(APP, operator("app"), deployed("app", "7.0.0")).conflicts[0].facts[1].kind
        == "installed-unknown"
    )
    assert outcome(
        resolve(APP, operator("app", upgradeConstraintPolicy="Ignore"), deployed("app", "7.0.0"))
    ) == ["app.v2.0.0 upgrade"]


@pytest.mark.parametrize(
    ("status", "stands"),
    [
        ({"install": {"bundle": {"name": "one.v1.0.0", "version": 1.0}}}, "one.v1.0.0"),
        ({"install": {"bundle": {"name": ["one.v1.0.0"]}}}, "(unknown)"),
        ({"install": {"bundle": {"version": "1.0.0"}}}, "(unknown)"),
        (3, "(unknown)"),
    ],
)
def test_an_install_that_cannot_be_read_still_counts(status, stands):
    rivals = catalog(*(package(name, "1.0.0", every=[provides("Lock")]) for name in ("one", "two")))
    result = resolve(rivals, extension("one") | {"status": status}, extension("two"))
    assert outcome(result) == [f"{stands} ResolutionFailed"]
    edits = [edit for c in result.conflicts for fix in c.fixes for edit in fix.edits]
    assert {edit.name for edit in edits if edit.op == "delete"} == {"two"}


def test_a_bundle_deployment_without_an_image_still_has_something_installed():
    running = deployed("app", "1.0.0")
    running["spec"]["template"]["spec"]["source"] = {"type": "git", "git": {"repository": "app"}}
    result = resolve(APP, operator("app"), running)
    assert outcome(result) == ["(unknown) ResolutionFailed"]
    assert "its BundleDeployment names no image" in result.conflicts[0].message


def test_a_deprecated_head_that_is_passed_over_is_named():
    app = catalog(package("app", "1.0.0 2.0.0", deprecated=["2.0.0"]))
    assert resolve(app, extension("app")).selections[0].message == (
        'ClusterExtension app asks for it; 2.0.0 is passed over: it is deprecated: "do not use"'
    )
