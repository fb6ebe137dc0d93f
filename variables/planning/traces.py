"""What the way to an entry leaves behind.

If every way to an entry passes through a release that needs db 1.x, then db is at 1.x or
somewhere that 1.x leads to, for good. The search over steps would find that out too, but one
end state at a time. This finds it for all of them at once, looking at two packages at a time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from constraints.model import Conflict
from variables import paths
from variables.bundles import Entry
from variables.planning.graph import Graph, Reach
from variables.reasons import because
from variables.requests import Request
from variables.sources.dependencies import Dependencies

Entries = frozenset[Entry]
Traces = dict[Entry, list[Conflict]]


def traces(graph: Graph, reach: Reach) -> Traces:
    """For each entry within reach: the entries of other packages that cannot stand beside it."""
    dependencies = Dependencies(graph.scope, whole_channels=True)
    movers = {request.package: request for request in reach}

    def step(entry: Entry) -> Sequence[Entry]:
        request = movers.get(entry.bundle.package)
        if request is None and entry.installed:
            return ()
        return graph.steps(request or graph.follower(entry), entry.bundle)

    @cache
    def onward(entries: Entries) -> Entries:
        return frozenset(paths.explore(entries, step))

    found = defaultdict(list)
    for request, entries in reach.items():
        for package, needs in (
            _needs(entries, dependencies).items() if request.installed or request.start else ()
        ):
            everything = reach[movers[package]] if package in movers else _listed(graph, package)
            for entry, possible in _possible(graph, request, needs, onward).items():
                allowed = needs.get(entry)
                lost = [
                    e for e in everything if e not in possible and (allowed is None or e in allowed)
                ]
                if lost:
                    found[entry].append(
                        Conflict(*lost, reason=because("left-behind", other=package))
                    )
    return found


def _needs(entries: Sequence[Entry], dependencies: Dependencies) -> dict[str, dict[Entry, Entries]]:
    """For each package that alone can satisfy a requirement: what each entry accepts of it."""
    needs: defaultdict[str, dict[Entry, Entries]] = defaultdict(dict)
    for entry in entries:
        for requirement in entry.bundle.requirements:
            candidates = frozenset(dependencies.constraint(requirement, "").mentions())
            packages = {"" if other.slots else other.bundle.package for other in candidates}
            if len(packages) == 1 and (package := packages.pop()) not in ("", entry.bundle.package):
                needs[package][entry] = needs[package].get(entry, candidates) & candidates
    return needs


def _possible(
    graph: Graph,
    request: Request,
    needs: dict[Entry, Entries],
    onward: Callable[[Entries], Entries],
) -> dict[Entry, Entries]:
    """Where the other package can be while the request is at each entry, if not just anywhere."""
    # The present is exempt from the rules, so an installed entry leaves no trace by itself.
    known: dict[Entry, Entries | None] = {}
    pending: list[tuple[Entry, Entries | None]] = [
        (entry, None) for entry in graph.origins(request)
    ]
    for entry, before in pending:
        now = before
        if entry in needs and not entry.installed:
            now = onward(needs[entry] if before is None else needs[entry] & before)
        if entry in known:
            old = known[entry]
            if old is None or (now is not None and now <= old):
                continue
            now = None if now is None else now | old
        known[entry] = now
        pending += ((following, now) for following in graph.steps(request, entry.bundle))
    return {entry: possible for entry, possible in known.items() if possible is not None}


def _listed(graph: Graph, name: str) -> list[Entry]:
    packages = (source.catalog.packages.get(name) for source in graph.scope.sources)
    return [entry for package in packages if package for entry in package.by_version]
