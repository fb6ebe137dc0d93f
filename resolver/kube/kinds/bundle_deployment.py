"""A BundleDeployment that selects among rukpak Bundles by label."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.common.warnings import warning
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import ClusterKind, Outcome
from resolver.kube.objects import health, listings, objects
from resolver.kube.objects.catalog_objects import Catalogs
from resolver.kube.objects.objects import ANNOTATIONS, CREATED, LABELS, KubeObject
from resolver.kube.objects.reading import RANGE_ANNOTATION, Reader, is_forced_by_annotation
from resolver.kube.objects.resources import BUNDLE_DEPLOYMENT, RUKPAK, Resource
from variables.model.bundles import DEFAULT_FORMAT, Bundle, Entry, Given, Installed
from variables.model.candidates import AsGiven, InOwnOrder
from variables.model.catalog import Catalog
from variables.model.faults import NoBundleMatches
from variables.model.holds import Hold, PivotPending
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.versions.semantic import parse_lenient

_SELECTOR = objects.selector("spec", "selector")
_HAS_SELECTOR = objects.anything(*_SELECTOR.path)
_SELECTED = objects.text("status", "selectedBundle")
_ACTIVE = objects.text("status", "activeBundle")

_BUNDLE = Resource("Bundle", RUKPAK, "v1alpha1", "bundles", False)
_IMAGE = objects.text("spec", "source", "image", "ref")
_PROVISIONER = objects.text("spec", "provisionerClassName")
_VERSION = objects.anything(*ANNOTATIONS, "opresolve/version")
_REPLACES = objects.anything(*ANNOTATIONS, "opresolve/replaces")

_FORMATS = {"plain": "plain+v0", "registry": DEFAULT_FORMAT, "helm": "helm+v3"}


class BundleDeployment(ClusterKind):
    resource = BUNDLE_DEPLOYMENT
    evidence = (*ClusterKind.evidence, _BUNDLE)
    range = RANGE_ANNOTATION

    def is_request(self, obj: KubeObject) -> bool:
        return _HAS_SELECTOR.or_default(obj.data) is not None

    def request(
        self, context: Context, reader: Reader, obj: KubeObject, visible: Catalogs
    ) -> Request:
        catalogs = [*(catalog for catalog, _ in visible), *context.catalogs.all]
        selected, active = reader.known(obj, _SELECTED), reader.known(obj, _ACTIVE)
        name = selected or active
        current = _describe(reader, obj, _BUNDLE.ref(None, name), catalogs) if name else None
        installed = _installed(reader, obj, current, active) if current else None
        force, versions = is_forced_by_annotation(reader, obj), reader.get(obj, RANGE_ANNOTATION)
        matches = _unpacked_matches(reader, obj, must_match=not name)
        found = [_describe(reader, obj, ref, catalogs) for ref in matches]
        packages = (one.bundle.package for one in (current, *found) if one and one.bundle.package)
        package = next(packages, obj.ref.name)
        if not name and None in (selected, active):
            unknown = listings.unidentified(catalogs, package)
            installed = replace(unknown, slots=(obj.ref, *unknown.slots))
        candidates = _candidates(reader, obj, current, found)
        if reader.fault:
            candidates = AsGiven()
        return Request(obj.ref, package, candidates, installed, versions, force, reader.fault)

    def status(self, obj: KubeObject, outcome: Outcome, now: datetime) -> Json:
        change = super().status(obj, outcome, now)
        if not outcome.failure and outcome.selections[0].action != "keep":
            change |= _SELECTED.patch(outcome.selections[0].bundle)["status"]
        return change


class _NewestFirst(InOwnOrder, frozen=True, kw_only=True):
    """Bundles without versions: as with ReplicaSets, the newest wins."""

    created: Mapping[str, float]

    def compare(self, one: Bundle, other: Bundle) -> int:
        left, right = ((self.created[bundle.name], bundle.name) for bundle in (one, other))
        return (left > right) - (left < right)


class _Described(NamedTuple):
    """A Bundle object. Its ``bundle`` has the object's name."""

    bundle: Bundle
    created: float = 0.0
    catalog: Catalog | None = None
    catalog_name: str = ""
    """The name of the same bundle in that catalog."""
    annotated: bool = False
    replaces: str = ""


def _installed(
    reader: Reader, obj: KubeObject, current: _Described, active: str | None
) -> Installed:
    name = current.bundle.name
    if not reader.inventory.get(_BUNDLE.ref(None, name)):
        text = (
            f"{obj.ref} runs the Bundle {name}, which is not among the objects. Its version is "
            "unknown, so switching may be a downgrade."
        )
        reader.warnings.append(warning("objects-missing", text, obj.ref))
    holds = [
        *health.bundle_deployment(reader, obj),
        *health.migration_anywhere(reader, [name, current.catalog_name]),
    ]
    if name != active:
        holds.insert(0, Hold("Progressing", PivotPending(_BUNDLE.ref(None, name))))
    catalog = current.catalog.name if current.catalog else ""
    return Installed(current.bundle, catalog, slots=(obj.ref,), holds=tuple(holds))


