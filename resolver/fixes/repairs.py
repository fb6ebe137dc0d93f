"""The least harmful proposals: mending a name or a link."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations, takewhile

from resolver import edits
from resolver.explain import alternatives
from resolver.explain.phrases import listed, near_misses
from resolver.fields import Json
from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds import registry
from resolver.kinds.catalog_objects import NAME_LABEL
from resolver.kinds.context import Context
from resolver.kinds.extensions import CATALOG
from resolver.request_fields import LAYOUTS, subscription
from variables.catalog import Package
from variables.reasons import Reason
from variables.requests import Ranking, Ref, Request
from variables.rules import Rules


class Repairs:
    """Proposals for one request. ``fault`` is what is wrong with it alone, if anything is."""

    def __init__(
        self, context: Context, rules: Rules, request: Request, fault: Reason | None
    ) -> None:
        self._context = context
        self._rules = rules
        self._request = request
        self._fault = fault
        self._obj = context.inventory[request.ref]
        self._who = name_of(request)

    def __iter__(self) -> Iterator[Proposal]:
        kind, details = (self._fault.kind, dict(self._fault.details)) if self._fault else ("", {})
        if kind == "package-unknown":
            yield from self._other_catalogs(Harm.REPAIR)
            yield from self._similar_packages()
        elif kind == "channel-unknown":
            for name in alternatives.for_fault(self._rules, self._request, kind)["similar"]:
                change = LAYOUTS[self._request.ref.kind].set_channel(name)
                yield self._patch(f"correct the channel of {self._who} to {name}", change)
        elif kind == "start-unknown":
            yield self._patch(
                f"drop the startingCSV of {self._who}", {"spec": {"startingCSV": None}}
            )
        elif kind == "catalog-unknown":
            yield from self._other_catalogs(
                Harm.REPAIR, near_misses(details["catalog"], details["known"])
            )
        elif kind == "catalog-elsewhere":
            for home in details["visible"]:
                change = {"spec": {"sourceNamespace": home}}
                yield self._patch(f"correct the sourceNamespace of {self._who} to {home}", change)
        elif kind == "catalog-tie":
            yield from self._break_tie(details)
        elif kind == "operator-groups":
            yield from self._one_operator_group(details["names"])
        elif kind == "bad-field" and details["object"] == str(self._request.ref):
            yield from self._drop_field(details["path"])
        if kind not in ("package-unknown", "catalog-unknown", "catalog-tie") and not details.get(
            "visible"
        ):
            yield from self._other_catalogs(Harm.RETARGET)

    def _patch(
        self, summary: str, change: Json, harm: Harm = Harm.REPAIR, package: str = ""
    ) -> Proposal:
        return Proposal(harm, summary, [edits.patch(self._obj, change)], package)

    def _with_channel_of(self, package: Package, summary: str, change: Json) -> tuple[str, Json]:
        """Where the package lacks the requested channels, move to its default channel too."""
        request = self._request
        if not request.channels or package.channels.keys() & set(request.channels):
            return summary, change
        name = next(
            iter(near_misses(request.channels[0], package.channels)), package.default_channel
        )
        more = LAYOUTS[request.ref.kind].set_channel(name)
        return f"{summary}, in channel {name}", edits.merge(change, more)

    def _other_catalogs(self, harm: Harm, likely: Sequence[str] = ()) -> Iterator[Proposal]:
        request = self._request
        found = alternatives.elsewhere(self._rules.scope, request)
        for package in sorted(found, key=lambda package: package.catalog not in likely):
            name = package.catalog
            if request.ref.kind == registry.SUBSCRIPTION:
                home = self._context.catalogs.home_of(name, request.ref.namespace)
                change: Json = {
                    "spec": {"source": name, **({"sourceNamespace": home} if home else {})}
                }
            elif request.ref.kind == registry.EXTENSION:
                change = _selecting(name)
            else:
                return
            summary = f"point {self._who} at catalog {name}"
            yield self._patch(*self._with_channel_of(package, summary, change), harm)

    def _similar_packages(self) -> Iterator[Proposal]:
        request, layout = self._request, LAYOUTS[self._request.ref.kind]
        known = {
            n: p for source in reversed(request.sources) for n, p in source.catalog.packages.items()
        }
        own = request.installed.bundle.package if request.installed else ""
        for name in dict.fromkeys(
            [*([own] if own in known else []), *near_misses(request.package, known)]
        ):
            summary = f"correct the package of {self._who} to {name}"
            summary, change = self._with_channel_of(
                known[name], summary, edits.nested(layout.package, name)
            )
            if request.ref.kind != registry.EXTENSION:
                yield self._patch(summary, change, package=name)
            elif not request.installed:
                summary += ", by deleting and creating it, because packageName is immutable"
                fresh = edits.create(edits.merge(_as_written(self._obj), change))
                yield Proposal(Harm.REPAIR, summary, [edits.delete(self._obj), fresh], name)

    def _break_tie(self, details: Json) -> Iterator[Proposal]:
        for name in details["offers"]:
            catalog = self._context.inventory.get(Ref("ClusterCatalog", "", name))
            if self._request.ref.kind == registry.EXTENSION:
                yield self._patch(
                    f"select catalog {name} in {self._who}", _selecting(name), Harm.RETARGET
                )
            elif catalog:
                change = edits.patch(catalog, {"spec": {"priority": details["priority"] + 1}})
                yield Proposal(
                    Harm.RETARGET, f"raise the priority of the ClusterCatalog {name}", [change]
                )

    def _one_operator_group(self, names: list[str]) -> Iterator[Proposal]:
        for kept in names:
            others = [
                Ref("OperatorGroup", self._request.ref.namespace, n) for n in names if n != kept
            ]
            summary = (
                f"keep the OperatorGroup {kept}, and delete {listed(ref.name for ref in others)}"
            )
            yield Proposal(
                Harm.REPAIR, summary, [edits.delete(self._context.inventory[r]) for r in others]
            )

    def _drop_field(self, path: list[str | int]) -> Iterator[Proposal]:
        keys = tuple(map(str, takewhile(lambda step: isinstance(step, str), path)))
        if len(keys) > 1 and keys[0] != "status":
            summary = f"drop the unreadable {keys[-1]} from {self._who}"
            yield self._patch(summary, edits.nested(keys, None), Harm.RETARGET)


def links(context: Context, rules: Rules, requests: Sequence[Request]) -> Iterator[Proposal]:
    """Tie an orphan CSV to a Subscription, or to the CSV that it replaces."""
    inventory = context.inventory
    for one, other in permutations(requests, 2):
        if other.ranking is not Ranking.ORPHAN or not other.installed:
            continue
        csv = other.installed.bundle
        listed_there = any(
            e.bundle.name == csv.name for c in rules.offer(one).channels for e in c.entries.values()
        )
        if one.package != csv.package and not listed_there:
            continue
        own = one.ref if one.ranking is Ranking.ORPHAN else next(iter(one.owns), None)
        if own is None:
            status = {
                "installedCSV": csv.name,
                "currentCSV": csv.name,
                "lastUpdated": context.settings.now,
            }
            summary = f"link {name_of(one)} to the CSV {csv.name}, which is already installed"
            yield Proposal(
                Harm.REPAIR, summary, [edits.patch(inventory[one.ref], {"status": status})]
            )
        elif one.installed and one.installed.bundle.version.key != csv.version.key:
            old, new = (
                (own, other.ref) if one.installed.bundle.version < csv.version else (other.ref, own)
            )
            summary = (
                f"mark the CSV {new.name} as replacing {old.name}, so that the older one is retired"
            )
            yield Proposal(
                Harm.REPAIR,
                summary,
                [edits.patch(inventory[new], {"spec": {"replaces": old.name}})],
            )


def adoption(context: Context, rules: Rules, orphan: Request) -> Iterator[Proposal]:
    """Give an orphan CSV a Subscription, so that it can be upgraded."""
    entry, namespace = orphan.installed, orphan.ref.namespace
    requests = rules.scope.requests
    taken = any(
        r.ranking is Ranking.CHANNEL and orphan.package in (r.package, r.ref.name) for r in requests
    )
    if not entry or not entry.channel or taken or orphan.holds:
        return
    source = entry.catalog
    if context.catalogs.lone:  # only other Subscriptions know what the cluster calls it
        source = next(filter(None, (request.source_name for request in requests)), source)
    home = context.catalogs.home_of(source, namespace) or context.settings.global_namespaces[0]
    new = edits.merge(
        subscription(namespace, orphan.package, source, home), {"spec": {"channel": entry.channel}}
    )
    status = {"installedCSV": entry.bundle.name, "lastUpdated": context.settings.now}
    summary = f"subscribe to {orphan.package} in channel {entry.channel}, so that it can upgrade"
    yield Proposal(
        Harm.RETARGET, summary, [edits.create(new), edits.patch(new, {"status": status})]
    )


def _selecting(catalog: str) -> Json:
    return edits.nested(
        (*CATALOG, "selector"), {"matchLabels": {NAME_LABEL: catalog}, "matchExpressions": None}
    )


def _as_written(obj: Json) -> Json:
    """The object without what the server adds."""
    metadata = {k: v for k, v in obj["metadata"].items() if k in ("name", "labels", "annotations")}
    return {
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "metadata": metadata,
        "spec": obj["spec"],
    }
