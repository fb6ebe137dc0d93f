"""From a kubeconfig to the answer, with a real API server and a real registry."""

import json
import os
import socket
import subprocess
import sys

import pytest
import yaml

from catalog_service import catalog_service, from_blobs, kubelet
from control_plane import RunningController, eventually
from images import LOGIN, REGISTRY, Image, Registry, catalog_image, lines, write_credentials
from running import supports
from scenario import (
    OLM,
    cluster_catalog,
    condition,
    extension,
    merge,
    obj,
    operator_group,
    package,
    prop,
    subscription,
)

pytestmark = pytest.mark.skipif(
    not (REGISTRY or os.environ.get("REQUIRE_CLUSTER")),
    reason="needs docker-registry; `make test-cluster` gets it",
)
APP = package("app", "1.0.0 2.0.0")
DOWN = "127.0.0.1:1/index:latest"


@pytest.fixture(scope="module")
def shared_registry(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry")) as registry:
        yield registry


@pytest.fixture
def registry(shared_registry):
    write_credentials({shared_registry.host: LOGIN})
    return shared_registry


@pytest.fixture
def opresolve(plane, registry):
    plane.create(operator_group())

    def run(*arguments):
        command = [sys.executable, "-m", "resolver", *map(str, arguments), "--ca-file", registry.ca]
        return subprocess.run(command, env=plane.environment(), capture_output=True, text=True)

    return run


@pytest.fixture
def explain(opresolve):
    def run(*arguments):
        done = opresolve("explain", "--cluster", "-o", "json", *arguments)
        assert done.stdout, done.stderr
        result = json.loads(done.stdout)
        told = "\n".join([*(c["message"] for c in result["conflicts"]), *result["warnings"]])
        return [selection["bundle"] for selection in result["selections"]], told

    return run


def source(image, name="main", namespace="olm", **more):
    return obj(
        OLM, "CatalogSource", name, namespace, {"sourceType": "grpc", "image": image, **more}
    )


def pod(image_id, node="", first=None):
    container = {"name": "registry-server", "image": DOWN}
    spec = {"nodeName": node, "containers": [container]}
    status = {
        "phase": "Running",
        "containerStatuses": [
            container | {"imageID": image_id, "ready": bool(node), "restartCount": 0}
        ],
    }
    if first:
        spec["initContainers"] = [container | {"name": "extract-content"}]
        status["initContainerStatuses"] = [
            spec["initContainers"][0] | {"imageID": first, "ready": True, "restartCount": 0}
        ]
    return obj("v1", "Pod", "main-abcde", "olm", spec, status, labels={"olm.catalogSource": "main"})


def test_one_command_needs_nothing_else(plane, registry, opresolve):
    late = package(
        "app", "1.0.0 2.0.0", props={"2.0.0": [prop("csv.metadata", {"minKubeVersion": "1.99.0"})]}
    )
    plane.create(source(registry.push(catalog_image(late).beside(), "index")), subscription("app"))
    done = opresolve("explain", "--cluster")
    assert (done.returncode, done.stdout) == (0, "Nothing is in conflict.\n\n1 to install.\n")
    assert (
        "app 2.0.0 needs Kubernetes 1.99.0 or later, and the cluster has 1."
        in opresolve("resolve", "--context", "admin", "-A").stdout
    )
    assert "passed over" not in opresolve("resolve", "--cluster", "--kube-version", "1.99").stdout


def test_a_filtered_image_has_only_what_was_kept(plane, registry, explain):
    full = {"configs/app/c.json": lines(APP), "configs/db/c.json": lines(package("db", "1.0.0"))}
    image = Image(full, {".wh.configs": b"", "configs/app/c.json": lines(package("app", "1.0.0"))})
    plane.create(source(registry.push(image, "filtered")), subscription("app"), subscription("db"))
    bundles, told = explain()
    assert (bundles, "there is no package db" in told) == (["app.v1.0.0"], True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("layer", "a layer is damaged"),
        ("password", "it refuses the credentials from"),
        ("down", "Connection refused"),
    ],
)
def test_a_catalog_that_cannot_be_had_fails_only_what_needs_it(
    plane, registry, explain, fault, words
):
    image = catalog_image(package(fault, "1.0.0"))
    name = DOWN if fault == "down" else registry.push(image, fault)
    if fault == "layer":
        registry.damage(image.layers[1]["digest"])
    if fault == "password":
        write_credentials({registry.host: LOGIN, f"{registry.host}/password": "alice:wrong"})
    sound = source(registry.push(catalog_image(APP), "sound"))
    plane.create(
        sound, source(name, "other"), subscription("app"), subscription(fault, source="other")
    )
    bundles, told = explain()
    assert bundles == ["app.v2.0.0"]
    assert words in told and "pass -c other=SOURCE" in told and "its pod: there is none" in told
    assert "wrong" not in told


