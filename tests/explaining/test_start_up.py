"""A run without a conflict does not pay for the search for fixes."""

import subprocess
import sys

from scenario import ROOT


def test_the_demo_does_not_import_the_search_for_fixes():
    command = [sys.executable, "-X", "importtime", "-m", "resolver", "resolve"]
    command += ["-c", "examples/demo/catalog.yaml", "-f", "examples/demo/cluster.yaml"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("resolver.explain.fixes.")[2] for line in done.stderr.splitlines()}
    assert "proposals" in imported
    assert imported.isdisjoint({"search", "repairs", "removals"})
