"""The objects that were given, indexed by kind and name. They are never modified."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

from resolver import fields
from resolver.errors import FieldError, InputError
from resolver.fields import Json
from resolver.kinds import registry
from variables.requests import Ref


class Inventory:
    def __init__(self, objects: Iterable[Mapping[str, Any]] = ()) -> None:
        self.warnings: set[str] = set()
        self._kinds: dict[str, dict[Ref, Json]] = {name: {} for name in registry.KINDS}
        for index, obj in enumerate([objects] if isinstance(objects, Mapping) else objects):
            try:
                self._add(obj if type(obj) is dict else dict(fields.mapping(obj)))
            except FieldError as error:
                raise InputError(f"objects[{index}]: {error}") from None

    def get(self, ref: Ref) -> Json | None:
        return self._kinds[ref.kind].get(ref)

    def __getitem__(self, ref: Ref) -> Json:
        return self._kinds[ref.kind][ref]

    def all(self, kind: str) -> list[tuple[Ref, Json]]:
        """In order of namespace and name."""
        found = self._kinds[kind]
        return [(ref, found[ref]) for ref in sorted(found)] if found else []

    def by_namespace(self, kind: str) -> dict[str, list[tuple[Ref, Json]]]:
        found = defaultdict(list)
        for ref, obj in self.all(kind):
            found[ref.namespace].append((ref, obj))
        return found

    def deployments_of(self, owner: Ref) -> list[tuple[Ref, Json]]:
        """The Deployments whose ownerReferences name this object, and not an earlier namesake."""
        uid = (self.get(owner) or {}).get("metadata", {}).get("uid")
        owned = self._deployments.get(owner, ())
        return [(ref, obj) for ref, obj, wanted in owned if not (uid and wanted) or uid == wanted]

    def edited(self, changes: Mapping[Ref, Json | None], only: Collection[Ref] | None) -> Inventory:
        """A copy with objects replaced or deleted, and ``only`` some of its requests and CSVs."""
        copy = Inventory()
        copy._kinds = dict(self._kinds)
        copy._deployments = self._deployments
        if only is not None:
            for kind in (*registry.REQUEST_KINDS, registry.CSV):
                found = self._kinds[kind]
                copy._kinds[kind] = {ref: found[ref] for ref in only if ref in found}
        for ref, obj in changes.items():
            others = {other: o for other, o in copy._kinds[ref.kind].items() if other != ref}
            copy._kinds[ref.kind] = others if obj is None else others | {ref: obj}
        return copy

    def _add(self, obj: Json) -> None:
        kind = registry.kind_of(obj)
        if kind is None:
            for item in registry.items_of(obj) or ():
                self._add(item)
            return
        ref = registry.identify(obj, kind)
        known = self._kinds[kind.name].setdefault(ref, obj)
        if known is not obj and known != obj:
            self._kinds[kind.name][ref] = max(known, obj, key=_freshness)
            self.warnings.add(
                f"{ref} was given in differing copies; the one with the highest resourceVersion, "
                "or else the fullest, was used."
            )

    @cached_property
    def _deployments(self) -> dict[Ref, list[tuple[Ref, Json, Any]]]:
        owned = defaultdict(list)
        for ref, obj in self.all("Deployment"):
            for owner, uid in owners_of(obj, ref.namespace):
                owned[owner].append((ref, obj, uid))
        return owned


def labels_of(obj: Json) -> Json:
    """Labels of the wrong shape count as none."""
    labels = obj["metadata"].get("labels")
    return labels if isinstance(labels, dict) else {}


def owners_of(obj: Json, namespace: str) -> Iterable[tuple[Ref, Any]]:
    """Those of an object's owners that are of a known kind, each with its uid."""
    owners = obj["metadata"].get("ownerReferences")
    for owner in owners if isinstance(owners, list) else ():
        kind = registry.KINDS.get(str(owner.get("kind"))) if isinstance(owner, dict) else None
        if kind and str(owner.get("apiVersion", kind.group)).partition("/")[0] == kind.group:
            ref = Ref(kind.name, namespace if kind.namespaced else "", str(owner.get("name")))
            yield ref, owner.get("uid")


def _freshness(obj: Json) -> tuple[int, bool, int, str]:
    version = str(obj["metadata"].get("resourceVersion"))
    text = json.dumps(obj, sort_keys=True, default=str)
    return int(version) if version.isdecimal() else 0, "status" in obj, len(text), text
