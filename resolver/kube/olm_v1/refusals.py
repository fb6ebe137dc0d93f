"""The bundles that OLM v1 refuses. ``explain``, ``plan``, ``migrate`` and ``check`` share these."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from resolver.common import phrases
from resolver.common.phrases import join_names
from resolver.common.v1_features import ONE_NAMESPACE, SERVICE_CA, WEBHOOKS_BY_DEFAULT, OlmV1
from resolver.kube.kinds.context import Context
from resolver.kube.objects import extensions
from resolver.kube.objects.objects import is_subdomain
from resolver.kube.objects.resources import OLM_V1
from variables.model.bundles import Bundle
from variables.model.manifests import BundleManifests, Webhook
from variables.model.requests import Request
from variables.model.requirements import NeedsLabel

T = TypeVar("T", bound=Hashable)

_KINDS_BY_GROUP = {
    "": ("ConfigMap", "Secret", "Service", "ServiceAccount"),
    "autoscaling.k8s.io": ("VerticalPodAutoscaler",),
    "console.openshift.io": (
        "ConsoleCLIDownload", "ConsoleLink", "ConsolePlugin", "ConsoleQuickStart",
        "ConsoleYAMLSample",
    ),
    "monitoring.coreos.com": ("PodMonitor", "PrometheusRule", "ServiceMonitor"),
    "networking.k8s.io": ("NetworkPolicy",),
    "policy": ("PodDisruptionBudget",),
    "rbac.authorization.k8s.io": ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
    "scheduling.k8s.io": ("PriorityClass",),
}  # fmt: skip
SUPPORTED_KINDS = {kind: group for group, kinds in _KINDS_BY_GROUP.items() for kind in kinds}
"""What a bundle may have besides its CSV and its CRDs, by the list of opm 1.73, with its group."""

_ADMISSION = "admissionregistration.k8s.io"
_WEBHOOK_CONFIGURATIONS = {
    "*",
    *(f"{k}webhookconfiguration{s}" for k in ("mutating", "validating") for s in ("", "s")),
}


class Refusal(NamedTuple):
    kind: Literal["dependency", "install-mode", "api-service", "webhook", "content"]
    why: str


class Watch(NamedTuple):
    """Where an operator runs, and the one namespace that it is to watch."""

    home: str
    target: str = ""
    """Empty for all namespaces."""

    @property
    def mode(self) -> str:
        if not self.target:
            return "AllNamespaces"
        return "OwnNamespace" if self.target == self.home else "SingleNamespace"


def modes_of(bundle: Bundle, manifests: BundleManifests | None) -> Sequence[str] | None:
    """None if the bundle's install modes are not known."""
    is_known = manifests and (manifests.is_whole or manifests.install_modes)
    return manifests.install_modes if manifests and is_known else bundle.install_modes


def can_watch_one_namespace(modes: Iterable[str] | None) -> bool:
    return not {"OwnNamespace", "SingleNamespace"}.isdisjoint(modes or ())


def refusals_of(
    bundle: Bundle, manifests: BundleManifests | None, olm: OlmV1, watch: Watch | None = None
) -> Iterator[Refusal]:
    """Without ``manifests``, as far as a catalog shows. Without ``watch``, whatever it watches."""
    if needs := [one for one in bundle.requirements if not isinstance(one, NeedsLabel)]:
        what = join_names(map(phrases.needs, needs), most=3)
        why = f"it needs {what}, and OLM v1 supports no dependency, even one that is met"
        yield Refusal("dependency", why)
    if (modes := modes_of(bundle, manifests)) is not None:
        yield from (Refusal("install-mode", why) for why in _of_modes(modes, olm, watch))
    if services := bundle.api_services or (manifests and manifests.api_services):
        apis = join_names(map(str, services), most=3)
        yield Refusal("api-service", f"it owns the APIService {apis}, and OLM v1 supports none")
    if manifests:
        if manifests.webhooks and not olm.has_webhooks:
            yield Refusal("webhook", _without_webhooks(olm))
        faults = (*_of_webhooks(manifests), *_of_conversions(manifests), *_of_objects(manifests))
        yield from (Refusal("content", why) for why in faults)


