"""What OLM v1 has against an operator's bundles: the installed one, and all up to the head."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import cast

from msgspec.structs import replace

from resolver.api.migration.operators import V1_SCOPE, Operator
from resolver.common import phrases
from resolver.common.migrations import MigrationReason, reason
from resolver.common.phrases import (
    at_most,
    clip,
    count,
    data_loss,
    how_to_migrate,
    join_names,
    title,
    version_of,
)
from resolver.common.v1_features import ONE_NAMESPACE
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.problems.detector_input import broken_limits
from resolver.kube.objects.hazards import DropsStoredVersion, Hazards, dropped_versions
from resolver.kube.olm_v1 import crd_hops
from resolver.kube.olm_v1.refusals import Refusal
from variables.model.bundles import Bundle, Entry
from variables.model.dropped_crds import losses

_LONGEST_PIN = 64
_MOST_HOPS_TOLD = 5


def at_the_start(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    """What keeps a ClusterExtension from beginning at this bundle."""
    for refusal in operator.refusals(bundle, bundle):
        text = f"OLM v1 refuses {title(bundle)}: {refusal.why}."
        yield reason("blocked", "v1-refuses", text + _about_the_gate(operator, bundle, refusal))
    if why := _why_not_listed(operator, bundle):
        yield reason("blocked", "not-listed", why)


def against_the_live_crds(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    """OLM v1 makes its CRD check on a first install too."""
    inventory, known = operator.context.inventory, operator.known
    for crd in crd_hops.along(inventory, known, bundle, [bundle]):
        text = f"OLM v1's CRD check refuses {title(bundle)}: beside what the cluster has, it {crd}."
        stored = [one.version for one in crd.changes if one.kind == "storedVersionRemoval"]
        if stored:
            text += f" First {how_to_migrate(stored)}."
        if len(stored) < len(crd.changes):
            text += " The live CRD has been edited, or comes from another version."
        yield reason("blocked", "crd-unsafe", text)


def refused_later(operator: Operator, installed: Bundle) -> Iterator[MigrationReason]:
    """Bundles that are refused alike are told together."""
    on_the_way = {entry.bundle for entry in operator.way}
    alike = defaultdict(list)
    for bundle in operator.later:
        if refusals := operator.refusals(bundle, installed):
            alike[bundle in on_the_way, tuple(one.kind for one in refusals)].append(
                (bundle, refusals)
            )
    for (is_on_the_way, _), some in alike.items():
        versions = _versions(operator, [bundle for bundle, _ in some])
        first, whys = some[0][0], "; ".join(one.why for one in some[0][1])
        whys = whys if len(some) == 1 else f"as for {version_of(first)}, {whys}"
        if is_on_the_way:
            text = (
                f"OLM v1 would get stuck on the way to the head, as it refuses {versions}: {whys}."
            )
            yield reason("caution", "v1-refuses", text)
        else:
            text = f"OLM v1 passes over {versions}, and would refuse a pin to that: {whys}."
            yield reason("ready", "v1-refuses", text)


def on_the_hops(operator: Operator, start: Bundle, hazards: Hazards) -> Iterator[MigrationReason]:
    """What the hops from ``start`` do to the CRDs."""
    way = operator.way_from(start)
    scope = replace(V1_SCOPE, manifests_of=operator.known.at_hand)
    for loss in losses(scope, [Entry(start), *way]):
        text = f"Without the pin, data would be lost: {data_loss(loss)}. OLM v0 keeps them."
        yield reason("caution", "data-loss", text)
    told = at_most(
        _unsafe_hops(operator, start, way, hazards),
        _MOST_HOPS_TOLD,
        lambda n: f"The check refuses {count(n, 'more update')} of a CRD, on these or later hops.",
    )
    yield from (reason("caution", "crd-unsafe", text) for text in told)


def beyond_limits(operator: Operator) -> Iterator[MigrationReason]:
    """OLM v1 reads no minKubeVersion, and none of the user's rules."""
    scope = operator.state.scope
    scope = replace(scope, platform=replace(scope.platform, install_modes=()))
    way = [entry.bundle for entry in operator.way]
    for bundle, fact in islice(broken_limits(scope, way) if way else (), 1):
        why = about_bundles(title(bundle), cast(AnyBundleFact, fact))
        text = f"Without the pin, OLM v1 installs {version_of(bundle)}, although {why}."
        yield reason("caution", "v1-ignores", text)


