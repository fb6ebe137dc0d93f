"""What ACM fills in for an OperatorPolicy, and what it declines to create."""

from __future__ import annotations

from collections.abc import Mapping

from resolver.api.inputs.applying.lint import about
from resolver.api.inputs.applying.sources import Manifest, ManifestSet
from resolver.common.warnings import CodedWarning
from resolver.kube.kinds.context import Context
from resolver.kube.objects import edits
from resolver.kube.objects.management import (
    HAS_DEFAULTS,
    NO_NAMESPACE,
    WRITTEN_IN,
    operator_policy_of,
)
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import OPERATOR_GROUP
from resolver.kube.objects.subscriptions import CHANNEL, PACKAGE, SOURCE, SUBSCRIPTION
from resolver.readers.catalogs.partial import PartialCatalog
from variables.model.catalog import Package
from variables.model.refs import Ref


def completed(
    files: ManifestSet, context: Context, live: Mapping[Ref, KubeObject]
) -> tuple[list[Manifest], list[CodedWarning]]:
    """The manifests as ACM would write them, and the warnings that still hold."""
    own = [one for one in files.manifests if HAS_DEFAULTS.or_default(one.data)]
    found = [one for one in files.manifests if not HAS_DEFAULTS.or_default(one.data)]
    groups = [one for one in own if one.ref.kind == OPERATOR_GROUP.kind]
    warnings = list(files.warnings)
    for given in (one for one in own if one.ref.kind == SUBSCRIPTION.kind):
        policy, home = WRITTEN_IN.or_default(given.data), _namespace(given, context, live)
        if home:
            warnings = [w for w in warnings if (w.code, w.objects) != ("acm-policy", (given.ref,))]
        wanted = _with_channel(_in(given, home), context, live)
        group = next(
            (_in(g, home) for g in groups if WRITTEN_IN.or_default(g.data) == policy), None
        )
        others = [
            ref.name
            for ref in (*live, *(one.ref for one in found))
            if (ref.kind, ref.namespace) == (OPERATOR_GROUP.kind, wanted.ref.namespace)
        ]
        if not group or not others or group.ref.name in others:
            found += [wanted, *filter(None, [group])]
            continue
        text = (
            f"Namespace {group.ref.namespace} has the OperatorGroup {others[0]}, so ACM will not "
            f"create {group.ref.name} for {policy}"
        )
        if wanted.ref in live:
            found.append(wanted)
            warnings.append(about(group, "no-effect", f"{text}."))
        else:
            warnings.append(about(group, "acm-invalid", f"{text}, nor its Subscription."))
    return found, warnings


def _namespace(manifest: Manifest, context: Context, live: Mapping[Ref, KubeObject]) -> str:
    """Where the policy names none: that of its Subscription, or the one that the head suggests."""
    if not NO_NAMESPACE.or_default(manifest.data):
        return ""
    namesakes = (o for r, o in live.items() if r == manifest.ref._replace(namespace=r.namespace))
    if adopted := next((obj for obj in namesakes if operator_policy_of(obj.data)), None):
        return adopted.ref.namespace
    package = _package(manifest, context, live)
    name = CHANNEL.or_default(manifest.data)
    channel = package.channels.get(name or package.default_channel) if package else None
    return channel.chain[0].bundle.suggested_namespace if channel and channel.chain else ""


def _in(manifest: Manifest, namespace: str) -> Manifest:
    if not namespace:
        return manifest
    data = edits.merge(manifest.data, {"metadata": {"namespace": namespace}})
    return manifest._replace(ref=manifest.ref._replace(namespace=namespace), data=data)


def _with_channel(manifest: Manifest, context: Context, live: Mapping[Ref, KubeObject]) -> Manifest:
    """Without a channel the policy means the default one, whichever the Subscription has."""
    package = None if CHANNEL.or_default(manifest.data) else _package(manifest, context, live)
    if not (package and package.default_channel):
        return manifest
    return manifest._replace(
        data=edits.merge(manifest.data, CHANNEL.patch(package.default_channel))
    )


def _package(
    manifest: Manifest, context: Context, live: Mapping[Ref, KubeObject]
) -> Package | None:
    name, present = PACKAGE.or_default(manifest.data), live.get(manifest.ref)
    source = SOURCE.or_default(manifest.data) or SOURCE.or_default(present and present.data)
    for catalog, _ in context.catalogs.visible(manifest.ref.namespace):
        if name in catalog.packages and (context.catalogs.is_lone or source in ("", catalog.name)):
            whole = catalog.completed([name]) if isinstance(catalog, PartialCatalog) else catalog
            return whole.packages[name]
    return None
