"""Trying a proposal, by solving again with its edits applied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from resolver.common.phrases import join_names, title, version_of
from resolver.common.results import Edit
from resolver.explain.fixes.proposals import Proposal
from resolver.kube.kinds import registry
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.objects.csvs import namespaces_of
from resolver.kube.objects.hazards import Hazards, dropped_versions, operators_elsewhere
from resolver.kube.objects.resources import CATALOG_SOURCE
from resolver.kube.olm_v1.crd_hops import unsafe_for
from resolver.kube.olm_v1.refusals import refusals_for
from variables.model.bundles import Api, Entry, Installed
from variables.model.dropped_crds import DataLoss, dropped_crds, losses, losses_beyond
from variables.model.refs import Ref
from variables.model.requests import Member, Orphan, Request, is_plain
from variables.model.scope import Scope
from variables.model.v1_choice import v1_finalists
from variables.solving.failures import RegionCache
from variables.solving.keep_reasons import ahead_of, by_edges_alone
from variables.solving.rules import Rules
from variables.solving.solution import Solution


class _EditedGroup(NamedTuple):
    scope: Scope
    """The members that no edit touches are the same objects as before."""
    refs: set[Ref]
    """The objects of the group before the edits."""
    is_plain: bool
    """Whether the edits touch only plain members."""


def _edited_group(
    edited: Context, rules: Rules, proposal: Proposal, members: Sequence[Member]
) -> _EditedGroup | None:
    """The members' group after the edits. None if the edits can reach beyond that group."""
    group = rules.groups.around(*members, *filter(None, [proposal.package]))
    refs, inventory = _objects_of(group), edited.inventory
    changed = {inventory.ref_of(edit): edit for edit in proposal.edits}
    for ref, edit in changed.items():
        is_member = inventory.resources[edit.kind] in registry.MEMBER_RESOURCES
        if ref not in refs and not (is_member and edit.op == "create"):
            return None
    old = _read_together(group, members, changed, proposal.package)
    part = inventory.only([*_objects_of(old), *changed], registry.MEMBER_RESOURCES)
    scopes = registry.read(edited.with_inventory(part)).scopes
    if any(_setting(scope) != _setting(rules.scope) for scope in scopes):
        return None
    new = [member for scope in scopes for member in scope.members]
    scope = rules.scope.with_members([*(m for m in group if m not in old), *new])
    return _EditedGroup(scope, refs, all(map(is_plain, [*old, *new])))


def _read_together(
    group: Sequence[Member], members: Sequence[Member], changed: Collection[Ref], package: str
) -> set[Member]:
    """The members that are edited, and those that may claim the same CSVs."""
    if not all(map(is_plain, group)):
        return set(group)
    edited = (m for m in group if any(ref in changed for ref in _objects_of([m])))
    adoptable = (m for m in members if isinstance(m, Orphan))
    packages = {package, *(member.package for member in (*edited, *adoptable))}
    return {member for member in group if member.package in packages}


def _objects_of(members: Iterable[Member]) -> set[Ref]:
    return {ref for m in members for ref in (m.ref, *(m.installed.objects if m.installed else ()))}


def _setting(scope: Scope) -> object:
    return scope.namespace, scope.machine, scope.catalogs, scope.platform


def refs_of(members: Iterable[Member]) -> frozenset[Ref]:
    return frozenset(member.ref for member in members)


