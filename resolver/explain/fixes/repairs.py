"""Proposals that patch one request: its package, catalog, channel, range or starting point."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.common.phrases import join_names, near_misses
from resolver.explain.conflicts import alternatives
from resolver.explain.fixes import catalog_uncertainty, groups
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import catalog_objects, edits, objects, subscriptions
from resolver.kube.objects.catalog_objects import PRIORITY
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CATALOG_SOURCE, CLUSTER_CATALOG
from resolver.kube.objects.subscriptions import START
from variables.model import faults
from variables.model.catalog import Package
from variables.model.facts import RequestFact
from variables.model.moves import Moves
from variables.model.requests import Request
from variables.sources.requests import CatalogTie

_DIGITS = re.compile(r"\d+")


class Repairs:
    def __init__(self, context: Context, moves: Moves, request: Request) -> None:
        self._context = context
        self._moves = moves
        self._request = request
        self._kind = KINDS[request.ref.kind]
        self._obj = context.inventory[request.ref]
        self._who = name_of(request)

    def for_fault(self, fault: RequestFact | None) -> Iterator[Proposal]:
        """``fault`` is what is wrong with the request alone, if anything is."""
        who = self._who
        match fault and alternatives.completed(self._moves, self._request, fault):
            case faults.PackageUnknown(similar=similar):
                yield from self.other_catalogs(Harm.REPAIR)
                yield from self._other_packages(similar)
                return
            case faults.CatalogNotSupplied():
                return
            case faults.CatalogUnknown(slip_for=meant) if meant:
                if not catalog_uncertainty.runs_as_written(self._context, self._request):
                    yield from self.other_catalogs(Harm.REPAIR, meant, only=meant)
                return
            case faults.CatalogUnknown(name, known):
                yield from self.other_catalogs(Harm.REPAIR, near_misses(name, known))
                return
            case faults.CatalogElsewhere(visible=homes) if homes:
                for home in homes:
                    change = subscriptions.SOURCE_NAMESPACE.patch(home)
                    yield self._patch(f"correct the sourceNamespace of {who} to {home}", change)
                return
            case faults.CatalogElsewhere(name, _, homes):
                yield from self._copy_source(name, homes)
                if catalog_uncertainty.may_lack_catalog_source(self._context, self._request):
                    return
            case faults.CatalogNotServing(name):
                summary = (
                    f"until it is fixed, make the ClusterCatalog {name} Unavailable; nothing "
                    "then comes from it"
                )
                catalog = self._context.inventory[CLUSTER_CATALOG.ref(None, name)]
                yield from self.other_catalogs(Harm.RETARGET)
                if all(other.name == name for other, _ in self._request.candidates.catalogs):
                    summary += ", and OLM v1 reports an error while it has no other"
                yield Proposal(Harm.RETARGET, summary, [catalog_objects.set_aside(catalog)])
                return
            case CatalogTie() as tie:
                yield from self._break_tie(tie)
                return
            case faults.ChannelUnknown() as unknown:
                yield from self.other_catalogs(Harm.REPAIR, only=unknown.elsewhere)
                yield from self._similar_channels(unknown)
            case faults.StartUnknown(meant=name):
                if name:
                    yield self._patch(
                        f"correct the startingCSV of {who} to {name}", START.patch(name)
                    )
                yield self._patch(f"drop the startingCSV of {who}", START.patch(None))
            case faults.SeveralOperatorGroups():
                yield from groups.keep_one(self._context.inventory, self._moves.scope)
            case faults.BadField(ref, path) if ref == self._request.ref:
                keys = tuple(map(str, takewhile(lambda step: isinstance(step, str), path)))
                if len(keys) > 1 and self._kind.can_drop(path):
                    summary = f"drop the unreadable {keys[-1]} from {who}"
                    yield self._patch(summary, objects.nested(keys, None), Harm.RETARGET)
        yield from self.other_catalogs(Harm.RETARGET)

    def _patch(self, summary: str, change: Json, harm: Harm = Harm.REPAIR) -> Proposal:
        return Proposal(harm, summary, [edits.patch(self._obj, change)])

    def _with_channel_of(self, package: Package, summary: str, change: Json) -> tuple[str, Json]:
        """Where the package lacks the requested channels, move to its likeliest channel too."""
        asked = self._request.candidates.channels
        if not asked or package.channels.keys() & set(asked):
            return summary, change
        likely = (*self._holders(package), *near_misses(asked[0], package.channels))
        name = next(iter(likely), package.default_channel)
        channel = self._kind.set_channel(name) or {}
        return f"{summary}, in channel {name}", edits.combined(change, channel)

    def _holders(self, package: Package) -> list[str]:
        """The channels that list the installed bundle."""
        name = self._request.installed.bundle.name if self._request.installed else None
        return [channel.name for channel in package.channels.values() if name in channel.entries]

    def _similar_channels(self, fault: faults.ChannelUnknown) -> Iterator[Proposal]:
        """Correct a typo. A name with other digits is no typo if another channel has the bundle."""
        holders = [name for package in self._request.packages() for name in self._holders(package)]
        asked = {_DIGITS.sub("", name) for name in fault.channels}
        for name in fault.similar:
            is_typo = not holders or name in holders or _DIGITS.sub("", name) not in asked
            if is_typo and (corrected := self._kind.set_channel(name)):
                yield self._patch(f"correct the channel of {self._who} to {name}", corrected)

    def other_catalogs(
        self, harm: Harm, likely: Sequence[str] = (), only: Sequence[str] | None = None
    ) -> Iterator[Proposal]:
        """Try the ``likely`` catalogs first, and then those that have a requested channel."""
        asked = self._request.candidates.channels
        found = alternatives.elsewhere(self._moves.scope, self._request)
        found.sort(key=lambda p: (p.catalog not in likely, p.channels.keys().isdisjoint(asked)))
        for package in (one for one in found if only is None or one.catalog in only):
            if change := self._kind.set_catalog(self._context, self._obj, package.catalog):
                summary = f"point {self._who} at catalog {package.catalog}"
                yield self._patch(*self._with_channel_of(package, summary, change), harm)

    def _copy_source(self, name: str, homes: Sequence[str]) -> Iterator[Proposal]:
        namespace = self._request.ref.namespace
        asked = subscriptions.SOURCE_NAMESPACE.or_default(self._obj.data)
        home = asked if asked in homes else homes[0]
        source = self._context.inventory[CATALOG_SOURCE.ref(home, name)]
        if copy := catalog_objects.copied(source, namespace):
            summary = (
                f"copy the CatalogSource {name} from {home} to {namespace}, where {self._who} can "
                "see it"
            )
            if secrets := catalog_objects.SECRETS.or_default(source.data):
                summary += f"; copy its pull secret {join_names(secrets)} first"
            change = edits.patch(self._obj, subscriptions.SOURCE_NAMESPACE.patch(namespace))
            yield Proposal(Harm.REPAIR, summary, [edits.create(copy), change])

    def _other_packages(self, similar: Sequence[str]) -> Iterator[Proposal]:
        """Try the package of the installed bundle, and then the packages with a similar name."""
        installed, field = self._request.installed, self._kind.package
        for name in dict.fromkeys([installed.bundle.package if installed else "", *similar]):
            catalogs = (catalog for catalog, _ in self._request.candidates.catalogs)
            package = next((c.packages[name] for c in catalogs if name in c.packages), None)
            if not (package and field):
                continue
            summary = f"correct the package of {self._who} to {name}"
            summary, change = self._with_channel_of(package, summary, field.patch(name))
            changes = self._kind.change_package(self._obj, change)
            if changes[0].op == "delete":
                if installed:  # deleting the request would uninstall it
                    continue
                summary += f", by deleting and creating it, because {field.path[-1]} is immutable"
            yield Proposal(Harm.REPAIR, summary, changes, name)

    def _break_tie(self, tie: CatalogTie) -> Iterator[Proposal]:
        for name in tie.offers:
            if change := self._kind.set_catalog(self._context, self._obj, name):
                yield self._patch(f"select catalog {name} in {self._who}", change, Harm.RETARGET)
            elif catalog := self._context.inventory.get(CLUSTER_CATALOG.ref(None, name)):
                edit = edits.patch(catalog, PRIORITY.patch(tie.priority + 1))
                summary = f"raise the priority of the ClusterCatalog {name}"
                yield Proposal(Harm.RETARGET, summary, [edit])


_LONGEST_RANGE = 64  # in the CRDs


def retargets(moves: Moves, obj: KubeObject, request: Request) -> Iterator[Proposal]:
    for summary, change in _changes(moves, obj, request):
        if change:
            yield Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])


def short_of_loss(inventory: Inventory, request: Request, proposal: Proposal) -> Proposal | None:
    """The same proposal, with a range that ends before the hop that would lose data."""
    last = next((s.old for s in proposal.losses if s.old.package == request.package), None)
    if not (last and (limit := KINDS[request.ref.kind].set_range(f"<={last.version}"))):
        return None
    own = [e for e in proposal.edits if inventory.ref_of(e) == request.ref and e.patch]
    change = edits.combined(own[0].patch or {}, limit) if own else limit
    changes = [edits.patch(inventory[request.ref], change)]
    changes += (edit for edit in proposal.edits if edit not in own)
    summary = f"{proposal.summary}, but keep it at or below {last.version}, which loses no CRD"
    return Proposal(proposal.harm, summary, changes, proposal.package)


def _changes(moves: Moves, obj: KubeObject, request: Request) -> Iterator[tuple[str, Json | None]]:
    kind, who, installed = KINDS[request.ref.kind], name_of(request), request.installed
    if request.start:
        yield f"drop the startingCSV of {who}", START.patch(None)
    if request.range is not None and installed and kind.reads_annotations(obj):
        aims = [entry for entry in moves.offer(request).ranked if request.admits(entry.bundle)]
        hops = [str(entry.bundle.version) for entry in moves.route(request, aims)][:-1]
        if hops and not request.hold:
            wider = (" || ".join([*hops, str(request.range)]), f"{hops[0]} || {request.range}")
            text = next((text for text in wider if len(text) <= _LONGEST_RANGE), hops[0])
            yield f"widen the range of {who} to admit the next hop, {hops[0]}", kind.set_range(text)
        version = str(installed.bundle.version)
        if version and not request.admits(installed.bundle):
            summary = f"set the range of {who} to the installed version, {version}"
            yield summary, kind.set_range(version)
    # In OLM, a second Subscription to an installed package fails on the first one's channel too.
    is_second = not installed and any(
        other.installed and other.package == request.package for other in moves.scope.requests
    )
    if not is_second or kind.reads_annotations(obj):
        for name in _channels_to_try(moves, request):
            yield f"move {who} to channel {name}", kind.set_channel(name)
    if request.range is not None:
        yield f"drop the range {request.range} from {who}", kind.set_range(None)


def _channels_to_try(moves: Moves, request: Request) -> list[str]:
    """The other channels. Prefer those with the installed bundle, the default, then the newest."""
    own = request.candidates.channels
    if not own:
        return []
    current = request.installed.bundle.name if request.installed else None
    defaults = {package.channels.get(package.default_channel) for package in request.packages()}
    channels = [channel for package in request.packages() for channel in package.channels.values()]
    channels.sort(key=lambda c: c.chain[0].bundle.rank if c.chain else (), reverse=True)
    channels.sort(key=lambda c: (current not in c.entries, c not in defaults))
    names = [*dict.fromkeys(channel.name for channel in channels)]
    if request.installed:  # a plan has tried these by itself
        names = [n for n in names if not any(fnmatchcase(n, g) for g in request.candidates.switch)]
    is_alone = sum(member.package == request.package for member in moves.scope.members) == 1
    if request.installed and is_alone and not moves.offer(request).fault:
        # Of the channels that lead to the same bundles, one is enough to try.
        effects = {_effect(moves, request, own): ""}
        for name in names:
            effects.setdefault(_effect(moves, request, (name,)), name)
        names = list(filter(None, effects.values()))
    return [name for name in names if (name,) != own]


def _effect(moves: Moves, request: Request, channels: tuple[str, ...]) -> Hashable:
    moved = replace(request, candidates=replace(request.candidates, channels=channels))
    return moves.offer(moved).stay_listed, frozenset(e.bundle for e in moves.connected(moved))
