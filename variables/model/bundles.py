"""Bundles, what they require, and the entries through which they can be selected."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from msgspec import Struct

from variables.model.facts import BundleFact
from variables.model.holds import BeingDeleted, Hold
from variables.model.manifests import BundleManifests
from variables.model.refs import Ref
from variables.versions.semantic import UNKNOWN, Key, Version, release_key

DEFAULT_FORMAT = "registry+v1"
UNIDENTIFIED = "(unknown)"
"""The name of an installed bundle whose own name cannot be read."""


class Crd(NamedTuple):
    """A CustomResourceDefinition, by the group and the kind that it defines."""

    group: str
    kind: str

    def __str__(self) -> str:
        return f"{self.kind} ({self.group})"


class Api(NamedTuple):
    """A Kubernetes API: its ``group``, ``version`` and ``kind``."""

    group: str
    version: str
    kind: str

    @property
    def crd(self) -> Crd:
        return Crd(self.group, self.kind)

    def __str__(self) -> str:
        return f"{self.kind} ({self.group}/{self.version})".replace("(/", "(")


class Requirement(Struct, frozen=True, cache_hash=True, kw_only=True):
    """Something that a bundle needs from one other bundle, which ``matches`` tests for.

    A requirement of a package has ``package`` and ``range``, and one of an API has ``api``.
    """

    failure_message: str = ""

    def matches(self, bundle: Bundle) -> bool:
        """Whether the bundle meets the requirement."""
        raise NotImplementedError

    def target(self) -> str | Api | None:
        """The package or API that every match has, if there is one. It narrows the search."""
        return None

    def defect(self) -> BundleFact | None:
        """Why the test cannot be applied, if it cannot."""
        return None


class Bundle(Struct, frozen=True, eq=False, gc=False):
    """One release of an operator. It is read-only.

    Public are ``name``, ``package``, ``version``, ``image``, ``apis`` (those that it provides),
    ``requirements`` and ``deprecated``. A version is a string that ``<`` and ``>`` compare as
    semver.
    """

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
    max_openshift: tuple[str | float, ...] = ()
    """Each ``olm.maxOpenShiftVersion``. Written as a number, 4.10 arrives as 4.1."""
    install_modes: tuple[str, ...] | None = None
    """The supported modes; None if it declares none."""
    forbidden: bool = False
    """Whether the bundle has the property ``olm.deprecated``."""
    other_properties: tuple[bytes, ...] = ()
    """For CEL rules: as JSON, each property that the fields above cannot reproduce."""
    defect: str = ""
    """Why the bundle cannot be used. Empty if it can."""
    tag: str = ""
    """An OS image has this in place of a version."""
    deprecated: bool = False
    metadata_digest: str = ""
    """A digest of ``olm.csv.metadata``, if that holds more than the other fields."""
    api_services: tuple[Api, ...] = ()
    """The APIs that it serves through an APIService."""
    native_apis: tuple[Api, ...] = ()
    """The APIs that the server has to have, although no operator provides them."""
    unmirrorable: str | None = None
    """A related image that is no image reference, if there is one. It may be empty."""
    suggested_namespace: str = ""
    csv_name: str = ""
    """The name of the CSV that the catalog embeds, if that is not the bundle's own."""
    manifests: BundleManifests | None = None
    """None unless the catalog embeds them, or is made of bundle directories."""

    @property
    def rank(self) -> Key:
        """Orders by version, then by release."""
        return self.version.key, release_key(self.version, self.release)


class Entry(Struct, frozen=True, eq=False, gc=False):
    """A ``bundle`` as one channel lists it. It is read-only.

    ``replaces`` and ``skips`` name the bundles that can be upgraded to it, and ``skip_range`` is
    a range of such versions. Each is empty if the catalog does not give it.
    """

    bundle: Bundle
    catalog: str = ""
    channel: str = ""
    replaces: str = ""
    skips: tuple[str, ...] = ()
    skip_range: str = ""

    def names(self, bundle: str) -> bool:
        """Whether its ``replaces`` or ``skips`` names that bundle."""
        return self.replaces == bundle or bundle in self.skips


class ClusterEntry(Entry, frozen=True):
    """An entry that comes from the cluster's objects, and not from a channel."""

    slots: tuple[Hashable, ...] = ()
    """What the entry claims besides its package and APIs, such as the request that it serves."""


class Installed(ClusterEntry, frozen=True):
    """A bundle that is running. Its catalog and channel are where it is listed, if anywhere."""

    holds: tuple[Hold, ...] = ()
    objects: tuple[Ref, ...] = ()
    """The objects to delete, besides a request, to uninstall the bundle."""
    crds: tuple[Crd, ...] = ()
    """If no catalog lists its APIs: the CRDs that the cluster says it has installed."""

    @property
    def terminating(self) -> bool:
        return any(isinstance(hold.evidence, BeingDeleted) for hold in self.holds)


class Guard(Installed, frozen=True):
    """One of our own CSVs. It is no operator: only its requirements count, which OLM meets."""

    is_lock: bool = False
    """Whether it comes from ``plan -o lock``. If not, ``upgrade`` has written it."""

    def limits(self, package: str) -> list[Requirement]:
        return [one for one in self.bundle.requirements if one.target() == package]

    def allows(self, bundle: Bundle) -> bool:
        return all(limit.matches(bundle) for limit in self.limits(bundle.package))


class Unidentified(Installed, frozen=True):
    """Something is installed, but the status that names it cannot be read."""


class Given(ClusterEntry, frozen=True):
    """A candidate that its request brings along, such as a rukpak Bundle or an OS image."""

    follows_any: bool = False
    """Whether the entry succeeds every lower version."""
    veto: BundleFact | None = None
    """The fact that rules the entry out, if there is one."""
