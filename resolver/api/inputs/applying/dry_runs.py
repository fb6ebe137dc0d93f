"""Asking the API server what an apply would make of an object. Nothing is stored."""

from __future__ import annotations

import re
from collections.abc import Iterator
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from resolver.api.inputs.applying.sources import Manifest
from resolver.common.fields import Json
from resolver.common.phrases import clip
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import appliers, pruning
from resolver.kube.objects.appliers import Applier
from resolver.kube.objects.management import NOTES
from resolver.kube.objects.resources import CRD, NAMESPACE

if TYPE_CHECKING:
    from resolver.kube.client.client import Client

_MAPS = ("labels", "annotations")
_NO_NAMESPACE = re.compile(r'namespaces "[^"]+" not found')
_NO_DRY_RUN = re.compile(r"does not support dry.run")
_VALUES = re.compile(
    r"""Invalid value: (?:"(?:[^"\\]|\\.)*"|\{.*\}|map\[.*\]|[^:]*): |, got .*""", re.DOTALL
)
_FIELD = re.compile(r"\b(?:spec|metadata)(?:\.[A-Za-z]\w*)+")
_UNLIKE_A_WORD = 12
"""A piece of a value of this length is left out even where it is part of a longer word."""


class ServerRefusal(Exception):
    """The server's words, without the values that they quote."""

    def __init__(self, said: str, objects: list[Json]) -> None:
        text = _VALUES.sub("", said.rpartition("strict decoding error: ")[2])
        field = _FIELD.search(text)
        self.path = tuple(field[0].split(".")) if field else ()
        """The first field that the server names."""
        pieces = {
            piece for data in objects for secret in _secrets(data) for piece in secret.split()
        }
        for piece in sorted((one for one in pieces if len(one) > 3), key=len, reverse=True):
            pattern = re.escape(piece)
            pattern = pattern if len(piece) >= _UNLIKE_A_WORD else rf"(?<![\w.]){pattern}(?!\w)"
            text = re.sub(pattern, "(left out)", text)
        super().__init__(clip(" ".join(text.split()), 400).removesuffix("."))


class DryRuns:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.absent_namespaces: set[str] = set()
        self._forbidden: set[tuple[str, str, str]] = set()

    def of(self, manifest: Manifest, live: Json | None, applier: Applier) -> Json | None:
        """The object afterwards. None if the server cannot be asked. Raises ServerRefusal.

        A namespace that does not exist yet is no fault, because the same apply may create it.
        Nor is an object that exists although it was not listed, as happens with ``-n``.
        """
        from resolver.kube.client.api_server import ApiError

        ref, resource = manifest.ref, RESOURCES[manifest.ref.kind]
        right = ("patch" if live else "create", resource.qualified_name, ref.namespace)
        if resource in (CRD, NAMESPACE) or right in self._forbidden:
            return None
        body = appliers.written(manifest.data)
        if live and not applier.manager:
            body = appliers.client_side_patch(manifest.data, applier)
        try:
            answer = self._client.dry_run(resource, ref, body, applier.manager, is_new=not live)
        except ApiError as error:
            if error.status in (None, HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS):
                raise
            if error.status == HTTPStatus.FORBIDDEN and not self._client.is_allowed(*right):
                self._forbidden.add(right)
                return None
            if _NO_NAMESPACE.search(said := error.said):
                self.absent_namespaces.add(ref.namespace)
                return None
            if error.status == HTTPStatus.CONFLICT or _NO_DRY_RUN.search(said):
                return None
            if error.status == HTTPStatus.NOT_FOUND:
                said = f"it has no {ref.kind} of {body['apiVersion']}"
            raise ServerRefusal(said, [manifest.data, *filter(None, [live])]) from None
        stored = appliers.written(answer)
        metadata = {k: v for k, v in (live or {}).get("metadata", {}).items() if k not in _MAPS}
        rest = {key: value for key, value in (live or {}).items() if key in ("status", NOTES)}
        return stored | rest | {"metadata": metadata | stored["metadata"]}


def _secrets(data: Json) -> Iterator[str]:
    """The values that no command or snapshot would show."""

    def hidden(value: Any, shown: Any) -> Iterator[str]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield from hidden(item, shown.get(key) if isinstance(shown, dict) else None)
        elif isinstance(value, list):
            yield from (s for item in value if value != shown for s in hidden(item, None))
        elif value != shown:
            yield str(value)

    return hidden(data, pruning.masked(data, RESOURCES[data["kind"]]))
