"""Whatever keeps OLM v0 from installing anything in a namespace, as what to do about it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from resolver.explain.phrases import join_names, placed, short
from resolver.fixes import doubts
from resolver.kube import objects, operator_groups, subscriptions
from resolver.kube.resources import INSTALL_PLAN
from resolver.problems import diagnoses as d
from resolver.problems.olm_resolution import stopping_conflicts
from resolver.problems.survey import Site, Survey
from variables.model.refs import Ref

_OF_THE_NAMESPACE = (d.CatalogDown, d.CatalogMissing, d.NoOperatorGroup, d.OlmDisagrees)
_OF_AN_INSTALL = (d.PlanFailed, d.InstallReportedFailed)

_UNPACK_TIMEOUT = objects.text(*objects.ANNOTATIONS, "operatorframework.io/bundle-unpack-timeout")
_ACCOUNT = objects.text("spec", "serviceAccountName")
_ACCOUNT_FOUND = objects.mapping("status", "serviceAccountRef")
_GO_DURATION = re.compile(r"[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|\u00b5s|\u03bcs|ms|s|m|h))+)")


def stoppages(
    survey: Survey, found: Sequence[d.Diagnosis], site: Site, own: Ref, cleared: Collection[Ref]
) -> Iterator[str]:
    """Each completes "first ...". What is wrong with the ``cleared`` requests does not count.

    ``own`` is the Subscription that is to be installed.
    """
    for conflict in stopping_conflicts(survey, site):
        if not any(member.ref in cleared for member in conflict.members):
            yield f"fix the conflict of {join_names(short(m.ref) for m in conflict.members)}"
    for one in found:
        refs = {m.ref for m in one.members if m.ref.namespace == site.namespace.name}
        is_stop = isinstance(one, _OF_AN_INSTALL) or one in survey.also_stopped
        if refs and (isinstance(one, _OF_THE_NAMESPACE) or (is_stop and own not in refs)):
            yield f"fix the error {one.code} of {placed(one.objects[0])}"
    for request in site.requests:
        obj = survey.inventory[request.ref]
        is_unchecked = request.ref == own or not subscriptions.is_run_by_olm(obj)
        if is_unchecked and doubts.lacks_catalog(survey.context, request):
            yield f"supply the catalog of {short(request.ref)}"
    yield from _under_way(site, cleared)
    yield from _without_condition(survey, site, cleared)


def _under_way(site: Site, cleared: Collection[Ref]) -> Iterator[str]:
    """An install that never ends looks the same as one that is about to."""
    csvs = site.namespace.csvs
    for member in (m for m in site.scope.members if m.ref not in cleared):
        if member.installed and csvs.outgoing(member.installed.bundle.name):
            yield f"let the upgrade to {member.installed.bundle.name} finish"
    for request, obj in (pair for pair in site.seen_by_olm if pair[0].ref not in cleared):
        plan = site.current_plans.get(request)
        is_installing = plan and plan.is_live and not plan.is_waiting
        if is_installing or subscriptions.true_condition(obj, "BundleUnpacking"):
            yield f"let the install for {short(request.ref)} finish"


def _without_condition(survey: Survey, site: Site, cleared: Collection[Ref]) -> Iterator[str]:
    """The faults that OLM reports on no Subscription."""
    for group in site.namespace.groups:
        timeout = _UNPACK_TIMEOUT.or_default(group.data)
        if timeout and not _GO_DURATION.fullmatch(timeout):
            yield f"correct the {_UNPACK_TIMEOUT.path[-1]} of {short(group.ref)}"
        if "status" in group.data and not operator_groups.targets(survey.reader, group):
            yield f"make {short(group.ref)} select a namespace"
        account = _ACCOUNT.or_default(group.data)
        if account and "status" in group.data and not _ACCOUNT_FOUND.or_default(group.data):
            yield f"create the ServiceAccount {account} of {short(group.ref)}"
    plans = {plan.obj.ref.name for plan in site.plans}
    if survey.context.settings.complete or INSTALL_PLAN.kind in survey.inventory.kinds:
        for obj in (obj for obj in site.namespace.subscriptions if obj.ref not in cleared):
            maker = subscriptions.GENERATED_BY.or_default(obj.data)
            if maker and maker not in plans and not subscriptions.PLAN.or_default(obj.data):
                yield f"remove the annotation olm.generated-by from {short(obj.ref)}"
