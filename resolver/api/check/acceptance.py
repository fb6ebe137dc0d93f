"""Findings that a catalog's maintainers have decided to live with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from resolver.common.results import Finding
from resolver.readers.catalogs.origins import Target

# One entry can have several findings of these codes. The messages of the others name the head
# or what the catalog offers, and so change with every release.
_TOLD_BY_MESSAGE = ("invalid", "bad-range", "changed", "downgrade-edge")


class Baseline:
    """Earlier findings. Lines play no part, because they move."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._catalogs = defaultdict(set)
        for finding in findings:
            self._catalogs[identity(finding)].add(finding.catalog)

    def accepts(self, finding: Finding) -> bool:
        catalogs = self._catalogs.get(identity(finding), set())
        return any(_is_same(catalog, finding.catalog) for catalog in catalogs)


def _is_same(one: str | None, other: str | None) -> bool:
    """A baseline may have been written from another folder, or for the released catalogs."""
    if not (one and other):
        return True
    if version := Target.of(one).openshift:
        return version == Target.of(other).openshift
    ends = zip(*(reversed(PurePath(path).parts) for path in (one, other)), strict=False)
    return all(first == second for first, second in ends)


def identity(finding: Finding) -> tuple[str, ...]:
    """What stays the same about a finding while the catalog around it changes."""
    return (
        finding.code,
        finding.package or PurePath(finding.file or "").name,
        finding.channel or "",
        finding.bundle or "",
        finding.message if finding.code in _TOLD_BY_MESSAGE else "",
    )
