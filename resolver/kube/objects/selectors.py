"""Kubernetes label selectors."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(f"({_NAME})?")


class _Term(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]

    def matches(self, labels: Mapping[str, Any]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            return f"{self.key}{'=' if self.operator == 'In' else '!='}{self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector:
    """All of ``matchLabels`` and ``matchExpressions``. None, like ``{}``, matches everything.

    Raises ValueError for a selector that Kubernetes would refuse.
    """

    def __init__(self, selector: Any) -> None:
        selector = _mapping(selector, "a selector")
        if unknown := sorted(map(str, selector.keys() - {"matchLabels", "matchExpressions"})):
            raise ValueError(f"{unknown[0]!r} is neither matchLabels nor matchExpressions")
        labels = _mapping(selector.get("matchLabels"), "matchLabels")
        expressions = selector.get("matchExpressions") or []
        if not isinstance(expressions, list):
            raise ValueError("matchExpressions must be a list")
        terms = [_term(key, "In", [value]) for key, value in labels.items()]
        for item in (_mapping(item, "an expression") for item in expressions):
            terms.append(_term(item.get("key"), item.get("operator"), item.get("values") or []))
        self.terms = sorted(terms)

    def matches(self, labels: Mapping[str, Any]) -> bool:
        return all(term.matches(labels) for term in self.terms)

    def required_value(self, key: str) -> str:
        """The one value that it allows for a label. Empty if it allows others."""
        terms = (term for term in self.terms if (term.key, term.operator) == (key, "In"))
        return next((term.values[0] for term in terms if len(term.values) == 1), "")

    def __str__(self) -> str:
        return ",".join(map(str, self.terms))


def _mapping(value: Any, what: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a mapping")
    return value or {}


def _term(key: Any, operator: Any, values: Any) -> _Term:
    if not isinstance(key, str) or not _KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not a label key")
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        raise ValueError(f"the operator {operator!r} is not In, NotIn, Exists or DoesNotExist")
    if not isinstance(values, list) or bool(values) != (operator in ("In", "NotIn")):
        wanted = "a list of values" if operator in ("In", "NotIn") else "no values"
        raise ValueError(f"{operator} on {key!r} takes {wanted}")
    for value in values:
        if not isinstance(value, str):
            raise ValueError(f"the value {value!r} of {key!r} is not text; put it in quotes")
        if not _VALUE.fullmatch(value):
            raise ValueError(f"{value!r} is not a label value")
    return _Term(key, operator, tuple(sorted(values)))
