"""OLM v1's two kinds of request: ClusterExtension and Operator."""

from __future__ import annotations

from datetime import datetime

from msgspec.structs import replace

from resolver.common.errors import FieldError, Path
from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.common.warnings import warning
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import ClusterKind, Outcome
from resolver.kube.objects import edits, extensions, health, listings, objects
from resolver.kube.objects.catalog_objects import NAME_LABEL, Catalogs
from resolver.kube.objects.guards import STEP
from resolver.kube.objects.inventory import Inventory, crds_installed_for
from resolver.kube.objects.objects import ANNOTATIONS, Field, KubeObject, Selector
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import BUNDLE_DEPLOYMENT, OLM_V1, Resource
from variables.model.bundles import Bundle, Installed
from variables.model.candidates import InVersionOrder
from variables.model.faults import InstalledUnknown, NoCatalogSelected
from variables.model.requests import Request
from variables.versions.semantic import version_or_unknown

_CATALOG = ("spec", "source", "catalog")
_PACKAGE = objects.text(*_CATALOG, "packageName")
_CHANNELS = objects.texts(*_CATALOG, "channels")
_RANGE = objects.version_range(*_CATALOG, "version")
_RANGE_AS_TEXT = objects.text(*_RANGE.path)
POLICY = objects.text(*_CATALOG, "upgradeConstraintPolicy")
_SELECTOR = objects.selector(*_CATALOG, "selector")

PINNED_TO = objects.text(*ANNOTATIONS, "opresolve/pinned-to")
RANGE_BEFORE = objects.text(*ANNOTATIONS, "opresolve/range-before")

_BUNDLE = ("status", "install", "bundle")
_INSTALLED = objects.mapping(*_BUNDLE)
_INSTALLED_NAME = objects.text(*_BUNDLE, "name")
_INSTALLED_VERSION = objects.text(*_BUNDLE, "version")
_INSTALLED_RELEASE = objects.text(*_BUNDLE, "release")


CLUSTER_EXTENSION = Resource(
    "ClusterExtension",
    OLM_V1,
    "v1",
    "clusterextensions",
    False,
    (_CHANNELS, _RANGE),
    shown=("namespace", "serviceAccount", "source", "install", "progressDeadlineMinutes"),
)


class ClusterExtension(ClusterKind):
    resource = CLUSTER_EXTENSION
    installed_at = "status.install.bundle.name"
    package = _PACKAGE
    channel = _CHANNELS
    range = _RANGE
    source = objects.text(*_SELECTOR.path, "matchLabels", NAME_LABEL)

    def request(
        self, context: Context, reader: Reader, obj: KubeObject, visible: Catalogs
    ) -> Request:
        package = reader.required(obj, _PACKAGE)
        channels = tuple(sorted(set(reader.get(obj, _CHANNELS))))
        installed = _installed_by_status(context, reader, obj, package, channels)
        force, versions = _is_forced(reader, obj, POLICY), reader.get(obj, _RANGE)
        selector = reader.get(obj, _SELECTOR)
        candidates = InVersionOrder(context.catalogs.selected(reader, selector, visible), channels)
        request = Request(obj.ref, package, candidates, installed, versions, force)
        _check_has_catalog(context, reader, request, selector)
        return replace(request, fault=reader.fault)

    def set_channel(self, name: str) -> Json | None:
        return _CHANNELS.patch([name]) if objects.is_subdomain(name) else None  # as the CRD says

    def set_catalog(self, context: Context, obj: KubeObject, name: str) -> Json:
        return _SELECTOR.patch({"matchLabels": {NAME_LABEL: name}, "matchExpressions": None})

    def set_force(self, inventory: Inventory, obj: KubeObject) -> Json:
        return POLICY.patch("SelfCertified")

    def change_package(self, obj: KubeObject, change: Json) -> list[Edit]:
        """packageName is immutable."""
        return [edits.delete(obj), edits.create(edits.as_written(obj, change))]

    def can_drop(self, path: Path) -> bool:
        """The bundle's name identifies what is installed, even without its version and release."""
        return super().can_drop(path) or path in (_INSTALLED_VERSION.path, _INSTALLED_RELEASE.path)


