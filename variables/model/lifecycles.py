"""How long the versions of a package are supported, and on which OpenShift.

OLM enforces none of it. What a catalog does not say is unknown, and counts against nothing.
"""

from __future__ import annotations

from datetime import date
from typing import NamedTuple

from variables.versions.semantic import Version

Minor = tuple[int, ...]


def minor_of(version: Version) -> Minor:
    """The release of OpenShift that a version belongs to."""
    return same_release(version.key[:2])


def same_release(minor: Minor) -> Minor:
    """OpenShift 4.23 and 5.0 are one release."""
    return (5, 0) if minor == (4, 23) else minor


def dotted(minor: Minor) -> str:
    return ".".join(map(str, minor))


class SupportPhase(NamedTuple):
    """Both days belong to the phase."""

    name: str
    start: date
    end: date


class Support(NamedTuple):
    """What is declared for every patch of one ``minor`` version. An empty part is unknown."""

    minor: Minor
    phases: tuple[SupportPhase, ...] = ()
    openshift: tuple[Minor, ...] = ()

    @property
    def ends(self) -> date | None:
        """The last day of support."""
        return max((phase.end for phase in self.phases), default=None)

    def phase_on(self, day: date) -> SupportPhase | None:
        return next((phase for phase in self.phases if phase.start <= day <= phase.end), None)

    def has_ended_by(self, day: date) -> bool:
        return self.ends is not None and self.ends < day

    def rules_out(self, openshift: Version) -> bool:
        return bool(self.openshift) and minor_of(openshift) not in map(same_release, self.openshift)


class Lifecycle(NamedTuple):
    versions: tuple[Support, ...] = ()
    defects: tuple[str, ...] = ()
    """Why some of the data cannot be used."""
    written: tuple[str, ...] = ()
    """As JSON, the ``versions`` of each blob, from which all this can be read again."""

    def of(self, version: Version) -> Support | None:
        listed = (one for one in self.versions if version and one.minor == version.key[:2])
        return next(listed, None)
