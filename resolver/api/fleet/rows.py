"""The row of one operator: its state, its versions, and what is said of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from resolver.common.codes import WAITING, State, with_severities
from resolver.common.errors import without_secrets
from resolver.common.phrases import clip, headline, on_one_line
from resolver.common.results import Conflict, Problem, Selection
from resolver.common.statuses import Details, OperatorStatus
from resolver.common.warnings import CodedWarning
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.kube.kinds.context import Context
from resolver.kube.objects.listings import identified
from resolver.kube.objects.subscriptions import SUBSCRIPTION, is_manual
from variables.model.bundles import Bundle
from variables.model.candidates import InChannelOrder
from variables.model.requests import Member, Request
from variables.model.scope import Scope, origins_of, support_of

_LONGEST_MESSAGE = 3000


class Operator(NamedTuple):
    """All that ``explain`` and ``plan`` have found about one operator."""

    scope: Scope
    member: Member
    step: Selection | None
    """What stands after the next step. None if nothing can be installed."""
    path: Sequence[Bundle]
    is_unchecked: bool
    conflicts: Sequence[Conflict]
    diagnoses: Sequence[Diagnosis]
    warnings: Sequence[CodedWarning]

    @property
    def state(self) -> State:
        if self.is_unchecked:
            return "unchecked"
        if self.conflicts or not self.step or any(d.severity == "error" for d in self.diagnoses):
            return "stuck"
        match self.step.reason:
            case None:
                return "waiting" if any(d.code in WAITING for d in self.diagnoses) else "behind"
            case "Unmanaged" | "Terminating":
                return "unmanaged"
            case "Stranded":
                return "stranded"
            case "UpToDate":
                return "behind" if self.path else "current"
        return "held"


def row_of(
    cluster: str, context: Context, one: Operator, problems: Sequence[Problem] | None
) -> OperatorStatus:
    """With the ``problems`` of its diagnoses, the row has details."""
    scope, member, step = one.scope, one.member, one.step
    running = (
        identified(context.catalogs.all, member.installed.bundle) if member.installed else None
    )
    package = (
        (running and running.package)
        or member.package
        or (step and step.package)
        or member.ref.name
    )
    support = running and support_of(scope, member, running)
    codes = list(dict.fromkeys([*(d.code for d in one.diagnoses), *(w.code for w in one.warnings)]))
    return OperatorStatus(
        cluster=cluster,
        namespace=scope.namespace,
        package=package,
        version=_version(running),
        channel=_channel(one),
        catalog=_catalog(one),
        approval=_approval(context, member),
        state=one.state,
        next=step.version if step and not step.reason else None,
        target=_version(one.path[-1] if one.path else running),
        hops=len(one.path),
        latest=_version(_latest(scope, member, running or Bundle("", package))),
        support_ends=support.ends if support else None,
        codes=codes,
        message=clip(without_secrets(_message(one)), _LONGEST_MESSAGE),
        note=without_secrets(_with_breaches(_note(one), one.diagnoses)),
        machine=scope.machine or None,
        words=tuple(sorted(set(_words(context, one, package)))),
        is_warned="data-loss" in codes or any(d.severity != "notice" for d in one.diagnoses),
        details=None if problems is None else _details(one, problems),
    )


def _details(one: Operator, problems: Sequence[Problem]) -> Details:
    path = [str(_version(bundle) or bundle.name) for bundle in one.path]
    return Details(_why(one.step), path, one.conflicts, problems, [w.message for w in one.warnings])


def _words(context: Context, one: Operator, package: str) -> Iterator[str]:
    for diagnosis in one.diagnoses:
        yield from with_severities(diagnosis.code, diagnosis.severity)
    for said in one.warnings:
        yield from with_severities(said.code, "warning")
    reason = one.step and one.step.reason
    if reason and not any(
        rule.covers(reason.lower(), [package]) for rule in context.settings.ignore
    ):
        yield reason


def _why(step: Selection | None) -> str:
    if not step or step.reason == "ResolutionFailed":
        return ""
    start = "It stays" if step.reason else f"The next step is to {step.version or step.bundle}"
    return f"{start}: {step.message}"


def _message(one: Operator) -> str:
    """A reason for staying that is a problem too is told once."""
    reason = one.step.reason if one.step else None
    is_told = any(d.code == str(reason).lower() for d in one.diagnoses)
    texts = [*(c.message for c in one.conflicts), *(d.message for d in one.diagnoses)]
    texts.insert(0 if one.state == "held" else len(texts), "" if is_told else _why(one.step))
    texts += (said.message for said in one.warnings)
    return " ".join(map(on_one_line, filter(None, dict.fromkeys(texts))))


def _note(one: Operator) -> str:
    """What accounts for the state, or else the first thing that is wrong."""
    if one.conflicts:
        first, *causes = map(str.strip, one.conflicts[0].message.split("\n"))
        if len(one.conflicts[0].requests) > 1:
            return " ".join([first, *causes[-1:]])
        return "; ".join(causes[1:][-2:] or causes[-1:] or [first])
    if one.step and one.state in ("unmanaged", "held", "stranded"):
        return one.step.message
    if one.state == "waiting":
        return next(on_one_line(d.message) for d in one.diagnoses if d.code in WAITING)
    texts = [*(headline(d.message) for d in one.diagnoses), *(w.message for w in one.warnings)]
    return texts[0] if texts else ""


def _with_breaches(note: str, diagnoses: Sequence[Diagnosis]) -> str:
    """Whatever its state, a forbidden operator is told with the version that would do."""
    for breach in (one for one in diagnoses if one.code == "forbidden"):
        first, *rest = breach.message.split("\n")
        own = on_one_line("\n".join([first, *rest[-1:]]))
        note = own if note == first else f"{note.removesuffix('.')}. {own}"
    return note


def _version(bundle: Bundle | None) -> str | None:
    return (bundle.version or bundle.tag or None) if bundle else None


def _channel(one: Operator) -> str | None:
    """The channel that it follows, or else the one in which its bundle was found."""
    followed = one.member.candidates.channels if isinstance(one.member, Request) else ()
    return ",".join(followed) or (one.step.channel if one.step else None)


def _catalog(one: Operator) -> str | None:
    if isinstance(request := one.member, Request):
        if len(own := request.packages()) == 1:
            return own[0].catalog
        if isinstance(request.candidates, InChannelOrder) and not own:
            return request.candidates.source or None
    return one.step.catalog if one.step else None


def _approval(context: Context, member: Member) -> Literal["Automatic", "Manual"] | None:
    if member.ref.kind != SUBSCRIPTION.kind:
        return None
    return "Manual" if is_manual(context.inventory[member.ref]) else "Automatic"


def _latest(scope: Scope, member: Member, bundle: Bundle) -> Bundle | None:
    highest = (package.latest for package in origins_of(scope, member, bundle))
    given = (e.bundle for e in member.candidates.given) if isinstance(member, Request) else ()
    return max((*filter(None, highest), *given), key=lambda one: one.rank, default=None)
