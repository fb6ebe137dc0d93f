"""What the commands share: from their arguments to a Cluster, and from a result to a status."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, cast

from constraints import Timeout
from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.loading import ClusterOptions, load_cluster
from resolver.api.inputs.sources import CatalogSources, ReadingOptions, split_package
from resolver.common.errors import InputError
from resolver.common.options import Options, Settings, reusable
from resolver.common.progress import progress_bar
from resolver.common.results import Judgement
from resolver.kube.client.connection import Connection
from resolver.render.output import print_result

J = TypeVar("J", bound=Judgement)


def options(args: Namespace) -> Options:
    """The options that flags of the same names set. A bad one is refused before any reading."""
    given = {name: getattr(args, name, None) for name in Options.__optional_keys__}
    if paths := getattr(args, "policy", None):
        from resolver.api.inputs.policies import load_policy

        given["rules"] = [rule for path in paths for rule in load_policy(path)]
    chosen = reusable(cast(Options, given))
    Settings(chosen)
    return chosen


def reading(args: Namespace) -> ReadingOptions:
    given = {name: getattr(args, name, None) for name in ReadingOptions.__optional_keys__}
    given["jobs"] = jobs(args) if "jobs" in args else None
    return cast(ReadingOptions, {name: value for name, value in given.items() if value is not None})


def jobs(args: Namespace) -> int:
    """By default, one for each core that the process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return args.jobs or cores or 1


def cluster_options(args: Namespace) -> ClusterOptions:
    return cast(ClusterOptions, {**options(args), **reading(args)})


def has_objects(args: Namespace) -> bool:
    return bool(args.filename or args.cluster or args.context or args.kubeconfig)


def read_cluster(args: Namespace, catalogs: CatalogSources | None = None) -> Cluster:
    """As it is. ``catalogs`` take the place of those of ``-c``."""
    with progress_bar("Reading"):
        return load_cluster(
            *args.filename,
            catalogs=args.catalog if catalogs is None else catalogs,
            context=args.context,
            kubeconfig=args.kubeconfig,
            live=bool(args.cluster or args.context or (args.kubeconfig and not args.filename)),
            namespace=None if args.all_namespaces else args.namespace,
            **cluster_options(args),
        )


def cluster_to_judge(
    args: Namespace, add: Callable[[Cluster, str, str], Cluster] | None = None
) -> Cluster:
    """With the changes that the flags ask for. ``add`` gives it each of the PKG[@RANGE]."""
    packages = list(map(split_package, args.packages if add else ()))
    manifests = getattr(args, "apply", ())
    if not manifests and getattr(args, "apply_base", None):
        raise InputError("--apply-base needs --apply, with the manifests after the change")
    if not manifests and args.output in ("github", "sarif"):
        raise InputError(f"-o {args.output} points at manifests, so it needs --apply")
    if not (packages or manifests or has_objects(args)):
        ways = "a package, -f FILE or --cluster" if add else "-f FILE or --cluster"
        raise InputError(f"nothing to resolve: give {ways}")
    cluster = read_cluster(args)
    with progress_bar("Reading"):
        cluster = cluster.apply(manifests, args.apply_base) if manifests else cluster
        for package, versions in packages:
            cluster = add(cluster, package, versions) if add else cluster
    return overridden(args, cluster)


def overridden(args: Namespace, cluster: Cluster) -> Cluster:
    if image_set := getattr(args, "image_set", None):
        cluster = cluster.mirrored(image_set)
    for package, versions in args.pin:
        cluster = cluster.pin(package, versions)
    for package in args.force:
        cluster = cluster.force(package)
    for package, channel in getattr(args, "channels", None) or ():
        cluster = cluster.with_channel(package, channel)
    return cluster


def shown(
    args: Namespace,
    label: str,
    work: Callable[[], J],
    *,
    overview: bool = True,
    upgrade_flags: Sequence[str] = (),
) -> J:
    """Do the work and print its result, or as much of it as there was time for."""
    flags = Connection(getattr(args, "kubeconfig", None), getattr(args, "context", None)).flags
    show = partial(
        print_result,
        output=args.output or "text",
        overview=overview,
        kubectl=flags,
        upgrade_flags=upgrade_flags,
    )
    try:
        with progress_bar(label):
            result = work()
    except Timeout as error:
        if error.result is not None:
            show(error.result)
        raise
    show(result)
    return result


def status(args: Namespace, result: Judgement, *always: str) -> int:
    """``always`` is what the command fails on without any ``--fail-on``."""
    return int(result.fails(*always, *args.fail_on))
