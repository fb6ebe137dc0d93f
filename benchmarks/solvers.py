"""The product and its peers behind one interface.

Each is built from parsed blobs. ``prepare({package: its default channel})`` returns a function,
which is all that is timed. ``answer`` turns its result into (package, bundle name) pairs, or None.
"""

import json
from functools import cache
from itertools import groupby

import resolver
from benchmarks.facts import Facts


def subscription(package, channel, installed=None):
    spec = {"name": package, "channel": channel, "source": "bench", "sourceNamespace": "olm"}
    return {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "Subscription",
        "metadata": {"name": package, "namespace": "operators"},
        "spec": spec,
        **({"status": {"installedCSV": installed}} if installed else {}),
    }


def installed(bundle, channel):
    """A Subscription, and the CSV that it has installed from this blob."""
    bulky = ("olm.csv.metadata", "olm.bundle.object")
    kept = [p for p in bundle["properties"] if p["type"] not in bulky]
    version = next(p["value"]["version"] for p in kept if p["type"] == "olm.package")
    annotations = {"operatorframework.io/properties": json.dumps({"properties": kept})}
    csv = {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": bundle["name"], "namespace": "operators", "annotations": annotations},
        "spec": {"version": version},
        "status": {"phase": "Succeeded"},
    }
    return [subscription(bundle["package"], channel, bundle["name"]), csv]


class Ours:
    name = "ours"

    def __init__(self, blobs):
        self.catalog = resolver.load_catalog(blobs, name="bench")

    def prepare(self, wanted):
        objects = [subscription(package, channel) for package, channel in wanted.items()]
        return lambda: resolver.resolve([self.catalog], objects)

    def answer(self, result):
        return [(s.package, s.bundle) for s in result.selections] if result.resolved else None


class Libsolv:
    """Integer ranks for versions, and a conflict only for an API that several packages provide."""

    name = "libsolv"

    def __init__(self, blobs):
        import solv

        self._solv, self._facts = solv, Facts(blobs)
        self._pool = pool = solv.Pool()
        self._names = {}
        repo, dep, need = pool.add_repo("bench"), cache(pool.Dep), cache(self._need)
        required = {
            n[1]
            for found in self._facts.releases.values()
            for r in found.values()
            for n in r.needs
            if n[0] == "api"
        }
        for package, releases in self._facts.releases.items():
            offered = {release.name for release in self._facts.offered(package)}
            for release in releases.values():
                solvable = repo.add_solvable()
                solvable.name, solvable.evr, solvable.arch = package, str(release.rank), "noarch"
                self._names[solvable.id] = (package, release.name)
                add = solvable.add_deparray
                add(solv.SOLVABLE_PROVIDES, dep(package).Rel(solv.REL_EQ, dep(str(release.rank))))
                if release.name in offered:
                    add(solv.SOLVABLE_PROVIDES, dep(f"channel:{package}"))
                for api in release.apis:
                    if api in required or api in self._facts.contested:
                        add(solv.SOLVABLE_PROVIDES, dep(api))
                    if api in self._facts.contested:
                        add(solv.SOLVABLE_CONFLICTS, dep(api))
                for one in release.needs:
                    add(solv.SOLVABLE_REQUIRES, need(one))
        repo.internalize()
        pool.createwhatprovides()

    def _need(self, need):
        solv, dep = self._solv, self._pool.Dep
        if need[0] == "api":
            return dep(need[1])
        ranks = sorted(release.rank for release in self._facts.satisfiers(need))
        either = None
        for _, run in groupby(enumerate(ranks), lambda pair: pair[1] - pair[0]):
            span = [str(rank) for _, rank in run]
            low = dep(need[1]).Rel(solv.REL_GT | solv.REL_EQ, dep(span[0]))
            both = low.Rel(
                solv.REL_WITH, dep(need[1]).Rel(solv.REL_LT | solv.REL_EQ, dep(span[-1]))
            )
            either = both if either is None else either.Rel(solv.REL_OR, both)
        return either or dep("nothing provides this")

    def prepare(self, packages):
        pool, how = (
            self._pool,
            self._solv.Job.SOLVER_INSTALL | self._solv.Job.SOLVER_SOLVABLE_PROVIDES,
        )
        jobs = [pool.Job(how, pool.str2id(f"channel:{package}")) for package in packages]

        def run():
            solver = pool.Solver()
            return None if solver.solve(jobs) else solver.transaction().newsolvables()

        return run

    def answer(self, result):
        return result and [self._names[solvable.id] for solvable in result]
