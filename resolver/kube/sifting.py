"""What is kept of the objects of a dump as they pass. Copied CSVs are most of a large one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import msgspec

from resolver.formats.long_lists import Bulk, Sieve
from resolver.input.errors import FieldError
from resolver.input.fields import Json
from resolver.kube import acm, alongside, pruning
from resolver.kube.objects import LABELS, KubeObject
from resolver.kube.resources import CSV, Resources, items_of

Prune = Callable[[Json], Json]


class Sifter:
    """``prune`` applies to each object that plays a part, unless it is a copy."""

    def __init__(self, resources: Resources, prune: Prune) -> None:
        copies = Bulk(("olm.copiedFrom", "reason: Copied"), pruning.OF_A_COPY, _is_copy)
        self.sieve = Sieve(self._shrunk, copies)
        self._resources = resources
        self._prune = prune
        self._shared: dict[bytes, Any] = {}

    def kept(self, obj: KubeObject) -> KubeObject:
        is_copy = obj.ref.kind == CSV.kind and alongside.is_copy(obj)
        return KubeObject(obj.ref, self._trace(obj.data) if is_copy else self._prune(obj.data))

    def _shrunk(self, item: Any) -> Any:
        """An item that is wrong stays as it is, to be reported."""
        if _is_copy(item):
            return self._trace(item)
        with suppress(FieldError):
            if isinstance(item, dict) and item.get("kind") and items_of(item) is None:
                if acm.is_policy(item):
                    return item
                if self._resources.recognise(item):
                    return self._prune(item)
                return self._share({key: item.get(key) for key in ("apiVersion", "kind")})
        return item

    def _trace(self, copy: Json) -> Json:
        """The copies of one CSV differ only in their namespace, so they share the rest."""
        trace = pruning.fitted(copy, pruning.OF_A_COPY)
        metadata = trace.pop("metadata")
        shared = {key: self._share(value) for key, value in trace.items()}
        return shared | {"metadata": {key: self._share(value) for key, value in metadata.items()}}

    def _share(self, value: Any) -> Any:
        return self._shared.setdefault(msgspec.json.encode(value), value)


def without_needless_copies(objects: Iterable[KubeObject]) -> list[KubeObject]:
    """A copy tells nothing where its original is given, and says which namespaces it serves."""
    objects = list(objects)
    csvs = (obj for obj in objects if obj.ref.kind == CSV.kind)
    told = {c.ref for c in csvs if not alongside.is_copy(c) and alongside.targets(c) is not None}

    def is_needless(obj: KubeObject) -> bool:
        is_copy = obj.ref.kind == CSV.kind and alongside.is_copy(obj)
        return is_copy and obj.ref._replace(namespace=alongside.home_of(obj)) in told

    return [obj for obj in objects if not is_needless(obj)]


def _is_copy(item: Any) -> bool:
    """An item of a typed list may have no kind."""
    if isinstance(item, dict) and item.get("kind", CSV.kind) == CSV.kind:
        with suppress(FieldError):
            return ("kind" in item or _says_so(item)) and alongside.is_copy(CSV.identify(item))
    return False


def _says_so(item: Json) -> bool:
    """Other kinds have ``olm.operatorNamespace`` too."""
    return "olm.copiedFrom" in LABELS.or_default(item)
