"""The diagrams of one package: each channel of each catalog, with what a cluster would do."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from resolver.diagrams.channels import ChannelDiagram, DiagramBuilder
from resolver.diagrams.planned_paths import PlannedPath
from resolver.explain.phrases import did_you_mean, join_names, near_misses
from resolver.input.errors import InputError
from resolver.kinds.context import Context
from resolver.kinds.registry import read
from variables.model.catalog import Catalog, Package
from variables.planning.planner import plan_scope


class Drawing(NamedTuple):
    diagrams: list[ChannelDiagram]
    is_in_conflict: bool
    """Whether a request for the package has no plan."""


def draw_package(
    context: Context, name: str, channels: Collection[str], condensed: bool
) -> Drawing:
    """``channels`` is empty for all of them. Raises InputError for a name that does not exist."""
    packages, settings = _find(context.catalogs.all, name, channels), context.settings
    scopes = read(context.for_planning()).scopes
    plans = [plan for scope in scopes for plan in plan_scope(scope, settings.deadline)]
    paths = [path for plan in plans if (path := PlannedPath.of(plan, name))]
    diagrams = []
    for package in packages:
        for channel in package.channels.values():
            if not channels or channel.name in channels:
                diagram = DiagramBuilder(package, channel, settings.successors, paths).diagram(
                    condensed
                )
                if len(packages) > 1:
                    diagram = diagram._replace(channel=f"{channel.name} of {package.catalog}")
                diagrams.append(diagram)
    return Drawing(
        diagrams,
        any(m.package == name for plan in plans for f in plan.end.failures for m in f.members),
    )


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
