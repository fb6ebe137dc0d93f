"""Elemental's ManagedOSImage: one request for each machine, each in a scope of its own."""

from __future__ import annotations

import re
from typing import NamedTuple

from msgspec.structs import replace

from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.kind import RequestKind
from resolver.kube.objects import edits, listings, objects
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import ANNOTATIONS, LABELS, KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import Resource
from variables.model.bundles import Bundle, Given, Installed
from variables.model.candidates import AsGiven, InOwnOrder, Offer
from variables.model.facts import MinVersion
from variables.model.faults import OsVersionUnknown
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.versions.semantic import Key, version_or_unknown

_SUFFIX = re.compile(r"(\.[A-Za-z~][A-Za-z0-9~]*)*$")


class _Image(NamedTuple):
    repository: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, reference: str) -> _Image:
        name, _, digest = reference.partition("@")
        repository, colon, tag = name.rpartition(":")
        if not colon or "/" in tag:  # that colon belongs to the registry's port
            return cls(name, "" if digest else "latest", digest)
        return cls(repository, tag, digest)


def compare_tags(one: str, other: str) -> int:
    """Compare as semver if both tags parse, with or without a ``v``, and else as ``sort -V``."""
    versions = [version_or_unknown(tag.removeprefix("v")) for tag in (one, other)]
    left, right = (
        (v.key for v in versions) if all(versions) else map(_version_sort_key, (one, other))
    )
    return (left > right) - (left < right)


def _version_sort_key(text: str) -> Key:
    """GNU's order: without a file suffix, then whole, then byte by byte."""
    return _runs(text[:1] + _SUFFIX.sub("", text[1:], count=1)), _runs(text), text


def _runs(text: str) -> Key:
    """Text and numbers in turn. In text the order is ``~``, the end, letters, the rest."""
    runs = [
        (
            [*(-1 if c == "~" else ord(c) + (0 if c.isalpha() else 256) for c in words), 0],
            int(digits or 0),
        )
        for words, digits in re.findall(r"(\D*)(\d{0,256})", text, re.ASCII)
    ]
    return tuple(runs)


_GROUP = "elemental.cattle.io"
_OS_VERSION = Resource("ManagedOSVersion", _GROUP, "v1beta1", "managedosversions", True)
_MACHINE = Resource("MachineInventory", _GROUP, "v1beta1", "machineinventories", True)

_SELECTOR = objects.selector("spec", "nodeSelector")
_TARGETS = objects.mappings("spec", "clusterTargets")
_OS_IMAGE = objects.text("spec", "osImage")
_VERSION_NAME = objects.text("spec", "managedOSVersionName")
_CURRENT_IMAGE = objects.text(*ANNOTATIONS, "elemental.cattle.io/os.image")

# A ManagedOSImage and a ManagedOSVersion can both have a container. They are never merged.
_CONTAINER = objects.anything("spec", "upgradeContainer")
_CONTAINER_IMAGE = objects.text(*_CONTAINER.path, "image")
_ENVS = objects.mappings(*_CONTAINER.path, "envs")

_MIN_VERSION = objects.text("spec", "minVersion")
_TYPE = objects.text("spec", "type")
_UPGRADE_IMAGE = objects.text("spec", "metadata", "upgradeImage")


class ManagedOsImage(RequestKind):
    resource = Resource("ManagedOSImage", _GROUP, "v1beta1", "managedosimages", True)
    evidence = (_OS_VERSION, _MACHINE)
    has_fixes = False

    def read(self, context: Context) -> Reading:
        scopes: list[Scope] = []
        warnings: list[CodedWarning] = []
        for obj in context.inventory.all(self.resource):
            machines = _machines(context.inventory, obj)
            if not machines:
                text = f"{obj.ref} matches no MachineInventory, so no version was compared."
                warnings.append(warning("objects-missing", text, obj.ref))
            elif _TARGETS.or_default(obj.data):
                text = (
                    f"The clusterTargets of {obj.ref} were not evaluated, because a "
                    "MachineInventory does not name its cluster. Machines of other clusters are "
                    "listed too, although the image does not reach them."
                )
                warnings.append(warning("cluster-targets", text, obj.ref))
            for machine in machines or [None]:
                reader = Reader(context.inventory)
                request = replace(_request(reader, obj, machine), terminating=obj.terminating)
                name = machine.ref.name if machine else ""
                scopes.append(Scope(obj.ref.namespace, (request,), machine=name))
                warnings += reader.warnings
        return Reading(scopes, warnings)

    def set_force(self, inventory: Inventory, obj: KubeObject) -> Json:
        """Copy the version's container, because a container on the image replaces it whole."""
        reader = Reader(inventory)
        holder = _container_holder(reader, obj, _version(reader, obj))
        envs = _ENVS.patch([*reader.get(holder, _ENVS), {"name": "FORCE", "value": "true"}])
        change: Json = edits.merge(_CONTAINER.patch(reader.get(holder, _CONTAINER)), envs)
        if image := reader.get(obj, _CONTAINER_IMAGE) or reader.get(obj, _OS_IMAGE):
            change = edits.merge(change, _CONTAINER_IMAGE.patch(image))  # it outranks the version's
        return change

    def clear_force(self, inventory: Inventory, obj: KubeObject) -> Edit | None:
        """The container of a version is left alone, because other images may share it."""
        envs = _ENVS.or_default(obj.data)
        kept = [env for env in envs if env.get("name") != "FORCE"]
        return edits.patch(obj, _ENVS.patch(kept)) if kept != envs else None


