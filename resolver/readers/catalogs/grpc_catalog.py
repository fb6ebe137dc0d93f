"""Reading a catalog from OLM v0's gRPC service."""

from __future__ import annotations

import asyncio
import json
import socket
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from grpclib.client import Channel
from grpclib.const import Cardinality
from grpclib.encoding.base import CodecBase
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError
from grpclib.protocol import H2Protocol

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs.bundle_files import api_property
from resolver.readers.catalogs.loading import NAMELESS, builder_of
from resolver.readers.catalogs.partial import PartialCatalog, PlatformNeeds
from resolver.readers.catalogs.properties import MAX_OPENSHIFT, as_requirement, platform_needs
from resolver.readers.transport.location import Access, Progress
from variables.model.bundles import Entry
from variables.model.catalog import Catalog

_VARINT, _WITH_LENGTH = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Message:
    """The fields of a message, by number. Raises ValueError."""

    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[bytes]] = {}
        at = 0
        while at < len(data):
            tag, at = _varint(data, at)
            if tag & 7 == _WITH_LENGTH:
                size, at = _varint(data, at)
                self._fields.setdefault(tag >> 3, []).append(data[at : at + size])
                at += size
            elif tag & 7 == _VARINT:
                at = _varint(data, at)[1]
            else:
                at += _FIXED_SIZES.get(tag & 7, len(data))
        if at > len(data):
            raise ValueError("a message is malformed")

    def text(self, number: int) -> str:
        return self._fields.get(number, [b""])[-1].decode()

    def texts(self, number: int) -> list[str]:
        return [data.decode() for data in self._fields.get(number, ())]

    def messages(self, number: int) -> list[Message]:
        return list(map(Message, self._fields.get(number, ())))


def encode(*texts: str) -> bytes:
    """A message with these texts as its fields 1, 2 and so on."""
    encoded = bytearray()
    for number, data in enumerate(map(str.encode, texts), 1):
        encoded.append(number << 3 | _WITH_LENGTH)
        size = len(data)
        while size > 0x7F:
            encoded.append(size & 0x7F | 0x80)
            size >>= 7
        encoded += bytes([size]) + data
    return bytes(encoded)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte <= 0x7F:
            return value, at + index + 1
    raise ValueError("a message is malformed")


T = TypeVar("T")

_AT_ONCE = 16


class _Bytes(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message: Any, message_type: Any) -> bytes:
        return bytes(message)

    def decode(self, data: bytes, message_type: Any) -> bytes:
        return data


