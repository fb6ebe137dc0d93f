"""``why``: why a package is installed and not moving, or why a version was not chosen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Unpack

from msgspec.structs import replace

from resolver.api.inputs.cluster import Cluster, context_for
from resolver.common import phrases
from resolver.common.options import Options
from resolver.common.phrases import (
    count,
    escape_controls,
    join_names,
    near_misses,
    short,
    title,
    version_of,
)
from resolver.common.results import Answer
from resolver.common.schedule import Part, raise_if_partial, ran_out
from resolver.explain.conflicts import outcomes
from resolver.explain.conflicts.messages import conflict_message, tree
from resolver.explain.conflicts.narrator import narrate
from resolver.explain.conflicts.statements import (
    AboutBundles,
    Held,
    Line,
    NoEdge,
    Requested,
    Requires,
)
from resolver.explain.report.assessment import Assessment, Focus
from resolver.explain.report.selections import in_order, selection_of, why_not_better, why_stands
from resolver.explain.report.step import shown_of
from resolver.kube.objects.inventory import Objects
from variables.model.bundles import Bundle, Entry, Guard, Installed
from variables.model.candidates import InChannelOrder
from variables.model.catalog import Catalog, Channel, packages_named
from variables.model.policy import Policy
from variables.model.requests import Orphan, Request
from variables.model.scope import Scope
from variables.planning.planner import nearest, plan_group
from variables.solving.explained import ExplainedSolution
from variables.solving.rules import Need
from variables.solving.solution import Solution
from variables.versions.ranges import parse_range

_MOST_CHAINS = 5
_MOST_PREFERENCES = 3
_MOST_BROKEN = 6
_DEEPEST_INDENT = 16
_BLOCKED = "cannot be reached: edges lead there, but every way is blocked"


class _PlannedHops(NamedTuple):
    hops: Sequence[Bundle] = ()
    blocked: Sequence[Line] = ()
    """Why no plan gets there, if none does."""

    def retold(self, lines: Sequence[Line]) -> list[Line]:
        """The lines with these hops in place of the shortest route, which may be blocked."""
        route = tuple(map(version_of, self.hops))
        return [
            Line(1, replace(statement, route=route))
            if depth == 1 and isinstance(statement, NoEdge) and statement.route[-1:] == route[-1:]
            else Line(depth, statement)
            for depth, statement in lines
        ]


def _plan_to(solution: Solution, request: Request, bundle: Bundle) -> _PlannedHops:
    """Plan the request's group, as if the request asked for just this version."""
    pinned = replace(request, range=parse_range(bundle.version or "*", "request"))
    group = [pinned if m is request else m for m in solution.rules.groups.around(request)]
    plan = plan_group(solution.rules.scope.with_members(group), solution.deadline, nearest)
    for failure in plan.end.failures:
        if pinned in failure.members:
            return _PlannedHops(
                blocked=[_as_asked(line, request) for line in narrate(failure.cause)]
            )
    stops = dict.fromkeys(places[pinned] for places in plan.places)
    return _PlannedHops([stop.bundle for stop in stops if stop and stop is not request.installed])


def _as_asked(line: Line, request: Request) -> Line:
    if isinstance(line.statement, Requested) and line.statement.subject == request.ref:
        own = None if request.range is None else str(request.range)
        return Line(line.depth, replace(line.statement, range=own))
    return line


