"""Reading a catalog from OLM v0's gRPC service."""

from __future__ import annotations

import json
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit

from pure_protobuf.annotations import Field

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs import blobs, lifecycles, properties
from resolver.readers.catalogs.grpc_service import CODEC, Message, Service, Struct, Unimplemented
from resolver.readers.catalogs.loading import NAMELESS, builder_of
from resolver.readers.catalogs.partial import PartialCatalog, PlatformNeeds
from resolver.readers.transport.location import Access, Progress
from variables.model.bundles import Entry
from variables.model.catalog import Catalog

PORT = 50051

_CONNECT_SECONDS = 10


@dataclass
class _Texts(Message):
    """A request, a Property, a Dependency, a GroupVersionKind or a Deprecation."""

    first: Annotated[str, Field(1)] = ""
    second: Annotated[str | None, Field(2)] = None
    third: Annotated[str | None, Field(3)] = None


@dataclass
class _Bundle(Message):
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
class _PackageChannel(Message):
    name: Annotated[str, Field(1)] = ""
    deprecation: Annotated[_Texts | None, Field(3)] = None


@dataclass
class _Package(Message):
    name: Annotated[str, Field(1)] = ""
    channels: Annotated[list[_PackageChannel], Field(2)] = field(default_factory=list)
    default_channel: Annotated[str, Field(3)] = ""
    deprecation: Annotated[_Texts | None, Field(4)] = None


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
        self.service.call("Registry/ListBundles", [Message()], _Bundle, answers.add_bundle)
        if not answers.bundles:
            raise InputError(f"{self.place}: it serves no bundles")
        packages = sorted({package for package, _ in answers.bundles})
        self.service.call(
            "Registry/GetPackage", list(map(_Texts, packages)), _Package, answers.add_package
        )
        declared, warnings = self._lifecycles(packages)
        builder = builder_of(chain(answers.blobs(), declared), self.place)
        builder.warnings += warnings
        catalog = builder.build(self.name or self.default_name, bool(self.name))
        return PartialCatalog.of(catalog, self._platform_needs)

    def _lifecycles(self, packages: Sequence[str]) -> tuple[list[Json], list[str]]:
        """The blobs, or a warning. The catalog is of use without them."""
        found: list[Json] = []
        method = "ExperimentalRegistry/ExperimentalListPackageCustomSchemas"
        requests = [_Texts(lifecycles.SCHEMA, package) for package in packages]
        try:
            self.service.call(method, requests, Struct, lambda one: found.append(one.as_json()))
        except Unimplemented:
            return [], []
        except InputError as error:
            return [], [f"{error}, so it is not known how long its operators are supported."]
        return [blob for blob in found if blob.get("schema") == lifecycles.SCHEMA], []

    def _platform_needs(self, entries: Sequence[Entry]) -> Mapping[tuple[str, str], PlatformNeeds]:
        def take(bundle: _Bundle) -> None:
            try:
                needs = properties.csv_details(json.loads(bundle.csv or "{}"), ())
            except FieldError as error:
                raise InputError(f"{self.place}: in the CSV {bundle.name}, {error}") from None
            if needs["csv_name"] == bundle.name:
                del needs["csv_name"]
            found[bundle.package, bundle.name] = PlatformNeeds(**needs)

        found: dict[tuple[str, str], PlatformNeeds] = {}
        requests = [_Texts(e.bundle.package, e.channel, e.bundle.name) for e in entries]
        self.service.call("Registry/GetBundle", requests, _Bundle, take)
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
    message = CODEC.decode(data, _Texts)
    number = str if message.first == properties.MAX_OPENSHIFT else float
    return {
        "type": message.first,
        "value": json.loads(message.second or "null", parse_float=number),
    }


def _api(kind: str, data: bytes) -> Json:
    api = CODEC.decode(data, _Texts)
    return properties.api_property(kind, api.first, api.second or "", api.third or "")
