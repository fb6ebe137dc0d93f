"""From a list of OLM properties to a Bundle. Catalogs and installed CSVs share this."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec

from resolver.common import fields
from resolver.common.errors import FieldError, Path
from resolver.common.fields import Json
from resolver.readers.catalogs import bundle_manifests, opm_rules
from resolver.readers.documents.parsing import documents
from variables.model.bundles import DEFAULT_FORMAT, Api, Bundle, Requirement
from variables.model.manifests import BundleManifests
from variables.model.requirements import (
    CelRule,
    Compound,
    NeedsApi,
    NeedsLabel,
    NeedsPackage,
    Unreadable,
)
from variables.versions.semantic import UNKNOWN, parse_version

BULKY = ("olm.csv.metadata", "olm.bundle.object", bundle_manifests.MANIFESTS)
"""Large properties, of which a Bundle keeps only what rules read."""

PLATFORM_KEYS = ("minKubeVersion", "installModes", "nativeAPIs", "apiServiceDefinitions")
"""What ``olm.csv.metadata`` says that a bundle needs of the cluster."""

MAX_OPENSHIFT = "olm.maxOpenShiftVersion"
"""In a CSV and in a catalog service, OLM reads this number as text, so 4.20 stays 4.20."""

DEFECT = "opresolve.defect"
"""In a snapshot, the property that says why a bundle cannot be used."""

DIGEST = "opresolve.digest"
"""In the cache, the key of a digest that replaces the rest of an ``olm.csv.metadata``."""

SUGGESTED_NAMESPACE = "operatorframework.io/suggested-namespace"
NOTED = {"suggested_namespace": "opresolve.suggestedNamespace", "csv_name": "opresolve.csvName"}
"""In the cache and in a snapshot, the keys of ``olm.csv.metadata`` for these fields of a Bundle."""

INLINE_OBJECTS: Json = {"type": "olm.bundle.object", "value": {}}
"""Marks a bundle that needs no image, because its manifests come with the catalog."""

_MOST_SHARED = 4096  # values are shared between neighbouring bundles; a larger table is slower
_MOST_INLINE = 128
_LARGEST_CONSTRAINT = 131072
_DEEPEST_CONSTRAINT = 64
_MODES: tuple[Literal["all", "any", "not"], ...] = ("all", "any", "not")
_CONSTRAINTS = ("gvk", "package", *_MODES, "cel")


class _Apis(dict[tuple[str, str, str], Api]):
    def __missing__(self, key: tuple[str, str, str]) -> Api:
        if not (type(key[0]) is type(key[1]) is type(key[2]) is str):
            raise TypeError
        api = self[key] = Api._make(key)
        return api


class BundleReader:
    """Makes Bundles. Equal APIs and requirements are shared between them, to save memory."""

    def __init__(self) -> None:
        self._apis = _Apis()
        self._shared: dict[Any, Any] = {}
        self.faults: list[str] = []
        """What opm would refuse in the properties of the latest bundle."""
        self._metadata: tuple[Any, Json, list[str]] = (None, {}, [])
        self._provides: tuple[list[Api], tuple[Api, ...]] = ([], ())
        self._inline: dict[str, _Inline] = {}

    def read(self, name: str, properties: list[Any], package: str = "", image: str = "") -> Bundle:
        """``package`` is the bundle's package in its catalog; an installed bundle has none.

        Raises FieldError if a property is malformed. A malformed requirement or version is no
        error: it rules out this bundle alone.
        """
        apis: list[Api] = []
        identities: list[tuple[str, str, str]] = []
        needs: list[Requirement] = []
        extra: Json = {}
        inline: list[_Inline] = []
        known, faults, has_metadata = self._apis, self.faults, False
        faults.clear()
        for index, item in enumerate(properties):
            try:  # nearly every property is a well-formed API or identity
                kind, value = item["type"], item["value"]
                if kind == "olm.gvk":
                    apis.append(known[value["group"], value["version"], value["kind"]])
                    continue
                if kind == "olm.package" and len(value) == 2:
                    claimed, version = value["packageName"], value["version"]
                    if type(claimed) is type(version) is str:
                        identities.append((claimed, version, ""))
                        continue
            except (KeyError, TypeError):
                item = fields.fold(item, "type", "value", at=("properties", index))
                kind, value = item.get("type"), item.get("value")
                faults += [] if "value" in item else [f"its property {kind} has no value"]
            at: Path = ("properties", index, "value")
            if kind == "olm.package":
                identities.append(_strings(value, at, "packageName", "version", "release"))
            elif kind == "olm.gvk":
                apis.append(known[_strings(value, at, "group", "version", "kind")])
            elif kind == "olm.csv.metadata":
                if value != self._metadata[0]:  # successive releases often have the same
                    shape = list(opm_rules.property_faults(kind, value))
                    stated = platform_needs(value, at) | _digest(value, at) | _noted(value)
                    self._metadata = value, stated, shape
                extra |= self._metadata[1]
                faults += self._metadata[2]
                faults += ["it has more than one olm.csv.metadata"] if has_metadata else []
                has_metadata = True
            elif kind == "olm.bundle.object":
                inline.append(self._inline_object(value, at))
            else:
                kind = fields.text(item, "type", at=at[:2], required=True)
                self._read_other(kind, value, at, needs, extra)
        if inline:
            extra = _from_inline(inline, has_crds=bool(apis and image)) | extra
        if extra.get("csv_name") == name:
            del extra["csv_name"]
        return self._bundle(name, package, image, identities, apis, needs, extra)

    def _inline_object(self, value: Any, at: Path) -> _Inline:
        """Successive releases have mostly the same objects, so the latest are remembered."""
        data = fields.text(value, "data", at=at)
        if data not in self._inline:
            if len(self._inline) > _MOST_INLINE:
                self._inline.clear()
            self._inline[data] = _Inline.of(data, at)
        if not (found := self._inline[data]).is_base64:
            self.faults.append("the data of an olm.bundle.object is not base64")
        return found

    def _read_other(
        self, kind: str, value: Any, at: Path, needs: list[Requirement], extra: Json
    ) -> None:
        if kind == bundle_manifests.MANIFESTS:
            manifests = bundle_manifests.from_property(value, at)
            extra["manifests"] = self._shared.setdefault(manifests, manifests)
            return
        if kind == DEFECT:
            extra["defect"] = fields.text(value, at=at)
            return
        if kind in _REQUIREMENTS:
            try:
                requirement = _REQUIREMENTS[kind](value, (kind,))
            except FieldError as error:
                requirement = Unreadable(str(error))
                self.faults += opm_rules.property_faults(kind, value)
            needs.append(self._shared.setdefault(requirement, requirement))
            if isinstance(requirement, NeedsApi | NeedsPackage):
                return
        elif kind == "olm.label":
            extra["labels"] = (*extra.get("labels", ()), *_strings(value, at, "label"))
        elif kind == "olm.deprecated":
            extra["forbidden"] = True
        elif kind == "olm.bundle.mediatype":
            extra["format"] = fields.text(value, at=at) or DEFAULT_FORMAT
        elif kind == MAX_OPENSHIFT:
            limit = value if isinstance(value, float) else str(value).strip('"')
            extra["max_openshift"] = (*extra.get("max_openshift", ()), limit)
        elif kind == "olm.channel":
            self.faults += opm_rules.property_faults(kind, value)
        encoded = _encode((kind, value), at)
        extra["other_properties"] = (*extra.get("other_properties", ()), encoded)

    def _bundle(
        self,
        name: str,
        package: str,
        image: str,
        identities: list[tuple[str, str, str]],
        apis: list[Api],
        needs: list[Requirement],
        extra: Json,
    ) -> Bundle:
        claimed, spelled, release = identities[0] if identities else ("", "", "")
        try:
            version = parse_version(spelled)
        except ValueError as error:
            version = UNKNOWN
            if package:
                extra.setdefault("defect", f"its version {error}")
        if package and len(identities) != 1:
            extra["defect"] = f"it has {len(identities)} olm.package properties instead of one"
        elif package and claimed != package:
            extra["defect"] = f"its olm.package property names {claimed!r} instead of {package!r}"
        if len(self._shared) > _MOST_SHARED:
            self._shared.clear()
            self._apis.clear()
        share = self._shared.setdefault
        if apis != self._provides[0]:
            self._provides = apis, share(tuple(apis), tuple(apis))
        requires = share(tuple(needs), tuple(needs)) if needs else ()
        package = share(package, package) or claimed
        return Bundle(name, package, version, release, image, self._provides[1], requires, **extra)


class _ApiDescription(fields.Record):
    name: str = ""
    group: str = ""
    version: str = ""
    kind: str = ""


def csv_properties(csv: Json, owned_crds: bool = True) -> Iterator[Json]:
    """The APIs that a CSV owns and requires, each once."""
    found: dict[tuple[str, str, str, str], None] = {}
    for section in ("customresourcedefinitions", "apiservicedefinitions"):
        is_crd = section == "customresourcedefinitions"
        for side, kind in (("owned", "olm.gvk"), ("required", "olm.gvk.required")):
            at, is_wanted = ("spec", section, side), owned_crds or not is_crd or side != "owned"
            listed = fields.items(csv, *at) if is_wanted else None
            for api in fields.convert(listed, list[_ApiDescription], at) if listed else ():
                group = api.name.partition(".")[2] if is_crd else api.group
                found[kind, group, api.version, api.kind] = None
    return (api_property(*api) for api in found)


def api_property(type_: str, group: str, version: Any, kind: str) -> Json:
    return {"type": type_, "value": {"group": group, "kind": kind, "version": version}}


def identity_property(package: str, version: str, release: str = "") -> Json:
    value = {"packageName": package, "version": version}
    return {"type": "olm.package", "value": value | ({"release": release} if release else {})}


def as_requirement(dependency: Json) -> Json:
    """The property for an entry of dependencies.yaml, or of a SQLite index's dependencies."""
    kind, value = dependency.get("type"), dependency.get("value")
    if kind == "olm.gvk":
        return {"type": "olm.gvk.required", "value": value}
    if kind == "olm.package" and isinstance(value, dict):
        wanted = {"packageName": value.get("packageName"), "versionRange": value.get("version")}
        return {"type": "olm.package.required", "value": wanted}
    return dependency


