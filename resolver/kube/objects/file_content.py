"""What one file of objects holds, with what only the files around it can explain."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.kube.objects.objects import KubeObject
from resolver.readers.documents.parsing import Document
from variables.model.catalog import Place


@dataclass
class FileContent:
    place: str
    path: PurePosixPath | None
    objects: list[KubeObject] = field(default_factory=list)
    ignored: set[str] = field(default_factory=set)
    snapshots: list[Document] = field(default_factory=list)
    kindless: list[Document] = field(default_factory=list)
    """Errors, unless an Insights archive gives them a kind."""
    nameless: list[Document] = field(default_factory=list)
    """Errors, unless they are the input of a policy."""
    operators: list[Json] = field(default_factory=list)
    """The entries of an Insights archive's list of operators."""
    generators: list[Document] = field(default_factory=list)
    has_objects: bool = False
    """Whether the file has objects of any kind, even of an ignored one."""
    other: str = ""
    """The place of the file's first document that is no object."""
    error: InputError | None = None
    may_hold_ours: bool = True

    @property
    def folder(self) -> PurePosixPath:
        return (self.path or PurePosixPath()).parent

    def document(self, value: object) -> Document:
        """A value whose line is not known."""
        return Document(value, lambda path: (Place(self.place), None))


Unwrap = Callable[[Document, FileContent], None]
"""Adds the objects of a document to the content. Raises WrongObject."""


class WrongObject(InputError):
    pass


@contextmanager
def placing(document: Document) -> Iterator[None]:
    """Turns a FieldError into a WrongObject, with the file, the line and the kind."""
    try:
        yield
    except FieldError as error:
        kind = document.value.get("kind")
        raise WrongObject(document.error(error, kind if isinstance(kind, str) else "")) from None
