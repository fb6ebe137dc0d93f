"""The list of the kinds of request, and reading them all."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from resolver.common.fields import Json
from resolver.common.options import Options, Settings
from resolver.kube.kinds.bundle_deployment import BundleDeployment
from resolver.kube.kinds.context import LIBRARY, Context, Invocation, Reading
from resolver.kube.kinds.kind import ClusterKind, RequestKind
from resolver.kube.kinds.olm_v1 import (
    CLUSTER_EXTENSION,
    ClusterExtension,
    Operator,
    pinned_by_upgrade,
    unpinning,
)
from resolver.kube.kinds.os_image import ManagedOsImage
from resolver.kube.kinds.subscription import Subscription
from resolver.kube.objects import catalog_objects, edits
from resolver.kube.objects.guards import role_of
from resolver.kube.objects.inventory import Inventory, Objects
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.reading import our_annotations
from resolver.kube.objects.resources import CSV, Resource, Resources
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from resolver.readers.catalogs.partial import PartialCatalog, packages_that_matter
from variables.model.catalog import Catalog
from variables.model.requests import Ambition, Member, Request
from variables.model.scope import Scope

_KINDS: tuple[RequestKind, ...] = (
    Subscription(),
    ClusterExtension(),
    Operator(),
    BundleDeployment(),
    ManagedOsImage(),
)

KINDS = {kind.resource.kind: kind for kind in _KINDS}

RESOURCES = Resources(r for k in _KINDS for r in (k.resource, *k.symptoms, *k.evidence))
"""The resources that are read. Objects of any other kind are ignored."""

MEMBER_RESOURCES = [resource for kind in _KINDS for resource in (kind.resource, *kind.installs)]
"""The resources whose objects become members of a scope. The others are only evidence."""

_MEMBER_KINDS = [(kind, {r.kind for r in (kind.resource, *kind.installs)}) for kind in _KINDS]


def needed_for(kinds: Iterable[RequestKind]) -> list[Resource]:
    """The resources that decide these kinds' requests, and those that share their scope."""
    kinds = list(kinds)
    if any(isinstance(kind, ClusterKind) for kind in kinds):
        kinds += (kind for kind in _KINDS if isinstance(kind, ClusterKind))
    needed = {resource.kind for kind in kinds for resource in (kind.resource, *kind.evidence)}
    return [resource for resource in RESOURCES.values() if resource.kind in needed]


def sources_named(inventory: Inventory) -> set[str]:
    """The names of the catalogs that requests ask for."""
    fields = ((kind.source, kind.resource) for kind in _KINDS if kind.source)
    return {f.or_default(obj.data) for f, kind in fields for obj in inventory.all(kind)} - {""}


def catalog_names(inventory: Inventory) -> set[str]:
    """The catalog names that requests ask for, and the names of the catalog objects."""
    objects = catalog_objects.catalog_objects(inventory)
    return sources_named(inventory) | {obj.ref.name for obj in objects}


def identify(data: Json, namespace: str | None = None) -> KubeObject:
    """As with kubectl, an object without a namespace is in the one that -n names."""
    resource = RESOURCES[data["kind"]]
    if namespace and resource.namespaced and not data["metadata"].get("namespace"):
        data = edits.merge(data, {"metadata": {"namespace": namespace}})
    return resource.identify(data)


def context_of(
    catalogs: Iterable[Catalog],
    objects: Objects,
    options: Options,
    invocation: Invocation = LIBRARY,
) -> Context:
    """Check the input, and start the timeout."""
    settings = Settings(options)
    inventory = Inventory(objects, RESOURCES)
    return completed(Context.of(catalog_objects.checked(catalogs), inventory, settings, invocation))


def completed(context: Context) -> Context:
    """Fetch the details of the packages in play from each catalog service."""
    if not any(isinstance(catalog, PartialCatalog) for catalog in context.catalogs.all):
        return context
    names = packages_in_play(context)

    def whole(partial: PartialCatalog) -> PartialCatalog:
        if context.invocation.bars_incomplete_packages:
            return partial.completed_or_barred(names)
        return partial.completed(names)

    known = [whole(c) if isinstance(c, PartialCatalog) else c for c in context.catalogs.all]
    return context.with_catalogs(known)


