"""One sentence for each warning."""

from __future__ import annotations

from collections.abc import Iterable
from typing import assert_never

from resolver.explain.holds import held
from resolver.explain.outcomes import why_outranked
from resolver.explain.phrases import clip, escape_controls, title, version_of
from resolver.explain.request_sentences import broken_channel
from resolver.results import warnings as w


def worded(warnings: Iterable[w.AnyWarning]) -> list[str]:
    """Each sentence once, in a stable order."""
    return sorted({escape_controls(_sentence(warning)) for warning in warnings})


def _sentence(warning: w.AnyWarning) -> str:
    match warning:
        case w.CatalogNote(text):
            return text
        case w.DifferingCopies(ref):
            return (
                f"{ref} was given in differing copies; the one with the highest resourceVersion, "
                "or else the fullest, was used."
            )
        case w.LoneCatalog(sources):
            names = ", ".join(sources)
            return f"The one catalog stands in for all of {names}. If they differ, name each."
        case w.SourceNotSupplied(name):
            return f"CatalogSource {name} was not supplied, so no dependency can come from it."
        case w.CsvAbsent(ref, csv):
            return (
                f"{ref} names the installed CSV {csv}, which is not among the objects. It counts "
                "as installed and healthy; if it is really gone, OLM would install the head."
            )
        case w.NotForced(ref, setting, value):
            return f'{ref} is not forced: {setting} must be exactly "true", not {value!r}.'
        case w.NothingSelected():
            return f"No catalog is selected for {warning.package}, so it stays as it is."
        case w.BundleAbsent(ref, name):
            return (
                f"{ref} runs the Bundle {name}, which is not among the objects. Its version is "
                "unknown, so a pivot may be a downgrade."
            )
        case w.BundleIgnored(ref, bundle):
            return (
                f"{bundle} was ignored: unlike other matches of {ref}, it is in no catalog "
                "and has no annotation opresolve/version."
            )
        case w.BundleUnusable(_, bundle, problem):
            return f"{bundle} cannot be selected: {problem}."
        case w.NoMachines(ref):
            return f"{ref} matches no MachineInventory, so no version was compared."
        case w.Deprecated(schema, name, message):
            return (
                f"{_deprecated(schema, name, warning.package)} is deprecated: {clip(message, 600)}"
            )
        case w.ClusterDependency(bundle):
            return f"{title(bundle)} is installed as a dependency, which OLM v1 would refuse."
        case w.NamedDowngrade(before, after):
            return (
                f"{title(after)} is a downgrade from {version_of(before)}; it is taken "
                f"because its replaces or skips names {before.name}."
            )
        case w.SuccessorOutranked(request, kept, successor):
            return (
                f"{title(kept)} stays although {version_of(successor.bundle)} succeeds it: "
                f"that {why_outranked(request, successor)}."
            )
        case w.BrokenChannelPassed(ref, defect):
            return f"{ref} passes over a channel that OLM would fail on: {broken_channel(defect)}."
        case w.OlmWouldGoDown(ref, current, tried):
            why = f"its skipRange includes {version_of(current)}, but it is not higher"
            return f"For {ref}, OLM would try {title(tried)}: {why}."
        case w.OlmIgnoresRange(ref, text, tried):
            return f"For {ref}, OLM would try {title(tried)}: OLM does not read the range {text}."
        case w.OlmIgnoresPlatform(ref, tried):
            why = "OLM does not check that it fits this cluster until it installs it"
            return f"For {ref}, OLM would try {title(tried)}: {why}."
        case w.HoldAssumedOver(bundle, hold):
            return f"The plan assumes that this hold ends: {held(title(bundle), hold)}."
        case _:
            assert_never(warning)


def _deprecated(schema: str, name: str, package: str) -> str:
    if schema == "olm.package":
        return f"Package {package}"
    return f"Channel {name} of {package}" if schema == "olm.channel" else f"Bundle {name}"
