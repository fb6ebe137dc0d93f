"""A catalog as plain facts: for the peers, for making requests, and for checking every answer.

Of the product it uses only the range parser. Compound and CEL constraints are not modelled, so
packages that have or reach one are not requested.
"""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import semver

from resolver import parse_range


class Release(NamedTuple):
    package: str
    name: str
    version: str
    rank: int
    apis: frozenset
    needs: tuple
    """("package", name, range) or ("api", api), or ("other",) for what is not modelled."""


class Facts:
    def __init__(self, blobs):
        self.defaults, self.channels, bundles = {}, defaultdict(dict), defaultdict(list)
        for blob in blobs:
            if blob["schema"] == "olm.package":
                self.defaults[blob["name"]] = blob["defaultChannel"]
            elif blob["schema"] == "olm.channel":
                self.channels[blob["package"]][blob["name"]] = _chain(blob["entries"])
            elif blob["schema"] == "olm.bundle":
                bundles[blob["package"]].append(blob)
        self.releases = {}  # package -> name -> Release, the highest version first
        self.providers = defaultdict(list)
        parse = cache(semver.Version.parse)
        for package, found in bundles.items():
            usable = {name for chain in self.channels[package].values() for name in chain}
            read = [_read(blob) for blob in found if blob["name"] in usable]
            read.sort(key=lambda release: parse(release[1]), reverse=True)
            self.releases[package] = {}
            for rank, (name, version, apis, needs) in enumerate(read):
                release = Release(package, name, version, len(read) - rank, apis, needs)
                self.releases[package][name] = release
                for api in apis:
                    self.providers[api].append(release)
        self.contested = {
            api for api, some in self.providers.items() if len({r.package for r in some}) > 1
        }
        self.satisfiers = cache(self._satisfiers)

    def _satisfiers(self, need):
        if need[0] == "package":
            versions = parse_range(need[2])
            return [
                r for r in self.releases.get(need[1], {}).values() if versions.contains(r.version)
            ]
        return self.providers.get(need[1], []) if need[0] == "api" else []

    def offered(self, package):
        """The default channel, from its head down."""
        chain = self.channels[package].get(self.defaults.get(package), ())
        return [
            self.releases[package][name] for name in chain if name in self.releases.get(package, ())
        ]

    def is_modelled(self, package):
        reached = [package]
        for name in reached:
            needs = {
                need for release in self.releases.get(name, {}).values() for need in release.needs
            }
            if ("other",) in needs:
                return False
            reached += {r.package for need in needs for r in self.satisfiers(need)} - set(reached)
        return bool(self.offered(package))

    def verify(self, requested, answer):
        """``answer`` lists (package, bundle name). Raises AssertionError unless it is valid."""
        chosen = [self.releases[package][name] for package, name in answer]
        by_package = {release.package: release for release in chosen}
        apis = [api for release in chosen for api in release.apis]
        assert len(by_package) == len(chosen), "a package is installed twice"
        assert len(set(apis)) == len(apis), "an API has two providers"
        assert all(by_package.get(package) in self.offered(package) for package in requested), (
            "a request is not met"
        )
        for need in (need for release in chosen for need in release.needs):
            assert any(by_package.get(r.package) is r for r in self.satisfiers(need)), (
                f"{need} is not met"
            )


def _chain(entries):
    replaces = {entry["name"]: entry.get("replaces") for entry in entries}
    skipped = {name for entry in entries for name in entry.get("skips") or ()}
    chain = list(replaces.keys() - replaces.values() - skipped)
    while 0 < len(chain) <= len(entries) and replaces[chain[-1]] in replaces:
        chain.append(replaces[chain[-1]])
    return [name for name in chain if name not in skipped]


def _read(blob):
    version, apis, needs = None, [], []
    for item in blob["properties"]:
        kind, value = item["type"], item["value"]
        if kind == "olm.package":
            version = value["version"]
        elif kind == "olm.gvk":
            apis.append(f"{value['group']}/{value['version']}/{value['kind']}")
        elif kind == "olm.gvk.required":
            needs.append(("api", f"{value['group']}/{value['version']}/{value['kind']}"))
        elif kind == "olm.package.required":
            needs.append(("package", value["packageName"], value["versionRange"]))
        elif kind in ("olm.constraint", "olm.label.required", "olm.deprecated"):
            needs.append(("other",))
    return blob["name"], version, frozenset(apis), tuple(needs)
