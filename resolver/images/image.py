"""An image as a location: the files of its catalog, or of its bundle."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from resolver.images.content import Content
from resolver.images.layers import Stack
from resolver.input import fields
from resolver.input.errors import FieldError, InputError
from resolver.locations.archives import SQLITE_ADVICE
from resolver.locations.files import File
from resolver.locations.location import Access, Location, Progress

_CONFIGS = "operators.operatorframework.io.index.configs.v1"
_BUNDLE = "operators.operatorframework.io.bundle.package.v1"
_DATABASE = "operators.operatorframework.io.index.database.v1"


class Image(Location):
    """A subclass is one way in which images are kept."""

    catalog_dir: str = ""
    """Where its catalog is, if a CatalogSource says so. That comes before the image's label."""

    def __init__(self, place: str, access: Access) -> None:
        self.place = place
        self.access = access

    def identify(self) -> str:
        """Find the image anew, and give a digest that covers all of it."""
        raise NotImplementedError

    def content(self) -> Content:
        """That of the image which was found last."""
        raise NotImplementedError

    @property
    def reference(self) -> str:
        """What a cluster would pull, if that is known."""
        return ""

    def digest(self) -> str:
        with self._reading():
            return f"{self.reference} {self.identify()} {self.catalog_dir}"

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        return self.digest().encode()

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        with self._reading():
            labels, layers = self.content()
            configs = self.catalog_dir or fields.text(labels, _CONFIGS)
        if configs:
            folders = [PurePosixPath(posixpath.normpath(configs).lstrip("/"))]
        elif _BUNDLE in labels:
            folders, self.bundle_image = (
                [PurePosixPath("manifests"), PurePosixPath("metadata")],
                self.reference,
            )
        elif _DATABASE in labels:
            raise InputError(f"{self.place}: this {SQLITE_ADVICE}")
        else:
            raise InputError(
                f"{self.place}: this is no catalog or bundle: it has neither the label {_CONFIGS} "
                f"nor {_BUNDLE}"
            )
        return Stack(folders, self.place, self.access.max_size).files(layers, progress)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FieldError as error:
            raise InputError(f"{self.place}: the image is malformed: {error}") from None
