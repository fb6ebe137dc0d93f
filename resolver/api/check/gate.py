"""``check``: one report on some catalogs, each beside its released version."""

from __future__ import annotations

import fnmatch
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from pydantic import BaseModel

from constraints import Deadline
from resolver.api.check.additions import check_with
from resolver.api.check.catalog import CatalogCheck
from resolver.api.check.groups import with_subjects
from resolver.api.check.olm_v1 import V1Check
from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.sources import (
    VERSION,
    Named,
    PathOrUrl,
    ReadingOptions,
    SourceReader,
    as_list,
    catalogs_by_version,
)
from resolver.api.inputs.versions import path_of, stated_minor
from resolver.common.errors import InputError, place_of
from resolver.common.options import Options, Settings
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.common.results import Addition, Finding, Report
from resolver.common.schedule import Schedule, raise_if_partial
from resolver.common.v1_features import OlmV1
from resolver.common.warnings import CodedWarning, coded_warnings, warning, warning_fields
from resolver.explain.findings import Baseline
from resolver.readers.catalogs.known_bundles import KnownBundles
from resolver.readers.catalogs.new_bundles import NewBundle, new_bundles_at
from resolver.readers.catalogs.origins import Target, openshift_version
from resolver.readers.documents.settings import read_settings
from variables.model.catalog import Catalog
from variables.sources.platform import minor_name

Checked = Catalog | Cluster | PathOrUrl
_DATA = (".yaml", ".yml", ".json")


