"""Proposals for a namespace's OperatorGroup. Each has to suit the operators that run there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from resolver.common.phrases import join_names, title
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.kube.objects import edits, operator_groups
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import CREATED, KubeObject
from resolver.kube.objects.operator_groups import SETTABLE_MODES
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import OPERATOR_GROUP
from variables.model.bundles import Bundle, Entry
from variables.model.moves import Cause
from variables.model.scope import Scope
from variables.sources.platform import WrongInstallMode

_TARGETS = {"OwnNamespace": "its own namespace", "AllNamespaces": "all namespaces"}


def is_about_install_modes(cause: Cause) -> bool:
    return any(isinstance(rule.reason, WrongInstallMode) for _, rule in cause.rules)


def keep_one(inventory: Inventory, scope: Scope) -> Iterator[Proposal]:
    """Keep one of several groups: any that suits the most installed bundles, the oldest first."""

    def misfits(group: KubeObject) -> list[Bundle]:
        return lacking(operator_groups.install_modes(Reader(inventory), group), scope.installed)

    groups = sorted(_groups(inventory, scope), key=lambda g: str(CREATED.or_default(g.data) or "~"))
    fewest = min(len(misfits(group)) for group in groups)
    for kept in (group for group in groups if len(misfits(group)) == fewest):
        others = [group for group in groups if group is not kept]
        names = join_names(group.ref.name for group in others)
        summary = f"keep the OperatorGroup {kept.ref.name}, and delete {names}"
        if fewest:
            summary += f"; {join_names(map(title, misfits(kept)))} cannot run under it"
        yield Proposal(Harm.REPAIR, summary, list(map(edits.delete, others)))


def edit(inventory: Inventory, scope: Scope) -> Iterator[Proposal]:
    groups = _groups(inventory, scope)
    if len(groups) != 1:
        return
    ref = groups[0].ref
    for mode in SETTABLE_MODES:
        if scope.platform.install_modes != (mode,) and not lacking([mode], scope.installed):
            summary = (
                f"make the OperatorGroup {ref.name} target {_TARGETS[mode]} ({mode}); "
                f"every operator in {ref.namespace} then watches that"
            )
            change = edits.patch(groups[0], operator_groups.set_mode(ref.namespace, mode))
            yield Proposal(Harm.RETARGET, summary, [change])


def create(namespace: str, entries: Sequence[Entry]) -> Iterator[Proposal]:
    for mode in SETTABLE_MODES:
        if not lacking([mode], entries):
            summary = f"create an OperatorGroup that targets {_TARGETS[mode]} ({mode})"
            group = operator_groups.new_group(namespace, mode)
            yield Proposal(Harm.REPAIR, summary, [edits.create(group)])


def dropped(inventory: Inventory, scope: Scope) -> Proposal:
    """Delete the groups. This is no fix: its trial shows what any install mode would allow."""
    return Proposal(Harm.REMOVE, "", list(map(edits.delete, _groups(inventory, scope))))


def lacking(modes: Sequence[str], entries: Iterable[Entry]) -> list[Bundle]:
    """The bundles that declare their install modes, and lack one of ``modes``."""
    bundles = (entry.bundle for entry in entries)
    return [b for b in bundles if b.install_modes is not None and set(modes) - set(b.install_modes)]


def modes_of(entries: Iterable[Entry]) -> dict[str, tuple[str, ...]]:
    """The install modes of each bundle that declares them, by the bundle's title."""
    return {title(e.bundle): m for e in entries if (m := e.bundle.install_modes) is not None}


def without_common_mode(entries: Iterable[Entry]) -> dict[str, tuple[str, ...]]:
    """A minimal set of the bundles that no one mode suits, with their modes. Empty if one does."""
    modes = modes_of(entries)

    def have_none(names: Sequence[str]) -> bool:
        return bool(names) and not set.intersection(*(set(modes[name]) for name in names))

    kept = list(modes)
    if not have_none(kept):
        return {}
    for name in reversed(modes):
        if have_none(others := [other for other in kept if other != name]):
            kept = others
    return {name: modes[name] for name in kept}


def _groups(inventory: Inventory, scope: Scope) -> list[KubeObject]:
    return inventory.within(OPERATOR_GROUP, scope.namespace or "")
