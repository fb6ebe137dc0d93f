"""opm's catalog templates, rendered to blobs, and the bundles behind their images."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs import fbc
from resolver.readers.catalogs.blobs import bundle_blob, channel_blob, package_blob
from resolver.readers.catalogs.catalog_files import add_document, is_bare_bundle, template_schema
from resolver.readers.catalogs.known_bundles import HOW_TO_SUPPLY, KnownBundles
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.images.references import is_image
from resolver.readers.transport.files import File
from variables.model.bundles import Bundle
from variables.model.catalog import Flaw
from variables.versions.semantic import version_or_unknown

ARCHETYPES = ("candidate", "fast", "stable")
"""The sections of a semver template, the least stable first."""

ChannelType = Literal["major", "minor"]


class Generated(NamedTuple):
    entries: Mapping[str, Sequence[Json]]
    """The entries of each channel."""
    default: str


def generated(
    members: Mapping[str, Collection[Bundle]], streams: Sequence[ChannelType]
) -> Generated:
    """The channels for each archetype's ``members``. The default is of the first of ``streams``."""
    entries, default = defaultdict(list), ""
    for archetype in ARCHETYPES:
        bundles = sorted(members.get(archetype, ()), key=lambda bundle: bundle.rank)
        for bundle, entry in zip(bundles, _linked(bundles), strict=True):
            names = [_channel(archetype, stream, bundle) for stream in streams]
            # The default is the channel that was begun last.
            default = next((name for name in names if name not in entries), default)
            for name in names:
                entries[name].append(entry)
    return Generated(entries, default)


def _linked(bundles: Sequence[Bundle]) -> Iterator[Json]:
    """Each minor's highest bundle replaces the previous minor's, and skips the other lower ones."""
    for _, major in groupby(bundles, lambda bundle: _stream(bundle, 1)):
        below: list[str] = []
        for _, minor in groupby(major, lambda bundle: _stream(bundle, 2)):
            *patches, highest = (bundle.name for bundle in minor)
            yield from ({"name": name} for name in patches)
            skips = sorted([*below[:-1], *patches])
            yield {"name": highest, "replaces": "".join(below[-1:]), "skips": skips}
            below += [*patches, highest]


def _channel(archetype: str, stream: ChannelType, bundle: Bundle) -> str:
    return f"{archetype}-v{_stream(bundle, 1 if stream == 'major' else 2)}"


def _stream(bundle: Bundle, parts: int) -> str:
    return ".".join(bundle.version.split(".")[:parts])


_VERSION_IN_NAME = re.compile(r"(?:^|[.-])v?(\d+\.\d+\.\d+(?:[-+].*)?)$")
_FLAGS: dict[ChannelType, str] = {
    "minor": "generateMinorChannels",
    "major": "generateMajorChannels",
}
_PREFERENCE = "defaultChannelTypePreference"
_SEMVER_KEYS = ("schema", *_FLAGS.values(), _PREFERENCE, *ARCHETYPES)
_HOW_BY_DIGEST = "a digest is found only in a rendered catalog given with --bundles, or by --fetch"


def render(file: File, bundles: KnownBundles) -> fbc.CatalogBuilder:
    """Without ``bundles``, a basic template gives its edges alone. Raises InputError."""
    builder, documents = fbc.CatalogBuilder(), list(documents_in(file))
    with (first := documents[0]).reading() as value:
        match template_schema(value):
            case "":
                _basic(builder, documents, bundles)
            case "olm.template.basic":
                listed = enumerate(fields.items(fields.fold(value, "entries"), "entries"))
                _basic(builder, [first.child(blob, "entries", i) for i, blob in listed], bundles)
            case "olm.semver":
                _semver(builder, first, bundles)
            case other:
                raise FieldError(("schema",), f"is {other}; render that template with opm first")
    return builder


def _basic(builder: fbc.CatalogBuilder, blobs: Sequence[Document], bundles: KnownBundles) -> None:
    bare = [document for document in blobs if is_bare_bundle(document.value)]
    for document in (document for document in blobs if not is_bare_bundle(document.value)):
        for blob in add_document(builder, document):
            if blob["schema"] == "olm.bundle":
                problem = "in a basic template, an olm.bundle may have only an image"
                builder.refusals.append(Flaw(blob["package"], None, blob["name"], problem))
    if not bundles:
        _add_placeholders(builder, bare)
        return
    for document in bare:
        _add(builder, document, _whole_blob(_bundle_for(document, bundles)))


