"""Reading holds from conditions, phases and workloads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from resolver import fields
from resolver.fields import Json
from resolver.kinds.faults import blaming
from resolver.kinds.inventory import Inventory
from variables.requests import Hold, Ref


class Condition(NamedTuple):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    generation: object = 0

    def __str__(self) -> str:
        return f"{self.type}={self.status}" + (f" ({self.reason})" if self.reason else "")


_ABSENT = Condition()


def conditions(obj: Json, *path: str) -> dict[str, Condition]:
    """By type. An unquoted ``status: False`` in YAML is taken for the text it was meant to be."""
    found: dict[str, Condition] = {}
    for item in fields.mappings(obj, *path):
        kind, status = str(item.get("type")), str(item.get("status")).capitalize()
        reason, message = str(item.get("reason") or ""), str(item.get("message") or "")
        found.setdefault(
            kind, Condition(kind, status, reason, message, item.get("observedGeneration") or 0)
        )
    return found


def migration(inventory: Inventory, refs: Iterable[Ref]) -> Iterator[Hold]:
    """Holds from those of these OperatorConditions that exist."""
    for ref in refs:
        if (obj := inventory.get(ref)) is not None:
            with blaming(ref):
                yield from _not_upgradeable(f"OperatorCondition {ref.name}", obj)


def migration_anywhere(inventory: Inventory, names: Iterable[str]) -> Iterator[Hold]:
    wanted = set(names)
    return migration(
        inventory, (r for r, _ in inventory.all("OperatorCondition") if r.name in wanted)
    )


def _not_upgradeable(who: str, obj: Json) -> Iterator[Hold]:
    override, said, seen = (
        conditions(obj, *path).get("Upgradeable")
        for path in (("spec", "overrides"), ("spec", "conditions"), ("status", "conditions"))
    )
    if override:
        if override.status != "True":
            yield Hold("NotUpgradeable", f"{who} has the override {override}", override.message)
    elif blocking := next((c for c in (said, seen) if c and c.status == "False"), None):
        yield Hold("NotUpgradeable", f"{who} says {blocking}", blocking.message)
    elif seen and seen.generation != fields.integer(obj, "metadata", "generation"):
        yield Hold("NotUpgradeable", f"{who} has changed since OLM last read it", seen.message)


def csv_phase(csv: Json) -> Iterator[Hold]:
    phase, reason, message = (
        fields.text(csv, "status", key) for key in ("phase", "reason", "message")
    )
    if phase != "Succeeded":
        state = f"is in phase {phase}" if phase else "has no phase yet"
        evidence = f"its CSV {state}" + (f" ({reason})" if reason else "")
        yield Hold("Unhealthy" if phase == "Failed" else "Progressing", evidence, message)


def workloads(inventory: Inventory, *owners: Ref) -> list[Hold]:
    holds: list[Hold] = []
    for ref, deployment in (owned for owner in owners for owned in inventory.deployments_of(owner)):
        with blaming(ref):
            holds += _rollout(f"Deployment {ref.namespace}/{ref.name}", deployment)
    return holds


def _rollout(who: str, deployment: Json) -> Iterator[Hold]:
    known = conditions(deployment, "status", "conditions")
    progress, available = known.get("Progressing", _ABSENT), known.get("Available", _ABSENT)
    wanted = fields.integer(deployment, "spec", "replicas", default=1)
    total, updated, ready, observed = (
        fields.integer(deployment, "status", key)
        for key in ("replicas", "updatedReplicas", "availableReplicas", "observedGeneration")
    )
    replaced = (
        observed >= fields.integer(deployment, "metadata", "generation")
        and wanted <= updated >= total
    )
    finished = replaced and (progress.reason in ("NewReplicaSetAvailable", "") or ready >= wanted)
    if progress.reason == "ProgressDeadlineExceeded":
        yield Hold("Unhealthy", f"{who} is past its progress deadline", progress.message)
    elif not finished:
        evidence = (
            f"{who} is rolling out, with {min(ready, updated)} of {wanted} replicas available"
        )
        yield Hold("Progressing", evidence, progress.message)
    elif available.status == "False" or (wanted and not ready and not available.status):
        yield Hold("Unhealthy", f"{who} is unavailable", available.message)


def extension(inventory: Inventory, ref: Ref) -> Iterator[Hold]:
    known = conditions(inventory[ref], "status", "conditions")
    yield from _applied(ref, known, workloads(inventory, ref))
    if (progress := known.get("Progressing", _ABSENT)).reason == "RollingOut":
        yield Hold("Progressing", f"{ref.kind} {ref.name} says {progress}", progress.message)


def bundle_deployment(inventory: Inventory, ref: Ref, *other_owners: Ref) -> Iterator[Hold]:
    obj, who = inventory[ref], f"{ref.kind} {ref.name}"
    with blaming(ref):
        known = conditions(obj, "status", "conditions")
        observed = fields.integer(obj, "status", "observedGeneration")
        generation = fields.integer(obj, "metadata", "generation")
    yield from _applied(ref, known, workloads(inventory, ref, *other_owners))
    if observed < generation:
        yield Hold("Progressing", f"{who} has not acted on its latest spec yet")
    # While a new bundle unpacks, Installed and Healthy still describe the old one.
    for unpack in (known.get("HasValidBundle", _ABSENT), known.get("Unpacked", _ABSENT)):
        if unpack.reason in ("UnpackPending", "Unpacking") or unpack.status == "Unknown":
            yield Hold("Progressing", f"{who} says {unpack}", unpack.message)
        elif unpack.status == "False":
            yield Hold("Unhealthy", f"{who} says {unpack}", unpack.message)
    if (installed := known.get("Installed", _ABSENT)).status != "True":
        yield Hold("Progressing", f"{who} does not say Installed=True yet", installed.message)


def _applied(ref: Ref, known: dict[str, Condition], owned: list[Hold]) -> Iterator[Hold]:
    """rukpak calls a rollout unhealthy too; the Deployments tell the two apart."""
    rolling = bool(owned) and all(hold.kind == "Progressing" for hold in owned)
    for name in ("Installed",) if rolling else ("Installed", "Healthy"):
        if (condition := known.get(name, _ABSENT)).status == "False":
            yield Hold("Unhealthy", f"{ref.kind} {ref.name} says {condition}", condition.message)
    yield from owned
