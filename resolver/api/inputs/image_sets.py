"""oc-mirror v2's ImageSetConfiguration, as far as it concerns operators."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictStr
from pydantic.alias_generators import to_camel

from resolver.common.errors import FieldError, InputError, Path
from resolver.common.phrases import join_names
from resolver.readers.documents.settings import SettingsFile, read_settings
from variables.model.catalog import Catalog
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


class _Strict(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class Bounded(_Strict):
    name: StrictStr
    min_version: Annotated[StrictStr, AfterValidator(_bound)] = ""
    max_version: Annotated[StrictStr, AfterValidator(_bound)] = ""

    @property
    def range(self) -> Range | None:
        ends = ((">=", self.min_version), ("<=", self.max_version))
        text = " ".join(operator + version for operator, version in ends if version)
        return parse_range(text, "request") if text else None


class PackageFilter(Bounded):
    channels: list[Bounded] = []
    default_channel: StrictStr = ""


class CatalogFilter(_Strict):
    catalog: StrictStr = Field(min_length=1)
    packages: list[PackageFilter] = []
    full: StrictBool = False
    target_catalog: StrictStr = ""
    target_tag: StrictStr = ""
    target_catalog_source_template: StrictStr = ""
    platforms: Any = None
    skip_dependencies: StrictBool = False

    @property
    def target(self) -> tuple[str, str]:
        """The repository and the tag that it is mirrored to."""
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


class _Content(_Strict):
    operators: list[CatalogFilter] = []
    platform: Any = None
    additional_images: Any = None
    helm: Any = None
    blocked_images: Any = None
    samples: Any = None


class _Configuration(_Strict):
    kind: StrictStr = ""
    api_version: StrictStr = ""
    mirror: _Content = _Content()
    archive_size: Any = None


class ImageSet:
    """Raises InputError for what oc-mirror refuses as it loads one."""

    def __init__(self, source: Mapping[str, Any] | str | os.PathLike[str]) -> None:
        self.settings: SettingsFile[_Configuration] = read_settings(
            source, _Configuration, "config"
        )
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
