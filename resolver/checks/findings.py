"""Making a finding."""

from __future__ import annotations

from resolver.explain.phrases import clip, escape_controls
from resolver.results.models import Finding

_WARNINGS = ("dead-end", "downgrade-edge")


def finding(
    code: str, package: str, channel: str | None, bundle: str | None, message: str
) -> Finding:
    """The message leaves out which entry it is about, so that like findings read alike."""
    return Finding(
        severity="warning" if code in _WARNINGS else "error",
        code=code,
        package=package,
        channel=channel,
        bundle=bundle,
        message=message if code == "not-installable" else clip(escape_controls(message)),
    )
