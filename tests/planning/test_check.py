"""``check``."""

import pytest

import resolver
from scenario import bundle, catalog, needs, package, prop, provides


def findings(blobs, against=None):
    report = resolver.check(catalog(blobs), against and catalog(against))
    return [(f.code, f.bundle, f.message) for f in report.findings]


def edited(index, **change):
    blobs = package("app", "1.0.0 2.0.0")
    blobs[index] |= change
    return blobs


def test_a_sound_catalog_has_no_findings():
    assert findings(package("app", "1.0.0 1.1.0 2.0.0<1.0.0,skips=1.1.0,range=>=1.x_<2.0.0")) == []


def release(text):
    return [prop("package", {"packageName": "app", "version": "1.0.0", "release": text})]


@pytest.mark.parametrize(
    ("blobs", "message"),
    [
        (
            package("App", "1.0.0"),
            "its name is not a DNS label: up to 63 lower-case letters, digits and dashes",
        ),
        (package("app", "1.0.0")[1:], "it has 0 olm.package objects instead of one"),
        (package("app", "1.0.0")[:1], "it has no channel"),
        (package("app", "1.0.0") * 2, "it is defined more than once"),
        (package("app", "1.0.0 1.0.0<"), "the channel lists it more than once"),
        (package("app", "1.0.0 2.0.0")[:-1], "a channel lists it, but no olm.bundle has that name"),
        ([*package("app", "1.0.0"), bundle("app", "2.0.0")], "no channel lists it"),
        (
            package("app", "1.0.0 2.0.0<"),
            "channel stable of app is broken: it has 2 heads, app.v1.0.0 and app.v2.0.0",
        ),
        (
            package("app", "1.0.0<2.0.0 2.0.0 3.0.0"),
            "channel stable of app is broken: its replaces edges form a cycle through app.v2.0.0",
        ),
        (
            package("app", "1.0.0 2.0.0 3.0.0,skips=2.0.0"),
            "it is stranded: not on the replaces chain from the head, and not skipped",
        ),
        (package("app", "v1"), "its version 'v1' is not a semantic version"),
        (
            package("app", "1.0.0", deprecated=["9.0.0"]),
            "a deprecation refers to olm.bundle app.v9.0.0, which does not exist",
        ),
        (edited(0, defaultChannel="beta"), "its defaultChannel beta is not one of its channels"),
        (edited(1, entries=[]), "it has no entries"),
        (edited(1, entries=[{"name": "app.v1.0.0", "skips": [""]}]), "its skips has an empty item"),
        (edited(2, image=""), "it has no image and no inline objects"),
        (edited(2, image="Not An Image"), "its image 'Not An Image' is not an image reference"),
        (edited(2, properties=[]), "it has 0 olm.package properties instead of one"),
        (
            edited(2, properties=bundle("db", "1.0.0")["properties"]),
            "its olm.package property names 'db' instead of 'app'",
        ),
        (
            edited(3, properties=bundle("app", "1.0.0")["properties"]),
            "it has the same version as app.v1.0.0",
        ),
        (edited(2, properties=release("2")), "with a release, its name must be app-v1.0.0-2"),
        (
            edited(2, properties=release("02")),
            "its release '02' is not up to 20 characters of semver identifiers",
        ),
    ],
)
def test_invalid(blobs, message):
    assert message in [text for code, _, text in findings(blobs) if code == "invalid"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("<v2.0.0", "does not parse: '<v' in '<v2.0.0' is not a comparison"),
        ("1.x.x", "is misread: '1.x.x' is read as '>=1.0.0 <1.1.0'"),
        ("^1.2.x", "is misread: '^1.2.x' is read as '=1.2.0'"),
        ("!=1.2.x", "is misread: '!=1.2.x' is read as '<1.2.0 >=1.3.0'"),
        ("1.0.0 - 1.5.0", "is misread: '-' is ignored, so all the other parts must hold at once"),
    ],
)
def test_bad_ranges(text, problem):
    skipping = package("app", f"1.0.0 2.0.0,range={text.replace(' ', '_')}")
    assert findings(skipping) == [("bad-range", "app.v2.0.0", f"the skipRange {text!r} {problem}")]
    needing = package("app", "1.0.0", every=[needs("app", text)])
    assert ("bad-range", "app.v1.0.0", f"the versionRange {text!r} for app {problem}") in findings(
        needing
    )


