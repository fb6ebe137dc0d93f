"""Trying a configuration: the catalogs as oc-mirror would leave them, and what it lets through."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from resolver.api.inputs.image_sets.config import CatalogFilter, ImageSet
from resolver.api.inputs.image_sets.filtering import (
    Refused,
    filtered,
    misspellings,
    new_faults,
    providers,
    unmet,
    unmirrorable,
)
from resolver.api.inputs.image_sets.from_v1 import with_dependencies, without_fields_of_v1
from resolver.api.inputs.versions import minor_in, stated_minor
from resolver.common import phrases
from resolver.common.errors import InputError
from resolver.common.phrases import join_names
from resolver.common.warnings import CodedWarning, warning
from variables.mirroring.pruning import with_packages
from variables.model.catalog import Catalog


class Given(NamedTuple):
    """A catalog, and what tells which entry of a configuration is for it."""

    catalog: Catalog
    image: str = ""
    minor: str = ""
    """The version of OpenShift that it is for, if that is known."""
    is_of_that_minor: bool = False
    """Whether that is certain, so that no entry for another version may stand in."""


class Trial:
    """One configuration, on the catalogs of one version after another. Raises InputError."""

    def __init__(self, config: ImageSet) -> None:
        self.config = config
        """A configuration of v1 gains the dependencies of each catalog that it is tried on."""

    @classmethod
    def of(cls, source: Mapping[str, Any] | str | os.PathLike[str]) -> Trial:
        config = ImageSet.read(source)
        return cls(config._replace(operators=tuple(map(without_fields_of_v1, config.operators))))

    def today(self, catalogs: Sequence[Given]) -> list[Catalog]:
        """One that the configuration does not mirror is used whole."""
        is_alone = len(catalogs) == 1
        if not any(self._family(one, is_alone) for one in catalogs):
            raise self.lacks([one.catalog.name for one in catalogs] or ["given"])
        return [self._mirrored(one, is_alone) or self._whole(one.catalog) for one in catalogs]

    def later(self, given: Given, *, is_alone: bool) -> Catalog:
        """One that is mirrored only for other versions of OpenShift is empty."""
        if found := self._mirrored(given, is_alone):
            return found
        if not self._family(given, is_alone):
            return self._whole(given.catalog)
        what = f"has no catalog {given.catalog.name} for OpenShift {given.minor}"
        return _noted(with_packages(given.catalog, ()), [f"{self.config.place} {what}."])

    def entry_for(self, given: Given, is_alone: bool) -> CatalogFilter | None:
        family = self._family(given, is_alone)
        minors = ((one, minor_in(one.catalog)) for one in family)
        fitting = [one for one, minor in minors if minor in ("", given.minor)]
        if len(family) == 1 and not given.is_of_that_minor:
            return family[0]
        if exact := [one for one in fitting or family if one.catalog == given.image]:
            return exact[0] if fitting or not given.minor else None
        if family and not (given.minor or fitting):
            raise InputError(
                f"{self.config.place}: it has catalog {given.catalog.name} for several versions of "
                "OpenShift; say which is meant, with --openshift-version or in the catalog's path"
            )
        return next(iter(fitting), None)

    def lacks(self, names: Iterable[str]) -> InputError:
        listed = join_names(one.catalog for one in self.config.operators) or "none"
        return InputError(
            f"{self.config.place}: none of its catalogs ({listed}) is {join_names(names, 'or')}; "
            "read the catalog from that image, or name it after the image's last part"
        )

    def _family(self, given: Given, is_alone: bool) -> list[CatalogFilter]:
        """The entries for a catalog, whatever their version."""
        every = self.config.operators
        named = [one for one in every if one.is_for(given.catalog.name, given.image)]
        is_one_catalog = is_alone and len({one.source[0] for one in every}) == 1
        return named or (list(every) if is_one_catalog else [])

    def _mirrored(self, given: Given, is_alone: bool) -> Catalog | None:
        catalog, place, notes = given.catalog, self.config.place, []
        if not (wanted := self.entry_for(given, is_alone)):
            return None
        try:
            if self.config.is_v1:
                converted, added = with_dependencies(catalog, wanted)
                text = f"the conversion takes in what is needed of {join_names(added)}"
                notes += [f"in {wanted.catalog}, {text}"] if added else []
                operators = (converted if one is wanted else one for one in self.config.operators)
                completed = self.config.completed | {wanted.catalog}
                self.config = self.config._replace(operators=tuple(operators), completed=completed)
                wanted = converted
            result = filtered(catalog, wanted)
            if images := unmirrorable(result):
                raise Refused("", f"it cannot copy the related image {images}")
        except Refused as error:
            raise InputError(f"{place}: oc-mirror refuses it: {error}") from None
        notes += _mismatch(given, wanted)
        notes += _let_through(catalog, wanted, result)
        return _noted(result, [f"{place}: {text}." for text in notes])

    def _whole(self, catalog: Catalog) -> Catalog:
        what = f"does not mirror catalog {catalog.name}, which is used whole all the same"
        return _noted(catalog, [f"{self.config.place} {what}."])


def renamings(
    trial: Trial, catalogs: Sequence[Given], asked_for: Collection[str]
) -> Iterator[CodedWarning]:
    """Warn where requests name a catalog of oc-mirror's, which it would now call otherwise."""
    for given in catalogs:
        name, wanted = given.catalog.name, trial.entry_for(given, len(catalogs) == 1)
        if not (wanted and name in asked_for and name.startswith(("cs-", "cc-"))):
            continue
        if (new := wanted.object_name(name[:2])) not in asked_for:
            kind, who = _KINDS[name[:2]]
            causes = {"targetCatalog": wanted.target_catalog, "targetTag": wanted.target_tag}
            cause = join_names(key for key, value in causes.items() if value) or wanted.catalog
            yield warning(
                "image-set",
                f"{trial.config.place}: with {cause}, oc-mirror makes the {kind} {new}, which no "
                f"{who} names. Those that name {name} will not get the new mirror.",
            )


