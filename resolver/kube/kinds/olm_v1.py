"""What OLM v1's two kinds of request, ClusterExtension and Operator, have in common."""

from __future__ import annotations

from resolver.common.errors import FieldError
from resolver.common.warnings import warning
from resolver.kube.kinds.context import Context
from resolver.kube.objects.objects import Field, KubeObject, Selector
from resolver.kube.objects.reading import Reader
from variables.model.faults import NoCatalogSelected
from variables.model.requests import Request

_GUARDED = ("CatalogProvided", "Enforce")
_FORCED = ("SelfCertified", "Ignore")


def is_forced(reader: Reader, obj: KubeObject, field: Field[str]) -> bool:
    """Either kind accepts either spelling of ``upgradeConstraintPolicy``."""
    policy = reader.get(obj, field)
    if policy and policy not in (*_GUARDED, *_FORCED):
        problem = f"is {policy!r}, which is none of {', '.join((*_GUARDED, *_FORCED))}"
        reader.blame(obj, FieldError(field.path, problem))
    return policy in _FORCED


def check_has_catalog(
    context: Context, reader: Reader, request: Request, selector: Selector
) -> None:
    """Without a catalog, a request can only keep the very version that it has."""
    if request.candidates.catalogs or reader.fault:
        return
    installed, wanted = request.installed, request.range
    can_stay = installed and (wanted is None or str(wanted) == installed.bundle.version)
    unseen = context.catalogs.unseen_match(selector)
    # Other labels than a name may match nothing on purpose, and then OLM v1 changes nothing.
    if unseen and (unseen.catalog or not selector.terms or not can_stay):
        reader.fail(unseen)
    elif can_stay:
        text = (
            f"No catalog is selected for {request.package} among those that were given, so it "
            "stays as it is, and its upgrades cannot be checked."
        )
        reader.warnings.append(warning("no-catalog-selected", text, request.ref))
    else:
        known = tuple(catalog.name for catalog in context.catalogs.all)
        reader.fail(NoCatalogSelected(str(selector), known))
