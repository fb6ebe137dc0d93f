"""A catalog's findings and a package's graph, for a person."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from resolver.cli.screen import Cell, Screen
from resolver.explain import phrases
from resolver.explain.phrases import count, listed
from resolver.graphs.model import Node, Picture
from resolver.results import Finding, Report
from variables.bundles import Bundle
from variables.catalog import Catalog

_MARK_STYLES = {
    "installed": "bold yellow",
    "planned": "green",
    "head": "bold blue",
    "deprecated": "red",
    "skipped": "dim",
    "absent": "dim",
}


def findings(report: Report, catalog: Catalog) -> None:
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
    screen.line((f"{verdict} in {size}.", "bold"))


def _subject(alike: Sequence[Finding], catalog: Catalog) -> str:
    name = alike[0].package
    known = catalog.packages[name].bundles if name in catalog.packages else {}
    names = list(dict.fromkeys(finding.bundle for finding in alike if finding.bundle))
    if len(names) > 3 and all(bundle in known for bundle in names):
        bundles: list[Bundle] = [known[bundle] for bundle in names]
        text = f"{name} {phrases.versions(phrases.spans_of(bundles, known.values()))}"
    else:
        text = (
            listed(names, most=4)
            if names and all(n.startswith(name) for n in names)
            else f"{name} {listed(names, most=4)}".strip()
        )
    if channels := list(dict.fromkeys(finding.channel for finding in alike if finding.channel)):
        text += f" in {phrases.channels(channels)}"
    return text + (f" ({len(alike)} entries)" if len(alike) > 1 else "")


def graph(package: str, pictures: Sequence[Picture]) -> None:
    screen = Screen()
    for picture in pictures:
        marks = f" ({', '.join(picture.marks)})" if picture.marks else ""
        screen.line((f"{package}, channel {picture.channel}", "bold"), (marks, ""))
        if picture.nodes:
            screen.table(
                [],
                [_node(picture, index, node) for index, node in enumerate(picture.nodes)],
                indent=2,
            )
        screen.blank()
    if any(node.releases > 1 for picture in pictures for node in picture.nodes):
        screen.line(("Runs of like releases are condensed; --all draws each one.", "dim"))


def _node(picture: Picture, index: int, node: Node) -> list[Cell]:
    style = next((style for mark, style in _MARK_STYLES.items() if mark in node.marks), "")
    sign = (
        ":"
        if node.releases > 1
        else "@"
        if "installed" in node.marks
        else "x"
        if "skipped" in node.marks
        else "^"
        if "planned" in node.marks
        else "o"
    )
    parts = [f"{node.releases} releases"] if node.releases > 1 else []
    parts += [f"replaces {node.replaces}"] if node.replaces else []
    skips = [
        picture.nodes[e.old].label for e in picture.edges if (e.new, e.kind) == (index, "skips")
    ]
    parts += [f"skips {listed(skips)}"] if skips and node.releases == 1 else []
    parts += [f"skipRange {node.skip_range}"] if node.skip_range else []
    return [(f"{sign} {node.label}", style), (", ".join(node.marks), style), ("; ".join(parts), "")]
