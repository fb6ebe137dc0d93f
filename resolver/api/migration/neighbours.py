"""Who else needs an operator, or has installed its package or its CRDs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from resolver.api.migration.operators import Operator
from resolver.common import phrases
from resolver.common.migrations import MigrationReason, reason
from resolver.common.phrases import join_names, title
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.kube.objects import listings, objects
from resolver.kube.objects.management import HELM_NAMESPACE, HELM_RELEASE
from variables.model.bundles import Bundle, Crd, Entry, Guard, Installed, Requirement
from variables.model.requests import Member, Request

_RELEASE = [objects.text(*objects.ANNOTATIONS, key) for key in (HELM_RELEASE, HELM_NAMESPACE)]


class _Need(NamedTuple):
    state: NamespaceState
    installed: Installed
    requirement: Requirement


class _Install(NamedTuple):
    member: Member | None
    description: str


class Neighbours:
    """Indexes all that a cluster has installed, under either OLM."""

    def __init__(self, inputs: DetectorInput) -> None:
        self._crds = inputs.inventory.crds
        self._needs: defaultdict[object, list[_Need]] = defaultdict(list)
        self._installs: defaultdict[str | Crd, list[_Install]] = defaultdict(list)
        for state in inputs.namespaces:
            for member, entry in ((m, m.installed) for m in state.scope.members if m.installed):
                listed = listings.by_name(
                    inputs.context.catalogs.all, member.package, entry.bundle.name
                )
                copies = [one.bundle for one in (entry, listed) if one]
                for one in dict.fromkeys(r for bundle in copies for r in bundle.requirements):
                    self._needs[one.target()].append(_Need(state, entry, one))
                if member.package or entry.bundle.apis:
                    description = f"{title(entry.bundle)} in namespace {state.name}"
                    self._add(_Install(member, description), member.package, copies)
        for extension in inputs.extensions:
            install = _Install(None, f"the ClusterExtension {extension.obj.ref.name}")
            bundles = filter(None, (extension.installed, extension.winner))
            self._add(install, extension.request.package, bundles)
        seen = {state.name for state in inputs.namespaces}
        for home, operators in inputs.trials.hazards.elsewhere.items():
            for name, (apis, _) in operators.items():
                install = _Install(None, f"{name} in namespace {home}")
                self._add(install, "", [Bundle(name, "", apis=tuple(apis))] * (home not in seen))

    def reasons(self, operator: Operator, extension: str) -> Iterator[MigrationReason]:
        """``extension`` is the name of its ClusterExtension."""
        if operator.running and operator.bundle:
            copies = operator.running, operator.bundle
            yield from self._needed_today(operator, copies) or _needed_later(operator, copies)
            yield from self._installed_twice(operator, copies, extension)

    def in_the_way(self, operator: Operator) -> Iterator[MigrationReason]:
        """The first later hop that brings a CRD which the cluster has, and OLM v1 does not own."""
        own = {api.crd for one in (operator.running, operator.bundle) if one for api in one.apis}
        for bundle in (entry.bundle for entry in operator.way):
            new = {api.crd for api in bundle.apis} - own
            if taken := sorted(crd for crd in new if crd in self._crds or crd in self._installs):
                text = (
                    f"{title(bundle)} ships the CRD {join_names(map(str, taken))}, which the "
                    "cluster has already. OLM v1 takes over no object, and would get stuck there."
                )
                yield reason("caution", "installed-twice", text)
                return

    def _add(self, install: _Install, package: str, bundles: Iterable[Bundle]) -> None:
        crds = {api.crd for bundle in bundles for api in bundle.apis}
        keys: list[str | Crd] = [package, *crds] if package else [*crds]
        for key in keys:
            self._installs[key].append(install)

    def _needed_today(
        self, operator: Operator, copies: tuple[Bundle, ...]
    ) -> list[MigrationReason]:
        own, needing = operator.member.installed, dict[str, None]()
        for target in {None, operator.name, *(api for bundle in copies for api in bundle.apis)}:
            for state, entry, requirement in self._needs.get(target, ()):
                if entry is not own and _only_met_by(requirement, copies, own, state):
                    is_guard = isinstance(entry, Guard)
                    name = phrases.guard(entry) if isinstance(entry, Guard) else title(entry.bundle)
                    is_near = state is operator.state or is_guard
                    needing[name if is_near else f"{name} in namespace {state.name}"] = None
        if not needing:
            return []
        text = (
            f"It is needed by {join_names(sorted(needing))}. OLM v0 does not see what OLM v1 has "
            "installed, and would install it a second time."
        )
        return [reason("blocked", "still-needed", text)]

    def _installed_twice(
        self, operator: Operator, copies: tuple[Bundle, ...], extension: str
    ) -> Iterator[MigrationReason]:
        crds = sorted({api.crd for bundle in copies for api in bundle.apis})
        keys: list[str | Crd] = [operator.name, *crds]
        installs = (one for key in keys for one in self._installs.get(key, ()))
        others = {one.description for one in installs if one.member not in operator.members}
        for obj in () if others else filter(None, map(self._crds.get, crds)):
            name, home = (field.or_default(obj.data) for field in _RELEASE)
            if name and (name, home or operator.namespace) != (extension, operator.namespace):
                others.add(f"the Helm release {name}{home and f' in namespace {home}'}")
        if others:
            text = (
                f"Its package or its CRDs also belong to {join_names(sorted(others))}. OLM v1 "
                "installs them once in a cluster, and shares them with nobody."
            )
            yield reason("blocked", "installed-twice", text)


def _only_met_by(
    requirement: Requirement, copies: Iterable[Bundle], own: Entry | None, state: NamespaceState
) -> bool:
    if requirement.defect() or not any(map(requirement.matches, copies)):
        return False
    return not any(requirement.matches(e.bundle) for e in state.scope.installed if e is not own)


def _needed_later(operator: Operator, copies: tuple[Bundle, ...]) -> Iterator[MigrationReason]:
    """By a bundle that a Subscription of its namespace may come to."""
    state, own, needing = operator.state, operator.member.installed, list[Bundle]()
    versions = (*copies, *operator.later)
    for request in (one for one in state.requests if one not in operator.members):
        bundles = sorted(_ahead_of(request), key=lambda one: one.rank)
        needs = {r for bundle in bundles for r in bundle.requirements}
        unmet = {r for r in needs if _only_met_by(r, versions, own, state)}
        needing += [bundle for bundle in bundles if not unmet.isdisjoint(bundle.requirements)][:1]
    if needing:
        text = (
            f"It will be needed by {join_names(map(title, needing))}. On that step, OLM v0 would "
            "install it a second time."
        )
        yield reason("caution", "still-needed", text)


def _ahead_of(request: Request) -> Iterator[Bundle]:
    if any(package.requirements for package in request.packages()):
        installed = request.installed
        offered = (entry.bundle for entry in request.offer().ranked)
        yield from (one for one in offered if not installed or one.rank > installed.bundle.rank)
