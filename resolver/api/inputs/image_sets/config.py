"""The file, and the names that oc-mirror derives from it."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictStr,
    model_validator,
)
from pydantic.alias_generators import to_camel

from resolver.api.inputs.versions import minor_in, renamed
from resolver.common.errors import FieldError, Path
from resolver.common.fields import Json, fold
from resolver.common.phrases import join_names
from resolver.common.warnings import CodedWarning, warning
from resolver.readers.documents.settings import read_settings
from variables.versions.ranges import Range, parse_range
from variables.versions.semantic import parse_lenient

KIND, API_VERSION = "ImageSetConfiguration", "mirror.openshift.io/v2alpha1"
_V1 = "mirror.openshift.io/v1alpha2"
_ONLY_IN_V1 = ("storage_config", "target_name", "original_ref", "min_bundle")


def _bound(text: str) -> str:
    try:
        parse_lenient(re.split("[-+]", text)[0] if text else "0")
        parse_range(f">={text or 0}", "request")
    except ValueError:
        raise ValueError(f"{text!r} is not a version") from None
    return text


class _OcMirrorModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _in_proper_case(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        try:
            return fold(data, *map(to_camel, cls.model_fields))
        except FieldError as error:
            raise ValueError(f"has {error.field} in two spellings") from None


class Bounded(_OcMirrorModel):
    name: StrictStr
    min_version: Annotated[StrictStr, AfterValidator(_bound)] = ""
    max_version: Annotated[StrictStr, AfterValidator(_bound)] = ""
    min_bundle: StrictStr = ""

    @property
    def range(self) -> Range | None:
        ends = ((">=", self.min_version), ("<=", self.max_version))
        text = " ".join(operator + version for operator, version in ends if version)
        return parse_range(text, "request") if text else None


class PackageFilter(Bounded):
    channels: list[Bounded] = []
    default_channel: StrictStr = ""


class CatalogFilter(_OcMirrorModel):
    catalog: StrictStr = Field(min_length=1)
    packages: list[PackageFilter] = []
    full: StrictBool = False
    target_catalog: StrictStr = ""
    target_tag: StrictStr = ""
    target_catalog_source_template: StrictStr = ""
    platforms: Any = None
    skip_dependencies: StrictBool = False
    target_name: StrictStr = ""
    original_ref: StrictStr = ""

    @property
    def source(self) -> tuple[str, str]:
        return _repository_and_tag(self.catalog)

    @property
    def target(self) -> tuple[str, str]:
        """The repository and the tag that the catalog is mirrored to."""
        repository, tag = self.source
        return self.target_catalog or self.target_name or repository, self.target_tag or tag

    def object_name(self, prefix: str) -> str:
        """That of the CatalogSource (``cs``) or the ClusterCatalog (``cc``) from oc-mirror."""
        return _object_name(prefix, *self.target)

    def is_for(self, name: str, image: str) -> bool:
        """Whether it mirrors this catalog, for some version of OpenShift."""
        places, minor = (self.source, self.target), minor_in(self.catalog)
        lasts = {_last(repository) for repository, _ in places}
        made = {_object_name(prefix, *place) for prefix in ("cs", "cc") for place in places}
        own = renamed(name, minor_in(name), minor) if minor and minor_in(name) else name
        is_named = name in (self.catalog, *lasts) or own in made
        return is_named or (bool(image) and _last(_repository_and_tag(image)[0]) in lasts)


def _repository_and_tag(image: str) -> tuple[str, str]:
    name, _, digest = image.removeprefix("oci://").partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:
        return name, digest.partition(":")[2] or "latest"
    return repository, tag


def _last(repository: str) -> str:
    return repository.rpartition("/")[2]


def _object_name(prefix: str, repository: str, tag: str) -> str:
    suffix = re.sub(r"[^a-z0-9]", "-", tag[:12].lower())
    return f"{prefix}-{_last(repository).replace('.', '-')}-{suffix}"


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
    storage_config: Any = None


class ImageSet(NamedTuple):
    place: str
    operators: tuple[CatalogFilter, ...]
    rest: Json
    """The configuration for oc-mirror v2, but for the operators."""
    is_v1: bool
    completed: frozenset[str] = frozenset()
    """For v1: the catalogs whose entries have got their dependencies."""

    @classmethod
    def read(cls, source: Mapping[str, Any] | str | os.PathLike[str]) -> ImageSet:
        """Raises InputError where oc-mirror would refuse to load it."""
        settings = read_settings(source, _Configuration, "config")
        config = settings.value
        is_v1 = config.api_version == _V1
        for error in (
            *(() if is_v1 else _fields_of_v1(config, ())),
            *_errors(config.mirror.operators),
        ):
            raise settings.error(error)
        rest = config.model_dump(by_alias=True, exclude_defaults=True, exclude={"storage_config"})
        rest = {"kind": KIND} | rest | {"apiVersion": API_VERSION}
        return cls(settings.place, tuple(config.mirror.operators), rest, is_v1)

    def warnings(self) -> list[CodedWarning]:
        text = (
            f"{self.place} is for oc-mirror v1. It was judged by the rules of v2, as the "
            "converted configuration, which lists the dependencies. Given this file, v2 would "
            "refuse it or leave them out."
        )
        every = (one.catalog for one in self.operators)
        if unread := join_names(name for name in every if name not in self.completed):
            text += f" What it says of {unread} is not converted, because that was not given."
        return [warning("image-set", text)] if self.is_v1 else []

    def converted(self) -> Json | None:
        """For a configuration of oc-mirror v1: the same for v2."""
        operators = [one.model_dump(by_alias=True, exclude_defaults=True) for one in self.operators]
        mirror = self.rest.get("mirror", {}) | {"operators": operators}
        return self.rest | {"mirror": mirror} if self.is_v1 else None


def _fields_of_v1(model: _OcMirrorModel, at: Path) -> Iterator[FieldError]:
    for name, value in model:
        here = (*at, to_camel(name))
        if name in _ONLY_IN_V1 and value:
            yield FieldError(here, f"is not a known field, unless the apiVersion is {_V1}")
        elif isinstance(value, _OcMirrorModel):
            yield from _fields_of_v1(value, here)
        for index, item in enumerate(value) if isinstance(value, list) else ():
            yield from (
                _fields_of_v1(item, (*here, index)) if isinstance(item, _OcMirrorModel) else ()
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
