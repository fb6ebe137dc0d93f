"""The CRD check on the hops of a ClusterExtension."""

import pytest

import resolver
from migrating import STRICTER, definition, described, directory, inline, manifests, version
from repositories import write
from running import codes, only, with_status
from scenario import catalog, cluster_catalog, extension, merge, package, resolve, subscription

CRDS = {"1.0.0": definition(), "1.1.0": STRICTER, "1.2.0": STRICTER}
REQUIRES = "changes the CRD widgets.example.com: in v1, spec now requires size"


def blobs(crds=CRDS, form=inline):
    props = {at: form(manifests("app", at, crd)) for at, crd in crds.items()}
    return package("app", " ".join(crds), props=props)


def hops_refused(crds, *objects):
    result = resolver.plan([catalog(blobs(crds))], [extension("app", "1.0.0"), *objects])
    return [one.message for one in result.warning_details if one.code == "crd-unsafe"]


def test_the_next_hop_is_an_error():
    result = resolve(catalog(blobs()), extension("app", "1.0.0"))
    assert codes(result) == ["crd-unsafe error"]
    assert REQUIRES in only(result, "crd-unsafe").message
    assert codes(resolve(catalog(blobs()), extension("app", "1.1.0"))) == []


def test_olm_v0_makes_no_such_check():
    assert "crd-unsafe error" not in codes(resolve(catalog(blobs()), subscription("app", "1.0.0")))


def test_enforcement_none_switches_it_off():
    off = {"spec": {"install": {"preflight": {"crdUpgradeSafety": {"enforcement": "None"}}}}}
    assert codes(resolve(catalog(blobs()), merge(extension("app", "1.0.0"), off))) == []


def test_the_live_crd_counts_before_that_of_the_installed_bundle():
    assert codes(resolve(catalog(blobs()), extension("app", "1.0.0"), STRICTER)) == []
    patched = definition("Widget", version(fields={"extra": {"type": "string"}}))
    result = resolve(catalog(blobs()), extension("app", "1.1.0"), patched)
    assert "in v1, spec.extra is removed" in only(result, "crd-unsafe").message


def test_a_first_install_is_checked_against_a_crd_that_is_there():
    assert codes(resolve(catalog(blobs()), extension("app"))) == []
    assert "crd-unsafe error" in codes(resolve(catalog(blobs()), extension("app"), definition()))


def test_a_plan_checks_every_hop():
    [text] = hops_refused({"1.0.0": definition(), "1.1.0": definition(), "1.2.0": STRICTER})
    assert "1.2.0" in text and REQUIRES in text


def test_a_version_stays_stored_after_the_storage_has_moved_on():
    crds = {
        "1.0.0": definition(),
        "1.1.0": definition("Widget", version(storage=False), version("v2")),
        "1.2.0": definition("Widget", version("v2")),
    }
    [text] = hops_refused(crds)
    assert "the stored version v1 is removed" in text


def test_a_version_that_the_cluster_stores_is_told_once():
    crds = {"1.0.0": definition(), "1.1.0": definition("Widget", version("v2"))}
    live = with_status(definition(), storedVersions=["v1"])
    assert len(codes(resolve(catalog(blobs(crds)), extension("app", "1.0.0"), live))) == 1


def test_a_snapshot_keeps_the_manifests_that_were_given(tmp_path):
    for at, crd in CRDS.items():
        directory(tmp_path / "bundles" / at, manifests("app", at, crd))
    cluster = resolver.load_cluster(
        [extension("app", "1.0.0"), cluster_catalog("main"), definition()],
        catalogs=[f"main={write(tmp_path / 'catalog.yaml', blobs(form=described))}"],
        bundles=[tmp_path / "bundles"],
    )
    resolver.snapshot(cluster, tmp_path / "saved.json")
    for one in (cluster, resolver.load_cluster(tmp_path / "saved.json")):
        assert REQUIRES in only(resolver.resolve(one), "crd-unsafe").message


RENAMED = merge(definition(), {"metadata": {"name": "widgetz.example.com"}})
RENAMING = {"1.0.0": definition(), "1.1.0": definition(), "1.2.0": RENAMED}
DELETES = "deletes the CRD widgets (example.com)"


@pytest.fixture(params=["embedded", "given"])
def renaming(request, tmp_path):
    """A cluster with this extension, where only the manifests show that 1.2.0 has another CRD."""
    if request.param == "embedded":
        return lambda one: resolver.load_cluster([one], catalogs=[catalog(blobs(RENAMING))])
    for at, crd in RENAMING.items():
        directory(tmp_path / at, manifests("app", at, crd))
    catalogs = [catalog(blobs(RENAMING, described))]
    return lambda one: resolver.load_cluster([one], catalogs=catalogs, bundles=[tmp_path])


def test_a_crd_that_only_changes_its_plural_is_deleted(renaming):
    result = resolver.resolve(renaming(extension("app", "1.1.0")))
    assert codes(result) == ["data-loss error"] and result.selections[0].risk == "data-loss"
    assert DELETES in only(result, "data-loss").message


def test_that_is_told_a_hop_ahead(renaming):
    [told] = resolver.resolve(renaming(extension("app", "1.0.0"))).warning_details
    assert told.code == "data-loss" and DELETES in told.message


def test_a_plan_pins_the_hop_before_it_and_marks_the_loss(renaming):
    [safe], [losing] = resolver.plan(renaming(extension("app", "1.0.0"))).steps
    assert (safe.risk, losing.risk) == ("none", "data-loss")
    assert safe.edits[0].patch["spec"]["source"]["catalog"]["version"] == "1.1.0"


def test_a_gap_in_the_given_bundles_is_told(tmp_path):
    for at in ("1.0.0", "1.2.0"):
        directory(tmp_path / at, manifests("app", at, CRDS[at]))
    inputs = {"catalogs": [catalog(blobs(form=described))], "bundles": [tmp_path]}
    assert resolver.plan(resolver.load_cluster([extension("app", "1.0.0")], **inputs)).warnings == [
        "The manifests of app 1.1.0 were not seen, so some changes to the CRDs of "
        "ClusterExtension/app are unchecked."
    ]
