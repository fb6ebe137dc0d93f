"""From arguments to options, and to the catalogs that they name."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from typing import cast

from resolver.cluster.connection import Connection
from resolver.formats.catalogs import Origin
from resolver.input import limits
from resolver.input.errors import InputError
from resolver.input.options import Options, Settings
from resolver.locations.locate import STDIN
from resolver.locations.location import Access
from resolver.origins.named import origin_of
from resolver.render.progress import progress
from resolver.timing.phases import timed
from variables.model.catalog import Catalog

_NAMED = re.compile(r"([A-Za-z0-9](?:[\w.-]|\{version\})*)=(.*)", re.DOTALL)


def options(args: Namespace) -> Options:
    """Only those that were given."""
    given = ((name, getattr(args, name, None)) for name in Options.__optional_keys__)
    chosen = cast(Options, {name: value for name, value in given if value is not None})
    if paths := getattr(args, "policy", None):
        from resolver.formats.policies import read_policy

        args.rules = chosen["rules"] = [rule for path in paths for rule in read_policy(path)]
        args.policy = None  # a pipe can be read only once
    Settings(chosen)  # refuse a bad value before the slow work of reading
    return chosen


def connection(args: Namespace) -> Connection:
    return Connection(args.kubeconfig, args.context)


def access(args: Namespace) -> Access:
    """A short ``--timeout`` also shortens the wait for a server that has stalled."""
    timeout = vars(args).get("timeout") or limits.PATIENCE
    patience = min(limits.PATIENCE, max(1.0, timeout))
    return Access(args.max_size, args.ca_file, args.token_file, patience)


def origins(
    args: Namespace, texts: Sequence[str], other_sources: Sequence[str] = ()
) -> list[Origin]:
    """Each text is ``[NAME=]SOURCE``."""
    named = list(map(name_and_source, texts))
    if [*(source for _, source in named), *other_sources].count(STDIN) > 1:
        raise InputError("standard input (-) can be read only once")
    return [origin_of(source, name, access(args), not args.no_cache) for name, source in named]


def load(origin: Origin, name: str = "") -> Catalog:
    place = f"{name} from {origin.place}" if name else origin.place
    with timed("reading", place), progress(f"Reading {place}") as report:
        return origin.load(report)


def name_and_source(text: str) -> tuple[str | None, str]:
    named = None if os.path.lexists(text) else _NAMED.fullmatch(text)
    if not named:
        return None, text
    # The shell expands a tilde only at the start of a word.
    return named[1], os.path.expanduser(named[2])  # noqa: PTH111
