"""What ``--help`` prints. It fits the terminal, and never breaks a flag or an example."""

from __future__ import annotations

import shutil
import textwrap
from argparse import Action, ArgumentParser
from collections.abc import Iterable, Iterator, Sequence

from resolver.cli import commands
from resolver.cli.commands import Audience, Command
from resolver.cli.flags.sections import Section

_ABOUT = "Dependency and upgrade resolution for Kubernetes operators."
_MORE = "'opresolve COMMAND --help' has a command's flags, examples and exit statuses."
_NARROWEST, _WIDEST = 30, 110
_FLAG_COLUMN, _COMMAND_COLUMN, _STATUS_COLUMN = 32, 14, 5
_LEAST_BESIDE = 36
"""With less room than this beside a label, its text goes below it."""

_Row = tuple[str, str]


def of_program(parser: ArgumentParser) -> str:
    found = commands.load_all()
    parts = [_wrapped("usage: opresolve COMMAND [flags]"), _wrapped(_ABOUT)]
    for audience in Audience:
        rows = [(name, one.summary) for name, one in found.items() if one.audience is audience]
        parts.append(_table(audience, rows, _COMMAND_COLUMN))
    parts.append(_table("flags", map(_row, parser._actions), _COMMAND_COLUMN))
    parts.append(_examples([found[name].examples[0] for name in ("explain", "plan", "check")]))
    return _page([*parts, _wrapped(_MORE)])


def of_command(parser: ArgumentParser, command: Command) -> str:
    positionals = [action for action in parser._actions if not action.option_strings]
    flags = {name: action for action in parser._actions for name in action.option_strings}
    sections = {group.title: group._group_actions for group in parser._action_groups}
    placed = {action for section in Section for action in sections.get(section, ())}
    own = [action for action in flags.values() if action not in placed]
    named = [flags[name] for name in command.common_flags.split() if name in flags]
    common = dict.fromkeys([*own, *named])
    parts = [
        _wrapped(f"usage: {parser.usage}", rest=7),
        _wrapped(f"{command.summary[0].upper()}{command.summary[1:]}."),
        _examples(command.examples),
        _table("arguments", map(_row, positionals), _FLAG_COLUMN),
        _table("common flags", map(_row, common), _FLAG_COLUMN),
    ]
    for section in Section:
        rest = (action for action in sections.get(section, ()) if action not in common)
        parts.append(_table(section, map(_row, rest), _FLAG_COLUMN))
    return _page([*parts, _table("exit status", _statuses(command, flags), _STATUS_COLUMN)])


def _statuses(command: Command, flags: dict[str, Action]) -> Iterator[_Row]:
    yield "0", "all is well"
    asked = "a match of --fail-on" if "--fail-on" in flags else ""
    if causes := "; or ".join(filter(None, [command.fails_on, asked])):
        yield "1", causes
    yield "2", "bad input or usage"
    if command.times_out and "--timeout" in flags:
        yield "3", "the time ran out"


def _row(action: Action) -> _Row:
    return f"{', '.join(action.option_strings)} {action.metavar or ''}".strip(), action.help or ""


def _table(title: str, rows: Iterable[_Row], column: int) -> list[str]:
    """Empty without rows."""
    is_stacked = column > _STATUS_COLUMN and _width() - column < _LEAST_BESIDE
    indent, lines = 6 if is_stacked else column, []
    for label, text in rows:
        first, *rest = _wrapped(text, indent, indent) or [""]
        if is_stacked or len(label) + 4 > column:
            lines += [f"  {label}", first, *rest]
        else:
            lines += [f"  {label}".ljust(column) + first.lstrip(), *rest]
    return lines and [*_wrapped(f"{title}:"), *lines]


def _examples(examples: Sequence[str]) -> list[str]:
    return ["examples:", *(f"  {example}" for example in examples)]


def _wrapped(text: str, first: int = 0, rest: int = 0) -> list[str]:
    return textwrap.wrap(
        text,
        _width(),
        initial_indent=" " * first,
        subsequent_indent=" " * rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _width() -> int:
    return min(_WIDEST, max(_NARROWEST, shutil.get_terminal_size().columns - 1))


def _page(parts: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"
