"""InstallPlans: what each would install, how far it has got, and which are current."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.objects import edits, objects, subscriptions
from resolver.kube.objects.health import MESSAGE, PHASE
from resolver.kube.objects.objects import CONDITIONS, CREATED, KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CATALOG_SOURCE
from variables.model.holds import Condition
from variables.model.refs import Ref

BUNDLES = objects.texts("spec", "clusterServiceVersionNames")
STARTED = objects.time("status", "startTime")

_APPROVED = objects.anything("spec", "approved")
_GENERATION = objects.integer("spec", "generation")
_LOOKUPS = objects.mappings("status", "bundleLookups")
_LOOKUP_NAME, _LOOKUP_IMAGE = objects.text("identifier"), objects.text("path")
_LOOKUP_CATALOG = objects.text("catalogSourceRef", "name")
_LOOKUP_NAMESPACE = objects.text("catalogSourceRef", "namespace")
_LOOKUP_CONDITIONS = objects.conditions("conditions")


class InstallPlan(NamedTuple):
    obj: KubeObject
    bundles: Sequence[str]
    phase: str
    is_waiting: bool
    """Whether the plan waits for approval."""
    message: str
    """Why the plan has failed, or cannot go on."""
    cannot_start: bool
    """Whether OLM has found no OperatorGroup or no ServiceAccount to install with."""
    generation: int
    created: float
    sources: Mapping[str, tuple[Ref, str]]
    """The CatalogSource and the image of each bundle."""

    @property
    def age(self) -> tuple[int, float]:
        """A sort key, which is higher for a later plan."""
        return self.generation, self.created

    @property
    def is_live(self) -> bool:
        return self.phase not in ("Complete", "Failed")

    @property
    def is_approved(self) -> bool:
        return _APPROVED.or_default(self.obj.data) is True

    def approval(self) -> Edit:
        return edits.patch(self.obj, _APPROVED.patch(True))

    def restart(self) -> Edit:
        """OLM takes a failed plan up again at the step that failed."""
        status = {"phase": "Installing", "startTime": None, "conditions": None, "message": None}
        return edits.patch(self.obj, {"status": status})


def is_waiting(obj: KubeObject) -> bool:
    is_approved = _APPROVED.or_default(obj.data) is True
    return PHASE.or_default(obj.data) == "RequiresApproval" and not is_approved


def read_plan(reader: Reader, obj: KubeObject) -> InstallPlan:
    phase, message = reader.get(obj, PHASE), reader.get(obj, MESSAGE)
    installed = reader.get(obj, CONDITIONS).get("Installed", Condition())
    if installed.status == "False" and installed.reason != "Unknown":  # which OLM sets to clear it
        message = message or installed.message or installed.reason
    for lookup in reader.get(obj, _LOOKUPS):
        unpack = _LOOKUP_CONDITIONS.or_default(lookup).get("BundleLookupFailed")
        if unpack and unpack.status == "True" and phase != "Complete":
            phase, message = "Failed", message or f"{unpack.reason}: {unpack.message}"
    created = reader.get(obj, CREATED)
    return InstallPlan(
        obj,
        sorted(set(reader.get(obj, BUNDLES))),
        phase,
        is_waiting(obj) and phase != "Failed",
        message,
        cannot_start=(installed.status, installed.reason) == ("False", "InstallCheckFailed"),
        generation=reader.get(obj, _GENERATION),
        created=created.timestamp() if created else 0.0,
        sources={
            _LOOKUP_NAME.or_default(one): _source(one) for one in _LOOKUPS.or_default(obj.data)
        },
    )


def _source(lookup: Json) -> tuple[Ref, str]:
    namespace, name = _LOOKUP_NAMESPACE.or_default(lookup), _LOOKUP_CATALOG.or_default(lookup)
    return Ref(CATALOG_SOURCE.kind, namespace, name), _LOOKUP_IMAGE.or_default(lookup)


def current_plan(
    obj: KubeObject, plans: Sequence[InstallPlan], package_of: Callable[[str], str]
) -> InstallPlan | None:
    """The plan that a Subscription refers to, or a later one for its package.

    OLM creates a plan some seconds before it writes the reference.
    """
    name = subscriptions.PLAN.or_default(obj.data)
    package = subscriptions.PACKAGE.or_default(obj.data)
    named = next((plan for plan in plans if plan.obj.ref.name == name), None)
    own = [plan for plan in plans if package in map(package_of, plan.bundles)]
    if named:
        later = [plan for plan in own if plan.age > named.age]
    elif name:
        known = subscriptions.PLAN_GENERATION.or_default(obj.data)
        later = [plan for plan in own if known and plan.generation > known]
    else:  # a plan that is older than the Subscription belongs to an earlier Subscription
        since = CREATED.or_default(obj.data)
        later = [p for p in own if not (since and p.created) or p.created >= since.timestamp()]
    return max(later, key=lambda plan: (plan.age, plan.phase != "Failed"), default=named)
