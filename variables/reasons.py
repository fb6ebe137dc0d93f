"""Why a constraint exists. Every constraint of the domain carries a Reason.

A reason is data: ``kind`` selects a wording, and ``details`` fill it in. The kinds are listed in
the reference, because they reach users as the ``kind`` of a fact.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct


class Reason(Struct, frozen=True, eq=False):
    kind: str
    details: Mapping[str, Any]


def because(kind: str, /, **details: Any) -> Reason:
    return Reason(kind, details)


OFFERED = because("offered")
OUT_OF_RANGE = because("out-of-range")
NOT_IN_CHANNEL = because("not-in-channel")
HELD = because("held")
DOWNGRADE = because("downgrade")
NO_EDGE = because("no-edge")
CHANNEL_CLASH = because("channel-clash")
WANTED = because("wanted")
