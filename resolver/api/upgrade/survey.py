"""From the plan for a cluster as it is now to the steps of each track."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from constraints import Deadline
from resolver.api.inputs.live import LiveCluster
from resolver.api.inputs.versions import between, openshift_of, parsed
from resolver.api.plan.result import plan_result
from resolver.api.platform.result import platform_result
from resolver.api.platform.supplies import Supply, later_supplies
from resolver.api.platform.upgrade import Upgrade
from resolver.api.upgrade.extensions import ExtensionTrack
from resolver.api.upgrade.goal import Goal
from resolver.api.upgrade.namespaces import NamespaceTrack
from resolver.api.upgrade.tracks import Refusal, Step, Track
from resolver.common.codes import WarningCode
from resolver.common.fields import Json
from resolver.common.options import Options, Settings
from resolver.common.phrases import escape_controls
from resolver.common.results import Conflict, Move, Plan, PlatformPlan, Selection, Skipped
from resolver.common.schedule import raise_if_partial
from resolver.common.warnings import CodedWarning, coded_warnings
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION, POLICY, pinned_by_upgrade
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, extensions
from resolver.kube.objects.guards import role_of
from resolver.kube.objects.reading import FORCE_ANNOTATION
from resolver.kube.objects.resources import CSV
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.refs import Ref
from variables.model.requests import Request

# These warn that OLM would go past the end of the plan.
_RUNNING_ON: Collection[WarningCode] = ("runs-past", "olm-ignores-policy", "avoided", "v1-ignores")
# These warn that OLM would not follow the plan by itself, or that an edit would be undone.
_TAKEN_CARE_OF: Collection[WarningCode] = (
    *(*_RUNNING_ON, "olm-differs", "shared-install-plan"),
    *("managed", "guarded", "hold", "data-loss", "stalled"),
)
_STEERED = (SUBSCRIPTION.kind, CLUSTER_EXTENSION.kind)


@dataclass(eq=False)
class Way:
    """What is left to do on one track."""

    track: Track
    steps: list[Step] = field(default_factory=list)
    skipped: Skipped | None = None
    """The step after those, if it is not taken."""
    is_held_for_later: bool = False
    """Whether a later stage of a platform upgrade needs the track to stay where this one ends."""
    has_a_limit: bool = False
    """Whether the goal may lie short of where OLM would go by itself."""

    @property
    def has_more_ahead(self) -> bool:
        """Whether the track has to stay held once it has come to rest."""
        if self.skipped:
            return self.is_held_for_later or self.track.is_held()
        return self.is_held_for_later or (self.has_a_limit and self.track.moves_by_itself())

    def cut(self, at: int, refusal: Refusal) -> None:
        step = self.steps[at]
        self.skip(f"{step} is not taken", self.track.movers(step), refusal)
        del self.steps[at:]

    def skip(self, what: str, requests: Iterable[Request], refusal: Refusal) -> None:
        self.skipped = Skipped(
            namespace=self.track.scope.namespace,
            requests=[str(request.ref) for request in requests],
            message=escape_controls(f"{what}: {refusal.why}."),
            command=refusal.command,
        )


class Survey(NamedTuple):
    ways: Sequence[Way]
    """For each track with a step, a guard or a pin of ours, or a part in this run so far."""
    plan: Plan | PlatformPlan
    ends: Sequence[Selection]
    conflicts: Sequence[Conflict]
    unsteerable: Sequence[Skipped]
    warnings: Sequence[CodedWarning]
    notes: Sequence[str]
    deadline: Deadline
    """That of the plan. It also covers the rehearsals and the preview."""

    @property
    def skipped(self) -> list[Skipped]:
        return [*filter(None, (way.skipped for way in self.ways)), *self.unsteerable]

    @property
    def moves(self) -> set[object]:
        """Each hop and each change of channel, as something to compare."""
        steps = [(way.track, step) for way in self.ways for step in way.steps]
        hops: set[object] = {(track, name) for track, step in steps for name in step.bundles}
        return hops | {(ref, str(to)) for _, step in steps for ref, to in step.channels.items()}


class Surveyor:
    def __init__(self, live: LiveCluster, goal: Goal, options: Options) -> None:
        self._live = live
        self._goal = goal
        self._options = options = options | {"ignore": ()}
        """Warnings decide what is guarded and refused, so none may be left out."""
        self._tracks: dict[str, Track] = {}
        self._refused: dict[Track, tuple[Sequence[str], Refusal]] = {}
        self._later: dict[str, Supply] = {}
        policy = Settings(live.cluster.options | options).policy
        self._for_one_step = options | {"rules": policy.without_targets() if policy else ()}
        """A hop may be outside a target, and the guard or the pin says which it is."""

    def survey(self) -> Survey:
        """Raises InputError and Timeout."""
        context, notes = self._context()
        plan = self._plan(context)
        part = plan.stages[0] if isinstance(plan, PlatformPlan) else plan
        is_ours = _Reach(context, self._goal)
        steps: defaultdict[str, list[Step]] = defaultdict(list)
        unsteerable: dict[object, Skipped] = {}
        for moves in (*part.steps, [one for one in part.selections if _channels([one])]):
            by_track: defaultdict[str, list[Move]] = defaultdict(list)
            for move in filter(is_ours.has_move, moves):
                by_track[_subject(move)].append(move)
            for move in by_track.pop("", ()):
                unsteerable.setdefault((move.request, move.package), _unsteerable(move))
            for subject, own in by_track.items():
                hops = own if any(moves is step for step in part.steps) else []
                steps[subject].append(Step(sorted(m.bundle for m in hops), hops, _channels(own)))
        held = {_subject_of(ref) for ref in _held_for_later(plan, context) if is_ours(ref)}
        marked = {_subject_of(ref) for ref in _marked(context) if is_ours(ref)}
        limited = {_subject_of(r) for r in self._limited(plan) if is_ours.asks(str(r))}
        subjects = sorted(
            {*steps, *held, *marked, *limited, *self._tracks}, key=lambda name: ("/" in name, name)
        )
        ways = [Way(self._track(s), steps[s], None, s in held, s in limited) for s in subjects]
        for way in ways:
            context.settings.deadline.check()
            refusals = enumerate(self._refusal(way.track, step) for step in way.steps)
            if first := next(((at, refusal) for at, refusal in refusals if refusal), None):
                way.cut(*first)
            elif way.has_a_limit and not way.steps and (refusal := way.track.refusal_to_hold()):
                way.skip("it cannot be held at its goal", way.track.requests, refusal)
        return Survey(
            ways,
            plan,
            [one for one in part.selections if one.request and is_ours.asks(one.request)],
            [self._told(one) for one in plan.conflicts if any(map(is_ours.asks, one.requests))],
            list(unsteerable.values()),
            [
                one
                for one in coded_warnings(plan)
                if one.code not in _TAKEN_CARE_OF and is_ours.has_warning(one)
            ],
            notes,
            context.settings.deadline,
        )

    @property
    def tracks(self) -> Collection[Track]:
        return self._tracks.values()

    def refuse(self, way: Way, refusal: Refusal) -> None:
        """Skip the way's next step, in every later survey too."""
        self._refused[way.track] = way.steps[0].bundles, refusal
        way.cut(0, refusal)

    def _limited(self, plan: Plan | PlatformPlan) -> Iterator[Ref]:
        warned = (r for w in coded_warnings(plan) if w.code in _RUNNING_ON for r in w.objects)
        return (ref for ref in (*self._goal.ranges, *warned) if ref.kind in _STEERED)

    def _told(self, conflict: Conflict) -> Conflict:
        """A range that was given for this run is corrected there, and not in the cluster."""
        ranged = {(ref.kind, ref.namespace or None, ref.name) for ref in self._goal.ranges}
        fixes = [
            fix
            for fix in conflict.fixes
            if ranged.isdisjoint((edit.kind, edit.namespace, edit.name) for edit in fix.edits)
        ]
        return conflict.model_copy(update={"fixes": fixes})

    def _refusal(self, track: Track, step: Step) -> Refusal | None:
        bundles, refusal = self._refused.get(track, (None, None))
        return refusal if bundles == step.bundles else track.refusal(step)

    def _track(self, subject: str) -> Track:
        if subject not in self._tracks:
            live, options = self._live, self._for_one_step
            self._tracks[subject] = (
                ExtensionTrack(live, options, Ref.parse(subject))
                if "/" in subject
                else NamespaceTrack(live, options, subject)
            )
        return self._tracks[subject]

    def _context(self) -> tuple[Context, list[str]]:
        """With the goal's ranges and no force, and a note for each range that is set aside."""
        context = self._live.cluster.context(self._options)
        inventory, ranges = context.inventory, self._goal.ranges
        changes = [edits.patch(o, POLICY.patch(None)) for o in inventory.all(CLUSTER_EXTENSION)]
        changes += (
            edits.patch(obj, FORCE_ANNOTATION.patch(None))
            for obj in inventory.all(SUBSCRIPTION)
            if FORCE_ANNOTATION.or_default(obj.data)
        )
        rangings = [self._goal.ranging(context, o) for o in map(inventory.get, ranges) if o]
        changes += (edit for edit, _ in rangings)
        invocation = context.invocation._replace(
            pinned=ranges.keys(), moving=self._goal.packages, is_steered=True
        )
        context = context._replace(invocation=invocation)
        return context.with_inventory(inventory.edited(changes)), [n for _, n in rangings if n]

    def _plan(self, context: Context) -> Plan | PlatformPlan:
        deadline = context.settings.deadline
        if not self._goal.to:
            return raise_if_partial(plan_result(context), deadline)
        present, *minors = between(openshift_of(context), parsed("--to", self._goal.to))
        new = [minor for minor in minors if minor not in self._later]
        self._later |= later_supplies(self._live.cluster, present, new)[0]
        later = {minor: self._later[minor] for minor in minors}
        return raise_if_partial(platform_result(Upgrade(context, present, later)), deadline)


