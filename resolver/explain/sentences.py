"""One sentence for each kind of fact."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from resolver.explain.phrases import (
    channels,
    clip,
    count,
    did_you_mean,
    listed,
    near_misses,
    plain,
    versions,
)
from resolver.fields import Json


class Fact(NamedTuple):
    """One line of an explanation, as data. It explains the nearest fact above of less depth."""

    kind: str
    depth: int
    subject: str
    details: Json


_STATES = {
    "Unhealthy": "is applied, but failing",
    "NotUpgradeable": "is not ready to be upgraded",
    "Progressing": "is not there yet",
}
_SKIPPED = "and OLM does not install a bundle that is skipped or off the replaces chain"
_WAIT_FOR = {
    "Unhealthy": "it is healthy",
    "NotUpgradeable": "it allows upgrades again",
    "Progressing": "it is up",
}

# {subject} is the fact's subject; {bundles} is its package with its versions.
_TEMPLATES = {
    "orphan": "the CSV {bundle} has to stay: no Subscription's status.installedCSV names it",
    "stays": "{subject} has to stay: its own request has failed",
    "chosen": "{subject} was chosen first",
    "pinned": "{subject} is pinned to {range}",
    "channel-clash": "Subscriptions to one package have to name the same channel",
    "one-version": "only one {subject} can be installed",
    "installed-unknown": "its BundleDeployment runs {image}, which no catalog lists for it",
    "catalog-not-supplied": (
        "the {kind} {catalog} exists, but its content was not supplied; add -c {catalog}=SOURCE"
    ),
    "operator-groups": "the namespace has several OperatorGroups ({names}), and OLM needs one",
    "left-behind": "the way to {bundles} takes {other} past what is needed, with no way back",
    "bad-bundle": "{bundles} cannot be used: {problem}",
    "bad-requirement": "{bundles} has a requirement that cannot be read: {problem}",
    "cel-missing": (
        "{bundles} has a CEL rule, which needs the extra cel: install operator-resolver[cel]"
    ),
    "forbidden": "{bundles} has the property olm.deprecated, which forbids it",
    "api-repeated": "{bundles} lists the API {api} twice, which OLM takes for two providers",
    "withdrawn": "{bundles} can only be selected by {request}, which has failed",
    "kube-version": "{bundles} needs Kubernetes {needs} or later, and the cluster has {has}",
    "openshift-version": "{bundles} supports OpenShift up to {needs}, and the cluster has {has}",
    "format": "{bundles} has the format {needs}, and the installer handles {has}",
    "install-mode": (
        "{bundles} does not support the OperatorGroup's install mode {needs}; it supports {has}"
    ),
    "min-version": "{bundles} needs a machine at {needs} or later, and this one is at {has}",
}


def sentence(fact: Fact) -> str:
    details = fact.details
    if fact.kind in _TEMPLATES:
        words = {key: _words(value) for key, value in details.items() if key != "versions"}
        words |= {"subject": fact.subject, "bundles": _bundles(fact.subject, details)}
        return plain(_TEMPLATES[fact.kind].format_map(words))
    return plain(_WORDINGS[fact.kind](fact.subject, details))


def held(subject: str, kind: str, evidence: str, message: str) -> str:
    said = f': "{clip(message, 900)}"' if message else ""
    return f"{subject} {_STATES[kind]}: {evidence}{said}"


def short(ref: str) -> str:
    """``Subscription/ns/app`` as ``Subscription app``."""
    kind, _, rest = ref.partition("/")
    return f"{'CSV' if kind == 'ClusterServiceVersion' else kind} {rest.rpartition('/')[2]}"


def broken_channel(_: str, d: Json) -> str:
    which = f"channel {d['channel']} of {d['package']}"
    if d["cycle"]:
        return f"{which} is broken: its replaces edges form a cycle through {d['cycle']}"
    if not d["heads"]:
        return f"{which} is broken: it has no head, because it is empty or its edges form a cycle"
    return f"{which} is broken: it has {len(d['heads'])} heads, {listed(d['heads'])}"


def _words(value: object) -> str:
    return (listed(map(str, value)) or "none") if isinstance(value, list) else clip(str(value), 400)


def _bundles(package: str, d: Json) -> str:
    return f"{package} {versions(d.get('versions', ()))}".strip()


def _packages(spans: Json, last: str) -> str:
    return listed((f"{name} {versions(found)}".strip() for name, found in spans.items()), last, 4)


def _contents(d: Json) -> str:
    where = channels(d["channels"]) if d["channels"] else "the catalog"
    verb = "have" if len(d["channels"]) > 1 else "has"
    return f"{where} {verb} {versions(d['versions']) or 'nothing'}"


def _request(subject: str, d: Json) -> str:
    what = [d["package"]] if not subject.endswith(f"/{d['package']}") else []
    if d["range"]:
        what.append(d["range"] if what else f"version {d['range']}")
    if d["channels"]:
        what.append(f"{'in ' if what else ''}{channels(d['channels'])}")
    text = f"{short(subject)} asks for {' '.join(what) or d['package'] or 'no package'}"
    text += f" {'of' if d['channels'] else 'from'} catalog {d['catalog']}" if d["catalog"] else ""
    if d["installed"]:
        return f"{text}, and has {d['installed']} installed"
    if d["start"]:
        return f"{text}, starting at {d['start']}"
    return f"{text} ({versions(d['versions'])})" if d["versions"] else text


def _requires(subject: str, d: Json) -> str:
    first, *others = d["needs"]
    target, _, _ = first.partition(" ")
    ranges = [first, *(other.removeprefix(target + " ") for other in others)]
    text = f"{_bundles(subject, d)} needs {listed(ranges, 'or', 4)}"
    text += ", depending on the version" if others else ""
    text += f", from {_packages(d['providers'], 'or')}" if d["providers"] else ""
    notes = "; ".join(clip(note, 300) for note in d["failureMessages"][:4])
    return f'{text}: "{notes}"' if notes else text


def _unsatisfied(_: str, d: Json) -> str:
    where = f"catalog {d['catalogs'][0]}" if len(d["catalogs"]) == 1 else "the catalogs"
    if "broken" in d:
        return f"it is only in a broken channel: {broken_channel('', d['broken'])}"
    if "skipped" in d:
        return f"only {_packages(d['skipped'], 'and')} would do, {_SKIPPED}"
    if "apiVersions" in d:
        other = f"; it comes only as {listed(d['apiVersions'])}" if d["apiVersions"] else ""
        return f"nothing in {where} provides it{other}"
    if "versions" in d:
        return f"nothing matches; {d['target']} has {versions(d['versions']) or 'no bundles'}"
    if d["target"]:
        return f"there is no package {d['target']} in {where}{did_you_mean(d['similar'])}"
    return f"nothing in {where} matches"


def _no_version(subject: str, d: Json) -> str:
    if d["start"]:
        return f"{d['start']} is outside {d['range']}"
    if d["skipped"]:
        return f"only {versions(d['skipped'])} matches, {_SKIPPED}"
    other = f"; a match is in {channels(d['elsewhere'])}" if d["elsewhere"] else ""
    return f"no version matches {d['range']}: {_contents(d)}{other}"


def _no_edge(subject: str, d: Json) -> str:
    route = d["route"]
    if route:
        shown = route if len(route) <= 5 else [*route[:2], "...", *route[-2:]]
        return (
            f"{route[-1]} is {count(len(route), 'hop')} from {subject} ({' -> '.join(shown)}); "
            f"the next hop is {route[0]}"
        )
    where = f" in {channels(d['channels'])}" if d["channels"] else ""
    what = {"legacy": "upgrade edge", "semver": "semver-compatible step"}.get(d["successors"])
    what = what or "step of the successor function"
    return f"no {what} leads from {subject} to {versions(d['versions'], 'or')}{where}"


def _reach(subject: str, d: Json) -> str:
    if d["blockedAt"]:
        return f"{subject} cannot get to {d['blockedAt']} or beyond"
    if not d["versions"]:
        return f"{subject} has no upgrade to move to"
    several = "one of " if d["versions"][0][0] != d["versions"][0][1] else ""
    stay = "stay, or " if d["stay"] else ""
    return f"{subject} can only {stay}move to {several}{versions(d['versions'], 'or')}"


def _package_unknown(_: str, d: Json) -> str:
    text = f"there is no package {d['package']} in catalog {listed(d['catalogs'], 'or')}"
    text += f"; catalog {listed(d['elsewhere'])} has it" if d["elsewhere"] else ""
    return text + did_you_mean(d["similar"])


def _channel_unknown(_: str, d: Json) -> str:
    asked = f"no channel {listed(d['channels'], 'or')}" if d["channels"] else "no channel"
    known = (
        f", only {listed(dict.fromkeys([*d['similar'], *d['known']]), most=8)}"
        if d["known"]
        else ""
    )
    other = f"; catalog {listed(d['elsewhere'])} has that channel" if d["elsewhere"] else ""
    return f"{d['package']} has {asked}{known}{other}{did_you_mean(d['similar'][:1])}"


def _start_unknown(_: str, d: Json) -> str:
    where = f"is only in {channels(d['elsewhere'])}" if d["elsewhere"] else "is not in the catalog"
    return f"the startingCSV {d['start']} {where}; {_contents(d)}"


def _catalog_elsewhere(_: str, d: Json) -> str:
    text = f"the CatalogSource {d['catalog']} is in namespace {listed(d['homes'])}"
    return (
        f"{text}, not in {d['asked']}"
        if d["visible"]
        else f"{text}, which this namespace cannot see"
    )


def _bad_field(subject: str, d: Json) -> str:
    return clip(
        d["problem"] if d["object"] == subject else f"in {short(d['object'])}, {d['problem']}", 600
    )


_WORDINGS: dict[str, Callable[[str, Json], str]] = {
    "request": _request,
    "requires": _requires,
    "unsatisfied": _unsatisfied,
    "no-version": _no_version,
    "no-edge": _no_edge,
    "reach": _reach,
    "package-unknown": _package_unknown,
    "channel-unknown": _channel_unknown,
    "channel-broken": broken_channel,
    "start-unknown": _start_unknown,
    "catalog-elsewhere": _catalog_elsewhere,
    "bad-field": _bad_field,
    "held": lambda s, d: (
        f"{held(s, d['hold'], d['evidence'], d['message'])}; wait until {_WAIT_FOR[d['hold']]}"
    ),
    "not-in-channel": lambda s, d: f"{s} cannot stay, because it is not listed: {_contents(d)}",
    "downgrade": lambda s, d: (
        f"{versions(d['versions'], 'or')} would be a downgrade from {s}, and it is not forced"
    ),
    "roadblock": lambda s, d: f"every way from {s} to {d['route'][-1]} is blocked",
    "unreachable": lambda _, d: (
        f"no sequence of steps reaches {listed(d['goal'])} and keeps "
        f"{listed(d['between'])} consistent on the way"
    ),
    "one-provider": lambda s, d: (
        f"{_packages(d['providers'], 'and')} provide the API {s}, and only one can"
    ),
    "catalog-unknown": lambda _, d: (
        f"there is no catalog {d['catalog']}"
        + (f", only {listed(d['known'])}" if d["known"] else "; supply one with -c")
        + did_you_mean(near_misses(d["catalog"], d["known"]))
    ),
    "catalog-not-serving": lambda _, d: (
        f"the ClusterCatalog {d['catalog']} is not serving"
        + (d["message"] and f': "{d["message"]}"')
    ),
    "no-catalog-selected": lambda _, d: (
        "no available catalog"
        + (f" matches the selector {d['selector']}" if d["selector"] else " is left to choose from")
        + (f"; there is {listed(d['known'])}" if d["known"] else "; supply one with -c")
    ),
    "catalog-tie": lambda _, d: (
        f"the catalogs {listed(d['offers'])} share the top priority, {d['priority']}, and offer "
        f"different images ({listed(d['offers'].values())})"
    ),
    "no-bundle-matches": lambda _, d: (
        f"no unpacked Bundle matches the selector {d['selector'] or '{}'}"
        + (f"; wait for {listed(d['pending'])} to unpack" if d["pending"] else "")
    ),
    "os-version-unknown": lambda _, d: (
        f"there is no ManagedOSVersion {d['name']} in its namespace"
        + (f", only {listed(d['known'])}" if d["known"] else "")
    ),
}
