"""The ClusterServiceVersions of one namespace: what they install, and their hand-overs."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from resolver.kinds import alongside, health
from resolver.kinds.faults import blaming
from resolver.kinds.inventory import Inventory
from resolver.readers.manifests import csv_properties
from resolver.readers.properties import BundleReader
from variables.bundles import Bundle
from variables.requests import Hold, Ref
from variables.versions import version_or_unknown

PROPERTIES_ANNOTATION = "operatorframework.io/properties"


class Csvs:
    def __init__(self, inventory: Inventory, listed: list[tuple[Ref, Json]]) -> None:
        self._inventory = inventory
        self._reader = BundleReader()
        self.refs = {ref.name: ref for ref, obj in listed if not alongside.is_copy(ref, obj)}
        self._replaced_by: dict[str, str] = {}
        for name, ref in self.refs.items():
            spec = inventory[ref].get("spec")
            old = spec.get("replaces") if isinstance(spec, dict) else None
            if isinstance(old, str) and old in self.refs and self.current(name) != old:  # no cycles
                self._replaced_by.setdefault(old, name)
        self._outgoing: defaultdict[str, list[Ref]] = defaultdict(list)
        for old in self._replaced_by:
            self._outgoing[self.current(old)].append(self.refs[old])

    def current(self, name: str) -> str:
        """The CSV that has taken this one's place, or the CSV itself."""
        return [name, *self._replacements(name)][-1]

    def standing(self) -> list[str]:
        return [name for name in self.refs if name not in self._replaced_by]

    def objects_of(self, name: str) -> tuple[Ref, ...]:
        return (self.refs[name], *self._outgoing.get(name, ()))

    def bundle(self, name: str, package: str, image: str) -> Bundle:
        """``package`` is used only if the CSV has no properties annotation."""
        csv = self._inventory[self.refs[name]]
        try:
            version = version_or_unknown(str(fields.get(csv, "spec", "version")))
            annotation = fields.get(csv, "metadata", "annotations", PROPERTIES_ANNOTATION)
            if annotation is None:
                found = self._reader.read(name, list(csv_properties(csv)), image=image)
                return replace(found, package=package, version=version)
            found = self._reader.read(name, _annotated(annotation), image=image)
        except FieldError as error:
            return Bundle(name, package, image=image, defect=f"its CSV cannot be read: {error}")
        return replace(found, version=version) if version and version != found.version else found

    def holds(self, name: str, fail_forward: bool) -> tuple[Hold, ...]:
        ref, inventory = self.refs[name], self._inventory
        with blaming(ref):
            holds = [*health.csv_phase(inventory[ref]), *health.workloads(inventory, ref)]
            if fail_forward and self._phase(name) == "Failed":
                holds = [hold for hold in holds if hold.kind != "Unhealthy"]
            elif name in self._outgoing:
                holds = self._hand_over(name, holds)
        return (*health.migration(inventory, [_condition_of(ref)]), *holds)

    def retired(self) -> Iterator[str]:
        """The outgoing CSVs that a replacement has fully taken over from."""
        for old in self._replaced_by:
            if any(map(self._has_taken_over, self._replacements(old))):
                yield old

    def _hand_over(self, name: str, holds: list[Hold]) -> list[Hold]:
        outgoing = self._outgoing[name]
        old = ", ".join(ref.name for ref in outgoing)
        if stale := alongside.stale_crds(self._inventory, self.refs[name]):
            state = f"the CRD {', '.join(stale)} is still marked as installed alongside {old}"
        elif self._phase(name) == "Succeeded":
            state = f"{old} has handed over, and is now safe to delete"
        else:
            state = f"{old} has not handed over yet"
        blocks = health.migration(self._inventory, map(_condition_of, outgoing))
        held = [*blocks, *holds] or [Hold("Progressing", "")]
        return [
            hold._replace(evidence=", and ".join(filter(None, (hold.evidence, state))))
            for hold in held
        ]

    def _has_taken_over(self, name: str) -> bool:
        try:
            succeeded = self._phase(name) == "Succeeded"
            return succeeded and not alongside.stale_crds(self._inventory, self.refs[name])
        except FieldError:
            return False

    def _replacements(self, name: str) -> Iterator[str]:
        while name in self._replaced_by:
            name = self._replaced_by[name]
            yield name

    def _phase(self, name: str) -> str:
        return fields.text(self._inventory[self.refs[name]], "status", "phase")


def _annotated(annotation: object) -> list[Json]:
    at = ("metadata", "annotations", PROPERTIES_ANNOTATION)
    try:
        parsed = json.loads(fields.text(annotation, at=at))
    except (ValueError, RecursionError):
        raise FieldError(at, "is not valid JSON") from None
    return fields.items(parsed, "properties", at=at)


def _condition_of(csv: Ref) -> Ref:
    return csv._replace(kind="OperatorCondition")
