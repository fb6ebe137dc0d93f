import json
from pathlib import Path

import pytest

from gitops import BLOBS
from repositories import write
from resolver.cli.main import main
from scenario import ROOT, flat


def status_of(arguments):
    try:
        return main(arguments)
    except SystemExit as stop:
        return stop.code


@pytest.fixture
def opresolve(capsys, tmp_path, monkeypatch):
    """Runs a command on the demo catalog, or on given blobs. Returns (status, out, err)."""
    monkeypatch.chdir(ROOT / "examples" / "demo")

    def run(*arguments, blobs=None, objects=None):
        arguments = list(arguments)
        for flag, documents in (("-c", blobs), ("-f", objects)):
            if documents is not None:
                (path := tmp_path / f"{flag[1]}.json").write_text(json.dumps(flat(documents)))
                arguments += [str(path)] if arguments[0] == "check" else [flag, str(path)]
        if blobs is None and arguments[0] not in ("check", "--version"):
            arguments += ["-c", "catalog.yaml"]
        return (status_of(arguments), *capsys.readouterr())

    return run


@pytest.fixture
def bare(capsys, tmp_path, monkeypatch):
    """Runs a command as it is given, in an empty folder. Returns (status, out, err)."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (status_of(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def applying(bare):
    def run(live, manifests, *arguments, command="resolve"):
        write(Path("catalog.yaml"), BLOBS)
        files = [
            "-f",
            write(Path("live.yaml"), live),
            "--apply",
            write(Path("pr/a.yaml"), manifests).parent,
        ]
        return bare(command, "-c", "main=catalog.yaml", *files, *arguments)

    return run


@pytest.fixture
def changes(applying):
    def run(*arguments, **options):
        result = json.loads(applying(*arguments, "-o", "json", **options)[1])
        return [(one["subject"], one["before"], one["after"]) for one in result["changes"]]

    return run
