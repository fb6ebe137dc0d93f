"""``mirror`` for several versions of OpenShift, and trying what it writes."""

import json
import tarfile
from pathlib import Path

import pytest
import yaml

import resolver
from catalog_service import catalog_service, from_blobs
from images import catalog_image, serving_image, web_server
from repositories import write
from running import cluster_version, with_metadata
from scenario import (
    SHARED,
    catalog,
    catalog_source,
    installed,
    merge,
    needs,
    needs_shared,
    package,
    prop,
)

LIMITS = {
    "1.0.0": [prop("maxOpenShiftVersion", "4.16")],
    "1.2.0": [prop("maxOpenShiftVersion", "4.17")],
}
LIMITS["1.1.0"] = LIMITS["1.0.0"]
CATALOGS = {
    "4.16": package("db", "1.0.0 1.1.0 1.2.0 1.3.0", props=LIMITS | {"1.3.0": LIMITS["1.0.0"]}),
    "4.17": package("db", "1.2.0 1.4.0 1.5.0", props=LIMITS),
    "4.18": package("db", "1.4.0 1.5.0 1.6.0"),
}
VERSIONED = ("-c", "main=v{version}.yaml")


def cluster(minor, version, name="main", image="example.com/index:v{}"):
    source = merge(catalog_source(name), {"spec": {"image": image.format(minor)}})
    running = installed("db", version, *LIMITS.get(version, ()), source=name)
    return [*running, source, cluster_version(("Completed", f"{minor}.3"))]


@pytest.fixture
def site(bare):
    for minor, blobs in CATALOGS.items():
        write(Path(f"v{minor}.yaml"), blobs)
    write(Path("old.yaml"), cluster("4.16", "1.0.0"))
    write(Path("new.yaml"), cluster("4.17", "1.2.0"))
    return bare


def kept(out):
    return [(one["openshiftVersion"], one["version"]) for one in json.loads(out)["bundles"]]


def images(config):
    return [one["catalog"] for one in config["mirror"]["operators"]]


def test_each_version_gets_what_the_way_needs_and_no_more(site):
    status, out, _ = site(
        "mirror", "--to", "4.18", *VERSIONED, "-f", "old.yaml", "-f", "new.yaml", "-o", "json"
    )
    assert (status, kept(out)) == (
        0,
        [("4.16", "1.1.0"), ("4.16", "1.2.0"), ("4.17", "1.4.0"), ("4.18", "1.4.0")],
    )
    assert images(json.loads(out)["imageSet"]) == [
        f"example.com/index:v{minor}" for minor in CATALOGS
    ]
    assert json.loads(out)["warnings"] == []


def test_what_it_writes_gets_the_cluster_through(site):
    arguments = "--to", "4.18", "-f", "old.yaml"
    Path("set.yaml").write_text(
        site("mirror", *arguments, *VERSIONED, "-o", "imageset", "--write", "out")[1]
    )
    for tried in ((*VERSIONED, "--image-set", "set.yaml"), ("-c", "main=out/v{version}")):
        status, out, _ = site("platform", *arguments, *tried)
        assert (status, out.splitlines()[-1]) == (0, "3 moves in 3 steps.")


def test_the_runbook_of_an_image_set_has_upgrade_keep_to_it(site):
    arguments = "--to", "4.18", "-f", "old.yaml", *VERSIONED
    config = yaml.safe_load(site("mirror", *arguments, "-o", "imageset")[1])
    config["mirror"]["operators"].pop()
    arguments += "--image-set", write(Path("set.yaml"), config)
    assert site("upgrade", "--dry-run", *arguments[:-2])[0] == 0
    assert site("upgrade", "--dry-run", *arguments)[0] == 1
    assert " --image-set set.yaml\n" in site("platform", *arguments)[1]


def test_platform_fails_on_an_image_set_that_lacks_a_hop_or_a_version(site):
    arguments = "--to", "4.18", "-f", "old.yaml", *VERSIONED
    config = yaml.safe_load(site("mirror", *arguments, "-o", "imageset")[1])
    *_, last = config["mirror"]["operators"]
    last["packages"][0]["channels"] = [{"name": "stable", "minVersion": "1.6.0"}]
    assert site("platform", *arguments, "--image-set", write(Path("set.yaml"), config))[0] == 1
    config["mirror"]["operators"].pop()
    status, _, err = site("platform", *arguments, "--image-set", write(Path("set.yaml"), config))
    assert (status, "set.yaml has no catalog main for OpenShift 4.18" in err) == (1, True)


