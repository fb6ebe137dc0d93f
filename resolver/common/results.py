"""What the library returns. ``model_dump(mode="json")`` is what ``-o json`` prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal

from resolver.common.codes import (
    FindingCode,
    Ignore,
    ProblemCode,
    Reason,
    Severity,
    Verdict,
    WarningCode,
    fail_on_word,
    with_severities,
)
from resolver.common.models import Field, Model, SkipValidation, SortableVersion

Action = Literal["install", "upgrade", "downgrade", "reinstall", "keep"]
Risk = Literal["none", "downtime", "data-loss"]
Phase = Literal["solving", "explaining", "fixing", "checking", "drawing"]


def _is_none(value: object) -> bool:
    return value is None


class Edit(Model):
    """A change to one object: a JSON merge patch, a deletion, or the whole object to create."""

    op: Literal["patch", "delete", "create"]
    api_version: str = Field(alias="apiVersion")
    kind: str
    namespace: str | None
    name: str
    patch: dict[str, Any] | None


class Selection(Model):
    """A bundle that stands after a step, with the ``action`` that puts it there, and why."""

    namespace: str | None
    package: str | None
    bundle: str
    version: SortableVersion | None
    catalog: str | None
    channel: str | None
    image: str | None
    format: str | None
    action: Action
    reason: Reason | None
    from_: str | None = Field(alias="from")
    from_version: SortableVersion | None = Field(None, alias="fromVersion")
    request: str | None
    required_by: list[str] = Field(alias="requiredBy")
    message: str
    note: str = ""
    """The part of the message that is not routine, such as what holds the bundle back."""
    machine: str | None
    edits: list[Edit] = []
    """In a plan: what to change so that the move happens."""
    risk: Risk = "none"
    """``data-loss`` if OLM v1 deletes CRDs with this move."""


@dataclass(frozen=True, slots=True)  # a long plan has thousands, so it is lighter than a model
class Wait:
    """A sign that a move is finished: an object has this ``value`` at the dotted path ``field``."""

    kind: str
    namespace: str | None
    name: str
    field: str
    value: str


class StepApproval(Model):
    """The InstallPlan to approve for a step: the one of this namespace with just these bundles."""

    namespace: str
    bundles: list[str]


class Move(Selection):
    """A selection of a plan. Make its ``edits``, give its ``approval``, and await its ``waits``."""

    command: str = ""
    """The edits as kubectl lines."""
    approval: StepApproval | None = None
    waits: list[Wait] = []


class Fix(Model):
    """Edits that clear a conflict or a problem, and the kubectl ``command`` for them."""

    summary: str
    edits: list[Edit]
    command: str
    proven: bool = True
    """Whether resolving again with the edits applied has shown that they work."""
    risk: Risk = "none"
    """The worst that the edits cost. With ``data-loss``, the command is commented out."""


class Fact(Model):
    """One line of an explanation, as data. It explains the nearest fact above of less depth."""

    kind: str
    depth: int
    subject: str
    details: dict[str, Any]


class Conflict(Model):
    """A minimal set of ``requests`` that cannot all be met, with its causes and its fixes."""

    requests: list[str]
    message: str
    facts: list[Fact]
    fixes: list[Fix]


class Problem(Model):
    """Something other than a conflict that stops an operator, or that deserves a look."""

    code: ProblemCode
    severity: Severity
    objects: list[str]
    """The first is the one to act on."""
    requests: list[str]
    message: str
    fixes: list[Fix]


class Unfinished(Model):
    """A scope for which the time ran out. Unless the ``phase`` is fixing, it has no answer."""

    scope: str
    namespace: str | None
    phase: Phase


class WarningDetail(Model):
    """A warning with its ``code``, and the ``objects`` that it is about."""

    code: WarningCode
    objects: list[str]
    message: str


class AnswerChange(Model):
    """What is said of one operator before and after. None if nothing is."""

    namespace: str | None
    subject: str
    before: str | None
    after: str | None
    fails: bool
    """Whether it is new, and fails the command."""


class ManifestFinding(Model):
    """Something that manifests make new or worse. An error fails the gate."""

    severity: Severity
    code: str
    """That of a problem or of a warning, or ``conflict``."""
    objects: list[str]
    message: str
    file: str | None
    line: int | None


class Gate(Model):
    """The verdict on manifests: their ``findings``, and the parts of the answer that are new."""

    findings: list[ManifestFinding]
    selections: list[Selection]
    conflicts: list[Conflict]
    problems: list[Problem]
    warnings: list[WarningDetail]
    already_wrong: str = Field(alias="alreadyWrong")
    """What is wrong without the manifests too, in one line. It fails nothing."""

    def failing_warnings(self) -> list[ManifestFinding]:
        said = {one.message for one in self.warnings}
        return [one for one in self.findings if one.severity == "error" and one.message in said]


class Judgement(Model):
    """What every function returns: warnings, what the time did not allow, and a verdict."""

    warnings: list[str] = []
    warning_details: list[WarningDetail] = Field([], alias="warningDetails")
    ignored: int = 0
    """How many problems, warnings and findings were left out at the caller's wish."""
    ignoring: SkipValidation[tuple[Ignore, ...]] = Field((), exclude=True, repr=False)
    unfinished: list[Unfinished] = []
    """Empty, except in the ``result`` of a Timeout."""
    converted_image_set: dict[str, Any] | None = Field(
        None, alias="convertedImageSet", exclude_if=_is_none
    )
    """If an image set for oc-mirror v1 was tried: the one for v2 that keeps its dependencies."""

    def fails(self, *on: str) -> bool:
        """Whether the command would exit with 1, given these words for ``--fail-on``.

        A severity stands for the higher ones too. Raises InputError for an unknown word.
        """
        wanted = set(map(self._wanted, on))
        warned = (
            word for one in self.warning_details for word in with_severities(one.code, "warning")
        )
        found = (word.lower() for word in (*warned, *self._words()))
        return not wanted.isdisjoint(found) or self._has_failed()

    def ignores(self, code: str, package: str | None) -> bool:
        """Whether the option ``ignore`` covers this code for this package."""
        return any(one.covers(code, [package or ""]) for one in self.ignoring)

    def _wanted(self, word: str) -> str:
        return fail_on_word(word)

    def _has_failed(self) -> bool:
        return False

    def _words(self) -> Iterable[str]:
        return ()

    def _words_of(
        self, selections: Iterable[Selection], problems: Iterable[Problem] = ()
    ) -> Iterator[str]:
        """A reason such as Stranded is ignored with the code of its name."""
        for one in selections:
            if one.reason and not self.ignores(one.reason.lower(), one.package):
                yield one.reason
        yield from (word for one in problems for word in with_severities(one.code, one.severity))