def _strings(value: Any, at: Path, *keys: str) -> Any:
    """The values of these keys, each the empty string if it is absent."""
    if type(value) is dict and len(value) == len(keys):
        found = tuple(map(value.get, keys))
        if set(map(type, found)) == {str}:
            return found
    folded = fields.fold(value, *keys, at=at)
    return tuple(fields.text(folded, key, at=at) for key in keys)


def platform_needs(spec: Any, at: Path) -> Json:
    """``spec`` is a CSV's, or an ``olm.csv.metadata``. They spell one key differently."""
    least = fields.get(spec, "minKubeVersion", at=at)
    key = "apiServiceDefinitions"
    services = fields.get(spec, key) or fields.get(spec, key.lower())
    modes = supported_modes(fields.mappings(spec, "installModes", at=at))
    return {
        "min_kube": str(least or ""),
        "install_modes": modes,
        "api_services": _apis_in(services.get("owned") if isinstance(services, dict) else None),
        "native_apis": _apis_in(fields.get(spec, "nativeAPIs")),
    }


def csv_details(csv: Any, at: Path) -> Json:
    """The fields of a Bundle that only its whole CSV shows."""
    metadata = fields.get(csv, "metadata", at=at)
    name = {"csv_name": fields.text(metadata, "name", at=at)}
    return platform_needs(fields.get(csv, "spec", at=at), at) | _noted(metadata) | name


