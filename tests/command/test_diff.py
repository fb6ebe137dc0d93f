"""``opresolve diff``."""

import json
from pathlib import Path

import pytest

from repositories import write
from scenario import installed, needs, package, provides


@pytest.fixture
def diff(bare):
    def run(old, new, *arguments, cluster=None, name=""):
        files = ["-f", write(Path("cluster.yaml"), cluster)] if cluster else []
        first, second = write(Path("old.yaml"), old), write(Path("new.yaml"), new)
        return bare("diff", f"{name}{first}", second, *files, *arguments)

    return run


def test_every_kind_of_change(diff):
    old = [package("app", "1.0.0 1.1.0 1.2.0", old="0.9.0", fast="1.0.0"), package("gone", "1.0.0")]
    props = {"1.0.0": [provides("Widget")], "2.0.0": [needs("db", ">=1.0.0")]}
    new = [
        package(
            "app", fast="1.0.0 1.2.0", stable="1.0.0 1.2.0 2.0.0", props=props, deprecated=["1.0.0"]
        ),
        package("db", "1.0.0"),
    ]
    assert diff(old, new) == (
        0,
        """app
  the default channel is fast instead of stable
  the head of channel fast is app.v1.2.0 instead of app.v1.0.0
  app.v1.2.0 joins channel fast, where it replaces app.v1.0.0
  channel old is removed, with the head app.v0.9.0
  the head of channel stable is app.v2.0.0 instead of app.v1.2.0
  in channel stable, app.v1.2.0 replaces app.v1.0.0 (before: replaces app.v1.1.0)
  the head of channel stable needs db >=1.0.0 (before: nothing)
  app.v0.9.0 is removed
  app.v1.0.0 has changed: it provides the API Widget (example.com/v1)
  app.v1.1.0 is removed
  app.v2.0.0 is added; in channel stable it replaces app.v1.2.0; it needs db >=1.0.0
  app.v1.0.0 is deprecated: "do not use"

db
  added, with 1 bundle in channel stable

gone
  removed, with 1 bundle in channel stable

14 changes in 3 packages.
""",
        "",
    )
    assert diff(old, old[::-1])[1] == "No changes.\n"


@pytest.mark.parametrize("name", ["", "main="])
def test_a_cluster_notices_only_what_changes_its_answers(diff, name):
    old = [package("app", "1.0.0 1.1.0"), package("db", "1.0.0")]
    cluster = installed("app", "1.0.0")
    unrelated = [package("app", "1.0.0 1.1.0"), package("db", "1.0.0 2.0.0")]
    assert diff(old, unrelated, cluster=cluster, name=name)[:2] == (0, "No changes.\n")
    further = package("app", "1.0.0 1.1.0 1.2.0")
    found = json.loads(diff(old, further, "-o", "json", cluster=cluster, name=name)[1])
    assert [(one["before"], one["after"]) for one in found["answers"]] == [
        ("in the end 1.1.0", "in the end 1.2.0")
    ]


def test_a_new_conflict_fails_and_is_explained(diff):
    cluster = installed("app", "1.0.0")
    status, out, _ = diff(package("app", "1.0.0"), package("app", fast="1.0.0"), cluster=cluster)
    assert status == 1
    assert "app has no channel stable, only fast" in out
    assert diff(package("app", "1.0.0"), package("app", "2.0.0"), cluster=cluster)[0] == 1
    assert (
        "No namespace opz" in diff(*[package("app", "1.0.0")] * 2, "-n", "opz", cluster=cluster)[2]
    )


def test_a_new_image_or_a_deprecation_is_noticed(diff):
    old, cluster = package("app", "1.0.0 1.1.0"), installed("app", "1.0.0")
    moved = [*old[:3], old[3] | {"image": "example.com/other:1"}]
    assert (
        "after   upgrade 1.0.0 -> 1.1.0, image example.com/other:1"
        in diff(old, moved, cluster=cluster)[1]
    )
    assert (
        "do not use"
        in diff(old, package("app", "1.0.0 1.1.0", deprecated=["1.1.0"]), cluster=cluster)[2]
    )


def test_a_name_that_the_cluster_does_not_have_is_refused(diff):
    app = package("app", "1.0.0")
    assert diff(app, app, cluster=installed("app", "1.0.0"), name="mian=")[::2] == (
        2,
        "opresolve: error: the cluster has no catalog mian; it has main\n",
    )
