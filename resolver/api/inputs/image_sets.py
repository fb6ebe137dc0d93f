"""oc-mirror v2's ImageSetConfiguration, and its filter. This follows catalog-filter v0.0.4."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictStr
from pydantic.alias_generators import to_camel

from resolver.common import phrases
from resolver.common.errors import FieldError, InputError, Path
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.explain.findings import invalid
from resolver.readers.catalogs.partial import PartialCatalog
from resolver.readers.documents.settings import read_settings
from variables.mirroring.smallest import pruned, with_packages
from variables.model.bundles import Requirement
from variables.model.catalog import Catalog, Channel, Package
from variables.versions.ranges import Range, parse_range
from variables.versions.semantic import parse_lenient

KIND, API_VERSION = "ImageSetConfiguration", "mirror.openshift.io/v2alpha1"


def _bound(text: str) -> str:
    try:
        parse_lenient(re.split("[-+]", text)[0] if text else "0")
        parse_range(f">={text or 0}", "request")
    except ValueError:
        raise ValueError(f"{text!r} is not a version") from None
    return text


class _OcMirrorModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class _Bounded(_OcMirrorModel):
    name: StrictStr
    min_version: Annotated[StrictStr, AfterValidator(_bound)] = ""
    max_version: Annotated[StrictStr, AfterValidator(_bound)] = ""

    @property
    def range(self) -> Range | None:
        ends = ((">=", self.min_version), ("<=", self.max_version))
        text = " ".join(operator + version for operator, version in ends if version)
        return parse_range(text, "request") if text else None


class _PackageFilter(_Bounded):
    channels: list[_Bounded] = []
    default_channel: StrictStr = ""


class CatalogFilter(_OcMirrorModel):
    catalog: StrictStr = Field(min_length=1)
    packages: list[_PackageFilter] = []
    full: StrictBool = False
    target_catalog: StrictStr = ""
    target_tag: StrictStr = ""
    target_catalog_source_template: StrictStr = ""
    platforms: Any = None
    skip_dependencies: StrictBool = False

    @property
    def target(self) -> tuple[str, str]:
        """The repository and the tag that the catalog is mirrored to."""
        name, _, digest = self.catalog.removeprefix("oci://").partition("@")
        repository, colon, tag = name.rpartition(":")
        if not colon or "/" in tag:
            repository, tag = name, digest.partition(":")[2] or "latest"
        return self.target_catalog or repository, self.target_tag or tag

    def is_for(self, name: str, image: str) -> bool:
        repository, tag = self.target
        last = repository.rpartition("/")[2]
        suffix = re.sub(r"[^a-z0-9]", "-", tag[:12].lower())
        made = [f"{prefix}-{last.replace('.', '-')}-{suffix}" for prefix in ("cs", "cc")]
        return image == self.catalog or name in (self.catalog, last, *made)


class _MirrorSection(_OcMirrorModel):
    operators: list[CatalogFilter] = []
    platform: Any = None
    additional_images: Any = None
    helm: Any = None
    blocked_images: Any = None
    samples: Any = None


class _Configuration(_OcMirrorModel):
    kind: StrictStr = ""
    api_version: StrictStr = ""
    mirror: _MirrorSection = _MirrorSection()
    archive_size: Any = None


class _ImageSet:
    """A loaded ImageSetConfiguration. Raises InputError where oc-mirror would refuse to load it."""

    def __init__(self, source: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        self.settings = read_settings(source, _Configuration, "config")
        self.operators = self.settings.value.mirror.operators
        for error in _errors(self.operators):
            raise self.settings.error(error)

    def filter_for(self, catalog: Catalog, image: str, *, is_alone: bool) -> CatalogFilter | None:
        if is_alone and len(self.operators) == 1:
            return self.operators[0]
        return next((one for one in self.operators if one.is_for(catalog.name, image)), None)

    def lacks(self, names: Iterable[str]) -> InputError:
        listed = join_names(one.catalog for one in self.operators) or "none"
        return InputError(
            f"{self.settings.place}: none of its catalogs ({listed}) is {join_names(names, 'or')}; "
            "read the catalog from that image, or name it after the image's last part"
        )


def _errors(operators: list[CatalogFilter]) -> Iterator[FieldError]:
    yield from _repeats((one.target for one in operators), ("mirror", "operators"))
    for number, operator in enumerate(operators):
        at = ("mirror", "operators", number, "packages")
        yield from _repeats((package.name for package in operator.packages), at)
        for index, package in enumerate(operator.packages):
            yield from _repeats((one.name for one in package.channels), (*at, index, "channels"))
            if package.range and any(channel.range for channel in package.channels):
                yield FieldError((*at, index), "has bounds both on itself and on a channel")


def _repeats(keys: Iterable[object], at: Path) -> Iterator[FieldError]:
    seen: Counter[object] = Counter()
    for index, key in enumerate(keys):
        seen[key] += 1
        if seen[key] == 2:
            yield FieldError((*at, index), "repeats an earlier one")


class Refused(Exception):
    """oc-mirror stops with an error."""

    def __init__(self, package: str, problem: str) -> None:
        super().__init__(f"package {package}: {problem}" if package else problem)
        self.package = package


def filtered(catalog: Catalog, wanted: CatalogFilter) -> Catalog:
    """The catalog that oc-mirror would make. Raises Refused."""
    filters = {one.name: one for one in wanted.packages}
    if isinstance(catalog, PartialCatalog):
        catalog = catalog.completed(filters or catalog.packages)
    packages = [
        _package(package, filters.get(name) or _PackageFilter(name=name), wanted.full)
        for name, package in catalog.packages.items()
        if name in filters or not filters
    ]
    if not any(package.bundles for package in packages):
        hints = "".join(f"; {text}" for text in _misspellings(catalog, wanted))
        raise Refused("", f"no related images found, because no bundle is selected{hints}")
    return with_packages(catalog, packages)


def _filtered_with_warnings(catalog: Catalog, wanted: CatalogFilter, place: str) -> Catalog:
    """Filter, and warn of the mistakes that oc-mirror accepts in silence. Raises InputError."""
    try:
        result = filtered(catalog, wanted)
        _require_related_images(result)
    except Refused as error:
        raise InputError(f"{place}: oc-mirror refuses it: {error}") from None
    found = [f"{text}; oc-mirror ignores that" for text in _misspellings(catalog, wanted)]
    found += _equal_bounds(result, wanted)
    found += _missing_dependencies(catalog, result)
    found += (f"opm would reject the result: {text}" for _, text in new_faults(catalog, result))
    return replace(result, warnings=(*catalog.warnings, *(f"{place}: {text}." for text in found)))


def _require_related_images(result: Catalog) -> None:
    """One related image that oc-mirror cannot parse fails the whole catalog. Raises Refused."""
    bundles = (b for package in result.packages.values() for b in package.bundles.values())
    if bad := [f"{b.unmirrorable!r} of {b.name}" for b in bundles if b.unmirrorable is not None]:
        raise Refused("", f"it cannot copy the related image {join_names(bad)}")


def new_faults(catalog: Catalog, result: Catalog) -> Iterator[tuple[str, str]]:
    """The validation rules that only the result breaks, each with its package."""
    for name, package in result.packages.items():
        if found := list(invalid(package)):
            old = {(f.channel, f.bundle) for f in invalid(catalog.packages[name])}
            for one in (one for one in found if (one.channel, one.bundle) not in old):
                subject = one.bundle or f"{name}{f' channel {one.channel}' if one.channel else ''}"
                yield name, f"{subject}: {one.message}"


def _package(package: Package, wanted: _PackageFilter, is_full: bool) -> Package:
    bounds = {channel.name: channel.range for channel in wanted.channels}
    channels = [c for c in package.channels.values() if not bounds or c.name in bounds]
    names, default = [c.name for c in channels], wanted.default_channel or package.default_channel
    if default and default not in names:
        problem = (
            f"the default channel {default} was filtered out, a new default channel must be "
            "configured"
        )
        if wanted.default_channel:
            problem = f"the defaultChannel {default} does not exist in the filtered output"
        raise Refused(package.name, problem + did_you_mean(near_misses(default, package.channels)))
    entries, bundles = {}, set()
    for channel in channels:
        versions = bounds.get(channel.name) or wanted.range
        if is_full and versions:
            raise Refused(package.name, "full: true cannot be mixed with minVersion or maxVersion")
        kept = set(channel.entries) if is_full else _selected(package, channel, versions)
        if not kept and not is_full and channel.name == package.default_channel:
            problem = f"the range {versions} results in an empty channel {channel.name}"
            raise Refused(package.name, problem)
        if kept or is_full:
            entries[channel.name] = [e for name, e in channel.entries.items() if name in kept]
        bundles |= kept
    return pruned(package, entries, default, bundles, names)


def _selected(package: Package, channel: Channel, versions: Range | None) -> set[str]:
    """The part of the chain that covers what is in range, with its members' skips in range."""
    head = _head(channel)
    if versions is None:
        return {head}

    def in_range(names: tuple[str, ...]) -> set[str]:
        bundles = filter(None, map(package.bundles.get, names))
        return {bundle.name for bundle in bundles if versions.contains(bundle.version)}

    chain = [(entry.bundle.name, entry.skips) for entry in channel.walk]
    chain += [(last, ())] if (last := channel.walk[-1].replaces) else []
    seen: set[str] = set()
    credited = []
    for place, (name, skips) in reversed(list(enumerate(chain))):
        if covered := in_range((name, *skips)) - seen:
            seen |= covered
            credited.append(place)
    kept = chain[credited[-1] : credited[0] + 1] if credited else []
    return {one for name, skips in kept for one in (name, *in_range(skips))}


