"""What the command line changes about the objects, for one run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver import edits, fields
from resolver.errors import FieldError, InputError
from resolver.explain.phrases import did_you_mean, listed, near_misses
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.catalog_objects import CatalogObjects
from resolver.kinds.inventory import Inventory
from resolver.options import Settings
from resolver.request_fields import LAYOUTS, subscription
from variables.catalog import Catalog
from variables.requests import Ref

_SUBJECTS = (*registry.REQUEST_KINDS, registry.CSV)


class Overrides:
    def __init__(self, objects: list[Json], namespace: str | None) -> None:
        self.objects = list(_within(objects, namespace)) if namespace else objects
        self.invented: set[Ref] = set()
        used = {_ref(obj).namespace for obj in self.objects if obj["kind"] == registry.SUBSCRIPTION}
        used = used or {
            _ref(obj).namespace
            for obj in self.objects
            if obj["kind"] in (registry.CSV, "OperatorGroup")
        }
        self._namespaces = (
            [namespace] if namespace else sorted(used) or [registry.DEFAULT_NAMESPACE]
        )

    def subscribe(self, text: str, catalogs: Sequence[Catalog], settings: Settings) -> None:
        """Add a Subscription for PKG[@RANGE], unless the namespace has one to that package."""
        package, at, versions = text.partition("@")
        if not package or (at and not versions):
            raise InputError(f"{text!r} is not PKG or PKG@RANGE")
        if not catalogs:
            raise InputError(f"{package} needs a catalog to come from; give one with -c")
        if len(self._namespaces) > 1:
            raise InputError(
                f"choose a namespace for {package} with -n: {listed(self._namespaces, 'or')}"
            )
        namespace = self._namespaces[0]
        if not any(
            o["kind"] == registry.SUBSCRIPTION and _package(o) == package for o in self.objects
        ):
            known = CatalogObjects(catalogs, Inventory(self.objects), settings.global_namespaces)
            visible = [source.catalog for source in known.visible(namespace)] or catalogs
            source = next((c for c in visible if package in c.packages), visible[0]).name
            home = known.home_of(source, namespace) or settings.global_namespaces[0]
            new, taken = (
                subscription(namespace, package, source, home),
                set(map(_ref, self.objects)),
            )
            while _ref(new) in taken:
                new["metadata"]["name"] += "-new"
            self.objects.append(new)
            self.invented.add(_ref(new))
        if versions:
            self.pin(package, versions, registry.SUBSCRIPTION)

    def pin(self, package: str, versions: str, only: str | None = None) -> None:
        for index in self._requests("--pin", package):
            kind = self.objects[index]["kind"]
            if kind not in LAYOUTS or not LAYOUTS[kind].range:
                raise InputError(f"--pin {package}: a {kind} has no version range")
            if only in (None, kind):
                self.objects[index] = edits.merge(
                    self.objects[index], LAYOUTS[kind].set_range(versions)
                )

    def force(self, package: str) -> None:
        for index in self._requests("--force", package):
            obj = self.objects[index]
            change = (
                LAYOUTS[obj["kind"]].set_force() if obj["kind"] in LAYOUTS else _force_os_image(obj)
            )
            self.objects[index] = edits.merge(obj, change)

    def _requests(self, flag: str, package: str) -> list[int]:
        """The requests for a package. Kinds that name no package go by their own name."""
        packages = {index: _package(obj) for index, obj in enumerate(self.objects)}
        if found := [index for index, name in packages.items() if name == package]:
            return found
        similar = near_misses(package, filter(None, packages.values()))
        hint = did_you_mean(similar)
        raise InputError(f"{flag} {package}: no request asks for that package{hint}")


def _within(objects: list[Json], namespace: str) -> Iterator[Json]:
    """Leave out the requests of other scopes. As with kubectl, no namespace means this one."""
    for obj in objects:
        if registry.KINDS[obj["kind"]].namespaced and not obj["metadata"].get("namespace"):
            yield edits.merge(obj, {"metadata": {"namespace": namespace}})
        elif obj["kind"] not in _SUBJECTS or _ref(obj).namespace == namespace:
            yield obj


def _ref(obj: Json) -> Ref:
    return registry.identify(obj, registry.KINDS[obj["kind"]])


def _package(obj: Json) -> str:
    kind = obj["kind"]
    try:
        if kind in LAYOUTS and LAYOUTS[kind].package:
            return fields.text(obj, *LAYOUTS[kind].package)
        is_request = kind == registry.OS_IMAGE or (
            kind in LAYOUTS and fields.get(obj, "spec", "selector") is not None
        )
    except FieldError:
        return ""
    return _ref(obj).name if is_request else ""


def _force_os_image(obj: Json) -> Json:
    path = ("spec", "upgradeContainer", "envs")
    try:
        envs = fields.items(obj, *path)
    except FieldError:
        envs = []
    return edits.nested(path, [*envs, {"name": "FORCE", "value": "true"}])
