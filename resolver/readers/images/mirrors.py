"""Where an image is pulled from: mirrors first, by registries.conf and a cluster's mirror sets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json, Record, Required
from resolver.readers.images import registries_conf
from resolver.readers.images.references import Reference


class RegistryMirror(Record, rename="kebab"):
    location: Required
    pull_from_mirror: str = ""
    insecure: bool = False


class RegistryRule(Record, rename="kebab"):
    """A ``[[registry]]`` table of registries.conf, or an entry of a cluster's mirror set."""

    prefix: str = ""
    """The start of the image names that the rule covers. A host may begin with ``*.``."""
    mirror: Sequence[RegistryMirror] = ()
    location: str = ""
    """The replacement for the prefix once the mirrors have failed."""
    blocked: bool = False
    insecure: bool = False
    mirror_by_digest_only: bool = False

    def suffix(self, name: str) -> str | None:
        """The part of an image's name after the prefix. None if the rule does not cover it."""
        start = re.sub(r"^\\\*(?=\\\.)", "[^/:]+", re.escape(self.prefix))
        # After a bare host, a colon would begin a port, and so another registry.
        ends = "[/:@]" if "/" in self.prefix else "/"
        match = re.match(f"{start}(?={ends}|$)", name)
        return name[match.end() :] if match else None

    def mirrors_for(self, reference: Reference) -> list[RegistryMirror]:
        usual = "digest-only" if self.mirror_by_digest_only else "all"
        unfit = "tag-only" if reference.digest else "digest-only"
        return [one for one in self.mirror if (one.pull_from_mirror or usual) != unfit]


class Endpoint(NamedTuple):
    reference: Reference
    is_insecure: bool = False


def endpoints(reference: Reference, cluster_rules: Sequence[RegistryRule] = ()) -> list[Endpoint]:
    """The places to try, in order. Of each set of rules, only the longest prefix applies."""
    name, own = str(reference), _configured()
    rules = [*_most_specific(cluster_rules, name), *_most_specific(own, name)]
    found = [
        (f"{mirror.location.rstrip('/')}{rule.suffix(name)}", mirror.insecure)
        for rule in rules
        for mirror in rule.mirrors_for(reference)
    ]
    if not any(rule.blocked for rule in rules):
        moved = (f"{r.location.rstrip('/')}{r.suffix(name)}" for r in rules if r.location)
        found.append((next(moved, name), any(rule.insecure for rule in rules)))
    return [
        Endpoint(Reference.parse(at), insecure or any(r.insecure for r in _most_specific(own, at)))
        for at, insecure in dict.fromkeys(found)
    ]


def _most_specific(rules: Iterable[RegistryRule], name: str) -> list[RegistryRule]:
    fitting = [rule for rule in rules if rule.suffix(name) is not None]
    longest = max((len(rule.prefix) for rule in fitting), default=0)
    return [rule for rule in fitting if len(rule.prefix) == longest]


def _configured() -> list[RegistryRule]:
    """A later file's rule for a prefix replaces an earlier one's."""
    files = registries_conf.read(lambda settings: list(_rules_in(settings)))
    return list({rule.prefix: rule for rules in files for rule in rules}.values())


def _rules_in(settings: Json) -> Iterator[RegistryRule]:
    """Reads both versions of the format: ``[registries.block]``, and ``[[registry]]``."""
    blocked = fields.texts(settings, "registries", "block", "registries")
    insecure = fields.texts(settings, "registries", "insecure", "registries")
    for host in (*blocked, *insecure):
        yield RegistryRule(host, blocked=host in blocked, insecure=host in insecure)
    rules = fields.convert(settings.get("registry", []), list[RegistryRule], ("registry",))
    for index, rule in enumerate(rules):
        rule.prefix = rule.prefix.rstrip("/") or rule.location.rstrip("/")
        for at, mirror in enumerate(rule.mirror):
            if mirror.pull_from_mirror not in ("", "all", "digest-only", "tag-only"):
                path = ("registry", index, "mirror", at, "pull-from-mirror")
                raise FieldError(path, "must be all, digest-only or tag-only")
        yield rule
