"""Lifecycle data, from every kind of source, and what ``check`` and ``list`` make of it."""

import json
import tarfile
from datetime import date

import pytest
import yaml

import resolver
from catalog_service import catalog_service, from_blobs
from images import catalog_image
from scenario import NOW, SHARED, catalog, installed, lifecycle, needs_shared, package, resolve

APP = package("app", "1.0.0 1.1.0")
DECLARED = lifecycle("app", v1_0="2025-12-31 4.9 4.10", v1_1="2027-01-01")
EXPECTED = [("1.0", date(2025, 12, 31), ["4.9", "4.10"]), ("1.1", date(2027, 1, 1), [])]


def declared(loaded):
    [one] = resolver.list_packages([loaded], "app").packages
    return [(v.version, v.support_ends, v.openshift_versions) for v in one.lifecycle]


def test_from_a_file_the_cache_an_archive_and_a_snapshot(tmp_path):
    (path := tmp_path / "catalog.yaml").write_text(yaml.safe_dump_all(DECLARED + APP))
    with tarfile.open(tmp_path / "catalog.tar.gz", "w:gz") as archive:
        archive.add(path, "configs/app/catalog.yaml")
    for source in (path, path, tmp_path / "catalog.tar.gz"):
        assert declared(resolver.load_catalog(source)) == EXPECTED
    resolver.snapshot(resolver.load_cluster(catalogs=path), tmp_path / "saved")
    assert declared(resolver.load_cluster(tmp_path / "saved").catalogs[0]) == EXPECTED


def test_from_an_image_and_its_cache(tmp_path):
    layout = catalog_image(APP + DECLARED).write_layout(tmp_path / "layout")
    for _ in ("parsed", "cached"):
        assert declared(resolver.load_catalog(f"oci:{layout}")) == EXPECTED


@pytest.mark.parametrize("is_new", [True, False])
def test_from_a_service_that_has_the_experimental_method(is_new):
    with catalog_service(from_blobs(APP + DECLARED), experimental=is_new) as (port, _):
        loaded = resolver.load_catalog(f"grpc://127.0.0.1:{port}")
    assert (declared(loaded), loaded.warnings) == (EXPECTED if is_new else [], ())


def test_dates_without_quotes_are_dates(tmp_path):
    text = yaml.safe_dump_all(APP + DECLARED).replace("'2025-12-31'", "2025-12-31")
    (path := tmp_path / "catalog.yaml").write_text(text)
    assert declared(resolver.load_catalog(path)) == EXPECTED
    assert declared(resolver.load_catalog(yaml.safe_load_all(text))) == EXPECTED


def test_data_for_an_absent_package_adds_none():
    loaded = catalog(APP, lifecycle("ap", v1_0="2025-12-31"))
    report = resolver.check(loaded)
    assert (list(loaded.packages), report.fails()) == (["app"], False)
    assert [(one.severity, one.package, one.message) for one in report.findings] == [
        ("warning", "ap", "the catalog has lifecycle data for it, but no such package")
    ]


def test_copies_count_once_and_differing_ones_not_at_all():
    assert declared(same := catalog(APP, DECLARED, DECLARED)) == EXPECTED
    assert resolver.check(same).findings == []
    differing = catalog(APP, DECLARED, lifecycle("app", v1_0="2025-12-30"))
    assert declared(differing) == []
    assert [one.message for one in resolver.check(differing).findings] == [
        "it has lifecycle objects that differ, so none of them counts"
    ]


def phase(start, end):
    return {"name": "Full support", "startDate": start, "endDate": end}


@pytest.mark.parametrize(
    ("version", "problem"),
    [
        ({"name": 1.1}, "versions[1].name must be text, but reads as the number 1.1; put it in quotes"),
        ({"name": "1.1.0"}, "versions[1].name must be MAJOR.MINOR, not '1.1.0'"),
        ({}, "versions[1].name is missing"),
        ("1.1", "versions[1] must be a mapping, not text"),
        ({"name": "1.1", "phases": [phase("2025-01-01", "2025-02-30")]}, "versions[1].phases[0].endDate must be a date as YYYY-MM-DD, not '2025-02-30'"),
        ({"name": "1.1", "phases": [phase("2025-02-01", "2025-01-01")]}, "versions[1].phases[0].endDate is 2025-01-01, which is before its startDate 2025-02-01"),
        ({"name": "1.1", "phases": [phase("2025-02-01", "2025-03-01"), phase("2025-01-01", "2025-01-31")]}, "versions[1].phases[1].startDate is 2025-01-01, but the phase before it lasts until 2025-03-01"),
        ({"name": "1.1", "platformCompatibility": [{"name": "openshift", "versions": [4.2]}]}, "versions[1].platformCompatibility[0].versions[0] must be text, but reads as the number 4.2; put it in quotes"),
    ],
)  # fmt: skip
def test_a_wrong_part_is_a_finding_and_is_unknown(tmp_path, version, problem):
    [blob] = lifecycle("app", v1_0="2025-12-31")
    blobs = [*APP, blob | {"versions": [*blob["versions"], version]}]
    (path := tmp_path / "catalog.json").write_text("\n".join(map(json.dumps, blobs)))
    for _ in ("parsed", "cached"):
        [finding] = resolver.check(path).findings
        assert (finding.code, finding.severity, finding.line) == ("invalid", "error", 5)
        assert finding.message == f"in its lifecycle data, {problem}"
    loaded = resolver.load_catalog(path, "main")
    assert [p.code for p in resolve(loaded, installed("app", "1.0.0")).problems] == [
        "out-of-support"
    ]
    result = resolve(loaded, installed("app", "1.1.0"))
    assert (result.resolved, result.problems) == (True, [])
    assert result.warnings == [
        f"Catalog main has incomplete data on app: in its lifecycle data, {problem}."
    ]


def test_list_shows_the_phase_of_today():
    cluster = resolver.load_cluster(catalogs=catalog(APP, DECLARED), now=NOW)
    assert resolver.format_result(resolver.list_packages(cluster, "app"), overview=False) == (
        "CHANNEL  HEAD   ENTRIES  NOTES\n"
        "stable   1.1.0  2        default\n"
        "\n"
        "VERSION  PHASE         SUPPORT ENDS  OPENSHIFT\n"
        "1.1      Full support  2027-01-01    unknown\n"
        "1.0      ended         2025-12-31    4.9, 4.10\n"
        "\n"
        "1 channel of app.\n"
    )


@needs_shared
def test_red_hats_data_is_valid_and_is_read_whole():
    blobs = list(yaml.safe_load_all((SHARED / "catalogs" / "lifecycles.yaml").read_text()))
    loaded = catalog(blobs, *(package(blob["package"], "1.0.0") for blob in blobs))
    assert resolver.check(loaded).findings == []
    listed = resolver.list_packages([loaded]).packages
    assert {p.name: {v.version: str(v.support_ends) for v in p.lifecycle} for p in listed} == {
        b["package"]: {v["name"]: v["phases"][-1]["endDate"] for v in b["versions"]} for b in blobs
    }
