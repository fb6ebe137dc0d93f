"""Dependency and upgrade resolution for Kubernetes operators.

The names in ``__all__`` are the public interface. Each is imported when it is first used, so
that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constraints import Timeout
    from resolver.api.annotate_crd import annotate_crd
    from resolver.api.check.catalog import check
    from resolver.api.inputs.filtering import filter_catalog
    from resolver.api.inputs.loading import load_catalog, load_objects, parse_range
    from resolver.api.mirror.result import mirror
    from resolver.api.plan.result import plan
    from resolver.api.platform.result import plan_platform
    from resolver.api.resolve import resolve
    from resolver.api.why.answer import why
    from resolver.common import __version__ as __version__
    from resolver.common.errors import InputError
    from resolver.common.results import (
        Answer,
        Blocker,
        Conflict,
        Edit,
        Fact,
        Finding,
        Fix,
        Mirror,
        Plan,
        PlatformPlan,
        Problem,
        Report,
        Result,
        Selection,
        Stage,
        Unfinished,
    )
    from variables.model.bundles import Api, Bundle, Entry, Requirement
    from variables.model.catalog import Catalog, Channel, Package
    from variables.model.policy import Avoid, Exclusive, Forbid, Require
    from variables.model.upgrade_graph import legacy_successors, semver_successors

__all__ = [
    "Answer",
    "Api",
    "Avoid",
    "Blocker",
    "Bundle",
    "Catalog",
    "Channel",
    "Conflict",
    "Edit",
    "Entry",
    "Exclusive",
    "Fact",
    "Finding",
    "Fix",
    "Forbid",
    "InputError",
    "Mirror",
    "Package",
    "Plan",
    "PlatformPlan",
    "Problem",
    "Report",
    "Require",
    "Requirement",
    "Result",
    "Selection",
    "Stage",
    "Timeout",
    "Unfinished",
    "annotate_crd",
    "check",
    "filter_catalog",
    "legacy_successors",
    "load_catalog",
    "load_objects",
    "mirror",
    "parse_range",
    "plan",
    "plan_platform",
    "resolve",
    "semver_successors",
    "why",
]

# Any other class is a model of a result, and each function has its own module in resolver.api.
_HOMES = {
    "__version__": "resolver.common",
    "InputError": "resolver.common.errors",
    "Timeout": "constraints",
    "check": "resolver.api.check.catalog",
    "filter_catalog": "resolver.api.inputs.filtering",
    "mirror": "resolver.api.mirror.result",
    "plan": "resolver.api.plan.result",
    "plan_platform": "resolver.api.platform.result",
    "why": "resolver.api.why.answer",
    **dict.fromkeys(("load_catalog", "load_objects", "parse_range"), "resolver.api.inputs.loading"),
    **dict.fromkeys(("Api", "Bundle", "Entry", "Requirement"), "variables.model.bundles"),
    **dict.fromkeys(("Catalog", "Channel", "Package"), "variables.model.catalog"),
    **dict.fromkeys(("Avoid", "Exclusive", "Forbid", "Require"), "variables.model.policy"),
    **dict.fromkeys(("legacy_successors", "semver_successors"), "variables.model.upgrade_graph"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __dir__():
            raise AttributeError(f"module 'resolver' has no attribute {name!r}")
        usual = f"resolver.api.{name}" if name.islower() else "resolver.common.results"
        value = globals()[name] = getattr(import_module(_HOMES.get(name, usual)), name)
        return value

    def __dir__():
        return [*__all__, "__version__"]