def packages_in_play(context: Context, members: Sequence[Member] | None = None) -> set[str]:
    """The packages that these members, or all members, may need."""
    members = members or [member for scope in read(context).scopes for member in scope.members]
    needs = (r for m in members if m.installed for r in m.installed.bundle.requirements)
    required = context.settings.policy.required if context.settings.policy else ()
    names = (*(member.package for member in members), *required)
    return packages_that_matter(context.catalogs.all, names, needs)


def read(context: Context) -> Reading:
    """The cluster scope, each namespace and each machine, as far as they hold anything."""
    present, invocation = context.inventory.kinds, context.invocation
    readings = [kind.read(context) for kind, own in _MEMBER_KINDS if not present.isdisjoint(own)]
    warnings = [warning for reading in readings for warning in reading.warnings]
    scopes = _merged(scope for reading in readings for scope in reading.scopes)
    if policy := context.settings.policy:
        scopes = [one.with_policy(policy) if one.machine is None else one for one in scopes]
        scopes = scopes if invocation.is_plan else [one.for_one_step() for one in scopes]
    if invocation.is_plan and (context.settings.least or invocation.moving):
        scopes = [one.with_ambitions(partial(_ambition, context)) for one in scopes]
    if switch := invocation.switch:
        scopes = [scope.with_switching(switch) for scope in scopes]
    return Reading(scopes, warnings, [one for reading in readings for one in reading.namespaces])


def read_namespace(context: Context, namespace: str) -> Reading:
    """As ``read``, for the scopes of one namespace."""
    inventory = context.inventory
    own = (obj.ref for one in MEMBER_RESOURCES for obj in inventory.within(one, namespace))
    return read(context.with_inventory(inventory.only(own, MEMBER_RESOURCES)))


def _ambition(context: Context, request: Request) -> Ambition:
    if context.invocation.moving and request.package not in context.invocation.moving:
        return Ambition.NONE
    return Ambition.LEAST if context.settings.least else Ambition.BEST


def for_planning(context: Context, switch: tuple[str, ...] = ()) -> Context:
    """The context of a plan. Every range is a goal, even one that OLM ignores.

    The guards and the pins of ``upgrade`` are gone, since it moves them along with any plan.
    """
    inventory, pinned = context.inventory, context.invocation.pinned
    undone = [edits.delete(csv) for csv in inventory.all(CSV) if role_of(csv) == "guard"]
    for obj in inventory.all(CLUSTER_EXTENSION):
        if pinned_by_upgrade(obj) and obj.ref not in pinned:
            undone.append(edits.patch(obj, unpinning(obj)))
    everyone = {*pinned, *(obj.ref for obj in inventory.all(SUBSCRIPTION))}
    invocation = context.invocation._replace(pinned=everyone, switch=switch, is_plan=True)
    context = context._replace(invocation=invocation)
    return context.with_inventory(inventory.edited(undone)) if undone else context


def is_read_as_for_a_step(planning: Context, step: Context) -> bool:
    """Whether ``read`` gives the same scopes for both, where ``planning`` is ``for_planning``."""
    settings, invocation = planning.settings, planning.invocation
    if settings.policy or settings.least or invocation.switch or invocation.moving:
        return False
    has_range = any(our_annotations(obj) for obj in step.inventory.all(SUBSCRIPTION))
    return planning.inventory is step.inventory and not has_range


def _merged(scopes: Iterable[Scope]) -> list[Scope]:
    """Kinds share the cluster scope and each namespace. A machine's scope is its own."""
    shared: dict[str, Scope] = {}
    machines = []
    for scope in scopes:
        if scope.machine is not None:
            machines.append(scope)
        elif known := shared.get(key := scope.namespace or ""):
            shared[key] = known.with_members([*known.members, *scope.members])
        elif scope.members:
            shared[key] = scope
    return [*(shared[key] for key in sorted(shared)), *machines]
