"""``check`` in an author's CI."""

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import resolver
from images import Image, serving_image, web_server
from repositories import NOTE, basic_template, bundle_files, bundle_folder, dependency, write
from scenario import bundle, image, needs, package, prop

KIWI = package("kiwi", "1.0.0 1.1.0")
BUNDLE_LABELS = {f"{NOTE}mediatype.v1": "registry+v1", f"{NOTE}package.v1": "kiwi"}


@pytest.fixture(autouse=True)
def repository(bare):
    write(Path("catalog/kiwi.yaml"), KIWI)


@pytest.fixture
def report(bare):
    return lambda *arguments: json.loads(bare("check", *arguments, "-o", "json")[1])


@pytest.fixture
def findings(report):
    def run(*arguments, keys=("code", "bundle")):
        return [tuple(one[key] for key in keys) for one in report(*arguments)["findings"]]

    return run


def new(version="1.2.0", **options):
    return bundle_folder(Path("kiwi", version), "kiwi", version, **options)


def bundle_image(version, **options):
    files = {path: text.encode() for path, text in bundle_files("kiwi", version, **options).items()}
    return Image(files, labels=BUNDLE_LABELS)


# A new bundle


def test_a_bundle_that_fits_says_who_can_reach_it(bare):
    assert bare("check", "catalog", "--add", new(replaces="kiwi.v1.1.0")) == (
        0,
        "kiwi.v1.2.0 is the head of channel stable. It is one step from 1.1.0, and several from 1.0.0.\n"
        "\n"
        "No findings from adding kiwi.v1.2.0.\n",
        "",
    )


def test_a_wrong_edge_and_a_missing_dependency_are_both_told(findings):
    folder = new(replaces="kiwi.v0.9.0", needs=[dependency("db", ">=1.0.0")])
    broken, missing = findings("catalog", "--add", folder, keys=("message", "file"))
    assert broken == (
        "channel stable of kiwi is broken: it has 2 heads, kiwi.v1.1.0 and kiwi.v1.2.0; "
        "kiwi.v1.2.0 replaces kiwi.v0.9.0, which the channel does not have",
        "kiwi/1.2.0/manifests/csv.yaml",
    )
    assert "kiwi needs db >=1.0.0" in missing[0]


def test_dependencies_may_come_from_another_catalog_of_the_same_name(findings):
    write(Path("other/catalog/db.yaml"), package("db", "1.0.0 2.0.0<"), package("queue", "1.0.0"))
    folder = new(replaces="kiwi.v1.1.0", needs=[dependency("queue", ">=1.0.0")])
    assert findings("catalog", "--add", folder) == [("not-installable", "kiwi.v1.2.0")]
    assert findings("catalog", "--add", folder, "--with", "other/catalog") == []


def test_only_what_the_bundle_changes_is_reported(findings):
    write(Path("catalog/plum.yaml"), package("plum", "1.0.0 2.0.0<"))
    write(Path("catalog/app.yaml"), package("app", "1.0.0", every=[needs("kiwi", "<2.0.0")]))
    assert findings("catalog", "--add", new(replaces="kiwi.v1.1.0")) == []
    assert findings("catalog", "--add", new("2.0.0", replaces="kiwi.v1.1.0")) == [
        ("deadlock", "app.v1.0.0"),
        ("deadlock", "kiwi.v1.1.0"),
    ]


def test_a_bundle_that_cuts_off_older_ones_strands_them(report):
    found = report("catalog", "--add", new(replaces="kiwi.v1.1.0", skips=["kiwi.v1.1.0"]))
    assert ("stranded", "kiwi.v1.0.0") in [(f["code"], f["bundle"]) for f in found["findings"]]
    [addition] = found["additions"]
    assert (addition["reachedFrom"], addition["notReachedFrom"]) == (
        ["kiwi.v1.1.0"],
        ["kiwi.v1.0.0"],
    )


def test_a_bundle_that_the_catalog_has_already_is_still_judged(findings):
    folder = new(needs=[dependency("db", ">=1.0.0")])
    assert findings("kiwi", "--add", folder) == [("not-installable", "kiwi.v1.2.0")]
    again = new("1.1.0", replaces="kiwi.v1.0.0", needs=[dependency("kiwi", ">=0.0.1")])
    assert findings("catalog", "--add", again) == [("changed", "kiwi.v1.1.0")]


def test_a_bundle_may_be_an_image_or_of_a_new_package(report, findings):
    layout = bundle_image("1.2.0", replaces="kiwi.v1.1.0").write_layout(Path("layout"))
    assert report("catalog", "--add", f"oci:{layout}")["additions"][0]["head"]
    assert findings("catalog", "--add", bundle_folder(Path("plum"), "plum", "1.0.0")) == []


