"""The Lease that lets only one upgrade run at a time. No two clocks are ever compared."""

from __future__ import annotations

import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http import HTTPStatus

from resolver.common.fields import Json
from resolver.kube.client.api_server import ApiError
from resolver.kube.client.client import Client, suppress_status
from resolver.kube.objects import edits, objects
from resolver.kube.objects.objects import RESOURCE_VERSION, KubeObject
from resolver.kube.objects.resources import LEASE, UPGRADE_LEASE

DURATION = 10
"""A Lease that has not been renewed for so many seconds is that of a run which was killed."""

_RENEWAL, _GLANCE = 2.0, 0.25  # seconds
_HOLDER = objects.text("spec", "holderIdentity")
_DURATION = objects.integer("spec", "leaseDurationSeconds")
_PLACE = f"the Lease {UPGRADE_LEASE.namespace}/{UPGRADE_LEASE.name}"


class LeaseTaken(Exception):
    def __init__(self, lease: KubeObject | None) -> None:
        holder = (lease and _HOLDER.or_default(lease.data)) or "another run"
        super().__init__(f"Another upgrade is running: {holder} holds {_PLACE}.")


class Lease:
    """Each method raises ApiError."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._holder = f"{socket.gethostname()}_{os.getpid()}_{secrets.token_hex(3)}"
        self._renewing = threading.Lock()
        self._renewed = 0.0

    def read(self) -> KubeObject | None:
        found = self._client.get(LEASE, UPGRADE_LEASE.namespace, UPGRADE_LEASE.name)
        return LEASE.identify(found) if found else None

    @contextmanager
    def held(self, seen: KubeObject | None) -> Iterator[None]:
        """``seen`` is what ``read`` has just given. Raises LeaseTaken."""
        self._take(seen and self._abandoned(seen))
        is_over = threading.Event()
        thread = threading.Thread(target=self._renew_until, args=[is_over], daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join(_RENEWAL)
            with suppress(ApiError, LeaseTaken):  # it then runs out by itself
                own = self._own()
                self._client.write(LEASE, edits.delete(own), RESOURCE_VERSION.of(own.data))

    def confirm(self) -> None:
        """Call this before each write. Raises LeaseTaken if another run has taken over."""
        with self._renewing:
            if time.monotonic() - self._renewed >= _RENEWAL:
                self._write(self._own())

    def _abandoned(self, seen: KubeObject) -> KubeObject | None:
        """Wait for as long as the holder may be silent. None if it has let go meanwhile."""
        end = time.monotonic() + (_DURATION.or_default(seen.data) or DURATION)
        while _HOLDER.or_default(seen.data) and time.monotonic() < end:
            time.sleep(_GLANCE)
            if (now := self.read()) is None:
                return None
            if now != seen:
                raise LeaseTaken(now)
        return seen

    def _take(self, old: KubeObject | None) -> None:
        with suppress_status(HTTPStatus.CONFLICT):
            return self._write(old)
        raise LeaseTaken(self.read())

    def _own(self) -> KubeObject:
        lease = self.read()
        if lease is None or _HOLDER.or_default(lease.data) != self._holder:
            raise LeaseTaken(lease)
        return lease

    def _write(self, old: KubeObject | None) -> None:
        start, now = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": self._holder, "leaseDurationSeconds": DURATION, "renewTime": now}
        if old:
            change = edits.patch(old, {"spec": spec})
            self._client.write(LEASE, change, RESOURCE_VERSION.of(old.data))
        else:
            metadata = {"name": UPGRADE_LEASE.name, "namespace": UPGRADE_LEASE.namespace}
            data: Json = LEASE.type_meta | {"metadata": metadata}
            self._client.write(LEASE, edits.create(LEASE.identify(data | {"spec": spec})))
        self._renewed = start

    def _renew_until(self, is_over: threading.Event) -> None:
        while not is_over.wait(_GLANCE):
            with suppress(ApiError, LeaseTaken):  # the next write meets the same error
                self.confirm()