class _Question:
    """A question about one package in one scope. Its methods return paragraphs of the answer."""

    def __init__(self, explained: ExplainedSolution, package: str) -> None:
        self.explained = explained
        self.scope = explained.scope
        self.package = package
        self._solution = solution = explained.solution
        self._moves = explained.moves
        self.members = [member for member in self.scope.members if member.package == package]
        self._request = next((m for m in self.members if isinstance(m, Request)), None)
        picks = (entry for entry in solution.entries if entry.bundle.package == package)
        chosen = filter(None, map(solution.chosen, self.members))
        self._selected = list(dict.fromkeys([*chosen, *picks]))

    @cached_property
    def entries(self) -> list[Entry]:
        """Every entry of the package that the scope can see."""
        given = (e for m in self.members if isinstance(m, Request) for e in m.candidates.given)
        packages = packages_named(self.package, self.scope.catalogs)
        return [*given, *(entry for package in packages for entry in package.by_version)]

    def concerns_scope(self) -> bool:
        return bool(self.members or self._selected or self._could_serve(self.entries))

    def has_failed(self) -> bool:
        return any(map(self._solution.in_conflict, self.members))

    def answer(self, version: str | None) -> Iterator[str]:
        yield from self._about_version(version) if version else self._about_package()
        if not version and self.scope.machine is None and self._selected:
            yield self._if_removed()

    def _about_package(self) -> Iterator[str]:
        yield from (_paragraph(*self._why_selected(entry)) for entry in self._selected)
        yield from map(conflict_message, self._conflicts())
        if not self._selected and not self.members:
            yield self._not_chosen(self.package, self.entries)

    def _about_version(self, version: str) -> Iterator[str]:
        name = f"{self.package} {version}"
        entries = [entry for entry in self.entries if _is_version(entry.bundle, version)]
        if any(_is_version(entry.bundle, version) for entry in self._selected):
            yield from self._about_package()
        elif any(m.installed and _is_version(m.installed.bundle, version) for m in self.members):
            yield _paragraph(f"{name} is installed now, and this step replaces it.")
            yield from self._about_package()
        elif not entries:
            spans = phrases.inventory_of(entry.bundle for entry in self.entries)
            there = phrases.versions(spans) or "no version of it"
            yield _paragraph(f"{name} does not exist; the catalogs have {there}.")
        elif conflicts := self._conflicts():
            yield from self._lost_to(conflicts, name, entries[0].bundle)
        else:
            yield self._not_chosen(name, entries)

    def _conflicts(self) -> list[Sequence[Line]]:
        ours = (f for f in self._solution.failures if not set(f.members).isdisjoint(self.members))
        return [narrate(failure.cause) for failure in ours]

    def _lost_to(self, conflicts: list[Sequence[Line]], name: str, bundle: Bundle) -> list[str]:
        """A conflict counts the hops to a pinned version by the edges, which may be blocked."""
        statements = (line.statement for lines in conflicts for line in lines)
        ends = (s.route[-1] for s in statements if isinstance(s, NoEdge) and s.route)
        request = self._request if version_of(bundle) in ends else None
        if request and (blocked := _plan_to(self._solution, request, bundle).blocked):
            return [tree(f"{name} {_BLOCKED}.", blocked)]
        headline = _paragraph(f"{name} was not chosen, because the request is in a conflict:")
        return [headline, *map(conflict_message, conflicts)]

    def _why_selected(self, entry: Entry) -> Iterator[str]:
        explained, name = self.explained, title(entry.bundle)
        selection = selection_of(explained, entry, why_stands(explained, entry))
        if selection.action == "keep":
            yield f"{name} stays ({selection.reason}): {selection.message}."
        elif selection.from_:
            yield f"{name} is the next step ({selection.action}): {selection.message}."
        else:
            yield f"{name} will be installed."
        requests = (m for m in explained.members.get(entry, ()) if isinstance(m, Request))
        yield from (f"  {short(request.ref)} asks for it" for request in requests)
        for need in explained.needs.get(entry, [])[:_MOST_CHAINS]:
            for depth, step in enumerate(self._chain(entry, need), 1):
                yield " " * min(2 * depth, _DEEPEST_INDENT) + step
        if passed_over := why_not_better(explained, entry):
            yield f"  {passed_over}"

    def _chain(self, entry: Entry, need: Need) -> Iterator[str]:
        """Follow a need for the entry from dependent to dependent, up to a member."""
        explained, seen = self.explained, {entry}
        yield outcomes.why_needed(need)
        while (entry := need.owner) not in explained.members and entry not in seen:
            seen.add(entry)
            chooser, dependents = self._solution.picks[entry][0], explained.needs[entry]
            need = next((n for n in dependents if n.owner is chooser), dependents[0])
            yield outcomes.why_needed(need)
        for origin in explained.members.get(entry, [])[:1]:
            if isinstance(origin.installed, Guard):
                yield f"{phrases.guard(origin.installed)} is not an operator; it limits versions"
            elif isinstance(origin, Orphan):
                yield f"{origin.installed.bundle.name} is installed without a Subscription"
            else:
                yield f"{short(origin.ref)} asks for {origin.package}"

    def _if_removed(self) -> str:
        """Both what is installed today and what the next step installs can break."""
        present = dict.fromkeys([*self.scope.installed, *self.explained.entries])
        operators = (entry for entry in present if not isinstance(entry, Guard))
        needs = [need for entry in operators for need in self._solution.rules.needs(entry)]
        gone, broken = {self.package}, dict[str, Need]()

        def dependent(need: Need) -> str:
            return need.owner.bundle.package or need.owner.bundle.name

        def breaks(need: Need) -> bool:
            providers = {entry.bundle.package for entry in need.candidates if entry in present}
            return dependent(need) not in gone and bool(providers) and providers <= gone

        while more := list(filter(breaks, needs)):
            for need in more:
                broken.setdefault(dependent(need), need)
            gone.update(broken)
        unmet = list(broken.values())
        names = join_names(title(need.owner.bundle) for need in unmet) or "no other operator"
        reasons = (f"  {outcomes.why_needed(need)}" for need in unmet[:_MOST_BROKEN])
        return _paragraph(f"If {self.package} were removed, {names} would break.", *reasons)

    def _not_chosen(self, name: str, entries: Sequence[Entry]) -> str:
        if request := self._request:
            offer = self._moves.offer(request)
            if not (offered := [entry for entry in entries if entry in offer.ranked]):
                why = _why_not_offered(request, entries, offer.channels)
                return _paragraph(f"{name} is not on offer: {why}.")
            entries = offered
        elif needs := self._could_serve(entries):
            entries = list(dict.fromkeys(e for n in needs for e in n.candidates if e in entries))
        cause = self.explained.obstacles.to_choice(entries, request or self.package)
        if cause and all(isinstance(e, Installed) and e not in self._selected for e in cause.fixed):
            return self._impossible(name, entries[0], narrate(cause))
        if reasons := [f"  {why}" for why in self._preferences(entries, is_possible=not cause)]:
            return _paragraph(f"{name} is possible, but less preferred.", *reasons)
        if cause:
            headline = f"{name} is possible, but not together with an earlier choice."
            return tree(headline, narrate(cause))
        return _paragraph(f"{name} is possible, but nothing requests or needs it.")

    def _impossible(self, name: str, entry: Entry, lines: Sequence[Line]) -> str:
        """This step's rules exclude the entry. Only a plan tells whether later steps get there."""
        own = [line.statement for line in lines if line.depth == 1]
        is_held = any(isinstance(statement, Held) for statement in own)
        if self._request and any(isinstance(s, NoEdge) and s.route for s in own):
            plan = _plan_to(self._solution, self._request, entry.bundle)
            if plan.blocked:
                return tree(f"{name} {_BLOCKED}.", plan.blocked)
            if not is_held:
                return tree(f"{name} is {count(len(plan.hops), 'hop')} away.", plan.retold(lines))
        facts = (line.statement.fact for line in lines if isinstance(line.statement, AboutBundles))
        if is_held and not any(isinstance(fact, Requires) for fact in facts):
            return tree(f"{name} has to wait: the installed version is held.", lines)
        return tree(f"{name} cannot be chosen.", lines)

    def _preferences(self, entries: Sequence[Entry], is_possible: bool) -> Iterator[str]:
        """Why the request, or each need that the entries would meet, ranks another one first."""
        policy = self.scope.policy
        if self._request:
            ranked, winner = self._moves.offer(self._request).ranked, self._selected[0]
            if winner in ranked[: ranked.index(entries[0])]:
                yield _why_preferred(self._request, winner, entries[0], policy)
            return
        for need in self._could_serve(entries)[:_MOST_PREFERENCES]:
            winner = next(entry for entry in need.candidates if entry in self._solution.picks)
            loser = next(entry for entry in need.candidates if entry in entries)
            if is_possible or need.candidates.index(winner) < need.candidates.index(loser):
                yield _why_preferred(need, winner, loser, policy)

    def _could_serve(self, entries: Sequence[Entry]) -> list[Need]:
        """The needs of selected bundles that some of these entries would meet."""
        wanted, solution = set(entries), self._solution
        needs = (need for entry in solution.entries for need in solution.rules.needs(entry))
        return [need for need in needs if not wanted.isdisjoint(need.candidates)]


