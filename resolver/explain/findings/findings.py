"""Making a finding, and telling where it is written."""

from __future__ import annotations

from resolver.common.codes import FindingCode
from resolver.common.phrases import clip, escape_controls
from resolver.common.results import Finding
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Place

CODES: dict[FindingCode, str] = {
    "invalid": "It breaks one of opm's rules.",
    "bad-range": "A version range does not parse, or OLM reads it unlike its author.",
    "not-installable": "A new Subscription that starts at this entry fails.",
    "stranded": "An entry that could upgrade has no way to the head any more.",
    "changed": "The image or the properties of a released bundle differ.",
    "dead-end": "No sequence of usable edges leads from this entry to the head.",
    "downgrade-edge": "A replaces or skips names a higher version.",
    "deadlock": "Coupled packages have no joint way to their heads.",
}
_WARNINGS = ("dead-end", "downgrade-edge", "deadlock")


def finding(
    code: FindingCode, package: str, channel: str | None, bundle: str | None, message: str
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


def placed(found: Finding, catalog: Catalog, place: Place | None = None) -> Finding:
    """At the nearest part that is written somewhere: the entry, bundle, channel or package."""
    if found.file:
        return found
    name, channel, bundle = found.package, found.channel, found.bundle
    package = catalog.packages.get(name)
    if not bundle and package and channel and channel in package.channels:
        head = odd_head(package.channels[channel])
        bundle = head.bundle.name if head else None
    nearest = [(name, channel, bundle), (name, None, bundle), (name, channel, None)]
    if found.code == "not-installable":  # the cause is in the bundle's properties
        nearest.insert(0, (name, None, bundle))
    known = (key for key in nearest if key[1] or key[2])
    places = map(catalog.places.get, (*known, (name, None, None)))
    place = place or next(filter(None, places), None)
    return (
        found.model_copy(update={"file": place.file, "line": place.line or None})
        if place
        else found
    )


def odd_head(channel: Channel) -> Entry | None:
    """Of several heads, the one to look at: the highest that replaces no entry, or the highest."""
    return max(
        (channel.entries[name] for name in channel.heads if len(channel.heads) > 1),
        key=lambda entry: (entry.replaces not in channel.entries, entry.bundle.rank),
        default=None,
    )
