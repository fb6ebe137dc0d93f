"""CEL rules, as OLM evaluates them. Importing this module needs the extra ``cel``."""

from __future__ import annotations

import json
from functools import cache, lru_cache
from itertools import product
from typing import Any

from cel_expr_python import cel

from variables.bundles import Bundle
from variables.requirements import NeedsApi, NeedsPackage
from variables.versions import parse_lenient


def compile_error(rule: str) -> str | None:
    compiled = _compile(rule)
    return compiled if isinstance(compiled, str) else None


def holds(rule: str, bundle: Bundle) -> bool:
    """Whether the bundle passes. An error while evaluating means that it does not."""
    compiled = _compile(rule)
    if isinstance(compiled, str):
        return False
    try:
        return compiled.eval(data={"properties": _properties(bundle)}).plain_value() is True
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


def _properties(bundle: Bundle) -> list[dict[str, Any]]:
    found: list[tuple[str, Any]] = [("olm.gvk", api._asdict()) for api in bundle.apis]
    if bundle.package:
        identity = {"packageName": bundle.package, "version": str(bundle.version)}
        found.append(
            ("olm.package", identity | ({"release": bundle.release} if bundle.release else {}))
        )
    for needs in bundle.requirements:
        if isinstance(needs, NeedsApi):
            found.append(("olm.gvk.required", needs.api._asdict()))
        elif isinstance(needs, NeedsPackage):
            value = {"packageName": needs.package, "versionRange": needs.range}
            found.append(("olm.package.required", value))
    found += (json.loads(text, parse_int=float) for text in bundle.other_properties)
    return [{"type": kind, "value": value} for kind, value in sorted(found, key=lambda p: p[0])]
