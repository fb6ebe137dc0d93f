"""Warnings about a step: deprecations, and choices that OLM would make differently."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.explain import outcomes, phrases
from resolver.explain.phrases import clip, title, version_of
from resolver.explain.sentences import broken_channel
from resolver.selections import Selections
from variables.bundles import Entry
from variables.requests import Ranking, Request
from variables.rules import Rules
from variables.scope import Platform
from variables.sources import edges, platform


def about_step(selections: Selections) -> Iterator[str]:
    rules = selections.settlement.rules
    for entry in selections.rows:
        requests = selections.requests.get(entry, ())
        yield from deprecations(rules, entry)
        if not requests and rules.scope.namespace is None:
            yield f"{title(entry.bundle)} is installed as a dependency, which OLM v1 would refuse."
        for request in requests:
            if (
                request not in selections.settlement.failed
                and request.ranking is not Ranking.ORPHAN
            ):
                yield from _about_request(selections, request, entry)


def deprecations(rules: Rules, entry: Entry) -> Iterator[str]:
    bundle = entry.bundle
    for source in rules.scope.sources:
        package = source.catalog.packages.get(bundle.package)
        if package and package.deprecations and package.catalog == entry.catalog:
            for key, what in (
                (("olm.package", ""), f"Package {bundle.package}"),
                (("olm.channel", entry.channel), f"Channel {entry.channel} of {bundle.package}"),
                (("olm.bundle", bundle.name), f"Bundle {bundle.name}"),
            ):
                if key in package.deprecations:
                    yield f"{what} is deprecated: {clip(package.deprecations[key], 600)}"


def named_downgrade(request: Request, before: Entry, after: Entry) -> Iterator[str]:
    if not request.force and request.compare(after.bundle, before.bundle) < 0:
        yield (
            f"{title(after.bundle)} is a downgrade from {version_of(before.bundle)}; it is taken "
            f"because its replaces or skips names {before.bundle.name}."
        )


def _about_request(selections: Selections, request: Request, entry: Entry) -> Iterator[str]:
    rules, installed = selections.settlement.rules, request.installed
    if installed and not entry.installed:
        yield from named_downgrade(request, installed, entry)
    stay = selections.stays.get(request)
    if stay and stay.reason == "UpToDate" and stay.entries:
        loser = stay.entries[0]
        yield (
            f"{title(entry.bundle)} stays although {version_of(loser.bundle)} succeeds it: "
            f"that {outcomes.why_outranked(request, loser)}."
        )
    if request.ranking is Ranking.CHANNEL:
        offer = rules.offer(request)
        if len(offer.channels) > 1:
            for defect in filter(None, (channel.defect for channel in offer.channels)):
                broken = broken_channel("", dict(defect.details))
                yield f"{request.ref} passes over a channel that OLM would fail on: {broken}."
        if installed or request.range is not None or rules.scope.platform != Platform():
            yield from _unlike_olm(rules, request, entry)


def _unlike_olm(rules: Rules, request: Request, chosen: Entry) -> Iterator[str]:
    """Where OLM v0 would take another bundle because it lacks one of our rules."""
    current = request.installed.bundle if request.installed else None
    if request.hold or request.force or rules.scope.successors != "legacy":
        return
    for entry in rules.offer(request).ranked:
        if entry is chosen:
            return
        if current and not entry.names(current.name):
            if not edges.in_skip_range(current, entry):
                continue
            if request.compare(entry.bundle, current) <= 0:
                why = f"its skipRange includes {version_of(current)}, but it is not higher"
                break
        if not request.admits(entry.bundle):
            why = f"OLM does not read the range {request.range}"
        elif any(platform.misfits(entry.bundle, rules.scope.platform)):
            why = "OLM does not check that it fits this cluster until it installs it"
        else:
            continue
        break
    else:
        return
    yield f"For {request.ref}, OLM would try {phrases.title(entry.bundle)}: {why}."
