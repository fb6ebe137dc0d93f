"""OLM v1's CRD check along a way: each bundle is compared with what the earlier ones have left."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from resolver.common.migrations import CrdChange
from resolver.common.phrases import at_most, count
from resolver.kube.kinds.context import Context
from resolver.kube.objects import extensions
from resolver.kube.objects.inventory import STORED_VERSIONS, Inventory
from resolver.kube.objects.pruning import packed_definition
from resolver.kube.objects.resources import CRD
from resolver.readers.catalogs.crd_definitions import unpacked
from resolver.readers.catalogs.known_bundles import KnownBundles
from variables.model.bundles import Bundle
from variables.model.manifests import BundleManifests
from variables.model.requests import Request

_MOST_TOLD = 3


class UnsafeCrd(NamedTuple):
    """A CRD of a bundle that fails the check."""

    bundle: Bundle
    name: str
    changes: Sequence[CrdChange]

    def __str__(self) -> str:
        """The end of the sentence "the bundle ...". The effects of a removal are not told."""
        removed = [(c.version, c.path) for c in self.changes if c.kind == "existingFieldRemoval"]
        told = [one.message for one in self.changes if not _follows_from(one, removed)]
        told = at_most(told, _MOST_TOLD, lambda n: f"and {count(n, 'more change')}")
        return f"changes the CRD {self.name}: {'; '.join(told)}"


def _follows_from(change: CrdChange, removed: Iterable[tuple[str, str]]) -> bool:
    is_removal = change.kind == "existingFieldRemoval"
    return any(
        change.path.startswith(f"{path}.") or (change.path == path and not is_removal)
        for version, path in removed
        if version == change.version
    )


class _Applied(NamedTuple):
    """A CRD as the cluster has it, or would have it by then."""

    definition: str
    stored: frozenset[str] = frozenset()


def between(old: BundleManifests, new: BundleManifests, bundle: Bundle) -> list[UnsafeCrd]:
    """For the hop to ``bundle``, with the manifests ``new``, of a fresh install of ``old``."""
    return list(_hop({crd.name: _Applied(crd.definition) for crd in old.crds}, bundle, new))


def along(
    inventory: Inventory | None,
    known: KnownBundles,
    installed: Bundle | None,
    way: Sequence[Bundle],
) -> Iterator[UnsafeCrd]:
    """A hop to or from a bundle whose manifests are not at hand cannot be checked.

    Without an ``inventory``, the cluster has just the CRDs of the ``installed`` bundle.
    """
    seen = list(map(known.at_hand, way))
    names = {crd.name for manifests in seen if manifests for crd in manifests.crds}
    today = known.at_hand(installed) if installed and names else None
    applied = _in_the_cluster(inventory, names, today)
    for bundle, manifests in zip(way, seen, strict=True):
        if not (manifests and manifests.is_whole):
            applied = {}
            continue
        yield from _hop(applied, bundle, manifests)
        applied = {
            crd.name: _Applied(crd.definition, _stored_in(applied.get(crd.name)))
            for crd in manifests.crds
        }


def unsafe_for(context: Context, request: Request, way: Sequence[Bundle]) -> Iterator[UnsafeCrd]:
    """For a ClusterExtension. A version that the cluster stores today is a hazard of its own."""
    inventory = context.inventory
    installed = request.installed.bundle if request.installed else None
    if extensions.CRD_CHECK.or_default(inventory[request.ref].data) == "None":
        return
    for one in along(inventory, context.invocation.bundles, installed, way):
        live = inventory.get(CRD.ref(None, one.name))
        stored = STORED_VERSIONS.or_default(live and live.data)
        others = [
            c for c in one.changes if c.kind != "storedVersionRemoval" or c.version not in stored
        ]
        yield from [one._replace(changes=others)] if others else ()


def _in_the_cluster(
    inventory: Inventory | None, names: Iterable[str], installed: BundleManifests | None
) -> dict[str, _Applied]:
    """The installed bundle's CRD stands in for a live one whose schemas were not given."""
    shipped = {crd.name: crd.definition for crd in installed.crds} if installed else {}
    found = {}
    for name in names:
        live = inventory.get(CRD.ref(None, name)) if inventory else None
        definition = (live and packed_definition(live.data)) or shipped.get(name, "")
        found[name] = _Applied(
            definition, frozenset(STORED_VERSIONS.or_default(live and live.data))
        )
    return found


def _hop(
    applied: Mapping[str, _Applied], bundle: Bundle, manifests: BundleManifests
) -> Iterator[UnsafeCrd]:
    for crd in manifests.crds:
        old = applied.get(crd.name)
        if old and (changes := _changes(old, crd.definition, crd.name in manifests.converted)):
            yield UnsafeCrd(bundle, crd.name, changes)


@lru_cache(maxsize=1024)  # most releases leave most CRDs alone, and a fleet repeats the same hops
def _changes(old: _Applied, definition: str, is_converted: bool) -> Sequence[CrdChange]:
    from resolver.kube.olm_v1.crd_safety import unsafe_changes

    before, after = unpacked(old.definition), unpacked(definition)
    if not (before and after):
        return ()
    return unsafe_changes(before, after.with_webhook() if is_converted else after, old.stored)


@lru_cache(maxsize=1024)
def _stored_in(crd: _Applied | None) -> frozenset[str]:
    definition = crd and unpacked(crd.definition)
    return frozenset([*(crd.stored if crd else ()), *(definition.storage if definition else ())])
