"""The flags that several commands take, each defined once. Importing this is cheap.

A metavar says what kind of value a flag takes, and shell completion goes by it.
"""

from __future__ import annotations

from argparse import Action, ArgumentError, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from functools import partial

from resolver.cli.flags import values
from resolver.cli.flags.sections import Section
from resolver.common.limits import MAX_SIZE, SOAK, STEP_TIMEOUT

DATA = ("json", "yaml")
PAGE = (*DATA, "markdown")
EVERY_FORM = (*PAGE, "wide")
ANNOTATIONS = ("github", "sarif")


class Once(Action):
    """For a flag that chooses the input. If the last one won, the others would go unchecked."""

    def __call__(
        self, parser: ArgumentParser, args: Namespace, value: object, flag: str | None = None
    ) -> None:
        if (earlier := getattr(args, self.dest, None)) not in (None, value):
            problem = f"is given twice ({earlier} and {value}); run the command once for each"
            raise ArgumentError(self, problem)
        setattr(args, self.dest, value)


def new_packages(parser: ArgumentParser) -> None:
    about = "add a Subscription, for this run only"
    parser.add_argument("packages", nargs="*", metavar="PKG[@RANGE]", help=about)


def gate(parser: ArgumentParser, outputs: Sequence[str] = EVERY_FORM) -> None:
    """A question about a cluster, on which manifests can be tried."""
    add = partial(Section.CHANGES.of(parser), action="append", default=[], metavar="FILE|DIR|-")
    about = "try manifests on the objects, and fail only on what they make new or worse; repeatable"
    add("--apply", help=about)
    about = "the manifests before the change; what only these have is pruned; repeatable"
    add("--apply-base", help=about)
    cluster(parser, (*outputs, *ANNOTATIONS))
    channel(parser)
    summary(parser)


def cluster(parser: ArgumentParser, outputs: Sequence[str]) -> None:
    """All that a question about a cluster takes."""
    inputs(parser)
    pin(parser)
    about = "force a request; repeatable"
    Section.CHANGES.of(parser)("--force", action="append", default=[], metavar="PKG", help=about)
    image_set(parser)
    judging(parser)
    output(parser, (*outputs, "imageset"))


def inputs(parser: ArgumentParser) -> None:
    """Where the objects and the catalogs come from, and what else is known of the cluster."""
    _one_cluster(parser)
    _view(parser)
    _catalog_sources(parser)
    resolution(parser)
    now(parser)
    reading(parser)


def catalog_inputs(parser: ArgumentParser) -> None:
    """For a command about catalogs, which may be those of a cluster."""
    _one_cluster(parser)
    _namespaces(parser)
    _catalog_sources(parser)
    _openshift_version(parser)
    _global_namespace(parser)
    reading(parser)


def fleet(parser: ArgumentParser) -> None:
    """As ``inputs``, for several clusters."""
    _current_cluster(parser)
    add = partial(Section.OBJECTS.of(parser), action="append", default=[])
    about = "the objects or the snapshot of one cluster; repeatable"
    add("-f", "--filename", metavar="[NAME=]SOURCE", help=about)
    about = "a folder in which each file or folder is a cluster; repeatable"
    add("--fleet", dest="folders", metavar="DIR", help=about)
    about = "read the clusters of these kubeconfig contexts; repeatable"
    add("--context", dest="contexts", metavar="GLOB", help=about)
    _kubeconfig(parser)
    _view(parser)
    _catalog_sources(parser)
    resolution(parser)
    now(parser)
    reading(parser)


def _one_cluster(parser: ArgumentParser) -> None:
    _current_cluster(parser)
    add, about = Section.OBJECTS.of(parser), "Kubernetes objects, or a snapshot; repeatable"
    add("-f", "--filename", action="append", default=[], metavar="FILE|DIR|-", help=about)
    kube_context(parser)


def _current_cluster(parser: ArgumentParser) -> None:
    about = "read the cluster of the current context, with its catalogs"
    Section.OBJECTS.of(parser)("--cluster", action="store_true", help=about)