def _head(channel: Channel) -> str:
    where, heads = f"in channel {channel.name}", channel.heads
    if len(heads) != 1:
        problem = f"multiple channel heads found {where}: {join_names(heads)}"
        raise Refused(channel.package, problem if heads else f"no channel heads found {where}")
    try:
        edges = {name: filter(None, (e.replaces, *e.skips)) for name, e in channel.entries.items()}
        TopologicalSorter(edges).prepare()
    except CycleError:
        raise Refused(channel.package, f"detected a cycle {where}") from None
    return heads[0]


def _misspellings(catalog: Catalog, wanted: CatalogFilter) -> Iterator[str]:
    for one in wanted.packages:
        if not (package := catalog.packages.get(one.name)):
            hint = join_names(near_misses(one.name, catalog.packages), "or")
            yield f"there is no package {one.name}" + (f" (did you mean {hint}?)" if hint else "")
            continue
        for channel in (c for c in one.channels if c.name not in package.channels):
            yield f"{one.name} has no channel {channel.name}, only {join_names(package.channels)}"


def _equal_bounds(result: Catalog, wanted: CatalogFilter) -> Iterator[str]:
    for one in (one for one in wanted.packages if one.name in result.packages):
        own = {channel.name: channel for channel in one.channels if channel.range}
        for name, channel in result.packages[one.name].channels.items():
            bounds, kept = own.get(name, one), len(channel.entries)
            if bounds.range and bounds.min_version == bounds.max_version and kept > 1:
                yield (
                    f"channel {name} of {one.name} has equal bounds, for which oc-mirror 4.19 and "
                    f"later keep only one of these {kept} bundles"
                )


