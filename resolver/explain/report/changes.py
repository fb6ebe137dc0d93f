"""What changes in the answer about a cluster when its catalog or its objects change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from resolver.common.phrases import headline
from resolver.common.results import AnswerChange, Plan, Result, Selection
from variables.model.refs import Ref


class _Topic(NamedTuple):
    namespace: str
    subject: str
    problem: str = ""


class _Said(NamedTuple):
    text: str
    details: Mapping[str, str | None] = {}
    """A detail is mentioned only if it differs between the two answers."""
    is_failure: bool = False
    source: object = None

    def beside(self, other: _Said | None) -> str:
        theirs = other.details if other else {}
        differing = [
            f"{key} {value}"
            for key, value in self.details.items()
            if value and theirs.get(key) not in (None, value)
        ]
        if other and other.text != self.text:  # another bundle has another image
            differing = [detail for detail in differing if not detail.startswith("image ")]
        return ", ".join([self.text, *differing])


def changes_in(
    before: Result | Plan, after: Result | Plan, failing: Collection[object] | None = None
) -> list[AnswerChange]:
    """Compare two steps, or the ends of two plans. A namespace that timed out is left out.

    A change fails if it comes of one of the ``failing`` conflicts, problems and selections. Without
    those, it does if nothing failed there before.
    """
    unfinished = (*before.unfinished, *after.unfinished)
    late = {one.namespace or "" for one in unfinished if one.phase != "fixing"}
    selections = (*before.selections, *after.selections)
    packages = {one.request: one.package for one in selections if one.request and one.package}
    old, new = dict(_answers(before, packages)), dict(_answers(after, packages))
    changes = []
    for topic in sorted(old.keys() | new.keys()):
        was, now = old.get(topic), new.get(topic)
        texts = was and was.beside(now), now and now.beside(was)
        fails = bool(now and now.is_failure and not (was and was.is_failure))
        if failing is not None:
            fails = bool(now and now.source in failing)
        if fails and texts[0] == texts[1]:
            texts = texts[0], f"{texts[1]}, with the change too"
        if texts[0] != texts[1] and topic.namespace not in late:
            changes.append(
                AnswerChange(
                    namespace=topic.namespace or None,
                    subject=topic.subject,
                    before=texts[0],
                    after=texts[1],
                    fails=fails,
                )
            )
    return changes


def subject_of(one: Selection) -> str:
    return (one.package or one.bundle) + (f" on {one.machine}" if one.machine else "")


def _answers(result: Result | Plan, packages: Mapping[str, str]) -> Iterator[tuple[_Topic, _Said]]:
    """A conflict comes last, so that it replaces the selection that stays because of it."""
    for one in result.selections:
        details = {"channel": one.channel, "catalog": one.catalog, "image": one.image}
        text = _step(one) if isinstance(result, Result) else _end(one)
        fails = one.reason == "Stranded" and not result.ignores("stranded", one.package)
        yield _Topic(one.namespace or "", subject_of(one)), _Said(text, details, fails, one)
    for problem in result.problems if isinstance(result, Result) else ():
        refs = list(map(Ref.parse, problem.requests or problem.objects[:1]))
        names = dict.fromkeys(packages.get(str(ref), ref.name) for ref in refs)
        topic = _Topic(refs[0].namespace, ", ".join(names), problem.code)
        text = f"{problem.severity} ({problem.code}): {_headline(problem.message)}"
        yield topic, _Said(text, {}, problem.severity == "error", problem)
    for conflict in result.conflicts:
        for ref in map(Ref.parse, conflict.requests):
            answer = _Said(f"conflict: {_headline(conflict.message)}", {}, True, conflict)
            yield _Topic(ref.namespace, packages.get(str(ref), ref.name)), answer


def _step(selection: Selection) -> str:
    version = selection.version or selection.bundle
    if selection.reason:
        return f"keep {version} ({selection.reason})"
    origin = f"{selection.from_version or selection.from_} -> " if selection.from_ else ""
    return f"{selection.action} {origin}{version}"


def _end(selection: Selection) -> str:
    reason = f" ({selection.reason})" if selection.reason not in (None, "UpToDate") else ""
    return f"in the end {selection.version or selection.bundle}{reason}"


def _headline(message: str) -> str:
    return headline(message).removesuffix(".")
