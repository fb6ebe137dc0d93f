"""What the library returns. ``model_dump(mode="json")`` is what ``-o json`` prints."""

from __future__ import annotations

from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Action = Literal["install", "upgrade", "downgrade", "reinstall", "keep"]
Verdict = Literal["safe", "unsafe", "unchecked"]
Risk = Literal["none", "downtime", "data-loss"]
Severity = Literal["error", "warning", "notice"]
Phase = Literal["solving", "explaining", "fixing", "checking", "drawing"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, defer_build=True, serialize_by_alias=True, validate_by_name=True
    )


class Edit(_Model):
    """A change to one object: a JSON merge patch, a deletion, or the whole object to create."""

    op: Literal["patch", "delete", "create"]
    api_version: str = Field(alias="apiVersion")
    kind: str
    namespace: str | None
    name: str
    patch: dict[str, Any] | None


class Selection(_Model):
    """A bundle that stands after a step, with the ``action`` that puts it there, and why."""

    namespace: str | None
    package: str | None
    bundle: str
    version: str | None
    catalog: str | None
    channel: str | None
    image: str | None
    format: str | None
    action: Action
    reason: str | None
    from_: str | None = Field(alias="from")
    from_version: str | None = Field(None, alias="fromVersion")
    request: str | None
    required_by: list[str] = Field(alias="requiredBy")
    message: str
    machine: str | None
    edits: list[Edit] = []
    """In a plan: what to change so that the move happens."""
    risk: Risk = "none"
    """``data-loss`` if OLM v1 deletes CRDs with this move."""


class Fix(_Model):
    """Edits that clear a conflict or a problem, and the kubectl ``command`` for them."""

    summary: str
    edits: list[Edit]
    command: str
    proven: bool = True
    """Whether resolving again with the edits applied has shown that they work."""
    risk: Risk = "none"
    """The worst that the edits cost. With ``data-loss``, the command is commented out."""


class Fact(_Model):
    """One line of an explanation, as data. It explains the nearest fact above of less depth."""

    kind: str
    depth: int
    subject: str
    details: dict[str, Any]


class Conflict(_Model):
    """A minimal set of ``requests`` that cannot all be met, with its causes and its fixes."""

    requests: list[str]
    message: str
    facts: list[Fact]
    fixes: list[Fix]


class Problem(_Model):
    """Something other than a conflict that stops an operator, or that deserves a look."""

    code: str
    severity: Severity
    objects: list[str]
    """The first is the one to act on."""
    requests: list[str]
    message: str
    fixes: list[Fix]


class Unfinished(_Model):
    """A scope for which the time ran out. Unless the ``phase`` is fixing, it has no answer."""

    scope: str
    namespace: str | None
    phase: Phase


class _Timed(_Model):
    unfinished: list[Unfinished] = []
    """Empty, except in the ``result`` of a Timeout."""


class Result(_Timed):
    """What ``resolve`` returns: the next safe step."""

    resolved: bool
    selections: list[Selection]
    conflicts: list[Conflict]
    problems: list[Problem] = []
    updates: list[Edit]
    retire: list[str]
    """The names of replaced CSVs that are safe to delete in every namespace that has them."""
    retirements: list[Edit] = []
    """A deletion for each replaced CSV that is safe to delete."""
    warnings: list[str]


class Answer(_Timed):
    """What ``why`` returns."""

    package: str
    version: str | None
    resolved: bool
    """False if a request for the package is in a conflict."""
    message: str
    """The whole answer, which ends with the problems and the warnings."""
    problems: list[Problem] = []
    warnings: list[str] = []


class Approval(_Model):
    """One row of ``opresolve approvals``."""

    namespace: str
    name: str
    bundles: list[str]
    verdict: Verdict
    reason: str
    command: str | None


class Approvals(_Timed):
    approvals: list[Approval]
    warnings: list[str]


class Plan(_Timed):
    """What ``plan`` returns: the moves of each step, and the ``selections`` of the end state."""

    resolved: bool
    steps: list[list[Selection]]
    selections: list[Selection]
    conflicts: list[Conflict]
    warnings: list[str]


