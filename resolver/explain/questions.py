"""``why``: why a package is installed and not moving, or why a version was not chosen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Unpack

from constraints.model import Dependency
from resolver.explain import outcomes, phrases
from resolver.explain.facts import facts_of
from resolver.explain.messages import conflict_message, tree
from resolver.explain.phrases import listed, title, version_of
from resolver.explain.sentences import Fact, short
from resolver.options import Options
from resolver.results import Answer
from resolver.run import Objects, Run, start
from resolver.selections import Selections
from variables.bundles import Bundle, Entry
from variables.catalog import Catalog
from variables.requests import Ranking, Request
from variables.rules import Cause
from variables.settlement import Settlement
from variables.sources.offers import packages_of


def why(
    catalogs: Iterable[Catalog],
    objects: Objects,
    package: str,
    version: str | None = None,
    **options: Unpack[Options],
) -> Answer:
    """Explain the next step for one package or, given a version, why that one is not chosen.

    ``version`` may also be a bundle's name. The answer covers each scope that has the package.
    """
    run = start(catalogs, objects, options)
    questions = [_Question(settlement, package) for settlement in run.settlements]
    asked = [question for question in questions if question.concerns_scope()]
    if not asked and version and _knows(run, package):
        asked = [question for question in questions if question.has_package()]
    parts = []
    for question in asked:
        lines = question.about_version(version) if version else question.about_package()
        parts.append("\n".join([*([question.place()] if len(asked) > 1 else []), *lines]))
    message = "\n\n".join(parts) or phrases.plain(_absent(run, package))
    resolved = not any(question.has_failed() for question in asked)
    return Answer(package=package, version=version, resolved=resolved, message=message)


def _knows(run: Run, package: str) -> list[str]:
    return [catalog.name for catalog in run.context.catalogs.all if package in catalog.packages]


def _absent(run: Run, package: str) -> str:
    if homes := _knows(run, package):
        return f"{package} is in catalog {listed(homes)}, but nothing requests or needs it."
    known = {name for catalog in run.context.catalogs.all for name in catalog.packages}
    similar = phrases.near_misses(package, known)
    hint = f" Did you mean {listed(similar, 'or')}?" if similar else ""
    return f"{package} is not installed, not requested, and in no catalog.{hint}"


class _Question:
    """One package in one scope."""

    def __init__(self, settlement: Settlement, package: str) -> None:
        self._settlement = settlement
        self._rules = settlement.rules
        self._package = package
        self._requests = [
            r
            for r in self._rules.scope.requests
            if package in (r.package, r.machine is not None and r.ref.name)
        ]
        chosen = [settlement.chosen(request) for request in self._requests]
        picks = (p for p in settlement.picks if type(p) is Entry and p.bundle.package == package)
        self._standing = list(dict.fromkeys(filter(None, (*chosen, *picks))))

    def concerns_scope(self) -> bool:
        return bool(self._requests or self._standing or self._could_serve(self._entries()))

    def has_package(self) -> bool:
        return bool(self._entries())

    def has_failed(self) -> bool:
        return not self._settlement.failed.isdisjoint(self._requests)

    def place(self) -> str:
        scope = self._rules.scope
        if machine := scope.requests[0].machine:
            return phrases.plain(f"On machine {machine}:")
        return (
            phrases.plain(f"In namespace {scope.namespace}:")
            if scope.namespace
            else "In the cluster scope:"
        )

    def about_package(self) -> Iterator[str]:
        selections = Selections(self._settlement)
        for entry in self._standing:
            yield from map(phrases.plain, self._standing_lines(selections, entry))
        yield from self._conflicts()
        if not self._standing and not self._requests:
            yield self._not_chosen(self._package, self._entries())

    def about_version(self, version: str) -> Iterator[str]:
        def is_it(bundle: Bundle) -> bool:
            return version == bundle.name or version.removeprefix(
                "v"
            ) == bundle.version.removeprefix("v")

        name = f"{self._package} {version}"
        everything = self._entries()
        entries = [entry for entry in everything if is_it(entry.bundle)]
        if any(is_it(entry.bundle) for entry in self._standing):
            yield from self.about_package()
        elif any(r.installed and is_it(r.installed.bundle) for r in self._requests):
            yield phrases.plain(f"{name} is installed now, and this step replaces it.")
            yield from self.about_package()
        elif not entries:
            there = phrases.versions(phrases.inventory_of(entry.bundle for entry in everything))
            yield phrases.plain(
                f"{name} does not exist; the catalogs have {there or 'no version of it'}."
            )
        elif conflicts := list(self._conflicts()):
            yield phrases.plain(f"{name} was not chosen, because the request is in a conflict:")
            yield from conflicts
        else:
            yield self._not_chosen(name, entries)

    def _entries(self) -> list[Entry]:
        given = [entry for request in self._requests for entry in request.given]
        packages = (
            source.catalog.packages.get(self._package) for source in self._rules.scope.sources
        )
        return [*given, *(entry for package in packages if package for entry in package.by_version)]

    def _conflicts(self) -> Iterator[str]:
        for cause in self._settlement.conflicts:
            if set(cause.requests) & set(self._requests):
                yield conflict_message(facts_of(cause))

    def _standing_lines(self, selections: Selections, entry: Entry) -> Iterator[str]:
        row, name = selections.rows[entry], title(entry.bundle)
        if row["action"] == "keep":
            yield f"{name} stays ({row['reason']}): {row['message']}."
        elif row["from"]:
            yield f"{name} is the next step ({row['action']}): {row['message']}."
        else:
            yield f"{name} will be installed."
        for request in selections.requests.get(entry, ()):
            if request.ranking is not Ranking.ORPHAN:
                yield f"  {short(str(request.ref))} asks for it"
        for owner, requirement in selections.needs.get(entry, [])[:5]:
            yield f"  {title(owner.bundle)} needs {phrases.needs(requirement)}"
            yield from self._chain(selections, owner, {entry})

    def _chain(self, selections: Selections, entry: Entry, seen: set[Entry]) -> Iterator[str]:
        """From a bundle up to the request that brought it in."""
        indent = "    "
        while entry not in selections.requests and entry not in seen:
            seen.add(entry)
            parent = self._settlement.picks[entry][0]
            pairs = selections.needs[entry]
            entry, requirement = next((pair for pair in pairs if pair[0] is parent), pairs[0])
            yield f"{indent}{title(entry.bundle)} needs {phrases.needs(requirement)}"
            indent += "  " if len(indent) < 16 else ""
        for request in selections.requests.get(entry, ())[:1]:
            if request.ranking is Ranking.ORPHAN:
                yield f"{indent}{entry.bundle.name} is installed without a Subscription"
            else:
                yield f"{indent}{short(str(request.ref))} asks for {request.package}"

    def _not_chosen(self, name: str, entries: Sequence[Entry]) -> str:
        request = next((r for r in self._requests if r.ranking is not Ranking.ORPHAN), None)
        if request:
            offered = [entry for entry in entries if entry in self._rules.offer(request).ranked]
            if not offered:
                return phrases.plain(
                    f"{name} is not on offer: {self._not_offered(request, entries)}."
                )
            entries = offered
        elif served := self._could_serve(entries):
            entries = list(dict.fromkeys(entry for _, _, some in served for entry in some))
        cause = self._settlement.obstacle(entries, request or self._package)
        if cause and not any(
            not entry.installed or entry in self._standing for entry in cause.fixed
        ):
            facts = facts_of(cause)
            return tree(f"{name} {_verdict(facts)}.", facts)
        return self._less_preferred(name, entries, request, cause)

    def _not_offered(self, request: Request, entries: Sequence[Entry]) -> str:
        who = short(str(request.ref))
        for channel in self._rules.offer(request).channels:
            for entry in (entry for entry in entries if entry in channel.entries.values()):
                if request.start and not request.installed:
                    return f"{who} has to start at {request.start}"
                return (
                    f"it is in channel {channel.name}, but {outcomes.why_unusable(channel, entry)}"
                )
        own = {package.catalog for package in packages_of(request)}
        homes = [entry.channel for entry in entries if entry.catalog in own and entry.channel]
        if homes:
            where = phrases.channels(list(dict.fromkeys(homes)))
            return f"it is in {where}, and {who} follows {listed(request.channels)}"
        if request.given:
            return f"no unpacked Bundle that {who} selects has it"
        catalogs = listed(dict.fromkeys(entry.catalog for entry in entries))
        return f"it is in catalog {catalogs}, which {who} does not use"

    def _could_serve(self, entries: Sequence[Entry]) -> list[tuple[Entry, Dependency, list[Entry]]]:
        """The selected bundles with a requirement that some of these entries satisfy."""
        wanted = set(entries)
        return [
            (pick, rule, [entry for entry in rule.ids if entry in wanted])
            for pick in self._settlement.picks
            if type(pick) is Entry
            for rule in self._rules[pick].constraints
            if type(rule) is Dependency and not wanted.isdisjoint(rule.ids)
        ]

    def _less_preferred(
        self, name: str, entries: Sequence[Entry], request: Request | None, cause: Cause | None
    ) -> str:
        lines: list[str] = []
        if request:
            ranked, winner = self._rules.offer(request).ranked, self._standing[0]
            if ranked.index(winner) < ranked.index(entries[0]):
                who, reason = short(str(request.ref)), _preference(request, winner, entries[0])
                lines.append(f"{who} prefers {version_of(winner.bundle)}: {reason}")
        for owner, rule, some in () if request else self._could_serve(entries)[:3]:
            winner = next(entry for entry in rule.ids if entry in self._settlement.picks)
            if rule.ids.index(winner) < rule.ids.index(some[0]) or not cause:
                needs = phrases.needs(rule.reason.details["requirement"])
                gets = f"{title(winner.bundle)}: {_preference(None, winner, some[0])}"
                lines.append(f"{title(owner.bundle)} needs {needs}, and gets {gets}")
        if lines:
            return "\n  ".join(
                map(phrases.plain, [f"{name} is possible, but less preferred.", *lines])
            )
        if cause:
            return tree(
                f"{name} is possible, but not beside a choice that came first.",
                facts_of(cause),
            )
        return phrases.plain(f"{name} is possible, but nothing requests or needs it.")


def _verdict(facts: Sequence[Fact]) -> str:
    own = {fact.kind: fact for fact in facts if fact.depth == 1}
    if "held" in own and "requires" not in (fact.kind for fact in facts):
        return "has to wait: the installed version is held"
    if "no-edge" in own and own["no-edge"].details["route"]:
        return f"is {phrases.count(len(own['no-edge'].details['route']), 'hop')} away"
    return "cannot be chosen"


def _preference(request: Request | None, winner: Entry, loser: Entry) -> str:
    """Why the winner comes first in the order of candidates."""
    by_version = request is not None and request.ranking is not Ranking.CHANNEL
    if request and by_version:
        higher = request.compare(loser.bundle, winner.bundle) > 0
        return (
            f"{version_of(loser.bundle)} {outcomes.why_outranked(request, loser)}"
            if higher
            else "it is higher"
        )
    if winner.installed:
        return "it is already installed"
    if winner.catalog != loser.catalog:
        return f"catalog {winner.catalog} comes before {loser.catalog}"
    if winner.bundle.package != loser.bundle.package:
        return "default channels come first, and then packages by name"
    if winner.channel != loser.channel:
        return f"channel {winner.channel} comes before {loser.channel}"
    return f"it is nearer the head of channel {winner.channel}"
