"""A policy file: the caller's rules, in YAML."""

from __future__ import annotations

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictStr,
    model_validator,
)

from resolver.readers.documents.parsing import decode
from resolver.readers.documents.settings import read_settings
from resolver.readers.documents.yaml_values import refuse_repeated_keys
from variables.model.bundles import Bundle
from variables.model.policy import (
    AnyRule,
    Avoid,
    Exclusive,
    Forbid,
    Require,
    Target,
    TestOfPackages,
)
from variables.versions.ranges import parse_range


def _range(text: str) -> str:
    try:
        parse_range(text, "request")
    except ValueError as error:
        raise ValueError(f"{text!r} is not a version range: {error}") from None
    return text


def _name(text: str) -> str:
    if not set(text).isdisjoint("*?["):
        raise ValueError(f"{text!r} is a glob, but this rule takes a package's name")
    return text


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


_Text = Annotated[StrictStr, Field(min_length=1)]
_Name = Annotated[_Text, AfterValidator(_name)]
_RangeText = Annotated[_Text, AfterValidator(_range)]
_Texts = Annotated[list[_Text], BeforeValidator(_listed), Field(min_length=1)]


class _PolicyModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _BundleTest(_PolicyModel):
    """A bundle has to pass each part that is given."""

    package: _Texts | None = None
    version: _RangeText | None = None
    image: _Texts | None = None
    deprecated: StrictBool | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> _BundleTest:
        if not self.model_fields_set:
            raise ValueError("needs at least one of package, version, image and deprecated")
        return self

    def passes(self, bundle: Bundle) -> bool:
        return (
            (not self.package or any(fnmatchcase(bundle.package, glob) for glob in self.package))
            and (not self.version or _is_within(bundle, self.version))
            and (not self.image or any(_is_under(bundle.image, prefix) for prefix in self.image))
            and self.deprecated in (None, bundle.deprecated)
        )


class _RequireSpec(_PolicyModel):
    package: _Name
    other: _Name
    range: _RangeText | None = None


class _TargetSpec(_PolicyModel):
    package: _Name
    version: _RangeText


_Tests = Annotated[list[_BundleTest], BeforeValidator(_listed)]


class _RuleSpec(_PolicyModel):
    because: _Text
    forbid: _Tests | None = None
    allow: _Tests | None = None
    avoid: _Tests | None = None
    exclusive: Annotated[list[_Name], Field(min_length=2)] | None = None
    require: _RequireSpec | None = None
    target: _TargetSpec | None = None

    @model_validator(mode="after")
    def _is_one_rule(self) -> _RuleSpec:
        if len(self.model_fields_set) != 2:
            kinds = "forbid, allow, avoid, exclusive, require and target"
            raise ValueError(f"needs exactly one of {kinds}")
        return self

    def rule(self) -> AnyRule:
        if self.exclusive:
            return Exclusive(*self.exclusive, because=self.because)
        if self.require:
            return Require(**self.require.model_dump(), because=self.because)
        if self.target:
            return Target(self.target.package, self.target.version, because=self.because)
        tests = self.avoid or self.forbid or self.allow or []
        patterns = tuple(glob for test in tests for glob in test.package or ())
        passes = partial(_passes_any, tests)
        if self.avoid is not None:
            return Avoid(TestOfPackages(passes, patterns), because=self.because)
        if self.forbid is not None:
            return Forbid(TestOfPackages(passes, patterns), because=self.because)
        return Forbid(TestOfPackages(lambda one: not passes(one), patterns), because=self.because)


class _PolicyFile(_PolicyModel):
    rules: list[_RuleSpec]


def load_policy(source: str | os.PathLike[str] | Mapping[str, Any]) -> list[AnyRule]:
    """Read the ``rules`` of a policy file, or of its parsed data. Raises InputError."""
    settings = read_settings(source, _PolicyFile, "policy")
    if settings.file:
        refuse_repeated_keys(decode(settings.file.read(), settings.place), settings.place)
    return [one.rule() for one in settings.value.rules]


def _passes_any(tests: list[_BundleTest], bundle: Bundle) -> bool:
    return any(test.passes(bundle) for test in tests)


def _is_within(bundle: Bundle, text: str) -> bool:
    """A pre-release also counts as its release, so that it cannot evade a rule."""
    versions = parse_range(text, "request")
    return any(map(versions.contains, (bundle.version, bundle.version.partition("-")[0])))


def _is_under(image: str, prefix: str) -> bool:
    """``example.com/a`` is no prefix of ``example.com/abc``."""
    rest = image.removeprefix(prefix)
    return rest != image and (not prefix[-1].isalnum() or rest[:1] in "/:@")
