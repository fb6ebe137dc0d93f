"""``resolver.migration``: one operator, and one thing that is wrong with it."""

import pytest

import resolver
from migrating import (
    STRICTER,
    definition,
    described,
    directory,
    inline,
    manifests,
    other,
    source,
    surroundings,
    under_v0,
    version,
    webhook,
)
from repositories import write
from running import cluster_version, install_plan, with_metadata, with_status
from scenario import (
    NOW,
    catalog,
    cluster_catalog,
    condition,
    extension,
    flat,
    merge,
    migrating,
    needs,
    needs_api,
    operator_group,
    outcome,
    package,
    resolve,
)

APP = manifests("app", "1.0.0", definition())
JOB = other("Job", "setup", "batch/v1")
ONE_NAMESPACE = "SingleOwnNamespaceInstallSupport"
CONFIG = {"env": [{"name": "A", "value": "b"}], "selector": {"matchLabels": {"a": "b"}}}


def app(at, *objects, **options):
    return manifests("app", at, *(objects or [definition()]), **options)


def releases(*bundles, form=inline, channel=None, more=None):
    props = {one[0]["spec"]["version"]: form(one) for one in bundles}
    props = {at: [*some, *(more or {}).get(at, ())] for at, some in props.items()}
    name = bundles[0][0]["spec"]["displayName"]
    return package(name, channel or " ".join(props), props=props)


def judged(blobs=None, installed=None, *objects, around=None, **options):
    objects = [installed or under_v0(APP), surroundings() if around is None else around, *objects]
    catalogs = [catalog(blobs or releases(APP))]
    [row] = resolver.migration(
        catalogs, flat(objects), packages=["app"], now=NOW, **options
    ).operators
    return row


def brief(row):
    return " ".join([f"{row.verdict}:", *(one.code for one in row.reasons)])


def said(row, code):
    return " ".join(one.message for one in row.reasons if one.code == code)


def test_a_plain_operator_is_ready():
    row = judged()
    assert (row.cluster, row.namespace, row.package) == ("cluster", "operators", "app")
    assert (row.version, row.verdict, row.reasons) == ("1.0.0", "ready", [])


def test_the_manifests_hold_it_where_it_is():
    polled = source(priority=7, updateStrategy={"registryPoll": {"interval": "1h30m"}})
    blobs = releases(APP, app("2.0.0"))
    new_catalog, new = judged(blobs, around=[polled, operator_group()]).manifests
    assert new_catalog["spec"] == {
        "source": {
            "type": "Image",
            "image": {"ref": "example.com/index:v1", "pollIntervalMinutes": 90},
        },
        "priority": 7,
    }
    assert new["spec"]["namespace"] == "operators"
    assert new["spec"]["source"]["catalog"] == {
        "packageName": "app",
        "version": "1.0.0",
        "channels": ["stable"],
        "selector": {"matchLabels": {"olm.operatorframework.io/metadata.name": "main"}},
    }
    assert outcome(resolve(catalog(blobs), new_catalog, new)) == ["app.v1.0.0 install"]
    up = with_status(new, **extension("app", "1.0.0")["status"])
    result = resolve(catalog(blobs), new_catalog, up)
    assert (outcome(result), result.problems) == (["app.v1.0.0 Pinned"], [])


# The bundles


def test_a_refused_bundle_gets_the_plan_to_the_first_that_would_do():
    bundles = [app("1.0.0", JOB), app("1.1.0", JOB), app("1.2.0"), app("1.3.0")]
    row = judged(releases(*bundles), under_v0(bundles[0]))
    assert brief(row) == "blocked: v1-refuses upgrade-first"
    assert [[move.version for move in step] for step in row.plan] == [["1.1.0"], ["1.2.0"]]
    assert row.command == "opresolve upgrade app@1.2.0 --cluster -n operators"
    assert (row.manifests, row.steps) == ([], [])


def test_no_plan_is_given_that_olm_v0_cannot_follow():
    bundles = [app("1.0.0", JOB), app("2.0.0")]
    row = judged(releases(*bundles, channel="1.0.0 2.0.0<"), under_v0(bundles[0]))
    assert (row.plan, row.command) == ([], "")
    assert said(row, "upgrade-first").startswith("OLM v1 would accept 2.0.0, but OLM v0 cannot get")


def test_a_later_bundle_that_is_refused_keeps_the_pin():
    row = judged(releases(APP, app("1.1.0"), app("1.2.0"), more={"1.2.0": [needs("app", "1.2.0")]}))
    assert brief(row) == "caution: v1-refuses next-hop"
    assert "would get stuck on the way to the head, as it refuses 1.2.0" in said(row, "v1-refuses")
    assert all(line.startswith("#") for line in row.steps[-1].command.splitlines())


