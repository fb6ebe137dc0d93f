"""The statements that an explanation is made of. Each becomes one ``Fact`` of a result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from variables.model.bundles import Api, Requirement
from variables.model.facts import BundleFact, Fact, RequestFact, Unreachable
from variables.model.faults import CatalogNotSupplied, ChannelBroken, Names, Spans
from variables.model.holds import Hold
from variables.model.refs import Ref

SpansByPackage = Mapping[str, Spans]


# Who is involved.


class OnStage(Fact, frozen=True, tag="stage"):
    subject: str
    """The version of OpenShift."""


class Requested(Fact, frozen=True, tag="request"):
    subject: Ref
    package: str
    channels: Names
    range: str | None
    start: str
    installed: str | None
    versions: Spans
    catalog: str


class Orphaned(Fact, frozen=True, tag="orphan"):
    subject: Ref
    package: str
    bundle: str
    terminating: bool


class Guarded(Fact, frozen=True, tag="guard"):
    subject: Ref
    lock: bool
    """Whether it comes from ``plan -o lock``, and not from ``upgrade``."""


class Stays(Fact, frozen=True, tag="stays"):
    subject: str
    terminating: bool
    """Whether the bundle's request is being deleted. If not, that request has failed."""
    unmanaged: bool = False
    """Whether the bundle has no request at all."""


class ChosenFirst(Fact, frozen=True, tag="chosen"):
    subject: str


# A source's fact, together with its subject.


class AboutRequest(Fact, frozen=True):
    subject: Ref
    fact: RequestFact


class AboutBundles(Fact, frozen=True):
    subject: str
    """The package of the bundles."""
    bundles: Names
    versions: Spans
    fact: BundleFact


class Requires(BundleFact, frozen=True, tag="requires"):
    needs: tuple[Requirement, ...]
    """There are several if the bundles ask for different ranges of one package."""
    providers: SpansByPackage
    failure_messages: Names


# What narrows a request's candidates.


class ChannelClash(Fact, frozen=True, tag="channel-clash"):
    subject: str


class NoVersion(Fact, frozen=True, tag="no-version"):
    subject: str
    range: str
    start: str
    channels: Names
    versions: Spans
    skipped: Spans
    elsewhere: Names


class NotInChannel(Fact, frozen=True, tag="not-in-channel"):
    subject: str
    channels: Names
    versions: Spans


class Held(Fact, frozen=True, tag="held"):
    subject: str
    hold: Hold


class Pinned(Fact, frozen=True, tag="pinned"):
    subject: str
    range: str


class Targeted(Fact, frozen=True, tag="target"):
    subject: str
    range: str
    because: str


class Downgrade(Fact, frozen=True, tag="downgrade"):
    subject: str
    versions: Spans


class NoEdge(Fact, frozen=True, tag="no-edge"):
    subject: str
    versions: Spans
    channels: Names
    route: Names
    """The hops to the wanted version, if it is several hops away."""
    successors: str


class Roadblock(NoEdge, frozen=True, tag="roadblock"):
    """Edges lead to the wanted version, but no plan can follow them."""


class Reach(Fact, frozen=True, tag="reach"):
    subject: str
    versions: Spans
    stay: bool
    blocked_at: str | None


# What defeats a dependency.


class Unsatisfied(Fact, frozen=True, tag="unsatisfied", omit_defaults=True):
    """Nothing meets a requirement. One of the optional fields says what exists instead."""

    target: str
    catalogs: Names
    broken: ChannelBroken | None = None
    skipped: SpansByPackage | None = None
    api_versions: Names | None = None
    versions: Spans | None = None
    similar: Names | None = None
    crd: str | None = None
    """The CRD of the missing API, if the cluster has it."""


class MayBeElsewhere(Fact, frozen=True):
    """A catalog that was not supplied may have what the conflict lacks."""

    fact: CatalogNotSupplied


class OneVersion(Fact, frozen=True, tag="one-version"):
    subject: str


class OneProvider(Fact, frozen=True, tag="one-provider"):
    subject: Api
    providers: SpansByPackage


class NoCommonMode(Fact, frozen=True, tag="no-common-mode"):
    """No OperatorGroup would suit all of these bundles."""

    supported: Mapping[str, Names]


Statement = (
    OnStage
    | Requested
    | Orphaned
    | Guarded
    | Stays
    | ChosenFirst
    | AboutRequest
    | AboutBundles
    | ChannelClash
    | NoVersion
    | NotInChannel
    | Held
    | Pinned
    | Targeted
    | Downgrade
    | NoEdge
    | Reach
    | Unsatisfied
    | MayBeElsewhere
    | OneVersion
    | OneProvider
    | NoCommonMode
    | Unreachable
)


class Line(NamedTuple):
    """A statement in a tree. It explains the nearest line above of less depth."""

    depth: int
    statement: Statement
