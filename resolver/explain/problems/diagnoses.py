"""Problems, as data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import ClassVar, NamedTuple

from msgspec import Struct

from resolver.common.codes import ProblemCode, Severity, Verdict
from resolver.common.phrases import placed
from resolver.explain.fixes.proposals import Proposal
from resolver.kube.objects.hazards import DropsStoredVersion, OwnedElsewhere
from resolver.kube.objects.install_plans import InstallPlan
from variables.model.bundles import Bundle, Entry
from variables.model.dropped_crds import DataLoss
from variables.model.holds import Condition, Hold
from variables.model.openshift_limits import OpenShiftLimit
from variables.model.refs import Ref
from variables.model.requests import Member

Modes = Mapping[str, Sequence[str]]
"""The install modes that each of some bundles supports."""


class Diagnosis(Struct, frozen=True, eq=False, kw_only=True):
    code: ClassVar[ProblemCode]
    severity: ClassVar[Severity] = "error"
    stops_moves: ClassVar[bool] = True
    """Whether it also keeps the new dependencies of its members from being installed."""

    objects: Sequence[Ref]
    """The first is the one to act on."""
    members: Sequence[Member]
    """Those that it stops or concerns."""
    remedies: Iterable[Proposal] = ()
    """Proving them takes time, so this is usually a generator. It is read once."""


# An install has gone wrong.


class PlanFailed(Diagnosis, frozen=True):
    code = "install-failed"

    plan: InstallPlan
    made: Sequence[str]
    """The CSVs that it created before it failed."""


class InstallReportedFailed(Diagnosis, frozen=True):
    """Only a condition of the request tells of it."""

    code = "install-failed"

    condition: Condition
    plan: str = ""


class CsvMissing(Diagnosis, frozen=True):
    code = "csv-missing"

    csv: str


class WrongMode(NamedTuple):
    group: Ref
    needs: Sequence[str]
    without_common_mode: Modes


class Unhealthy(Diagnosis, frozen=True):
    code = "unhealthy"
    stops_moves = False

    bundle: Bundle
    hold: Hold
    wrong_mode: WrongMode | None = None


class Unmet(NamedTuple):
    kind: str
    name: str
    status: str
    message: str


class RequirementsUnmet(Diagnosis, frozen=True):
    code = "requirements-unmet"
    stops_moves = False

    unmet: Sequence[Unmet]
    message: str
    since: datetime | None


class RequirementsAwaited(RequirementsUnmet, frozen=True):
    """It is recent. Every install passes through this state."""

    severity = "notice"


# Something that OLM needs is not there.


class CatalogDown(Diagnosis, frozen=True):
    code = "catalog-down"

    state: str
    message: str


class CatalogMissing(Diagnosis, frozen=True):
    code = "catalog-missing"

    source: Ref
    visible: Sequence[str]
    message: str


class NoOperatorGroup(Diagnosis, frozen=True):
    code = "no-operator-group"

    namespace: str
    message: str
    modes: Modes
    without_common_mode: Modes


# A bundle will fail once it is applied.


class ApiOwnedElsewhere(Diagnosis, frozen=True):
    code = "api-owned-elsewhere"

    namespace: str
    entry: Entry
    hazard: OwnedElsewhere


class StoredVersion(Diagnosis, frozen=True):
    code = "stored-version"

    bundle: Bundle
    hazard: DropsStoredVersion


class LosesData(Diagnosis, frozen=True):
    code = "data-loss"

    loss: DataLoss


# OLM's own resolution has stopped.


class OlmDisagrees(Diagnosis, frozen=True):
    code = "olm-disagrees"

    condition: Condition
    is_checked: bool
    """False if a catalog was not supplied."""


class NeighbourFailed(Diagnosis, frozen=True):
    code = "neighbour-failed"
    severity = "warning"


# A plan waits.


class WaitingPlan(Diagnosis, frozen=True):
    plan: InstallPlan
    verdict: Verdict
    installs: str
    """What the plan would install, beside what the next step does."""
    remarks: Sequence[str]
    """The objections to approving it, or else the caveats."""

    def lines(self) -> Iterator[str]:
        """A routine approval has only its headline."""
        start = f"{placed(self.plan.obj.ref)} waits for approval"
        if self.verdict == "safe":
            yield f"{start}, and is safe to approve: {self.installs}."
        else:
            why = "should not be approved" if self.verdict == "unsafe" else "cannot be checked"
            yield from (f"{start}, but {why}.", self.installs)
        yield from self.remarks


class ApprovalNeeded(WaitingPlan, frozen=True):
    code = "approval-needed"
    severity = "notice"


class ApprovalUnsafe(WaitingPlan, frozen=True):
    code = "approval-unsafe"
    severity = "warning"


# An operator runs, but deserves a look.


class Stranded(Diagnosis, frozen=True):
    code = "stranded"
    severity = "warning"
    stops_moves = False

    bundle: Bundle
    why: str


class Lift(NamedTuple):
    """A version that does not block the platform."""

    entry: Entry
    is_reachable: bool
    needs_change: bool = False
    """Whether it is in a channel or a catalog that the request does not follow."""


class BlocksPlatform(Diagnosis, frozen=True):
    code = "blocks-platform"
    severity = "warning"
    stops_moves = False

    bundle: Bundle
    limit: OpenShiftLimit
    openshift: str
    is_under_way: bool
    """Whether the cluster is still being upgraded to that version."""
    lift: Lift | None
    is_listed: bool
    """Whether any catalog has its package."""


class Terminating(Diagnosis, frozen=True):
    code = "terminating"
    severity = "warning"
    stops_moves = False

    finalizers: Sequence[str]
    since: datetime | None


class IgnoredAnnotation(Diagnosis, frozen=True):
    code = "ignored-annotation"
    severity = "warning"
    stops_moves = False

    keys: Sequence[str]


class ForceRepeats(Diagnosis, frozen=True):
    code = "force-repeats"
    severity = "warning"
    stops_moves = False

    bundle: Bundle
    machines: Sequence[str]


AnyDiagnosis = (
    PlanFailed
    | InstallReportedFailed
    | CsvMissing
    | Unhealthy
    | RequirementsUnmet
    | CatalogDown
    | CatalogMissing
    | NoOperatorGroup
    | ApiOwnedElsewhere
    | StoredVersion
    | LosesData
    | OlmDisagrees
    | NeighbourFailed
    | ApprovalNeeded
    | ApprovalUnsafe
    | Stranded
    | BlocksPlatform
    | Terminating
    | IgnoredAnnotation
    | ForceRepeats
)
