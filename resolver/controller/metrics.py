"""``/metrics``: the controller's cluster as ``status -o prometheus`` shows it."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from prometheus_client import Gauge, generate_latest

from resolver.api.fleet.result import status
from resolver.api.inputs.cluster import Cluster, Provenance
from resolver.api.inputs.loading import listed_objects
from resolver.api.inputs.sources import SourceReader
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.warnings import CodedWarning
from resolver.controller.catalogs import Catalogs
from resolver.kube.client.client import Client
from resolver.kube.kinds.context import Invocation
from resolver.kube.kinds.kind import RequestKind
from resolver.kube.kinds.registry import identify
from resolver.kube.objects.resources import CRD
from resolver.render.metrics import registry_of

_log = logging.getLogger("resolver.controller")

# In seconds.
_OLDEST = 30.0  # InstallPlans are not watched, and a stall comes with time alone
_LONGEST_SCRAPE = 5.0


class Metrics:
    """They are worked out when they are asked for, so nothing is spent if nobody scrapes."""

    def __init__(
        self,
        client: Client,
        catalogs: Catalogs,
        kinds: Sequence[RequestKind],
        options: Options,
        name: str,
    ) -> None:
        self._client, self._catalogs, self._kinds = client, catalogs, kinds
        self._options, self._name = options, name
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._good_until = 0.0
        self._text = b""
        self._crds: list[Json] = []
        self._error: str | None = None

    def outdate(self) -> None:
        self._good_until = 0.0

    def scrape(self) -> bytes:
        """If fresh ones take too long, the last ones. Empty until there are any."""
        with self._lock:
            is_idle = not (self._worker and self._worker.is_alive())
            if not self._worker or (is_idle and time.monotonic() > self._good_until):
                self._good_until = time.monotonic() + _OLDEST
                self._worker = threading.Thread(target=self._refresh, daemon=True)
                self._worker.start()
            worker = self._worker
        worker.join(_LONGEST_SCRAPE)
        return self._text

    def _refresh(self) -> None:
        started = time.time()
        found = status({self._name: self._read}, details=False)
        if (error := found.clusters[0].error) not in (None, self._error):
            _log.error("no metrics of operators: %s", error)
        self._error, registry = error, registry_of(found)
        about = "When the cluster was read for these metrics."
        Gauge("opresolve_read_timestamp_seconds", about, registry=registry).set(started)
        self._text = generate_latest(registry)

    def _read(self) -> Cluster:
        warnings: list[CodedWarning] = []
        objects = listed_objects(self._client, None, (), warnings, self._crds, self._kinds)
        self._crds = [data for data in objects if data["kind"] == CRD.kind]
        options = self._options | {"complete": True, "now": datetime.now(UTC)}
        options["kube_version"] = options.get("kube_version") or self._client.kube_version()
        catalogs, misses = self._catalogs.current(objects, options)
        invocation = Invocation(misses=misses, warnings=warnings, bars_incomplete_packages=True)
        items = tuple(map(identify, objects))
        return Cluster(tuple(catalogs), items, options, invocation, Provenance(SourceReader({})))
