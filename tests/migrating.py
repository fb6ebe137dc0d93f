"""Bundles with their manifests, and operators as OLM v0 runs them. It shares no code with the product."""

import base64
import json

from repositories import NOTE, write
from running import install_modes, run_by_olm
from scenario import OLM, catalog_source, csv, flat, merge, obj, operator_group, prop, provides

EVERY_MODE = ("OwnNamespace", "SingleNamespace", "AllNamespaces")
SIZE = {"size": {"type": "integer"}}
INDEX = "example.com/index:v1"


def version(name="v1", fields=SIZE, served=True, storage=True, **spec):
    root = {
        "type": "object",
        "properties": {"spec": {"type": "object", "properties": fields, **spec}},
    }
    return {"name": name, "served": served, "storage": storage, "schema": {"openAPIV3Schema": root}}


def definition(kind="Widget", *versions, scope="Namespaced", **more):
    plural = f"{kind.lower()}s"
    spec = {"group": "example.com", "names": {"kind": kind, "plural": plural}, "scope": scope}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"},
        "spec": spec | {"versions": list(versions) or [version()], **more},
    }


STRICTER = definition("Widget", version(required=["size"]))
"""The usual CRD, after a change that OLM v1 refuses."""


def webhook(name="v.example.com", kind="ValidatingAdmissionWebhook", to="app", **more):
    rules = [{"apiGroups": ["example.com"], "resources": ["widgets"]}]
    usual = {"admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": rules}
    return {"type": kind, "generateName": name, "deploymentName": to} | usual | more


def deployment_spec(name):
    pod = {"containers": [{"name": "manager", "image": f"example.com/{name}:latest"}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    return {"selector": {"matchLabels": {"app": name}}, "template": template}


def manifests(package, at, *objects, modes=EVERY_MODE, groups=("example.com",), **spec):
    """A bundle's CSV, which owns the CRDs among the other objects, and those."""
    owned = [
        {"name": one["metadata"]["name"], "kind": one["spec"]["names"]["kind"], "version": "v1"}
        for one in objects
        if one["kind"] == "CustomResourceDefinition"
    ]
    rules = [{"apiGroups": list(groups), "resources": ["*"], "verbs": ["*"]}]
    strategy = {
        "deployments": [{"name": package, "spec": deployment_spec(package)}],
        "permissions": [{"serviceAccountName": package, "rules": rules}],
    }
    usual = {
        "displayName": package,
        "version": at,
        "installModes": install_modes(*modes),
        "install": {"strategy": "deployment", "spec": strategy},
        "customresourcedefinitions": {"owned": owned},
    }
    identity = {"apiVersion": OLM, "kind": "ClusterServiceVersion"}
    return [identity | {"metadata": {"name": f"{package}.v{at}"}, "spec": usual | spec}, *objects]


def described(objects):
    """The properties that a catalog has of these manifests."""
    shown = {k: v for k, v in objects[0]["spec"].items() if k in ("installModes", "minKubeVersion")}
    apis = [
        merge(provides(one["spec"]["names"]["kind"]), {"value": {"version": served["name"]}})
        for one in objects
        if one["kind"] == "CustomResourceDefinition"
        for served in one["spec"]["versions"]
    ]
    return [prop("csv.metadata", shown), *apis]


def inline(objects):
    """With the manifests themselves, as catalogs up to OpenShift 4.16 have them."""
    encoded = (base64.b64encode(json.dumps(one).encode()).decode() for one in objects)
    return [*described(objects), *(prop("bundle.object", {"data": data}) for data in encoded)]


def directory(folder, objects, channels="stable"):
    package = objects[0]["metadata"]["name"].partition(".")[0]
    for one in objects:
        write(folder / "manifests" / f"{one['metadata']['name']}.{one['kind'].lower()}.yaml", one)
    notes = {f"{NOTE}package.v1": package, f"{NOTE}channels.v1": channels}
    write(folder / "metadata" / "annotations.yaml", {"annotations": notes})
    return folder


def under_v0(objects, *properties, namespace="operators", **options):
    """The Subscription and the CSV of an installed bundle."""
    package, _, at = objects[0]["metadata"]["name"].partition(".v")
    live = csv(package, at, *described(objects)[1:], *properties, namespace=namespace)
    subscription = run_by_olm(package, at, namespace=namespace, **options)
    return [subscription, merge(live, {"spec": objects[0]["spec"]})]


def source(name="main", namespace="olm", **spec):
    return merge(catalog_source(name, namespace), {"spec": {"image": INDEX, **spec}})


def surroundings(**group):
    return flat([source(), operator_group(**group)])


def other(kind, name, api_version="v1"):
    return {k: v for k, v in obj(api_version, kind, name).items() if k != "spec"}
