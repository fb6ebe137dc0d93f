"""OLM v0's Subscription."""

from __future__ import annotations

from datetime import datetime

from resolver.input.fields import Json
from resolver.kinds.context import Context, Reading
from resolver.kinds.kind import Outcome, RequestKind, upgrade_held
from resolver.kinds.namespace_scope import NamespaceScope
from resolver.kube import edits, objects, resources, subscriptions
from resolver.kube.annotations import RANGE_ANNOTATION, our_annotations
from resolver.kube.catalog_objects import is_down
from resolver.kube.conditions import set_conditions, timestamp
from resolver.kube.namespaces import namespaces_of
from resolver.kube.objects import ANNOTATIONS, KubeObject
from resolver.kube.subscriptions import PACKAGE, SOURCE, SOURCE_NAMESPACE, SUBSCRIPTION
from resolver.results.models import Edit
from variables.model.holds import Condition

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
    channel = subscriptions.CHANNEL
    range = RANGE_ANNOTATION
    source = SOURCE

    def read(self, context: Context) -> Reading:
        namespaces = namespaces_of(context.inventory, context.settings.global_namespaces)
        readers = [NamespaceScope(context, namespace) for namespace in namespaces]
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
        """An old startingCSV would install an old version, and its InstallPlan may be gone."""
        dropped = [subscriptions.GENERATED_BY.path[-1]]
        if not self.reads_annotations(obj):
            dropped += our_annotations(obj)
        cleaned = subscriptions.START.patch(None) | objects.nested(
            ANNOTATIONS, dict.fromkeys(dropped)
        )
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
    """It is named after its package, and follows no particular channel."""
    home = context.catalogs.home_of(source, namespace) or context.settings.global_namespaces[0]
    data: Json = {"apiVersion": SUBSCRIPTION.api_version, "kind": SUBSCRIPTION.kind}
    data["metadata"] = {"name": package, "namespace": namespace}
    for field, value in ((PACKAGE, package), (SOURCE, source), (SOURCE_NAMESPACE, home)):
        data = edits.merge(data, field.patch(value))
    return SUBSCRIPTION.identify(data)


def link(obj: KubeObject, csv: str, now: datetime) -> Edit:
    """Make a Subscription name a CSV that is there, as OLM would have done."""
    names = edits.merge(
        subscriptions.INSTALLED_CSV.patch(csv), subscriptions.CURRENT_CSV.patch(csv)
    )
    return edits.patch(obj, edits.merge(names, {"status": {"lastUpdated": timestamp(now)}}))
