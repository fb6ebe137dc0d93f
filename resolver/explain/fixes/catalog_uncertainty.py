"""Where a conflict may come from the catalogs that were given, and not from the cluster."""

from __future__ import annotations

from constraints import Dependency
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.catalog_objects import copied
from resolver.kube.objects.objects import CONDITIONS
from resolver.kube.objects.resources import CATALOG_SOURCE
from resolver.kube.objects.subscriptions import is_run_by_olm, says_catalog_is_missing
from variables.model import faults
from variables.model.bundles import Requirement
from variables.model.moves import Cause
from variables.model.requests import Member, Request

_NO_CATALOG = (faults.CatalogUnknown, faults.NoCatalogSelected)


def lacks_catalog(context: Context, member: Member) -> bool:
    """Whether the member fails only because the content of its catalog was not supplied."""
    fault = member.fault if isinstance(member, Request) else None
    if isinstance(fault, _NO_CATALOG):
        return not context.catalogs.all
    return isinstance(fault, faults.CatalogNotSupplied)


def unread_catalogs(context: Context, cause: Cause) -> list[faults.CatalogNotSupplied]:
    """The catalogs that were not supplied, and whose content could dissolve the conflict."""
    scope = cause.moves.scope
    staying = (request.fault for request in scope.requests if request.installed in cause.fixed)
    found = [fault for fault in staying if isinstance(fault, faults.CatalogNotSupplied)]
    if any(_is_unmet(rule) for _, rule in cause.rules):
        found += context.catalogs.unread_by(scope.namespace)
    return list({fault.catalog: fault for fault in found}.values())


def may_lack_catalog_source(context: Context, member: Member) -> bool:
    """Whether the member's CatalogSource was found only elsewhere, and the input may lack it."""
    fault = member.fault if isinstance(member, Request) else None
    if not isinstance(fault, faults.CatalogElsewhere) or context.settings.complete:
        return False
    can_see_it = fault.asked in (member.ref.namespace, *context.settings.global_namespaces)
    return can_see_it and not says_catalog_is_missing(context.inventory[member.ref])


def runs_as_written(context: Context, request: Request) -> bool:
    """Whether OLM runs the request without complaint, so that its catalog's name is no typo."""
    obj = context.inventory[request.ref]
    installed = CONDITIONS.or_default(obj.data).get("Installed")
    is_running = is_run_by_olm(obj) or bool(installed and installed.status == "True")
    return bool(request.installed) and is_running and request.ref not in context.invocation.applied


def unnamed_catalog_lacks(cause: Cause) -> bool:
    """Whether a catalog without a name lacks a package, a channel or a dependency."""
    for variable, rule in cause.rules:
        if isinstance(rule.reason, faults.PackageUnknown | faults.ChannelUnknown):
            catalogs = variable.id.candidates.catalogs
        elif _is_unmet(rule):
            catalogs = cause.moves.scope.catalogs
        else:
            continue
        if not all(catalog.named for catalog, _ in catalogs):
            return True
    return False


def catalog_may_be_wrong(context: Context, cause: Cause) -> bool:
    """Whether the catalogs may be at fault. Such a conflict is no reason to stop an operator."""
    if context.invocation.image_set:
        return True
    if not context.catalogs.all and any(_is_unmet(rule) for _, rule in cause.rules):
        return True
    faults_of = (member.fault for member in cause.members if isinstance(member, Request))
    if cause.stage and any(isinstance(fault, _NO_CATALOG) for fault in faults_of):
        return True
    blames = (_blames_the_catalog(context, member) for member in cause.members)
    return unnamed_catalog_lacks(cause) or any(blames)


def _is_unmet(rule: object) -> bool:
    return isinstance(rule, Dependency) and isinstance(rule.reason, Requirement) and not rule.ids


def _blames_the_catalog(context: Context, member: Member) -> bool:
    """Whether the member's catalog has to be fixed, copied or supplied."""
    match member.fault if isinstance(member, Request) else None:
        case faults.CatalogNotServing():
            return True
        case faults.CatalogElsewhere(name, _, homes, ()):
            sources = (context.inventory[CATALOG_SOURCE.ref(home, name)] for home in homes)
            return not any(copied(source, member.ref.namespace) for source in sources)
        case faults.CatalogUnknown():  # a dump of a running cluster may lack the CatalogSource
            is_live = not KINDS[member.ref.kind].reads_annotations(context.inventory[member.ref])
            return is_live and not context.settings.complete
    return False