def _add_placeholders(builder: fbc.CatalogBuilder, bare: Sequence[Document]) -> None:
    """Give each channel entry a bundle that has only a version, taken from its name."""
    unknown = [(p, name) for p, parts in builder.packages.items() for name in parts.lacking()]
    for package, name in unknown:
        found = _VERSION_IN_NAME.search(name)
        version = version_or_unknown(found[1] if found else "")
        builder.packages[package].bundles.append(Bundle(name, package, version))
    builder.sketched.update(package for package, _ in unknown)
    owner = next(iter(builder.packages)) if len(builder.packages) == 1 else ""
    images = [_image(document) for document in bare]
    for at, (image, document) in enumerate(zip(images, bare, strict=True)):
        if not is_image(image) or image in images[:at]:
            fault = "is given twice" if image in images[:at] else "is not an image reference"
            problem = f"the image {image!r} {fault}"
            builder.refusals.append(Flaw(owner, None, None, problem, document.place()))
    if len(set(images)) != len(unknown):
        problem = f"its channels list {len(unknown)} bundles, but it has {len(set(images))} images"
        builder.refusals.append(Flaw(owner, None, None, problem))
    builder.warnings.append(
        "Only the edges of the template were read, with each version taken from a name. What its "
        f"bundles are, need and provide is unchecked; {HOW_TO_SUPPLY}."
    )


def _semver(builder: fbc.CatalogBuilder, template: Document, bundles: KnownBundles) -> None:
    settings = fields.fold(template.value, *_SEMVER_KEYS)
    if unknown := sorted(settings.keys() - set(_SEMVER_KEYS)):
        raise FieldError((unknown[0],), "is not a known field")
    streams = _streams(settings)
    if not bundles:
        raise FieldError(
            (), f"is a semver template, whose edges come from its bundles; {HOW_TO_SUPPLY}"
        )
    members: dict[str, list[Bundle]] = {}
    rendered: dict[str, Bundle] = {}
    for archetype in ARCHETYPES:
        listed = members[archetype] = []
        for document in _listed(template, settings, archetype):
            if (image := _image(document)) not in rendered:
                rendered[image] = _bundle_for(document, bundles)
                _add(builder, document, _whole_blob(rendered[image]))
            _require_fit(document, rendered[image], listed, next(iter(rendered.values())).package)
            listed.append(rendered[image])
    if not rendered:
        raise FieldError((), "lists no bundles")
    package = next(iter(rendered.values())).package
    entries, default = generated(members, streams)
    _add(builder, template, package_blob(package, default))
    for name, some in entries.items():
        _add(builder, template, channel_blob(package, name, some))


def _streams(settings: Json) -> list[ChannelType]:
    """The types of channel to generate, the preferred one first."""
    given = ((stream, key) for stream, key in _FLAGS.items() if settings.get(key) is not None)
    streams = [s for s, key in given if fields.convert(settings[key], bool, (key,))] or ["minor"]
    preferred = fields.text(settings, _PREFERENCE) or streams[0]
    if preferred not in streams:
        raise FieldError((_PREFERENCE,), f"must be {' or '.join(streams)}, as is generated")
    return sorted(streams, key=lambda stream: stream != preferred)


def _listed(template: Document, settings: Json, archetype: str) -> Iterator[Document]:
    section = fields.fold(settings.get(archetype), "bundles", at=(archetype,))
    for index, item in enumerate(fields.mappings(section, "bundles", at=(archetype,))):
        yield template.child(item, archetype, "bundles", index)


def _require_fit(
    document: Document, bundle: Bundle, listed: Sequence[Bundle], package: str
) -> None:
    if bundle.package != package:
        raise InputError(f"{document.place()}: {bundle.name} is not a bundle of {package}")
    if twin := next((b for b in listed if b.version.key == bundle.version.key), None):
        problem = f"{bundle.name} cannot be ordered beside {twin.name}, which has its version"
        raise InputError(f"{document.place()}: {problem}")


def _image(document: Document) -> str:
    with document.reading() as value:
        return fields.text(fields.fold(value, "image"), "image", required=True)


def _bundle_for(document: Document, bundles: KnownBundles) -> Bundle:
    image = _image(document)
    try:
        found = bundles.of_image(image)
    except InputError as error:
        raise InputError(f"{document.place()}: {error}") from None
    if found is None:
        how = _HOW_BY_DIGEST if "@" in image else HOW_TO_SUPPLY
        raise InputError(f"{document.place()}: no bundle was found for {image}; {how}")
    return found


def _whole_blob(bundle: Bundle) -> Json:
    return bundle_blob(bundle, bundle.manifests)


def _add(builder: fbc.CatalogBuilder, source: Document, blob: Json) -> None:
    list(add_document(builder, source.replaced(blob)))
