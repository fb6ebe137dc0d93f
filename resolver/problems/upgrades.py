"""Operators that run, but cannot be upgraded, or keep the platform from being upgraded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from resolver.explain.outcomes import why_kept
from resolver.explain.phrases import version_of
from resolver.fixes import other_channels, reinstalls
from resolver.fixes.other_channels import Route
from resolver.fixes.proposals import Proposal
from resolver.kube.cluster_version import unfinished_upgrade
from resolver.kube.resources import CLUSTER_VERSION
from resolver.problems.diagnoses import BlocksPlatform, Lift, Stranded
from resolver.problems.survey import Survey
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import packages_named
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Member, Request
from variables.model.scope import Platform
from variables.solving.standing import Standing
from variables.sources.platform import misfits

_MOST_ROUTES = 2


def stranded(survey: Survey) -> Iterator[Stranded]:
    for standing in survey.standings:
        for member, kept in standing.kept.items():
            if kept.code == "Stranded" and isinstance(member, Request) and member.installed:
                why = why_kept(standing.moves, member, member.installed, kept)
                yield Stranded(
                    member.installed.bundle,
                    why,
                    objects=[member.ref],
                    members=[member],
                    remedies=_ways_on(survey, standing, member),
                )


def platform_blockers(survey: Survey) -> Iterator[BlocksPlatform]:
    """OLM judges by its own release, which is the new one early in an upgrade of OpenShift."""
    is_given = survey.context.settings.platform.openshift
    heading = None if is_given else unfinished_upgrade(survey.inventory.all(CLUSTER_VERSION))
    for standing in survey.standings:
        scope = standing.scope
        if not scope.platform.openshift:
            continue
        openshift = heading or scope.platform.openshift
        platform = replace(scope.platform, openshift=openshift)
        for entry in scope.installed:
            if not (limit := blocking_limit(entry.bundle, platform)):
                continue
            members = [member for member in scope.members if member.installed is entry]
            lift, route = _lift(standing, members[0], entry, platform)
            yield BlocksPlatform(
                entry.bundle,
                limit,
                openshift.text,
                heading is not None,
                lift,
                bool(packages_named(entry.bundle.package, scope.catalogs)),
                objects=[*(member.ref for member in members), *entry.objects[:1]],
                members=members,
                remedies=_along(survey, standing, members[0], filter(None, [route])),
            )


def _ways_on(survey: Survey, standing: Standing, request: Request) -> Iterator[Proposal]:
    context, routes = survey.context, other_channels.routes(standing.moves, request)
    yield from islice(_along(survey, standing, request, routes), _MOST_ROUTES)
    leaps = list(reinstalls.reinstall(context, request)) or reinstalls.leap(context, request)
    yield from (proposal for proposal, _ in _upgrading(survey, standing, request, leaps))


def _along(
    survey: Survey, standing: Standing, member: Member, routes: Iterable[Route]
) -> Iterator[Proposal]:
    if isinstance(member, Request):
        proposals = (p for r in routes for p in other_channels.follow(survey.context, member, r))
        for proposal, arrival in _upgrading(survey, standing, member, proposals):
            summary = f"{proposal.summary}, where an edge leads to {version_of(arrival.bundle)}"
            yield proposal._replace(summary=summary)


def _upgrading(
    survey: Survey, standing: Standing, request: Request, proposals: Iterable[Proposal]
) -> Iterator[tuple[Proposal, Entry]]:
    """Those after which the request moves to a higher version."""
    for proposal, after in survey.trials.that_work(proposals, standing.solution.rules, [request]):
        new, old = after.arrival(request.ref), request.installed
        if new and old and request.compare(new.bundle, old.bundle) > 0:
            yield proposal, new


def _lift(
    standing: Standing, member: Member, entry: Installed, platform: Platform
) -> tuple[Lift | None, Route | None]:
    """The nearest in its own channel, else in another that edges lead to, else the lowest."""
    if isinstance(member, Request):
        routes = other_channels.routes(standing.moves, member)
        for route in sorted(routes, key=lambda route: not route.is_followed_by(member)):
            if found := next((e for e in route.reach if _lifts(e.bundle, platform)), None):
                return Lift(found, True, not route.is_followed_by(member)), route
    packages = packages_named(entry.bundle.package, standing.scope.catalogs)
    higher = (e for p in packages for e in p.by_version if e.bundle.rank > entry.bundle.rank)
    lifting = (other for other in higher if _lifts(other.bundle, platform))
    lowest = min(lifting, key=lambda other: other.bundle.rank, default=None)
    return Lift(lowest, False) if lowest else None, None


def _lifts(bundle: Bundle, platform: Platform) -> bool:
    return not blocking_limit(bundle, platform) and not any(misfits(bundle, platform))
