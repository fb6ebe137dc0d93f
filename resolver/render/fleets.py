"""The Page of ``status``: one cluster, a fleet, or what has changed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, get_args

from resolver.common.codes import FAILING, STATES, ProblemCode, State
from resolver.common.phrases import clip, count, headline, join_names
from resolver.common.results import Judgement
from resolver.common.statuses import ClusterStatus, OperatorStatus, Status, StatusChange
from resolver.render.page import Heading, Page, Paragraph, Section, Span, line, table_of

_STYLES: dict[State, str] = {
    "unchecked": "bold magenta",
    "stuck": "bold red",
    "unmanaged": "magenta",
    "held": "yellow",
    "stranded": "yellow",
    "waiting": "cyan",
    "behind": "",
    "current": "green",
}
_PROBLEMS = frozenset(get_args(ProblemCode))
_EXPOSURES = ("forbidden", "out-of-support", "unsupported-platform", "data-loss")
"""What comes right after the failures, and is never left out for lack of room."""
_MOST_GROUPS = 20
_MOST_VERSIONS = 4


def page(status: Status, *, is_wide: bool, overview: bool) -> Page:
    """Without ``overview``, a fleet lists the operators that need no attention too."""
    rows = status.operators
    sections: list[Section] = [list(_about_clusters(status))]
    if status.changes is not None:
        sections.append(changes(status))
    elif len(status.clusters) == 1:
        sections.append(_operators(rows, is_wide, with_cluster=False))
    elif rows:
        if is_wide:
            sections.append(_operators(sorted(rows, key=_urgency), is_wide, with_cluster=True))
        elif not overview:
            sections.append(_selected(sorted(rows, key=_urgency)))
        elif urgent := attention(rows):
            sections.append([Heading("Needs attention"), *urgent])
        sections.append([Heading("Packages"), *packages(rows, is_wide=is_wide)])
    warnings = status.warnings if is_wide else some_warnings(status)
    return Page(sections, summary(status), warnings)


def some_warnings(status: Judgement, most: int = 10) -> list[str]:
    """A fleet may have thousands. The first of each code come before the second of any."""
    if len(status.warnings) <= most:
        return status.warnings
    seen, ranked = Counter[str](), []
    for one in status.warning_details:
        ranked.append((seen[one.code], one.message))
        seen[one.code] += 1
    kept = [message for _, message in sorted(ranked)[: max(most, len(seen))]]
    rest = len(ranked) - len(kept)
    return kept + [f"-o wide has {count(rest, 'more warning')} like these."] * bool(rest)


def summary(status: Status) -> str:
    """It counts all that decides the exit status, shown or not."""
    rows, clusters = status.counted, status.clusters
    unread = sum(bool(one.error) for one in clusters)
    parts = []
    if unread < len(clusters):
        where = f" in {count(len(clusters) - unread, 'cluster')}" if len(clusters) > 1 else ""
        parts.append(count(len(rows), "operator") + where + (f": {_tally(rows)}" if rows else ""))
    codes = Counter(code for row in rows for code in row.codes)
    if exposed := [f"{codes[code]} {code}" for code in _EXPOSURES if codes[code]]:
        parts.append(f"of those, {join_names(exposed)}")
    if unread:
        parts.append(f"{count(unread, 'cluster')} could not be checked")
    text = ("; ".join(parts) or "No clusters") + "."
    if status.changes is not None:
        return f"{count(len(status.changes), 'change') if status.changes else 'No changes'}. {text}"
    return f"Showing {len(status.operators)} of {text}" if status.hidden else text


def _tally(rows: Iterable[OperatorStatus]) -> str:
    tally = Counter(row.state for row in rows)
    return ", ".join(f"{tally[state]} {state}" for state in STATES if tally[state])


def _is_exposed(row: OperatorStatus) -> bool:
    return any(code in _EXPOSURES for code in row.codes)


def _urgency(row: OperatorStatus) -> tuple[object, ...]:
    rank = STATES.index(row.state)
    return (
        row.state not in FAILING,
        not _is_exposed(row),
        not row.needs_attention,
        rank,
        row.package,
    )


def unread_clusters(clusters: Iterable[ClusterStatus]) -> Iterator[Paragraph]:
    for one in clusters:
        if one.error:
            yield Paragraph([Span(f"{one.name} was not checked: ", "bold red"), Span(one.error)])


def _about_clusters(status: Status) -> Iterator[Paragraph]:
    occupied = {row.cluster for row in status.counted}
    empty = [one.name for one in status.clusters if not (one.error or one.name in occupied)]
    if empty and len(status.counted) == len(status.operators) + status.left_out > 0:
        yield line(f"There is no operator in {join_names(empty)}.", "bold yellow")
    for one in status.clusters:
        yield from unread_clusters([one])
        for problem in one.problems:
            style = "bold red" if problem.severity == "error" else "bold yellow"
            lead = Span(f"{one.name}, {problem.severity} ({problem.code}): ", style)
            yield Paragraph([lead, Span(headline(problem.message))])


def _state(row: OperatorStatus) -> Span:
    return Span(row.state, _STYLES[row.state])


def _name(row: OperatorStatus | StatusChange) -> str:
    return (row.package or "") + (f" on {row.machine}" if row.machine else "")


def _way(row: OperatorStatus) -> str:
    if not row.hops:
        return ""
    return f"{row.target or 'a new bundle'}" + (f" ({row.hops} hops)" if row.hops > 1 else "")


def _why(row: OperatorStatus) -> str:
    return clip(row.note, 700) + (f" [{', '.join(row.codes)}]" if row.codes else "")


def _operators(rows: Sequence[OperatorStatus], is_wide: bool, *, with_cluster: bool) -> Section:
    if not rows:
        return []
    columns = {
        "CLUSTER": [Span(row.cluster * with_cluster) for row in rows],
        "NAMESPACE": [Span(row.namespace or "(cluster)") for row in rows],
        "PACKAGE": [Span(_name(row), "bold") for row in rows],
        "VERSION": [Span(row.version or "(none)") for row in rows],
        "CATALOG": [Span(row.catalog or "") for row in rows],
        "CHANNEL": [Span(row.channel or "") for row in rows],
        "APPROVAL": [Span(row.approval or "") for row in rows],
        "STATE": list(map(_state, rows)),
        "NEXT": [Span(row.next or "") for row in rows],
        "TARGET": [Span(_way(row)) for row in rows],
        "LATEST": [Span(row.latest or "") for row in rows],
        "SUPPORT ENDS": [Span(str(row.support_ends or "")) for row in rows],
        "WHY": [Span(row.message if is_wide else _why(row)) for row in rows],
    }
    if is_wide:
        return [table_of(columns)]
    for header in ("CATALOG", "APPROVAL", "NEXT"):
        del columns[header]
    namesakes = Counter(map(_name, rows))
    labels = [_name(r) + f" in {r.namespace}" * (namesakes[_name(r)] > 1) for r in rows]
    if all(row.namespace == row.package for row in rows):
        del columns["NAMESPACE"]
    optional = [*["NAMESPACE"] * (len(namesakes) == len(rows)), "CHANNEL", "SUPPORT ENDS", "LATEST"]
    return [table_of(columns, labels, optional)]


def attention(rows: Sequence[OperatorStatus]) -> Section:
    """One row for a package in one state with the same problems. None that fails is left out."""
    urgent = sorted((row for row in rows if row.needs_attention), key=_urgency)
    if not (every := _grouped(urgent, _trouble)):
        return []
    needed = sum(some[0].state in FAILING or _is_exposed(some[0]) for some in every)
    shown = every[: max(needed, _MOST_GROUPS)]
    columns = {
        "STATE": [_state(some[0]) for some in shown],
        "PACKAGE": [Span(_package_of(some), "bold") for some in shown],
        "CLUSTERS": [Span(str(len({row.cluster for row in some}))) for some in shown],
        "WHERE AND WHY": [Span(_where_and_why(some, most=3)) for some in shown],
    }
    hidden = [row for some in every[len(shown) :] for row in some]
    more = f"Also {_tally(hidden)}; --state, --package and -o wide list them."
    return [table_of(columns), *[line(more, "dim")] * bool(hidden)]


def _selected(rows: Sequence[OperatorStatus]) -> Section:
    """What was asked for by name: each version apart, with all of its clusters."""
    every = _grouped(rows, lambda row: (row.state, row.package, row.version, _why(row), _way(row)))
    columns = {
        "STATE": [_state(some[0]) for some in every],
        "PACKAGE": [Span(some[0].package, "bold") for some in every],
        "VERSION": [Span(some[0].version or "(none)") for some in every],
        "TARGET": [Span(_way(some[0])) for some in every],
        "WHERE AND WHY": [Span(_where_and_why(some, most=len(some))) for some in every],
    }
    return [table_of(columns)]


def _grouped(
    rows: Iterable[OperatorStatus], key: Callable[[OperatorStatus], Hashable]
) -> list[list[OperatorStatus]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def _trouble(row: OperatorStatus) -> Hashable:
    """All that one missing catalog leaves unchecked is one trouble."""
    if row.state == "unchecked" and not _is_exposed(row):
        return row.catalog
    return row.state, row.package, *(code for code in row.codes if code in _PROBLEMS)


def _package_of(rows: Sequence[OperatorStatus]) -> str:
    packages = {row.package for row in rows}
    return rows[0].package if len(packages) == 1 else f"({len(packages)} packages)"


def _where_and_why(rows: Sequence[OperatorStatus], most: int) -> str:
    where = join_names(dict.fromkeys(row.cluster for row in rows), most=most)
    if not (why := _why(rows[0])):
        return where
    is_same = all(row.note == rows[0].note for row in rows)
    return f"{where}: {why}" if is_same else f"{where}. In {rows[0].cluster}: {why}"


def packages(rows: Sequence[OperatorStatus], *, is_wide: bool) -> Section:
    groups = sorted(_grouped(rows, lambda row: row.package), key=lambda some: some[0].package)
    latest = (max(filter(None, (row.latest for row in some)), default="") for some in groups)
    columns = {
        "PACKAGE": [Span(some[0].package, "bold") for some in groups],
        "CLUSTERS": [Span(str(len({row.cluster for row in some}))) for some in groups],
        "CURRENT": [Span(str(sum(row.state == "current" for row in some))) for some in groups],
        "LATEST": list(map(Span, latest)),
        "VERSIONS": [Span(_spread(some, None if is_wide else _MOST_VERSIONS)) for some in groups],
    }
    return [table_of(columns)] if groups else []


def _spread(rows: Iterable[OperatorStatus], most: int | None) -> str:
    """Such as ``1.2.0 (12), 1.1.0 (3)``, the highest first."""
    tally = Counter(row.version for row in rows if row.version)
    versions = sorted(tally, reverse=True)
    texts = [f"{version} ({tally[version]})" for version in versions]
    if most and len(texts) > most:
        texts[most - 2 : -1] = [f"{len(texts) - most + 1} others"]
    return ", ".join(texts)


def changes(status: Status) -> Section:
    found = status.changes or ()
    with_cluster = len({*(one.name for one in status.clusters), *(c.cluster for c in found)}) > 1
    columns = {
        "CLUSTER": [Span(one.cluster * with_cluster) for one in found],
        "NAMESPACE": [Span(one.namespace or "") for one in found],
        "PACKAGE": [Span(_name(one) or "(the cluster)", "bold") for one in found],
        "CHANGE": [
            Span(change_in_words(one), _STYLES.get(one.after.get("state", ""), "")) for one in found
        ],
    }
    return [table_of(columns)] if found else []


def change_in_words(change: StatusChange) -> str:
    if change.change != "changed":
        fields = change.after or change.before
        what = ", ".join(filter(None, (fields.get("version"), fields.get("state"))))
        return change.change + (f": {what}" if what else "")
    if "readable" in change.after:
        return "is readable again" if change.after["readable"] else "could not be checked"
    keys = sorted(change.after, key=lambda key: key != "state")
    return "; ".join(
        f"{key} {_value(change.before[key])} -> {_value(change.after[key])}" for key in keys
    )


def _value(value: Any) -> str:
    text = join_names(value) if isinstance(value, list) else "" if value is None else str(value)
    return text or "none"
