"""Finding the commands, and parsing the command line for one of them."""

from __future__ import annotations

import argparse
import pkgutil
import shutil
import textwrap
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from resolver.about import __version__
from resolver.cli import commands
from resolver.cli.commands import Audience, Command
from resolver.input.errors import without_secrets

_ABOUT = "Dependency and upgrade resolution for Kubernetes operators."
_EXIT = "exit status: 0 all is well, 1 a conflict or an error, 2 bad input or usage, 3 timed out"
_STYLE: dict[str, Any] = {
    "formatter_class": argparse.RawDescriptionHelpFormatter,
    "allow_abbrev": False,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in without_secrets(message))
        self.exit(2, f"{self.prog}: error: {shown}\nTry '{self.prog} --help'.\n")


def parse(argv: Sequence[str]) -> tuple[Command, argparse.Namespace]:
    found = _commands()
    parser = _Parser(
        prog="opresolve",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        description=f"{_ABOUT}\n\n{_by_audience(found)}",
        epilog=_epilog([found[name].examples[0] for name in ("explain", "plan", "check")]),
        **_STYLE,
    )
    version = f"opresolve {__version__}"
    parser.add_argument(
        "--version", action="version", version=version, help="show the version and exit"
    )
    subparsers = parser.add_subparsers(
        prog="opresolve", dest="command", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )
    for name, command in found.items():
        summary, epilog = command.summary, _epilog(command.examples)
        description = f"{summary[0].upper()}{summary[1:]}."
        own = subparsers.add_parser(name, description=description, epilog=epilog, **_STYLE)
        command.add_arguments(own)
        about = "log each phase and its time on standard error"
        own.add_argument("-v", "--verbose", action="store_true", help=about)
        if argv and argv[0] == name:  # packages may then stand between the options
            return command, own.parse_intermixed_args(argv[1:])
    args = parser.parse_args(argv)
    return found[args.command], args


def _commands() -> dict[str, Command]:
    names = (module.name for module in pkgutil.iter_modules(commands.__path__))
    found = {name: import_module(f"{commands.__name__}.{name}").COMMAND for name in names}
    return dict(sorted(found.items(), key=lambda item: item[1].position))


def _by_audience(found: dict[str, Command]) -> str:
    width, lines = max(40, shutil.get_terminal_size().columns - 2), []
    for audience in Audience:
        lines.append(f"\n{audience}:")
        for name, command in found.items():
            if command.audience is audience:
                row = f"  {name:12}{command.summary}"
                lines += textwrap.wrap(row, width, subsequent_indent=" " * 14)
    return "\n".join(lines).strip()


def _epilog(examples: Sequence[str]) -> str:
    return "examples:\n" + "".join(f"  {example}\n" for example in examples) + f"\n{_EXIT}"