def _noted(metadata: Any) -> Json:
    """``metadata`` is a CSV's, or an ``olm.csv.metadata``."""
    found = {field: fields.get(metadata, key) for field, key in NOTED.items()}
    if isinstance(annotations := fields.get(metadata, "annotations"), dict):
        found["suggested_namespace"] = annotations.get(SUGGESTED_NAMESPACE)
    return {field: text for field, text in found.items() if text and isinstance(text, str)}


def _apis_in(listed: Any) -> tuple[Api, ...]:
    """A wrong type is one of opm's faults, and rules out no bundle."""
    items = (one for one in listed if isinstance(one, dict)) if isinstance(listed, list) else ()
    return tuple(Api(*(str(one.get(key) or "") for key in Api._fields)) for one in items)


def supported_modes(modes: list[Json]) -> tuple[str, ...] | None:
    """The supported ones among a CSV's ``installModes``. None if it declares none."""
    supported = [
        str(mode.get("type")) for mode in modes if mode.get("supported") in bundle_manifests.TRUE
    ]
    return tuple(supported) if modes else None


def _digest(metadata: Any, at: Path) -> Json:
    if not metadata or metadata.keys() <= {*PLATFORM_KEYS, *NOTED.values()}:
        return {}
    if isinstance(known := metadata.get(DIGEST), str):
        return {"metadata_digest": known}
    stated = {key: value for key, value in metadata.items() if value}
    return {"metadata_digest": hashlib.sha256(_encode(stated, at, "sorted")).hexdigest()[:16]}


def platform_property(bundle: Bundle) -> Json:
    """The smallest ``olm.csv.metadata`` that gives what is read of the bundle's CSV."""
    modes: list[Json] = [{"type": mode, "supported": True} for mode in bundle.install_modes or ()]
    if bundle.install_modes == ():
        modes = [{"supported": False}]
    metadata: Json = {"minKubeVersion": bundle.min_kube, "installModes": modes}
    if bundle.api_services:
        metadata["apiServiceDefinitions"] = {"owned": list(map(Api._asdict, bundle.api_services))}
    if bundle.native_apis:
        metadata["nativeAPIs"] = list(map(Api._asdict, bundle.native_apis))
    return metadata | {key: text for name, key in NOTED.items() if (text := getattr(bundle, name))}


def related_images(bundle: Bundle) -> Json:
    """The smallest ``relatedImages`` with which oc-mirror treats the bundle alike."""
    image = bundle.unmirrorable
    return {} if image is None else {"relatedImages": [{"image": image}]}


