"""From the failures of solutions to Conflicts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from msgspec import Struct, structs

from resolver.explain import holds, phrases
from resolver.explain.messages import conflict_message
from resolver.explain.narrator import narrate
from resolver.explain.statements import (
    AboutBundles,
    AboutRequest,
    Held,
    Line,
    MayBeElsewhere,
    NoCommonMode,
)
from resolver.fixes import doubts, groups
from resolver.fixes.search import is_about_install_modes
from resolver.fixes.trials import Trials
from resolver.results.models import Conflict, Fact
from resolver.timing.schedule import Part, Schedule
from variables.model.bundles import Api, Requirement
from variables.model.refs import Ref
from variables.solving.failures import Failure


def distinct(failures: Iterable[Failure]) -> list[Failure]:
    """The machines of one OS image fail alike."""
    found: dict[tuple[Ref, ...], Failure] = {}
    for failure in failures:
        found.setdefault(tuple(member.ref for member in failure.members), failure)
    return list(found.values())


def conflict_of(trials: Trials, failure: Failure, schedule: Schedule) -> Conflict:
    """It has no fixes yet."""
    lines = list(narrate(failure.cause))
    unread = doubts.unread_catalogs(trials.context, failure.cause)
    lines += (Line(0, MayBeElsewhere(fault)) for fault in unread)
    with schedule.extra(Part.of(failure.rules.scope)):
        lines += _if_no_mode_suits(trials, failure)
    return Conflict(
        requests=[str(member.ref) for member in failure.members],
        message=conflict_message(lines),
        facts=list(map(_fact, lines)),
        fixes=[],
    )


def _if_no_mode_suits(trials: Trials, failure: Failure) -> Iterator[Line]:
    if is_about_install_modes(failure.cause):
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
