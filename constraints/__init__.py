"""Choose among variables under constraints, in order of preference.

This package knows nothing of bundles or Kubernetes. The names below are its public interface.
"""

from constraints.errors import DuplicateIdentifier, NotSatisfiable, Timeout, UnknownIdentifier
from constraints.model import AtMost, Conflict, Dependency, Mandatory, Or, Prohibited, Variable
from constraints.solver import solve

__all__ = [
    "AtMost",
    "Conflict",
    "Dependency",
    "DuplicateIdentifier",
    "Mandatory",
    "NotSatisfiable",
    "Or",
    "Prohibited",
    "Timeout",
    "UnknownIdentifier",
    "Variable",
    "solve",
]
