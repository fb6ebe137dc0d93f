"""The checks of a hop. ``resolve`` and every planner run them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise, repeat
from typing import NamedTuple, cast

from resolver.common.codes import WarningCode
from resolver.common.phrases import (
    clip,
    crds_with_objects,
    data_loss,
    join_names,
    title,
    version_of,
)
from resolver.common.v1_features import ONE_NAMESPACE
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.fixes import groups
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.extensions import watched_namespace
from resolver.kube.objects.hazards import (
    Hazard,
    Hazards,
    OwnedElsewhere,
    dropped_versions,
    operators_elsewhere,
)
from resolver.kube.objects.management import manager_of
from resolver.kube.olm_v1.crd_hops import unsafe_for
from resolver.kube.olm_v1.refusals import refusals_for
from variables.model.bundles import Api, Crd, Entry
from variables.model.dropped_crds import DataLoss, crds_of, losses, losses_beyond
from variables.model.refs import Ref
from variables.model.requests import ImplicitSubscription, Request
from variables.model.scope import Platform, Scope
from variables.sources.platform import misfits, with_implied_kube


class Hops(NamedTuple):
    """The hops of one operator. A dependency of a single step has no ``request``."""

    scope: Scope
    request: Request | None
    arrivals: Sequence[Entry]
    """The entries that the operator moves to, in turn."""
    platforms: Sequence[Platform] = ()
    """The platform of each arrival, where that is not the scope's."""

    @property
    def entries(self) -> list[Entry]:
        """The installed one, and then the arrivals."""
        installed = self.request and self.request.installed
        return [installed, *self.arrivals] if installed else [*self.arrivals]

    @property
    def stops(self) -> Iterator[tuple[Platform, Entry]]:
        """Each arrival, with the platform that it is on."""
        return zip(self.platforms or repeat(self.scope.platform), self.arrivals, strict=False)

    @property
    def extension(self) -> Request | None:
        """The request, if it is a ClusterExtension."""
        is_one = self.request and self.request.ref.kind == CLUSTER_EXTENSION.kind
        return self.request if is_one else None

    def warning(self, code: WarningCode, message: str) -> CodedWarning:
        package = self.request.package if self.request else self.arrivals[0].bundle.package
        return _about(self.request, package, code, message)


def _written(request: Request | None) -> Request | None:
    """The request, unless it only stands for the Subscription that OLM gives a dependency."""
    return None if isinstance(request, ImplicitSubscription) else request


def _about(request: Request | None, package: str, code: WarningCode, message: str) -> CodedWarning:
    refs = [written.ref] if (written := _written(request)) else []
    return warning(code, message, *refs, package=package)


def check_hops(
    context: Context, scopes: Iterable[Scope], ways: Sequence[Hops]
) -> Iterator[CodedWarning]:
    """Every check of every hop of a plan. What ``scopes`` have installed counts, even unmoved."""
    inventory, selected = context.inventory, defaultdict[Scope, list[Entry]](list)
    for way in ways:
        selected[way.scope] += way.arrivals
    for scope in scopes:
        selected.setdefault(scope, [])
    elsewhere = operators_elsewhere(inventory, context.invocation.other_csvs)
    hazards = Hazards(inventory, elsewhere, selected.items())
    for way in ways:
        yield from islice(_refusals_along(way, context), 1)
        yield from _unsafe_crds_along(way, context)
        yield from (*_errors_along(way, hazards), *doubts_along(way, context, hazards))


def managed(context: Context, edited: Iterable[Ref]) -> Iterator[CodedWarning]:
    """For those of the objects to edit that a GitOps tool or a policy would change back."""
    for obj in filter(None, map(context.inventory.get, edited)):
        if manager := manager_of(obj.data):
            text = f"{obj.ref} {manager}: change the source, or an edit will be undone."
            yield warning("managed", text, obj.ref)


