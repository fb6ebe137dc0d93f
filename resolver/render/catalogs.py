"""The Pages of ``check``, ``diff``, ``list``, ``graph`` and ``mirror``."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from resolver.common.errors import InputError
from resolver.common.phrases import count, join_names
from resolver.common.results import (
    Difference,
    Finding,
    Judgement,
    ListedChannel,
    ListedPackage,
    ListedSupport,
    Listing,
    Mirror,
    Report,
)
from resolver.render import conflicts
from resolver.render.answers import answer_changes
from resolver.render.page import Page, Paragraph, Picture, Section, Span, Tree, line, table_of

_CHANGES = {"added": "green", "removed": "red", "changed": "bold red", "deprecation": "yellow"}
_MOST_IN_A_COMMENT = 60  # groups of findings; a comment on GitHub holds 65,536 characters


def page(result: Judgement, output: str, *, overview: bool) -> Page:
    is_wide = output == "wide"
    match result:
        case Report():
            return _findings(result, _MOST_IN_A_COMMENT if output == "markdown" else None)
        case Difference():
            return _difference(result)
        case Listing(packages=found) if not overview and len({one.name for one in found}) == 1:
            return _channels(found)
        case Listing(packages=found):
            return _packages(found, is_wide)
        case Mirror():
            return _mirror(result, is_wide)
    from resolver.api.graph import Drawing
    from resolver.render import diagrams

    if not isinstance(result, Drawing):
        raise InputError(f"a {type(result).__name__} can be shown only as json or yaml")
    if output == "markdown":
        return Page([[Picture(diagrams.mermaid(result.package, result.diagrams).splitlines())]], "")
    return diagrams.page(result)


def on_screen(findings: Iterable[Finding]) -> list[Finding]:
    """The first of each group, with the message that holds for them all."""
    groups: dict[object, Finding] = {}
    for one in findings:
        groups.setdefault(
            (one.catalog, one.code, one.subject or one.file, one.summary or one.message), one
        )
    return [
        one.model_copy(update={"message": one.summary or one.message}) for one in groups.values()
    ]


def _findings(report: Report, most: int | None) -> Page:
    firsts = on_screen(report.findings)
    sections: list[Section] = []
    for source in report.catalogs:
        own = [one for one in firsts[:most] if one.catalog in (None, source)]
        start = [line(one.message) for one in report.additions if one.catalog in (None, source)]
        if len(report.catalogs) > 1:
            has_any = any(one.catalog == source for one in firsts)
            spans = [Span(f"{source}:", "bold underline"), Span("" if has_any else " no findings")]
            start.insert(0, Paragraph(spans))
        sections += (start, *map(_finding, own))
    if most and len(firsts) > most:
        sections.append([line(f"{len(firsts) - most} more are left out; -o json has them all.")])
    sections.append([line(notice, "dim") for notice in report.notices])
    return Page(sections, _verdict(report, firsts))


def _finding(one: Finding) -> Section:
    place = f"{one.file}:{one.line}" if one.line else one.file or ""
    style = "bold red" if one.severity == "error" else "bold yellow"
    spans = [Span(f"{one.severity} {one.code}: ", style), Span(one.subject or place, "bold")]
    where = [line(f"at {place}", "dim", indent=2)] if one.subject and place else []
    causes = one.message.split("\n") if one.summary else [one.message]
    return [Paragraph(spans, hanging=4), *(Tree(text, "", indent=2) for text in causes), *where]


def _verdict(report: Report, groups: Sequence[Finding]) -> str:
    tally = Counter(finding.severity for finding in groups)
    found = f"{count(tally['error'], 'error')} and {count(tally['warning'], 'warning')}"
    scope = f"in {count(report.packages, 'package')} with "
    scope += count(report.entries, "channel entry", "channel entries")
    if added := dict.fromkeys(addition.bundle for addition in report.additions):
        scope = f"from adding {join_names(added)}"
    scope += f", over {len(report.catalogs)} catalogs" if len(report.catalogs) > 1 else ""
    scope = "so far" if report.unfinished else scope
    accepted = f"; {report.ignored} accepted" if report.ignored else ""
    return f"{found if tally else 'No findings'} {scope}{accepted}."


def _difference(found: Difference) -> Page:
    sections = [answer_changes(found.answers or None), *conflicts.conflicts(found.conflicts)]
    for package, some in groupby(found.changes, lambda change: change.package):
        lines = (line(c.message, _CHANGES.get(c.kind.rpartition("-")[2], ""), 2) for c in some)
        sections.append([line(package, "bold"), *lines])
    summary = count(len(found.answers), "answer changes", "answers change") if found.answers else ""
    if packages := {change.package for change in found.changes}:
        summary = f"{count(len(found.changes), 'change')} in {count(len(packages), 'package')}"
    return Page(sections, f"{summary or 'No changes'}.")


def _packages(found: Sequence[ListedPackage], is_wide: bool) -> Page:
    names = [Span(one.name + " (deprecated)" * one.deprecated, "bold") for one in found]
    columns = _catalog_column(one.catalog for one in found) | {"PACKAGE": names}
    if any(package.matches for package in found):
        columns["VERSIONS"] = [Span(one.versions) for one in found]
        columns["MATCH"] = [Span(join_names(one.matches, most=3)) for one in found]
    else:
        channels = [{channel.name: channel for channel in one.channels} for one in found]
        defaults = [
            own.pop(one.default_channel, None) for one, own in zip(found, channels, strict=True)
        ]
        columns["DEFAULT CHANNEL"] = [Span(one.default_channel) for one in found]
        columns["HEAD"] = list(map(_head, defaults))
        columns["SUPPORT ENDS"] = list(map(_support_of_head, found, defaults))
        columns["OTHER CHANNELS"] = [Span(join_names(others, most=5)) for others in channels]
    optional = [] if is_wide else ["OTHER CHANNELS"]
    sections = [[table_of(columns, optional=optional)]] if found else []
    return Page(sections, f"{count(len(found), 'package')}.")


def _channels(found: Sequence[ListedPackage]) -> Page:
    """The channels of one package, from each catalog that has it."""
    pairs = [(package, channel) for package in found for channel in package.channels]
    columns = _catalog_column(package.catalog for package, _ in pairs) | {
        "CHANNEL": [Span(channel.name, "bold") for _, channel in pairs],
        "HEAD": [_head(channel) for _, channel in pairs],
        "ENTRIES": [Span(str(channel.entries)) for _, channel in pairs],
        "NOTES": [Span(_notes(*pair)) for pair in pairs],
    }
    summary = f"{count(len(pairs), 'channel')} of {found[0].name}."
    return Page([[table_of(columns)], _lifecycle(found)] if pairs else [], summary)


def _lifecycle(found: Sequence[ListedPackage]) -> Section:
    pairs = [(package, one) for package in found for one in reversed(package.lifecycle)]
    columns = _catalog_column(package.catalog for package, _ in pairs) | {
        "VERSION": [Span(one.version, "bold") for _, one in pairs],
        "PHASE": [_phase(one) for _, one in pairs],
        "SUPPORT ENDS": [Span(str(one.support_ends or "unknown")) for _, one in pairs],
        "OPENSHIFT": [Span(", ".join(one.openshift_versions) or "unknown") for _, one in pairs],
    }
    return [table_of(columns)] if pairs else []


def _phase(support: ListedSupport) -> Span:
    if support.ended:
        return Span("ended", "red")
    return Span(support.phase or ("not begun" if support.phases else "unknown"))


def _support_of_head(package: ListedPackage, channel: ListedChannel | None) -> Span:
    head = channel.version or "" if channel else ""
    declared = (one for one in package.lifecycle if head.startswith(f"{one.version}."))
    ends = (Span(str(one.support_ends), "red" * one.ended) for one in declared if one.support_ends)
    return next(ends, Span(""))


def _catalog_column(names: Iterable[str]) -> dict[str, list[Span]]:
    """None if all are from one catalog."""
    cells = list(map(Span, names))
    return {"CATALOG": cells} if len(set(cells)) > 1 else {}


def _head(channel: ListedChannel | None) -> Span:
    return Span(channel.version if channel and channel.version else "(none)")


def _notes(package: ListedPackage, channel: ListedChannel) -> str:
    notes = {
        "default": channel.name == package.default_channel,
        "deprecated": channel.deprecated or package.deprecated,
    }
    return ", ".join(note for note, holds in notes.items() if holds)


def _mirror(mirror: Mirror, is_wide: bool) -> Page:
    """Unless it is wide, the bundles of a package share a row, with the reason for the highest."""
    listed = mirror.bundles
    packages = groupby(
        listed,
        lambda one: (one.openshift_version, one.catalog, one.package, is_wide and one.bundle),
    )
    rows = [list(some) for _, some in packages]
    minors = [Span(some[0].openshift_version or "any") for some in rows]
    columns = {"OPENSHIFT": minors} if len(set(minors)) > 1 else {}
    columns |= _catalog_column(some[0].catalog for some in rows) | {
        "PACKAGE": [Span(some[0].package, "bold") for some in rows],
        "VERSIONS": [Span(_versions([one.version or one.bundle for one in some])) for some in rows],
        "WHY": [Span(some[-1].message) for some in rows],
    }
    optional = [] if is_wide else ["WHY"]
    sections: list[Section] = [[table_of(columns, optional=optional)]] if listed else []
    for _, some in groupby(mirror.conflicts, lambda conflict: conflict.cluster):
        sections += conflicts.conflicts(list(some))
    summary = "Nothing to keep"
    if total := mirror.total:
        summary = f"{mirror.kept} of the {count(total, 'bundle')} of "
        summary += count(len({one.name for one in mirror.packages}), "package")
        if (versions := len({one.openshift_version for one in mirror.packages} - {None})) > 1:
            summary += f" on {versions} versions of OpenShift"
        summary += f", which saves {min(1 - mirror.kept / total, 0.99):.0%}"
    summary += f"; the earlier mirror lacks {len(listed)}" if len(listed) < mirror.kept else ""
    summary += f"; {count(len(mirror.conflicts), 'conflict')}" if mirror.conflicts else ""
    return Page(sections, f"{summary}.")


def _versions(names: Sequence[str]) -> str:
    return (
        ", ".join(names) if len(names) < 4 else f"{names[0]} to {names[-1]} ({len(names)} bundles)"
    )
