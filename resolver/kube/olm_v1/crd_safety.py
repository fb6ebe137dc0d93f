"""OLM v1's CRD upgrade safety check, by the rules of the crdify library."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import Any, NamedTuple

from resolver.common.fields import Json
from resolver.common.migrations import CrdChange, CrdChangeKind
from resolver.common.phrases import clip, escape_controls, join_names
from resolver.readers.catalogs.crd_definitions import CrdVersion, Definition, Schema

_ROOT = "^"
_KEYS = frozenset({"description", *Schema.__annotations__})
_MAXIMA: tuple[CrdChangeKind, ...] = ("maximum", "maxLength", "maxItems", "maxProperties")
_MINIMA: tuple[CrdChangeKind, ...] = ("minimum", "minLength", "minItems", "minProperties")
_EXACT: tuple[CrdChangeKind, ...] = ("type", "nullable", "default", "pattern")
_HANDLED = {*_MAXIMA, *_MINIMA, *_EXACT, "enum", "required", "oneOf", "description"}
_MAY_BE_ZERO = {
    *_MAXIMA, *_MINIMA, "multipleOf", "default", "example", "additionalProperties",
    "additionalItems", "not", "items", "x-kubernetes-preserve-unknown-fields",
}  # fmt: skip
"""For any other key, false and an empty value are the same as none."""
_DATA = ("default", "example", "enum")
_NESTING = ("items", "allOf", "anyOf", "oneOf", "not", "additionalProperties", "additionalItems")
_BY_NAME = ("properties", "patternProperties", "definitions", "dependencies")
_ONLY_FOR_READERS = ("description", "title", "example", "externalDocs")
_KUBE_VERSION = re.compile(r"v(\d{1,18})(?:(alpha|beta)(\d{1,18}))?")


class _Fault(NamedTuple):
    path: str
    kind: CrdChangeKind
    what: str
    """The end of the sentence "the field ..."."""
    evidence: str = ""
    """What tells the fault from another of its kind, where ``what`` does not."""


def unsafe_changes(old: Definition, new: Definition, stored: Collection[str]) -> list[CrdChange]:
    """``stored`` are the versions that the cluster stores. ``old`` stores its storage version."""
    found = list(_of_the_whole(old, new, {*stored, *old.storage}))
    earlier = {version.name: version for version in old.every_version}
    for version in (one for one in new.every_version if one.name in earlier):
        schemas = old.schema_of(earlier[version.name]), new.schema_of(version)
        if repr(schemas[0]) != repr(schemas[1]):  # to ==, a default of 1 is the same as true
            before, after = map(_fields, schemas)
            gone = (
                _Fault(p, "existingFieldRemoval", "is removed") for p in before if p not in after
            )
            faults = sorted([*gone, *_faults(before, after)], key=_gravity)
            found += (_change(fault, version.name, f"in {version.name}") for fault in faults)
    if not new.has_webhook and new != old:
        known = set(_between_served_versions(old))
        for low, high, fault in (one for one in _between_served_versions(new) if one not in known):
            where = f"from {low} to {high}, with no conversion webhook"
            found.append(_change(fault, f"{low} -> {high}", where))
    return found


def _gravity(fault: _Fault) -> tuple[bool, bool, str]:
    return fault.kind != "existingFieldRemoval", fault.kind == "unhandled", fault.path


def _change(fault: _Fault, version: str, where: str) -> CrdChange:
    name = fault.path.removeprefix(f"{_ROOT}.") if fault.path != _ROOT else "the object"
    message = escape_controls(f"{where}, {name} {fault.what}")
    return CrdChange(kind=fault.kind, version=version, path=fault.path, message=message)


def _of_the_whole(old: Definition, new: Definition, stored: set[str]) -> Iterator[CrdChange]:
    if old.scope != new.scope:
        message = escape_controls(f"the scope changes from {old.scope} to {new.scope}")
        yield CrdChange(kind="scope", version="", path="", message=message)
    for name in sorted(stored - {version.name for version in new.every_version}):
        message = escape_controls(f"the stored version {name} is removed")
        yield CrdChange(kind="storedVersionRemoval", version=name, path="", message=message)


def _between_served_versions(crd: Definition) -> Iterator[tuple[str, str, _Fault]]:
    served = [version for version in crd.every_version if version.served]
    served = sorted(served, key=_kube_order) if len(served) > 1 else []
    flattened = [(version.name, _fields(crd.schema_of(version))) for version in served]
    for (low, before), (high, after) in combinations(flattened, 2):
        yield from ((low, high, fault) for fault in _faults(before, after))


def _kube_order(version: CrdVersion) -> tuple[object, ...]:
    """Names that are no version come first, from z to a. Then come alpha, beta and stable ones."""
    if not (found := _KUBE_VERSION.fullmatch(version.name)):
        return 0, [*(-ord(letter) for letter in version.name), 0]
    return 1, ("alpha", "beta", None).index(found[2]), int(found[1]), int(found[3] or 0)


def _fields(root: Schema | None) -> dict[str, Json]:
    """Each schema by its path, without its ``properties`` and ``items``.

    Other nested schemas stay in their parent too, so any change within one is the parent's as well.
    """
    found, pending = {}, [(_ROOT, _as_stored(root))]
    for path, schema in pending:
        if not isinstance(schema, dict):
            continue
        found[path] = {k: v for k, v in schema.items() if k not in ("properties", "items")}
        for key, inner in schema.items():
            if key in _BY_NAME and isinstance(inner, dict):
                step = "{0}.{2}" if key == "properties" else "{0}.{1}[{2}]"
                pending += ((step.format(path, key, name), one) for name, one in inner.items())
            elif key in _NESTING and isinstance(inner, list):
                pending += ((f"{path}.{key}[{at}]", one) for at, one in enumerate(inner))
            elif key in _NESTING:
                pending.append((f"{path}.{key}", inner))
    return found


def _as_stored(schema: Any) -> Any:
    """A schema as the API server keeps it, with data as JSON text, in which true is not 1."""
    if isinstance(schema, list):
        return list(map(_as_stored, schema))
    if not isinstance(schema, dict):
        return schema
    kept: Json = {}
    for key, value in schema.items():
        if key not in _KEYS or value is None or not (value or key in _MAY_BE_ZERO):
            continue
        if key in _BY_NAME and isinstance(value, dict):
            value = {name: _as_stored(one or {}) for name, one in value.items()}
        elif key in _NESTING:
            value = _as_stored(value)
        elif key in _DATA:
            is_list = key == "enum" and isinstance(value, list)
            value = list(map(_as_json, value)) if is_list else _as_json(value)
        kept[key] = value
    return kept


def _as_json(value: object) -> str:
    """Go writes 1.0 as 1."""
    whole = json.loads(json.dumps(value, default=str), parse_float=_number)
    return json.dumps(whole, sort_keys=True, ensure_ascii=False)


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _faults(before: Mapping[str, Json], after: Mapping[str, Json]) -> Iterator[_Fault]:
    """A field that is gone is compared with an empty schema. A new one is not compared at all."""
    for path, old in before.items():
        if old != (new := after.get(path, {})):
            for fault in _field_faults(path, old, new):
                is_gone = path not in after and fault.kind == "type"
                yield fault._replace(what="is gone", evidence=fault.what) if is_gone else fault


def _field_faults(path: str, old: Json, new: Json) -> Iterator[_Fault]:
    for key in _EXACT:
        if old.get(key) != new.get(key):
            yield _Fault(path, key, _differing(key, old, new))
    for key in (*_MAXIMA, *_MINIMA):
        if key in new and not _is_as_loose(key, old.get(key), new[key]):
            yield _Fault(path, key, _differing(key, old, new))
    had, has = _members(old, "enum"), _members(new, "enum")
    if has and not had:
        yield _Fault(
            path, "enum", f"now allows only {join_names(sorted(has), 'or')}", str(new["enum"])
        )
    elif lost := sorted(had - has):
        what = f"no longer allows {join_names(lost, 'or')}" if has else "loses its enum"
        yield _Fault(path, "enum", what, str(lost))
    if needed := sorted(_members(new, "required") - _members(old, "required")):
        yield _Fault(path, "required", f"now requires {join_names(needed)}", str(needed))
    if differing := _alternatives(old) ^ _alternatives(new):
        yield _Fault(path, "oneOf", "has other alternatives in oneOf", str(sorted(differing)))
    if others := sorted(k for k in {*old, *new} - _HANDLED if old.get(k) != new.get(k)):
        what = join_names(_differing(key, old, new) for key in others)
        evidence = _as_json([(old.get(key), new.get(key)) for key in others])
        yield _Fault(path, "unhandled", what, evidence)


def _is_as_loose(key: str, old: object, new: object) -> bool:
    if not (isinstance(old, int | float) and isinstance(new, int | float)):
        return old == new
    return new >= old if key in _MAXIMA else new <= old


def _members(schema: Json, key: str) -> set[str]:
    listed = schema.get(key, [])
    return set(map(str, listed)) if isinstance(listed, list) else {str(listed)}


def _alternatives(schema: Json) -> set[str]:
    listed = schema.get("oneOf")
    schemas = (one for one in listed if isinstance(one, dict)) if isinstance(listed, list) else ()
    return {_as_json({k: v for k, v in s.items() if k not in _ONLY_FOR_READERS}) for s in schemas}


def _differing(key: str, old: Json, new: Json) -> str:
    """Nested schemas and lists of rules are too long to show."""
    was, now = (_shown(schema.get(key)) for schema in (old, new))
    if key not in old:
        return f"gets {key}{now and f' {now}'}"
    if key not in new:
        return f"loses {key}{was and f' {was}'}"
    return f"changes {key}" + (f" from {was} to {now}" if was and now else "")


def _shown(value: object) -> str:
    if isinstance(value, dict | list | None):
        return ""
    return clip(value if isinstance(value, str) else _as_json(value), 80)
