"""The sources put together: the variable for each member and each entry of a scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from functools import cache, cached_property
from weakref import WeakKeyDictionary

from msgspec import Struct

from constraints import Constraint, Deadline, Dependency, Id, LazyProblem, Variable
from variables.model import paths
from variables.model.bundles import Entry, Installed, Requirement
from variables.model.catalog import Catalog
from variables.model.moves import AnyOf, Moves
from variables.model.requests import Member, Orphan, Request, cluster_entries
from variables.model.scope import Scope
from variables.solving.waivers import BrokenConstraint, Waiver, Waivers, broken_today, failing
from variables.sources import SOURCES
from variables.sources.exclusions import Approvals, Defects, Policies
from variables.sources.source import Source

_SMALL_CATALOG = 2000  # bundles, whose variables take some 40 ms


class Groups:
    """The connected components of the links that the sources declare.

    The links hold whatever channel, range or catalog a request names, so the effects of
    editing those stay within the request's group.
    """

    def __init__(self, scope: Scope, sources: Sequence[Source]) -> None:
        self._members = scope.members
        self._linkers = [source.links for source in _overriding("links", sources)]
        self._parent: dict[Hashable, Hashable] = {}
        for member in self._members:
            linked = [*self._walk(member)]
            roots = [self._root(node) for node in linked]
            self._parent.update(dict.fromkeys([*linked, *roots], member))
        self._group = {member: self._root(member) for member in self._members}

    def all(self) -> list[list[Member]]:
        """The members of each group, in the scope's order."""
        groups = defaultdict(list)
        for member, root in self._group.items():
            groups[root].append(member)
        return list(groups.values())

    def around(self, *nodes: Member | str) -> list[Member]:
        """The members that can affect these members or packages, or be affected by them."""
        roots = {self._root(linked) for node in nodes for linked in self._walk(node)}
        return [member for member, root in self._group.items() if root in roots]

    def links(self, node: Hashable) -> list[Hashable]:
        return [other for links in self._linkers for other in links(node)]

    def _walk(self, start: Hashable) -> Iterable[Hashable]:
        """All that links lead to. The walk stops at each node that already has a group."""
        return paths.explore([start], self._neighbours)

    def _neighbours(self, node: Hashable) -> list[Hashable]:
        if node in self._parent:
            return []
        if isinstance(node, Member):
            return [*filter(None, [node.package]), *cluster_entries(node)]
        return self.links(node)

    def _root(self, node: Hashable) -> Hashable:
        while (parent := self._parent.get(node, node)) is not node:
            node = parent
        return node


class Need(Struct, frozen=True, gc=False):
    """A requirement of one entry, with the entries that would meet it, best first."""

    owner: Entry
    requirement: Requirement
    candidates: tuple[Entry, ...]


class _OfEntry(Variable):
    __slots__ = ("needs",)

    def __init__(self, entry: Entry, constraints: list[Constraint]) -> None:
        super().__init__(entry, constraints)
        self.needs = _needs(self)


class Rules:
    """An immutable set of rules. ``variable(id)`` builds a variable when it is first asked for."""

    def __init__(self, moves: Moves, variables: _Variables, waivers: Waivers) -> None:
        self.moves = moves
        self.scope = moves.scope
        self.waivers = waivers
        self._variables = variables
        self.variable: Callable[[Id], Variable] = variables.__getitem__
        if waivers:
            self.variable = cache(lambda id: waivers.apply(variables[id]))

    @classmethod
    def of(cls, moves: Moves, *more: Source) -> Rules:
        """Every rule, and those of any further sources."""
        if moves.is_first_install:
            sources = [source(moves) for source in SOURCES if source.binds_a_first_install]
            return cls(moves, _Variables([*sources, *more]), Waivers())
        sources = [*(source(moves) for source in SOURCES), *more]
        if moves.scope.policy:
            sources.insert(SOURCES.index(Defects), Policies(moves, moves.scope.policy))
        if any(request.approved for request in moves.scope.requests):
            sources.insert(SOURCES.index(Defects), Approvals(moves))
        return cls(moves, _Variables(sources), Waivers())

    def sharing(self, other: Rules, is_alike: Callable[[Id], bool]) -> Rules:
        """The same rules, which take each variable that is alike from those of another scope."""
        variables = _Variables(self._variables.sources, (other._variables, is_alike))
        return Rules(self.moves, variables, self.waivers)

    def adding(self, source: Source) -> Rules:
        return Rules(self.moves, _Variables([*self._variables.sources, source]), self.waivers)

    def on_the_way(self) -> Rules:
        """Only the rules that bind every state of a plan."""
        sources = [source for source in self._variables.sources if source.holds_on_the_way]
        return Rules(self.moves, _Variables(sources), self.waivers)

    def waiving(self, waivers: Iterable[Waiver]) -> Rules:
        """The rules, less some that are broken today. Returns ``self`` if nothing is new."""
        wider = Waivers([*self.waivers, *waivers])
        return self if wider == self.waivers else Rules(self.moves, self._variables, wider)

    def build_ahead(self) -> None:
        """Build all the variables that a small catalog keeps, once, so that no later run has to.

        It exists for the benchmark rows "resolve 1,000 bundles".
        """
        kept = self._variables.kept[True]
        if kept is not None and not kept.is_built_ahead:
            packages = self.scope.catalogs[0].catalog.packages.values()
            if sum(len(one.bundles) for one in packages) <= _SMALL_CATALOG:
                for entry in (e for p in packages for c in p.channels.values() for e in c.chain):
                    _ = self._variables[entry].effects
            kept.is_built_ahead = True

    def problem(self, deadline: Deadline) -> LazyProblem:
        """A new problem over these rules, which remembers nothing of earlier questions."""
        return LazyProblem(self.variable, deadline, self._variables.unconditional)

    @property
    def groups(self) -> Groups:
        return self._variables.groups

    def needs(self, entry: Entry) -> list[Need]:
        """The entry's requirements, except those that are waived or cannot be read."""
        variable = self.variable(entry)
        return variable.needs if isinstance(variable, _OfEntry) else _needs(variable)

    def waived_needs(self, entry: Entry) -> list[Need]:
        if not (self.waivers and isinstance(entry, Installed)):
            return []
        needs = _needs(self._variables[entry])
        return [need for need in needs if BrokenConstraint(entry, need.requirement) in self.waivers]

    def broken_today(self, entries: Iterable[Installed]) -> list[Waiver]:
        """The rules of these entries that the cluster, as it is, breaks."""
        return [waiver for entry in entries for waiver in self._variables.broken.get(entry, ())]

    def failing_today(self, entries: Iterable[Installed]) -> list[BrokenConstraint]:
        """As ``broken_today``, without the overlaps, which take a look at every entry."""
        installed, constraints = self._variables.installed, self._variables.waivable
        return [
            one for e in entries if e in installed for one in failing(e, constraints(e), installed)
        ]

    def relied_on(self, entries: Iterable[Installed]) -> list[Installed]:
        """The entries, and all that is installed and meets their needs, directly or not."""

        def providers(entry: Installed) -> list[Installed]:
            needs = (c for c in self._variables[entry].constraints if isinstance(c, Dependency))
            return [other for need in needs for other in need.ids if isinstance(other, Installed)]

        return list(paths.explore(entries, providers))


