"""The edits that take requests through a plan. Each is relative to those before it."""

from __future__ import annotations

from functools import reduce

from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.objects import KubeObject
from variables.model.refs import Ref
from variables.model.requests import Request


class RequestEdits:
    """Each method says what a request has to be set to. ``take`` gives what that has changed."""

    def __init__(self, context: Context) -> None:
        self._inventory = context.inventory
        self._created: dict[Ref, KubeObject] = {}
        self._settings: dict[tuple[Ref, str], object] = {}
        self._pending: dict[Ref, list[Json]] = {}

    def create(self, ref: Ref, obj: KubeObject, channel: str) -> Edit:
        """For a dependency, which ``ref`` stands for from then on."""
        self._created[ref] = obj
        self._settings[ref, "channels"] = (channel,)
        return edits.create(obj)

    def follow(self, request: Request, channels: tuple[str, ...]) -> bool:
        """Whether that is a change."""
        is_new = self._changes(request, "channels", request.candidates.channels, channels)
        if is_new and (obj := self._object(request)):
            self._add(request, KINDS[obj.ref.kind].set_channel(channels[0]))
        return is_new

    def pin(self, request: Request, version: str | None) -> None:
        """None gives the request its own range back."""
        if version is None and not self.is_pinned(request):
            return
        obj, own = self._object(request), None if request.range is None else str(request.range)
        is_obeyed = obj and KINDS[obj.ref.kind].reads_annotations(obj)
        if obj and is_obeyed and self._changes(request, "range", own, version or own):
            self._add(request, KINDS[obj.ref.kind].set_range(version or own))

    def is_pinned(self, request: Request) -> bool:
        return (request.ref, "range") in self._settings

    def ref_of(self, request: Request) -> Ref | None:
        """The reference to its object. None for a dependency that has no Subscription yet."""
        return obj.ref if (obj := self._object(request)) else None

    def use_source(self, request: Request, name: str) -> None:
        obj = self._object(request)
        field = KINDS[obj.ref.kind].source if obj else None
        if obj and field and self._changes(request, "source", field.or_default(obj.data), name):
            self._add(request, field.patch(name))

    def set(self, request: Request, change: Json) -> None:
        self._add(request, change)

    def take(self) -> list[Edit]:
        pending, self._pending = self._pending, {}
        objects = (self._created.get(ref) or self._inventory[ref] for ref in pending)
        return [
            edits.patch(obj, reduce(edits.combined, changes))
            for obj, changes in zip(objects, pending.values(), strict=True)
        ]

    def _object(self, request: Request) -> KubeObject | None:
        return self._created.get(request.ref) or self._inventory.get(request.ref)

    def _changes(self, request: Request, setting: str, first: object, wanted: object) -> bool:
        before = self._settings.get((request.ref, setting), first)
        self._settings[request.ref, setting] = wanted
        return before != wanted

    def _add(self, request: Request, change: Json | None) -> None:
        if change:
            self._pending.setdefault(request.ref, []).append(change)