def _errors_along(way: Hops, hazards: Hazards) -> Iterator[CodedWarning]:
    """What is an error problem once its hop is the next. A hazard is told for its first hop."""
    told = set[object]()
    for entry in way.arrivals if hazards.are_possible and way.scope.machine is None else ():
        for hazard in hazards.of(way.scope.namespace, entry):
            subject = hazard.owner.namespace if isinstance(hazard, OwnedElsewhere) else hazard.crd
            if subject not in told:
                told.add(subject)
                yield _of_hazard(way, entry, hazard)
    for loss in losses(way.scope, way.entries):
        yield _loses_data(way, "The plan takes", loss)


def _refusals_along(way: Hops, context: Context) -> Iterator[CodedWarning]:
    if request := way.extension:
        for platform, entry in way.stops:
            for refusal in refusals_for(context.on(platform), request, entry.bundle):
                text = f"OLM v1 refuses {title(entry.bundle)} for {request.ref}: {refusal.why}."
                yield way.warning("v1-refuses", text)


def _unsafe_crds_along(way: Hops, context: Context) -> Iterator[CodedWarning]:
    if request := way.extension:
        for one in unsafe_for(context, request, [entry.bundle for entry in way.arrivals]):
            hop = f"the hop of {request.ref} to {version_of(one.bundle)}"
            yield way.warning("crd-unsafe", f"OLM v1's CRD check refuses {hop}, which {one}.")


def _needing_the_gate(way: Hops, context: Context) -> Iterator[CodedWarning]:
    """A watchNamespace shows that the gate is on only once OLM has installed with it."""
    request, is_open = way.extension, ONE_NAMESPACE not in context.settings.v1_gates
    if request and is_open and watched_namespace(context.inventory[request.ref]):
        lacking = groups.lacking(["AllNamespaces"], way.entries)
        if lacking and not (request.installed and lacking[0] is request.installed.bundle):
            text = (
                f"{title(lacking[0])} lacks the install mode AllNamespaces, so OLM v1 installs "
                f"it for {request.ref} only with the feature gate SingleOwnNamespaceInstallSupport."
            )
            yield way.warning("install-mode", text)


def _unchecked(way: Hops, context: Context) -> Iterator[CodedWarning]:
    """Whoever gives --bundles expects the CRD check, and is told of a hop that did not get it."""
    request, known = way.extension, context.invocation.bundles
    if not (request and way.entries[1:]):
        return
    bundles = (entry.bundle for entry in way.entries if known.given and entry.bundle.apis)
    if unseen := [one for one in bundles if not known.whole(one)]:
        text = f"The manifests of {join_names(map(title, unseen), most=3)} were not seen, so some "
        yield way.warning("unchecked", f"{text}changes to the CRDs of {request.ref} are unchecked.")


def doubts_along(way: Hops, context: Context, hazards: Hazards) -> Iterator[CodedWarning]:
    """What is a warning even for the next hop."""
    scope, request, entries = way.scope, way.request, way.entries
    if scope.namespace is None:
        yield from (*_under_olm_v1(way), *_needing_the_gate(way, context))
        yield from _unchecked(way, context)
    for platform, entry in way.stops:
        if entry.bundle.min_kube and platform.openshift and not platform.kube:
            for fact in misfits(entry.bundle, with_implied_kube(platform)):
                why = about_bundles(title(entry.bundle), cast(AnyBundleFact, fact))
                yield way.warning("kube-version", f"{why}, to judge by its OpenShift.")
    if not (request and entries[1:]):
        return
    obj = context.inventory.get(request.ref)
    if request.force and obj and not KINDS[obj.ref.kind].reads_annotations(obj):
        text = f"OLM cannot be forced: for {obj.ref}, only a reinstall leaves the upgrade edges."
        yield way.warning("olm-differs", text)
    for old, new in pairwise(entry.bundle for entry in entries):
        if not request.force and request.compare(new, old) < 0:
            why = f"it is taken because its replaces or skips names {old.name}"
            text = f"{title(new)} is a downgrade from {version_of(old)}; {why}."
            yield way.warning("downgrade", text)
    yield from _versions_that_may_be_stored(way, hazards.stored_versions)


