"""The findings for packages that hold one another back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from constraints import Deadline
from resolver.checks.findings import finding
from resolver.explain import phrases
from resolver.explain.phrases import join_names, title
from resolver.results.models import Finding
from variables.model.catalog import Catalog
from variables.planning.couplings import Couplings
from variables.planning.deadlocks import Deadlock, deadlocks


def deadlocked(catalogs: Sequence[Catalog], deadline: Deadline) -> Iterator[Finding]:
    """One for each package of the first catalog that is in a deadlock."""
    uncertain = frozenset(name for c in catalogs for name in (*c.guessed, *c.sketched))
    for deadlock in deadlocks(Couplings(catalogs, uncertain), deadline):
        message = _sentence(deadlock)
        for ladder, bundle in zip(deadlock.ladders, deadlock.start, strict=True):
            if bundle.package in catalogs[0].packages:
                yield finding("deadlock", bundle.package, ladder.channel.name, bundle.name, message)


def _sentence(deadlock: Deadlock) -> str:
    heads = join_names(title(ladder.head) for ladder in deadlock.ladders)
    causes = (f"{title(bundle)} needs {phrases.needs(need)}" for bundle, need in deadlock.needs)
    because = join_names(causes, most=4)
    if not deadlock.heads_fit:
        return f"the heads, {heads}, cannot be installed together: {because}"
    start = join_names(map(title, deadlock.start))
    return f"from {start}, no joint way leads to the heads, {heads}: {because}".removesuffix(": ")
