"""Which way leads to the catalog of a CatalogSource."""

import pytest

import resolver
from catalog_service import catalog_service, from_blobs
from images import catalog_image, serving_image, web_server
from running import cluster_version, codes, running, with_status
from scenario import EARLIER, NOW, catalog_source, merge, obj, outcome, package, subscription

IMAGE = catalog_image(package("app", "1.0.0"))


def source(name="main", namespace="olm", **spec):
    return merge(catalog_source(name, namespace), {"spec": spec})


def fetched(*objects):
    return resolver.resolve(resolver.load_cluster(list(objects), fetch=True))


def test_an_address_comes_before_an_image():
    with web_server(serving_image(IMAGE)) as (host, seen):
        with catalog_service(from_blobs(package("app", "2.0.0"))) as (port, _):
            both = source(image=f"{host}/index", address=f"127.0.0.1:{port}")
            result = fetched(both, subscription("app"))
        assert (outcome(result), result.warnings, seen) == (["app.v2.0.0 install"], [], [])
        result = fetched(both, subscription("app"))
    assert outcome(result) == ["app.v1.0.0 install"]
    assert result.warnings == [
        f"Catalog main may not be what OLM sees: OLM reads its address 127.0.0.1:{port}, which could not be read, so its image was used."
    ]


@pytest.mark.parametrize(
    ("name", "version", "copy"),
    [
        ("redhat-operators", "4.16.9", "redhat-operator-index:v4.16"),
        ("certified-operators", "", "certified-operator-index:vX.Y"),
        ("redhat-marketplace", "4.21.0", "redhat-marketplace-index:v4.21"),
        ("redhat-marketplace", "4.22.0", ""),
        ("own", "4.16.9", ""),
    ],
)
def test_a_default_catalog_with_only_an_address_names_its_index(name, version, copy):
    home = "openshift-marketplace"
    with web_server(lambda _: None) as (host, _):
        result = fetched(
            source(name, home, address=host),
            subscription("app", source=name, sourceNamespace=home),
            *([cluster_version(("Completed", version))] if version else []),
        )
    copy = copy and f", with a copy of docker://registry.redhat.io/redhat/{copy}"
    assert f"; pass -c {name}=SOURCE{copy}. Tried: grpc://" in result.conflicts[0].message


@pytest.mark.parametrize(
    ("kind", "field", "ending", "by"),
    [
        ("ImageDigestMirrorSet", "imageDigestMirrors", ":latest", "tag"),
        ("ImageTagMirrorSet", "imageTagMirrors", f"@{IMAGE.digest}", "digest"),
    ],
    ids=["tag", "digest"],
)
def test_a_source_that_is_never_to_be_contacted_is_not(kind, field, ending, by):
    with web_server(serving_image(IMAGE)) as (host, seen):
        entry = {"source": f"{host}/team", "mirrors": [f"{host}/copy"]}
        objects = source(image=f"{host}/team/index{ending}"), subscription("app")

        def with_mirrors(**more):
            sets = obj("config.openshift.io/v1", kind, "site", None, {field: [entry | more]})
            return fetched(*objects, sets)

        [conflict] = with_mirrors(mirrorSourcePolicy="NeverContactSource").conflicts
        assert f"must not be contacted, and no mirror serves a {by}" in conflict.message
        assert seen == []
        assert outcome(with_mirrors()) == ["app.v1.0.0 install"]


@pytest.mark.parametrize(("is_by_tag", "severity"), [(True, "warning"), (False, "error")])
def test_only_the_catalog_that_the_cluster_serves_can_date_a_step(is_by_tag, severity):
    image = catalog_image(package("app", "1.0.0 1.1.0"))
    with web_server(serving_image(image)) as (host, _):
        own = source(image=f"{host}/index" + (":latest" if is_by_tag else f"@{image.digest}"))
        objects = [with_status(own, connectionState={"lastConnect": EARLIER})]
        cluster = resolver.load_cluster([*objects, *running("app", "1.0.0")], fetch=True, now=NOW)
    assert codes(resolver.resolve(cluster)) == [f"stalled {severity}"]
