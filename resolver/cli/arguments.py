"""What the command line accepts. Importing this is cheap, so that --help is quick."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}

_EXIT = (
    "exit status: 0 resolved, 1 a conflict or an error finding, 2 bad input or usage, 3 timed out"
)
_COMMANDS = {
    "resolve": (
        "decide the next safe step",
        "opresolve resolve etcd -c catalog/",
        "opresolve resolve 'etcd@>=0.9' -c community=catalog.jsonl.gz -o json",
        "kubectl get subscriptions.operators.coreos.com,csv,operatorconditions -A -o yaml |\n"
        "    opresolve resolve -c catalog/ -f -",
    ),
    "explain": (
        "explain each conflict with its fixes, and whatever is held back",
        "opresolve explain -c catalog/ -f cluster.yaml",
        "opresolve explain -c catalog/ --cluster -n operators",
    ),
    "why": (
        "say why a package is installed and not moving, or why a version was not chosen",
        "opresolve why etcd -c catalog/ -f cluster.yaml",
        "opresolve why etcd@0.9.4 -c catalog/ -f cluster.yaml",
    ),
    "plan": (
        "find the fewest safe steps to the best state, or to a pinned version",
        "opresolve plan -c catalog/ -f cluster.yaml",
        "opresolve plan -c catalog/ -f cluster.yaml --pin etcd=0.9.4",
    ),
    "check": (
        "check that a catalog is valid, installable and upgradable",
        "opresolve check catalog/",
        "opresolve check mirror/ --against released.jsonl.gz",
    ),
    "graph": (
        "draw a package's channels and upgrade edges",
        "opresolve graph etcd -c catalog/ -f cluster.yaml",
        "opresolve graph etcd -c catalog/ -o dot | dot -Tsvg > etcd.svg",
    ),
    "controller": (
        "watch a cluster, and keep the status of its requests up to date",
        "opresolve controller --kinds Subscription -c community=catalog/ --dry-run",
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in message)
        self.exit(2, f"{self.prog}: error: {shown}\nTry '{self.prog} --help'.\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"opresolve {version('operator-resolver')}")
        parser.exit()


def parse(argv: Sequence[str]) -> argparse.Namespace:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    parser = _Parser(
        prog="opresolve",
        description="Dependency and upgrade resolution for Kubernetes operators.",
        epilog=_epilog([examples[1] for examples in _COMMANDS.values()]),
        **style,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, *examples) in _COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, epilog=_epilog(examples), **style
        )
        _define(name, command)
        if argv and argv[0] == name:  # packages may then stand between the options
            return command.parse_intermixed_args(argv[1:], argparse.Namespace(command=name))
    return parser.parse_args(argv)


def _epilog(examples: Sequence[str]) -> str:
    return "examples:\n" + "".join(f"  {example}\n" for example in examples) + f"\n{_EXIT}"


def _define(name: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    if name == "check":
        add("source", metavar="SOURCE", help="a catalog: a file, folder, archive, URL or -")
        add(
            "--against", metavar="SOURCE", help="an older catalog, whose users must not be stranded"
        )
        add("--timeout", type=float, metavar="SECONDS", help="give up after this long")
    else:
        if name == "why":
            add("subject", metavar="PKG[@VERSION]")
        elif name == "graph":
            add("subject", metavar="PKG")
            add("--channel", action="append", default=[], help="draw only this channel; repeatable")
            add("--all", action="store_true", help="draw every release of a long channel")
        elif name != "controller":
            add(
                "packages",
                nargs="*",
                metavar="PKG[@RANGE]",
                help="add a Subscription, for this run only",
            )
        add(
            "-c",
            "--catalog",
            action="append",
            default=[],
            metavar="[NAME=]SOURCE",
            help="a catalog: a file, folder, archive, URL or -; NAME is that of its "
            "CatalogSource or ClusterCatalog; repeatable",
        )
        (_controller if name == "controller" else _objects)(parser)
        _resolution(parser.add_argument_group("resolution"), name)
    if name != "controller":
        formats = ("mermaid", "dot") if name == "graph" else ("json", "yaml")
        add("-o", "--output", choices=formats, help="print this instead of text for a person")
    _reading(parser.add_argument_group("reading"), name)


def _objects(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-f",
        "--filename",
        action="append",
        default=[],
        metavar="FILE|DIR|-",
        help="Kubernetes objects; repeatable",
    )
    add(
        "--cluster", action="store_true", help="read the objects from the cluster of the kubeconfig"
    )
    add("-n", "--namespace", help="look at this namespace only; also where PKG goes")
    add(
        "--pin",
        action="append",
        default=[],
        type=_pin,
        metavar="PKG=RANGE",
        help="set a request's range, for this run only",
    )
    add(
        "--force",
        action="append",
        default=[],
        metavar="PKG",
        help="force a request, for this run only",
    )


def _controller(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--kinds",
        required=True,
        type=_words,
        metavar="KIND,...",
        help="the kinds of request whose status is written",
    )
    add("--dry-run", action="store_true", help="log the decisions, and write nothing")
    add(
        "--reload-interval",
        type=_seconds,
        default=30.0,
        metavar="SECONDS",
        help="how often to look for changed catalogs (default: 30)",
    )
    add("--liveness", metavar="[HOST:]PORT", help="serve /healthz there (default: off)")


def _resolution(group: argparse._ArgumentGroup, name: str) -> None:
    add = group.add_argument
    add(
        "--successors",
        choices=("legacy", "semver"),
        help="follow the catalog's edges (default) or semver",
    )
    add("--kube-version", metavar="VERSION", help="rule out bundles that need a later Kubernetes")
    add(
        "--openshift-version",
        metavar="VERSION",
        help="rule out bundles for earlier OpenShifts only",
    )
    add(
        "--formats",
        action="extend",
        type=_words,
        metavar="FORMAT,...",
        help="the bundle formats that can be installed (default: all)",
    )
    add(
        "--global-namespace",
        action="extend",
        type=_words,
        metavar="NAMESPACE,...",
        help="where CatalogSources serve every namespace (default: olm and openshift-marketplace)",
    )
    if name != "controller":
        add("--now", type=_time, metavar="TIME", help="the time for new conditions, in RFC 3339")
    add("--timeout", type=float, metavar="SECONDS", help="give up on solving after this long")


def _reading(group: argparse._ArgumentGroup, name: str) -> None:
    add = group.add_argument
    if name != "check":
        add("--context", help="the kubeconfig context to use")
    add("--ca-file", metavar="FILE", help="a CA bundle for catalogs at https URLs")
    add("--token-file", metavar="FILE", help="a bearer token to send to catalog URLs")
    add(
        "--max-size",
        type=_size,
        default=512 << 20,
        metavar="SIZE",
        help="the limit for one file once expanded, such as 2GiB (default: 512MiB)",
    )
    add("--no-cache", action="store_true", help="neither read nor write the catalog cache")


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _pin(text: str) -> tuple[str, str]:
    package, _, versions = text.partition("=")
    if not re.fullmatch(r"[^\s<>!~^]+", package) or not versions.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not PKG=RANGE, such as 'etcd=>=0.9.2'")
    return package, versions


def _size(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d{0,14}) ?(?:([kmg])i?)?b?", text, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 800MiB or 2GiB")
    return int(match[1]) * _UNITS[(match[2] or "").lower()]


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,8}(\.\d+)?", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time such as 2026-01-31T12:00:00Z"
        ) from None
