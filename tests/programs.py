"""Other programs that tests run, and the installed ``opresolve`` for them to find."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from scenario import ROOT

_FOLDERS = (Path(sys.executable).parent, ROOT / ".tools" / "bin", ROOT / ".cluster" / "bin")
PATH = os.pathsep.join([*map(str, _FOLDERS), os.environ.get("PATH", "")])


def program(name):
    """Its path. Without it the test is skipped, except in CI."""
    if not (path := shutil.which(name, path=PATH)):
        reason = f"needs {name}; .ci/run shows where to get it"
        (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(reason)
    return path
