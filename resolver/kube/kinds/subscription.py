"""OLM v0's Subscription, and the scope that a namespace's Subscriptions and CSVs make."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.kind import Outcome, RequestKind, upgrade_held
from resolver.kube.objects import (
    edits,
    guards,
    insights,
    listings,
    objects,
    resources,
    subscriptions,
)
from resolver.kube.objects.catalog_objects import Catalogs, is_down, without_catalog
from resolver.kube.objects.conditions import set_conditions, timestamp
from resolver.kube.objects.csvs import Namespace, namespaces_of
from resolver.kube.objects.management import ALLOWED_VERSIONS, HAS_DEFAULTS, NOTES, WRITTEN_IN
from resolver.kube.objects.objects import ANNOTATIONS, KubeObject
from resolver.kube.objects.reading import (
    RANGE_ANNOTATION,
    Reader,
    Siblings,
    is_forced_by_annotation,
    our_annotations,
)
from resolver.kube.objects.subscriptions import (
    CHANNEL,
    INSTALLED_CSV,
    PACKAGE,
    SOURCE,
    SOURCE_NAMESPACE,
    START,
    SUBSCRIPTION,
)
from variables.model.bundles import Bundle, Guard, Installed
from variables.model.candidates import InChannelOrder
from variables.model.faults import BadField, CatalogNotSupplied
from variables.model.holds import Condition, Hold
from variables.model.requests import Approved, Orphan, Request
from variables.model.requirements import CelRule
from variables.model.scope import Scope
from variables.versions.ranges import Range

_SPEC = Siblings(PACKAGE, CHANNEL, SOURCE, START, SOURCE_NAMESPACE)


class _ScopeReader:
    def __init__(self, context: Context, namespace: Namespace) -> None:
        self.warnings: list[CodedWarning] = []
        self._context = context
        self._namespace = namespace
        self._csvs = namespace.csvs
        self._policy = namespace.policy
        self._visible = context.catalogs.visible(namespace.name, namespace.catalog_places)
        self._named: dict[tuple[str, str], Catalogs] = {}
        self._entries: dict[str, Installed] = {}
        self._claims: defaultdict[str, set[str]] = defaultdict(set)  # CSV -> packages
        for obj in namespace.subscriptions if self._csvs.by_name else namespace.with_status:
            if csv := namespace.csv_of(obj):
                self._claims[csv].add(PACKAGE.or_default(obj.data))

    def scope(self) -> Scope:
        context, namespace = self._context, self._namespace
        requests = tuple(map(self._request, namespace.subscriptions))
        orphans = tuple(self._orphan(n) for n in self._csvs.standing() if n not in self._entries)
        self.warnings += self._doubts_about_catalogs()
        platform = replace(context.platform, install_modes=self._policy.install_modes)
        successors, crds = context.settings.successors, context.inventory.crd_names
        return Scope(
            namespace.name, requests, orphans, self._visible, platform, successors, crds=crds
        )

    def _request(self, obj: KubeObject) -> Request:
        if self._context.settings.complete and insights.is_from_an_archive(obj):
            raise InputError("an Insights archive lacks most kinds, so --complete cannot be used")
        reader, catalogs = Reader(self._context.inventory), self._context.catalogs
        package, channel, source, start, home = reader.texts(obj, _SPEC)
        package = package or reader.required(obj, PACKAGE)
        source = source or self._default_source(reader, obj, package)
        installed, force, versions = None, False, None
        is_annotated = bool(obj.data["metadata"].get("annotations"))
        if is_annotated or "status" in obj.data:
            installed = self._installed(reader, obj, package)
        if is_annotated:
            force, versions = self._annotations(reader, obj)
        found = self._named.get((source, home)) or self._catalog(reader, obj, source, home)
        candidates = InChannelOrder(found, (channel,) if channel else (), (), start, source)
        self.warnings += reader.warnings
        fault = reader.fault or self._policy.fault
        if self._policy.fault and (isinstance(fault, CatalogNotSupplied) or not catalogs.all):
            fault = self._policy.fault  # a fault of the OperatorGroups needs no catalog
        request = Request(
            obj.ref, package, candidates, installed, versions, force, fault, obj.terminating
        )
        if NOTES in obj.data and (allowed := ALLOWED_VERSIONS.or_default(obj.data)):
            approved = Approved(WRITTEN_IN.or_default(obj.data), tuple(allowed))
            return replace(request, approved=approved)
        return request

    def _catalog(self, reader: Reader, obj: KubeObject, source: str, home: str) -> Catalogs:
        places = self._namespace.catalog_places
        found = self._context.catalogs.named(reader, obj, source, home, self._visible, places)
        if not reader.fault:
            self._named[source, home] = found
        return found

    def _default_source(self, reader: Reader, obj: KubeObject, package: str) -> str:
        if self._context.catalogs.is_lone:
            return ""
        if NOTES in obj.data and HAS_DEFAULTS.or_default(obj.data):
            catalogs = sorted(self._visible, key=lambda one: package not in one.catalog.packages)
            if catalogs:
                return catalogs[0].catalog.name
        return reader.required(obj, SOURCE)

    def _annotations(self, reader: Reader, obj: KubeObject) -> tuple[bool, Range | None]:
        """The force and the range. Where OLM runs, they count only if this run asks for them."""
        invocation, are_read = self._context.invocation, not subscriptions.is_run_by_olm(obj)
        force = (are_read or obj.ref in invocation.forced) and is_forced_by_annotation(reader, obj)
        has_range = are_read or obj.ref in invocation.pinned
        return force, reader.get(obj, RANGE_ANNOTATION) if has_range else None

    def _installed(self, reader: Reader, obj: KubeObject, package: str) -> Installed | None:
        name: str | None = self._namespace.csv_of(obj)
        if reader.known(obj, INSTALLED_CSV) is None:
            name = name or self._unclaimed_csv_of(package)
            if name is None:
                return listings.unidentified(self._context.catalogs.all, package)
        if not name:
            return None
        holds: tuple[Hold, ...] = ()
        if name in self._csvs.by_name:
            holds = self._csvs.holds(reader, name, self._policy.fail_forward)
        elif self._context.settings.complete:
            return None
        elif not insights.is_from_an_archive(obj):
            text = (
                f"{obj.ref} names the installed CSV {name}, which is not among the objects. It "
                "counts as installed and healthy; pass --complete if it is really gone."
            )
            reader.warnings.append(warning("objects-missing", text, obj.ref))
        if name not in self._entries:
            self._entries[name] = self._claimed(name, package, obj, holds)
        return self._entries[name]

    def _claimed(
        self, name: str, package: str, obj: KubeObject, holds: tuple[Hold, ...]
    ) -> Installed:
        source, packages = SOURCE.or_default(obj.data), self._claims[name] or {package}
        catalogs = sorted(self._context.catalogs.all, key=lambda catalog: catalog.name != source)
        listed = listings.by_name(catalogs, package, name, [CHANNEL.or_default(obj.data)])
        if name in self._csvs.by_name:
            bundle = self._bundle(name, package if packages == {package} else "")
            entry = self._present(bundle, listed, holds)
        else:
            entry = listed or Installed(Bundle(name, package))
        # Subscriptions can name a CSV of another package. It then takes their package's place.
        slots = tuple(sorted(packages - {entry.bundle.package, ""}))
        return replace(entry, slots=(*slots, *entry.slots)) if slots else entry

    def _orphan(self, name: str) -> Orphan:
        if role := guards.role_of(csv := self._csvs.by_name[name]):
            return Orphan(csv.ref, self._guard(csv, role))
        reader = Reader(self._context.inventory)
        holds = self._csvs.holds(reader, name, self._policy.fail_forward)
        if isinstance(reader.fault, BadField):
            holds = (*holds, Hold("Progressing", reader.fault))
        bundle = self._bundle(name, "")
        listed = listings.by_name(self._context.catalogs.all, bundle.package, name)
        return Orphan(self._csvs.by_name[name].ref, self._present(bundle, listed, holds))

    def _guard(self, csv: KubeObject, role: guards.Role) -> Guard:
        """Its phase does not matter to OLM's resolver. A CEL rule only refines a range."""
        bundle = self._bundle(csv.ref.name, "")
        ranges = tuple(one for one in bundle.requirements if not isinstance(one, CelRule))
        bundle = Bundle(bundle.name, "", requirements=ranges, defect=bundle.defect)
        return Guard(bundle, objects=(csv.ref,), is_lock=role == "lock")

    def _present(
        self, bundle: Bundle, listed: Installed | None, holds: tuple[Hold, ...]
    ) -> Installed:
        """The entry of a CSV that is among the objects. A catalog adds what the CSV leaves out."""
        refs = self._csvs.refs_of(bundle.name)
        if listed:
            modes = bundle.install_modes or listed.bundle.install_modes
            bundle = replace(bundle, image=listed.bundle.image, install_modes=modes)
            return Installed(bundle, listed.catalog, listed.channel, holds=holds, objects=refs)
        if bundle.defect:
            slots = listings.possible_apis(self._context.catalogs.all, bundle.package)
            return Installed(bundle, slots=slots, holds=holds, objects=refs)
        return Installed(bundle, holds=holds, objects=refs)

    def _bundle(self, name: str, package: str) -> Bundle:
        """The bundle of a CSV. For a CSV that cannot be read, a catalog's bundle is used."""
        try:
            return self._csvs.bundle(name, package)
        except FieldError as error:
            listed = listings.in_any_package(self._context.catalogs.all, name)
            bundle = listed.bundle if listed else Bundle(name, package)
            return replace(bundle, defect=f"its CSV cannot be read: {error}")

    def _unclaimed_csv_of(self, package: str) -> str | None:
        unclaimed = (name for name in self._csvs.standing() if not self._claims.get(name))
        return next((name for name in unclaimed if self._bundle(name, "").package == package), None)

    def _doubts_about_catalogs(self) -> Iterator[CodedWarning]:
        """Warn where the catalogs that were given may not be those that the cluster has."""
        catalogs, namespace = self._context.catalogs, self._namespace
        if not namespace.subscriptions:
            return
        if catalogs.is_lone:
            named = {SOURCE.or_default(obj.data) for obj in namespace.subscriptions} - {""}
            if len(named) > 1:
                names = ", ".join(sorted(named))
                text = f"One unnamed catalog is used for all of {names}. If they differ, name each."
                yield warning("catalog-unnamed", text)
        for ref in catalogs.not_supplied(namespace.catalog_places):
            yield without_catalog(ref, catalogs.miss(ref))


