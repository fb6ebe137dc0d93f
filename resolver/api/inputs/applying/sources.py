"""Manifests, each with the lines on which it is written."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from resolver.api.inputs.sources import ObjectSource, SourceReader
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.warnings import CodedWarning
from resolver.kube.kinds.registry import identify
from resolver.kube.objects.management import HAS_DEFAULTS, WRITTEN_IN
from resolver.kube.objects.manifests import DoubtedPart
from resolver.kube.objects.resources import DEPLOYMENT
from resolver.readers.documents.parsing import Document
from variables.model.catalog import Place
from variables.model.refs import Ref

Sources = ObjectSource | Iterable[ObjectSource]


class Manifest(NamedTuple):
    ref: Ref
    data: Json
    document: Document
    has_namespace: bool
    """False if the namespace is only that of the run."""

    def place(self, *path: str) -> Place:
        """An OperatorPolicy has the fields of a spec without the key ``spec``."""
        return self.document.place(*(path[1:] if HAS_DEFAULTS.or_default(self.data) else path))


class ManifestSet(NamedTuple):
    manifests: Sequence[Manifest] = ()
    warnings: Sequence[CodedWarning] = ()
    ignored: Collection[str] = ()
    """The kinds that play no part."""
    empty: Sequence[str] = ()
    """The places that hold no object at all."""
    doubted: Sequence[DoubtedPart] = ()

    def alike(self, other: ManifestSet) -> ManifestSet:
        """With only the warnings about parts of policies that the other set has too, unchanged."""
        differing = {one.message for one in other.doubted if one not in self.doubted}
        same = {one.message for one in other.doubted} - differing
        return self._replace(warnings=[one for one in self.warnings if one.message in same])

    def may_have(self, manifest: Manifest) -> bool:
        """Whether its policy has a part here that could not be read, and so may stand for it."""
        return any(one.policy == WRITTEN_IN.or_default(manifest.data) for one in self.doubted)

    @classmethod
    def read(cls, reader: SourceReader, given: Sources, namespace: str | None) -> ManifestSet:
        """Deployments are left out: they are evidence of what runs, which a manifest is not."""
        is_one = isinstance(given, str | os.PathLike | Mapping)
        sources = cast(Iterable[ObjectSource], [given] if is_one else given)
        files = reader.manifests(sources, prune=dict, keeps_documents=True)
        manifests = [
            Manifest(
                *identify(data, namespace),
                files.documents[identify(data).ref],
                bool(data["metadata"].get("namespace")),
            )
            for data in files.objects
            if data["kind"] != DEPLOYMENT.kind
        ]
        return cls(manifests, files.warnings, files.ignored, files.empty, files.doubted)


def read_change(
    reader: SourceReader, manifests: Sources, base: Sources, namespace: str | None
) -> tuple[ManifestSet, ManifestSet]:
    """The manifests after a change, and before it. Raises InputError.

    An empty pipe is what a failed render gives. An empty folder may be a change that deletes all.
    """
    new, old = (ManifestSet.read(reader, one, namespace) for one in (manifests, base))
    for place in new.empty:
        if not (old.manifests and Path(place).is_dir()):
            raise InputError(f"{place}: there is nothing to apply")
    for place in (place for place in old.empty if not Path(place).is_dir()):
        raise InputError(f"{place}: it has no manifests; for a first change, give no base")
    return new, old
