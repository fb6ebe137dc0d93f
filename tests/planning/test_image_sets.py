"""The ImageSetConfiguration of a mirror keeps what it promises, whenever oc-mirror runs."""

import pytest

import resolver
from images import lines, tar
from running import running, serving
from scenario import catalog, merge, outcome, package, prop, resolve


def bounds(mirror):
    [[channel]] = (
        one["channels"] for one in mirror.image_set["mirror"]["operators"][0]["packages"]
    )
    return channel.get("minVersion"), channel.get("maxVersion")


def test_a_newer_head_does_not_take_the_place_of_the_needed_one():
    objects = running("app", "1.0.0")
    mirror = resolver.mirror([catalog(package("app", "1.0.0 1.1.0"))], {"prod": objects})
    assert bounds(mirror) == ("1.1.0", None)
    later = resolver.filter_catalog(catalog(package("app", "1.0.0 1.1.0 1.2.0")), mirror.image_set)
    assert outcome(resolve(later, objects)) == ["app.v1.1.0 upgrade"]


@pytest.mark.parametrize(
    ("channel", "pin", "expected"),
    [
        ("1.0.0 1.1.0 1.1.0+1.p 1.1.0+2.p", None, ("1.1.0", "1.1.1-0")),
        ("1.0.0 1.1.0 1.1.1", "1.1.0", ("1.1.0", "1.1.1-0")),
        ("1.0.0 1.1.0-rc.1 1.1.0-rc.2", "1.1.0-rc.1", ("1.1.0-rc.1", "1.1.0-rc.1.0")),
    ],
)
def test_bounds_are_never_equal(channel, pin, expected):
    main = catalog(package("app", channel))
    mirror = resolver.mirror([main], {"prod": running("app", "1.0.0", pin=pin)})
    assert bounds(mirror) == expected
    kept = resolver.filter_catalog(main, mirror.image_set).packages["app"].bundles
    assert sorted(kept) == sorted(one.bundle for one in mirror.bundles)


def test_equal_bounds_around_rebuilds_get_a_warning():
    wanted = {"name": "app", "minVersion": "1.1.0", "maxVersion": "1.1.0"}
    config = {"mirror": {"operators": [{"catalog": "main", "packages": [wanted]}]}}
    assert resolver.filter_catalog(catalog(package("app", "1.1.0 1.1.0+1.p")), config).warnings == (
        "config: channel stable of app has equal bounds, for which oc-mirror 4.19 and later keep "
        "only one of these 2 bundles.",
    )


@pytest.mark.parametrize(
    ("file", "tags", "options", "expected"),
    [
        ("index.json", ["v4.16"], {}, "example.com/index:v4.16"),
        ("index.json", ["v4.16", "v4.17"], {}, "main"),
        ("index.json", ["v4.16"], {"openshift_version": "4.18"}, "main"),
        ("index.json", ["latest"], {"openshift_version": "4.18"}, "example.com/index:latest"),
        (
            "index.json",
            ["v4.16", "v4.17"],
            {"openshift_version": "4.17"},
            "example.com/index:v4.17",
        ),
        ("v4.18.json", ["v4.16"], {}, "example.com/index:v4.18"),
        ("v4.18.tar", ["v4.16"], {}, "example.com/index:v4.18"),
        ("v4.18.json", ["v4.16.3"], {}, "main"),
        ("v4.18.json", ["v4.16-20250101"], {}, "main"),
        ("v4.18.json", [f"v4.16@sha256:{'0' * 64}"], {}, "main"),
        ("v4.18.json", ["v4.18.3"], {}, "example.com/index:v4.18.3"),
        ("v4.17.json", ["v4.16", "v4.17"], {}, "example.com/index:v4.17"),
    ],
)
def test_no_other_version_s_image_is_named(tmp_path, file, tags, options, expected):
    content = lines(package("app", "1.0.0"))
    (path := tmp_path / file).write_bytes(
        tar({"app/c.json": content}) if "tar" in file else content
    )
    clusters = {
        tag: [
            *running("app", "1.0.0"),
            merge(serving(), {"spec": {"image": f"example.com/index:{tag}"}}),
        ]
        for tag in tags
    }
    mirror = resolver.mirror([resolver.load_catalog(path, "main")], clusters, **options)
    assert mirror.image_set["mirror"]["operators"][0]["catalog"] == expected
    assert any("main is not known" in text for text in mirror.warnings) == (expected == "main")


OLD = [prop("maxOpenShiftVersion", "4.16")]


@pytest.mark.parametrize(
    ("channel", "too_old", "pin", "expected"),
    [
        ("2.0.0 2.1.0 2.2.0", ["2.0.0", "2.2.0"], None, ["2.1.0"]),
        ("2.0.0 2.1.0", ["2.0.0"], None, ["2.1.0"]),
        ("1.0.0 1.1.0", ["1.0.0"], "1.0.0", ["1.0.0", "1.1.0"]),
    ],
)
def test_a_channel_never_keeps_only_what_the_platform_rules_out(channel, too_old, pin, expected):
    main = catalog(package("app", channel, props=dict.fromkeys(too_old, OLD)))
    objects = running("app", "1.0.0", *OLD, pin=pin)
    mirror = resolver.mirror([main], {"prod": objects}, openshift_version="4.18")
    assert ([one.version for one in mirror.bundles], mirror.smallest) == (expected, True)
    kept = resolver.filter_catalog(main, mirror.image_set).packages["app"].bundles
    assert sorted(bundle.version for bundle in kept.values()) == expected
    assert any("stays at a bundle that could not be installed again" in w for w in mirror.warnings)


def test_a_related_image_that_oc_mirror_cannot_parse_fails_the_catalog(tmp_path):
    blobs = package("app", "1.0.0 1.1.0")
    blobs[2]["relatedImages"] = [{"name": "operand", "image": ""}]
    (path := tmp_path / "catalog.json").write_bytes(lines(blobs))

    def kept(least):
        channels = [{"name": "stable", "minVersion": least}]
        wanted = {"catalog": "example.com/a:1", "packages": [{"name": "app", "channels": channels}]}
        config = {"kind": "ImageSetConfiguration", "mirror": {"operators": [wanted]}}
        return resolver.filter_catalog(resolver.load_catalog(path), config).packages["app"].bundles

    assert list(kept("1.1.0")) == ["app.v1.1.0"]  # from here on, the catalog is in the cache
    with pytest.raises(resolver.InputError, match=r"the related image '' of app\.v1\.0\.0"):
        kept("1.0.0")
