"""The installed operators that keep OpenShift from its next minor. It takes no catalog to tell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from resolver.platform.versions import parsed
from resolver.results.models import Blocker
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Request
from variables.model.scope import Scope


def blockers(scopes: Sequence[Scope], versions: Sequence[str]) -> Iterator[Blocker]:
    """Each with the first version that it keeps the cluster from, if it stays."""
    told = set()
    for version, following in pairwise(versions):
        for scope in scopes:
            platform = replace(scope.platform, openshift=parsed("", version))
            for entry in scope.installed:
                bundle = entry.bundle
                if (scope, entry) not in told and (limit := blocking_limit(bundle, platform)):
                    told.add((scope, entry))
                    member = next(m for m in scope.members if m.installed is entry)
                    yield Blocker(
                        namespace=scope.namespace,
                        package=bundle.package or None,
                        bundle=bundle.name,
                        version=bundle.version or None,
                        request=str(member.ref) if isinstance(member, Request) else None,
                        max_openshift_version=limit.text,
                        blocks=following,
                    )
