"""From the entries that stand to Selections."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from resolver.explain import outcomes
from resolver.explain.phrases import clip, escape_controls
from resolver.results.models import Action, Selection
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.moves import Moves
from variables.model.requests import Member, Request
from variables.planning.routes import ImplicitSubscription
from variables.solving.keep_reasons import KEEP_ORDER, KeepReason, keep_reason
from variables.solving.obstacles import Obstacles
from variables.solving.passed_over import BetterEntries
from variables.solving.rules import Need, Rules
from variables.solving.solution import Solution


class Standing:
    """What stands in a solution: whom each entry serves, who needs it, and why it stays."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.obstacles = Obstacles(solution)
        self.entries = solution.entries
        self.needs = needs_among(solution.rules, self.entries)
        self.members: dict[Entry, list[Member]] = {}
        self.kept: dict[Member, KeepReason] = {}
        for member in solution.rules.scope.members:
            if entry := solution.chosen(member):
                self.members.setdefault(entry, []).append(member)
                if isinstance(entry, Installed):
                    self.kept[member] = keep_reason(self.obstacles, member, entry)
        self._named = {e: m[0] if len(m) == 1 else self._one_of(m) for e, m in self.members.items()}
        self._moves = solution.rules.moves
        self._better = BetterEntries(self.obstacles)

    def member_of(self, entry: Entry) -> Member | None:
        """The member that the entry's selection names."""
        return self._named.get(entry)

    def selection(self, entry: Entry, message: str) -> Selection:
        member = self._named.get(entry)
        before = member.installed if member else None
        kept = self.kept.get(member) if member else None
        return selection(
            self._moves, member, before, entry, self.needs.get(entry, ()), message, kept
        )

    def why(self, entry: Entry) -> str:
        member = self._named.get(entry)
        if member in self.kept:
            return outcomes.why_kept(self._moves, member, entry, self.kept[member])
        request = member if isinstance(member, Request) else None
        before = request.installed if request else None
        return why_arrives(self._moves, request, before, entry, self.needs.get(entry, ()))

    def why_not_better(self, entry: Entry) -> str | None:
        """For an entry that is new, although a better one was on offer."""
        if isinstance(entry, Installed):
            return None
        member = self._named.get(entry)
        if isinstance(member, Request):
            passed = self._better.of_request(member, entry)
        else:
            passed = self._better.of_dependency(entry)
        return outcomes.why_passed_over(passed) if passed else None

    def after_one_step(self, entry: Entry) -> Selection:
        message, more = self.why(entry), self.why_not_better(entry)
        return self.selection(entry, f"{message}; {more}" if more else message)

    def _one_of(self, members: Sequence[Member]) -> Member:
        """Of several that share an entry: the first reason to stay, or one that is upgrading."""
        if members[0] in self.kept:
            return min(members, key=lambda member: KEEP_ORDER.index(self.kept[member].code))
        return next((member for member in members if member.installed), members[0])


def needs_among(rules: Rules, entries: Sequence[Entry]) -> dict[Entry, list[Need]]:
    """Who needs each entry. A requirement is put down to the earliest entry that meets it."""
    places = {entry: index for index, entry in enumerate(entries)}
    found = defaultdict(list)
    for entry in entries:
        if entry.bundle.requirements:
            for need in rules.needs(entry):
                met_by = filter(places.__contains__, need.candidates)
                provider = min(met_by, key=places.__getitem__, default=entry)
                if provider is not entry:
                    found[provider].append(need)
    return found


def why_arrives(
    moves: Moves, request: Request | None, before: Entry | None, entry: Entry, needs: Sequence[Need]
) -> str:
    if request:
        return outcomes.why_moved(moves, request, before.bundle if before else None, entry)
    return outcomes.why_needed(needs[0]) if needs else "an earlier step needs it"


def selection(
    moves: Moves,
    member: Member | None,
    before: Entry | None,
    entry: Entry,
    needs: Sequence[Need],
    message: str,
    kept: KeepReason | None = None,
) -> Selection:
    bundle, scope = entry.bundle, moves.scope
    replaced = before.bundle if before and not kept else None
    is_requested = isinstance(member, Request) and not isinstance(member, ImplicitSubscription)
    return Selection(
        namespace=scope.namespace,
        package=bundle.package or (member.package if member else "") or None,
        bundle=bundle.name,
        version=_version(bundle),
        catalog=entry.catalog or None,
        channel=entry.channel or None,
        image=bundle.image or None,
        format=bundle.format or None,
        action="keep" if kept else _action(member, replaced, bundle),
        reason=kept.code if kept else None,
        from_=replaced.name if replaced else None,
        from_version=_version(replaced) if replaced else None,
        request=str(member.ref) if member and is_requested else None,
        required_by=sorted({need.owner.bundle.name for need in needs}) if needs else [],
        message=clip(escape_controls(message)),
        machine=scope.machine or None,
    )


def in_order(selections: Iterable[Selection]) -> list[Selection]:
    return sorted(
        selections, key=lambda s: (s.namespace or "", s.package or "", s.machine or "", s.bundle)
    )


def _version(bundle: Bundle) -> str | None:
    return bundle.version or bundle.tag or None


def _action(member: Member | None, before: Bundle | None, after: Bundle) -> Action:
    if before is None or not isinstance(member, Request):
        return "install"
    direction = member.compare(after, before)
    if direction < 0:
        return "downgrade"
    return (
        "reinstall" if member.force and not direction and after.rank == before.rank else "upgrade"
    )
