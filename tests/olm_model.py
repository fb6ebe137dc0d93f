"""A small OLM, v0 and v1, that runs against a real API server. It shares no code with the product.

It has the habits of the real one that an upgrade has to survive:

- It resolves a namespace only when a Subscription changes, never when a guard does, and from a
  cache that lags. It skips that while every Subscription waits for a plan.
- It takes the hop nearest the head, with those of all neighbours, in one plan. One Manual
  Subscription makes that plan wait, and a plan that waits is never revised.
- A plan has no status at first, and approving it then makes a second plan.
- A Subscription's status lags, and a ResolutionFailed from a hand-over stays. One whose plan is
  deleted before it says InstallPlanPending waits for that plan for good.
- A CSV succeeds while its Deployment still has old replicas, and even if its plan has failed.
- A CSV that no Subscription names binds until it is gone, and a global OperatorGroup copies it.
- OLM v1 takes hop after hop within its range, whatever the health.
"""

import http.client
import itertools
import json
import operator
import re
import ssl
import threading
from collections import defaultdict
from datetime import UTC, datetime

from scenario import OLM, merge

PATHS = {
    "Subscription": f"/apis/{OLM}/%ssubscriptions",
    "ClusterServiceVersion": f"/apis/{OLM}/%sclusterserviceversions",
    "InstallPlan": f"/apis/{OLM}/%sinstallplans",
    "OperatorGroup": "/apis/operators.coreos.com/v1/%soperatorgroups",
    "OperatorCondition": "/apis/operators.coreos.com/v2/%soperatorconditions",
    "Deployment": "/apis/apps/v1/%sdeployments",
    "ClusterExtension": "/apis/olm.operatorframework.io/v1/%sclusterextensions",
}
SUB, CSV, PLAN, GROUP, CONDITION, DEPLOYMENT, EXTENSION = PATHS
PROPERTIES, FINALIZER = "operatorframework.io/properties", "operators.coreos.com/csv-cleanup"
TICK = 0.03
LAG = 2
"""In ticks: of a status, of the cache, and of each stage of a rollout."""

COMPARISONS = {"": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt}
COMPARISONS[">="] = operator.ge


def key(version):
    return tuple(map(int, version.split(".")))


def is_in(version, text):
    terms = re.findall(r"([<>]?=?)([\d.]+)", text or "")
    return all(COMPARISONS[sign](key(version), key(bound)) for sign, bound in terms)


def split(name):
    return tuple(name.split(".v"))


def needs_of(properties):
    return [tuple(p["value"].values()) for p in properties if p["type"] == "olm.package.required"]


def name_of(obj):
    return obj["metadata"]["name"]


def status_of(obj, field):
    return obj.get("status", {}).get(field)


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind, status, reason, message="", **more):
    said = {"type": kind, "status": status, "reason": reason, "message": message}
    return said | {"lastTransitionTime": now(), **more}


def pending_of(sub):
    return [c for c in status_of(sub, "conditions") or () if c["type"] == "InstallPlanPending"]


