"""The Pages of ``migrate``: the verdicts and the runbooks. And its manifests."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from resolver.common.codes import MIGRATION_VERDICTS, MigrationVerdict
from resolver.common.fields import Json
from resolver.common.migrations import (
    Migration,
    MigrationStep,
    OperatorMigration,
    require_one_cluster,
)
from resolver.common.phrases import count, escape_controls, join_names
from resolver.kube.objects.kubectl import chained
from resolver.render.fleets import unread_clusters
from resolver.render.page import (
    Block,
    Commands,
    Heading,
    Page,
    Paragraph,
    Section,
    Span,
    Task,
    Warnings,
    line,
    table_of,
)
from variables.versions.semantic import UNKNOWN

_STYLES: dict[MigrationVerdict, str] = {
    "blocked": "bold red",
    "unchecked": "bold magenta",
    "caution": "yellow",
    "ready": "green",
}
_Alike = Sequence[OperatorMigration]
"""The operators of a fleet that have the same version and the same reasons."""


def page(result: Migration, *, is_wide: bool, overview: bool) -> Page:
    """A fleet has the reasons in full only if it is wide, or narrowed to some packages."""
    groups, is_fleet = _grouped(result), len(result.clusters) > 1
    sections = [list(unread_clusters(result.clusters)), _table(groups, is_fleet, is_wide)]
    if is_fleet and overview and not is_wide:
        sections.append(
            [line("Name a package, or pass -o wide, for the reasons.", "dim")] * bool(groups)
        )
    else:
        sections += (_reasons(some, is_fleet) for some in groups if some[0].reasons)
    return Page(sections, _summary(result))


def runbook(result: Migration, *, overview: bool) -> Page:
    groups, is_fleet = _grouped(result), len(result.clusters) > 1
    sections = [
        list(unread_clusters(result.clusters)),
        _table(groups, is_fleet, True),
        [Warnings()],
    ]
    if is_fleet and overview:
        sections.append(
            [line("Name a package, or give one cluster, for the steps.")] * bool(groups)
        )
        sections += (_reasons(some, is_fleet) for some in groups if some[0].reasons)
    else:
        sections += (
            [*_reasons([one], is_fleet), *_steps(one, is_fleet)] for one in _in_order(result)
        )
    return Page(sections, _summary(result), title="Moving from OLM v0 to OLM v1")


def manifests(result: Migration) -> Iterator[tuple[list[str], Json]]:
    """Each object once, after the comments that go with it."""
    require_one_cluster(result.clusters)
    start = [
        "OLM v1 cannot install these while OLM v0 runs the operators; -o markdown has the steps.",
        "Once a ClusterExtension is installed, its CRDs and all their objects go with it.",
    ]
    told: list[Json] = []
    for operator in result.operators:
        notes = [
            f"{r.verdict} ({r.code}): {r.message}" for r in operator.reasons if r.verdict != "ready"
        ]
        for manifest in (one for one in operator.manifests if one not in told):
            own = [f"{_subject([operator])}: {operator.verdict}", *notes]
            comments = [*start * (not told), *own * (manifest is operator.manifests[-1])]
            told.append(manifest)
            yield [f"# {escape_controls(text)}" for text in comments], manifest


def manifest_warnings(result: Migration) -> Iterator[str]:
    """What standard error says beside the manifests."""
    yield from (f"{one.name} was not read: {one.error}" for one in result.clusters if one.error)
    for one in (one for one in result.operators if one.verdict != "ready"):
        start = "" if one.manifests else "left out: "
        why = next((f" {r.message}" for r in one.reasons if r.verdict == one.verdict), "")
        yield f"{start}{_subject([one])}: {one.verdict}.{why}"


def _in_order(result: Migration) -> list[OperatorMigration]:
    return sorted(
        result.operators, key=lambda one: (one.cluster, -MIGRATION_VERDICTS.index(one.verdict))
    )


def _grouped(result: Migration) -> list[_Alike]:
    """The worst verdict first."""
    alike = defaultdict(list)
    for one in result.operators:
        messages = tuple(reason.message for reason in one.reasons)
        rank = MIGRATION_VERDICTS.index(one.verdict), one.package, one.namespace
        alike[*rank, one.version or UNKNOWN, one.channel or "", messages].append(one)
    return [alike[key] for key in sorted(alike)]


def _table(groups: Sequence[_Alike], is_fleet: bool, is_wide: bool) -> Section:
    if not groups:
        return []
    rows = [some[0] for some in groups]
    columns = {
        "NAMESPACE": [Span(one.namespace) for one in rows],
        "PACKAGE": [Span(one.package, "bold") for one in rows],
        "VERSION": [Span(one.version or "-") for one in rows],
        "CHANNEL": [Span(one.channel or "") for one in rows],
        "CLUSTERS": [Span(_clusters(some) if is_fleet else "") for some in groups],
        "VERDICT": [Span(one.verdict, _STYLES[one.verdict]) for one in rows],
        "WHY": [Span(", ".join(_codes(one))) for one in rows],
    }
    return [table_of(columns, optional=[] if is_wide else ["CHANNEL", "NAMESPACE"])]


def _clusters(some: _Alike) -> str:
    return some[0].cluster if len(some) == 1 else f"{len(some)} clusters"


def _codes(one: OperatorMigration) -> list[str]:
    codes = (r.code for r in one.reasons if r.verdict != "ready" and r.code != "unchecked")
    return list(dict.fromkeys([*codes, *["upgrade-first"] * bool(one.plan)]))


def _subject(some: _Alike, is_fleet: bool = False) -> str:
    one = some[0]
    text = f"{one.package} {one.version or ''}".strip() + f" in {one.namespace}"
    return f"{text}, on {join_names(each.cluster for each in some)}" if is_fleet else text


def _reasons(some: _Alike, is_fleet: bool) -> list[Block]:
    one = some[0]
    blocks: list[Block] = [Heading(f"{_subject(some, is_fleet)} ({one.verdict})")]
    for reason in one.reasons:
        style = _STYLES[reason.verdict] if reason.verdict != "ready" else "dim"
        blocks.append(Paragraph([Span(f"{reason.code}: ", style), Span(reason.message)], 2))
    commands = list(dict.fromkeys(each.command for each in some if each.command))
    return [*blocks, Commands(commands)] if commands else blocks


def _steps(one: OperatorMigration, is_fleet: bool) -> Iterator[Block]:
    if not one.steps:
        until = (
            "while it is blocked"
            if one.verdict == "blocked"
            else "until the missing input is given"
        )
        yield line(f"There are no steps {until}.")
        return
    if one.verdict == "unchecked":
        yield line("STOP: supply what is unchecked first, or the move may fail half-way.", "bold")
    if is_fleet:
        yield line(f"These steps are for {one.cluster}, so point kubectl at that.", "bold")
    yield line(
        "Save this page, which cannot be made again after step 5. Run the steps in one folder, and "
        "go on only after each one succeeds."
    )
    yield from (_task(number, step) for number, step in enumerate(one.steps, 1))


def _task(number: int, step: MigrationStep) -> Task:
    texts = [Span(step.summary), Span(step.warning, "bold"), Span(f"Check that {step.check}.")]
    commands = [line.removesuffix(" &&") for line in step.command.splitlines()]
    checks = [line.removesuffix(" &&") for line in step.check_command.splitlines()]
    lines = chained([*commands, "# the check", *checks] if checks else commands)
    return Task(number, [one for one in (*texts, Span(step.evidence)) if one.text], lines)


def _summary(result: Migration) -> str:
    tally = Counter(one.verdict for one in result.operators)
    unread = sum(bool(one.error) for one in result.clusters)
    verdicts = ", ".join(
        f"{tally[one]} {one}" for one in reversed(MIGRATION_VERDICTS) if tally[one]
    )
    parts = []
    if read := len(result.clusters) - unread:
        where = f" in {count(read, 'cluster')}" if len(result.clusters) > 1 else ""
        operators = f"{count(len(result.operators), 'operator')} of OLM v0{where}: {verdicts}"
        parts.append(operators if tally else f"There is nothing to move{where}")
    parts += [f"{count(unread, 'cluster')} could not be checked"] * bool(unread)
    return f"{'; '.join(parts)}."
