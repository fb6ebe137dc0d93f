"""A short notation for catalogs and cluster objects. It shares no code with the product."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

import resolver

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("OPRESOLVE_SHARED", ROOT.parent / "shared"))
NOW = datetime(2026, 1, 1, tzinfo=UTC)
EARLIER = "2025-06-01T00:00:00Z"
OLM = "operators.coreos.com/v1alpha1"
RUKPAK = "core.rukpak.io/v1alpha1"
ELEMENTAL = "elemental.cattle.io/v1beta1"

needs_shared = pytest.mark.skipif(
    not (SHARED / "run_cases.py").exists(),
    reason="needs the real catalogs, CRDs and cases; set OPRESOLVE_SHARED to their folder",
)


# Catalogs


def prop(kind, value):
    return {"type": f"olm.{kind}", "value": value}


def needs(package, versions):
    return prop("package.required", {"packageName": package, "versionRange": versions})


def provides(kind):
    return prop("gvk", {"group": "example.com", "version": "v1", "kind": kind})


def needs_api(kind):
    return provides(kind) | {"type": "olm.gvk.required"}


def package(name, *channels, every=(), props=None, deprecated=(), **named):
    """Blobs. Each channel is text such as "1.0.0 1.1.0 2.0.0<1.0.0,skips=1.1.0,range=<2.0.0".

    An entry replaces the one before it, or the one after "<" (none if nothing follows that).
    The first channel is "stable", and the default. ``every`` and ``props`` add properties.
    """
    listed = dict(zip(["stable"], channels, strict=False)) | named
    blobs = [{"schema": "olm.package", "name": name, "defaultChannel": next(iter(listed))}]
    versions = {}
    for channel, text in listed.items():
        entries, before = [], ""
        for word in text.split():
            head, *options = word.split(",")
            version, mark, replaced = head.partition("<")
            entry = {"name": f"{name}.v{version}"}
            if replaced := replaced if mark else before:
                entry["replaces"] = f"{name}.v{replaced}"
            for key, _, value in (option.partition("=") for option in options):
                if key == "skips":
                    entry.setdefault("skips", []).append(f"{name}.v{value}")
                else:
                    entry["skipRange"] = value.replace("_", " ")
            entries.append(entry)
            before = versions[version] = version
        blobs.append(
            {"schema": "olm.channel", "package": name, "name": channel, "entries": entries}
        )
    blobs += [bundle(name, v, *every, *(props or {}).get(v, ())) for v in versions]
    if deprecated:
        notes = [
            {"reference": {"schema": "olm.bundle", "name": f"{name}.v{v}"}, "message": "do not use"}
            for v in deprecated
        ]
        blobs.append({"schema": "olm.deprecations", "package": name, "entries": notes})
    return blobs


def bundle(name, version, *properties):
    return {
        "schema": "olm.bundle",
        "package": name,
        "name": f"{name}.v{version}",
        "image": image(name, version),
        "properties": [prop("package", {"packageName": name, "version": version}), *properties],
    }


def lifecycle(name, **versions):
    """Each version is named like ``v1_2``, and is text such as "2026-03-31 4.16 4.17".

    The date is the last day of support, and the rest are versions of OpenShift. Each is optional.
    """
    listed = []
    for key, text in versions.items():
        ends = [word for word in text.split() if "-" in word]
        minors = [word for word in text.split() if "-" not in word]
        phases = [{"name": "Full support", "startDate": "2020-01-01", "endDate": e} for e in ends]
        listed.append({"name": key[1:].replace("_", "."), "phases": phases})
        if minors:
            listed[-1]["platformCompatibility"] = [{"name": "openshift", "versions": minors}]
    schema = "io.openshift.operators.lifecycles.v1alpha1"
    return [{"schema": schema, "package": name, "versions": listed}]


def image(name, version):
    return f"example.com/{name}:{version.replace('+', '_')}"


def catalog(*packages, name="main"):
    return resolver.load_catalog([blob for blobs in packages for blob in blobs], name=name)


# Objects


def obj(api_version, kind, name, namespace=None, spec=None, status=None, **metadata):
    metadata = {"name": name, "generation": 1, **metadata}
    if namespace:
        metadata["namespace"] = namespace
    found = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec or {}}
    return found | ({"status": status} if status is not None else {})


def condition(kind, status, reason="Reason", message="", **more):
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "lastTransitionTime": EARLIER,
        **more,
    }


def subscription(
    package, at=None, *, name=None, namespace="operators", pin=None, force=False, **spec
):
    spec = {"name": package, "source": "main", "sourceNamespace": "olm", "channel": "stable"} | spec
    notes = {"opresolve/version": pin, "opresolve/force": "true" if force else None}
    status = {"installedCSV": f"{package}.v{at}", "lastUpdated": EARLIER} if at else None
    return obj(
        OLM,
        "Subscription",
        name or package,
        namespace,
        _given(spec),
        status,
        annotations=_given(notes),
    )


def csv(
    package,
    version,
    *properties,
    phase="Succeeded",
    message="",
    namespace="operators",
    replaces=None,
    owns=(),
):
    notes = {
        "operatorframework.io/properties": json.dumps(
            {"properties": bundle(package, version, *properties)["properties"]}
        )
    }
    spec = {"version": version, "displayName": package, "install": {"strategy": "deployment"}}
    if replaces:
        spec["replaces"] = f"{package}.v{replaces}"
    if owns:
        spec["customresourcedefinitions"] = {
            "owned": [{"name": n, "kind": "Widget", "version": "v1"} for n in owns]
        }
    status = {"phase": phase, "message": message}
    return obj(
        OLM,
        "ClusterServiceVersion",
        f"{package}.v{version}",
        namespace,
        spec,
        status,
        annotations=notes,
    )


def installed(package, version, *properties, phase="Succeeded", message="", **options):
    """A Subscription and its CSV."""
    namespace = options.get("namespace", "operators")
    return [
        subscription(package, version, **options),
        csv(package, version, *properties, phase=phase, message=message, namespace=namespace),
    ]


def catalog_source(name, namespace="olm", priority=0):
    return obj(OLM, "CatalogSource", name, namespace, {"sourceType": "grpc", "priority": priority})


def operator_group(name="default", namespace="operators", **spec):
    return obj("operators.coreos.com/v1", "OperatorGroup", name, namespace, spec)


def migrating(name, namespace="operators", status="False", message="moving shards"):
    said = condition("Upgradeable", status, "Migrating", message)
    seen = {"conditions": [said | {"observedGeneration": 1}]}
    return obj(
        "operators.coreos.com/v2",
        "OperatorCondition",
        name,
        namespace,
        {"conditions": [said]},
        seen,
    )


def extension(package, at=None, *, name=None, conditions=(), **wanted):
    source = {"sourceType": "Catalog", "catalog": _given({"packageName": package, **wanted})}
    spec = {"namespace": "operators", "serviceAccount": {"name": "installer"}, "source": source}
    status = {
        "install": {"bundle": {"name": f"{package}.v{at}", "version": at}},
        "conditions": list(conditions),
    }
    return obj(
        "olm.operatorframework.io/v1",
        "ClusterExtension",
        name or package,
        None,
        spec,
        status if at else None,
    )


def cluster_catalog(name, priority=0, labels=None, status=None, **spec):
    spec = {
        "source": {"type": "Image", "image": {"ref": f"127.0.0.1:1/{name}:latest"}},
        "priority": priority,
        **spec,
    }
    return obj(
        "olm.operatorframework.io/v1",
        "ClusterCatalog",
        name,
        None,
        spec,
        status,
        labels=labels or {},
    )


def operator(package, name=None, **spec):
    return obj(
        "operators.operatorframework.io/v1alpha1",
        "Operator",
        name or package,
        None,
        _given({"packageName": package, **spec}),
    )


UP = (condition("Installed", "True", "InstallationSucceeded"),)


def deployed(package, version, conditions=UP, name=None):
    """The BundleDeployment of an Operator."""
    plain = {"provisionerClassName": "core-rukpak-io-plain"}
    source = {"type": "image", "image": {"ref": image(package, version)}}
    spec = plain | {"template": {"spec": plain | {"source": source}}}
    status = {"observedGeneration": 1, "conditions": list(conditions)}
    return obj(RUKPAK, "BundleDeployment", name or package, None, spec, status)


def selecting(name, active=None, selector=None, conditions=UP, **metadata):
    spec = {
        "provisionerClassName": "core-rukpak-io-plain",
        "selector": {"matchLabels": {"app": name}} if selector is None else selector,
    }
    status = {"observedGeneration": 1, "activeBundle": active, "conditions": list(conditions)}
    return obj(RUKPAK, "BundleDeployment", name, None, spec, status if active else None, **metadata)


def rukpak_bundle(name, app, ref=None, version=None, replaces=None, phase="Unpacked", day=1):
    spec = {
        "provisionerClassName": "core-rukpak-io-plain",
        "source": {"type": "image", "image": {"ref": ref or f"example.com/loose:{name}"}},
    }
    notes = _given({"opresolve/version": version, "opresolve/replaces": replaces})
    created = f"2025-03-{day:02}T00:00:00Z"
    return obj(
        RUKPAK,
        "Bundle",
        name,
        None,
        spec,
        {"phase": phase},
        labels={"app": app},
        annotations=notes,
        creationTimestamp=created,
    )


def workload(owner, progress="NewReplicaSetAvailable", available=True, **counts):
    status = {
        "observedGeneration": 1,
        "replicas": 1,
        "updatedReplicas": 1,
        "availableReplicas": int(available),
        **counts,
    }
    status["conditions"] = [
        condition("Available", str(available), message="no pod is ready" * (not available)),
        condition("Progressing", str(progress != "ProgressDeadlineExceeded"), progress),
    ]
    owners = [
        {
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "name": owner["metadata"]["name"],
            "uid": "1",
        }
    ]
    return obj(
        "apps/v1",
        "Deployment",
        "manager",
        "operators",
        {"replicas": 1},
        status,
        ownerReferences=owners,
    )


def os_image(**spec):
    return obj(ELEMENTAL, "ManagedOSImage", "rollout", "operators", spec)


def machine(name, current, **labels):
    notes = _given({"elemental.cattle.io/os.image": current})
    return obj(ELEMENTAL, "MachineInventory", name, "operators", annotations=notes, labels=labels)


def _given(values):
    return {key: value for key, value in values.items() if value is not None}


# Asking, and playing the API server


def flat(objects):
    return [one for item in objects for one in (item if isinstance(item, list) else [item])]


def resolve(catalogs, *objects, **options):
    catalogs = catalogs if isinstance(catalogs, list) else [catalogs]
    return resolver.resolve(catalogs, flat(objects), now=NOW, **options)


def outcome(result):
    """Each selection as "bundle action", or "bundle reason" if it stays."""
    return [f"{s.bundle} {s.reason or s.action}" for s in result.selections]


def merge(target, patch):
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    return {
        k: v
        for k, v in (merged | {k: merge(merged.get(k), v) for k, v in patch.items()}).items()
        if v is not None
    }


def apply(objects, edits):
    store = {
        (o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]): o for o in flat(objects)
    }
    for edit in edits:
        key = (edit.kind, edit.namespace, edit.name)
        assert (key in store) != (edit.op == "create")
        if edit.op == "delete":
            del store[key]
        else:
            store[key] = merge(store.get(key), edit.patch)
    return list(store.values())