def test_a_refused_bundle_that_olm_v1_skips_does_no_harm():
    bundles = [APP, app("1.1.0", definition(), JOB), app("1.2.0")]
    row = judged(releases(*bundles, channel="1.0.0 1.1.0 1.2.0,range=<1.2.0"))
    assert brief(row) == "ready: v1-refuses next-hop"


def test_a_later_hop_that_fails_the_crd_check():
    row = judged(releases(APP, app("1.1.0"), app("1.2.0", STRICTER)))
    assert brief(row) == "caution: crd-unsafe next-hop upgrade-first"
    assert said(row, "crd-unsafe") == (
        "OLM v1's CRD check refuses the hop from 1.1.0 to 1.2.0, which changes the CRD "
        "widgets.example.com: in v1, spec now requires size."
    )


def test_a_later_hop_that_deletes_a_crd():
    row = judged(releases(APP, app("1.1.0", definition("Gadget"))))
    assert row.verdict == "caution" and "deletes the CRD Widget" in said(row, "data-loss")
    assert all(line.startswith("#") for line in row.steps[-1].command.splitlines())


def test_the_first_install_is_checked_against_the_live_crd():
    live = definition("Widget", version(fields={"size": {"type": "string"}}))
    assert brief(judged(None, None, live)).startswith("blocked: crd-unsafe")
    assert brief(judged(None, None, definition())) == "ready:"


def test_a_later_hop_that_renames_a_crd():
    renamed = with_metadata(definition(), name="widgetz.example.com")
    assert brief(judged(releases(APP, app("1.1.0", renamed)))).startswith("caution: data-loss")


def test_a_later_hop_that_brings_a_crd_which_is_there_already():
    blobs = releases(APP, app("1.1.0", definition(), definition("Gadget")))
    assert brief(judged(blobs)) == "ready: next-hop"
    row = judged(blobs, None, definition("Gadget"))
    assert brief(row) == "caution: installed-twice next-hop"
    assert row.steps[-1].command.startswith("#")


def test_olm_v0_gets_past_no_stored_version_either():
    blobs = releases(APP, app("1.1.0", definition("Widget", version("v2"))))
    row = judged(blobs, None, with_status(definition(), storedVersions=["v1"]))
    assert (row.verdict, row.plan, row.command) == ("caution", [], "")
    assert "until the objects are migrated" in said(row, "upgrade-first")


def test_a_version_that_the_channel_has_dropped():
    row = judged(releases(app("1.1.0"), channel="1.1.0<1.0.0"))
    assert brief(row) == "blocked: not-listed upgrade-first"
    assert "only in channel stable" in said(judged(None, under_v0(APP, channel="x")), "not-listed")


def test_the_two_resolvers_choose_differently():
    bundles = [APP, app("1.1.0"), app("3.0.0")]
    row = judged(releases(*bundles, channel="1.0.0 3.0.0 1.1.0,skips=1.0.0"))
    assert (row.verdict, row.next_under_v0, row.next_under_v1) == ("caution", "1.1.0", "3.0.0")


def test_olm_v1_ignores_the_lowest_version_of_kubernetes():
    row = judged(releases(APP, app("1.1.0", minKubeVersion="1.40.0")), kube_version="1.30.0")
    assert row.verdict == "caution" and "1.40.0" in said(row, "v1-ignores")


@pytest.mark.parametrize(
    ("openshift", "expected"),
    [("4.17.1", "blocked: v1-unavailable"), ("4.20.0", "blocked: v1-refuses"), ("4.21.0", "caution: webhooks")],
)  # fmt: skip
def test_the_live_csv_shows_webhooks_and_the_cluster_its_version(openshift, expected):
    hooked = app("1.0.0", webhookdefinitions=[webhook()])
    form = inline if openshift == "4.21.0" else described
    platform = cluster_version(("Completed", openshift))
    assert brief(judged(releases(hooked, form=form), under_v0(hooked), platform)).startswith(
        expected
    )


# What was not seen


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"blobs": releases(APP, form=described)}, "its objects besides the CSV are unchecked"),
        (
            {"blobs": package("app", "1.0.0 1.1.0", props={"1.0.0": inline(APP)})},
            "The manifests of 1.1.0 were not seen",
        ),
        ({"installed": under_v0(APP)[:1]}, "lack its CSV app.v1.0.0"),
        ({"around": [source()]}, "lack its OperatorGroup"),
        ({"around": [operator_group()]}, "CatalogSource olm/main is not among the objects"),
        ({"installed": under_v0(APP, source="other")}, "Its catalog is unchecked"),
    ],
)
def test_what_was_not_seen_never_passes(inputs, words):
    row = judged(**inputs)
    assert row.verdict == "unchecked" and words in said(row, "unchecked")


