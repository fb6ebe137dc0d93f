"""Choose among variables under constraints, in order of preference.

This package knows nothing of bundles or Kubernetes. Other packages import from this module only.
``__all__`` is the public interface. The names that are imported with ``as`` serve ``variables``,
which defines its problems on demand, and may change in any release.
"""

from constraints.deadline import Deadline as Deadline
from constraints.deadline import Timeout
from constraints.deadline import check_share as check_share
from constraints.model import (
    AtMost,
    Conflict,
    Constraint,
    Dependency,
    Formula,
    Mandatory,
    Or,
    Prohibited,
    Variable,
    reworded,
)
from constraints.model import Claim as Claim
from constraints.model import Id as Id
from constraints.model import Rule as Rule
from constraints.problem import LazyProblem as LazyProblem
from constraints.search import Picks as Picks
from constraints.solver import (
    DeadEnd,
    DuplicateIdentifier,
    NotSatisfiable,
    UnknownIdentifier,
    solve,
)

__all__ = [
    "AtMost",
    "Conflict",
    "Constraint",
    "DeadEnd",
    "Dependency",
    "DuplicateIdentifier",
    "Formula",
    "Mandatory",
    "NotSatisfiable",
    "Or",
    "Prohibited",
    "Timeout",
    "UnknownIdentifier",
    "Variable",
    "reworded",
    "solve",
]
