"""Small pieces of wording."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import lru_cache

from variables.model.bundles import UNIDENTIFIED, Bundle, Crd, Guard, Requirement
from variables.model.dropped_crds import DataLoss
from variables.model.faults import Spans
from variables.model.holds import Condition
from variables.model.lifecycles import Minor, dotted
from variables.model.policy import RequiredByPolicy
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.requirements import (
    CelRule,
    Compound,
    NeedsApi,
    NeedsLabel,
    NeedsPackage,
)

LONGEST_MESSAGE = 1500

_MOST_SPANS = 4
_ALIKE = 0.75
_COMMON_WORD = "-operator"  # half of all packages have it, so it shows no likeness


def escape_controls(text: str) -> str:
    """The text on one line, with control characters spelled out so that a terminal shows them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))


def clip(text: str, limit: int = LONGEST_MESSAGE) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def headline(message: str) -> str:
    return message.partition("\n")[0]


def on_one_line(message: str) -> str:
    """A headline and the lines below it, as one sentence."""
    first, *rest = map(str.strip, message.split("\n"))
    text = f"{first.removesuffix('.')}: {'; '.join(rest)}" if rest else first
    return text if text.endswith((".", "?")) else f"{text}."


def at_most(items: Iterable[str], most: int, rest: Callable[[int], str]) -> list[str]:
    """If there are too many, the last says how many it stands for, in the words of ``rest``."""
    kept = list(items)
    if len(kept) > most:
        kept[most - 1 :] = [rest(len(kept) - most + 1)]
    return kept