def _is_version(bundle: Bundle, version: str) -> bool:
    """Whether the text is the bundle's name, or its version with or without a ``v``."""
    own = bundle.version or bundle.tag
    return version == bundle.name or version.removeprefix("v") == own.removeprefix("v")


def _paragraph(*lines: str) -> str:
    """Escape each line, and keep its indentation."""
    parts = ((line, line.lstrip(" ")) for line in lines)
    return "\n".join(" " * (len(line) - len(text)) + escape_controls(text) for line, text in parts)


def _why_not_offered(
    request: Request, entries: Sequence[Entry], channels: Sequence[Channel]
) -> str:
    who = short(request.ref)
    for channel in channels:
        for entry in (entry for entry in entries if entry in channel.entries.values()):
            if request.start:
                return f"{who} has to start at {request.start}"
            return f"it is in channel {channel.name}, but {outcomes.why_unusable(channel, entry)}"
    own = {package.catalog for package in request.packages()}
    if homes := [entry.channel for entry in entries if entry.catalog in own and entry.channel]:
        where = phrases.channels(list(dict.fromkeys(homes)))
        return f"it is in {where}, and {who} follows {join_names(request.candidates.channels)}"
    if request.candidates.given:
        return f"no unpacked Bundle that {who} selects has it"
    catalogs = join_names(dict.fromkeys(entry.catalog for entry in entries))
    return f"it is in catalog {catalogs}, which {who} does not use"


