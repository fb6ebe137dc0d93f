"""``check --olm-v1``, and the warning ``crd-unsafe`` of ``check``."""

import pytest

import resolver
from migrating import (
    STRICTER,
    definition,
    deployment_spec,
    described,
    directory,
    inline,
    manifests,
    other,
    webhook,
)
from repositories import write
from scenario import catalog, needs, needs_api, package, prop

ALL = ("AllNamespaces",)
CONVERSION = webhook("c.example.com", "ConversionWebhook", conversionCRDs=["widgets.example.com"])
ONE_NAMESPACE = "SingleOwnNamespaceInstallSupport"
NO_DEPENDENCY = "and OLM v1 supports no dependency, even one that is met"


def messages(report, code):
    return [finding.message for finding in report.findings if finding.code == code]


def refused(objects, *properties, **options):
    blobs = package("app", "1.0.0", every=[*inline(objects), *properties])
    report = resolver.check(catalog(blobs), olm_v1=True, **options)
    return [text.removeprefix("OLM v1 refuses it: ") for text in messages(report, "v1-refuses")]


def app(*objects, at="1.0.0", **options):
    return manifests("app", at, *objects, **options)


def hooked(*hooks, **options):
    return app(definition(), webhookdefinitions=list(hooks), **options)


def ruled(groups, resources):
    return hooked(webhook(rules=[{"apiGroups": groups, "resources": resources}]))


def deploying(*names):
    deployments = [{"name": name, "spec": deployment_spec("app")} for name in names]
    return app(install={"strategy": "deployment", "spec": {"deployments": deployments}})


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        (app(modes=["OwnNamespace"]), "it supports OwnNamespace, and OLM v1 needs AllNamespaces"),
        (
            app(apiservicedefinitions={"owned": [{"group": "a.io", "version": "v1", "kind": "A"}]}),
            "it owns the APIService v1.a.io, and OLM v1 supports none",
        ),
        (
            hooked(CONVERSION, modes=["OwnNamespace", *ALL]),
            "it has a conversion webhook and supports OwnNamespace, and OLM v1 allows one only "
            "with AllNamespaces alone",
        ),
        (
            hooked(CONVERSION, CONVERSION | {"generateName": "d.example.com"}, modes=ALL),
            "it has two conversion webhooks for the CRD widgets.example.com",
        ),
        (
            app(webhookdefinitions=[CONVERSION], modes=ALL),
            "a conversion webhook is for the CRD widgets.example.com, which it does not own",
        ),
        (
            ruled(["*"], ["pods"]),
            "its webhook v.example.com has a rule on the API group *, which OLM v1 forbids",
        ),
        (
            ruled(["admissionregistration.k8s.io"], ["MutatingWebhookConfigurations"]),
            "its webhook v.example.com has a rule on webhook configurations, which OLM v1 forbids",
        ),
        (
            hooked(webhook(), webhook()),
            "it has two webhooks of one type that are called v.example.com",
        ),
        (hooked(webhook("V_1")), "the name of its webhook 'V_1' is not a DNS subdomain"),
        (
            hooked(webhook(to="gone")),
            "its webhook v.example.com names the Deployment 'gone', which it lacks",
        ),
        (deploying("a", "a"), "it has two Deployments that are called a"),
        (deploying("A"), "the name of its Deployment 'A' is not a DNS subdomain"),
        (
            app(other("Job", "setup", "batch/v1")),
            "it ships the Job setup, of a kind that OLM v1 does not support",
        ),
        (
            [*app(definition())[:1], definition("Gadget")],
            "it owns the CRD widgets.example.com, and does not ship it",
        ),
    ],
)
def test_what_the_manifests_show(objects, why):
    assert refused(objects) == [why]


def test_what_is_accepted():
    assert refused(hooked(webhook(), CONVERSION, modes=ALL)) == []
    assert refused(ruled(["admissionregistration.k8s.io"], ["policies"])) == []
    assert refused(app(other("ConfigMap", "a")), prop("label.required", {"label": "x"})) == []


def test_every_kind_of_dependency():
    either = {"any": {"constraints": [{"package": {"packageName": "a", "versionRange": ">1.0.0"}}]}}
    for need in (needs("app", ">=1.0.0"), needs_api("Widget"), prop("constraint", either)):
        [why] = refused(app(definition()), need)
        assert why.endswith(NO_DEPENDENCY)


@pytest.mark.parametrize(
    ("openshift", "gates", "takes_webhooks", "takes_one_namespace"),
    [
        (None, [], True, False),
        (None, ["WebhookProviderCertManager=false", ONE_NAMESPACE], False, True),
        ("4.18", [ONE_NAMESPACE], False, False),
        ("4.19.3", [f"{ONE_NAMESPACE},WebhookProviderOpenshiftServiceCA"], False, True),
        ("4.20", [], False, False),
        ("4.20", ["webhookprovideropenshiftserviceca=TRUE"], True, False),
        ("4.21", [], True, False),
        ("5.0", [f"{ONE_NAMESPACE}=false"], True, False),
    ],
)
def test_versions_and_gates(openshift, gates, takes_webhooks, takes_one_namespace):
    options = {"openshift_version": openshift, "v1_features": gates}
    assert (not refused(hooked(webhook()), **options)) == takes_webhooks
    assert (not refused(app(modes=["SingleNamespace"]), **options)) == takes_one_namespace
    assert refused(app(modes=["MultiNamespace"]), **options)


