"""Sorting the objects into scopes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from resolver.kinds import extensions, faults, os_images, pivots, registry
from resolver.kinds.context import Context
from resolver.kinds.subscriptions import Namespace
from variables.requests import Ranking
from variables.scope import Scope

_CLUSTER_KINDS = {
    registry.EXTENSION: (Ranking.VERSION, extensions.cluster_extension),
    registry.OPERATOR: (Ranking.VERSION, extensions.operator),
    registry.BUNDLE_DEPLOYMENT: (Ranking.GIVEN, pivots.pivot),
}


def scopes(context: Context) -> list[Scope]:
    """The cluster scope, each namespace, and each machine, as far as they hold anything."""
    machines = (
        scope
        for ref, _ in context.inventory.all(registry.OS_IMAGE)
        for scope in os_images.scopes(context, ref)
    )
    return [
        scope for scope in (*_cluster(context), *_namespaces(context), *machines) if scope.requests
    ]


def _cluster(context: Context) -> Iterator[Scope]:
    refs = [
        ref
        for kind in _CLUSTER_KINDS
        for ref, obj in context.inventory.all(kind)
        if kind != registry.BUNDLE_DEPLOYMENT or pivots.has_selector(obj)
    ]
    if not refs:
        return
    visible, requests = context.catalogs.visible(None), []
    for ref in sorted(refs, key=lambda ref: (ref.name, ref.kind)):
        ranking, fill = _CLUSTER_KINDS[ref.kind]
        requests.append(faults.translate(ref, ranking, partial(fill, context, visible, ref)))
    settings = context.settings
    yield Scope(None, tuple(requests), visible, settings.platform, settings.successors)


def _namespaces(context: Context) -> Iterator[Scope]:
    subscriptions, csvs, groups = map(
        context.inventory.by_namespace, (registry.SUBSCRIPTION, registry.CSV, "OperatorGroup")
    )
    for name in sorted({*subscriptions, *csvs}):
        namespace = Namespace(context, name, csvs.get(name, []), groups.get(name, []))
        yield namespace.scope(subscriptions.get(name, []))
