"""Proposals that move a request to a channel or a catalog in which an edge leads on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from variables.model.bundles import Entry
from variables.model.candidates import FromCatalogs
from variables.model.catalog import Channel, Package, PrioritizedCatalog
from variables.model.moves import Moves
from variables.model.requests import Request


class Route(NamedTuple):
    package: Package
    channel: Channel
    is_own_catalog: bool
    reach: list[Entry]
    """The higher entries that its edges lead to from the installed bundle, the nearest first."""

    def is_followed_by(self, request: Request) -> bool:
        channels = request.candidates.channels
        return self.is_own_catalog and (not channels or self.channel.name in channels)


def routes(moves: Moves, request: Request) -> list[Route]:
    """Each channel that leads on: first by its own name, its own catalog, and the default."""
    installed, own = request.installed, request.candidates
    if not installed or not isinstance(own, FromCatalogs):
        return []
    found = []
    for source in moves.scope.catalogs:
        package = source.catalog.packages.get(request.package)
        for channel in package.channels.values() if package else ():
            if package and (reach := _reach(moves, request, source, channel)):
                found.append(Route(package, channel, source in own.catalogs, reach))
    found.sort(key=lambda route: max(entry.bundle.rank for entry in route.reach), reverse=True)
    return sorted(
        found,
        key=lambda route: (
            route.channel.name not in own.channels,
            not route.is_own_catalog,
            route.channel.name != route.package.default_channel,
        ),
    )


def follow(context: Context, request: Request, route: Route) -> Iterator[Proposal]:
    """Nothing if the request follows the route already, or cannot be made to."""
    kind, obj, own = KINDS[request.ref.kind], context.inventory[request.ref], request.candidates
    changes: dict[str, Json | None] = {}
    if own.channels and route.channel.name not in own.channels:
        changes[f"channel {route.channel.name}"] = kind.set_channel(route.channel.name)
    if not route.is_own_catalog:
        name = route.package.catalog
        changes[f"catalog {name}"] = kind.set_catalog(context, obj, name)
    if changes and all(changes.values()):
        change: Json = {}
        for part in changes.values():
            change = edits.combined(change, part or {})
        summary = f"move {name_of(request)} to {' of '.join(changes)}"
        yield Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])


def _reach(
    moves: Moves, request: Request, source: PrioritizedCatalog, channel: Channel
) -> list[Entry]:
    assert request.installed
    candidates = replace(request.candidates, catalogs=(source,), channels=(channel.name,))
    moved, current = replace(request, candidates=candidates, fault=None), request.installed
    reached = moves.graph(moved).explore([current])
    return [entry for entry in reached if request.compare(entry.bundle, current.bundle) > 0]
