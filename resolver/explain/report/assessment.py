"""One step, worked out for every scope, with the problems of the cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from resolver.common import results
from resolver.common.schedule import Part
from resolver.common.warnings import CodedWarning
from resolver.explain.conflicts.messages import with_remarks
from resolver.explain.fixes.offers import fix_for, safest_first
from resolver.explain.fixes.proposals import Withheld
from resolver.explain.fixes.trials import Trials
from resolver.explain.problems import wording
from resolver.explain.problems.detection import diagnose
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnoses import AnyDiagnosis
from resolver.explain.problems.safeguards import Findings, Safeguards
from resolver.explain.report.warnings import (
    about_step,
    is_policy_unenforced,
    missing_input,
    policy_breaches,
)
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import read
from variables.model.moves import OneStep
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import RegionCache
from variables.solving.rules import Rules
from variables.solving.solution import Solution, solve, who_fails


class Assessment:
    """``resolve``, ``explain``, ``why`` and ``approvals`` each report a part of it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.reading = reading = read(context)
        self.schedule = context.schedule()
        self.warnings: list[CodedWarning] = []
        solved_scopes = self.schedule.answers(
            {s: Part.of(s) for s in reading.scopes}, self._explained
        )
        self.solved_scopes = list(solved_scopes.values())
        """Those of the scopes that were solved and explained in time."""
        solutions = [explained.solution for explained in self.solved_scopes]
        self.failures = [failure for solution in solutions for failure in solution.failures]
        self.trials = Trials(context, solutions, _any_step)
        inputs = DetectorInput(self.trials, self.solved_scopes, reading)
        self.diagnoses = diagnose(inputs)
        self.current_plans = [pair for ns in inputs.namespaces for pair in ns.current_plans.items()]
        self.also_stopped = inputs.also_stopped
        self.findings = findings = Findings(inputs, self.diagnoses)
        self.safeguard = Safeguards(context, lambda: findings).applied_to
        self._fixes: dict[AnyDiagnosis, list[results.Fix]] = {}
        self._withheld: defaultdict[AnyDiagnosis, list[str]] = defaultdict(list)
        self.warnings += [
            *missing_input(context, reading, self.failures),
            *inputs.reader.warnings,
            *(
                warning
                for explained in self.solved_scopes
                for warning in about_step(context, explained, self.trials.hazards)
            ),
        ]

    def _explained(self, scope: Scope) -> ExplainedSolution:
        solution = solve(Rules.of(OneStep(scope)), self.schedule.deadline)
        self.schedule.enter("explaining")
        explained = ExplainedSolution(solution)
        explained.explain()
        if is_policy_unenforced(self.context, scope):
            unaided = solve(Rules.of(OneStep(scope.with_policy(None))), self.schedule.deadline)
            self.warnings += policy_breaches(scope, [scope.installed, unaided.entries])
        return explained

    def problems(self, diagnoses: Iterable[AnyDiagnosis]) -> list[results.Problem]:
        return [self._problem(one) for one in diagnoses]

    def _problem(self, diagnosis: AnyDiagnosis) -> results.Problem:
        fixes = self.fixes(diagnosis)  # this also finds what is withheld
        return results.Problem(
            code=diagnosis.code,
            severity=diagnosis.severity,
            objects=list(dict.fromkeys(map(str, diagnosis.objects))),
            requests=sorted({str(m.ref) for m in diagnosis.members if isinstance(m, Request)}),
            message=with_remarks(wording.message(diagnosis), self._withheld[diagnosis]),
            fixes=fixes,
        )

    def fixes(self, diagnosis: AnyDiagnosis) -> list[results.Fix]:
        """They are proven when they are first asked for."""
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
    return who_fails(Rules.of(OneStep(scope)), context.settings.deadline, region_cache, until)
