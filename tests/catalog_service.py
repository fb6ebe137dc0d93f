"""OLM's catalog service on loopback, and a kubelet that forwards to it. No product code is used."""

import asyncio
import base64
import hashlib
import json
import select
import socket
import ssl
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from grpclib.const import Cardinality, Handler, Status
from grpclib.encoding.base import CodecBase
from grpclib.exceptions import GRPCError
from grpclib.server import Server


def recorded(folder):
    """Answers with the bytes that OLM's server sent."""

    def answer(method, arguments):
        path = folder / ".".join([method, *arguments[len(arguments) == 3 :], "bin"])
        data = path.read_bytes()
        while data:
            size = 5 + int.from_bytes(data[1:5])
            yield data[5:size]
            data = data[size:]

    return answer


def from_blobs(blobs):
    def of(schema):
        return [blob for blob in blobs if blob["schema"] == schema]

    bundles = {blob["name"]: blob for blob in of("olm.bundle")}

    def answer(method, arguments):
        if method == "GetPackage":
            yield from (
                message((1, b["name"]), (3, b["defaultChannel"]))
                for b in of("olm.package")
                if b["name"] == arguments[0]
            )
        elif method == "ExperimentalListPackageCustomSchemas":
            yield from (_struct(b) for b in of(arguments[0]) if b["package"] == arguments[1])
        elif method == "GetBundle":
            found = (
                p["value"]
                for p in bundles[arguments[2]]["properties"]
                if p["type"] == "olm.csv.metadata"
            )
            yield message(
                (1, arguments[2]), (2, arguments[0]), (4, json.dumps({"spec": next(found, {})}))
            )
        else:
            for channel in of("olm.channel"):
                for entry in channel["entries"]:
                    bundle = bundles[entry["name"]]
                    kept = (p for p in bundle["properties"] if p["type"] != "olm.csv.metadata")
                    yield message(
                        (1, entry["name"]),
                        (2, channel["package"]),
                        (3, channel["name"]),
                        (6, bundle["image"]),
                        *((12, message((1, p["type"]), (2, json.dumps(p["value"])))) for p in kept),
                        (13, entry.get("replaces", "")),
                    )

    return answer


def _struct(mapping):
    return message(*((1, message((1, key), (2, _value(one)))) for key, one in mapping.items()))


def _value(value):
    """As google.protobuf.Value."""
    if isinstance(value, dict):
        return message((5, _struct(value)))
    if isinstance(value, list):
        return message((6, message(*((1, _value(one)) for one in value))))
    return message((3, value)) if isinstance(value, str) else b"\x11" + struct.pack("<d", value)


def message(*fields):
    encoded = b""
    for number, value in fields:
        data = value.encode() if isinstance(value, str) else value
        encoded += bytes([number << 3 | 2, len(data) & 127 | 128, len(data) >> 7]) + data
    return encoded


class _Bytes(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message, _):
        return message

    def decode(self, data, _):
        return data


@contextmanager
def catalog_service(answer, experimental=False):
    """Yields its port, and the (method, arguments) that it is asked."""
    calls = []

    def handler(method):
        async def handle(stream):
            request, arguments = await stream.recv_message(), []
            while request:
                arguments.append(request[2 : 2 + request[1]].decode())
                request = request[2 + request[1] :]
            calls.append((method, arguments))
            if (
                "Experimental" in method
                and stream.metadata.get("x-acknowledge-experimental") != "true"
            ):
                return
            try:
                for message in list(answer(method, arguments)):
                    await stream.send_message(message)
            except OSError:
                raise GRPCError(Status.UNKNOWN, "not found") from None

        return Handler(handle, Cardinality.UNARY_STREAM, bytes, bytes)

    class Registry:
        def __mapping__(self):
            names = ["Registry/ListBundles", "Registry/GetPackage", "Registry/GetBundle"]
            names += ["ExperimentalRegistry/ExperimentalListPackageCustomSchemas"] * experimental
            return {f"/api.{name}": handler(name.partition("/")[2]) for name in names}

    async def serve():
        server = Server([Registry()], codec=_Bytes())
        await server.start(sock=listener)
        await asyncio.to_thread(stop.wait)
        server.close()

    listener, stop = socket.create_server(("127.0.0.1", 0)), threading.Event()
    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    port = listener.getsockname()[1]
    thread.start()
    try:
        yield port, calls
    finally:
        stop.set()
        thread.join()


@contextmanager
def kubelet(port, certificate, key):
    """It takes a port-forward over a WebSocket, as the API server passes it on. Yields its port."""

    class Forward(BaseHTTPRequestHandler):
        protocol_version, rbufsize = "HTTP/1.1", 0

        def do_GET(self):
            proof = hashlib.sha1(
                f"{self.headers['Sec-WebSocket-Key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()
            )
            self.send_response(101)
            self.send_header("Upgrade", "websocket")
            self.send_header("Connection", "Upgrade")
            self.send_header("Sec-WebSocket-Accept", base64.b64encode(proof.digest()).decode())
            self.send_header("Sec-WebSocket-Protocol", "v4.channel.k8s.io")
            self.end_headers()
            self.close_connection = True
            for channel in (b"\0", b"\1"):
                self.send(channel + int(self.path.rpartition("=")[2]).to_bytes(2, "little"))
            with socket.create_connection(("127.0.0.1", port)) as pod:
                while True:
                    ready = (
                        [self.connection]
                        if self.connection.pending()
                        else select.select([pod, self.connection], [], [])[0]
                    )
                    if pod in ready and (data := pod.recv(60000)):
                        self.send(b"\0" + data)
                    elif pod not in ready and (data := self.receive()):
                        pod.sendall(data[1:])
                    else:
                        return

        def send(self, data):
            size = bytes([len(data)]) if len(data) < 126 else b"\x7e" + len(data).to_bytes(2)
            self.connection.sendall(b"\x82" + size + data)

        def receive(self):
            head = self.exactly(2)
            if head[:1] != b"\x82":
                return b""
            size = head[1] & 127
            size = int.from_bytes(self.exactly(2)) if size == 126 else size
            mask = self.exactly(4)
            return bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.exactly(size)))

        def exactly(self, size):
            data = b""
            while len(data) < size and (more := self.connection.recv(size - len(data))):
                data += more
            return data

        def log_message(self, *_):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
