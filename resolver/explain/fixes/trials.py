"""Trying a proposal, by solving again with its edits applied."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from resolver.common.phrases import join_names, title, version_of
from resolver.explain.fixes.proposals import Proposal
from resolver.kube.kinds import registry
from resolver.kube.kinds.context import Context
from resolver.kube.objects.crds import crds_in
from resolver.kube.objects.hazards import Elsewhere, Hazards, operators_elsewhere
from resolver.kube.objects.resources import CATALOG_SOURCE
from variables.model.bundles import Api, Entry, Installed
from variables.model.dropped_crds import DataLoss, dropped_crds, losses, losses_beyond
from variables.model.refs import Ref
from variables.model.requests import Member, Orphan, Request, is_plain
from variables.model.scope import Scope
from variables.solving.failures import RegionCache
from variables.solving.keep_reasons import ahead_of, by_edges_alone
from variables.solving.rules import Rules
from variables.solving.solution import Solution


class EditedGroup(NamedTuple):
    scope: Scope
    """The members that no edit touches are the same objects as before."""
    refs: set[Ref]
    """The objects of the group before the edits."""
    is_plain: bool
    """Whether it differs only in plain members."""


def edited_group(
    edited: Context, rules: Rules, proposal: Proposal, members: Sequence[Member]
) -> EditedGroup | None:
    """None if the edits can reach beyond the group of the members."""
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
    return EditedGroup(scope, refs, all(map(is_plain, [*old, *new])))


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


Endangered = set[tuple[str | None, str]]
"""The namespace and name of each bundle that has a hazard."""


def refs_of(members: Iterable[Member]) -> frozenset[Ref]:
    return frozenset(member.ref for member in members)


def _selected(solutions: Iterable[Solution]) -> Iterator[tuple[Scope, Iterable[Entry]]]:
    return ((solution.rules.scope, solution.entries) for solution in solutions)


def endangered(hazards: Hazards, solutions: Iterable[Solution]) -> Endangered:
    entries = ((s.rules.scope.namespace, entry) for s in solutions for entry in s.entries)
    return {(place, e.bundle.name) for place, e in entries if any(hazards.of(place, e))}


class Before(NamedTuple):
    solutions: Sequence[Solution]
    conflicts: Collection[frozenset[Ref]]
    """Those in the part that is solved again."""
    endangered: Endangered


class TrialResult:
    """``context`` has the edited objects, and ``solutions`` the part that was solved again.

    ``elsewhere`` is None if no hazard is possible.
    """

    def __init__(
        self,
        context: Context,
        elsewhere: Elsewhere | None,
        before: Before,
        solutions: Sequence[Solution],
    ) -> None:
        self.context = context
        self.before = before
        self.conflicts = {refs_of(f.members): f.members for s in solutions for f in s.failures}
        self._elsewhere = elsewhere
        self._solutions = solutions

    def conflicts_naming(self, members: Iterable[Member]) -> list[Sequence[Member]]:
        ours = refs_of(members)
        return [found for refs, found in self.conflicts.items() if refs & ours]

    def spares(self, members: Iterable[Member]) -> bool:
        """Whether no conflict names the members, and there are no more conflicts than before."""
        is_no_worse = len(self.conflicts) <= len(self.before.conflicts)
        return is_no_worse and not self.conflicts_naming(members)

    @cached_property
    def preferred(self) -> list[Solution]:
        return [s.with_picks(s.problem().prefer(s.anchors()) or {}) for s in self._solutions]

    def arrival(self, ref: Ref) -> Entry | None:
        """What that request installs or moves to, if anything."""
        for solution in self.preferred:
            for request in solution.rules.scope.requests:
                if request.ref == ref and not isinstance(e := solution.chosen(request), Installed):
                    return e
        return None

    def stranded(self, refs: Collection[Ref]) -> Iterator[tuple[Request, bool]]:
        """Those that no edge leads on from, each with whether a higher version exists."""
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
                    yield request, is_foreign or code == "Stranded"

    def has_new_hazard(self) -> bool:
        """Whether a bundle would now fail in the cluster that was not going to before."""
        if self._elsewhere is None:
            return False
        solved = {solution.rules.scope.namespace for solution in self._solutions}
        others = [s for s in self.before.solutions if s.rules.scope.namespace not in solved]
        solutions = [*self.preferred, *others]
        hazards = Hazards(self.context.inventory, self._elsewhere, _selected(solutions))
        return not endangered(hazards, solutions) <= self.before.endangered

    def proving(self, proposal: Proposal) -> Proposal:
        """The proposal as proven, with what it has turned out to bring about."""
        summary = proposal.summary + self._fresh_installs(proposal)
        if dropped := join_names(map(str, self._unchecked_versions(proposal)), "or"):
            summary += (
                f"; it does not provide {dropped}, and OLM cannot install it if the cluster stores "
                "that version, so first add the CRDs to the input"
            )
        return proposal._replace(summary=summary, proven=not dropped, losses=self.new_losses())

    def _unchecked_versions(self, proposal: Proposal) -> list[Api]:
        """The versions that a reinstall drops, of CRDs that are not among the objects."""
        request = proposal.reinstalls
        if not (request and request.installed and (new := self.arrival(request.ref))):
            return []
        unseen = {api.crd for api in new.bundle.apis} - crds_in(self.context.inventory).keys()
        lacking = set(request.installed.bundle.apis) - set(new.bundle.apis)
        return sorted(api for api in lacking if api.crd in unseen)

    def new_losses(self) -> list[DataLoss]:
        """The CRDs that OLM v1 would now delete, and was not going to before."""
        if all(solution.rules.scope.namespace is not None for solution in self._solutions):
            return []
        found = list(_losses_in(self.preferred, None))
        packages = {loss.new.package for loss in found}
        before = {loss.new for loss in _losses_in(self.before.solutions, packages)}
        return [loss for loss in found if loss.new not in before]

    def _fresh_installs(self, proposal: Proposal) -> str:
        """The end of a summary. An uninstalled package may come back, because another needs it."""
        back: list[Entry] = []
        if proposal.reinstalls:
            back += filter(None, [self.arrival(proposal.reinstalls.ref)])
        if gone := {(m.ref.namespace or None, m.package) for m in proposal.removes if m.installed}:
            for solution in self.preferred:
                new = (entry for entry in solution.entries if not isinstance(entry, Installed))
                back += (
                    e for e in new if (solution.rules.scope.namespace, e.bundle.package) in gone
                )
        names = join_names(title(entry.bundle) for entry in back)
        text = f"; {names} is then installed afresh" if back else ""
        was = filter(None, (m.installed for m in (proposal.reinstalls, *proposal.removes) if m))
        pairs = ((old, new) for old in was for new in back if _is_same_operator(old, new, proposal))
        return text + "".join(left_without_operator(old, new) for old, new in pairs)


def _is_same_operator(old: Entry, new: Entry, proposal: Proposal) -> bool:
    return bool(proposal.reinstalls) or old.bundle.package == new.bundle.package


def left_without_operator(old: Entry, new: Entry) -> str:
    """The end of a summary. Empty unless installing afresh drops APIs."""
    dropped = join_names(map(str, dropped_crds(old, new)), "or", most=12)
    if not dropped:
        return ""
    return (
        f"; {version_of(new.bundle)} does not provide {dropped}, so those objects are left with "
        "no operator"
    )


def _losses_in(
    solutions: Iterable[Solution], packages: Collection[str] | None
) -> Iterator[DataLoss]:
    """Those of some packages, or of all."""
    for solution in (s for s in solutions if s.rules.scope.namespace is None):
        scope = solution.rules.scope
        asked = (r for r in scope.requests if packages is None or r.package in packages)
        for request in (r for r in asked if r not in solution.failed):
            if (old := request.installed) and (new := solution.chosen(request)):
                yield from losses(scope, (old, new))
                yield from losses_beyond(scope, request, new)


Solve = Callable[[Context, Scope, RegionCache | None, Collection[Ref]], Solution]
"""Finds who fails in a scope, as far as the first of some members. It need not pick anything."""


class Trials:
    """The trials of one run. Each reads and solves again only what its edits can reach."""

    def __init__(self, context: Context, solutions: Sequence[Solution], solve: Solve) -> None:
        self.context = context
        self._solutions = solutions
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

        A conflict that names one in ``until`` is the last that is looked for.
        """
        self.context.settings.deadline.check()
        context = self.context.with_inventory(self.context.inventory.edited(proposal.edits))
        conflicts = self._conflicts
        # A plan solves each group apart, so it cannot tell where a new package belongs.
        is_local = not (proposal.package and len(self._solutions) > 1)
        edited = edited_group(context, rules, proposal, members) if is_local else None
        if edited:
            conflicts = {refs for refs in conflicts if refs <= edited.refs}
            region_cache = self._region_cache_of(rules) if edited.is_plain else None
            after = [self._solve(context, edited.scope, region_cache, until)]
        else:
            scopes = registry.read(context).scopes
            if _stays_within(proposal, home := rules.scope.namespace):
                scopes = [scope for scope in scopes if scope.namespace == home]
                conflicts = {refs for refs in conflicts if min(refs).namespace == home}
            after = [self._solve(context, scope, None, until) for scope in scopes]
        before = Before(self._solutions, conflicts, self._endangered)
        return TrialResult(
            context, self._elsewhere if self.hazards.are_possible else None, before, after
        )

    def that_work(
        self, proposals: Iterable[Proposal], rules: Rules, members: Sequence[Member]
    ) -> Iterator[tuple[Proposal, TrialResult]]:
        """Those after which the members are met, and nothing else is worse than before."""
        for proposal in proposals:
            trial = self.run(proposal, rules, members, until=refs_of(members))
            if trial.spares(members) and not trial.has_new_hazard():
                yield trial.proving(proposal), trial

    def harmless(
        self, proposals: Iterable[Proposal], rules: Rules, members: Sequence[Member]
    ) -> Iterator[Proposal]:
        """Those that bring no new conflict and no new hazard."""
        for proposal in proposals:
            after = self.run(proposal, rules, members)
            if after.conflicts.keys() <= set(after.before.conflicts) and not after.has_new_hazard():
                yield proposal

    @cached_property
    def _conflicts(self) -> set[frozenset[Ref]]:
        return {refs_of(f.members) for solution in self._solutions for f in solution.failures}

    @cached_property
    def hazards(self) -> Hazards:
        return Hazards(self.context.inventory, self._elsewhere, _selected(self._solutions))

    @cached_property
    def _elsewhere(self) -> Elsewhere:
        return operators_elsewhere(self.context.inventory, self.context.invocation.other_csvs)

    @cached_property
    def _endangered(self) -> Endangered:
        return endangered(self.hazards, self._solutions) if self.hazards.are_possible else set()

    def _region_cache_of(self, rules: Rules) -> RegionCache:
        if rules.scope not in self._region_caches:
            self._region_caches[rules.scope] = RegionCache(rules)
        return self._region_caches[rules.scope]


def _stays_within(proposal: Proposal, namespace: str | None) -> bool:
    """Of the objects of a namespace, only a catalog matters to another."""
    return namespace is not None and all(
        edit.namespace == namespace and edit.kind != CATALOG_SOURCE.kind for edit in proposal.edits
    )