def pinned_by_upgrade(obj: KubeObject) -> str:
    """The version to which ``upgrade`` has pinned an extension. An edit of the range voids that."""
    pin = PINNED_TO.or_default(obj.data)
    return pin if pin == _RANGE_AS_TEXT.or_default(obj.data) else ""


def own_range(obj: KubeObject) -> str:
    """The range that the extension's owner has given it. Empty if it has none."""
    return (RANGE_BEFORE if pinned_by_upgrade(obj) else _RANGE_AS_TEXT).or_default(obj.data)


def unpinning(obj: KubeObject) -> Json:
    """The patch that takes back a pin of ``upgrade``."""
    notes = {field.path[-1]: None for field in (PINNED_TO, RANGE_BEFORE, STEP)}
    return _RANGE.patch(own_range(obj) or None) | objects.nested(ANNOTATIONS, notes)


def would_select(obj: KubeObject, catalog: str) -> bool:
    """Whether a ClusterExtension selects a ClusterCatalog of that name that has no labels."""
    return _SELECTOR.or_default(obj.data).matches({NAME_LABEL: catalog})


def only_unavailable(context: Context, obj: KubeObject) -> list[KubeObject]:
    """The catalogs that a ClusterExtension selects, if all of them are Unavailable."""
    return context.catalogs.only_unavailable(_SELECTOR.or_default(obj.data))


def _installed_by_status(
    context: Context, reader: Reader, obj: KubeObject, package: str, channels: tuple[str, ...]
) -> Installed | None:
    """The bundle as the status names it, with what a catalog knows of it."""
    catalogs, name = context.catalogs.all, reader.known(obj, _INSTALLED_NAME)
    if name == "" and not reader.get(obj, _INSTALLED):
        return None
    if not name:
        reader.required(obj, _INSTALLED_NAME)
        return listings.unidentified(catalogs, package)
    version = version_or_unknown(reader.get(obj, _INSTALLED_VERSION))
    listed = listings.by_name(catalogs, package, name, channels)
    if listed is None and version:
        twin = listings.name_where(catalogs, package, lambda bundle: bundle.version == version)
        listed = listings.by_name(catalogs, package, twin, channels)
    if listed is None and not package:
        listed = listings.in_any_package(catalogs, name)
    entry = listed or Installed(Bundle(name, package))
    release = reader.get(obj, _INSTALLED_RELEASE) or entry.bundle.release
    bundle = replace(
        entry.bundle, name=name, version=version or entry.bundle.version, release=release
    )
    holds = (
        *health.extension(reader, obj),
        *health.migration(reader, reader.get(obj, extensions.NAMESPACE), [name]),
    )
    slots = listings.possible_apis(catalogs, package) if reader.fault and not listed else ()
    crds = () if listed else crds_installed_for(context.inventory, obj.ref)
    return replace(entry, bundle=bundle, holds=holds, slots=slots, crds=crds)


_GUARDED = ("CatalogProvided", "Enforce")
_FORCED = ("SelfCertified", "Ignore")


def _is_forced(reader: Reader, obj: KubeObject, field: Field[str]) -> bool:
    """Either kind accepts either spelling of ``upgradeConstraintPolicy``."""
    policy = reader.get(obj, field)
    if policy and policy not in (*_GUARDED, *_FORCED):
        problem = f"is {policy!r}, which is none of {', '.join((*_GUARDED, *_FORCED))}"
        reader.blame(obj, FieldError(field.path, problem))
    return policy in _FORCED


def _check_has_catalog(
    context: Context, reader: Reader, request: Request, selector: Selector
) -> None:
    """Without a catalog, a request can only keep the very version that it has."""
    if request.candidates.catalogs or reader.fault:
        return
    installed, wanted = request.installed, request.range
    can_stay = installed and (wanted is None or str(wanted) == installed.bundle.version)
    unseen = context.catalogs.unseen_match(selector)
    # Other labels than a name may match nothing on purpose, and then OLM v1 changes nothing.
    if can_stay and context.catalogs.only_unavailable(selector):
        return  # OLM v1 fails on that, which is reported as a problem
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


