"""The assessment of a cluster: one step and all problems. A focus narrows it to some packages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, partial

from resolver.common import results
from resolver.common.codes import FROM_READING
from resolver.common.phrases import did_you_mean, near_misses
from resolver.common.schedule import Part
from resolver.common.warnings import CodedWarning
from resolver.explain.conflicts.messages import with_remarks
from resolver.explain.fixes.proposals import Withheld, fix_for, safest_first
from resolver.explain.fixes.trials import Trials
from resolver.explain.problems.detection import diagnose
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, Stops
from resolver.explain.problems.safeguards import safeguarded
from resolver.explain.report.hops import managed
from resolver.explain.report.warnings import (
    about_step,
    is_policy_unenforced,
    missing_input,
    policy_breaches,
)
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import read
from resolver.kube.objects import listings
from resolver.kube.objects.subscriptions import CURRENT_CSV, INSTALLED_CSV, PACKAGE, SUBSCRIPTION
from variables.model.bundles import Entry
from variables.model.moves import OneStep
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import Failure, RegionCache
from variables.solving.rules import Rules
from variables.solving.solution import Solution, solve, who_fails


class Assessment:
    """``resolve``, ``explain``, ``why`` and ``approvals`` each report a part of it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.reading = reading = read(context)
        self.schedule = context.schedule()
        self._breaches: list[CodedWarning] = []
        parts = {scope: Part.of(scope) for scope in reading.scopes}
        self.solved_scopes = list(self.schedule.answers(parts, self._explained).values())
        """The scopes that were solved and explained in time."""
        solutions = [explained.solution for explained in self.solved_scopes]
        self.failures = [failure for solution in solutions for failure in solution.failures]
        self.trials = Trials(context, solutions, _any_step)
        self.inputs = inputs = DetectorInput(self.trials, self.solved_scopes, reading)
        self.diagnoses = diagnose(inputs)
        self.safeguard = partial(safeguarded, context, lambda: inputs)
        self._fixes: dict[Diagnosis, list[results.Fix]] = {}
        self._withheld: defaultdict[Diagnosis, list[str]] = defaultdict(list)

    @cached_property
    def warnings(self) -> list[CodedWarning]:
        context, found = self.context, [*self._breaches, *self.inputs.reader.warnings]
        found += missing_input(context, self.reading, self.failures)
        for explained in self.solved_scopes:
            found += about_step(self.trials, explained)
        to_pin = {ref for one in found if one.code == "data-loss" for ref in one.objects}
        return [*found, *managed(context, to_pin)] if to_pin else found

    def _explained(self, scope: Scope) -> ExplainedSolution:
        solution = solve(Rules.of(OneStep(scope)), self.schedule.deadline)
        self.schedule.enter("explaining")
        explained = ExplainedSolution(solution)
        explained.explain()
        if is_policy_unenforced(self.context, scope):
            unaided = solve(Rules.of(OneStep(scope.with_policy(None))), self.schedule.deadline)
            self._breaches += policy_breaches(scope, [scope.installed, unaided.entries])
        return explained

    def problems(self, diagnoses: Iterable[Diagnosis]) -> list[results.Problem]:
        return [self._problem(one) for one in diagnoses]

    def _problem(self, diagnosis: Diagnosis) -> results.Problem:
        fixes = self.fixes(diagnosis)  # this also finds what is withheld
        return results.Problem(
            code=diagnosis.code,
            severity=diagnosis.severity,
            objects=list(dict.fromkeys(map(str, diagnosis.objects))),
            requests=sorted({str(m.ref) for m in diagnosis.members if isinstance(m, Request)}),
            message=with_remarks(diagnosis.message, self._withheld[diagnosis]),
            fixes=fixes,
        )

    def fixes(self, diagnosis: Diagnosis) -> list[results.Fix]:
        """The fixes of a diagnosis, which are proven when they are first asked for."""
        if diagnosis not in self._fixes:
            fixes = self._fixes[diagnosis] = []
            namespace = diagnosis.members[0].ref.namespace if diagnosis.members else ""
            with self.schedule.extra(Part.within(namespace)):
                for proposal in diagnosis.remedies:
                    safe = self.safeguard(proposal, diagnosis.members)
                    if isinstance(safe, Withheld):
                        self._withheld[diagnosis].append(safe.why)
                    else:
                        fixes.append(fix_for(safe, self.context))
        return safest_first(self._fixes[diagnosis], self.context)


def _any_step(
    context: Context, scope: Scope, region_cache: RegionCache | None, until: Collection[Ref]
) -> Solution:
    rules = region_cache.rules_for(scope) if region_cache else Rules.of(OneStep(scope))
    return who_fails(rules, context.settings.deadline, region_cache, until)


def names_of(member: Member) -> set[str]:
    """The names by which a user may ask for a member: its package, itself, or its CSV."""
    installed = member.installed
    bundles = [installed.bundle.name, *(ref.name for ref in installed.objects)] if installed else []
    return {member.package, member.ref.name, *bundles}


