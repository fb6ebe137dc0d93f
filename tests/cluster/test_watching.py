"""The controller learns of each change from a watch, with the resync switched off."""

import threading

import pytest

from control_plane import eventually
from running import crd
from scenario import (
    catalog_source,
    cluster_catalog,
    csv,
    deployed,
    extension,
    installed,
    machine,
    merge,
    migrating,
    obj,
    operator,
    operator_group,
    os_image,
    rukpak_bundle,
    subscription,
    workload,
)

ELEMENTAL = "elemental.cattle.io/v1beta1"
POD = {"containers": [{"name": "manager", "image": "127.0.0.1:1/manager"}]}
LABELS = {"app": "manager"}


def deployment(owner, name="manager", **options):
    spec = {
        "selector": {"matchLabels": LABELS},
        "template": {"metadata": {"labels": LABELS}, "spec": POD},
    }
    made = merge(workload(owner, **options), {"spec": spec, "metadata": {"name": name}})
    return merge(made, {"status": {"readyReplicas": 1}})


def test_a_change_to_each_watched_kind_is_seen(plane):
    from resolver.controller.store import Watcher
    from resolver.kube.client.api_server import ApiServer
    from resolver.kube.client.client import Client
    from resolver.kube.client.connection import Connection
    from resolver.kube.kinds.registry import KINDS, needed_for

    widgets = merge(
        crd("Widget"),
        {
            "spec": {"scope": "Cluster", "versions": [plane.ANY_SCHEMA | {"name": "v1"}]},
            "status": None,
        },
    )
    samples = [
        subscription("app"),
        csv("app", "1.0.0"),
        operator_group(),
        catalog_source("main"),
        cluster_catalog("main"),
        migrating("app.v1.0.0"),
        deployment(csv("app", "1.0.0")),
        widgets,
        extension("app"),
        operator("app"),
        deployed("app", "1.0.0"),
        rukpak_bundle("one", "web"),
        os_image(drain={}),
        machine("a", "example.com/os:1"),
        obj(ELEMENTAL, "ManagedOSVersion", "v1", "operators"),
    ]
    cluster = Client(ApiServer(Connection(str(plane.kubeconfig_of("opresolve")))))
    stop = threading.Event()
    watchers = {r.kind: Watcher(cluster, r, 0, lambda: None) for r in needed_for(KINDS.values())}
    assert sorted(watchers) == sorted(sample["kind"] for sample in samples)
    try:
        for watcher in watchers.values():
            threading.Thread(target=watcher.run, args=(stop,), daemon=True).start()
        eventually(lambda: all(watcher.objects() is not None for watcher in watchers.values()))
        lists = sum(verb == "list" for verb, *_ in plane.requests_by_accounts())

        def labels(sample):
            found = watchers[sample["kind"]].objects().items()
            return [
                o["metadata"].get("labels", {}).get("seen")
                for ref, o in found
                if ref.name == sample["metadata"]["name"]
            ]

        for sample in samples:
            plane.create(sample)
            plane.patch(sample, {"metadata": {"labels": {"seen": "yes"}}})
            eventually(lambda sample=sample: labels(sample) == ["yes"])
            plane.delete(sample)
            eventually(lambda sample=sample: labels(sample) == [])
        assert sum(verb == "list" for verb, *_ in plane.requests_by_accounts()) == lists
    finally:
        stop.set()


def test_a_changed_deployment_lists_no_deployment_again(plane, controller):
    def held():
        return [c["reason"] for c in plane.get(request)["status"].get("conditions", ())]

    def lists():
        return sum(one[:2] == ("list", "deployments") for one in plane.requests_by_accounts())

    request, own = installed("app", "0.1.0")
    plane.create(request, own)
    manager = deployment(own, progress="ProgressDeadlineExceeded")
    manager["metadata"]["ownerReferences"][0]["uid"] = plane.get(own)["metadata"]["uid"]
    plane.create(manager)
    with controller("Subscription"):
        eventually(lambda: held() == ["Unhealthy"])
        before = lists()
        plane.patch(manager, {"status": deployment(own)["status"]})
        eventually(lambda: held() == [])
        assert lists() == before


@pytest.fixture
def reconcile(plane):
    """Decides once, on objects that were listed before the test went on."""
    from resolver.controller.catalogs import NamedCatalogs
    from resolver.controller.controller import Controller
    from resolver.controller.store import by_ref
    from resolver.kube.client.api_server import ApiServer
    from resolver.kube.client.client import Client, ListQuery
    from resolver.kube.client.connection import Connection
    from resolver.kube.kinds.registry import KINDS, needed_for
    from resolver.readers.catalogs.origins import origin_of
    from resolver.readers.transport.location import Access

    def prepare(catalog_file, **options):
        cluster, kinds = (
            Client(ApiServer(Connection(str(plane.kubeconfig_of("opresolve"))))),
            [KINDS["Operator"]],
        )
        catalogs = NamedCatalogs([origin_of(catalog_file, None, Access(), False)], lambda: None)
        seen = {r: by_ref(r, cluster.list(ListQuery(r)).objects) for r in needed_for(kinds)}
        return lambda: Controller(
            cluster, catalogs, kinds, options, False, threading.Event()
        ).reconcile(seen)

    return prepare


def test_a_watch_that_lags_causes_no_wrong_write(plane, reconcile, catalog_file):
    plane.create(app := operator("app"), deployed("app", "0.1.0"))
    decide = reconcile(catalog_file)
    plane.create(migrating("app.v0.1.0"))
    assert decide() is True
    assert plane.get(app)["status"]["resolvedBundleResource"] == "example.com/app:0.1.0"


def test_a_write_never_overwrites_what_it_has_not_seen(plane, reconcile, catalog_file):
    plane.create(app := operator("app"), deployed("app", "0.1.0"))
    rounds = []

    def meddle(_, candidates):  # it runs between each read and the write
        rounds.append(None)
        plane.patch(app, {"status": {"resolvedBundleResource": f"theirs-{len(rounds)}"}})
        return candidates

    assert reconcile(catalog_file, successors=meddle)() is False
    assert plane.get(app)["status"] == {"resolvedBundleResource": f"theirs-{len(rounds)}"}
    assert reconcile(catalog_file)() is True
