"""Results as JSON or YAML, and warnings on standard error."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from resolver.common.phrases import escape_controls
from resolver.common.results import AnswerChange, Approvals, Plan, PlatformPlan, Result
from resolver.common.warnings import AnyWarning
from resolver.explain.conflicts.warnings import worded

# Go's YAML, which Kubernetes and oc-mirror use, reads these as booleans and numbers.
_NO_TEXT_TO_GO = re.compile(
    r"([yn]|[-+]?(0[box][\da-f_]+|(\.[\d_]+|\d[\d_]*(\.[\d_]*)?)(e[-+]?[\d_]+)?))$",
    re.IGNORECASE,
)


def print_data(result: BaseModel, output: str, changes: Sequence[BaseModel] | None = None) -> None:
    data = result.model_dump(mode="json")
    if changes is not None:
        data = {"changes": [change.model_dump(mode="json") for change in changes]} | data
    if output == "json":
        print(json.dumps(data, indent=2))
    else:
        print_yaml(data)


def print_yaml(data: object) -> None:
    import yaml

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        """It quotes the text that an implicit resolver would take for something else."""

    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NO_TEXT_TO_GO, None)
    # An argument that is not UTF-8 has lone surrogates, which YAML cannot hold.
    data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    print(yaml.dump(data, Dumper=Dumper, sort_keys=False), end="")


def print_result(
    result: Result | Plan | PlatformPlan | Approvals,
    output: str | None,
    from_reading: Iterable[AnyWarning],
    changes: Sequence[AnswerChange] | None = None,
) -> None:
    """What follows the text for a person, or takes its place.

    With data, only the warnings about reading go to standard error as well.
    """
    if output:
        print_data(result, output, changes)
    print_warnings(worded(from_reading) if output else result.warnings)


def print_warnings(warnings: Iterable[str]) -> None:
    sys.stdout.flush()
    for warning in warnings:
        text = escape_controls(warning).replace("##[", "##\\[")  # a command of GitHub Actions
        print(f"warning: {text}", file=sys.stderr)
