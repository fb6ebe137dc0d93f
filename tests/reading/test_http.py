"""Redirects, busy servers, proxies and TLS, for URLs and registries alike."""

import base64
import errno
import json
import os
import select
import shutil
import socket
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

import resolver
from images import catalog_image, issued, lines, self_signed, serving_image, web_server
from resolver.cli.main import main
from scenario import package

APP = package("app", "1.0.0")
CATALOG = (200, {}, lines(APP))
PROXY_LOGIN = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
needs_client = pytest.mark.skipif(not find_spec("kubernetes"), reason="needs the extra cluster")


def kubeconfig(folder, server, **cluster):
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "u", "user": {"token": "t"}}],
    }
    (folder / "config").write_text(json.dumps(config))
    return folder / "config"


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


@needs_client
def test_a_forbidden_kind_without_namespaces_is_said_to_be_in_the_cluster(tmp_path, capsys):
    version = "olm.operatorframework.io/v1"
    group = {"name": "olm.operatorframework.io", "versions": [{"groupVersion": version}]}
    found = {"groups": [group], "resources": [{"name": "clusterextensions"}], "items": []}

    def answer(request):
        is_forbidden = "/clusterextensions" in request.path
        return 403 if is_forbidden else 200, {}, json.dumps(found).encode()

    with web_server(answer) as (host, _):
        assert main(["explain", "--kubeconfig", str(kubeconfig(tmp_path, f"http://{host}"))]) == 2
    assert "to list clusterextensions.olm.operatorframework.io in the cluster (" in " ".join(
        capsys.readouterr().err.split()
    )