def _missing_dependencies(catalog: Catalog, result: Catalog) -> Iterator[str]:
    def is_met(requirement: Requirement, within: Catalog) -> bool:
        channels = (c for p in within.holding(requirement.target()) for c in p.channels.values())
        return any(requirement.matches(entry.bundle) for c in channels for entry in c.chain)

    for package in result.packages.values():
        for requirement in sorted(package.requirements, key=phrases.needs):
            if not requirement.defect() and not is_met(requirement, result):
                bundles = package.bundles.values()
                owners = (bundle for bundle in bundles if requirement in bundle.requirements)
                versions = phrases.versions(phrases.spans_of(owners, bundles))
                why = "is left out" if is_met(requirement, catalog) else "the catalog lacks"
                yield f"{package.name} {versions} needs {phrases.needs(requirement)}, which {why}"


def filter_catalog(catalog: Catalog, config: Mapping[str, Any] | str | os.PathLike[str]) -> Catalog:
    """Apply an ImageSetConfiguration, given as parsed data or as a path.

    Of several catalogs in it, the one with this catalog's image or name counts. What oc-mirror
    lets through in silence is logged, and among the result's ``warnings``. Raises InputError
    where oc-mirror refuses.
    """
    image_set = _ImageSet(config)
    wanted = image_set.filter_for(catalog, catalog.image, is_alone=True)
    if wanted is None:
        raise image_set.lacks([catalog.name])
    result = _filtered_with_warnings(catalog, wanted, image_set.settings.place)
    for warning in result.warnings[len(catalog.warnings) :]:
        logging.getLogger("resolver").warning("warning: %s", warning)
    return result


def as_mirrored(
    config: Mapping[str, Any] | str | os.PathLike[str],
    catalogs: Sequence[Catalog],
    images: Mapping[str, str],
) -> list[Catalog]:
    """Filter the catalogs. ``images`` has the cluster's image for each catalog, by name."""
    image_set, is_alone = _ImageSet(config), len(catalogs) == 1
    place, found = image_set.settings.place, []
    filters = [
        image_set.filter_for(c, c.image or images.get(c.name, ""), is_alone=is_alone)
        for c in catalogs
    ]
    if not any(filters):
        raise image_set.lacks([catalog.name for catalog in catalogs] or ["given"])
    for catalog, wanted in zip(catalogs, filters, strict=True):
        note = f"{place} does not mirror catalog {catalog.name}, which is used whole all the same."
        whole = replace(catalog, warnings=(*catalog.warnings, note))
        found.append(_filtered_with_warnings(catalog, wanted, place) if wanted else whole)
    return found
