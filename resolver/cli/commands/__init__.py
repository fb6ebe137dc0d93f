"""Each module here is the command of that name, and defines ``COMMAND``.

They are all imported for ``--help``, so each imports what does the work only inside ``run``.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple


class Audience(StrEnum):
    ADMINISTRATOR = "for a cluster's administrator"
    AUTHOR = "for a catalog's author"
    CONTROLLER = "for a controller's author"


class Command(NamedTuple):
    position: int
    """The place in the list of commands."""
    summary: str
    examples: Sequence[str]
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], int]
    """Returns the exit status."""
    audience: Audience = Audience.ADMINISTRATOR
