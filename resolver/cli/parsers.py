"""The parser of one command, and the one that knows only the commands' names."""

from __future__ import annotations

from argparse import Action, ArgumentParser, HelpFormatter, Namespace
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from resolver.cli import commands
from resolver.cli.commands import Command
from resolver.cli.flags.sections import Section
from resolver.common import __version__
from resolver.common.errors import without_secrets


class Parser(ArgumentParser):
    """Without a command, it is the parser of ``opresolve`` itself.

    Other keywords are those that argparse passes on to a subparser, such as ``color``.
    """

    def __init__(
        self, prog: str = "opresolve", command: Command | None = None, **_: object
    ) -> None:
        # argparse makes a formatter for each flag, and one without a width measures the terminal.
        unmeasured = partial(HelpFormatter, width=80)
        super().__init__(prog, formatter_class=unmeasured, add_help=False, allow_abbrev=False)
        self._command = command
        add = Section.OUTPUT.of(self)
        if command:
            command.add_arguments(self)
            self.usage = " ".join([prog, *map(_in_usage, self._needed()), "[flags]"])
            about = "log each phase and its time on standard error"
            add("-v", "--verbose", action="store_true", help=about)
        else:
            version, about = f"opresolve {__version__}", "show the version and exit"
            add("--version", action="version", version=version, help=about)
        add("-h", "--help", action="help", help="show this help and exit")

    def _needed(self) -> list[Action]:
        return [one for one in self._actions if one.required or not one.option_strings]

    def format_help(self) -> str:
        from resolver.cli import help_pages

        if self._command:
            return help_pages.of_command(self, self._command)
        return help_pages.of_program(self)

    def error(self, message: str) -> NoReturn:
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in without_secrets(message))
        self.exit(2, f"{self.prog}: error: {shown}\nTry '{self.prog} --help'.\n")


def _in_usage(action: Action) -> str:
    shape = {"*": "[{} ...]", "?": "[{}]"}.get(str(action.nargs), "{}")
    return " ".join([*action.option_strings, shape.format(action.metavar)])


def parse(argv: Sequence[str]) -> tuple[Command, Namespace]:
    """Raises SystemExit after the help, the version, or an error of usage."""
    if not argv or argv[0] not in commands.names():
        _without_a_command(argv[:1])
    command = commands.load(argv[0])
    parser = Parser(f"opresolve {argv[0]}", command)
    return command, parser.parse_intermixed_args(argv[1:])  # packages may stand between flags


def _without_a_command(first: Sequence[str]) -> NoReturn:
    parser = Parser()
    parser.parse_known_args(first)
    if not first or first[0].startswith("-"):
        parser.error("give a command first, as in 'opresolve explain --cluster'")
    from resolver.common.phrases import did_you_mean, near_misses

    hint = did_you_mean(near_misses(first[0], commands.names()))
    parser.error(f"there is no command {first[0]!r}{hint}")
