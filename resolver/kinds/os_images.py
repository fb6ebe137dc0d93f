"""Elemental's ManagedOSImage: one request for each machine, each in a scope of its own."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from resolver.kinds import faults
from resolver.kinds.context import Context
from resolver.kinds.image_tags import Image, compare_tags
from resolver.kinds.inventory import labels_of
from variables.bundles import Bundle, Entry
from variables.reasons import because
from variables.requests import Ranking, Ref
from variables.scope import Scope
from variables.versions import Version

_CURRENT_IMAGE = "elemental.cattle.io/os.image"


class _Target(NamedTuple):
    image: str
    force: bool
    least: str


def scopes(context: Context, ref: Ref) -> Iterator[Scope]:
    machines = _machines(context, ref)
    if not machines:
        context.warnings.add(f"{ref} matches no MachineInventory, so no version was compared.")
    for machine in machines or [None]:
        request = faults.translate(ref, Ranking.GIVEN, partial(_request, context, ref, machine))
        yield Scope(ref.namespace, (request,))


def _machines(context: Context, ref: Ref) -> list[Ref | None]:
    try:
        selector = faults.selector_at(context.inventory[ref], "spec", "nodeSelector")
    except FieldError:
        return [None]  # reported when the request is read
    return [
        machine
        for machine, obj in context.inventory.all("MachineInventory")
        if machine.namespace == ref.namespace and selector.matches(labels_of(obj))
    ]


def _request(context: Context, ref: Ref, machine: Ref | None, parts: Json) -> None:
    parts.update(package=ref.name, machine=machine.name if machine else "", follows_edges=False)
    current = ""
    if machine:
        with faults.blaming(machine):
            current = fields.text(
                context.inventory[machine], "metadata", "annotations", _CURRENT_IMAGE
            )
    if current:
        parts["installed"] = _entry(current, 0, ref, installed=True)
    faults.selector_at(context.inventory[ref], "spec", "nodeSelector")
    target = _target(context, ref)
    parts["package"], parts["force"] = Image.parse(target.image).repository, target.force
    parts["given"] = (_entry(target.image, _direction(target.image, current), ref),)
    tag = Image.parse(current).tag
    if (
        current
        and tag
        and target.least
        and not target.force
        and compare_tags(tag, target.least) < 0
    ):
        parts["veto"] = because("min-version", needs=target.least, has=tag)


def _direction(target: str, current: str) -> int:
    """Whether the target is above, level with or below the current image."""
    new, old = Image.parse(target), Image.parse(current)
    if new.repository != old.repository:
        return 1
    if not (new.tag and old.tag):  # digests have no order
        return int(new.digest != old.digest)
    return compare_tags(new.tag, old.tag)


def _entry(reference: str, level: int, ref: Ref, installed: bool = False) -> Entry:
    image = Image.parse(reference)
    bundle = Bundle(
        reference, image.repository, Version(image.tag, (level,)), image=reference, format=""
    )
    return Entry(bundle, follows_any=True, installed=installed, slots=(ref,))


def _target(context: Context, ref: Ref) -> _Target:
    obj = context.inventory[ref]
    image = fields.text(obj, "spec", "upgradeContainer", "image") or fields.text(
        obj, "spec", "osImage"
    )
    envs, least = fields.mappings(obj, "spec", "upgradeContainer", "envs"), ""
    if name := fields.text(obj, "spec", "managedOSVersionName"):
        version_ref = Ref("ManagedOSVersion", ref.namespace, name)
        version = context.inventory.get(version_ref)
        if version is None:
            known = [
                r.name
                for r, _ in context.inventory.all(version_ref.kind)
                if r.namespace == ref.namespace
            ]
            raise faults.Fault("os-version-unknown", name=name, known=known)
        with faults.blaming(version_ref):
            least = fields.text(version, "spec", "minVersion")
            if fields.get(obj, "spec", "upgradeContainer") is None:  # containers are never merged
                envs = fields.mappings(version, "spec", "upgradeContainer", "envs")
                image = image or fields.text(version, "spec", "upgradeContainer", "image")
            image = image or _image_of(version)
    if not image:
        raise FieldError(("spec",), "needs osImage, upgradeContainer.image or managedOSVersionName")
    force = next((env.get("value") for env in reversed(envs) if env.get("name") == "FORCE"), None)
    if force not in (None, "true", "false"):
        context.warnings.add(f'{ref} is not forced: FORCE must be exactly "true", not {force!r}.')
    return _Target(image, force == "true", least)


def _image_of(version: Json) -> str:
    if (kind := fields.text(version, "spec", "type")).lower() != "container":
        raise FieldError(("spec", "type"), f"is {kind!r}, but an upgrade needs 'container'")
    return fields.text(version, "spec", "metadata", "upgradeImage", required=True)
