"""What a cluster's OLM v1 can do, by its version of OpenShift and its feature gates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

from resolver.common.errors import InputError
from resolver.common.phrases import did_you_mean, join_names, near_misses
from variables.sources.platform import minor_order

FeatureGate = Literal[
    "SingleOwnNamespaceInstallSupport", "WebhookProviderCertManager",
    "WebhookProviderOpenshiftServiceCA", "DeploymentConfig", "BoxcutterRuntime",
    "BundleReleaseSupport",
]  # fmt: skip

ONE_NAMESPACE: FeatureGate = "SingleOwnNamespaceInstallSupport"
SERVICE_CA: FeatureGate = "WebhookProviderOpenshiftServiceCA"
DEPLOYMENT_CONFIG: FeatureGate = "DeploymentConfig"
BOXCUTTER: FeatureGate = "BoxcutterRuntime"
_CERT_MANAGER: FeatureGate = "WebhookProviderCertManager"

FIRST_OPENSHIFT = "4.18"
WEBHOOKS_BY_DEFAULT = "4.21"
_WATCH_IN_THE_SPEC = "4.21"
_GATE_FROM: Mapping[FeatureGate, str] = {
    ONE_NAMESPACE: "4.19",
    SERVICE_CA: "4.20",
    _CERT_MANAGER: "4.20",
    DEPLOYMENT_CONFIG: "4.22",
}


_GATES: dict[str, FeatureGate] = {gate.lower(): gate for gate in get_args(FeatureGate)}


def parse_gates(texts: Iterable[str]) -> dict[FeatureGate, bool]:
    """``GATE[=true|false]``, several to a text with commas between. Raises InputError."""
    gates: dict[FeatureGate, bool] = {}
    for word in filter(None, (word.strip() for text in texts for word in text.split(","))):
        name, is_set, value = (part.strip() for part in word.partition("="))
        if name.lower() not in _GATES:
            hint = did_you_mean(near_misses(name, _GATES.values()))
            hint = hint or f"; there are {join_names(_GATES.values())}"
            raise InputError(f"v1_features: {name!r} is not a known feature gate of OLM v1{hint}")
        if is_set and value.lower() not in ("true", "false"):
            raise InputError(f"v1_features: {word!r} is not GATE, GATE=true or GATE=false")
        is_on = value.lower() != "false"
        if gates.setdefault(_GATES[name.lower()], is_on) != is_on:
            raise InputError(f"v1_features: {name} is both on and off")
    return gates


class OlmV1(NamedTuple):
    minor: str
    """The version of OpenShift. Empty for upstream's OLM v1 of today."""
    gates: Mapping[FeatureGate, bool]

    def is_from(self, minor: str) -> bool:
        return not self.minor or minor_order(self.minor) >= minor_order(minor)

    def offers(self, gate: FeatureGate) -> bool:
        """Whether the gate can be switched on."""
        return gate not in _GATE_FROM or self.is_from(_GATE_FROM[gate])

    def has(self, gate: FeatureGate) -> bool:
        return self.offers(gate) and self.gates.get(gate, False)

    def assuming(self, gate: FeatureGate) -> OlmV1:
        """With the gate on, unless it is said to be off."""
        return self._replace(gates={gate: True, **self.gates})

    @property
    def exists(self) -> bool:
        return self.is_from(FIRST_OPENSHIFT)

    @property
    def has_webhooks(self) -> bool:
        providers = (SERVICE_CA, _CERT_MANAGER)
        if self.gates.keys().isdisjoint(providers):
            return self.is_from(WEBHOOKS_BY_DEFAULT)
        return any(map(self.has, providers))

    @property
    def watches_by_annotation(self) -> bool:
        """Whether the namespace to watch is in an annotation, and not in ``spec.config``."""
        return not self.is_from(_WATCH_IN_THE_SPEC)

    def missing_gates(self) -> Iterator[str]:
        """A sentence for each gate that is said to be on, and that this version lacks."""
        for gate, is_on in self.gates.items():
            if is_on and not self.offers(gate):
                yield (
                    f"OpenShift {self.minor} has no feature gate {gate}, which comes with "
                    f"{_GATE_FROM[gate]}, so it counts as off."
                )
