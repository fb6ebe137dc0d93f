"""Holds: an operator that is failing, migrating or not yet up stays where it is."""

from __future__ import annotations

from collections.abc import Iterator

from constraints.model import Conflict, Constraint
from variables import reasons
from variables.requests import Hold
from variables.sources.offers import Offer


def constraints(hold: Hold | None, offer: Offer) -> Iterator[Constraint]:
    if hold:
        yield Conflict(*(e for e in offer.ranked if not e.installed), reason=reasons.HELD)
