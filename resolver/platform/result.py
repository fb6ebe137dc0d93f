"""From the plan of each group to one PlatformPlan."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from resolver.explain.warnings import worded
from resolver.fixes.trials import Trials
from resolver.kinds.context import Context
from resolver.kinds.registry import read
from resolver.kube import catalog_objects, edits
from resolver.kube.objects import KubeObject
from resolver.platform.blockers import blockers
from resolver.platform.cautions import Cautions
from resolver.platform.selections import GroupStage, StageTeller
from resolver.platform.upgrade import Upgrade
from resolver.platform.versions import retagged
from resolver.report.blind_spots import blind_spots
from resolver.report.fixing import with_fixes
from resolver.report.selections import in_order
from resolver.results.models import Edit, PlatformPlan, Stage
from resolver.results.warnings import CatalogNote
from resolver.timing.schedule import Part
from variables.itineraries.stages import StagedPlan, plan_stages
from variables.model.refs import Ref
from variables.model.scope import Scope
from variables.solving.failures import Precedents
from variables.solving.solution import Solution


def platform_result(upgrade: Upgrade) -> PlatformPlan:
    context = upgrade.context
    reading, schedule = read(context), context.schedule()
    scopes = [scope for scope in reading.scopes if scope.machine is None]

    def planned(scope: Scope) -> list[StagedPlan]:
        plans = plan_stages(upgrade.stages_of(context, scope), schedule.deadline)
        schedule.enter("explaining")
        for plan in plans:
            plan.outcome.find_causes()
        return plans

    by_scope = schedule.answers({scope: Part.of(scope) for scope in scopes}, planned)
    plans = [plan for some in by_scope.values() for plan in some]
    cautions = Cautions(upgrade, plans)
    told = [list(StageTeller(upgrade, plan, cautions).stages()) for plan in plans]
    failures = [failure for plan in plans for failure in plan.outcome.failures]
    failures.sort(key=lambda one: (one.members[0].ref.namespace, one.members[0].ref.name))
    trials = Trials(context, [plan.outcome for plan in plans], partial(_who_fails, upgrade))
    conflicts = with_fixes(trials, failures, schedule)
    warnings = [*blind_spots(context, reading, failures), *cautions.warnings()]
    warnings += (CatalogNote(text) for catalog in upgrade.catalogs for text in catalog.warnings)
    return PlatformPlan(
        resolved=not conflicts and schedule.has_every_answer,
        blockers=list(blockers(scopes, upgrade.versions)),
        precautions=list(cautions.precautions()),
        keep_pinned=cautions.keep_pinned,
        stages=[_stage(upgrade, n, [one[n] for one in told]) for n in range(len(upgrade.versions))],
        conflicts=conflicts,
        warnings=worded(warnings),
        unfinished=schedule.unfinished,
    )


def _who_fails(
    upgrade: Upgrade,
    context: Context,
    scope: Scope,
    precedents: Precedents | None,
    until: Collection[Ref],
) -> Solution:
    stages, deadline = upgrade.stages_of(context, scope), context.settings.deadline
    outcomes = [plan.outcome for plan in plan_stages(stages, deadline, until)]
    failures = [failure for outcome in outcomes for failure in outcome.failures]
    failed = [member for outcome in outcomes for member in outcome.failed]
    return replace(stages.with_failed(failed, deadline), failures=failures)


def _stage(upgrade: Upgrade, number: int, groups: Sequence[GroupStage]) -> Stage:
    together = zip_longest(*(group.steps for group in groups), fillvalue=())
    objects = catalog_objects.catalog_objects(upgrade.context.inventory) if number else ()
    return Stage(
        openshift_version=upgrade.versions[number],
        edits=[edit for obj in objects for edit in _next_catalog(upgrade, number, obj)],
        steps=[in_order(move for moves in step for move in moves) for step in together],
        selections=in_order(one for group in groups for one in group.selections),
    )


def _next_catalog(upgrade: Upgrade, stage: int, obj: KubeObject) -> Iterator[Edit]:
    """OpenShift changes the tag of its own catalogs. Any other has to be moved on by hand."""
    field, versions = catalog_objects.image_field(obj), upgrade.versions
    image = retagged(field.or_default(obj.data), versions[0], versions[stage])
    if not image or catalog_objects.follows_the_platform(obj):
        return
    name = upgrade.source_at(stage, obj.ref.name)
    if not upgrade.is_replaced(stage, obj.ref.name):
        return
    if name == obj.ref.name:
        yield edits.patch(obj, field.patch(image))
    elif not upgrade.context.inventory.get(obj.ref._replace(name=name)):
        yield edits.create(edits.as_written(catalog_objects.called(obj, name), field.patch(image)))
