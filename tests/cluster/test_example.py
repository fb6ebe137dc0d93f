"""The example controller, against a real API server."""

import subprocess
import sys

from control_plane import ROOT, eventually
from scenario import extension


def test_the_example_enforces_its_allow_list(plane, catalog_file):
    allowed, other = extension("app"), extension("db")
    plane.create(allowed, other)

    def resolved(obj):
        return next(iter(plane.get(obj).get("status", {}).get("conditions", ())), None)

    command = [sys.executable, ROOT / "examples" / "allow_list.py", catalog_file, "app"]
    with subprocess.Popen(command, env=plane.environment()) as process:
        try:
            eventually(lambda: resolved(allowed) and resolved(other))
        finally:
            process.terminate()
    assert (resolved(allowed)["status"], resolved(other)["status"]) == ("True", "False")
    assert 'db 1.0.0 is forbidden by policy: "only app may run here"' in resolved(other)["message"]
