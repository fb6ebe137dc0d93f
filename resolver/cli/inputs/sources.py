"""From arguments to options, and to the catalogs that they name."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from typing import cast

from resolver.common import limits
from resolver.common.errors import InputError
from resolver.common.options import Options, Settings
from resolver.common.progress import progress, timed
from resolver.kube.client.connection import Connection
from resolver.readers.catalogs.loading import Origin, StoredCatalog
from resolver.readers.catalogs.origins import origin_of
from resolver.readers.catalogs.templates import TemplateBundles
from resolver.readers.transport.locate import STDIN
from resolver.readers.transport.location import Access
from variables.model.catalog import Catalog

VERSION = "{version}"
"""In a source, it stands for a minor version of OpenShift."""

_NAMED = re.compile(r"([A-Za-z0-9](?:[\w.-]|\{version\})*)=(.*)", re.DOTALL)


def options(args: Namespace) -> Options:
    """Only those that were given."""
    given = ((name, getattr(args, name, None)) for name in Options.__optional_keys__)
    chosen = cast(Options, {name: value for name, value in given if value is not None})
    if paths := getattr(args, "policy", None):
        from resolver.api.inputs.policies import read_policy

        args.rules = chosen["rules"] = [rule for path in paths for rule in read_policy(path)]
        args.policy = None  # a pipe can be read only once
    Settings(chosen)  # refuse a bad value before the slow work of reading
    return chosen


def connection(args: Namespace) -> Connection:
    return Connection(args.kubeconfig, args.context)


def access(args: Namespace) -> Access:
    """A short ``--timeout`` also shortens the wait for a server that has stalled."""
    timeout = vars(args).get("timeout") or limits.STALL_TIMEOUT
    stall_timeout = min(limits.STALL_TIMEOUT, max(1.0, timeout))
    return Access(args.max_size, args.ca_file, args.token_file, stall_timeout)


def origins(
    args: Namespace, texts: Sequence[str], other_sources: Sequence[str] = ()
) -> list[Origin]:
    """Each text is ``[NAME=]SOURCE``."""
    named = list(map(name_and_source, texts))
    require_stdin_once([*(source for _, source in named), *other_sources])
    found = [plain_origin(args, source, name) for name, source in named]
    bundles = _template_bundles(args)
    return [o._replace(bundles=bundles) if isinstance(o, StoredCatalog) else o for o in found]


def require_stdin_once(sources: Sequence[str]) -> None:
    if sources.count(STDIN) > 1:
        raise InputError("standard input (-) can be read only once")


def load(origin: Origin, name: str = "") -> Catalog:
    place = f"{name} from {origin.place}" if name else origin.place
    with timed("reading", place), progress(f"Reading {place}") as report:
        return origin.load(report)


def read(args: Namespace, text: str) -> Catalog:
    return load(origins(args, [text])[0])


def name_and_source(text: str) -> tuple[str | None, str]:
    named = None if os.path.lexists(text) else _NAMED.fullmatch(text)
    if not named:
        return None, text
    # The shell expands a tilde only at the start of a word.
    return named[1], os.path.expanduser(named[2])  # noqa: PTH111


def plain_origin(args: Namespace, source: str, name: str | None = None) -> Origin:
    """It has no bundles with which to render a template."""
    return origin_of(source, name, access(args), not args.no_cache)


def _template_bundles(args: Namespace) -> TemplateBundles | None:
    """They are read once, and kept with the arguments."""

    def pull(image: str) -> Catalog:
        return load(plain_origin(args, f"docker://{image}"))

    texts, fetches = vars(args).get("bundles") or (), vars(args).get("fetch")
    if (texts or fetches) and "template_bundles" not in args:
        given = [load(plain_origin(args, source)) for source in texts]
        args.template_bundles = TemplateBundles(given, pull if fetches else None)
    return vars(args).get("template_bundles")