def join_names(names: Iterable[str], last: str = "and", most: int = 6) -> str:
    """``a, b and c``, or ``a, b and 7 more``."""
    names = at_most((clip(name, 260) for name in names), most, "{} more".format)
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else "".join(names)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def duration(time: timedelta) -> str:
    """In the largest unit of which there are at least two."""
    for unit, length in (("day", timedelta(days=1)), ("hour", timedelta(hours=1))):
        if time >= 2 * length:
            return count(time // length, unit)
    return count(time // timedelta(minutes=1), "minute")


def clock(seconds: float) -> str:
    """As a flag takes it: ``45s``, ``15m`` or ``2m05s``."""
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{round(seconds, 1) if seconds < 1 else rest:g}s"
    return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"


def version_of(bundle: Bundle) -> str:
    if bundle.version and bundle.release:
        return f"{bundle.version} release {bundle.release}"
    return str(bundle.version) or bundle.tag or bundle.name


def title(bundle: Bundle) -> str:
    """``etcd 0.9.4``, or the bundle's name where that says more."""
    if bundle.package and bundle.version and not bundle.release:
        return bundle.package + " " + bundle.version
    if bundle.package and (bundle.version or bundle.tag):
        return f"{bundle.package} {version_of(bundle)}"
    if bundle.name == UNIDENTIFIED and bundle.package:
        return f"an unknown version of {bundle.package}"
    return bundle.name


def short(ref: Ref) -> str:
    """``Subscription app``: the kind and the name."""
    return f"{'CSV' if ref.kind == 'ClusterServiceVersion' else ref.kind} {ref.name}"


def placed(ref: Ref) -> str:
    """``Subscription operators/app``."""
    return short(ref._replace(name=f"{ref.namespace}/{ref.name}") if ref.namespace else ref)


def quoted(said: str, limit: int = 700) -> str:
    """The end of a sentence, or nothing if nothing was said."""
    return f': "{clip(said, limit)}"' if said else ""


def condition(said: Condition) -> str:
    return f"{said.type}={said.status}{bracketed(said.reason)}"


def reported(said: Condition) -> str:
    """A condition with its message."""
    return condition(said) + quoted(said.message)


def bracketed(reason: str) -> str:
    return f" ({reason})" if reason else ""


def spans_of(some: Iterable[Bundle], among: Iterable[Bundle] = ()) -> Spans:
    """Merge versions that have no other version of ``among`` between them."""
    chosen = {version_of(bundle): bundle.version.key for bundle in some}
    everything = {version_of(bundle): bundle.version.key for bundle in among} | chosen
    runs: list[list[str]] = [[]]
    for version in sorted(everything, key=lambda version: (everything[version], version)):
        if version in chosen:
            runs[-1].append(version)
        elif runs[-1]:
            runs.append([])
    return tuple((run[0], run[-1]) for run in runs if run)


def inventory_of(bundles: Iterable[Bundle]) -> Spans:
    """Spans that name each version if there are few, so that a gap between them shows."""
    spans = {bundle.version.key: spans_of([bundle])[0] for bundle in bundles}
    ordered = tuple(spans[key] for key in sorted(spans))
    return ordered if len(ordered) <= _MOST_SPANS else ((ordered[0][0], ordered[-1][1]),)


def versions(spans: Spans, last: str = "and") -> str:
    if len(spans) > _MOST_SPANS:
        return f"{spans[0][0]} to {spans[-1][1]} (with gaps)"
    return join_names((low if low == high else f"{low} to {high}" for low, high in spans), last)


def minors(some: Iterable[Minor]) -> str:
    return join_names(map(dotted, some), most=12)


def channels(names: Sequence[str]) -> str:
    return f"channel{'s' if len(names) > 1 else ''} {join_names(names)}"


def needs(requirement: Requirement) -> str:
    """What completes "it needs ..."."""
    match requirement:
        case NeedsPackage():
            return f"{requirement.package} {requirement.range}"
        case NeedsApi():
            return f"the API {requirement.api}"
        case RequiredByPolicy(package, versions, because):
            return f"{package} {versions}".strip() + f" by policy{quoted(because, 400)}"
        case NeedsLabel(label):
            return f"a bundle labelled {label}"
        case Compound("all" | "any", (only,)):
            return needs(only)
        case Compound("any", (_, *_) as parts):
            return join_names(map(needs, parts), "or")
    return f"a bundle that {_trait(requirement)}"


def _trait(requirement: Requirement, holds: bool = True) -> str:
    """What completes "a bundle that ..."."""
    match requirement:
        case NeedsPackage(package, versions):
            return f"{'is' if holds else 'is not'} {package} {versions}"
        case NeedsApi(api):
            return f"{'provides' if holds else 'does not provide'} the API {api}"
        case NeedsLabel(label):
            return f"{'is' if holds else 'is not'} labelled {label}"
        case CelRule(rule):
            shown = clip(" ".join(rule.split()), 160)
            return f"{'passes' if holds else 'fails'} the CEL rule {shown}"
        case Compound(mode, parts):
            every = (mode != "any") == holds
            traits = [_trait(part, holds != (mode == "not")) for part in parts]
            nested = [
                f"({trait})" if isinstance(part, Compound) and len(part.parts) > 1 else trait
                for part, trait in zip(parts, traits, strict=True)
            ]
            if len(parts) == 1:
                return traits[0]
            return join_names(nested, "and" if every else "or") or (
                "exists" if every else "cannot exist"
            )
    return "is not described"


def limits(request: Request) -> str:
    """Such as "the range <2.0.0 and the target 1.1.0"."""
    own = [] if request.range is None else [f"the range {request.range}"]
    return join_names([*own, *(f"the target {target.range}" for target in request.targets)])


def guard(entry: Guard) -> str:
    return f"the {'lock' if entry.is_lock else 'guard'} {entry.bundle.name}"


def crds_with_objects(crds: Iterable[Crd]) -> str:
    """What completes "it deletes ..."."""
    names = sorted(map(str, crds))
    if not names:
        return "its CRDs and all their objects"
    noun, whose = ("CRD", "its") if len(names) == 1 else ("CRDs", "their")
    return f"the {noun} {join_names(names, most=12)} and all {whose} objects"


def data_loss(loss: DataLoss) -> str:
    return (
        f"on the move from {title(loss.old)} to {version_of(loss.new)}, OLM v1 deletes "
        f"{crds_with_objects(loss.crds)}"
    )


def how_to_migrate(versions: Iterable[str]) -> str:
    return (
        "migrate the stored objects to another version, and only then remove "
        f"{join_names(versions)} from the CRD's status.storedVersions"
    )


def how_to_supply(name: str, tried: Sequence[str], image: str) -> str:
    """The end of a sentence about a catalog that could not be fetched."""
    copy = f", with a copy of docker://{image}" if image else ""
    attempts = "; ".join(clip(attempt, 750 // len(tried)) for attempt in tried)
    return f"; pass -c {name}=SOURCE{copy}" + (f". Tried: {attempts}" if tried else "")


def did_you_mean(similar: Sequence[str]) -> str:
    """The end of a sentence, or nothing if no name is similar."""
    return f"; did you mean {join_names(similar, 'or')}?" if similar else ""


def near_misses(name: str, known: Iterable[str]) -> tuple[str, ...]:
    """Known names that ``name`` may be a slip for, the likeliest first."""
    return _near_misses(name, frozenset(known))


@lru_cache(maxsize=64)  # it takes 10 ms on a real catalog, and a controller asks again and again
def _near_misses(name: str, known: frozenset[str]) -> tuple[str, ...]:
    def likeness(other: str) -> float:
        one, two = name.lower(), other.lower()
        bare = one.replace(_COMMON_WORD, ""), two.replace(_COMMON_WORD, "")
        if bare[0] == bare[1] or (_COMMON_WORD in one and _COMMON_WORD in two):
            one, two = bare
        matcher = difflib.SequenceMatcher(None, one, two)
        if matcher.quick_ratio() < _ALIKE - 0.1:
            return 0.0
        shared = sum(block.size for block in matcher.get_matching_blocks())
        one_slip = max(len(one), len(two)) - shared == 1 and shared >= 2
        # In a short name, one wrong letter would lower the ratio too far.
        return max(matcher.ratio(), _ALIKE if one_slip else 0.0)

    scored = sorted((-likeness(other), other) for other in known if other != name)
    return tuple(
        other for score, other in scored[:2] if -score >= max(_ALIKE, -scored[0][0] - 0.05)
    )
