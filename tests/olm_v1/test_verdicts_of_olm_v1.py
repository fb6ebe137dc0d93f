"""Real bundles, with the verdicts that OLM v1's own code gave on them."""

import gzip
import json
import tarfile
from collections import Counter
from functools import cache

import pytest
import yaml

import resolver
from scenario import SHARED, needs_shared

pytestmark = needs_shared
GATES = {
    "default": [],
    "noWebhooks": ["WebhookProviderCertManager=false"],
    "singleOwnNamespace": ["SingleOwnNamespaceInstallSupport"],
}
WORDS = {
    "dependency": "supports no dependency",
    "webhook": "it has webhooks",
    "no-all-namespaces": "needs AllNamespaces",
}


def rows(name):
    with gzip.open(SHARED / "cases" / name) as file:
        return list(map(json.loads, file))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    with tarfile.open(SHARED / "catalogs" / "bundles.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@cache
def crds_in(folder):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    files = folder.glob("**/manifests/*")
    objects = (one for file in files for one in yaml.load_all(file.read_bytes(), loader) if one)
    return {o["metadata"]["name"]: o for o in objects if o["kind"] == "CustomResourceDefinition"}


def refusals(report, row):
    found = (f for f in report.findings if (f.code, f.bundle) == ("v1-refuses", row["bundle"]))
    text = " ".join(finding.message for finding in found)
    return bool(text), {why for why, words in WORDS.items() if words in text}


def test_crd_changes_finds_the_same_violations(unpacked):
    cases = rows("crd-safety.jsonl.gz")
    assert len(cases) == 177
    for row in cases:
        old, new = (crds_in(unpacked / row[side])[row["crd"]] for side in ("old", "new"))
        kinds = Counter(change.kind for change in resolver.crd_changes(old, new))
        assert (not kinds, kinds) == (row["safe"], row.get("violations", {})), row


@pytest.mark.parametrize("setting", GATES)
def test_check_refuses_the_same_bundle_directories(unpacked, setting):
    cases = [row for row in rows("v1-eligibility.jsonl.gz") if row["set"] == "bundles"]
    assert len(cases) == 47
    for row in cases:
        report = resolver.check(unpacked / row["folder"], olm_v1=True, v1_features=GATES[setting])
        expected = not row[setting]["installable"], set(row[setting]["why"])
        assert refusals(report, row) == expected, row
        assert "unchecked" not in {one.code for one in report.warning_details}, row


@pytest.mark.parametrize("setting", GATES)
def test_check_refuses_the_same_heads_or_says_that_it_cannot_see_their_webhooks(setting):
    cases = [row for row in rows("v1-eligibility.jsonl.gz") if row["set"] == "v4.19-head"]
    assert len(cases) == 34
    catalog = resolver.load_catalog(SHARED / "catalogs" / "v4.19.tar.gz", cache=False)
    for row in cases:
        report = resolver.check(
            catalog,
            packages=[row["package"]],
            olm_v1=True,
            openshift_version="4.21",
            v1_features=GATES[setting],
        )
        visible = set(row[setting]["why"])
        if "webhook" in visible:  # OLM v1 stops at that, before it looks at the install modes
            visible = set(row["default"]["why"])
        assert refusals(report, row) == (bool(visible), visible), row
        assert visible or "unchecked" in {one.code for one in report.warning_details}, row
