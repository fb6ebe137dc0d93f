"""``check --add``: what new bundles change in a catalog, and who can reach them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.checks import placing
from resolver.checks.acceptance import Baseline
from resolver.checks.catalog import Checkup
from resolver.explain import phrases
from resolver.formats.new_bundles import NewBundle
from resolver.formats.release_configs import Placement
from resolver.formats.targets import Target
from resolver.results.models import Addition, Finding, Report
from resolver.timing.schedule import Schedule
from variables.model.bundles import Bundle
from variables.model.catalog import Catalog, Channel, Package
from variables.model.upgrade_graph import DeclaredEdges


def check_with(
    checkup: Checkup, bundles: Sequence[NewBundle], target: Target, schedule: Schedule
) -> tuple[Report, Catalog]:
    """The findings that the bundles bring, and the catalog with them."""
    before = after = checkup.catalog
    warnings, notices, added = list[str](), list[str](), []
    for new in bundles:
        placements = new.placements(target)
        notices += _novelties(new, placements, target, after)
        if placements:
            before = placing.without(before, new.bundle)
            after = placing.with_bundle(after, new, placements)
            added.append(new.bundle)
            warnings += [*new.warnings, *_doubts(new, placements, after)]
    report = checkup._replace(catalog=after, against=checkup.against or checkup.catalog).report(
        schedule
    )
    known = Baseline(checkup._replace(catalog=before).report(schedule).findings)
    report = Report(
        findings=[f for f in report.findings if not known.accepts(f) and not _echoes(f, after)],
        additions=[one for bundle in added for one in _additions(after, bundle)],
        warnings=list(dict.fromkeys([*report.warnings, *warnings])),
        notices=notices,
        unfinished=schedule.unfinished,
    )
    return report, after


def _echoes(finding: Finding, catalog: Catalog) -> bool:
    """That a broken channel strands everyone goes without saying."""
    package = catalog.packages.get(finding.package)
    channel = package.channels.get(finding.channel or "") if package else None
    return finding.code == "stranded" and bool(channel and channel.defect)


def _novelties(
    new: NewBundle, placements: Sequence[Placement], target: Target, catalog: Catalog
) -> Iterator[str]:
    """A slip in a name makes a new package or channel, which no rule forbids."""
    name, package = new.bundle.name, catalog.packages.get(new.bundle.package)
    channels = {key for one in placements if not one.archetypes for key in one.channels}
    if not placements:
        where = f"OpenShift {target.openshift}" if target.openshift else target.file
        yield f"{name} was not added: it is not meant for {where}."
    elif package is None:
        yield f"{name} begins the new package {new.bundle.package}."
    elif name in package.bundles:
        yield f"The catalog has {name} already, and it was tried in its place."
    elif fresh := sorted(channels - package.channels.keys()):
        yield f"{name} begins the new {phrases.channels(fresh)}."


def _doubts(new: NewBundle, placements: Sequence[Placement], catalog: Catalog) -> Iterator[str]:
    """``catalog`` has the bundle."""
    default, channels = new.rendered.default, catalog.packages[new.bundle.package].channels
    if default and default not in channels and not new.rendered.configured:
        yield f"{new.bundle.name} names the default channel {default}, which does not exist."
    first: dict[str, Placement] = {}
    for one in placements:
        for channel in one.channels:
            if first.setdefault(channel, one).edges != one.edges:
                yield (
                    f"{one.place}: these edges in channel {channel} were not tried, only those "
                    f"for {first[channel].template}; to try them, check {one.template} itself."
                )


def _additions(catalog: Catalog, bundle: Bundle) -> Iterator[Addition]:
    package = catalog.packages[bundle.package]
    for channel in package.channels.values():
        if bundle.name in channel.entries:
            yield _addition(package, channel, package.bundles[bundle.name])


def _addition(package: Package, channel: Channel, new: Bundle) -> Addition:
    graph, entry = DeclaredEdges(channel.chain), channel.entries[new.name]
    ways = list(graph.leading_to(entry).values()) if entry in channel.chain else []
    others = sorted((b for b in package.bundles.values() if b is not new), key=lambda b: b.rank)
    reach = [bundle for bundle in others if graph.leads_to_any(bundle, ways)]
    direct = [bundle for bundle in reach if graph.leads_to_any(bundle, [entry])]
    lower = (b for b in others if b.name in channel.entries and b.rank < new.rank)
    cut_off = [bundle for bundle in lower if bundle not in reach]

    def listed(bundles: Sequence[Bundle]) -> str:
        return phrases.versions(phrases.spans_of(bundles, others))

    role = "is the head of" if channel.head == new.name else "joins"
    text = f"{new.name} {role} channel {channel.name}. "
    if channel.defect:
        text += "Nobody can reach it, because the channel is broken"
    elif not ways:
        text += "Nobody can reach it, because it is skipped or off the replaces chain"
    elif not reach:
        text += "Only new installs get it: no edge leads to it"
    else:
        text += f"It is one step from {listed(direct)}"
        if further := [bundle for bundle in reach if bundle not in direct]:
            text += f", and several from {listed(further)}"
        text += f"; no way leads to it from {listed(cut_off)}" if cut_off else ""
    return Addition(
        package=package.name,
        channel=channel.name,
        bundle=new.name,
        head=channel.head == new.name,
        reached_from=[bundle.name for bundle in reach],
        not_reached_from=[bundle.name for bundle in cut_off],
        message=phrases.escape_controls(f"{text}."),
    )
