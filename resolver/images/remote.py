"""``docker://``: an image in a registry, or in one of its mirrors."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from resolver.images.content import Content, Descriptor, content_of, read_small
from resolver.images.image import Image
from resolver.images.mirrors import Rule, endpoints
from resolver.images.references import DIGEST, Reference
from resolver.images.registry import Repository
from resolver.input.errors import InputError
from resolver.locations.location import Access


class RemoteImage(Image):
    def __init__(
        self,
        reference: Reference,
        access: Access,
        cluster_rules: Sequence[Rule] = (),
        catalog_dir: str = "",
    ) -> None:
        super().__init__(f"docker://{reference}", access)
        self.default_name = reference.path.rpartition("/")[2]
        self.image = str(reference)
        self.catalog_dir = catalog_dir
        self._reference = reference
        self._cluster_rules = cluster_rules
        self._found: tuple[Repository, bytes] | None = None

    @property
    def reference(self) -> str:
        return str(self._reference)

    def identify(self) -> str:
        if self._reference.digest:  # it cannot change, so the cache needs no registry
            self._found = None
            return self._reference.digest
        self._found = self._find()
        return f"sha256:{hashlib.sha256(self._found[1]).hexdigest()}"

    def content(self) -> Content:
        (repository, root), self._found = self._found or self._find(), None
        return content_of(
            root,
            lambda digest: partial(repository.manifest, digest),
            lambda digest: partial(repository.blob, digest),
            repository.place,
        )

    def _find(self) -> tuple[Repository, bytes]:
        failures = []
        for endpoint in endpoints(self._reference, self._cluster_rules):
            repository = Repository(endpoint, self.access)
            try:
                return repository, _root_of(repository)
            except InputError as error:
                failures.append(str(error))
        blocked = f"{self.place}: its registry must not be contacted, and it has no mirror"
        raise InputError("; ".join(failures) or blocked)


def _root_of(repository: Repository) -> bytes:
    reference = repository.reference
    with repository.manifest(reference.digest or reference.tag) as response:
        digest = reference.digest or response.headers.get("Docker-Content-Digest", "")
        descriptor = Descriptor(digest) if DIGEST.fullmatch(digest) else None
        return read_small(
            lambda: nullcontext(response), descriptor, f"{repository.place}: the manifest"
        )