class TrialResult:
    """``context`` has the edited objects. The rest covers only the part that was solved again."""

    def __init__(
        self,
        trials: Trials,
        edits: Sequence[Edit],
        context: Context,
        solutions: Sequence[Solution],
        conflicts_before: set[frozenset[Ref]],
    ) -> None:
        self.context = context
        self.conflicts = {refs_of(f.members): f.members for s in solutions for f in s.failures}
        self.conflicts_before = conflicts_before
        self._trials = trials
        self._edits = edits
        self._solutions = solutions

    def conflicts_naming(self, members: Iterable[Member]) -> list[Sequence[Member]]:
        ours = refs_of(members)
        return [found for refs, found in self.conflicts.items() if refs & ours]

    def spares(self, members: Iterable[Member]) -> bool:
        """Whether no conflict names the members, and there are no more conflicts than before."""
        is_no_worse = len(self.conflicts) <= len(self.conflicts_before)
        return is_no_worse and not self.conflicts_naming(members)

    @cached_property
    def preferred(self) -> list[Solution]:
        return [s.with_picks(s.problem().prefer(s.anchors()) or {}) for s in self._solutions]

    def arrival(self, ref: Ref) -> Entry | None:
        """The entry that a request installs or moves to, if any."""
        for solution in self.preferred:
            for request in solution.rules.scope.requests:
                if request.ref == ref and not isinstance(e := solution.chosen(request), Installed):
                    return e
        return None

    def stranded(self, refs: Collection[Ref]) -> Iterator[tuple[Request, Installed, bool]]:
        """The requests that no edge leads on from, each with whether a higher version exists."""
        for solution in self._solutions:
            moves = solution.rules.moves
            for request in solution.rules.scope.requests:
                installed = request.installed
                if request.ref not in refs or not installed or request in solution.failed:
                    continue
                ahead = ahead_of(moves, request, installed)
                code = by_edges_alone(moves, request, installed, ahead).code
                is_foreign = not ahead and installed.bundle.package not in (request.package, "")
                if is_foreign or code in ("Stranded", "DowngradeRefused"):
                    yield request, installed, is_foreign or code == "Stranded"

    def has_new_hazard(self) -> bool:
        """Whether a bundle would now fail in the cluster that was not going to before."""
        hazards = self._trials.hazards
        if not hazards.are_possible:
            return False
        selected = [(one.rules.scope, one.entries) for one in self.preferred]
        edited = (edit.namespace or "" for edit in self._edits)
        return hazards.would_grow(self.context.inventory, selected, edited)

    def proving(self, proposal: Proposal) -> Proposal:
        """The proposal, marked as proven, with the side effects that the trial has shown."""
        summary = proposal.summary + self._fresh_installs(proposal) + self._v1_refusals(proposal)
        if dropped := join_names(map(str, self._unchecked_versions(proposal)), "or"):
            summary += (
                f"; it does not provide {dropped}, and OLM cannot install it if the cluster stores "
                "that version, so first add the CRDs to the input"
            )
        return proposal._replace(summary=summary, proven=not dropped, losses=self.new_losses())

    def requests(self) -> Iterator[tuple[Scope, Request]]:
        """The requests that were solved again, as the edits have left them."""
        return ((s.rules.scope, r) for s in self._solutions for r in s.rules.scope.requests)

    def _v1_refusals(self, proposal: Proposal) -> str:
        """The end of a summary. Edits may clear a conflict, and still leave OLM v1 stuck."""
        edited = {edit.name for edit in proposal.edits}
        for scope, request in self.requests():
            if request.ref.kind == CLUSTER_EXTENSION.kind and request.ref.name in edited:
                for new in v1_finalists(scope, request)[:1]:
                    for refusal in refusals_for(self.context, request, new.bundle):
                        return f"; but OLM v1 then refuses {title(new.bundle)}: {refusal.why}"
                    stays = request.installed and request.installed.bundle.rank == new.bundle.rank
                    for crd in unsafe_for(self.context, request, [] if stays else [new.bundle]):
                        return f"; but OLM v1 then refuses {title(new.bundle)}: it {crd}"
        return ""

    def _unchecked_versions(self, proposal: Proposal) -> list[Api]:
        """The versions that a reinstall drops, of CRDs that are not among the objects."""
        request = proposal.reinstalls
        if not (request and request.installed and (new := self.arrival(request.ref))):
            return []
        dropped = dropped_versions(request.installed.bundle.apis, new.bundle)
        return sorted(api for api in dropped if api.crd not in self.context.inventory.crds)

    def new_losses(self) -> list[DataLoss]:
        """The CRDs that OLM v1 would now delete, and was not going to before."""
        if all(solution.rules.scope.namespace is not None for solution in self._solutions):
            return []
        found = list(_losses_in(self.preferred, None))
        packages = {loss.new.package for loss in found}
        before = {loss.new for loss in _losses_in(self._trials.solutions, packages)}
        return [loss for loss in found if loss.new not in before]

    def _fresh_installs(self, proposal: Proposal) -> str:
        """The end of a summary. An uninstalled package may come back, because another needs it."""
        again = proposal.reinstalls
        back = list(filter(None, [self.arrival(again.ref)])) if again else []
        if gone := {(m.ref.namespace or None, m.package) for m in proposal.removes if m.installed}:
            for solution in self.preferred:
                namespace = solution.rules.scope.namespace
                fresh = (entry for entry in solution.entries if not isinstance(entry, Installed))
                back += (entry for entry in fresh if (namespace, entry.bundle.package) in gone)
        names = join_names(title(entry.bundle) for entry in back)
        text = f"; {names} is then newly installed" if back else ""
        for old in filter(None, (m.installed for m in (again, *proposal.removes) if m)):
            same = (new for new in back if again or new.bundle.package == old.bundle.package)
            text += "".join(left_without_operator(old, new) for new in same)
        return text


