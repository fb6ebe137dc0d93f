"""A track is what moves by itself: a namespace of OLM v0, or one ClusterExtension.

A track decides, and never writes. Its work is a generator of actions. The run carries each out and
reads the track's objects again, so a write that did not get through is simply asked for once more.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from resolver.api.inputs.live import LiveCluster
from resolver.common.codes import ProblemCode
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.phrases import headline, join_names, placed, short, title
from resolver.common.results import Edit, Move, Result, Write
from resolver.explain.conflicts.holds import held
from resolver.explain.fixes.proposals import change_of_source
from resolver.explain.problems.diagnosis import Diagnosis, Stops
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import read
from resolver.kube.objects import edits, listings
from resolver.kube.objects.guards import STEP
from resolver.kube.objects.management import manager_of
from resolver.kube.objects.objects import KubeObject
from variables.model.bundles import Bundle, Crd
from variables.model.holds import HoldKind
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.requirements import NeedsApi
from variables.model.scope import Scope

# A guard causes the first two, and a catalog's pod restarts. If they last, the step times out.
_MAY_PASS: Collection[ProblemCode] = ("stalled", "olm-disagrees", "catalog-down")


class Step(NamedTuple):
    bundles: Sequence[str]
    """The names of the bundles that arrive, sorted. None does if only channels change."""
    moves: Sequence[Move] = ()
    """Empty too for a step that an earlier run has begun."""
    channels: Mapping[Ref, Json] = {}
    """The patch of each request that changes its channel first."""

    def __str__(self) -> str:
        hops = [
            f"{m.package} {f'{m.from_version} -> ' if m.from_version else ''}{m.version}"
            for m in self.moves
        ]
        changes = (f"the channel of {ref.name}" for ref in self.channels)
        return join_names(hops or self.bundles or changes, most=12)


NO_STEP = Step(())


class Writing(NamedTuple):
    edit: Edit
    done: str
    """What has been done once the edit is written."""


class Waiting(NamedTuple):
    why: str


class Soaking(NamedTuple):
    """The hop is finished, and has to stay healthy for so many more seconds."""

    left: float


class Doubting(NamedTuple):
    """The step seems to have failed. Lists are not read at one instant, so all are read again."""


class Locked(NamedTuple):
    """A guard or a pin stays after the run. The command lifts it."""

    message: str
    command: str


class Refusal(NamedTuple):
    """Why a step is not taken at all."""

    why: str
    command: str = ""


Action = Writing | Waiting | Soaking | Doubting | Locked


class StepFailed(Exception):
    pass


class Track:
    """A subclass knows how its OLM is steered."""

    def __init__(self, live: LiveCluster, options: Options, subject: str) -> None:
        self.subject = subject
        self._live = live
        self._options = options
        self._seen: tuple[object, Context, Scope] | None = None

    # What a subclass provides.

    def read_again(self) -> None:
        raise NotImplementedError

    def writes(self, steps: Sequence[Step]) -> Iterable[Write]:
        """Every kind of write that these steps, and the end, may need."""
        raise NotImplementedError

    def begun(self) -> Step | None:
        """The step that an earlier run has set off, and has not seen to stay healthy."""
        raise NotImplementedError

    def moves_by_itself(self) -> bool:
        """Whether OLM would move something unasked, and we could keep it from that."""
        raise NotImplementedError

    def hold(self) -> Iterator[Action]:
        """Keep everything where it is, with no step under way."""
        raise NotImplementedError

    def end(self, has_more_ahead: bool) -> Iterator[Action]:
        """Let go only if OLM is known to stay. With ``has_more_ahead``, hold it in any case."""
        raise NotImplementedError

    def refusal_to_hold(self) -> Refusal | None:
        """Why OLM cannot be kept from moving on, if it would."""
        return None

    def explanation(self) -> Result:
        raise NotImplementedError

    def _holder(self) -> KubeObject | None:
        """The guard, or the extension if it has our pin."""
        raise NotImplementedError

    def _read(self) -> tuple[Context, Scope]:
        """The track as its OLM sees it, but without our guard."""
        raise NotImplementedError

    def _steering(self, step: Step) -> list[Edit]:
        """The edits of ``context`` after which OLM takes the step, and nothing else."""
        raise NotImplementedError

    def _set_off(self, step: Step, known: Collection[object]) -> Iterator[Action]:
        """Steer until OLM has begun the step. ``known`` are the errors that there were before."""
        raise NotImplementedError

    def _unfinished(self, step: Step) -> Iterable[str]:
        """What OLM has yet to do, besides what a hold shows. Raises StepFailed."""
        raise NotImplementedError

    def _last_changes(self, step: Step) -> object:
        """A value that differs if the operators have stumbled between two readings."""
        raise NotImplementedError

    def _busy(self) -> Iterable[str]:
        """What OLM has to finish before it can be steered, besides what a hold shows."""
        return ()

    def _objections(self, step: Step, rehearsal: Assessment) -> Iterable[Refusal]:
        return ()

    # What all tracks share.

    @property
    def context(self) -> Context:
        return self._now()[0]

    @property
    def scope(self) -> Scope:
        return self._now()[1]

    @property
    def requests(self) -> Sequence[Request]:
        return self.scope.requests

    def is_held(self) -> bool:
        """Whether it has a guard or a pin of ours."""
        return self._holder() is not None

    def abandoning(self) -> str:
        """The command that gives up a begun step, and leaves its guard or its pin."""
        if not ((holder := self._holder()) and STEP.or_default(holder.data)):
            return ""
        return self.context.kubectl.line(edits.patch(holder, STEP.patch(None)))

    def movers(self, step: Step) -> list[Request]:
        packages = {bundle.package for bundle in self.bundles_of(step)}
        return [
            request
            for request in self.requests
            if request.package in packages
            or request.ref in step.channels
            or (request.installed and request.installed.bundle.name in step.bundles)
        ]

    def bundles_of(self, step: Step) -> list[Bundle]:
        homes, catalogs = {m.bundle: m.catalog for m in step.moves}, self.context.catalogs.all
        found = (
            listings.in_any_package(sorted(catalogs, key=lambda c: c.name != homes.get(n)), n)
            for n in step.bundles
        )
        return [entry.bundle for entry in found if entry]

    def crds(self, step: Step) -> set[Crd]:
        """The CRDs that the step's bundles own or need. All namespaces share them."""
        bundles = self.bundles_of(step)
        needed = (n.api for b in bundles for n in b.requirements if isinstance(n, NeedsApi))
        return {api.crd for api in (*needed, *(api for bundle in bundles for api in bundle.apis))}

    def refusal(self, step: Step) -> Refusal | None:
        """What is known against a step of the plan, however far ahead it lies."""
        for move in step.moves:
            if move.risk == "data-loss":
                return Refusal(f"it can lose data: {move.note}")
            if move.action in ("downgrade", "reinstall"):
                return Refusal(f"it is a {move.action} of {move.package}")
        return None

    def obstacle(self, step: Step) -> Waiting | Refusal | None:
        """Rehearse the next step: assess the cluster as if it were steered there."""
        rehearsal, movers = self._rehearsed(step), self.movers(step)
        needs = [need for bundle in self.bundles_of(step) for need in bundle.requirements]
        needed = [
            member
            for member in self.scope.members
            if member.installed and any(need.matches(member.installed.bundle) for need in needs)
        ]
        refs = {member.ref for member in (*movers, *needed)}
        errors = [
            one
            for one in self._errors(rehearsal)
            if one.stops >= Stops.RESOLUTION or any(m.ref in refs for m in one.members)
        ]
        if lasting := [one for one in errors if one.code not in (*_MAY_PASS, "unhealthy")]:
            return Refusal(_told(lasting[0]))
        waits = [
            *self._holds(movers, "Unhealthy", "NotUpgradeable"),
            *self._holds(self.requests, "Progressing"),
            *(_told(one) for one in errors if one.code in ("unhealthy", "catalog-down")),
            *self._busy(),
        ]
        return Waiting(waits[0]) if waits else next(iter(self._objections(step, rehearsal)), None)

    def take(self, step: Step, soak: float) -> Iterator[Action]:
        """Raises StepFailed."""
        movers = {request.ref for request in self.movers(step)}
        others = (e for e in self._errors(self._rehearsed(step)) if movers.isdisjoint(_refs(e)))
        known = {_key(one) for one in others}
        ailing = {r.ref for r in self.requests if any(self._holds([r], "Unhealthy"))} - movers
        if step.moves or step.channels:
            yield from self._set_off(step, known)
        if step.bundles:
            yield from self._proving(step, soak, known, ailing)
        yield from self.hold()

    def failing(self, bundles: Collection[str]) -> str:
        """Why one of these bundles is unhealthy. Empty if none is."""
        own = (r for r in self.requests if r.installed and r.installed.bundle.name in bundles)
        return next(self._holds(own, "Unhealthy"), "")

    def _proving(
        self, step: Step, soak: float, known: Collection[object], ailing: Collection[Ref]
    ) -> Iterator[Action]:
        """Wait until the hop is finished, and has stayed so. The ``ailing`` were so before it."""
        end, last = 0.0, None
        while True:
            yield from self._checking(step, known)
            watched = [request for request in self.requests if request.ref not in ailing]
            left = [*self._unfinished(step), *self._holds(watched, "Unhealthy", "Progressing")]
            if left or (end and self._last_changes(step) != last):
                end = 0.0
                yield Waiting(
                    left[0] if left else "it has not stayed healthy, so the soak restarts"
                )
            elif end and time.monotonic() >= end:
                return
            else:
                end, last = end or time.monotonic() + soak, self._last_changes(step)
                yield Soaking(max(0.0, end - time.monotonic()))

    def _checking(self, step: Step, known: Collection[object]) -> Iterator[Action]:
        """Raise StepFailed for a new error."""

        def new_error() -> Diagnosis | None:
            errors = (e for e in self._errors(self._rehearsed(step)) if e.code not in _MAY_PASS)
            return next((one for one in errors if _key(one) not in known), None)

        if (error := new_error()) and error.code != "unhealthy":
            yield Doubting()
            error = new_error()
        if error:
            raise StepFailed(_told(error))

    def _unreadable(self) -> str:
        """Why the edges ahead of a request are unknown. Empty if all are known."""
        for request in (one for one in self.requests if not one.terminating):
            if request.fault or not request.candidates.catalogs or request.offer().fault:
                return f"what its catalog offers {short(request.ref)} is unknown"
        return ""

    def _rehearsed(self, step: Step) -> Assessment:
        context = self.context
        apis = {api for bundle in self.bundles_of(step) for api in bundle.native_apis}
        served = context.invocation._replace(served=self._live.serves(apis))
        inventory = context.inventory.edited(self._steering(step))
        return Assessment(context._replace(invocation=served).with_inventory(inventory))

    def _errors(self, assessment: Assessment) -> Iterator[Diagnosis]:
        own = {request.ref for request in self.requests}
        errors = (one for one in assessment.diagnoses if one.severity == "error")
        return (one for one in errors if not own.isdisjoint(_refs(one)))

    def _holds(self, requests: Iterable[Request], *kinds: HoldKind) -> Iterator[str]:
        """No force lifts a hold here."""
        for entry in filter(None, (request.installed for request in requests)):
            yield from (held(title(entry.bundle), h) for h in entry.holds if h.kind in kinds)

    def _for_the_source(self, edit: Edit, what: str) -> Refusal | None:
        """The refusal to edit an object that Git or a policy would change back."""
        obj = self.context.inventory[self.context.inventory.ref_of(edit)]
        if not (manager := manager_of(obj.data)):
            return None
        command = change_of_source(edit, self.context) or self.context.kubectl.line(edit)
        return Refusal(f"{placed(obj.ref)} {manager}, so {what}", command)

    def _now(self) -> tuple[Context, Scope]:
        if not self._seen or self._seen[0] is not self._live.cluster:
            self._seen = self._live.cluster, *self._read()
        return self._seen[1:]

    def _scope_in(self, context: Context, namespace: str | None) -> Scope:
        own = (s for s in read(context).scopes if s.namespace == namespace and s.machine is None)
        return next(own, Scope(namespace))


def _refs(error: Diagnosis) -> list[Ref]:
    return [member.ref for member in error.members]


def _key(error: Diagnosis) -> object:
    return error.code, frozenset(_refs(error))


def _told(error: Diagnosis) -> str:
    return f"{headline(error.message).removesuffix('.')} ({error.code})"