def test_a_dump_of_a_real_cluster_needs_its_crds():
    subscription, csv = under_v0(APP)
    real = [
        subscription,
        with_metadata(csv, uid="1", labels={"olm.managed": "true"}),
        migrating("app.v1.0.0") | {"spec": {}},
    ]
    del real[-1]["status"]
    without_schemas = merge(definition(), {"spec": {"versions": None}})
    for crds in ([], [without_schemas]):
        assert "lack the schemas of its CRDs" in said(judged(None, real, *crds), "unchecked")
    assert brief(judged(None, real, definition())) == "ready:"


def test_a_snapshot_has_the_live_crds_for_bundles_that_are_given_later(tmp_path):
    live = definition("Widget", version(fields={"extra": {"type": "string"}}))
    path = write(tmp_path / "catalog.yaml", releases(APP, form=described))
    objects = [*under_v0(APP), *surroundings(), live]
    resolver.snapshot(resolver.load_cluster(objects, catalogs=[f"main={path}"]), tmp_path / "s.gz")
    saved = resolver.load_cluster(tmp_path / "s.gz")
    [row] = resolver.migration(saved, bundles=[directory(tmp_path / "b", APP)]).operators
    assert brief(row).startswith("blocked: crd-unsafe")


def test_another_build_of_the_bundle_does_not_stand_in_for_it(tmp_path):
    vendor = under_v0(app("1.0.0", webhookdefinitions=[webhook()]))
    row = judged(releases(APP, form=described), vendor, bundles=[directory(tmp_path, APP)])
    assert brief(row) == "unchecked: unchecked webhooks"
    assert "the app.v1.0.0 of --bundles is another build" in said(row, "unchecked")


def test_an_ignored_reason_leaves_the_verdict():
    assert brief(judged(releases(APP, form=described), ignore=["unchecked"])) == "unchecked:"


# The Subscription, the OperatorGroup and the CSV


@pytest.mark.parametrize(
    "installed",
    [
        [under_v0(APP)[0], with_status(under_v0(APP)[1], phase="Failed")],
        [*under_v0(APP), migrating("app.v1.0.0")],
        under_v0(APP, current="1.1.0"),
        [*under_v0(APP, plan="p"), install_plan("p", "app.v1.1.0", phase="Installing")],
        under_v0(APP)[1:],
    ],
    ids=["failed", "migrating", "upgrading", "installing", "no Subscription"],
)
def test_an_install_that_is_not_settled(installed):
    assert brief(judged(releases(APP, app("1.1.0")), installed)).startswith("blocked: unsettled")


def test_config_is_lost_without_the_gate():
    installed = under_v0(APP, config=CONFIG)
    row = judged(None, installed)
    assert brief(row) == "caution: config-lost" and "(env and selector)" in said(row, "config-lost")
    assert "config" not in row.manifests[-1]["spec"]
    row = judged(None, installed, v1_features=["DeploymentConfig"])
    assert "spec.config (selector) of" in said(row, "config-lost")
    assert row.manifests[-1]["spec"]["config"] == {
        "configType": "Inline",
        "inline": {"deploymentConfig": {"env": [{"name": "A", "value": "b"}]}},
    }


def test_the_limits_of_an_operator_group_are_lost():
    row = judged(around=surroundings(serviceAccountName="narrow"))
    assert said(row, "config-lost") == (
        "OLM v1 has nothing like the serviceAccountName of OperatorGroup operators/default."
    )


@pytest.mark.parametrize(
    ("group", "gates", "expected"),
    [
        ({"targetNamespaces": ["shop"]}, [], "caution: wider-watch"),
        ({"targetNamespaces": ["shop"]}, [ONE_NAMESPACE], "ready:"),
        ({"selector": {"matchLabels": {"a": "b"}}}, [ONE_NAMESPACE], "caution: wider-watch"),
    ],
)
def test_the_watch(group, gates, expected):
    where = with_status(operator_group(**group), namespaces=["shop"])
    assert brief(judged(around=[source(), where], v1_features=gates)) == expected


def test_where_the_watched_namespace_is_written():
    own = app("1.0.0", modes=["OwnNamespace"])
    inputs = releases(own), under_v0(own)
    around = surroundings(targetNamespaces=["operators"])
    assert f"With the feature gate {ONE_NAMESPACE}" in said(
        judged(*inputs, around=around), "v1-refuses"
    )
    old, new = (
        judged(*inputs, around=around, v1_features=[ONE_NAMESPACE], openshift_version=minor)
        for minor in ("4.20", "4.21")
    )
    assert old.manifests[-1]["metadata"]["annotations"] == {
        "olm.operatorframework.io/watch-namespace": "operators"
    }
    assert new.manifests[-1]["spec"]["config"]["inline"] == {"watchNamespace": "operators"}


