"""YAML, read as Kubernetes reads it, within limits.

libyaml parses. The values are built here, because PyYAML's own constructor cannot bound the
nesting or the growth through aliases, and makes dates and sets that JSON does not have.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import yaml

from resolver.formats.json_stream import Locate
from resolver.formats.text import Text
from resolver.input import limits
from resolver.input.errors import InputError, Path

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("null", "bool", "int", "float")}
_HINTS = {
    r"^ *\t": "indent with spaces, not tabs",
    "\u00a0": "there is a no-break space here or in the line above",
    "^```": "remove the Markdown fence",
    r"\{\{": "if this is a template, render it first",
}
_MARKER = "\n---"
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class YamlStream:
    """Iterates over (value, locate) for each document."""

    def __init__(self, text: Text) -> None:
        self._source = text
        self._place = text.place
        self._growth = 0
        self._seen: set[yaml.Node] = set()

    def __iter__(self) -> Iterator[tuple[Any, Locate]]:
        """A document is parsed only once it is known to be within the limit."""
        source = self._source
        while not source.ended:
            if size := _whole_documents(source.window):
                yield from self._parse(source.window[:size])
                source.drop(size)
            source.extend(lambda text: text.find(_MARKER))
        yield from self._parse(source.window)

    def _parse(self, text: str) -> Iterator[tuple[Any, Locate]]:
        self._text, self._first_line = text, self._source.lines_before + 1
        try:
            self._loader = _Loader(text)
            while self._loader.check_node() and (root := self._loader.get_node()):
                self._seen.clear()
                yield self._value(root, 1), partial(_locate, self._place, self._first_line, root)
        except RecursionError:
            raise limits.too_deep(self._place) from None
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = text.encode().count(b"\n", 0, error.position) + self._first_line
            raise InputError(
                f"{self._place}: line {line}: not valid YAML: {error.reason}"
            ) from None

    def _value(self, node: yaml.Node, depth: int) -> Any:
        if node in self._seen:
            self._count_alias(node)
        self._seen.add(node)
        if type(node) is yaml.ScalarNode:
            return self._typed(node) if node.tag in _TYPED else node.value
        if depth > limits.MAX_DEPTH:
            raise limits.too_deep(self._at(node))
        if type(node) is yaml.SequenceNode:
            return [self._value(item, depth + 1) for item in node.value]
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            value = self._value(item, depth + 1)
            if type(key) is not yaml.ScalarNode:
                hint = "; if this is a template, render it first" if key.flow_style else ""
                raise InputError(f"{self._at(key)}: not valid YAML: a key must be text{hint}")
            if key in self._seen:
                self._count_alias(key)
            self._seen.add(key)
            if key.tag != _TAG + "merge":
                own[key.value] = value
                continue
            for base in reversed(value) if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise InputError(f"{self._at(key)}: not valid YAML: << needs a mapping")
                merged.update(base)
        return merged | own if merged else own

    def _typed(self, node: yaml.Node) -> Any:
        if ":" in node.value:  # 1:30 is a number in base 60 to PyYAML, and text to Kubernetes
            return node.value
        try:
            return self._loader.yaml_constructors[node.tag](self._loader, node)
        except (ValueError, LookupError):
            return node.value

    def _count_alias(self, node: yaml.Node) -> None:
        self._growth += limits.ALIAS_VALUE_COST + len(node.value)
        if self._growth > limits.MAX_ALIAS_GROWTH:
            size = limits.MAX_ALIAS_GROWTH // limits.MIB
            raise InputError(f"{self._at(node)}: YAML aliases expand past the limit of {size} MiB")

    def _at(self, node: yaml.Node) -> str:
        return f"{self._place}: line {node.start_mark.line + self._first_line}"

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark, begun = error.problem_mark, error.context_mark
        place = self._place + (
            f": line {mark.line + self._first_line}, column {mark.column + 1}" if mark else ""
        )
        if "nesting" in (error.problem or ""):
            return limits.too_deep(place)
        context = (
            f" ({error.context} at line {begun.line + self._first_line})"
            if error.context and begun
            else ""
        )
        nearby = (
            self._text.split("\n", mark.line + 1)[max(0, mark.line - 1) : mark.line + 1]
            if mark
            else []
        )
        hints = (hint for sign, hint in _HINTS.items() if re.search(sign, "\n".join(nearby), re.M))
        hint = next((f"; {hint}" for hint in hints), "")
        return InputError(f"{place}: not valid YAML: {error.problem}{context}{hint}")


def _whole_documents(text: str) -> int:
    """The length of the text before its last document. Directives stay with their document."""
    end = len(text) - 1
    while (end := text.rfind(_MARKER, 0, end)) >= 0:
        is_marker = text[end + len(_MARKER)].isspace()
        if is_marker and not re.search(r"^%", text[max(0, end - 1000) : end], re.MULTILINE):
            return end + 1
    return 0


def _locate(place: str, first_line: int, node: yaml.Node, path: Path) -> tuple[str, str | None]:
    spelling = None
    for step in path:
        if isinstance(node, yaml.MappingNode):
            inner = {str(key.value).lower(): item for key, item in node.value}
            found = inner.get(str(step).lower())
        else:
            listed = isinstance(node, yaml.SequenceNode) and isinstance(step, int)
            found = node.value[step] if listed else None
        if found is None:
            break
        node = found
    else:
        spelling = node.value if isinstance(node, yaml.ScalarNode) else None
    return f"{place}: line {node.start_mark.line + first_line}", spelling
