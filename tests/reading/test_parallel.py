"""Reading with more than one process or thread gives the same catalogs, and the same errors."""

import json
import os
import signal
import tarfile
import threading
from multiprocessing.connection import Connection
from pathlib import Path

import pytest
import yaml

import resolver
from catalog_service import catalog_service, from_blobs
from resolver.readers.catalogs import catalog_files, parallel
from resolver.readers.catalogs.blobs import blobs_of
from scenario import catalog_source, merge, package, subscription

NAMES = [f"tool{number}" for number in range(6)]


@pytest.fixture
def parsers(monkeypatch, tmp_path):
    """Workers start at once. Gives the processes that have parsed a file."""
    log, parsed = tmp_path / "parsers", catalog_files._parsed

    def logged(*arguments):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return parsed(*arguments)

    monkeypatch.setattr(parallel, "_ALONE", 0)
    monkeypatch.setattr(catalog_files, "_parsed", logged)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: set(map(int, log.read_text().split()))


@pytest.fixture(params=["folder", "archive"])
def source(request, tmp_path):
    def make(**more):
        (folder := tmp_path / "catalog").mkdir()
        files = {f"{n}.yaml": yaml.safe_dump_all(package(n, "1.0.0 1.1.0")) for n in NAMES}
        for name, text in (files | more).items():
            (folder / name).write_text(text)
        if request.param == "folder":
            return folder
        with tarfile.open(path := tmp_path / "catalog.tar.gz", "w:gz") as archive:
            archive.add(folder, "catalog")
        return path

    return make


def content(catalog):
    return list(blobs_of(catalog)), dict(catalog.places), catalog.flaws, catalog.warnings


def test_workers_parse_and_the_catalog_is_the_same(source, parsers):
    again = yaml.safe_dump_all(package("tool1", "1.0.0"))
    path = source(**{"z.yaml": again, "bad.yaml": "{", ".indexignore": "bad.yaml"})
    together = resolver.load_catalog(path, jobs=2)
    assert parsers() and os.getpid() not in parsers()
    cached = resolver.load_catalog(path, jobs=2)
    assert os.getpid() not in parsers() or path.suffix == ".gz"  # that has the broken file too
    alone = resolver.load_catalog(path, cache=False)
    assert list(alone.packages) == NAMES and alone.flaws
    assert content(together) == content(cached) == content(alone)


def test_the_first_broken_file_is_named(source, parsers):
    path = source(**{"tool2.yaml": "schema: olm.package\nname: [", "tool4.yaml": "{"})
    with pytest.raises(resolver.InputError, match=r"tool2\.yaml: line \d"):
        resolver.load_catalog(path, jobs=2)


def test_nothing_is_lost_with_a_worker_that_is_killed(source, parsers, monkeypatch):
    parent, parsed = os.getpid(), catalog_files._parsed

    def dying(*arguments):
        return parsed(*arguments) if os.getpid() == parent else os._exit(1)

    monkeypatch.setattr(catalog_files, "_parsed", dying)
    assert list(resolver.load_catalog(source(), jobs=2).packages) == NAMES


def test_nor_with_one_that_is_killed_while_it_answers(source, parsers, monkeypatch):
    parent, send = os.getpid(), Connection._send

    def dying(pipe, data):
        if os.getpid() == parent:
            return send(pipe, data)
        send(pipe, data[: len(data) // 2])
        os._exit(1)

    monkeypatch.setattr(Connection, "_send", dying)
    assert list(resolver.load_catalog(source(), jobs=2).packages) == NAMES
    assert parsers() - {parent}


def test_an_interrupt_while_workers_start_is_raised_and_leaves_none(source, parsers, monkeypatch):
    fork = os.fork

    def interrupted():
        if child := fork():
            signal.raise_signal(signal.SIGINT)
        return child

    monkeypatch.setattr(os, "fork", interrupted)
    path, children = source(), Path(f"/proc/self/task/{os.getpid()}/children")
    if not children.exists():
        pytest.skip("needs Linux, to list the child processes")
    before = children.read_text()
    with pytest.raises(KeyboardInterrupt):
        resolver.load_catalog(path, jobs=2)
    assert set(children.read_text().split()) <= set(before.split())


def test_json_without_bulk_is_parsed_by_the_one_process(tmp_path, parsers):
    (folder := tmp_path / "catalog").mkdir()
    for name in NAMES:
        (folder / f"{name}.json").write_text("\n".join(map(json.dumps, package(name, "1.0.0"))))
    assert list(resolver.load_catalog(folder, jobs=2).packages) == NAMES
    assert parsers() == {os.getpid()}


def test_the_catalogs_of_a_cluster_are_fetched_at_once():
    both = threading.Barrier(2, timeout=30)

    def waiting(name):
        answer = from_blobs(package(name, "1.0.0"))

        def when_both_are_asked(method, arguments):
            if method == "ListBundles":
                both.wait()
            return answer(method, arguments)

        return catalog_service(when_both_are_asked)

    with waiting("app") as (one, _), waiting("db") as (other, _):
        objects = [subscription("app", source="app"), subscription("db", source="db")]
        for name, port in (("app", one), ("db", other)):
            objects.append(merge(catalog_source(name), {"spec": {"address": f"127.0.0.1:{port}"}}))
        result = resolver.resolve(resolver.load_cluster(objects, fetch=True))
    assert [one.bundle for one in result.selections] == ["app.v1.0.0", "db.v1.0.0"]
