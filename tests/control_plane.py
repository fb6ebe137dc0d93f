"""A real etcd and kube-apiserver on loopback, and the controller running against them."""

import http.client
import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType

import yaml

ROOT = Path(__file__).resolve().parent.parent
SEARCH_PATH = os.pathsep.join([str(ROOT / ".cluster" / "bin"), os.environ.get("PATH", "")])
PROGRAMS = {
    name: shutil.which(name, path=SEARCH_PATH)
    for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "openssl")
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(test, seconds=60, pause=0.05):
    """The first truthy result. The limit only ends a test that has failed."""
    end = time.monotonic() + seconds
    while not (found := test()):
        assert time.monotonic() < end, "it did not happen"
        time.sleep(pause)
    return found


class ControlPlane:
    ANY_SCHEMA = MappingProxyType(
        {
            "served": True,
            "storage": True,
            "schema": {
                "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
            },
        }
    )

    def __init__(self, folder):
        self.folder = folder
        self.port, self._client_port, self._peer_port = free_port(), free_port(), free_port()
        self.token = secrets.token_hex(16)
        self._etcd = self._server = None
        self.audit_log = folder / "audit.log"
        (folder / "tokens").write_text(f"{self.token},admin,1,system:masters\n")
        rules = [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]
        policy = {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "rules": rules,
            "omitStages": ["RequestReceived"],
        }
        (folder / "audit.yaml").write_text(yaml.safe_dump(policy))
        subprocess.run(
            [PROGRAMS["openssl"], "genrsa", "-out", folder / "key", "2048"],
            check=True,
            capture_output=True,
        )
        self.kubeconfig = self._write_kubeconfig("admin", self.token)

    def __enter__(self):
        clients, peers = (
            f"http://127.0.0.1:{port}" for port in (self._client_port, self._peer_port)
        )
        self._etcd = self._spawn(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        try:
            self.start_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in filter(None, (self._server, self._etcd)):
            process.kill()
            process.wait()

    def start_server(self):
        key = self.folder / "key"
        self._server = self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._client_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--cert-dir={self.folder / 'certs'}",
            f"--token-auth-file={self.folder / 'tokens'}",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",
            "--endpoint-reconciler-type=none",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer=https://127.0.0.1:{self.port}",
            f"--audit-log-path={self.audit_log}",
            f"--audit-policy-file={self.folder / 'audit.yaml'}",
        )
        eventually(self._is_ready, 120, 0.2)

    def kill_server(self):
        self._server.kill()
        self._server.wait()

    @contextmanager
    def collecting_garbage(self):
        """With Kubernetes' own garbage collector, which knows the kinds that there are by now."""
        process = self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--controllers=garbage-collector-controller",
            "--leader-elect=false",
            "--secure-port=0",
        )
        try:
            yield
        finally:
            process.kill()
            process.wait()

    def install(self, crds):
        """Upstream's CRDs, but our own BundleDeployment, and the shipped RBAC."""
        files = [
            path for path in sorted(crds.glob("*.yaml")) if "bundledeployments" not in path.name
        ]
        files += [ROOT / "deploy" / name for name in ("bundledeployment-crd.yaml", "rbac.yaml")]
        self.kubectl("apply", "--server-side", *(f"--filename={path}" for path in files))
        # Upstream's CRDs for these two are not among the others.
        self.define(
            "MachineInventory", "machineinventories", "elemental.cattle.io/v1beta1", "Namespaced"
        )
        self.define(
            "ImageDigestMirrorSet", "imagedigestmirrorsets", "config.openshift.io/v1", "Cluster"
        )
        self.kubectl("wait", "--for=condition=Established", "crd", "--all")
        for namespace in ("operators", "olm"):
            self.kubectl("create", "namespace", namespace)

    def kubeconfig_of(self, account):
        token = self.kubectl("-n", "opresolve", "create", "token", account).strip()
        return self._write_kubeconfig(account, token)

    def environment(self, kubeconfig=None):
        return os.environ | {
            "KUBECONFIG": str(kubeconfig or self.kubeconfig),
            "PATH": SEARCH_PATH,
            "KUBECACHEDIR": str(self.folder / "kube"),
        }

    def kubectl(self, *arguments):
        done = subprocess.run(
            [PROGRAMS["kubectl"], *arguments],
            env=self.environment(),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, *objects):
        for obj in objects:
            metadata = {
                k: v
                for k, v in obj["metadata"].items()
                if k not in ("generation", "creationTimestamp")
            }
            self.request("POST", _path(obj), obj | {"metadata": metadata})
            if "status" in obj:  # the server drops a status that is sent on creation
                self.patch(obj, {"status": obj["status"]})

    def get(self, obj):
        return self.request("GET", f"{_path(obj)}/{obj['metadata']['name']}")

    def patch(self, obj, patch):
        return self.request(
            "PATCH",
            f"{_path(obj)}/{obj['metadata']['name']}{'/status' * ('status' in patch)}",
            patch,
        )

    def apply_as(self, manager, obj, fields):
        """On the server's side, as a controller does. kubectl would adopt its own earlier fields."""
        name = obj["metadata"]["name"]
        body = {key: obj[key] for key in ("apiVersion", "kind")} | fields
        body["metadata"] = body.get("metadata", {}) | {"name": name}
        path = f"{_path(obj)}/{name}?force=true&fieldManager={manager}"
        self.request("PATCH", path, body, "application/apply-patch+yaml")

    def delete(self, obj):
        self.request("DELETE", f"{_path(obj)}/{obj['metadata']['name']}")

    def request(self, method, path, body=None, kind=None):
        context = ssl.create_default_context(cafile=self.folder / "certs" / "apiserver.crt")
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=context, timeout=30
        )
        kind = kind or f"application/{'merge-patch+json' if method == 'PATCH' else 'json'}"
        try:
            connection.request(
                method,
                path,
                body and json.dumps(body),
                {"Authorization": f"Bearer {self.token}", "Content-Type": kind},
            )
            response = connection.getresponse()
            data = response.read()
        finally:
            connection.close()
        assert response.status < 300, data
        return json.loads(data) if data.startswith(b"{") else data

    def requests_by_accounts(self):
        """(verb, resource, subresource, code) of everything that service accounts have asked."""
        events = (
            json.loads(line)
            for line in self.audit_log.read_text().split("\n")[:-1]
            if line.endswith("}")
        )
        return [
            (
                e["verb"],
                e["objectRef"]["resource"],
                e["objectRef"].get("subresource"),
                e["responseStatus"]["code"],
            )
            for e in events
            if "objectRef" in e
        ]

    def define(self, kind, plural, api_version, scope):
        group, version = api_version.split("/")
        spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope}
        spec["versions"] = [self.ANY_SCHEMA | {"name": version, "subresources": {"status": {}}}]
        definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        self.create(definition | {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})

    def _is_ready(self):
        assert self._server.poll() is None, (self.folder / "kube-apiserver.log").read_text()[-2000:]
        try:
            return self.request("GET", "/readyz")
        except (OSError, AssertionError, http.client.HTTPException):
            return False

    def _spawn(self, name, *arguments):
        with (self.folder / f"{name}.log").open("ab") as log:
            return subprocess.Popen([PROGRAMS[name], *arguments], stdout=log, stderr=log)

    def _write_kubeconfig(self, user, token):
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.folder / "certs" / "apiserver.crt"),
        }
        path = self.folder / f"{user}.kubeconfig"
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": user,
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": user, "context": {"cluster": "local", "user": user}}],
        }
        path.write_text(yaml.safe_dump(config))
        return path


class RunningController:
    """``opresolve controller`` under the shipped service account."""

    def __init__(self, plane, log, *arguments, account="opresolve"):
        self._log = log
        with log.open("wb") as stream:
            command = [sys.executable, "-m", "resolver", "controller", *map(str, arguments)]
            self.process = subprocess.Popen(
                command,
                env=plane.environment(plane.kubeconfig_of(account)),
                stdout=stream,
                stderr=stream,
            )

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log())

    def log(self):
        return self._log.read_text()


def _path(obj):
    namespace = obj["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    root = "apis" if "/" in obj["apiVersion"] else "api"
    plural = f"{obj['kind'].lower()}s".replace("orys", "ories")
    return f"/{root}/{obj['apiVersion']}{scope}/{plural}"
