"""The status patches that report a step. Where nothing would change, there is none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from resolver.kinds.context import Context
from resolver.kinds.kind import Outcome
from resolver.kinds.registry import KINDS
from resolver.kube import edits
from resolver.results.models import Conflict, Edit, Selection
from variables.model.refs import Ref


def updates(
    context: Context, selections: Mapping[Ref, Sequence[Selection]], conflicts: Sequence[Conflict]
) -> Iterator[Edit]:
    """``selections`` has every request, with what stands for it."""
    failures = {
        request: conflict.message for conflict in conflicts for request in conflict.requests
    }
    for ref in sorted(selections):
        obj = context.inventory[ref]
        outcome = Outcome(selections[ref], failures.get(str(ref)) if failures else None)
        if change := KINDS[ref.kind].status(obj, outcome, context.settings.now):
            yield edits.patch(obj, {"status": change})
