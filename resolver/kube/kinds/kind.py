"""What every kind of request can do: be read, be edited, and have its status written."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from resolver.common.errors import Path
from resolver.common.fields import Json
from resolver.common.results import Edit, Selection
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.objects import edits, objects, resources
from resolver.kube.objects.catalog_objects import Catalogs
from resolver.kube.objects.conditions import set_conditions
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import GENERATION, Field, KubeObject
from resolver.kube.objects.reading import FORCE_ANNOTATION, Reader
from resolver.kube.objects.resources import Resource
from variables.model.holds import Condition
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.solving.keep_reasons import HELD_BACK, KEEP_ORDER
from variables.versions.ranges import Range

_GENERATION_AS_GIVEN = objects.anything(*GENERATION.path)


class Outcome(Struct, frozen=True):
    """What a step means for one request."""

    selections: Sequence[Selection]
    """At most one selection, except that an OS image has one for each machine."""
    failure: str | None
    """The message of the request's conflict."""


class RequestKind:
    """The interface that fixes, the command line, plans and the controller use for any kind.

    A method that edits returns a merge patch, or None if the kind has no such setting.
    """

    resource: ClassVar[Resource]
    evidence: ClassVar[tuple[Resource, ...]] = ()
    """The other resources that decide a request of this kind."""
    symptoms: ClassVar[tuple[Resource, ...]] = ()
    """Further resources that show a request's problems, but decide nothing."""
    installs: ClassVar[tuple[Resource, ...]] = ()
    """The evidence whose objects count as installed even if no request names them."""

    package: ClassVar[Field[str] | None] = None
    channel: ClassVar[Field[Any] | None] = None
    range: ClassVar[Field[Range | None] | None] = None

    source: ClassVar[Field[str] | None] = None
    """The field in which a request names its one catalog, if there is one."""
    installed_at: ClassVar[str] = ""
    """The path of the status field that names the installed bundle, if there is one."""
    has_fixes: ClassVar[bool] = True
    """Whether editing or removing requests can clear a conflict of this kind."""

    def read(self, context: Context) -> Reading:
        """Every request of this kind, each in its scope."""
        raise NotImplementedError

    def name_of(self, obj: KubeObject) -> str:
        """What the command line calls the request. Empty if the object is not a request."""
        return self.package.or_default(obj.data) if self.package else obj.ref.name

    def set_range(self, text: str | None) -> Json | None:
        return self.range.patch(text) if self.range else None

    def set_channel(self, name: str) -> Json | None:
        return self.channel.patch(name) if self.channel else None

    def set_catalog(self, context: Context, obj: KubeObject, name: str) -> Json | None:
        return None

    def set_force(self, inventory: Inventory, obj: KubeObject) -> Json:
        """Force the request, and change nothing else about it."""
        return FORCE_ANNOTATION.patch("true")

    def clear_force(self, inventory: Inventory, obj: KubeObject) -> Edit | None:
        """Remove the force. Only a kind whose force does harm if it is left on needs this."""
        return None

    def reads_annotations(self, obj: KubeObject) -> bool:
        """Whether the controller that acts on the object obeys ``opresolve/*``."""
        return True

    def recreate(self, obj: KubeObject, change: Json) -> KubeObject | None:
        """What to create in order to install afresh. None if deleting it would lose data."""
        return None

    def change_package(self, obj: KubeObject, change: Json) -> list[Edit]:
        """The edits that apply a patch which sets the package."""
        return [edits.patch(obj, change)]

    def can_drop(self, path: Path) -> bool:
        """Whether a field that cannot be read may be removed. The status is evidence."""
        return path[0] != "status"

    def status(self, obj: KubeObject, outcome: Outcome, now: datetime) -> Json:
        """The patch of the object's status. Empty if nothing would change."""
        generation = _GENERATION_AS_GIVEN.of(obj.data)
        bundles = ", ".join(sorted({selection.bundle for selection in outcome.selections}))
        status, reason = ("False", "ResolutionFailed") if outcome.failure else ("True", "Success")
        message = outcome.failure or f"resolved to {bundles}"
        resolved = Condition("Resolved", status, reason, message, generation)
        wanted = {"Resolved": resolved, "UpgradeHeld": upgrade_held(outcome, generation)}
        return set_conditions(obj, wanted, now)


class ClusterKind(RequestKind):
    """A kind whose requests share the cluster scope. A subclass only has to read one request."""

    evidence: ClassVar[tuple[Resource, ...]] = (
        resources.CATALOG_SOURCE,
        resources.CLUSTER_CATALOG,
        resources.OPERATOR_CONDITION,
        resources.DEPLOYMENT,
    )
    symptoms = (resources.CRD, resources.CLUSTER_VERSION)

    def request(
        self, context: Context, reader: Reader, obj: KubeObject, visible: Catalogs
    ) -> Request:
        """Read one request. Errors go to the reader, whose fault becomes the request's."""
        raise NotImplementedError

    def is_request(self, obj: KubeObject) -> bool:
        return True

    def name_of(self, obj: KubeObject) -> str:
        return super().name_of(obj) if self.is_request(obj) else ""

    def read(self, context: Context) -> Reading:
        found = list(filter(self.is_request, context.inventory.all(self.resource)))
        visible, settings = context.catalogs.visible(None), context.settings
        readers = [Reader(context.inventory) for _ in found]
        requests = [
            replace(self.request(context, reader, obj, visible), terminating=obj.terminating)
            for reader, obj in zip(readers, found, strict=True)
        ]
        platform = replace(context.platform, is_olm_v1=bool(context.platform.openshift))
        successors, at_hand = settings.successors, context.invocation.bundles.at_hand
        scope = Scope(
            None, tuple(requests), (), visible, platform, successors, manifests_of=at_hand
        )
        return Reading([scope], [warning for reader in readers for warning in reader.warnings])


def upgrade_held(outcome: Outcome, generation: object) -> Condition | None:
    held = [selection for selection in outcome.selections if selection.reason in HELD_BACK]
    if not held:
        return None
    held.sort(key=lambda selection: KEEP_ORDER.index(selection.reason))
    lines = (f"{s.machine}: {s.message}" if s.machine else s.message for s in held)
    return Condition("UpgradeHeld", "True", held[0].reason or "", "\n".join(lines), generation)
