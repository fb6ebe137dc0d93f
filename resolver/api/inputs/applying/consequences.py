"""What follows from a change of objects: what is lost, and what OLM would then report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from resolver.common.phrases import crds_with_objects, join_names
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import ClusterKind
from resolver.kube.kinds.registry import KINDS, RESOURCES
from resolver.kube.objects import edits, guards, operator_groups, subscriptions
from resolver.kube.objects.alongside import is_copy
from resolver.kube.objects.inventory import Inventory, crds_installed_for
from resolver.kube.objects.objects import KubeObject, mappings
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CRD, CSV, NAMESPACE, OPERATOR_GROUP
from resolver.kube.objects.subscriptions import INSTALLED_CSV, SUBSCRIPTION, is_manual
from variables.model.refs import Ref

Objects = Mapping[Ref, KubeObject]

_MODES = mappings("spec", "installModes")
_CONDITIONS = mappings("status", "conditions")
_FAR_AHEAD = "99999999.0.0"


def losses(context: Context, ref: Ref, before: Objects, after: Objects) -> Iterator[CodedWarning]:
    """The safeguards and the data that go with the change of one object."""
    old, new = before.get(ref), after.get(ref)
    if new is None:
        yield from _of_pruning(context, ref, before, after)
    elif old and is_manual(old) and not is_manual(new):
        text = f"{ref} no longer waits for approval, so its next step will start by itself."
        yield warning("approval-dropped", text, ref)
    if old and new and (pin := _pin_of(old)) and not _pin_of(new):
        text = f"{ref} is no longer pinned to {pin}, so it will go on to the highest version."
        yield warning("pin-dropped", text, ref)


def _pin_of(obj: KubeObject) -> str:
    """The range of a request, if that has an upper end."""
    kind = KINDS.get(obj.ref.kind)
    versions = kind.range.or_default(obj.data) if kind and kind.range else None
    return str(versions) if versions and not versions.contains(_FAR_AHEAD) else ""


def _of_pruning(
    context: Context, ref: Ref, before: Objects, after: Objects
) -> Iterator[CodedWarning]:
    old, start = before.get(ref), f"{ref} is pruned"
    if ref.kind == NAMESPACE.kind:
        inside = (r.name for r in before if r.kind in KINDS and r.namespace == ref.name)
        if names := join_names(sorted(inside)):
            yield warning("data-pruned", f"{start}, with {names} and all else that is in it.", ref)
    elif ref.kind == CRD.kind:
        yield warning("data-pruned", f"{start}, with all its objects.", ref)
    elif isinstance(KINDS.get(ref.kind), ClusterKind):
        lost = crds_with_objects(crds_installed_for(context.inventory, ref))
        yield warning("data-pruned", f"{start}, which deletes {lost}.", ref)
    elif old and guards.role_of(old):
        yield warning("pin-dropped", f"{start}, so OLM will take what this lock has held.", ref)
    elif old and ref.kind == SUBSCRIPTION.kind:
        if csv := INSTALLED_CSV.or_default(old.data):
            text = f"{start}. That uninstalls nothing: {csv} goes on running, without upgrades."
            yield warning("no-effect", text, ref)
        left = [o for r, o in after.items() if (r.kind, r.namespace) == (ref.kind, ref.namespace)]
        if is_manual(old) and left and not any(map(is_manual, left)):
            names = join_names(sorted(obj.ref.name for obj in left))
            text = f"{start}, and only its manual approval has made {names} wait."
            yield warning("approval-dropped", text, ref)


def foreseen(
    objects: Objects, changed: Collection[Ref], pruned: Sequence[KubeObject], stale: Collection[str]
) -> dict[Ref, KubeObject]:
    """The objects whose status OLM would change. In ``stale`` namespaces it would resolve anew."""
    found: dict[Ref, KubeObject] = {}
    by_home: defaultdict[tuple[str, str], list[KubeObject]] = defaultdict(list)
    gone = {obj.ref for obj in pruned}
    for ref, obj in objects.items():
        by_home[ref.kind, ref.namespace].append(obj)
        if ref.kind == SUBSCRIPTION.kind and ref.namespace in stale:
            found[ref] = obj = _without(obj, "ResolutionFailed")
        if ref.kind == SUBSCRIPTION.kind and (source := subscriptions.source_of(obj)) in gone:
            found[ref] = _missing_its_catalog(obj, source)
    for ref in (ref for ref in changed if ref.kind == OPERATOR_GROUP.kind):
        csvs = [csv for csv in by_home[CSV.kind, ref.namespace] if not is_copy(csv)]
        if ref not in gone:
            found |= {obj.ref: obj for obj in _regrouped(objects[ref], csvs)}
        elif not by_home[ref.kind, ref.namespace]:
            why = "its OperatorGroup is pruned"
            found |= {csv.ref: _failed(csv, "NoOperatorGroup", why) for csv in csvs}
    return found


def _without(obj: KubeObject, condition: str) -> KubeObject:
    conditions = _CONDITIONS.or_default(obj.data)
    kept = [one for one in conditions if one.get("type") != condition]
    is_same = kept == conditions
    return obj if is_same else KubeObject(obj.ref, edits.merge(obj.data, _CONDITIONS.patch(kept)))


def _missing_its_catalog(obj: KubeObject, source: Ref) -> KubeObject:
    kind = "CatalogSourcesUnhealthy"
    message = f"targeted catalogsource {source.namespace}/{source.name} missing"
    others = _CONDITIONS.or_default(_without(obj, kind).data)
    conditions = [*others, {"type": kind, "status": "True", "message": message}]
    status = {"conditions": conditions, "catalogHealth": []}
    return KubeObject(obj.ref, edits.merge(obj.data, {"status": status}))


def _regrouped(group: KubeObject, csvs: Sequence[KubeObject]) -> Iterator[KubeObject]:
    """A changed OperatorGroup, and the CSVs that OLM will fail for not supporting its targets."""
    group = KubeObject(group.ref, edits.merge(group.data, {"status": {"namespaces": None}}))
    yield group
    modes = operator_groups.install_modes(Reader(Inventory([], RESOURCES)), group)
    for csv in csvs:
        listed = _MODES.or_default(csv.data)
        supported = {mode.get("type") for mode in listed if mode.get("supported") is True}
        if listed and (lacking := [mode for mode in modes if mode not in supported]):
            why = f"the install mode {lacking[0]} is not supported"
            yield _failed(csv, "UnsupportedOperatorGroup", why)


def _failed(csv: KubeObject, reason: str, why: str) -> KubeObject:
    status = {"phase": "Failed", "reason": reason, "message": f"foreseen: {why}"}
    return KubeObject(csv.ref, edits.merge(csv.data, {"status": status}))
