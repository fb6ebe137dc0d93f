"""Each module here is the command of that name, and defines ``COMMAND``.

A run imports only its own. ``--help`` and completion import them all, so each imports what does
the work only inside ``run``.
"""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from enum import StrEnum
from importlib import import_module
from typing import NamedTuple


class Audience(StrEnum):
    ADMINISTRATOR = "for a cluster's administrator"
    AUTHOR = "for a catalog's author"
    CONTROLLER = "for a controller's author"
    ANYONE = "for anyone"


class Command(NamedTuple):
    position: int
    """The place in the list of commands."""
    summary: str
    examples: Sequence[str]
    add_arguments: Callable[[ArgumentParser], None]
    run: Callable[[Namespace], int]
    """Returns the exit status."""
    audience: Audience = Audience.ADMINISTRATOR
    common_flags: str = "--cluster -f -c -n -o"
    """The flags that ``--help`` shows first, with those that belong to no section."""
    fails_on: str = ""
    """What makes the exit status 1, besides ``--fail-on``."""
    times_out: bool = True
    """Whether ``--timeout`` can make the exit status 3."""
    only_prints: bool = False
    """Whether its result may be a ``Record``, which starts faster but validates nothing."""


def names() -> list[str]:
    files = os.listdir(__path__[0])  # noqa: PTH208
    return [file[:-3] for file in files if file.endswith(".py") and file[0].isalpha()]


def load(name: str) -> Command:
    command: Command = import_module(f"{__name__}.{name}").COMMAND
    return command


def load_all() -> dict[str, Command]:
    found = ((name, load(name)) for name in sorted(names()))
    return dict(sorted(found, key=lambda item: item[1].position))
