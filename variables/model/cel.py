"""CEL rules, as OLM evaluates them. Importing this module needs the extra ``cel``."""

from __future__ import annotations

from functools import cache, lru_cache
from itertools import product
from typing import Any

from cel_expr_python import cel

from variables.versions.semantic import parse_lenient


def compile_error(rule: str) -> str | None:
    compiled = _compile(rule)
    return compiled if isinstance(compiled, str) else None


def holds(rule: str, properties: list[dict[str, Any]]) -> bool:
    """Whether a bundle with these properties passes. After an evaluation error it does not."""
    compiled = _compile(rule)
    if isinstance(compiled, str):
        return False
    try:
        return compiled.eval(data={"properties": properties}).plain_value() is True
    except RuntimeError:  # past the runtime's limit on iterations
        return False


@lru_cache(maxsize=1024)
def _compile(rule: str) -> Any:
    """The compiled rule, or what is wrong with it."""
    try:
        compiled = _environment().compile(rule)
    except RuntimeError as error:
        cause = str(error).splitlines()[0].partition("<input>:")[2] or str(error)
        return f"the CEL rule does not compile: {cause.removesuffix(' [INVALID_ARGUMENT]')}"
    if compiled.return_type() != cel.Type.BOOL:
        return "the CEL rule does not give true or false"
    return compiled


@cache
def _environment() -> Any:
    types = cel.Type
    scalars = (types.STRING, types.DOUBLE, types.INT, types.UINT)  # a DYN overload never matches
    overloads = [
        cel.Overload(f"semver_compare_{n}", types.INT, list(pair), impl=_semver_compare)
        for n, pair in enumerate(product(scalars, repeat=2))
    ]
    return cel.NewEnv(
        variables={"properties": types.List(types.Map(types.STRING, types.DYN))},
        functions=[cel.FunctionDecl("semver_compare", overloads)],
    )


def _semver_compare(*pair: str | float) -> int:
    left, right = (parse_lenient(v if isinstance(v, str) else f"{v:.15g}") for v in pair)
    return (left > right) - (left < right)
