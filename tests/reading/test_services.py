"""Catalogs from servers: OLM's gRPC service, and URLs."""

import asyncio
import threading
from importlib.util import find_spec

import pytest

import resolver
from catalog_service import catalog_service, from_blobs, recorded
from images import lines, web_server
from resolver.cli.main import main
from scenario import (
    SHARED,
    extension,
    needs,
    needs_shared,
    operator_group,
    outcome,
    package,
    resolve,
    subscription,
)

APP = package("app", "1.0.0")


@needs_shared
@pytest.mark.parametrize("options", [{}, {"kube_version": "1.26.0"}, {"openshift_version": "4.17"}])
@pytest.mark.parametrize(
    "objects",
    [
        [subscription("aspen")],
        [subscription("aspen", channel="legacy"), subscription("cork")],
        [subscription("aspen", "1.0.0")],
        [subscription("cork"), operator_group(targetNamespaces=["operators"])],
        [extension("aspen", version="1.0.x"), extension("beech")],
    ],
)
def test_the_service_gives_the_same_answers_as_its_file(objects, options):
    file = resolver.load_catalog(SHARED / "grpc/catalog.json", "main")
    with catalog_service(recorded(SHARED / "grpc")) as (port, _):
        served = resolver.load_catalog(f"grpc://127.0.0.1:{port}", "main")
        assert resolve(served, objects, **options) == resolve(file, objects, **options)
    places = {"findings": {"__all__": {"file", "line"}}}  # a service has none
    told = [resolver.check(one).model_dump(exclude=places) for one in (served, file)]
    assert told[0] == told[1] or not find_spec("cel_expr_python")


def test_only_the_packages_that_matter_are_asked_about_and_only_once():
    blobs = [
        *package("app", "1.0.0", every=[needs("db", ">=1.0.0")]),
        *package("db", "1.0.0"),
        *package("x", "1.0.0"),
    ]
    with catalog_service(from_blobs(blobs)) as (port, calls):
        served = resolver.load_catalog(f"grpc://127.0.0.1:{port}")
        for _ in range(2):
            assert outcome(resolve(served, subscription("app"))) == [
                "app.v1.0.0 install",
                "db.v1.0.0 install",
            ]
    assert sorted(arguments[0] for method, arguments in calls if method == "GetBundle") == [
        "app",
        "db",
    ]


def test_the_service_can_be_read_from_a_coroutine():
    async def load(port):
        return resolver.load_catalog(f"grpc://127.0.0.1:{port}")

    with catalog_service(from_blobs(APP)) as (port, _):
        assert list(asyncio.run(load(port)).packages) == ["app"]


def test_what_is_no_service_gets_a_plain_error():
    with pytest.raises(resolver.InputError, match=r"grpc://127\.0\.0\.1:1: .*Connection refused"):
        resolver.load_catalog("grpc://127.0.0.1:1")
    with (
        web_server(lambda _: (200, {}, b"")) as (host, _),
        pytest.raises(resolver.InputError, match="cannot be read as"),
    ):
        resolver.load_catalog(f"grpc://{host}")
    with (
        catalog_service(lambda *_: [b"\x0a\x7f"]) as (port, _),
        pytest.raises(resolver.InputError, match="malformed"),
    ):
        resolver.load_catalog(f"grpc://127.0.0.1:{port}")


def test_a_redirect_keeps_the_token_only_within_its_origin(tmp_path):
    (token := tmp_path / "token").write_text("secret")
    with web_server(lambda _: (200, {}, lines(APP))) as (other, elsewhere):
        onward = {"/a": "/b", "/b": f"http://{other}/c"}
        with web_server(lambda request: (302, {"Location": onward[request.path]}, b"")) as (
            host,
            seen,
        ):
            resolver.load_catalog(f"http://{host}/a", token_file=token)
    assert [*seen, *elsewhere] == [("/a", "Bearer secret"), ("/b", "Bearer secret"), ("/c", None)]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, {"Content-Type": "text/html"}, b"<form>"), "probably a login page"),
        ((200, {"Content-Length": "9999"}, lines(APP)), "the download is truncated"),
        ((302, {"Location": "file:///etc/hostname"}, b""), "not an http or https URL"),
    ],
)
def test_a_url_that_gives_no_catalog_says_why(answer, words):
    with web_server(lambda _: answer) as (host, _), pytest.raises(resolver.InputError, match=words):
        resolver.load_catalog(f"http://{host}/all")


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"]
)
def test_a_url_that_drips_ends_at_a_deadline(start, capsys):
    done = threading.Event()

    def drip(request):
        request.wfile.write(start)
        while not done.wait(0.1):
            request.wfile.write(b" ")

    with web_server(drip) as (host, _):
        status = main(["resolve", "app", "-c", f"http://{host}/all", "--timeout", "1"])
        done.set()
    assert (status, "it timed out" in capsys.readouterr().err) == (2, True)
