"""Whole messages: a headline and a tree of sentences, within a length that people read."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.explain.phrases import LONGEST_MESSAGE, clip, count, listed, plain
from resolver.explain.sentences import Fact, sentence, short

_LONGEST_LINE = 1100


def conflict_message(facts: Sequence[Fact]) -> str:
    return tree(
        _headline([f for f in facts if f.kind in ("request", "orphan") and not f.depth]), facts
    )


def tree(headline: str, facts: Sequence[Fact]) -> str:
    """If all does not fit, repeated branches go first, and then the middle of long chains."""
    headline = clip(plain(headline), 300)
    lines = {
        i: "  " * min(f.depth + 1, 8) + clip(sentence(f), _LONGEST_LINE)
        for i, f in enumerate(facts)
    }
    room = LONGEST_MESSAGE - len(headline)
    if sum(len(line) + 1 for line in lines.values()) > room:
        room -= 60
        kept = {}
        for index in _by_importance(facts):
            if len(lines[index]) < room:
                kept[index] = lines[index]
                room -= len(lines[index]) + 1
        rest = f"  ... and {count(len(lines) - len(kept), 'more fact')}; -o json has them all"
        lines = {**dict(sorted(kept.items())), len(facts): rest}
    return "\n".join([headline, *lines.values()])


def one_line(facts: Sequence[Fact]) -> str:
    """The facts in a row, without those that go without saying there."""
    told = [
        fact
        for fact in facts
        if fact.kind != "one-version" and not (fact.kind == "request" and fact.details["installed"])
    ]
    return clip("; ".join(map(sentence, told or facts)), LONGEST_MESSAGE - 300)


def _by_importance(facts: Sequence[Fact]) -> list[int]:
    """Earlier siblings before later ones; within that, the ends of a chain before its middle."""
    ranks: list[tuple[int, int]] = []
    siblings: list[int] = []
    for index, fact in enumerate(facts):
        del siblings[fact.depth + 1 :]
        siblings += [-1] * (fact.depth + 1 - len(siblings))
        siblings[-1] += 1
        depths = [later.depth for later in facts[index : index + 3]]
        near_end = depths != list(range(fact.depth, fact.depth + 3))
        branch = sum(siblings[1:]) + siblings[0] // 4
        ranks.append((branch, min(fact.depth, 2) if near_end else fact.depth))
    return sorted(range(len(facts)), key=ranks.__getitem__)


def _headline(requests: Sequence[Fact]) -> str:
    names = [
        fact.details["package"] or fact.details.get("bundle") or short(fact.subject)
        for fact in requests
    ]
    if len(set(names)) > 1:
        return f"{listed(dict.fromkeys(names))} cannot be installed together."
    if len(names) > 1:
        return f"{listed(short(fact.subject) for fact in requests)} cannot both have {names[0]}."
    fact = requests[0]
    if fact.kind == "orphan":
        return f"{fact.details['bundle']} is installed, but cannot work as it is."
    if fact.details["installed"]:
        return f"{names[0]} cannot be resolved, and stays at {fact.details['installed']}."
    return f"{names[0]} cannot be installed."
