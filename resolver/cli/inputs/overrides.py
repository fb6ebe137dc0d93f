"""What the command line changes about the objects, for one run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.common.warnings import NoSuchNamespace
from resolver.explain.report.focus import names_of, package_of_bundle
from resolver.kube.kinds import subscription
from resolver.kube.kinds.context import Context, Invocation
from resolver.kube.kinds.registry import KINDS, MEMBER_RESOURCES, RESOURCES, context_of, read
from resolver.kube.objects import edits
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import (
    CSV,
    DEFAULT_NAMESPACE,
    INSTALL_PLAN,
    NAMESPACE,
    OPERATOR_GROUP,
    Resource,
)
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref


class Overrides:
    def __init__(
        self,
        catalogs: Sequence[Catalog],
        objects: list[Json],
        options: Options,
        namespace: str | None,
    ) -> None:
        self.catalogs = catalogs
        self.misses: Mapping[Ref, Miss] = {}
        self._options = options
        self._namespace = namespace
        self._invented: set[Ref] = set()
        self._pinned: set[Ref] = set()
        self._forced: set[Ref] = set()
        self._given = [identify(data, namespace) for data in objects]
        self._objects = list(filter(self._is_in_view, self._given))

    def context(self, invocation: Invocation) -> Context:
        """The input of the run, with the changes made so far."""
        others = [obj for obj in self._given if not self._is_in_view(obj)]
        invocation = invocation._replace(
            misses=self.misses,
            invented=self._invented,
            pinned=self._pinned,
            forced=self._forced,
            other_csvs=[obj for obj in others if obj.ref.kind == CSV.kind],
            other_subscriptions=[obj for obj in others if obj.ref.kind == SUBSCRIPTION.kind],
        )
        objects = [obj.data for obj in self._objects]
        return context_of(self.catalogs, objects, self._options, invocation)

    def unknown_namespace(self) -> Iterator[NoSuchNamespace]:
        known = {r.name if r.kind == NAMESPACE.kind else r.namespace for r, _ in self._given} - {""}
        if self._namespace and self._namespace not in known:
            yield NoSuchNamespace(self._namespace, sorted(known))

    def subscribe(self, text: str) -> None:
        """Add a Subscription for PKG[@RANGE], unless there is one to that package."""
        package, versions = split_package(text)
        found = [self._objects[index].ref for index in self._named(package)]
        refs = [ref for ref in found if ref.kind == SUBSCRIPTION.kind] or [self._invent(package)]
        self._settle(package, refs, versions)

    def look_at(self, text: str) -> None:
        """As ``subscribe``, but nothing is added if a package, request or CSV has that name."""
        name, versions = split_package(text)
        context = self.context(Invocation())
        members = [member for scope in read(context).scopes for member in scope.members]
        package = package_of_bundle(context, name)
        found = (
            [member for member in members if member.package == name]
            or [member for member in members if name in names_of(member)]
            or [member for member in members if member.package == package]
        )
        refs = [member.ref for member in found if not versions or member.ref.kind in KINDS]
        self._settle(name, refs or [self._invent(package)], versions)

    def apply(self, pins: Sequence[tuple[str, str]], forces: Sequence[str]) -> None:
        for package, versions in pins:
            for index in self._requests("--pin", package):
                self._set_range(index, package, versions)
        for package in forces:
            inventory = self.context(Invocation()).inventory
            for index in self._requests("--force", package):
                obj = self._objects[index]
                self._edit(index, KINDS[obj.ref.kind].set_force(inventory, obj))
                self._forced.add(obj.ref)

    def set_channels(self, channels: Sequence[tuple[str, str]]) -> None:
        for package, name in channels:
            for index in self._requests("--channel", package):
                kind = self._objects[index].ref.kind
                change = KINDS[kind].set_channel(name)
                if change is None:
                    raise InputError(
                        f"--channel {package}: a {kind} cannot have the channel {name}"
                    )
                self._edit(index, change)

    def namespaces_for(self, texts: Sequence[str]) -> list[str]:
        """Where Subscriptions for these PKG[@RANGE] might be added."""
        if all(self._named(split_package(text)[0]) for text in texts):
            return []
        return (
            [self._namespace]
            if self._namespace
            else self._namespaces_in_use() or [DEFAULT_NAMESPACE]
        )

    def _is_in_view(self, obj: KubeObject) -> bool:
        """With -n, the evidence of other namespaces stays. What would be reported on goes."""
        is_reported = RESOURCES[obj.ref.kind] in (*MEMBER_RESOURCES, INSTALL_PLAN)
        return not (self._namespace and is_reported) or obj.ref.namespace == self._namespace

    def _settle(self, name: str, refs: Sequence[Ref], versions: str) -> None:
        _only_namespace(name, sorted({ref.namespace for ref in refs} - {""}))
        for index, obj in enumerate(self._objects):
            if versions and obj.ref in refs:
                self._set_range(index, name, versions)

    def _invent(self, package: str) -> Ref:
        if not self.catalogs:
            tried = "".join(f". Tried: {'; '.join(miss.tried)}" for miss in self.misses.values())
            raise InputError(f"{package} needs a catalog to come from; give one with -c{tried}")
        namespace = self._namespace or _only_namespace(package, self._namespaces_in_use())
        context = self.context(Invocation())
        visible = [catalog for catalog, _ in context.catalogs.visible(namespace)] or self.catalogs
        source = next((c for c in visible if package in c.packages), visible[0]).name
        new = subscription.new_subscription(context, namespace, package, source)
        while context.inventory.get(new.ref):
            new = identify(edits.merge(new.data, {"metadata": {"name": f"{new.ref.name}-new"}}))
        self._objects.append(new)
        self._invented.add(new.ref)
        return new.ref

    def _set_range(self, index: int, package: str, versions: str) -> None:
        ref = self._objects[index].ref
        change = KINDS[ref.kind].set_range(versions)
        if change is None:
            raise InputError(f"--pin {package}: a {ref.kind} has no version range")
        self._edit(index, change)
        self._pinned.add(ref)

    def _edit(self, index: int, change: Json) -> None:
        ref, data = self._objects[index]
        self._objects[index] = KubeObject(ref, edits.merge(data, change))

    def _names(self) -> dict[int, str]:
        """What each request is called here, by its place among the objects."""
        requests = ((i, obj) for i, obj in enumerate(self._objects) if obj.ref.kind in KINDS)
        return {index: KINDS[obj.ref.kind].name_of(obj) for index, obj in requests}

    def _named(self, package: str) -> list[int]:
        return [index for index, name in self._names().items() if name == package]

    def _requests(self, flag: str, package: str) -> list[int]:
        if found := self._named(package):
            return found
        hint = did_you_mean(near_misses(package, set(self._names().values()) - {""}))
        raise InputError(f"{flag} {package}: no request asks for that package{hint}")

    def _namespaces_in_use(self) -> list[str]:
        return self._namespaces_of(SUBSCRIPTION) or self._namespaces_of(CSV, OPERATOR_GROUP)

    def _namespaces_of(self, *resources: Resource) -> list[str]:
        kinds = {resource.kind for resource in resources}
        return sorted({obj.ref.namespace for obj in self._objects if obj.ref.kind in kinds})


def split_package(text: str) -> tuple[str, str]:
    package, at, versions = text.partition("@")
    if not package or (at and not versions):
        raise InputError(f"{text!r} is not PKG or PKG@RANGE")
    return package, versions


def _only_namespace(name: str, namespaces: Sequence[str]) -> str:
    if len(namespaces) > 1:
        raise InputError(f"choose a namespace for {name} with -n: {join_names(namespaces, 'or')}")
    return namespaces[0] if namespaces else DEFAULT_NAMESPACE


def identify(data: Json, namespace: str | None = None) -> KubeObject:
    """As with kubectl, an object without a namespace is in the one that -n names."""
    resource = RESOURCES[data["kind"]]
    if namespace and resource.namespaced and not data["metadata"].get("namespace"):
        data = edits.merge(data, {"metadata": {"namespace": namespace}})
    return resource.identify(data)
