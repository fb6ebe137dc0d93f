"""The objects as they would be once some manifests are applied."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.phrases import join_names, near_misses
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS, RESOURCES, identify
from resolver.kube.objects import edits, management, operator_groups
from resolver.kube.objects.alongside import is_copy
from resolver.kube.objects.catalog_objects import catalog_objects, served_image
from resolver.kube.objects.edits import LAST_APPLIED
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.manifests import Manifests
from resolver.kube.objects.objects import GENERATION, KubeObject, mappings
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CSV, DEPLOYMENT, OPERATOR_GROUP
from resolver.kube.objects.subscriptions import SUBSCRIPTION, is_manual
from variables.model.refs import Ref

_MODES = mappings("spec", "installModes")
_METADATA: Json = {"name": None, "namespace": None, "labels": {}, "annotations": {}}


_EASILY_MISSPELT = ("Subscription", "OperatorGroup", "CatalogSource", "ClusterExtension")
_CONDITIONS = mappings("status", "conditions")


class Applied:
    """``namespace`` is the one that is looked at, if not all."""

    def __init__(self, files: Manifests, live: Sequence[KubeObject], namespace: str | None) -> None:
        if files.empty:
            raise InputError(f"{files.empty[0]}: there is nothing to apply")
        self._before = Inventory([obj.data for obj in live], RESOURCES)
        self._objects = {obj.ref: obj for r in RESOURCES.values() for obj in self._before.all(r)}
        self.changed: dict[Ref, bool] = {}
        """The objects whose spec changes, each with whether it is new."""
        # Deployments are evidence of what runs, which a manifest is not.
        manifests = [identify(d, namespace) for d in files.objects if d["kind"] != DEPLOYMENT.kind]
        self.warnings = [*files.warnings, *_doubts(manifests, files.ignored, namespace)]
        for ref, manifest in manifests:
            self._apply(ref, manifest)
        for ref in [ref for ref in self.changed if ref.kind == OPERATOR_GROUP.kind]:
            self._objects |= {o.ref: o for o in _regrouped(self._objects[ref], self._before)}

    def objects(self, before: Context) -> tuple[KubeObject, ...]:
        """What OLM has said of a conflict is dropped where the manifests may have ended it."""
        touched = {ref.namespace for ref in self.changed}
        failures = Assessment(before).failures if touched else ()
        stale = touched & {member.ref.namespace for one in failures for member in one.members}
        return tuple(
            _without_failure(obj)
            if ref.kind == SUBSCRIPTION.kind and ref.namespace in stale
            else obj
            for ref, obj in self._objects.items()
        )

    def new_images(self) -> Iterator[tuple[KubeObject, str]]:
        """The catalogs that are to be served from another image."""
        for old in catalog_objects(self._before):
            new = self._objects[old.ref]
            if (image := served_image(new)) not in ("", served_image(old)):
                yield new, image

    def _apply(self, ref: Ref, manifest: Json) -> None:
        old = self._objects.get(ref)
        new = _applied(old and old.data, manifest)
        if old is None or new.get("spec") != old.data.get("spec"):
            self.changed.setdefault(ref, old is None)
        if old and is_manual(old) and not is_manual(KubeObject(ref, new)):
            text = f"{ref} no longer waits for approval, so its next step will start by itself."
            self.warnings.append(warning("approval-dropped", text, ref))
        if not management.WRITTEN_IN.or_default(manifest):
            new = edits.merge(new, management.WRITTEN_IN.patch("the applied manifest"))
        self._objects[ref] = KubeObject(ref, new)


def _doubts(
    manifests: Sequence[KubeObject], ignored: Collection[str], namespace: str | None
) -> Iterator[CodedWarning]:
    if "Kustomization" in ignored:
        yield warning(
            "not-applied",
            "A kustomization was not built, so its namespace and patches were not applied; use "
            "`kustomize build DIR | opresolve ... --apply -`.",
        )
    if not manifests:
        only = f", only {join_names(sorted(ignored))}" if ignored else ""
        yield warning("input-empty", f"The manifests have nothing that bears on operators{only}.")
    if kinds := join_names(sorted(filter(_may_be_meant, ignored))):
        text = f"Ignored manifests of kind {kinds}. Check the spelling, or render them first."
        yield warning("not-applied", text)
    first: dict[Ref, Json] = {}
    for ref, data in manifests:
        if first.setdefault(ref, data) is not data:
            text = f"The manifests have {ref} more than once; each was applied in turn."
            yield warning("applied-twice", text, ref)
        if ref.kind in KINDS and namespace and ref.namespace != namespace:
            text = f"{ref} was not looked at, because it is not in namespace {namespace}."
            yield warning("not-applied", text, ref)


def _may_be_meant(ignored: str) -> bool:
    """Whether a kind that plays no part may be a slip for one that does, or may hold one."""
    kind, _, api_version = ignored.partition(" of ")
    if api_version:
        return bool(near_misses(api_version.partition("/")[0], [RESOURCES[kind].group]))
    return kind == "Template" or bool(near_misses(kind, _EASILY_MISSPELT))


def _without_failure(obj: KubeObject) -> KubeObject:
    conditions = _CONDITIONS.or_default(obj.data)
    kept = [one for one in conditions if one.get("type") != "ResolutionFailed"]
    is_same = kept == conditions
    return obj if is_same else KubeObject(obj.ref, edits.merge(obj.data, _CONDITIONS.patch(kept)))


def _applied(live: Json | None, manifest: Json) -> Json:
    """The status stays. A field that the last apply had, and this one has not, is removed."""
    metadata = {key: manifest["metadata"].get(key) or empty for key, empty in _METADATA.items()}
    wanted = {key: value for key, value in manifest.items() if key != "status"}
    wanted["metadata"] = metadata
    if live is None:
        return dict(edits.merge({}, wanted))
    if management.REPLACES_SPEC.of(manifest):
        before = {"spec": live.get("spec")}
    else:  # a policy that says musthave removes nothing
        before = {} if management.WRITTEN_IN.or_default(manifest) else _last_applied(live)
    result: Json = edits.merge(edits.merge(live, _removals(before, wanted)), wanted)
    if result.get("spec") != live.get("spec") and (generation := GENERATION.or_default(live)):
        result = edits.merge(result, GENERATION.patch(generation + 1))
    return result


def _regrouped(group: KubeObject, before: Inventory) -> Iterator[KubeObject]:
    """A changed OperatorGroup, and the CSVs that OLM will fail for not supporting its targets."""
    group = KubeObject(group.ref, edits.merge(group.data, {"status": {"namespaces": None}}))
    yield group
    modes = operator_groups.install_modes(Reader(before), group)
    for csv in before.by_namespace(CSV)[group.ref.namespace]:
        listed = _MODES.or_default(csv.data)
        supported = {mode.get("type") for mode in listed if mode.get("supported") is True}
        lacking = [mode for mode in modes if mode not in supported]
        if listed and lacking and not is_copy(csv):
            message = f"foreseen: the install mode {lacking[0]} is not supported"
            status = {"phase": "Failed", "reason": "UnsupportedOperatorGroup", "message": message}
            yield KubeObject(csv.ref, edits.merge(csv.data, {"status": status}))


def _last_applied(live: Json) -> Json:
    with suppress(TypeError, ValueError, AttributeError, RecursionError):
        last = json.loads(LAST_APPLIED.or_default(live))
        metadata = {key: last.get("metadata", {}).get(key) for key in ("labels", "annotations")}
        return {"spec": last.get("spec"), "metadata": metadata}
    return {}


def _removals(before: Json, wanted: Json) -> Json:
    """The merge patch that removes each field that ``before`` has and ``wanted`` has not."""
    shared = (key for key, value in before.items() if isinstance(value, dict))
    return dict.fromkeys(before.keys() - wanted.keys()) | {
        key: _removals(before[key], wanted[key])
        for key in shared
        if isinstance(wanted.get(key), dict)
    }
