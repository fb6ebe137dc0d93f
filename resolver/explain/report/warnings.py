"""Warnings about a step: deprecations, and choices that OLM would make differently."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from resolver.common import warnings as w
from resolver.common.warnings import OlmIgnoresPolicy, OlmIgnoresRequirement
from resolver.explain.report.hop_warnings import unseen_losses
from resolver.kube.kinds import cluster_extension
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from variables.model.bundles import Entry
from variables.model.candidates import InChannelOrder
from variables.model.moves import Moves, OneStep
from variables.model.requests import Request
from variables.model.scope import Platform, Scope
from variables.model.upgrade_graph import in_skip_range
from variables.planning.planner import plan_scope
from variables.solving.explained import ExplainedSolution
from variables.solving.rules import Rules
from variables.solving.solution import solve
from variables.sources import platform

_UNKNOWN = Platform()


def about_step(context: Context, explained: ExplainedSolution) -> Iterator[w.AnyWarning]:
    scope = explained.solution.rules.scope
    deprecated = {name for catalog, _ in scope.catalogs for name in catalog.with_deprecations}
    for entry in explained.entries:
        if entry.bundle.package in deprecated:
            yield from deprecations(scope, entry)
        members = explained.members.get(entry, ())
        if not members and scope.namespace is None:
            yield w.ClusterDependency(entry.bundle, package=entry.bundle.package)
        for member in members:
            if isinstance(member, Request) and scope.namespace is None and not member.terminating:
                yield from unseen_losses(scope, member, entry, entry)
            if isinstance(member, Request) and member not in explained.solution.failed:
                yield from _about_request(context, explained, member, entry)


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
    context: Context, explained: ExplainedSolution, request: Request, entry: Entry
) -> Iterator[w.AnyWarning]:
    moves, installed = explained.solution.rules.moves, request.installed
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
    kept = explained.kept.get(request)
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


Breach = OlmIgnoresPolicy | OlmIgnoresRequirement


def in_next_step(context: Context, scope: Scope) -> Iterator[Breach]:
    if _is_left_to_olm(context, scope):
        unaided = solve(Rules.of(OneStep(scope.with_policy(None))), context.settings.deadline)
        yield from _breaches(scope, [scope.installed, list(unaided.entries)])


def in_any_step(context: Context, scope: Scope) -> Iterator[Breach]:
    if _is_left_to_olm(context, scope):
        plans = list(plan_scope(scope.with_policy(None), context.settings.deadline))
        steps = range(max(len(plan.states) for plan in plans))
        states = [[e for p in plans for e in p.states[min(n, len(p.states) - 1)]] for n in steps]
        yield from _breaches(scope, states)


def _is_left_to_olm(context: Context, scope: Scope) -> bool:
    objects = (context.inventory[request.ref] for request in scope.requests)
    unread = (not KINDS[obj.ref.kind].reads_annotations(obj) for obj in objects)
    return scope.policy is not None and scope.namespace is not None and any(unread)


def _breaches(scope: Scope, states: Sequence[Sequence[Entry]]) -> Iterator[Breach]:
    """Only the first bundle of each package that breaks a rule."""
    assert scope.policy and scope.namespace is not None
    bundles, told = [[entry.bundle for entry in state] for state in states], set[str]()
    for before, after in pairwise(bundles):
        for bundle, rule in scope.policy.broken_by([b for b in after if b not in before], before):
            if rule.rule != "require" and bundle.package not in told:
                told.add(bundle.package)
                yield OlmIgnoresPolicy(scope.namespace, bundle, rule, package=bundle.package)
    for bundle in bundles[-1]:
        for needs in scope.policy.requirements(bundle.package):
            if not any(map(needs.matches, bundles[-1])):
                yield OlmIgnoresRequirement(scope.namespace, needs.fact, package=bundle.package)
