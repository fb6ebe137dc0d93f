"""Operators that are failing, waiting for a requirement, or being deleted."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.fixes import groups
from resolver.fixes.proposals import Proposal
from resolver.input.fields import Json
from resolver.kube import health, objects
from resolver.kube.health import MESSAGE, PHASE, REASON, SINCE
from resolver.kube.objects import CREATED, DELETED, KubeObject
from resolver.problems import diagnoses as d
from resolver.problems.survey import Site, Survey
from variables.model.bundles import Bundle, Installed
from variables.model.faults import BadField
from variables.model.holds import CsvPhase, Hold
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.solving.standing import Standing

_REQUIREMENTS = objects.mappings("status", "requirementStatus")
_DEPENDENTS = objects.mappings("dependents")
_FINALIZERS = objects.texts("metadata", "finalizers")


def unhealthy(survey: Survey) -> Iterator[d.Unhealthy]:
    sites = {site.standing: site for site in survey.sites}
    for standing in survey.standings:
        for entry, members in standing.members.items():
            if isinstance(entry, Installed) and not _is_going(entry, members):
                yield from _if_unhealthy(survey, sites.get(standing), entry, members)


def unmet_requirements(survey: Survey) -> Iterator[d.RequirementsUnmet]:
    reader = survey.reader
    for site in survey.sites:
        for name in site.namespace.csvs.standing():
            csv = site.namespace.csvs.by_name[name]
            state = PHASE.or_default(csv.data), REASON.or_default(csv.data)
            if state == ("Pending", "RequirementsNotMet") and not csv.terminating:
                since = reader.get(csv, SINCE) or reader.get(csv, CREATED)
                unmet = [one for item in reader.get(csv, _REQUIREMENTS) for one in _unmet(item)]
                kind = d.RequirementsAwaited if survey.is_recent(since) else d.RequirementsUnmet
                message, members = reader.get(csv, MESSAGE), site.members_with(csv.ref)
                yield kind(unmet, message, since, objects=[csv.ref], members=members)


def terminating(survey: Survey) -> Iterator[d.Terminating]:
    going: dict[Ref, list[Member]] = {
        request.ref: [request] for s in survey.standings for request in s.scope.terminating
    }
    for site in survey.sites:
        csvs = site.namespace.csvs
        for csv in (csv for csv in csvs.by_name.values() if csv.terminating):
            is_replaced = csvs.current(csv.ref.name) != csv.ref.name  # as in every upgrade
            if not (is_replaced and survey.is_recent(DELETED.or_default(csv.data))):
                going[csv.ref] = site.members_with(csv.ref)
    for ref, members in going.items():
        obj = survey.inventory[ref]
        finalizers, since = survey.reader.get(obj, _FINALIZERS), survey.reader.get(obj, DELETED)
        yield d.Terminating(finalizers, since, objects=[ref], members=members)


def _is_going(entry: Installed, members: list[Member]) -> bool:
    """Deleting a Subscription leaves its CSV running. Deleting another request does not."""
    asked = (isinstance(m, Request) and m.terminating and not m.ref.namespace for m in members)
    return entry.terminating or all(asked)


def _if_unhealthy(
    survey: Survey, site: Site | None, entry: Installed, members: list[Member]
) -> Iterator[d.Unhealthy]:
    bundle, hold = entry.bundle, next((h for h in entry.holds if h.kind == "Unhealthy"), None)
    if site and not hold:
        bundle, hold = _failed_csv(survey, site, entry)
    if hold is None or isinstance(hold.evidence, BadField):
        return
    refs = [hold.evidence.source, *entry.objects[:1]]
    if site and bundle is entry.bundle and (wrong := _wrong_mode(site, entry, hold)):
        remedies = _other_modes(survey, site.standing, members)
        refs.insert(0, wrong.group)
        yield d.Unhealthy(bundle, hold, wrong, objects=refs, members=members, remedies=remedies)
    else:
        yield d.Unhealthy(bundle, hold, objects=refs, members=members)


def _failed_csv(survey: Survey, site: Site, entry: Installed) -> tuple[Bundle, Hold | None]:
    """One that is not held: under fail-forward, or because it is being replaced."""
    csvs, name = site.namespace.csvs, entry.bundle.name
    suspects: list[KubeObject] = []
    if site.namespace.policy.fail_forward and name in csvs.by_name:
        suspects = [csvs.by_name[name]]
    elif csvs.outgoing(name) and PHASE.or_default(csvs.by_name[name].data) == "Pending":
        suspects = csvs.outgoing(name)  # the replacement waits until they say Replacing
    for csv in suspects:
        for hold in health.csv_phase(survey.reader, csv):
            if hold.kind == "Unhealthy":
                return entry.bundle if csv.ref.name == name else Bundle(csv.ref.name, ""), hold
    return entry.bundle, None


def _wrong_mode(site: Site, entry: Installed, hold: Hold) -> d.WrongMode | None:
    modes, evidence = site.scope.platform.install_modes, hold.evidence
    if len(site.namespace.groups) != 1 or not isinstance(evidence, CsvPhase):
        return None
    if evidence.reason != "UnsupportedOperatorGroup" and not groups.lacking(modes, [entry]):
        return None
    clash = groups.without_common_mode(site.scope.installed)
    return d.WrongMode(site.namespace.groups[0].ref, modes, clash)


def _other_modes(survey: Survey, standing: Standing, members: list[Member]) -> Iterator[Proposal]:
    """Only OLM can clear the phase Failed, so these are not proven."""
    installed = members[0].installed
    if installed and installed.bundle.install_modes is not None:
        proposals = groups.edit(survey.inventory, standing.scope)
        yield from survey.trials.harmless(proposals, standing.solution.rules, members)


def _unmet(item: Json) -> Iterator[d.Unmet]:
    if item.get("status") in ("Present", "Satisfied"):
        return
    yield d.Unmet(*(str(item.get(key) or "") for key in d.Unmet._fields))
    for dependent in _DEPENDENTS.or_default(item):
        yield from _unmet(dependent)
