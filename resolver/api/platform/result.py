"""``plan_platform``: the way through an upgrade of OpenShift."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise, zip_longest
from typing import Unpack

from msgspec import structs

from resolver.api.platform.selections import GroupStage, StageTeller
from resolver.api.platform.upgrade import Supply, Upgrade
from resolver.api.platform.versions import by_minor, parsed, retagged
from resolver.api.platform.warnings import UpgradeWarnings
from resolver.common.options import Options
from resolver.common.results import Blocker, Edit, PlatformPlan, Stage
from resolver.common.schedule import Part, raise_if_partial
from resolver.common.warnings import CatalogNote
from resolver.explain.conflicts.warnings import worded
from resolver.explain.fixes.trials import Trials
from resolver.explain.report.conflicts import with_fixes
from resolver.explain.report.missing_input import missing_input
from resolver.explain.report.selections import in_order
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import context_of, read
from resolver.kube.objects import catalog_objects, edits
from resolver.kube.objects.catalog_objects import checked
from resolver.kube.objects.inventory import Objects
from resolver.kube.objects.objects import KubeObject
from variables.model.catalog import Catalog
from variables.model.openshift_limits import blocking_limit
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.solving.failures import RegionCache
from variables.solving.solution import Solution
from variables.staged_planning.stages import StagedPlan, plan_stages


def blockers(scopes: Sequence[Scope], versions: Sequence[str]) -> Iterator[Blocker]:
    """Each with the first version that it keeps the cluster from, if it stays."""
    told = set()
    for version, following in pairwise(versions):
        for scope in scopes:
            platform = structs.replace(scope.platform, openshift=parsed("", version))
            for entry in scope.installed:
                bundle = entry.bundle
                if (scope, entry) not in told and (limit := blocking_limit(bundle, platform)):
                    told.add((scope, entry))
                    member = next(m for m in scope.members if m.installed is entry)
                    yield Blocker(
                        namespace=scope.namespace,
                        package=bundle.package or None,
                        bundle=bundle.name,
                        version=bundle.version or None,
                        request=str(member.ref) if isinstance(member, Request) else None,
                        max_openshift_version=limit.text,
                        blocks=following,
                    )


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
    cautions = UpgradeWarnings(upgrade, plans)
    told = [list(StageTeller(upgrade, plan, cautions).stages()) for plan in plans]
    failures = [failure for plan in plans for failure in plan.outcome.failures]
    failures.sort(key=lambda one: (one.members[0].ref.namespace, one.members[0].ref.name))
    trials = Trials(context, [plan.outcome for plan in plans], partial(_who_fails, upgrade))
    conflicts = with_fixes(trials, failures, schedule)
    warnings = [*missing_input(context, reading, failures), *cautions.warnings()]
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
    region_cache: RegionCache | None,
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


def plan_platform(
    catalogs: Mapping[str, Iterable[Catalog]], objects: Objects, **options: Unpack[Options]
) -> PlatformPlan:
    """Find the fewest channel changes, and then the fewest moves, that let OpenShift upgrade.

    ``catalogs`` maps each minor, from the present one to the target, to its catalogs. Any channel
    may be used, unless ``switch_channels`` narrows them. An operator that cannot make it is a
    conflict, and the others are still planned. Raises InputError and Timeout.
    """
    if not isinstance(catalogs, Mapping):
        raise TypeError("catalogs must map each minor version of OpenShift to its catalogs")
    (present, first), *others = by_minor(catalogs).items()
    context = context_of(catalogs[first], objects, options)
    later = {minor: Supply(checked(catalogs[key])) for minor, key in others}
    return raise_if_partial(
        platform_result(Upgrade(context, present, later)), context.settings.deadline
    )
