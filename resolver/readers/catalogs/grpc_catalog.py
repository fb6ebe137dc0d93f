"""Reading a catalog from OLM v0's gRPC service."""

from __future__ import annotations

import asyncio
import io
import json
import socket
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Annotated, Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from grpclib.client import Channel
from grpclib.const import Cardinality
from grpclib.encoding.base import CodecBase
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError
from pure_protobuf.annotations import Field
from pure_protobuf.message import BaseMessage

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs import blobs, properties
from resolver.readers.catalogs.loading import NAMELESS, builder_of
from resolver.readers.catalogs.partial import PartialCatalog, PlatformNeeds
from resolver.readers.transport.location import Access, Progress
from variables.model.bundles import Entry
from variables.model.catalog import Catalog

PORT = 50051

M = TypeVar("M", bound=BaseMessage)
_CONNECT_SECONDS = 10
_CALLS_AT_ONCE = 16


class _Message(BaseMessage):
    """The empty message, and a base without BaseMessage's slow check for oneof fields."""

    __setattr__ = object.__setattr__  # type: ignore[assignment]


@dataclass
class _Texts(_Message):
    """A request, a Property, a Dependency, a GroupVersionKind or a Deprecation."""

    first: Annotated[str, Field(1)] = ""
    second: Annotated[str | None, Field(2)] = None
    third: Annotated[str | None, Field(3)] = None


@dataclass
class _Bundle(_Message):
    """APIs and properties stay encoded: releases share most, so each is decoded only once."""

    name: Annotated[str, Field(1)] = ""
    package: Annotated[str, Field(2)] = ""
    channel: Annotated[str, Field(3)] = ""
    csv: Annotated[str, Field(4)] = ""
    image: Annotated[str, Field(6)] = ""
    provided_apis: Annotated[list[bytes], Field(7)] = field(default_factory=list)
    required_apis: Annotated[list[bytes], Field(8)] = field(default_factory=list)
    version: Annotated[str, Field(9)] = ""
    skip_range: Annotated[str, Field(10)] = ""
    dependencies: Annotated[list[bytes], Field(11)] = field(default_factory=list)
    properties: Annotated[list[bytes], Field(12)] = field(default_factory=list)
    replaces: Annotated[str, Field(13)] = ""
    skips: Annotated[list[str], Field(14)] = field(default_factory=list)
    deprecation: Annotated[_Texts | None, Field(15)] = None


@dataclass
class _PackageChannel(_Message):
    name: Annotated[str, Field(1)] = ""
    deprecation: Annotated[_Texts | None, Field(3)] = None


@dataclass
class _Package(_Message):
    name: Annotated[str, Field(1)] = ""
    channels: Annotated[list[_PackageChannel], Field(2)] = field(default_factory=list)
    default_channel: Annotated[str, Field(3)] = ""
    deprecation: Annotated[_Texts | None, Field(4)] = None


class _Codec(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message: BaseMessage, message_type: Any) -> bytes:
        return bytes(message)

    def decode(self, data: bytes, message_type: type[M]) -> M:
        with suppress(EOFError, OverflowError, ValueError):
            message = message_type.read_from(stream := io.BytesIO(data))
            if stream.tell() == len(data):  # skipping an unknown field may pass the end
                return message
        raise ValueError("a message is malformed")


_CODEC = _Codec()


