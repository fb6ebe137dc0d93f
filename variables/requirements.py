"""What a bundle can require. Each requirement is a test of one candidate bundle."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from constraints.model import Dependency
from variables.bundles import Api, Bundle, Entry
from variables.ranges import parse_range, range_or_none
from variables.reasons import Reason, because


class Requirement(Struct, frozen=True, cache_hash=True, kw_only=True):
    failure_message: str = ""

    def matches(self, bundle: Bundle) -> bool:
        raise NotImplementedError

    def target(self) -> str | Api | None:
        """The package or API that every match has, if there is one. It narrows the search."""
        return None

    def among(self, candidates: Iterable[Entry]) -> Dependency:
        return Dependency(*candidates, reason=because("requires", requirement=self))

    def defect(self) -> Reason | None:
        """Why the test cannot be applied, if it cannot."""
        return None


class NeedsPackage(Requirement, frozen=True):
    package: str
    range: str

    def matches(self, bundle: Bundle) -> bool:
        if bundle.package != self.package:
            return False
        versions = range_or_none(self.range)
        return versions is not None and versions.contains(bundle.version)

    def target(self) -> str:
        return self.package

    def defect(self) -> Reason | None:
        try:
            parse_range(self.range, "catalog")
        except ValueError as error:
            problem = f"the versionRange {self.range!r} for {self.package} does not parse: {error}"
            return because("bad-requirement", problem=problem)
        return None


class NeedsApi(Requirement, frozen=True):
    api: Api

    def matches(self, bundle: Bundle) -> bool:
        return self.api in bundle.apis

    def target(self) -> Api:
        return self.api


class NeedsLabel(Requirement, frozen=True):
    label: str

    def matches(self, bundle: Bundle) -> bool:
        return self.label in bundle.labels


class Compound(Requirement, frozen=True):
    """An ``olm.constraint``. One and the same bundle has to pass all, any or none of the parts."""

    mode: Literal["all", "any", "not"]
    parts: tuple[Requirement, ...]

    def matches(self, bundle: Bundle) -> bool:
        results = (part.matches(bundle) for part in self.parts)
        return all(results) if self.mode == "all" else any(results) == (self.mode == "any")

    def target(self) -> str | Api | None:
        targets = (part.target() for part in self.parts if self.mode == "all")
        return next(filter(None, targets), None)

    def defect(self) -> Reason | None:
        return next(filter(None, (part.defect() for part in self.parts)), None)


class CelRule(Requirement, frozen=True):
    rule: str

    def matches(self, bundle: Bundle) -> bool:
        from variables import cel

        return cel.holds(self.rule, bundle)

    def defect(self) -> Reason | None:
        try:
            from variables import cel
        except ImportError:
            return because("cel-missing")
        problem = cel.compile_error(self.rule)
        return because("bad-requirement", problem=problem) if problem else None


class Unreadable(Requirement, frozen=True):
    """A requirement that is malformed. It rules out its owner, and nothing else."""

    problem: str

    def matches(self, bundle: Bundle) -> bool:
        return False

    def defect(self) -> Reason:
        return because("bad-requirement", problem=self.problem)


def flatten(requirement: Requirement) -> list[Requirement]:
    """The requirement and all its parts, outermost first."""
    found = [requirement]
    for part in found:
        if isinstance(part, Compound):
            found.extend(part.parts)
    return found