_REASON = "ConstraintsNotSatisfiable"


class Subscription(RequestKind):
    resource = SUBSCRIPTION
    evidence = (
        resources.CSV,
        resources.OPERATOR_GROUP,
        resources.CATALOG_SOURCE,
        resources.CLUSTER_CATALOG,
        resources.OPERATOR_CONDITION,
        resources.DEPLOYMENT,
        resources.CRD,
    )
    symptoms = (resources.INSTALL_PLAN, resources.CLUSTER_VERSION, resources.NAMESPACE)
    installs = (resources.CSV,)
    package = PACKAGE
    channel = CHANNEL
    range = RANGE_ANNOTATION
    source = SOURCE
    installed_at = "status.installedCSV"

    def read(self, context: Context) -> Reading:
        namespaces = namespaces_of(context.inventory, context.settings.global_namespaces)
        readers = [_ScopeReader(context, namespace) for namespace in namespaces]
        scopes = [reader.scope() for reader in readers]
        return Reading(scopes, [one for reader in readers for one in reader.warnings], namespaces)

    def set_catalog(self, context: Context, obj: KubeObject, name: str) -> Json | None:
        if home := context.catalogs.home_of(name, obj.ref.namespace):
            if is_down(context.inventory[resources.CATALOG_SOURCE.ref(home, name)]):
                return None
            return edits.combined(SOURCE.patch(name), SOURCE_NAMESPACE.patch(home))
        return None if context.settings.complete else SOURCE.patch(name)

    def reads_annotations(self, obj: KubeObject) -> bool:
        return not subscriptions.is_run_by_olm(obj)

    def recreate(self, obj: KubeObject, change: Json) -> KubeObject:
        """Drop the startingCSV and olm.generated-by, which name an old version and an old plan."""
        dropped = [subscriptions.GENERATED_BY.path[-1]]
        if not self.reads_annotations(obj):
            dropped += our_annotations(obj)
        cleaned = objects.nested(ANNOTATIONS, dict.fromkeys(dropped)) | START.patch(None)
        return edits.as_written(edits.as_written(obj, cleaned), change)

    def status(self, obj: KubeObject, outcome: Outcome, now: datetime) -> Json:
        if not outcome.failure and "status" not in obj.data:  # nothing is held or has to be removed
            return {}
        # The CRD has no observedGeneration, and the server would prune it on every write.
        wanted: dict[str, Condition | None] = {}
        if not subscriptions.failure_from_olm(obj):
            failed = Condition("ResolutionFailed", "True", _REASON, outcome.failure or "", None)
            wanted["ResolutionFailed"] = failed if outcome.failure else None
        wanted["UpgradeHeld"] = upgrade_held(outcome, None)
        change = set_conditions(obj, wanted, now)
        return change | {"lastUpdated": timestamp(now)} if change else {}


def new_subscription(context: Context, namespace: str, package: str, source: str) -> KubeObject:
    """A Subscription that is named after its package, and follows no particular channel."""
    home = context.catalogs.home_of(source, namespace) or context.settings.global_namespaces[0]
    data: Json = SUBSCRIPTION.type_meta
    data["metadata"] = {"name": package, "namespace": namespace}
    for field, value in ((PACKAGE, package), (SOURCE, source), (SOURCE_NAMESPACE, home)):
        data = edits.merge(data, field.patch(value))
    return SUBSCRIPTION.identify(data)


def link(obj: KubeObject, csv: str, now: datetime) -> Edit:
    """Make a Subscription name a CSV that is there, as OLM would have done."""
    names = edits.merge(INSTALLED_CSV.patch(csv), subscriptions.CURRENT_CSV.patch(csv))
    return edits.patch(obj, edits.merge(names, {"status": {"lastUpdated": timestamp(now)}}))
