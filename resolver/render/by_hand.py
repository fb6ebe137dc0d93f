"""The kubectl lines that take the steps of a platform upgrade without ``upgrade``.

OLM v0 is steered as that command does it, with a guard. Each line runs only if those before it in
its namespace have succeeded.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from resolver.common.results import Move, Stage
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import guards
from resolver.kube.objects.kubectl import TIMEOUT, chained, compact, kubectl_line, shell_line
from resolver.kube.objects.resources import CSV, DEPLOYMENT, INSTALL_PLAN
from resolver.kube.objects.subscriptions import NUDGE, SUBSCRIPTION
from resolver.render.locks import can_be_guarded
from variables.model.refs import Ref

_APPROVE = ("--type=merge", "-p", '{"spec":{"approved":true}}')

# Go templates over a list of InstallPlans, and over one of them.
_WAITS = (
    "{{range .items}}{{if .status}}"
    '{{if eq .status.phase "RequiresApproval"}}%s{{end}}'
    "{{end}}{{end}}"
)
_NAME = "{{.metadata.name}}{{println}}"
_HAS_JUST = (
    "{{$csvs := .spec.clusterServiceVersionNames}}{{$ok := eq (len $csvs) %d}}"
    "{{range $csvs}}{{if not (eq . %s)}}{{$ok = false}}{{end}}{{end}}"
)
_IF_SO = "{{if $ok}}" + _NAME + "{{end}}"
_IF_NOT = "{{if not $ok}}" + _NAME + "{{end}}"

Versions = Mapping[str, str]
"""By package."""


class ByHand:
    """``kubectl`` are the flags that choose the cluster. The steps have to be given in order."""

    def __init__(self, kubectl: Sequence[str]) -> None:
        self._flags = kubectl
        self._guarded: set[str] = set()

    def stage(self, stage: Stage) -> Iterator[list[str]]:
        """The lines of each step."""
        passing = _passing(stage)
        for moves, standing in zip(stage.steps, _after_each_step(stage), strict=True):
            by_namespace = defaultdict(list)
            for move in moves:
                by_namespace[move.namespace if can_be_guarded(move) else None].append(move)
            others = by_namespace.pop(None, [])
            lines = [line for move in others for line in move.command.splitlines()]
            for move in (move for move in others if id(move) not in passing):
                lines += chained(list(self._waits(move)))
            for name, own in by_namespace.items():
                lines += chained(list(self._steering(name or "", own, standing[name or ""])))
            yield lines

    def letting_go(self, edited: Iterable[str]) -> Iterator[str]:
        """A plan that waits keeps waiting, even once approval is automatic again."""
        for namespace in sorted({*self._guarded, *edited}):
            name = guards.name_of("guard", namespace)
            deletion = self._kubectl(namespace, "delete", CSV.qualified_name, name)
            lifting = [deletion] if namespace in self._guarded else []
            yield from chained([self._deleting(namespace, _NAME), *lifting, self._nudge(namespace)])

    def _steering(self, namespace: str, moves: Sequence[Move], versions: Versions) -> Iterator[str]:
        """A new Subscription comes before the guard, or OLM might generate one of its own."""
        creating = [move for move in moves if any(edit.op == "create" for edit in move.edits)]
        yield from (line for move in creating for line in move.command.splitlines())
        yield self._guard(namespace, versions)
        yield "sleep 5"  # for the cache from which OLM resolves, and for a plan that it is making
        yield from (line for m in moves if m not in creating for line in m.command.splitlines())
        is_the_step = _HAS_JUST % (len(moves), " ".join(json.dumps(move.bundle) for move in moves))
        yield self._deleting(namespace, is_the_step + _IF_NOT)
        yield self._nudge(namespace)
        yield from self._approving(namespace, is_the_step + _IF_SO, moves[0].approval is not None)
        for move in moves:
            csv = _qualified(CSV.ref(namespace, move.bundle))
            yield self._kubectl(namespace, "wait", "--for=create", csv, TIMEOUT)
            yield from self._waits(move)
            if move.from_:
                old = _qualified(CSV.ref(namespace, move.from_))
                yield self._kubectl(namespace, "wait", "--for=delete", old, TIMEOUT)
            owned = DEPLOYMENT.qualified_name, f"--selector=olm.owner={move.bundle}"
            yield self._kubectl(namespace, "rollout", "status", *owned, TIMEOUT)

    def _guard(self, namespace: str, versions: Versions) -> str:
        properties = guards.within(versions)
        guard = guards.new("guard", namespace, properties)
        if namespace in self._guarded:
            change = "--type=merge", "-p", compact(guards.requiring(properties))
            return self._kubectl(namespace, "patch", CSV.qualified_name, guard.ref.name, *change)
        self._guarded.add(namespace)
        applying = self._kubectl(namespace, "apply", "-f", "-")
        return f"{shell_line(['printf', '%s', compact(guard.data)])} | {applying}"

    def _deleting(self, namespace: str, which: str) -> str:
        """OLM never updates a waiting InstallPlan."""
        deletion = self._kubectl(namespace, "delete", INSTALL_PLAN.qualified_name)
        return f'for plan in $({self._waiting(namespace, which)}); do {deletion} "$plan"; done'

    def _nudge(self, namespace: str) -> str:
        annotate = "annotate", SUBSCRIPTION.qualified_name, "--all", "--overwrite"
        return f'{self._kubectl(namespace, *annotate)} "{NUDGE.path[-1]}=$(date +%s)"'

    def _approving(self, namespace: str, which: str, is_manual: bool) -> Iterator[str]:
        """The latest such plan. Under automatic approval, one may still wait from earlier."""
        plans = INSTALL_PLAN.qualified_name
        latest = f"$({self._waiting(namespace, which)} | tail -n 1)"
        approval = f'{self._kubectl(namespace, "patch", plans)} "$plan" {shell_line(_APPROVE)}'
        if not is_manual:
            yield f"for plan in {latest}; do {approval}; done"
            return
        complete = "--for=jsonpath={.status.phase}=Complete", TIMEOUT
        yield f'for try in $(seq 450); do plan={latest}; [ -n "$plan" ] && break; sleep 2; done'
        yield approval
        yield f'{self._kubectl(namespace, "wait", plans)} "$plan" {shell_line(complete)}'

    def _waiting(self, namespace: str, each: str) -> str:
        output = "--sort-by=.spec.generation", f"--output=go-template={_WAITS % each}"
        return self._kubectl(namespace, "get", INSTALL_PLAN.qualified_name, *output)

    def _waits(self, move: Move) -> Iterator[str]:
        for wait in move.waits:
            ref = Ref(wait.kind, wait.namespace or "", wait.name)
            condition = f"--for=jsonpath={{.{wait.field}}}={wait.value}"
            yield self._kubectl(wait.namespace, "wait", condition, _qualified(ref), TIMEOUT)

    def _kubectl(self, namespace: str | None, *words: str) -> str:
        return kubectl_line(self._flags, namespace, *words)


def _after_each_step(stage: Stage) -> list[Mapping[str, Versions]]:
    """The versions in each namespace, worked out backwards from the end of the stage."""
    standing: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for one in filter(can_be_guarded, stage.selections):
        standing[one.namespace or ""][one.package or ""] = str(one.version)
    found: list[Mapping[str, Versions]] = []
    for moves in reversed(stage.steps):
        found.append({name: dict(versions) for name, versions in standing.items()})
        for move in filter(can_be_guarded, moves):
            versions = standing[move.namespace or ""]
            del versions[move.package or ""]
            versions |= {move.package or "": str(move.from_version)} if move.from_version else {}
    return found[::-1]


def _passing(stage: Stage) -> set[int]:
    """The ids of the hops that OLM v1 leaves again by itself, so that a wait may miss one."""
    found, following = set(), dict[object, Move]()
    for move in (move for step in reversed(stage.steps) for move in step):
        later = following.get((move.namespace, move.package))
        if later and not later.edits:
            found.add(id(move))
        following[move.namespace, move.package] = move
    return found


def _qualified(ref: Ref) -> str:
    return f"{RESOURCES[ref.kind].qualified_name}/{ref.name}"
