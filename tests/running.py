"""Objects as running OLM leaves them. It shares no code with the product."""

from scenario import EARLIER, OLM, catalog_source, condition, csv, merge, obj, prop, subscription

JUST_NOW = "2025-12-31T23:59:00Z"
MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")


def run_by_olm(package, at=None, current=None, plan=None, conditions=(), **options):
    """A Subscription with ``at`` as its installedCSV, and ``current`` as its currentCSV."""
    current = current or at
    status = {
        "state": "AtLatestKnown" if at and at == current else "UpgradePending",
        "currentCSV": current and f"{package}.v{current}",
        "installPlanRef": plan and {"name": plan},
        "conditions": list(conditions),
        "lastUpdated": EARLIER,
    }
    return merge(subscription(package, at, **options), {"status": status})


def running(package, version, *properties, **options):
    namespace = options.get("namespace", "operators")
    own = csv(package, version, *properties, namespace=namespace)
    return [run_by_olm(package, version, **options), own]


def install_plan(
    name, *bundles, phase="RequiresApproval", generation=1, message="", namespace="operators"
):
    is_waiting = phase == "RequiresApproval"
    spec = {
        "approval": "Manual" if is_waiting else "Automatic",
        "approved": not is_waiting,
        "clusterServiceVersionNames": list(bundles),
        "generation": generation,
    }
    status = {"phase": phase, "message": message, "catalogSources": []}
    return obj(OLM, "InstallPlan", name, namespace, spec, status)


def olm_fails(
    message="constraints not satisfiable: something odd", reason="ConstraintsNotSatisfiable"
):
    return [condition("ResolutionFailed", "True", reason, message)]


def serving(name="main", namespace="olm", state="READY"):
    status = {"connectionState": {"lastObservedState": state}}
    return catalog_source(name, namespace) | {"status": status}


def with_status(one, **status):
    return merge(one, {"status": status})


def with_metadata(one, **metadata):
    return merge(one, {"metadata": metadata})


def deleted(one, *finalizers, at=EARLIER):
    return with_metadata(one, deletionTimestamp=at, finalizers=list(finalizers))


def install_modes(*supported):
    return [{"type": mode, "supported": mode in supported} for mode in MODES]


def supports(*modes):
    return prop("csv.metadata", {"installModes": install_modes(*modes)})


def crd(kind, *stored):
    plural = f"{kind.lower()}s"
    spec = {"group": "example.com", "names": {"kind": kind, "plural": plural}}
    status = {"storedVersions": list(stored)}
    name = f"{plural}.example.com"
    return obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, None, spec, status)


def cluster_version(*history):
    """Each is (state, version), the newest first."""
    entries = [{"state": state, "version": version} for state, version in history]
    status = {"desired": {"version": history[0][1]}, "history": entries}
    return obj("config.openshift.io/v1", "ClusterVersion", "version", None, {}, status)


def codes(result):
    return [f"{problem.code} {problem.severity}" for problem in result.problems]


def edits_of(fix):
    return [f"{edit.op} {edit.kind} {edit.name}" for edit in fix.edits]


def errors(result):
    return [problem.code for problem in result.problems if problem.severity == "error"]


def only(result, code):
    (problem,) = (problem for problem in result.problems if problem.code == code)
    return problem
