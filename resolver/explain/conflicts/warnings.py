"""One sentence for each warning."""

from __future__ import annotations

from collections.abc import Iterable
from typing import assert_never, cast

from resolver.common import warnings as w
from resolver.common.phrases import (
    clip,
    crds_with_objects,
    data_loss,
    did_you_mean,
    escape_controls,
    join_names,
    near_misses,
    quoted,
    short,
    title,
    version_of,
)
from resolver.explain.conflicts.fact_sentences import (
    AnyBundleFact,
    about_bundles,
    broken_channel,
    how_to_supply,
)
from resolver.explain.conflicts.holds import held
from resolver.explain.conflicts.outcomes import why_outranked

_LEFT_OUT = {
    "templated": "it has a template, which only the policy's controller can fill in",
    "selected": "its name or its namespace is left to a selector",
    "forbidden": "the policy says mustnothave, and a removal is not tried",
}


def worded(warnings: Iterable[w.AnyWarning]) -> list[str]:
    """Each sentence once, in a stable order."""
    return sorted({escape_controls(_sentence(warning)) for warning in warnings})


def _sentence(warning: w.AnyWarning) -> str:
    match warning:
        case w.CatalogNote(text) | w.Recorded(text):
            return text
        case w.DifferingCopies(ref):
            return (
                f"{ref} was given in differing copies; the one with the highest resourceVersion, "
                "or else the fullest, was used. To try a change to it, use --apply."
            )
        case w.PolicyNote(policy, what, "assumed", namespace):
            return f"In {policy}, the {what} has no namespace, so {namespace} was assumed."
        case w.PolicyNote(policy, what, cause):
            return f"In {policy}, the {what} was left out: {_LEFT_OUT[cause]}."
        case w.KustomizationNotBuilt():
            return (
                "A kustomization was not built, so its namespace and patches were not applied; "
                "use `kustomize build DIR | opresolve ... --apply -`."
            )
        case w.NothingApplied(kinds):
            only = f", only {join_names(kinds)}" if kinds else ""
            return f"The manifests have nothing that bears on operators{only}."
        case w.NotApplied(kinds):
            return (
                f"Of the manifests, {join_names(kinds)} went untried: no such kind is read, "
                "but it may be misspelt or hold one that is."
            )
        case w.ApprovalDropped(ref):
            return f"{ref} no longer waits for approval, so its next step will start by itself."
        case w.AppliedTwice(ref):
            return f"The manifests have {ref} more than once; each was applied in turn."
        case w.AppliedElsewhere(ref, namespace):
            return f"{ref} was not looked at, because it is not in namespace {namespace}."
        case w.NewImageNotRead(ref, image):
            return (
                f"{ref} gets the image {image}, which was not read: both answers come from one "
                "catalog. Let --fetch pull it, or compare the two with `opresolve diff`."
            )
        case w.NoOperatorConditions():
            return (
                "There are CSVs from OLM but no OperatorConditions, so an operator that is "
                "migrating would look free to upgrade. Add operatorconditions to the dump."
            )
        case w.NoInstallPlans():
            return "There are no InstallPlans among the objects. Add installplans to the dump."
        case w.NoRequests(ignored):
            kinds = f" These were ignored: {join_names(ignored, most=8)}." if ignored else ""
            render = " Render a kustomization first, with `kubectl kustomize DIR`."
            return f"Nothing in the input is a request.{kinds}{render if ignored else ''}"
        case w.NoSuchNamespace(name, known):
            hint = did_you_mean(near_misses(name, known))
            others = f"; there are objects in {join_names(known)}." if known else "."
            return f"No namespace {name} was found{hint or others}"
        case w.NotPermitted(resources):
            return (
                f"There is no permission to list {join_names(resources)}, so problems that only "
                "they would show are not reported."
            )
        case w.FileSkipped(error):
            return f"Skipped a broken file that has no kind of ours: {clip(error, 400)}"
        case w.LinkNotFollowed(place, target):
            return (
                f"{place} is a link to {target}, which is not among the archive's objects, so "
                "what it holds is missing."
            )
        case w.HelmTemplates(folder):
            return f"Skipped the Helm templates in {folder!r}; render them first."
        case w.EmptyInput(place):
            return f"{place!r} has no objects in it."
        case w.UnreadableEvidence(ref, problem):
            return f"In {ref}, {clip(problem, 400)}, so what it would show is not reported."
        case w.EvidenceWithoutNamespace(ref):
            return (
                f"{short(ref)} has no namespace, so it holds back no operator outside "
                f"{ref.namespace}."
            )
        case w.PlanAbsent(ref, plan):
            return (
                f"{ref} waits for the approval of {f'the InstallPlan {plan}' if plan else 'a plan'}"
                ", which is not among the objects, so it is not known whether that is safe."
            )
        case w.Retrying(ref, message):
            return f"OLM is retrying {ref} after an error{quoted(message)}"
        case w.OlmWaits(ref, message):
            return (
                f"OLM says ResolutionFailed on {ref}, as it does while a new CSV takes over. Until "
                f"that ends, it moves nothing else in {ref.namespace}{quoted(message, 400)}"
            )
        case w.Overdue(ref, state, since, message):
            return (
                f"{ref} has been {state} since {since:%Y-%m-%d %H:%M} "
                f"UTC{quoted(message, 400) or '.'}"
            )
        case w.CatalogUnnamed(ref):
            return (
                f"{ref} fails on a catalog that was given without a name, and that may not be its "
                "own. No uninstall is offered until the catalog has a name: -c NAME=SOURCE."
            )
        case w.LoneCatalog(sources):
            names = ", ".join(sources)
            return f"The one catalog stands in for all of {names}. If they differ, name each."
        case w.SourceNotSupplied(ref, miss) if miss.tried:
            text = f"{short(ref)} could not be fetched, so no dependency can come from it"
            return f"{text}{how_to_supply(ref.name, *miss)}."
        case w.SourceNotSupplied(ref):
            return f"{short(ref)} was not supplied, so no dependency can come from it."
        case w.CsvAbsent(ref, csv):
            return (
                f"{ref} names the installed CSV {csv}, which is not among the objects. It counts "
                "as installed and healthy; pass --complete if it is really gone."
            )
        case w.NotForced(ref, setting, value):
            return f'{ref} is not forced: {setting} must be exactly "true", not {value!r}.'
        case w.NothingSelected():
            return (
                f"No catalog is selected for {warning.package} among those that were given, so it "
                "stays as it is, and its upgrades cannot be checked."
            )
        case w.BundleAbsent(ref, name):
            return (
                f"{ref} runs the Bundle {name}, which is not among the objects. Its version is "
                "unknown, so a pivot may be a downgrade."
            )
        case w.BundleIgnored(ref, bundle):
            return (
                f"{bundle} was ignored: unlike other matches of {ref}, it is in no catalog "
                "and has no annotation opresolve/version."
            )
        case w.BundleUnusable(_, bundle, problem):
            return f"{bundle} cannot be selected: {problem}."
        case w.NoMachines(ref):
            return f"{ref} matches no MachineInventory, so no version was compared."
        case w.Deprecated(schema, name, message):
            return (
                f"{_deprecated(schema, name, warning.package)} is deprecated: {clip(message, 600)}"
            )
        case w.ClusterDependency(bundle):
            return f"{title(bundle)} is installed as a dependency, which OLM v1 would refuse."
        case w.NamedDowngrade(before, after):
            return (
                f"{title(after)} is a downgrade from {version_of(before)}; it is taken "
                f"because its replaces or skips names {before.name}."
            )
        case w.SuccessorOutranked(request, kept, successor):
            return (
                f"{title(kept)} stays although {version_of(successor.bundle)} succeeds it: "
                f"that {why_outranked(request, successor)}."
            )
        case w.BrokenChannelPassed(ref, defect):
            return f"{ref} passes over a channel that OLM would fail on: {broken_channel(defect)}."
        case w.OlmWouldGoDown(ref, current, tried):
            why = f"its skipRange includes {version_of(current)}, but it is not higher"
            return f"For {ref}, OLM would try {title(tried)}: {why}."
        case w.OlmIgnoresRange(ref, text, tried):
            return f"For {ref}, OLM would try {title(tried)}: OLM does not read the range {text}."
        case w.OlmIgnoresPlatform(ref, tried):
            why = "OLM does not check that it fits this cluster until it installs it"
            return f"For {ref}, OLM would try {title(tried)}: {why}."
        case w.OlmIgnoresPolicy(namespace, tried, rule):
            return (
                f"OLM knows no policy, so in namespace {namespace} it would take {title(tried)}, "
                f"against a rule{quoted(rule.because)}. Only manual approval keeps it out."
            )
        case w.OlmIgnoresRequirement(namespace, rule):
            needed = f"{rule.packages[0]} {rule.range}".strip()
            return (
                f"OLM knows no policy, so in namespace {namespace} it would leave "
                f"{warning.package} without {needed}, against a rule{quoted(rule.because)}. That "
                "takes a Subscription of its own."
            )
        case w.OlmIgnoresForce(ref):
            return f"OLM cannot be forced: for {ref}, only a reinstall leaves the upgrade edges."
        case w.NeedsAllNamespaces(ref, bundle):
            modes = join_names(bundle.install_modes or ()) or "none"
            return (
                f"By default OLM v1 refuses {title(bundle)} for {ref}: it needs the install mode "
                f"AllNamespaces, and the bundle supports {modes}."
            )
        case w.RangeNeedsApproval(ref, text):
            return (
                f"OLM does not read the range {text} of {ref}. Set its installPlanApproval to "
                "Manual, and approve only the steps of this plan."
            )
        case w.EndsBeforeAvoided(ref, end, avoided):
            return (
                f"The plan ends at {title(end)}, because {version_of(avoided)} is avoided. To keep "
                f"{ref} from going on, pin it once it is there: --pin {end.package}={end.version}."
            )
        case w.HoldAssumedOver(bundle, hold):
            return f"The plan assumes that this hold ends: {held(title(bundle), hold)}."
        case w.RunsPast():
            return _runs_past(warning)
        case w.SharedInstallPlan(namespace, packages):
            return (
                f"OLM puts all upgrades of namespace {namespace} in one InstallPlan, so approving "
                f"a step may also take {join_names(packages)} past the plan. Check each with "
                "opresolve approvals, and plan again after it."
            )
        case w.OtherHopOffered(openshift, at, planned, offered):
            return (
                f"On OpenShift {openshift}, OLM offers {version_of(offered)} after {title(at)}, "
                f"and cannot be told to take {version_of(planned)}. Unless the former fails to "
                "resolve, that step needs a channel or a mirror that ends at the latter."
            )
        case w.OneNamespace(name):
            return f"Only namespace {name} was looked at. Any other can block the upgrade too."
        case w.FollowsNoChannel(ref):
            return f"{ref} follows no channel of a catalog, so the plan leaves it where it is."
        case w.SameCatalog(name, version):
            return (
                f"Catalog {name} is tagged for OpenShift {version}, but that content has served "
                "every version. Give each its own, with {version} in -c."
            )
        case w.DropsVersion(bundle, apis, is_certain):
            text = f"{title(bundle)} drops the CRD version {join_names(map(str, apis))}"
            outcome = "is in" if is_certain else "may by then be in"
            return (
                f"{text}, which {outcome} the CRD's status.storedVersions. That hop fails until "
                "the objects are migrated and the version is taken off that list."
            )
        case w.DeletesCrds(ref, loss, is_planned):
            who = "The plan takes" if is_planned else "Left to itself, OLM takes"
            return (
                f"{who} {ref} to a loss of data: {data_loss(loss)}. Back them up or migrate them "
                f"first, and until then keep its version at or below {version_of(loss.old)}."
            )
        case w.MayDeleteCrds(ref, old, new, crds):
            return (
                f"On the upgrade of {ref} to {version_of(new)}, OLM v1 deletes "
                f"{crds_with_objects(crds)}, if {title(old)} has them. No catalog lists that "
                "bundle, so add the cluster's CRDs to the input."
            )
        case w.UpgradeUnfinished(version):
            return f"The upgrade of OpenShift to {version} is not complete. Let it finish first."
        case w.NotSmallest(packages):
            return (
                "The mirror is sufficient, but may not be the smallest: the time ran out, or no "
                f"smaller one could be proven, for {join_names(packages)}."
            )
        case w.NotPlanned():
            return (
                "The time ran out before it was planned, so its packages are kept whole, and its "
                "conflicts are not known."
            )
        case w.KeepsForbidden(bundle, rule):
            return (
                f"The mirror has {title(bundle)} for its channel's sake, against a rule"
                f"{quoted(rule.because)}. OLM knows no policy, so only manual approval keeps "
                "it out."
            )
        case w.Unbounded(name, packages):
            return (
                f"The imageSet takes whole channels of catalog {name}, because oc-mirror copies "
                f"the broken channels of {join_names(packages)} only with full: true."
            )
        case w.ImageInDoubt(name, "", others):
            theirs = f": the clusters have {join_names(others)}, which may be for another version"
            return (
                f"The image of catalog {name} is not known{theirs if others else ''}. In the "
                f"imageSet, replace {name} with its image."
            )
        case w.ImageInDoubt(name, image, others):
            return (
                f"The imageSet names {image} for catalog {name}, and every cluster was planned on "
                f"that. Clusters that keep {join_names(others, 'or')} need a mirror of their own."
            )
        case w.CannotBeReinstalled(bundle, fact):
            why = about_bundles(title(bundle), cast(AnyBundleFact, fact))
            return f"The plan stays at a bundle that could not be installed again: {why}."
        case w.UnknownInPolicy(pattern, because, similar):
            return (
                f"A rule of the policy names {pattern}, which is no known package"
                f"{did_you_mean(similar) or '.'} The rule says{quoted(because, 200)}."
            )
        case w.ImageSetFaulty(packages):
            return (
                "The imageSet is not proven: oc-mirror would refuse it, or make an invalid "
                f"catalog, whatever the ranges for {join_names(packages)}."
            )
        case _:
            assert_never(warning)


def _runs_past(warning: w.RunsPast) -> str:
    ref, is_v0 = warning.ref, warning.ref.kind == "Subscription"
    how = "has automatic approval" if is_v0 else "upgrades automatically"
    text = f"{ref} {how}, so on OpenShift {warning.openshift} OLM would take {warning.at} on to "
    if warning.is_after_the_end:
        return f"{text}{warning.to}, once the plan has ended."
    remedy = "Set its installPlanApproval to Manual" if is_v0 else "Pin its version"
    return f"{text}{warning.to}, past the plan. {remedy} first."


def _deprecated(schema: str, name: str, package: str) -> str:
    if schema == "olm.package":
        return f"Package {package}"
    return f"Channel {name} of {package}" if schema == "olm.channel" else f"Bundle {name}"
