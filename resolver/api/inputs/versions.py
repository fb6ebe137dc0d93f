"""The minor versions of an upgrade, and the names and tags that carry one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from resolver.common.errors import InputError
from resolver.common.options import server_version
from resolver.common.phrases import join_names
from resolver.kube.kinds.context import Context
from resolver.readers.catalogs.origins import Target
from variables.model.catalog import Catalog
from variables.model.scope import ServerVersion
from variables.sources.platform import minor_name, minors

_MINOR = re.compile(r"(?<![\d.])([45])[.-](\d{1,2})(?!\d)")


def parsed(what: str, text: str) -> ServerVersion:
    version = server_version(what, text)
    if version is None or "." not in version.text:
        raise InputError(f"{what}: {text!r} is not a version of OpenShift, such as '4.19'")
    return version


def openshift_of(context: Context) -> ServerVersion:
    if not context.platform.openshift:
        raise InputError("there is no ClusterVersion among the objects; give --openshift-version")
    return context.platform.openshift


def between(present: ServerVersion, target: ServerVersion) -> list[str]:
    found = minors(present, target)
    if not found:
        raise InputError(f"no upgrade leads from OpenShift {present.text} to {target.text}")
    return found


def by_minor(keys: Iterable[str]) -> dict[str, str]:
    """The keys by their minors, the lowest first. None may be left out."""
    versions = sorted(((parsed("catalogs", key), key) for key in keys), key=lambda v: v[0].version)
    if not versions:
        raise InputError("catalogs: it has to have at least the present version of OpenShift")
    found = {minor_name(version): key for version, key in versions}
    wanted = between(versions[0][0], versions[-1][0])
    given = {"4.23" if minor == "5.0" else minor for minor in found}
    if missing := [minor for minor in wanted[:-1] if minor not in {*found, *given}]:
        raise InputError(f"catalogs: an upgrade passes through {join_names(missing)} too")
    if len(versions) > len(wanted):
        raise InputError("catalogs: it has one minor version of OpenShift twice")
    return found


def renamed(name: str, old: str, new: str) -> str:
    """For another minor: ``index-v4-16``, as oc-mirror has it, becomes ``index-v4-17``."""
    major, minor = old.split(".")
    return re.sub(
        rf"(?<![\d.]){major}([.-]){minor}(?!\.?\d)", lambda m: new.replace(".", m[1]), name
    )


def retagged(image: str, old: str, new: str) -> str:
    """Empty unless the tag is that minor."""
    found = re.fullmatch(rf"([^@]+:v?){re.escape(old)}", image)
    return found[1] + new if found else ""


def minor_in(image: str) -> str:
    """The version of OpenShift in an image's name or tag. Empty if it has none."""
    found = _MINOR.findall(image.partition("@")[0].split("/", 1)[-1])
    return ".".join(found[-1]) if found else ""


def path_of(catalog: Catalog) -> str:
    """The file or the folder that a catalog was read from. Empty if it was not."""
    files = {place.file.partition(": ")[0] for place in catalog.places.values()}  # or archives
    return os.path.commonpath(files) if files else ""


def stated_minor(catalog: Catalog) -> str:
    """The version of OpenShift that a catalog's image, its name or its path says it is for."""
    return (
        minor_in(catalog.image) or Target.of(path_of(catalog)).openshift or minor_in(catalog.name)
    )