def kube_context(parser: ArgumentParser) -> None:
    about = "use the cluster of this kubeconfig context"
    Section.OBJECTS.of(parser)("--context", action=Once, metavar="NAME", help=about)
    _kubeconfig(parser)


def _kubeconfig(parser: ArgumentParser) -> None:
    about = "the kubeconfig to use"
    Section.OBJECTS.of(parser)("--kubeconfig", action=Once, metavar="FILE", help=about)


def _view(parser: ArgumentParser) -> None:
    _namespaces(parser)
    about = "an object that is absent does not exist; --cluster implies this"
    Section.OBJECTS.of(parser)("--complete", action="store_true", default=None, help=about)


def _namespaces(parser: ArgumentParser) -> None:
    add, about = Section.OBJECTS.of(parser), "look only at this namespace, and what it can see"
    add("-n", "--namespace", action=Once, metavar="NAMESPACE", help=about)
    add("-A", "--all-namespaces", action="store_true", help="look at every namespace (the default)")


def catalogs(parser: ArgumentParser) -> None:
    add = partial(Section.CATALOGS.of(parser), action="append", default=[])
    about = (
        "a catalog: a file, folder, archive, URL, docker://IMAGE, oci:DIR, oci-archive:TAR, "
        "docker-archive:TAR, grpc://HOST:PORT or -; NAME is that of its CatalogSource or "
        "ClusterCatalog; repeatable"
    )
    add("-c", "--catalog", metavar="[NAME=]SOURCE", help=about)


def _catalog_sources(parser: ArgumentParser) -> None:
    catalogs(parser)
    add = Section.CATALOGS.of(parser)
    about = (
        "get the catalogs that -c does not supply (default: only with --cluster), and the "
        "bundles that a template, migrate or check needs"
    )
    add("--fetch", action=BooleanOptionalAction, help=about)
    about = (
        "bundle directories or a catalog, for the manifests that OLM v1 checks and the bundles "
        "that a template lists; repeatable"
    )
    add("--bundles", action="append", metavar="SOURCE", help=about)


def pin(parser: ArgumentParser) -> None:
    add, about = Section.CHANGES.of(parser), "set a request's range of versions; repeatable"
    add("--pin", action="append", default=[], type=values.pin, metavar="PKG=RANGE", help=about)


def channel(parser: ArgumentParser) -> None:
    add = partial(Section.CHANGES.of(parser), action="append", dest="channels")
    about = "set a request's channel; repeatable"
    add("--channel", type=values.channel, metavar="PKG=NAME", help=about)


def image_set(parser: ArgumentParser) -> None:
    about = "use the catalogs as oc-mirror would leave them with this ImageSetConfiguration"
    Section.CHANGES.of(parser)("--image-set", action=Once, metavar="FILE", help=about)


def plans(parser: ArgumentParser, switches_to: str = "none") -> None:
    least(parser)
    switch_channels(parser, switches_to)


def least(parser: ArgumentParser) -> None:
    about = "end at the nearest state that meets the targets and pins, and move nothing else"
    Section.PLANS.of(parser)("--least", action="store_true", default=None, help=about)


def switch_channels(parser: ArgumentParser, default: str) -> None:
    add = partial(Section.PLANS.of(parser), action="extend", type=values.words)
    about = f"the channels that a request may change to (default: {default})"
    add("--switch-channels", metavar="GLOB,...", help=about)


def pace(parser: ArgumentParser) -> None:
    add = Section.PACE.of(parser)
    about = "how long a finished hop has to stay healthy (default: 30s)"
    add("--soak", type=values.duration, default=SOAK, metavar="DURATION", help=about)
    about = "how long to wait for a hop to finish, or for a hold to end (default: 15m)"
    add(
        "--step-timeout", type=values.duration, default=STEP_TIMEOUT, metavar="DURATION", help=about
    )
    about = "how many independent namespaces may move together (default: 1)"
    add("--parallel", type=values.positive, default=1, metavar="N", help=about)


