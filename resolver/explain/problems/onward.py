"""The way on for an operator that runs: to which version, and through which channel."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.common.phrases import placed, version_of
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.listings import identified
from variables.model import paths
from variables.model.bundles import Bundle, Entry, Guard, Installed
from variables.model.candidates import FromCatalogs
from variables.model.catalog import Package, packages_named
from variables.model.moves import Moves
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Platform, Scope
from variables.model.upgrade_graph import UpgradeGraph
from variables.solving.explained import ExplainedSolution
from variables.sources.platform import misfits


class Running(NamedTuple):
    """An installed operator, with the requests or the unclaimed CSV that stand for it."""

    explained: ExplainedSolution
    entry: Installed
    members: list[Member]
    bundle: Bundle
    """The entry's, with what its name adds."""

    @property
    def member(self) -> Member:
        return self.members[0]

    @property
    def refs(self) -> list[Ref]:
        return [*(member.ref for member in self.members), *self.entry.objects[:1]]

    @property
    def runs_it(self) -> str:
        return f"{placed(self.member.ref)} runs it"


def running(inputs: DetectorInput) -> Iterator[Running]:
    for explained in inputs.solved_scopes:
        members: defaultdict[Installed, list[Member]] = defaultdict(list)
        for member in explained.scope.members:
            if member.installed and not isinstance(member.installed, Guard):
                members[member.installed].append(member)
        for entry, own in members.items():
            yield Running(
                explained, entry, own, identified(inputs.context.catalogs.all, entry.bundle)
            )


class Wanted(NamedTuple):
    """The versions that do not have some problem."""

    test: Callable[[Bundle], bool]
    phrase: str
    """What is said of one, such as "unblocks OpenShift"."""
    names_lower: bool = False
    """Whether a lower version is worth naming if there is no higher one."""


def along(
    inputs: DetectorInput, request: Request, channels: Iterable[UpgradeChannel]
) -> Iterator[Proposal]:
    proposals = (p for one in channels for p in _follow(inputs.context, request, one))
    for proposal, arrival in upgrading(inputs, request, proposals):
        move, mark, effects = proposal.summary.partition(";")
        summary = f"{move}, where an edge leads to {version_of(arrival.bundle)}{mark}{effects}"
        yield proposal._replace(summary=summary)


def upgrading(
    inputs: DetectorInput, request: Request, proposals: Iterable[Proposal]
) -> Iterator[tuple[Proposal, Entry]]:
    """The proposals after which the request moves to a higher version, with that version."""
    for proposal, trial in inputs.proven(proposals, request):
        new, old = trial.arrival(request.ref), request.installed
        if new and old and request.compare(new.bundle, old.bundle) > 0:
            yield proposal, new


def outlook(
    inputs: DetectorInput, one: Running, platform: Platform, wanted: Wanted
) -> tuple[str, Iterable[Proposal]]:
    """Name the nearest version that is wanted, with the remedies that lead there.

    One in the request's own channel comes first, then one in another, then one out of reach.
    """
    member, scope, bundle = one.member, one.explained.scope, one.bundle

    def good(entries: Iterable[Entry]) -> list[Entry]:
        found = (e for e in entries if wanted.test(e.bundle) and is_permitted(scope, e))
        fitting = (e for e in found if not any(misfits(e.bundle, platform)))
        return sorted(fitting, key=lambda entry: entry.bundle.rank)

    def named(other: Entry) -> str:
        where = f", in channel {other.channel} of catalog {other.catalog}" if other.channel else ""
        return f"{version_of(other.bundle)} {wanted.phrase}{where}"

    if isinstance(member, Request):
        if given := good(e for e in member.candidates.given if e.bundle.rank > bundle.rank):
            return named(given[0]), []
        channels = upgrade_channels(one.explained.moves, member)
        for channel in sorted(channels, key=lambda one: not one.is_followed_by(member)):
            if found := good(channel.reach):
                nearest = next((e for e in found if member.in_range(e.bundle)), found[0])
                needs = ["it follows that channel"] * (not channel.is_followed_by(member))
                remedies = along(inputs, member, [channel])
                if not member.in_range(nearest.bundle):
                    needs.append(f"its range {member.range} allows that")
                    pin = inputs.pin_to_first(member, [nearest.bundle], f", which {wanted.phrase}")
                    remedies = chain(pin, remedies)
                once = f" once {' and '.join(needs)}" if needs else ""
                return f"{named(nearest)}, and upgrades lead there{once}", remedies
    if not (packages := packages_named(bundle.package, scope.catalogs)):
        return f"its catalog is needed to find a version that {wanted.phrase}", []
    others = good(entry for package in packages for entry in package.by_version)
    if higher := [entry for entry in others if entry.bundle.rank > bundle.rank]:
        allowed = " that the policy allows" if scope.policy else ""
        return f"{named(higher[0])}, but no upgrade{allowed} leads there", []
    if others and wanted.names_lower:
        return f"{named(others[-1])}, but that is a downgrade", []
    return f"no {'later ' * bool(others)}version in the catalogs {wanted.phrase}", []


def is_permitted(scope: Scope, entry: Entry) -> bool:
    return not (scope.policy and scope.policy.forbidding(entry.bundle))


class UpgradeChannel(NamedTuple):
    """A channel of some catalog in which an edge leads on from the installed bundle."""

    package: Package
    name: str
    is_own_catalog: bool
    reach: list[Entry]
    """The higher entries that the edges lead to, the nearest first."""

    def is_followed_by(self, request: Request) -> bool:
        channels = request.candidates.channels
        return self.is_own_catalog and (not channels or self.name in channels)


def upgrade_channels(moves: Moves, request: Request) -> list[UpgradeChannel]:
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
            start: Entry = installed
            reached = paths.explore([start], partial(_permitted_successors, moves.scope, graph))
            if reach := [e for e in reached if request.compare(e.bundle, installed.bundle) > 0]:
                found.append(UpgradeChannel(package, name, source in own.catalogs, reach))
    found.sort(key=lambda one: max(entry.bundle.rank for entry in one.reach), reverse=True)
    found.sort(key=lambda one: (not one.is_own_catalog, one.name != one.package.default_channel))
    return sorted(found, key=lambda one: one.name not in own.channels)


def _permitted_successors(scope: Scope, graph: UpgradeGraph, entry: Entry) -> Iterator[Entry]:
    return (one for one in graph.successors(entry.bundle) if is_permitted(scope, one))


def _follow(context: Context, request: Request, channel: UpgradeChannel) -> Iterator[Proposal]:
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