class Blocker(_Model):
    """An installed bundle that, if it stays, keeps the cluster from the version ``blocks``."""

    namespace: str | None
    package: str | None
    bundle: str
    version: str | None
    request: str | None
    max_openshift_version: str = Field(alias="maxOpenShiftVersion")
    blocks: str


class Stage(_Model):
    """What to do on one minor version of OpenShift, and the ``selections`` when that is done."""

    openshift_version: str = Field(alias="openshiftVersion")
    edits: list[Edit]
    """Those that give the cluster this version's catalogs. They come before the steps."""
    steps: list[list[Selection]]
    selections: list[Selection]


class PlatformPlan(_Timed):
    """What ``plan_platform`` returns."""

    resolved: bool
    blockers: list[Blocker]
    precautions: list[Fix]
    """What to set first, so that OLM does not run past the plan."""
    keep_pinned: list[str] = Field([], alias="keepPinned")
    """The requests that OLM v1 would take to a loss of data once their pin is lifted."""
    stages: list[Stage]
    conflicts: list[Conflict]
    warnings: list[str]


class ClusterConflict(Conflict):
    """A conflict in one ``cluster`` of a fleet."""

    cluster: str


class MirroredBundle(_Model):
    """A bundle that a mirror keeps. The ``message`` says who needs it."""

    catalog: str
    package: str
    bundle: str
    version: str | None
    image: str | None
    message: str


class MirroredChannel(_Model):
    name: str
    entries: list[dict[str, Any]]
    """As in a file-based catalog."""


class MirroredPackage(_Model):
    catalog: str
    name: str
    default_channel: str = Field(alias="defaultChannel")
    channels: list[MirroredChannel]


class Mirror(_Model):
    """What ``mirror`` returns."""

    resolved: bool
    smallest: bool
    """False if it may keep more than is needed."""
    bundles: list[MirroredBundle]
    packages: list[MirroredPackage]
    image_set: dict[str, Any] = Field(alias="imageSet")
    conflicts: list[ClusterConflict]
    warnings: list[str]


class ListedChannel(_Model):
    name: str
    head: str | None
    version: str | None
    """That of the head."""
    entries: int
    deprecated: bool


class ListedPackage(_Model):
    """One row of ``opresolve list``."""

    catalog: str
    name: str
    default_channel: str = Field(alias="defaultChannel")
    deprecated: bool
    channels: list[ListedChannel]
    versions: str
    """Those that the search has found."""
    matches: list[str]
    """The APIs and the needs by which it has found them."""


class Listing(_Model):
    packages: list[ListedPackage]


class Finding(_Model):
    """Something that is wrong with a package, a channel or a bundle of a catalog."""

    severity: Literal["error", "warning"]
    code: str
    package: str
    channel: str | None
    bundle: str | None
    message: str
    file: str | None = None
    line: int | None = None
    catalog: str | None = None
    """Its source, if several are checked in one call."""


class Addition(_Model):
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


class Report(_Timed):
    """What ``check`` returns."""

    findings: list[Finding]
    additions: list[Addition] = []
    warnings: list[str] = []
    """What was passed over or left unchecked."""
    notices: list[str] = []


class CatalogChange(_Model):
    """One line of ``opresolve diff``."""

    kind: str
    package: str
    channel: str | None
    bundle: str | None
    old: str | None
    new: str | None
    message: str


class AnswerChange(_Model):
    """What is said of one operator before and after. None if nothing is."""

    namespace: str | None
    subject: str
    before: str | None
    after: str | None
    fails: bool
    """Whether it is in conflict, in error or stranded now, and was not before."""


class Difference(_Timed):
    """What ``opresolve diff`` prints: ``changes``, or for a cluster, the rest."""

    changes: list[CatalogChange] = []
    answers: list[AnswerChange] = []
    conflicts: list[Conflict] = []
    """Only those that are new."""
    warnings: list[str] = []
