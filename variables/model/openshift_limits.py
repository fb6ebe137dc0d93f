"""A bundle's ``olm.maxOpenShiftVersion``, as OLM reads it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from variables.model.bundles import Bundle
from variables.model.lifecycles import minor_of
from variables.model.scope import Platform, ServerVersion
from variables.versions.semantic import lenient_or_none, parse_lenient

# OLM v1 reads the bundle's own text, where a catalog has a number. The property is younger than
# OpenShift 4.2, so these numbers have lost a zero.
_AS_WRITTEN = {4.1: "4.10", 4.2: "4.20"}


class OpenShiftLimit(NamedTuple):
    text: str
    minor: tuple[int, ...] | None
    """The lowest minor version that the text names, if it names any."""
    flaw: str
    """Why OLM takes the limit for invalid. Empty if it is valid."""

    def rules_out(self, openshift: ServerVersion) -> bool:
        return self.minor is not None and self.minor < minor_of(openshift.version)

    def blocks_upgrade_from(self, openshift: ServerVersion) -> bool:
        """An invalid limit blocks every minor upgrade."""
        return bool(self.flaw) or self.minor is None or self.minor <= minor_of(openshift.version)


def limit_of(bundle: Bundle, platform: Platform) -> OpenShiftLimit | None:
    if not bundle.max_openshift:
        return None
    restored = _AS_WRITTEN if platform.is_olm_v1 else {}
    texts = (v if isinstance(v, str) else restored.get(v, str(v)) for v in bundle.max_openshift)
    return _limit(tuple(texts), platform.is_olm_v1)


@lru_cache(maxsize=256)
def _limit(texts: tuple[str, ...], is_olm_v1: bool) -> OpenShiftLimit:
    versions = list(filter(None, map(lenient_or_none, texts)))
    flaw = ""
    if len(texts) > 1:
        flaw = "it is given more than once"
    elif is_olm_v1 and not re.fullmatch(r"\d+\.\d+", texts[0]):
        flaw = "OLM v1 takes only MAJOR.MINOR"
    elif not versions:
        flaw = "it is not a version"
    elif versions[0].key != parse_lenient("{}.{}".format(*versions[0].key)).key:
        flaw = "it has a patch or a pre-release"
    text = " and ".join(text or '""' for text in texts)
    return OpenShiftLimit(text, min(map(minor_of, versions), default=None), flaw)


def blocking_limit(bundle: Bundle, platform: Platform) -> OpenShiftLimit | None:
    """The bundle's limit, if OLM holds OpenShift at the platform's minor version for it."""
    limit = limit_of(bundle, platform)
    blocks = limit and platform.openshift and limit.blocks_upgrade_from(platform.openshift)
    return limit if blocks else None
