"""``plan_platform``: the way through an upgrade of OpenShift."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise, zip_longest
from typing import Unpack

from msgspec import structs

from resolver.api.inputs.cluster import Cluster, context_for
from resolver.api.inputs.versions import between, by_minor, openshift_of, parsed, retagged
from resolver.api.plan.steps import Steps, assumptions, left_by_upgrade
from resolver.api.platform.selections import GroupStage, StageSelections
from resolver.api.platform.supplies import Supply, later_supplies
from resolver.api.platform.upgrade import Upgrade
from resolver.api.platform.warnings import UpgradeWarnings
from resolver.common.options import Options, reusable
from resolver.common.results import Blocker, Conflict, Edit, PlatformPlan, Selection, Stage
from resolver.common.schedule import Part, Schedule, raise_if_partial
from resolver.explain.fixes.trials import Trials
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.conflicts import with_fixes
from resolver.explain.report.hops import Hops
from resolver.explain.report.selections import in_order
from resolver.explain.report.warnings import Shown, missing_input
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS, read, sources_named
from resolver.kube.objects import catalog_objects, edits
from resolver.kube.objects.catalog_objects import checked
from resolver.kube.objects.inventory import Objects
from resolver.kube.objects.objects import KubeObject
from variables.model.catalog import Catalog
from variables.model.openshift_limits import blocking_limit
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.solving.failures import Failure, RegionCache
from variables.solving.solution import Solution
from variables.staged_planning.cheapest import hops_of
from variables.staged_planning.member_graphs import Following
from variables.staged_planning.stages import StagedPlan, plan_stages

_OLM_V0 = "operator-lifecycle-manager"


def _blockers(scopes: Sequence[Scope], versions: Sequence[str]) -> Iterator[Blocker]:
    """Each blocker, with the first version that it keeps the cluster from, if it stays."""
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
    context, today = upgrade.context, cache(partial(Assessment, upgrade.today))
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
    told = [list(StageSelections(upgrade, plan, cautions).stages()) for plan in plans]
    failures, conflicts = failures_in(plans), conflicts_in(upgrade, plans, schedule, today)
    steps, precautions = Steps(context), list(cautions.precautions())
    steps.record(edit for fix in precautions for edit in fix.edits)
    numbers = range(len(upgrade.versions))
    stages = [_stage(upgrade, n, [one[n] for one in told], steps) for n in numbers]
    ways = [way for plan in plans for way in staged_hops(plan)]
    found = [*missing_input(context, reading, failures), *cautions.warnings()]
    found += left_by_upgrade(upgrade.today)
    found = steps.warnings(by_scope, ways, found)
    found += assumptions(today, context, by_scope, found)
    return PlatformPlan(
        resolved=not conflicts and schedule.has_every_answer,
        namespace=context.invocation.namespace,
        blockers=list(_blockers(scopes, upgrade.versions)),
        precautions=precautions,
        stages=stages,
        afterwards=steps.undoing(cautions.keep_pinned),
        keep_pinned=cautions.keep_pinned,
        conflicts=conflicts,
        unfinished=schedule.unfinished,
        **Shown(context, found).fields,
    )


def failures_in(plans: Sequence[StagedPlan]) -> list[Failure]:
    failures = (failure for plan in plans for failure in plan.outcome.failures)
    return sorted(failures, key=lambda f: (f.members[0].ref.namespace, f.members[0].ref.name))


def conflicts_in(
    upgrade: Upgrade,
    plans: Sequence[StagedPlan],
    schedule: Schedule,
    today: Callable[[], Assessment],
) -> list[Conflict]:
    outcomes = [plan.outcome for plan in plans]
    trials = Trials(upgrade.context, outcomes, partial(_who_fails, upgrade))
    return with_fixes(trials, failures_in(plans), schedule, today)


def staged_hops(plan: StagedPlan) -> Iterator[Hops]:
    """The hops go with the last stage's request, whose catalogs say where OLM would go on to."""
    for graph, way in plan.ways.items():
        if isinstance(graph, Following):
            hops = list(hops_of(way))
            platforms = [plan.stages.scopes[hop.new.stage].platform for hop in hops]
            yield Hops(
                plan.stages.scopes[-1], graph.requests[-1], [h.entry for h in hops], platforms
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


def _stage(upgrade: Upgrade, number: int, groups: Sequence[GroupStage], steps: Steps) -> Stage:
    together = zip_longest(*(group.steps for group in groups), fillvalue=())
    objects = catalog_objects.catalog_objects(upgrade.context.inventory) if number else ()
    changes = [edit for obj in objects for edit in _next_catalog(upgrade, number, obj)]
    steps.record(changes)
    selections = in_order(one for group in groups for one in group.selections)
    gates = {"olm" if one.namespace is None else _OLM_V0 for one in selections} or {_OLM_V0}
    switched = {*_replaced_by_hand(upgrade, number, selections), *(edit.name for edit in changes)}
    in_use = _in_use(upgrade, number, selections)
    return Stage(
        openshift_version=upgrade.versions[number],
        gates=sorted(gates, reverse=True) if number else [],
        catalogs=sorted(switched),
        same_catalogs=sorted(n for n in in_use if not upgrade.is_replaced(number, n)),
        edits=changes,
        command=steps.command(changes),
        sources=steps.command(_changes_of_source(upgrade.context, groups)),
        steps=[steps.step(in_order(move for moves in step for move in moves)) for step in together],
        selections=steps.end(selections),
    )


def _changes_of_source(context: Context, groups: Sequence[GroupStage]) -> Iterator[Edit]:
    every = (one for group in groups for some in (*group.steps, group.selections) for one in some)
    for edit in (edit for one in every for edit in one.edits):
        obj, field = context.inventory.get(context.inventory.ref_of(edit)), KINDS[edit.kind].source
        if obj and field and (name := field.or_default(edit.patch)):
            yield edits.patch(obj, field.patch(name))


def _replaced_by_hand(upgrade: Upgrade, stage: int, selections: Sequence[Selection]) -> set[str]:
    """The catalogs in use whose content changes with this stage, but for OpenShift's own."""
    minor = upgrade.versions[stage]
    objects = catalog_objects.catalog_objects(upgrade.context.inventory)

    def moves_by_itself(name: str) -> bool:
        if known := [obj for obj in objects if obj.ref.name == name]:
            return any(catalog_objects.follows_the_platform(obj, minor) for obj in known)
        return catalog_objects.is_default_of_openshift(name, minor)

    names = (n for n in _in_use(upgrade, stage, selections) if not moves_by_itself(n))
    return {upgrade.source_at(stage, name) for name in names if upgrade.is_replaced(stage, name)}


def _in_use(upgrade: Upgrade, stage: int, selections: Sequence[Selection]) -> set[str]:
    """The catalogs of a later stage that something comes from, by their present names."""
    context, used = upgrade.context, {one.catalog for one in selections if stage} - {None}
    if context.catalogs.is_lone and used:  # its own name is only that of a file
        return sources_named(context.inventory) or {context.catalogs.all[0].name}
    return {c.name for c in context.catalogs.all if upgrade.source_at(stage, c.name) in used}


def _next_catalog(upgrade: Upgrade, stage: int, obj: KubeObject) -> Iterator[Edit]:
    """OpenShift changes the tag of its own catalogs. Any other has to be moved on by hand."""
    field, versions = catalog_objects.image_field(obj), upgrade.versions
    image = retagged(catalog_objects.served_image(obj), versions[0], versions[stage])
    if not image or catalog_objects.follows_the_platform(obj, versions[stage]):
        return
    name = upgrade.source_at(stage, obj.ref.name)
    if not upgrade.is_replaced(stage, obj.ref.name):
        return
    if name == obj.ref.name:
        yield edits.patch(obj, field.patch(image))
    elif not upgrade.context.inventory.get(obj.ref._replace(name=name)):
        yield edits.create(edits.as_written(catalog_objects.called(obj, name), field.patch(image)))


def plan_platform(
    catalogs: Cluster | Mapping[str, Iterable[Catalog]],
    objects: Cluster | Objects | None = None,
    *,
    to: str | None = None,
    **options: Unpack[Options],
) -> PlatformPlan:
    """Find the fewest channel changes, and then the fewest moves, that let OpenShift upgrade.

    A Cluster is planned ``to`` a minor version. Its later catalogs are those that it was given with
    ``{version}``, or its own with the later tags. Otherwise ``catalogs`` maps each minor, from the
    present one to the target, to its catalogs. Any channel may be used, unless ``switch_channels``
    narrows them. An operator that cannot make it is a conflict, and the others are still planned.
    Raises InputError and Timeout.
    """
    options = reusable(options)
    if isinstance(catalogs, Cluster) and to:
        present, *minors = between(openshift_of(catalogs.context(options)), parsed("--to", to))
        later, cluster = later_supplies(catalogs, present, minors)
        context = context_for(cluster, objects, options)
    elif isinstance(catalogs, Mapping) and not to:
        (present, first), *others = by_minor(catalogs).items()
        later = {minor: Supply(checked(catalogs[key])) for minor, key in others}
        context = context_for(catalogs[first], objects, options)
    else:
        raise TypeError(
            "catalogs must map each minor of OpenShift to its own, or be a Cluster with to="
        )
    result = platform_result(Upgrade(context, present, later))
    return raise_if_partial(result, context.settings.deadline)


def blockers(cluster: Cluster, to: str) -> list[Blocker]:
    """The installed operators that keep OpenShift from a version. It takes no catalog to tell."""
    context = cluster.context()
    minors = between(openshift_of(context), parsed("--to", to))
    return list(_blockers(read(context).scopes, minors))