def test_not_installable():
    assert findings(package("app", "1.0.0 2.0.0", props={"1.0.0": [needs("db", "1.0.0")]})) == [
        (
            "not-installable",
            "app.v1.0.0",
            "it cannot be installed from this catalog alone:\n  app needs db 1.0.0\n    there is no package db in catalog main",
        )
    ]


def test_dead_ends_and_downgrades_are_warnings():
    report = resolver.check(catalog(package("app", "1.0.0 3.0.0 2.0.0<,skips=3.0.0")))
    assert [(f.code, f.bundle, f.message) for f in report.findings if f.severity == "warning"] == [
        (
            "dead-end",
            "app.v1.0.0",
            "no way leads to the head, 2.0.0: 3.0.0 would lead on, but 2.0.0 skips it",
        ),
        ("downgrade-edge", "app.v2.0.0", "it skips app.v3.0.0, which is higher: a downgrade"),
    ]


def test_who_would_be_stranded_and_what_would_fix_it():
    old = package("app", "1.0.0 2.0.0 3.0.0 4.0.0")
    assert findings(package("app", "4.0.0<3.0.0"), old) == [
        (
            "stranded",
            "app.v1.0.0",
            "no way leads to the head, 4.0.0; restoring app.v2.0.0 and app.v3.0.0 would fix this",
        ),
        (
            "stranded",
            "app.v2.0.0",
            "no way leads to the head, 4.0.0; restoring app.v3.0.0 would fix this",
        ),
    ]
    assert findings(package("app", "4.0.0,range=<4.0.0"), old) == []
    assert (
        len(findings(package("app", fast="4.0.0"), old))
        == len(findings(package("db", "1.0.0"), old))
        == 4
    )


def test_only_what_could_upgrade_before_is_stranded_and_it_is_told_once():
    stuck = package("app", "1.0.0 1.0.1<,skips=1.0.0 1.1.0,skips=1.0.1")
    assert [found[:2] for found in findings(stuck, stuck)] == [("dead-end", "app.v1.0.0")]
    sound = package("app", "1.0.0 1.0.1")
    assert [found[:2] for found in findings(stuck, sound)] == [("stranded", "app.v1.0.0")]
    broken = package("app", "1.0.0 2.0.0<")
    assert [code for code, _, _ in findings(broken, broken)] == ["invalid"]


def test_a_rollback_gets_no_edge_that_leads_down():
    assert findings(package("app", "1.0.0 1.1.0"), package("app", "1.0.0 1.1.0 1.2.0")) == [
        (
            "stranded",
            "app.v1.2.0",
            "no way leads to the head, 1.1.0, which is not higher; restore app.v1.2.0, or publish "
            "a higher version that replaces it",
        )
    ]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ([], [needs("app", "1.0.0")], "it needs app 1.0.0"),
        ([provides("Widget")], [], "it no longer provides the API Widget"),
        ([prop("maxOpenShiftVersion", "4.17")], [prop("maxOpenShiftVersion", "4.18")], "4.18"),
        (
            [prop("csv.metadata", {"description": "a"})],
            [prop("csv.metadata", {"description": "b"})],
            "its CSV metadata differs",
        ),
        (
            [prop("csv.metadata", {"minKubeVersion": "1.25.0"})],
            [prop("csv.metadata", {"minKubeVersion": "1.30.0"})],
            "its CSV metadata differs",
        ),
    ],
)
def test_a_released_bundle_whose_properties_differ_has_changed(before, after, words):
    [(code, _, message)] = findings(
        package("app", "1.0.0", every=after), package("app", "1.0.0", every=before)
    )
    assert code == "changed"
    assert words in message


def test_a_new_image_is_a_change_and_a_new_order_is_none():
    [(code, _, message)] = findings(edited(2, image="example.com/other:9"), package("app", "1.0.0"))
    assert code == "changed"
    assert "its image is example.com/other:9 instead of example.com/app:1.0.0" in message
    some = [
        provides("A"),
        provides("B"),
        prop("label", {"label": "x"}),
        prop("other", {"a": 1, "b": 2}),
    ]
    turned = [prop("other", {"b": 2, "a": 1}), *some[2::-1]]
    assert (
        findings(package("app", "1.0.0", every=some), package("app", "1.0.0", every=turned)) == []
    )
