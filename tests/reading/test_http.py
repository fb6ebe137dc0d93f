"""Redirects, busy servers, proxies and TLS, for URLs and registries alike."""

import base64
import json
import os
import select
import socket
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

import resolver
from images import catalog_image, lines, self_signed, serving_image, web_server
from resolver.cli.main import main
from scenario import package

APP = package("app", "1.0.0")
CATALOG = (200, {}, lines(APP))
PROXY_LOGIN = f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def packages(source, **options):
    return list(resolver.load_catalog(source, **options).packages)


def failure(source, **options):
    with pytest.raises(resolver.InputError) as error:
        resolver.load_catalog(source, **options)
    return str(error.value)


def redirect(url, status=302):
    return lambda _: (status, {"Location": url}, b"")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text("secret")
    return tmp_path / "token"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((302, {"Location": "/all?signature=x"}, b""), "there are too many redirects"),
        ((302, {"Location": "http://me:x/y@HOST/all"}, b""), "the URL is not valid"),
        ((200, {"Transfer-Encoding": "chunked"}, b"ff\r\n{}"), "the download is truncated"),
        (None, "Remote end closed connection without response"),
    ],
)
def test_a_failure_names_its_cause_and_no_query(answer, cause):
    with web_server(lambda _: answer) as (host, _):
        told = failure(f"http://{host}/all?token=x")
    assert told == f"http://{host}/all: cannot be fetched: {cause}"


def test_a_redirect_with_an_endless_body_is_followed():
    def answer(request):
        if request.path == "/b":
            return CATALOG
        request.wfile.write(b"HTTP/1.1 302 Found\r\nLocation: /b\r\n\r\n")
        while True:
            request.wfile.write(bytes(1 << 16))

    with web_server(answer) as (host, _):
        assert packages(f"http://{host}/a") == ["app"]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [("9999", [30] * 3), ("Fri, 31 Dec 2999 23:59:59 GMT", [30] * 3), ("soon", [2, 4])],
)
def test_the_wait_after_a_429_is_bounded(asked, expected, monkeypatch):
    waits, busy = [], [(429, {"Retry-After": asked}, b"")] * 3
    monkeypatch.setattr(time, "sleep", waits.append)
    with web_server(lambda _: busy.pop() if busy else CATALOG) as (host, _):
        assert packages(f"http://{host}/all") == ["app"]
    assert waits == expected


def test_each_hop_gets_its_own_proxy_and_only_its_own_secrets(token, monkeypatch):
    logins = []

    def noting(answer):
        return lambda r: logins.append(r.headers["Proxy-Authorization"]) or answer(r)

    with (
        web_server(noting(lambda _: CATALOG)) as (store, direct),
        web_server(lambda _: CATALOG) as (host, bypassed),
        web_server(noting(redirect(f"http://{store}/b"))) as (proxy, proxied),
    ):
        monkeypatch.setenv("http_proxy", f"me:p%40ss@{proxy}")
        monkeypatch.setenv("no_proxy", store)
        assert packages(f"http://{host}/a", token_file=token) == ["app"]
    assert proxied == [(f"http://{host}/a", "Bearer secret")]
    assert (direct, bypassed, logins) == ([("/b", None)], [], [PROXY_LOGIN, None])


def test_a_redirect_through_one_proxy_drops_the_token(token, monkeypatch):
    with web_server(lambda _: None) as (first, _), web_server(lambda _: None) as (second, _):
        answers = {first: (302, {"Location": f"http://{second}/b"}, b""), second: CATALOG}
        with web_server(lambda request: answers[request.headers["Host"]]) as (proxy, seen):
            monkeypatch.setenv("http_proxy", f"http://{proxy}")
            monkeypatch.setenv("no_proxy", "none.invalid")
            assert packages(f"http://{first}/a", token_file=token) == ["app"]
    assert seen == [(f"http://{first}/a", "Bearer secret"), (f"http://{second}/b", None)]


