"""The objects as they would be once some manifests are applied, and others pruned."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from resolver.api.inputs.applying import consequences, lint, operator_policies
from resolver.api.inputs.applying.dry_runs import DryRuns, ServerRefusal
from resolver.api.inputs.applying.sources import Manifest, ManifestSet
from resolver.common.fields import Json
from resolver.common.warnings import CodedWarning
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import appliers, edits, management, pruning, schemas
from resolver.kube.objects.appliers import Applier
from resolver.kube.objects.management import without_its_source
from resolver.kube.objects.objects import ANNOTATIONS, GENERATION, LABELS, KubeObject, mapping
from resolver.kube.objects.resources import CATALOG_KINDS, NAMESPACE
from variables.model.catalog import Place
from variables.model.refs import Ref

_ANNOTATIONS = mapping(*ANNOTATIONS)
# Argo CD, Flux and Helm each leave an object with such a label or annotation.
_NOT_PRUNED = {
    "argocd.argoproj.io/sync-options": "Prune=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
    "helm.sh/resource-policy": "keep",
}


class Outcome(NamedTuple):
    objects: tuple[KubeObject, ...]
    changed: Mapping[Ref, bool]
    """The objects that are pruned or whose spec changes, each with whether it is new."""
    edited: Mapping[Ref, Callable[[], Place]]
    """The objects in which something that a rule reads changes, each with where it does."""
    warnings: list[CodedWarning]


class Applying:
    """One apply. ``context`` is the cluster before it, and ``live`` has every namespace."""

    def __init__(
        self, context: Context, live: Mapping[Ref, KubeObject], dry_runs: DryRuns | None
    ) -> None:
        self._context = context
        self._live = live
        self._dry_runs = dry_runs
        self._objects = dict(live)
        self._changed: dict[Ref, bool] = {}
        self._edited: dict[Ref, Callable[[], Place]] = {}
        self._warnings: list[CodedWarning] = []

    def base(self, old: ManifestSet, new: ManifestSet) -> Outcome:
        """Apply the manifests before the change, so that the change is not blamed for them."""
        manifests, self._warnings = self._completed(old.alike(new))
        for manifest in manifests:
            self._apply(manifest, manifest.data)
        return self._outcome([])

    def change(self, old: ManifestSet, new: ManifestSet) -> Outcome:
        """Apply the manifests that differ from the ``old`` ones, and prune what only those have."""
        wanted, self._warnings = self._completed(new)
        self._warnings += lint.of_the_set(new, wanted)
        bases = {one.ref: one for one in self._completed(old)[0]}
        for manifest in wanted:
            ref, base = manifest.ref, bases[manifest.ref].data if manifest.ref in bases else None
            if manifest.data != base or self._objects.get(ref) is not self._live.get(ref):
                self._warnings += lint.out_of_view(manifest, self._context.invocation.namespace)
                self._apply(manifest, base)
        absent = self._dry_runs.absent_namespaces if self._dry_runs else ()
        self._warnings += lint.of_absent_namespaces(wanted, absent)
        kept = {one.ref for one in (*new.manifests, *wanted)}
        dropped = (one for one in bases.values() if one.ref not in kept and not new.may_have(one))
        return self._outcome([obj for one in dropped for obj in self._prune(one)])

    def _completed(self, files: ManifestSet) -> tuple[list[Manifest], list[CodedWarning]]:
        return operator_policies.completed(files, self._context, self._live)

    def _outcome(self, pruned: list[KubeObject]) -> Outcome:
        for ref, place in self._edited.items():
            losses = consequences.losses(self._context, ref, self._live, self._objects)
            self._warnings += (one._replace(place=place()) for one in losses)
        self._foresee(pruned)
        return Outcome(tuple(self._objects.values()), self._changed, self._edited, self._warnings)

    def _apply(self, manifest: Manifest, base: Json | None) -> None:
        ref, old = manifest.ref, self._objects.get(manifest.ref)
        live = old and (without_its_source(old) if base else old).data
        try:
            new = KubeObject(ref, pruning.pruned(self._merged(manifest, live, base)))
        except ServerRefusal as error:
            text = f"The API server refuses {ref}: {error}."
            self._warnings.append(lint.about(manifest, "apply-refused", text, *error.path))
        else:
            self._warnings += lint.of_the_change(manifest, old, new, self._live)
            self._store(manifest, old, new)

    def _merged(self, manifest: Manifest, live: Json | None, base: Json | None) -> Json:
        """The server's answer, if it gives one. Raises ServerRefusal."""
        wanted = manifest.data
        if appliers.is_from_a_policy(wanted):
            data = appliers.enforced(live or {}, wanted)
        else:
            applier = appliers.applier_of(live, wanted, base) if live else Applier({})
            is_as_live = self._is_as_live(manifest.ref)
            answer = is_as_live and self._dry_runs and self._dry_runs.of(manifest, live, applier)
            data = answer or appliers.applied(live or {}, wanted, applier)
            if live and applier.is_assumed:
                self._warnings += lint.assumed_removals(manifest, live)
            if answer:
                return data
        self._warnings += lint.of_the_fields(manifest, live, data)
        return data

    def _is_as_live(self, ref: Ref) -> bool:
        is_untouched = self._objects.get(ref) is self._live.get(ref)
        return is_untouched and not self._context.invocation.is_unseen(ref)

    def _store(self, manifest: Manifest, old: KubeObject | None, new: KubeObject) -> None:
        ref, data = new
        if old is None or _spec_of(data, old.data) != _spec_of(old.data, old.data):
            self._changed.setdefault(ref, old is None)
            if generation := GENERATION.or_default(data):
                data = edits.merge(data, GENERATION.patch(generation + 1))
        path = _first_difference(_as_read(old), _as_read(new)) if old else ()
        if path or not old:
            self._edited[ref] = partial(manifest.place, *path)
        if not appliers.is_from_a_policy(manifest.data):
            data = edits.merge(data, management.WRITTEN_IN.patch("the applied manifest"))
        self._objects[ref] = KubeObject(ref, data)

    def _prune(self, base: Manifest) -> Iterator[KubeObject]:
        """A namespace takes its objects along."""
        live = self._objects.get(base.ref)
        if management.OUTLIVES_POLICY.or_default(base.data) or _is_kept(base.data):
            self._objects |= {live.ref: without_its_source(live)} if live else {}
            return
        is_namespace = base.ref.kind == NAMESPACE.kind
        inside = [r for r in self._objects if is_namespace and r.namespace == base.ref.name]
        if live or inside:
            self._edited[base.ref] = base.place
        for ref in (*inside, *([base.ref] if live else ())):
            self._changed[ref] = False
            yield self._objects.pop(ref)

    def _foresee(self, pruned: list[KubeObject]) -> None:
        """What OLM has said of a conflict is dropped where the manifests may have ended it."""
        touched = {ref.namespace for ref in self._changed}
        failures = Assessment(self._context).failures if touched else ()
        stale = touched & {member.ref.namespace for one in failures for member in one.members}
        self._objects |= consequences.foreseen(self._objects, self._changed, pruned, stale)


