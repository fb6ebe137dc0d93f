"""The installed operators that keep OpenShift from its next minor. It takes no catalog to tell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from resolver.platform.versions import parsed
from resolver.results.models import Blocker
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.sources.platform import blocks_upgrade


def blockers(scopes: Sequence[Scope], versions: Sequence[str]) -> Iterator[Blocker]:
    """Each with the first version that it keeps the cluster from, if it stays."""
    for version, following in pairwise(versions):
        openshift, is_first = parsed("", version), version == versions[0]
        before = None if is_first else parsed("", versions[versions.index(version) - 1])
        for scope in scopes:
            is_v1 = scope.namespace is None
            for entry in scope.installed:
                bundle = entry.bundle
                was_told = before and blocks_upgrade(bundle, before, is_strict=is_v1)
                if blocks_upgrade(bundle, openshift, is_strict=is_v1) and not was_told:
                    member = next(m for m in scope.members if m.installed is entry)
                    yield Blocker(
                        namespace=scope.namespace,
                        package=bundle.package or None,
                        bundle=bundle.name,
                        version=bundle.version or None,
                        request=str(member.ref) if isinstance(member, Request) else None,
                        max_openshift_version=bundle.max_openshift,
                        blocks=following,
                    )