def package_of_bundle(context: Context, name: str) -> str:
    """The package of a CSV that is gone, or still to come. Any other name is returned as it is."""
    if any(name in catalog.packages for catalog in context.catalogs.all):
        return name
    for obj in context.inventory.all(SUBSCRIPTION):
        if name in (INSTALLED_CSV.or_default(obj.data), CURRENT_CSV.or_default(obj.data)):
            return PACKAGE.or_default(obj.data)
    listed = listings.in_any_package(context.catalogs.all, name)
    return listed.bundle.package if listed else name


class Focus:
    """The named packages in each scope that has them, with all that they depend on."""

    def __init__(self, assessment: Assessment, names: Collection[str]) -> None:
        self.packages = {explained: set[str]() for explained in assessment.solved_scopes}
        """The named packages of each scope, without their dependencies."""
        self._by_scope = {one.scope: packages for one, packages in self.packages.items()}
        self._also_stopped = assessment.inputs.also_stopped
        unknown = [name for name in names if not self._find(assessment.context, name)]
        self.unknown = [_unknown(assessment, name) for name in unknown]
        """A sentence for each name that stands for nothing in any scope."""
        self.entries: set[tuple[ExplainedSolution, Entry]] = set()
        self._members: set[Member] = set()
        for explained, packages in self.packages.items():
            self._members.update(m for m in explained.scope.members if m.package in packages)
            for entry in _with_dependencies(explained, packages):
                self.entries.add((explained, entry))
                self._members.update(explained.members.get(entry, ()))
        self._names = {*names, *(entry.bundle.package for _, entry in self.entries)}
        self.refs: set[Ref] = {member.ref for member in self._members}
        self.refs.update(ref for m in self._members if m.installed for ref in m.installed.objects)
        plans = (pair for one in assessment.inputs.namespaces for pair in one.current_plans.items())
        self._plans = {plan.obj.ref for request, plan in plans if request in self._members}

    def has_failure(self, failure: Failure) -> bool:
        """A package that is only a dependency has the conflicts that its bundles are part of."""
        if not self._members.isdisjoint(failure.members):
            return True
        ruled = (id for one, rule in failure.cause.rules for id in (one.id, *rule.mentions()))
        packages = {id.bundle.package for id in ruled if isinstance(id, Entry)}
        return not packages.isdisjoint(self._by_scope.get(failure.rules.scope, ()))

    def has_diagnosis(self, diagnosis: Diagnosis) -> bool:
        concerned = [*diagnosis.members, *self._also_stopped.get(diagnosis, ())]
        if not self._members.isdisjoint(concerned):
            return True
        return not self._served.isdisjoint(diagnosis.members) and diagnosis.stops > Stops.OPERATOR

    @cached_property
    def _served(self) -> set[Member]:
        return {m for explained, entry in self.entries for m in explained.served_by(entry)}

    def has_warning(self, warning: CodedWarning) -> bool:
        """A warning about what was not seen concerns every package."""
        if warning.code in (*FROM_READING, "catalog-not-supplied", "no-namespace"):
            return True
        if warning.objects:
            return any(ref in self.refs or ref in self._plans for ref in warning.objects)
        return warning.package in self._names if warning.package else warning.code != "catalog-note"

    def _find(self, context: Context, name: str) -> bool:
        """Add the packages that a name stands for. It names a package, or else a request or CSV."""
        is_package = any(name in _packages_in(explained) for explained in self.packages)
        called = name if is_package else package_of_bundle(context, name)
        members = ((one, one.scope.members) for one in self.packages)
        named = {one: {m.package for m in some if name in names_of(m)} for one, some in members}
        is_member = any(named.values())
        for explained, packages in self.packages.items():
            if is_member and not is_package:
                packages |= named[explained]
            elif called in _packages_in(explained):
                packages.add(called)
        return is_member or any(called in some for some in self.packages.values())


def _unknown(assessment: Assessment, name: str) -> str:
    known = {package for one in assessment.solved_scopes for package in _packages_in(one)}
    hint = did_you_mean(near_misses(name, known))
    return f"nothing requests, needs or has installed {name}{hint}"


def _packages_in(explained: ExplainedSolution) -> set[str]:
    members = (member.package for member in explained.scope.members)
    return {*members, *(entry.bundle.package for entry in explained.entries)}


def _with_dependencies(explained: ExplainedSolution, packages: Collection[str]) -> list[Entry]:
    found = [entry for entry in explained.operators if entry.bundle.package in packages]
    members = ((entry, explained.members.get(entry, ())) for entry in explained.operators)
    found += (entry for entry, own in members if any(m.package in packages for m in own))
    for entry in found:
        needed = (e for e, needs in explained.needs.items() if any(n.owner is entry for n in needs))
        found += [other for other in needed if other not in found]
    return found
