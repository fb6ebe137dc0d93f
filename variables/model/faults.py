"""Faults: what makes a request fail by itself, whatever the others choose."""

from __future__ import annotations

from typing import NamedTuple

from variables.model.facts import RequestFact
from variables.model.refs import Ref

Names = tuple[str, ...]
Spans = tuple[tuple[str, str], ...]
"""Runs of neighbouring versions, each as its lowest and its highest."""


# The request's own object, or one that it depends on, is wrong.


class BadField(RequestFact, frozen=True, tag="bad-field"):
    object: Ref
    path: tuple[str | int, ...]
    problem: str


class InstalledUnknown(RequestFact, frozen=True, tag="installed-unknown"):
    """No catalog lists the image that is running."""

    image: str


class NoBundleMatches(RequestFact, frozen=True, tag="no-bundle-matches"):
    selector: str
    pending: Names


class OsVersionUnknown(RequestFact, frozen=True, tag="os-version-unknown"):
    name: str
    known: Names


class SeveralOperatorGroups(RequestFact, frozen=True, tag="operator-groups"):
    names: Names


# The request has no catalog to choose from.


class Miss(NamedTuple):
    """The failed attempts to fetch a catalog. Empty if none was made."""

    tried: Names = ()
    image: str = ""


class CatalogUnknown(RequestFact, frozen=True, tag="catalog-unknown"):
    """The cluster has no catalog of that name, or the name looks like a typo."""

    catalog: str
    known: Names
    slip_for: Names = ()
    """The supplied catalogs that were probably meant, if the name looks like a typo."""


class CatalogElsewhere(RequestFact, frozen=True, tag="catalog-elsewhere"):
    """The CatalogSource exists, but not in the namespace that was asked for."""

    catalog: str
    asked: str
    homes: Names
    visible: Names
    """The namespaces among ``homes`` that the request can see."""


class CatalogNotSupplied(RequestFact, frozen=True, tag="catalog-not-supplied"):
    """The cluster may have the catalog, but its content is unknown."""

    catalog: str
    """The catalog's name. Empty if the request has only a ``selector``."""
    kind: str
    tried: Names = ()
    """The failed attempts to fetch the catalog."""
    image: str = ""
    exists: bool = True
    """False if only a request names the catalog, and no object defines it."""
    selector: str = ""


class CatalogNotServing(RequestFact, frozen=True, tag="catalog-not-serving"):
    catalog: str
    message: str


class NoCatalogSelected(RequestFact, frozen=True, tag="no-catalog-selected"):
    selector: str
    known: Names


# The catalog lacks what the request names. The fields with defaults say what exists instead.
# Finding that is costly, so they are filled in only when the fault is explained.


class PackageUnknown(RequestFact, frozen=True, tag="package-unknown"):
    package: str
    catalogs: Names
    similar: Names = ()
    elsewhere: Names = ()
    """Other catalogs that have the package."""


class ChannelUnknown(RequestFact, frozen=True, tag="channel-unknown"):
    package: str
    channels: Names
    known: Names = ()
    similar: Names = ()
    elsewhere: Names = ()
    """Other catalogs that have the channel."""


class StartUnknown(RequestFact, frozen=True, tag="start-unknown"):
    start: str
    channels: Names = ()
    versions: Spans = ()
    elsewhere: Names = ()
    """Other channels that list the bundle."""
    meant: str = ""
    """The bundle of the requested channels that has the version which ``start`` ends in."""


class ChannelBroken(RequestFact, frozen=True, tag="channel-broken"):
    heads: Names
    cycle: str | None
    """A bundle on the cycle of ``replaces``, if there is one."""
    package: str
    channel: str
