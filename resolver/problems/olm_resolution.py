"""Where OLM's own resolution of a namespace has stopped. It fails a namespace as a whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from constraints import Claim
from resolver.fixes import doubts
from resolver.kube import subscriptions
from resolver.kube.alongside import REPLACES
from resolver.kube.objects import CREATED
from resolver.kube.subscriptions import INSTALLED_CSV, LAST_UPDATED
from resolver.problems import diagnoses as d
from resolver.problems.survey import PATIENCE, Site, Survey
from resolver.results.warnings import OlmWaits
from variables.model.bundles import Installed
from variables.model.holds import Condition
from variables.model.moves import Limit
from variables.model.policy import ByPolicy, Exclusive, RequiredByPolicy
from variables.model.requests import Request
from variables.solving.failures import Failure
from variables.solving.waivers import whole_resource
from variables.sources import platform

_STOPS_OLM = (d.CatalogDown, d.CatalogMissing, d.NoOperatorGroup, d.CsvMissing, d.PlanFailed)

# OLM's resolver has none of these rules.
_OUR_LIMITS = (Limit.RANGE, Limit.HOLD)
_OUR_FACTS = (
    platform.KubeTooOld,
    platform.OpenShiftTooNew,
    platform.WrongFormat,
    platform.WrongInstallMode,
    ByPolicy,
    RequiredByPolicy,
)


def disagreements(survey: Survey, found: Sequence[d.Diagnosis]) -> Iterator[d.OlmDisagrees]:
    """``found`` has the problems that could account for what OLM says."""
    for site in survey.sites:
        failing = _failing(site)
        if not failing or _real_conflicts(survey, site):
            continue
        requests, condition = list(failing), next(iter(failing.values()))
        if causes := [one for one in found if _accounts_for(one, site, condition)]:
            for cause in causes:
                survey.also_stopped[cause] += requests
        elif _is_about_csvs(condition) and _is_in_transit(survey, site):
            survey.reader.warnings += (OlmWaits(one.ref, condition.message) for one in requests)
        else:
            is_checked = not site.standing.solution.failures
            refs = [request.ref for request in requests]
            yield d.OlmDisagrees(condition, is_checked, objects=refs, members=requests)


def stopped_neighbours(survey: Survey) -> Iterator[d.NeighbourFailed]:
    for site in survey.sites:
        conflicts = stopping_conflicts(survey, site)
        if conflicts and (waiting := [r for r in site.requests if _needs_a_new_plan(site, r)]):
            refs = [member.ref for conflict in conflicts for member in conflict.members]
            yield d.NeighbourFailed(objects=refs, members=waiting)


def stopping_conflicts(survey: Survey, site: Site) -> list[Failure]:
    """Those on which OLM fails too."""
    conflicts = _real_conflicts(survey, site)
    return conflicts if _failing(site) else list(filter(_would_stop_olm, conflicts))


def _failing(site: Site) -> dict[Request, Condition]:
    said = ((request, subscriptions.failure_from_olm(obj)) for request, obj in site.seen_by_olm)
    return {request: condition for request, condition in said if condition}


def _real_conflicts(survey: Survey, site: Site) -> list[Failure]:
    failures = site.standing.solution.failures
    return [f for f in failures if not doubts.lacks_catalog(survey.context, f.members[0])]


def _would_stop_olm(failure: Failure) -> bool:
    reasons = (rule.reason for _, rule in failure.cause.rules)
    claims = (rule for _, rule in failure.cause.rules if isinstance(rule, Claim))
    if any(isinstance(whole_resource(claim.resources[0]), Exclusive) for claim in claims):
        return False
    return not any(isinstance(reason, _OUR_FACTS) or reason in _OUR_LIMITS for reason in reasons)


def _needs_a_new_plan(site: Site, request: Request) -> bool:
    entry, plan = site.standing.solution.chosen(request), site.current_plans.get(request)
    if entry is None or isinstance(entry, Installed):
        return False
    return not (plan and plan.is_live and entry.bundle.name in plan.bundles)


def _accounts_for(diagnosis: d.Diagnosis, site: Site, condition: Condition) -> bool:
    members = [m for m in diagnosis.members if m.ref.namespace == site.namespace.name]
    if isinstance(diagnosis, _STOPS_OLM):
        return bool(members)
    names = (member.installed.bundle.name for member in members if member.installed)
    return diagnosis.severity == "error" and any(name in condition.message for name in names)


def _is_about_csvs(condition: Condition) -> bool:
    """To OLM the installed CSVs are a catalog called @existing. A hand-over upsets no other."""
    named = re.findall(r"(?:catalogsource|from source) (\S+/\S+):", condition.message)
    return all("@existing" in source for source in named)


def _is_in_transit(survey: Survey, site: Site) -> bool:
    """OLM says ResolutionFailed during a hand-over, and until its status has caught up."""
    csvs = site.namespace.csvs
    if len(csvs.standing()) < len(csvs.by_name):
        return True
    for csv in csvs.by_name.values():
        if REPLACES.or_default(csv.data) and survey.is_recent(CREATED.or_default(csv.data)):
            return True
    written = [time for _, obj in site.seen_by_olm if (time := LAST_UPDATED.or_default(obj.data))]
    for obj in site.namespace.subscriptions:
        name = site.namespace.csv_of(obj)
        if name in csvs.by_name and name != INSTALLED_CSV.or_default(obj.data):
            # If OLM has written a status long after the CSV appeared, this is no lag.
            created = CREATED.or_default(csvs.by_name[name].data)
            if not (created and written) or max(written) - created < PATIENCE:
                return True
    return False
