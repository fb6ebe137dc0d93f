"""The entry point: parse, run one command, and turn errors into exit statuses."""

from __future__ import annotations

import argparse
import io
import os
import pkgutil
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from importlib import import_module
from typing import Any, NoReturn

from constraints import Timeout
from resolver.cli import commands
from resolver.cli.commands import Audience, Command
from resolver.common import __version__
from resolver.common.errors import InputError, without_secrets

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


BAD_INPUT, TIMED_OUT, INTERRUPTED, BROKEN_PIPE = 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or io.StringIO()
    if sys.stdout is None:
        return _fail("standard output is closed", BAD_INPUT)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except Timeout as error:
        return _fail(str(error), TIMED_OUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader has gone, as `head` does
        _drop_output()
        return BROKEN_PIPE
    except OSError as error:  # whatever reads or writes a file reports its own faults
        _drop_output()
        return _fail(f"cannot write to standard output: {error.strerror or error}", BAD_INPUT)
    except MemoryError:
        pass  # leaving the handler frees what the run held
    return _fail("out of memory; give it more, or less input at a time", BAD_INPUT)


def _run(argv: Sequence[str]) -> int:
    try:
        command, args = parse(argv)
        with _logging_phases() if args.verbose else nullcontext():
            return command.run(args)
    finally:
        sys.stdout.flush()


@contextmanager
def _logging_phases() -> Iterator[None]:
    import logging

    log, handler = logging.getLogger("resolver.phases"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False  # the controller has a handler of its own
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True


def _fail(message: str, status: int) -> int:
    from resolver.common.phrases import clip, escape_controls

    with suppress(OSError):
        print(f"opresolve: error: {clip(escape_controls(message), 2000)}", file=sys.stderr)
    return status


def _drop_output() -> None:
    """Python flushes once more as it exits, and would complain again."""
    with suppress(io.UnsupportedOperation):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