def test_only_what_is_visible_and_not_supplied_is_fetched(plane, explain, catalog_file):
    plane.create(source(DOWN), source(DOWN, "hidden", "default"), subscription("app"))
    assert (
        explain("-c", f"main={catalog_file}") == explain("-c", catalog_file) == (["app.v0.3.0"], "")
    )
    assert "its content was not supplied" in explain("--no-fetch")[1]


def test_namesakes_in_two_namespaces_are_kept_apart(plane, registry, explain):
    for namespace, version in (("operators", "1.0.0"), ("default", "2.0.0")):
        image = registry.push(catalog_image(package("app", version)), namespace)
        plane.create(
            source(image, namespace=namespace),
            subscription("app", namespace=namespace, sourceNamespace=namespace),
        )
    assert explain()[0] == ["app.v2.0.0", "app.v1.0.0"]


@pytest.mark.parametrize("is_extracted", [False, True])
def test_the_digest_that_runs_is_pulled_through_the_mirror_sets(
    plane, registry, explain, is_extracted
):
    image = catalog_image(package("app", "1.0.0"))
    registry.push(image, "mirror/index", "old")
    registry.push(catalog_image(APP), "mirror/index")
    entry = {
        "source": "127.0.0.1:1",
        "mirrors": [f"{registry.host}/mirror"],
        "mirrorSourcePolicy": "NeverContactSource",
    }
    running = f"127.0.0.1:1/index@{image.digest}"
    plane.create(
        source(DOWN),
        pod(f"127.0.0.1:1/opm@sha256:{'0' * 64}", first=running) if is_extracted else pod(running),
        obj(
            "config.openshift.io/v1",
            "ImageDigestMirrorSet",
            "site",
            None,
            {"imageDigestMirrors": [entry]},
        ),
        subscription("app"),
    )
    assert explain() == (["app.v1.0.0"], "")


def test_the_catalog_s_own_pod_comes_first(plane, registry, explain):
    blobs = package("app", "1.0.0 3.0.0 4.0.0", props={"4.0.0": [supports("OwnNamespace")]})
    with (
        catalog_service(from_blobs(blobs)) as (port, _),
        kubelet(port, registry.ca, registry.folder / "tls.key") as listening,
    ):
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listening}},
        }
        image = registry.push(catalog_image(APP), "index")
        plane.create(
            obj("v1", "Node", "only", None, {}, status),
            pod("", "only"),
            source(image),
            subscription("app"),
        )
        assert explain()[0] == ["app.v3.0.0"]
    assert explain()[0] == ["app.v2.0.0"]  # the tunnel fails, and the image is pulled


def test_a_cluster_catalog_is_pulled_if_catalogd_does_not_answer(plane, registry, explain):
    image = catalog_image(package("app", "1.0.0"))
    registry.push(image, "moved", "old")
    status = {
        "conditions": [condition("Serving", "True", "Available")],
        "urls": {"base": "https://catalogd-service.olm.svc/catalogs/main"},
        "resolvedSource": {
            "type": "Image",
            "image": {"ref": f"{registry.host}/moved@{image.digest}"},
        },
    }
    spec = {"source": {"image": {"ref": registry.push(catalog_image(APP), "moved")}}}
    plane.create(merge(cluster_catalog("main", status=status), {"spec": spec}), extension("app"))
    assert explain() == (["app.v1.0.0"], "")
    write_credentials({})
    assert 'services "catalogd-service" not found' in explain("--no-cache")[1]


def test_files_are_fetched_for_only_if_asked(registry, opresolve, tmp_path):
    path = tmp_path / "dump.yaml"
    path.write_text(
        yaml.safe_dump_all(
            [source(registry.push(catalog_image(APP), "index")), subscription("app")]
        )
    )
    assert [opresolve("resolve", "-f", path, *flags).returncode for flags in ([], ["--fetch"])] == [
        1,
        0,
    ]