class _Resolution(Judgement):
    resolved: bool

    def _has_failed(self) -> bool:
        return not self.resolved


class _Gated(_Resolution):
    """For a cluster with applied manifests, only what those make new or worse fails."""

    changes: list[AnswerChange] | None = Field(None, exclude_if=_is_none)
    gate: Gate | None = Field(None, exclude_if=_is_none)

    def fails(self, *on: str) -> bool:
        if self.gate is None:
            return super().fails(*on)
        found = [w for one in self.gate.findings for w in with_severities(one.code, one.severity)]
        found += map(str.lower, self._words_of(self.gate.selections))
        is_late = any(one.phase != "fixing" for one in self.unfinished)
        return not {"error", *map(self._wanted, on)}.isdisjoint(found) or is_late


class Result(_Gated):
    """What ``resolve`` returns: the next safe step."""

    selections: list[Selection]
    conflicts: list[Conflict]
    problems: list[Problem] = []
    updates: list[Edit]
    retirements: list[Edit] = []
    """A deletion for each replaced CSV that is safe to delete."""

    def _words(self) -> Iterable[str]:
        return self._words_of(self.selections, self.problems)


class Answer(_Resolution):
    """What ``why`` returns. It is not ``resolved`` if the package is in a conflict, or unknown."""

    package: str
    version: str | None
    message: str
    """The whole answer, which ends with the problems and the warnings."""
    selections: list[Selection] = []
    """The selections of the package, and of what it needs."""
    problems: list[Problem] = []

    def _words(self) -> Iterable[str]:
        return self._words_of(self.selections, self.problems)


class Approval(Model):
    """An InstallPlan that waits, with a ``verdict``, and the ``command`` that acts on that."""

    namespace: str
    name: str
    bundles: list[str]
    verdict: Verdict
    reason: str
    note: str = ""
    """The part of the reason that is not routine."""
    command: str | None


class Approvals(Judgement):
    """What ``approvals`` returns."""

    approvals: list[Approval]

    def _words(self) -> Iterator[str]:
        for one in self.approvals:
            is_safe = one.verdict == "safe"
            yield from with_severities("approval-needed", "notice") if is_safe else ()
            yield from () if is_safe else with_severities("approval-unsafe", "warning")


