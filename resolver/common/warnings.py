"""Warnings, as data. ``resolver.explain.warnings`` words them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from variables.model.bundles import Api, Bundle, Crd, Entry
from variables.model.dropped_crds import DataLoss
from variables.model.facts import BundleFact
from variables.model.faults import ChannelBroken, Miss
from variables.model.holds import Hold
from variables.model.policy import ByPolicy
from variables.model.refs import Ref
from variables.model.requests import Request


class _Warning(Struct, frozen=True, eq=False, kw_only=True):
    package: str = ""
    """The package that it is about, if any."""


class ObjectWarning(_Warning, frozen=True):
    ref: Ref
    """The object that it is about."""


# About the input.


class CatalogNote(_Warning, frozen=True):
    """What was noticed while a catalog was loaded."""

    text: str


class Recorded(_Warning, frozen=True):
    """What was noticed while a snapshot was taken."""

    text: str


class DifferingCopies(ObjectWarning, frozen=True):
    pass


class NoOperatorConditions(_Warning, frozen=True):
    """There are CSVs from OLM, which always come with OperatorConditions."""


class UnknownInPolicy(_Warning, frozen=True):
    """A rule has a name or a glob that matches no package."""

    pattern: str
    because: str
    similar: Sequence[str]


class NoInstallPlans(_Warning, frozen=True):
    pass


class NoRequests(_Warning, frozen=True):
    ignored: Sequence[str]
    """The kinds that play no part."""


class NoSuchNamespace(_Warning, frozen=True):
    name: str
    known: Sequence[str]


class NotPermitted(_Warning, frozen=True):
    resources: Sequence[str]


class PolicyNote(_Warning, frozen=True):
    """An object of an ACM policy was left out, or its namespace was assumed."""

    policy: str
    what: str
    cause: Literal["templated", "selected", "forbidden", "assumed"]
    namespace: str = ""


class KustomizationNotBuilt(_Warning, frozen=True):
    pass


class NothingApplied(_Warning, frozen=True):
    kinds: Sequence[str]


class NotApplied(_Warning, frozen=True):
    """Kinds that play no part, but that may be meant to."""

    kinds: Sequence[str]


class ApprovalDropped(ObjectWarning, frozen=True):
    pass


class AppliedTwice(ObjectWarning, frozen=True):
    pass


class AppliedElsewhere(ObjectWarning, frozen=True):
    namespace: str


class NewImageNotRead(ObjectWarning, frozen=True):
    image: str


class FileSkipped(_Warning, frozen=True):
    error: str


class LinkNotFollowed(_Warning, frozen=True):
    place: str
    target: str


class HelmTemplates(_Warning, frozen=True):
    folder: str


class EmptyInput(_Warning, frozen=True):
    place: str


class UnreadableEvidence(ObjectWarning, frozen=True):
    problem: str


class EvidenceWithoutNamespace(_Warning, frozen=True):
    evidence: Ref


class Stall(ObjectWarning, frozen=True):
    """OLM may not be getting on, although that is not known to be a problem."""


class Overdue(Stall, frozen=True):
    """An InstallPlan, an unpack or a CSV has been under way for long."""

    state: str
    since: datetime
    message: str


class PlanAbsent(Stall, frozen=True):
    """A Subscription waits for the approval of an InstallPlan that is not among the objects."""

    plan: str


class Retrying(Stall, frozen=True):
    """OLM v1 reports an error that it retries, and that nothing else accounts for."""

    message: str


class OlmWaits(Stall, frozen=True):
    """OLM reports ResolutionFailed during a hand-over, or while its status lags."""

    message: str


class CatalogUnnamed(ObjectWarning, frozen=True):
    """A request with something installed fails on a catalog that was given no name."""


class LoneCatalog(_Warning, frozen=True):
    """One catalog without a name serves Subscriptions that name several."""

    sources: tuple[str, ...]


class SourceNotSupplied(_Warning, frozen=True):
    source: Ref
    miss: Miss


class CsvAbsent(ObjectWarning, frozen=True):
    csv: str


class NotForced(ObjectWarning, frozen=True):
    """A setting that forces a request has a value other than "true" or "false"."""

    setting: str
    value: object


class NothingSelected(ObjectWarning, frozen=True):
    """No catalog is selected for a request that has something installed."""


class BundleAbsent(ObjectWarning, frozen=True):
    """The rukpak Bundle that is installed is not among the objects."""

    bundle: str


class BundleIgnored(ObjectWarning, frozen=True):
    """A rukpak Bundle matches the selector, but unlike the others has no version."""

    bundle: Ref


class BundleUnusable(ObjectWarning, frozen=True):
    bundle: Ref
    problem: str


class NoMachines(ObjectWarning, frozen=True):
    pass


# About what was selected.


class Deprecated(_Warning, frozen=True):
    schema: str
    """``olm.package``, ``olm.channel`` or ``olm.bundle``."""
    name: str
    message: str


class ClusterDependency(_Warning, frozen=True):
    bundle: Bundle


class NamedDowngrade(_Warning, frozen=True):
    before: Bundle
    after: Bundle


class SuccessorOutranked(_Warning, frozen=True):
    request: Request
    kept: Bundle
    successor: Entry


class BrokenChannelPassed(ObjectWarning, frozen=True):
    defect: ChannelBroken


class OlmWouldGoDown(ObjectWarning, frozen=True):
    """OLM would follow a skipRange to a version that is not higher."""

    current: Bundle
    tried: Bundle


class OlmIgnoresRange(ObjectWarning, frozen=True):
    range: str
    tried: Bundle


class OlmIgnoresPlatform(ObjectWarning, frozen=True):
    tried: Bundle


class OlmIgnoresPolicy(_Warning, frozen=True):
    namespace: str
    tried: Bundle
    rule: ByPolicy


class OlmIgnoresRequirement(_Warning, frozen=True):
    namespace: str
    rule: ByPolicy


class OlmIgnoresForce(ObjectWarning, frozen=True):
    pass


class NeedsAllNamespaces(ObjectWarning, frozen=True):
    """OLM v1 refuses the bundle for its install modes."""

    bundle: Bundle


# About a plan.


class RangeNeedsApproval(ObjectWarning, frozen=True):
    """A plan aims at a range that OLM does not read."""

    range: str


class EndsBeforeAvoided(ObjectWarning, frozen=True):
    """An upgrade to an avoided bundle comes before staying, so only a pin keeps the plan's end."""

    end: Bundle
    avoided: Bundle


