"""A Status as CSV, in which no cell is a formula."""

from __future__ import annotations

import csv
import io
import re

from resolver.common.phrases import escape_controls, headline
from resolver.common.statuses import Status
from resolver.render.fleets import change_in_words

_COLUMNS = (
    "cluster", "namespace", "package", "version", "channel", "catalog", "approval", "state", "next",
    "target", "hops", "latest", "supportEnds", "codes", "message",
)  # fmt: skip
_CHANGES_AS_A_NUMBER = re.compile(r"\d+\.\d*0|0\d+|[\d.]+[eE]-?\d+|\d{12,}")  # 4.10, 007, 1e3
_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # also in full width


def as_csv(status: Status) -> str:
    """A cluster that was not checked has a row too, so that it is not taken for a sound one."""
    rows: list[dict[str, object]] = []
    for cluster in status.clusters:
        if cluster.error:
            rows.append({"cluster": cluster.name, "state": "unchecked", "message": cluster.error})
        for one in cluster.problems:
            state, message = "stuck" * (one.severity == "error"), headline(one.message)
            rows.append(
                {"cluster": cluster.name, "state": state, "codes": one.code, "message": message}
            )
    changes = {(c.cluster, c.namespace, c.package, c.machine): c for c in status.changes or ()}
    for row in status.operators:
        change = changes.pop((row.cluster, row.namespace, row.package, row.machine), None)
        more = {"codes": " ".join(row.codes), "change": change and change_in_words(change)}
        rows.append(row.model_dump(mode="json") | more)
    rows += (one.model_dump() | {"change": change_in_words(one)} for one in changes.values())
    columns = [*_COLUMNS, *(key for key in ("machine", "change") if any(r.get(key) for r in rows))]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    """Where a semicolon separates cells, one may begin after any semicolon."""
    if isinstance(value, str) and _CHANGES_AS_A_NUMBER.fullmatch(value):
        return f"'{value}"
    parts = escape_controls("" if value is None else str(value)).split(";")
    return ";".join("'" * p.lstrip(' "').startswith(_STARTS_A_FORMULA) + p for p in parts)
