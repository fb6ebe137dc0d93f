"""The choice of a cluster, and the check that the extra ``cluster`` is installed."""

from __future__ import annotations

from importlib import import_module
from typing import NamedTuple

from resolver.common.errors import InputError


class Connection(NamedTuple):
    kubeconfig: str | None = None
    context: str | None = None

    @property
    def flags(self) -> list[str]:
        """The flags with which kubectl reaches the same cluster."""
        pairs = (("--kubeconfig", self.kubeconfig), ("--context", self.context))
        return [word for flag, value in pairs if value for word in (flag, value)]


def require_extra(*modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError:
            raise InputError(
                f"this needs the cluster extra, because {module} is not installed: install "
                "operator-resolver[cluster], as with pipx install --force '.[cluster]' in a clone"
            ) from None
