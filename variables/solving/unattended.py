"""What OLM v0 does by itself. It knows no policy, range, force, hold or limit of the platform."""

from __future__ import annotations

from msgspec.structs import replace

from constraints import Deadline
from variables.model.bundles import Entry, Installed
from variables.model.moves import OneStep
from variables.model.requests import Member, Request
from variables.model.scope import Platform, Scope
from variables.solving.rules import Rules
from variables.solving.solution import Solution, solve


class _Unheld(OneStep):
    def hold(self, member: Member) -> None:
        return None


def solution_by_olm(scope: Scope, deadline: Deadline) -> Solution:
    """Its arrivals are the next InstallPlan, if none of the scope's conflicts stops OLM."""
    requests = tuple(map(_plain, scope.requests))
    plain = replace(scope, requests=requests, platform=Platform(), successors="legacy", policy=None)
    return solve(Rules.of(_Unheld(plain)), deadline)


def first_offer(scope: Scope, request: Request, start: Entry) -> Entry | None:
    """The hop that OLM tries first from ``start``, of those that the scope's guards allow."""
    request = replace(_plain(request), installed=Installed(start.bundle))
    edges = request.graph(request.offer().ranked, "legacy")
    successors = (e for e in edges.successors(start.bundle) if e.bundle.name != start.bundle.name)
    return next((e for e in successors if all(g.allows(e.bundle) for g in scope.guards)), None)


def _plain(request: Request) -> Request:
    return Request(
        request.ref,
        request.package,
        request.candidates,
        request.installed,
        fault=request.fault,
        terminating=request.terminating,
    )
