"""The catalogs that one call of ``check`` takes, which may be one for each OpenShift version."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from resolver.api.check.catalog import CatalogCheck
from resolver.cli.inputs import sources
from resolver.common.errors import InputError, place_of
from resolver.common.phrases import join_names
from resolver.readers.catalogs.origins import Target, openshift_version
from variables.model.catalog import Catalog

_DATA = (".yaml", ".yml", ".json")


class Member(NamedTuple):
    source: str
    target: Target
    check: CatalogCheck


class CatalogSet:
    def __init__(self, args: Namespace) -> None:
        sources.require_stdin_once([*args.sources, *args.others, *args.add, args.against or ""])
        self._args = args
        self._load = cache(partial(sources.read, args))
        self.warnings: list[str] = []
        self.notices: list[str] = []

    def members(self) -> list[Member]:
        texts = [text for given in self._args.sources for text in self._apart(given)]
        return list(map(self._member, dict.fromkeys(texts)))

    def _apart(self, text: str) -> list[str]:
        folders = catalogs_by_version(text, self._load)
        if not folders:
            return [text]
        others = [
            path.name
            for path in sorted(Path(text).iterdir())
            if not (path.name.startswith(".") or openshift_version(path.name))
            and (path.is_dir() or path.suffix in _DATA)
        ]
        if others:
            self.warnings.append(
                f"{text} has a catalog for each OpenShift version. Beside them, "
                f"{join_names(others)} went unchecked."
            )
        released = catalogs_by_version(self._args.against or "", self._load)
        if gone := [version for version in released if version not in folders]:
            self.warnings.append(
                f"{text} has no catalog for OpenShift {join_names(gone)} any more."
            )
        return list(folders.values())

    def _member(self, text: str) -> Member:
        catalog, args = self._load(text), self._args
        source = sources.name_and_source(text)[1]
        text = text.removesuffix(source) + place_of(source)
        target = Target.of(place_of(source))
        version = target.openshift
        if args.image_set:
            from resolver.cli.inputs.image_sets import as_mirrored

            [catalog] = as_mirrored(args.image_set, [catalog], {})
        against = next(self._for_version(args.against, version, text), None)
        others = [one for other in args.others for one in self._for_version(other, version, text)]
        return Member(text, target, CatalogCheck(catalog, against, others))

    def _for_version(self, text: str | None, version: str, member: str) -> Iterator[Catalog]:
        if text is None:
            return
        folders = catalogs_by_version(text, self._load)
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
            self.notices.append(f"{place_of(text)} has no catalog for OpenShift {version}.")


def catalogs_by_version(text: str, load: Callable[[str], Catalog]) -> dict[str, str]:
    """The folders in this one, the lowest version first, or the ``catalog`` in each.

    Empty if they only hold parts of one catalog, such as the bundles of an operator's 4.1 and 4.2.
    """
    root = Path(text)
    folders = {
        version: str(path / "catalog" if (path / "catalog").is_dir() else path)
        for path in (root.glob("*/") if text else ())
        if (version := openshift_version(path.name)) and not (path / "manifests").is_dir()
    }
    if not any(p.default_channel for one in folders.values() for p in load(one).packages.values()):
        return {}
    return dict(sorted(folders.items(), key=lambda item: tuple(map(int, item[0].split(".")))))
