"""The objects as they would be once some manifests are applied, and others pruned."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from resolver.api.inputs.applying import consequences, lint, operator_policies
from resolver.api.inputs.applying.dry_runs import DryRuns, Refused
from resolver.api.inputs.applying.sources import Manifest, ManifestSet
from resolver.common.fields import Json
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import appliers, edits, management, pruning, schemas
from resolver.kube.objects.appliers import Applier
from resolver.kube.objects.objects import ANNOTATIONS, GENERATION, LABELS, KubeObject, mapping
from resolver.kube.objects.resources import CATALOG_SOURCE, CLUSTER_CATALOG, NAMESPACE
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
    standing: list[CodedWarning]
    """Those of the warnings that the manifests before the change would get too."""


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
        self._standing: list[CodedWarning] = []

    def run(self, new: ManifestSet, old: ManifestSet) -> Outcome:
        namespace = self._context.invocation.namespace
        wanted, told = operator_policies.completed(new, self._context, self._live)
        earlier, had = operator_policies.completed(old, self._context, self._live)
        told += lint.of_the_set(new, wanted, namespace)
        had += lint.of_the_set(old, earlier, namespace) if old.manifests or old.ignored else ()
        known = {one.message for one in had}
        self._warnings, self._standing = told, [one for one in told if one.message in known]
        bases = {one.ref: one for one in earlier}
        for manifest in wanted:
            base = bases.get(manifest.ref)
            self._apply(manifest, base.data if base else None)
        kept = {one.ref for one in (*new.manifests, *wanted)}
        pruned = [obj for one in earlier if one.ref not in kept for obj in self._prune(one)]
        for ref, place in self._edited.items():
            losses = consequences.losses(self._context, ref, self._live, self._objects)
            self._warnings += (one._replace(place=place()) for one in losses)
        self._foresee(pruned)
        objects = tuple(self._objects.values())
        return Outcome(objects, self._changed, self._edited, self._warnings, self._standing)

    def _apply(self, manifest: Manifest, base: Json | None) -> None:
        ref, old = manifest.ref, self._objects.get(manifest.ref)
        found: list[CodedWarning] = []
        try:
            data = self._merged(manifest, old and old.data, base, found)
        except Refused as error:
            text = f"The API server refuses {ref}: {error}."
            refusal = warning("apply-refused", text, ref)
            found.append(refusal._replace(place=manifest.place(*error.path)))
        else:
            new = KubeObject(ref, pruning.pruned(data))
            found += lint.of_the_change(manifest, old, new, self._live)
            self._store(manifest, old, new)
        self._warnings += found
        self._standing += found if manifest.data == base else ()

    def _merged(
        self, manifest: Manifest, live: Json | None, base: Json | None, found: list[CodedWarning]
    ) -> Json:
        """The server's answer, if it gives one. Warnings go to ``found``. Raises Refused."""
        wanted = manifest.data
        if appliers.is_from_a_policy(wanted):
            data = appliers.enforced(live or {}, wanted)
        else:
            applier = appliers.applier_of(live, wanted, base) if live else Applier({})
            is_as_live = self._is_as_live(manifest.ref)
            answer = is_as_live and self._dry_runs and self._dry_runs.of(manifest, live, applier)
            data = answer or appliers.applied(live or {}, wanted, applier)
            if live and applier.is_assumed:
                found += lint.assumed_removals(manifest, live)
            if answer:
                return data
        found += lint.of_the_fields(manifest, live)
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
            return
        if (viewed := self._context.invocation.namespace) and not live:
            self._warnings += lint.out_of_view(base, viewed)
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
    is_catalog = obj.ref.kind in (CATALOG_SOURCE.kind, CLUSTER_CATALOG.kind)
    read["metadata"]["labels"] = LABELS.or_default(data) if is_catalog else {}
    return read | {"versions": management.ALLOWED_VERSIONS.or_default(data)}
