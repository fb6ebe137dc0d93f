"""A Status as Prometheus metrics. The command line and the controller give the same ones."""

from __future__ import annotations

from datetime import UTC, date, datetime, time

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from resolver.common.codes import STATES
from resolver.common.phrases import escape_controls
from resolver.common.statuses import Status

_DAY = 24 * 60 * 60
_IDENTITY = ("cluster", "namespace", "package", "machine")
_INFO = ("version", "channel", "catalog", "approval", "target", "latest")


def as_metrics(status: Status) -> str:
    return generate_latest(registry_of(status)).decode()


def registry_of(status: Status) -> CollectorRegistry:
    registry = CollectorRegistry()

    def gauge(name: str, about: str, *labels: str) -> Gauge:
        return Gauge(f"opresolve_{name}", about, labels, registry=registry)

    checked = gauge("cluster_checked", "1 if the cluster was read and resolved, else 0.", "cluster")
    about = "The version of OpenShift. Always 1."
    cluster_info = gauge("cluster_info", about, "cluster", "openshift_version")
    about = "A problem that concerns no operator. Always 1."
    cluster_problem = gauge("cluster_problem", about, "cluster", "code", "severity")
    state = gauge(
        "operator_state", "The state that the operator is in. Always 1.", *_IDENTITY, "state"
    )
    info = gauge(
        "operator_info", "The installed, target and latest versions. Always 1.", *_IDENTITY, *_INFO
    )
    hops = gauge("operator_hops", "The hops to the end of its plan.", *_IDENTITY)
    problem = gauge("operator_problem", "A problem or a warning. Always 1.", *_IDENTITY, "code")
    about = "When the last day of support for its version is over."
    support = gauge("operator_support_end_timestamp_seconds", about, *_IDENTITY)
    about = "The start of the day that the objects are from, unless they are a dump."
    as_of = gauge("cluster_as_of_timestamp_seconds", about, "cluster")
    warnings = gauge("warnings", "How many warnings are about the input, and no operator.", "code")
    for detail in status.warning_details:
        warnings.labels(detail.code).inc()
    for cluster in status.clusters:
        checked.labels(name := _text(cluster.name)).set(not cluster.error)
        if not cluster.error:
            cluster_info.labels(name, _text(cluster.openshift_version)).set(1)
        if cluster.as_of:
            as_of.labels(name).set(_start_of(cluster.as_of))
        for one in cluster.problems:
            cluster_problem.labels(name, one.code, one.severity).set(1)
    # Of two requests for one package in one place, the worse one is set last.
    for row in sorted(status.operators, key=lambda row: -STATES.index(row.state)):
        identity = list(map(_text, row.identity))
        state.labels(*identity, row.state).set(1)
        info.labels(*identity, *(_text(getattr(row, label)) for label in _INFO)).set(1)
        hops.labels(*identity).set(row.hops)
        for code in row.codes:
            problem.labels(*identity, code).set(1)
        if row.support_ends:
            support.labels(*identity).set(_start_of(row.support_ends) + _DAY)
    return registry


def _start_of(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def _text(value: str | None) -> str:
    return escape_controls(str(value or ""))
