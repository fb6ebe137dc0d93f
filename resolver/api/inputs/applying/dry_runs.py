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
_NO_ANSWER = re.compile(r'namespaces "[^"]+" not found|does not support dry.run')
_VALUES = re.compile(r"""Invalid value: (?:"(?:[^"\\]|\\.)*"|\{.*\}|map\[.*\]|[^:]*): |, got .*""")
_FIELD = re.compile(r"\b(?:spec|metadata)(?:\.[A-Za-z]\w*)+")


class Refused(Exception):
    """The server's words, without the values that they quote."""

    def __init__(self, said: str, objects: list[Json]) -> None:
        text = _VALUES.sub("", said.rpartition("strict decoding error: ")[2])
        for secret in sorted({s for data in objects for s in _secrets(data)}, key=len)[::-1]:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "(left out)", text)
        super().__init__(clip(" ".join(text.split()), 400).removesuffix("."))
        field = _FIELD.search(text)
        self.path = tuple(field[0].split(".")) if field else ()
        """The first field that the server names."""


class DryRuns:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._forbidden: set[tuple[str, str, str]] = set()

    def of(self, manifest: Manifest, live: Json | None, applier: Applier) -> Json | None:
        """The object afterwards. None if the server cannot be asked. Raises Refused and ApiError.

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
            if error.status == HTTPStatus.CONFLICT or _NO_ANSWER.search(error.said):
                return None
            raise Refused(error.said, [manifest.data, *filter(None, [live])]) from None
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
        elif value != shown and len(str(value)) > 3:
            yield str(value)

    return hidden(data, pruning.masked(data, RESOURCES[data["kind"]]))
