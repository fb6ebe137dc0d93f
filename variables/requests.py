"""The one request type that every kind of object is translated into."""

from __future__ import annotations

from enum import Enum, auto
from typing import Literal, NamedTuple

from msgspec import Struct

from variables.bundles import Bundle, Entry
from variables.catalog import Catalog
from variables.ranges import Range
from variables.reasons import Reason

HoldKind = Literal["Unhealthy", "NotUpgradeable", "Progressing"]
HOLD_ORDER: tuple[HoldKind, ...] = ("Unhealthy", "NotUpgradeable", "Progressing")


class Ref(NamedTuple):
    """Names a Kubernetes object. The namespace is empty in the cluster scope."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        kind, namespace, name = self
        return f"{kind}/{namespace}/{name}" if namespace else f"{kind}/{name}"


class Hold(NamedTuple):
    """Evidence that an installed bundle has to stay where it is."""

    kind: HoldKind
    evidence: str
    """What was seen, such as ``the CSV is in phase Failed``."""
    message: str = ""
    """The condition's own words."""


class Source(NamedTuple):
    """A catalog as one scope sees it."""

    catalog: Catalog
    priority: int = 0


class Ranking(Enum):
    """Where a request's candidates come from, and in what order."""

    CHANNEL = auto()
    """OLM v0: down each channel from its head."""
    VERSION = auto()
    """OLM v1: by deprecation, catalog priority and version."""
    GIVEN = auto()
    """The request brings its own."""
    ORPHAN = auto()
    """There are none: this stands for a bundle that is installed although nothing asks for it."""


class Request(Struct, frozen=True, eq=False):
    ref: Ref
    package: str
    ranking: Ranking
    sources: tuple[Source, ...] = ()
    """The catalogs that it may install from, best first."""
    source_name: str = ""
    """What a Subscription calls its catalog."""
    channels: tuple[str, ...] = ()
    range: Range | None = None
    start: str = ""
    """The bundle to install first."""
    given: tuple[Entry, ...] = ()
    veto: Reason | None = None
    """What rules out its given candidates, if anything does."""
    force: bool = False
    installed: Entry | None = None
    holds: tuple[Hold, ...] = ()
    fault: Reason | None = None
    """What is wrong with the object itself."""
    owns: tuple[Ref, ...] = ()
    """The other objects that make up its installation."""
    follows_edges: bool = True
    """False if the candidates have an order only, so that no successor function applies."""
    machine: str | None = None

    @property
    def anchor(self) -> Request | Entry:
        """The variable that has to be selected for it."""
        return self.installed if self.ranking is Ranking.ORPHAN and self.installed else self

    @property
    def hold(self) -> Hold | None:
        """The first hold in force. Force lifts them all, except that of a migration."""
        if not self.holds:
            return None
        holds = (hold for hold in self.holds if hold.kind == "NotUpgradeable" or not self.force)
        return min(holds, key=lambda hold: HOLD_ORDER.index(hold.kind), default=None)

    def admits(self, bundle: Bundle) -> bool:
        return self.range is None or self.range.contains(bundle.version)

    def compare(self, one: Bundle, other: Bundle) -> int:
        """Negative, zero or positive as ``one`` is lower, equal or higher. v0 ignores releases."""
        left, right = one.version.key, other.version.key
        if left == right and self.ranking is not Ranking.CHANNEL:
            left, right = one.rank, other.rank
        return (left > right) - (left < right)
