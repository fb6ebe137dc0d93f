"""``check``: one report on some catalogs, each beside its released version."""

from __future__ import annotations

import fnmatch
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, Unpack, cast

from pydantic import BaseModel

from constraints import Deadline
from resolver.api.check.additions import check_with
from resolver.api.check.catalog import CatalogCheck
from resolver.api.inputs.sources import (
    VERSION,
    Named,
    PathOrUrl,
    ReadingOptions,
    SourceReader,
    catalogs_by_version,
)
from resolver.common import phrases
from resolver.common.errors import InputError, place_of
from resolver.common.options import Settings
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.common.results import Addition, Finding, Report
from resolver.common.schedule import Schedule, raise_if_partial
from resolver.common.warnings import CodedWarning, coded_warnings, warning, warning_fields
from resolver.explain.findings import Baseline
from resolver.readers.catalogs.new_bundles import NewBundle, new_bundles_at
from resolver.readers.catalogs.origins import Target, openshift_version
from resolver.readers.documents.settings import read_settings
from variables.model.catalog import Catalog

T = TypeVar("T")
_DATA = (".yaml", ".yml", ".json")


def check(
    catalog: Catalog | PathOrUrl | Iterable[Catalog | PathOrUrl],
    against: Catalog | PathOrUrl | None = None,
    *,
    others: Iterable[Catalog | PathOrUrl] = (),
    add: Iterable[PathOrUrl] = (),
    packages: Iterable[str] = (),
    baseline: Iterable[PathOrUrl] = (),
    ignore: Iterable[str] = (),
    image_set: Mapping[str, Any] | PathOrUrl | None = None,
    timeout: float | None = None,
    **reading: Unpack[ReadingOptions],
) -> Report:
    """Find what is invalid, cannot be installed, or cannot be upgraded in some catalogs.

    A source may be a folder with a catalog for each version of OpenShift. ``against`` is the
    released catalog: none of its users may be stranded, and no bundle changed. Dependencies may
    come from ``others`` too. With ``add``, only what those bundles would change is reported.
    ``packages`` are globs, ``baseline`` earlier reports whose findings are accepted, and
    ``image_set`` filters the catalogs first. Raises InputError, and Timeout with the findings
    until then as its ``result``.
    """
    ignored = Settings({"ignore": ignore, "timeout": timeout}).ignore
    accepted = Baseline(one for path in _each(baseline) for one in _findings_in(path))
    reader = SourceReader(reading, timeout)
    bundles = [new for source in _each(add) for new in new_bundles_at(reader.files(source))]
    bundles.sort(key=lambda new: new.bundle.rank)
    found = _CatalogSet(reader, against, _each(others), image_set)
    members = found.members(_each(catalog) if isinstance(catalog, Iterable) else [catalog])
    only = set(_matching(globs, members, bundles)) if (globs := _each(packages)) else None
    schedule, reports = Schedule(Deadline(timeout)), list[tuple[str | None, Report, Catalog]]()
    for source, target, one in members:
        one = one._replace(packages=only)
        pair = (
            check_with(one, bundles, target, schedule)
            if bundles
            else (one.report(schedule), one.catalog)
        )
        reports.append((source if len(members) > 1 else None, *pair))
    notices = [notice for _, report, _ in reports for notice in report.notices]
    if bundles and not any(report.additions or report.findings for _, report, _ in reports):
        raise InputError(f"nothing was added. {' '.join(notices[-3:])}")

    def is_shown(one: Finding) -> bool:
        covers = (i.covers(one.code, [one.package], one.channel or "") for i in ignored)
        return not (any(covers) or accepted.accepts(one))

    findings, additions, left_out = list[Finding](), list[Addition](), 0
    for origin, report, checked in reports:
        own = [one.model_copy(update={"catalog": origin}) for one in report.findings]
        findings += (shown := _with_subjects(list(filter(is_shown, own)), checked))
        additions += (one.model_copy(update={"catalog": origin}) for one in report.additions)
        left_out += len(own) - len(shown)
    warnings = {*found.warnings, *(w for _, report, _ in reports for w in coded_warnings(report))}
    told = [one for one in warnings if not any(i.covers(one.code) for i in ignored)]
    covered = [p for *_, c in reports for p in c.packages.values() if not only or p.name in only]
    report = Report(
        catalogs=[member.source for member in members],
        packages=len(covered),
        entries=sum(len(c.entries) for package in covered for c in package.channels.values()),
        findings=findings,
        additions=additions,
        notices=list(dict.fromkeys([*found.notices, *notices])),
        unfinished=schedule.unfinished,
        **warning_fields(told, left_out + len(warnings) - len(told)),
    )
    return raise_if_partial(report, schedule.deadline)


