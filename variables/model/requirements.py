"""What a bundle can require. Each requirement is a test of one candidate bundle."""

from __future__ import annotations

import json
from typing import Any, Literal

from variables.model.bundles import Api, Bundle, Requirement
from variables.model.facts import BadRequirement, BundleFact, CelMissing
from variables.versions.ranges import parse_range, range_or_none


class NeedsPackage(Requirement, frozen=True):
    """A bundle of this package, with a version in this catalog range."""

    package: str
    range: str

    def matches(self, bundle: Bundle) -> bool:
        if bundle.package != self.package:
            return False
        versions = range_or_none(self.range)
        return versions is not None and versions.contains(bundle.version)

    def target(self) -> str:
        return self.package

    def defect(self) -> BundleFact | None:
        try:
            parse_range(self.range, "catalog")
        except ValueError as error:
            problem = f"the versionRange {self.range!r} for {self.package} does not parse: {error}"
            return BadRequirement(problem)
        return None


class NeedsApi(Requirement, frozen=True):
    """A bundle that provides this API."""

    api: Api

    def matches(self, bundle: Bundle) -> bool:
        return self.api in bundle.apis

    def target(self) -> Api:
        return self.api


class NeedsLabel(Requirement, frozen=True):
    """A bundle with this ``olm.label``."""

    label: str

    def matches(self, bundle: Bundle) -> bool:
        return self.label in bundle.labels


class Compound(Requirement, frozen=True):
    """An ``olm.constraint``. A single bundle has to pass all, any or none of the parts."""

    mode: Literal["all", "any", "not"]
    parts: tuple[Requirement, ...]

    def matches(self, bundle: Bundle) -> bool:
        results = (part.matches(bundle) for part in self.parts)
        return all(results) if self.mode == "all" else any(results) == (self.mode == "any")

    def target(self) -> str | Api | None:
        targets = (part.target() for part in self.parts if self.mode == "all")
        return next(filter(None, targets), None)

    def defect(self) -> BundleFact | None:
        return next(filter(None, (part.defect() for part in self.parts)), None)


class CelRule(Requirement, frozen=True):
    """A bundle whose properties pass this CEL expression."""

    rule: str

    def matches(self, bundle: Bundle) -> bool:
        from variables.model import cel

        return cel.holds(self.rule, _properties(bundle))

    def defect(self) -> BundleFact | None:
        try:
            from variables.model import cel
        except ImportError:
            return CelMissing()
        problem = cel.compile_error(self.rule)
        return BadRequirement(problem) if problem else None


class Unreadable(Requirement, frozen=True):
    """A requirement that is malformed. It rules out its owner, and nothing else."""

    problem: str

    def matches(self, bundle: Bundle) -> bool:
        return False

    def defect(self) -> BundleFact:
        return BadRequirement(self.problem)


def flatten(requirement: Requirement) -> list[Requirement]:
    """The requirement and all its parts, outermost first."""
    found = [requirement]
    for part in found:
        if isinstance(part, Compound):
            found.extend(part.parts)
    return found


def _properties(bundle: Bundle) -> list[dict[str, Any]]:
    """The bundle's OLM properties, as a CEL rule sees them."""
    found: list[tuple[str, Any]] = [("olm.gvk", api._asdict()) for api in bundle.apis]
    if bundle.package:
        identity = {"packageName": bundle.package, "version": str(bundle.version)}
        if bundle.release:
            identity["release"] = bundle.release
        found.append(("olm.package", identity))
    for needs in bundle.requirements:
        if isinstance(needs, NeedsApi):
            found.append(("olm.gvk.required", needs.api._asdict()))
        elif isinstance(needs, NeedsPackage):
            value = {"packageName": needs.package, "versionRange": needs.range}
            found.append(("olm.package.required", value))
    found += (json.loads(text, parse_int=float) for text in bundle.other_properties)
    return [{"type": kind, "value": value} for kind, value in sorted(found, key=lambda p: p[0])]