_KINDS = {"cs": ("CatalogSource", "Subscription"), "cc": ("ClusterCatalog", "ClusterExtension")}


def _noted(catalog: Catalog, notes: Sequence[str]) -> Catalog:
    return replace(catalog, warnings=(*catalog.warnings, *notes))


def _mismatch(given: Given, wanted: CatalogFilter) -> Iterator[str]:
    """The only entry is used for the only catalog, even where they are known to differ."""
    name, minor = given.catalog.name, minor_in(wanted.catalog)
    start = f"it mirrors {wanted.catalog}, but was tried on"
    if given.image and not wanted.is_for(name, given.image):
        yield f"{start} catalog {name}, which is {given.image}"
    elif minor and given.minor not in ("", minor):
        yield f"{start} the catalog of OpenShift {given.minor}"


def _let_through(catalog: Catalog, wanted: CatalogFilter, result: Catalog) -> Iterator[str]:
    """The mistakes that oc-mirror accepts in silence."""
    yield from (f"{text}; oc-mirror ignores that" for text in misspellings(catalog, wanted))
    yield from _equal_bounds(result, wanted)
    for package, requirement in unmet(result):
        bundles = package.bundles.values()
        owners = (bundle for bundle in bundles if requirement in bundle.requirements)
        versions = phrases.versions(phrases.spans_of(owners, bundles))
        why = "is left out" if any(providers(requirement, catalog)) else "the catalog lacks"
        yield f"{package.name} {versions} needs {phrases.needs(requirement)}, which {why}"
    yield from (f"opm would reject the result: {text}" for _, text in new_faults(catalog, result))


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


def filter_catalog(catalog: Catalog, config: Mapping[str, Any] | str | os.PathLike[str]) -> Catalog:
    """Apply an ImageSetConfiguration, given as parsed data or as a path.

    Of several catalogs in it, the one with this catalog's image or name, and its version, counts.
    What oc-mirror lets through in silence is logged, and among the result's ``warnings``. Raises
    InputError where oc-mirror refuses.
    """
    trial, given = Trial.of(config), Given(catalog, catalog.image, stated_minor(catalog))
    if not trial.entry_for(given, True):
        raise trial.lacks([catalog.name])
    [result] = trial.today([given])
    result = _noted(result, [one.message for one in trial.config.warnings()])
    for text in result.warnings[len(catalog.warnings) :]:
        logging.getLogger("resolver").warning("warning: %s", text)
    return result
