"""What rules a bundle out by itself: its own defects, and a platform that cannot run it."""

from __future__ import annotations

from collections.abc import Iterator

from constraints.model import Constraint, Prohibited
from variables.bundles import Bundle, Entry
from variables.reasons import Reason, because
from variables.scope import Platform, Scope
from variables.versions import Version, parse_lenient

_ANY = Platform()


def constraints(entry: Entry, scope: Scope) -> list[Constraint]:
    bundle, found = entry.bundle, []
    if bundle.defect:
        found.append(because("bad-bundle", problem=bundle.defect))
    if bundle.forbidden and scope.namespace is not None:  # OLM v1 ignores the property
        found.append(because("forbidden"))
    if scope.platform != _ANY and not entry.installed:
        found += misfits(bundle, scope.platform)
    return [Prohibited(reason=reason) for reason in found] if found else []


def misfits(bundle: Bundle, platform: Platform) -> Iterator[Reason]:
    kube, openshift = platform.kube, platform.openshift
    if kube and (least := _limit(bundle.min_kube)) and least > kube:
        yield because("kube-version", needs=bundle.min_kube, has=str(kube))
    if openshift and (most := _limit(bundle.max_openshift)) and _minor(most) < _minor(openshift):
        yield because("openshift-version", needs=bundle.max_openshift, has=str(openshift))
    if platform.formats is not None and bundle.format not in platform.formats:
        yield because("format", needs=bundle.format, has=list(platform.formats))
    if bundle.install_modes is not None:
        for mode in platform.install_modes:
            if mode not in bundle.install_modes:
                yield because("install-mode", needs=mode, has=list(bundle.install_modes))


def _limit(text: str) -> Version | None:
    try:
        return parse_lenient(text) if text else None
    except ValueError:
        return None


def _minor(version: Version) -> tuple[int, ...]:
    """OpenShift 4.23 and 5.0 are one release."""
    return (5, 0) if version.key[:2] == (4, 23) else version.key[:2]
