"""From a fleet to its Mirror."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from constraints import Deadline
from resolver.explain.phrases import escape_controls
from resolver.explain.warnings import worded
from resolver.formats.blobs import entry_blob
from resolver.kinds.context import Context
from resolver.kinds.registry import read
from resolver.mirrors.catalog_images import image_of
from resolver.mirrors.configuring import Configuring
from resolver.mirrors.fleet import Site
from resolver.mirrors.reasons import Reasons
from resolver.mirrors.search import MirrorSearch
from resolver.report.blind_spots import blind_spots
from resolver.report.plans import conflicts_of
from resolver.report.warnings import deprecations
from resolver.results import models
from resolver.results import warnings as w
from resolver.timing.phases import timed
from variables.mirroring.pruning import mirrored
from variables.mirroring.smallest import Choice
from variables.model.catalog import Catalog, Package
from variables.sources.platform import misfits


def mirror_result(contexts: Mapping[str, Context], deadline: Deadline) -> models.Mirror:
    """Catalogs of one name are the same in every context."""
    catalogs = {c.name: c for context in contexts.values() for c in context.catalogs.all}
    catalogs = dict(sorted(catalogs.items()))
    with timed("planning", "the clusters"), deadline.share(0.4):
        sites = [Site.planned(name, contexts[name], deadline) for name in sorted(contexts)]

    def pruned(choice: Choice) -> tuple[dict[str, Catalog], tuple[()]]:
        return {name: mirrored(catalog, choice) for name, catalog in catalogs.items()}, ()

    search = MirrorSearch(sites, deadline)
    with timed("minimising", "the mirror"), deadline.share(0.5):
        kept, _ = pruned(search.run(pruned))
    images = {name: image_of(catalog, contexts.values()) for name, catalog in catalogs.items()}
    configuring = Configuring(catalogs, {name: one.image or name for name, one in images.items()})
    ranges = MirrorSearch(sites, deadline, earlier=search)
    with timed("minimising", "the image set"), deadline.share(0.7):
        in_range = ranges.run(configuring.realise)
    conflicts = [conflict for site in sites for conflict in _conflicts(site)]
    warnings: list[w.AnyWarning] = [w.NotSmallest(search.padded)] if search.padded else []
    warnings += (
        w.ImageInDoubt(name, *one)
        for name, one in images.items()
        if kept[name].packages and (one.others or not one.image)
    )
    if faulty := configuring.realise(in_range)[1] if ranges.padded else None:
        warnings.append(w.ImageSetFaulty(sorted(faulty)))
    plans = search.plans or {s.name: [one.plan for one in s.needs or ()] for s in sites}
    packages = [package for catalog in kept.values() for package in catalog.packages.values()]
    warnings += (*_forbidden(packages, sites), *configuring.unbounded(in_range))
    return models.Mirror(
        resolved=not conflicts and all(site.needs is not None for site in sites),
        smallest=not search.padded,
        bundles=list(_bundles(packages, Reasons(plans, search.padded))),
        packages=list(map(_package, packages)),
        image_set=configuring.image_set(in_range),
        conflicts=conflicts,
        warnings=sorted({*worded(warnings), *(text for site in sites for text in _warnings(site))}),
    )


def _forbidden(packages: Sequence[Package], sites: Sequence[Site]) -> Iterator[w.KeepsForbidden]:
    """Those that stand in a cluster are there today, and may stay."""
    needs = [one for site in sites for one in site.needs or ()]
    standing = {entry.bundle.name for one in needs for entry in one.plan.states[-1]}
    policy = next((one.scope.policy for one in needs), None)
    for bundle in (bundle for package in packages for bundle in package.bundles.values()):
        if policy and bundle.name not in standing:
            yield from (w.KeepsForbidden(bundle, rule) for rule in policy.forbidding(bundle)[:1])


def _conflicts(site: Site) -> Iterator[models.ClusterConflict]:
    plans = [one.plan for one in site.needs or ()]
    for conflict in conflicts_of(site.context, plans, site.context.schedule()):
        message = f"In cluster {escape_controls(site.name)}: {conflict.message}"
        yield models.ClusterConflict(**dict(conflict) | {"message": message}, cluster=site.name)


def _warnings(site: Site) -> Iterator[str]:
    failures = [failure for one in site.needs or () for failure in one.plan.end.failures]
    found = list(blind_spots(site.context, read(site.context), failures))
    for one in site.needs or ():
        found += (note for entry in one.plan.end.entries for note in deprecations(one.scope, entry))
    found += _ruled_out(site)
    found += [w.NotPlanned()] if site.needs is None else []
    everywhere = (w.CatalogNote, w.Deprecated)
    yield from worded(one for one in found if isinstance(one, everywhere))
    own = worded(one for one in found if not isinstance(one, everywhere))
    yield from (f"In cluster {escape_controls(site.name)}: {text}" for text in own)


def _ruled_out(site: Site) -> Iterator[w.CannotBeReinstalled]:
    for one in site.needs or ():
        for entry in one.plan.end.entries:
            if fact := next(misfits(entry.bundle, one.scope.platform), None):
                yield w.CannotBeReinstalled(entry.bundle, fact)


def _bundles(packages: Sequence[Package], reasons: Reasons) -> Iterator[models.MirroredBundle]:
    for package in packages:
        for bundle in sorted(package.bundles.values(), key=lambda b: (b.rank, b.name)):
            yield models.MirroredBundle(
                catalog=package.catalog,
                package=package.name,
                bundle=bundle.name,
                version=bundle.version or None,
                image=bundle.image or None,
                message=reasons.of(bundle),
            )


def _package(package: Package) -> models.MirroredPackage:
    def entries(name: str) -> list[dict[str, object]]:
        listed = package.channels[name].entries.values()
        return list(map(entry_blob, sorted(listed, key=lambda e: (e.bundle.rank, e.bundle.name))))

    return models.MirroredPackage(
        catalog=package.catalog,
        name=package.name,
        default_channel=package.default_channel,
        channels=[
            models.MirroredChannel(name=name, entries=entries(name)) for name in package.channels
        ],
    )
