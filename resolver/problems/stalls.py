"""Installs that have been under way for long. They may still end well, so they get warnings."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from resolver.kube import objects
from resolver.kube.health import MESSAGE, PHASE, SINCE
from resolver.kube.subscriptions import true_condition
from resolver.problems.survey import Site, Survey
from resolver.results.warnings import Overdue
from variables.model.refs import Ref

_LONG = timedelta(minutes=30)
_STARTED = objects.time("status", "startTime")
_CONDITIONS = objects.mappings("status", "conditions")
_CHANGED = objects.time("lastTransitionTime")


def overdue(survey: Survey, told: Collection[Ref]) -> Iterator[Overdue]:
    """``told`` are the objects that have a problem."""
    for site in survey.sites:
        for ref, state, since, message in _under_way(site):
            if since and survey.context.settings.now - since > _LONG and ref not in told:
                yield Overdue(ref, state, since, message)


def _under_way(site: Site) -> Iterator[tuple[Ref, str, datetime | None, str]]:
    for plan in site.current_plans.values():
        if plan.phase == "Installing":
            since = _STARTED.or_default(plan.obj.data) or objects.CREATED.or_default(plan.obj.data)
            yield plan.obj.ref, plan.phase, since, plan.message
    for _, obj in site.seen_by_olm:
        if unpack := true_condition(obj, "BundleUnpacking"):
            said = next(c for c in _CONDITIONS.or_default(obj.data) if c.get("type") == unpack.type)
            yield obj.ref, "unpacking a bundle", _CHANGED.or_default(said), unpack.message
    for member in site.scope.members if site.namespace.csvs.by_name else ():
        entry = member.installed
        if entry and entry.objects and member.hold and member.hold.kind == "Progressing":
            csv = site.namespace.csvs.by_name[entry.bundle.name]
            if (phase := PHASE.or_default(csv.data)) != "Succeeded":
                yield csv.ref, phase, SINCE.or_default(csv.data), MESSAGE.or_default(csv.data)
