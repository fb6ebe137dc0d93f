"""BundleDeployments that select Bundles by label."""

import pytest

from resolver.kube.objects.objects import Selector
from scenario import (
    apply,
    catalog,
    extension,
    image,
    migrating,
    needs,
    outcome,
    package,
    resolve,
    rukpak_bundle,
    selecting,
)

WEB = catalog(
    package("web", "1.0.0 2.0.0 3.0.0", props={"2.0.0": [needs("db", ">=1.0.0")]}),
    package("db", "1.0.0"),
)
LISTED = [rukpak_bundle(name, "web", image("web", f"{n}.0.0")) for n, name in enumerate("cba", 1)]
FORCED = {"annotations": {"opresolve/force": "true"}}


def test_a_catalog_gives_the_edges_and_requirements():
    assert outcome(resolve(WEB, selecting("web"), LISTED)) == ["a install"]
    assert outcome(resolve(WEB, selecting("web", "c"), LISTED)) == [
        "db.v1.0.0 install",
        "b upgrade",
    ]
    assert outcome(resolve(WEB, selecting("web", "c"), LISTED[::2])) == ["c Stranded"]
    assert outcome(resolve(WEB, selecting("web", "c", **FORCED), LISTED)) == ["a upgrade"]
    assert outcome(resolve(WEB, selecting("web", "c"), LISTED, migrating("web.v1.0.0", "any"))) == [
        "c NotUpgradeable"
    ]


def test_a_selected_bundle_satisfies_and_excludes_like_any_other():
    both = catalog(
        package("web", "3.0.0"), package("app", "1.0.0", every=[needs("web", ">=1.0.0")])
    )
    assert outcome(resolve(both, selecting("web"), LISTED[2], extension("app"))) == [
        "app.v1.0.0 install",
        "a install",
    ]
    assert not resolve(both, selecting("web"), LISTED[2], extension("web", name="other")).resolved


def test_annotations_give_the_order():
    one, two = (
        rukpak_bundle("one", "web", version="1.0.0"),
        rukpak_bundle("two", "web", version="2.0.0"),
    )
    three = rukpak_bundle("three", "web", version="3.0.0", replaces="two")
    assert outcome(resolve([], selecting("web", "one"), one, two, three)) == ["two upgrade"]
    assert outcome(resolve([], selecting("web", "two"), one, two, three)) == ["three upgrade"]
    assert outcome(resolve([], selecting("web", "one"), one, two, successors="semver")) == [
        "one Stranded"
    ]
    unpacking = rukpak_bundle("two", "web", version="2.0.0", phase="Unpacking")
    assert outcome(resolve([], selecting("web", "one"), one, unpacking)) == ["one UpToDate"]


def test_an_installed_bundle_that_stops_matching_stays():
    bundles = (
        rukpak_bundle("one", "web", version="1.0.0"),
        rukpak_bundle("two", "retired", version="2.0.0"),
    )
    assert outcome(resolve([], selecting("web", "two"), *bundles)) == ["two DowngradeRefused"]
    assert outcome(resolve([], selecting("web", "two"), bundles[1])) == ["two UpToDate"]
    assert outcome(resolve([], selecting("web", "two", **FORCED), *bundles)) == ["one downgrade"]


def test_age_counts_only_when_nothing_else_does():
    old, new = rukpak_bundle("old", "web", day=1), rukpak_bundle("new", "web", day=2)
    assert outcome(resolve([], selecting("web", "old"), old, new, successors="semver")) == [
        "new upgrade"
    ]
    assert outcome(resolve([], selecting("web", "new"), old, new)) == ["new UpToDate"]
    result = resolve([], selecting("web"), new, rukpak_bundle("known", "web", version="1.0.0"))
    assert outcome(result) == ["known install"]
    assert result.warnings[0].startswith("Bundle/new was ignored")


