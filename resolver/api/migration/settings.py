"""What the Subscription, the OperatorGroup and the CSV have against a move, or lose by it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from resolver.api.migration.extension import CONFIG, CONFIG_FIELDS, config_of
from resolver.api.migration.operators import Operator
from resolver.common.migrations import MigrationReason, reason
from resolver.common.phrases import count, join_names, placed, quoted, title, version_of
from resolver.common.v1_features import DEPLOYMENT_CONFIG, FIRST_OPENSHIFT, ONE_NAMESPACE
from resolver.explain.conflicts.fact_sentences import AnyRequestFact, about_request, not_supplied
from resolver.explain.conflicts.holds import held, wait_for
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.objects import csvs, objects, operator_groups, subscriptions
from resolver.kube.objects.cluster_version import UID
from resolver.kube.objects.management import manager_of
from resolver.kube.objects.objects import is_subdomain
from resolver.kube.objects.operator_groups import ALL_NAMESPACES
from resolver.kube.objects.pruning import packed_definition
from resolver.kube.objects.resources import CRD, OLM_V0, OLM_V1, OPERATOR_CONDITION
from variables.model.bundles import Bundle
from variables.model.faults import CatalogNotSupplied
from variables.model.requests import has_other_package

_OF_THE_GROUP = [objects.anything("spec", k) for k in ("serviceAccountName", "staticProvidedAPIs")]
_SAID = (objects.anything("spec", "conditions"), objects.anything("status", "conditions"))


def readiness(operator: Operator) -> Iterator[MigrationReason]:
    """Whether there is an OLM v1 to move to, and a settled install to move."""
    inventory, olm = operator.context.inventory, operator.olm
    kinds = (subscriptions.SUBSCRIPTION, CLUSTER_EXTENSION)
    has_v0, has_v1 = (inventory.get(CRD.ref(None, kind.qualified_name)) for kind in kinds)
    if not olm.exists:
        text = f"OpenShift {olm.minor} has no OLM v1, which comes with {FIRST_OPENSHIFT}."
        yield reason("blocked", "v1-unavailable", text)
    elif has_v0 and not has_v1 and operator.context.settings.complete:
        text = "The cluster has no CRD for ClusterExtensions, so install OLM v1 first."
        yield reason("caution", "v1-unavailable", text)
    yield from (reason("blocked", "unsettled", text) for text in _unsettled(operator))
    if operator.request and isinstance(fault := operator.request.fault, CatalogNotSupplied):
        text = f"Its catalog is unchecked: {not_supplied(fault)}."
        yield reason("unchecked", "unchecked", text)
    if not is_subdomain(operator.name):
        text = f"A ClusterExtension cannot name the package {operator.name!r}."
        yield reason("blocked", "v1-refuses", text)


def _unsettled(operator: Operator) -> Iterator[str]:
    request, entry = operator.request, operator.member.installed
    if not request:
        yield "No Subscription names its CSV, so it has no catalog and no channel to move with."
        return
    if request.fault and not isinstance(request.fault, CatalogNotSupplied):
        why = about_request(request.ref, cast(AnyRequestFact, request.fault))
        yield f"{placed(request.ref)} has to be fixed first: {why}; see `opresolve explain`."
    if any(obj.terminating for obj in operator.subscriptions):
        yield f"{placed(request.ref)} is being deleted."
    if not entry:
        yield "Nothing is installed yet, so there is nothing to move."
    elif has_other_package(request):
        yield f"{placed(request.ref)} asks for {request.package}, and runs {title(entry.bundle)}."
    elif entry.holds:
        yield f"{held(title(entry.bundle), entry.holds[0])}. Wait until {wait_for(entry.holds[0])}."
    elif (plan := operator.state.current_plans.get(request)) and not plan.is_waiting:
        if plan.phase == "Failed":
            yield f"Its {placed(plan.obj.ref)} has failed{quoted(plan.message, 300)}."
        elif plan.is_live:
            yield f"Its {placed(plan.obj.ref)} is still running. Wait until that is complete."
    elif not (plan or operator.is_manual):
        awaited = filter(None, map(operator.state.awaited_csv, operator.subscriptions))
        yield from (f"OLM v0 is upgrading it to {name}. Wait until that is up." for name in awaited)


def unseen_objects(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    context, csv, name = operator.context, operator.csv, operator.namespace
    lacking = {}
    if not csv:
        lacking[f"its CSV {bundle.name}"] = "whether it is healthy"
    if not operator.state.namespace.groups:
        lacking["its OperatorGroup"] = (
            "what it watches" if operator.targets is None else "its limits"
        )
    # OLM makes an OperatorCondition for each CSV that it runs.
    is_run = csv and csvs.is_from_olm(csv) and UID.or_default(csv.data)
    has_condition = context.inventory.get(OPERATOR_CONDITION.ref(name, bundle.name))
    if is_run and not (has_condition or context.settings.complete):
        lacking["its OperatorCondition"] = "whether it uses one"
    if is_run and not _has_its_crds(operator, bundle):
        lacking["the schemas of its CRDs"] = "whether OLM v1's CRD check lets it in"
    if lacking:
        unknown = join_names(lacking.values())
        text = f"The objects lack {join_names(lacking)}, which would show {unknown}."
        yield reason("unchecked", "unchecked", text)


def _has_its_crds(operator: Operator, bundle: Bundle) -> bool:
    """A live CRD may have been edited, or come from another version."""
    manifests, context = operator.manifests(bundle), operator.context
    shipped = manifests.crds if manifests else ()
    live = (context.inventory.get(CRD.ref(None, crd.name)) for crd in shipped)
    return all(packed_definition(one.data) if one else context.settings.complete for one in live)


def what_changes(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    """What OLM v1 has no place for, or does otherwise."""
    for obj in operator.subscriptions:
        if manager := manager_of(obj.data):
            text = (
                f"{placed(obj.ref)} {manager}, which would create it again. Stop that managing "
                "it first, without pruning anything."
            )
            yield reason("caution", "managed", text)
    yield from (reason("caution", "config-lost", text) for text in _lost_settings(operator))
    yield from _wider_watch(operator, bundle)
    yield from _webhooks(operator, bundle)
    yield from _uses_of_v0(operator, bundle)
    if operator.channel and not operator.channels:
        text = (
            f"A ClusterExtension cannot name the channel {operator.channel!r}, so it follows every "
            "channel. Keep it pinned."
        )
        yield reason("caution", "channel-name", text)


def _lost_settings(operator: Operator) -> Iterator[str]:
    olm, group = operator.olm, operator.group
    for obj in operator.subscriptions:
        config, has_gate = config_of(obj), olm.has(DEPLOYMENT_CONFIG)
        is_carried = has_gate and obj is operator.subscriptions[0]
        if config is None and is_carried:
            yield (
                f"The snapshot has left out the spec.config of {placed(obj.ref)}, so -o manifests "
                "lacks it. The runbook takes it from the cluster."
            )
        elif config is None or (
            lost := [k for k in config if not (is_carried and k in CONFIG_FIELDS)]
        ):
            known = [] if config is None else [k for k in lost if k in (*CONFIG_FIELDS, "selector")]
            parts = f" ({join_names(known, most=10)})" if known else ""
            text = f"The {'.'.join(CONFIG.path)}{parts} of {placed(obj.ref)} is lost."
            if not has_gate and olm.offers(DEPLOYMENT_CONFIG) and known != ["selector"]:
                text += f" The feature gate {DEPLOYMENT_CONFIG} would keep it."
            yield text
    if group:
        lost = [field.path[-1] for field in _OF_THE_GROUP if field.or_default(group.data)]
        if operator.state.namespace.policy.fail_forward:
            lost.append("upgradeStrategy")
        if lost:
            yield f"OLM v1 has nothing like the {join_names(lost)} of {placed(group.ref)}."


def _wider_watch(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    watch, targets = operator.watch(bundle), operator.targets
    if not watch or watch.target or targets in (None, ALL_NAMESPACES):
        return
    today = join_names(sorted(targets or ()))
    if operator.group and operator_groups.has_selector(operator.group):
        today = "the namespaces that its OperatorGroup selects"
    text = f"It watches only {today}. Under OLM v1 it watches all namespaces, with rights in all."
    could_stay = operator.only_target and operator.can_keep_its_watch(bundle)
    if could_stay and operator.olm.offers(ONE_NAMESPACE):
        text += f" The feature gate {ONE_NAMESPACE} would prevent that."
    yield reason("caution", "wider-watch", text)


def _webhooks(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    manifests, olm = operator.manifests(bundle), operator.olm
    if not (manifests and manifests.webhooks and olm.has_webhooks):
        return
    issuer = "service-ca" if olm.minor else "cert-manager, which has to be installed,"
    text = (
        f"Its webhooks are off during the move. Then {issuer} issues their certificates, and the "
        "operator restarts."
    )
    if converted := join_names(sorted(manifests.converted)):
        text += f" Meanwhile nothing converts {converted}, so a write to those can lose fields."
    if not olm.minor:
        text += " OpenShift before 4.21 refuses webhooks; if this is one, pass --openshift-version."
    yield reason("caution", "webhooks", text)


def _uses_of_v0(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    ref = OPERATOR_CONDITION.ref(operator.namespace, bundle.name)
    condition, manifests = operator.context.inventory.get(ref), operator.manifests(bundle)
    if condition and any(field.or_default(condition.data) for field in _SAID):
        text = (
            "It uses its OperatorCondition. OLM v1 has none and does not set "
            "OPERATOR_CONDITION_NAME, so it cannot hold an upgrade, and may fail to start."
        )
        yield reason("caution", "uses-v0", text)
    groups = set(manifests.api_groups if manifests else ())
    if OLM_V0 in groups and groups.isdisjoint((OLM_V1, "*")):
        text = (
            f"Its permissions name {OLM_V0} and not {OLM_V1}, so it may look for its Subscription "
            "or its CSV, which will be gone."
        )
        yield reason("caution", "uses-v0", text)


def next_hops(operator: Operator) -> Iterator[MigrationReason]:
    old, way = operator.next_under_v0, [entry.bundle for entry in operator.way]
    if not (old or way):
        return
    by_v0 = (
        f"The next hop under OLM v0 is to {version_of(old)}" if old else "OLM v0 keeps it as it is"
    )
    by_v0 += ", once that is approved" if old and operator.is_manual else ""
    is_same = bool(old and way and old.name == way[0].name)
    by_v1 = (
        f"chooses {'the same' if is_same else version_of(way[0])}" if way else "keeps it as it is"
    )
    text = f"{by_v0}. Without the pin, OLM v1 {by_v1}"
    if way[1:]:
        text += f", goes on to {version_of(way[-1])} in {count(len(way) - 1, 'more hop')}"
    text += ", and waits for neither approval nor health." if way else "."
    yield reason("ready" if is_same else "caution", "next-hop", text)
