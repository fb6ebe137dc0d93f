"""Completion, with the Tab key in real shells, and through real kubectl."""

import os
import pty
import re
import select
import socket
import subprocess
import time

import pytest
import yaml

from programs import PATH, program

SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(opresolve completion bash)"'),
    "zsh": (
        ["-f", "-i"],
        'autoload -U compinit; compinit -u -D; eval "$(opresolve completion zsh)"',
    ),
    "fish": (["--no-config", "-i"], "opresolve completion fish | source"),
}
# What is typed before Tab, and the arguments that the program then gets.
TYPED = {
    "expl": "explain",
    "plan --switch-c": "plan|--switch-channels",
    "plan -o mark": "plan|-o|markdown",
    "plan --successors=sem": "plan|--successors=semver",
    "check --fail-on warning,dead-": "check|--fail-on|warning,dead-end",
    "explain -f my": "explain|-f|my cluster.yaml",
    "explain -c main=catalogs/ind": "explain|-c|main=catalogs/index.yaml",
    "check catalogs/ind": "check|catalogs/index.yaml",
}


@pytest.fixture
def environment(tmp_path, monkeypatch):
    (tmp_path / "catalogs").mkdir()
    for name in ("catalogs/index.yaml", "my cluster.yaml", "certs.pem", ".hidden"):
        (tmp_path / name).touch()
    (home := tmp_path / ".home").mkdir()
    monkeypatch.chdir(tmp_path)
    return {"PATH": PATH, "HOME": str(home), "TERM": "dumb", "LANG": "C.UTF-8"}


def read_until(terminal, pattern):
    """The limit only ends a test that has failed."""
    seen, end = b"", time.monotonic() + 60
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], max(0, end - time.monotonic()))[0], seen
        seen += os.read(terminal, 4096)
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key(shell, environment):
    flags, setup = SHELLS[shell]
    command = [program("setsid"), "--ctty", "--wait", program(shell), *flags]
    terminal, inner = pty.openpty()
    process = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, env=environment)
    try:
        os.write(terminal, f"{setup}; printf '<%s>\\n' ready\n".encode())
        read_until(terminal, b"<ready>")
        completed = {}
        for typed in TYPED:
            # Ctrl-A goes to the start of the line, so that printf gets the completed words.
            os.write(terminal, f"opresolve {typed}\t\x01printf '%s|' \x05 END\n".encode())
            completed[typed] = read_until(terminal, rb"opresolve\|(.*)\|END\|")[1].decode()
        assert completed == TYPED
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(inner)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["mi"], ["mirror", "migrate"]),
        (["status", "--fl"], ["--fleet"]),
        (["graph", "-o", "m"], ["markdown", "mermaid"]),
        (["graph", "--output=m"], ["markdown", "mermaid"]),
        (["completion", ""], ["bash", "zsh", "fish"]),
        (["plan", "db", "--successors", ""], ["legacy", "semver"]),
        (["plan", "--fail-on", "Up"], ["UpToDate"]),
        (["plan", "--fail-on", "st"], ["stored-version", "stalled", "stranded", "stale-condition", "still-needed"]),
        (["status", "--fail-on", "error,stu"], ["error,stuck"]),
        (["migrate", "--fail-on", "cau"], ["caution"]),
        (["plan", "--ignore", "warn"], []),
        (["plan", "--ignore", "depr"], ["deprecated"]),
        (["status", "--state", "be"], ["behind"]),
        (["check", "--v1-features", "Box"], ["BoxcutterRuntime"]),
        (["controller", "--kinds", "Sub"], ["Subscription"]),
        (["plan", "-f", ""], ["catalogs/", "certs.pem", "my cluster.yaml"]),
        (["plan", "-f", "my c"], ["my cluster.yaml"]),
        (["plan", "-f", "absent/"], []),
        (["plan", "-f", "~/../ce"], ["~/../certs.pem"]),
        (["plan", "-c", "main=oci:cat"], ["main=oci:catalogs/"]),
        (["status", "--fleet", "c"], ["catalogs/"]),
        (["diff", "certs.pem", "my"], ["my cluster.yaml"]),
        (["why", ""], []),
        (["plan", "--timeout", ""], []),
    ],
)  # fmt: skip
def test_what_kubectl_is_offered(environment, words, expected):
    command = ["kubectl_complete-opresolve", *words]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    *lines, directive = done.stdout.splitlines()
    assert ([line.partition("\t")[0] for line in lines], done.stderr) == (expected, "")
    assert directive == (":6" if any(word.endswith("/") for word in expected) else ":4")


def test_real_kubectl_asks_the_plugin_and_no_cluster_is_contacted(environment, tmp_path):
    def offered(*words):
        command = [program("kubectl"), "__complete", "opresolve", *words]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    with socket.create_server(("127.0.0.1", 0)) as server:
        cluster = {"server": f"http://127.0.0.1:{server.getsockname()[1]}"}
        config = {
            "clusters": [{"name": "prod", "cluster": cluster}],
            "contexts": [{"name": "prod", "context": {"cluster": "prod"}}],
            "current-context": "prod",
        }
        (path := tmp_path / ".kubeconfig").write_text(yaml.safe_dump(config))
        environment["KUBECONFIG"] = str(path)
        assert offered("res") == "resolve\tdecide the next safe step\n:4\n"
        assert offered("plan", "--cluster", "-o", "j") == "json\n:4\n"
        assert offered("plan", "--cluster", "-c", "cat") == "catalogs/\n:6\n"
        assert offered("plan", "--cluster", "-n", "") == ":4\n"
        assert offered("why", "--cluster", "") == ":4\n"
        assert select.select([server], [], [], 0)[0] == []
