"""YAML, read as Kubernetes reads it, within limits.

libyaml parses. The values are built here, because PyYAML's own constructor cannot bound the
nesting or the growth through aliases, and makes dates and sets that JSON does not have.
"""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import yaml

from resolver.common import limits
from resolver.common.errors import InputError, Path
from resolver.readers.documents.text import Locate
from variables.model.catalog import Place

_TAG = "tag:yaml.org,2002:"
_TYPED = {_TAG + name for name in ("null", "bool", "int", "float")}
_HINTS = {
    r"^ *\t": "indent with spaces, not tabs",
    "\u00a0": "there is a no-break space here or in the line above",
    "^```": "remove the Markdown fence",
    r"\{\{": "if this is a template, render it first",
}
_OF_ANOTHER_DOCUMENT = ("apiVersion", "kind", "schema", "items")
_UNUSUAL_BREAK = re.compile("[\x85\u2028\u2029]|\r(?!\n)")
_ANCHOR = re.compile(r"&(?<=[\s\[{,:?]&)[\w-]++(?=[\s,\]}:?%@`]|\Z)")
_MOST_REMEMBERED = 1 << 16
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class CutShort(InputError):
    """The text ends within a value."""


class _UndefinedAlias(InputError):
    pass


class _Composer(yaml.composer.Composer, yaml.resolver.Resolver):
    """A composer that knows the anchors of earlier text, which libyaml's faster one cannot."""

    def __init__(self, parser: Any, anchors: dict[str, yaml.Node]) -> None:
        yaml.resolver.Resolver.__init__(self)
        self.anchors = anchors
        self.check_event, self.peek_event = parser.check_event, parser.peek_event
        self.get_event = parser.get_event


