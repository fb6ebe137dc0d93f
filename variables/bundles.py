"""Bundles, and the entries through which they can be selected."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from variables.versions import UNKNOWN, Key, Version, release_key

if TYPE_CHECKING:
    from variables.requirements import Requirement

DEFAULT_FORMAT = "registry+v1"


class Api(NamedTuple):
    group: str
    version: str
    kind: str

    def __str__(self) -> str:
        return f"{self.kind} ({self.group}/{self.version})".replace("(/", "(")


class Bundle(Struct, frozen=True, eq=False, gc=False):
    """One release of an operator. A successor function may read its first three fields."""

    name: str
    package: str
    """Empty for an installed bundle that does not say."""
    version: Version = UNKNOWN
    release: str = ""
    image: str = ""
    apis: tuple[Api, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    labels: tuple[str, ...] = ()
    format: str = DEFAULT_FORMAT
    min_kube: str = ""
    max_openshift: str = ""
    install_modes: tuple[str, ...] | None = None
    """The supported modes; None if it declares none."""
    forbidden: bool = False
    """Whether it has the property ``olm.deprecated``."""
    other_properties: tuple[bytes, ...] = ()
    """For CEL rules: as JSON, each property that the fields above cannot reproduce."""
    defect: str = ""
    """What is wrong with it, if it cannot be used."""

    @property
    def rank(self) -> Key:
        """Orders by version, then by release."""
        return self.version.key, release_key(self.version, self.release)


class Entry(Struct, frozen=True, eq=False, gc=False):
    """A bundle in one channel of one catalog, or in the cluster. Each is one variable.

    The edges point backwards: they say what this entry can be upgraded *from*.
    """

    bundle: Bundle
    catalog: str = ""
    channel: str = ""
    replaces: str = ""
    skips: tuple[str, ...] = ()
    skip_range: str = ""
    follows_any: bool = False
    """Whether it succeeds every lower version."""
    installed: bool = False
    slots: tuple[Hashable, ...] = ()
    """What it occupies besides its own package: the place of the request that it serves."""

    def names(self, bundle: str) -> bool:
        """Whether its ``replaces`` or ``skips`` names that bundle."""
        return self.replaces == bundle or bundle in self.skips