@pytest.mark.parametrize(
    ("gate", "words"),
    [
        ("DeploymentConfg", "not a known feature gate of OLM v1; did you mean DeploymentConfig"),
        ("DeploymentConfig=yes", "is not GATE, GATE=true or GATE=false"),
        ("DeploymentConfig,DeploymentConfig=false", "is both on and off"),
    ],
)
def test_a_wrong_gate(gate, words):
    with pytest.raises(resolver.InputError, match=words):
        refused(app(), v1_features=[gate])


def test_only_heads_are_judged_and_only_if_asked():
    blobs = package("app", "1.0.0 2.0.0", old="1.0.0", props={"1.0.0": [needs("app", "1.0.0")]})
    report = resolver.check(catalog(blobs), olm_v1=True)
    found = [f for f in report.findings if f.code == "v1-refuses"]
    assert [(f.channel, f.bundle, f.severity) for f in found] == [("old", "app.v1.0.0", "error")]
    assert not messages(resolver.check(catalog(blobs)), "v1-refuses")


def test_a_head_without_manifests_is_unchecked_until_they_are_given(tmp_path):
    objects = app(other("Job", "setup", "batch/v1"))
    path = write(tmp_path / "catalog.yaml", package("app", "1.0.0", every=described(objects)))
    assert resolver.check(path, olm_v1=True).warnings == [
        "The manifests of app.v1.0.0 were not seen, so OLM v1 may still refuse their webhooks or "
        "objects; give them with --bundles SOURCE, or pull them with --fetch."
    ]
    report = resolver.check(path, olm_v1=True, bundles=[directory(tmp_path / "b", objects)])
    assert (len(messages(report, "v1-refuses")), report.warnings) == (1, [])


def test_an_added_bundle_is_judged_with_each_hop_to_it(tmp_path):
    released = package("app", "0.9.0 1.0.0", every=[needs("app", ">=0.9.0")])
    for blob, at in zip(released[-2:], ("0.9.0", "1.0.0"), strict=True):
        blob["properties"] += inline(app(definition(), at=at))
    new = app(STRICTER, at="1.1.0", replaces="app.v1.0.0", skips=["app.v0.9.0"], modes=[])
    add = [directory(tmp_path / "new", new)]
    unsafe = [
        "OLM v1 refuses the upgrade from any of 0.9.0 to 1.0.0: since 1.0.0 it changes the CRD "
        "widgets.example.com: in v1, spec now requires size"
    ]
    report = resolver.check(catalog(released), add=add)
    assert (messages(report, "crd-unsafe"), messages(report, "v1-refuses")) == (unsafe, [])
    assert {f.severity for f in report.findings if f.code == "crd-unsafe"} == {"warning"}
    report = resolver.check(catalog(released), add=add, olm_v1=True)
    assert [f.bundle for f in report.findings if f.code == "v1-refuses"] == ["app.v1.1.0"]


def test_against_a_release_only_new_edges_are_checked():
    crds = {"1.0.0": definition(), "1.1.0": STRICTER, "1.2.0": STRICTER}
    props = {at: inline(app(crd, at=at)) for at, crd in crds.items()}
    released = catalog(package("app", "1.0.0 1.1.0", props=props))

    def unsafe(channel):
        report = resolver.check(catalog(package("app", channel, props=props)), released)
        return [(f.bundle, f.message[:37]) for f in report.findings if f.code == "crd-unsafe"]

    assert unsafe("1.0.0 1.1.0 1.2.0") == []
    assert unsafe("1.0.0 1.1.0 1.2.0,range=<1.2.0") == [
        ("app.v1.2.0", "OLM v1 refuses the upgrade from 1.0.0")
    ]


def test_a_hop_from_a_bundle_without_manifests_is_said_to_be_unchecked(tmp_path):
    released = catalog(package("app", "1.0.0", every=described(app(definition()))))
    add = [directory(tmp_path / "new", app(STRICTER, at="1.1.0", replaces="app.v1.0.0"))]
    assert (
        "The CRDs of app.v1.1.0 were not compared with those of app.v1.0.0, as some manifests "
        "were not seen; give them with --bundles SOURCE, or pull them with --fetch."
    ) in resolver.check(released, add=add).notices
    old = [directory(tmp_path / "old", app(definition()))]
    assert messages(resolver.check(released, add=add, bundles=old), "crd-unsafe")


def test_with_bundles_a_hop_that_was_not_checked_is_a_warning(tmp_path):
    every = described(app(definition()))
    old, new = (catalog(package("app", text, every=every)) for text in ("1.0.0", "1.0.0 1.1.0"))
    report = resolver.check(new, old)
    assert (report.warnings, report.notices) == ([], [])
    report = resolver.check(new, old, bundles=[directory(tmp_path, app(definition()))])
    assert [one.code for one in report.warning_details] == ["unchecked"]


def test_another_build_of_a_bundle_does_not_clear_it(tmp_path):
    vendor = catalog(package("app", "1.0.0", every=described(app(modes=["OwnNamespace"]))))
    report = resolver.check(vendor, olm_v1=True, bundles=[directory(tmp_path, app())])
    assert len(messages(report, "v1-refuses")) == 1


def test_a_crd_that_does_not_parse_is_named(tmp_path):
    [file] = directory(tmp_path, app(definition())).glob("manifests/widgets*")
    file.write_text(file.read_text().replace("\n  name", "\n\tname"))
    with pytest.raises(resolver.InputError, match=r"widgets.*: line 4, column 1: not valid YAML"):
        resolver.check(tmp_path, olm_v1=True)
