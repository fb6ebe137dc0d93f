"""Container images, written byte by byte, and registries for them. No product code is used."""

import base64
import gzip
import hashlib
import io
import json
import os
import shutil
import ssl
import subprocess
import tarfile
import threading
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from control_plane import SEARCH_PATH, eventually, free_port

CONFIGS = {"operators.operatorframework.io.index.configs.v1": "/configs"}
MANIFEST, INDEX = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
)
LOGIN = "alice:sesame"
HTPASSWD = "alice:$2b$04$ToqmT5jfY2PS2v2V96ROmexbyFQNZFH.LaEcM45AZsgZib3AXsu3m\n"
REGISTRY = shutil.which("docker-registry", path=SEARCH_PATH)


def tar(files):
    """A value of None is a folder, and a str is the target of a link."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, bytes):
                member.size = len(data)
            else:
                member.type, member.linkname = (
                    (tarfile.SYMTYPE, data) if data else (tarfile.DIRTYPE, "")
                )
            archive.addfile(member, io.BytesIO(data) if isinstance(data, bytes) else None)
    return stream.getvalue()


def lines(blobs):
    return "\n".join(map(json.dumps, blobs)).encode()


def digest_of(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Image:
    """``layers`` are dicts of files, the lowest first."""

    def __init__(self, *layers, labels=CONFIGS, compress=gzip.compress, architecture="amd64"):
        self.blobs, self.manifests = {}, {}
        tars = list(map(tar, layers))
        rootfs = {"type": "layers", "diff_ids": list(map(digest_of, tars))}
        self.platform = {"os": "linux", "architecture": architecture}
        config = json.dumps({**self.platform, "config": {"Labels": labels}, "rootfs": rootfs})
        self.layers = [self._add("layer.v1.tar+gzip", compress(one)) for one in tars]
        self._top(MANIFEST, config=self._add("config.v1+json", config.encode()), layers=self.layers)

    def beside(self, *others):
        """Make it an index, in which the others come first."""
        entries = [image.top | {"platform": image.platform} for image in (*others, self)]
        for other in others:
            self.blobs |= other.blobs
            self.manifests |= other.manifests
        self._top(INDEX, manifests=entries)
        return self

    def write_layout(self, folder, name="latest"):
        (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)
        for digest, data in (self.blobs | self.manifests).items():
            (folder / "blobs" / digest.replace(":", "/")).write_bytes(data)
        (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
        index = folder / "index.json"
        known = json.loads(index.read_text())["manifests"] if index.exists() else []
        entry = self.top | {"annotations": {"org.opencontainers.image.ref.name": name}}
        index.write_text(json.dumps({"schemaVersion": 2, "manifests": [*known, entry]}))
        return folder

    def _add(self, kind, data):
        self.blobs[digest_of(data)] = data
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": digest_of(data),
            "size": len(data),
        }

    def _top(self, kind, **content):
        data = json.dumps({"schemaVersion": 2, "mediaType": kind, **content}).encode()
        self.digest = digest_of(data)
        self.manifests[self.digest] = data
        self.top = {"mediaType": kind, "digest": self.digest, "size": len(data)}


def catalog_image(blobs, **options):
    return Image({"bin/opm": b"\x7fELF"}, {"configs/catalog.json": lines(blobs)}, **options)


def write_credentials(logins, path=None):
    auths = {
        key: {"auth": base64.b64encode(login.encode()).decode()} for key, login in logins.items()
    }
    with open(path or os.environ["REGISTRY_AUTH_FILE"], "w") as file:  # noqa: PTH123
        json.dump({"auths": auths}, file)


def self_signed(folder):
    """The paths of a certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "ca.crt", folder / "tls.key"
    command = [
        shutil.which("openssl", path=SEARCH_PATH),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
    ]
    command += [
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def issued(folder):
    """The path of a CA that is no root, and those of a certificate from it and of its key."""
    openssl = [shutil.which("openssl", path=SEARCH_PATH), "req", "-x509", "-nodes"]
    for name, issuer in (("root", None), ("issuing", "root"), ("leaf", "issuing")):
        command = [*openssl, "-newkey", "rsa:2048", "-subj", f"/CN={name}"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        command += ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else []
        use = "subjectAltName=IP:127.0.0.1" if name == "leaf" else "keyUsage=keyCertSign"
        command += ["-addext", "basicConstraints=CA:FALSE"] if name == "leaf" else []
        subprocess.run([*command, "-addext", use], cwd=folder, check=True, capture_output=True)
    return folder / "issuing.crt", (folder / "leaf.crt", folder / "leaf.key")


class Registry:
    """Debian's docker-registry on loopback, with TLS and a password."""

    def __init__(self, folder):
        self.folder, self.host = folder, f"127.0.0.1:{free_port()}"
        self.ca, key = self_signed(folder)
        (folder / "htpasswd").write_text(HTPASSWD)
        config = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
            "http": {"addr": self.host, "tls": {"certificate": str(self.ca), "key": str(key)}},
            "auth": {
                "htpasswd": {"realm": f"https://{self.host}", "path": str(folder / "htpasswd")}
            },
        }
        (folder / "config.yml").write_text(json.dumps(config))

    def __enter__(self):
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [REGISTRY, "serve", self.folder / "config.yml"], stdout=log, stderr=log
            )
        eventually(self._is_up)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def push(self, image, name, tag="latest"):
        for digest, data in image.blobs.items():
            place = self._request("POST", f"/v2/{name}/blobs/uploads/", b"").headers["Location"]
            self._request("PUT", f"{place.partition(self.host)[2]}&digest={digest}", data)
        for reference, data in [*image.manifests.items(), (tag, image.manifests[image.digest])]:
            self._request(
                "PUT", f"/v2/{name}/manifests/{reference}", data, json.loads(data)["mediaType"]
            )
        return f"{self.host}/{name}:{tag}"

    def damage(self, digest):
        path = (
            self.folder / "data/docker/registry/v2/blobs/sha256" / digest[7:9] / digest[7:] / "data"
        )
        data = path.read_bytes()
        path.write_bytes(data[:4] + bytes([data[4] ^ 1]) + data[5:])  # it is still good gzip

    def _is_up(self):
        try:
            return self._request("GET", "/v2/")
        except OSError:
            return False

    def _request(self, method, path, data=None, kind="application/octet-stream"):
        headers = {
            "Authorization": f"Basic {base64.b64encode(LOGIN.encode()).decode()}",
            "Content-Type": kind,
        }
        request = urllib.request.Request(f"https://{self.host}{path}", data, headers, method=method)
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.ca))
        return urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(request)


@contextmanager
def web_server(answer, certificate=None, client_ca=None):
    """``answer(request)`` gives (status, headers, body). Yields the host, and (path, Authorization)s."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers.get("Authorization")))
            if found := answer(self):
                status, headers, body = found
                self.send_response(status)
                for key, value in ({"Content-Length": str(len(body))} | headers).items():
                    self.send_header(key, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            if client_ca:
                tls.load_verify_locations(client_ca)
                tls.verify_mode = ssl.CERT_OPTIONAL
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def serving_image(image):
    """What a registry without a login answers."""

    def answer(request):
        name = request.path.rpartition("/")[2]
        found = (
            image.blobs | image.manifests | {"latest": image.manifests[image.digest], "": b"{}"}
        ).get(name)
        return (200, {}, found) if found else (404, {}, b"")

    return answer
