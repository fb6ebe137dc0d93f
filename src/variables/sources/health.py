"""Holds: an operator that is failing, migrating or not yet up stays where it is."""

from __future__ import annotations

from collections.abc import Iterator

from constraints.model import Conflict, Constraint
from variables import reasons
from variables.requests import Request
from variables.sources.offers import Offer


def constraints(request: Request, offer: Offer) -> Iterator[Constraint]:
    if request.installed and request.hold:
        yield Conflict(*(e for e in offer.ranked if not e.installed), reason=reasons.HELD)
