"""A Status as one HTML file, which needs no network.

The tables are there without a script. The matrix is drawn from data, a page at a time.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from resolver.common import __version__
from resolver.common.codes import STATES, State
from resolver.common.errors import without_secrets
from resolver.common.phrases import escape_controls
from resolver.common.results import Conflict, Fix, Problem
from resolver.common.statuses import Details, OperatorStatus, Status
from resolver.render import fleets
from resolver.render.conflicts import caveats_of

_MEANINGS: dict[State, str] = {
    "unchecked": "its catalog was not read",
    "stuck": "a conflict or an error",
    "unmanaged": "nothing upgrades it",
    "held": "an upgrade is held back",
    "stranded": "no upgrade leads on",
    "waiting": "for approval or another operator",
    "behind": "it can be upgraded",
    "current": "at the end of its channel",
}


def as_html(status: Status) -> str:
    """In ASCII, so that it does not matter how the output is encoded."""
    environment = Environment(
        loader=PackageLoader("resolver.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["plain"] = escape_controls
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    rows = status.operators
    page = environment.get_template("report.html").render(
        status=status,
        summary=fleets.summary(status),
        meanings=_MEANINGS,
        tally=Counter(row.state for row in status.counted),
        codes=sorted(Counter(code for row in rows for code in row.codes).items()),
        platforms=sorted({_minor(one.openshift_version) for one in status.clusters} - {""}),
        changes=fleets.changes(status),
        attention=fleets.attention(rows) if status.changes is None else [],
        packages=fleets.packages(rows, is_wide=False) if len(status.clusters) > 1 else [],
        warnings=fleets.some_warnings(status, most=200),
        version=__version__,
        data=_data(status),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode()


class _Pool:
    """Numbers values, so that the file has each one once, however many clusters share it."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def __call__(self, value: Hashable) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    @property
    def values(self) -> list[Hashable]:
        return list(self._numbers)


def _data(status: Status) -> dict[str, Any]:
    """report.js unpacks the tuples in this order."""
    pool = _Pool()
    own: dict[str, list[int]] = {one.name: [] for one in status.clusters}
    for row in status.operators:
        own[row.cluster].append(pool(_operator(row, pool)))
    clusters = [
        (
            *_plain([c.name, c.openshift_version, _minor(c.openshift_version), c.as_of, c.error]),
            own[c.name],
        )
        for c in status.clusters
    ]
    is_narrowed = bool(status.left_out) or status.changes is not None
    return {"states": STATES, "isNarrowed": is_narrowed, "clusters": clusters, "pool": pool.values}


def _operator(row: OperatorStatus, pool: _Pool) -> Hashable:
    details = row.details or Details(row.message, (), (), (), ())
    causes = map(pool, (*map(_cause, details.conflicts), *map(_cause, details.problems)))
    fields = (row.package, row.namespace, row.machine, row.state, row.version, row.channel)
    more = (row.catalog, row.approval, row.target, row.latest, row.support_ends)
    return (
        *_plain([*fields, *more]),
        row.hops,
        row.needs_attention,
        bool(row.latest and (not row.target or row.latest > row.target)),
        tuple(row.codes),
        pool(without_secrets(details.why)),
        pool(_plain(details.path)),
        tuple(causes),
        tuple(pool(without_secrets(text)) for text in details.warnings),
    )


def _cause(one: Conflict | Problem) -> Hashable:
    label = (one.severity, one.code) if isinstance(one, Problem) else ("error", "conflict")
    return *label, without_secrets(one.message), tuple(map(_fix, one.fixes))


def _fix(fix: Fix) -> Hashable:
    return escape_controls(fix.summary), caveats_of(fix), fix.command


def _plain(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(escape_controls(str(value or "")) for value in values)


def _minor(version: str | None) -> str:
    return ".".join((version or "").split(".")[:2])
