"""The findings about OLM v1: the bundles that it refuses, and the hops that fail its CRD check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from constraints import Deadline
from resolver.common import phrases
from resolver.common.errors import InputError
from resolver.common.phrases import clip, join_names, version_of
from resolver.common.results import Finding
from resolver.common.v1_features import OlmV1
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.findings import finding
from resolver.kube.olm_v1 import crd_hops
from resolver.kube.olm_v1.refusals import modes_of, refusals_of
from resolver.readers.catalogs.known_bundles import HOW_TO_SUPPLY, KnownBundles
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Package
from variables.model.manifests import BundleManifests
from variables.model.upgrade_graph import in_skip_range


class V1Check:
    """For one catalog. It remembers what it could not see, for ``warnings`` and ``notices``."""

    def __init__(self, known: KnownBundles, olm: OlmV1 | None) -> None:
        """Without ``olm``, only the hops are checked."""
        self._known = known
        self._olm = olm
        self._is_asked = bool(known or olm)
        """Whether a flag shows that the user counts on the CRD check."""
        self._unseen: dict[str, Bundle] = {}
        self._uncompared: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._failed_pulls: list[str] = []

    def refused(self, package: Package, added: Collection[str] | None) -> Iterator[Finding]:
        """Of the ``added`` bundles, or else of the head of each channel."""
        for channel, name in _to_judge(package, added) if self._olm else ():
            if (bundle := package.bundles.get(name)) and (whys := self._refusals(bundle)):
                message = f"OLM v1 refuses it: {'; '.join(whys)}"
                yield finding("v1-refuses", package.name, channel, name, message)

    def unsafe_hops(
        self, old: Package, new: Package, added: Collection[str], deadline: Deadline
    ) -> Iterator[Finding]:
        """Of the edges that ``old`` lacks, and of all that lead to an ``added`` bundle."""
        earlier = sorted({**new.bundles, **old.bundles}.values(), key=lambda one: one.rank)
        for channel in new.channels.values():
            released = old.channels[channel.name].entries if channel.name in old.channels else {}
            for name, entry in channel.entries.items():
                was = released.get(name) if name not in added else None
                is_same = was and _is_unchanged(was.bundle, entry.bundle)
                if not (was and is_same and _edges(was) == _edges(entry)):
                    origins = [
                        bundle
                        for bundle in earlier
                        if _leads(bundle, entry) and not (was and is_same and _leads(bundle, was))
                    ]
                    yield from self._unsafe(entry, origins, earlier, new, deadline)

    def warnings(self) -> Iterator[CodedWarning]:
        if self._failed_pulls:
            more = len(self._failed_pulls) - 1
            text = f"A bundle could not be pulled: {clip(self._failed_pulls[0], 500)}"
            yield warning("unchecked", f"{text}{f'; and {more} more' if more else ''}.")
        if unseen := self._unseen.values():
            has_modes = all(modes_of(one, self._known.at_hand(one)) is not None for one in unseen)
            parts = "webhooks or objects" if has_modes else "install modes, webhooks or objects"
            yield warning(
                "unchecked",
                f"The manifests of {join_names(self._unseen, most=3)} were not seen, so OLM v1 may "
                f"still refuse their {parts}; {self._known.how_to_supply(unseen)}.",
            )
        yield from (warning("unchecked", text) for text in self._gaps() if self._is_asked)

    def notices(self) -> Iterator[str]:
        return (text for text in self._gaps() if not self._is_asked)

    def _gaps(self) -> Iterator[str]:
        for name, others in self._uncompared.items():
            yield (
                f"The CRDs of {name} were not compared with those of {join_names(others, most=3)}, "
                f"as some manifests were not seen; {HOW_TO_SUPPLY}."
            )

    def _refusals(self, bundle: Bundle) -> list[str]:
        assert self._olm
        manifests = self._manifests(bundle)
        whys = [one.why for one in refusals_of(bundle, manifests, self._olm)]
        if not (whys or self._known.whole(bundle)):
            self._unseen[bundle.name] = bundle
        return whys

    def _unsafe(
        self,
        entry: Entry,
        origins: Sequence[Bundle],
        among: Iterable[Bundle],
        package: Package,
        deadline: Deadline,
    ) -> Iterator[Finding]:
        """One finding for each CRD, with the changes since the highest origin that fails."""
        bundle, manifests = entry.bundle, self._manifests(entry.bundle) if origins else None
        failing = defaultdict(list)
        after = manifests if manifests and manifests.is_whole else None
        for origin in origins if (after.crds if after else bundle.apis) else ():
            deadline.check()
            before = self._manifests(package.bundles.get(origin.name), origin)
            if after and before and before.is_whole:
                for crd in crd_hops.between(before, after, bundle):
                    failing[crd.name].append((origin, crd))
            elif after or before or self._is_asked:
                self._uncompared[bundle.name][origin.name] = None
        for hops in failing.values():
            spans = phrases.versions(phrases.spans_of((origin for origin, _ in hops), among))
            latest, crd = hops[-1]
            whence = f"any of {spans}: since {version_of(latest)}" if hops[1:] else f"{spans}:"
            message = f"OLM v1 refuses the upgrade from {whence} it {crd}"
            yield finding("crd-unsafe", package.name, entry.channel, bundle.name, message)

    def _manifests(self, *copies: Bundle | None) -> BundleManifests | None:
        """Of one bundle, as any of the catalogs has it. The last copy counts first."""
        bundles = [one for one in reversed(copies) if one]
        if whole := next(filter(None, map(self._known.whole, bundles)), None):
            return whole
        try:
            self._known.fetch(bundles[0])
        except InputError as error:
            self._failed_pulls.append(str(error))
        return self._known.at_hand(bundles[0])


def _to_judge(package: Package, added: Collection[str] | None) -> list[tuple[str | None, str]]:
    """Each with its channel. A lone bundle directory may name none."""
    if not package.channels:
        return [(None, name) for name in package.bundles if added is None or name in added]
    return [
        (channel.name, name)
        for channel in package.channels.values()
        for name in (channel.heads if added is None else added)
        if name in channel.entries
    ]


def _edges(entry: Entry) -> object:
    return entry.replaces, entry.skips, entry.skip_range


def _is_unchanged(old: Bundle, new: Bundle) -> bool:
    return not (old.manifests and new.manifests) or old.manifests == new.manifests


def _leads(bundle: Bundle, entry: Entry) -> bool:
    is_named = entry.names(bundle.name) or in_skip_range(bundle, entry)
    return is_named and bundle.name != entry.bundle.name
