"""Operators that run, but cannot be upgraded, or keep the platform from being upgraded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.common.phrases import placed, title, version_of
from resolver.explain.conflicts.outcomes import why_kept
from resolver.explain.fixes import reinstalls
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.cluster_version import unfinished_upgrade
from resolver.kube.objects.resources import CLUSTER_VERSION
from variables.model.bundles import Entry, Installed
from variables.model.candidates import FromCatalogs
from variables.model.catalog import Package, packages_named
from variables.model.moves import Moves
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Member, Request, has_other_package
from variables.model.scope import Platform
from variables.solving.explained import ExplainedSolution
from variables.sources.platform import misfits

_MOST_CHANNELS = 2


@detector()
def stranded(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for explained in inputs.solved_scopes:
        for member, kept in explained.kept.items():
            if kept.code != "Stranded" or not isinstance(member, Request) or not member.installed:
                continue
            if not (member.ref.namespace and has_other_package(member)):  # that is package-changed
                lines = [
                    f"{title(member.installed.bundle)} is stranded: {placed(member.ref)} will "
                    "never upgrade it.",
                    why_kept(explained.moves, member, member.installed, kept),
                ]
                remedies = _ways_on(inputs, member)
                yield Diagnosis(
                    "stranded", lines, [member], (), remedies, "warning", Stops.OPERATOR
                )


@detector()
def platform_blockers(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM judges by its own release, which is the new one early in an upgrade of OpenShift."""
    is_given = inputs.context.settings.platform.openshift
    heading = None if is_given else unfinished_upgrade(inputs.inventory.all(CLUSTER_VERSION))
    for explained in inputs.solved_scopes:
        scope = explained.scope
        if not scope.platform.openshift:
            continue
        openshift = heading or scope.platform.openshift
        platform = replace(scope.platform, openshift=openshift)
        version = f"{'is being upgraded to' if heading else 'has'} {openshift.text}"
        for entry in scope.installed:
            if limit := blocking_limit(entry.bundle, platform):
                members = [member for member in scope.members if member.installed is entry]
                refs = [*(member.ref for member in members), *entry.objects[:1]]
                outlook, channels = _outlook(explained, members[0], entry, platform)
                remedies = _along(inputs, members[0], channels)
                text = f"{placed(refs[0])} runs it; its maxOpenShiftVersion is {limit.text}"
                lines = [
                    f"{title(entry.bundle)} blocks the next minor upgrade of OpenShift.",
                    f"{text}, which is invalid, because {limit.flaw}; that blocks every minor "
                    "upgrade"
                    if limit.flaw
                    else f"{text}, and the cluster {version}",
                    outlook,
                ]
                yield Diagnosis(
                    "blocks-platform", lines, members, refs, remedies, "warning", Stops.OPERATOR
                )


def _ways_on(inputs: DetectorInput, request: Request) -> Iterator[Proposal]:
    context, channels = inputs.context, _upgrade_channels(inputs.rules_of(request).moves, request)
    yield from islice(_along(inputs, request, channels), _MOST_CHANNELS)
    leaps = list(reinstalls.reinstall(context, request)) or reinstalls.leap(context, request)
    yield from (proposal for proposal, _ in _upgrading(inputs, request, leaps))


def _along(
    inputs: DetectorInput, member: Member, channels: Iterable[_UpgradeChannel]
) -> Iterator[Proposal]:
    if isinstance(member, Request):
        proposals = (p for one in channels for p in _follow(inputs.context, member, one))
        for proposal, arrival in _upgrading(inputs, member, proposals):
            move, mark, effects = proposal.summary.partition(";")
            summary = f"{move}, where an edge leads to {version_of(arrival.bundle)}{mark}{effects}"
            yield proposal._replace(summary=summary)


