"""The verdict on manifests: what they make new or worse, and what was wrong without them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar, cast

from resolver.common.codes import SEVERITIES, Code, Reason, Severity, WarningCode
from resolver.common.phrases import count, join_names
from resolver.common.results import (
    AnswerChange,
    Conflict,
    Gate,
    ManifestFinding,
    Plan,
    Problem,
    Result,
    Selection,
    WarningDetail,
)
from resolver.common.schedule import ran_out
from resolver.common.warnings import (
    NOWHERE,
    coded,
    coded_warnings,
    warning,
    warning_fields,
)
from resolver.explain.report.changes import changes_in, subject_of
from resolver.kube.kinds.context import Invocation
from resolver.kube.objects.resources import CATALOG_KINDS
from variables.model.catalog import Place
from variables.model.refs import Ref

_Answer = Result | Plan
R = TypeVar("R", bound=_Answer)

_FAILING: Mapping[WarningCode, tuple[str | None, str]] = {
    "approval-dropped": ("manual approval", "no approval"),
    "pin-dropped": ("pinned", "not pinned"),
    "data-pruned": (None, "pruned, with its data"),
    "image-not-read": (None, "could not be tried"),
    "catalog-not-supplied": (None, "could not be tried"),
    "no-catalog-selected": (None, "has no catalog"),
    "apply-refused": (None, "refused by the API server"),
    "acm-invalid": (None, "refused by ACM"),
}
"""The warnings that fail the gate, each with what the table of changes says before and after."""

_OF_THE_PAST = ("stalled", "olm-disagrees")
"""No manifest can have caused what OLM has done, although a conflict may have hidden it."""
_OF_A_HOP = ("data-loss", "stored-version")
"""Another hop may lose other data, so these are old only if they read the same."""


def judged(
    result: R, before: R, after: R, invocation: Invocation, steps: Sequence[Result] = ()
) -> R:
    """The result with its ``changes`` and its ``gate``, from two answers about the whole cluster.

    A plan has no problems, so the errors come from the next ``steps``, before and after.
    """
    news = _News(invocation, before, after, steps)
    warnings = [*coded_warnings(result), *map(coded, news.warnings)]
    if before.unfinished:
        text = f"Without the manifests: {ran_out(before.unfinished)}"
        warnings.append(warning("timed-out", text))
    failing = [*news.conflicts, *news.errors, *news.stranded]
    changes = changes_in(before, after, failing)
    moved = {(change.namespace, change.subject) for change in changes}
    gate = Gate(
        findings=sorted(news.findings(), key=lambda one: SEVERITIES.index(one.severity)),
        selections=[s for s in after.selections if (s.namespace, subject_of(s)) in moved],
        conflicts=news.conflicts,
        problems=news.problems,
        warnings=news.warnings,
        already_wrong=news.already_wrong(),
    )
    fields = warning_fields(warnings, result.ignored, result.ignoring)
    update = {"changes": [*changes, *news.rows()], "gate": gate, **fields}
    return cast(R, result.model_copy(update=update))


class _News:
    def __init__(
        self, invocation: Invocation, before: _Answer, after: _Answer, steps: Sequence[Result]
    ) -> None:
        step_before, step_after = steps or (before, after)
        self._edited = invocation.edited
        self._places = {one.message: one.place for one in invocation.warnings}
        self._after = after
        self._packages = {
            one.request: one.package for one in (*before.selections, *after.selections)
        }
        self.conflicts = [c for c in after.conflicts if self._is_new(c, before.conflicts)]
        self._every_problem = _problems_of(step_after)
        if isinstance(after, Plan):  # a plan warns of all else that matters to it
            self._every_problem = [one for one in self._every_problem if one.severity == "error"]
        had = _problems_of(step_before)
        self.problems = [one for one in self._every_problem if _is_worse(one, had)]
        self.errors = [one for one in self.problems if one.severity == "error"]
        self.stranded = _newly_staying(before, after, "Stranded", "stranded")
        # These get no upgrade until what they ask for has caught up, which may be intended.
        self._above = _newly_staying(before, after, "DowngradeRefused", "no-effect")
        known = set(before.warnings)
        self.warnings = [one for one in after.warning_details if one.message not in known]

    def findings(self) -> Iterator[ManifestFinding]:
        for conflict in self.conflicts:
            yield self._finding("error", "conflict", conflict.message, conflict.requests)
        told = set()
        for one in self.problems:
            is_stranded = any(s.request in one.requests for s in self.stranded)
            severity = "error" if one.code == "stranded" and is_stranded else one.severity
            yield self._finding(severity, one.code, one.message, [*one.requests, *one.objects])
            told |= {(one.code, ref) for ref in (*one.requests, *one.objects)}
        for end in (s for s in self.stranded if ("stranded", s.request) not in told):
            text = f"{subject_of(end)} is stranded at {end.version or end.bundle}: {end.message}"
            yield self._finding("error", "stranded", text, filter(None, [end.request]))
        for kept in self._above:
            text = f"{subject_of(kept)} stays at {kept.version or kept.bundle}: {kept.message}"
            yield self._finding("warning", "no-effect", text, filter(None, [kept.request]))
        for said in (w for w in self.warnings if told.isdisjoint((w.code, r) for r in w.objects)):
            severity = "error" if self._fails(said) else "warning"
            place = self._places.get(said.message, NOWHERE)
            yield self._finding(severity, said.code, said.message, said.objects, place)

    def rows(self) -> Iterator[AnswerChange]:
        for one in filter(self._fails, self.warnings):
            ref = Ref.parse(one.objects[0])
            before, after = _FAILING[one.code]
            yield AnswerChange(
                namespace=ref.namespace or None,
                subject=self._packages.get(str(ref)) or f"{ref.kind} {ref.name}",
                before=before,
                after=after,
                fails=True,
            )

    def already_wrong(self) -> str:
        conflicts = [one for one in self._after.conflicts if one not in self.conflicts]
        problems = [one for one in self._every_problem if one not in self.problems]
        errors = [one for one in problems if one.severity == "error"]
        warnings = sum(one.severity == "warning" for one in problems)
        warnings += len(self._after.warnings) - len(self.warnings)
        tally = {"conflict": len(conflicts), "error": len(errors), "warning": warnings}
        refs = [ref for one in conflicts for ref in one.requests]
        refs += (ref for one in errors for ref in one.requests or one.objects[:1])
        names = dict.fromkeys(self._packages.get(ref) or Ref.parse(ref).name for ref in refs)
        stuck = f"; {join_names(names, most=4)} {'are' if len(names) > 1 else 'is'} stuck"
        counted = join_names(count(number, noun) for noun, number in tally.items() if number)
        return counted + (stuck if names else "")

    def _is_new(self, conflict: Conflict, before: Sequence[Conflict]) -> bool:
        """A conflict of the same requests is new only if it is about what the manifests change."""
        earlier = [one for one in before if not set(one.requests).isdisjoint(conflict.requests)]
        if not set(conflict.requests) <= {ref for one in earlier for ref in one.requests}:
            return True
        if any(Ref.parse(ref) in self._edited for ref in conflict.requests):
            is_same = any(one.facts == conflict.facts for one in earlier)
            return _is_unchecked(conflict) or not is_same
        if any(map(_is_unchecked, earlier)) and not _is_unchecked(conflict):
            return True
        details = json.dumps([fact.details for fact in conflict.facts], default=str)
        kinds = [fact.kind for fact in conflict.facts]
        is_named = any(json.dumps(ref.name) in details for ref in self._edited)
        return is_named and all([fact.kind for fact in one.facts] != kinds for one in earlier)

    def _fails(self, said: WarningDetail) -> bool:
        if said.code == "catalog-not-supplied":
            return any(Ref.parse(ref) in self._edited for ref in said.objects)
        return said.code in _FAILING

    def _finding(
        self,
        severity: Severity,
        code: str,
        message: str,
        objects: Iterable[str],
        place: Place = NOWHERE,
    ) -> ManifestFinding:
        named = list(dict.fromkeys(objects))
        file, line = place if place.file else self._cause_of(list(map(Ref.parse, named)))
        return ManifestFinding(
            severity=severity,
            code=code,
            objects=named,
            message=message,
            file=file or None,
            line=line or None,
        )

    def _cause_of(self, refs: Sequence[Ref]) -> Place:
        """The change of one of these objects, or else of a neighbour, of a catalog, or of any."""
        places, namespaces = self._edited, {ref.namespace for ref in refs}

        def distance(ref: Ref) -> tuple[bool, bool, bool]:
            is_catalog = ref.kind in CATALOG_KINDS
            return ref not in refs, ref.namespace not in namespaces, not is_catalog

        return places[min(places, key=distance)]() if places and refs else NOWHERE


def _is_unchecked(conflict: Conflict) -> bool:
    return any(fact.kind == "catalog-not-supplied" for fact in conflict.facts)


def _problems_of(result: Result | Plan) -> list[Problem]:
    return result.problems if isinstance(result, Result) else []


def _is_worse(problem: Problem, before: Sequence[Problem]) -> bool:
    """Whether it concerns more than problems of its code did, at that severity or a higher one."""
    grave = SEVERITIES[: SEVERITIES.index(problem.severity) + 1]
    earlier = [one for one in before if one.code == problem.code and one.severity in grave]
    if problem.code in _OF_A_HOP:
        earlier = [one for one in earlier if one.message == problem.message]
    known = {ref for one in earlier for ref in (*one.requests, *one.objects)}
    return (
        problem.code not in _OF_THE_PAST and not {*problem.requests, *problem.objects[:1]} <= known
    )


def _newly_staying(before: _Answer, after: _Answer, reason: Reason, code: Code) -> list[Selection]:
    """What stays for this reason only with the manifests, unless its ``code`` is ignored."""

    def staying(result: _Answer) -> Iterator[Selection]:
        found = (one for one in result.selections if one.reason == reason)
        return (one for one in found if not result.ignores(code, one.package))

    known = {(one.namespace, one.package) for one in staying(before)}
    return [one for one in staying(after) if (one.namespace, one.package) not in known]
