"""What OLM v1 refuses, reports or ignores, and what would work instead."""

import random

import pytest

import resolver
from running import (
    codes,
    crd,
    edits_of,
    errors,
    only,
    running,
    supports,
    with_metadata,
    with_status,
)
from scenario import (
    NOW,
    apply,
    catalog,
    cluster_catalog,
    condition,
    extension,
    migrating,
    needs,
    outcome,
    package,
    prop,
    provides,
    resolve,
)

SERVICE = {"group": "example.com", "version": "v1", "kind": "Metric"}
REFUSED = {
    "supports no dependency": needs("db", ">=1.0.0"),
    "needs AllNamespaces": supports("OwnNamespace"),
    "owns the APIService": prop("csv.metadata", {"apiServiceDefinitions": {"owned": [SERVICE]}}),
}
DB = package("db", "1.0.0")
PLAIN = catalog(package("app", "1.0.0 1.1.0", every=[provides("Widget")]))
SUCCEEDED = condition("Progressing", "True", "Succeeded")


def pins(problem):
    return [fix.edits[0].patch["spec"]["source"]["catalog"]["version"] for fix in problem.fixes]


@pytest.mark.parametrize(("words", "property_"), REFUSED.items(), ids=REFUSED)
def test_a_refusal_is_foreseen_and_a_pin_gets_past_it(words, property_, tmp_path):
    main = catalog(package("app", "1.0.0 1.1.0", props={"1.1.0": [property_]}), DB)
    cluster = resolver.load_cluster([extension("app")], catalogs=main, now=NOW)
    resolver.snapshot(cluster, tmp_path / "saved")
    for result in map(resolver.resolve, (cluster, resolver.load_cluster(tmp_path / "saved"))):
        problem = only(result, "v1-refuses")
        assert "app.v1.1.0 install" in outcome(result)
        assert (words in problem.message, pins(problem)) == (True, ["1.0.0"])
    assert codes(resolve(main, apply([extension("app")], problem.fixes[0].edits))) == []


@pytest.mark.parametrize("property_", REFUSED.values(), ids=REFUSED)
def test_what_this_olm_has_accepted_is_not_foreseen(property_):
    main = catalog(package("app", "1.0.0 1.1.0", every=[property_]), DB)
    assert "needs OLM v0" in only(resolve(main, extension("app")), "v1-refuses").message
    for at in ("1.0.0", "1.1.0"):
        assert errors(resolve(main, extension("app", at, conditions=[SUCCEEDED]))) == []


def test_the_refused_bundle_is_the_highest_that_an_edge_and_the_range_allow():
    rng = random.Random(0)
    for _ in range(200):
        minors = range(rng.randint(2, 6))
        replaces = {minor: rng.randrange(minor) for minor in minors if minor}
        bad = {minor for minor in minors if rng.random() < 0.4}
        at, most = rng.choice([None, *(set(minors) - bad)]), rng.choice(minors)
        most = max(most, at or 0)
        channel = " ".join(["1.0.0", *(f"1.{new}.0<1.{old}.0" for new, old in replaces.items())])
        props = {f"1.{minor}.0": [supports("OwnNamespace")] for minor in bad}
        own = extension("app", None if at is None else f"1.{at}.0", version=f"<=1.{most}.0")
        result = resolve(catalog(package("app", channel, props=props)), own)

        winner = max(m for m in minors if m <= most and at in (None, m, replaces.get(m)))
        said = [p.message.split(" for ")[0] for p in result.problems if p.code == "v1-refuses"]
        assert said == [f"OLM v1 refuses app 1.{winner}.0"] * (winner in bad)


def test_a_tie_is_refused_even_for_one_image():
    both = [catalog(package("app", "1.0.0"), name=name) for name in "ab"]
    objects = [extension("app"), cluster_catalog("a"), cluster_catalog("b")]
    fix = only(resolve(both, objects), "v1-refuses").fixes[0]
    assert codes(resolve(both, apply(objects, fix.edits))) == []


def test_an_extension_needs_one_catalog_that_is_available():
    objects = [extension("app", "1.1.0"), cluster_catalog("main", availabilityMode="Unavailable")]
    (fix,) = only(resolve(PLAIN, objects), "v1-refuses").fixes
    assert codes(resolve(PLAIN, apply(objects, fix.edits))) == []


RELEASE = {"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": "far"}
OWNERS = {
    "Helm release app in namespace far": [with_metadata(crd("Widget", "v1"), annotations=RELEASE)],
    "which OLM v0 runs in namespace operators": running("app", "1.1.0", provides("Widget")),
    "belongs to the ClusterExtension first": [extension("app", "1.1.0", name="first")],
    "was installed for gone": [
        with_metadata(crd("Widget", "v1"), annotations={"meta.helm.sh/release-name": "gone"})
    ],
}


@pytest.mark.parametrize(("words", "objects"), OWNERS.items(), ids=OWNERS)
def test_a_crd_of_another_owner_is_never_taken_or_deleted(words, objects):
    problem = only(resolve(PLAIN, extension("app"), objects), "v1-refuses")
    assert (words in problem.message, problem.fixes) == (True, [])


def test_a_crd_that_olm_v0_has_left_is_handed_over():
    objects = [extension("app"), with_metadata(crd("Widget", "v1"), labels={"olm.managed": "true"})]
    (fix,) = only(resolve(PLAIN, objects), "v1-refuses").fixes
    assert edits_of(fix) == ["patch CustomResourceDefinition widgets.example.com"]
    assert codes(resolve(PLAIN, apply(objects, fix.edits))) == []


def retrying(message):
    said = condition("Progressing", "True", "Retrying", message)
    return extension("app", "1.0.0", conditions=[said])


def test_retrying_is_a_failure_unless_a_rollout_may_still_end_well():
    own = retrying('service account "installer" not found')
    problem = only(resolve(PLAIN, own), "install-failed")
    assert "create the ServiceAccount installer" in problem.message
    rolling = with_status(own, activeRevisions=[{"name": "app-1"}, {"name": "app-2"}])
    assert errors(resolve(PLAIN, rolling)) == ["install-failed"]
    busy = condition("Progressing", "True", "Retrying", "the object has been modified")
    assert errors(resolve(PLAIN, with_status(rolling, conditions=[busy]))) == []


def test_a_crd_check_is_pinned_away_first_and_switched_off_only_knowingly():
    said = (
        'error for resolved bundle "app.v1.1.0": validating upgrade for CRD "widgets.example.com"'
    )
    fixes = only(resolve(PLAIN, retrying(said)), "install-failed").fixes
    assert [(fix.risk, fix.summary.split()[0]) for fix in fixes] == [
        ("none", "pin"),
        ("data-loss", "back"),
    ]


def test_a_hold_needs_a_pin():
    objects = [extension("app", "1.0.0"), migrating("app.v1.0.0")]
    result = resolve(PLAIN, objects)
    problem = only(result, "v1-ignores")
    assert (outcome(result), pins(problem)) == (["app.v1.0.0 NotUpgradeable"], ["1.0.0"])
    assert codes(resolve(PLAIN, apply(objects, problem.fixes[0].edits))) == []


def test_a_kubernetes_version_needs_a_pin():
    later = {"1.1.0": [prop("csv.metadata", {"minKubeVersion": "1.40.0"})]}
    main = catalog(package("app", "1.0.0 1.1.0", props=later))
    problem = only(resolve(main, extension("app", "1.0.0"), kube_version="1.30.0"), "v1-ignores")
    assert ("ignores the minKubeVersion" in problem.message, pins(problem)) == (True, ["1.0.0"])
