"""A bundle that is about to be released, with what its author says about where it goes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from resolver.common import fields
from resolver.common.errors import InputError
from resolver.readers.catalogs.bundle_folders import (
    BundleFolders,
    Placement,
    Rendered,
    update_graph,
)
from resolver.readers.catalogs.catalog_files import add_document, buffered
from resolver.readers.catalogs.env_images import EnvImage, unlisted_images
from resolver.readers.catalogs.fbc import CatalogBuilder
from resolver.readers.catalogs.origins import Target
from resolver.readers.catalogs.parallel import Workers
from resolver.readers.documents.parsing import Document, mappings_in
from resolver.readers.transport.locate import LocalPath
from resolver.readers.transport.location import Access, Location
from variables.model.bundles import Bundle
from variables.model.catalog import Flaw, Place
from variables.sources.platform import minor_order


class _CatalogMapping(fields.Record, rename=None):
    template_name: str = ""
    catalog_names: tuple[str, ...] = ()


class NewBundle(NamedTuple):
    bundle: Bundle
    rendered: Rendered
    flaws: Sequence[Flaw]
    warnings: Sequence[str]
    update_graph: str
    template_catalogs: Mapping[str, Sequence[str]]

    def placements(self, target: Target) -> list[Placement]:
        """Where the bundle goes in the target catalog. Empty if it is not meant for that one."""
        configured = self.rendered.configured
        if not configured:
            is_meant = _is_among(target.openshift, self.rendered.openshift)
            return [self.rendered.own] if is_meant else []
        named = [one for one in configured if one.template == target.file]
        if named or target.file in self.template_catalogs:
            return named
        return [one for one in configured if self._renders(one.template, target.openshift)]

    def env_images(self) -> Iterator[tuple[EnvImage, Place]]:
        """The images that its CSV has only in environment variables."""
        for csv in mappings_in([self.rendered.csv_file]):
            yield from ((one, csv.place(*one.path)) for one in unlisted_images(csv.value))

    def _renders(self, template: str, version: str) -> bool:
        """A template is for every OpenShift version, unless ci.yaml or its name says otherwise."""
        if version and template in self.template_catalogs:
            return f"v{version}" in self.template_catalogs[template]
        return not version or Target.of(template).openshift in ("", version)


def new_bundles_at(location: Location) -> list[NewBundle]:
    """The bundles at the location, the lowest first. Raises InputError if there are none."""
    builder = CatalogBuilder()
    files = buffered(location.files(), None, Workers(1, None).ahead, builder.warnings)
    found = BundleFolders(files, builder, None, location.bundle_image).rendered()
    bundles = sorted(found, key=lambda one: one.rank)
    if not bundles:
        raise InputError(
            f"{location.place}: this is not a bundle; expected a directory or an image with "
            "manifests/ and metadata/annotations.yaml"
            + "".join(f"; {warning.removesuffix('.')}" for warning in builder.warnings[:3])
        )
    return [_read(one, builder, _ci_yaml(location, one)) for one in bundles]


def _read(rendered: Rendered, reading: CatalogBuilder, ci: Document | None) -> NewBundle:
    builder = CatalogBuilder()
    [blob] = add_document(builder, rendered.document, rendered.own.place)
    alone = builder.build("", named=False)
    flaws = [flaw for flaw in (*alone.flaws, *reading.refusals) if flaw.bundle == blob["name"]]
    mapping = _catalogs_by_template(ci) if ci else {}
    for one in (one for one in rendered.configured if mapping and one.template not in mapping):
        problem = f"its template {one.template} is not in the catalog_mapping of ci.yaml"
        flaws.append(Flaw(blob["package"], None, blob["name"], problem, one.place))
    return NewBundle(
        alone.packages[blob["package"]].bundles[blob["name"]],
        rendered,
        flaws,
        reading.warnings,
        update_graph(ci) if ci else "",
        mapping,
    )


def _ci_yaml(location: Location, rendered: Rendered) -> Document | None:
    """A community operator has its ci.yaml beside its bundle directories."""
    path = Path(location.place, rendered.folder).absolute().parent / "ci.yaml"
    if not (isinstance(location, LocalPath) and path.is_file()):
        return None
    return next(iter(mappings_in(LocalPath(str(path), Access()).files())), None)


def _catalogs_by_template(ci: Document) -> dict[str, Sequence[str]]:
    """The catalogs, such as ``v4.18``, that are rendered from each template."""
    at = ("fbc", "catalog_mapping")
    with ci.reading() as found:
        listed = fields.convert(fields.items(found, *at), list[_CatalogMapping], at)
    return {one.template_name: one.catalog_names for one in listed}


def _is_among(version: str, versions: str) -> bool:
    """``versions`` is ``v4.14`` or later, ``=v4.14``, or ``v4.14-v4.18``."""
    bounds = [(int(x), int(y)) for x, y in re.findall(r"(\d{1,4})\.(\d{1,4})", versions)]
    if not (version and bounds):
        return True
    ours = minor_order(version)
    is_open = "-" not in versions and not versions.strip().startswith("=")
    return bounds[0] <= ours and (is_open or ours <= bounds[-1])
