"""From the bytes of a file to its documents, in JSON or YAML."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from resolver.common import limits
from resolver.common.errors import FieldError, InputError
from resolver.readers.documents.json_stream import NotJson, json_values, skip_between
from resolver.readers.documents.text import Locate, Sieve, Text
from resolver.readers.transport.files import File
from variables.model.catalog import Place

_WHOLE = Sieve()


class Document(NamedTuple):
    value: Any
    locate: Locate

    def error(self, error: FieldError, subject: str = "") -> InputError:
        place, spelling = self.locate(error.path)
        return InputError(f"{place}: {subject and subject + ': '}{error.describe(spelling)}")

    def place(self, *path: str | int) -> Place:
        return self.locate(path)[0]

    def child(self, value: Any, *path: str | int) -> Document:
        return Document(value, lambda inner: self.locate((*path, *inner)))


def documents_in(file: File, sieve: Sieve = _WHOLE) -> Iterator[Document]:
    """Every document that is not empty. The items of a top-level list count as documents."""
    return _documents(Text(file.chunks(), file.place, file.limit), sieve)


def documents(data: bytes, place: str) -> Iterator[Document]:
    return _documents(Text([data], place, limits.MAX_SIZE + len(data)), _WHOLE)


def decode(data: bytes, place: str) -> str:
    return Text([data], place, len(data)).window


def _documents(text: Text, sieve: Sieve) -> Iterator[Document]:
    for count, document in enumerate(map(Document._make, _values(text, sieve))):
        if count > limits.MANY:
            limits.check_density(text.place, count, text.bytes_read)
        if isinstance(document.value, list):
            yield from (document.child(item, i) for i, item in enumerate(document.value) if item)
        elif document.value is not None:
            yield document


def _values(text: Text, sieve: Sieve) -> Iterator[tuple[Any, Locate]]:
    """Like opm, try JSON on a leading bracket, and YAML if its first two values do not parse."""
    if not text.window.startswith(("{", "["), skip_between(text.window, 0)):
        yield from _yaml(text, sieve)
        return
    if not text.ended:
        text.extend(lambda _: 0)
    values = json_values(text, sieve)
    try:
        first = list(islice(values, 2))
    except NotJson as error:
        if not text.is_at_start:
            raise
        is_json, values = re.match(r'[\s{\[]*"', text.window), _yaml(text, sieve)
        try:
            first = list(values if text.ended else islice(values, 1))
        except InputError:
            if not is_json:
                raise
            raise error from None
    yield from first
    yield from values
    if text.window.startswith("---"):
        yield from _yaml(text, sieve)


def _yaml(text: Text, sieve: Sieve) -> Iterator[tuple[Any, Locate]]:
    from resolver.readers.documents.yaml_stream import YamlStream  # PyYAML is slow to import

    return iter(YamlStream(text, sieve))
