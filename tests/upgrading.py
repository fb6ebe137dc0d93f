"""A cluster with the model of OLM, and ``opresolve upgrade`` against it."""

import json
import subprocess
import sys
from contextlib import ExitStack, suppress

import yaml

import resolver
import scenario
from olm_model import Olm, name_of
from scenario import OLM, catalog_source, flat, needs, obj, operator_group, package, provides

QUICK = {"soak": 0, "step_timeout": 40}
BLOBS = [
    *package("db", "1.0.0 1.1.0 1.2.0 1.3.0,range=<1.3.0", next="1.2.0 2.0.0 2.1.0"),
    *package("web", "1.0.0 1.1.0 2.0.0"),
    *package("lib", "1.0.0 2.0.0 2.1.0"),
    *package("queue", "1.0.0 1.1.0"),
    *package(
        "store", "1.0.0 1.1.0 2.0.0", props={v: [provides("Shelf")] for v in ("1.0.0", "1.1.0")}
    ),
    *package(
        "app",
        "1.0.0 2.0.0 3.0.0",
        props={
            "1.0.0": [needs("lib", "<2.0.0")],
            "2.0.0": [needs("lib", ">=2.0.0")],
            "3.0.0": [needs("lib", ">=2.0.0"), needs("queue", "<1.1.0")],
        },
    ),
]


class Site(ExitStack):
    def __init__(self, plane, folder):
        super().__init__()
        self.plane = plane
        self.folder = folder
        self.catalog = folder / "main.yaml"
        self.catalog.write_text(yaml.safe_dump_all(BLOBS))
        ready = {"connectionState": {"lastObservedState": "READY"}}
        plane.create(catalog_source("main") | {"status": ready})

    def namespace(self, name, approval, *bundles, is_global=False, blobs=BLOBS):
        """Each bundle is "package version"."""
        with suppress(AssertionError):  # no controller deletes a namespace of an earlier test
            self.plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        self.plane.create(
            operator_group(namespace=name, targetNamespaces=[] if is_global else [name])
        )
        for package_name, version in map(str.split, bundles):
            [blob] = (b for b in blobs if b["name"] == f"{package_name}.v{version}")
            options = {"namespace": name, "installPlanApproval": approval}
            sub, csv = scenario.installed(package_name, version, *blob["properties"][1:], **options)
            sub["status"] |= {"state": "AtLatestKnown", "currentCSV": name_of(csv)}
            self.plane.create(sub, csv)

    def extension(self, package_name, version, **wanted):
        with suppress(AssertionError):
            self.plane.create(scenario.cluster_catalog("main"))
        self.plane.create(
            one := scenario.extension(
                package_name, version, version=wanted.pop("range", None), **wanted
            )
        )
        return one

    def start(self, *objects, blobs=BLOBS):
        self.plane.create(*flat(objects))
        self.olm = self.enter_context(Olm(self.plane, blobs))
        return self.olm

    def cluster(self):
        kubeconfig, catalogs = self.plane.kubeconfig, {"main": self.catalog}
        return resolver.load_cluster(
            kubeconfig=kubeconfig, catalogs=catalogs, fetch=False, cache=False
        )

    def events(self, *packages, **options):
        return resolver.upgrade(self.cluster(), packages, **(QUICK | options))

    def upgrade(self, *packages, **options):
        return list(self.events(*packages, **options))

    def spawn(self, *arguments, kubeconfig=None, **streams):
        command = [
            sys.executable,
            "-m",
            "resolver",
            *map(str, arguments),
            "--cluster",
            "--no-fetch",
        ]
        command += [] if "-c" in arguments else ["-c", f"main={self.catalog}"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = self.plane.environment(kubeconfig)
        process = self.enter_context(
            subprocess.Popen(command, env=environment, text=True, **(pipes | streams))
        )
        self.callback(process.kill)
        return process

    def run(self, *arguments, **options):
        process = self.spawn(*arguments, **options)
        out, err = process.communicate(timeout=120)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def paste(self, text):
        done = subprocess.run(
            ["sh", "-c", text],
            env=self.plane.environment(),
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr

    def all(self, plural, namespace):
        return self.plane.request("GET", f"/apis/{OLM}/namespaces/{namespace}/{plural}")["items"]

    def csvs(self, namespace):
        every = self.all("clusterserviceversions", namespace)
        return sorted(
            name_of(o) for o in every if "olm.copiedFrom" not in o["metadata"].get("labels", {})
        )

    def versions(self):
        """A value that changes with any write to what an upgrade could write."""
        kinds = "subscriptions,clusterserviceversions,installplans.operators.coreos.com,clusterextensions"
        every = json.loads(self.plane.kubectl("get", kinds, "-A", "-o", "json"))["items"]
        return [one["metadata"]["resourceVersion"] for one in every], self.leases()

    def leases(self):
        return self.plane.request("GET", "/apis/coordination.k8s.io/v1/namespaces/default/leases")[
            "items"
        ]

    def let_olm_plan(self, namespace):
        """Have OLM make the plan that it prefers."""
        self.olm.resync()
        [plan] = self.all("installplans", namespace)
        return plan


def subscription(name, namespace):
    return obj(OLM, "Subscription", name, namespace)


def said(events, kind):
    return [event.message for event in events if event.type == kind]