def test_what_is_no_bundle_is_refused(bare):
    status, _, error = bare("check", "catalog", "--add", "catalog")
    assert status == 2
    assert "catalog: this is not a bundle" in error


def test_semver_mode_puts_a_bundle_between_its_neighbours(report):
    write(Path("kiwi/ci.yaml"), {"updateGraph": "semver-mode"})
    found = report("catalog", "--add", new("1.0.5"))
    assert found["findings"] == []
    assert found["additions"][0]["message"] == (
        "kiwi.v1.0.5 joins channel stable. It is one step from 1.0.0."
    )


def test_a_release_config_is_mapped_to_each_version(report):
    for version in ("4.17", "4.18", "4.19"):
        write(Path(f"catalogs/v{version}/kiwi/catalog.yaml"), KIWI)
    mapping = [
        {"template_name": "old.yaml", "catalog_names": ["v4.17"]},
        {"template_name": "new.yaml", "catalog_names": ["v4.18"]},
    ]
    write(Path("kiwi/ci.yaml"), {"fbc": {"enabled": True, "catalog_mapping": mapping}})
    config = [
        {"template_name": "old.yaml", "channels": ["stable"], "replaces": "kiwi.v1.0.0"},
        {"template_name": "new.yaml", "channels": ["stable"], "replaces": "kiwi.v1.1.0"},
    ]
    found = report("catalogs", "--add", new(config=config))
    assert [(f["catalog"], f["code"], f["file"]) for f in found["findings"]] == [
        ("catalogs/v4.17", "invalid", "kiwi/1.2.0/release-config.yaml")
    ]
    assert [one["catalog"] for one in found["additions"]] == ["catalogs/v4.17", "catalogs/v4.18"]
    assert found["notices"] == ["kiwi.v1.2.0 was not added: it is not meant for OpenShift 4.19."]


@pytest.mark.parametrize(
    ("versions", "expected"),
    [("v4.10", ["4.10", "4.11"]), ("=v4.10", ["4.10"]), ("v4.9-v4.10", ["4.9", "4.10"])],
)
def test_a_bundle_goes_only_to_its_versions_of_openshift(report, versions, expected):
    for version in ("4.9", "4.10", "4.11"):
        write(Path(f"all/{version}/catalog/kiwi.yaml"), KIWI)
    folder = new(replaces="kiwi.v1.1.0", notes={"com.redhat.openshift.versions": versions})
    added = [one["catalog"] for one in report("all", "--add", folder)["additions"]]
    assert added == [f"all/{version}/catalog" for version in expected]


def test_an_archetype_generates_the_channels_anew(report):
    write(Path("made.yaml"), package("kiwi", **{"stable-v1.0": "1.0.0", "stable-v1.1": "1.1.0"}))
    config = [{"template_name": "semver.yaml", "channels": ["Stable"]}]
    found = report("made.yaml", "--add", new(config=config))
    assert found["findings"] == []
    assert [(one["channel"], one["reachedFrom"]) for one in found["additions"]] == [
        ("stable-v1.2", ["kiwi.v1.0.0", "kiwi.v1.1.0"])
    ]


def test_the_edges_of_a_bundle_are_tried_although_its_name_is_taken(findings):
    assert findings("catalog", "--add", new("1.1.0", replaces="kiwi.v0.1.0")) == [("invalid", None)]
    assert findings("catalog", "--add", new("1.1.0")) == []
    write(Path("kiwi/ci.yaml"), {"fbc": {"enabled": True}})
    config = [{"template_name": "basic.yaml", "channels": ["stable"], "replaces": "kiwi.v0.1.0"}]
    assert findings("kiwi", "--add", new(config=config)) == [("invalid", None)]


def test_a_template_named_for_a_version_is_that_of_its_catalog_alone(report):
    for version in ("4.17", "4.18"):
        write(Path(f"v{version}.yaml"), basic_template(KIWI))
    config = [{"template_name": "v4.18.yaml", "channels": ["stable"], "replaces": "kiwi.v1.1.0"}]
    found = report("v4.17.yaml", "v4.18.yaml", "--add", new(config=config))
    assert (found["findings"], [one["catalog"] for one in found["additions"]]) == (
        [],
        ["v4.18.yaml"],
    )


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("release-config.yaml", {"catalog_template": []}, "it has no key catalog_templates"),
        ("metadata/dependencies.yaml", {"dependency": []}, "it has no key dependencies"),
        (
            "../ci.yaml",
            {"fbc": {"catalog_mapping": [{"template_name": "b.yaml"}]}},
            "is not in the catalog_mapping of ci.yaml",
        ),
    ],
)
def test_a_slip_that_would_hide_what_the_author_wrote(findings, path, content, message):
    config = [{"template_name": "a.yaml", "channels": ["stable"], "replaces": "kiwi.v1.1.0"}]
    folder = new(replaces="kiwi.v1.1.0", config=config)
    write(folder / path, content)
    [(found,)] = findings("catalog", "--add", folder, "--package", "kiwi", keys=["message"])
    assert found.endswith(message)