def test_without_to_each_version_has_its_own_catalog(site):
    expected = [
        ("4.16", "1.1.0"),
        ("4.16", "1.2.0"),
        ("4.16", "1.3.0"),
        ("4.17", "1.4.0"),
        ("4.17", "1.5.0"),
    ]
    assert (
        kept(site("mirror", *VERSIONED, "-f", "old.yaml", "-f", "new.yaml", "-o", "json")[1])
        == expected
    )
    for name in ("old", "new"):
        site("snapshot", *VERSIONED, "-f", f"{name}.yaml", "--write", f"{name}.json")
    out = site("mirror", "-f", "old.json", "-f", "new.json", "-o", "json")[1]
    assert kept(out) == expected
    assert images(json.loads(out)["imageSet"]) == [
        "example.com/index:v4.16",
        "example.com/index:v4.17",
    ]


def test_one_catalog_for_several_versions_is_mirrored_once(site):
    write(Path("all.yaml"), package("db", "1.0.0 1.2.0"))
    out = site("mirror", "-c", "main=all.yaml", "-f", "old.yaml", "-f", "new.yaml", "-o", "json")[1]
    assert kept(out) == [(None, "1.2.0")]


def test_a_new_site_is_installed_on_the_last_version(site):
    assert kept(site("mirror", "db@1.6.0", "--to", "4.18", *VERSIONED, "-o", "json")[1]) == [
        ("4.18", "1.6.0")
    ]


def test_a_cluster_beyond_the_target_is_named(site):
    status, _, err = site("mirror", "--to", "4.16", *VERSIONED, "-f", "new.yaml")
    assert (status, "cluster new: no upgrade leads from OpenShift 4.17.3 to 4.16" in err) == (
        2,
        True,
    )


def by_tag(contents):
    def answer(request):
        tag = request.path.rpartition("/")[2]
        for name, image in contents.items():
            if tag == name:
                request.path = request.path.replace(name, "latest")
            if tag == name or tag in image.blobs | image.manifests:
                return serving_image(image)(request)
        return (200, {}, b"{}") if not tag else (404, {}, b"")

    return answer


def test_later_catalogs_are_pulled_by_an_image_template(site):
    tags = ("v1.29", "v1.30", "v1.31")
    contents = {
        tag: catalog_image(blobs) for tag, blobs in zip(tags, CATALOGS.values(), strict=True)
    }
    with web_server(by_tag(contents)) as (host, _):
        *running, source, version = cluster("4.16", "1.0.0", image=f"{host}/index:v1.29")
        template = f"{host}/index:v{{kube_major_version}}.{{kube_minor_version}}"
        source = with_metadata(source, annotations={"olm.catalogImageTemplate": template})
        arguments = "--to", "4.18", "--fetch", "-f", write(Path("c.yaml"), running, source, version)
        status, out, _ = site("platform", *arguments)
        assert (status, "switch catalog" in out, "1.2.0 -> 1.4.0" in out) == (0, False, True)
        config = yaml.safe_load(site("mirror", *arguments, "-o", "imageset", "--write", "out")[1])
    assert images(config) == [f"{host}/index:{tag}" for tag in tags]
    assert sorted(path.name for path in Path("out").iterdir()) == ["v4.16", "v4.17", "v4.18"]


@pytest.mark.parametrize(
    ("annotations", "tasks"),
    [({}, 2), ({"operatorframework.io/managed-by": "marketplace-operator"}, 0)],
)
def test_a_catalog_with_the_name_of_a_default_moves_only_if_openshift_manages_it(
    site, annotations, tasks
):
    request, csv, source, version = cluster("4.16", "1.0.0", "redhat-operators")
    request = merge(request, {"spec": {"sourceNamespace": "openshift-marketplace"}})
    source = with_metadata(source, namespace="openshift-marketplace", annotations=annotations)
    path = write(Path("c.yaml"), request, csv, source, version)
    out = site("platform", "--to", "4.18", "-c", "redhat-operators=v{version}.yaml", "-f", path)[1]
    assert out.count("switch catalog redhat-operators") == out.count('{"spec":{"image"') == tasks


@pytest.mark.parametrize("output", [(), ("-o", "markdown")])
def test_the_runbook_says_that_one_catalog_has_served_several_versions(site, output):
    said = "This assumes that catalog main is the same on OpenShift 4.17 and 4.18."
    arguments = "platform", "--to", "4.18", "-f", "new.yaml", *output
    assert said in site(*arguments, "-c", "main=v4.17.yaml")[1]
    assert "This assumes" not in site(*arguments, *VERSIONED)[1]


