"""A bundle that is malformed, forbidden or vetoed cannot be selected."""

from __future__ import annotations

from collections.abc import Iterable

from constraints import Constraint, Prohibited
from variables.model.bundles import Entry, Given
from variables.model.facts import BundleFact
from variables.sources.source import Source


class BadBundle(BundleFact, frozen=True, tag="bad-bundle"):
    problem: str


class Forbidden(BundleFact, frozen=True, tag="forbidden"):
    """The bundle has the property ``olm.deprecated``."""


class Defects(Source):
    def setting(self, has_requirements: bool) -> bool:
        return self.scope.namespace is None

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        bundle, found = entry.bundle, []
        if bundle.defect:
            found.append(Prohibited(reason=BadBundle(bundle.defect)))
        if bundle.forbidden and self.scope.namespace is not None:  # OLM v1 ignores the property
            found.append(Prohibited(reason=Forbidden()))
        if isinstance(entry, Given) and entry.veto:
            found.append(Prohibited(reason=entry.veto))
        return found
