"""The fields of a Subscription, and what OLM writes on one."""

from __future__ import annotations

from resolver.kube import objects
from resolver.kube.objects import ANNOTATIONS, CONDITIONS, KubeObject
from resolver.kube.resources import OLM_V0, Resource
from variables.model.holds import Condition

PACKAGE = objects.text("spec", "name")
CHANNEL = objects.text("spec", "channel")
START = objects.text("spec", "startingCSV")
SOURCE = objects.text("spec", "source")
SOURCE_NAMESPACE = objects.text("spec", "sourceNamespace")
APPROVAL = objects.text("spec", "installPlanApproval")
GENERATED_BY = objects.anything(*ANNOTATIONS, "olm.generated-by")

INSTALLED_CSV = objects.text("status", "installedCSV")
CURRENT_CSV = objects.text("status", "currentCSV")
STATE = objects.anything("status", "state")
LAST_UPDATED = objects.time("status", "lastUpdated")
PLAN = objects.text("status", "installPlanRef", "name")
PLAN_GENERATION = objects.integer("status", "installPlanGeneration")

SUBSCRIPTION = Resource("Subscription", OLM_V0, "v1alpha1", "subscriptions", True, (CHANNEL,))

_CATALOG_HEALTH = objects.mappings("status", "catalogHealth")
_HEALTH_NAMESPACE = objects.text("catalogSourceRef", "namespace")


def is_run_by_olm(obj: KubeObject) -> bool:
    status = obj.data.get("status")
    if isinstance(status, dict) and (status.get("state") or "catalogHealth" in status):
        return True
    return bool(GENERATED_BY.or_default(obj.data) or failure_from_olm(obj))


def is_manual(obj: KubeObject) -> bool:
    return APPROVAL.or_default(obj.data) == "Manual"


def true_condition(obj: KubeObject, name: str) -> Condition | None:
    condition = CONDITIONS.or_default(obj.data).get(name)
    return condition if condition and condition.status == "True" else None


def failure_from_olm(obj: KubeObject) -> Condition | None:
    """Its ResolutionFailed condition, if OLM wrote that."""
    failure = true_condition(obj, "ResolutionFailed")
    if failure is None or failure.reason == "ErrorPreventedResolution":
        return failure
    return failure if failure.message.startswith("constraints not satisfiable") else None


def catalog_namespaces(obj: KubeObject) -> set[str]:
    """The namespaces of the CatalogSources that OLM says it can see."""
    return set(map(_HEALTH_NAMESPACE.or_default, _CATALOG_HEALTH.or_default(obj.data))) - {""}
