"""Groups of arguments that several commands take. Importing this is cheap, so --help is quick."""

from __future__ import annotations

import re
from argparse import (
    Action,
    ArgumentError,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    _ArgumentGroup,
)
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Literal

from resolver.common.errors import InputError
from resolver.common.limits import MAX_SIZE, SOAK, STEP_TIMEOUT

DATA = ("json", "yaml")
EVERY_FORM = (*DATA, "markdown", "wide")

_OwnWords = Literal["states", "verdicts"]
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "h": 3600}
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


class Once(Action):
    """For a flag that chooses the input. If the last one won, the others would go unchecked."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: object, flag: str | None = None
    ) -> None:
        if (earlier := getattr(args, self.dest, None)) not in (None, value):
            problem = f"is given twice ({earlier} and {value}); run the command once for each"
            raise ArgumentError(self, problem)
        setattr(args, self.dest, value)


def packages_and_cluster(parser: ArgumentParser, outputs: Sequence[str] = EVERY_FORM) -> None:
    about = "add a Subscription, for this run only"
    parser.add_argument("packages", nargs="*", metavar="PKG[@RANGE]", help=about)
    cluster_with_changes(parser, outputs)


def cluster_with_changes(parser: ArgumentParser, outputs: Sequence[str] = EVERY_FORM) -> None:
    cluster(parser, (*outputs, "github", "sarif"))
    judging(parser)
    channel(parser)
    about = "try manifests on the objects, and fail only on what they make new or worse"
    parser.add_argument("--apply", action="append", default=[], metavar="FILE|DIR|-", help=about)
    about = "the manifests before the change; what only these have is pruned"
    parser.add_argument("--apply-base", action="append", default=[], metavar="OLD", help=about)


def channel(parser: ArgumentParser) -> None:
    about = "set a request's channel, for this run only"
    parser.add_argument(
        "--channel", dest="channels", action="append", type=_channel, metavar="PKG=NAME", help=about
    )


def switch_channels(parser: ArgumentParser, default: str) -> None:
    about = f"the channels that a request may change to (default: {default})"
    parser.add_argument(
        "--switch-channels", action="extend", type=words, metavar="GLOB,...", help=about
    )


def cluster(parser: ArgumentParser, outputs: Sequence[str]) -> None:
    """All that a question about a cluster takes."""
    inputs(parser)
    pin(parser)
    about = "force a request, for this run only"
    parser.add_argument("--force", action="append", default=[], metavar="PKG", help=about)
    output(parser, outputs)


def pin(parser: ArgumentParser) -> None:
    about = "set a request's range, for this run only"
    add = parser.add_argument
    add("--pin", action="append", default=[], type=_pin, metavar="PKG=RANGE", help=about)


def least(parser: ArgumentParser) -> None:
    about = "end at the nearest state that meets the targets and pins, and move nothing else"
    parser.add_argument("--least", action="store_true", default=None, help=about)


def pace(parser: ArgumentParser) -> None:
    """How an upgrade is carried out."""
    least(parser)
    add = parser.add_argument
    about = "how long a finished hop has to stay healthy (default: 30s)"
    add("--soak", type=_duration, default=SOAK, metavar="DURATION", help=about)
    about = "how long to wait for a hop to finish, or for a hold to end (default: 15m)"
    add("--step-timeout", type=_duration, default=STEP_TIMEOUT, metavar="DURATION", help=about)
    about = "how many independent namespaces may move together (default: 1)"
    add("--parallel", type=positive, default=1, metavar="N", help=about)


def inputs(parser: ArgumentParser) -> None:
    """Where the objects and the catalogs come from, and what else is known of the cluster."""
    _sources(parser)
    bundles(parser)
    view(parser)
    now(resolution(parser))
    reading(parser)


def catalog_inputs(parser: ArgumentParser) -> None:
    """For a command about catalogs, which may be those of a cluster."""
    _sources(parser)
    about = "the version for {version} in -c, and for OLM v1's rules (default: the cluster's)"
    parser.add_argument("--openshift-version", metavar="VERSION", help=about)
    about = "read only what this namespace can see"
    parser.add_argument("-n", "--namespace", action=Once, help=about)
    parser.set_defaults(all_namespaces=False)
    bundles(parser)


def _sources(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--cluster",
        action="store_true",
        help="read the cluster of the kubeconfig, with its catalogs",
    )
    kube_context(parser)
    about = "Kubernetes objects, or a snapshot; repeatable"
    add("-f", "--filename", action="append", default=[], metavar="FILE|DIR|-", help=about)
    catalogs(parser)
    fetch(parser)


def fleet(parser: ArgumentParser) -> None:
    """Where several clusters and their catalogs come from."""
    add = partial(parser.add_argument, action="append", default=[])
    about = "the objects or the snapshot of one cluster; repeatable"
    add("-f", "--filename", metavar="[NAME=]SOURCE", help=about)
    about = "a folder in which each file or folder is a cluster; repeatable"
    add("--fleet", dest="folders", metavar="DIR", help=about)
    about = "read the clusters of these kubeconfig contexts; repeatable"
    add("--context", dest="contexts", metavar="GLOB", help=about)
    about = "read the cluster of the current context"
    parser.add_argument("--cluster", action="store_true", help=about)
    parser.add_argument("--kubeconfig", action=Once, metavar="FILE", help="the kubeconfig to use")
    catalogs(parser)
    fetch(parser)
    bundles(parser)


def jobs(parser: ArgumentParser) -> None:
    about = "how many processes share the work (default: one for each core)"
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help=about)


def view(parser: ArgumentParser) -> None:
    """How much of a cluster the objects are, and how much of it to look at."""
    add = parser.add_argument
    about = "an object that is absent does not exist; --cluster implies this"
    add("--complete", action="store_true", default=None, help=about)
    add("-n", "--namespace", action=Once, help="look at this namespace only; also where PKG goes")
    add("-A", "--all-namespaces", action="store_true", help="look at every namespace (the default)")


def now(group: _ArgumentGroup) -> None:
    about = "the present, in RFC 3339: for new conditions, the age of a problem, and support dates"
    group.add_argument("--now", type=_time, metavar="TIME", help=about)


def catalogs(parser: ArgumentParser) -> None:
    about = (
        "a catalog: a file, folder, archive, URL, docker://IMAGE, oci:DIR, oci-archive:TAR, "
        "docker-archive:TAR, grpc://HOST:PORT or -; NAME is that of its CatalogSource or "
        "ClusterCatalog; repeatable"
    )
    parser.add_argument(
        "-c", "--catalog", action="append", default=[], metavar="[NAME=]SOURCE", help=about
    )


def fetch(parser: ArgumentParser) -> None:
    about = (
        "get the catalogs that -c does not supply (default: only with --cluster), and the "
        "bundles that a template, migrate or check needs"
    )
    parser.add_argument("--fetch", action=BooleanOptionalAction, help=about)


def bundles(parser: ArgumentParser) -> None:
    about = (
        "bundle directories or a catalog, for the manifests that OLM v1 checks and the bundles "
        "that a template lists; repeatable"
    )
    parser.add_argument("--bundles", action="append", metavar="SOURCE", help=about)


def image_set(parser: ArgumentParser) -> None:
    about = "use the catalogs as oc-mirror would leave them with this ImageSetConfiguration"
    parser.add_argument("--image-set", action=Once, metavar="FILE", help=about)


def kube_context(parser: ArgumentParser) -> None:
    parser.add_argument("--kubeconfig", action=Once, metavar="FILE", help="the kubeconfig to use")
    parser.add_argument("--context", action=Once, help="the kubeconfig context to use")


def judging(parser: ArgumentParser, own_words: _OwnWords | None = None) -> _ArgumentGroup:
    group = parser.add_argument_group("what counts")
    own = f"{own_words}, " if own_words else ""
    about = f"also exit with 1 on these {own}codes, severities, or reasons for staying"
    add = partial(group.add_argument, action="extend", default=[])
    add(
        "--fail-on",
        type=partial(_fail_on_words, own_words=own_words),
        metavar="CODE,...",
        help=about,
    )
    about = "leave out the problems, warnings and findings with these codes"
    add("--ignore", type=_ignored, metavar="CODE[:PKG],...", help=about)
    return group


def output(parser: ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("-o", "--output", choices=formats, help="print this form instead")


def resolution(parser: ArgumentParser) -> _ArgumentGroup:
    """The options of the library. Each flag has the name of its option."""
    group = parser.add_argument_group("resolution")
    add = group.add_argument
    about = "follow the catalog's edges (default) or semver"
    add("--successors", choices=("legacy", "semver"), help=about)
    add("--kube-version", metavar="VERSION", help="rule out bundles that need a later Kubernetes")
    about = "rule out bundles for earlier OpenShifts only"
    add("--openshift-version", metavar="VERSION", help=about)
    about = "the bundle formats that can be installed (default: all)"
    add("--formats", action="extend", type=words, metavar="FORMAT,...", help=about)
    about = "where CatalogSources serve every namespace (default: olm and openshift-marketplace)"
    add("--global-namespace", action="extend", type=words, metavar="NAMESPACE,...", help=about)
    v1_features(group)
    add("--policy", action="append", metavar="FILE", help="rules of your own, in YAML; repeatable")
    add("--timeout", type=float, metavar="SECONDS", help="give up on solving after this long")
    return group


def v1_features(group: _ArgumentGroup) -> None:
    about = "the feature gates of OLM v1 that are on, such as SingleOwnNamespaceInstallSupport"
    group.add_argument(
        "--v1-features", action="extend", type=words, metavar="GATE[=false],...", help=about
    )


def reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    add(
        "--ca-file",
        metavar="FILE",
        help="a CA bundle for registries and for catalogs at https URLs",
    )
    add("--token-file", metavar="FILE", help="a bearer token to send to catalog URLs")
    about = "the limit for one document, such as 2GiB (default: 512MiB)"
    add("--max-size", type=_size, default=MAX_SIZE, metavar="SIZE", help=about)
    about = "neither read nor write the catalog cache"
    add("--no-cache", dest="cache", action="store_false", help=about)


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _fail_on_words(text: str, *, own_words: _OwnWords | None) -> list[str]:
    from resolver.common.codes import MIGRATION_VERDICTS, STATES, fail_on_word

    also = {"states": STATES, "verdicts": MIGRATION_VERDICTS, None: ()}[own_words]
    return _each_checked(text, partial(fail_on_word, also=also))


def _ignored(text: str) -> list[str]:
    from resolver.common.codes import Ignore

    return _each_checked(text, Ignore.parse)


def _each_checked(text: str, check: Callable[[str], object]) -> list[str]:
    try:
        for word in words(text):
            check(word)
    except InputError as error:
        raise ArgumentTypeError(error) from None
    return words(text)


def _pin(text: str) -> tuple[str, str]:
    package, _, versions = text.partition("=")
    if not re.fullmatch(r"[^\s<>!~^]+", package) or not versions.strip():
        raise ArgumentTypeError(f"{text!r} is not PKG=RANGE, such as 'etcd=>=0.9.2'")
    return package, versions


def _channel(text: str) -> tuple[str, str]:
    package, _, name = text.partition("=")
    if not package or not name.strip():
        raise ArgumentTypeError(f"{text!r} is not PKG=NAME, such as 'etcd=stable'")
    return package, name


def _size(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d{0,14}) ?(?:([kmg])i?)?b?", text, re.IGNORECASE)
    if not match:
        raise ArgumentTypeError(f"{text!r} is not a size such as 800MiB or 2GiB")
    return int(match[1]) * _UNITS[(match[2] or "").lower()]


def _duration(text: str) -> float:
    """As kubectl takes it, or a number of seconds."""
    parts = re.findall(r"(\d{1,8}(?:\.\d+)?)(ms|[hms]|$)", text)
    if not parts or "".join(map("".join, parts)) != text or (parts[1:] and not parts[-1][1]):
        raise ArgumentTypeError(f"{text!r} is not a duration such as 30s, 15m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def positive(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a time such as 2026-01-31T12:00:00Z") from None
