"""From the arguments of ``check`` to one report on all of its catalogs."""

from __future__ import annotations

import fnmatch
from argparse import Namespace
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from resolver.api.check.acceptance import Baseline, Ignore
from resolver.api.check.additions import check_with
from resolver.cli.inputs import sources
from resolver.cli.inputs.catalog_sets import CatalogSet, Member
from resolver.common.errors import InputError
from resolver.common.phrases import did_you_mean, near_misses
from resolver.common.results import Finding, Report
from resolver.common.schedule import Schedule
from resolver.readers.catalogs.new_bundles import new_bundles_at
from resolver.readers.catalogs.origins import stored_at
from resolver.readers.documents.settings import read_settings
from resolver.render.finding_groups import Checked
from variables.model.catalog import Catalog


class _EarlierReport(BaseModel):
    findings: list[Finding]


class Gate:
    """Making it reads everything, and raises InputError."""

    def __init__(self, args: Namespace) -> None:
        self._accepting: list[Baseline | Ignore] = list(map(Ignore.parse, args.ignore))
        self._accepting += map(_baseline, args.baseline)
        places = (stored_at(source, sources.access(args)) for source in args.add)
        self._bundles = [new for place in places for new in new_bundles_at(place)]
        self._bundles.sort(key=lambda new: new.bundle.rank)
        self._set = CatalogSet(args)
        self._members = self._set.members()
        self._packages = set(self._matching(args.package)) if args.package else None

    def run(self, schedule: Schedule) -> Checked:
        reports, catalogs = {}, {}
        for member in self._members:
            reports[member.source], catalogs[member.source] = self._check(member, schedule)
        whole = _joined(reports) if len(reports) > 1 else next(iter(reports.values()))
        if self._bundles and not whole.additions and not whole.findings:
            raise InputError(f"nothing was added. {' '.join(whole.notices[-3:])}")
        left = [f for f in whole.findings if not any(one.accepts(f) for one in self._accepting)]
        packages = [
            package
            for catalog in catalogs.values()
            for name, package in catalog.packages.items()
            if self._packages is None or name in self._packages
        ]
        report = Report(
            findings=left,
            additions=whole.additions,
            warnings=list(dict.fromkeys([*self._set.warnings, *whole.warnings])),
            notices=list(dict.fromkeys([*self._set.notices, *whole.notices])),
            unfinished=schedule.unfinished,
        )
        return Checked(report, catalogs, packages, len(whole.findings) - len(left))

    def _check(self, member: Member, schedule: Schedule) -> tuple[Report, Catalog]:
        check = member.check._replace(packages=self._packages)
        if self._bundles:
            return check_with(check, self._bundles, member.target, schedule)
        return check.report(schedule), check.catalog

    def _matching(self, globs: Sequence[str]) -> Iterator[str]:
        """A name that matches nothing is an error, because the gate would pass in silence."""
        catalogs = (c for m in self._members for c in (m.check.catalog, m.check.against) if c)
        known = {name for catalog in catalogs for name in catalog.packages}
        added = {new.bundle.package for new in self._bundles}
        yield from added
        known |= added
        for glob in globs:
            if not (found := fnmatch.filter(known, glob)):
                hint = did_you_mean(near_misses(glob, known))
                raise InputError(f"--package: there is no package {glob}{hint}")
            yield from found


def _baseline(path: str) -> Baseline:
    return Baseline(read_settings(path, _EarlierReport, "the baseline").value.findings)


def _joined(reports: dict[str, Report]) -> Report:
    each = [({"catalog": source}, report) for source, report in reports.items()]
    return Report(
        findings=[one.model_copy(update=mark) for mark, r in each for one in r.findings],
        additions=[one.model_copy(update=mark) for mark, r in each for one in r.additions],
        warnings=[warning for report in reports.values() for warning in report.warnings],
        notices=[notice for report in reports.values() for notice in report.notices],
    )
