"""The status patches that report a step. Where nothing would change, there is none."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from resolver import edits
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.inventory import Inventory
from resolver.selections import Selections
from variables.requests import HOLD_ORDER, Ranking, Ref
from variables.stays import REASONS

HELD_REASONS = frozenset({*HOLD_ORDER, "Blocked", "Stranded", "DowngradeRefused"})

_LONGEST_MESSAGE = 32768  # the API server refuses more
_CUT = " [truncated]"

Wanted = tuple[str, str, str] | None
"""A condition's status, reason and message; None if it should be absent."""


def updates(
    inventory: Inventory, scopes: Sequence[Selections], failures: Mapping[str, str], now: str
) -> Iterator[Json]:
    """``failures`` maps each failed request to its conflict's message."""
    rows: defaultdict[Ref, list[Json]] = defaultdict(list)  # an OS image has one for each machine
    for selections in scopes:
        for request in selections.settlement.rules.scope.requests:
            if request.ranking is not Ranking.ORPHAN:
                rows.setdefault(request.ref, [])
        for entry, requests in selections.requests.items():
            for request in requests:
                if request.ranking is not Ranking.ORPHAN:
                    rows[request.ref].append(selections.rows[entry])
    for ref in sorted(rows):
        obj = inventory[ref]
        failure = failures.get(str(ref)) if failures else None
        if change := _change(ref.kind, obj, rows[ref], failure, now):
            yield edits.patch(obj, {"status": change})


def _change(kind: str, obj: Json, rows: list[Json], failure: str | None, now: str) -> Json:
    status = obj.get("status")
    status = status if isinstance(status, dict) else {}
    held = [row for row in rows if row["reason"] in HELD_REASONS]
    wanted: dict[str, Wanted] = {}
    if kind == registry.SUBSCRIPTION:
        if not (failure or held or status.get("conditions")):
            return {}
        wanted["ResolutionFailed"] = (
            ("True", "ConstraintsNotSatisfiable", failure) if failure else None
        )
    elif failure:
        wanted["Resolved"] = ("False", "ResolutionFailed", failure)
    else:
        bundles = ", ".join(sorted({row["bundle"] for row in rows}))
        wanted["Resolved"] = ("True", "Success", f"resolved to {bundles}")
    wanted["UpgradeHeld"] = _upgrade_held(held)
    # The Subscription CRD has no observedGeneration; the server would prune it on every write.
    generation = None if kind == registry.SUBSCRIPTION else obj["metadata"].get("generation")
    before = status.get("conditions") or []
    before = before if isinstance(before, list) else []
    after = _conditions(before, wanted, generation, now)
    change: Json = {"conditions": copy.deepcopy(after)} if after != before else {}
    if kind == registry.SUBSCRIPTION and change:
        change["lastUpdated"] = now
    elif kind == registry.OPERATOR:
        image = None if failure else rows[0]["image"]
        if (status.get("resolvedBundleResource") or None) != image:
            change["resolvedBundleResource"] = image
    elif kind == registry.BUNDLE_DEPLOYMENT and not failure and rows[0]["action"] != "keep":
        change["selectedBundle"] = rows[0]["bundle"]
    return change


def _upgrade_held(held: list[Json]) -> Wanted:
    if not held:
        return None
    held = sorted(held, key=lambda row: REASONS.index(row["reason"]))
    lines = (
        f"{row['machine']}: {row['message']}" if row["machine"] else row["message"] for row in held
    )
    return "True", held[0]["reason"], "\n".join(lines)


def _conditions(
    before: list[Json], wanted: Mapping[str, Wanted], generation: object, now: str
) -> list[Json]:
    """The list with our conditions set or removed, and everyone else's left in place."""
    after = list(before)
    for name, values in wanted.items():
        places = [
            i for i, old in enumerate(after) if isinstance(old, dict) and old.get("type") == name
        ]
        old = after[places[0]] if places else {}
        for index in reversed(places):
            del after[index]
        if values:
            status, reason, message = values
            if len(message) > _LONGEST_MESSAGE:
                message = message[: _LONGEST_MESSAGE - len(_CUT)] + _CUT
            since = old.get("lastTransitionTime") if old.get("status") == status else None
            new = {"type": name, "status": status, "reason": reason, "message": message}
            new["lastTransitionTime"] = since or now
            observed = {"observedGeneration": generation} if type(generation) is int else {}
            after.insert(places[0] if places else len(after), new | observed)
    return after