class Plan(_Gated):
    """What ``plan`` returns: the moves of each step, and the ``selections`` of the end state."""

    steps: list[list[Move]]
    selections: list[Move]
    conflicts: list[Conflict]

    def _words(self) -> Iterable[str]:
        return self._words_of(self.selections)


class Blocker(Model):
    """An installed bundle that, if it stays, keeps the cluster from the version ``blocks``."""

    namespace: str | None
    package: str | None
    bundle: str
    version: SortableVersion | None
    request: str | None
    max_openshift_version: str = Field(alias="maxOpenShiftVersion")
    blocks: str


class Stage(Model):
    """What to do on one minor version of OpenShift, and the ``selections`` when that is done."""

    openshift_version: str = Field(alias="openshiftVersion")
    catalogs: list[str] = []
    """The catalogs that have to be switched to this version. OpenShift switches its own."""
    same_catalogs: list[str] = Field([], alias="sameCatalogs")
    """The catalogs in use that were planned with the content of the version before."""
    edits: list[Edit]
    """The edits that switch the catalogs before the steps, where their images tell how."""
    command: str = ""
    """The edits as kubectl lines."""
    sources: str = ""
    """The kubectl lines for just those edits of the moves that name a renamed catalog."""
    steps: list[list[Move]]
    selections: list[Move]
    gates: list[str] = []
    """The ClusterOperators that have to be Upgradeable before OpenShift gets to this version."""


class PlatformPlan(_Resolution):
    """What ``plan_platform`` returns."""

    namespace: str | None = None
    """The only one that was looked at. Such a plan does not show that OpenShift can upgrade."""
    blockers: list[Blocker]
    precautions: list[Fix]
    """What to set first, so that OLM does not run past the plan."""
    stages: list[Stage]
    afterwards: Fix | None = None
    """What puts the approvals and the ranges back."""
    keep_pinned: list[str] = Field([], alias="keepPinned")
    """The requests that OLM v1 would take to a loss of data once their pin is lifted."""
    conflicts: list[Conflict]

    def _words(self) -> Iterator[str]:
        code = "blocks-platform"
        yield from (code for one in self.blockers if not self.ignores(code, one.package))
        yield from self._words_of(one for stage in self.stages for one in stage.selections)


class Skipped(Model):
    """A step that ``upgrade`` will not take, and so none that follows it in that place."""

    namespace: str | None
    requests: list[str]
    message: str
    command: str = ""
    """What to commit or to run instead, if anything."""


class Write(Model):
    """A kind of write that ``upgrade`` may make, in the words of RBAC."""

    verb: Literal["create", "patch", "delete"]
    resource: str
    namespace: str | None
    purpose: str


class UpgradePlan(_Resolution):
    """What ``upgrade`` is about to do. It is not ``resolved`` if anything is left undone."""

    steps: list[list[Move]]
    """In the order in which they are taken. Each is for one namespace or one ClusterExtension."""
    kept: list[Selection] = []
    """The operators that do not get to the head of their channel, each with the reason."""
    notes: list[str] = []
    """What is waited for or finished first, and the guards and pins that change."""
    skipped: list[Skipped] = []
    writes: list[Write] = []
    conflicts: list[Conflict] = []


EventType = Literal[
    "planned", "started", "wrote", "waiting", "finished", "healthy", "skipped", "locked",
    "done", "failed", "timed-out",
]  # fmt: skip


class UpgradeEvent(Model):
    """What ``upgrade`` yields. The last one is ``done``, ``failed`` or ``timed-out``."""

    type: EventType
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    subject: str = ""
    """A namespace, or ``ClusterExtension/NAME``. Empty if the event is about the whole run."""
    requests: list[str] = []
    bundles: list[str] = []
    """The bundles of the step."""
    message: str
    command: str = ""
    edit: Edit | None = None
    plan: UpgradePlan | None = None
    explanation: Result | None = None
    """What ``explain`` says of the place where the run has stopped."""


class ClusterConflict(Conflict):
    """A conflict in one ``cluster`` of a fleet."""

    cluster: str


class MirroredBundle(Model):
    """A bundle that a mirror keeps. The ``message`` says who needs it."""

    catalog: str
    openshift_version: str | None = Field(None, alias="openshiftVersion")
    """The minor that its catalog is for. None if that serves several, or none that is known."""
    package: str
    bundle: str
    version: SortableVersion | None
    image: str | None
    message: str


