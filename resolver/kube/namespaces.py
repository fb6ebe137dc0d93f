"""The objects of OLM v0 in one namespace."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.kube import operator_groups, subscriptions
from resolver.kube.csvs import Csvs
from resolver.kube.inventory import Inventory
from resolver.kube.objects import KubeObject
from resolver.kube.resources import CSV, OPERATOR_GROUP
from resolver.kube.subscriptions import SUBSCRIPTION


class Namespace:
    def __init__(
        self,
        name: str,
        listed: Sequence[KubeObject],
        csvs: Csvs,
        groups: Sequence[KubeObject],
        policy: operator_groups.Policy,
        global_namespaces: Sequence[str],
    ) -> None:
        self.name = name
        self.subscriptions = listed
        self.with_status = [obj for obj in listed if "status" in obj.data]
        self.csvs = csvs
        self.groups = groups
        self.policy = policy
        self.catalog_places: Sequence[str] = (name,)
        """The namespaces whose CatalogSources it can see."""
        if policy.global_catalogs:
            seen = (ref for obj in self.with_status for ref in subscriptions.catalogs_seen(obj))
            reported = {ref.namespace for ref in seen}
            self.catalog_places = tuple(
                dict.fromkeys([name, *global_namespaces, *sorted(reported)])
            )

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
    """Those that have a Subscription or a CSV, by name."""
    listed, csvs, groups = map(inventory.by_namespace, (SUBSCRIPTION, CSV, OPERATOR_GROUP))
    return [
        Namespace(
            name,
            listed[name],
            Csvs(inventory, csvs[name]),
            groups[name],
            operator_groups.policy(inventory, groups[name]),
            global_namespaces,
        )
        for name in sorted({*listed, *csvs})
    ]