def _is_kept(manifest: Json) -> bool:
    marks = {**LABELS.or_default(manifest), **_ANNOTATIONS.or_default(manifest)}
    return any(value in str(marks.get(key)) for key, value in _NOT_PRUNED.items())


def _spec_of(data: Json, live: Json) -> object:
    """A snapshot lacks some values, which therefore cannot be compared."""
    if pruning.has_marker(live):
        data = pruning.masked(data, RESOURCES[data["kind"]])
    return schemas.defaulted_spec(data)


def _first_difference(old: Json, new: Json) -> tuple[str, ...]:
    """The path of a field that differs. Empty if none does."""
    for key in (key for key in {**new, **old} if old.get(key) != new.get(key)):
        are_maps = isinstance(old.get(key), dict) and isinstance(new.get(key), dict)
        return (key, *(_first_difference(old[key], new[key]) if are_maps else ()))
    return ()


def _as_read(obj: KubeObject) -> Json:
    """The fields that rules read. Only a catalog's labels are among them."""
    data = obj.data | {"spec": schemas.defaulted_spec(obj.data)}
    read = pruning.as_read(data, RESOURCES[obj.ref.kind])
    is_catalog = obj.ref.kind in CATALOG_KINDS
    read["metadata"]["labels"] = LABELS.or_default(data) if is_catalog else {}
    return read | {"versions": management.ALLOWED_VERSIONS.or_default(data)}
