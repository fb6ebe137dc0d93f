"""A catalog's findings, for a person."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from resolver.explain import phrases
from resolver.explain.phrases import count, join_names
from resolver.render.screen import Screen
from resolver.render.troubles import show_unfinished
from resolver.results.models import Finding, Report
from variables.model.bundles import Bundle
from variables.model.catalog import Catalog


def show_findings(report: Report, catalog: Catalog) -> None:
    screen = Screen()
    groups: defaultdict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in report.findings:
        groups[finding.severity, finding.code, finding.package, finding.message].append(finding)
    for (severity, code, _, message), alike in groups.items():
        style = "bold red" if severity == "error" else "bold yellow"
        screen.line((f"{severity} {code}: ", style), (_subject(alike, catalog), "bold"), hanging=4)
        screen.message(message, "", indent=2)
        screen.blank()
    tally = Counter(finding.severity for finding in report.findings)
    entries = sum(
        len(c.entries) for package in catalog.packages.values() for c in package.channels.values()
    )
    verdict = (
        f"{count(tally['error'], 'error')} and {count(tally['warning'], 'warning')}"
        if tally
        else "No findings"
    )
    packages = count(len(catalog.packages), "package")
    size = f"{packages} with {count(entries, 'channel entry', 'channel entries')}"
    screen.line((f"{verdict} {'so far' if report.unfinished else f'in {size}'}.", "bold"))
    show_unfinished(screen, report.unfinished)


def _subject(alike: Sequence[Finding], catalog: Catalog) -> str:
    name = alike[0].package
    known = catalog.packages[name].bundles if name in catalog.packages else {}
    names = list(dict.fromkeys(finding.bundle for finding in alike if finding.bundle))
    if len(names) > 3 and all(bundle in known for bundle in names):
        bundles: list[Bundle] = [known[bundle] for bundle in names]
        text = f"{name} {phrases.versions(phrases.spans_of(bundles, known.values()))}"
    elif names and all(bundle.startswith(name) for bundle in names):
        text = join_names(names, most=4)
    else:
        text = f"{name} {join_names(names, most=4)}".strip()
    if channels := list(dict.fromkeys(finding.channel for finding in alike if finding.channel)):
        text += f" in {phrases.channels(channels)}"
    return text + (f" ({len(alike)} entries)" if len(alike) > 1 else "")
