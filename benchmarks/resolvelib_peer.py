"""resolvelib, which has no virtual provides.

An API that one package provides is a requirement on that package. One that several provide is
an identifier of its own, whose candidates pin their bundle, and which each provider pins.
"""

import time
from functools import cache

import resolvelib

from benchmarks.facts import Facts

CAP_SECONDS = 2.0


class GaveUp(Exception):
    pass


class _Provider(resolvelib.AbstractProvider):
    """A requirement is (identifier, acceptable releases); a candidate is (identifier, release)."""

    def __init__(self, facts):
        self._facts = facts
        self._requirement = cache(self._requirement_for)

    def identify(self, requirement_or_candidate):
        return requirement_or_candidate[0]

    def get_preference(self, identifier, resolutions, candidates, information, backtrack_causes):
        troubled = any(cause.requirement[0] == identifier for cause in backtrack_causes)
        return not troubled, min(
            (len(i.requirement[1]) for i in information[identifier]), default=0
        )

    def find_matches(self, identifier, requirements, incompatibilities):
        wanted = [allowed for _, allowed in requirements[identifier]]
        refused = {release.name for _, release in incompatibilities[identifier]}
        found = wanted[0].values() if wanted else ()
        return [
            (identifier, r)
            for r in found
            if r.name not in refused and all(r.name in w for w in wanted)
        ]

    def is_satisfied_by(self, requirement, candidate):
        return candidate[1].name in requirement[1]

    def get_dependencies(self, candidate):
        identifier, release = candidate
        itself = {release.name: release}
        if identifier != release.package:
            return [(release.package, itself)]
        owned = [(api, itself) for api in release.apis & self._facts.contested]
        return [*map(self._requirement, release.needs), *owned]

    def _requirement_for(self, need):
        found = self._facts.satisfiers(need)
        shared = need[0] == "api" and need[1] in self._facts.contested
        return found[0].package if found and not shared else need[-1], {r.name: r for r in found}


class _Stopwatch(resolvelib.BaseReporter):
    def starting(self):
        self._end = time.process_time() + CAP_SECONDS

    def starting_round(self, index):
        if time.process_time() > self._end:
            raise GaveUp

    def resolving_conflicts(self, causes):
        self.starting_round(0)


class Resolvelib:
    name = "resolvelib"

    def __init__(self, blobs):
        self._facts = Facts(blobs)
        self._provider = _Provider(self._facts)

    def prepare(self, packages):
        wanted = [
            (package, {r.name: r for r in self._facts.offered(package)}) for package in packages
        ]

        def run():
            try:
                return resolvelib.Resolver(self._provider, _Stopwatch()).resolve(
                    wanted, max_rounds=10**9
                )
            except resolvelib.ResolutionImpossible:
                return None
            except (GaveUp, RecursionError):
                return GaveUp

        return run

    def answer(self, result):
        if result is None or result is GaveUp:
            return result
        return list({(release.package, release.name) for _, release in result.mapping.values()})
