"""A bundle is installed only if the platform can run it. What is installed already may stay."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from constraints import Constraint, Prohibited
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.facts import BundleFact
from variables.model.lifecycles import minor_of, same_release
from variables.model.moves import Moves
from variables.model.openshift_limits import limit_of
from variables.model.scope import Platform, ServerVersion
from variables.sources.source import Source
from variables.versions.semantic import lenient_or_none, parse_lenient

_UNKNOWN = Platform()
_MOST_MINORS = 30
_KUBE_MINOR_AT_ZERO = {4: 13, 5: 36}


class KubeTooOld(BundleFact, frozen=True, tag="kube-version"):
    needs: str
    has: str


class OpenShiftTooNew(BundleFact, frozen=True, tag="openshift-version"):
    needs: str
    has: str


class WrongFormat(BundleFact, frozen=True, tag="format"):
    needs: str
    has: tuple[str, ...]


class WrongInstallMode(BundleFact, frozen=True, tag="install-mode"):
    needs: str
    """The mode that the OperatorGroup calls for."""
    has: tuple[str, ...]


class PlatformFit(Source):
    waivable = False

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self._is_unknown = self.scope.platform == _UNKNOWN

    def setting(self, has_requirements: bool) -> Platform:
        return self.scope.platform

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        if self._is_unknown or isinstance(entry, Installed):
            return ()
        return [Prohibited(reason=fact) for fact in misfits(entry.bundle, self.scope.platform)]


def misfits(bundle: Bundle, platform: Platform) -> Iterator[BundleFact]:
    kube, openshift = platform.kube, platform.openshift
    if kube and (least := lenient_or_none(bundle.min_kube)) and least > kube.version:
        yield KubeTooOld(bundle.min_kube, kube.text)
    if openshift and (most := limit_of(bundle, platform)) and most.rules_out(openshift):
        yield OpenShiftTooNew(most.text, openshift.text)
    if platform.formats is not None and bundle.format not in platform.formats:
        yield WrongFormat(bundle.format, platform.formats)
    if bundle.install_modes is not None:
        for mode in platform.install_modes:
            if mode not in bundle.install_modes:
                yield WrongInstallMode(mode, bundle.install_modes)


def with_implied_kube(platform: Platform) -> Platform:
    """Fill in an unknown Kubernetes version from OpenShift's: 4.16 gives 1.29, at any patch."""
    if platform.kube or not platform.openshift:
        return platform
    major, minor = minor_of(platform.openshift.version)
    if major not in _KUBE_MINOR_AT_ZERO:
        return platform
    text = f"1.{minor + _KUBE_MINOR_AT_ZERO[major]}"
    return replace(platform, kube=ServerVersion(text, parse_lenient(f"{text}.999")))


def minor_name(version: ServerVersion | None) -> str:
    """Empty for a version that is not known."""
    return ".".join(map(str, version.version.key[:2])) if version else ""


def minor_order(minor: str) -> tuple[int, ...]:
    """A key for comparing. An empty one comes first."""
    return tuple(int(part) for part in minor.split(".") if part)


def minors(first: ServerVersion, last: ServerVersion) -> list[str]:
    """The minor versions from ``first`` to ``last``, inclusive. Empty if no upgrade does that."""
    found, end = [first.version.key[:2]], minor_of(last.version)
    while (now := same_release(found[-1])) < end and len(found) < _MOST_MINORS:
        found.append((now[0], now[1] + 1))
    names = [f"{major}.{minor}" for major, minor in (*found[:-1], last.version.key[:2])]
    return names if now == end else []
