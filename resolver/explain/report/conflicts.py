"""From the failures of solutions to Conflicts with fixes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from msgspec import Struct, structs

from resolver.common import phrases
from resolver.common.phrases import escape_controls
from resolver.common.results import Conflict, Fact
from resolver.common.schedule import Part, Schedule
from resolver.explain.conflicts import holds
from resolver.explain.conflicts.messages import conflict_message, with_remarks
from resolver.explain.conflicts.narrator import narrate
from resolver.explain.conflicts.statements import (
    AboutBundles,
    AboutRequest,
    Held,
    Line,
    MayBeElsewhere,
    NoCommonMode,
)
from resolver.explain.fixes import catalog_uncertainty, groups
from resolver.explain.fixes.proposals import Safeguard
from resolver.explain.fixes.trials import Trials
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.safeguards import safeguarded
from resolver.explain.report.assessment import Assessment
from variables.model.bundles import Api, Requirement
from variables.model.faults import PackageUnknown
from variables.model.openshift_limits import limit_of
from variables.model.refs import Ref
from variables.solving.failures import Failure


def distinct(failures: Iterable[Failure]) -> list[Failure]:
    """One failure for each set of members. The machines of one OS image fail alike."""
    found: dict[tuple[Ref, ...], Failure] = {}
    for failure in failures:
        found.setdefault(tuple(member.ref for member in failure.members), failure)
    return list(found.values())


def conflict_of(trials: Trials, failure: Failure, schedule: Schedule) -> Conflict:
    """The conflict with its facts and its message, but without fixes."""
    lines = list(narrate(failure.cause))
    unread = catalog_uncertainty.unread_catalogs(trials.context, failure.cause)
    lines += (Line(0, MayBeElsewhere(fault)) for fault in unread)
    with schedule.extra(Part.of(failure.rules.scope)):
        lines += _if_no_mode_suits(trials, failure)
    return Conflict(
        requests=[str(member.ref) for member in failure.members],
        message=with_remarks(conflict_message(lines), _if_late(failure)),
        facts=list(map(_fact, lines)),
        fixes=[],
    )


def _if_late(failure: Failure) -> Iterator[str]:
    """Vendors often publish a package for a new OpenShift some time after its release."""
    cause, request = failure.cause, failure.members[0]
    is_missing = any(isinstance(rule.reason, PackageUnknown) for _, rule in cause.rules)
    platform = cause.moves.scope.platform
    if not (is_missing and request.installed and platform.openshift) or len(failure.members) > 1:
        return
    name, limit = (
        phrases.title(request.installed.bundle),
        limit_of(request.installed.bundle, platform),
    )
    if cause.stage and limit:
        yield f"{name} has the maxOpenShiftVersion {limit.text}, and cannot be upgraded there"
    elif cause.stage:
        yield f"{name} does not block OpenShift, and keeps running there, but without updates"
    if request.ref.namespace:
        yield "OLM upgrades nothing else in its namespace while the package is missing"
    yield "a vendor often publishes late for a new OpenShift, so waiting for that is the usual fix"


def _if_no_mode_suits(trials: Trials, failure: Failure) -> Iterator[Line]:
    if groups.is_about_install_modes(failure.cause):
        scope = failure.rules.scope
        proposal = groups.dropped(trials.context.inventory, scope)
        solutions = trials.run(proposal, failure.rules, failure.members).preferred
        ours = (s for s in solutions if s.rules.scope.namespace == scope.namespace)
        if supported := groups.without_common_mode(e for s in ours for e in s.entries):
            yield Line(0, NoCommonMode(supported))


def _fact(line: Line) -> Fact:
    statement: Struct = line.statement
    details = _as_json(statement)
    subject = details.pop("subject", "")
    if isinstance(statement, AboutRequest | AboutBundles | MayBeElsewhere):
        details |= details.pop("fact")
        statement = statement.fact
    elif isinstance(statement, Held):
        hold = statement.hold
        details = {"hold": hold.kind, "evidence": holds.evidence_of(hold), "message": hold.message}
    kind = str(statement.__struct_config__.tag)
    return Fact(kind=kind, depth=line.depth, subject=subject, details=details)


def _as_json(value: object) -> Any:
    match value:
        case Ref() | Api():
            return str(value)
        case Requirement():
            return phrases.needs(value)
        case Struct():
            pairs = zip(_keys(type(value)), structs.astuple(value), strict=True)
            keeps_none = not value.__struct_config__.omit_defaults
            return {key: _as_json(item) for key, item in pairs if keeps_none or item is not None}
        case Mapping():
            return {key: _as_json(item) for key, item in value.items()}
        case tuple():
            return list(map(_as_json, value))
    return value


@cache
def _keys(kind: type[Struct]) -> list[str]:
    return [field.encode_name for field in structs.fields(kind)]


_MANY_CONFLICTS = 10
"""In a group with more conflicts than this, each gets only its least harmful fix."""


def add_fixes(
    conflicts: Sequence[Conflict],
    failures: Sequence[Failure],
    trials: Trials,
    schedule: Schedule,
    safeguard: Safeguard,
) -> list[Conflict]:
    """Find one fix for the conflict of each failure, before a second fix for any."""
    if not failures:
        return []
    from resolver.explain.fixes.search import FixSearch  # only a run with a conflict pays for it

    def run(some: Iterable[FixSearch], find: Callable[[FixSearch], None]) -> None:
        by_scope = defaultdict(list)
        for search in (search for search in some if not search.is_over):
            by_scope[Part.of(search.failure.rules.scope)._replace(size=0)].append(search)
        parts = {part: part._replace(size=len(some)) for part, some in by_scope.items()}
        schedule.each("fixing", parts, lambda part: list(map(find, by_scope[part])))

    searches = [FixSearch(trials, failure, safeguard) for failure in failures]
    run(searches, FixSearch.find_one)
    group_of = {s: s.failure.rules.groups.around(s.failure.members[0])[0] for s in searches}
    tally = Counter(group_of.values())
    run((s for s in searches if tally[group_of[s]] <= _MANY_CONFLICTS), FixSearch.find_all)
    found = []
    for conflict, search in zip(conflicts, searches, strict=True):
        remarks = [one.why for one in search.withheld]
        if config := trials.context.invocation.image_set:
            remarks.append(
                f"this uses only what {escape_controls(config)} would mirror; if the full catalogs "
                "have no such conflict, widen it, or let `opresolve mirror` write it"
            )
        message = with_remarks(conflict.message, remarks)
        found.append(conflict.model_copy(update={"fixes": search.fixes(), "message": message}))
    return found


def with_fixes(
    trials: Trials, failures: Sequence[Failure], schedule: Schedule, today: Callable[[], Assessment]
) -> list[Conflict]:
    """The conflicts of a plan. Whether a fix is safe depends on the cluster as it is ``today``."""
    conflicts = [conflict_of(trials, failure, schedule) for failure in failures]

    def inputs() -> DetectorInput:
        with schedule.deadline.share(1):  # every scope waits for the same assessment
            return today().inputs

    safeguard = partial(safeguarded, trials.context, inputs)
    return add_fixes(conflicts, failures, trials, schedule, safeguard)
