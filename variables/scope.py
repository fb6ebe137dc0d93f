"""Everything that is solved together: one namespace, the cluster, or one machine."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from variables.bundles import Bundle
from variables.requests import Request, Source
from variables.versions import Version

SuccessorFunction = Callable[[Bundle, list[Bundle]], Iterable[Bundle]]
Successors = Literal["legacy", "semver"] | SuccessorFunction


class Platform(Struct, frozen=True):
    """What the cluster can run. None means unknown, which rules out nothing."""

    kube: Version | None = None
    openshift: Version | None = None
    formats: tuple[str, ...] | None = None
    install_modes: tuple[str, ...] = ()
    """The modes that the namespace's OperatorGroup calls for."""


class Scope(Struct, frozen=True, eq=False):
    namespace: str | None
    requests: tuple[Request, ...]
    """In the order in which they choose. Orphans come last."""
    sources: tuple[Source, ...] = ()
    """The catalogs that dependencies may come from, best first."""
    platform: Platform = Platform()
    successors: Successors = "legacy"
