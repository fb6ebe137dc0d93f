"""The fields of a Subscription, and what OLM writes on one."""

from __future__ import annotations

import re

from resolver.kube.objects import objects
from resolver.kube.objects.objects import ANNOTATIONS, CONDITIONS, KubeObject
from resolver.kube.objects.resources import CATALOG_SOURCE, OLM_V0, Resource
from variables.model.holds import Condition
from variables.model.refs import Ref

PACKAGE = objects.text("spec", "name")
CHANNEL = objects.text("spec", "channel")
START = objects.text("spec", "startingCSV")
SOURCE = objects.text("spec", "source")
SOURCE_NAMESPACE = objects.text("spec", "sourceNamespace")
APPROVAL = objects.text("spec", "installPlanApproval")
GENERATED_BY = objects.anything(*ANNOTATIONS, "olm.generated-by")
NUDGE = objects.text(*ANNOTATIONS, "opresolve-nudge")
"""Nothing reads this annotation, but any change to a Subscription makes OLM resolve again."""

INSTALLED_CSV = objects.text("status", "installedCSV")
CURRENT_CSV = objects.text("status", "currentCSV")
LAST_UPDATED = objects.time("status", "lastUpdated")
PLAN = objects.text("status", "installPlanRef", "name")
PLAN_GENERATION = objects.integer("status", "installPlanGeneration")

SUBSCRIPTION = Resource(
    "Subscription",
    OLM_V0,
    "v1alpha1",
    "subscriptions",
    True,
    (CHANNEL,),
    shown=("name", "channel", "startingCSV", "source", "sourceNamespace", "installPlanApproval"),
)

_STATE = objects.text("status", "state")
_CATALOG_HEALTH = objects.mappings("status", "catalogHealth")
_HEALTH_NAMESPACE = objects.text("catalogSourceRef", "namespace")
_HEALTH_NAME = objects.text("catalogSourceRef", "name")


def is_run_by_olm(obj: KubeObject) -> bool:
    status = obj.data.get("status")
    if isinstance(status, dict) and (status.get("state") or "catalogHealth" in status):
        return True
    return bool(GENERATED_BY.or_default(obj.data) or failure_from_olm(obj))


def is_manual(obj: KubeObject) -> bool:
    return APPROVAL.or_default(obj.data) == "Manual"


def is_pending(obj: KubeObject) -> bool:
    return _STATE.or_default(obj.data) == "UpgradePending"


def true_condition(obj: KubeObject, name: str) -> Condition | None:
    condition = CONDITIONS.or_default(obj.data).get(name)
    return condition if condition and condition.status == "True" else None


def failure_from_olm(obj: KubeObject) -> Condition | None:
    """The Subscription's ResolutionFailed condition, if OLM has written it."""
    failure = true_condition(obj, "ResolutionFailed")
    if failure is None or failure.reason == "ErrorPreventedResolution":
        return failure
    return failure if failure.message.startswith("constraints not satisfiable") else None


def source_of(obj: KubeObject) -> Ref:
    """The CatalogSource that the Subscription names. Either part may be empty."""
    home, name = SOURCE_NAMESPACE.or_default(obj.data), SOURCE.or_default(obj.data)
    return Ref(CATALOG_SOURCE.kind, home, name)


def catalogs_seen(obj: KubeObject) -> set[Ref]:
    """The CatalogSources that OLM says the Subscription can see."""
    return {
        Ref(CATALOG_SOURCE.kind, home, _HEALTH_NAME.or_default(one))
        for one in _CATALOG_HEALTH.or_default(obj.data)
        if (home := _HEALTH_NAMESPACE.or_default(one))
    }


def says_catalog_is_missing(obj: KubeObject) -> str:
    """OLM's message that the current ``spec.source`` is missing, or empty."""
    name = re.escape(SOURCE.or_default(obj.data))
    if said := true_condition(obj, "CatalogSourcesUnhealthy"):
        is_named = re.search(rf"[/ ]{name} missing$", said.message)
        if is_named or said.reason == "NoCatalogSourcesFound":
            return said.message or said.reason
    return ""