@needs_shared
def test_the_real_trees_from_4_16_to_4_19(bare):
    for minor in ("4.16", "4.19"):
        with tarfile.open(SHARED / "catalogs" / f"v{minor}.tar.gz") as archive:
            archive.extractall(filter="data")
    Path("v4.17").symlink_to("v4.16"), Path("v4.18").symlink_to("v4.19")
    objects = [cluster_version(("Completed", "4.16.9"))]
    for name, one in resolver.load_catalog("v4.16").packages.items():
        oldest = one.channels[one.default_channel].chain[-1].bundle
        request, csv = installed(
            name, str(oldest.version), namespace=name, channel=one.default_channel
        )
        objects += [
            merge(request, {"status": {"installedCSV": oldest.name}}),
            with_metadata(csv, name=oldest.name),
        ]
    arguments = "--to", "4.19", "-f", write(Path("c.yaml"), objects), "-o", "json"
    mirror = json.loads(bare("mirror", *arguments, "-c", "main=v{version}", "--write", "out")[1])
    write(Path("set.yaml"), mirror["imageSet"])

    def outcome(*catalogs):
        plan = json.loads(bare("platform", *arguments, *catalogs)[1])
        return [c["requests"] for c in plan["conflicts"]], [
            s["bundle"] for s in plan["stages"][-1]["selections"]
        ]

    full = outcome("-c", "main=v{version}")
    assert len(full[1]) == 18 and mirror["smallest"] and mirror["kept"] < mirror["total"] / 4
    assert outcome("-c", "main=out/v{version}") == full
    assert outcome("-c", "main=v{version}", "--image-set", "set.yaml") == full


# What oc-mirror would do

V1 = {"apiVersion": "mirror.openshift.io/v1alpha2", "kind": "ImageSetConfiguration"}
NEEDY = [
    *package("app", "1.0.0 2.0.0", beta="3.0.0", every=[needs("db", "<2.0.0")]),
    *package("db", "1.0.0 1.1.0 2.0.0", every=[needs("disk", ">=1.0.0")]),
    *package("disk", "1.0.0 2.0.0"),
]


def listing(*packages, **more):
    return {
        "mirror": {"operators": [{"catalog": "example.com/index:v1", "packages": packages, **more}]}
    }


def bundles_of(config):
    packages = resolver.filter_catalog(catalog(NEEDY), config).packages.values()
    return sorted(name for one in packages for name in one.bundles)


def test_a_configuration_for_v1_is_converted_and_keeps_its_dependencies(bare):
    config = (
        V1
        | {"storageConfig": {"local": {"path": "/data"}}}
        | listing({"name": "app", "channels": [{"name": "beta"}]})
    )
    Path("v1.json").write_text(json.dumps(config))
    arguments = "plan", "app", "-c", write(Path("c.yaml"), NEEDY), "--image-set"
    status, out, err = bare(*arguments, "v1.json")
    assert (status, "mirror.openshift.io/v2alpha1" in out, "judged by the rules of v2" in err) == (
        0,
        True,
        True,
    )
    Path("v2.yaml").write_text(bare(*arguments, "v1.json", "-o", "imageset")[1])
    assert bundles_of("v2.yaml") == ["app.v3.0.0", "db.v1.1.0", "disk.v2.0.0"]
    assert bare(*arguments, "v2.yaml")[::2] == (0, "")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (listing({"name": "app"}, skipDependencies=True), "app.v2.0.0 app.v3.0.0"),
        (
            listing({"name": "app"}, {"name": "db"}),
            "app.v2.0.0 app.v3.0.0 db.v1.1.0 db.v2.0.0 disk.v2.0.0",
        ),
        (listing({"name": "db", "minBundle": "db.v1.1.0"}), "db.v1.1.0 db.v2.0.0 disk.v2.0.0"),
        (
            listing({"name": "db", "minVersion": "2.0.0"}, {"name": "disk"}, full=True),
            "db.v2.0.0 disk.v1.0.0 disk.v2.0.0",
        ),
    ],
)
def test_what_only_v1_could_say_is_kept(config, expected):
    assert bundles_of(V1 | config) == expected.split()


def test_a_field_of_v1_is_refused_in_a_configuration_for_v2():
    with pytest.raises(resolver.InputError, match="storageConfig is not a known field"):
        bundles_of(listing({"name": "db"}) | {"storageConfig": {"local": {}}})