def _unpacked_matches(reader: Reader, obj: KubeObject, must_match: bool) -> list[Ref]:
    selector = reader.get(obj, _SELECTOR)
    if reader.fault and not selector.terms:  # the default that stands in would match every Bundle
        return []
    bundles = reader.inventory.all(_BUNDLE)
    matches = [bundle for bundle in bundles if selector.matches(LABELS.or_default(bundle.data))]
    ready = [bundle.ref for bundle in matches if reader.get(bundle, health.PHASE) == "Unpacked"]
    if must_match and not ready:
        reader.fail(NoBundleMatches(str(selector), tuple(bundle.ref.name for bundle in matches)))
    return ready


def _candidates(
    reader: Reader, obj: KubeObject, current: _Described | None, found: list[_Described]
) -> AsGiven:
    described = [one for one in found if one.catalog or one.annotated]
    for ignored in (one for one in found if described and not (one.catalog or one.annotated)):
        ref = _BUNDLE.ref(None, ignored.bundle.name)
        text = (
            f"{ref} was ignored: unlike other matches of {obj.ref}, it is in no catalog and has no "
            "annotation opresolve/version."
        )
        reader.warnings.append(warning("bundle-unusable", text, obj.ref, ref))
    ranked = sorted(
        described or found,
        key=lambda one: (one.bundle.rank, one.created, one.bundle.name),
        reverse=True,
    )
    everyone = [one for one in (current, *ranked) if one]
    given = tuple(entry for one in ranked for entry in _entries(one, everyone, obj.ref))
    if current and current.bundle.defect:  # no version is known to be above one that is unreadable
        given = tuple(replace(entry, follows_any=False) for entry in given)
    if described:
        return AsGiven(given)
    if current and current.bundle.package:  # a Bundle of no package takes that package's place
        given = tuple(replace(entry, slots=(obj.ref, current.bundle.package)) for entry in given)
    return _NewestFirst(given, created={one.bundle.name: one.created for one in everyone})


def _describe(
    reader: Reader, owner: KubeObject, ref: Ref, catalogs: Sequence[Catalog]
) -> _Described:
    """Identify a Bundle by its image in a catalog, else by its annotations, else by its age."""
    obj = reader.inventory.get(ref) or KubeObject(ref, {})
    image, version = reader.get(obj, _IMAGE), reader.get(obj, _VERSION)
    provisioner = reader.get(obj, _PROVISIONER).replace("/", "-").rpartition("-")[2]
    time = CREATED.or_default(obj.data)
    created = time.timestamp() if time else 0.0
    for catalog in catalogs:
        for known in catalog.with_image(image):
            return _Described(replace(known, name=ref.name), created, catalog, known.name)
    bundle = Bundle(ref.name, "", image=image, format=_FORMATS.get(provisioner, DEFAULT_FORMAT))
    if version is None:
        return _Described(bundle, created)
    try:
        bundle = replace(bundle, version=parse_lenient(version if isinstance(version, str) else ""))
    except ValueError:
        problem = f"its annotation {_VERSION.path[-1]} is {version!r}, which is not a version"
        text = f"{ref} cannot be selected: {problem}."
        reader.warnings.append(warning("bundle-unusable", text, owner.ref, ref))
        bundle = replace(bundle, defect=problem)
    replaces = str(reader.get(obj, _REPLACES) or "")
    return _Described(bundle, created, annotated=True, replaces=replaces)


def _entries(one: _Described, everyone: Sequence[_Described], owner: Ref) -> list[Given]:
    """The Bundle with its edges. A catalog's edges are restated in names of Bundle objects."""
    if one.catalog is None:
        replaces = one.replaces
        return [Given(one.bundle, replaces=replaces, slots=(owner,), follows_any=not replaces)]
    others = [other for other in everyone if other.catalog_name]
    channels = one.catalog.packages[one.bundle.package].channels.values()
    listed = [c.entries[one.catalog_name] for c in channels if one.catalog_name in c.entries]
    return [
        Given(
            one.bundle,
            entry.catalog,
            entry.channel,
            replaces=next((o.bundle.name for o in others if o.catalog_name == entry.replaces), ""),
            skips=tuple(o.bundle.name for o in others if entry.names(o.catalog_name)),
            skip_range=entry.skip_range,
            slots=(owner,),
        )
        for entry in listed or [Entry(one.bundle, one.catalog.name)]
    ]
