"""Setting and removing conditions in a status, and leaving everyone else's in place."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from datetime import UTC, datetime

from resolver.common.fields import Json
from resolver.kube.objects.objects import CONDITIONS, KubeObject, anything
from variables.model.holds import Condition

_LONGEST_MESSAGE = 32768  # the API server refuses more
_CUT = " [truncated]"
_AS_GIVEN = anything(*CONDITIONS.path)


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def set_conditions(obj: KubeObject, wanted: Mapping[str, Condition | None], now: datetime) -> Json:
    """The patch of ``status``; empty if nothing would change. None removes a condition."""
    given = _AS_GIVEN.or_default(obj.data)
    before = given if isinstance(given, list) else []
    after = list(before)
    for name, condition in wanted.items():
        places = [i for i, c in enumerate(after) if isinstance(c, dict) and c.get("type") == name]
        old = after[places[0]] if places else {}
        for index in reversed(places):
            del after[index]
        if condition:
            after.insert(places[0] if places else len(after), _written(condition, old, now))
    return {"conditions": copy.deepcopy(after)} if after != before else {}


def _written(condition: Condition, old: Json, now: datetime) -> Json:
    message = condition.message
    if len(message) > _LONGEST_MESSAGE:
        message = message[: _LONGEST_MESSAGE - len(_CUT)] + _CUT
    since = old.get("lastTransitionTime") if old.get("status") == condition.status else None
    written: Json = {
        "type": condition.type,
        "status": condition.status,
        "reason": condition.reason,
        "message": message,
        "lastTransitionTime": since or timestamp(now),
    }
    if type(condition.generation) is int:
        written["observedGeneration"] = condition.generation
    return written
