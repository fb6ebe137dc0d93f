"""Which cluster a run talks to."""

from __future__ import annotations

from typing import NamedTuple


class Connection(NamedTuple):
    kubeconfig: str | None = None
    context: str | None = None

    @property
    def flags(self) -> list[str]:
        """Those with which kubectl reaches the same cluster."""
        pairs = (("--kubeconfig", self.kubeconfig), ("--context", self.context))
        return [word for flag, value in pairs if value for word in (flag, value)]