def judging(parser: ArgumentParser, own_words: values.OwnWords | None = None) -> None:
    add = partial(Section.JUDGING.of(parser), action="extend", default=[])
    own = f"{own_words}, " if own_words else ""
    about = f"also exit with 1 on these {own}codes, severities, or reasons for staying"
    fail_on = partial(values.fail_on_words, own_words=own_words)
    add("--fail-on", type=fail_on, metavar="CODE,...", help=about)
    about = "leave out the problems, warnings and findings with these codes"
    add("--ignore", type=values.ignored, metavar="CODE[:PKG],...", help=about)


def only_packages(parser: ArgumentParser) -> None:
    add = partial(Section.JUDGING.of(parser), action="extend", default=[], type=values.words)
    add("--package", dest="globs", metavar="GLOB,...", help="look only at these packages")


def resolution(parser: ArgumentParser) -> None:
    """The options of the library. Each flag has the name of its option."""
    add = Section.RULES.of(parser)
    add("--policy", action="append", metavar="FILE", help="rules of your own, in YAML; repeatable")
    _openshift_version(parser)
    add("--kube-version", metavar="VERSION", help="rule out bundles that need a later Kubernetes")
    about = "legacy follows the catalog's edges (the default), and semver the order of versions"
    add("--successors", choices=("legacy", "semver"), metavar="RULE", help=about)
    about = "the bundle formats that can be installed (default: all)"
    add("--formats", action="extend", type=values.words, metavar="FORMAT,...", help=about)
    _global_namespace(parser)
    v1_features(parser)


def _openshift_version(parser: ArgumentParser) -> None:
    about = "the version of OpenShift to judge by, and for {version} in -c (default: the cluster's)"
    Section.RULES.of(parser)("--openshift-version", metavar="VERSION", help=about)


def _global_namespace(parser: ArgumentParser) -> None:
    add = partial(Section.RULES.of(parser), action="extend", type=values.words)
    about = "where CatalogSources serve every namespace (default: olm and openshift-marketplace)"
    add("--global-namespace", metavar="NAMESPACE,...", help=about)


def v1_features(parser: ArgumentParser) -> None:
    add = partial(Section.RULES.of(parser), action="extend", type=values.words)
    about = "the feature gates of OLM v1 that are on, such as SingleOwnNamespaceInstallSupport"
    add("--v1-features", metavar="GATE[=false],...", help=about)


def now(parser: ArgumentParser) -> None:
    about = "the present, in RFC 3339: for new conditions, the age of a problem, and support dates"
    Section.RULES.of(parser)("--now", type=values.time, metavar="TIME", help=about)


def reading(parser: ArgumentParser, *, has_jobs: bool = True) -> None:
    add = Section.ACCESS.of(parser)
    about = "give up after this long, such as 90s or 5m (default: never)"
    add("--timeout", type=values.duration, metavar="DURATION", help=about)
    about = "a CA bundle for registries and for catalogs at https URLs"
    add("--ca-file", metavar="FILE", help=about)
    add("--token-file", metavar="FILE", help="a bearer token to send to catalog URLs")
    about = "the limit for one document, such as 2GiB (default: 512MiB)"
    add("--max-size", type=values.size, default=MAX_SIZE, metavar="SIZE", help=about)
    about = "neither read nor write the catalog cache"
    add("--no-cache", dest="cache", action="store_false", help=about)
    if has_jobs:
        about = "how many processes share the work (default: one for each core)"
        add("-j", "--jobs", type=values.positive, metavar="N", help=about)


def output(parser: ArgumentParser, forms: Sequence[str]) -> None:
    about = f"print {', '.join(forms[:-1])} or {forms[-1]} instead of text"
    Section.OUTPUT.of(parser)("-o", "--output", choices=forms, metavar="FORM", help=about)


def summary(parser: ArgumentParser) -> None:
    about = "also append the result to this file as Markdown, for a job summary or a comment"
    Section.OUTPUT.of(parser)("--summary", metavar="FILE", help=about)
