"""The verdict on each operator of one cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from resolver.api.fleet.clusters import cluster_status, fully_assessed
from resolver.api.inputs.cluster import Cluster
from resolver.api.migration import bundles, settings
from resolver.api.migration.catalogs import (
    catalog_move,
    serving_the_same,
    source_named_by,
)
from resolver.api.migration.extension import extension, extension_name, with_config
from resolver.api.migration.first_upgrade import FirstUpgrade, first_upgrade
from resolver.api.migration.neighbours import Neighbours
from resolver.api.migration.operators import Operator
from resolver.api.migration.runbook import Runbook
from resolver.common.codes import ABOUT_INPUT, MIGRATION_VERDICTS, MigrationCode
from resolver.common.fields import Json
from resolver.common.migrations import (
    MigrationReason,
    MigrationStep,
    OperatorMigration,
    reason,
)
from resolver.common.options import Options
from resolver.common.statuses import ClusterStatus
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.problems.detector_input import NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.explain.report.warnings import Shown, missing_input
from resolver.kube.objects.csvs import PACKAGE_SERVER
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.bundles import Guard
from variables.model.requests import Member, Request

_AGAINST_LIFTING: dict[MigrationCode, str] = {
    "data-loss": "a later hop loses data",
    "v1-refuses": "OLM v1 refuses a later bundle",
    "crd-unsafe": "a later hop may fail the CRD check",
    "installed-twice": "a later bundle ships a CRD that is there already",
    "v1-ignores": "OLM v1 would go past a limit",
    "channel-name": "it follows every channel",
    "unchecked": "some checks could not be made",
}


class Judged(NamedTuple):
    """One cluster's part of a Migration."""

    cluster: ClusterStatus
    operators: Sequence[OperatorMigration] = ()
    warnings: Sequence[CodedWarning] = ()
    ignored: int = 0
    under_v0: Sequence[str] = ()
    under_v1: Sequence[str] = ()
    """The packages that it has under each, whether they were asked for or not."""
    namespace: str = ""
    """The only one that was looked at, if any."""


def judged(
    name: str, cluster: Cluster, options: Options, is_asked: Callable[[str], bool]
) -> Judged:
    """Raises InputError and Timeout."""
    return _Judge(name, cluster, options).judged(is_asked)


