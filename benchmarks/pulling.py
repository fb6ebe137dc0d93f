"""A cold and a cached pull of a large catalog, from a registry on loopback."""

import gzip
import hashlib
import io
import json
import tarfile
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from statistics import median

from benchmarks import bulk, synthetic
from benchmarks.processes import opresolve
from benchmarks.workloads import row

_LABELS = {"operators.operatorframework.io.index.configs.v1": "/configs"}


def pulling(megabytes, runs):
    """The catalog is one file, which is the harder case for memory."""
    text = b"".join(bulk.described_catalog(megabytes, Random(0)))
    found = {"cold": [], "cached": []}
    with _registry(text) as host:
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as cache:
                for kept in found.values():
                    source = f"docker://{host}/index"
                    kept.append(
                        opresolve("resolve", synthetic.name_of(0), "-c", source, cache=cache)
                    )
    assert len({run.output for kept in found.values() for run in kept}) == 1
    for name, kept in found.items():
        work = f"opresolve resolve on an image with {len(text) / 1e6:.0f} MB of catalog, {name}"
        yield row(work, "ms", ours=median(run.ms for run in kept), mb=max(run.mb for run in kept))


@contextmanager
def _registry(catalog):
    layer, member = io.BytesIO(), tarfile.TarInfo("configs/catalog.json")
    member.size = len(catalog)
    with tarfile.open(fileobj=layer, mode="w") as archive:
        archive.addfile(member, io.BytesIO(catalog))
    served = {"": b"{}"}

    def add(data):
        served[digest := f"sha256:{hashlib.sha256(data).hexdigest()}"] = data
        return {"digest": digest, "size": len(data)}

    config = add(json.dumps({"config": {"Labels": _LABELS}}).encode())
    manifest = {
        "schemaVersion": 2,
        "config": config,
        "layers": [add(gzip.compress(layer.getvalue(), 1))],
    }
    served["latest"] = json.dumps(manifest).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(served[self.path.rpartition("/")[2]])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
