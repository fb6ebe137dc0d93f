"""Operators that run, but cannot be upgraded, or keep the platform from being upgraded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from resolver.common.phrases import version_of
from resolver.explain.conflicts.outcomes import why_kept
from resolver.explain.fixes import other_channels, reinstalls
from resolver.explain.fixes.other_channels import Route
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnoses import BlocksPlatform, Lift, Stranded
from resolver.kube.objects.cluster_version import unfinished_upgrade
from resolver.kube.objects.resources import CLUSTER_VERSION
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import packages_named
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Member, Request
from variables.model.scope import Platform
from variables.solving.explained import ExplainedSolution
from variables.sources.platform import misfits

_MOST_ROUTES = 2


def stranded(inputs: DetectorInput) -> Iterator[Stranded]:
    for explained in inputs.solved_scopes:
        for member, kept in explained.kept.items():
            if kept.code == "Stranded" and isinstance(member, Request) and member.installed:
                why = why_kept(explained.moves, member, member.installed, kept)
                yield Stranded(
                    member.installed.bundle,
                    why,
                    objects=[member.ref],
                    members=[member],
                    remedies=_ways_on(inputs, explained, member),
                )


def platform_blockers(inputs: DetectorInput) -> Iterator[BlocksPlatform]:
    """OLM judges by its own release, which is the new one early in an upgrade of OpenShift."""
    is_given = inputs.context.settings.platform.openshift
    heading = None if is_given else unfinished_upgrade(inputs.inventory.all(CLUSTER_VERSION))
    for explained in inputs.solved_scopes:
        scope = explained.scope
        if not scope.platform.openshift:
            continue
        openshift = heading or scope.platform.openshift
        platform = replace(scope.platform, openshift=openshift)
        for entry in scope.installed:
            if not (limit := blocking_limit(entry.bundle, platform)):
                continue
            members = [member for member in scope.members if member.installed is entry]
            lift, route = _lift(explained, members[0], entry, platform)
            yield BlocksPlatform(
                entry.bundle,
                limit,
                openshift.text,
                heading is not None,
                lift,
                bool(packages_named(entry.bundle.package, scope.catalogs)),
                objects=[*(member.ref for member in members), *entry.objects[:1]],
                members=members,
                remedies=_along(inputs, explained, members[0], filter(None, [route])),
            )


def _ways_on(
    inputs: DetectorInput, explained: ExplainedSolution, request: Request
) -> Iterator[Proposal]:
    context, routes = inputs.context, other_channels.routes(explained.moves, request)
    yield from islice(_along(inputs, explained, request, routes), _MOST_ROUTES)
    leaps = list(reinstalls.reinstall(context, request)) or reinstalls.leap(context, request)
    yield from (proposal for proposal, _ in _upgrading(inputs, explained, request, leaps))


def _along(
    inputs: DetectorInput, explained: ExplainedSolution, member: Member, routes: Iterable[Route]
) -> Iterator[Proposal]:
    if isinstance(member, Request):
        proposals = (p for r in routes for p in other_channels.follow(inputs.context, member, r))
        for proposal, arrival in _upgrading(inputs, explained, member, proposals):
            summary = f"{proposal.summary}, where an edge leads to {version_of(arrival.bundle)}"
            yield proposal._replace(summary=summary)


def _upgrading(
    inputs: DetectorInput,
    explained: ExplainedSolution,
    request: Request,
    proposals: Iterable[Proposal],
) -> Iterator[tuple[Proposal, Entry]]:
    """Those after which the request moves to a higher version."""
    for proposal, after in inputs.trials.that_work(proposals, explained.solution.rules, [request]):
        new, old = after.arrival(request.ref), request.installed
        if new and old and request.compare(new.bundle, old.bundle) > 0:
            yield proposal, new


def _lift(
    explained: ExplainedSolution, member: Member, entry: Installed, platform: Platform
) -> tuple[Lift | None, Route | None]:
    """The nearest in its own channel, else in another that edges lead to, else the lowest."""
    if isinstance(member, Request):
        routes = other_channels.routes(explained.moves, member)
        for route in sorted(routes, key=lambda route: not route.is_followed_by(member)):
            if found := next((e for e in route.reach if _lifts(e.bundle, platform)), None):
                return Lift(found, True, not route.is_followed_by(member)), route
    packages = packages_named(entry.bundle.package, explained.scope.catalogs)
    higher = (e for p in packages for e in p.by_version if e.bundle.rank > entry.bundle.rank)
    lifting = (other for other in higher if _lifts(other.bundle, platform))
    lowest = min(lifting, key=lambda other: other.bundle.rank, default=None)
    return Lift(lowest, False) if lowest else None, None


def _lifts(bundle: Bundle, platform: Platform) -> bool:
    return not blocking_limit(bundle, platform) and not any(misfits(bundle, platform))
