"""The catalogs of a cluster once manifests have pruned their objects, or named other content."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from resolver.api.inputs.sources import load
from resolver.common.errors import InputError
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.catalogs.routes import Routes, named_content
from resolver.kube.objects.catalog_objects import is_lone
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CATALOG_KINDS
from variables.model.catalog import Catalog
from variables.model.refs import Ref


def catalogs_after(
    catalogs: Sequence[Catalog],
    before: Mapping[Ref, KubeObject],
    after: Sequence[KubeObject],
    routes: Routes | None,
) -> tuple[list[Catalog], list[CodedWarning]]:
    """What the cluster serves today never passes in silence for new content."""
    left = {obj.ref: obj for obj in after if obj.ref.kind in CATALOG_KINDS}
    found, warnings = list(catalogs), []
    for ref in (ref for ref in before if ref.kind in CATALOG_KINDS):
        if ref not in left:
            serves_another = is_lone(catalogs) or any(other.name == ref.name for other in left)
            gone = (ref,) if serves_another else (ref, None)
            found = [c for c in found if c.name != ref.name or c.source not in gone]
        elif (content := named_content(left[ref])) != named_content(before[ref]):
            try:
                new = _read(left[ref], routes, is_lone(catalogs))
            except InputError as error:
                text = f"{ref} gets {content}, which was not read: both answers come from one "
                warnings.append(warning("image-not-read", f"{text}catalog. {error}", ref))
            else:
                found = [c for c in found if c.name != ref.name or c.source not in (ref, None)]
                found.append(new)
    return found, warnings


def _read(obj: KubeObject, routes: Routes | None, has_lone_catalog: bool) -> Catalog:
    """Raises InputError, with what to do."""
    if not routes:
        raise InputError("Let --fetch read it, or compare the two with `opresolve diff`.")
    if has_lone_catalog:
        raise InputError("Give the present one a name, with -c NAME=SOURCE.")
    try:
        return replace(load(routes.to_new_content(obj), obj.ref.name), source=obj.ref)
    except InputError as error:
        raise InputError(f"Tried: {error}.") from None
