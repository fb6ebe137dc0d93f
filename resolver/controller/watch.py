"""Learning through kopf which kinds have changed.

Only ``on.event`` is used, because kopf's other handlers write annotations and finalizers. The
events only say which kind to list again. kopf does not report what was deleted while a watch was
down, so the objects themselves are always listed.
"""

from __future__ import annotations

import asyncio
import itertools
import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any

import kopf

from resolver.kinds.registry import RESOURCES
from resolver.kube.client import NO_COPIES, PAGE, login
from resolver.kube.connection import Connection
from resolver.kube.inventory import owners_of
from resolver.kube.resources import CSV, DEPLOYMENT, Resource

_log = logging.getLogger("resolver.controller")
_RETRY_SECONDS = 2

Notify = Callable[[str | None], None]
"""Told the kind that has changed, or None if a watch has begun anew and anything may have."""


def watch(
    resources: Iterable[Resource], connection: Connection, notify: Notify, stop: threading.Event
) -> None:
    """Run until ``stop`` is set, starting over whenever kopf gives up."""
    handlers = kopf.OperatorRegistry()
    kopf.on.login(registry=handlers)(lambda **_: _connection(connection))
    for resource in resources:
        kopf.on.event(
            group=resource.group, plural=resource.plural, id=resource.kind, registry=handlers
        )(_handler(resource, notify))
    while not stop.is_set():
        try:
            asyncio.run(
                kopf.operator(
                    registry=handlers,
                    settings=_settings(),
                    standalone=True,
                    clusterwide=True,
                    stop_flag=stop,
                )
            )
        except Exception as error:
            _log.warning(
                "watching failed, and starts again: %s", str(error) or type(error).__name__
            )
        if not stop.wait(_RETRY_SECONDS):
            notify(None)


def _handler(resource: Resource, notify: Notify) -> Any:
    async def changed(event: Any, **_: Any) -> None:
        if event["type"] is None:
            notify(None)
        elif resource is not DEPLOYMENT or any(owners_of(event["object"], "", RESOURCES)):
            notify(resource.kind)

    return changed


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.process.ultimate_exiting_timeout = None
    settings.networking.connect_timeout = 5
    settings.networking.error_backoffs = list(itertools.repeat(1, 30))
    settings.queueing.idle_timeout = 0.5
    settings.watching.server_timeout = 600
    settings.watching.chunk_size = PAGE
    settings.watching.label_selectors[CSV.group, CSV.plural] = NO_COPIES
    return settings


def _connection(connection: Connection) -> kopf.ConnectionInfo:
    """kopf's own login knows neither --context nor exec plugins."""
    settings = login(connection)
    header = settings.auth_settings().get("BearerToken", {}).get("value") or ""
    scheme, _, token = header.rpartition(" ")
    return kopf.ConnectionInfo(
        server=settings.host,
        ca_path=settings.ssl_ca_cert,
        insecure=not settings.verify_ssl,
        scheme=scheme or None,
        token=token or None,
        certificate_path=settings.cert_file,
        private_key_path=settings.key_file,
        proxy_url=settings.proxy,
    )
