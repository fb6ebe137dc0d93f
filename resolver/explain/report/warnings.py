"""The warnings of a result: what the input does not show, and where OLM would choose otherwise."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice, pairwise, takewhile
from typing import Generic, TypeVar

from resolver.common.codes import Code
from resolver.common.phrases import (
    did_you_mean,
    join_names,
    limits,
    near_misses,
    quoted,
    short,
    title,
    version_of,
)
from resolver.common.warnings import (
    CodedWarning,
    WarningFields,
    catalog_notes,
    warning,
    warning_fields,
)
from resolver.explain.conflicts.fact_sentences import broken_channel
from resolver.explain.conflicts.outcomes import why_outranked
from resolver.explain.fixes import catalog_uncertainty
from resolver.explain.fixes.trials import Trials
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.explain.report.hops import Hops, deprecations, doubts_along
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.csvs import is_from_olm
from resolver.kube.objects.resources import DEPLOYMENT, OPERATOR_CONDITION
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.candidates import InChannelOrder
from variables.model.faults import CatalogNotSupplied
from variables.model.moves import Moves
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Platform, Scope
from variables.model.upgrade_graph import in_skip_range
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import Failure
from variables.sources.platform import misfits

D = TypeVar("D", bound=Diagnosis)
_UNKNOWN = Platform()


class Shown(Generic[D]):
    """The warnings and the diagnoses that the option ``ignore`` leaves."""

    def __init__(
        self, context: Context, warnings: Iterable[CodedWarning], diagnoses: Sequence[D] = ()
    ) -> None:
        self._context = context
        self.warnings, self.diagnoses, self.ignored = list(warnings), diagnoses, 0
        if context.settings.ignore:
            found = self.warnings
            self.warnings = [w for w in found if self._is_shown(w.code, w.objects, w.package)]
            self.diagnoses = [
                d for d in diagnoses if self._is_shown(d.code, (m.ref for m in d.members))
            ]
            hidden = {one.message for one in found} - {one.message for one in self.warnings}
            self.ignored = len(hidden) + len(diagnoses) - len(self.diagnoses)

    @property
    def fields(self) -> WarningFields:
        fields = warning_fields(self.warnings, self.ignored, self._context.settings.ignore)
        fields["converted_image_set"] = self._context.invocation.converted
        return fields

    def _is_shown(self, code: Code, refs: Iterable[Ref], package: str = "") -> bool:
        requests = (self._context.inventory.get(ref) for ref in refs if ref.kind in KINDS)
        packages = {package, *(KINDS[o.ref.kind].name_of(o) for o in requests if o)} - {""}
        return not any(one.covers(code, packages) for one in self._context.settings.ignore)


def missing_input(
    context: Context, reading: Reading, failures: Sequence[Failure]
) -> Iterator[CodedWarning]:
    inventory = context.inventory
    yield from (*context.invocation.warnings, *inventory.notes)
    for catalog in context.catalogs.all:
        yield from catalog_notes(catalog.warnings)
    yield from _not_in_conflicts(reading.warnings, failures) if failures else reading.warnings
    for ref in inventory.differing:
        text = (
            f"{ref} was given in differing copies; the one with the highest resourceVersion, or "
            "else the fullest, was used. To try a change to it, use --apply."
        )
        yield warning("differing-copies", text, ref)
    if not any(scope.requests for scope in reading.scopes):
        text = "The input has no Subscription or other request."
        if ignored := sorted({*inventory.ignored, *context.invocation.ignored}):
            text += f" These were ignored: {join_names(ignored, most=8)}."
        if "Kustomization" in ignored:
            text += " Render a kustomization first, with `kubectl kustomize DIR`."
        yield warning("no-requests", text)
    yield from _missing_evidence(context, reading)
    yield from _unknown_in_policy(context, reading)
    for failure in failures if context.catalogs.all else ():
        running = [member.ref for member in failure.members if member.installed]
        if running and catalog_uncertainty.unnamed_catalog_lacks(failure.cause):
            text = (
                f"{running[0]} fails on a catalog that was given without a name, and that may not "
                "be its own. No uninstall is offered until the catalog has a name: -c NAME=SOURCE."
            )
            yield warning("catalog-unnamed", text, running[0])


def _not_in_conflicts(
    warnings: Iterable[CodedWarning], failures: Sequence[Failure]
) -> Iterator[CodedWarning]:
    """A catalog that a conflict says is missing needs no warning too."""
    faults = (m.fault for failure in failures for m in failure.members if isinstance(m, Request))
    told = {fault.catalog for fault in faults if isinstance(fault, CatalogNotSupplied)}
    return (
        w for w in warnings if not (w.code == "catalog-not-supplied" and w.objects[0].name in told)
    )


def _missing_evidence(context: Context, reading: Reading) -> Iterator[CodedWarning]:
    inventory = context.inventory
    if not (context.settings.complete or OPERATOR_CONDITION.kind in inventory.kinds) and any(
        one.csvs.by_name and (one.is_run_by_olm or any(map(is_from_olm, one.csvs.by_name.values())))
        for one in reading.namespaces
    ):
        yield warning(
            "objects-missing",
            "There are CSVs from OLM but no OperatorConditions, so an operator that is migrating "
            "would look free to upgrade. Add operatorconditions to the dump.",
        )
    # Evidence without a namespace lands in the default one, where it may hold nothing back.
    for ref, data in (*inventory.all(OPERATOR_CONDITION), *inventory.all(DEPLOYMENT)):
        is_unplaced = not data["metadata"].get("namespace")
        if is_unplaced and any(one.name != ref.namespace for one in reading.namespaces):
            text = f"has no namespace, so it holds back no operator outside {ref.namespace}."
            yield warning("no-namespace", f"{short(ref)} {text}", ref)


def _unknown_in_policy(context: Context, reading: Reading) -> Iterator[CodedWarning]:
    if not (context.settings.policy and context.catalogs.all):
        return
    known = {name for catalog in context.catalogs.all for name in catalog.packages}
    known.update(entry.bundle.package for scope in reading.scopes for entry in scope.installed)
    for pattern, because in context.settings.policy.patterns():
        if pattern not in known and not any(fnmatchcase(name, pattern) for name in known):
            hint = did_you_mean(near_misses(pattern, known)) or "."
            text = f"A rule of the policy names {pattern}, which is not a known package{hint}"
            yield warning("policy-unmatched", f"{text} The rule says{quoted(because, 200)}.")


def about_step(trials: Trials, explained: ExplainedSolution) -> Iterator[CodedWarning]:
    scope = explained.scope
    deprecated = {name for catalog, _ in scope.catalogs for name in catalog.with_deprecations}
    # In a namespace, a first install is in doubt only for the Kubernetes of its OpenShift.
    has_doubts = scope.namespace is None or scope.platform.openshift or scope.installed
    if explained.moves.is_first_install and scope.platform == _UNKNOWN and not deprecated:
        return
    for entry in explained.entries:
        members: Sequence[Member | None] = explained.members.get(entry, ())
        for member in members or [None]:
            request = member if isinstance(member, Request) else None
            if entry.bundle.package in deprecated:
                yield from deprecations(scope, request, entry)
            if has_doubts:
                way = Hops(scope, request, [] if isinstance(entry, Installed) else [entry])
                yield from doubts_along(way, trials.context, trials.hazards)
            if request and request not in explained.solution.failed:
                yield from _about_request(explained, request, entry)


def _about_request(
    explained: ExplainedSolution, request: Request, entry: Entry
) -> Iterator[CodedWarning]:
    moves, kept, ref = explained.moves, explained.kept.get(request), request.ref
    if kept and kept.code == "UpToDate" and kept.entries:
        successor = kept.entries[0]
        text = f"{title(entry.bundle)} stays although {version_of(successor.bundle)} succeeds it"
        text += f": that {why_outranked(request, successor)}."
        yield warning("outranked", text, ref, package=request.package)
    if isinstance(request.candidates, InChannelOrder):
        channels = moves.offer(request).channels
        for defect in filter(None, (c.defect for c in channels)) if len(channels) > 1 else ():
            text = f"{ref} passes over a channel that OLM would fail on: {broken_channel(defect)}."
            yield warning("channel-broken", text, ref)
        is_narrowed = request.is_limited or request.approved
        if request.installed or is_narrowed or moves.scope.platform != _UNKNOWN:
            for tried, why in islice(_tried_first_by_olm(moves, request, entry), 1):
                yield warning(
                    "olm-differs", f"For {ref}, OLM would try {title(tried)}: {why}.", ref
                )


def _tried_first_by_olm(
    moves: Moves, request: Request, chosen: Entry
) -> Iterator[tuple[Bundle, str]]:
    """The bundles that OLM v0 prefers to the chosen one, because it lacks one of our rules."""
    if request.hold or request.force or moves.scope.successors != "legacy":
        return
    current, successors = request.installed, moves.connected(request)
    for entry in takewhile(lambda entry: entry is not chosen, moves.offer(request).ranked):
        if current and entry not in successors:
            if in_skip_range(current.bundle, entry):
                why = f"its skipRange includes {version_of(current.bundle)}, but it is not higher"
                yield entry.bundle, why
        elif not request.admits(entry.bundle):
            yield entry.bundle, f"OLM does not read {limits(request)}"
        elif request.approved and entry.bundle.name not in request.approved.bundles:
            if not isinstance(chosen, Installed):
                policy = request.approved.policy
                yield entry.bundle, f"{policy} would not approve it, and so nothing would move"
        elif any(misfits(entry.bundle, moves.scope.platform)):
            yield entry.bundle, "OLM does not check that it fits this cluster until it installs it"


def is_policy_unenforced(context: Context, scope: Scope) -> bool:
    """Whether the scope has a policy, and is run by OLM v0, which knows none."""
    if scope.policy is None or scope.namespace is None:
        return False
    objects = (context.inventory[request.ref] for request in scope.requests)
    return not all(KINDS[obj.ref.kind].reads_annotations(obj) for obj in objects)


def policy_breaches(scope: Scope, states: Sequence[Iterable[Entry]]) -> Iterator[CodedWarning]:
    """In the ``states`` that OLM would go through: each package's first breach of a rule."""
    assert scope.policy
    start = f"OLM ignores policy, so in namespace {scope.namespace} it would"
    bundles, told = [[entry.bundle for entry in state] for state in states], set[str]()
    for before, after in pairwise(bundles):
        for bundle, rule in scope.policy.broken_by([b for b in after if b not in before], before):
            if rule.rule != "require" and bundle.package not in told:
                told.add(bundle.package)
                text = f"{start} take {title(bundle)}, against a rule{quoted(rule.because)}."
                text += " Only manual approval keeps it out."
                yield warning(
                    "olm-ignores-policy", text, *_asking(scope, bundle), package=bundle.package
                )
    for bundle in bundles[-1]:
        for needs in scope.policy.requirements(bundle.package):
            if not any(map(needs.matches, bundles[-1])):
                needed = f"{needs.fact.packages[0]} {needs.fact.range}".strip()
                text = f"{start} leave {bundle.package} without {needed}, against a rule"
                text += f"{quoted(needs.fact.because)}. That takes a Subscription of its own."
                yield warning("olm-ignores-policy", text, package=bundle.package)


def _asking(scope: Scope, bundle: Bundle) -> list[Ref]:
    """The requests for the bundle's package. Any of the scope's may bring a dependency."""
    own = [request.ref for request in scope.requests if request.package == bundle.package]
    return own or [request.ref for request in scope.requests]
