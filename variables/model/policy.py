"""The rules that a caller adds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Literal

from variables.model.bundles import Bundle, Entry, Installed, Requirement
from variables.model.facts import BundleFact
from variables.versions.ranges import Range, has_higher, parse_range, range_or_none

BundleTest = Callable[[Bundle], object]


@dataclass(frozen=True)
class TestOfPackages:
    """A test with the ``patterns`` of package names that it uses, so that a typo is reported."""

    test: BundleTest
    patterns: tuple[str, ...]

    def __call__(self, bundle: Bundle) -> object:
        return self.test(bundle)


@dataclass(frozen=True, eq=False)
class _PolicyRule:
    _: KW_ONLY
    because: str

    def __post_init__(self) -> None:
        if not isinstance(self.because, str):
            raise TypeError("because must be text: the words that explain the rule")


@dataclass(frozen=True, eq=False)
class _Tested(_PolicyRule):
    test: BundleTest

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.test):
            raise TypeError("test must be a function of a Bundle")


class Forbid(_Tested):
    """No bundle for which ``test(bundle)`` holds is installed or upgraded to. It may stay."""


class Avoid(_Tested):
    """Bundles for which ``test(bundle)`` holds come last among new candidates."""


@dataclass(frozen=True, eq=False, init=False)
class Exclusive(_PolicyRule):
    """At most one of these packages is in a scope."""

    packages: tuple[str, ...]

    def __init__(self, *packages: str, because: str) -> None:
        super().__init__(because=because)
        if not all(isinstance(package, str) for package in packages):
            raise TypeError("each package must be a name; unpack a list of them with *")
        object.__setattr__(self, "packages", tuple(sorted(set(packages))))


@dataclass(frozen=True, eq=False)
class Require(_PolicyRule):
    """Wherever ``package`` is selected, so is ``other``, within ``range`` if one is given.

    A range that does not parse raises ValueError.
    """

    package: str
    other: str
    range: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range:
            _range(self.range)


@dataclass(frozen=True, eq=False)
class Target(_PolicyRule):
    """Wherever ``package`` is requested, plans end within ``range``.

    The range is in the dialect of a request's own. One that does not parse raises ValueError.
    """

    package: str
    range: str

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.package, str) and isinstance(self.range, str)):
            raise TypeError("package and range must be text")
        parse_range(self.range, "request")

    def contains(self, bundle: Bundle) -> bool:
        return parse_range(self.range, "request").contains(bundle.version)

    def lies_ahead_of(self, bundle: Bundle) -> bool:
        """Whether the bundle is outside the range, and the range has a higher version."""
        return not self.contains(bundle) and has_higher(self.range, bundle.version)

    @property
    def fact(self) -> ByPolicy:
        return ByPolicy("target", self.because, (self.package,), self.range)


AnyRule = Forbid | Avoid | Exclusive | Require | Target


class ByPolicy(BundleFact, frozen=True, tag="policy"):
    rule: Literal["forbid", "exclusive", "require", "target"]
    because: str
    packages: tuple[str, ...] = ()
    """The packages that exclude one another, or the one that is required or has a target."""
    range: str = ""


class RequiredByPolicy(Requirement, frozen=True):
    package: str
    range: str
    because: str

    def matches(self, bundle: Bundle) -> bool:
        is_in_range = not self.range or _range(self.range).contains(bundle.version)
        return bundle.package == self.package and is_in_range

    def target(self) -> str:
        return self.package

    @property
    def fact(self) -> ByPolicy:
        return ByPolicy("require", self.because, (self.package,), self.range)


class Policy:
    """The rules of one run. Each test is asked once about a bundle."""

    def __init__(self, rules: Iterable[AnyRule]) -> None:
        self.rules = tuple(rules)
        for rule in self.rules:
            if not isinstance(rule, AnyRule):
                raise TypeError(f"{rule!r} is none of Forbid, Exclusive, Require, Avoid and Target")
        self.avoids = any(isinstance(rule, Avoid) for rule in self.rules)
        self.forbidding = cache(self._forbidding)
        self.avoiding = cache(self._avoiding)
        self.exclusions = cache(self._exclusions)
        self.requirements = cache(self._requirements)

    @property
    def required(self) -> list[str]:
        return [rule.other for rule in self.rules if isinstance(rule, Require)]

    def targets(self, package: str) -> tuple[Target, ...]:
        return tuple(r for r in self.rules if isinstance(r, Target) and r.package == package)

    def without_targets(self) -> list[AnyRule]:
        return [rule for rule in self.rules if not isinstance(rule, Target)]

    def patterns(self) -> Iterator[tuple[str, str]]:
        """Each name or glob of a package that a rule is known to have, with the rule's reason."""
        for rule in self.rules:
            if isinstance(rule, Exclusive):
                names = rule.packages
            elif isinstance(rule, Require):
                names = (rule.package, rule.other)
            elif isinstance(rule, Target):
                names = (rule.package,)
            else:
                names = rule.test.patterns if isinstance(rule.test, TestOfPackages) else ()
            yield from ((name, rule.because) for name in names)

    def reordered(self, ranked: Sequence[Entry]) -> Sequence[Entry]:
        """Avoided entries go behind the other new entries, but never behind an installed one."""
        if not self.avoids:
            return ranked
        found: list[Entry] = []
        avoided: list[Entry] = []
        for entry in ranked:
            if isinstance(entry, Installed):
                found, avoided = [*found, *avoided, entry], []
            else:
                (found if self.avoiding(entry.bundle) is None else avoided).append(entry)
        return found + avoided

    def broken_by(
        self, new: Sequence[Bundle], installed: Sequence[Bundle]
    ) -> Iterator[tuple[Bundle, ByPolicy]]:
        """The rules that installing these bundles would break."""
        replaced = {bundle.package for bundle in new}
        after = [*new, *(bundle for bundle in installed if bundle.package not in replaced)]
        for bundle in new:
            yield from ((bundle, fact) for fact in self.forbidding(bundle))
            for rule in self.exclusions(bundle.package):
                if len({other.package for other in after} & set(rule.packages)) > 1:
                    yield bundle, fact_of(rule)
        for bundle in after:
            for needs in self.requirements(bundle.package):
                is_touched = bundle in new or needs.package in replaced
                if is_touched and not any(map(needs.matches, after)):
                    yield bundle, needs.fact

    def _forbidding(self, bundle: Bundle) -> list[ByPolicy]:
        rules = (rule for rule in self.rules if isinstance(rule, Forbid))
        return [ByPolicy("forbid", rule.because) for rule in rules if rule.test(bundle)]

    def _avoiding(self, bundle: Bundle) -> str | None:
        """The reason of the first rule that avoids the bundle, if any does."""
        for rule in self.rules:
            if isinstance(rule, Avoid) and rule.test(bundle):
                return rule.because
        return None

    def _exclusions(self, package: str) -> list[Exclusive]:
        return [r for r in self.rules if isinstance(r, Exclusive) and package in r.packages]

    def _requirements(self, package: str) -> tuple[RequiredByPolicy, ...]:
        rules = (r for r in self.rules if isinstance(r, Require) and r.package == package)
        return tuple(RequiredByPolicy(rule.other, rule.range or "", rule.because) for rule in rules)


def fact_of(rule: Exclusive) -> ByPolicy:
    return ByPolicy("exclusive", rule.because, rule.packages)


def _range(text: str) -> Range:
    """Parse a range in the catalog dialect, or else in the request dialect."""
    return range_or_none(text) or parse_range(text, "request")
