"""Learning through kopf which kinds have changed.

Only ``on.event`` is used, because kopf's other handlers write annotations and finalizers. The
events are a doorbell and no more: kopf does not report what was deleted while a watch was down,
so the objects themselves are always listed.
"""

from __future__ import annotations

import asyncio
import itertools
import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any

import kopf

from resolver.cluster.api import NO_COPIES, PAGE, login
from resolver.kinds import registry
from resolver.kinds.inventory import owners_of
from resolver.kinds.registry import Kind

_log = logging.getLogger("resolver.controller")
_RETRY_SECONDS = 2

Ring = Callable[[str | None], None]
"""Told the kind that has changed, or None if a watch has begun anew and anything may have."""


def watch(kinds: Iterable[Kind], context: str | None, ring: Ring, stop: threading.Event) -> None:
    """Run until ``stop`` is set, starting over whenever kopf gives up."""
    handlers = kopf.OperatorRegistry()
    kopf.on.login(registry=handlers)(lambda **_: _connection(context))
    for kind in kinds:
        kopf.on.event(group=kind.group, plural=kind.plural, id=kind.name, registry=handlers)(
            _handler(kind, ring)
        )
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
            ring(None)


def _handler(kind: Kind, ring: Ring) -> Any:
    async def changed(event: Any, **_: Any) -> None:
        if event["type"] is None:
            ring(None)
        elif kind.name != "Deployment" or any(owners_of(event["object"], "")):
            ring(kind.name)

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
    csv = registry.KINDS[registry.CSV]
    settings.watching.label_selectors[csv.group, csv.plural] = NO_COPIES
    return settings


def _connection(context: str | None) -> kopf.ConnectionInfo:
    """kopf's own login knows neither --context nor exec plugins."""
    settings = login(context)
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
