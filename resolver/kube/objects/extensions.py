"""The fields of a ClusterExtension that say how to install, and what OLM v1 writes on one."""

from __future__ import annotations

from resolver.kube.objects import objects
from resolver.kube.objects.objects import ANNOTATIONS, CONDITIONS, GENERATION, KubeObject
from variables.model.holds import Condition

NAMESPACE = objects.text("spec", "namespace")
REVISIONS = objects.mappings("status", "activeRevisions")
"""Only the Boxcutter runtime has revisions."""

CRD_CHECK = objects.text("spec", "install", "preflight", "crdUpgradeSafety", "enforcement")
WATCHED = objects.text("spec", "config", "inline", "watchNamespace")
WATCHED_BY_ANNOTATION = objects.text(*ANNOTATIONS, "olm.operatorframework.io/watch-namespace")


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


def watched_namespace(obj: KubeObject) -> str:
    """Empty for all. Another works only with the feature gate SingleOwnNamespaceInstallSupport."""
    return WATCHED.or_default(obj.data) or WATCHED_BY_ANNOTATION.or_default(obj.data)