def test_what_is_new_or_doubtful_about_a_bundle_is_said(report):
    notes = {f"{NOTE}channel.default.v1": "nope"}
    found = report(
        "catalog", "--add", new(channels="stabel", notes=notes, relatedImages=[{"image": "A B"}])
    )
    assert found["notices"] == ["kiwi.v1.2.0 begins the new channel stabel."]
    assert found["warnings"] == [
        "kiwi.v1.2.0 names the default channel nope, which does not exist."
    ]
    assert [f["message"] for f in found["findings"]] == [
        "its related image 'A B' is not an image reference"
    ]


def test_a_filter_never_hides_the_added_bundle_or_a_stray_file(bare):
    write(Path("catalog/plum.yaml"), package("plum", "1.0.0"))
    assert bare("check", "catalog", "--package", "plum", "--add", new())[0] == 1
    Path("catalog/README.md").write_text("# Kiwi\n\nSome words.\n")
    assert bare("check", "catalog", "--package", "plum")[0] == 1


# What lies beside a catalog


def test_a_bundle_or_a_template_beside_a_catalog_is_not_passed_over_in_silence(bare, report):
    new()
    write(Path("template.yaml"), basic_template(KIWI))
    assert report(".")["warnings"] == [
        "The bundle directory kiwi/1.2.0 was passed over, because the catalog beside it has kiwi. "
        "To try a bundle on it, use check --add.",
        "template.yaml: line 1: this template was passed over; name its file to check it.",
    ]
    assert [bare("check", ".", "--fail-on", level)[0] for level in ("error", "warning")] == [0, 1]


def test_a_readme_is_refused_unless_it_is_ignored(findings):
    Path("catalog/README.md").write_text("# Kiwi\n\nSome words.\n")
    assert findings("catalog", keys=("code", "file")) == [("invalid", "catalog/README.md")]
    assert resolver.load_catalog("catalog").packages.keys() == {"kiwi"}
    Path("catalog/.indexignore").write_text("README.md\n")
    assert findings("catalog") == []


def edited(index, **change):
    return [blob | change if at == index else blob for at, blob in enumerate(KIWI)]


def with_properties(*more):
    return edited(2, properties=bundle("kiwi", "1.0.0", *more)["properties"])


@pytest.mark.parametrize(
    ("blobs", "message"),
    [
        (
            edited(0, icon={"base64data": "!!", "mediatype": "image/png"}),
            "its icon.base64data is not base64",
        ),
        (
            edited(2, relatedImages=[{"image": "Not An Image"}]),
            "its related image 'Not An Image' is not an image reference",
        ),
        (
            with_properties(prop("csv.metadata", {"keywords": "one"})),
            "its olm.csv.metadata.keywords has the wrong type: expected array, got str",
        ),
        (
            with_properties({"value": {}}),
            "its property is malformed: properties[1].type is missing",
        ),
        (with_properties(*[prop("csv.metadata", {})] * 2), "it has more than one olm.csv.metadata"),
    ],
)
def test_what_opm_refuses_is_reported_from_the_cache_too_and_still_loads(
    bare, findings, blobs, message
):
    write(Path("catalog/kiwi.yaml"), blobs)
    for _ in ("read", "cached"):
        found = findings("catalog", keys=("code", "message"))
        assert found[0] == ("invalid", message)
        is_unusable = "type is missing" in message
        assert [code for code, _ in found[1:]] == (["not-installable"] if is_unusable else [])
    assert bare("resolve", "kiwi", "-c", "catalog")[0] == 0


def test_derived_edges_are_never_blamed_on_the_author(findings):
    write(Path("kiwi/ci.yaml"), {"fbc": {"enabled": True}})
    for version in ("1.0.0", "1.1.0", "1.1.1"):
        new(version)
    new(config=[{"template_name": "basic.yaml", "channels": ["stable"], "skips": ["kiwi.v1.1.1"]}])
    assert findings("kiwi") == []
    assert "stranded" not in dict(findings("catalog", "--against", "kiwi"))