def deprecations(scope: Scope, request: Request | None, entry: Entry) -> Iterator[CodedWarning]:
    """``entry`` is where the operator ends."""
    bundle = entry.bundle
    subject = request.package if request else bundle.package
    for catalog, _ in scope.catalogs:
        package = catalog.packages.get(bundle.package)
        if package and package.deprecations and catalog.name == entry.catalog:
            for key, what in (
                (("olm.package", ""), f"Package {package.name}"),
                (("olm.channel", entry.channel), f"Channel {entry.channel} of {package.name}"),
                (("olm.bundle", bundle.name), f"Bundle {bundle.name}"),
            ):
                if key in package.deprecations:
                    text = f"{what} is deprecated: {clip(package.deprecations[key], 600)}"
                    yield _about(request, subject, "deprecated", text)


def _of_hazard(way: Hops, entry: Entry, hazard: Hazard) -> CodedWarning:
    name = title(entry.bundle)
    if isinstance(hazard, OwnedElsewhere):
        text = f"{name} would fail in namespace {way.scope.namespace}: it {hazard}."
        return way.warning("api-owned-elsewhere", text)
    found = way.warning("stored-version", f"{name} {hazard}. {_UNTIL_MIGRATED}")
    return found._replace(objects=(hazard.crd, *found.objects))


_UNTIL_MIGRATED = (
    "That hop fails until the objects are migrated, and the version is taken off the CRD's "
    "status.storedVersions."
)


def _versions_that_may_be_stored(
    way: Hops, stored: Mapping[Crd, Sequence[str]]
) -> Iterator[CodedWarning]:
    """A version may be stored if a bundle on the way brings it, or if its CRD is not given."""
    today = way.request and way.request.installed
    had, told = set(today.bundle.apis if today else ()), set[Api]()
    at_risk = {api for api in had if api.crd not in stored}
    for _, (entry, *_) in groupby(way.arrivals, lambda entry: entry.bundle.apis):
        bundle = entry.bundle
        if dropped := dropped_versions(at_risk - told, bundle):
            told |= dropped
            text = f"{title(bundle)} drops the CRD version {join_names(map(str, sorted(dropped)))}"
            text += f", which the cluster may store by then. {_UNTIL_MIGRATED}"
            yield way.warning("stored-version", text)
        at_risk |= {a for a in {*bundle.apis} - had if a.version not in stored.get(a.crd, ())}


def _under_olm_v1(way: Hops) -> Iterator[CodedWarning]:
    request, entries = _written(way.request), way.entries
    if not entries:
        return
    if request is None:
        name = title(entries[0].bundle)
        text = f"{name} is installed as a dependency, which OLM v1 would refuse."
        yield way.warning("cluster-dependency", text)
        return
    if request.terminating:
        return
    installed = request.installed
    if installed and way.arrivals and not (installed.catalog or installed.crds):
        others = {api.crd for package in request.packages() for api in package.apis}
        if lacking := others - crds_of(entries[1]):
            yield way.warning(
                "data-loss",
                f"On the upgrade of {request.ref} to {version_of(entries[1].bundle)}, OLM v1 "
                f"deletes {crds_with_objects(lacking)}, if {title(installed.bundle)} has them. No "
                "catalog lists that bundle, so add the cluster's CRDs to the input.",
            )
    for loss in losses_beyond(way.scope, request, entries[-1]):
        yield _loses_data(way, "Left to itself, OLM takes", loss)


def _loses_data(way: Hops, who: str, loss: DataLoss) -> CodedWarning:
    subject = written.ref if (written := _written(way.request)) else loss.old.package
    return way.warning(
        "data-loss",
        f"{who} {subject} to a loss of data: {data_loss(loss)}. Back them up or migrate them "
        f"first, and until then keep its version at or below {version_of(loss.old)}.",
    )