class _Reach:
    """Which objects a run is about."""

    def __init__(self, context: Context, goal: Goal) -> None:
        self._inventory = inventory = context.inventory
        self._namespaces = goal.namespaces() if goal.namespaces else None
        self._named: set[Ref] | None = None
        if goal.packages:
            requests = (obj for kind in KINDS.values() for obj in inventory.all(kind.resource))
            self._named = {o.ref for o in requests if KINDS[o.ref.kind].name_of(o) in goal.packages}

    def __call__(self, ref: Ref) -> bool:
        """Whether it is asked for, or shares a namespace with a request that is."""
        if self._named is None or not ref.namespace:
            return self.asks(str(ref))
        return any(ref.namespace == named.namespace for named in self._named)

    def asks(self, request: str) -> bool:
        ref = Ref.parse(request)
        if self._namespaces is None:
            return self._named is None or ref in self._named
        obj = self._inventory.get(ref)
        home = ref.namespace or (obj and extensions.NAMESPACE.or_default(obj.data))
        return home in self._namespaces

    def has_move(self, move: Move) -> bool:
        """A request that was not named moves only to make way, and so is never installed."""
        if move.request and self.asks(move.request):
            return True
        if move.request and not move.from_:
            return False
        if move.namespace:
            return self(Ref(SUBSCRIPTION.kind, move.namespace, ""))
        return self._namespaces is None and (
            self._named is None or any(not ref.namespace for ref in self._named)
        )

    def has_warning(self, warning: CodedWarning) -> bool:
        return not warning.objects or any(map(self, warning.objects))