def _upgrading(
    inputs: DetectorInput, request: Request, proposals: Iterable[Proposal]
) -> Iterator[tuple[Proposal, Entry]]:
    """The proposals after which the request moves to a higher version, with that version."""
    for proposal, trial in inputs.proven(proposals, request):
        new, old = trial.arrival(request.ref), request.installed
        if new and old and request.compare(new.bundle, old.bundle) > 0:
            yield proposal, new


def _outlook(
    explained: ExplainedSolution, member: Member, entry: Installed, platform: Platform
) -> tuple[str, list[_UpgradeChannel]]:
    """Name a version that lifts the limit, and return the channel that leads there, if any.

    The nearest in the request's own channel comes first, then one in another, then the lowest.
    """

    def lifts(other: Entry) -> bool:
        return not (blocking_limit(other.bundle, platform) or any(misfits(other.bundle, platform)))

    def named(other: Entry) -> str:
        where = f", in channel {other.channel} of catalog {other.catalog}" if other.channel else ""
        return f"{version_of(other.bundle)} lifts that{where}"

    if isinstance(member, Request):
        channels = _upgrade_channels(explained.moves, member)
        for channel in sorted(channels, key=lambda one: not one.is_followed_by(member)):
            if found := next(filter(lifts, channel.reach), None):
                once = "" if channel.is_followed_by(member) else " once it follows that channel"
                return f"{named(found)}, and edges lead there{once}", [channel]
    if not (packages := packages_named(entry.bundle.package, explained.scope.catalogs)):
        return "its catalog is needed to find a version that lifts that", []
    higher = (e for p in packages for e in p.by_version if e.bundle.rank > entry.bundle.rank)
    if lowest := min(filter(lifts, higher), key=lambda other: other.bundle.rank, default=None):
        return f"{named(lowest)}, but no upgrade leads there", []
    return "no version in the catalogs lifts that", []


class _UpgradeChannel(NamedTuple):
    """A channel of some catalog in which an edge leads on from the installed bundle."""

    package: Package
    name: str
    is_own_catalog: bool
    reach: list[Entry]
    """The higher entries that the edges lead to, the nearest first."""

    def is_followed_by(self, request: Request) -> bool:
        channels = request.candidates.channels
        return self.is_own_catalog and (not channels or self.name in channels)


def _upgrade_channels(moves: Moves, request: Request) -> list[_UpgradeChannel]:
    """Prefer the request's channel name, then its catalog, a default channel, a high version."""
    installed, own = request.installed, request.candidates
    if not installed or not isinstance(own, FromCatalogs):
        return []
    found = []
    for source in moves.scope.catalogs:
        if not (package := source.catalog.packages.get(request.package)):
            continue
        for name in package.channels:
            candidates = replace(own, catalogs=(source,), channels=(name,))
            graph = moves.graph(replace(request, candidates=candidates, fault=None))
            reached = graph.explore([installed])
            if reach := [e for e in reached if request.compare(e.bundle, installed.bundle) > 0]:
                found.append(_UpgradeChannel(package, name, source in own.catalogs, reach))
    found.sort(key=lambda one: max(entry.bundle.rank for entry in one.reach), reverse=True)
    found.sort(key=lambda one: (not one.is_own_catalog, one.name != one.package.default_channel))
    return sorted(found, key=lambda one: one.name not in own.channels)


def _follow(context: Context, request: Request, channel: _UpgradeChannel) -> Iterator[Proposal]:
    """Move the request to the channel, unless it follows that already or cannot be made to."""
    kind, obj, own = KINDS[request.ref.kind], context.inventory[request.ref], request.candidates
    changes: dict[str, Json | None] = {}
    if own.channels and channel.name not in own.channels:
        changes[f"channel {channel.name}"] = kind.set_channel(channel.name)
    if not channel.is_own_catalog:
        name = channel.package.catalog
        changes[f"catalog {name}"] = kind.set_catalog(context, obj, name)
    if changes and all(changes.values()):
        change = reduce(edits.combined, filter(None, changes.values()))
        summary = f"move {name_of(request)} to {' of '.join(changes)}"
        yield Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])
