"""Warnings about a step: deprecations, and choices that OLM would make differently."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.kinds import cluster_extension
from resolver.kinds.context import Context
from resolver.kinds.registry import KINDS
from resolver.report.hop_warnings import unseen_losses
from resolver.results import warnings as w
from variables.model.bundles import Entry
from variables.model.candidates import InChannelOrder
from variables.model.moves import Moves
from variables.model.requests import Request
from variables.model.scope import Platform, Scope
from variables.model.upgrade_graph import in_skip_range
from variables.solving.standing import Standing
from variables.sources import platform

_UNKNOWN = Platform()


def about_step(context: Context, standing: Standing) -> Iterator[w.AnyWarning]:
    scope = standing.solution.rules.scope
    deprecated = {name for catalog, _ in scope.catalogs for name in catalog.with_deprecations}
    for entry in standing.entries:
        if entry.bundle.package in deprecated:
            yield from deprecations(scope, entry)
        members = standing.members.get(entry, ())
        if not members and scope.namespace is None:
            yield w.ClusterDependency(entry.bundle, package=entry.bundle.package)
        for member in members:
            if isinstance(member, Request) and scope.namespace is None and not member.terminating:
                yield from unseen_losses(scope, member, entry, entry)
            if isinstance(member, Request) and member not in standing.solution.failed:
                yield from _about_request(context, standing, member, entry)


def deprecations(scope: Scope, entry: Entry) -> Iterator[w.Deprecated]:
    bundle = entry.bundle
    for catalog, _ in scope.catalogs:
        package = catalog.packages.get(bundle.package)
        if package and package.deprecations and catalog.name == entry.catalog:
            for key in (
                ("olm.package", ""),
                ("olm.channel", entry.channel),
                ("olm.bundle", bundle.name),
            ):
                if key in package.deprecations:
                    yield w.Deprecated(*key, package.deprecations[key], package=package.name)


def named_downgrade(request: Request, before: Entry, after: Entry) -> Iterator[w.NamedDowngrade]:
    if not request.force and request.compare(after.bundle, before.bundle) < 0:
        yield w.NamedDowngrade(before.bundle, after.bundle, package=request.package)


def _about_request(
    context: Context, standing: Standing, request: Request, entry: Entry
) -> Iterator[w.AnyWarning]:
    moves, installed = standing.solution.rules.moves, request.installed
    if installed and entry is not installed:
        yield from named_downgrade(request, installed, entry)
        if request.force and not KINDS[request.ref.kind].reads_annotations(
            context.inventory[request.ref]
        ):
            yield w.OlmIgnoresForce(request.ref)
    if request.ref.kind == cluster_extension.RESOURCE.kind and entry is not installed:
        modes = entry.bundle.install_modes
        if modes is not None and "AllNamespaces" not in modes:
            yield w.NeedsAllNamespaces(request.ref, entry.bundle)
    kept = standing.kept.get(request)
    if kept and kept.code == "UpToDate" and kept.entries:
        yield w.SuccessorOutranked(request, entry.bundle, kept.entries[0], package=request.package)
    if isinstance(request.candidates, InChannelOrder):
        channels = moves.offer(request).channels
        if len(channels) > 1:
            defects = filter(None, (channel.defect for channel in channels))
            yield from (w.BrokenChannelPassed(request.ref, defect) for defect in defects)
        may_differ = installed or request.range is not None or moves.scope.platform != _UNKNOWN
        if may_differ and (warning := _unlike_olm(moves, request, entry)):
            yield warning


def _unlike_olm(moves: Moves, request: Request, chosen: Entry) -> w.AnyWarning | None:
    """Where OLM v0 would try another bundle first, because it lacks one of our rules."""
    if request.hold or request.force or moves.scope.successors != "legacy":
        return None
    current, successors = request.installed, moves.connected(request)
    for entry in moves.offer(request).ranked:
        if entry is chosen:
            break
        if current and entry not in successors:
            if in_skip_range(current.bundle, entry):
                return w.OlmWouldGoDown(request.ref, current.bundle, entry.bundle)
        elif not request.admits(entry.bundle):
            return w.OlmIgnoresRange(request.ref, str(request.range), entry.bundle)
        elif any(platform.misfits(entry.bundle, moves.scope.platform)):
            return w.OlmIgnoresPlatform(request.ref, entry.bundle)
    return None
