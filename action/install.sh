#!/usr/bin/env bash
# Installs opresolve from the action's own folder, into an environment that the job does not see.
set -euo pipefail

venv=$(mktemp -d "$RUNNER_TEMP/opresolve.XXXXXX")
# -I keeps a venv.py or a pip.py of the checked repository from being run.
"$PYTHON" -I -m venv "$venv"
"$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
  "$GITHUB_ACTION_PATH${INPUT_EXTRAS:+[$INPUT_EXTRAS]}"
echo "program=$venv/bin/opresolve" >>"$GITHUB_OUTPUT"
