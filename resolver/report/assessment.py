"""One step, worked out for every scope, with the problems of the cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from resolver.explain.messages import with_remarks
from resolver.fixes.offers import fix_for, safest_first
from resolver.fixes.proposals import Withheld
from resolver.fixes.trials import Trials
from resolver.kinds.context import Context
from resolver.kinds.registry import read
from resolver.problems import wording
from resolver.problems.detection import diagnose
from resolver.problems.diagnoses import AnyDiagnosis
from resolver.problems.safeguards import Findings, Safeguards
from resolver.problems.survey import Survey
from resolver.report.blind_spots import blind_spots
from resolver.report.unenforced import in_next_step
from resolver.report.warnings import about_step
from resolver.results import models
from resolver.results.warnings import AnyWarning
from resolver.timing.schedule import Part
from variables.model.moves import OneStep
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.solving.failures import Precedents
from variables.solving.rules import Rules
from variables.solving.solution import Solution, solve, who_fails
from variables.solving.standing import Standing


class Assessment:
    """``resolve``, ``explain``, ``why`` and ``approvals`` each report a part of it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.reading = reading = read(context)
        self.schedule = context.schedule()
        self.warnings: list[AnyWarning] = []
        standings = self.schedule.answers({s: Part.of(s) for s in reading.scopes}, self._standing)
        self.standings = list(standings.values())
        """Those of the scopes that were solved and explained in time."""
        solutions = [standing.solution for standing in self.standings]
        self.failures = [failure for solution in solutions for failure in solution.failures]
        self.trials = Trials(context, solutions, _any_step)
        survey = Survey(self.trials, self.standings, reading)
        self.diagnoses = diagnose(survey)
        self.current_plans = [pair for site in survey.sites for pair in site.current_plans.items()]
        self.also_stopped = survey.also_stopped
        self.findings = findings = Findings(survey, self.diagnoses)
        self.safeguard = Safeguards(context, lambda: findings).applied_to
        self._fixes: dict[AnyDiagnosis, list[models.Fix]] = {}
        self._withheld: defaultdict[AnyDiagnosis, list[str]] = defaultdict(list)
        self.warnings += [
            *blind_spots(context, reading, self.failures),
            *survey.reader.warnings,
            *(warning for standing in self.standings for warning in about_step(context, standing)),
        ]

    def _standing(self, scope: Scope) -> Standing:
        solution = solve(Rules.of(OneStep(scope)), self.schedule.deadline)
        self.schedule.enter("explaining")
        standing = Standing(solution)
        standing.explain()
        self.warnings += in_next_step(self.context, scope)
        return standing

    def problems(self, diagnoses: Iterable[AnyDiagnosis]) -> list[models.Problem]:
        return [self._problem(one) for one in diagnoses]

    def _problem(self, diagnosis: AnyDiagnosis) -> models.Problem:
        fixes = self.fixes(diagnosis)  # this also finds what is withheld
        return models.Problem(
            code=diagnosis.code,
            severity=diagnosis.severity,
            objects=list(dict.fromkeys(map(str, diagnosis.objects))),
            requests=sorted({str(m.ref) for m in diagnosis.members if isinstance(m, Request)}),
            message=with_remarks(wording.message(diagnosis), self._withheld[diagnosis]),
            fixes=fixes,
        )

    def fixes(self, diagnosis: AnyDiagnosis) -> list[models.Fix]:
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
    context: Context, scope: Scope, precedents: Precedents | None, until: Collection[Ref]
) -> Solution:
    return who_fails(Rules.of(OneStep(scope)), context.settings.deadline, precedents, until)
