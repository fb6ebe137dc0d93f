"""Operators that run, but that their vendor or the policy no longer stands behind."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice

from resolver.common.codes import ProblemCode
from resolver.common.errors import FieldError
from resolver.common.phrases import count, join_names, minors, needs, quoted, title, version_of
from resolver.common.warnings import warning
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector
from resolver.explain.problems.onward import Running, Wanted, outlook, running
from resolver.kube.objects.csvs import PACKAGE_SERVER
from resolver.kube.objects.listings import identified
from variables.model.bundles import Bundle
from variables.model.lifecycles import Support, dotted
from variables.model.policy import Policy
from variables.model.scope import origins_of, support_of
from variables.sources.platform import minor_name

NOTICE_PERIOD = timedelta(days=90)


@detector()
def support(inputs: DetectorInput) -> Iterator[Diagnosis]:
    today = inputs.context.settings.today
    for one in running(inputs):
        scope, bundle = one.explained.scope, one.bundle
        for package in origins_of(scope, one.member, bundle):
            for defect in package.lifecycle.defects[:1]:
                text = f"Catalog {package.catalog} has incomplete data on {package.name}: {defect}."
                inputs.reader.warnings.append(warning("catalog-note", text, package=package.name))
        if declared := support_of(scope, one.member, bundle):
            yield from _ending(inputs, one, declared, today)
            yield from _on_this_openshift(inputs, one, declared)


def _ending(
    inputs: DetectorInput, one: Running, declared: Support, today: date
) -> Iterator[Diagnosis]:
    if not (ends := declared.ends) or ends - today > NOTICE_PERIOD:
        return

    def lasts(bundle: Bundle) -> bool:
        other = support_of(one.explained.scope, one.member, bundle)
        return bool(other and other.ends and other.ends - today > NOTICE_PERIOD)

    name, wanted = title(one.bundle), Wanted(lasts, "is known to be supported for longer")
    last = f"the last phase of {dotted(declared.minor)} is {declared.phases[-1].name or 'unnamed'}"
    if declared.has_ended_by(today):
        lines = [f"{name} is out of support, which ended on {ends}.", f"{one.runs_it}; {last}"]
        yield _told(inputs, "out-of-support", one, lines, wanted)
    else:
        days = (ends - today).days
        when = f"in {count(days, 'day')}" if days else "today"
        lines = [f"Support for {name} ends {when}, on {ends}.", f"{one.runs_it}; {last}"]
        yield _told(inputs, "support-ending", one, lines, wanted)


def _on_this_openshift(
    inputs: DetectorInput, one: Running, declared: Support
) -> Iterator[Diagnosis]:
    scope = one.explained.scope
    if not (openshift := scope.platform.openshift) or not declared.rules_out(openshift.version):
        return

    def runs_here(bundle: Bundle) -> bool:
        other = support_of(scope, one.member, bundle)
        return bool(other and other.openshift and not other.rules_out(openshift.version))

    here = minor_name(openshift)
    lines = [
        f"{title(one.bundle)} is not supported on OpenShift {here}.",
        f"{one.runs_it}; its catalog declares it for {minors(declared.openshift)}",
    ]
    wanted = Wanted(runs_here, f"is declared for {here}")
    yield _told(inputs, "unsupported-platform", one, lines, wanted)


@detector()
def forbidden(inputs: DetectorInput) -> Iterator[Diagnosis]:
    if not (policy := inputs.context.settings.policy):
        return

    def would_do(bundle: Bundle) -> bool:
        targets = policy.targets(bundle.package)
        return not policy.forbidding(bundle) and all(one.contains(bundle) for one in targets)

    for one in running(inputs):
        if not one.explained.scope.policy or one.bundle.name == PACKAGE_SERVER:
            continue
        name, bundle = title(one.bundle), _as_listed(one, one.bundle)
        own, company = [*_of_its_version(policy, bundle)], [*_of_its_company(policy, one)]
        if own or company:
            first, *others = own + company
            lines = [f"{name} {first}.", one.runs_it, *(f"it also {text}" for text in others)]
            wanted = Wanted(would_do, "meets the policy", names_lower=True) if own else None
            yield _told(inputs, "forbidden", one, lines, wanted)
        for old in () if own else _outgoing(inputs, one):
            for text in islice(_of_its_version(policy, _as_listed(one, old)), 1):
                still = f"it may still run, until {version_of(one.bundle)} has taken over"
                yield _told(inputs, "forbidden", one, [f"{title(old)} {text}.", still], None)


def _outgoing(inputs: DetectorInput, one: Running) -> Iterator[Bundle]:
    """The CSVs that an unfinished upgrade has yet to replace."""
    state = inputs.namespace(one.member.ref.namespace)
    if state and (outgoing := state.csvs.outgoing(one.entry.bundle.name)):
        retired = list(state.csvs.retired())
        for csv in (csv for csv in outgoing if csv not in retired):
            bundle = Bundle(csv.ref.name, one.bundle.package)
            with suppress(FieldError):
                bundle = state.csvs.bundle(csv.ref.name, one.bundle.package)
            yield identified(inputs.context.catalogs.all, bundle)


def _as_listed(one: Running, bundle: Bundle) -> Bundle:
    """Rules are written for a catalog's bundles, which tell more than a CSV does."""
    packages = origins_of(one.explained.scope, one.member, bundle)
    return next((p.bundles[bundle.name] for p in packages if bundle.name in p.bundles), bundle)


def _of_its_version(policy: Policy, bundle: Bundle) -> Iterator[str]:
    if not (bundle.package and bundle.version):
        return
    for rule in policy.forbidding(bundle):
        yield f"is forbidden by policy{quoted(rule.because, 400)}"
    for target in policy.targets(bundle.package):
        if target.lies_ahead_of(bundle):
            yield f"is below its target {target.range}{quoted(target.because, 400)}"


def _of_its_company(policy: Policy, one: Running) -> Iterator[str]:
    package, installed = one.bundle.package, one.explained.scope.installed
    for rule in policy.exclusions(package):
        if rivals := {e.bundle.package for e in installed} & {*rule.packages} - {package}:
            yield f"runs beside {join_names(sorted(rivals))}, against policy{quoted(rule.because)}"
    for required in policy.requirements(package):
        if not any(required.matches(entry.bundle) for entry in installed):
            yield f"lacks {needs(required)}"


def _told(
    inputs: DetectorInput, code: ProblemCode, one: Running, lines: list[str], wanted: Wanted | None
) -> Diagnosis:
    platform = one.explained.scope.platform
    way_out, remedies = outlook(inputs, one, platform, wanted) if wanted else ("", ())
    return Diagnosis(
        code, [*lines, way_out], one.members, one.refs, remedies, "warning", Stops.OPERATOR
    )
