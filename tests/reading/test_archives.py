"""Zip and xz, wherever tar and gzip are read."""

import gzip
import io
import lzma
import stat
import sys
import zipfile
from types import SimpleNamespace

import pytest
import yaml

import resolver
from images import lines, tar, web_server
from resolver.cli.main import main
from scenario import ROOT, installed, package

OBJECTS = installed("app", "1.0.0")
DUMP = yaml.safe_dump_all(OBJECTS).encode()
APP = lines(package("app", "1.0.0"))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """A str is the target of a link."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFLNK if isinstance(data, str) else stat.S_IFREG) << 16
            archive.writestr(member, data, method)
    return stream.getvalue()


def tar_xz(files):
    return lzma.compress(tar(files))


def zip_gz(files):
    return gzip.compress(zipped(files))


each_form = pytest.mark.parametrize("pack", [zipped, tar_xz, zip_gz])


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(data, name="input"):
        (tmp_path / name).write_bytes(data)
        return name

    return save


@each_form
def test_objects_are_read_from_a_file_a_pipe_and_a_url(pack, saved, monkeypatch):
    others = {"a/current.log": b"{", "__MACOSX/a/b.yaml": b"\0", "a/.git/c.yaml": b"kind: ["}
    data = pack({"a/objects.yaml": DUMP, **others})
    assert resolver.load_objects(saved(data)) == OBJECTS
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(data)))
    assert resolver.load_objects("-") == OBJECTS
    with web_server(lambda _: (200, {}, data)) as (host, _):
        assert resolver.load_objects(f"http://{host}/dump") == OBJECTS


def test_a_zip_too_large_to_hold_is_read_from_a_url():
    data = zipped({"a.log": bytes(33 << 20), "b.yaml": DUMP}, zipfile.ZIP_STORED)
    with web_server(lambda _: (200, {}, data)) as (host, _):
        assert resolver.load_objects(f"http://{host}/dump") == OBJECTS


@pytest.mark.parametrize(("pack", "name"), [(zipped, "main.zip"), (tar_xz, "main.tar.xz")])
def test_a_catalog_has_its_name_its_links_and_its_indexignore(pack, name, saved):
    files = {
        "c/app.json": "data",
        "c/data": APP,
        "c/draft.json": b"{",
        "c/db.json": "../../db.json",
    }
    for _ in ("cold", "cached"):
        catalog = resolver.load_catalog(saved(pack(files | {"c/.indexignore": b"d[ar]*"}), name))
        assert (catalog.name, list(catalog.packages)) == ("main", ["app"])
        assert list(catalog.warnings) == [
            f"{name}: c/db.json is a link to ../db.json, which is not among the catalog's files, so what it holds is missing."
        ]


@each_form
def test_a_bundle_is_added_from_an_archive(pack, saved, capsys):
    release = ROOT / "examples/release"
    paths = (path for path in (release / "bundle").rglob("*") if path.is_file())
    data = pack({str(path.relative_to(release)): path.read_bytes() for path in paths})
    main(["check", str(release / "index"), "--add", saved(data)])
    assert capsys.readouterr().out.startswith("kiwi.v1.2.0 is the head of channel stable.")


def test_the_paths_of_windows_and_an_xz_file_inside_are_read(saved):
    files = {"a\\": b"", "a\\.git\\b.yaml": b"kind: [", "a\\b.yaml.xz": lzma.compress(DUMP)}
    assert resolver.load_objects(saved(zipped(files))) == OBJECTS


def test_an_empty_zip_gets_a_warning(saved, caplog):
    assert resolver.load_objects(saved(zipped({}))) == []
    assert caplog.messages == ["warning: 'input' has no objects in it."]


def encrypted(data):
    at = data.index(b"PK\x01\x02") + 8
    return data[:at] + b"\1" + data[at + 1 :]


def altered(name):
    return zipped({name: APP}, zipfile.ZIP_STORED).replace(b"stable", b"stablE")


@pytest.mark.parametrize("load", [resolver.load_catalog, resolver.load_objects])
@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (zipped({"a.json": APP})[:-30], "the zip archive is truncated or damaged"),
        (altered("a.json"), "a.json: the zip archive is truncated or damaged"),
        (altered("nameless"), "nameless: the zip archive is truncated or damaged"),
        (
            encrypted(zipped({"../a": APP})),
            "../a: it is encrypted; unpack the archive with its password",
        ),
        (
            zipped({"/a.json": APP}, zipfile.ZIP_BZIP2),
            "a.json: its compression is not deflate, and is not supported; unpack the archive",
        ),
        (
            zipped({"a.json": b" " * (2 << 20)}),
            "a.json: larger than the limit of 1 MiB once expanded; --max-size raises the limit",
        ),
        *(
            (
                pack({f"{n}.log": bytes(1 << 20) for n in range(17)}),
                "larger than the limit of 16 MiB for a whole file once expanded, which is 16 times --max-size",
            )
            for pack in (zipped, tar_xz)
        ),
        (tar_xz({"a.json": APP})[:-20], "the xz data is truncated"),
        (lzma.compress(APP)[:40] + bytes(400), "the xz data is damaged (Corrupt input data)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(load, data, expected, saved):
    with pytest.raises(resolver.InputError) as error:
        load(saved(data), max_size=1 << 20)
    assert str(error.value) == f"input: {expected}"