def test_keys_match_in_any_case():
    assert bundles_of(listing({"Name": "disk", "minversion": "1.0.0"})) == [
        "disk.v1.0.0",
        "disk.v2.0.0",
    ]
    with pytest.raises(resolver.InputError, match=r"packages\[0\] has name in two spellings"):
        bundles_of(listing({"Name": "disk", "name": "db"}))


@pytest.mark.parametrize(
    ("target", "is_renamed"), [({}, False), ({"targetCatalog": "own/mirror"}, True)]
)
def test_a_mirror_that_renames_the_catalog_is_warned_of(site, target, is_renamed):
    name = "cs-index-v4-16"
    config = {
        "mirror": {"operators": [{"catalog": "example.com/index:v4.16", "full": True, **target}]}
    }
    files = (
        "-f",
        write(Path("c.yaml"), cluster("4.16", "1.0.0", name)),
        "--image-set",
        write(Path("s.yaml"), config),
    )
    err = site("explain", "db", "-c", f"{name}=v4.16.yaml", *files)[2]
    assert (
        "makes the CatalogSource cs-mirror-v4-16, which no Subscription names" in err
    ) == is_renamed


def test_a_mirror_that_oc_mirror_would_refuse_fails(bare):
    *others, own = package("db", "1.0.0")
    path = write(Path("c.yaml"), others, own | {"relatedImages": [{"image": ""}]})
    status, _, err = bare("mirror", "db", "-c", path)
    assert (status, "it cannot copy the related image '' of db.v1.0.0" in err) == (1, True)
    assert [one.code for one in resolver.check(path).findings] == ["unmirrorable"]


def test_an_image_set_also_filters_a_catalog_service():
    with catalog_service(from_blobs(package("db", "1.0.0 1.1.0 1.2.0"))) as (port, _):
        live = resolver.load_cluster(
            installed("db", "1.0.0"), catalogs={"main": f"grpc://127.0.0.1:{port}"}
        )
        [selection] = resolver.resolve(live.mirrored(listing({"name": "db"}))).selections
    assert selection.reason == "Stranded"


def test_the_conversion_names_the_catalogs_whose_dependencies_it_lacks(site):
    operators = [{"catalog": f"example.com/index:v{minor}", "full": True} for minor in CATALOGS]
    config = write(Path("v1.yaml"), V1 | {"mirror": {"operators": operators}})
    arguments = *VERSIONED, "-f", "old.yaml", "--image-set", config
    lacking = "of example.com/index:v4.17 and example.com/index:v4.18 is not converted"
    assert lacking in site("plan", *arguments)[2]
    err = site("platform", "--to", "4.18", *arguments)[2]
    assert (err.count("is for oc-mirror v1"), "not converted" in err) == (1, False)


def test_a_rename_on_a_later_version_is_warned_of_and_so_by_check(site):
    operators = [{"catalog": f"example.com/index:v{minor}", "full": True} for minor in CATALOGS]
    operators[1]["targetCatalog"] = "own/other"
    objects = write(Path("c.yaml"), cluster("4.16", "1.0.0", "cs-index-v4-16"))
    arguments = (
        "-c",
        "cs-index-v{version}=v{version}.yaml",
        "--image-set",
        write(Path("s.yaml"), {"mirror": {"operators": operators}}),
        "-f",
    )
    assert (
        "makes the CatalogSource cs-other-v4-17"
        in site("platform", "--to", "4.18", *arguments, objects)[2]
    )
    write(objects, cluster("4.17", "1.2.0", "cs-index-v4-17"))
    assert "makes the CatalogSource cs-other-v4-17" in site("check", *arguments, objects)[2]


@pytest.mark.parametrize("image", ["example.com/certified:v4.16", "example.com/index:v4.17"])
def test_a_configuration_for_another_catalog_is_not_tried_in_silence(site, image):
    config = write(Path("s.yaml"), {"mirror": {"operators": [{"catalog": image, "full": True}]}})
    err = site("plan", "-c", "main=v4.16.yaml", "-f", "old.yaml", "--image-set", config)[2]
    assert f"it mirrors {image}, but was tried on" in err


def test_no_operator_is_uninstalled_for_what_a_mirror_lacks(site):
    heads = [{"catalog": f"example.com/index:v{minor}"} for minor in CATALOGS]
    config = write(Path("s.yaml"), {"mirror": {"operators": heads}})
    status, out, _ = site(
        "platform", "--to", "4.18", *VERSIONED, "-f", "old.yaml", "--image-set", config
    )
    assert (status, "uninstall" in out, "only what s.yaml would mirror" in out) == (1, False, True)
