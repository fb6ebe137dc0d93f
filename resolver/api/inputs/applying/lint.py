"""Warnings about manifests: what could not be tried, and what will not do what it says."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from resolver.api.inputs.applying.sources import Manifest, ManifestSet
from resolver.common.codes import WarningCode
from resolver.common.fields import Json
from resolver.common.phrases import join_names, near_misses
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.kinds.registry import KINDS, RESOURCES
from resolver.kube.objects import schemas
from resolver.kube.objects.management import ALLOWED_VERSIONS, HAS_DEFAULTS
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import NAMESPACE
from resolver.kube.objects.subscriptions import APPROVAL, INSTALLED_CSV, START
from variables.model.refs import Ref

_EASILY_MISSPELT = ("Subscription", "OperatorGroup", "CatalogSource", "ClusterExtension")


def of_the_set(files: ManifestSet, manifests: Sequence[Manifest]) -> Iterator[CodedWarning]:
    ignored = files.ignored
    if "Kustomization" in ignored:
        yield warning(
            "not-applied",
            "A kustomization was not built, so its namespace and patches were not applied; use "
            "`kustomize build DIR | opresolve ... --apply -`.",
        )
    if not (files.manifests or files.warnings):
        only = f", only {join_names(sorted(ignored))}" if ignored else ""
        yield warning("input-empty", f"The manifests have nothing that affects operators{only}.")
    if kinds := join_names(sorted(filter(_may_be_meant, ignored))):
        text = f"Ignored manifests of kind {kinds}. Check the spelling, or render them first."
        yield warning("not-applied", text)
    first: dict[Ref, Manifest] = {}
    for one in manifests:
        if first.setdefault(ref := one.ref, one) is not one:
            text = f"The manifests have {ref} more than once; each was applied in turn."
            yield about(one, "applied-twice", text)


def of_absent_namespaces(
    manifests: Sequence[Manifest], absent: Collection[str]
) -> Iterator[CodedWarning]:
    created = {one.ref.name for one in manifests if one.ref.kind == NAMESPACE.kind}
    for name in sorted({*absent} - created):
        first = next(one for one in manifests if one.ref.namespace == name)
        text = f"Namespace {name} does not exist, and no manifest creates it."
        yield about(first, "not-applied", text, "metadata", "namespace")


def out_of_view(manifest: Manifest, namespace: str | None) -> Iterator[CodedWarning]:
    """``namespace`` is the one that is looked at, if not all."""
    if namespace and manifest.ref.kind in KINDS and manifest.ref.namespace != namespace:
        text = f"{manifest.ref} was not looked at, because it is not in namespace {namespace}."
        yield about(manifest, "not-applied", text)


def of_the_fields(manifest: Manifest, live: Json | None, result: Json) -> Iterator[CodedWarning]:
    """What the API server would refuse, where it was not asked."""
    for field in schemas.unknown_fields(manifest.data):
        text = (
            f"In {manifest.ref}, {'.'.join(field.path)} is not a known field{field.hint}. The API "
            "server will refuse the manifest, or drop the field."
        )
        yield about(manifest, "unknown-field", text, *field.path)
    is_completed = HAS_DEFAULTS.or_default(result)
    had = set(schemas.missing_fields(live)) if live else set()
    for path in (p for p in schemas.missing_fields(result) if p not in had and not is_completed):
        text = f"In {manifest.ref}, {'.'.join(path)} is missing, so the API server will refuse it."
        yield about(manifest, "missing-field", text, *path)
    for path in schemas.changed_immutables(live, manifest.data) if live else ():
        text = (
            f"In {manifest.ref}, {'.'.join(path)} is immutable, so the API server will refuse the "
            "manifest. Deleting the object to create it again would delete its CRDs and their data."
        )
        yield about(manifest, "immutable-field", text, *path)


def of_the_change(
    manifest: Manifest, old: KubeObject | None, new: KubeObject, live: Mapping[Ref, KubeObject]
) -> Iterator[CodedWarning]:
    ref, before = manifest.ref, old and old.data
    start, installed = START.or_default(new.data), INSTALLED_CSV.or_default(before)
    is_new_start = start not in ("", installed, START.or_default(before))
    if installed and is_new_start and not ALLOWED_VERSIONS.or_default(new.data):
        text = (
            f"The startingCSV {start} of {ref} will have no effect, because {installed} is "
            "installed. To get to a version, use `opresolve upgrade` or `plan -o lock`."
        )
        yield about(manifest, "no-effect", text, *START.path)
    approval = APPROVAL.or_default(new.data)
    if approval not in ("", "Manual", "Automatic", APPROVAL.or_default(before)):
        text = f"The installPlanApproval {approval!r} of {ref} will have no effect: OLM waits only "
        yield about(manifest, "no-effect", f"{text}for 'Manual'.", *APPROVAL.path)
    if ref.namespace and not (old or manifest.has_namespace):
        homes = sorted(r.namespace for r in live if (r.kind, r.name) == (ref.kind, ref.name))
        text = (
            f"The {ref.kind} {ref.name} has no namespace, so it was taken for a new one in "
            f"{ref.namespace}. If it is the one in {join_names(homes, 'or')}, say so with -n."
        )
        yield from [about(manifest, "not-applied", text)] if homes else ()


def assumed_removals(manifest: Manifest, live: Json) -> Iterator[CodedWarning]:
    specs = (schemas.defaulted_spec(data) for data in (live, manifest.data))
    if lacking := sorted(_lacking(*specs)):
        text = (
            f"Nothing records who has set {join_names(lacking)} of {manifest.ref}, which the "
            "manifest lacks, so that counts as removed. Give --apply-base, or dump the objects "
            "with --show-managed-fields."
        )
        yield about(manifest, "objects-missing", text)


def about(manifest: Manifest, code: WarningCode, text: str, *path: str) -> CodedWarning:
    return warning(code, text, manifest.ref)._replace(place=manifest.place(*path))


def _lacking(live: object, wanted: object) -> Iterator[str]:
    if isinstance(live, dict) and isinstance(wanted, dict):
        for key, value in live.items():
            yield from _lacking(value, wanted[key]) if key in wanted else [str(key)]


def _may_be_meant(ignored: str) -> bool:
    """Whether a kind that plays no part may be a slip for one that does, or may hold one."""
    kind, _, api_version = ignored.partition(" of ")
    if api_version:
        return bool(near_misses(api_version.partition("/")[0], [RESOURCES[kind].group]))
    return kind == "Template" or bool(near_misses(kind, _EASILY_MISSPELT))