def _subject(move: Move) -> str:
    """The name of the move's track. Empty if no track can make the move."""
    if not move.request:
        return move.namespace or ""
    ref = Ref.parse(move.request)
    return _subject_of(ref) if ref.kind in _STEERED else ""


def _subject_of(ref: Ref) -> str:
    return ref.namespace or str(ref)


def _channels(moves: Iterable[Move]) -> dict[Ref, Json]:
    """Of the edits of a plan, only the changes of channel are made. A track steers by itself."""
    found = {}
    for edit in (edit for move in moves for edit in move.edits if edit.op == "patch"):
        channel = KINDS[edit.kind].channel
        if channel and (value := channel.or_default(edit.patch)):
            found[Ref(edit.kind, edit.namespace or "", edit.name)] = channel.patch(value)
    return found


def _marked(context: Context) -> Iterator[Ref]:
    yield from (csv.ref for csv in context.inventory.all(CSV) if role_of(csv) == "guard")
    yield from (o.ref for o in context.inventory.all(CLUSTER_EXTENSION) if pinned_by_upgrade(o))


def _held_for_later(plan: Plan | PlatformPlan, context: Context) -> Iterator[Ref]:
    fixes = plan.precautions if isinstance(plan, PlatformPlan) and plan.stages[1:] else ()
    for edit in (edit for fix in fixes for edit in fix.edits):
        if edit.kind in _STEERED:
            yield context.inventory.ref_of(edit)


def _unsteerable(move: Move) -> Skipped:
    why = "only a Subscription or a ClusterExtension can be upgraded"
    why = why if move.request else "OLM v1 installs no dependency"
    return Skipped(
        namespace=move.namespace,
        requests=list(filter(None, [move.request])),
        message=escape_controls(f"{Step([move.bundle], [move])} is not taken: {why}."),
    )