def test_an_operator_that_talks_to_olm_v0():
    said_so = merge(migrating("app.v1.0.0"), {"spec": None, "status": None})
    said_so["spec"] = {"conditions": [condition("Upgradeable", "True")]}
    assert brief(judged(None, None, said_so)) == "caution: uses-v0"
    reader = app("1.0.0", groups=["operators.coreos.com"])
    assert brief(judged(releases(reader), under_v0(reader))) == "caution: uses-v0"


def test_a_subscription_that_argo_cd_would_create_again():
    subscription, csv = under_v0(APP)
    tracked = {
        "argocd.argoproj.io/tracking-id": "ops:operators.coreos.com/Subscription:operators/app"
    }
    row = judged(None, [with_metadata(subscription, annotations=tracked), csv])
    assert brief(row) == "caution: managed"


def test_a_channel_that_a_cluster_extension_cannot_name():
    row = judged(package("app", Stable="1.0.0", every=inline(APP)), under_v0(APP, channel="Stable"))
    assert brief(row) == "caution: channel-name"
    assert "channels" not in row.manifests[-1]["spec"]["source"]["catalog"]


# The catalog


def test_a_catalog_without_an_image_cannot_move():
    served = merge(source(address="catalog:50051"), {"spec": {"image": None}})
    assert brief(judged(around=[served, operator_group()])) == "blocked: catalog-stays"


def test_a_cluster_catalog_with_the_same_image_is_used():
    same = {"spec": {"source": {"image": {"ref": "example.com/index:v1"}}}}
    [new] = judged(None, None, merge(cluster_catalog("theirs"), same)).manifests
    assert list(new["spec"]["source"]["catalog"]["selector"]["matchLabels"].values()) == ["theirs"]


def test_a_cluster_catalog_that_is_not_serving():
    down = cluster_catalog("main", status={"conditions": [condition("Serving", "False")]})
    same = merge(down, {"spec": {"source": {"image": {"ref": "example.com/index:v1"}}}})
    assert "is not serving" in said(judged(None, None, same), "catalog-changes")


def test_the_new_catalog_ties_with_no_other_for_an_extension():
    blobs = releases(APP) + package("db", "1.0.0")
    row = judged(blobs, None, cluster_catalog("theirs", -5), extension("db", "1.0.0"))
    assert brief(row) == "caution: catalog-changes" and row.manifests[0]["spec"]["priority"] == -6


# The other operators


@pytest.mark.parametrize("need", [needs("app", ">=1.0.0"), needs_api("Widget")])
def test_a_provider_stays_while_it_is_needed(need):
    shop = [manifests("shop", at) for at in ("1.0.0", "2.0.0")]
    today = releases(APP) + releases(*shop, more={"1.0.0": [need]})
    row = judged(today, None, under_v0(shop[0], need))
    assert brief(row) == "blocked: still-needed" and "by shop 1.0.0" in said(row, "still-needed")
    later = releases(APP) + releases(*shop, more={"2.0.0": [need]})
    row = judged(later, None, under_v0(shop[0]))
    assert brief(row) == "caution: still-needed" and "by shop 2.0.0" in said(row, "still-needed")


def test_crds_that_another_install_has_too():
    fork = manifests("fork", "1.0.0", definition())
    elsewhere = [*under_v0(fork, namespace="team"), operator_group(namespace="team")]
    row = judged(releases(APP) + releases(fork), None, elsewhere)
    assert brief(row) == "blocked: installed-twice"
    assert "fork 1.0.0 in namespace team" in said(row, "installed-twice")
    assert brief(judged(None, None, extension("app"))).startswith("blocked: installed-twice")


@pytest.mark.parametrize(("home", "verdict"), [("elsewhere", "blocked"), ("operators", "ready")])
def test_a_helm_release_with_the_name_of_the_package(home, verdict):
    notes = {"meta.helm.sh/release-name": "app", "meta.helm.sh/release-namespace": home}
    assert judged(None, None, with_metadata(definition(), annotations=notes)).verdict == verdict


# The runbook


def test_objects_are_named_with_their_group():
    watched = app("1.0.0", other("ServiceMonitor", "metrics", "monitoring.coreos.com/v1"))
    row = judged(releases(watched), under_v0(watched))
    assert " servicemonitor.monitoring.coreos.com/metrics " in row.steps[5].command


def test_a_backup_that_knows_no_crd_says_so():
    bare = manifests("app", "1.0.0")
    step = judged(releases(bare, form=described), under_v0(bare)).steps[0]
    assert "saves no custom resource" in step.warning and "custom resource" not in step.summary