def left_without_operator(old: Entry, new: Entry) -> str:
    """The end of a summary. Empty unless installing afresh drops APIs."""
    dropped = join_names(map(str, dropped_crds(old, new)), "or", most=12)
    cause = f"{version_of(new.bundle)} does not provide {dropped}"
    return f"; {cause}, so those objects are left with no operator" if dropped else ""


def _losses_in(
    solutions: Iterable[Solution], packages: Collection[str] | None
) -> Iterator[DataLoss]:
    """The data losses of some packages, or of all if ``packages`` is None."""
    for solution in (s for s in solutions if s.rules.scope.namespace is None):
        scope = solution.rules.scope
        asked = (r for r in scope.requests if packages is None or r.package in packages)
        for request in (r for r in asked if r not in solution.failed):
            if (old := request.installed) and (new := solution.chosen(request)):
                yield from losses(scope, (old, new))
                yield from losses_beyond(scope, request, new)


Solve = Callable[[Context, Scope, RegionCache | None, Collection[Ref]], Solution]
"""Finds the failures of a scope, up to the first that names one of the refs."""


class Trials:
    """The trials of one run. Each reads and solves again only what its edits can reach."""

    def __init__(self, context: Context, solutions: Sequence[Solution], solve: Solve) -> None:
        self.context = context
        self.solutions = solutions
        self._solve = solve
        self._region_caches: dict[Scope, RegionCache] = {}

    def run(
        self,
        proposal: Proposal,
        rules: Rules,
        members: Sequence[Member],
        until: Collection[Ref] = (),
    ) -> TrialResult:
        """``members`` are those that the proposal is for, and ``rules`` those of their scope.

        The search for conflicts stops at the first that names a member in ``until``.
        """
        self.context.settings.deadline.check()
        context = self.context.with_inventory(self.context.inventory.edited(proposal.edits))
        home = rules.scope.namespace
        conflicts = self._conflicts.get(home, set())
        # A plan solves each group apart, so it cannot tell where a new package belongs.
        is_local = not (proposal.package and len(self.solutions) > 1)
        edited = _edited_group(context, rules, proposal, members) if is_local else None
        if edited:
            conflicts = {refs for refs in conflicts if refs <= edited.refs}
            region_cache = self._region_cache_of(rules) if edited.is_plain else None
            solutions = [self._solve(context, edited.scope, region_cache, until)]
        else:
            if home is not None and all(self._stays_within(e, home) for e in proposal.edits):
                scopes = registry.read_namespace(context, home).scopes
            else:
                scopes, conflicts = (
                    registry.read(context).scopes,
                    set().union(*self._conflicts.values()),
                )
            solutions = [self._solve(context, scope, None, until) for scope in scopes]
        return TrialResult(self, proposal.edits, context, solutions, conflicts)

    @cached_property
    def _conflicts(self) -> dict[str | None, set[frozenset[Ref]]]:
        """By namespace, the objects of each conflict."""
        found = defaultdict(set)
        for solution in self.solutions:
            for failure in solution.failures:
                found[solution.rules.scope.namespace].add(refs_of(failure.members))
        return found

    @cached_property
    def hazards(self) -> Hazards:
        inventory = self.context.inventory
        elsewhere = operators_elsewhere(inventory, self.context.invocation.other_csvs)
        return Hazards(inventory, elsewhere, [(s.rules.scope, s.entries) for s in self.solutions])

    def _region_cache_of(self, rules: Rules) -> RegionCache:
        if rules.scope not in self._region_caches:
            self._region_caches[rules.scope] = RegionCache(rules)
        return self._region_caches[rules.scope]

    def _stays_within(self, edit: Edit, namespace: str) -> bool:
        """Whether the edit affects only this namespace. A catalog can affect others too."""
        if edit.kind != CATALOG_SOURCE.kind:
            return edit.namespace == namespace
        is_copy = edit.op == "create" and edit.name in self.context.inventory.by_name(
            CATALOG_SOURCE
        )
        return is_copy and edit.namespace == namespace and namespace not in self._global_namespaces

    @cached_property
    def _global_namespaces(self) -> set[str]:
        """Those whose CatalogSources are visible from another, by the options or as OLM reports."""
        inventory, given = self.context.inventory, self.context.settings.global_namespaces
        seen = ((one.name, one.catalog_places) for one in namespaces_of(inventory, given))
        return {*given, *(place for name, places in seen for place in places if place != name)}
