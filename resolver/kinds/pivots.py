"""A BundleDeployment that selects among rukpak Bundles by label."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from resolver.kinds import faults, health
from resolver.kinds.context import Context
from resolver.kinds.inventory import labels_of
from variables.bundles import DEFAULT_FORMAT, Bundle, Entry
from variables.catalog import Catalog
from variables.requests import Hold, Ref, Source
from variables.versions import Version, parse_lenient

REPLACES_ANNOTATION = "opresolve/replaces"

_FORMATS = {"plain": "plain+v0", "registry": DEFAULT_FORMAT, "helm": "helm+v3"}


class _Described(NamedTuple):
    """A Bundle object. Its ``bundle`` has the object's name."""

    bundle: Bundle
    created: float = 0.0
    catalog: Catalog | None = None
    catalog_name: str = ""
    """What that catalog calls it."""
    annotated: bool = False
    replaces: str = ""


def has_selector(obj: Json) -> bool:
    return isinstance(spec := obj.get("spec"), dict) and spec.get("selector") is not None


def pivot(context: Context, visible: Sequence[Source], ref: Ref, parts: Json) -> None:
    inventory, obj = context.inventory, context.inventory[ref]
    catalogs = [*(source.catalog for source in visible), *context.catalogs.all]
    parts["package"] = ref.name
    selected, active = (
        fields.text(obj, "status", key) for key in ("selectedBundle", "activeBundle")
    )
    current = None
    if name := selected or active:
        current = _describe(Ref("Bundle", "", name), context, catalogs)
        parts["installed"] = Entry(
            current.bundle,
            current.catalog.name if current.catalog else "",
            installed=True,
            slots=(ref,),
        )
        waiting = [Hold("Progressing", f"Bundle {name} is selected, but not yet active")]
        parts["holds"] = (
            *(waiting if name != active else ()),
            *health.bundle_deployment(inventory, ref),
            *health.migration_anywhere(inventory, [name, current.catalog_name]),
        )
    parts["force"] = faults.forced_by_annotation(ref, obj, context.warnings)
    found = _candidates(context, catalogs, ref, current is not None)
    described = [one for one in found if one.catalog or one.annotated]
    if described:
        for ignored in {one.bundle.name for one in found} - {one.bundle.name for one in described}:
            context.warnings.add(
                f"Bundle/{ignored} was ignored: unlike other matches of {ref}, it is in no catalog "
                f"and has no annotation {faults.VERSION_ANNOTATION}."
            )
        found = described
    else:  # as with ReplicaSets, the newest wins
        found = [one._replace(bundle=_by_age(one)) for one in found]
        parts["follows_edges"] = False
        if current and found:
            parts["installed"] = replace(parts["installed"], bundle=_by_age(current))
    found.sort(key=lambda one: (one.bundle.rank, one.created, one.bundle.name), reverse=True)
    parts["given"] = tuple(entry for one in found for entry in _entries(one, current, found, ref))
    named = (one.bundle.package for one in (current, *found) if one and one.bundle.package)
    parts["package"] = next(named, ref.name)


def _candidates(
    context: Context, catalogs: list[Catalog], ref: Ref, installed: bool
) -> list[_Described]:
    selector = faults.selector_at(context.inventory[ref], "spec", "selector")
    ready: list[Ref] = []
    pending: list[Ref] = []
    for other, obj in context.inventory.all("Bundle"):
        if selector.matches(labels_of(obj)):
            with faults.blaming(other):
                (ready if fields.text(obj, "status", "phase") == "Unpacked" else pending).append(
                    other
                )
    if not ready and not installed:
        raise faults.Fault(
            "no-bundle-matches", selector=str(selector), pending=[r.name for r in pending]
        )
    return [_describe(other, context, catalogs) for other in ready]


def _describe(ref: Ref, context: Context, catalogs: list[Catalog]) -> _Described:
    obj = context.inventory.get(ref)
    with faults.blaming(ref):
        image = fields.text(obj, "spec", "source", "image", "ref")
        annotations = fields.mapping(obj, "metadata", "annotations")
        provisioner = fields.text(obj, "spec", "provisionerClassName").replace("/", "-")
    created = _timestamp(fields.get(obj, "metadata", "creationTimestamp"))
    for catalog in catalogs:
        for known in catalog.with_image(image):
            return _Described(replace(known, name=ref.name), created, catalog, known.name)
    bundle = Bundle(
        ref.name,
        "",
        image=image,
        format=_FORMATS.get(provisioner.rpartition("-")[2], DEFAULT_FORMAT),
    )
    version = annotations.get(faults.VERSION_ANNOTATION)
    if version is None:
        return _Described(bundle, created)
    try:
        bundle = replace(bundle, version=parse_lenient(fields.text(version)))
    except (ValueError, FieldError):
        problem = (
            f"its annotation {faults.VERSION_ANNOTATION} is {version!r}, which is not a version"
        )
        context.warnings.add(f"{ref} cannot be selected: {problem}.")
        bundle = replace(bundle, defect=problem)
    replaces = str(annotations.get(REPLACES_ANNOTATION) or "")
    return _Described(bundle, created, annotated=True, replaces=replaces)


def _entries(
    one: _Described, current: _Described | None, others: list[_Described], ref: Ref
) -> list[Entry]:
    """The Bundle with its edges. Those of a catalog are restated in names of Bundle objects."""
    if one.catalog is None:
        return [
            Entry(one.bundle, replaces=one.replaces, follows_any=not one.replaces, slots=(ref,))
        ]
    everyone = [other for other in (current, *others) if other and other.catalog_name]
    channels = one.catalog.packages[one.bundle.package].channels.values()
    listed = [c.entries[one.catalog_name] for c in channels if one.catalog_name in c.entries]
    return [
        replace(
            entry,
            bundle=one.bundle,
            replaces=next(
                (o.bundle.name for o in everyone if o.catalog_name == entry.replaces), ""
            ),
            skips=tuple(o.bundle.name for o in everyone if entry.names(o.catalog_name)),
            slots=(ref,),
        )
        for entry in listed or [Entry(one.bundle, one.catalog.name)]
    ]


def _by_age(one: _Described) -> Bundle:
    return replace(one.bundle, version=Version("", (one.created, one.bundle.name)))


def _timestamp(value: object) -> float:
    try:
        return datetime.fromisoformat(str(value)).timestamp()
    except ValueError:
        return 0.0
