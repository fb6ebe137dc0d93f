"""Where an image is pulled from: mirrors first, by registries.conf and a cluster's mirror sets."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, cast

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.images.references import Reference

Serves = Literal["all", "digest-only", "tag-only"]


class Mirror(NamedTuple):
    location: str
    serves: Serves = "all"
    is_insecure: bool = False


class Rule(NamedTuple):
    """For the images whose names begin with ``prefix``, which may begin with ``*.``."""

    prefix: str
    mirrors: Sequence[Mirror] = ()
    location: str = ""
    """What stands in for the prefix once the mirrors have failed, if anything does."""
    is_blocked: bool = False
    is_insecure: bool = False

    def matched(self, name: str) -> str:
        """The start of the name that the prefix covers; empty if it does not apply."""
        start = (
            r"[^/:]+" + re.escape(self.prefix[1:])
            if self.prefix.startswith("*.")
            else re.escape(self.prefix)
        )
        # After a bare host, a colon would begin a port, and so another registry.
        ends = "[/:@]" if "/" in self.prefix else "/"
        match = re.match(f"{start}(?={ends}|$)", name)
        return match[0] if match else ""


class Endpoint(NamedTuple):
    reference: Reference
    is_insecure: bool = False


def endpoints(reference: Reference, cluster_rules: Sequence[Rule] = ()) -> list[Endpoint]:
    """The places to try, in order. Of each set of rules, only the longest prefix applies."""
    name, unfit = str(reference), "tag-only" if reference.digest else "digest-only"
    own = _configured()
    rules = [*_most_specific(cluster_rules, name), *_most_specific(own, name)]
    found = [
        (mirror.location + name[len(rule.matched(name)) :], mirror.is_insecure)
        for rule in rules
        for mirror in rule.mirrors
        if mirror.serves != unfit
    ]
    if not any(rule.is_blocked for rule in rules):
        moved = (r.location + name[len(r.matched(name)) :] for r in rules if r.location)
        found.append((next(moved, name), any(rule.is_insecure for rule in rules)))
    return [
        Endpoint(
            Reference.parse(text),
            is_insecure or any(r.is_insecure for r in _most_specific(own, text)),
        )
        for text, is_insecure in dict.fromkeys(found)
    ]


def _most_specific(rules: Iterable[Rule], name: str) -> list[Rule]:
    fitting = [rule for rule in rules if rule.matched(name)]
    longest = max((len(rule.prefix) for rule in fitting), default=0)
    return [rule for rule in fitting if len(rule.prefix) == longest]


def _configured() -> list[Rule]:
    """A later file's rule for a prefix replaces an earlier one's."""
    rules: dict[str, Rule] = {}
    for path in _files():
        try:
            settings = tomllib.loads(path.read_text("utf-8-sig"))
            found = [
                *_in_first_format(settings),
                *map(_rule, fields.mappings(settings, "registry")),
            ]
            rules |= {rule.prefix: rule for rule in found}
        except (OSError, ValueError, FieldError) as error:
            raise InputError(f"{path}: cannot be used: {error}") from None
    return list(rules.values())


def _files() -> Iterator[Path]:
    own, system = Path(os.path.expanduser("~/.config/containers")), Path("/etc/containers")  # noqa: PTH111
    named = os.environ.get("CONTAINERS_REGISTRIES_CONF") or os.environ.get("REGISTRIES_CONFIG_PATH")
    folders = [own] if os.access(own / "registries.conf", os.R_OK) else [system, own]
    main = Path(named) if named else folders[0] / "registries.conf"
    if named or os.access(main, os.R_OK):
        yield main
    for folder in folders:
        yield from sorted((folder / "registries.conf.d").glob("*.conf"))


def _in_first_format(settings: Json) -> Iterator[Rule]:
    blocked, insecure = (
        fields.texts(settings, "registries", name, "registries") for name in ("block", "insecure")
    )
    for host in (*blocked, *insecure):
        yield Rule(host, is_blocked=host in blocked, is_insecure=host in insecure)


def _rule(table: Json) -> Rule:
    location = fields.text(table, "location").rstrip("/")
    usual = "digest-only" if table.get("mirror-by-digest-only") else "all"
    mirrors = [_mirror(one, usual) for one in fields.mappings(table, "mirror")]
    prefix = fields.text(table, "prefix").rstrip("/") or location
    return Rule(prefix, mirrors, location, bool(table.get("blocked")), bool(table.get("insecure")))


def _mirror(table: Json, usual: str) -> Mirror:
    serves = fields.text(table, "pull-from-mirror") or usual
    if serves not in ("all", "digest-only", "tag-only"):
        raise FieldError(("pull-from-mirror",), "must be all, digest-only or tag-only")
    location = fields.text(table, "location", required=True).rstrip("/")
    return Mirror(location, cast(Serves, serves), bool(table.get("insecure")))
