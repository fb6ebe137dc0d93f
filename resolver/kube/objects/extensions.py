"""What OLM v1 writes on a ClusterExtension, and the bundles that it refuses to install."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from resolver.common import phrases
from resolver.common.phrases import join_names
from resolver.kube.objects import objects
from resolver.kube.objects.objects import ANNOTATIONS, CONDITIONS, GENERATION, KubeObject
from variables.model.bundles import Bundle
from variables.model.holds import Condition
from variables.model.requests import Request
from variables.model.requirements import NeedsLabel

NAMESPACE = objects.text("spec", "namespace")
REVISIONS = objects.mappings("status", "activeRevisions")
"""Only the Boxcutter runtime has revisions."""

_WATCHED = (
    objects.text("spec", "config", "inline", "watchNamespace"),
    objects.text(*ANNOTATIONS, "olm.operatorframework.io/watch-namespace"),
)


def is_about_earlier_spec(obj: KubeObject, condition: Condition) -> bool:
    seen = condition.generation
    return isinstance(seen, int) and 0 < seen < GENERATION.or_default(obj.data)


def progressing(obj: KubeObject) -> Condition | None:
    return CONDITIONS.or_default(obj.data).get("Progressing")


def progress_of(obj: KubeObject) -> Condition:
    """The condition Progressing. An empty one if OLM has not reported on the present spec."""
    said = progressing(obj)
    return said if said and not is_about_earlier_spec(obj, said) else Condition()


def is_rolling_out(obj: KubeObject) -> bool:
    """With one revision, Retrying may only be a resolution that has failed."""
    reason = (progressing(obj) or Condition()).reason
    has_two = len(REVISIONS.or_default(obj.data)) > 1
    return reason == "RollingOut" or (reason == "Retrying" and has_two)


def watches_one_namespace(obj: KubeObject) -> bool:
    """That works only with the feature gate SingleOwnNamespaceInstallSupport."""
    return any(field.or_default(obj.data) for field in _WATCHED)


def can_watch_one_namespace(bundle: Bundle) -> bool:
    return not {"OwnNamespace", "SingleNamespace"}.isdisjoint(bundle.install_modes or ())


class Refusal(NamedTuple):
    kind: Literal["dependency", "install-mode", "api-service"]
    why: str


def refusals_of(bundle: Bundle) -> Iterator[Refusal]:
    """Why OLM v1 refuses the bundle by default, as far as a catalog shows."""
    if needs := [one for one in bundle.requirements if not isinstance(one, NeedsLabel)]:
        what = join_names(map(phrases.needs, needs), most=3)
        why = f"it needs {what}, and OLM v1 supports no dependency, even one that is met"
        yield Refusal("dependency", why)
    if (modes := bundle.install_modes) is not None and "AllNamespaces" not in modes:
        supported = join_names(modes) or "no install mode"
        yield Refusal("install-mode", f"it supports {supported}, and OLM v1 needs AllNamespaces")
    if bundle.api_services:
        apis = join_names(map(str, bundle.api_services), most=3)
        yield Refusal("api-service", f"it owns the APIService {apis}, and OLM v1 supports none")


def refusals_for(obj: KubeObject, request: Request, bundle: Bundle) -> list[Refusal]:
    """The refusals, less those that this cluster's OLM does not make, to judge by the object."""
    installed, accepted = request.installed.bundle if request.installed else None, set[str]()
    if installed and progress_of(obj).reason == "Succeeded":
        accepted.update(one.kind for one in refusals_of(installed))
    if installed and installed.rank == bundle.rank:  # only dependencies are checked on every run
        accepted.update(("install-mode", "api-service"))
    if watches_one_namespace(obj) and can_watch_one_namespace(bundle):
        accepted.add("install-mode")
    return [one for one in refusals_of(bundle) if one.kind not in accepted]
