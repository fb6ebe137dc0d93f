"""The rules. Each module holds one source, which turns a rule into constraints with reasons."""

from variables.sources.defects import Defects
from variables.sources.dependencies import Dependencies
from variables.sources.edges import Edges
from variables.sources.holds import Holds
from variables.sources.offers import Offers
from variables.sources.platform import PlatformFit
from variables.sources.source import Source
from variables.sources.targets import Targets
from variables.sources.ties import CatalogTies
from variables.sources.uniqueness import Uniqueness

# Where several rules could explain a failure, the earlier one is told.
SOURCES: tuple[type[Source], ...] = (
    Offers,
    Targets,
    Holds,
    Edges,
    CatalogTies,
    Uniqueness,
    Defects,
    PlatformFit,
    Dependencies,
)
