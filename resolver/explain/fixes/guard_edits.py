"""Proposals that change a guard. No operator is reinstalled or removed for the sake of one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from resolver.common import phrases
from resolver.common.phrases import join_names
from resolver.explain.fixes.proposals import Harm, Proposal, nudge
from resolver.kube.kinds.context import Context
from resolver.kube.objects import edits, guards
from resolver.kube.objects.subscriptions import is_manual
from variables.model.bundles import Guard, Requirement
from variables.model.moves import Cause, Moves
from variables.model.requests import Request
from variables.model.scope import Scope


def guards_in(cause: Cause) -> list[Guard]:
    entries = (*(member.installed for member in cause.members), *cause.fixed)
    return [entry for entry in entries if isinstance(entry, Guard)]


def loosenings(context: Context, cause: Cause, guard: Guard) -> Iterator[Proposal]:
    """Raise the ceilings that are in the way, or take their packages out, or delete the guard."""
    scope = cause.moves.scope
    reasons = (rule.reason for variable, rule in cause.rules if variable.id is guard)
    named = [need.target() for need in reasons if isinstance(need, Requirement)]
    packages = sorted({*(n for n in named if isinstance(n, str))})
    requests = [request for request in scope.requests if request.package in packages]
    ceilings = {r.package: f"<={v}" for r in requests if (v := _lowest_end(cause.moves, r))}
    if ceilings:
        allowed = join_names(f"{package} {text}" for package, text in ceilings.items())
        yield _edited(
            context, scope, guard, ceilings, f"let {phrases.guard(guard)} allow {allowed}"
        )
    if packages:
        yield without(context, scope, guard, packages)
    yield deletion(context, scope, guard)


def without(context: Context, scope: Scope, guard: Guard, packages: list[str]) -> Proposal:
    summary = f"take {join_names(packages)} out of {phrases.guard(guard)}"
    if any(request.package in packages for request in scope.requests):
        summary += _what_follows(context, scope)
    edited = _edited(context, scope, guard, dict.fromkeys(packages), summary)
    return edited._replace(harm=Harm.RETARGET)


def deletion(context: Context, scope: Scope, guard: Guard) -> Proposal:
    summary = f"delete {phrases.guard(guard)}{_what_follows(context, scope)}"
    change = edits.delete(context.inventory[guard.objects[0]])
    return _then_resolving(
        context, scope, Proposal(Harm.REMOVE, summary, [change], lifts_a_guard=True)
    )


def _edited(
    context: Context, scope: Scope, guard: Guard, ranges: Mapping[str, str | None], summary: str
) -> Proposal:
    change = guards.changed(context.inventory[guard.objects[0]], ranges)
    return _then_resolving(context, scope, Proposal(Harm.REPAIR, summary, [change]))


def _then_resolving(context: Context, scope: Scope, proposal: Proposal) -> Proposal:
    """A change to a guard starts no resolution."""
    nudges = (edit for request in scope.requests[:1] for edit in nudge(context, request).edits)
    return proposal._replace(edits=[*proposal.edits, *nudges])


def _what_follows(context: Context, scope: Scope) -> str:
    if any(is_manual(context.inventory[request.ref]) for request in scope.requests):
        return ""
    return "; approval is automatic, so OLM then upgrades by itself" if scope.requests else ""


def _lowest_end(moves: Moves, request: Request) -> str:
    """The lowest version that the request admits, and that is no downgrade."""
    old = request.installed.bundle if request.installed else None
    admitted = (
        entry.bundle for entry in moves.offer(request).ranked if request.admits(entry.bundle)
    )
    bundles = (bundle for bundle in admitted if not old or request.compare(bundle, old) >= 0)
    return min((bundle.version for bundle in bundles), default="")