class _Member(NamedTuple):
    source: str
    target: Target
    check: CatalogCheck


class _CatalogSet:
    """The catalogs of one call, which may be one for each OpenShift version."""

    def __init__(
        self,
        reader: SourceReader,
        against: Catalog | PathOrUrl | None,
        others: Sequence[Catalog | PathOrUrl],
        image_set: Mapping[str, Any] | PathOrUrl | None,
    ) -> None:
        self._load = cache(lambda text: reader.read(Named.parse(text)))
        self._against = against
        self._others = others
        self._image_set = image_set
        self.warnings: list[CodedWarning] = []
        self.notices: list[str] = []

    def members(self, given: Sequence[Catalog | PathOrUrl]) -> list[_Member]:
        apart = (
            [one] if isinstance(one, Catalog) else self._apart(os.fspath(one)) for one in given
        )
        return list(map(self._member, dict.fromkeys(one for some in apart for one in some)))

    def _apart(self, text: str) -> Sequence[Catalog | str]:
        folders = catalogs_by_version(text, self._load)
        if not folders:
            return [text]
        others = [
            path.name
            for path in sorted(Path(text).iterdir())
            if not (path.name.startswith(".") or openshift_version(path.name))
            and (path.is_dir() or path.suffix in _DATA)
        ]
        if others:
            beside = f"Beside them, {join_names(others)} went unchecked."
            message = f"{text} has a catalog for each OpenShift version. {beside}"
            self.warnings.append(warning("unchecked", message))
        against = "" if isinstance(self._against, Catalog) else os.fspath(self._against or "")
        if gone := [v for v in catalogs_by_version(against, self._load) if v not in folders]:
            message = f"{text} has no catalog for OpenShift {join_names(gone)} any more."
            self.warnings.append(warning("unchecked", message))
        return list(folders.values())

    def _member(self, given: Catalog | str) -> _Member:
        if isinstance(given, Catalog):
            catalog, text, place = given, given.name, ""
        else:
            catalog, source = self._load(given), Named.parse(given).source
            text = given.removesuffix(source) + (place := place_of(source))
        target = Target.of(place)
        if self._image_set:
            from resolver.api.inputs.image_sets import as_mirrored

            [catalog] = as_mirrored(self._image_set, [catalog], {})
        against = next(self._for_version(self._against, target.openshift, text), None)
        others = [c for one in self._others for c in self._for_version(one, target.openshift, text)]
        return _Member(text, target, CatalogCheck(catalog, against, others))

    def _for_version(
        self, given: Catalog | PathOrUrl | None, version: str, member: str
    ) -> Iterator[Catalog]:
        if given is None or isinstance(given, Catalog):
            yield from [given] if given else ()
            return
        text = os.fspath(given)
        folders = catalogs_by_version(text, self._load)
        if not version and (len(folders) > 1 or VERSION in text):
            raise InputError(
                f"{text}: this stands for a catalog for each OpenShift version, but the path "
                f"{member} names no version; give one catalog"
            )
        if not (folders and version):
            yield self._load(text.replace(VERSION, version))
        elif version in folders:
            yield self._load(folders[version])
        else:
            self.notices.append(f"{place_of(text)} has no catalog for OpenShift {version}.")


def _each(given: Iterable[T]) -> list[T]:
    """One source stands for a list of it."""
    return [cast(T, given)] if isinstance(given, str | os.PathLike) else list(given)


def _matching(
    globs: Sequence[str], members: Sequence[_Member], bundles: Sequence[NewBundle]
) -> Iterator[str]:
    """A name that matches nothing is an error, because the gate would pass in silence."""
    catalogs = (c for m in members for c in (m.check.catalog, m.check.against) if c)
    added = {new.bundle.package for new in bundles}
    known = {name for catalog in catalogs for name in catalog.packages} | added
    yield from added
    for glob in globs:
        if not (found := fnmatch.filter(known, glob)):
            hint = did_you_mean(near_misses(glob, known))
            raise InputError(f"--package: there is no package {glob}{hint}")
        yield from found


class _EarlierReport(BaseModel):
    findings: list[Finding]


def _findings_in(baseline: PathOrUrl) -> list[Finding]:
    return read_settings(baseline, _EarlierReport, "the baseline").value.findings


def _with_subjects(findings: Sequence[Finding], catalog: Catalog) -> list[Finding]:
    def likeness(one: Finding) -> tuple[str | None, ...]:
        return one.code, None if one.code == "deadlock" else one.package or one.file, one.message

    alike = defaultdict(list)
    for one in findings:
        alike[likeness(one)].append(one)
    subjects = {key: _subject(some, catalog) for key, some in alike.items()}
    return [one.model_copy(update={"subject": subjects[likeness(one)]}) for one in findings]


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
