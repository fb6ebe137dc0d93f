"""The objects that were given, indexed by kind, name and owner. They are never modified."""

from __future__ import annotations

import copy
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, KeysView, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.common.warnings import CodedWarning
from resolver.kube.objects import acm, edits, management, objects
from resolver.kube.objects.cluster_version import UID, require_one_cluster
from resolver.kube.objects.objects import LABELS, KubeObject, anything
from resolver.kube.objects.resources import (
    CLUSTER_VERSION,
    CRD,
    DEPLOYMENT,
    OLM_V1,
    Resource,
    Resources,
    ignored_kind,
    items_of,
)
from variables.model.bundles import Crd
from variables.model.refs import Ref

Objects = Iterable[Mapping[str, Any]]

_OWNERS = anything("metadata", "ownerReferences")


class OwnerReference(NamedTuple):
    ref: Ref
    uid: str


class _Table:
    """The objects of one kind. Inventories that differ in other kinds share it, and its order."""

    def __init__(self, namespaces: dict[str, dict[Ref, KubeObject]]) -> None:
        self.namespaces = namespaces

    def within(self, namespace: str) -> list[KubeObject]:
        found = self.namespaces.get(namespace, {})
        return [found[ref] for ref in sorted(found)]

    @cached_property
    def in_order(self) -> list[KubeObject]:
        return [obj for namespace in sorted(self.namespaces) for obj in self.within(namespace)]

    @cached_property
    def by_name(self) -> dict[str, dict[str, KubeObject]]:
        found = defaultdict[str, dict[str, KubeObject]](dict)
        for obj in self.in_order:
            found[obj.ref.name][obj.ref.namespace] = obj
        return dict(found)


_EMPTY = _Table({})


class Inventory:
    def __init__(self, objects: Objects, resources: Resources) -> None:
        self.resources = resources
        self.differing: set[Ref] = set()
        """The objects that were given more than once, in copies that differ."""
        self.ignored: Counter[str] = Counter()
        """How many objects there were of each kind that plays no part."""
        self.notes: list[CodedWarning] = []
        self._kinds: dict[str, _Table] = {}
        for index, data in enumerate([objects] if isinstance(objects, Mapping) else objects):
            try:
                self._add(data if type(data) is dict else dict(fields.mapping(data)))
            except FieldError as error:
                raise InputError(f"objects[{index}]: {error}") from None

    @property
    def kinds(self) -> KeysView[str]:
        """The kinds that may have objects."""
        return self._kinds.keys()

    def get(self, ref: Ref) -> KubeObject | None:
        found = self._kinds.get(ref.kind, _EMPTY).namespaces.get(ref.namespace)
        return found.get(ref) if found else None

    def __getitem__(self, ref: Ref) -> KubeObject:
        return self._kinds[ref.kind].namespaces[ref.namespace][ref]

    def all(self, resource: Resource) -> list[KubeObject]:
        """The objects of a resource, in order of namespace and name."""
        return list(self._kinds.get(resource.kind, _EMPTY).in_order)

    def within(self, resource: Resource, namespace: str) -> list[KubeObject]:
        """The objects of a resource in one namespace, in order of name."""
        return self._kinds.get(resource.kind, _EMPTY).within(namespace)

    def by_name(self, resource: Resource) -> Mapping[str, Mapping[str, KubeObject]]:
        """The objects of a resource, by name and then by namespace."""
        return self._kinds.get(resource.kind, _EMPTY).by_name

    def objects(self) -> Iterator[KubeObject]:
        return (obj for kind in self.kinds for obj in self.all(self.resources[kind]))

    def by_namespace(self, resource: Resource) -> defaultdict[str, list[KubeObject]]:
        found = defaultdict(list)
        for obj in self.all(resource):
            found[obj.ref.namespace].append(obj)
        return found

    def deployments_of(self, owner: KubeObject) -> list[KubeObject]:
        """The Deployments that name this object as an owner, and not an earlier namesake."""
        owned = self._deployments.get(owner.ref)
        if not owned:
            return []
        uid = UID.of(owner.data)
        found = {obj.ref: obj for obj, named in owned if not (uid and named) or uid == named}
        return list(found.values())

    @cached_property
    def crds(self) -> dict[Crd, KubeObject]:
        return {_crd(obj): obj for obj in self.all(CRD)}

    @cached_property
    def crd_names(self) -> dict[Crd, str]:
        return {crd: obj.ref.name for crd, obj in self.crds.items()}

    def edited(self, changes: Iterable[Edit]) -> Inventory:
        """A copy with the edits applied."""
        edited, copied = self._copy(), set[object]()
        for edit in changes:
            kind, namespace, _ = ref = self.ref_of(edit)
            if kind not in copied:
                edited._kinds[kind] = _Table(dict(self._kinds.get(kind, _EMPTY).namespaces))
            namespaces = edited._kinds[kind].namespaces
            if (kind, namespace) not in copied:
                namespaces[namespace] = dict(namespaces.get(namespace, {}))
            copied.update([kind, (kind, namespace)])
            old = namespaces[namespace].pop(ref, None)
            if edit.op != "delete":
                namespaces[namespace][ref] = KubeObject(
                    ref, edits.merge(old and old.data, edit.patch)
                )
        return edited

    def only(self, refs: Iterable[Ref], among: Iterable[Resource]) -> Inventory:
        """A copy that has, of these resources, only the objects named."""
        narrowed, tables = self._copy(), {resource.kind: _Table({}) for resource in among}
        for ref in refs:
            if ref.kind in tables and (obj := self.get(ref)):
                tables[ref.kind].namespaces.setdefault(ref.namespace, {})[ref] = obj
        kept = {kind: table for kind, table in self._kinds.items() if kind not in tables}
        narrowed._kinds = kept | {kind: table for kind, table in tables.items() if table.namespaces}
        return narrowed

    def ref_of(self, edit: Edit) -> Ref:
        return self.resources[edit.kind].ref(edit.namespace, edit.name)

    def _copy(self) -> Inventory:
        other = copy.copy(self)
        other._kinds = dict(self._kinds)
        other._deployments = self._deployments  # no trial has an edit of a Deployment or a CRD
        other.crds, other.crd_names = self.crds, self.crd_names
        return other

    def _add(self, data: Json) -> None:
        obj = self.resources.recognise(data)
        if obj is None:
            items = items_of(data)
            if items is None:
                self.ignored[ignored_kind(data, self.resources)] += 1
            for item in items or ():
                self._add(item)
            for one in acm.content_of(data) if acm.is_policy(data) else ():
                if isinstance(one, acm.Enclosed):
                    self._add(one.data)
                else:
                    self.notes.append(one.warning)
            return
        table = self._kinds.get(obj.ref.kind) or self._kinds.setdefault(obj.ref.kind, _Table({}))
        objects = table.namespaces.setdefault(obj.ref.namespace, {})
        known = objects.setdefault(obj.ref, obj)
        if obj.ref.kind == CLUSTER_VERSION.kind:
            require_one_cluster((one, "") for one in (*objects.values(), obj))
        if known is not obj and known != obj:
            require_one_cluster([(known, ""), (obj, "")])
            objects[obj.ref] = self._one_of(*sorted((known, obj), key=_freshness))

    def _one_of(self, staler: KubeObject, fresher: KubeObject) -> KubeObject:
        """Keep the fresher copy. A live object that complies with its policy does not differ."""
        source, spec = management.WRITTEN_IN.or_default(staler.data), fresher.data.get("spec")
        if not source or edits.merge(spec, staler.data.get("spec")) != spec:
            self.differing.add(fresher.ref)
        notes = management.notes_from_policy(staler.data) if source else {}
        return KubeObject(fresher.ref, notes | fresher.data)

    @cached_property
    def _deployments(self) -> dict[Ref, list[tuple[KubeObject, str]]]:
        owned = defaultdict(list)
        for obj in self.all(DEPLOYMENT):
            for owner in owners_of(obj.data, obj.ref.namespace, self.resources):
                owned[owner.ref].append((obj, owner.uid))
        return owned


