"""The ImageSetConfiguration whose ranges take in the entries of a mirror."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from resolver.api.inputs.image_sets.config import API_VERSION, KIND, CatalogFilter
from resolver.api.inputs.image_sets.filtering import Refused, bounds_for, filtered, new_faults
from resolver.common.fields import Json
from resolver.common.phrases import join_names
from resolver.common.warnings import CodedWarning, warning
from variables.mirroring.pruning import Choice, with_packages
from variables.model.catalog import Catalog, Channel, Package


class ImageSetBuilder:
    """``images`` has the image, or else the name, to write for each catalog."""

    def __init__(self, images: Mapping[Catalog, str]) -> None:
        self._images = images

    def image_set(self, choice: Choice) -> Json:
        operators = [self._operator(catalog, choice) for catalog in self._images]
        listed = [operator for operator in operators if operator["packages"]]
        return {"kind": KIND, "apiVersion": API_VERSION, "mirror": {"operators": listed}}

    def realise(self, choice: Choice) -> tuple[dict[Catalog, Catalog], set[Package]]:
        """What oc-mirror would make, and the packages that it would refuse or spoil."""
        made, faulty = {}, set[Package]()
        for catalog in self._images:
            operator, made[catalog] = self._operator(catalog, choice), with_packages(catalog, ())
            while operator["packages"]:
                try:
                    made[catalog] = filtered(catalog, CatalogFilter.model_validate(operator))
                    break
                except Refused as error:
                    faulty.update(filter(None, [catalog.packages.get(error.package)]))
                    others = [p for p in operator["packages"] if p["name"] != error.package]
                    operator["packages"] = others if error.package else []
            faulty.update(catalog.packages[name] for name, _ in new_faults(catalog, made[catalog]))
        return made, faulty

    def unbounded(self, choice: Choice) -> Iterator[CodedWarning]:
        for catalog in self._images:
            channels = (c for p in catalog.packages.values() for c in p.channels.values())
            if broken := sorted({c.package for c in channels if c in choice and c.defect}):
                yield warning(
                    "image-set",
                    f"The imageSet takes whole channels of catalog {catalog.name}, because "
                    f"oc-mirror copies the broken channels of {join_names(broken)} only with "
                    "full: true.",
                )

    def _operator(self, catalog: Catalog, choice: Choice) -> Json:
        """Only ``full`` takes a broken channel, and then no channel can have bounds."""
        kept = {
            package: channels
            for package in catalog.packages.values()
            if (channels := [c for c in package.channels.values() if c in choice])
        }
        is_full = any(channel.defect for channels in kept.values() for channel in channels)
        packages = [
            _package(package, channels, choice, is_full) for package, channels in kept.items()
        ]
        operator: Json = {"catalog": self._images[catalog]}
        return operator | ({"full": True} if is_full else {}) | {"packages": packages}


def _package(package: Package, channels: list[Channel], choice: Choice, is_full: bool) -> Json:
    listed = [{"name": c.name} | ({} if is_full else bounds_for(c, choice[c])) for c in channels]
    return {"name": package.name, "defaultChannel": channels[0].name, "channels": listed}