class _SocketLoop(asyncio.SelectorEventLoop):
    """Connects grpclib, which takes only an address, to an open socket such as a port-forward."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__()
        self._open_socket = sock

    async def create_connection(self, protocol_factory: Any, *_: Any, **__: Any) -> Any:
        if self._open_socket.fileno() < 0:
            raise ConnectionError("the connection was closed")
        return await super().create_connection(protocol_factory, sock=self._open_socket)


class Service(NamedTuple):
    place: str
    connect: Callable[[], socket.socket]
    stall_timeout: float

    def call(
        self,
        method: str,
        requests: Sequence[BaseMessage],
        answer: type[M],
        take: Callable[[M], None],
    ) -> None:
        """Make the requests at once, and pass each answer to ``take``. Raises InputError."""

        async def call_one(channel: Channel, turns: asyncio.Semaphore, request: Any) -> None:
            name, now = f"/api.Registry/{method}", asyncio.get_running_loop().time
            call = channel.request(name, Cardinality.UNARY_STREAM, type(request), answer)
            async with turns, asyncio.timeout(self.stall_timeout) as silence, call as stream:
                await stream.send_message(request, end=True)
                async for message in stream:
                    take(message)
                    silence.reschedule(now() + self.stall_timeout)

        async def call_all() -> None:
            turns = asyncio.Semaphore(_CALLS_AT_ONCE)
            with closing(Channel("localhost", codec=_CODEC)) as channel:
                await asyncio.gather(*(call_one(channel, turns, one) for one in requests))

        def run() -> None:
            with (
                self.connect() as sock,
                asyncio.Runner(loop_factory=lambda: _SocketLoop(sock)) as r,
            ):
                r.run(call_all())

        try:
            with ThreadPoolExecutor(1) as thread:  # a thread can run only one event loop
                return thread.submit(run).result() if _has_event_loop() else run()
        except InputError:
            raise
        except GRPCError as error:
            cause = f"{method} failed: {error.message or error.status.name}"
        except TimeoutError:
            cause = f"it timed out: nothing came for {self.stall_timeout:g} s"
        except (OSError, ValueError, AssertionError, ProtocolError, StreamTerminatedError) as error:
            cause = f"cannot be read as a catalog service: {error}"
        raise InputError(f"{self.place}: {cause}")


def _has_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False


class ServedCatalog(NamedTuple):
    """The origin of a catalog that a gRPC service provides."""

    service: Service
    name: str | None
    default_name: str = NAMELESS
    version: bytes | None = None
    """A value that changes with the content, if one is known."""

    @classmethod
    def at(
        cls, address: str, name: str | None, access: Access, version: bytes | None = None
    ) -> ServedCatalog:
        place, seconds = f"grpc://{address}", access.stall_timeout
        try:
            parts = urlsplit(place)
            host, port = parts.hostname, parts.port or PORT
        except ValueError:
            host = None
        if not host or parts.path.strip("/") or parts.username:
            raise InputError(f"grpc://{address.rpartition('@')[2]}: expected grpc://HOST:PORT")
        connect = partial(socket.create_connection, (host, port), min(seconds, _CONNECT_SECONDS))
        default_name = NAMELESS if host[0].isdigit() or ":" in host else host.partition(".")[0]
        return cls(Service(place, connect, seconds), name, default_name, version)

    @property
    def place(self) -> str:
        return self.service.place

    def fingerprint(self) -> bytes | None:
        return self.version

    def load(self, progress: Progress | None = None) -> Catalog:
        answers = _Answers()
        self.service.call("ListBundles", [_Message()], _Bundle, answers.add_bundle)
        if not answers.bundles:
            raise InputError(f"{self.place}: it serves no bundles")
        packages = sorted({package for package, _ in answers.bundles})
        self.service.call("GetPackage", list(map(_Texts, packages)), _Package, answers.add_package)
        builder = builder_of(answers.blobs(), self.place)
        catalog = builder.build(self.name or self.default_name, bool(self.name))
        return PartialCatalog.of(catalog, self._platform_needs)

    def _platform_needs(self, entries: Sequence[Entry]) -> Mapping[tuple[str, str], PlatformNeeds]:
        def take(bundle: _Bundle) -> None:
            try:
                spec = fields.get(json.loads(bundle.csv or "{}"), "spec")
                needs = properties.platform_needs(spec, ("spec",))
            except FieldError as error:
                raise InputError(f"{self.place}: in the CSV {bundle.name}, {error}") from None
            found[bundle.package, bundle.name] = PlatformNeeds(**needs)

        found: dict[tuple[str, str], PlatformNeeds] = {}
        requests = [_Texts(e.bundle.package, e.channel, e.bundle.name) for e in entries]
        self.service.call("GetBundle", requests, _Bundle, take)
        return found


class _Answers:
    """Collects blobs from the answers. A bundle arrives once for each channel that lists it."""

    def __init__(self) -> None:
        self.bundles: dict[tuple[str, str], Json] = {}
        self._packages: dict[str, Json] = {}
        self._entries: defaultdict[tuple[str, str], list[Json]] = defaultdict(list)
        self._deprecations: defaultdict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        self._property = cache(_property)

    def add_bundle(self, bundle: _Bundle) -> None:
        name, package = bundle.name, bundle.package
        edges = {"replaces": bundle.replaces, "skips": bundle.skips, "skipRange": bundle.skip_range}
        self._entries[package, bundle.channel].append({"name": name, **edges})
        if (package, name) not in self.bundles:
            blob = {"schema": "olm.bundle", "package": package, "name": name, "image": bundle.image}
            self.bundles[package, name] = blob | {"properties": self._properties(bundle)}
            self._deprecate(package, "olm.bundle", name, bundle.deprecation)

    def add_package(self, package: _Package) -> None:
        self._packages[package.name] = blobs.package_blob(package.name, package.default_channel)
        self._deprecate(package.name, "olm.package", "", package.deprecation)
        for channel in package.channels:
            self._deprecate(package.name, "olm.channel", channel.name, channel.deprecation)

    def blobs(self) -> Iterator[Json]:
        yield from self._packages.values()
        for (package, name), entries in self._entries.items():
            yield blobs.channel_blob(package, name, sorted(entries, key=lambda one: one["name"]))
        yield from (self.bundles[key] for key in sorted(self.bundles))
        yield from (blobs.deprecations_blob(*item) for item in self._deprecations.items())

    def _deprecate(self, package: str, schema: str, name: str, deprecation: _Texts | None) -> None:
        if deprecation:
            self._deprecations[package][schema, name] = deprecation.first

    def _properties(self, bundle: _Bundle) -> list[Json]:
        """A SQLite index sends requirements only in fields of their own, which OLM reads too."""
        found = list(map(self._property, bundle.properties))
        needs = [properties.as_requirement(self._property(one)) for one in bundle.dependencies]
        needs = needs or [_api("olm.gvk.required", one) for one in bundle.required_apis]
        apis = [] if found else [_api("olm.gvk", one) for one in bundle.provided_apis]
        found += (one for one in (*needs, *apis) if one not in found)
        if all(one["type"] != "olm.package" for one in found):  # an old server omits it
            found.append(properties.identity_property(bundle.package, bundle.version))
        return found if bundle.image else [*found, properties.INLINE_OBJECTS]


def _property(data: bytes) -> Json:
    message = _CODEC.decode(data, _Texts)
    number = str if message.first == properties.MAX_OPENSHIFT else float
    return {
        "type": message.first,
        "value": json.loads(message.second or "null", parse_float=number),
    }


def _api(kind: str, data: bytes) -> Json:
    api = _CODEC.decode(data, _Texts)
    return properties.api_property(kind, api.first, api.second or "", api.third or "")