class MirroredChannel(Model):
    name: str
    entries: list[dict[str, Any]]
    """As in a file-based catalog."""


class MirroredPackage(Model):
    catalog: str
    openshift_version: str | None = Field(None, alias="openshiftVersion")
    name: str
    default_channel: str = Field(alias="defaultChannel")
    channels: list[MirroredChannel]


class Mirror(_Resolution):
    """What ``mirror`` returns."""

    smallest: bool
    """False if it may keep more than is needed."""
    bundles: list[MirroredBundle]
    """With ``have``, only those that the earlier mirror lacks."""
    kept: int = 0
    total: int = 0
    """Of the bundles of its packages: how many the mirror keeps, and how many there are."""
    packages: list[MirroredPackage]
    images: list[str] = []
    """With ``images``: those of the ``bundles``, and their related images."""
    image_set: dict[str, Any] = Field(alias="imageSet")
    conflicts: list[ClusterConflict]

    def _has_failed(self) -> bool:
        return not self.resolved or any(w.code == "unmirrorable" for w in self.warning_details)


class ListedChannel(Model):
    name: str
    head: str | None
    version: str | None
    """The version of the head."""
    entries: int
    deprecated: bool


class ListedPhase(Model):
    name: str
    start_date: date = Field(alias="startDate")
    end_date: date = Field(alias="endDate")


class ListedSupport(Model):
    """What a catalog declares for one minor ``version`` of a package."""

    version: str
    phases: list[ListedPhase]
    phase: str | None
    """The name of today's."""
    support_ends: date | None = Field(alias="supportEnds")
    ended: bool
    openshift_versions: list[str] = Field(alias="openshiftVersions")


class ListedPackage(Model):
    """One row of ``opresolve list``."""

    catalog: str
    name: str
    default_channel: str = Field(alias="defaultChannel")
    deprecated: bool
    channels: list[ListedChannel]
    versions: str
    """The versions that the search has found."""
    matches: list[str]
    """The APIs and the needs by which it has found them."""
    lifecycle: list[ListedSupport] = []


class Listing(Judgement):
    """What ``list_packages`` returns."""

    packages: list[ListedPackage]


class Finding(Model):
    """Something that is wrong with a package, a channel or a bundle of a catalog."""

    severity: Literal["error", "warning"]
    code: FindingCode
    package: str
    channel: str | None
    bundle: str | None
    message: str
    file: str | None = None
    line: int | None = None
    catalog: str | None = None
    """The source of its catalog, if several are checked in one call."""
    subject: str = ""
    """What this finding and those that read alike are about, such as a range of versions."""
    summary: str = ""
    """One message for all findings of that subject, if their own differ."""


class Addition(Model):
    """Where ``check --add`` has put a bundle, and the entries from which edges lead to it."""

    catalog: str | None = None
    package: str
    channel: str
    bundle: str
    head: bool
    reached_from: list[str] = Field(alias="reachedFrom")
    not_reached_from: list[str] = Field(alias="notReachedFrom")
    """Only those that are lower."""
    message: str


class Report(Judgement):
    """What ``check`` returns."""

    catalogs: list[str] = []
    packages: int = 0
    entries: int = 0
    """The sources that were checked, and the number of their packages and channel entries."""
    findings: list[Finding]
    additions: list[Addition] = []
    notices: list[str] = []

    def _has_failed(self) -> bool:
        return any(one.severity == "error" for one in self.findings)

    def _words(self) -> Iterable[str]:
        return (word for one in self.findings for word in with_severities(one.code, one.severity))


class CatalogChange(Model):
    """One line of ``opresolve diff``."""

    kind: str
    package: str
    channel: str | None
    bundle: str | None
    old: str | None
    new: str | None
    message: str


class Difference(Judgement):
    """What ``diff`` returns: ``changes``, or for a cluster, the ``answers`` and what is new."""

    changes: list[CatalogChange] = []
    answers: list[AnswerChange] = []
    selections: list[Selection] = []
    conflicts: list[Conflict] = []
    problems: list[Problem] = []

    def _words(self) -> Iterable[str]:
        return self._words_of(self.selections, self.problems)

    def _has_failed(self) -> bool:
        return any(change.fails for change in self.answers)


class Saved(Judgement):
    """What ``snapshot`` returns: the ``size`` of the file in bytes, and the catalogs in it."""

    size: int
    catalogs: list[str]
