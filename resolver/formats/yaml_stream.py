"""YAML, read as Kubernetes reads it, within limits.

libyaml parses. The values are built here, because PyYAML's own constructor cannot bound the
nesting or the growth through aliases, and makes dates and sets that JSON does not have.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import yaml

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
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class YamlStream:
    """Iterates over (value, locate) for each document."""

    def __init__(self, text: str, place: str) -> None:
        self._text = text
        self._place = place
        self._growth = 0
        self._seen: set[yaml.Node] = set()

    def __iter__(self) -> Iterator[tuple[Any, Callable[[Path], tuple[str, str | None]]]]:
        try:
            self._loader = _Loader(self._text)
            while self._loader.check_node() and (root := self._loader.get_node()):
                self._seen.clear()
                yield self._value(root, 1), partial(self._locate, root)
        except RecursionError:
            raise limits.too_deep(self._place) from None
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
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

    def _locate(self, node: yaml.Node, path: Path) -> tuple[str, str | None]:
        for step in path:
            if isinstance(node, yaml.MappingNode):
                inner = {str(key.value).lower(): item for key, item in node.value}
                found = inner.get(str(step).lower())
            else:
                listed = isinstance(node, yaml.SequenceNode) and isinstance(step, int)
                found = node.value[step] if listed else None
            if found is None:
                return self._at(node), None
            node = found
        return self._at(node), node.value if isinstance(node, yaml.ScalarNode) else None

    def _at(self, node: yaml.Node) -> str:
        return f"{self._place}: line {node.start_mark.line + 1}"

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        mark, begun = error.problem_mark, error.context_mark
        place = self._place + (f": line {mark.line + 1}, column {mark.column + 1}" if mark else "")
        if "nesting" in (error.problem or ""):
            return limits.too_deep(place)
        context = f" ({error.context} at line {begun.line + 1})" if error.context and begun else ""
        nearby = (
            self._text.split("\n", mark.line + 1)[max(0, mark.line - 1) : mark.line + 1]
            if mark
            else []
        )
        hints = (hint for sign, hint in _HINTS.items() if re.search(sign, "\n".join(nearby), re.M))
        hint = next((f"; {hint}" for hint in hints), "")
        return InputError(f"{place}: not valid YAML: {error.problem}{context}{hint}")
