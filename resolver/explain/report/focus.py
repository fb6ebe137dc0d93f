"""The part of an assessment that concerns some packages."""

from __future__ import annotations

from collections.abc import Collection

from resolver.common.codes import FROM_READING
from resolver.common.phrases import did_you_mean, near_misses
from resolver.common.warnings import CodedWarning
from resolver.explain.problems.diagnoses import Diagnosis
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.objects import listings
from resolver.kube.objects.subscriptions import CURRENT_CSV, INSTALLED_CSV, PACKAGE, SUBSCRIPTION
from variables.model.bundles import Entry
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import Failure


def names_of(member: Member) -> set[str]:
    """What a user may call it: by its package, its own name, or the name of its CSV."""
    installed = member.installed
    bundles = [installed.bundle.name, *(ref.name for ref in installed.objects)] if installed else []
    return {member.package, member.ref.name, *bundles}


def package_of_bundle(context: Context, name: str) -> str:
    """For a CSV that is gone, or still to come. Any other name is returned as it is."""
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
        self.packages: dict[ExplainedSolution, set[str]] = {
            s: set() for s in assessment.solved_scopes
        }
        """Only the named ones."""
        self._also_stopped = assessment.also_stopped
        self.unknown = [
            _unknown(assessment, name) for name in names if not self._find(assessment.context, name)
        ]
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
        self._plans = {plan.obj.ref for r, plan in assessment.current_plans if r in self._members}

    def has_failure(self, failure: Failure) -> bool:
        """A package that is only a dependency has the conflicts that its bundles are part of."""
        if not self._members.isdisjoint(failure.members):
            return True
        ruled = (
            id for variable, rule in failure.cause.rules for id in (variable.id, *rule.mentions())
        )
        packages = {id.bundle.package for id in ruled if isinstance(id, Entry)}
        scope = failure.rules.scope
        return any(s.scope is scope and packages & named for s, named in self.packages.items())

    def has_diagnosis(self, diagnosis: Diagnosis) -> bool:
        if not self._members.isdisjoint(
            [*diagnosis.members, *self._also_stopped.get(diagnosis, ())]
        ):
            return True
        served = (m for explained, entry in self.entries for m in explained.served_by(entry))
        return not set(served).isdisjoint(diagnosis.members) and diagnosis.stops_moves

    def has_warning(self, warning: CodedWarning) -> bool:
        """A warning about what was not seen concerns every package."""
        if warning.code in (*FROM_READING, "catalog-not-supplied", "no-namespace"):
            return True
        if warning.objects:
            return any(ref in self.refs or ref in self._plans for ref in warning.objects)
        return warning.package in self._names if warning.package else warning.code != "catalog-note"

    def _find(self, context: Context, name: str) -> bool:
        """The name of a package comes before that of a request or a CSV."""
        is_package = any(name in _packages_in(explained) for explained in self.packages)
        called = name if is_package else package_of_bundle(context, name)
        named = {
            s: {m.package for m in s.scope.members if name in names_of(m)} for s in self.packages
        }
        for explained, packages in self.packages.items():
            if any(named.values()) and not is_package:
                packages |= named[explained]
            elif called in _packages_in(explained):
                packages.add(called)
        return any(named.values()) or any(called in some for some in self.packages.values())


def _unknown(assessment: Assessment, name: str) -> str:
    known = {package for one in assessment.solved_scopes for package in _packages_in(one)}
    return (
        f"nothing requests, needs or has installed {name}{did_you_mean(near_misses(name, known))}"
    )


def _packages_in(explained: ExplainedSolution) -> set[str]:
    members = (member.package for member in explained.scope.members)
    return {*members, *(entry.bundle.package for entry in explained.entries)}


def _with_dependencies(explained: ExplainedSolution, packages: Collection[str]) -> list[Entry]:
    found = [entry for entry in explained.entries if entry.bundle.package in packages]
    found += (
        e for e, members in explained.members.items() if any(m.package in packages for m in members)
    )
    for entry in found:
        needed = (e for e, needs in explained.needs.items() if any(n.owner is entry for n in needs))
        found += [other for other in needed if other not in found]
    return found
