"""A cluster with a namespace for each tenant, in which the same faults recur."""

from running import (
    cluster_version,
    crd,
    install_plan,
    olm_fails,
    run_by_olm,
    serving,
    with_metadata,
)
from scenario import (
    csv,
    flat,
    migrating,
    needs,
    operator_group,
    package,
    provides,
    subscription,
    workload,
)

BLOBS = [
    *package("db", "1.0.0 1.1.0 1.2.0", fast="1.1.0 1.2.0 2.0.0", every=[provides("Db")]),
    *package("app", "1.0.0 1.1.0", every=[provides("App"), needs("db", ">=1.0.0")]),
    *package("lost", "1.0.0", every=[needs("gone", ">=1.0.0")]),
    *package("gap", "2.0.0 2.1.0", every=[provides("Gap")]),
]


def _running(name, namespace, *, phase="Succeeded", **options):
    own = csv(name, "1.0.0", provides(name.title()), namespace=namespace, phase=phase)
    deployment = with_metadata(workload(own), namespace=namespace)
    condition = migrating(f"{name}.v1.0.0", namespace, "True")
    return [run_by_olm(name, "1.0.0", namespace=namespace, **options), own, deployment, condition]


STATES = {
    "healthy": lambda at: _running("db", at),
    "wrong channel": lambda at: _running("db", at, channel="stabel"),
    "stranded": lambda at: _running("gap", at, installPlanApproval="Manual"),
    "failed": lambda at: _running("db", at, phase="Failed"),
    "unresolved": lambda at: _running("db", at, conditions=olm_fails()),
    "fresh": lambda at: [subscription("app", namespace=at)],
    "missing need": lambda at: [subscription("lost", namespace=at)],
    "misspelt": lambda at: [subscription("dbb", namespace=at)],
    "orphan": lambda at: [*_running("db", at)[1:], subscription("db", namespace=at)],
    "two groups": lambda at: [
        *_running("db", at),
        operator_group("two", at, targetNamespaces=[at]),
    ],
    "own catalog": lambda at: [
        serving("own", at),
        *_running("db", at, source="own", sourceNamespace=at),
    ],
    "foreign catalog": lambda at: _running("db", at, source="own", sourceNamespace="lender"),
    "waiting": lambda at: [
        *_running("db", at, current="1.1.0", plan="next", installPlanApproval="Manual"),
        install_plan("next", "db.v1.1.0", namespace=at),
    ],
}


def cluster(rounds):
    """``rounds`` namespaces in each of the states."""
    objects = [serving(), serving("own", "lender"), crd("Db", "v1")]
    objects.append(cluster_version(("Completed", "4.16.3")))
    for number, state in enumerate([*STATES.values()] * rounds):
        at = f"tenant-{number}"
        objects += [operator_group("default", at, targetNamespaces=[at]), *state(at)]
    return flat(objects)