def share_a_cluster(one: KubeObject, other: KubeObject) -> bool | None:
    """Whether two images go to a common cluster. None if a group or a selector decides that."""
    first, second = (_TARGETS.or_default(obj.data) for obj in (one, other))
    if not first or not second or any(target in second for target in first):
        return True
    names = [{str(target.get("clusterName") or "") for target in some} for some in (first, second)]
    return None if "" in names[0] | names[1] else not names[0].isdisjoint(names[1])


class _TargetImage(InOwnOrder, frozen=True):
    """The one image that a machine can move to."""

    direction: int = 1
    """1, 0 or -1: the target is above, level with or below the machine's current image."""

    def offer(self, package: str, installed: Installed | None, force: bool) -> Offer:
        """The target comes first even if it is the current image, which force applies again."""
        return Offer([*self.given, *filter(None, [installed])])

    def compare(self, one: Bundle, other: Bundle) -> int:
        target = self.given[0].bundle
        return self.direction * ((one is target) - (other is target))


class _UpgradeSpec(NamedTuple):
    image: str
    force: bool
    min_version: str


def _machines(inventory: Inventory, obj: KubeObject) -> list[KubeObject | None]:
    try:
        selector = _SELECTOR.of(obj.data)
    except FieldError:
        return [None]  # one request, which then has this fault
    nearby = inventory.within(_MACHINE, obj.ref.namespace)
    return [machine for machine in nearby if selector.matches(LABELS.or_default(machine.data))]


def _request(reader: Reader, obj: KubeObject, machine: KubeObject | None) -> Request:
    current = reader.known(machine, _CURRENT_IMAGE) if machine else ""
    installed = Installed(_bundle(current), slots=(obj.ref,)) if current else None
    if current is None:
        installed = listings.unidentified((), obj.ref.name)
    reader.get(obj, _SELECTOR)
    target = _target(reader, obj)
    if reader.fault:
        return Request(obj.ref, obj.ref.name, AsGiven(), installed, fault=reader.fault)
    tag, veto = installed.bundle.tag if installed else "", None
    is_too_old = tag and target.min_version and compare_tags(tag, target.min_version) < 0
    if is_too_old and not target.force:
        veto = MinVersion(target.min_version, tag)
    entry = Given(_bundle(target.image), slots=(obj.ref,), veto=veto)
    candidates = _TargetImage((entry,), _direction(target.image, current or ""))
    return Request(obj.ref, entry.bundle.package, candidates, installed, force=target.force)


def _bundle(reference: str) -> Bundle:
    image = _Image.parse(reference)
    return Bundle(reference, image.repository, image=reference, format="", tag=image.tag)


def _direction(target: str, current: str) -> int:
    new, old = _Image.parse(target), _Image.parse(current)
    if new.repository != old.repository:
        return 1
    if not (new.tag and old.tag):  # digests have no order
        return int(new.digest != old.digest)
    return compare_tags(new.tag, old.tag)


def _target(reader: Reader, obj: KubeObject) -> _UpgradeSpec:
    image = reader.get(obj, _CONTAINER_IMAGE) or reader.get(obj, _OS_IMAGE)
    version = _version(reader, obj)
    holder = _container_holder(reader, obj, version)
    image = image or reader.get(holder, _CONTAINER_IMAGE)
    if version and not image:
        if (kind := reader.get(version, _TYPE)).lower() != "container":
            problem = f"is {kind!r}, but an upgrade needs 'container'"
            reader.blame(version, FieldError(_TYPE.path, problem))
        image = reader.required(version, _UPGRADE_IMAGE)
    if not image:
        problem = "needs osImage, upgradeContainer.image or managedOSVersionName"
        reader.blame(obj, FieldError(("spec",), problem))
    envs = reversed(reader.get(holder, _ENVS))
    force = next((env.get("value") for env in envs if env.get("name") == "FORCE"), None)
    is_forced = reader.is_forced(obj, "FORCE", force)
    return _UpgradeSpec(image, is_forced, reader.get(version, _MIN_VERSION) if version else "")


def _version(reader: Reader, obj: KubeObject) -> KubeObject | None:
    name, namespace = reader.get(obj, _VERSION_NAME), obj.ref.namespace
    version = reader.inventory.get(_OS_VERSION.ref(namespace, name))
    if name and not version:
        known = reader.inventory.within(_OS_VERSION, namespace)
        reader.fail(OsVersionUnknown(name, tuple(other.ref.name for other in known)))
    return version


def _container_holder(reader: Reader, obj: KubeObject, version: KubeObject | None) -> KubeObject:
    """The object whose container runs the upgrade."""
    return version if version and reader.get(obj, _CONTAINER) is None else obj
