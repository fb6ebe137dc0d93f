"""The objects of OLM v0 in one namespace: its CSVs, what they install, and their hand-overs."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.kube.objects import alongside, health, objects, operator_groups, subscriptions
from resolver.kube.objects.health import PHASE
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import ANNOTATIONS, LABELS, KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CSV, OPERATOR_GROUP
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from resolver.readers.catalogs.properties import (
    MAX_OPENSHIFT,
    BundleReader,
    csv_properties,
    supported_modes,
)
from variables.model.bundles import Bundle
from variables.model.holds import HandOver, Hold
from variables.model.refs import Ref
from variables.versions.semantic import version_or_unknown

PACKAGE_SERVER = "packageserver"
"""The CSV that is a part of OLM itself."""

PROPERTIES = objects.anything(*ANNOTATIONS, "operatorframework.io/properties")
_GROUP = objects.anything(*ANNOTATIONS, "olm.operatorGroup")
_MODES = objects.mappings("spec", "installModes")
_VERSION = objects.anything("spec", "version")


class Csvs:
    def __init__(self, inventory: Inventory, listed: Iterable[KubeObject]) -> None:
        self._inventory = inventory
        self._bundles = BundleReader()
        self.by_name = {csv.ref.name: csv for csv in listed if not alongside.is_copy(csv)}
        self._replaced_by: dict[str, str] = {}
        for name, csv in self.by_name.items():
            old = alongside.REPLACES.or_default(csv.data)
            if old in self.by_name and self.current(name) != old:  # the second test breaks cycles
                self._replaced_by.setdefault(old, name)
        self._outgoing: defaultdict[str, list[str]] = defaultdict(list)
        for old in self._replaced_by:
            self._outgoing[self.current(old)].append(old)

    def current(self, name: str) -> str:
        """The CSV that has taken this one's place, or the CSV itself."""
        while name in self._replaced_by:
            name = self._replaced_by[name]
        return name

    def standing(self) -> list[str]:
        return [name for name in self.by_name if name not in self._replaced_by]

    def outgoing(self, name: str) -> list[KubeObject]:
        """The CSVs that this one is replacing."""
        return [self.by_name[old] for old in self._outgoing.get(name, ())]

    def refs_of(self, name: str) -> tuple[Ref, ...]:
        """The CSV, and those that it is replacing."""
        return tuple(self.by_name[one].ref for one in (name, *self._outgoing.get(name, ())))

    def bundle(self, name: str, package: str) -> Bundle:
        return bundle_of(self.by_name[name], package, self._bundles)

    def holds(self, reader: Reader, name: str, fail_forward: bool) -> tuple[Hold, ...]:
        csv = self.by_name[name]
        holds = [*health.csv_phase(reader, csv), *health.workloads(reader, csv)]
        if fail_forward and reader.get(csv, PHASE) == "Failed":
            holds = [hold for hold in holds if hold.kind != "Unhealthy"]
        elif name in self._outgoing:
            holds = self._during_hand_over(reader, csv, holds)
        return (*health.migration(reader, csv.ref.namespace, [name]), *holds)

    def retired(self) -> Iterator[KubeObject]:
        """The outgoing CSVs that a replacement has fully taken over from."""
        for old in self._replaced_by:
            name = old
            while name := self._replaced_by.get(name, ""):
                if self._has_taken_over(self.by_name[name]):
                    yield self.by_name[old]
                    break

    def _during_hand_over(self, reader: Reader, csv: KubeObject, holds: list[Hold]) -> list[Hold]:
        outgoing = tuple(self._outgoing[csv.ref.name])
        stale = tuple(alongside.stale_crds(reader, csv))
        hand_over = HandOver(csv.ref, outgoing, stale, reader.get(csv, PHASE) == "Succeeded")
        holds = [*health.migration(reader, csv.ref.namespace, outgoing), *holds]
        during = [hold._replace(during=hand_over) for hold in holds]
        return during or [Hold("Progressing", hand_over)]

    def _has_taken_over(self, csv: KubeObject) -> bool:
        reader = Reader(self._inventory)
        succeeded = reader.get(csv, PHASE) == "Succeeded"
        return succeeded and not list(alongside.stale_crds(reader, csv)) and not reader.fault


