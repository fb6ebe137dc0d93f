"""Released bundles that are no longer what they were."""

from __future__ import annotations

import json
from collections.abc import Iterator

from resolver.common import phrases
from resolver.common.phrases import join_names, version_of
from resolver.common.results import Finding
from resolver.explain.findings.findings import finding
from variables.model.bundles import Bundle
from variables.model.catalog import Package

_ADVICE = "clusters that have it will never get the change, so publish a new version"


def changed(old: Package, new: Package) -> Iterator[Finding]:
    for name in old.bundles.keys() & new.bundles.keys():
        if found := list(differences(old.bundles[name], new.bundles[name])):
            message = f"it was released, and now {join_names(found)}; {_ADVICE}"
            yield finding("changed", new.name, None, name, message)


def differences(old: Bundle, new: Bundle) -> Iterator[str]:
    """The order of properties plays no part, nor does what only one of the two sources tells."""
    if old.image and new.image and old.image != new.image:
        yield f"its image is {new.image} instead of {old.image}"
    if version_of(old) != version_of(new):
        yield f"its version is {version_of(new)} instead of {version_of(old)}"
    before, after = _traits(old), _traits(new)
    yield from (f"it {trait}" for trait in sorted(after - before))
    yield from (f"it no longer {trait}" for trait in sorted(before - after))
    digests = {old.metadata_digest, new.metadata_digest}
    if _metadata_differs(old, new) or (len(digests) > 1 and all(digests)):
        yield "its CSV metadata differs"


def _traits(bundle: Bundle) -> set[str]:
    others = map(json.loads, bundle.other_properties)
    return {
        *(f"provides the API {api}" for api in bundle.apis),
        *(f"needs {phrases.needs(need)}" for need in bundle.requirements),
        *(f"has the property {kind} {json.dumps(value, sort_keys=True)}" for kind, value in others),
    }


def _metadata_differs(old: Bundle, new: Bundle) -> bool:
    if any(not bundle.min_kube and bundle.install_modes is None for bundle in (old, new)):
        return False
    modes = [set(bundle.install_modes or ()) for bundle in (old, new)]
    return old.min_kube != new.min_kube or modes[0] != modes[1]
