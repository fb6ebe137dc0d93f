"""From a settlement to its selections, as the fields of a Selection."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from constraints.model import Dependency
from resolver.explain import outcomes, phrases
from resolver.fields import Json
from variables.bundles import Bundle, Entry
from variables.requests import Ranking, Request
from variables.requirements import Requirement
from variables.rules import Rules
from variables.settlement import Settlement
from variables.stays import REASONS, Stay, stay_of

Needs = dict[Entry, list[tuple[Entry, Requirement]]]
"""For each entry: who needs it, and through which requirement."""


class Selections:
    def __init__(self, settlement: Settlement) -> None:
        self.settlement = settlement
        self.stays: dict[Request, Stay] = {}
        self.requests: defaultdict[Entry, list[Request]] = defaultdict(list)
        for request in settlement.rules.scope.requests:
            if entry := settlement.chosen(request):
                self.requests[entry].append(request)
                if entry.installed:
                    self.stays[request] = stay_of(settlement, request, entry)
        entries = [pick for pick in settlement.picks if type(pick) is Entry]
        self.needs = needs_among(settlement.rules, entries, settlement.picks)
        self.rows = {entry: self._row(entry) for entry in entries}

    def _row(self, entry: Entry) -> Json:
        rules, requests = self.settlement.rules, self.requests.get(entry)
        needs = self.needs.get(entry, ())
        if not requests:
            return row(rules, None, entry, None, needs)
        if not entry.installed:
            before = requests[0].installed
            return row(rules, requests[0], entry, before.bundle if before else None, needs)
        request = min(requests, key=lambda request: REASONS.index(self.stays[request].reason))
        stay = self.stays[request]
        return row(
            rules,
            request,
            entry,
            None,
            needs,
            (stay.reason, outcomes.why_kept(rules, request, entry, stay)),
        )


def needs_among(rules: Rules, entries: Iterable[Entry], selected: Collection[object]) -> Needs:
    """Each requirement is put down to the first of its candidates that was selected."""
    order: dict[object, int] = {}
    needs: Needs = defaultdict(list)
    for entry in entries:
        for rule in rules[entry].constraints if entry.bundle.requirements else ():
            if type(rule) is Dependency:
                providers = list(filter(selected.__contains__, rule.ids))
                if len(providers) > 1:
                    order = order or {pick: index for index, pick in enumerate(selected)}
                    providers.sort(key=order.__getitem__)
                if providers and providers[0] is not entry:
                    needs[providers[0]].append((entry, rule.reason.details["requirement"]))
    return needs


def row(
    rules: Rules,
    request: Request | None,
    entry: Entry,
    before: Bundle | None,
    needs: Collection[tuple[Entry, Requirement]],
    kept: tuple[str, str] | None = None,
) -> Json:
    """``kept`` is the reason and the message for a bundle that stays."""
    bundle = entry.bundle
    if kept:
        action, message = "keep", kept[1]
    elif request is None:
        owner, requirement = next(iter(needs), (None, None))
        action, message = "install", "an earlier step needs it"
        if owner and requirement:
            message = f"{phrases.title(owner.bundle)} needs {phrases.needs(requirement)}"
    else:
        action, message = (
            _action(request, before, bundle),
            outcomes.why_moved(rules, request, before, entry),
        )
    requested = request is not None and request.ranking is not Ranking.ORPHAN
    return {
        "namespace": rules.scope.namespace,
        "package": bundle.package or (request and request.package) or None,
        "bundle": bundle.name,
        "version": bundle.version or None,
        "catalog": entry.catalog or None,
        "channel": entry.channel or None,
        "image": bundle.image or None,
        "format": bundle.format or None,
        "action": action,
        "reason": kept[0] if kept else None,
        "from": before.name if before else None,
        "request": str(request.ref) if request and requested else None,
        "requiredBy": sorted({owner.bundle.name for owner, _ in needs}) if needs else [],
        "message": phrases.clip(phrases.plain(message)),
        "machine": (request and request.machine) or None,
    }


def in_order(rows: Iterable[Json]) -> list[Json]:
    return sorted(
        rows,
        key=lambda r: (r["namespace"] or "", r["package"] or "", r["machine"] or "", r["bundle"]),
    )


def _action(request: Request, before: Bundle | None, after: Bundle) -> str:
    if before is None:
        return "install"
    if request.compare(after, before) < 0:
        return "downgrade"
    return "reinstall" if request.force and after.rank == before.rank else "upgrade"
