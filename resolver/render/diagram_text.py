"""A package's upgrade graph, for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.diagrams.channels import ChannelDiagram, Node
from resolver.explain.phrases import join_names
from resolver.render.screen import Cell, Screen
from resolver.render.tables import Table
from variables.model.upgrade_graph import EdgeKind

# In both, the first that applies counts.
_SIGNS = {"installed": "@", "skipped": "x", "planned": "^"}
_STYLES = {
    "installed": "bold yellow",
    "planned": "green",
    "head": "bold blue",
    "deprecated": "red",
    "skipped": "dim",
    "absent": "dim",
}


def show_diagrams(package: str, diagrams: Sequence[ChannelDiagram]) -> None:
    screen = Screen()
    for diagram in diagrams:
        marks = f" ({', '.join(diagram.marks)})" if diagram.marks else ""
        screen.line((f"{package}, channel {diagram.channel}", "bold"), (marks, ""))
        if diagram.nodes:
            rows = [_row(diagram, i, node) for i, node in enumerate(diagram.nodes)]
            Table([], rows).show(screen, indent=2)
        screen.blank()
    if any(node.releases > 1 for diagram in diagrams for node in diagram.nodes):
        screen.line(("Runs of like releases are condensed; --all draws each one.", "dim"))


def _row(diagram: ChannelDiagram, index: int, node: Node) -> list[Cell]:
    style = next((style for mark, style in _STYLES.items() if mark in node.marks), "")
    if node.releases > 1:
        sign, edges = ":", f"{node.releases} releases"
    else:
        sign = next((sign for mark, sign in _SIGNS.items() if mark in node.marks), "o")
        edges = _edges(diagram, index, node)
    return [(f"{sign} {node.label}", style), (", ".join(node.marks), style), (edges, "")]


def _edges(diagram: ChannelDiagram, index: int, node: Node) -> str:
    def sources(kind: EdgeKind) -> list[str]:
        return [
            diagram.nodes[e.old].label for e in diagram.edges if (e.new, e.kind) == (index, kind)
        ]

    parts = []
    if node.replaces:
        parts.append(f"replaces {node.replaces}")
    if skipped := sources(EdgeKind.SKIPS):
        parts.append(f"skips {join_names(skipped)}")
    if node.skip_range:
        parts.append(f"skipRange {node.skip_range}")
    if lower := sources(EdgeKind.SEMVER):
        parts.append(f"by semver from {lower[-1]} on")
    return "; ".join(parts)