class HoldAssumedOver(_Warning, frozen=True):
    bundle: Bundle
    hold: Hold


class RunsPast(ObjectWarning, frozen=True):
    """Left to itself, OLM takes an operator further than a plan does."""

    openshift: str
    at: str
    to: str
    is_after_the_end: bool


class SharedInstallPlan(_Warning, frozen=True):
    """Approving a step would also move these packages, which the plan leaves where they are."""

    namespace: str
    packages: Sequence[str]


class OtherHopOffered(_Warning, frozen=True):
    """OLM v0 would offer another successor than the planned one."""

    openshift: str
    at: Bundle
    planned: Bundle
    offered: Bundle


class OneNamespace(_Warning, frozen=True):
    name: str


class FollowsNoChannel(ObjectWarning, frozen=True):
    """A platform upgrade has no other bundle for the request than the one that it has."""


class SameCatalog(_Warning, frozen=True):
    """A catalog that is tagged for the present version has served the later ones too."""

    name: str
    version: str


class DropsVersion(_Warning, frozen=True):
    bundle: Bundle
    apis: Sequence[Api]
    is_certain: bool
    """Whether it is the next hop, and a CRD has stored that version."""


class DeletesCrds(ObjectWarning, frozen=True):
    loss: DataLoss
    is_planned: bool
    """False if OLM v1 takes that hop by itself, later or in spite of a hold."""


class MayDeleteCrds(ObjectWarning, frozen=True):
    """The installed bundle's CRDs are unknown, and other releases have some that the new lacks."""

    old: Bundle
    new: Bundle
    crds: Sequence[Crd]


class UpgradeUnfinished(_Warning, frozen=True):
    version: str


# About a mirror.


class NotSmallest(_Warning, frozen=True):
    packages: Sequence[str]


class NotPlanned(_Warning, frozen=True):
    """The time ran out before a cluster was planned."""


class KeepsForbidden(_Warning, frozen=True):
    """No cluster needs the bundle, but its channel does."""

    bundle: Bundle
    rule: ByPolicy


class Unbounded(_Warning, frozen=True):
    """A broken channel can be mirrored only with ``full``, which allows no bounds."""

    catalog: str
    packages: Sequence[str]


class ImageInDoubt(_Warning, frozen=True):
    """A catalog has no known image, or some clusters have another."""

    catalog: str
    image: str
    others: Sequence[str]


class CannotBeReinstalled(_Warning, frozen=True):
    """A cluster ends at a bundle that its platform rules out."""

    bundle: Bundle
    fact: BundleFact


class ImageSetFaulty(_Warning, frozen=True):
    packages: Sequence[str]


AnyWarning = (
    CatalogNote
    | Recorded
    | DifferingCopies
    | PolicyNote
    | KustomizationNotBuilt
    | NothingApplied
    | NotApplied
    | ApprovalDropped
    | AppliedTwice
    | AppliedElsewhere
    | NewImageNotRead
    | NoOperatorConditions
    | NoInstallPlans
    | NoRequests
    | NoSuchNamespace
    | NotPermitted
    | FileSkipped
    | LinkNotFollowed
    | HelmTemplates
    | EmptyInput
    | UnreadableEvidence
    | EvidenceWithoutNamespace
    | Overdue
    | PlanAbsent
    | Retrying
    | OlmWaits
    | CatalogUnnamed
    | LoneCatalog
    | SourceNotSupplied
    | CsvAbsent
    | NotForced
    | NothingSelected
    | BundleAbsent
    | BundleIgnored
    | BundleUnusable
    | NoMachines
    | Deprecated
    | ClusterDependency
    | NamedDowngrade
    | SuccessorOutranked
    | BrokenChannelPassed
    | OlmWouldGoDown
    | OlmIgnoresRange
    | OlmIgnoresPlatform
    | OlmIgnoresPolicy
    | OlmIgnoresRequirement
    | OlmIgnoresForce
    | NeedsAllNamespaces
    | RangeNeedsApproval
    | EndsBeforeAvoided
    | HoldAssumedOver
    | RunsPast
    | SharedInstallPlan
    | OtherHopOffered
    | OneNamespace
    | FollowsNoChannel
    | SameCatalog
    | DropsVersion
    | DeletesCrds
    | MayDeleteCrds
    | UpgradeUnfinished
    | NotSmallest
    | NotPlanned
    | KeepsForbidden
    | Unbounded
    | ImageInDoubt
    | CannotBeReinstalled
    | UnknownInPolicy
    | ImageSetFaulty
)
