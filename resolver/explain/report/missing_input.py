"""Warnings about what the input does not show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from resolver.common import warnings as w
from resolver.common.phrases import near_misses
from resolver.explain.fixes import catalog_uncertainty
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.objects.csvs import is_from_olm
from resolver.kube.objects.resources import DEPLOYMENT, OPERATOR_CONDITION
from variables.model.faults import CatalogNotSupplied
from variables.model.requests import Request
from variables.solving.failures import Failure


def missing_input(
    context: Context, reading: Reading, failures: Sequence[Failure]
) -> Iterator[w.AnyWarning]:
    inventory = context.inventory
    yield from context.invocation.warnings
    yield from inventory.notes
    yield from _not_told_as_conflicts(reading.warnings, failures)
    yield from (
        w.CatalogNote(text) for catalog in context.catalogs.all for text in catalog.warnings
    )
    yield from map(w.DifferingCopies, inventory.differing)
    if not any(scope.requests for scope in reading.scopes):
        yield w.NoRequests(sorted({*inventory.ignored, *context.invocation.ignored}))
    if _lacks_operator_conditions(context, reading):
        yield w.NoOperatorConditions()
    yield from _without_namespace(context, reading)
    yield from _unknown_in_policy(context, reading)
    for failure in failures:
        running = [member for member in failure.members if member.installed]
        if (
            running
            and context.catalogs.all
            and catalog_uncertainty.unnamed_catalog_lacks(failure.cause)
        ):
            yield w.CatalogUnnamed(running[0].ref)


def _not_told_as_conflicts(
    found: Sequence[w.AnyWarning], failures: Sequence[Failure]
) -> Iterator[w.AnyWarning]:
    faults = (m.fault for failure in failures for m in failure.members if isinstance(m, Request))
    told = {fault.catalog for fault in faults if isinstance(fault, CatalogNotSupplied)}
    return (
        one
        for one in found
        if not (isinstance(one, w.SourceNotSupplied) and one.source.name in told)
    )


def _unknown_in_policy(context: Context, reading: Reading) -> Iterator[w.UnknownInPolicy]:
    if not (context.settings.policy and context.catalogs.all):
        return
    known = {name for catalog in context.catalogs.all for name in catalog.packages}
    known.update(entry.bundle.package for scope in reading.scopes for entry in scope.installed)
    for pattern, because in context.settings.policy.patterns():
        if pattern not in known and not any(fnmatchcase(name, pattern) for name in known):
            yield w.UnknownInPolicy(pattern, because, near_misses(pattern, known))


def _lacks_operator_conditions(context: Context, reading: Reading) -> bool:
    if context.settings.complete or OPERATOR_CONDITION.kind in context.inventory.kinds:
        return False
    return any(
        one.csvs.by_name and (one.is_run_by_olm or any(map(is_from_olm, one.csvs.by_name.values())))
        for one in reading.namespaces
    )


def _without_namespace(context: Context, reading: Reading) -> Iterator[w.AnyWarning]:
    """Evidence without a namespace lands in the default one, where it may hold nothing back."""
    inventory = context.inventory
    for resource in (OPERATOR_CONDITION, DEPLOYMENT):
        for obj in inventory.all(resource):
            is_unplaced = not obj.data["metadata"].get("namespace")
            if is_unplaced and any(one.name != obj.ref.namespace for one in reading.namespaces):
                yield w.EvidenceWithoutNamespace(obj.ref)