def test_a_lone_bundle(findings):
    assert findings(new(channels="fast", notes={f"{NOTE}channel.default.v1": "stable"})) == []
    typo = new("1.3.0", needs=[dependency("db", "1.0.0", kind="olm.pacakge")])
    assert findings(typo, keys=("code", "file", "line")) == [
        ("invalid", "kiwi/1.3.0/metadata/dependencies.yaml", 2)
    ]


def test_the_package_manifest_format_is_named(bare):
    write(Path("old/kiwi.package.yaml"), {"packageName": "kiwi", "channels": []})
    status, _, error = bare("check", "old")
    assert status == 2
    assert "package manifest format" in error
    assert "operator-sdk pkgman-to-bundle" in error


# Templates


def test_a_basic_template_is_checked_and_drawn_from_its_edges(bare, report):
    write(Path("t.yaml"), basic_template(package("kiwi", "1.0.0 1.1.0 1.2.0<0.9.0")))
    found = report("t.yaml")
    assert [(f["code"], f["channel"], f["file"]) for f in found["findings"]] == [
        ("invalid", "stable", "t.yaml")
    ]
    assert Path("t.yaml").read_text().split("\n")[found["findings"][0]["line"] - 1] == (
        "  - name: kiwi.v1.2.0"
    )
    _, drawing, warning = bare("graph", "kiwi", "-c", "t.yaml")
    assert "kiwi, channel stable (default, broken)" in drawing
    assert "is unchecked; give them with --bundles SOURCE" in warning


def test_a_template_is_rendered_from_catalogs_and_bundle_directories(bare, findings):
    write(Path("t.yaml"), basic_template(package("kiwi", "1.0.0 1.1.0 1.2.0")))
    status, _, error = bare("check", "t.yaml", "--bundles", "catalog")
    assert status == 2
    assert "no bundle was found for example.com/kiwi:1.2.0" in error
    folder = new(needs=[dependency("db", "1.0.0")])
    assert findings("t.yaml", "--bundles", "catalog", "--bundles", folder) == [
        ("not-installable", "kiwi.v1.2.0")
    ]


def test_a_template_is_rendered_from_its_images(findings):
    served = serving_image(bundle_image("1.0.0", needs=[dependency("db", "1.0.0")]))
    with web_server(served) as (host, _):
        blobs = package("kiwi", "1.0.0")
        blobs[2]["image"] = f"{host}/kiwi:latest"
        write(Path("t.yaml"), basic_template(blobs))
        assert findings("t.yaml", "--fetch") == [("not-installable", "kiwi.v1.0.0")]


def test_a_semver_template_gets_the_channels_that_opm_makes(bare):
    versions = ["1.0.0", "1.0.1", "1.1.0", "2.0.0"]
    write(Path("all.yaml"), package("kiwi", " ".join(versions)))
    listed = {"Bundles": [{"Image": image("kiwi", version)} for version in versions]}
    write(Path("t.yaml"), {"Schema": "olm.semver", "GenerateMajorChannels": True, "Stable": listed})
    assert bare("check", "t.yaml")[0] == 2
    assert bare("graph", "kiwi", "-c", "t.yaml", "--bundles", "all.yaml")[1] == (
        "kiwi, channel stable-v2 (default)\n"
        "  o 2.0.0  head\n"
        "\n"
        "kiwi, channel stable-v1\n"
        "  o 1.1.0  head     replaces 1.0.1; skips 1.0.0\n"
        "  o 1.0.1           skips 1.0.0\n"
        "  x 1.0.0  skipped\n"
    )


# Several catalogs


def test_each_version_is_checked_against_its_own_release(bare, report, findings):
    for folder, channel in [
        ("new/v4.17", "1.0.0"),
        ("old/v4.17", "1.0.0"),
        ("new/v4.18", "1.0.0"),
        ("old/v4.18", "1.0.0 1.1.0"),
    ]:
        write(Path(folder, "kiwi.yaml"), package("kiwi", channel))
    for against in ("old", "old/v{version}"):
        assert findings("new", "--against", against, keys=("catalog", "code", "bundle")) == [
            ("new/v4.18", "stranded", "kiwi.v1.1.0")
        ]
    Path("baseline.json").write_text(json.dumps(report("new", "--against", "old")))
    assert findings(Path("new").absolute(), "--against", "old", "--baseline", "baseline.json") == []
    assert "has a catalog for each OpenShift version; name one" in bare("diff", "old", "new")[2]
    Path("new/v4.18").rename("gone")
    assert report("new", "--against", "old")["warnings"] == [
        "new has no catalog for OpenShift 4.18 any more."
    ]