class YamlValues:
    """Parses the parts of one file."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._growth = 0
        self._seen: set[yaml.Node] = set()
        self._anchors: dict[str, yaml.Node] = {}
        self._anchored: set[yaml.Node] = set()
        """The anchored nodes of earlier parts, and all the nodes inside them."""
        self._complete: set[int] = set()

    def parse(self, text: str, first_line: int) -> Iterator[tuple[Any, Locate]]:
        for root in self._roots(text, first_line):
            yield self._root_value(root), partial(_locate, self._place, first_line, root)

    def parse_part(self, text: str, first_line: int) -> Any:
        """Parse one part of a long document. Its aliases may refer to earlier parts."""
        if not may_have_anchor(text):
            with suppress(_UndefinedAlias):
                return self._only_value(self._roots(text, first_line))
        added: dict[str, yaml.Node] = {}
        value = self._only_value(self._roots(text, first_line, ChainMap(added, self._anchors)))
        self._anchors |= added
        nodes = list(added.values())
        for node in nodes:
            if node not in self._anchored and not isinstance(node, yaml.ScalarNode):
                nodes += chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
            self._anchored.add(node)
        return value

    def forget_anchors(self) -> None:
        self._anchors, self._anchored = {}, set()

    def is_complete(self, block: str) -> bool:
        """Whether a block is valid YAML by itself, and has only ordinary line breaks.

        The copies of a CSV have the same blocks, so nearly every answer is remembered.
        """
        if (known := hash(block)) not in self._complete:
            try:
                _Loader(block).raw_parse()  # type: ignore[union-attr]
            except (yaml.YAMLError, AttributeError):  # only libyaml has that method
                return False
            if _UNUSUAL_BREAK.search(block):
                return False
            if len(self._complete) > _MOST_REMEMBERED:
                self._complete.clear()
            self._complete.add(known)
        return True

    def _only_value(self, roots: Iterator[yaml.Node]) -> Any:
        root, *others = roots
        if others:
            raise InputError(f"{self._at(others[0])}: end each line with a line feed")
        return self._root_value(root)

    def _root_value(self, root: yaml.Node) -> Any:
        self._seen.clear()
        value = self._value(root, 1)
        if isinstance(root, yaml.MappingNode) and len(root.value) > len(value):
            self._refuse_appended(root)
        return value

    def _refuse_appended(self, root: yaml.MappingNode) -> None:
        """Refuse documents that were joined without ``---``, of which only the last would count."""
        values: dict[str, Any] = {}
        repeats, loses = [], False
        for key, item in root.value:
            self._seen.clear()
            value = self._value(item, 2)
            if key.value in values:
                repeats += [key] if key.value in _OF_ANOTHER_DOCUMENT else []
                loses |= key.value == "items" or value != values[key.value]
            values[key.value] = value
        if repeats and loses:
            name = "items" if any(key.value == "items" for key in repeats) else repeats[0].value
            raise InputError(
                f"{self._at(repeats[0])}: the document gives {name} twice; if another document "
                "was appended here, put a line with --- before it"
            )

    def _roots(self, text: str, first_line: int, anchors: Any = None) -> Iterator[yaml.Node]:
        self._text, self._first_line = text, first_line
        try:
            self._loader = _Loader(text)
            composer = self._loader if anchors is None else _Composer(self._loader, anchors)
            while composer.check_node() and (root := composer.get_node()):
                yield root
        except RecursionError:
            raise limits.too_deep(self._place) from None
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = text.encode().count(b"\n", 0, error.position) + self._first_line
            place = f"{self._place}: line {line}"
            raise InputError(f"{place}: not valid YAML: {error.reason}") from None

    def _value(self, node: yaml.Node, depth: int) -> Any:
        if node in self._seen or node in self._anchored:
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
            most = limits.MAX_ALIAS_GROWTH // limits.MIB
            raise InputError(f"{self._at(node)}: YAML aliases expand past the limit of {most} MiB")

    def _at(self, node: yaml.Node) -> str:
        return f"{self._place}: line {node.start_mark.line + self._first_line}"

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        place, cause, hint = self._place, str(error.problem), ""
        kind = _UndefinedAlias if "undefined alias" in cause else InputError
        if mark := error.problem_mark:
            place += f": line {mark.line + self._first_line}, column {mark.column + 1}"
            lines = self._text.split("\n", mark.line + 1)
            nearby = "\n".join(lines[max(0, mark.line - 1) : mark.line + 1])
            hints = (hint for sign, hint in _HINTS.items() if re.search(sign, nearby, re.M))
            hint = next((f"; {hint}" for hint in hints), "")
            kind = CutShort if mark.line >= self._text.count("\n") else kind
        if "nesting" in cause:
            return limits.too_deep(place)
        if error.context and error.context_mark:
            cause += f" ({error.context} at line {error.context_mark.line + self._first_line})"
        # A password that begins with * or & is read as a name, and must not be quoted.
        cause = re.sub(r"(alias|anchor) '.*?'", r"\1", cause)
        return kind(f"{place}: not valid YAML: {cause}{hint}")


def may_have_anchor(text: str) -> bool:
    return bool(_ANCHOR.search(text))


def refuse_repeated_keys(text: str, place: str) -> None:
    """Raise InputError for a repeated key. The text must already have passed the limits."""
    with suppress(yaml.YAMLError):  # JSON that is no YAML
        nodes = list(yaml.compose_all(text, _Loader))
        for node in nodes:
            if isinstance(node, yaml.SequenceNode):
                nodes += node.value
            elif isinstance(node, yaml.MappingNode):
                names = [key.value for key, _ in node.value]
                for at, (key, value) in enumerate(node.value):
                    if key.value in names[:at]:
                        line = key.start_mark.line + 1
                        raise InputError(f"{place}: line {line}: {key.value} is given twice")
                    nodes.append(value)


def _locate(place: str, first_line: int, node: yaml.Node, path: Path) -> tuple[Place, str | None]:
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
    return Place(place, node.start_mark.line + first_line), spelling