class _Inline(NamedTuple):
    """What is read of one ``olm.bundle.object``."""

    csv_details: Json | None
    parts: Sequence[BundleManifests | None]
    is_base64: bool

    @classmethod
    def of(cls, data: str, at: Path) -> _Inline:
        """Raises FieldError. An object that does not parse counts only if it may be the CSV."""
        manifest = None
        try:
            manifest = base64.b64decode(data)
            objects = _objects_in(manifest)
        except ValueError as error:
            if manifest is None or bundle_manifests.CSV.encode() in manifest:
                raise FieldError((*at, "data"), f"cannot be decoded: {error}") from None
            objects = [None]
        csvs = (o for o in objects if isinstance(o, dict) and o.get("kind") == bundle_manifests.CSV)
        details = next((csv_details(csv, at) for csv in csvs), None)
        parts = list(map(bundle_manifests.of_object, objects))
        is_exact = len(data) == (len(manifest) + 2) // 3 * 4  # so decoding has skipped nothing
        return cls(details, parts, is_exact or opm_rules.is_base64(data))


def _objects_in(manifest: bytes) -> list[Any]:
    with suppress(ValueError, RecursionError):  # opm writes JSON, and this is far faster
        return [msgspec.json.decode(manifest)]
    return [document.value for document in documents(manifest, "its manifest")]


def _from_inline(objects: Sequence[_Inline], *, has_crds: bool) -> Json:
    """The fields of a Bundle. Beside an image, a catalog may embed only the CSV."""
    details = next((one.csv_details for one in objects if one.csv_details), {})
    parts = [part for one in objects for part in one.parts]
    if not (details and all(parts)):
        return details
    manifests = bundle_manifests.joined(filter(None, parts))
    is_whole = not (has_crds and len(parts) == 1)
    return details | {"manifests": msgspec.structs.replace(manifests, is_whole=is_whole)}


def _encode(value: Any, at: Path, order: Literal["sorted"] | None = None) -> bytes:
    try:
        return msgspec.json.encode(value, order=order)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise FieldError(at, f"is not JSON: {error}") from None


def _needs_api(value: Any, at: Path) -> Requirement:
    return NeedsApi(Api(*_strings(value, at, "group", "version", "kind")))


def _needs_package(value: Any, at: Path) -> Requirement:
    return NeedsPackage(*_strings(value, at, "packageName", "versionRange"))


def _needs_label(value: Any, at: Path) -> Requirement:
    return NeedsLabel(*_strings(value, at, "label"))


def _constraint(value: Any, at: Path) -> Requirement:
    if len(_encode(value, at)) > _LARGEST_CONSTRAINT:
        raise FieldError(at, f"is larger than {_LARGEST_CONSTRAINT} bytes")
    return Compound("all", (_constraint_node(value, at, 0),))


def _constraint_node(value: Any, at: Path, depth: int) -> Requirement:
    if depth > _DEEPEST_CONSTRAINT:
        raise FieldError(at[:1], f"is nested more than {_DEEPEST_CONSTRAINT} levels deep")
    node = _exactly(value, at, "failureMessage", *_CONSTRAINTS)
    kind = next((key for key in _CONSTRAINTS if node.get(key) is not None), "")
    body, inner = node.get(kind), (*at, kind)
    found: Requirement
    if kind == "gvk":
        found = _needs_api(_exactly(body, inner, "group", "version", "kind"), inner)
    elif kind == "package":
        found = _needs_package(_exactly(body, inner, "packageName", "versionRange"), inner)
    elif kind == "cel":
        found = CelRule(fields.text(_exactly(body, inner, "rule"), "rule", at=inner))
    elif kind in _MODES:
        parts = fields.items(_exactly(body, inner, "constraints"), "constraints", at=inner)
        found = Compound(kind, tuple(_constraint_node(part, inner, depth + 1) for part in parts))
    else:
        raise FieldError(at, "needs one of gvk, package, all, any, not and cel")
    message = fields.text(node, "failureMessage", at=at)
    return msgspec.structs.replace(found, failure_message=message)


def _exactly(value: Any, at: Path, *keys: str) -> Json:
    folded = fields.fold(value, *keys, at=at)
    if unknown := sorted(map(str, folded.keys() - set(keys))):
        raise FieldError(at, f"has the unknown key {unknown[0]!r}")
    return folded


_REQUIREMENTS: dict[str, Callable[[Any, Path], Requirement]] = {
    "olm.gvk.required": _needs_api,
    "olm.package.required": _needs_package,
    "olm.label.required": _needs_label,
    "olm.constraint": _constraint,
}
REQUIREMENT_TYPES = frozenset(_REQUIREMENTS)
