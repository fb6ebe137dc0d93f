"""Findings: what is wrong with a catalog as it is written, and the baseline that accepts some."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from resolver.common import phrases
from resolver.common.codes import FindingCode
from resolver.common.phrases import clip, escape_controls, join_names, version_of
from resolver.common.results import Finding
from resolver.explain.conflicts.fact_sentences import broken_channel
from resolver.readers.catalogs.origins import Target
from resolver.readers.images.references import is_image
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Channel, Flaw, Package, Place
from variables.model.requirements import NeedsPackage, flatten
from variables.versions import blang
from variables.versions.ranges import parse_range
from variables.versions.semantic import is_release

CODES: dict[FindingCode, tuple[str, str]] = {
    "invalid": (
        "It breaks one of opm's rules, or its lifecycle data is wrong.",
        "Correct the field that the message names.",
    ),
    "bad-range": (
        "A version range does not parse, or OLM reads it in an unexpected way.",
        "Write the range with full versions, such as >=1.2.0 <2.0.0.",
    ),
    "not-installable": (
        "A new Subscription that starts at this entry fails.",
        "Add what the bundle needs, or name the catalog that has it with --with.",
    ),
    "stranded": (
        "An entry that could upgrade has no way to the head any more.",
        "Restore the bundles on its way, or cover it with a skipRange.",
    ),
    "changed": (
        "The image or the properties of a released bundle differ.",
        "Undo the change, and publish a new version instead.",
    ),
    "csv-name": (
        "The CSV inside a bundle has another name than the bundle.",
        "Give the bundle and its channel entries the name of the CSV, or the other way round.",
    ),
    "dead-end": (
        "No sequence of usable edges leads from this entry to the head.",
        "Name it in the replaces, skips or skipRange of an entry that is not skipped.",
    ),
    "downgrade-edge": (
        "A replaces or skips names a higher version.",
        "Remove the edge, or publish the bundle under a higher version.",
    ),
    "deadlock": (
        "Coupled packages have no joint way to their heads.",
        "Widen one of the version ranges, so that the packages can move in turn.",
    ),
    "unlisted-image": (
        "An image is named only in an environment variable, so no mirror gets it.",
        "Add the image to spec.relatedImages of the CSV.",
    ),
    "unmirrorable": (
        "A related image is empty. opm accepts that, but oc-mirror refuses the whole catalog.",
        "Fill in the image, or remove the item from relatedImages.",
    ),
    "v1-refuses": (
        "OLM v1 refuses to install the bundle.",
        "Take out what the message names, or say that the operator needs OLM v0.",
    ),
    "crd-unsafe": (
        "OLM v1's CRD check refuses an upgrade to the bundle.",
        "Undo the change to the CRD, or make it in a new version of the API with a conversion.",
    ),
}
"""What each code means, and what to do about it."""
_WARNINGS = (
    "dead-end",
    "downgrade-edge",
    "deadlock",
    "unlisted-image",
    "unmirrorable",
    "crd-unsafe",
)


def finding(
    code: FindingCode, package: str, channel: str | None, bundle: str | None, message: str
) -> Finding:
    """The message leaves out the entry, so that findings with one cause can be grouped."""
    return Finding(
        severity="warning" if code in _WARNINGS else "error",
        code=code,
        package=package,
        channel=channel,
        bundle=bundle,
        message=message if code == "not-installable" else clip(escape_controls(message)),
    )


def of_flaw(flaw: Flaw) -> Finding:
    found = finding("invalid", flaw.package, flaw.channel, flaw.bundle, flaw.problem)
    return found.model_copy(update={"severity": "warning"}) if flaw.is_harmless else found


def located(found: Finding, catalog: Catalog, place: Place | None = None) -> Finding:
    """Add the file and line of the entry or, failing that, of its bundle, channel or package."""
    if found.file:
        return found
    name, channel, bundle = found.package, found.channel, found.bundle
    package = catalog.packages.get(name)
    if not bundle and package and channel and channel in package.channels:
        head = _odd_head(package.channels[channel])
        bundle = head.bundle.name if head else None
    nearest = [(name, channel, bundle), (name, None, bundle), (name, channel, None)]
    if found.code in ("not-installable", "v1-refuses", "crd-unsafe"):  # the cause is in the bundle
        nearest.insert(0, (name, None, bundle))
    known = (key for key in nearest if key[1] or key[2])
    places = map(catalog.places.get, (*known, (name, None, None)))
    place = place or next(filter(None, places), None)
    update = {"file": place.file, "line": place.line or None} if place else {}
    return found.model_copy(update=update) if update else found


def _odd_head(channel: Channel) -> Entry | None:
    """The likely stray of several heads: the highest that replaces no entry, or the highest."""
    return max(
        (channel.entries[name] for name in channel.heads if len(channel.heads) > 1),
        key=lambda entry: (entry.replaces not in channel.entries, entry.bundle.rank),
        default=None,
    )


_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")

_Breach = tuple[str | None, str | None, str]
"""The channel, the bundle and the message of a broken rule."""


def invalid(package: Package) -> Iterator[Finding]:
    yield from invalid_besides_edges(package)
    for channel in package.channels.values():
        for bundle, text in _channel(package, channel):
            yield finding("invalid", package.name, channel.name, bundle, text)


def invalid_besides_edges(package: Package) -> Iterator[Finding]:
    problems = [*_package(package), *_bundles(package), *_deprecations(package)]
    return (finding("invalid", package.name, *problem) for problem in problems)


def bad_ranges(package: Package) -> Iterator[Finding]:
    for channel in package.channels.values():
        for name, entry in channel.entries.items():
            if entry.skip_range and (problem := _range_problem(entry.skip_range)):
                message = f"the skipRange {entry.skip_range!r} {problem}"
                yield finding("bad-range", package.name, channel.name, name, message)
    for name, bundle in package.bundles.items():
        for needs in (part for requirement in bundle.requirements for part in flatten(requirement)):
            if isinstance(needs, NeedsPackage) and (problem := _range_problem(needs.range)):
                message = f"the versionRange {needs.range!r} for {needs.package} {problem}"
                yield finding("bad-range", package.name, None, name, message)


def unusable_bundles(package: Package) -> Iterator[Finding]:
    """What opm accepts, although OLM or oc-mirror then fails on it."""
    for name, bundle in package.bundles.items():
        if bundle.csv_name:
            message = (
                f"its CSV is named {bundle.csv_name}, so a Subscription never finds the CSV that "
                "it has installed, and then conflicts with it"
            )
            yield finding("csv-name", package.name, None, name, message)
        if bundle.unmirrorable == "":
            message = "a related image is empty, so oc-mirror refuses any mirror that has it"
            yield finding("unmirrorable", package.name, None, name, message)


def _range_problem(text: str) -> str | None:
    try:
        parse_range(text, "catalog")
    except ValueError as error:
        return f"does not parse: {error}"
    surprise = blang.surprise(text)
    return surprise and f"is misread: {surprise}"


def _package(package: Package) -> Iterator[_Breach]:
    if not _DNS_LABEL.fullmatch(package.name):
        rule = "up to 63 lower-case letters, digits and dashes"
        yield None, None, f"its name is not a DNS label: {rule}"
    if not package.channels:
        yield None, None, "it has no channel"
    elif not package.default_channel:
        yield None, None, "it has no defaultChannel"
    elif package.default_channel not in package.channels:
        yield None, None, f"its defaultChannel {package.default_channel} is not one of its channels"


def _channel(package: Package, channel: Channel) -> Iterator[tuple[str | None, str]]:
    if not channel.entries:
        yield None, "it has no entries"
        return
    for name, entry in channel.entries.items():
        if name not in package.bundles:
            yield name, entry.bundle.defect
        if "" in entry.skips:
            yield name, "its skips has an empty item"
    if channel.defect:
        text, head = broken_channel(channel.defect), _odd_head(channel)
        if head and head.replaces and head.replaces not in channel.entries:
            text += (
                f"; {head.bundle.name} replaces {head.replaces}, which the channel does not have"
            )
        yield None, text
        return
    chain, name = set(), channel.heads[0]
    while name in channel.entries and name not in channel.skipped:  # opm stops at a skipped entry
        chain.add(name)
        name = channel.entries[name].replaces
    for name in channel.entries.keys() - chain - channel.skipped:
        yield name, "it is stranded: not on the replaces chain from the head, and not skipped"


def _bundles(package: Package) -> Iterator[_Breach]:
    listed = {name for channel in package.channels.values() for name in channel.entries}
    first: dict[tuple[str, str], str] = {}
    for name, bundle in sorted(package.bundles.items()):
        if name not in listed:
            yield None, name, "no channel lists it"
        twin = first.setdefault((bundle.version, bundle.release), name)
        if twin != name and bundle.version:
            yield None, name, f"it has the same version as {twin}"
        yield from ((None, name, problem) for problem in _bundle(bundle))


def _bundle(bundle: Bundle) -> Iterator[str]:
    if bundle.defect:
        yield bundle.defect
    if bundle.image and not is_image(bundle.image):
        yield f"its image {bundle.image!r} is not an image reference"
    if bundle.release:
        if not is_release(bundle.release):
            yield f"its release {bundle.release!r} is not up to 20 characters of semver identifiers"
        if bundle.name != (proper := f"{bundle.package}-v{bundle.version}-{bundle.release}"):
            yield f"with a release, its name must be {proper}"
        if "+" in bundle.version:
            yield "with a release, its version may not have build metadata"


def _deprecations(package: Package) -> Iterator[_Breach]:
    known = {"olm.package": {""}, "olm.channel": package.channels, "olm.bundle": package.bundles}
    for (schema, name), message in package.deprecations.items():
        what = f"{schema} {name}".strip()
        if name not in known.get(schema, ()):
            yield None, None, f"a deprecation refers to {what or 'nothing'}, which does not exist"
        if not message:
            yield None, None, f"the deprecation of {what} has no message"


_ADVICE = "clusters that have it will never get the change, so publish a new version"


def changed(old: Package, new: Package) -> Iterator[Finding]:
    for name in old.bundles.keys() & new.bundles.keys():
        if found := list(differences(old.bundles[name], new.bundles[name])):
            message = f"it was released, and now {join_names(found)}; {_ADVICE}"
            yield finding("changed", new.name, None, name, message)


def differences(old: Bundle, new: Bundle) -> Iterator[str]:
    """How a bundle has changed, apart from the order of properties and what one side omits."""
    if old.image and new.image and old.image != new.image:
        yield f"its image is {new.image} instead of {old.image}"
    if version_of(old) != version_of(new):
        yield f"its version is {version_of(new)} instead of {version_of(old)}"
    before, after = _traits(old), _traits(new)
    yield from (f"it {trait}" for trait in sorted(after - before))
    yield from (f"it no longer {trait}" for trait in sorted(before - after))
    digests = {old.metadata_digest, new.metadata_digest}
    if _metadata_differs(old, new) or (len(digests) > 1 and all(digests)):
        yield "its CSV metadata differs"


def _traits(bundle: Bundle) -> set[str]:
    others = map(json.loads, bundle.other_properties)
    return {
        *(f"provides the API {api}" for api in bundle.apis),
        *(f"needs {phrases.needs(need)}" for need in bundle.requirements),
        *(f"has the property {kind} {json.dumps(value, sort_keys=True)}" for kind, value in others),
    }


def _metadata_differs(old: Bundle, new: Bundle) -> bool:
    if any(not bundle.min_kube and bundle.install_modes is None for bundle in (old, new)):
        return False
    modes = [set(bundle.install_modes or ()) for bundle in (old, new)]
    return old.min_kube != new.min_kube or modes[0] != modes[1]


# One entry can have several findings of these codes. The messages of the others name the head
# or what the catalog offers, and so change with every release.
_KEYED_BY_MESSAGE = (
    "invalid",
    "bad-range",
    "changed",
    "downgrade-edge",
    "unlisted-image",
    "crd-unsafe",
    "v1-refuses",
)


class Baseline:
    """The findings of an earlier report. Line numbers are ignored, because they move."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._catalogs = defaultdict(set)
        for finding in findings:
            self._catalogs[identity(finding)].add(finding.catalog)

    def accepts(self, finding: Finding) -> bool:
        catalogs = self._catalogs.get(identity(finding), set())
        return any(_is_same_catalog(catalog, finding.catalog) for catalog in catalogs)


def _is_same_catalog(one: str | None, other: str | None) -> bool:
    """A baseline may have been written from another folder, or for the released catalogs."""
    if not (one and other):
        return True
    if version := Target.of(one).openshift:
        return version == Target.of(other).openshift
    ends = zip(*(reversed(PurePath(path).parts) for path in (one, other)), strict=False)
    return all(first == second for first, second in ends)


def identity(finding: Finding) -> tuple[str, ...]:
    """What stays the same about a finding while the catalog around it changes."""
    return (
        finding.code,
        finding.package or PurePath(finding.file or "").name,
        finding.channel or "",
        finding.bundle or "",
        finding.message if finding.code in _KEYED_BY_MESSAGE else "",
    )
