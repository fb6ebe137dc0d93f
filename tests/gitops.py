"""A small catalog and ACM's policies, for tests of ``--apply``."""

from scenario import needs, obj, package

BLOBS = [
    *package("db", "1.0.0", fast="1.0.0 2.0.0"),
    *package("app", "1.0.0", every=[needs("db", ">=2.0.0")]),
    *package("queue", "1.0.0"),
]
ACM = "policy.open-cluster-management.io/v1"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def configuration(*objects, compliance="musthave", **spec):
    templates = [{"complianceType": compliance, "objectDefinition": one} for one in objects]
    return obj(ACM, "ConfigurationPolicy", "inner", None, {"object-templates": templates, **spec})


def policy(*templates, **spec):
    listed = [{"objectDefinition": one} for one in templates]
    return obj(ACM, "Policy", "outer", "policies", {"policy-templates": listed, **spec})


def operator_policy(**wanted):
    spec = {"complianceType": "musthave", "upgradeApproval": "Automatic", "subscription": wanted}
    return obj(f"{ACM}beta1", "OperatorPolicy", "own", None, spec)
