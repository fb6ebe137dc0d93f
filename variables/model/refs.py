"""References to Kubernetes objects."""

from __future__ import annotations

from typing import NamedTuple


class Ref(NamedTuple):
    """Names a Kubernetes object. The namespace is empty in the cluster scope."""

    kind: str
    namespace: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Ref:
        """The inverse of ``str``."""
        kind, _, rest = text.partition("/")
        namespace, slash, name = rest.partition("/")
        return cls(kind, namespace, name) if slash else cls(kind, "", rest)

    def __str__(self) -> str:
        kind, namespace, name = self
        return f"{kind}/{namespace}/{name}" if namespace else f"{kind}/{name}"