def _why_preferred(by: Request | Need, winner: Entry, loser: Entry, policy: Policy | None) -> str:
    avoided = outcomes.why_avoided(policy, loser)
    if avoided and not outcomes.why_avoided(policy, winner):
        return f"{title(winner.bundle)} comes first: {title(loser.bundle)} {avoided}"
    if not isinstance(by, Request):
        gets = f"{title(winner.bundle)}: {_why_earlier(winner, loser)}"
        return f"{outcomes.why_needed(by)}, and gets {gets}"
    if isinstance(by.candidates, InChannelOrder):
        why = _why_earlier(winner, loser)
    elif by.compare(loser.bundle, winner.bundle) > 0:
        why = f"{version_of(loser.bundle)} {outcomes.why_outranked(by, loser)}"
    else:
        why = "it is higher"
    return f"{short(by.ref)} prefers {version_of(winner.bundle)}: {why}"


def _why_earlier(winner: Entry, loser: Entry) -> str:
    """Why the winner is earlier in OLM v0's order of candidates."""
    if isinstance(winner, Installed):
        return "it is already installed"
    if winner.catalog != loser.catalog:
        return f"catalog {winner.catalog} comes before {loser.catalog}"
    if winner.bundle.package != loser.bundle.package:
        return "default channels come first, and then packages by name"
    if winner.channel != loser.channel:
        return f"channel {winner.channel} comes before {loser.channel}"
    return f"it is nearer the head of channel {winner.channel}"


