"""opm's validation rules, and ranges that are not read as they were meant."""

from __future__ import annotations

import re
from collections.abc import Iterator

from resolver.common.results import Finding
from resolver.explain.conflicts.fact_sentences import broken_channel
from resolver.explain.findings.findings import finding, odd_head
from resolver.readers.images.references import is_image
from variables.model.bundles import Bundle
from variables.model.catalog import Channel, Package
from variables.model.requirements import NeedsPackage, flatten
from variables.versions import blang
from variables.versions.ranges import parse_range
from variables.versions.semantic import is_release

_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")

Problem = tuple[str | None, str | None, str]
"""Channel, bundle and message."""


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


def _range_problem(text: str) -> str | None:
    try:
        parse_range(text, "catalog")
    except ValueError as error:
        return f"does not parse: {error}"
    surprise = blang.surprise(text)
    return surprise and f"is misread: {surprise}"


def _package(package: Package) -> Iterator[Problem]:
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
        text, head = broken_channel(channel.defect), odd_head(channel)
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


def _bundles(package: Package) -> Iterator[Problem]:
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


def _deprecations(package: Package) -> Iterator[Problem]:
    known = {"olm.package": {""}, "olm.channel": package.channels, "olm.bundle": package.bundles}
    for (schema, name), message in package.deprecations.items():
        what = f"{schema} {name}".strip()
        if name not in known.get(schema, ()):
            yield None, None, f"a deprecation refers to {what or 'nothing'}, which does not exist"
        if not message:
            yield None, None, f"the deprecation of {what} has no message"
