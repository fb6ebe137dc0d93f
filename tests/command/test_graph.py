"""``opresolve graph``."""

import shutil
import subprocess

import pytest

from scenario import installed, package

APP = package(
    "app", "1.0.0<0.9.0 1.1.0 1.2.0<1.0.0,skips=1.1.0 2.0.0,range=<2.0.0", deprecated=["1.2.0"]
)


def test_in_the_terminal(opresolve):
    assert opresolve("graph", "app", blobs=APP, objects=installed("app", "1.0.0"))[1] == (
        "app, channel stable (default)\n"
        "  ^ 2.0.0       head, planned  replaces 1.2.0; skipRange <2.0.0\n"
        "  o 1.2.0       deprecated     replaces 1.0.0; skips 1.1.0\n"
        "  x 1.1.0       skipped        replaces 1.0.0\n"
        "  @ 1.0.0       installed      replaces app.v0.9.0\n"
        "  o app.v0.9.0  absent\n"
    )


def test_as_mermaid(opresolve):
    out = opresolve("graph", "app", "-o", "mermaid", blobs=APP, objects=installed("app", "1.0.0"))[
        1
    ]
    for line in (
        'c0n3["1.0.0<br/>installed"]:::installed',
        "c0n3 ==>|skipRange| c0n0",
        "c0n2 -.->|skips| c0n1",
        "c0n1 -->|replaces| c0n0",
    ):
        assert f"    {line}\n" in out


@pytest.mark.parametrize("edge", ["", ",range=<1.{0}.0", ",skips=1.{1}.0"])
def test_a_long_channel_is_condensed(opresolve, edge):
    releases = " ".join(f"1.{n}.0" + (edge.format(n, n - 1) if n % 2 else "") for n in range(200))
    blobs = package("app", releases)
    out = opresolve("graph", "app", blobs=blobs, objects=installed("app", "1.100.0"))[1]
    assert out.count("\n") < 20 and "@ 1.100.0" in out
    assert opresolve("graph", "app", "--all", blobs=blobs)[1].count("\n") == 201


HOSTILE = 'a"]; <b>&amp;\\N`x` %%{y}\n'


def test_names_are_escaped_in_mermaid(opresolve):
    out = opresolve("graph", "app", "-o", "mermaid", blobs=package("app", **{HOSTILE: "1.0.0"}))[1]
    assert (
        '  subgraph c0["app: a#34;#93;#59; #60;b#62;#38;amp#59;#92;N#96;x#96; #37;#37;#123;y#125; (default)"]\n'
        in out
    )


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_are_escaped_in_dot(opresolve):
    out = opresolve("graph", "app", "-o", "dot", blobs=package("app", **{HOSTILE: "1.0.0"}))[1]
    drawn = subprocess.check_output(["dot", "-Tsvg"], input=out, text=True)
    assert ">app: a&quot;]; &lt;b&gt;&amp;amp;\\N`x` %%{y} (default)</text>" in drawn


def test_under_semver_it_draws_the_edges_that_a_plan_follows(opresolve):
    blobs = package("app", "1.0.0 1.1.0 1.2.0 2.0.0")
    asked = ("graph", "app", "--successors", "semver")
    assert opresolve(*asked, blobs=blobs, objects=installed("app", "1.0.0"))[1] == (
        "app, channel stable (default)\n"
        "  o 2.0.0  head\n"
        "  ^ 1.2.0  planned    by semver from 1.0.0 on\n"
        "  o 1.1.0             by semver from 1.0.0 on\n"
        "  @ 1.0.0  installed\n"
    )
    out = opresolve(*asked, "-o", "mermaid", blobs=blobs, objects=installed("app", "1.0.0"))[1]
    assert [line.strip() for line in out.splitlines() if "|" in line] == [
        "c0n2 -.->|semver| c0n1",
        "c0n3 ==>|semver| c0n1",
        "c0n3 -.->|semver| c0n2",
    ]


def test_a_skipped_link_shows_its_dead_end(opresolve):
    blobs = package("app", "1.0.0 1.0.1<,skips=1.0.0 1.1.0,skips=1.0.1")
    assert opresolve("graph", "app", blobs=blobs)[1] == (
        "app, channel stable (default)\n"
        "  o 1.1.0  head               replaces 1.0.1; skips 1.0.1\n"
        "  x 1.0.1  skipped            skips 1.0.0\n"
        "  x 1.0.0  skipped, dead end\n"
    )