def unseen(operator: Operator, bundle: Bundle) -> Iterator[MigrationReason]:
    how = operator.known.how_to_supply([bundle, *operator.later])
    if operator.failed_pull:
        how = f"a pull has failed: {clip(operator.failed_pull, 400)}"
    if not operator.is_seen(bundle):
        parts = ["objects besides the CSV"] if operator.shows_its_csv else ["webhooks", "objects"]
        if operator.modes(bundle) is None:
            parts.insert(0, "install modes")
        text = f"The manifests of {title(bundle)} were not seen, so its {join_names(parts)}"
        yield reason("unchecked", "unchecked", f"{text} are unchecked; {how}.")
    if later := [one for one in operator.later if not operator.is_seen(one)]:
        text = f"The manifests of {_versions(operator, later)} were not seen, so their webhooks, "
        text += "their objects and the changes to their CRDs are unchecked"
        is_told = not operator.is_seen(bundle)
        yield reason("unchecked", "unchecked", f"{text}." if is_told else f"{text}; {how}.")


def _versions(operator: Operator, some: Sequence[Bundle]) -> str:
    return phrases.versions(phrases.spans_of(some, operator.later))


def _about_the_gate(operator: Operator, bundle: Bundle, refusal: Refusal) -> str:
    olm, target = operator.olm, operator.only_target
    if refusal.kind != "install-mode" or not olm.offers(ONE_NAMESPACE):
        return ""
    if olm.has(ONE_NAMESPACE):
        return "" if target else " Its OperatorGroup does not name just one namespace."
    if target and operator.can_keep_its_watch(bundle):
        return f" With the feature gate {ONE_NAMESPACE}, it could go on watching {target}."
    return ""


def _why_not_listed(operator: Operator, bundle: Bundle) -> str:
    """A new ClusterExtension is a fresh install, so its pin has to lead to the very same bundle."""
    catalog, package = operator.catalog and operator.catalog.content, operator.package
    if not catalog:
        return ""
    where = f"Catalog {catalog.name}" if catalog.named else "The catalog"
    if not package:
        return f"{where} has no package {operator.name}, so OLM v1 has nothing to install."
    channel = package.channels.get(operator.channel)
    if not (channel and bundle.name in channel.entries and bundle.name in package.bundles):
        homes = [name for name, one in package.channels.items() if bundle.name in one.entries]
        elsewhere = f", only in {phrases.channels(homes)}" if homes else ""
        return (
            f"{where} does not list {bundle.name} in channel {operator.channel}{elsewhere}, so "
            "OLM v1 cannot install the version that runs."
        )
    chosen = operator.pinned_install(bundle) if len(bundle.version) <= _LONGEST_PIN else None
    if chosen is not bundle:
        other = f"would install {chosen.name}" if chosen else "cannot be written"
        return (
            f"A ClusterExtension that is pinned to {bundle.version} {other}, and not {bundle.name}."
        )
    return ""


def _unsafe_hops(
    operator: Operator, start: Bundle, way: Sequence[Entry], hazards: Hazards
) -> Iterator[str]:
    """The catalog shows a version that is dropped, even where the manifests were not seen."""
    inventory, known = operator.context.inventory, operator.known
    is_today = start is operator.bundle
    bundles = [entry.bundle for entry in way]
    origins = dict(zip(bundles, [start, *bundles], strict=False))

    def refused(bundle: Bundle, what: object) -> str:
        hop = f"from {version_of(origins[bundle])} to {version_of(bundle)}"
        return f"OLM v1's CRD check refuses the hop {hop}, which {what}."

    told = set[str]()
    for crd in crd_hops.along(inventory if is_today else None, known, start, bundles):
        told.update(c.version for c in crd.changes if c.kind == "storedVersionRemoval")
        yield refused(crd.bundle, crd)
    uncertain = {api for api in start.apis if api.crd not in hazards.stored_versions}
    for entry in way:
        for hazard in hazards.of(None, entry):
            if isinstance(hazard, DropsStoredVersion) and not told.issuperset(hazard.dropped):
                told.update(hazard.dropped)
                yield refused(entry.bundle, hazard)
        dropped = [
            a for a in sorted(dropped_versions(uncertain, entry.bundle)) if a.version not in told
        ]
        if dropped:
            told.update(api.version for api in dropped)
            yield (
                f"{title(entry.bundle)} drops the CRD version {join_names(map(str, dropped))}. If "
                "the cluster stores that, which only its CRDs would show, OLM v1 refuses the hop."
            )
