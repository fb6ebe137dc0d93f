"""The headings under which ``--help`` shows flags."""

from __future__ import annotations

from argparse import Action, ArgumentParser
from collections.abc import Callable
from enum import StrEnum


class Section(StrEnum):
    """In the order in which they are shown."""

    CONTROLLER = "running the controller"
    SHOWN = "what is shown"
    OBJECTS = "the cluster"
    CATALOGS = "catalogs"
    CHANGES = "changes to try, for this run only"
    PLANS = "where plans end"
    PACE = "the pace of an upgrade"
    JUDGING = "what counts"
    RULES = "rules and versions"
    ACCESS = "access and limits"
    OUTPUT = "output"

    def of(self, parser: ArgumentParser) -> Callable[..., Action]:
        """The ``add_argument`` of this section."""
        group = next((one for one in parser._action_groups if one.title == self), None)
        return (group or parser.add_argument_group(self)).add_argument