def test_a_pivot_is_one_write_and_then_a_hold():
    objects = [selecting("web", "b"), *LISTED]
    (update,) = resolve(WEB, *objects).updates
    assert update.patch.keys() == {"status"} and update.patch["status"]["selectedBundle"] == "a"
    result = resolve(WEB, *(objects := apply(objects, [update])))
    assert outcome(result) == ["a Progressing"]
    assert resolve(WEB, *apply(objects, result.updates)).updates == []


def test_no_candidate_is_a_conflict():
    (conflict,) = resolve(
        [], selecting("web"), rukpak_bundle("one", "web", phase="Pending")
    ).conflicts
    assert conflict.message.endswith(
        "no unpacked Bundle matches the selector app=web; wait for one to unpack"
    )


def expression(operator, *values):
    return {"matchExpressions": [{"key": "tier", "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "text", "matches"),
    [
        ({}, "", [True, True, True]),
        ({"matchLabels": {"tier": "a"}}, "tier=a", [True, False, False]),
        (expression("In", "b", "a"), "tier in (a,b)", [True, True, False]),
        (expression("NotIn", "a"), "tier!=a", [False, True, True]),
        (expression("Exists"), "tier", [True, True, False]),
        (expression("DoesNotExist"), "!tier", [False, False, True]),
        ({"matchLabels": {"tier": "a"}} | expression("NotIn", "a"), "tier=a,tier!=a", [False] * 3),
    ],
)
def test_selectors(selector, text, matches):
    assert [
        Selector(selector).matches(labels) for labels in ({"tier": "a"}, {"tier": "b"}, {})
    ] == matches
    assert str(Selector(selector)) == text


@pytest.mark.parametrize(
    "selector",
    [
        expression("In"),
        expression("Exists", "a"),
        expression("Gt", "1"),
        expression("In", "1.0+b"),
        {"matchLabels": {"a b": ""}},
        {"matchLabels": {"a": 1}},
        {"app": "web"},
        "app=web",
    ],
)
def test_a_bad_selector_fails_its_own_request(selector):
    result = resolve(WEB, selecting("web", selector=selector), extension("db"))
    assert outcome(result) == ["db.v1.0.0 install"]
    assert "spec.selector is not a label selector" in result.conflicts[0].message


def test_a_bundle_without_a_version_does_not_erase_the_installed_one():
    stack = catalog(package("db", "1.0.0"), package("app", "1.0.0", every=[needs("db", "1.0.0")]))
    result = resolve(
        stack,
        selecting("store", "running"),
        rukpak_bundle("running", "other", image("db", "1.0.0"), day=9),
        rukpak_bundle("stray", "store"),
        extension("app", "1.0.0"),
    )
    assert result.resolved
    assert [(s.bundle, s.version) for s in result.selections] == [
        ("app.v1.0.0", "1.0.0"),
        ("running", "1.0.0"),
    ]


def test_a_newer_bundle_without_a_version_does_not_displace_what_another_needs():
    stack = catalog(package("db", "1.0.0"), package("app", "1.0.0", every=[needs("db", "1.0.0")]))
    running = rukpak_bundle("running", "other", image("db", "1.0.0"))
    objects = selecting("store", "running"), running, rukpak_bundle("stray", "store", day=9)
    assert outcome(resolve(stack, *objects, extension("app", "1.0.0"))) == [
        "app.v1.0.0 UpToDate",
        "running Blocked",
    ]


def test_an_installed_version_that_is_unknown_is_not_taken_for_the_lowest_in_silence():
    objects = selecting("web", "two"), rukpak_bundle("one", "web", version="1.0.0")
    assert outcome(resolve([], *objects, rukpak_bundle("two", "web", version=2.0))) == [
        "two ResolutionFailed"
    ]
    assert resolve([], *objects).warnings == [
        "BundleDeployment/web runs the Bundle two, which is not among the objects. Its version is unknown, so switching may be a downgrade."
    ]