def test_folders_that_hold_the_parts_of_one_package_are_one_catalog(bare):
    blobs = package("kiwi", "4.1.0 4.2.0")
    write(Path("split/package.yaml"), blobs[:2])
    write(Path("split/v4.1/bundle.yaml"), blobs[2])
    write(Path("split/v4.2/bundle.yaml"), blobs[3])
    assert bare("check", "split") == (0, "No findings in 1 package with 2 channel entries.\n", "")


# What counts


@pytest.fixture
def flawed():
    write(
        Path("catalog/app.yaml"),
        package("app", "1.0.0", fast="1.0.0", every=[needs("db", "1.0.0")]),
    )
    write(Path("catalog/plum.yaml"), package("plum", "2.0.0 1.0.0"))


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("", 1),
        ("--ignore not-installable", 0),
        ("--ignore not-installable:a*", 0),
        ("--ignore not-installable:app/fast", 1),
        ("--ignore not-installable:app/fast --ignore not-installable:app/stable", 0),
        ("--ignore not-installable --fail-on warning", 1),
        ("--ignore not-instalable", 2),
        ("--package plum,kiwi", 0),
        ("--package plum --fail-on warning", 1),
        ("--package plumb", 2),
    ],
)
def test_what_makes_it_fail(bare, flawed, arguments, status):
    assert bare("check", "catalog", *arguments.split())[0] == status


def test_a_baseline_accepts_old_findings_wherever_they_move(bare, flawed, findings):
    Path("baseline.json").write_text(bare("check", "catalog", "-o", "json")[1])
    Path("catalog/app.yaml").unlink()
    write(
        Path("catalog/moved.yaml"),
        package("first", "1.0.0"),
        package("app", "1.0.0 2.0.0", fast="1.0.0", every=[needs("db", "1.0.0")]),
    )
    assert findings("catalog", "--baseline", "baseline.json") == [("not-installable", "app.v2.0.0")]
    assert bare("check", "catalog", "--baseline", "baseline.json")[1].endswith("; 3 accepted.\n")
    assert bare("check", "catalog", "--baseline", "catalog/kiwi.yaml")[0] == 2


# Formats

HOSTILE = "a%0A,b:\n::error::x <b>*y*</b> [z](http://h) ```\n@someone"


@pytest.fixture
def hostile():
    blobs = package("kiwi", "1.0.0")
    blobs[1]["name"] = HOSTILE
    blobs[1]["entries"].append({"name": HOSTILE, "replaces": "kiwi.v1.0.0"})
    blobs[0]["defaultChannel"] = HOSTILE
    return write(Path("odd/a,b: c.yaml"), blobs).absolute()


def test_github_gets_one_command_for_each_finding(bare, hostile):
    name = "a%250A,b: ::error::x <b>*y*</b> [z](http://h) ``` @someone"
    lines = bare("check", hostile, "-o", "github")[1].splitlines()
    assert lines[0].startswith("::error file=odd/a%2Cb%3A c.yaml,line=")
    assert lines[0].endswith(
        f",title=invalid::{name} in channel {name}: a channel lists it, but no olm.bundle has that name"
    )
    assert len(lines) == len(json.loads(bare("check", hostile, "-o", "json")[1])["findings"])


def test_plain_text_has_no_workflow_command(bare):
    name = "::error::a ##[error]b"
    write(Path("new.yaml"), KIWI, package(name, "1.0.0"))
    assert bare("diff", "catalog", "new.yaml")[1].startswith(":\\:error::a ##\\[error]b\n")


def test_markdown_has_no_markup_from_the_catalog(bare, hostile):
    tokens = MarkdownIt().parse(bare("check", hostile, "-o", "markdown")[1])
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline == {"text", "strong_open", "strong_close"}
    assert {token.type for token in tokens} == {
        "paragraph_open",
        "inline",
        "paragraph_close",
        "fence",
        *(f"{part}_{end}" for part in ("bullet_list", "list_item") for end in ("open", "close")),
    }


def test_sarif_has_a_rule_and_a_place_for_each_result(bare, flawed):
    log = json.loads(bare("check", "catalog", "--package", "plum", "-o", "sarif")[1])
    [run] = log["runs"]
    [result] = run["results"]
    assert (log["version"], result["ruleId"], result["level"]) == (
        "2.1.0",
        "downgrade-edge",
        "warning",
    )
    assert result["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "catalog/plum.yaml"},
        "region": {"startLine": 10},
    }