def refusals_for(context: Context, request: Request, bundle: Bundle) -> list[Refusal]:
    """For a ClusterExtension: less those that this cluster's OLM does not make, to judge by it."""
    obj, olm, known = context.inventory[request.ref], context.olm_v1, context.invocation.bundles
    watch = Watch(extensions.NAMESPACE.or_default(obj.data), extensions.watched_namespace(obj))
    olm = olm.assuming(ONE_NAMESPACE) if watch.target else olm
    found = list(refusals_of(bundle, known.at_hand(bundle), olm, watch))
    installed = request.installed.bundle if request.installed else None
    if found and installed and extensions.progress_of(obj).reason == "Succeeded":
        had = set(refusals_of(installed, known.at_hand(installed), olm, watch))
        accepted = {one.kind for one in had} - {"content"}
        found = [one for one in found if one not in had and one.kind not in accepted]
    if installed and installed.rank == bundle.rank:  # only dependencies are checked on every run
        return [one for one in found if one.kind == "dependency"]
    return found


def _of_modes(modes: Sequence[str], olm: OlmV1, watch: Watch | None) -> Iterator[str]:
    supported = f"it supports {join_names(modes) or 'no install mode'}"
    if not (
        olm.has(ONE_NAMESPACE) and (can_watch_one_namespace(modes) or (watch and watch.target))
    ):
        if "AllNamespaces" not in modes:
            yield f"{supported}, and OLM v1 needs AllNamespaces"
    elif watch and watch.mode not in modes:
        wanted = f"to watch {watch.target}" if watch.target else "without a watchNamespace"
        yield f"{supported}, and {wanted} OLM v1 needs {watch.mode}"


def _without_webhooks(olm: OlmV1) -> str:
    if olm.is_from(WEBHOOKS_BY_DEFAULT):
        return "it has webhooks, and OLM v1 has no provider of their certificates"
    gate = f", or with the feature gate {SERVICE_CA}" if olm.offers(SERVICE_CA) else ""
    return f"it has webhooks, which OLM v1 supports only from OpenShift {WEBHOOKS_BY_DEFAULT}{gate}"


def _of_webhooks(manifests: BundleManifests) -> Iterator[str]:
    for _, name in _repeated((one.type, one.generate_name) for one in manifests.webhooks):
        yield f"it has two webhooks of one type that are called {name}"
    for one in manifests.webhooks:
        name = one.generate_name
        if not is_subdomain(name):
            yield f"the name of its webhook {name!r} is not a DNS subdomain"
        is_known = manifests.is_whole or manifests.deployments
        if is_known and one.deployment_name not in manifests.deployments:
            yield f"its webhook {name} names the Deployment {one.deployment_name!r}, which it lacks"
        if targets := join_names(dict.fromkeys(_forbidden_targets(one))):
            yield f"its webhook {name} has a rule on {targets}, which OLM v1 forbids"


def _forbidden_targets(webhook: Webhook) -> Iterator[str]:
    for rule in () if webhook.is_conversion else webhook.rules:
        yield from (f"the API group {one}" for one in rule.api_groups if one in ("*", OLM_V1))
        resources = (one.lower() for one in rule.resources)
        if _ADMISSION in rule.api_groups and not _WEBHOOK_CONFIGURATIONS.isdisjoint(resources):
            yield "webhook configurations"


def _of_conversions(manifests: BundleManifests) -> Iterator[str]:
    webhooks = [one for one in manifests.webhooks if one.is_conversion]
    if webhooks and (others := [m for m in manifests.install_modes if m != "AllNamespaces"]):
        yield (
            f"it has a conversion webhook and supports {join_names(others)}, and OLM v1 allows one "
            "only with AllNamespaces alone"
        )
    for name in _repeated(name for one in webhooks for name in one.converted):
        yield f"it has two conversion webhooks for the CRD {name}"
    if foreign := sorted(manifests.converted - set(manifests.owned)):
        yield f"a conversion webhook is for the CRD {join_names(foreign)}, which it does not own"


def _of_objects(manifests: BundleManifests) -> Iterator[str]:
    for name in _repeated(manifests.deployments):
        yield f"it has two Deployments that are called {name}"
    for name in (name for name in manifests.deployments if not is_subdomain(name)):
        yield f"the name of its Deployment {name!r} is not a DNS subdomain"
    shipped = [crd.name for crd in manifests.crds]
    for name in _repeated(shipped):
        yield f"it ships the CRD {name} twice"
    if manifests.is_whole and (absent := [one for one in manifests.owned if one not in shipped]):
        yield f"it owns the CRD {join_names(absent)}, and does not ship it"
    if odd := [phrases.short(ref) for ref in manifests.others if ref.kind not in SUPPORTED_KINDS]:
        yield f"it ships the {join_names(odd)}, of a kind that OLM v1 does not support"
    if manifests.unreadable:
        names = join_names(dict.fromkeys(manifests.unreadable))
        yield f"its manifests/ has {names}, which OLM v1 cannot read as Kubernetes objects"


def _repeated(values: Iterable[T]) -> list[T]:
    return [value for value, times in Counter(values).items() if times > 1]
