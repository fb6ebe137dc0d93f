"""The message of each diagnosis: a headline, and below it the evidence and what to do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import assert_never

from resolver.common import phrases
from resolver.common.phrases import join_names, placed, quoted, short, title, version_of
from resolver.explain.conflicts.holds import evidence_of
from resolver.explain.conflicts.messages import no_common_mode, paragraph
from resolver.explain.problems import diagnoses as d
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.operator_groups import SETTABLE_MODES
from variables.model.bundles import Installed
from variables.model.holds import Condition
from variables.model.requests import Member

_FAILED_UNPACK = (
    "a failed unpack is not retried: mend the cause, and delete its Job and ConfigMap in the "
    "namespace of the CatalogSource"
)
_MOST_UNMET = 8


def message(diagnosis: d.AnyDiagnosis) -> str:
    return paragraph(*_lines(diagnosis))


def _lines(one: d.AnyDiagnosis) -> Iterator[str]:
    first = one.objects[0]
    match one:
        case d.PlanFailed():
            yield from _plan_failed(one)
        case d.InstallReportedFailed():
            yield from _reported_failed(one)
        case d.CsvMissing(csv):
            yield f"The CSV {csv} is gone, and OLM will not install it again."
            yield f"{placed(first)} still names it in its status"
        case d.Unhealthy():
            yield from _unhealthy(one)
        case d.RequirementsUnmet():
            yield from _requirements(one)
        case d.CatalogDown(state, said):
            where = join_names(dict.fromkeys(member.ref.namespace for member in one.members))
            yield f"{placed(first)} is not ready, so OLM resolves nothing in {where}."
            yield (f"its state is {state}" if state else "it has no status") + quoted(said)
            yield "one such catalog stops every Subscription that can see it, whichever it uses"
            yield "look at its pod and its image, or delete it if nothing needs it"
        case d.CatalogMissing(source, visible, said):
            yield f"{placed(first)} names {placed(source)}, which does not exist."
            if said:
                yield f"OLM says{quoted(said)}"
            there = f"; the namespace can see {join_names(visible)}" if visible else ""
            yield f"create that CatalogSource, or name another{there}"
        case d.NoOperatorGroup():
            yield from _no_group(one)
        case d.ApiOwnedElsewhere():
            yield from _api_owned_elsewhere(one)
        case d.StoredVersion(bundle, hazard):
            yield f"{title(bundle)} cannot be applied for {_names(one.members)}."
            yield f"it {hazard}; OLM refuses that as a risk of data loss"
            yield (
                f"migrate the stored objects to another version, and only then remove "
                f"{join_names(hazard.dropped)} from the CRD's status.storedVersions"
            )
        case d.LosesData(loss):
            yield f"Moving {placed(first)} to {version_of(loss.new)} loses data."
            yield (
                f"OLM v1 deletes {phrases.crds_with_objects(loss.crds)}: it keeps only the CRDs "
                f"that {title(loss.new)} ships"
            )
            yield "OLM v1 waits for no approval, so this may happen at any moment"
        case d.OlmDisagrees():
            yield from _disagreement(one)
        case d.NeighbourFailed():
            yield f"OLM will not move {_names(one.members)}, although nothing is wrong there."
            culprits = join_names(map(short, one.objects))
            yield (
                f"it resolves namespace {first.namespace} as a whole, so mend the conflict of "
                f"{culprits} first"
            )
        case d.WaitingPlan():
            yield from one.lines()
        case d.Stranded(bundle, why):
            yield f"{title(bundle)} is stranded: {placed(first)} will never upgrade it."
            yield why
        case d.BlocksPlatform():
            yield from _blocker(one)
        case d.Terminating(finalizers, since):
            yield f"{placed(first)} is being deleted{_since(since)}."
            if finalizers:
                noun = "finalizer" if len(finalizers) == 1 else "finalizers"
                yield f"it waits for the {noun} {join_names(finalizers)}"
                yield (
                    "if that lasts, look at the controller that owns it; removing it by hand "
                    "skips its cleanup"
                )
        case d.IgnoredAnnotation(keys):
            yield f"OLM runs {placed(first)}, and does not read {join_names(keys)}."
            yield "this answer ignores it too, so that it is true of the cluster"
            yield (
                "in OLM, manual approval does what a range would, and a reinstall what force would"
            )
        case d.ForceRepeats(bundle, machines):
            where = f" on {join_names(machines)}" if machines else ""
            yield f"{placed(first)} is still forced, and will reinstall on every run."
            yield f"{bundle.name} is already installed{where}"
        case _:
            assert_never(one)


def _plan_failed(one: d.PlanFailed) -> Iterator[str]:
    plan = one.plan
    yield f"{placed(plan.obj.ref)} has failed, and OLM does not retry it."
    yield f"it was to install {join_names(plan.bundles) or 'bundles'} for {_names(one.members)}"
    yield f"it says{quoted(plan.message)}" if plan.message else "it does not say why"
    if "unpack" in plan.message.lower():
        yield _FAILED_UNPACK
    if one.made:
        yield (
            f"it has already created the CSV {join_names(one.made)}, so deleting the plan is not "
            "known to help"
        )


def _reported_failed(one: d.InstallReportedFailed) -> Iterator[str]:
    ref, condition = one.objects[0], one.condition
    yield f"The install for {placed(ref)} has failed, and OLM does not retry it."
    yield f"it says {_condition(condition)}"
    if condition.type == "BundleUnpackFailed":
        yield _FAILED_UNPACK
    elif condition.type == "InstallPlanFailed":
        plan = f"the InstallPlan {one.plan}" if one.plan else "its InstallPlan"
        yield f"{plan} is not among the objects; if it made no CSV, deleting it makes OLM try again"
    else:
        yield f"mend the cause; a change to the spec of {short(ref)} makes OLM try again"


def _unhealthy(one: d.Unhealthy) -> Iterator[str]:
    namespace = one.members[0].ref.namespace
    yield (
        f"{title(one.bundle)}{f' in namespace {namespace}' if namespace else ''} is applied, but "
        "failing."
    )
    yield evidence_of(one.hold) + quoted(one.hold.message)
    if wrong := one.wrong_mode:
        modes = one.bundle.install_modes
        text = f"{short(wrong.group)} calls for {join_names(wrong.needs) or 'another install mode'}"
        yield (
            text
            if modes is None
            else f"{text}, and the operator supports {join_names(modes) or 'none'}"
        )
        if wrong.without_common_mode:
            yield no_common_mode(wrong.without_common_mode)
    else:
        yield f"look at {placed(one.objects[0])}"


def _requirements(one: d.RequirementsUnmet) -> Iterator[str]:
    csv = placed(one.objects[0])
    if isinstance(one, d.RequirementsAwaited):
        yield f"{csv} waits for its requirements, which is usual for some minutes."
    else:
        yield f"{csv} is Pending{_since(one.since)}: its requirements are not met."
    for kind, name, status, said in one.unmet[:_MOST_UNMET]:
        yield f"{kind} {name}".strip() + f" is {status or 'not met'}{quoted(said, 200)}"
    if len(one.unmet) > _MOST_UNMET:
        yield f"and {len(one.unmet) - _MOST_UNMET} more in its status.requirementStatus"
    elif not one.unmet:
        yield f"its status.requirementStatus names none{quoted(one.message)}"


def _no_group(one: d.NoOperatorGroup) -> Iterator[str]:
    yield (
        f"Namespace {one.namespace} has no OperatorGroup, so OLM does nothing for "
        f"{_names(one.members)}."
    )
    if one.message:
        yield f"OLM says{quoted(one.message)}"
    if one.without_common_mode:
        yield no_common_mode(one.without_common_mode)
    elif one.modes:
        common = sorted(set.intersection(*map(set, one.modes.values())))
        if set(common).isdisjoint(SETTABLE_MODES):
            yield (
                f"only {join_names(common, 'or')} suits {join_names(one.modes)}: create one that "
                "targets the namespaces to watch"
            )


def _api_owned_elsewhere(one: d.ApiOwnedElsewhere) -> Iterator[str]:
    name, other = title(one.entry.bundle), one.hazard.owner.namespace
    verb = "cannot run" if isinstance(one.entry, Installed) else "would fail"
    yield f"{name} {verb} in {one.namespace}, because of an operator in namespace {other}."
    yield f"it {one.hazard}"
    yield (
        "OLM does not see this when it resolves, and fails the second CSV with "
        "InterOperatorGroupOwnerConflict"
    )
    if all(member.package != one.entry.bundle.package for member in one.members):
        yield (
            f"it is a dependency of {_names(one.members)}; subscribe in {other} instead, or keep "
            "the two OperatorGroups' targets apart"
        )
    else:
        yield "keep only one of the two, or keep their OperatorGroups' targets apart"


def _disagreement(one: d.OlmDisagrees) -> Iterator[str]:
    cause = (
        "nothing here accounts for it"
        if one.is_checked
        else "the cause cannot be found without its catalogs"
    )
    yield f"OLM cannot resolve namespace {one.objects[0].namespace}, and {cause}."
    verb = "says" if len(one.members) == 1 else "say"
    yield f"{_names(one.members)} {verb} {_condition(one.condition)}"
    if one.is_checked:
        yield (
            "OLM may see other catalogs or objects than were given; if not, its status is stale, "
            "so read the log of catalog-operator"
        )


def _blocker(one: d.BlocksPlatform) -> Iterator[str]:
    bundle, lift = one.bundle, one.lift
    yield f"{title(bundle)} blocks the next minor upgrade of OpenShift."
    text = f"{placed(one.objects[0])} runs it; its maxOpenShiftVersion is {one.limit.text}, "
    if one.limit.flaw:
        yield f"{text}which is invalid, because {one.limit.flaw}; that blocks every minor upgrade"
    else:
        has = "is being upgraded to" if one.is_under_way else "has"
        yield f"{text}and the cluster {has} {one.openshift}"
    if lift is None:
        yield (
            "no version in the catalogs lifts that"
            if one.is_listed
            else "its catalog is needed to find a version that lifts that"
        )
        return
    entry = lift.entry
    text = f"{version_of(entry.bundle)} lifts that"
    text += f", in channel {entry.channel} of catalog {entry.catalog}" if entry.channel else ""
    if not lift.is_reachable:
        yield f"{text}, but no upgrade leads there"
    else:
        yield f"{text}, and edges lead there" + (
            " once it follows that channel" if lift.needs_change else ""
        )


def _names(members: Sequence[Member]) -> str:
    return join_names(dict.fromkeys(short(member.ref) for member in members))


def _condition(condition: Condition) -> str:
    return phrases.condition(condition) + quoted(condition.message)


def _since(time: datetime | None) -> str:
    return f", since {timestamp(time)}" if time else ""
