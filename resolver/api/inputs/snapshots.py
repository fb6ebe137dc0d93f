"""Snapshots: all that an answer depends on, in one file. They are stored data."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, ValidationError, WrapValidator
from pydantic.alias_generators import to_camel

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.sources import PathOrUrl
from resolver.common import __version__
from resolver.common.codes import FROM_READING
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.results import Saved
from resolver.common.warnings import CodedWarning, warning, warning_fields
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import read
from resolver.kube.objects.catalog_objects import without_catalog
from resolver.kube.objects.inventory import owners_of
from resolver.kube.objects.manifests import SNAPSHOT_FORMAT, SNAPSHOT_TYPE
from resolver.kube.objects.pruning import redacted
from resolver.kube.objects.resources import DEPLOYMENT
from resolver.readers.catalogs.blobs import blobs_of
from resolver.readers.catalogs.loading import builder_of
from resolver.readers.catalogs.partial import PartialCatalog, SavedPartialCatalog
from resolver.readers.catalogs.saved import SavedBlobs, gzipped
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.transport.locate import LocalPath
from resolver.readers.transport.location import Access
from variables.model.bundles import Api, Bundle
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.manifests import BundleManifests
from variables.model.refs import Ref


class _Stored(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


def _unless_saved(value: Any, validate: Callable[[Any], Any]) -> Any:
    return value if isinstance(value, SavedBlobs) else validate(value)


class _Catalog(_Stored):
    name: str
    named: bool
    source: str | None
    """The object that it was fetched for."""
    warnings: list[str]
    blobs: Annotated[list[Any], WrapValidator(_unless_saved)]
    """SavedBlobs, where the list was not parsed."""
    incomplete: list[str] = []
    """The packages whose install modes and minKubeVersion were not fetched."""
    is_as_served: bool = False


class _Miss(_Stored):
    source: str
    tried: list[str]
    image: str


class _NativeApi(_Stored):
    group: str
    version: str
    kind: str
    served: bool


class _Warning(_Stored):
    code: str
    message: str


class Snapshot(_Stored):
    """All but the objects, which are read as those of any list are."""

    written_by: str
    taken: datetime
    is_dump: bool = False
    """Whether the objects came from files, which may be much older than ``taken``."""
    namespace: str | None
    complete: bool
    kube_version: str | None
    openshift_version: str | None
    global_namespaces: list[str]
    warnings: list[str]
    warning_details: list[_Warning] = []
    missing_catalogs: list[_Miss]
    native_apis: list[_NativeApi] = []
    catalogs: list[_Catalog]

    @classmethod
    def only_one(
        cls, documents: Sequence[Document], namespace: str | None, *, is_alone: bool
    ) -> Snapshot:
        """``namespace`` is the one that is asked for. Beside a live cluster, none is alone."""
        document = documents[-1]
        place = document.place().file
        if len(documents) > 1 or not is_alone:
            problem = "a snapshot is a whole cluster, so give one cluster at a time"
            raise InputError(f"{place}: {problem}")
        try:
            snapshot = cls.model_validate(document.value)
        except ValidationError as error:
            first = error.errors()[0]
            raise document.error(
                FieldError(first["loc"], f"is wrong: {first['msg']}"), "Snapshot"
            ) from None
        if snapshot.namespace and namespace not in (None, snapshot.namespace):
            raise InputError(f"{place}: it has only the namespace {snapshot.namespace}")
        return snapshot

    @property
    def coded_warnings(self) -> Iterator[CodedWarning]:
        """A snapshot may have a warning without a code, or with one that a later version added."""
        codes = {one.message: one.code for one in self.warning_details}
        for text in self.warnings:
            yield warning(
                next((c for c in FROM_READING if c == codes.get(text)), "snapshot-note"), text
            )

    @property
    def options(self) -> Options:
        return Options(
            now=None if self.is_dump else self.taken,
            complete=self.complete,
            kube_version=self.kube_version,
            openshift_version=self.openshift_version,
            global_namespace=self.global_namespaces,
        )

    @property
    def misses(self) -> dict[Ref, Miss]:
        return {
            Ref.parse(one.source): Miss(tuple(one.tried), one.image)
            for one in self.missing_catalogs
        }

    @property
    def served(self) -> dict[Api, bool]:
        return {Api(one.group, one.version, one.kind): one.served for one in self.native_apis}

    def loaded_catalogs(self, document: Document, but: Collection[str]) -> Iterator[Catalog]:
        place = document.place().file
        for one in (one for one in self.catalogs if one.name not in but):
            where = f"{place}: catalog {one.name}"
            if isinstance(one.blobs, SavedBlobs):
                catalog = one.blobs.catalog(one.name, one.named, where)
            else:
                catalog = builder_of(one.blobs, where).build(one.name, one.named)
            source = Ref.parse(one.source) if one.source else None
            catalog = dataclasses.replace(
                catalog, source=source, is_as_served=one.is_as_served, warnings=tuple(one.warnings)
            )
            yield SavedPartialCatalog.like(catalog, one.incomplete) if one.incomplete else catalog


def snapshot(cluster: Cluster, path: PathOrUrl) -> Saved:
    """Save a cluster for ``load_cluster`` to read anywhere, without what may be secret.

    The file is JSON, which is gzipped unless ``path`` ends in .json or is ``-`` (standard output).
    No file but an earlier snapshot is overwritten. Raises InputError.
    """
    path, context = os.fspath(path), cluster.context()
    _require_replaceable(path, cluster.provenance.reader.used)
    resources, invocation = context.inventory.resources, context.invocation
    in_play = _bundles_in_play(context)
    manifests = {one: found for one in in_play if (found := invocation.bundles.at_hand(one))}
    provided = {api.crd for bundle in in_play for api in bundle.apis}
    compared = {name for crd, name in context.inventory.crd_names.items() if crd in provided}
    compared.update(crd.name for one in manifests.values() for crd in one.crds)
    stored = [
        redacted(data, resources[ref.kind], with_schemas=ref.name in compared)
        for ref, data in cluster.items
        if _is_read(context, data)
    ]
    content = {**SNAPSHOT_TYPE, "formatVersion": SNAPSHOT_FORMAT}
    content |= _snapshot(context, manifests).model_dump(mode="json") | {"items": stored}
    data = _as_json(content) + b"\n"
    if path == "-":
        sys.stdout.buffer.write(data)
    else:
        if not path.lower().endswith(".json"):
            catalogs: Any = content["catalogs"]
            data = gzipped(data, (_as_json(one["blobs"]) for one in catalogs))
        _replace(Path(path), data)
    missed = (without_catalog(ref, miss) for ref, miss in invocation.misses.items())
    names = [catalog.name for catalog in context.catalogs.all]
    warnings = {*invocation.warnings, *missed}
    told = [one for one in warnings if not any(i.covers(one.code) for i in context.settings.ignore)]
    return Saved(size=len(data), catalogs=names, **warning_fields(told, len(warnings) - len(told)))


def _as_json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _bundles_in_play(context: Context) -> list[Bundle]:
    """The installed ones, and all of the packages that the cluster has or asks for."""
    members = [member for scope in read(context).scopes for member in scope.members]
    names = {member.package for member in members}
    packages = (c.packages[name] for c in context.catalogs.all for name in names & {*c.packages})
    installed = (member.installed.bundle for member in members if member.installed)
    return [*installed, *(bundle for package in packages for bundle in package.bundles.values())]


def _snapshot(context: Context, manifests: Mapping[Bundle, BundleManifests]) -> Snapshot:
    settings, invocation = context.settings, context.invocation
    warnings = warning_fields(invocation.warnings)["warning_details"]
    kube, openshift = settings.platform.kube, settings.platform.openshift
    return Snapshot(
        written_by=f"opresolve {__version__}",
        taken=settings.now,
        is_dump=settings.is_dump,
        namespace=invocation.namespace,
        complete=settings.complete,
        kube_version=kube.text if kube else None,
        openshift_version=openshift.text if openshift else None,
        global_namespaces=list(settings.global_namespaces),
        warnings=[one.message for one in warnings],
        warning_details=[_Warning(code=one.code, message=one.message) for one in warnings],
        missing_catalogs=[
            _Miss(source=str(ref), tried=list(miss.tried), image=miss.image)
            for ref, miss in sorted(invocation.misses.items())
        ],
        native_apis=[
            _NativeApi(**api._asdict(), served=is_served)
            for api, is_served in sorted(invocation.served.items())
        ],
        catalogs=[
            _Catalog(
                name=catalog.name,
                named=catalog.named,
                source=str(catalog.source) if catalog.source else None,
                is_as_served=catalog.is_as_served,
                warnings=list(catalog.warnings),
                blobs=list(blobs_of(catalog, manifests.get)),
                incomplete=sorted(catalog.incomplete)
                if isinstance(catalog, PartialCatalog)
                else [],
            )
            for catalog in context.catalogs.all
        ],
    )


def _is_read(context: Context, data: Json) -> bool:
    return data["kind"] != DEPLOYMENT.kind or any(owners_of(data, "", context.inventory.resources))


def _require_replaceable(path: str, inputs: Iterable[str]) -> None:
    """A snapshot takes the place of no input, and of no manifests, catalog or settings."""
    target = Path(path)
    with suppress(OSError):  # writing will tell
        if path == "-" or not target.is_file():
            return
        if any(os.path.lexists(source) and target.samefile(source) for source in inputs):
            raise InputError(f"{path}: it is an input of this run, so write to another file")
        if _has_other_data(path):
            raise InputError(f"{path}: it has data and is not a snapshot, so it is not overwritten")


def _has_other_data(path: str) -> bool:
    """A file that cannot be read may have some, unless it is a snapshot that was cut short."""
    try:
        for file in LocalPath(path, Access()).files():
            if b'"kind":"Snapshot"' in file.head(64):
                return False
            for value in (document.value for document in documents_in(file)):
                if value and isinstance(value, dict):
                    return not SNAPSHOT_TYPE.items() <= value.items()
    except InputError:
        return True
    return False


def _replace(path: Path, data: bytes) -> None:
    """An earlier snapshot stays whole until the new one is. Only its owner can read it."""
    try:
        if path.exists() and not path.is_file():  # such as a pipe
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
        try:
            draft.touch(0o600, exist_ok=False)
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be written: {cause}") from None
