"""Completion by argcomplete, for shells and for kubectl. It reads nothing but names of files."""

from __future__ import annotations

import io
import os
import re
import shlex
import sys
from argparse import Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TextIO, get_args

import argcomplete

from resolver.cli import commands
from resolver.cli.parsers import Parser

_PATHS = {"FILE", "FILE|DIR|-", "SOURCE", "BUNDLE", "NEW"}
_NAMED_PATHS = {"[NAME=]SOURCE", "[NAME=]OLD"}
_BEFORE_A_PATH = re.compile(r"([A-Za-z0-9][\w.-]*=)?(oci:|oci-archive:|docker-archive:)?")
_NO_SPACE, _NO_FILES = 2, 4
"""Cobra's directives to the shell."""


def answer(stream: TextIO | None = None) -> None:
    """Answer the question that the script has put in the environment, and end the process."""
    _Finder()(
        _every_parser(),
        always_complete_options=False,
        default_completer=_Values(),
        output_stream=stream,
        exit_method=sys.exit,
    )


def kubectl() -> None:
    """``kubectl_complete-opresolve``: the words come as arguments, the last one unfinished."""
    *words, last = sys.argv[1:] or [""]
    if last.startswith("-") and "=" in last:  # Cobra's scripts want the value without its flag
        flag, _, last = last.partition("=")
        words.append(flag)
    line = f"{shlex.join(['opresolve', *words])} {last and shlex.quote(last)}"
    os.environ.update(
        _ARGCOMPLETE="1",
        _ARGCOMPLETE_SHELL="fish",  # like Cobra, it takes lines of a word, a tab and a description
        _ARGCOMPLETE_IFS="\n",
        _ARGCOMPLETE_DFS="\t",
        _ARGCOMPLETE_SUPPRESS_SPACE="1",
        _ARGCOMPLETE_COMP_WORDBREAKS="",
        COMP_LINE=line,
        COMP_POINT=str(len(line)),
    )
    with suppress(SystemExit):
        answer(found := io.StringIO())
    lines = [one.removesuffix("\t") for one in found.getvalue().splitlines()]
    goes_on = any(one.partition("\t")[0].endswith("/") for one in lines)
    text = "\n".join([*lines, f":{_NO_FILES | (_NO_SPACE if goes_on else 0)}\n"])
    sys.stdout.buffer.write(os.fsencode(text))


class _Finder(argcomplete.CompletionFinder):
    def _init_debug_stream(self) -> None:
        """argcomplete would take over descriptor 9, which under kubectl may be anything."""


def _every_parser() -> ArgumentParser:
    parser = Parser()
    choices = parser.add_subparsers(prog="opresolve", parser_class=Parser)
    for name, command in commands.load_all().items():
        own = choices.add_parser(name, help=command.summary, command=command)
        for action in (action for action in own._actions if action.choices):
            # With argcomplete's own completer, each choice would repeat the help of the flag.
            action.completer = _Values()  # type: ignore[attr-defined]
    return parser


class _Values(argcomplete.completers.BaseCompleter):
    """The values of a flag or an argument, by its metavar."""

    def __call__(self, *, prefix: str, action: Action, **_: object) -> Iterable[str]:
        metavar = str(action.metavar)
        if action.choices:
            return action.choices
        if metavar == "DIR":
            return _paths("", prefix, os.path.isdir)
        if metavar in _PATHS | _NAMED_PATHS:
            start = _BEFORE_A_PATH.match(prefix)
            lead = start[0] if start and (metavar in _NAMED_PATHS or not start[1]) else ""
            return _paths(lead, prefix.removeprefix(lead), os.path.lexists)
        if metavar.endswith(",..."):
            earlier, comma, last = prefix.rpartition(",")
            words = (word for word in _words(action) if word.startswith(last))
            return [earlier + comma + word for word in words if _takes(action, word)]
        return ()


def _paths(lead: str, prefix: str, is_wanted: Callable[[str], bool]) -> Iterator[str]:
    """argcomplete's FilesCompleter would start bash twice, and a user of fish may have none."""
    folder, start = os.path.split(prefix)
    with suppress(OSError), os.scandir(os.path.expanduser(folder) or ".") as found:  # noqa: PTH111
        for entry in sorted(found, key=lambda entry: entry.name):
            is_shown = entry.name.isprintable() and (start or not entry.name.startswith("."))
            if is_shown and entry.name.startswith(start) and is_wanted(entry.path):
                end = "/" if os.path.isdir(entry.path) else ""  # noqa: PTH112
                yield f"{lead}{prefix}{entry.name.removeprefix(start)}{end}"


def _words(action: Action) -> Iterable[str]:
    """Those of a list with commas. ``--fail-on`` gets those of every command."""
    from resolver.common import codes

    match action.option_strings[-1]:
        case "--fail-on":
            own = (*codes.STATES, *codes.MIGRATION_VERDICTS)
            return (*codes.SEVERITIES, *codes.CODES, *get_args(codes.Reason), "unsafe", *own)
        case "--ignore" | "--code":
            return codes.CODES
        case "--state":
            return codes.STATES
        case "--v1-features":
            from resolver.common.v1_features import FeatureGate

            return get_args(FeatureGate)
        case "--kinds" | "--watch":
            from resolver.kube.kinds.registry import KINDS

            return KINDS
    return ()


def _takes(action: Action, word: str) -> bool:
    try:
        return not callable(action.type) or bool(action.type(word))
    except ArgumentTypeError:
        return False