class Olm:
    def __init__(self, plane, blobs, only=""):
        """With ``only``, it runs just OLM v0 in that namespace."""
        self.history = defaultdict(list)
        """By namespace or extension: the bundles of each step that was carried out."""
        self.faults = []
        """What a careful upgrade never causes."""
        self.most_at_once = 0
        self.crashing, self.hanging, self.failing_plans = set(), set(), set()
        """The bundles whose pods crash after a while, never start, or whose plans fail."""
        self._plane = plane
        self._only = only
        self._bundles = {b["name"]: b for b in blobs if b["schema"] == "olm.bundle"}
        channels = (b for b in blobs if b["schema"] == "olm.channel")
        self._channels = {(c["package"], c["name"]): c["entries"][::-1] for c in channels}
        self._tick, self._since, self._seen, self._cache = 0, {}, {}, []
        self._due, self._error = set(), None
        self._stop, self._ticked = threading.Event(), threading.Condition()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        trust = ssl.create_default_context(cafile=self._plane.folder / "certs" / "apiserver.crt")
        self._server = http.client.HTTPSConnection("127.0.0.1", self._plane.port, context=trust)
        self._read()
        self._note_changes()
        self._due.clear()  # as just after a resolution that its next resync has yet to repeat
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self._server.close()
        if self._error:
            raise self._error

    def wait(self, ticks=8 * LAG):
        end = self._tick + ticks
        with self._ticked:
            assert self._ticked.wait_for(lambda: self._tick >= end or self._error, 60)

    def resync(self):
        """Resolve every namespace, as OLM does now and then, and let that take its course."""
        self.wait(LAG + 2)
        self._due.update(sub["metadata"]["namespace"] for sub in self._all[SUB])
        self.wait()

    def _run(self):
        try:
            while not self._stop.wait(TICK):
                self._read()
                self._note_changes()
                busy = 0
                for namespace in sorted({o["metadata"]["namespace"] for o in self._all[SUB]}):
                    self._namespace(namespace)
                    busy += self._is_unfinished(namespace)
                self.most_at_once = max(self.most_at_once, busy)
                for obj in self._all[CSV]:
                    self._csv(obj)
                for obj in self._all[EXTENSION]:
                    self._extension(obj)
                for obj in self._all[DEPLOYMENT]:
                    self._rollout(obj)
                with self._ticked:
                    self._tick += 1
                    self._ticked.notify_all()
        except Exception as error:
            self._error = error

    # The API server

    def _call(self, method, kind, namespace="", rest="", body=None):
        path = PATHS[kind] % (f"namespaces/{namespace}/" if namespace else "") + rest
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._plane.token}", "Content-Type": content}
        self._server.request(method, path, body and json.dumps(body), headers)
        response = self._server.getresponse()
        data = response.read()
        assert response.status < 300 or response.status in (404, 409), data
        return json.loads(data) if data.startswith(b"{") else {}

    def _read(self):
        found = {kind: self._call("GET", kind, self._only).get("items", ()) for kind in PATHS}
        self._all = {kind: [o | {"kind": kind} for o in some] for kind, some in found.items()}
        self._cache = [*self._cache[-1:], self._all[CSV]]

    def _in(self, kind, namespace, among=None):
        own = (o for o in among or self._all[kind] if o["metadata"].get("namespace") == namespace)
        return {
            name_of(o): o for o in own if "olm.copiedFrom" not in o["metadata"].get("labels", {})
        }

    def _create(self, kind, namespace, name, spec, **metadata):
        version = PATHS[kind].removeprefix("/apis/").partition("/%s")[0]
        obj = {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}}
        return self._call("POST", kind, namespace, body=obj | {"spec": spec})

    def _patch(self, obj, patch):
        if merge(obj, patch) != obj:
            rest = f"/{name_of(obj)}{'/status' * ('status' in patch)}"
            self._call("PATCH", obj["kind"], obj["metadata"].get("namespace"), rest, patch)
            obj.update(merge(obj, patch))

    def _status(self, obj, **status):
        if merge(obj.get("status"), status) != obj.get("status"):
            stamp = {SUB: {"lastUpdated": now()}, CSV: {"lastTransitionTime": now()}}
            self._patch(obj, {"status": status | stamp.get(obj["kind"], {})})

    def _delete(self, obj):
        self._call("DELETE", obj["kind"], obj["metadata"]["namespace"], f"/{name_of(obj)}")

    def _age(self, obj, *state):
        return self._tick - self._since.setdefault((obj["metadata"]["uid"], *state), self._tick)

    # OLM v0

    def _note_changes(self):
        for sub in self._all[SUB]:
            state = sub["spec"], sub["metadata"].get("annotations")
            if self._seen.get(sub["metadata"]["uid"]) != state:
                self._seen[sub["metadata"]["uid"]] = state
                self._due.add(sub["metadata"]["namespace"])

    def _namespace(self, namespace):
        subs, csvs, plans = (self._in(kind, namespace) for kind in (SUB, CSV, PLAN))
        for plan in plans.values():
            self._plan(plan, subs, csvs)
        for sub in subs.values():
            current = status_of(sub, "currentCSV") or sub["spec"].get("startingCSV")
            named = (status_of(sub, "installPlanRef") or {}).get("name")
            if current in csvs and self._age(csvs[current]) > 3 * LAG:
                others = [c for c in status_of(sub, "conditions") or () if c not in pending_of(sub)]
                names = {"installedCSV": current, "currentCSV": current}
                self._status(sub, state="AtLatestKnown", conditions=others or None, **names)
            elif status_of(sub, "state") != "UpgradePending":
                continue
            elif named in plans and self._age(plans[named]) > 3 * LAG and not pending_of(sub):
                self._status(sub, conditions=[condition("InstallPlanPending", "True", "Waiting")])
            elif named not in plans and pending_of(sub):
                self._status(sub, state=None, currentCSV=None, installPlanRef=None, conditions=None)
                self._due.add(namespace)
        is_pending = [status_of(sub, "state") == "UpgradePending" for sub in subs.values()]
        if namespace in self._due:
            self._due.discard(namespace)
            if not all(is_pending):
                self._resolve(namespace, subs, plans)

    def _resolve(self, namespace, subs, plans):
        csvs = self._in(CSV, namespace, self._cache[0])
        chosen = self._choose(list(subs.values()), csvs)
        if chosen is None:
            text = (
                f"constraints not satisfiable: clusterserviceversion {min(csvs, default='')} exists"
            )
            failed = [condition("ResolutionFailed", "True", "ConstraintsNotSatisfiable", text)]
            for sub in subs.values():
                self._status(sub, conditions=pending_of(sub) + failed)
            return
        new = {split(name)[0]: name for name in chosen if name not in csvs}
        updated = [
            sub
            for sub in subs.values()
            if new.get(sub["spec"]["name"]) not in (None, status_of(sub, "currentCSV"))
        ]
        for sub in subs.values():
            self._status(sub, conditions=pending_of(sub) or None, catalogHealth=[])
        if updated:
            is_manual = any(s["spec"].get("installPlanApproval") == "Manual" for s in subs.values())
            name, generation = self._new_plan(namespace, plans, [*new.values()][::-1], is_manual)
        for sub in updated:
            self._status(
                sub,
                state="UpgradePending",
                currentCSV=new[sub["spec"]["name"]],
                installPlanRef={"name": name},
                installPlanGeneration=generation,
            )

    def _new_plan(self, namespace, plans, bundles, is_manual):
        generation = 1 + max((plan["spec"]["generation"] for plan in plans.values()), default=0)
        spec = {"clusterServiceVersionNames": bundles, "generation": generation}
        spec |= {"approval": "Manual" if is_manual else "Automatic", "approved": not is_manual}
        name = f"install-{generation}-{self._tick}"
        self._create(PLAN, namespace, name, spec)
        return name, generation

    def _choose(self, subs, csvs):
        """The first combination, each nearest its head, in which every need is met."""
        if any(csv["spec"].get("replaces") in csvs for csv in csvs.values()):
            return None
        own = [status_of(sub, "installedCSV") for sub in subs]
        orphans = [csv for name, csv in csvs.items() if name not in own]
        if any(name_of(csv) in self._bundles for csv in orphans):  # until the status catches up
            return None
        notes = (json.loads(csv["metadata"]["annotations"][PROPERTIES]) for csv in orphans)
        fixed = [need for note in notes for need in needs_of(note["properties"])]
        options = [
            self._candidates(
                sub["spec"]["name"], [sub["spec"]["channel"]], name if name in csvs else None
            )
            for sub, name in zip(subs, own, strict=True)
        ]
        for names in itertools.product(*options):
            chosen = dict(map(split, names))
            needs = [
                *fixed,
                *(n for one in names for n in needs_of(self._bundles[one]["properties"])),
            ]
            for package in {package for package, _ in needs} - chosen.keys():
                versions = (split(one)[1] for one in self._candidates(package, ["stable"], None))
                fitting = (
                    v for v in versions if all(is_in(v, r) for p, r in needs if p == package)
                )
                chosen[package] = next(fitting, None)
            if all(chosen[package] and is_in(chosen[package], text) for package, text in needs):
                return [f"{package}.v{version}" for package, version in chosen.items()]
        return None

    def _candidates(self, package, channels, installed):
        entries = [entry for name in channels for entry in self._channels[package, name]]
        if installed is None:
            return [entry["name"] for entry in entries]
        onward = (
            entry["name"]
            for entry in entries
            if entry.get("replaces") == installed
            or ("skipRange" in entry and is_in(split(installed)[1], entry["skipRange"]))
        )
        return [*onward, installed]

    def _plan(self, plan, subs, csvs):
        namespace, spec, phase = (
            plan["metadata"]["namespace"],
            plan["spec"],
            status_of(plan, "phase"),
        )
        bundles = sorted(spec["clusterServiceVersionNames"])
        if not phase and self._age(plan) >= LAG:
            if spec["approved"] and spec["approval"] == "Manual":
                self.faults.append(f"{name_of(plan)} was approved before it asked")
                self._new_plan(namespace, self._in(PLAN, namespace), bundles, is_manual=True)
            phase = "Installing" if spec["approved"] else "RequiresApproval"
            self._status(plan, phase=phase, catalogSources=["main"])
        elif phase == "RequiresApproval" and spec["approved"]:
            self._status(plan, phase="Installing")
        elif phase == "Installing" and not set(bundles) <= csvs.keys():
            if self._is_unfinished(namespace):
                self.faults.append(f"{bundles} began before the hop before it was finished")
            self.history[namespace].append(bundles)
            for name in bundles:
                self._install(plan, name, subs, csvs)
        elif phase == "Installing" and self._age(plan, phase) > 5 * LAG:
            if self.failing_plans & set(bundles):
                failed = condition(
                    "Installed", "False", "InstallComponentFailed", "a Role is refused"
                )
                self._status(plan, phase="Failed", conditions=[failed])
            else:
                self._status(plan, phase="Complete")

    def _install(self, plan, name, subs, csvs):
        namespace, (package, version) = plan["metadata"]["namespace"], split(name)
        old = next((other for other in csvs if split(other)[0] == package), None)
        spec = {"version": version, "displayName": name, "install": {"strategy": "deployment"}}
        notes = {PROPERTIES: json.dumps({"properties": self._bundles[name]["properties"]})}
        self._create(CSV, namespace, name, spec | {"replaces": old}, annotations=notes)
        if all(sub["spec"]["name"] != package for sub in subs.values()):
            spec = {"name": package, "channel": "stable", "startingCSV": name}
            spec |= {"source": "main", "sourceNamespace": "olm", "installPlanApproval": "Automatic"}
            notes = {"olm.generated-by": name_of(plan)}
            self._create(SUB, namespace, f"{package}-stable-main-olm", spec, annotations=notes)

    def _is_unfinished(self, namespace):
        csvs = (csv for name, csv in self._in(CSV, namespace).items() if name in self._bundles)
        rollouts = self._in(DEPLOYMENT, namespace).values()
        return any(status_of(csv, "phase") != "Succeeded" for csv in csvs) or not all(
            map(self._is_rolled_out, rollouts)
        )

    def _csv(self, csv):
        name, metadata = name_of(csv), csv["metadata"]
        namespace, home = metadata["namespace"], metadata.get("labels", {}).get("olm.copiedFrom")
        if home:
            if name not in self._in(CSV, home):
                self._delete(csv)
        elif metadata.get("deletionTimestamp"):
            if self._age(csv, "deleted") > LAG:
                self._patch(csv, {"metadata": {"finalizers": None}})
        elif name in self._bundles:
            self._hand_over(csv, self._in(CSV, namespace).get(csv["spec"].get("replaces")))
        elif self._age(csv) >= LAG:
            self._patch(csv, {"metadata": {"finalizers": [FINALIZER]}})
            self._status(csv, phase="Succeeded")
            self._copy(csv)

    def _copy(self, csv):
        home, others = csv["metadata"]["namespace"], set()
        if any(
            not group["spec"].get("targetNamespaces") for group in self._in(GROUP, home).values()
        ):
            others = {group["metadata"]["namespace"] for group in self._all[GROUP]} - {home}
        labels = csv["metadata"].get("labels", {}) | {"olm.copiedFrom": home}
        for other in others if self._age(csv, "copied") == 0 else ():
            notes = csv["metadata"]["annotations"]
            self._create(CSV, other, name_of(csv), csv["spec"], labels=labels, annotations=notes)

    def _hand_over(self, csv, old):
        namespace, phase = csv["metadata"]["namespace"], status_of(csv, "phase")
        said = old and self._in(CONDITION, namespace).get(name_of(old))
        if phase in (None, "Pending"):
            if said and said["spec"]["conditions"][0]["status"] == "False":
                self.faults.append(f"{name_of(csv)} was installed during a migration")
                self._status(csv, phase="Pending", reason="OperatorConditionNotUpgradeable")
                return
            self._due.add(namespace)
            self._status(csv, phase="Installing")
            if old:
                self._status(old, phase="Replacing")
            self._deploy(namespace, name_of(csv), csv, OLM)
        elif phase in ("Installing", "Succeeded", "Failed"):
            deployment = self._in(DEPLOYMENT, namespace).get(split(name_of(csv))[0])
            is_up = not deployment or status_of(deployment, "availableReplicas")
            if is_up and self._age(csv) > LAG and name_of(csv) not in self.hanging:
                self._status(csv, phase="Succeeded", reason=None)
            elif phase == "Succeeded" and not is_up:
                self._status(csv, phase="Failed", reason="ComponentUnhealthy")
            if old and phase == "Succeeded" and self._age(csv, phase) > LAG:
                self._delete(old)

    # OLM v1, and the kubelet

    def _extension(self, obj):
        wanted, generation = obj["spec"]["source"]["catalog"], obj["metadata"]["generation"]
        package, installed = wanted["packageName"], status_of(obj, "install")["bundle"]["name"]
        channels = wanted.get("channels") or [c for p, c in self._channels if p == package]
        names = self._candidates(package, channels, installed)
        allowed = (name for name in names if is_in(split(name)[1], wanted.get("version")))
        best = max(allowed, key=lambda name: key(split(name)[1]), default=None)
        if self._age(obj, generation, installed) != LAG:
            return
        if best not in (None, installed):
            if self._is_unfinished(obj["spec"]["namespace"]):
                self.faults.append(f"{best} began before the hop before it was finished")
            self.history[name_of(obj)].append([best])
            self._deploy(obj["spec"]["namespace"], best, obj, "olm.operatorframework.io/v1")
        bundle = {"name": best or installed, "version": split(best or installed)[1]}
        reason, at = "Succeeded" if best else "Retrying", {"observedGeneration": generation}
        said = [
            condition("Installed", "True", "Succeeded", **at),
            condition("Progressing", "True", reason, **at),
        ]
        self._status(obj, install={"bundle": bundle}, conditions=said)

    def _deploy(self, namespace, bundle, owner, api_version):
        package = split(bundle)[0]
        reference = {key: owner["metadata"][key] for key in ("name", "uid")}
        owners = [reference | {"apiVersion": api_version, "kind": owner["kind"]}]
        pod = {"containers": [{"name": "manager", "image": bundle}]}
        template = {"metadata": {"labels": {"app": package}}, "spec": pod}
        spec = {"selector": {"matchLabels": {"app": package}}, "template": template}
        metadata = {"ownerReferences": owners, "labels": {"olm.owner": bundle}}
        if known := self._in(DEPLOYMENT, namespace).get(package):
            self._patch(known, {"metadata": metadata, "spec": spec})
        else:
            self._create(DEPLOYMENT, namespace, package, spec, **metadata)

    def _is_rolled_out(self, deployment):
        is_seen = (
            status_of(deployment, "observedGeneration") == deployment["metadata"]["generation"]
        )
        counts = [status_of(deployment, field) for field in ("replicas", "availableReplicas")]
        return is_seen and counts == [1, 1]

    def _rollout(self, deployment):
        generation, uid = deployment["metadata"]["generation"], deployment["metadata"]["uid"]
        image = deployment["spec"]["template"]["spec"]["containers"][0]["image"]
        age = self._age(deployment, generation)
        is_over = age > 6 * LAG and image not in self.hanging
        is_up = int(not (image in self.crashing and age > 8 * LAG))
        if age >= LAG and self._seen.get(uid) != (generation, is_over, is_up):
            self._seen[uid] = generation, is_over, is_up
            progress = "NewReplicaSetAvailable" if is_over else "ReplicaSetUpdated"
            said = [
                condition(
                    "Available", str(bool(is_up)), "Replicas", "no pod is ready" * (not is_up)
                ),
                condition("Progressing", "True", progress),
            ]
            counts = {"replicas": 2 - is_over, "updatedReplicas": 1}
            counts |= {"readyReplicas": is_up, "availableReplicas": is_up}
            self._status(deployment, observedGeneration=generation, conditions=said, **counts)