class _Judge:
    def __init__(self, name: str, cluster: Cluster, options: Options) -> None:
        self._name, self._options = name, options
        self._namespace = cluster.invocation.namespace
        # The other namespaces may need an operator, or have it too.
        self._cluster = cluster = _with_cluster_catalogs(cluster.within(None))
        self._context = context = cluster.context(options)
        self._assessment = fully_assessed(context)
        self._neighbours = Neighbours(self._assessment.inputs)
        self._catalog_move = cache(partial(catalog_move, context))
        self._ignored = 0

    def judged(self, is_asked: Callable[[str], bool]) -> Judged:
        context, inputs = self._context, self._assessment.inputs
        states = (one for one in inputs.namespaces if self._namespace in (None, one.name))
        operators = [one for state in states for one in self._operators_in(state)]
        rows = [self._row(one) for one in operators if is_asked(one.name)]
        rows.sort(key=lambda row: (row.namespace, row.package))
        told = missing_input(context, self._assessment.reading, self._assessment.failures)
        warnings = [one for one in told if one.code in ABOUT_INPUT]
        warnings += (warning("v1-unavailable", text) for text in context.olm_v1.missing_gates())
        shown, cluster = Shown[Diagnosis](context, warnings), cluster_status(self._name, context)
        under_v0 = [one.name for one in operators]
        under_v1 = [one.request.package for one in inputs.extensions]
        ignored = shown.ignored + self._ignored
        only = self._namespace or ""
        return Judged(cluster, rows, shown.warnings, ignored, under_v0, under_v1, only)

    def _operators_in(self, state: NamespaceState) -> Iterator[Operator]:
        sharing: defaultdict[object, list[Member]] = defaultdict(list)
        for member in state.scope.members:
            is_olm = not isinstance(member, Request) and member.ref.name == PACKAGE_SERVER
            if not (is_olm or isinstance(member.installed, Guard)):
                sharing[member.installed or member].append(member)
        for members in sharing.values():
            catalog = None
            if isinstance(request := members[0], Request):
                source = source_named_by(self._context, self._context.inventory[request.ref])
                content = next((one.catalog for one in request.candidates.catalogs), None)
                catalog = self._catalog_move(source, content)
            yield Operator(self._context, state, members, catalog)

    def _row(self, operator: Operator) -> OperatorMigration:
        self._context.settings.deadline.check()
        operator.pull_manifests()
        reasons = list(self._reasons(operator))
        first = first_upgrade(self._cluster, self._options, self._assessment, operator, reasons)
        reasons.sort(key=lambda one: MIGRATION_VERDICTS.index(one.verdict))
        verdict = reasons[0].verdict if reasons else "ready"
        manifests, steps = ([], []) if verdict == "blocked" else self._the_move(operator, reasons)
        reasons += first.reasons
        rules = self._context.settings.ignore
        shown = [
            one for one in reasons if not any(r.covers(one.code, [operator.name]) for r in rules)
        ]
        self._ignored += len(reasons) - len(shown)
        if any(one not in shown for one in first.reasons):
            first = FirstUpgrade()
        old, way = operator.next_under_v0, operator.way
        return OperatorMigration(
            cluster=self._name,
            namespace=operator.namespace,
            package=operator.name,
            version=(operator.running and operator.running.version) or None,
            channel=operator.channel or None,
            verdict=verdict,
            reasons=shown,
            next_under_v0=(old and old.version) or None,
            next_under_v1=way[0].bundle.version if way else None,
            plan=list(first.steps),
            command=first.command,
            manifests=manifests,
            steps=steps,
        )

    def _reasons(self, operator: Operator) -> Iterator[MigrationReason]:
        """Once its bundle cannot move, what a move would change is not told."""
        yield from settings.readiness(operator)
        if not (bundle := operator.bundle):
            return
        refused = [
            *bundles.at_the_start(operator, bundle),
            *bundles.against_the_live_crds(operator, bundle),
        ]
        yield from refused
        yield from self._neighbours.reasons(operator, extension_name(operator))
        of_catalog = operator.catalog.reasons if operator.catalog else ()
        yield from (one for one in of_catalog if not refused or one.verdict == "blocked")
        if refused or not operator.request:
            return
        yield from bundles.unseen(operator, bundle)
        yield from settings.unseen_objects(operator, bundle)
        if self._cluster.provenance.is_one_namespace:
            text = (
                f"Only namespace {self._namespace} was looked at, and another may need it or have "
                "it too."
            )
            yield reason("unchecked", "unchecked", text)
        yield from bundles.on_the_hops(operator, bundle, self._assessment.trials.hazards)
        yield from self._neighbours.in_the_way(operator)
        yield from bundles.refused_later(operator, bundle)
        yield from bundles.beyond_limits(operator)
        yield from settings.what_changes(operator, bundle)
        yield from settings.next_hops(operator)

    def _the_move(
        self, operator: Operator, reasons: Sequence[MigrationReason]
    ) -> tuple[list[Json], list[MigrationStep]]:
        """Neither can be given while it is not known what runs, or what that has to watch."""
        bundle, catalog = operator.bundle, operator.catalog
        if not (bundle and bundle.version and catalog and (watch := operator.watch(bundle))):
            return [], []
        wanted = extension(operator, extension_name(operator), bundle.version, catalog.name, watch)
        manifests = [*filter(None, [catalog.manifest]), with_config(operator, wanted)]
        if operator.has_boxcutter and not operator.is_seen(bundle):
            return manifests, []
        folder = f"migrate-{self._name}-{operator.name}"
        runbook = Runbook(operator, bundle, catalog, wanted, folder)
        return manifests, runbook.steps(_why_the_pin_stays(operator, reasons))


def _with_cluster_catalogs(cluster: Cluster) -> Cluster:
    """With the content of each ClusterCatalog that is to serve in place of a CatalogSource."""
    if not cluster.provenance.routes:
        return cluster
    context = cluster.context()
    sources = {source_named_by(context, obj) for obj in context.inventory.all(SUBSCRIPTION)}
    found = filter(None, (serving_the_same(context, ref) for ref in sorted(sources)))
    unread = {obj.ref: obj for obj in found if not context.catalogs.is_supplied(obj.ref)}
    return cluster.fetching(list(unread.values()))


def _why_the_pin_stays(operator: Operator, reasons: Sequence[MigrationReason]) -> str:
    codes = {one.code for one in reasons if one.verdict != "ready"}
    whys = [why for code, why in _AGAINST_LIFTING.items() if code in codes]
    if operator.is_manual:
        whys.append("it takes the place of manual approval")
    if operator.request and (operator.request.approved or operator.request.is_limited):
        whys.append("its versions are limited today")
    return whys[0] if whys else ""
