"""Dependency and upgrade resolution for Kubernetes operators.

The names in ``__all__`` are the public interface. Each is imported when it is first used, so
that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from constraints import Timeout
    from resolver.checks.report import check
    from resolver.errors import InputError
    from resolver.explain.questions import why
    from resolver.kinds.alongside import annotate_crd
    from resolver.plans import plan
    from resolver.ranges import parse_range
    from resolver.readers.catalogs import load_catalog
    from resolver.readers.objects import load_objects
    from resolver.results import (
        Answer,
        Conflict,
        Edit,
        Fact,
        Finding,
        Fix,
        Plan,
        Report,
        Result,
        Selection,
    )
    from resolver.step import resolve
    from variables.bundles import Bundle
    from variables.catalog import Catalog

__all__ = [
    "Answer",
    "Bundle",
    "Catalog",
    "Conflict",
    "Edit",
    "Fact",
    "Finding",
    "Fix",
    "InputError",
    "Plan",
    "Report",
    "Result",
    "Selection",
    "Timeout",
    "annotate_crd",
    "check",
    "load_catalog",
    "load_objects",
    "parse_range",
    "plan",
    "resolve",
    "why",
]

_HOMES = {
    "Bundle": "variables.bundles",
    "Catalog": "variables.catalog",
    "InputError": "resolver.errors",
    "Timeout": "constraints",
    "annotate_crd": "resolver.kinds.alongside",
    "check": "resolver.checks.report",
    "load_catalog": "resolver.readers.catalogs",
    "load_objects": "resolver.readers.objects",
    "parse_range": "resolver.ranges",
    "plan": "resolver.plans",
    "resolve": "resolver.step",
    "why": "resolver.explain.questions",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'resolver' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOMES.get(name, "resolver.results")), name)
        return value

    def __dir__():
        return __all__
