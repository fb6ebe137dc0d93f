"""The controller's catalogs, which are loaded again when their content changes."""

from __future__ import annotations

import logging
import threading
from collections.abc import Sequence
from typing import Protocol

from resolver.explain.phrases import escape_controls
from resolver.formats.blobs import blobs_of
from resolver.formats.catalogs import Origin
from resolver.input.errors import InputError
from resolver.input.fields import Json
from resolver.input.options import Options
from resolver.kinds.context import Context
from resolver.kinds.registry import context_of
from resolver.kube.catalog_objects import checked
from resolver.kube.objects import KubeObject
from resolver.origins.fetching import Fetched, fetch, wanted_sources
from resolver.origins.routes import Routes, content_version
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref

_log = logging.getLogger("resolver.controller")


class Catalogs(Protocol):
    def current(self, objects: Sequence[Json], options: Options) -> Fetched: ...

    def refresh(self) -> bool:
        """Whether any has changed. One that fails to load stays as it was, and that is logged."""


class WatchedCatalog:
    def __init__(self, origin: Origin) -> None:
        self._fingerprint = origin.fingerprint()
        self.origin = origin
        self.catalog = origin.load()

    def refresh(self) -> bool:
        """Whether the catalog has changed. After an InputError, the last good one is kept."""
        fingerprint = self.origin.fingerprint()
        if fingerprint is not None and fingerprint == self._fingerprint:
            return False
        old, self.catalog, self._fingerprint = self.catalog, self.origin.load(), fingerprint
        return list(blobs_of(old)) != list(blobs_of(self.catalog))


class NamedCatalogs:
    """Those that ``-c`` names."""

    def __init__(self, origins: Sequence[Origin]) -> None:
        self._watched = list(map(WatchedCatalog, origins))
        checked(watched.catalog for watched in self._watched)

    def current(self, objects: Sequence[Json], options: Options) -> Fetched:
        return Fetched([watched.catalog for watched in self._watched], {})

    def refresh(self) -> bool:
        has_changed = False
        for watched in self._watched:
            try:
                if watched.refresh():
                    _log_reload(watched.catalog.name)
                    has_changed = True
            except InputError as error:
                _log_failure(watched.catalog.name, str(error))
        return has_changed


class FollowedCatalogs:
    """The cluster's own. One is fetched before the first decision that needs it."""

    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._lock = threading.Lock()
        self._context: Context | None = None
        self._versions: dict[Ref, object] = {}
        self._watched: dict[Ref, WatchedCatalog] = {}
        self._catalogs: dict[Ref, Catalog] = {}
        self._misses: dict[Ref, Miss] = {}

    def current(self, objects: Sequence[Json], options: Options) -> Fetched:
        self._context = context = context_of([], objects, options | {"timeout": None})
        wanted = {obj.ref: obj for obj in wanted_sources(context)}
        for ref, obj in wanted.items():
            if self._versions.get(ref) != content_version(obj):
                self._fetch(context, obj)
        with self._lock:
            for known in (self._versions, self._watched, self._catalogs, self._misses):
                for ref in known.keys() - wanted.keys():
                    del known[ref]
            return Fetched(list(self._catalogs.values()), dict(self._misses))

    def refresh(self) -> bool:
        context = self._context
        if context is None:
            return False
        changes = [self._fetch(context, obj) for obj in wanted_sources(context)]
        return any(changes)

    def _fetch(self, context: Context, obj: KubeObject) -> bool:
        ref, known = obj.ref, self._watched.get(obj.ref)
        before = known.catalog if known else None
        loaded: list[WatchedCatalog] = []

        def load(origin: Origin, name: str) -> Catalog:
            if known and known.origin.place == origin.place:
                known.origin = origin
                known.refresh()
                loaded.append(known)
            else:
                loaded.append(WatchedCatalog(origin))
            return loaded[-1].catalog

        fetched = fetch(context, [obj], self._routes, load)
        with self._lock:
            self._versions[ref] = content_version(obj)
            if not fetched.catalogs:
                if known:
                    _log_failure(ref.name, "; ".join(fetched.misses[ref].tried))
                else:
                    self._misses[ref] = fetched.misses[ref]
                return False
            self._misses.pop(ref, None)
            self._watched[ref] = loaded[-1]
            if loaded[-1].catalog is before:
                return False
            self._catalogs[ref] = fetched.catalogs[0]
        if before is None or list(blobs_of(before)) != list(blobs_of(loaded[-1].catalog)):
            _log_reload(ref.name, "reloaded" if before else "loaded")
        return True


def _log_reload(name: str, verb: str = "reloaded") -> None:
    _log.info("catalog %s was %s", escape_controls(name), verb)


def _log_failure(name: str, cause: str) -> None:
    _log.error(
        "%s", escape_controls(f"catalog {name} failed to load; keeping the last good one: {cause}")
    )