_OPERATOR_GROUP = "operators.operatorframework.io"
_OPERATOR_PACKAGE = objects.text("spec", "packageName")
_OPERATOR_CHANNEL = objects.text("spec", "channel")
_OPERATOR_RANGE = objects.version_range("spec", "version")
_OPERATOR_POLICY = objects.text("spec", "upgradeConstraintPolicy")
_RESOLVED = objects.anything("status", "resolvedBundleResource")

# Where a BundleDeployment has its image, in v1alpha1 and in v1alpha2.
_TEMPLATE_IMAGE = objects.text("spec", "template", "spec", "source", "image", "ref")
_SOURCE_IMAGE = objects.text("spec", "source", "image", "ref")


class Operator(ClusterKind):
    """The forerunner of ClusterExtension. A BundleDeployment installs for it."""

    resource = Resource(
        "Operator",
        _OPERATOR_GROUP,
        "v1alpha1",
        "operators",
        False,
        (_OPERATOR_CHANNEL, _OPERATOR_RANGE),
        shown=("packageName", "channel", "version", "upgradeConstraintPolicy"),
    )
    evidence = (*ClusterKind.evidence, BUNDLE_DEPLOYMENT)
    package = _OPERATOR_PACKAGE
    channel = _OPERATOR_CHANNEL
    range = _OPERATOR_RANGE

    def request(
        self, context: Context, reader: Reader, obj: KubeObject, visible: Catalogs
    ) -> Request:
        package = reader.required(obj, _OPERATOR_PACKAGE)
        channels = tuple(filter(None, [reader.get(obj, _OPERATOR_CHANNEL)]))
        force, versions = (
            _is_forced(reader, obj, _OPERATOR_POLICY),
            reader.get(obj, _OPERATOR_RANGE),
        )
        everything = Selector(None)
        catalogs = context.catalogs.selected(reader, everything, visible)
        request = Request(
            obj.ref, package, InVersionOrder(catalogs, channels), None, versions, force
        )
        request = replace(
            request, installed=_installed_by_deployment(context, reader, request, visible)
        )
        _check_has_catalog(context, reader, request, everything)
        installed = request.installed
        if installed and not installed.catalog and not force and not reader.fault:
            reader.fail(InstalledUnknown(installed.bundle.image))
            slots = listings.possible_apis(context.catalogs.all, package)
            request = replace(request, installed=replace(installed, slots=slots))
        return replace(request, fault=reader.fault)

    def set_force(self, inventory: Inventory, obj: KubeObject) -> Json:
        return _OPERATOR_POLICY.patch("Ignore")

    def status(self, obj: KubeObject, outcome: Outcome, now: datetime) -> Json:
        change = super().status(obj, outcome, now)
        image = None if outcome.failure else outcome.selections[0].image
        if (_RESOLVED.or_default(obj.data) or None) != image:
            change |= _RESOLVED.patch(image)["status"]
        return change


def _installed_by_deployment(
    context: Context, reader: Reader, request: Request, visible: Catalogs
) -> Installed | None:
    """The catalog bundle with the image of the BundleDeployment that has the Operator's name."""
    deployment = context.inventory.get(BUNDLE_DEPLOYMENT.ref(None, request.ref.name))
    if deployment is None:
        return None
    catalogs = [*(catalog for catalog, _ in visible), *context.catalogs.all]
    package = request.package
    image = reader.known(deployment, _TEMPLATE_IMAGE)
    if image == "":
        image = reader.known(deployment, _SOURCE_IMAGE)
    if not image:
        return replace(listings.unidentified(catalogs, package), objects=(deployment.ref,))
    with_image = [catalog for catalog in catalogs if catalog.with_image(image)]
    if with_image and not package:
        package = with_image[0].with_image(image)[0].package
    name = listings.name_where(with_image, package, lambda bundle: bundle.image == image)
    listed = listings.by_name(with_image, package, name, request.candidates.channels)
    holds = (
        *health.bundle_deployment(reader, deployment, context.inventory[request.ref]),
        *health.migration_anywhere(reader, [name]),
    )
    entry = listed or Installed(Bundle(image, package, image=image))
    return replace(entry, holds=holds, objects=(deployment.ref,))
