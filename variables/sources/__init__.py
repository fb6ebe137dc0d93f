"""The rules. Each module holds one source, which turns a rule into constraints with reasons."""

from variables.sources.dependencies import Dependencies
from variables.sources.exclusions import Defects
from variables.sources.platform import PlatformFit
from variables.sources.requests import CatalogTies, Holds, Offers, Ranges, UpgradeEdges
from variables.sources.source import Source
from variables.sources.uniqueness import Uniqueness

# Where several rules could explain a failure, the earlier one is told.
SOURCES: tuple[type[Source], ...] = (
    Offers,
    Ranges,
    Holds,
    UpgradeEdges,
    CatalogTies,
    Uniqueness,
    Defects,
    PlatformFit,
    Dependencies,
)
