"""Operators that run, but cannot be upgraded, or keep the platform from being upgraded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec.structs import replace

from resolver.common import phrases
from resolver.common.codes import Severity
from resolver.common.phrases import placed, title, version_of
from resolver.explain.conflicts.outcomes import why_kept
from resolver.explain.fixes import reinstalls
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector
from resolver.explain.problems.onward import (
    Running,
    Wanted,
    along,
    is_permitted,
    outlook,
    running,
    upgrade_channels,
    upgrading,
)
from resolver.kube.objects.cluster_version import unfinished_upgrade
from resolver.kube.objects.resources import CLUSTER_VERSION
from variables.model.bundles import Bundle, Entry
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Request, has_other_package
from variables.model.scope import Platform

_MOST_CHANNELS = 2
_PREVIEW = re.compile(r"alpha|beta|candidate|preview|nightly|unstable|experimental|\b(dev|rc)\b")


@detector()
def stranded(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for explained in inputs.solved_scopes:
        for member, kept in explained.kept.items():
            if kept.code != "Stranded" or not isinstance(member, Request) or not member.installed:
                continue
            if not (member.ref.namespace and has_other_package(member)):  # that is package-changed
                lines = [
                    f"{title(member.installed.bundle)} is stranded: {placed(member.ref)} will "
                    "never upgrade it.",
                    why_kept(explained.moves, member, member.installed, kept),
                ]
                remedies = _ways_on(inputs, member)
                yield Diagnosis(
                    "stranded", lines, [member], (), remedies, "warning", Stops.OPERATOR
                )


@detector()
def platform_blockers(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM judges by its own release, which is the new one early in an upgrade of OpenShift."""
    is_given = inputs.context.settings.platform.openshift
    heading = None if is_given else unfinished_upgrade(inputs.inventory.all(CLUSTER_VERSION))
    for one in running(inputs):
        own = one.explained.scope.platform
        if not own.openshift:
            continue
        openshift = heading or own.openshift
        platform = replace(own, openshift=openshift)
        if limit := blocking_limit(one.entry.bundle, platform):
            version = f"{'is being upgraded to' if heading else 'has'} {openshift.text}"
            wanted = Wanted(partial(_lets_upgrade, platform), "unblocks OpenShift")
            way_out, remedies = outlook(inputs, one, platform, wanted)
            text = f"{one.runs_it}; its maxOpenShiftVersion is {limit.text}"
            lines = [
                f"{title(one.entry.bundle)} blocks the next minor upgrade of OpenShift.",
                f"{text}, which is invalid, because {limit.flaw}; that blocks every minor upgrade"
                if limit.flaw
                else f"{text}, and the cluster {version}",
                way_out,
            ]
            yield Diagnosis(
                "blocks-platform", lines, one.members, one.refs, remedies, "warning", Stops.OPERATOR
            )


def _lets_upgrade(platform: Platform, bundle: Bundle) -> bool:
    return not blocking_limit(bundle, platform)


@detector()
def ended_channels(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """A channel that only a preview is ahead of may well go on, so that is a mere notice."""
    for one in running(inputs):
        request, bundle = one.member, one.entry.bundle
        if not isinstance(request, Request) or request in one.explained.solution.failed:
            continue
        if not (ahead := _beyond_its_channel(one, request)):
            continue
        own = request.candidates.channels
        is_preview = any(map(_PREVIEW.search, own))
        mature = [e for e in ahead if is_preview or not _PREVIEW.search(e.channel)]
        names = {entry.channel for entry in mature or ahead}
        ways = upgrade_channels(one.explained.moves, request)
        ways = [way for way in ways if way.is_own_catalog and way.name in names]
        pool = [e for e in mature or ahead if not ways or e.channel == ways[0].name]
        best = max(pool, key=lambda entry: entry.bundle.rank)
        lines = [
            f"{title(bundle)} is the last of {phrases.channels(own)}, but channel {best.channel} "
            f"goes on to {version_of(best.bundle)}.",
            f"{placed(request.ref)} gets no upgrade until its channel has one, or is changed",
            "" if ways else f"no edge leads from {version_of(bundle)} into another channel",
        ]
        remedies = islice(along(inputs, request, ways if mature else ()), _MOST_CHANNELS)
        severity: Severity = "warning" if mature else "notice"
        yield Diagnosis("channel-behind", lines, [request], (), remedies, severity, Stops.OPERATOR)


def _beyond_its_channel(one: Running, request: Request) -> list[Entry]:
    """If the request has the last bundle of its channels: the higher ones that others have."""
    bundle, own = one.entry.bundle, request.candidates.channels
    kept = one.explained.kept.get(request)
    if not own or not kept or kept.code == "DowngradeRefused" or bundle.package != request.package:
        return []
    higher = [
        entry
        for package in request.packages()
        for channel in package.channels.values()
        if channel.name in own or ("olm.channel", channel.name) not in package.deprecations
        for entry in channel.entries.values()
        if request.compare(entry.bundle, bundle) > 0
    ]
    if any(entry.channel in own for entry in higher):
        return []
    scope = one.explained.scope
    usable = (e for e in higher if not e.bundle.defect and is_permitted(scope, e))
    return [entry for entry in usable if request.in_range(entry.bundle)]


def _ways_on(inputs: DetectorInput, request: Request) -> Iterator[Proposal]:
    context, channels = inputs.context, upgrade_channels(inputs.rules_of(request).moves, request)
    yield from islice(along(inputs, request, channels), _MOST_CHANNELS)
    leaps = list(reinstalls.reinstall(context, request)) or reinstalls.leap(context, request)
    yield from (proposal for proposal, _ in upgrading(inputs, request, leaps))
