"""Reading holds from conditions, phases and workloads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile

from resolver.common.fields import Json
from resolver.kube.objects import objects
from resolver.kube.objects.extensions import is_rolling_out
from resolver.kube.objects.objects import CONDITIONS, GENERATION, KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import OPERATOR_CONDITION
from variables.model import holds
from variables.model.holds import Condition, Hold, Reported
from variables.model.refs import Ref

PHASE = objects.text("status", "phase")
REASON = objects.text("status", "reason")
MESSAGE = objects.text("status", "message")
SINCE = objects.time("status", "lastTransitionTime")
OBSERVED = objects.integer("status", "observedGeneration")

_ABSENT = Condition()
_HISTORY = objects.mappings("status", "conditions")
_OVERRIDES = objects.conditions("spec", "overrides")
_DECLARED = objects.conditions("spec", "conditions")
_WANTED_REPLICAS = objects.integer("spec", "replicas", default=1)
_REPLICAS = objects.integer("status", "replicas")
_UPDATED_REPLICAS = objects.integer("status", "updatedReplicas")
_AVAILABLE_REPLICAS = objects.integer("status", "availableReplicas")


def migration(reader: Reader, namespace: str, bundles: Iterable[str]) -> Iterator[Hold]:
    """Holds from the OperatorConditions that are named after these bundles."""
    for name in bundles:
        if obj := reader.inventory.get(Ref(OPERATOR_CONDITION.kind, namespace, name)):
            yield from _not_upgradeable(reader, obj)


def migration_anywhere(reader: Reader, bundles: Collection[str]) -> Iterator[Hold]:
    for obj in reader.inventory.all(OPERATOR_CONDITION):
        if obj.ref.name in bundles:
            yield from _not_upgradeable(reader, obj)


def _not_upgradeable(reader: Reader, obj: KubeObject) -> Iterator[Hold]:
    override, said, seen = (
        reader.get(obj, field).get("Upgradeable") for field in (_OVERRIDES, _DECLARED, CONDITIONS)
    )
    if override:
        if override.status != "True":
            yield Hold("NotUpgradeable", holds.Overridden(obj.ref, override), override.message)
    elif blocking := next((c for c in (said, seen) if c and c.status == "False"), None):
        yield _reported("NotUpgradeable", obj, blocking)
    elif seen and seen.generation != reader.get(obj, GENERATION):
        yield Hold("NotUpgradeable", holds.StaleStatus(obj.ref), seen.message)


def csv_phase(reader: Reader, csv: KubeObject) -> Iterator[Hold]:
    phase = reader.get(csv, PHASE)
    if csv.terminating:
        yield Hold("Progressing", holds.BeingDeleted(csv.ref))
    if phase != "Succeeded":
        evidence = holds.CsvPhase(csv.ref, phase, reader.get(csv, REASON))
        kind: holds.HoldKind = "Unhealthy" if phase == "Failed" else "Progressing"
        yield Hold(kind, evidence, reader.get(csv, MESSAGE))


def phases_since_success(reader: Reader, csv: KubeObject) -> list[Json]:
    """The phases that a CSV has gone through since it last succeeded, the oldest first."""
    history = reversed(reader.get(csv, _HISTORY))
    return list(takewhile(lambda one: one.get("phase") != "Succeeded", history))[::-1]


def repeated_failures(reader: Reader, csv: KubeObject) -> Iterator[Hold]:
    """OLM takes a CSV that it cannot install through Failed, Pending and InstallReady for ever."""
    if PHASE.or_default(csv.data) in ("Succeeded", "Replacing", "Deleting"):
        return
    phases = phases_since_success(reader, csv)
    if len(failures := [one for one in phases if one.get("phase") == "Failed"]) > 1:
        reason, message = (str(failures[-1].get(key) or "") for key in ("reason", "message"))
        yield Hold("Unhealthy", holds.FailsAgain(csv.ref, len(failures), reason), message)


def workloads(reader: Reader, *owners: KubeObject) -> list[Hold]:
    deployments = (obj for owner in owners for obj in reader.inventory.deployments_of(owner))
    return [hold for deployment in deployments for hold in _rollout(reader, deployment)]


def _rollout(reader: Reader, deployment: KubeObject) -> Iterator[Hold]:
    known = reader.get(deployment, CONDITIONS)
    progress, available = known.get("Progressing", _ABSENT), known.get("Available", _ABSENT)
    wanted, total, updated, ready = (
        reader.get(deployment, field)
        for field in (_WANTED_REPLICAS, _REPLICAS, _UPDATED_REPLICAS, _AVAILABLE_REPLICAS)
    )
    replaced = _is_observed(reader, deployment) and updated >= max(wanted, total)
    finished = replaced and (progress.reason in ("NewReplicaSetAvailable", "") or ready >= wanted)
    if progress.reason == "ProgressDeadlineExceeded":
        yield Hold("Unhealthy", holds.PastDeadline(deployment.ref), progress.message)
    elif not finished:
        evidence = holds.RollingOut(deployment.ref, min(ready, updated), wanted)
        yield Hold("Progressing", evidence, progress.message)
    elif available.status == "False" or (wanted and not ready and not available.status):
        yield Hold("Unhealthy", holds.Unavailable(deployment.ref), available.message)


def extension(reader: Reader, obj: KubeObject) -> Iterator[Hold]:
    known = reader.get(obj, CONDITIONS)
    yield from _applied(obj, known, workloads(reader, obj))
    progress = known.get("Progressing", _ABSENT)
    if progress.reason == "ProgressDeadlineExceeded":
        yield _reported("Unhealthy", obj, progress)
    elif is_rolling_out(obj):
        yield _reported("Progressing", obj, progress)


def bundle_deployment(reader: Reader, obj: KubeObject, *other_owners: KubeObject) -> Iterator[Hold]:
    known = reader.get(obj, CONDITIONS)
    yield from _applied(obj, known, workloads(reader, obj, *other_owners))
    if not _is_observed(reader, obj):
        yield Hold("Progressing", holds.SpecUnobserved(obj.ref))
    # While a new bundle unpacks, Installed and Healthy still describe the old one.
    for unpack in (known.get("HasValidBundle", _ABSENT), known.get("Unpacked", _ABSENT)):
        if unpack.reason in ("UnpackPending", "Unpacking") or unpack.status == "Unknown":
            yield _reported("Progressing", obj, unpack)
        elif unpack.status == "False":
            yield _reported("Unhealthy", obj, unpack)
    if (installed := known.get("Installed", _ABSENT)).status != "True":
        yield Hold("Progressing", holds.NotInstalledYet(obj.ref), installed.message)


def _applied(obj: KubeObject, known: Mapping[str, Condition], owned: list[Hold]) -> Iterator[Hold]:
    """rukpak reports Healthy=False during a rollout too, so the Deployments tell the two apart."""
    installed, healthy = known.get("Installed", _ABSENT), known.get("Healthy", _ABSENT)
    is_rolling_out = bool(owned) and all(hold.kind == "Progressing" for hold in owned)
    if installed.status == "False":
        yield _reported("Unhealthy", obj, installed)
    if healthy.status == "False" and not is_rolling_out:
        yield _reported("Unhealthy", obj, healthy)
    yield from owned


def _is_observed(reader: Reader, obj: KubeObject) -> bool:
    return reader.get(obj, OBSERVED) >= reader.get(obj, GENERATION)


def _reported(kind: holds.HoldKind, obj: KubeObject, condition: Condition) -> Hold:
    return Hold(kind, Reported(obj.ref, condition), condition.message)
