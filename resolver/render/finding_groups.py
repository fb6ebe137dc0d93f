"""What was checked, and its findings grouped by likeness."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from resolver.common import phrases
from resolver.common.phrases import count, join_names
from resolver.common.results import Finding, Report
from variables.model.catalog import Catalog, Package


class Checked(NamedTuple):
    report: Report
    catalogs: Mapping[str, Catalog]
    """By source."""
    packages: Sequence[Package]
    """Those that were checked."""
    accepted: int
    """How many findings the report leaves out, by a baseline or because they are ignored."""

    def verdict(self) -> str:
        tally = Counter(finding.severity for finding in self.report.findings)
        found = f"{count(tally['error'], 'error')} and {count(tally['warning'], 'warning')}"
        entries = sum(len(c.entries) for p in self.packages for c in p.channels.values())
        scope = f"in {count(len(self.packages), 'package')} with "
        scope += count(entries, "channel entry", "channel entries")
        if added := dict.fromkeys(addition.bundle for addition in self.report.additions):
            scope = f"from adding {join_names(added)}"
        scope += f", over {len(self.catalogs)} catalogs" if len(self.catalogs) > 1 else ""
        scope = "so far" if self.report.unfinished else scope
        accepted = f"; {self.accepted} accepted" if self.accepted else ""
        return f"{found if tally else 'No findings'} {scope}{accepted}."


class Group(NamedTuple):
    """Findings that read alike."""

    findings: Sequence[Finding]
    subject: str
    place: str


def groups_of(checked: Checked) -> list[Group]:
    alike: defaultdict[tuple[str | None, ...], list[Finding]] = defaultdict(list)
    for f in checked.report.findings:
        about = None if f.code == "deadlock" else f.package or f.file
        alike[f.catalog, f.code, about, f.message].append(f)
    only = next(iter(checked.catalogs.values()))
    return [
        Group(some, _subject(some, checked.catalogs[key[0]] if key[0] else only), _place(some[0]))
        for key, some in alike.items()
    ]


def _place(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}" if finding.line else finding.file or ""


def _subject(alike: Sequence[Finding], catalog: Catalog) -> str:
    name = alike[0].package
    known = catalog.packages[name].bundles if name in catalog.packages else {}
    names = list(dict.fromkeys(finding.bundle for finding in alike if finding.bundle))
    is_shared = any(finding.package != name for finding in alike)
    if len(names) > 3 and all(bundle in known for bundle in names):
        spans = phrases.spans_of((known[bundle] for bundle in names), known.values())
        text = f"{name} {phrases.versions(spans)}"
    elif is_shared or (names and all(bundle.startswith(name) for bundle in names)):
        text = join_names(names, most=4)
    else:
        text = f"{name} {join_names(names, most=4)}".strip()
    if channels := list(dict.fromkeys(finding.channel for finding in alike if finding.channel)):
        text += f" in {phrases.channels(channels)}"
    return text + (f" ({len(alike)} entries)" if len(alike) > 1 and name and not is_shared else "")
