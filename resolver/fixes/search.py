"""Trying proposals, least harmful first, and keeping those that clear the conflict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from constraints.model import Prohibited
from resolver import edits
from resolver.explain.phrases import listed, plain, title
from resolver.fields import Json
from resolver.fixes import proposals, repairs
from resolver.fixes.commands import command
from resolver.fixes.proposals import Harm, Proposal
from resolver.kinds import registry
from resolver.run import Run
from variables.bundles import Entry
from variables.planning.planner import TooHard
from variables.requests import Ranking, Ref, Request
from variables.rules import Cause
from variables.settlement import Settlement

_MOST_FIXES = 4
_MOST_ALIKE = 2


def fixes_for(run: Run, settlement: Settlement, cause: Cause) -> list[Json]:
    first = cause.requests[0]
    if first.machine is not None or (first.fault and first.fault.kind == "catalog-not-supplied"):
        return []
    trials = _Trials(run, settlement, cause)
    proven: list[Proposal] = []
    tried: list[list[Json]] = []
    for proposal in sorted(_proposals(run, settlement, cause), key=lambda proposal: proposal.harm):
        least = min((fix.harm for fix in proven), default=None)
        if least is not None and proposal.harm >= Harm.UNINSTALL and least < Harm.FORCE:
            break
        if (
            Counter(fix.harm for fix in proven)[proposal.harm] < _MOST_ALIKE
            and proposal.edits not in tried
        ):
            tried.append(proposal.edits)
            fix = trials.prove(proposal)
            if fix:
                proven.append(fix)
    proven = _without_excess(proven)
    # What deletes the evidence of a hold is a last resort.
    offered = [fix for fix in proven if fix.harm < Harm.UNINSTALL_HELD] or proven
    return [
        {"summary": plain(fix.summary), "edits": fix.edits, "command": command(fix.edits)}
        for fix in offered[:_MOST_FIXES]
    ]


def _without_excess(proven: list[Proposal]) -> list[Proposal]:
    """Least harmful first, and without removals that take all that another takes."""
    kept: list[Proposal] = []
    for fix in sorted(proven, key=lambda fix: (fix.harm, len(fix.removes))):
        if not any(other.removes and _refs(other.removes) <= _refs(fix.removes) for other in kept):
            kept.append(fix)
    return kept


def _proposals(run: Run, settlement: Settlement, cause: Cause) -> Iterator[Proposal]:
    context, rules, inventory = run.context, settlement.rules, run.context.inventory
    faults = {v.id: rule.reason for v, rule in cause.rules if isinstance(rule, Prohibited)}
    yield from repairs.links(context, rules, cause.requests)
    for request in cause.requests:
        obj = inventory[request.ref]
        if request.ranking is Ranking.ORPHAN:
            yield from repairs.adoption(context, rules, request)
        else:
            yield from proposals.retargets(rules, obj, request)
            yield from repairs.Repairs(context, rules, request, faults.get(request))
            yield from proposals.force(obj, request)
            yield from proposals.duplicate(inventory, request, cause.requests)
        yield proposals.removal(inventory, [request])


class _Trials:
    """Resolves again with edits applied: only the conflict's group, if nothing else can change."""

    def __init__(self, run: Run, settlement: Settlement, cause: Cause) -> None:
        self._run = run
        self._settlement = settlement
        self._cause = cause
        self._ours = _refs(cause.requests)

    def prove(self, proposal: Proposal) -> Proposal | None:
        """The proposal if it works. A removal grows until it does, which it must in the end."""
        inventory = self._run.context.inventory
        while True:
            try:
                before, rerun = self._rerun(proposal)
            except TooHard:
                return None
            failed = (cause.requests for s in rerun.settlements for cause in s.conflicts)
            after = list({_refs(requests): requests for requests in failed}.values())
            ours = [requests for requests in after if _refs(requests) & self._ours]
            if not ours and len(after) < len(before):
                return proposal._replace(summary=proposal.summary + _aftermath(proposal, rerun))
            new = ours or [requests for requests in after if _refs(requests) not in before]
            if not proposal.removes or not new:
                return None
            options = (
                proposals.removal(inventory, [*proposal.removes, request]) for request in new[0]
            )
            proposal = min(options, key=lambda option: option.harm)

    def _rerun(self, proposal: Proposal) -> tuple[set[frozenset[Ref]], Run]:
        """The conflicts that there were in the part that is resolved again, and the new run."""
        inventory = self._run.context.inventory
        changes: dict[Ref, Json | None] = {}
        for edit in proposal.edits:
            ref = registry.identify({"metadata": edit}, registry.KINDS[edit["kind"]])
            current = changes[ref] if ref in changes else inventory.get(ref)
            changes[ref] = None if edit["op"] == "delete" else edits.merge(current, edit["patch"])
        group = self._settlement.groups.around(
            *self._cause.requests, *filter(None, [proposal.package])
        )
        region = {ref for request in group for ref in (request.ref, *request.owns)}
        # A plan settles each group apart, so it cannot tell where a new package belongs.
        local = not proposal.package or len(self._run.settlements) == 1
        local = local and all(ref in region or inventory.get(ref) is None for ref in changes)
        rerun = self._run.again(inventory.edited(changes, region if local else None))
        before = (_refs(c.requests) for s in self._run.settlements for c in s.conflicts)
        return {refs for refs in before if not local or refs <= region}, rerun


def _aftermath(proposal: Proposal, rerun: Run) -> str:
    """An uninstalled package may come straight back, because another needs it."""
    gone = {(r.ref.namespace or None, r.package) for r in proposal.removes if r.installed}
    back = [
        title(pick.bundle)
        for settlement in rerun.settlements
        for pick in (gone and settlement.problem().prefer(settlement.anchors())) or ()
        if type(pick) is Entry
        and not pick.installed
        and (settlement.rules.scope.namespace, pick.bundle.package) in gone
    ]
    return f"; {listed(back)} is then installed afresh" if back else ""


def _refs(requests: Iterable[Request]) -> frozenset[Ref]:
    return frozenset(request.ref for request in requests)