def owners_of(data: Json, namespace: str, resources: Resources) -> Iterator[OwnerReference]:
    """The owners of an object that are of a known kind."""
    labels = LABELS.or_default(data)
    # Under OLM v1's Boxcutter runtime, only labels lead from a Deployment to its ClusterExtension.
    if labelled := resources.get(str(labels.get(f"{OLM_V1}/owner-kind"))):
        yield OwnerReference(labelled.ref(namespace, str(labels.get(f"{OLM_V1}/owner-name"))), "")
    owners = _OWNERS.of(data)
    if not isinstance(owners, list):
        return
    for owner in owners:
        resource = resources.get(str(owner.get("kind"))) if isinstance(owner, dict) else None
        group = resource and str(owner.get("apiVersion", resource.group)).split("/")[0]
        if resource and group == resource.group:
            ref = resource.ref(namespace, str(owner.get("name")))
            yield OwnerReference(ref, str(owner.get("uid") or ""))


def _freshness(obj: KubeObject) -> tuple[int, str, bool, int, str]:
    """A resourceVersion is compared as a number, however many digits it has."""
    version = str(obj.data["metadata"].get("resourceVersion"))
    digits = version.lstrip("0") if version.isdecimal() else ""
    text = json.dumps(obj.data, sort_keys=True, default=str)
    return len(digits), digits, "status" in obj.data, len(text), text


STORED_VERSIONS = objects.texts("status", "storedVersions")

_CRD_GROUP = objects.text("spec", "group")
_CRD_KIND = objects.text("spec", "names", "kind")


def crds_installed_for(inventory: Inventory, owner: Ref) -> tuple[Crd, ...]:
    """The CRDs that OLM v1 has installed for a request."""
    return tuple(
        _crd(obj)
        for obj in inventory.all(CRD)
        if any(one.ref == owner for one in owners_of(obj.data, "", inventory.resources))
    )


def _crd(obj: KubeObject) -> Crd:
    return Crd(_CRD_GROUP.or_default(obj.data), _CRD_KIND.or_default(obj.data))
