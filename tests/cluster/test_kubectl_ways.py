"""Behaving as kubectl does."""

import base64
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
import yaml

from images import lines, self_signed, web_server
from scenario import cluster_catalog, condition, extension, merge, package, subscription


@pytest.fixture
def resolve(plane, tmp_path):
    def run(*arguments, cluster=None, user=None):
        config = yaml.safe_load(plane.kubeconfig.read_text())
        config["clusters"][0] = merge(config["clusters"][0], {"cluster": cluster or {}})
        config["users"][0] = merge(config["users"][0], {"user": user or {}})
        (path := tmp_path / "config").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "resolver", "resolve", "--kubeconfig", path, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_the_kubeconfig_may_impersonate(resolve):
    assert 'User "mallory" cannot list' in resolve(user={"as": "mallory"}).stderr
    assert resolve(user={"as": "mallory", "as-groups": ["a", "system:masters"]}).returncode == 0


def test_the_name_of_the_server_may_differ_from_its_address(resolve):
    assert resolve(cluster={"tls-server-name": "kubernetes.default"}).returncode == 0
    assert "Hostname mismatch" in resolve(cluster={"tls-server-name": "other"}).stderr


def test_all_namespaces_outranks_one(plane, resolve, catalog_file):
    plane.create(subscription("app"))
    assert "app" in resolve("-c", catalog_file, "-n", "olm", "-A").stdout


def passing_on(plane, request):
    headers = {"Authorization": request.headers["Authorization"]}
    onward = urllib.request.Request(
        f"https://127.0.0.1:{plane.port}{request.path}", headers=headers
    )
    tls = ssl.create_default_context(cafile=plane.folder / "certs/apiserver.crt")
    try:
        return 200, {}, urllib.request.urlopen(onward, context=tls).read()
    except urllib.error.HTTPError as error:
        return error.code, {}, error.read()


def test_a_busy_server_is_asked_again(plane, resolve):
    refusals = [(429, {"Retry-After": "0"}, b"")] * 3
    with web_server(lambda r: refusals.pop() if refusals else passing_on(plane, r)) as (host, _):
        assert resolve(cluster={"server": f"http://{host}"}).returncode == 0


@pytest.mark.parametrize("followers", [0, 15])
def test_catalogd_is_read_through_the_proxy(plane, resolve, followers):
    """No Service can have an endpoint on loopback, so a front stands in for the proxy."""
    path = (
        "/api/v1/namespaces/olm/services/https:catalogd-service:443/proxy/catalogs/main/api/v1/all"
    )
    status = {
        "conditions": [condition("Serving", "True", "Available")],
        "urls": {"base": "https://catalogd-service.olm.svc/catalogs/main"},
    }
    plane.create(cluster_catalog("main", status=status), extension("app"))
    left = [(200, {}, lines(package("app", "1.0.0"))), *[(404, {}, b"Not Found")] * followers]
    with web_server(lambda r: left.pop() if r.path == path else passing_on(plane, r)) as (host, _):
        done = resolve("-o", "json", cluster={"server": f"http://{host}"})
    assert [selection["bundle"] for selection in json.loads(done.stdout)["selections"]] == [
        "app.v1.0.0"
    ]


def test_a_login_plugin_that_fails_ends_the_run(resolve):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}
    done = resolve(user={"token": None, "exec": plugin})
    assert (done.returncode, "its login plugin false gave no credentials" in done.stderr) == (
        2,
        True,
    )


def token_of(plane):
    return yaml.safe_load(plane.kubeconfig.read_text())["users"][0]["user"]["token"]


def test_a_token_file_is_trimmed_and_read_for_each_request(plane, resolve, tmp_path):
    (path := tmp_path / "token").write_text("first\n")

    def rotating(request):
        if request.headers["Authorization"] != "Bearer first":
            return passing_on(plane, request)
        path.write_text(f"{token_of(plane)}\n")
        return 429, {"Retry-After": "0"}, b""

    with web_server(rotating) as (host, seen):
        done = resolve(
            cluster={"server": f"http://{host}"}, user={"token": None, "tokenFile": "token"}
        )
    assert (done.returncode, seen[0][1]) == (0, "Bearer first")


def test_a_proxy_gets_its_password(plane, resolve, monkeypatch):
    monkeypatch.delenv("no_proxy")
    logins = set()

    def proxy(request):
        logins.add(request.headers["Proxy-Authorization"])
        request.path = request.path.removeprefix("http://127.0.0.1:1")
        return passing_on(plane, request)

    with web_server(proxy) as (host, _):
        done = resolve(
            cluster={"server": "http://127.0.0.1:1", "proxy-url": f"http://me:p%40ss@{host}"}
        )
    assert (done.returncode, logins) == (0, {f"Basic {base64.b64encode(b'me:p@ss').decode()}"})


def test_a_socks_proxy_is_used(plane, resolve, monkeypatch):
    monkeypatch.delenv("no_proxy")
    connections = []

    def copy(source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    def serve(listener):
        with suppress(OSError):
            while client := listener.accept()[0]:
                client.recv(257)
                client.sendall(b"\5\0")
                client.recv(262)
                connections.extend(
                    [client, server := socket.create_connection(("127.0.0.1", plane.port))]
                )
                client.sendall(b"\5\0\0\1" + bytes(6))
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=copy, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        proxy = f"socks5://127.0.0.1:{listener.getsockname()[1]}"
        done = resolve(cluster={"server": "https://127.0.0.1:1", "proxy-url": proxy})
    for connection in connections:
        connection.close()
    assert done.returncode == 0, done.stderr


def id_token(expires):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, {"exp": int(expires)}, "s"))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def test_a_refresh_token_that_works_once_is_saved_for_kubectl(resolve, tmp_path):
    certificate, key = self_signed(tmp_path)
    fresh = id_token(time.time() + 3600)

    class LoginService(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer({"token_endpoint": f"{issuer}/token"})

        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            following = f"after-{form['refresh_token'][0]}"
            self.answer({"access_token": "a", "id_token": fresh, "refresh_token": following})

        def answer(self, data):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body := json.dumps(data).encode())))
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), LoginService) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        issuer = f"https://127.0.0.1:{server.server_port}"
        settings = {
            "client-id": "c",
            "idp-issuer-url": issuer,
            "idp-certificate-authority": os.fspath(certificate),
        }
        old = settings | {"id-token": id_token(1), "refresh-token": "first"}
        resolve(user={"token": None, "auth-provider": {"name": "oidc", "config": old}})
        server.shutdown()
    user = yaml.safe_load((tmp_path / "config").read_text())["users"][0]["user"]
    assert user["auth-provider"]["config"] == settings | {
        "id-token": fresh,
        "refresh-token": "after-first",
    }
