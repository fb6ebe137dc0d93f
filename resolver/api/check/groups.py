"""Findings that have one cause, and so are shown as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from resolver.common import phrases
from resolver.common.phrases import at_most, count, join_names
from resolver.common.results import Finding
from variables.model.bundles import Bundle
from variables.model.catalog import Catalog

_MOST_CAUSES = 6


def with_subjects(findings: Sequence[Finding], catalogs: Sequence[Catalog]) -> list[Finding]:
    """``catalogs`` have the bundles of the findings. All that a package strands is one group."""

    def likeness(one: Finding) -> tuple[str | None, ...]:
        message = "" if one.code == "stranded" else one.message
        return one.code, None if one.code == "deadlock" else one.package or one.file, message

    alike = defaultdict(list)
    for one in findings:
        alike[likeness(one)].append(one)
    shared = {}
    for key, some in alike.items():
        packages = filter(None, (catalog.packages.get(some[0].package) for catalog in catalogs))
        known = {name: bundle for package in packages for name, bundle in package.bundles.items()}
        shared[key] = {"subject": _subject(some, known), "summary": _summary(some)}
    return [one.model_copy(update=shared[likeness(one)]) for one in findings]


def _summary(alike: Sequence[Finding]) -> str:
    """A line for each cause, with its channels."""
    if len({one.message for one in alike}) == 1:
        return ""
    causes: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for one in alike:
        causes[one.summary or one.message][one.channel or ""] = None
    if len(causes) == 1:
        return next(iter(causes))
    lines = [f"in {phrases.channels(list(names))}: {text}" for text, names in causes.items()]
    lines = at_most(
        lines, _MOST_CAUSES, lambda n: f"and {count(n, 'more cause')}; -o json has them all"
    )
    return "\n".join(lines)


def _subject(alike: Sequence[Finding], known: Mapping[str, Bundle]) -> str:
    name = alike[0].package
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
