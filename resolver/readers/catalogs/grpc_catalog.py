"""From what the catalog service answers to a Catalog."""

from __future__ import annotations

import json
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs.grpc_service import Message, Service
from resolver.readers.catalogs.loading import NAMELESS, builder_of
from resolver.readers.catalogs.manifests import api_property
from resolver.readers.catalogs.partial import PartialCatalog, PlatformNeeds
from resolver.readers.catalogs.properties import MAX_OPENSHIFT, as_requirement, platform_needs
from resolver.readers.transport.location import Access, Progress
from variables.model.bundles import Entry
from variables.model.catalog import Catalog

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
