"""OLM v0's Subscription. Each namespace is a scope, with the CSVs that no Subscription names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from resolver.input.errors import FieldError
from resolver.input.fields import Json
from resolver.kinds.context import Context, Reading
from resolver.kinds.kind import (
    RANGE_ANNOTATION,
    Outcome,
    RequestKind,
    is_forced_by_annotation,
    upgrade_held,
)
from resolver.kube import edits, listings, objects, operator_groups, resources
from resolver.kube.conditions import set_conditions, timestamp
from resolver.kube.csvs import Csvs
from resolver.kube.objects import KubeObject
from resolver.kube.reading import Reader
from resolver.kube.resources import CSV, OPERATOR_GROUP, Resource
from resolver.results.models import Edit
from resolver.results.warnings import AnyWarning, CsvAbsent, LoneCatalog, SourceNotSupplied
from variables.model.bundles import Bundle, Installed
from variables.model.candidates import InChannelOrder
from variables.model.faults import BadField
from variables.model.holds import Condition, Hold
from variables.model.requests import Orphan, Request
from variables.model.scope import Scope

PACKAGE = objects.text("spec", "name")
CHANNEL = objects.text("spec", "channel")
START = objects.text("spec", "startingCSV")
SOURCE = objects.text("spec", "source")
SOURCE_NAMESPACE = objects.text("spec", "sourceNamespace")
INSTALLED_CSV = objects.text("status", "installedCSV")

RESOURCE = Resource("Subscription", resources.OLM_V0, "v1alpha1", "subscriptions", True, (CHANNEL,))


class Subscription(RequestKind):
    resource = RESOURCE
    evidence = (
        CSV,
        OPERATOR_GROUP,
        resources.CATALOG_SOURCE,
        resources.CLUSTER_CATALOG,
        resources.OPERATOR_CONDITION,
        resources.DEPLOYMENT,
        resources.CRD,
    )
    installs = (CSV,)
    package = PACKAGE
    channel = CHANNEL
    range = RANGE_ANNOTATION

    def read(self, context: Context) -> Reading:
        subscriptions, csvs, groups = map(
            context.inventory.by_namespace, (RESOURCE, CSV, OPERATOR_GROUP)
        )
        namespaces = [
            _Namespace(context, name, subscriptions[name], csvs[name], groups[name])
            for name in sorted({*subscriptions, *csvs})
        ]
        scopes = [namespace.scope() for namespace in namespaces]
        warnings = [warning for namespace in namespaces for warning in namespace.warnings]
        return Reading(scopes, warnings, [csv for one in namespaces for csv in one.csvs.retired()])

    def set_catalog(self, context: Context, obj: KubeObject, name: str) -> Json:
        change = SOURCE.patch(name)
        if home := context.catalogs.home_of(name, obj.ref.namespace):
            change = edits.merge(change, SOURCE_NAMESPACE.patch(home))
        return change

    def status(self, obj: KubeObject, outcome: Outcome, now: datetime) -> Json:
        if not outcome.failure and "status" not in obj.data:  # nothing is held or has to be removed
            return {}
        # The CRD has no observedGeneration, and the server would prune it on every write.
        failed = None
        if outcome.failure:
            reason = "ConstraintsNotSatisfiable"
            failed = Condition("ResolutionFailed", "True", reason, outcome.failure, None)
        held = upgrade_held(outcome, None)
        change = set_conditions(obj, {"ResolutionFailed": failed, "UpgradeHeld": held}, now)
        return change | {"lastUpdated": timestamp(now)} if change else {}


def new_subscription(context: Context, namespace: str, package: str, source: str) -> KubeObject:
    """It is named after its package, and follows no particular channel."""
    home = context.catalogs.home_of(source, namespace) or context.settings.global_namespaces[0]
    data: Json = {"apiVersion": RESOURCE.api_version, "kind": RESOURCE.kind}
    data["metadata"] = {"name": package, "namespace": namespace}
    for field, value in ((PACKAGE, package), (SOURCE, source), (SOURCE_NAMESPACE, home)):
        data = edits.merge(data, field.patch(value))
    return RESOURCE.identify(data)


def link(obj: KubeObject, csv: str, now: datetime) -> Edit:
    """Make a Subscription name a CSV that is there, as OLM would have done."""
    status = {"currentCSV": csv, "lastUpdated": timestamp(now)}
    return edits.patch(obj, edits.merge(INSTALLED_CSV.patch(csv), {"status": status}))


def source_of(request: Request) -> str:
    """What a Subscription calls its catalog. Empty for any other request."""
    return request.candidates.source if isinstance(request.candidates, InChannelOrder) else ""


class _Namespace:
    def __init__(
        self,
        context: Context,
        name: str,
        subscriptions: Sequence[KubeObject],
        csvs: Sequence[KubeObject],
        groups: Sequence[KubeObject],
    ) -> None:
        self.csvs = Csvs(context.inventory, csvs)
        self.warnings: list[AnyWarning] = []
        self._context = context
        self._name = name
        self._subscriptions = subscriptions
        self._policy = operator_groups.policy(context.inventory, groups)
        sees_global = self._policy.global_catalogs
        self._places = (name, *context.settings.global_namespaces) if sees_global else (name,)
        self._visible = context.catalogs.visible(name, sees_global)
        self._entries: dict[str, Installed] = {}
        self._claims: defaultdict[str, set[str]] = defaultdict(set)  # CSV -> packages
        for obj in subscriptions:
            if "status" in obj.data and (csv := INSTALLED_CSV.or_default(obj.data)):
                self._claims[self.csvs.current(csv)].add(PACKAGE.or_default(obj.data))

    def scope(self) -> Scope:
        requests = tuple(map(self._request, self._subscriptions))
        orphans = tuple(self._orphan(n) for n in self.csvs.standing() if n not in self._entries)
        self.warnings += self._doubts_about_catalogs(requests)
        settings = self._context.settings
        platform = replace(settings.platform, install_modes=self._policy.install_modes)
        return Scope(self._name, requests, orphans, self._visible, platform, settings.successors)

    def _request(self, obj: KubeObject) -> Request:
        reader, catalogs = Reader(self._context.inventory), self._context.catalogs
        package = reader.required(obj, PACKAGE)
        channel = reader.get(obj, CHANNEL)
        source = reader.get(obj, SOURCE) if catalogs.is_lone else reader.required(obj, SOURCE)
        installed = self._installed(reader, obj, package) if "status" in obj.data else None
        force, versions = False, None
        if obj.data["metadata"].get("annotations"):
            force, versions = (
                is_forced_by_annotation(reader, obj),
                reader.get(obj, RANGE_ANNOTATION),
            )
        start, home = reader.get(obj, START), reader.get(obj, SOURCE_NAMESPACE)
        found = catalogs.named(reader, source, home, self._visible, self._places)
        candidates = InChannelOrder(found, (channel,) if channel else (), start, source)
        self.warnings += reader.warnings
        fault = reader.fault or self._policy.fault
        return Request(obj.ref, package, candidates, installed, versions, force, fault)

    def _installed(self, reader: Reader, obj: KubeObject, package: str) -> Installed | None:
        name = reader.known(obj, INSTALLED_CSV)
        if name is None:
            name = self._unclaimed_csv_of(package)
            if name is None:
                return listings.unidentified(self._context.catalogs.all, package)
        if not name:
            return None
        name = self.csvs.current(name)
        holds: tuple[Hold, ...] = ()
        if name in self.csvs.by_name:
            holds = self.csvs.holds(reader, name, self._policy.fail_forward)
        else:
            reader.warnings.append(CsvAbsent(obj.ref, name))
        if name not in self._entries:
            self._entries[name] = self._claimed(name, package, obj, holds)
        return self._entries[name]

    def _claimed(
        self, name: str, package: str, obj: KubeObject, holds: tuple[Hold, ...]
    ) -> Installed:
        source, packages = SOURCE.or_default(obj.data), self._claims[name] or {package}
        catalogs = sorted(self._context.catalogs.all, key=lambda catalog: catalog.name != source)
        listed = listings.by_name(catalogs, package, name, [CHANNEL.or_default(obj.data)])
        if name in self.csvs.by_name:
            bundle = self._bundle(name, package if packages == {package} else "")
            entry = self._present(bundle, listed, holds)
        else:
            entry = listed or Installed(Bundle(name, package))
        # Subscriptions can name a CSV of another package. It then takes their package's place.
        slots = tuple(sorted(packages - {entry.bundle.package, ""}))
        return replace(entry, slots=(*slots, *entry.slots)) if slots else entry

    def _orphan(self, name: str) -> Orphan:
        reader = Reader(self._context.inventory)
        holds = self.csvs.holds(reader, name, self._policy.fail_forward)
        if isinstance(reader.fault, BadField):
            holds = (*holds, Hold("Progressing", reader.fault))
        bundle = self._bundle(name, "")
        listed = listings.by_name(self._context.catalogs.all, bundle.package, name)
        return Orphan(self.csvs.by_name[name].ref, self._present(bundle, listed, holds))

    def _present(
        self, bundle: Bundle, listed: Installed | None, holds: tuple[Hold, ...]
    ) -> Installed:
        """The entry of a CSV that is among the objects. It describes itself, but for its image."""
        refs = self.csvs.refs_of(bundle.name)
        if listed:
            bundle = replace(bundle, image=listed.bundle.image)
            return Installed(bundle, listed.catalog, listed.channel, holds=holds, objects=refs)
        slots = (
            listings.possible_apis(self._context.catalogs.all, bundle.package)
            if bundle.defect
            else ()
        )
        return Installed(bundle, slots=slots, holds=holds, objects=refs)

    def _bundle(self, name: str, package: str) -> Bundle:
        """A CSV that cannot be read provides and needs what a catalog says that it does."""
        try:
            return self.csvs.bundle(name, package)
        except FieldError as error:
            listed = listings.in_any_package(self._context.catalogs.all, name)
            bundle = listed.bundle if listed else Bundle(name, package)
            return replace(bundle, defect=f"its CSV cannot be read: {error}")

    def _unclaimed_csv_of(self, package: str) -> str | None:
        unclaimed = (name for name in self.csvs.standing() if not self._claims.get(name))
        return next((name for name in unclaimed if self._bundle(name, "").package == package), None)

    def _doubts_about_catalogs(self, requests: Sequence[Request]) -> Iterator[AnyWarning]:
        """Where the catalogs that were given may not be those that the cluster has."""
        catalogs = self._context.catalogs
        missing = catalogs.not_supplied(self._places)
        if catalogs.is_lone or missing:
            named = set(map(source_of, requests)) - {""}
            if catalogs.is_lone and len(named) > 1:
                yield LoneCatalog(tuple(sorted(named)))
            yield from map(SourceNotSupplied, set(missing) - named)
