"""Findings that a catalog's maintainers have decided to live with."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import NamedTuple

from resolver.common.errors import InputError
from resolver.common.phrases import did_you_mean, near_misses
from resolver.common.results import Finding
from resolver.explain.findings.findings import CODES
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


class Ignore(NamedTuple):
    """``CODE[:PKG[/CHANNEL]]``. The package and the channel may be globs."""

    code: str
    package: str
    channel: str

    @classmethod
    def parse(cls, text: str) -> Ignore:
        code, colon, where = text.partition(":")
        package, slash, channel = where.partition("/")
        if code not in CODES:
            hint = did_you_mean(near_misses(code, CODES)) or f"; choose from {', '.join(CODES)}"
            raise InputError(f"--ignore: {code!r} is no code of a finding{hint}")
        if (colon and not package) or (slash and not channel):
            raise InputError(f"--ignore: {text!r} is not CODE, CODE:PKG or CODE:PKG/CHANNEL")
        return cls(code, package or "*", channel or "*")

    def accepts(self, finding: Finding) -> bool:
        return (
            finding.code == self.code
            and fnmatchcase(finding.package, self.package)
            and fnmatchcase(finding.channel or "", self.channel)
        )
