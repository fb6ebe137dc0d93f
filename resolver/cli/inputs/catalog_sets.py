"""The catalogs that one call of ``check`` takes, which may be one for each OpenShift version."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

from resolver.checks.catalog import Checkup
from resolver.cli.inputs import sources
from resolver.explain.phrases import join_names
from resolver.formats.new_bundles import Target
from resolver.input.errors import InputError
from variables.model.catalog import Catalog

_VERSION = re.compile(r"(?:(?:catalog|fbc|index|ocp|openshift)[-_]?)?v?([45])[.-](\d{1,2})")
_DATA = (".yaml", ".yml", ".json")


class Member(NamedTuple):
    source: str
    target: Target
    checkup: Checkup


class CatalogSet:
    def __init__(self, args: Namespace) -> None:
        sources.require_stdin_once([*args.sources, *args.others, *args.add, args.against or ""])
        self._args = args
        self._load = cache(self._read)
        self.warnings: list[str] = []

    def members(self) -> list[Member]:
        texts = [text for given in self._args.sources for text in self._apart(given)]
        found = list(map(self._member, dict.fromkeys(texts)))
        versions = {member.target.openshift for member in found}
        released = _version_folders(self._args.against or "")
        if len(found) > 1 and (gone := [one for one in released if one not in versions]):
            self.warnings.append(f"There is no catalog for OpenShift {join_names(gone)} any more.")
        return found

    def _apart(self, text: str) -> list[str]:
        folders = _version_folders(text)
        packages = (p for one in folders.values() for p in self._load(one).packages.values())
        if not any(package.default_channel for package in packages):
            return [text]  # if there are such folders, they hold the parts of one catalog
        others = [
            path.name
            for path in sorted(Path(text).iterdir())
            if not (path.name.startswith(".") or _VERSION.fullmatch(path.name))
            and (path.is_dir() or path.suffix in _DATA)
        ]
        if others:
            self.warnings.append(
                f"{text} has a catalog for each OpenShift version. Beside them, "
                f"{join_names(others)} went unchecked."
            )
        return list(folders.values())

    def _member(self, text: str) -> Member:
        catalog, args = self._load(text), self._args
        path = PurePath(sources.name_and_source(text)[1])
        version = next(filter(None, map(_version_in, reversed(path.parts))), "")
        if args.image_set:
            from resolver.cli.inputs.image_sets import as_mirrored

            [catalog] = as_mirrored(args.image_set, [catalog], {})
        against = next(self._for_version(args.against, version, text), None)
        others = [one for other in args.others for one in self._for_version(other, version, text)]
        return Member(text, Target(path.name, version), Checkup(catalog, against, others))

    def _for_version(self, text: str | None, version: str, member: str) -> Iterator[Catalog]:
        if text is None:
            return
        folders = _version_folders(text)
        if not version and (len(folders) > 1 or sources.VERSION in text):
            raise InputError(
                f"{text}: this stands for a catalog for each OpenShift version, but the path "
                f"{member} names no version; give one catalog"
            )
        if not (folders and version):
            yield self._load(text.replace(sources.VERSION, version))
        elif version in folders:
            yield self._load(folders[version])
        else:
            self.warnings.append(f"{text} has no catalog for OpenShift {version}.")

    def _read(self, text: str) -> Catalog:
        return sources.load(sources.origins(self._args, [text])[0])


def _version_folders(text: str) -> dict[str, str]:
    """By version, the lowest first. A folder's catalog may lie in its ``catalog``."""
    root = Path(text)
    folders = {
        version: str(path / "catalog" if (path / "catalog").is_dir() else path)
        for path in (root.glob("*/") if text else ())
        if (version := _version_in(path.name)) and not (path / "manifests").is_dir()
    }
    return dict(sorted(folders.items(), key=lambda item: tuple(map(int, item[0].split(".")))))


def _version_in(name: str) -> str:
    match = _VERSION.fullmatch(name.removesuffix(".tar.gz"))
    return f"{match[1]}.{match[2]}" if match else ""
