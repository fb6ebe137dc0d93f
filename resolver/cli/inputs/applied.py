"""``--apply``: the objects as they would be once some manifests are applied."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence

from resolver.api.inputs.applying import after_regrouping, applied
from resolver.cli.inputs import sources
from resolver.cli.inputs.overrides import identify
from resolver.common import warnings as w
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.phrases import near_misses
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS, RESOURCES
from resolver.kube.objects import edits, management
from resolver.kube.objects.catalog_objects import catalog_objects, image_field
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.manifests import Manifests
from resolver.kube.objects.objects import KubeObject, mappings
from resolver.kube.objects.pruning import pruned
from resolver.kube.objects.resources import DEPLOYMENT, OPERATOR_GROUP
from resolver.kube.objects.subscriptions import SUBSCRIPTION, is_manual
from resolver.readers.transport.locate import locate
from variables.model.refs import Ref

_EASILY_MISSPELT = ("Subscription", "OperatorGroup", "CatalogSource", "ClusterExtension")
_CONDITIONS = mappings("status", "conditions")


class Applied:
    """``namespace`` is the one that is looked at, if not all."""

    def __init__(self, args: Namespace, live: Sequence[Json], namespace: str | None) -> None:
        locations = [locate(path, sources.access(args)) for path in args.apply]
        files = Manifests(locations, RESOURCES, pruned)
        if empty := next((one for one in files.warnings if isinstance(one, w.EmptyInput)), None):
            raise InputError(f"{empty.place}: there is nothing to apply")
        self._before = Inventory([identify(data, namespace).data for data in live], RESOURCES)
        self._objects = {obj.ref: obj for r in RESOURCES.values() for obj in self._before.all(r)}
        self.changed: dict[Ref, bool] = {}
        """Each with whether it is new."""
        self.warnings = files.warnings
        # Deployments are evidence of what runs, which a manifest is not.
        manifests = [identify(d, namespace) for d in files.objects if d["kind"] != DEPLOYMENT.kind]
        self.warnings += _doubts(manifests, files.ignored, namespace)
        for ref, manifest in manifests:
            self._apply(ref, manifest)
        for ref in [ref for ref in self.changed if ref.kind == OPERATOR_GROUP.kind]:
            self._objects |= {o.ref: o for o in after_regrouping(self._objects[ref], self._before)}

    def objects(self, before: Context) -> list[Json]:
        """What OLM has said of a conflict is dropped where the manifests may have ended it."""
        touched = {ref.namespace for ref in self.changed}
        failures = Assessment(before).failures if touched else ()
        stale = touched & {member.ref.namespace for one in failures for member in one.members}
        return [
            _without_failure(data)
            if ref.kind == SUBSCRIPTION.kind and ref.namespace in stale
            else data
            for ref, data in self._objects.values()
        ]

    def new_images(self) -> Iterator[tuple[KubeObject, str]]:
        """The catalogs that are to be served from another image."""
        for old in catalog_objects(self._before):
            new, field = self._objects[old.ref], image_field(old)
            if (image := field.or_default(new.data)) not in ("", field.or_default(old.data)):
                yield new, image

    def _apply(self, ref: Ref, manifest: Json) -> None:
        old = self._objects.get(ref)
        new = applied(old and old.data, manifest)
        if old is None or new.get("spec") != old.data.get("spec"):
            self.changed.setdefault(ref, old is None)
        if old and is_manual(old) and not is_manual(KubeObject(ref, new)):
            self.warnings.append(w.ApprovalDropped(ref))
        if not management.WRITTEN_IN.or_default(manifest):
            new = edits.merge(new, management.WRITTEN_IN.patch("the applied manifest"))
        self._objects[ref] = KubeObject(ref, new)


def _doubts(
    manifests: Sequence[KubeObject], ignored: Collection[str], namespace: str | None
) -> Iterator[w.AnyWarning]:
    if "Kustomization" in ignored:
        yield w.KustomizationNotBuilt()
    if not manifests:
        yield w.NothingApplied(sorted(ignored))
    if suspects := sorted(filter(_may_be_meant, ignored)):
        yield w.NotApplied(suspects)
    first: dict[Ref, Json] = {}
    for ref, data in manifests:
        if first.setdefault(ref, data) is not data:
            yield w.AppliedTwice(ref)
        if ref.kind in KINDS and namespace and ref.namespace != namespace:
            yield w.AppliedElsewhere(ref, namespace)


def _may_be_meant(ignored: str) -> bool:
    """Whether a kind that plays no part may be a slip for one that does, or may hold one."""
    kind, _, api_version = ignored.partition(" of ")
    if api_version:
        return bool(near_misses(api_version.partition("/")[0], [RESOURCES[kind].group]))
    return kind == "Template" or bool(near_misses(kind, _EASILY_MISSPELT))


def _without_failure(data: Json) -> Json:
    conditions = _CONDITIONS.or_default(data)
    kept = [one for one in conditions if one.get("type") != "ResolutionFailed"]
    return data if kept == conditions else dict(edits.merge(data, _CONDITIONS.patch(kept)))