class _Variables(dict[Id, Variable]):
    """The variables as the sources give them, shared by rules that differ only in waivers."""

    def __init__(
        self,
        sources: Sequence[Source],
        shared: tuple[_Variables, Callable[[Id], bool]] | None = None,
    ) -> None:
        self.sources = sources
        self._shared = shared
        self._waivable: dict[Entry, list[Constraint]] = {}
        # Variables are built by the thousand, so a source that has nothing to add is not asked.
        of_entries = _overriding("for_entry", sources)
        self._of_entries = [source.for_entry for source in of_entries]
        self._of_requests = [source.for_request for source in _overriding("for_request", sources)]
        for source in _overriding("unconditional", sources):
            self.update((one.id, one) for one in source.unconditional())
        self.unconditional = list(self)
        self.kept = _kept_for(sources[0].scope, of_entries)

    def __missing__(self, id: Entry | Member | AnyOf) -> Variable:
        if type(id) is Entry and (kept := self.kept[bool(id.bundle.requirements)]) is not None:
            if not (variable := kept.get(id)):
                variable = kept[id] = _OfEntry(id, self._constraints(id))
        elif self._shared and self._shared[1](id):
            variable = self._shared[0][id]
        else:
            variable = Variable(id, self._constraints(id))
        self[id] = variable
        return variable

    def _constraints(self, id: Entry | Member | AnyOf) -> list[Constraint]:
        constraints: list[Constraint] = []
        if isinstance(id, Request):
            for for_request in self._of_requests:
                constraints += for_request(id)
        elif isinstance(id, Entry):
            for for_entry in self._of_entries:
                constraints += for_entry(id)
        elif isinstance(id, Orphan):
            constraints.append(Dependency(id.installed))
        else:
            constraints.append(Dependency(*id.entries))
        return constraints

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.sources[0].scope, self.sources)

    def waivable(self, entry: Entry) -> list[Constraint]:
        if self._shared and self._shared[1](entry):
            return self._shared[0].waivable(entry)
        if entry not in self._waivable:
            self._waivable[entry] = [
                c for s in self.sources if s.waivable for c in s.for_entry(entry)
            ]
        return self._waivable[entry]

    @cached_property
    def installed(self) -> Set[Entry]:
        return dict.fromkeys(self.sources[0].scope.installed).keys()

    @cached_property
    def broken(self) -> dict[Entry, list[Waiver]]:
        return broken_today({entry: self.waivable(entry) for entry in self.installed})


class _Kept(dict[Id, Variable]):
    is_built_ahead = False


_KEPT: WeakKeyDictionary[Catalog, dict[Hashable, _Kept]] = WeakKeyDictionary()


def _kept_for(scope: Scope, asked: Sequence[Source]) -> list[_Kept | None]:
    """The variables from earlier runs: of entries without requirements, and of those with some.

    This cache exists for the benchmark row "resolve 10,000 bundles, 100 Subscriptions".
    """
    catalogs = scope.catalogs
    if len(catalogs) != 1:  # the entries of one would keep another alive
        return [None, None]
    kept = _KEPT.setdefault(catalogs[0].catalog, {})
    keys = (tuple([source.setting(has) for source in asked]) for has in (False, True))
    return [None if None in key else kept.setdefault(key, _Kept()) for key in keys]


def _needs(variable: Variable) -> list[Need]:
    return [
        Need(variable.id, constraint.reason, constraint.mentions())
        for constraint in variable.constraints
        if isinstance(constraint.reason, Requirement)
    ]


def _overriding(method: str, sources: Sequence[Source]) -> list[Source]:
    return [source for source in sources if method in source.overrides]
