"""Choosing a mirror, and proving it by planning every cluster on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from enum import IntEnum, auto

from constraints import Deadline, Timeout
from resolver.api.mirror.sites import Mirrored, Site
from resolver.common.schedule import MOST
from variables.mirroring import smallest
from variables.mirroring.needs import Needs
from variables.mirroring.pruning import Choice
from variables.model.bundles import Entry
from variables.model.catalog import Channel, Package

Realise = Callable[[Choice], tuple[Mirrored, Collection[Package]]]
"""Gives the catalogs that a choice leads to, and the full packages in which it is not valid."""


class _Effort(IntEnum):
    """Each level is tried when the one before it has failed its proof, or has run out of time."""

    LOOSE = auto()
    STRICT = auto()
    SPANNING = auto()
    WHOLE = auto()


class _Component:
    """The groups that share packages."""

    def __init__(self, needs: Sequence[Needs]) -> None:
        self.needs = needs
        self.effort = _Effort.LOOSE
        self.strict: set[Needs] = set()
        self.choice: Choice | None = None
        self.least = 0
        """No mirror has fewer bundles than this."""

    @property
    def is_padded(self) -> bool:
        is_exact = all(one.is_strictness_exact for one in self.strict)
        return self.effort > _Effort.STRICT or not (is_exact or self.size == self.least)

    @property
    def size(self) -> int:
        return len({entry.bundle for entries in (self.choice or {}).values() for entry in entries})

    def has_failed(self, unserved: Collection[Needs]) -> None:
        self.least = self.least or self.size
        loose = [one for one in self.needs if one in unserved and one not in self.strict]
        self.strict.update(loose)
        is_new = loose and self.effort <= _Effort.STRICT
        self.effort = _Effort.STRICT if is_new else _Effort(max(self.effort + 1, _Effort.SPANNING))
        self.choice = None


class MirrorSearch:
    """A search that follows an ``earlier`` one reuses its choices, and rewrites no edge."""

    def __init__(
        self,
        clusters: Sequence[Site[Needs]],
        deadline: Deadline,
        earlier: MirrorSearch | None = None,
    ) -> None:
        self._clusters = clusters
        self._deadline = deadline
        self._earlier = earlier
        needs = (one for cluster in clusters for one in cluster.needs or ())
        self._parts = list(map(_Component, smallest.components(needs)))
        self._unplanned = [p for c in clusters if c.needs is None for p in c.packages_in_play()]
        self.plans: dict[str, Sequence[Needs]] = {}
        """The plans of each cluster on the mirror, as far as there was time for them."""

    @property
    def padded(self) -> list[str]:
        """The packages of which more may be kept than is needed."""
        parts = (part for part in self._parts if part.is_padded)
        packages = (package for part in parts for one in part.needs for package in one.packages)
        return sorted({package.name for package in (*packages, *self._unplanned)})

    def run(self, realise: Realise) -> Choice:
        """Return a sufficient choice. The last resort is whole packages, which need no proof."""
        with suppress(Timeout):
            while not self._is_proven(realise):
                pass
            return self._choice()
        self.plans = {}
        for part in self._parts:
            part.effort, part.choice = _Effort.WHOLE, None
        return self._choice()

    def _is_proven(self, realise: Realise) -> bool:
        catalogs, invalid = realise(self._choice())
        with self._deadline.share(1):
            self.plans = {c.name: c.on(catalogs, self._deadline) for c in self._clusters if c.needs}
        unserved = {one for c in self._clusters for one in c.unserved(self.plans.get(c.name, []))}
        failed = [
            part
            for part in self._parts
            if part.effort < _Effort.WHOLE
            and any(n in unserved or any(p in invalid for p in n.packages) for n in part.needs)
        ]
        for part in failed:
            part.has_failed(unserved)
        return not failed

    def _choice(self) -> Choice:
        pending = [part for part in self._parts if part.choice is None]
        pending.sort(key=lambda part: len(part.needs))
        with self._deadline.share(MOST):
            chosen = self._deadline.in_turns(pending, self._choose)
        for part in pending:
            part.choice = chosen[part]
        found: dict[Channel, Collection[Entry]] = {}
        for part in self._parts:
            own = (part.choice or {}).items()
            found |= {c: entries for c, entries in own if len(entries) >= len(found.get(c, ()))}
        return found | dict(smallest.whole(self._unplanned))

    def _choose(self, part: _Component) -> Choice:
        if part.effort <= _Effort.STRICT:
            with suppress(Timeout):
                if choice := self._known(part) or smallest.smallest(
                    part.needs, part.strict, self._deadline, as_written=bool(self._earlier)
                ):
                    return choice
                if not any(one.packages and any(one.always()) for one in part.needs):
                    return {}
            part.effort = _Effort.SPANNING
        if part.effort is _Effort.SPANNING:
            return smallest.spanning(part.needs)
        return smallest.whole(self._in_play(part))

    def _known(self, part: _Component) -> Choice | None:
        """The earlier search's choice, if that keeps every edge as it is written."""
        if self._earlier is None or part.effort is not _Effort.LOOSE:
            return None
        choice = self._earlier._parts[self._parts.index(part)].choice
        return choice if choice and smallest.is_as_written(choice) else None

    def _in_play(self, part: _Component) -> list[Package]:
        own = (one for one in self._clusters if not set(one.needs or ()).isdisjoint(part.needs))
        members = [member for one in part.needs for member in one.scope.members]
        return [package for cluster in own for package in cluster.packages_in_play(members)]
