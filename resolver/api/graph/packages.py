"""The diagrams of one package: each channel of each catalog, with what a cluster would do."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Unpack

from pydantic import SkipValidation

from resolver.api.graph.channels import ChannelDiagram, DiagramBuilder, PlannedPath
from resolver.api.inputs.cluster import Cluster
from resolver.common.errors import InputError
from resolver.common.options import Options
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.common.results import Judgement
from resolver.common.schedule import Part, raise_if_partial
from resolver.common.warnings import catalog_notes, warning
from resolver.explain.report.warnings import Shown
from resolver.kube.kinds.registry import read
from variables.model.catalog import Catalog, Package
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope
from variables.solving.rules import Rules


class Drawing(Judgement):
    """What ``graph`` returns, for ``format_result`` to draw."""

    package: str
    diagrams: SkipValidation[list[ChannelDiagram]]


def graph(
    cluster: Cluster,
    package: str,
    *,
    channels: Collection[str] = (),
    condensed: bool = True,
    **options: Unpack[Options],
) -> Drawing:
    """Draw a package's channels, or only these, with the path that a plan would take.

    If ``condensed``, a run of like releases is one node. Raises InputError and Timeout.
    """
    context, name = cluster.with_catalogs_for(package).context(options), package
    packages, schedule = _find(context.catalogs.all, name, channels), context.schedule()

    def planned(scope: Scope) -> list[GroupPlan]:
        group = Rules.of(OneStep(scope)).groups.around(name)
        return plan_scope(scope.with_members(group), schedule.deadline)

    scopes = {scope: Part.of(scope) for scope in read(context.for_planning()).scopes}
    with schedule.deadline.share(0.8):
        plans = [plan for some in schedule.answers(scopes, planned).values() for plan in some]
    paths = [path for plan in plans if (path := PlannedPath.of(plan, name))]

    def drawn(place: int) -> ChannelDiagram:
        package, channel = wanted[place]
        builder = DiagramBuilder(package, channel, context.settings, paths)
        diagram = builder.diagram(condensed)
        title = f"{channel.name} of {package.catalog}" if len(packages) > 1 else channel.name
        return diagram._replace(channel=title)

    wanted = [
        (p, c) for p in packages for c in p.channels.values() if c.name in (channels or p.channels)
    ]
    parts = {n: Part(f"channel {c.name}", size=len(c.entries)) for n, (_, c) in enumerate(wanted)}
    diagrams = list(schedule.each("drawing", parts, drawn).values())
    holders = (catalog for catalog in context.catalogs.all if name in catalog.packages)
    warnings = [
        *context.invocation.warnings,
        *catalog_notes(t for c in holders for t in c.warnings),
    ]
    failed = (m for plan in plans for failure in plan.end.failures for m in failure.members)
    if refs := [member.ref for member in failed if member.package == name]:
        text = f"A request for {name} is in a conflict; `opresolve plan` explains it."
        warnings.append(warning("unchecked", text, *refs))
    fields = Shown(context, warnings).fields
    drawing = Drawing(package=name, diagrams=diagrams, unfinished=schedule.unfinished, **fields)
    return raise_if_partial(drawing, schedule.deadline)


def _find(catalogs: Sequence[Catalog], name: str, channels: Collection[str]) -> list[Package]:
    packages = [catalog.packages[name] for catalog in catalogs if name in catalog.packages]
    if not packages:
        hint = did_you_mean(near_misses(name, {known for c in catalogs for known in c.packages}))
        raise InputError(
            f"no catalog has the package {name}{hint if catalogs else '; give one with -c'}"
        )
    known = dict.fromkeys(channel for package in packages for channel in package.channels)
    if unknown := [channel for channel in channels if channel not in known]:
        raise InputError(f"{name} has no channel {unknown[0]}, only {join_names(known, most=20)}")
    return packages