class _Channel(Channel):
    """It talks through a socket that is open already, which may be a tunnel."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__("localhost", codec=_Bytes())
        self._sock = sock

    async def _create_connection(self) -> H2Protocol:
        if self._sock.fileno() < 0:
            raise ConnectionError("the connection was closed")
        return (await self._loop.create_connection(self._protocol_factory, sock=self._sock))[1]


class Service(NamedTuple):
    place: str
    connect: Callable[[], socket.socket]
    stall_timeout: float

    def call(
        self, method: str, requests: Sequence[Sequence[str]], read: Callable[[Message], T]
    ) -> list[T]:
        """What ``read`` makes of each answer, in the order of the requests. Raises InputError."""
        try:
            with self.connect() as sock:
                calls = self._call_all(sock, method, requests, read)
                if not _has_event_loop():
                    return asyncio.run(calls)
                with ThreadPoolExecutor(1) as thread:
                    return thread.submit(asyncio.run, calls).result()
        except InputError:
            raise
        except GRPCError as error:
            raise InputError(
                f"{self.place}: {method} failed: {error.message or error.status.name}"
            ) from None
        except TimeoutError:
            raise InputError(
                f"{self.place}: it timed out: nothing came for {self.stall_timeout:g} s"
            ) from None
        except (OSError, ValueError, AssertionError, ProtocolError, StreamTerminatedError) as error:
            raise InputError(
                f"{self.place}: cannot be read as a catalog service: {error}"
            ) from None

    async def _call_all(
        self,
        sock: socket.socket,
        method: str,
        requests: Sequence[Sequence[str]],
        read: Callable[[Message], T],
    ) -> list[T]:
        channel, turns = _Channel(sock), asyncio.Semaphore(_AT_ONCE)

        async def one(request: Sequence[str]) -> list[T]:
            name, found = f"/api.Registry/{method}", []
            call = channel.request(name, Cardinality.UNARY_STREAM, bytes, bytes)
            async with turns, asyncio.timeout(self.stall_timeout) as silence, call as stream:
                await stream.send_message(encode(*request), end=True)
                while (data := await stream.recv_message()) is not None:
                    found.append(read(Message(data)))
                    silence.reschedule(asyncio.get_running_loop().time() + self.stall_timeout)
            return found

        try:
            return [item for found in await asyncio.gather(*map(one, requests)) for item in found]
        finally:
            channel.close()


def _has_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


PORT = 50051

# The numbers of the fields of a Bundle, and then of a Package and its Channels.
_NAME, _PACKAGE, _CHANNEL, _CSV, _IMAGE, _VERSION, _SKIP_RANGE = 1, 2, 3, 4, 6, 9, 10
_PROVIDED_APIS, _REQUIRED_APIS, _DEPENDENCIES = 7, 8, 11
_PROPERTIES, _REPLACES, _SKIPS, _DEPRECATION = 12, 13, 14, 15
_CHANNELS, _DEFAULT_CHANNEL, _PACKAGE_DEPRECATION, _CHANNEL_DEPRECATION = 2, 3, 4, 3
_CONNECT_SECONDS = 10


class ServedCatalog(NamedTuple):
    """The origin of a catalog that a service has."""

    service: Service
    name: str | None
    default_name: str = NAMELESS
    version: bytes | None = None
    """It changes with the content, if anything is known to."""

    @classmethod
    def at(
        cls, address: str, name: str | None, access: Access, version: bytes | None = None
    ) -> ServedCatalog:
        place = f"grpc://{address}"
        try:
            parts = urlsplit(place)
            host, port = parts.hostname, parts.port or PORT
        except ValueError:
            host = None
        if not host or parts.path.strip("/") or parts.username:
            raise InputError(f"grpc://{address.rpartition('@')[2]}: expected grpc://HOST:PORT")
        connect = partial(
            socket.create_connection, (host, port), min(access.stall_timeout, _CONNECT_SECONDS)
        )
        service = Service(place, connect, access.stall_timeout)
        is_numeric = host[0].isdigit() or ":" in host
        return cls(service, name, NAMELESS if is_numeric else host.partition(".")[0], version)

    @property
    def place(self) -> str:
        return self.service.place

    def fingerprint(self) -> bytes | None:
        return self.version

    def load(self, progress: Progress | None = None) -> Catalog:
        listing = _Listing()
        self.service.call("ListBundles", [()], listing.add_bundle)
        if not listing.bundles:
            raise InputError(f"{self.place}: it serves no bundles")
        packages = sorted({package for package, _ in listing.bundles})
        self.service.call("GetPackage", [(name,) for name in packages], listing.add_package)
        catalog = builder_of(listing.blobs(), self.place).build(
            self.name or self.default_name, bool(self.name)
        )
        return PartialCatalog.of(catalog, partial(_platform_needs, self.service))


class _Listing:
    """The service sends a bundle once for each channel that lists it."""

    def __init__(self) -> None:
        self.bundles: dict[tuple[str, str], Json] = {}
        self._entries: defaultdict[tuple[str, str], list[Json]] = defaultdict(list)
        self._notes: defaultdict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        self._defaults: dict[str, str] = {}

    def add_bundle(self, message: Message) -> None:
        name, package = message.text(_NAME), message.text(_PACKAGE)
        edges = {"replaces": message.text(_REPLACES), "skipRange": message.text(_SKIP_RANGE)}
        self._entries[package, message.text(_CHANNEL)].append(
            {"name": name, "skips": message.texts(_SKIPS), **edges}
        )
        if (package, name) not in self.bundles:
            blob = {
                "schema": "olm.bundle",
                "package": package,
                "name": name,
                "image": message.text(_IMAGE),
            }
            self.bundles[package, name] = blob | {"properties": _properties(message)}
            self._note(package, "olm.bundle", name, message.messages(_DEPRECATION))

    def add_package(self, message: Message) -> None:
        package = message.text(_NAME)
        self._defaults[package] = message.text(_DEFAULT_CHANNEL)
        self._note(package, "olm.package", "", message.messages(_PACKAGE_DEPRECATION))
        for channel in message.messages(_CHANNELS):
            self._note(
                package, "olm.channel", channel.text(_NAME), channel.messages(_CHANNEL_DEPRECATION)
            )

    def blobs(self) -> Iterator[Json]:
        for package, default in self._defaults.items():
            yield {"schema": "olm.package", "name": package, "defaultChannel": default}
        for (package, name), entries in self._entries.items():
            entries.sort(key=lambda entry: entry["name"])
            yield {"schema": "olm.channel", "package": package, "name": name, "entries": entries}
        yield from (self.bundles[key] for key in sorted(self.bundles))
        for package, notes in self._notes.items():
            entries = [
                {"reference": {"schema": schema, "name": name}, "message": message}
                for (schema, name), message in notes.items()
            ]
            yield {"schema": "olm.deprecations", "package": package, "entries": entries}

    def _note(self, package: str, schema: str, name: str, deprecations: Sequence[Message]) -> None:
        for deprecation in deprecations:
            self._notes[package][schema, name] = deprecation.text(1)


def _properties(message: Message) -> list[Json]:
    """A SQLite index sends requirements only in fields of their own, which OLM reads too."""
    found = list(map(_property, message.messages(_PROPERTIES)))
    needs = [as_requirement(_property(one)) for one in message.messages(_DEPENDENCIES)]
    needs = needs or [_api("olm.gvk.required", one) for one in message.messages(_REQUIRED_APIS)]
    apis = [] if found else [_api("olm.gvk", one) for one in message.messages(_PROVIDED_APIS)]
    found += (one for one in (*needs, *apis) if one not in found)
    if all(one["type"] != "olm.package" for one in found):  # an old server leaves it out
        identity = {"packageName": message.text(_PACKAGE), "version": message.text(_VERSION)}
        found.append({"type": "olm.package", "value": identity})
    if not message.text(_IMAGE):  # its manifests are inline, and are sent apart
        found.append({"type": "olm.bundle.object", "value": {}})
    return found


def _property(message: Message) -> Json:
    kind = message.text(1)
    number = str if kind == MAX_OPENSHIFT else float
    return {"type": kind, "value": json.loads(message.text(2) or "null", parse_float=number)}


def _api(type_: str, message: Message) -> Json:
    return api_property(type_, group=message.text(1), version=message.text(2), kind=message.text(3))


def _platform_needs(
    service: Service, entries: Sequence[Entry]
) -> Mapping[tuple[str, str], PlatformNeeds]:
    def read(message: Message) -> tuple[tuple[str, str], PlatformNeeds]:
        name, csv = message.text(_NAME), json.loads(message.text(_CSV) or "{}")
        try:
            return (message.text(_PACKAGE), name), PlatformNeeds(
                **platform_needs(fields.get(csv, "spec"), ("spec",))
            )
        except FieldError as error:
            raise InputError(f"{service.place}: in the CSV {name}, {error}") from None

    requests = [(entry.bundle.package, entry.channel, entry.bundle.name) for entry in entries]
    return dict(service.call("GetBundle", requests, read))
