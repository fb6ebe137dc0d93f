"""Steering OLM v1 with a pin. The range that the pin replaces is kept in an annotation."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import reduce

from resolver.api.inputs.live import LiveCluster
from resolver.api.resolve import resolve
from resolver.api.upgrade.tracks import (
    NO_STEP,
    Action,
    Locked,
    Refusal,
    Step,
    StepFailed,
    Track,
    Writing,
)
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.phrases import placed, reported, title
from resolver.common.results import Edit, Result, Write
from resolver.explain.report.assessment import Assessment
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import (
    CLUSTER_EXTENSION,
    PINNED_TO,
    RANGE_BEFORE,
    own_range,
    pinned_by_upgrade,
    unpinning,
)
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, extensions, times
from resolver.kube.objects.guards import STEP
from resolver.kube.objects.kubectl import commented_out
from resolver.kube.objects.management import manager_of
from resolver.kube.objects.objects import GENERATION, KubeObject
from resolver.kube.objects.resources import DEPLOYMENT, OPERATOR_CONDITION
from variables.model.bundles import Bundle
from variables.model.dropped_crds import losses_beyond, runs_on
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope

_KIND = KINDS[CLUSTER_EXTENSION.kind]


class ExtensionTrack(Track):
    def __init__(self, live: LiveCluster, options: Options, ref: Ref) -> None:
        super().__init__(live, options, str(ref))
        self._ref = ref

    @property
    def requests(self) -> Sequence[Request]:
        return [request for request in self.scope.requests if request.ref == self._ref]

    def read_again(self) -> None:
        namespace = extensions.NAMESPACE.or_default(self._obj.data)
        self._live.read_some(namespace, (CLUSTER_EXTENSION, DEPLOYMENT, OPERATOR_CONDITION))

    def writes(self, steps: Sequence[Step]) -> Iterator[Write]:
        purposes = ["pin the version for each hop, and restore the range"]
        purposes += ["change the channels"] * any(step.channels for step in steps)
        for purpose in purposes:
            name = CLUSTER_EXTENSION.qualified_name
            yield Write(verb="patch", resource=name, namespace=None, purpose=purpose)

    def begun(self) -> Step | None:
        name = STEP.or_default(self._obj.data) if pinned_by_upgrade(self._obj) else ""
        return Step([name]) if name else None

    def moves_by_itself(self) -> bool:
        return not manager_of(self._obj.data) and self._next_by_olm() is not None

    def refusal_to_hold(self) -> Refusal | None:
        if not (taken := self._next_by_olm()):
            return None
        pin = edits.patch(self._obj, _KIND.set_range(self._version(NO_STEP)) or {})
        return self._for_the_source(pin, f"commit a pin there, or OLM goes on to {title(taken)}")

    def hold(self) -> Iterator[Action]:
        while edit := self._pin(NO_STEP):
            yield Writing(edit, f"pinned it where it is, at {PINNED_TO.of(edit.patch)}")

    def end(self, has_more_ahead: bool) -> Iterator[Action]:
        if has_more_ahead and not manager_of(self._obj.data):
            yield from self.hold()
        while pin := pinned_by_upgrade(self._obj):
            obj, change = self._obj, unpinning(self._obj)
            if doubt := self._unreadable():
                yield Locked(f"it stays pinned to {pin}, since {doubt}.", "")
                return
            own = f"its own range {own_range(obj)}" if own_range(obj) else "its open range"
            context = self.context.with_inventory(
                self.context.inventory.edited([edits.patch(obj, change)])
            )
            scope = self._scope_in(context, None)
            [request] = (one for one in scope.requests if one.ref == self._ref)
            entry = request.installed
            if entry and not request.in_range(entry.bundle):
                kept = edits.combined(change, _KIND.set_range(pin) or {})
                yield Writing(edits.patch(obj, kept), f"left {pin} in place of {own}")
            elif entry and (has_more_ahead or runs_on(scope, request, entry)):
                yield self._locked(edits.patch(obj, change), scope, request)
                return
            elif refusal := self._for_the_source(edits.patch(obj, change), f"restore {own} there"):
                yield Locked(f"it stays pinned to {pin}: {refusal.why}.", refusal.command)
                return
            else:
                yield Writing(edits.patch(obj, change), f"restored {own}")

    def explanation(self) -> Result:
        names = [request.package for request in self.requests]
        return resolve(self._live.cluster, only=names, **self._options)

    @property
    def _obj(self) -> KubeObject:
        if obj := self.context.inventory.get(self._ref):
            return obj
        raise StepFailed(f"{placed(self._ref)} has been deleted")

    def _holder(self) -> KubeObject | None:
        return self._obj if pinned_by_upgrade(self._obj) else None

    def _next_by_olm(self) -> Bundle | None:
        hops = (runs_on(self.scope, r, r.installed) for r in self.requests if r.installed)
        return next((entry.bundle for entry in hops if entry), None)

    def _read(self) -> tuple[Context, Scope]:
        context = self._live.cluster.context(self._options)
        return context, self._scope_in(context, None)

    def _steering(self, step: Step) -> list[Edit]:
        """With a new generation, since what OLM has said of the present range then lapses."""
        if not (pin := (step.moves or step.channels) and self._pin(step)):
            return []
        later = GENERATION.patch(GENERATION.or_default(self._obj.data) + 1)
        return [pin, edits.patch(self._obj, later)]

    def _busy(self) -> Iterator[str]:
        if self._obj.terminating:
            yield f"{placed(self._ref)} is being deleted"

    def _objections(self, step: Step, rehearsal: Assessment) -> Iterator[Refusal]:
        for one in (one for one in rehearsal.inputs.extensions if one.request.ref == self._ref):
            if step.bundles and not (one.winner and one.winner.name in step.bundles):
                taken = f"install {title(one.winner)}" if one.winner else "not resolve"
                yield Refusal(f"OLM v1 would {taken} with that pin")
        for doubt in rehearsal.warnings:
            if doubt.code == "data-loss" and self._ref in doubt.objects:
                yield Refusal(f"it can lose data. {doubt.message.removesuffix('.')}")
        change = edits.combined(_KIND.set_range(self._version(step)) or {}, self._channels(step))
        advice = "commit this hop there, and run the command again once it is healthy"
        yield from filter(None, [self._for_the_source(edits.patch(self._obj, change), advice)])

    def _set_off(self, step: Step, known: Collection[object]) -> Iterator[Action]:
        before = own_range(self._obj)
        while edit := self._pin(step):
            if own_range(self._obj) != before:
                raise StepFailed(f"somebody has changed the range of {placed(self._ref)}")
            yield Writing(edit, f"pinned it to {self._version(step)}")

    def _unfinished(self, step: Step) -> Iterator[str]:
        obj, [request] = self._obj, self.requests
        if not pinned_by_upgrade(obj):
            raise StepFailed(f"somebody has changed the range of {placed(self._ref)}")
        if not (request.installed and request.installed.bundle.name in step.bundles):
            yield f"OLM has yet to install {step.bundles[0]}"
        elif (said := extensions.progressing(obj)) and extensions.is_about_earlier_spec(obj, said):
            yield "OLM has yet to report on the pin"
        elif said and said.reason != "Succeeded":
            yield f"it says {reported(said)}"

    def _last_changes(self, step: Step) -> object:
        deployments = self.context.inventory.deployments_of(self._obj)
        return [times.latest(times.within(one.data.get("status"))) for one in deployments]

    def _version(self, step: Step) -> str:
        installed = (r.installed.bundle.version for r in self.requests if r.installed)
        return str(next(filter(None, (*(move.version for move in step.moves), *installed)), ""))

    def _channels(self, step: Step) -> Json:
        return step.channels.get(self._ref, {})

    def _pin(self, step: Step) -> Edit | None:
        """One patch, so that no pin is ever without the range to restore. None if it is set."""
        obj, version = self._obj, self._version(step)
        parts = [
            _KIND.set_range(version) or {},
            self._channels(step),
            PINNED_TO.patch(version),
            RANGE_BEFORE.patch(own_range(obj) or None),
            STEP.patch(" ".join(step.bundles) or None),
        ]
        change = reduce(edits.combined, parts)
        is_new = version and edits.merge(obj.data, change) != obj.data
        return edits.patch(obj, change) if is_new else None

    def _locked(self, lifting: Edit, scope: Scope, request: Request) -> Locked:
        assert request.installed
        taken = runs_on(scope, request, request.installed)
        why = f"go on to {title(taken.bundle)}" if taken else "not keep to the rest of the plan"
        message = f"it stays pinned to {request.installed.bundle.version}, or OLM would {why}"
        lines = [self.context.kubectl.line(lifting)]
        if any(losses_beyond(scope, request, request.installed)):
            message, lines = f"{message}, and lose data on its way", commented_out(lines)
        return Locked(
            f"{message}. The next `opresolve upgrade` moves the pin. To remove it:",
            "\n".join(lines),
        )
