"""What OLM v1 chooses for a request: by versions and edges, and by no other rule."""

from __future__ import annotations

from collections.abc import Iterable

from variables.model.bundles import Bundle, Entry
from variables.model.candidates import InVersionOrder
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.model.upgrade_graph import in_skip_range


def v1_finalists(scope: Scope, request: Request) -> list[Entry]:
    """The best entry of each catalog at the top rank. OLM v1 fails unless there is just one."""
    candidates, channels = request.candidates, request.candidates.channels
    if not isinstance(candidates, InVersionOrder) or request.fault:
        return []
    entries = (entry for package in request.packages() for entry in package.by_version)
    listed = [entry for entry in entries if not channels or entry.channel in channels]
    if request.installed and not request.force:
        old = request.installed.bundle
        onward = set(_successors(scope, request, listed, old))
        listed = [e for e in listed if e in onward or not request.compare(e.bundle, old)]
    return candidates.finalists(entry for entry in listed if request.in_range(entry.bundle))


def _successors(
    scope: Scope, request: Request, listed: list[Entry], old: Bundle
) -> Iterable[Entry]:
    """OLM v1 follows a skipRange downwards too."""
    if scope.successors == "legacy":
        return (entry for entry in listed if entry.names(old.name) or in_skip_range(old, entry))
    return request.graph(listed, scope.successors).successors(old)