@pytest.mark.parametrize(
    "form", ["http://{}/all", "docker://{}/index", pytest.param("", marks=needs_client)]
)
def test_all_the_waits_of_a_run_keep_to_its_timeout(form, tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    with web_server(lambda _: (429, {"Retry-After": "2"}, b"")) as (host, _):
        live = {"kubeconfig": kubeconfig(tmp_path, f"http://{host}")}
        with pytest.raises(resolver.InputError, match=r"answered 429:? Too Many Requests$"):
            resolver.load_cluster(**({"catalogs": form.format(host)} if form else live), timeout=5)
    assert waits == [2, 2]


def test_the_user_agent_is_our_own():
    agents = set()
    with web_server(lambda r: agents.add(r.headers["User-Agent"]) or CATALOG) as (host, _):
        packages(f"http://{host}/all")
    assert agents == {f"opresolve/{resolver.__version__}"}


def cutting(answer, pieces, ranges, headers=()):
    """Ends each download after one of so many pieces, and notes the ranges that are asked for."""

    def cut(request):
        status, _, body = answer(request)
        if "/v2/" in request.path and "/blobs/" not in request.path:
            return status, {}, body
        start, told = 0, dict(headers)
        if asked := request.headers["Range"]:
            ranges.append((asked, request.headers["If-Range"]))
            status, start = 206, int(asked.removeprefix("bytes=").removesuffix("-"))
            told["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        told["Content-Length"] = str(len(body) - start)
        return status, told, body[start : start + len(body) // pieces + 1]

    return cut


def test_a_layer_that_is_cut_is_resumed_four_times():
    image = serving_image(catalog_image(APP))
    with web_server(cutting(image, 5, [])) as (host, _):
        assert packages(f"docker://{host}/index") == ["app"]
    with web_server(cutting(image, 6, [])) as (host, _):
        assert failure(f"docker://{host}/index") == (
            f"docker://{host}/index:latest: cannot be fetched: the download is truncated"
        )


def test_a_layer_from_a_server_without_ranges_is_said_to_be_truncated():
    image = catalog_image(APP)

    def answer(request):
        status, _, body = serving_image(image)(request)
        is_cut = image.layers[1]["digest"] in request.path
        return status, {"Content-Length": str(len(body))}, body[:-40] if is_cut else body

    with web_server(answer) as (host, _):
        assert failure(f"docker://{host}/index").endswith("the download is truncated")


def test_a_url_is_resumed_only_if_its_content_is_known_to_be_the_same():
    ranges = []
    with web_server(cutting(lambda _: CATALOG, 2, ranges, {"ETag": '"a"'})) as (host, _):
        assert packages(f"http://{host}/all") == ["app"]
    with web_server(cutting(lambda _: CATALOG, 2, ranges, {"ETag": 'W/"a"'})) as (host, _):
        assert failure(f"http://{host}/all").endswith("the download is truncated")
    assert ranges == [(f"bytes={len(CATALOG[2]) // 2 + 1}-", '"a"')]


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    return issued(tmp_path_factory.mktemp("chain"))


@pytest.mark.parametrize("form", ["https://{}/all", "docker://{}/index"])
def test_an_issuing_ca_is_trusted_without_its_root(form, chain, certificate):
    image = serving_image(catalog_image(APP))
    with web_server(lambda r: CATALOG if r.path == "/all" else image(r), chain[1]) as (host, _):
        assert "certificate verify failed" in failure(form.format(host), ca_file=certificate[0])
        assert packages(form.format(host), ca_file=chain[0]) == ["app"]


@needs_client
def test_the_ca_of_a_kubeconfig_need_not_be_a_root(chain, certificate, tmp_path):
    def read(**cluster):
        return resolver.load_cluster(kubeconfig=kubeconfig(tmp_path, f"https://{host}", **cluster))

    with web_server(lambda _: (200, {}, b"{}"), chain[1]) as (host, _):
        assert read(**{"certificate-authority": str(chain[0])}).objects == []
        with pytest.raises(resolver.InputError, match="certificate verify failed"):
            read(**{"certificate-authority": str(certificate[0])})
        with pytest.warns(match="Unverified HTTPS"):
            assert read(**{"insecure-skip-tls-verify": True}).objects == []


def test_a_client_certificate_goes_to_its_registry_and_follows_no_redirect(
    certificate, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    image, shown = serving_image(catalog_image(APP)), []

    def registry(request):
        if not request.connection.getpeercert():
            return 403, {}, b""
        is_blob = "/blobs/" in request.path
        return redirect(f"https://{store}{request.path}")(request) if is_blob else image(request)

    def storage(request):
        shown.append(request.connection.getpeercert())
        return image(request)

    with (
        web_server(storage, certificate, certificate[0]) as (store, _),
        web_server(registry, certificate, certificate[0]) as (host, _),
    ):
        (folder := tmp_path / ".config/containers/certs.d" / host).mkdir(parents=True)
        shutil.copy(certificate[0], folder / "ca.crt")
        assert "answered 403" in failure(f"docker://{host}/index")
        shutil.copy(certificate[0], folder / "client.cert")
        start = f"{folder}/client.cert: cannot be used with client.key:"
        assert failure(f"docker://{host}/index") == f"{start} No such file or directory"
        (folder / "client.key").write_text("sesame")
        assert failure(f"docker://{host}/index") == (
            f"{start} they have to be a certificate and its unencrypted key, in PEM"
        )
        shutil.copy(certificate[1], folder / "client.key")
        assert packages(f"docker://{host}/index") == ["app"]
    assert shown == [None] * 3


def test_a_socks_proxy_gets_its_password(monkeypatch):
    logins = []

    def serve():
        with listener.accept()[0] as client:
            client.recv(257)
            client.sendall(b"\5\2")
            logins.append(client.recv(513))
            client.sendall(b"\1\0")
            client.recv(262)
            client.sendall(b"\5\0\0\1" + bytes(6))
            client.recv(1 << 16)
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n" + CATALOG[2])

    monkeypatch.setenv("no_proxy", "none.invalid")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        web_server(lambda _: None) as (host, _),
    ):
        threading.Thread(target=serve, daemon=True).start()
        proxy = f"127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", f"socks5://me:p%40ss@{proxy}")
        assert packages(f"http://{host}/all") == ["app"]
    assert logins == [b"\1\2me\4p@ss"]
    assert failure(f"http://{host}/all") == (
        f"http://{host}/all: cannot be fetched: the proxy failed: Error connecting to SOCKS5 proxy {proxy}: [Errno {errno.ECONNREFUSED}] Connection refused"
    )
