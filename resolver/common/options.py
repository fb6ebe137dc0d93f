"""The options that ``resolve``, ``why`` and the plans share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TypedDict, cast

from constraints import Deadline
from resolver.common.codes import Ignore
from resolver.common.errors import InputError
from resolver.common.v1_features import parse_gates
from variables.model.policy import AnyRule, Policy
from variables.model.scope import Platform, ServerVersion
from variables.model.upgrade_graph import Successors
from variables.versions.semantic import parse_lenient

GLOBAL_NAMESPACES = ("olm", "openshift-marketplace")


class Options(TypedDict, total=False):
    successors: Successors
    kube_version: str | None
    openshift_version: str | None
    formats: Iterable[str] | None
    global_namespace: str | Iterable[str] | None
    complete: bool | None
    now: datetime | None
    timeout: float | None
    switch_channels: Iterable[str] | None
    least: bool | None
    rules: Iterable[AnyRule] | None
    ignore: Iterable[str] | None
    v1_features: Iterable[str] | None


def reusable(options: Options) -> Options:
    """A copy for several runs: it has no None, no iterator, and no list of the caller's."""
    given = ((name, value) for name, value in options.items() if value is not None)
    return cast(Options, {k: tuple(v) if isinstance(v, Iterator | list) else v for k, v in given})


class Settings:
    """The options, checked, with their defaults. The timeout runs from here."""

    def __init__(self, options: Options) -> None:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            raise TypeError(f"there is no option {unknown[0]!r}")
        self.successors = options.get("successors") or "legacy"
        if self.successors not in ("legacy", "semver") and not callable(self.successors):
            raise InputError(f"successors: {self.successors!r} is not legacy, semver or a function")
        self.platform = Platform(
            server_version("kube_version", options.get("kube_version")),
            server_version("openshift_version", options.get("openshift_version")),
            _names(options.get("formats")),
        )
        self.global_namespaces = _names(options.get("global_namespace")) or GLOBAL_NAMESPACES
        self.switch_channels = _names(options.get("switch_channels"))
        self.least = bool(options.get("least"))
        rules = options.get("rules")
        rules = [rules] if isinstance(rules, AnyRule) else list(rules or ())
        self.policy = Policy(rules) if rules else None
        self.ignore = list(map(Ignore.parse, _names(options.get("ignore")) or ()))
        self.v1_gates = parse_gates(_names(options.get("v1_features")) or ())
        self.complete = bool(options.get("complete"))
        self.is_dump = not options.get("now")
        """Whether it is not known when the objects were read."""
        now = options.get("now") or datetime.now(UTC)
        self.now = now if now.tzinfo else now.replace(tzinfo=UTC)
        self.today = self.now.astimezone(UTC).date()
        timeout = options.get("timeout")
        if timeout is not None and not timeout >= 0:
            raise InputError(f"timeout: {timeout} is not a number of seconds")
        self.deadline = Deadline(timeout)


def server_version(option: str, text: str | None) -> ServerVersion | None:
    """A server's version, without its vendor's suffix: v1.29.4-gke.1 is 1.29.4."""
    if text is None:
        return None
    try:
        if isinstance(text, str):
            core = re.split("[-+]", text.strip())[0]
            return ServerVersion(core.removeprefix("v"), parse_lenient(core))
    except ValueError:
        pass
    raise InputError(f"{option}: {text!r} is not a version such as '1.30.2' or '4.19'")


def _names(names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    if not isinstance(names, str):
        names = list(map(str, names))
    return (names,) if isinstance(names, str) else tuple(sorted(set(names)))
