"""A package's upgrade graph, for a terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from resolver.api.graph.channels import ChannelDiagram, Node
from resolver.common.phrases import join_names
from resolver.render.screen import Cell, Screen
from resolver.render.tables import Table
from variables.model.upgrade_graph import EdgeKind

_Sources = defaultdict[int, defaultdict[EdgeKind, list[str]]]

# In both, the first that applies counts.
_SIGNS = {"installed": "@", "skipped": "x", "planned": "^"}
_STYLES = {
    "installed": "bold yellow",
    "planned": "green",
    "head": "bold blue",
    "deprecated": "red",
    "dead end": "red",
    "skipped": "dim",
    "absent": "dim",
}


def show_diagrams(package: str, diagrams: Sequence[ChannelDiagram]) -> None:
    screen = Screen()
    for diagram in diagrams:
        marks = f" ({', '.join(diagram.marks)})" if diagram.marks else ""
        screen.line((f"{package}, channel {diagram.channel}", "bold"), (marks, ""))
        if diagram.nodes:
            sources: _Sources = defaultdict(lambda: defaultdict(list))
            for edge in diagram.edges:
                sources[edge.new][edge.kind].append(diagram.nodes[edge.old].label)
            rows = [_row(node, sources[index]) for index, node in enumerate(diagram.nodes)]
            Table([], rows).show(screen, indent=2)
        screen.blank()
    if any(node.releases > 1 for diagram in diagrams for node in diagram.nodes):
        screen.line(("Runs of like releases are condensed; --all draws each one.", "dim"))


def _row(node: Node, sources: Mapping[EdgeKind, Sequence[str]]) -> list[Cell]:
    style = next((style for mark, style in _STYLES.items() if mark in node.marks), "")
    if node.releases > 1:
        sign, edges = ":", f"{node.releases} releases"
    else:
        sign = next((sign for mark, sign in _SIGNS.items() if mark in node.marks), "o")
        edges = _edges(node, sources)
    return [(f"{sign} {node.label}", style), (", ".join(node.marks), style), (edges, "")]


def _edges(node: Node, sources: Mapping[EdgeKind, Sequence[str]]) -> str:
    parts = []
    if node.replaces:
        parts.append(f"replaces {node.replaces}")
    skipped = [node.replaces] if node.skips_replaced else []
    if skipped := [*skipped, *sources.get(EdgeKind.SKIPS, ())]:
        parts.append(f"skips {join_names(skipped)}")
    if node.skip_range:
        parts.append(f"skipRange {node.skip_range}")
    if lower := sources.get(EdgeKind.SEMVER):
        parts.append(f"by semver from {lower[-1]} on")
    return "; ".join(parts)
