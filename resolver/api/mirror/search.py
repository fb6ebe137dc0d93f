"""Choosing a mirror, and proving it by planning every cluster on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum, auto

from constraints import Deadline, Timeout
from resolver.api.mirror.fleet import FleetCluster
from variables.mirroring import smallest
from variables.mirroring.smallest import Choice, Needs
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Package
from variables.planning.group_plan import GroupPlan

Realise = Callable[[Choice], tuple[Mapping[str, Catalog], Collection[str]]]
"""Gives the catalogs that a choice leads to, and the packages in which it is not valid."""


class _Effort(IntEnum):
    """Each is tried when the one before it has failed its proof, or has run out of time."""

    SKETCHED = auto()
    TIMED = auto()
    SPANNING = auto()
    WHOLE = auto()


class _Part:
    """The groups that share packages."""

    def __init__(self, needs: Sequence[Needs]) -> None:
        self.needs = needs
        self.effort = _Effort.SKETCHED
        self.timed: set[Needs] = set()
        self.choice: Choice | None = None

    def has_failed(self, let_down: Collection[Needs]) -> None:
        untimed = [one for one in self.needs if one in let_down and one not in self.timed]
        self.timed.update(untimed)
        is_new = untimed and self.effort <= _Effort.TIMED
        self.effort = _Effort.TIMED if is_new else _Effort(max(self.effort + 1, _Effort.SPANNING))
        self.choice = None


class MirrorSearch:
    """After an ``earlier`` search, which saves it some work, no edge is spelt anew."""

    def __init__(
        self,
        clusters: Sequence[FleetCluster],
        deadline: Deadline,
        earlier: MirrorSearch | None = None,
    ) -> None:
        self._clusters = clusters
        self._deadline = deadline
        self._earlier = earlier
        needs = (one for cluster in clusters for one in cluster.needs or ())
        self._parts = list(map(_Part, smallest.components(needs)))
        self._unplanned = [p for s in clusters if s.needs is None for p in s.packages_in_play()]
        self.plans: dict[str, list[GroupPlan]] = {}
        """Those of each cluster on the mirror, as far as there was time for them."""

    @property
    def padded(self) -> list[str]:
        """The packages of which more may be kept than is needed."""
        parts = (part for part in self._parts if part.effort > _Effort.TIMED)
        packages = (package for part in parts for one in part.needs for package in one.packages)
        return sorted({package.name for package in (*packages, *self._unplanned)})

    def run(self, realise: Realise) -> Choice:
        """Whole packages need no proof, so it always ends with a choice that is sufficient."""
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
            self.plans = {s.name: s.on(catalogs, self._deadline) for s in self._clusters if s.needs}
        let_down = {one for s in self._clusters for one in s.let_down(self.plans.get(s.name, []))}
        failed = [
            part
            for part in self._parts
            if part.effort < _Effort.WHOLE
            and any(n in let_down or any(p.name in invalid for p in n.packages) for n in part.needs)
        ]
        for part in failed:
            part.has_failed(let_down)
        return not failed

    def _choice(self) -> Choice:
        pending = [part for part in self._parts if part.choice is None]
        with self._deadline.share(0.5):
            for done, part in enumerate(sorted(pending, key=lambda part: len(part.needs))):
                with self._deadline.share(min(1, 3 / (len(pending) - done))):
                    part.choice = self._choose(part)
        found: dict[Channel, Collection[Entry]] = {}
        for part in self._parts:
            found |= {
                c: e for c, e in (part.choice or {}).items() if len(e) >= len(found.get(c, ()))
            }
        return found | dict(smallest.whole(self._unplanned))

    def _choose(self, part: _Part) -> Choice:
        if part.effort <= _Effort.TIMED:
            with suppress(Timeout):
                if choice := self._known(part) or smallest.smallest(
                    part.needs, part.timed, self._deadline, as_written=bool(self._earlier)
                ):
                    return choice
                if not any(one.packages and any(one.always()) for one in part.needs):
                    return {}
            part.effort = _Effort.SPANNING
        if part.effort is _Effort.SPANNING:
            return smallest.spanning(part.needs)
        return smallest.whole(self._in_play(part))

    def _known(self, part: _Part) -> Choice | None:
        """The smallest mirror, if it has no gap that an edge had to be spelt anew for."""
        if self._earlier is None or part.effort is not _Effort.SKETCHED:
            return None
        choice = self._earlier._parts[self._parts.index(part)].choice
        return choice if choice and smallest.is_as_written(choice) else None

    def _in_play(self, part: _Part) -> list[Package]:
        own = (
            cluster
            for cluster in self._clusters
            if not set(cluster.needs or ()).isdisjoint(part.needs)
        )
        members = [member for one in part.needs for member in one.scope.members]
        return [package for cluster in own for package in cluster.packages_in_play(members)]
