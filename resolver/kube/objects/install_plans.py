"""InstallPlans: what each would install, how far it has got, and which are current."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from resolver.common.results import Edit
from resolver.kube.objects import edits, objects, subscriptions
from resolver.kube.objects.health import MESSAGE, PHASE
from resolver.kube.objects.objects import CONDITIONS, CREATED, KubeObject
from resolver.kube.objects.reading import Reader

_BUNDLES = objects.texts("spec", "clusterServiceVersionNames")
_APPROVED = objects.anything("spec", "approved")
_GENERATION = objects.integer("spec", "generation")
_LOOKUPS = objects.mappings("status", "bundleLookups")
_LOOKUP_NAME, _LOOKUP_IMAGE = objects.text("identifier"), objects.text("path")
_LOOKUP_CATALOG = objects.text("catalogSourceRef", "name")
_LOOKUP_CONDITIONS = objects.conditions("conditions")


class InstallPlan(NamedTuple):
    obj: KubeObject
    bundles: Sequence[str]
    phase: str
    is_waiting: bool
    """Whether the plan waits for approval."""
    message: str
    """Why the plan has failed, or cannot go on."""
    generation: int
    created: float
    sources: Mapping[str, tuple[str, str]]
    """The catalog and the image of each bundle."""

    @property
    def age(self) -> tuple[int, float]:
        """A sort key, which is higher for a later plan."""
        return self.generation, self.created

    @property
    def is_live(self) -> bool:
        return self.phase not in ("Complete", "Failed")

    def approval(self) -> Edit:
        return edits.patch(self.obj, _APPROVED.patch(True))


def read_plan(reader: Reader, obj: KubeObject) -> InstallPlan:
    phase, message = reader.get(obj, PHASE), reader.get(obj, MESSAGE)
    installed = reader.get(obj, CONDITIONS).get("Installed")
    if installed and installed.status == "False":
        message = message or installed.message or installed.reason
    for lookup in reader.get(obj, _LOOKUPS):
        unpack = _LOOKUP_CONDITIONS.or_default(lookup).get("BundleLookupFailed")
        if unpack and unpack.status == "True" and phase != "Complete":
            phase, message = "Failed", message or f"{unpack.reason}: {unpack.message}"
    is_waiting = phase == "RequiresApproval" and reader.get(obj, _APPROVED) is not True
    created = reader.get(obj, CREATED)
    bundles, generation = sorted(set(reader.get(obj, _BUNDLES))), reader.get(obj, _GENERATION)
    sources = {
        _LOOKUP_NAME.or_default(one): (
            _LOOKUP_CATALOG.or_default(one),
            _LOOKUP_IMAGE.or_default(one),
        )
        for one in _LOOKUPS.or_default(obj.data)
    }
    time = created.timestamp() if created else 0.0
    return InstallPlan(obj, bundles, phase, is_waiting, message, generation, time, sources)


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
