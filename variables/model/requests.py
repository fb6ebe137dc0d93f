"""The members of a scope: requests, whatever their kind, and bundles that nothing requests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from variables.model.bundles import Bundle, Entry, Installed
from variables.model.candidates import Candidates, InChannelOrder, Offer
from variables.model.catalog import Package, packages_named
from variables.model.facts import BundleFact, RequestFact
from variables.model.holds import HOLD_ORDER, Hold
from variables.model.policy import Policy, Target
from variables.model.refs import Ref
from variables.model.upgrade_graph import ForcedEdges, Successors, UpgradeGraph
from variables.versions.ranges import Range


class Ambition(Enum):
    """How far a plan takes a request."""

    BEST = auto()
    LEAST = auto()
    """Into its range and its targets, and no further."""
    NONE = auto()
    """Only as far as another request needs, even if it is outside its range or its targets."""


class Approved(BundleFact, frozen=True, tag="not-approved"):
    """Only these bundles get an approval, by the ``versions`` of an OperatorPolicy."""

    policy: str
    bundles: tuple[str, ...]


class Request(Struct, frozen=True, eq=False, gc=False):
    """What one Kubernetes object asks for."""

    ref: Ref
    package: str
    candidates: Candidates
    installed: Installed | None = None
    range: Range | None = None
    force: bool = False
    fault: RequestFact | None = None
    """What is wrong with the object, or with one that it depends on."""
    terminating: bool = False
    """Whether the object is being deleted. It then asks for nothing, and its bundle stays."""
    policy: Policy | None = None
    """The scope's policy, which may avoid some candidates."""
    targets: tuple[Target, ...] = ()
    on_the_way: frozenset[Bundle] = frozenset()
    """For a single step: the bundles that count as within the targets, since edges lead there."""
    ambition: Ambition = Ambition.BEST
    approved: Approved | None = None

    @property
    def start(self) -> str:
        """The startingCSV. Empty once anything is installed."""
        if self.installed or not isinstance(self.candidates, InChannelOrder):
            return ""
        return self.candidates.start

    @property
    def hold(self) -> Hold | None:
        """The first hold in force. Force lifts them all, except that of a migration."""
        if not (self.installed and self.installed.holds):
            return None
        return _first(
            h for h in self.installed.holds if h.kind == "NotUpgradeable" or not self.force
        )

    def packages(self) -> list[Package]:
        """The requested package, from each of the request's catalogs that has it."""
        return packages_named(self.package, self.candidates.catalogs)

    def offer(self) -> Offer:
        if self.fault:
            return Offer(fault=self.fault)
        offer = self.candidates.offer(self.package, self.installed, self.force)
        return replace(offer, ranked=self.policy.reordered(offer.ranked)) if self.policy else offer

    def graph(self, entries: Sequence[Entry], successors: Successors) -> UpgradeGraph:
        """The edges that the request may follow to these entries."""
        return ForcedEdges(entries) if self.force else self.candidates.graph(entries, successors)

    @property
    def is_limited(self) -> bool:
        return self.range is not None or bool(self.targets)

    def in_range(self, bundle: Bundle) -> bool:
        """Whether the object's own range has the bundle. OLM v1 knows no other limit."""
        return self.range is None or self.range.contains(bundle.version)

    def missed_targets(self, bundle: Bundle) -> list[Target]:
        if bundle in self.on_the_way:
            return []
        return [target for target in self.targets if not target.contains(bundle)]

    def admits(self, bundle: Bundle) -> bool:
        """Whether the request may end at the bundle."""
        if self.in_range(bundle) and not (self.targets and self.missed_targets(bundle)):
            return True
        stays = self.installed is not None and bundle is self.installed.bundle
        return stays and self.ambition is Ambition.NONE

    def compare(self, one: Bundle, other: Bundle) -> int:
        return self.candidates.compare(one, other)

    def reinstalls(self, before: Bundle, after: Bundle) -> bool:
        """Whether the move is a forced reinstall of the same release."""
        return self.force and not self.compare(after, before) and after.rank == before.rank


class ImplicitSubscription(Request, frozen=True):
    """The Subscription that OLM creates for a dependency, which follows its channel."""

    @classmethod
    def to(cls, package: str, candidates: Candidates, policy: Policy | None = None) -> Request:
        return cls(Ref("Dependency", "", package), package, candidates, policy=policy)


class Orphan(Struct, frozen=True, eq=False):
    """A bundle that is installed although nothing asks for it. It stays as it is."""

    ref: Ref
    installed: Installed

    @property
    def package(self) -> str:
        return self.installed.bundle.package

    @property
    def hold(self) -> Hold | None:
        return _first(self.installed.holds)


Member = Request | Orphan
"""A member is a variable, which has to be selected unless it fails."""


def is_plain(member: Member) -> bool:
    """Whether every bundle that the member has or can get is of its own package."""
    if not member.package or (isinstance(member, Request) and member.candidates.given):
        return False
    entry = member.installed
    takes_another_place = entry and any(isinstance(slot, str) for slot in entry.slots)
    return not entry or (entry.bundle.package == member.package and not takes_another_place)


def has_other_package(request: Request) -> bool:
    """Whether the request asks a catalog for another package than it has installed."""
    installed = request.installed.bundle.package if request.installed else ""
    return installed not in ("", request.package) and bool(request.packages())


def cluster_entries(member: Member) -> list[Entry]:
    """The member's entries that come from no channel: the installed one, and given ones."""
    given = member.candidates.given if isinstance(member, Request) else ()
    return [*filter(None, [member.installed]), *given]


def _first(holds: Iterable[Hold]) -> Hold | None:
    return min(holds, key=lambda hold: HOLD_ORDER.index(hold.kind), default=None)
