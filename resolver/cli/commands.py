"""One function for each command. Each returns the exit status, and imports what it needs."""

from __future__ import annotations

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import resolver
from constraints.deadline import Deadline
from resolver.cli import inputs
from resolver.cli.progress import progress
from resolver.errors import InputError
from resolver.explain.phrases import did_you_mean, listed, near_misses, plain
from resolver.fields import Json

if TYPE_CHECKING:
    from resolver.graphs.model import Way


def resolve(args: Namespace) -> int:
    from resolver.step import decide

    given = inputs.read(args)
    result = decide(given.catalogs, given.objects, given.options)
    if not _print_data(result, args.output):
        from resolver.cli import views

        show = views.explanation if args.command == "explain" else views.step
        show(result, given.invented)
        _warn(result["warnings"])
    return int(not result["resolved"])


def why(args: Namespace) -> int:
    package, at, version = args.subject.partition("@")
    if not package or (at and not version):
        raise InputError(f"{args.subject!r} is not PKG or PKG@VERSION")
    given = inputs.read(args)
    answer = resolver.why(given.catalogs, given.objects, package, version or None, **given.options)
    if not _print_data(answer.model_dump(), args.output):
        from resolver.cli.screen import Screen

        Screen().message(answer.message)
    return int(not answer.resolved)


def plan(args: Namespace) -> int:
    given = inputs.read(args)
    with progress("Planning"):
        found = resolver.plan(given.catalogs, given.objects, **given.options).model_dump()
    if not _print_data(found, args.output):
        from resolver.cli import views

        views.plan(found, given.invented)
        _warn(found["warnings"])
    return int(not found["resolved"])


def check(args: Namespace) -> int:
    from resolver.checks.report import report

    inputs.options(args)
    inputs.refuse_two_stdins([args.source, args.against])
    catalog = inputs.load(inputs.origin(args, args.source))
    older = inputs.load(inputs.origin(args, args.against)) if args.against else None
    with progress("Checking") as advance:
        found = report(catalog, older, Deadline(args.timeout), advance)
    if not _print_data(found.model_dump(), args.output):
        from resolver.cli import catalog_views

        catalog_views.findings(found, catalog)
    _warn(catalog.warnings)
    return int(any(finding.severity == "error" for finding in found.findings))


def graph(args: Namespace) -> int:
    from resolver.graphs import diagrams, model

    given, name = inputs.read(args, need_objects=False), args.subject
    packages = [catalog.packages[name] for catalog in given.catalogs if name in catalog.packages]
    if not packages:
        similar = near_misses(
            name, (known for catalog in given.catalogs for known in catalog.packages)
        )
        hint = did_you_mean(similar)
        raise InputError(
            f"no catalog has the package {name}{hint if given.catalogs else '; give one with -c'}"
        )
    channels = list(dict.fromkeys(channel for package in packages for channel in package.channels))
    if unknown := [channel for channel in args.channel if channel not in channels]:
        raise InputError(f"{name} has no channel {unknown[0]}, only {listed(channels, most=20)}")
    ways = _ways(given, name) if given.objects else []
    pictures = [
        picture._replace(channel=f"{picture.channel} of {package.catalog}")
        if len(packages) > 1
        else picture
        for package in packages
        for picture in model.pictures(package, args.channel, ways, args.all)
    ]
    if args.output:
        print((diagrams.dot if args.output == "dot" else diagrams.mermaid)(name, pictures))
    else:
        from resolver.cli import catalog_views

        catalog_views.graph(name, pictures)
    return 0


def controller(args: Namespace) -> int:
    from resolver.cluster import require_extra

    require_extra("kubernetes", "kopf")
    from resolver.cluster.daemon import serve

    origins = [inputs.origin(args, text) for text in args.catalog]
    return serve(args, origins, inputs.options(args))


def _ways(given: inputs.Inputs, package: str) -> list[Way]:
    """Where the package is installed, and where its plan leads, in each scope."""
    from resolver.graphs.model import Way
    from resolver.run import start
    from variables.planning.planner import Journey, journeys

    ways = []
    for journey in start(given.catalogs, given.objects, given.options, journeys).settlements:
        assert isinstance(journey, Journey)
        stops = list(
            dict.fromkeys(
                e for state in journey.states for e in state if e.bundle.package == package
            )
        )
        if stops:
            installed = stops[0].bundle if stops[0].installed else None
            ways.append(
                Way(installed, [entry.bundle.name for entry in stops if not entry.installed])
            )
        if any(request.package == package for request in journey.failed):
            _warn([f"A request for {package} is in a conflict; `opresolve plan` explains it."])
    return ways


def _print_data(result: Json, output: str | None) -> bool:
    if output == "json":
        print(json.dumps(result, indent=2, default=str))
    elif output == "yaml":
        import yaml

        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        plain_data = json.loads(json.dumps(result, default=str))  # no shared parts, so no aliases
        print(yaml.dump(plain_data, Dumper=dumper, sort_keys=False), end="")
    return output is not None


def _warn(warnings: Iterable[str]) -> None:
    sys.stdout.flush()
    for warning in warnings:
        print(f"warning: {plain(warning)}", file=sys.stderr)


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "resolve": resolve,
    "explain": resolve,
    "why": why,
    "plan": plan,
    "check": check,
    "graph": graph,
    "controller": controller,
}