def bundle_of(csv: KubeObject, package: str, reader: BundleReader) -> Bundle:
    """Raises FieldError. ``package`` is used only if the CSV has no properties annotation."""
    name, data = csv.ref.name, csv.data
    version = version_or_unknown(str(_VERSION.of(data)))
    annotation = PROPERTIES.of(data)
    if annotation is None:
        found = reader.read(name, list(csv_properties(data)))
        found = replace(found, package=package, version=version)
    else:
        found = reader.read(name, annotated_properties(annotation))
        version = version or found.version
    return replace(found, version=version, install_modes=supported_modes(_MODES.or_default(data)))


def is_from_olm(csv: KubeObject) -> bool:
    return bool(_GROUP.or_default(csv.data) or "olm.managed" in LABELS.or_default(csv.data))


def annotated_properties(annotation: object) -> list[Json]:
    at = PROPERTIES.path
    try:
        parsed = json.loads(text := fields.text(annotation, at=at))
    except (ValueError, RecursionError):
        raise FieldError(at, "is not valid JSON") from None
    found = fields.items(parsed, "properties", at=at)
    for index, one in enumerate(found):
        if isinstance(one, dict) and one.get("type") == MAX_OPENSHIFT:
            found[index] = json.loads(text, parse_float=str)["properties"][index]
    return found


class Namespace:
    def __init__(
        self,
        name: str,
        listed: Sequence[KubeObject],
        csvs: Csvs,
        groups: Sequence[KubeObject],
        policy: operator_groups.GroupPolicy,
        global_namespaces: Sequence[str],
    ) -> None:
        self.name = name
        self.subscriptions = listed
        self.with_status = [obj for obj in listed if "status" in obj.data]
        self.csvs = csvs
        self.groups = groups
        self.policy = policy
        self.catalog_places: Sequence[str] = (name,)
        """The namespaces whose CatalogSources are visible from this one."""
        if policy.global_catalogs:
            seen = (ref for obj in self.with_status for ref in subscriptions.catalogs_seen(obj))
            reported = sorted({ref.namespace for ref in seen})
            self.catalog_places = tuple(dict.fromkeys([name, *global_namespaces, *reported]))

    @property
    def is_run_by_olm(self) -> bool:
        return any(map(subscriptions.is_run_by_olm, self.with_status))

    def csv_of(self, obj: KubeObject) -> str:
        """The name of a Subscription's CSV, which may be absent; empty if it has none.

        For some seconds after a CSV appears, only ``currentCSV`` names it, or only the
        ``startingCSV`` of a Subscription that OLM has generated for a dependency.
        """
        present = self.csvs.by_name
        name = subscriptions.CURRENT_CSV.or_default(obj.data)
        if name not in present:
            name = subscriptions.INSTALLED_CSV.or_default(obj.data)
        if not name and subscriptions.GENERATED_BY.or_default(obj.data):
            start = subscriptions.START.or_default(obj.data)
            name = start if start in present else ""
        return self.csvs.current(name)


def namespaces_of(inventory: Inventory, global_namespaces: Sequence[str]) -> list[Namespace]:
    """The namespaces that have a Subscription or a CSV, sorted by name."""
    listed, csvs = map(inventory.by_namespace, (SUBSCRIPTION, CSV))
    found = []
    for name in sorted({*listed, *csvs}):
        own = Csvs(inventory, csvs[name])
        standing = operator_groups.standing(inventory.within(OPERATOR_GROUP, name))
        policy = operator_groups.policy(inventory, standing)
        found.append(Namespace(name, listed[name], own, standing, policy, global_namespaces))
    return found
