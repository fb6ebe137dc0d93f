"""Small random catalogs, and OLM's rules for them written out plainly, as an oracle."""

from dataclasses import dataclass, field

import resolver
from scenario import bundle, needs, needs_api, provides


@dataclass(eq=False)
class Release:
    package: str
    minor: int
    apis: list
    wants: list
    """(package, lowest minor, highest minor), or an API's name."""
    replaces: int | None = None
    skips: list = field(default_factory=list)
    skips_from: int | None = None

    @property
    def version(self):
        return f"1.{self.minor}.0"

    @property
    def name(self):
        return f"{self.package}.v{self.version}"

    @property
    def properties(self):
        required = (
            needs_api(w) if isinstance(w, str) else needs(w[0], f">=1.{w[1]}.0 <=1.{w[2]}.0")
            for w in self.wants
        )
        return [*map(provides, self.apis), *required]

    def meets(self, want):
        return (
            want in self.apis
            if isinstance(want, str)
            else self.package == want[0] and want[1] <= self.minor <= want[2]
        )

    def succeeds(self, old):
        in_range = self.skips_from is not None and self.skips_from <= old.minor < self.minor
        return in_range or old.minor == self.replaces or old.minor in self.skips


class World:
    """Packages with one channel each, whose head is the last release."""

    def __init__(self, rng, packages="abcd", most=4, tangle=0.35, skips=0.15):
        self.releases = {}
        for name in packages:
            others, count = [p for p in packages if p != name], rng.randint(1, most)
            self.releases[name] = found = []
            for minor in range(count):
                wants = []
                while rng.random() < tangle:
                    low = max(0, minor + rng.randint(-2, 0))
                    wants.append(
                        rng.choice("XY")
                        if rng.random() < 0.3
                        else (rng.choice(others), low, low + rng.randint(0, 2))
                    )
                apis = [api for api in "XY" if rng.random() < tangle / 2]
                found.append(Release(name, minor, apis, wants, minor - 1 if minor else None))
                if minor > 1 and rng.random() < skips:
                    found[-1].replaces, found[-1].skips = minor - 2, [minor - 1]
                if minor > 1 and rng.random() < 0.3:
                    found[-1].skips_from = rng.randrange(minor - 1)
        self.by_name = {r.name: r for found in self.releases.values() for r in found}

    def chain(self, package):
        """What OLM v0 can install, best first."""
        found = self.releases[package]
        walked = [found[-1]]
        while walked[-1].replaces is not None:
            walked.append(found[walked[-1].replaces])
        return [r for r in walked if not any(r.minor in other.skips for other in found)]

    def blobs(self):
        for name, found in self.releases.items():
            yield {"schema": "olm.package", "name": name, "defaultChannel": "stable"}
            yield {
                "schema": "olm.channel",
                "package": name,
                "name": "stable",
                "entries": [_entry(r) for r in found],
            }
            yield from (bundle(name, r.version, *r.properties) for r in found)


class Policy:
    """Random rules of a caller, both as the product takes them and written out plainly."""

    def __init__(self, rng, world):
        every, names = list(world.by_name.values()), list(world.releases)
        self.forbidden = {release for release in every if rng.random() < 0.12}
        self.avoided = {release for release in every if rng.random() < 0.25}
        self.exclusive = set(rng.sample(names, 2)) if rng.random() < 0.3 else set()
        self.rules = [
            resolver.Forbid(lambda b: world.by_name[b.name] in self.forbidden, because="forbid"),
            resolver.Avoid(lambda b: world.by_name[b.name] in self.avoided, because="avoid"),
            resolver.Exclusive(*self.exclusive, because="exclusive"),
        ]
        self.required = {}
        if rng.random() < 0.5:
            (package, other), high = rng.sample(names, 2), rng.randint(0, 4)
            self.required = {package: [(other, 0, high)]}
            self.rules.append(resolver.Require(package, other, f"<=1.{high}.0", because="require"))

    def wants(self, release):
        return [*release.wants, *self.required.get(release.package, ())]

    def ranked(self, releases):
        allowed = (release for release in releases if release not in self.forbidden)
        return sorted(allowed, key=self.avoided.__contains__)

    def admits(self, state):
        wants = (want for release in state for want in self.wants(release))
        met = all(any(other.meets(want) for other in state) for want in wants)
        return met and consistent(state) and sum(r.package in self.exclusive for r in state) < 2


class NoPolicy(Policy):
    def __init__(self, rng, world):
        self.rules, self.required = [], {}
        self.forbidden = self.avoided = self.exclusive = frozenset()


def consistent(state):
    apis = [api for release in state for api in release.apis]
    met = all(
        any(other.meets(want) for other in state) for release in state for want in release.wants
    )
    return met and len(apis) == len(set(apis))


def _entry(release):
    entry = {
        "name": release.name,
        "skips": [f"{release.package}.v1.{minor}.0" for minor in release.skips],
    }
    if release.replaces is not None:
        entry["replaces"] = f"{release.package}.v1.{release.replaces}.0"
    if release.skips_from is not None:
        entry["skipRange"] = f">=1.{release.skips_from}.0 <{release.version}"
    return entry
