"""What the command line changes about the objects, for one run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.explain.phrases import did_you_mean, join_names, near_misses
from resolver.input.errors import InputError
from resolver.input.fields import Json
from resolver.input.options import Options
from resolver.kinds import subscription
from resolver.kinds.registry import KINDS, MEMBER_RESOURCES, RESOURCES, context_of
from resolver.kube import edits
from resolver.kube.inventory import Inventory
from resolver.kube.objects import KubeObject
from resolver.kube.resources import CSV, DEFAULT_NAMESPACE, OPERATOR_GROUP, Resource
from variables.model.catalog import Catalog
from variables.model.refs import Ref


class Overrides:
    def __init__(self, objects: list[Json], namespace: str | None) -> None:
        self.invented: set[Ref] = set()
        self._objects = list(map(_identify, _within(objects, namespace) if namespace else objects))
        used = self._namespaces_of(subscription.RESOURCE) or self._namespaces_of(
            CSV, OPERATOR_GROUP
        )
        self._namespaces = [namespace] if namespace else used or [DEFAULT_NAMESPACE]

    @property
    def objects(self) -> list[Json]:
        return [obj.data for obj in self._objects]

    def subscribe(self, text: str, catalogs: Sequence[Catalog], options: Options) -> None:
        """Add a Subscription for PKG[@RANGE], unless the namespace has one to that package."""
        package, at, versions = text.partition("@")
        if not package or (at and not versions):
            raise InputError(f"{text!r} is not PKG or PKG@RANGE")
        if not catalogs:
            raise InputError(f"{package} needs a catalog to come from; give one with -c")
        if len(self._namespaces) > 1:
            names = join_names(self._namespaces, "or")
            raise InputError(f"choose a namespace for {package} with -n: {names}")
        if not self._subscriptions_to(package):
            self._invent(package, self._namespaces[0], catalogs, options)
        if versions:
            for index in self._subscriptions_to(package):
                self._set_range(index, package, versions)

    def pin(self, package: str, versions: str) -> None:
        for index in self._requests("--pin", package):
            self._set_range(index, package, versions)

    def force(self, package: str) -> None:
        inventory = Inventory(self.objects, RESOURCES)
        for index in self._requests("--force", package):
            obj = self._objects[index]
            self._edit(index, KINDS[obj.ref.kind].set_force(inventory, obj))

    def _invent(
        self, package: str, namespace: str, catalogs: Sequence[Catalog], options: Options
    ) -> None:
        context = context_of(catalogs, self.objects, options)
        visible = [catalog for catalog, _ in context.catalogs.visible(namespace)] or catalogs
        source = next((c for c in visible if package in c.packages), visible[0]).name
        new = subscription.new_subscription(context, namespace, package, source)
        while context.inventory.get(new.ref):
            new = _identify(edits.merge(new.data, {"metadata": {"name": f"{new.ref.name}-new"}}))
        self._objects.append(new)
        self.invented.add(new.ref)

    def _set_range(self, index: int, package: str, versions: str) -> None:
        kind = self._objects[index].ref.kind
        change = KINDS[kind].set_range(versions)
        if change is None:
            raise InputError(f"--pin {package}: a {kind} has no version range")
        self._edit(index, change)

    def _edit(self, index: int, change: Json) -> None:
        ref, data = self._objects[index]
        self._objects[index] = KubeObject(ref, edits.merge(data, change))

    def _names(self) -> dict[int, str]:
        """What each request is called here, by its place among the objects."""
        requests = ((i, obj) for i, obj in enumerate(self._objects) if obj.ref.kind in KINDS)
        return {index: KINDS[obj.ref.kind].name_of(obj) for index, obj in requests}

    def _requests(self, flag: str, package: str) -> list[int]:
        names = self._names()
        if found := [index for index, name in names.items() if name == package]:
            return found
        hint = did_you_mean(near_misses(package, set(names.values()) - {""}))
        raise InputError(f"{flag} {package}: no request asks for that package{hint}")

    def _subscriptions_to(self, package: str) -> list[int]:
        named = (index for index, name in self._names().items() if name == package)
        return [i for i in named if self._objects[i].ref.kind == subscription.RESOURCE.kind]

    def _namespaces_of(self, *resources: Resource) -> list[str]:
        kinds = {resource.kind for resource in resources}
        return sorted({obj.ref.namespace for obj in self._objects if obj.ref.kind in kinds})


def _within(objects: list[Json], namespace: str) -> Iterator[Json]:
    """Leave out the members of other scopes. As with kubectl, no namespace means this one."""
    for data in objects:
        resource = RESOURCES[data["kind"]]
        if resource.namespaced and not data["metadata"].get("namespace"):
            yield edits.merge(data, {"metadata": {"namespace": namespace}})
        elif resource not in MEMBER_RESOURCES or _identify(data).ref.namespace == namespace:
            yield data


def _identify(data: Json) -> KubeObject:
    return RESOURCES[data["kind"]].identify(data)
