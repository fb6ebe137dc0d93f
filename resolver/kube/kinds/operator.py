"""OLM v1's Operator, the forerunner of ClusterExtension. A BundleDeployment installs for it."""

from __future__ import annotations

from datetime import datetime

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.kube.kinds import olm_v1
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import ClusterKind, Outcome
from resolver.kube.objects import health, listings, objects
from resolver.kube.objects.catalog_objects import Catalogs
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject, Selector
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import BUNDLE_DEPLOYMENT, Resource
from variables.model.bundles import Bundle, Installed
from variables.model.candidates import InVersionOrder
from variables.model.faults import InstalledUnknown
from variables.model.requests import Request

_GROUP = "operators.operatorframework.io"
_PACKAGE = objects.text("spec", "packageName")
_CHANNEL = objects.text("spec", "channel")
_RANGE = objects.version_range("spec", "version")
_POLICY = objects.text("spec", "upgradeConstraintPolicy")
_RESOLVED = objects.anything("status", "resolvedBundleResource")

# Where a BundleDeployment has its image, in v1alpha1 and in v1alpha2.
_TEMPLATE_IMAGE = objects.text("spec", "template", "spec", "source", "image", "ref")
_IMAGE = objects.text("spec", "source", "image", "ref")


class Operator(ClusterKind):
    resource = Resource(
        "Operator",
        _GROUP,
        "v1alpha1",
        "operators",
        False,
        (_CHANNEL, _RANGE),
        shown=("packageName", "channel", "version", "upgradeConstraintPolicy"),
    )
    evidence = (*ClusterKind.evidence, BUNDLE_DEPLOYMENT)
    package = _PACKAGE
    channel = _CHANNEL
    range = _RANGE

    def request(
        self, context: Context, reader: Reader, obj: KubeObject, visible: Catalogs
    ) -> Request:
        package = reader.required(obj, _PACKAGE)
        channels = tuple(filter(None, [reader.get(obj, _CHANNEL)]))
        force, versions = olm_v1.is_forced(reader, obj, _POLICY), reader.get(obj, _RANGE)
        everything = Selector(None)
        candidates = InVersionOrder(
            context.catalogs.selected(reader, everything, visible), channels
        )
        request = Request(obj.ref, package, candidates, None, versions, force)
        request = replace(request, installed=_installed(context, reader, request, visible))
        olm_v1.check_has_catalog(context, reader, request, everything)
        installed = request.installed
        if installed and not installed.catalog and not force and not reader.fault:
            reader.fail(InstalledUnknown(installed.bundle.image))
            slots = listings.possible_apis(context.catalogs.all, package)
            request = replace(request, installed=replace(installed, slots=slots))
        return replace(request, fault=reader.fault)

    def set_force(self, inventory: Inventory, obj: KubeObject) -> Json:
        return _POLICY.patch("Ignore")

    def status(self, obj: KubeObject, outcome: Outcome, now: datetime) -> Json:
        change = super().status(obj, outcome, now)
        image = None if outcome.failure else outcome.selections[0].image
        if (_RESOLVED.or_default(obj.data) or None) != image:
            change |= _RESOLVED.patch(image)["status"]
        return change


def _installed(
    context: Context, reader: Reader, request: Request, visible: Catalogs
) -> Installed | None:
    """The catalog bundle with the image of the BundleDeployment that has the Operator's name."""
    deployment = context.inventory.get(BUNDLE_DEPLOYMENT.ref(None, request.ref.name))
    if deployment is None:
        return None
    catalogs, package = (
        [*(catalog for catalog, _ in visible), *context.catalogs.all],
        request.package,
    )
    image = reader.known(deployment, _TEMPLATE_IMAGE)
    if image == "":
        image = reader.known(deployment, _IMAGE)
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
