"""``status``: the state of every operator of a fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from fnmatch import fnmatchcase
from typing import Unpack

from resolver.api.fleet import changes
from resolver.api.fleet.clusters import Assessed, assess
from resolver.api.fleet.forecasts import Forecasts
from resolver.api.fleet.workers import ClusterSource, Fleet, checked_fleet
from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.sources import as_list
from resolver.common.codes import WarningCode, code_word, state_word
from resolver.common.errors import InputError
from resolver.common.options import Options, Settings, reusable
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.common.statuses import ClusterStatus, OperatorStatus, Status
from resolver.common.warnings import CodedWarning, warning, warning_fields

_STALE = timedelta(days=7)


def status(
    clusters: Mapping[str, ClusterSource],
    *,
    packages: Iterable[str] = (),
    states: Iterable[str] = (),
    codes: Iterable[str] = (),
    since: changes.Earlier | None = None,
    jobs: int = 1,
    details: bool = True,
    **options: Unpack[Options],
) -> Status:
    """Tell the state of every operator of some clusters, as ``resolve`` and ``plan`` see it.

    ``clusters`` has each Cluster by its name, or a function that loads it. One that cannot be read,
    or that passes the ``timeout``, has an ``error`` and costs only its own rows. The globs
    ``packages`` narrow the question. ``states`` and ``codes`` narrow only the ``operators``, and so
    does ``since``, an earlier result or its file; what they leave out can still fail the result.
    ``jobs`` above 1 forks so many processes. ``details`` are
    the fixes and the paths that only HTML shows. Raises InputError.
    """
    options = reusable(options)
    settings = Settings(options)
    globs, wanted = as_list(packages), set(map(state_word, as_list(states)))
    problems = set(map(code_word, as_list(codes)))
    sources, shared = checked_fleet(clusters, jobs), Forecasts()
    earlier = None if since is None else changes.read_earlier(since)

    def is_asked(one: OperatorStatus) -> bool:
        return not globs or any(fnmatchcase(one.package, glob) for glob in globs)

    def is_shown(one: OperatorStatus) -> bool:
        has_code = not problems or not problems.isdisjoint(one.codes)
        return has_code and (not wanted or one.state in wanted)

    def work(name: str, cluster: Cluster) -> Assessed:
        # No other cluster has the catalogs that were fetched for this one.
        is_apart = cluster.provenance.routes and any(c.source for c in cluster.catalogs)
        forecasts = Forecasts() if is_apart else shared
        return assess(name, cluster.context(options), forecasts, with_details=details)

    found = Fleet(sources, options, work, Assessed).results(jobs)
    operators = [row for one in found for row in one.operators]
    known = {row.package for row in (*operators, *(earlier.operators if earlier else ()))}
    warnings = [
        *merged_warnings([(one.cluster, one.warnings) for one in found], settings.today),
        *_unmatched(globs, known, all_were_read=not any(one.cluster.error for one in found)),
    ]
    summaries, asked = [one.cluster for one in found], list(filter(is_asked, operators))
    shown, unchanged, changed = list(filter(is_shown, asked)), list[OperatorStatus](), None
    if earlier:
        before = earlier.model_copy(update={"operators": list(filter(is_asked, earlier.operators))})
        changed, shown, unchanged = changes.since(before, summaries, asked, is_shown)
        if earlier.left_out and any(one.change == "added" and one.package for one in changed):
            text = "The earlier run left operators out, so some that seem added may not be new."
            warnings.append(warning("objects-missing", text))
    told = set(map(id, (*shown, *unchanged)))
    return Status(
        clusters=summaries,
        operators=shown,
        changes=changed,
        unchanged=unchanged,
        hidden=[row for row in asked if id(row) not in told],
        left_out=len(operators) - len(told),
        made_on=settings.today,
        **warning_fields(warnings, sum(one.ignored for one in found), settings.ignore),
    )


def merged_warnings(
    found: Sequence[tuple[ClusterStatus, Sequence[CodedWarning]]], today: date
) -> Iterator[CodedWarning]:
    """In a fleet, each warning is said once, after the names of the clusters that have it."""
    names: defaultdict[tuple[WarningCode, str], dict[str, None]] = defaultdict(dict)
    for cluster, own in found:
        for said in (*own, *_if_old(cluster, today)):
            if len(found) == 1:
                yield said
            else:
                names[said.code, said.message][cluster.name] = None
    for (code, message), some in names.items():
        yield warning(code, f"In {join_names(some, most=4)}: {message}")


def _if_old(cluster: ClusterStatus, today: date) -> Iterator[CodedWarning]:
    if (day := cluster.as_of) and today - day > _STALE:
        text = f"The snapshot is from {day}, and support is judged as of then; --now changes that."
        yield warning("snapshot-note", text)


def _unmatched(
    globs: Sequence[str], packages: set[str], *, all_were_read: bool
) -> Iterator[CodedWarning]:
    """A name that no cluster has is an error, or a misspelt one would pass as healthy."""
    for glob in globs:
        if not any(fnmatchcase(package, glob) for package in packages):
            hint = did_you_mean(near_misses(glob, packages))
            if all_were_read:
                raise InputError(f"no cluster has the package {glob}{hint}")
            text = f"No cluster that was read has the package {glob}{hint or '.'}"
            yield warning("no-requests", text)
