"""Behaving as kubectl does."""

import json
import ssl
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
import yaml

from images import lines, web_server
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


def test_catalogd_is_read_through_the_proxy(plane, resolve):
    """No Service can have an endpoint on loopback, so a front stands in for the proxy."""
    path = (
        "/api/v1/namespaces/olm/services/https:catalogd-service:443/proxy/catalogs/main/api/v1/all"
    )
    status = {
        "conditions": [condition("Serving", "True", "Available")],
        "urls": {"base": "https://catalogd-service.olm.svc/catalogs/main"},
    }
    plane.create(cluster_catalog("main", status=status), extension("app"))
    served = (200, {}, lines(package("app", "1.0.0")))
    with web_server(lambda r: served if r.path == path else passing_on(plane, r)) as (host, _):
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