def _answer(assessment: Assessment, focus: Focus, name: str, version: str | None) -> Answer:
    asked, schedule = _questions(focus, name, version), assessment.schedule

    def answered(question: _Question) -> str:
        heading = [_heading(question.scope)] if len(asked) > 1 else []
        return "\n".join([*heading, *question.answer(version)])

    scopes = {question: Part.of(question.scope) for question in asked}
    parts = list(schedule.each("explaining", scopes, answered).values())
    if not schedule.has_every_answer:
        parts.append(ran_out(schedule.unfinished))
    message = "\n\n".join(parts) or _paragraph(_why_absent(assessment, name))
    shown = shown_of(assessment, focus)
    problems = assessment.problems(shown.diagnoses)
    notes = [f"{one.severity.capitalize()} ({one.code}): {one.message}" for one in problems]
    if any(problem.fixes for problem in problems):
        notes.append("`opresolve explain` has the fixes.")
    notes += (f"Warning: {text}" for text in shown.fields["warnings"])
    is_known = asked or any(name in catalog.packages for catalog in assessment.context.catalogs.all)
    return Answer(
        package=asked[0].package if asked else name,
        version=version,
        resolved=bool(is_known and schedule.has_every_answer)
        and not any(one.has_failed() for one in asked),
        selections=in_order(selection_of(*pair) for pair in focus.entries),
        message="\n".join([message, *notes]),
        problems=problems,
        unfinished=schedule.unfinished,
        **shown.fields,
    )


def _questions(focus: Focus, name: str, version: str | None) -> list[_Question]:
    """A package that is selected nowhere may still have lost to another, or have that version."""
    named = focus.packages.items()
    if any(packages - {name} for _, packages in named):  # the name of a request or a CSV
        return [_Question(one, package) for one, packages in named for package in sorted(packages)]
    questions = [_Question(explained, name) for explained in focus.packages]
    asked = [question for question in questions if question.concerns_scope()]
    return asked or [question for question in questions if version and question.entries]


def _heading(scope: Scope) -> str:
    place = f"In namespace {scope.namespace}:" if scope.namespace else "In the cluster scope:"
    return escape_controls(f"On machine {scope.machine}:" if scope.machine else place)


def _why_absent(assessment: Assessment, name: str) -> str:
    catalogs = assessment.context.catalogs.all
    if homes := [catalog.name for catalog in catalogs if name in catalog.packages]:
        return f"{name} is in catalog {join_names(homes)}, but nothing requests or needs it."
    known = {member.package for scope in assessment.reading.scopes for member in scope.members}
    known.update(package for catalog in catalogs for package in catalog.packages)
    similar = join_names(near_misses(name, known), "or")
    hint = f" Did you mean {similar}?" if similar else ""
    return f"{name} is not installed, not requested, and in no catalog.{hint}"


def why(
    catalogs: Cluster | Iterable[Catalog],
    objects: Objects | str | None = None,
    package: str | None = None,
    version: str | None = None,
    **options: Unpack[Options],
) -> Answer:
    """Explain the next step for one package or, given a version, why that one is not chosen.

    The call is ``why(cluster, package, version)``, or has ``catalogs, objects`` for the cluster.
    ``package`` may also be the name of a request or of a CSV, and ``version`` that of a bundle.
    The answer covers each scope that has the package, and carries its problems and warnings.
    Raises InputError and Timeout.
    """
    if isinstance(objects, str):
        objects, package, version = None, objects, package or version
    if package is None:
        raise TypeError("why needs a package")
    assessment = Assessment(context_for(catalogs, objects, options))
    found = _answer(assessment, Focus(assessment, [package]), package, version)
    return raise_if_partial(found, assessment.schedule.deadline)
