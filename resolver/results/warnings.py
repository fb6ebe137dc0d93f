"""Warnings, as data. ``resolver.explain.warnings`` words them."""

from __future__ import annotations

from msgspec import Struct

from variables.model.bundles import Bundle, Entry
from variables.model.faults import ChannelBroken
from variables.model.holds import Hold
from variables.model.refs import Ref
from variables.model.requests import Request


class _Warning(Struct, frozen=True, eq=False, kw_only=True):
    package: str = ""
    """The package that it is about, if any."""


class ObjectWarning(_Warning, frozen=True):
    ref: Ref
    """The object that it is about."""


# About the input.


class CatalogNote(_Warning, frozen=True):
    """What was noticed while a catalog was loaded."""

    text: str


class DifferingCopies(ObjectWarning, frozen=True):
    pass


class LoneCatalog(_Warning, frozen=True):
    """One catalog without a name serves Subscriptions that name several."""

    sources: tuple[str, ...]


class SourceNotSupplied(_Warning, frozen=True):
    name: str


class CsvAbsent(ObjectWarning, frozen=True):
    csv: str


class NotForced(ObjectWarning, frozen=True):
    """A setting that forces a request has a value other than "true" or "false"."""

    setting: str
    value: object


class NothingSelected(ObjectWarning, frozen=True):
    """No catalog is selected for a request that has something installed."""


class BundleAbsent(ObjectWarning, frozen=True):
    """The rukpak Bundle that is installed is not among the objects."""

    bundle: str


class BundleIgnored(ObjectWarning, frozen=True):
    """A rukpak Bundle matches the selector, but unlike the others has no version."""

    bundle: Ref


class BundleUnusable(ObjectWarning, frozen=True):
    bundle: Ref
    problem: str


class NoMachines(ObjectWarning, frozen=True):
    pass


# About what was selected.


class Deprecated(_Warning, frozen=True):
    schema: str
    """``olm.package``, ``olm.channel`` or ``olm.bundle``."""
    name: str
    message: str


class ClusterDependency(_Warning, frozen=True):
    bundle: Bundle


class NamedDowngrade(_Warning, frozen=True):
    before: Bundle
    after: Bundle


class SuccessorOutranked(_Warning, frozen=True):
    request: Request
    kept: Bundle
    successor: Entry


class BrokenChannelPassed(ObjectWarning, frozen=True):
    defect: ChannelBroken


class OlmWouldGoDown(ObjectWarning, frozen=True):
    """OLM would follow a skipRange to a version that is not higher."""

    current: Bundle
    tried: Bundle


class OlmIgnoresRange(ObjectWarning, frozen=True):
    range: str
    tried: Bundle


class OlmIgnoresPlatform(ObjectWarning, frozen=True):
    tried: Bundle


# About a plan.


class HoldAssumedOver(_Warning, frozen=True):
    bundle: Bundle
    hold: Hold


AnyWarning = (
    CatalogNote
    | DifferingCopies
    | LoneCatalog
    | SourceNotSupplied
    | CsvAbsent
    | NotForced
    | NothingSelected
    | BundleAbsent
    | BundleIgnored
    | BundleUnusable
    | NoMachines
    | Deprecated
    | ClusterDependency
    | NamedDowngrade
    | SuccessorOutranked
    | BrokenChannelPassed
    | OlmWouldGoDown
    | OlmIgnoresRange
    | OlmIgnoresPlatform
    | HoldAssumedOver
)