def test_https_is_tunnelled_through_a_proxy(certificate, token, monkeypatch):
    def tunnel(request):
        if request.headers["Proxy-Authorization"] != PROXY_LOGIN:
            return 407, {}, b""
        with socket.create_connection(("127.0.0.1", int(host.partition(":")[2]))) as server:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {server: request.connection, request.connection: server}
            while data := (ready := select.select(list(ends), [], [])[0][0]).recv(1 << 16):
                ends[ready].sendall(data)
        return None

    options = {"ca_file": certificate[0], "token_file": token}
    with (
        web_server(lambda _: CATALOG, certificate) as (host, _),
        web_server(tunnel) as (proxy, seen),
    ):
        monkeypatch.setenv("no_proxy", "none.invalid")
        monkeypatch.setenv("https_proxy", f"http://me:p%40ss@{proxy}")
        assert packages(f"https://{host}/all", **options) == ["app"]
        monkeypatch.setenv("https_proxy", f"http://me:wrong@{proxy}")
        assert failure(f"https://{host}/all", **options) == (
            f"https://{host}/all: cannot be fetched: the proxy failed: Tunnel connection failed: 407 Proxy Authentication Required"
        )
    assert seen == [(host, None)] * 2


@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_a_registry_needs_a_trusted_certificate_unless_it_is_insecure(certificate):
    with web_server(serving_image(catalog_image(APP)), certificate) as (host, _):
        assert failure(f"docker://{host}/index").endswith("; --ca-file names a CA to trust")
        assert packages(f"docker://{host}/index", ca_file=certificate[0]) == ["app"]
        settings = f'[[registry]]\nlocation = "{host}"\ninsecure = true'
        Path(os.environ["CONTAINERS_REGISTRIES_CONF"]).write_text(settings)
        assert packages(f"docker://{host}/index", cache=False) == ["app"]


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_refresh_token_is_posted_and_follows_no_redirect(is_moved):
    forms = []

    def registry(request):
        if request.command == "POST":
            form = request.rfile.read(int(request.headers["Content-Length"]))
            forms.append((request.headers["Content-Type"], form.split(b"&")[3]))
            moved = 307, {"Location": f"http://{other}/token"}, b""
            return moved if is_moved else (200, {}, b'{"access_token": "t"}')
        if request.headers["Authorization"] != "Bearer t":
            return 401, {"WWW-Authenticate": f'Bearer realm="http://{host}/token"'}, b""
        return serving_image(image)(request)

    image = catalog_image(APP)
    with web_server(lambda _: None) as (other, elsewhere), web_server(registry) as (host, _):
        auths = {"auths": {host: {"auth": None, "identitytoken": "r"}}}
        Path(os.environ["REGISTRY_AUTH_FILE"]).write_text(json.dumps(auths))
        if is_moved:
            assert failure(f"docker://{host}/index").endswith("answered 307 Temporary Redirect")
        else:
            assert packages(f"docker://{host}/index") == ["app"]
    assert (forms, elsewhere) == ([("application/x-www-form-urlencoded", b"refresh_token=r")], [])


@pytest.mark.skipif(not find_spec("kubernetes"), reason="needs the extra cluster")
def test_a_forbidden_kind_without_namespaces_is_said_to_be_in_the_cluster(tmp_path, capsys):
    version = "olm.operatorframework.io/v1"
    group = {"name": "olm.operatorframework.io", "versions": [{"groupVersion": version}]}
    found = {"groups": [group], "resources": [{"name": "clusterextensions"}], "items": []}

    def answer(request):
        is_forbidden = "/clusterextensions" in request.path
        return 403 if is_forbidden else 200, {}, json.dumps(found).encode()

    with web_server(answer) as (host, _):
        (tmp_path / "config").write_text(
            "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
            f"clusters: [{{name: c, cluster: {{server: 'http://{host}'}}}}]\n"
            "users: [{name: u, user: {token: t}}]\n"
        )
        assert main(["explain", "--kubeconfig", str(tmp_path / "config")]) == 2
    assert "to list clusterextensions.olm.operatorframework.io in the cluster (" in " ".join(
        capsys.readouterr().err.split()
    )
