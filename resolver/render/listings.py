"""The packages of catalogs, or the channels of one, for a person."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.common.phrases import count, join_names
from resolver.common.results import ListedChannel, ListedPackage
from resolver.render.screen import Screen
from resolver.render.tables import Table


def show_packages(packages: Sequence[ListedPackage]) -> None:
    is_search = any(package.matches for package in packages)
    headers = ["VERSIONS", "MATCH"] if is_search else ["DEFAULT CHANNEL", "HEAD", "OTHER CHANNELS"]
    rows = []
    for package in packages:
        default = next((c for c in package.channels if c.name == package.default_channel), None)
        others = join_names((c.name for c in package.channels if c is not default), most=5)
        cells = [package.default_channel, _head(default), others]
        cells = [package.versions, join_names(package.matches, most=3)] if is_search else cells
        rows.append([package.catalog, package.name + " (deprecated)" * package.deprecated, *cells])
    _show(["CATALOG", "PACKAGE", *headers], rows, count(len(packages), "package"))


def show_channels(packages: Sequence[ListedPackage]) -> None:
    """They are one package, from each catalog that has it."""
    rows = [
        [p.catalog, c.name, _head(c), str(c.entries), _notes(p, c)]
        for p in packages
        for c in p.channels
    ]
    summary = f"{count(len(rows), 'channel')} of {packages[0].name}"
    _show(["CATALOG", "CHANNEL", "HEAD", "ENTRIES", "NOTES"], rows, summary)


def _head(channel: ListedChannel | None) -> str:
    return channel.version if channel and channel.version else "(none)"


def _notes(package: ListedPackage, channel: ListedChannel) -> str:
    notes = {
        "default": channel.name == package.default_channel,
        "deprecated": channel.deprecated or package.deprecated,
    }
    return ", ".join(note for note, holds in notes.items() if holds)


def _show(headers: Sequence[str], rows: Sequence[Sequence[str]], summary: str) -> None:
    screen, start = Screen(), int(len({row[0] for row in rows}) < 2)
    if rows:
        cells = [[(text, "bold" if at == 1 else "") for at, text in enumerate(row)] for row in rows]
        Table(headers[start:], [row[start:] for row in cells], heading="CATALOG").show(screen)
        screen.blank()
    screen.line((f"{summary}.", "bold"))