def check(
    catalog: Checked | Iterable[Checked],
    against: Catalog | PathOrUrl | None = None,
    *,
    others: Iterable[Catalog | PathOrUrl] = (),
    add: Iterable[PathOrUrl] = (),
    packages: Iterable[str] = (),
    baseline: Iterable[PathOrUrl] = (),
    ignore: Iterable[str] = (),
    image_set: Mapping[str, Any] | PathOrUrl | None = None,
    olm_v1: bool = False,
    openshift_version: str | None = None,
    v1_features: Iterable[str] = (),
    timeout: float | None = None,
    **reading: Unpack[ReadingOptions],
) -> Report:
    """Find what is invalid, cannot be installed, or cannot be upgraded in some catalogs.

    A source may be a folder with a catalog for each version of OpenShift. A Cluster stands for all
    its catalogs, each of which may depend on the others. ``against`` is the
    released catalog: none of its users may be stranded, and no bundle changed. Dependencies may
    come from ``others`` too. With ``add``, only what those bundles would change is reported.
    ``packages`` are globs, ``baseline`` earlier reports whose findings are accepted, and
    ``image_set`` filters the catalogs first. ``olm_v1`` adds what OLM v1 would refuse, with the
    gates ``v1_features``, on ``openshift_version`` or else on the version that each catalog is for.
    Raises InputError, and Timeout with the findings until then as its ``result``.
    """
    settings = Settings(
        Options(
            ignore=ignore,
            timeout=timeout,
            openshift_version=openshift_version,
            v1_features=v1_features,
        )
    )
    ignored = settings.ignore
    olm = OlmV1(minor_name(settings.platform.openshift), settings.v1_gates) if olm_v1 else None
    accepted = Baseline(one for path in as_list(baseline) for one in _findings_in(path))
    reader = SourceReader(reading, timeout)
    bundles = [new for source in as_list(add) for new in new_bundles_at(reader.files(source))]
    bundles.sort(key=lambda new: new.bundle.rank)
    found = _CatalogSet(reader, against, as_list(others), image_set, olm)
    given = as_list(catalog) if isinstance(catalog, Iterable) else [catalog]
    members = found.members(given, {new.bundle.package for new in bundles})
    only = set(_matching(globs, members, bundles)) if (globs := as_list(packages)) else None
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
    for (origin, report, checked), member in zip(reports, members, strict=True):
        own = [one.model_copy(update={"catalog": origin}) for one in report.findings]
        catalogs = [*filter(None, [member.check.against]), checked]
        findings += (shown := with_subjects(list(filter(is_shown, own)), catalogs))
        additions += (one.model_copy(update={"catalog": origin}) for one in report.additions)
        left_out += len(own) - len(shown)
    warnings = {*found.warnings, *(w for _, report, _ in reports for w in coded_warnings(report))}
    warnings.update(one for member in members for one in member.check.v1.warnings())
    notices += (one for member in members for one in member.check.v1.notices())
    warnings.update(found.trial.config.warnings() if found.trial else ())
    told = [one for one in warnings if not any(i.covers(one.code) for i in ignored)]
    covered = [p for *_, c in reports for p in c.packages.values() if not only or p.name in only]
    fields = warning_fields(told, left_out + len(warnings) - len(told))
    fields["converted_image_set"] = found.trial.config.converted() if found.trial else None
    report = Report(
        catalogs=[member.source for member in members],
        packages=len(covered),
        entries=sum(len(c.entries) for package in covered for c in package.channels.values()),
        findings=findings,
        additions=additions,
        notices=list(dict.fromkeys([*found.notices, *notices])),
        unfinished=schedule.unfinished,
        **fields,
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
        olm: OlmV1 | None,
    ) -> None:
        self._bundles = reader.bundles
        self._olm = olm
        self._load = cache(lambda text: reader.read(Named.parse(text)))
        self._against = against
        self._others = others
        self.trial = None
        if image_set:
            from resolver.api.inputs.image_sets.trials import Trial

            self.trial = Trial.of(image_set)
        self.warnings: list[CodedWarning] = []
        self.notices: list[str] = []

    def members(self, given: Sequence[Checked], added: Collection[str]) -> list[_Member]:
        """``added`` are the packages of new bundles."""
        sources = (one for one in given if not isinstance(one, Cluster))
        apart = ([s] if isinstance(s, Catalog) else self._apart(os.fspath(s)) for s in sources)
        found = list(map(self._member, dict.fromkeys(one for some in apart for one in some)))
        for cluster in (one.with_every_catalog() for one in given if isinstance(one, Cluster)):
            if not (found or cluster.catalogs):
                raise cluster.without_a_catalog()
            self.warnings += (*cluster.invocation.warnings, *cluster.unread_catalogs())
            own = cluster.invocation.bundles
            self._bundles = KnownBundles(
                [*self._bundles.given, *own.given], self._bundles.pull or own.pull
            )
            found += self._meant(list(self._of_cluster(cluster)), added) if cluster.catalogs else ()
        return found

    def _of_cluster(self, cluster: Cluster) -> Iterator[_Member]:
        minors = [cluster.minor_of(catalog) for catalog in cluster.catalogs]
        if self.trial:
            cluster = cluster.filtered_by(self.trial)
            self.warnings += (w for w in cluster.invocation.warnings if w.code == "image-set")
        names = Counter(catalog.name for catalog in cluster.catalogs)
        for catalog, minor in zip(cluster.catalogs, minors, strict=True):
            source = catalog.name if names[catalog.name] == 1 else str(catalog.source)
            member = self._checked(source, Target(Target.of(path_of(catalog)).file, minor), catalog)
            others = [*member.check.others, *(c for c in cluster.catalogs if c is not catalog)]
            yield member._replace(check=member.check._replace(others=others))

    def _meant(self, members: list[_Member], added: Collection[str]) -> list[_Member]:
        """``against`` and new bundles are for one catalog of a cluster, by name or content."""

        def likeness(member: _Member) -> tuple[bool, int]:
            catalog, old = member.check.catalog, member.check.against
            is_named = bool(old and old.named and old.name == catalog.name)
            return is_named, len({*added, *(old.packages if old else ())} & catalog.packages.keys())

        if len(members) < 2 or not (self._against or added):
            return members
        meant = max(members, key=likeness)
        self.notices.append(f"Of the {len(members)} catalogs, {meant.source} was checked.")
        return [meant]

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
        if self.trial:
            from resolver.api.inputs.image_sets.trials import Given

            minor = target.openshift or stated_minor(catalog)
            [catalog] = self.trial.today([Given(catalog, catalog.image, minor)])
        return self._checked(text, target, catalog)

    def _checked(self, text: str, target: Target, catalog: Catalog) -> _Member:
        against = next(self._for_version(self._against, target.openshift, text), None)
        others = [c for one in self._others for c in self._for_version(one, target.openshift, text)]
        v1 = V1Check(self._bundles, self._olm and self._olm_for(self._olm, target, text))
        return _Member(text, target, CatalogCheck(catalog, v1, against, others))

    def _olm_for(self, given: OlmV1, target: Target, member: str) -> OlmV1:
        olm = given._replace(minor=given.minor or target.openshift)
        if not olm.exists:
            self.notices.append(
                f"OpenShift {olm.minor} has no OLM v1, so {member} was judged by upstream's."
            )
            return olm._replace(minor="")
        self.warnings += (warning("v1-unavailable", text) for text in olm.missing_gates())
        return olm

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