def test_a_snapshot_gives_the_same_answer_without_the_cluster(plane, registry, opresolve, tmp_path):
    plane.create(source(registry.push(catalog_image(APP), "index")), source(DOWN, "other"))
    plane.create(
        subscription("app", "1.0.0"), subscription("db", source="other"), subscription("apq")
    )
    now = ["--now", "2026-01-01T00:00:00Z"]
    assert opresolve("snapshot", "--cluster", *now, "--write", tmp_path / "saved").returncode == 0
    live = opresolve("explain", "--cluster", *now, "-o", "json")
    command = [
        sys.executable,
        "-m",
        "resolver",
        "explain",
        "-f",
        tmp_path / "saved",
        "-o",
        "json",
        "--no-cache",
    ]
    saved = subprocess.run(command, env={"KUBECONFIG": "/absent"}, capture_output=True, text=True)
    assert (saved.returncode, saved.stdout) == (1, live.stdout)
    assert "csv-missing" in live.stdout and "could not be fetched" in live.stdout


def test_the_controller_follows_the_cluster_s_catalogs(plane, registry, tmp_path):
    def failure():
        conditions = plane.get(wanted).get("status", {}).get("conditions") or [{}]
        return conditions[0].get("message", "")

    main, wanted = source(DOWN), subscription("db")
    plane.create(main, wanted)
    flags = [
        "--kinds",
        "Subscription",
        "--ca-file",
        registry.ca,
        "--reload-interval",
        "0.3",
        "--resync",
        "0",
    ]
    with RunningController(plane, tmp_path / "log", *flags) as running:
        eventually(lambda: "could not be fetched" in failure())
        plane.patch(main, {"spec": {"image": registry.push(catalog_image(APP), "followed")}})
        eventually(lambda: "there is no package db" in failure())
        registry.push(catalog_image(package("db", "1.0.0")), "followed")
        eventually(lambda: not failure())
        plane.patch(main, {"spec": {"image": DOWN}})
        eventually(lambda: "keeping the last good one" in running.log())
        assert not failure() and "Traceback" not in running.log()
    assert not any(resource == "secrets" for _, resource, *_ in plane.requests_by_accounts())


def test_a_request_for_any_catalog_fails_if_one_cannot_be_had(plane, registry, explain):
    lower = source(registry.push(catalog_image(APP), "lower"), "lower")
    plane.create(source(DOWN, priority=10), lower, extension("app"))
    bundles, told = explain()
    assert (bundles, "pass -c main=SOURCE" in told) == ([], True)


def test_a_catalog_service_in_trouble_delays_no_other_request(plane, registry, tmp_path):
    def said(wanted):
        return str(plane.get(wanted).get("status"))

    def served(name, port):
        return obj(
            OLM,
            "CatalogSource",
            name,
            "olm",
            {"sourceType": "grpc", "address": f"127.0.0.1:{port}"},
        )

    late = package("late", "1.0.0", every=[prop("csv.metadata", {"minKubeVersion": "1.99.0"})])
    flags = ["--kinds", "Subscription", "--ca-file", registry.ca, "--resync", "0"]
    with RunningController(plane, tmp_path / "log", *flags) as running:
        with catalog_service(from_blobs(APP + package("db", "1.0.0"))) as (port, _):
            main = source(registry.push(catalog_image(late), "late"))
            plane.create(main, served("dying", port), subscription("app", source="dying"))
            eventually(lambda: "install app.v2.0.0" in running.log())
        plane.create(db := subscription("db", source="dying"), wanted := subscription("late"))
        eventually(lambda: "its details could not be fetched" in said(db))
        eventually(lambda: "needs Kubernetes 1.99.0" in said(wanted))
        assert "ResolutionFailed" not in said(subscription("app"))
        with socket.create_server(("127.0.0.1", 0)) as silent:
            plane.create(served("silent", silent.getsockname()[1]))
            plane.patch(wanted, {"spec": {"name": "app", "source": "dying"}})
            eventually(lambda: "ResolutionFailed" not in said(wanted))
            assert "timed out" not in running.log()
