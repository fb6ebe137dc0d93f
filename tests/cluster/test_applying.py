"""``--apply`` foretells what the real ``kubectl apply`` does."""

import json
import subprocess
import sys

import pytest

from repositories import write
from scenario import csv, operator_group, package, subscription

FIRST = subscription("db", channel="stable", startingCSV="db.v1.0.0")


@pytest.mark.parametrize(
    ("is_installed", "manifest"),
    [
        (False, subscription("db")),
        (False, subscription("db", channel=None)),
        (True, subscription("db", channel="fast")),
        (True, subscription("db", channel=None)),
        (True, subscription("queue")),
    ],
)
def test_the_answer_is_the_one_after_kubectl_apply(plane, tmp_path, is_installed, manifest):
    blobs = [package("db", fast="1.0.0 2.0.0", stable="1.0.0 1.1.0"), package("queue", "1.0.0")]
    catalog = write(tmp_path / "catalog.yaml", blobs)

    def selections(*arguments):
        command = [sys.executable, "-m", "resolver", "resolve", "--cluster", "-c", catalog]
        done = subprocess.run(
            [*command, *arguments, "-o", "json"], env=plane.environment(), capture_output=True
        )
        return json.loads(done.stdout)["selections"]

    plane.create(operator_group())
    plane.kubectl("apply", "-f", write(tmp_path / "first.yaml", FIRST))
    if is_installed:
        plane.create(csv("db", "1.0.0"))
        plane.patch(FIRST, {"status": subscription("db", "1.0.0")["status"]})
    path = write(tmp_path / "second.yaml", manifest)
    before, foretold = selections(), selections("--apply", path)
    plane.kubectl("apply", "-f", path)
    assert before != foretold == selections()
