"""A package's upgrade graph: as a Page, as Mermaid and as DOT.

In the two kinds of markup, identifiers are made up, and names appear only escaped.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from resolver.api.graph import ChannelDiagram, DiagramNode, Drawing
from resolver.common.phrases import bracketed, escape_controls, join_names
from resolver.render.page import Page, Paragraph, Section, Span, Table, line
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


_FILLS = {  # the first that applies
    "installed": "#ffe08a",
    "planned": "#c9f2c7",
    "head": "#cfe3ff",
    "deprecated": "#f8d0cc",
    "skipped": "#e6e6e6",
}
_PLANNED = "#1a7f37"
_DOT_LINES = {"replaces": "solid", "skips": "dashed"}


def page(drawing: Drawing) -> Page:
    sections: list[Section] = []
    for diagram in drawing.diagrams:
        sources: _Sources = defaultdict(lambda: defaultdict(list))
        for edge in diagram.edges:
            sources[edge.new][edge.kind].append(diagram.nodes[edge.old].label)
        rows = [_row(node, sources[index]) for index, node in enumerate(diagram.nodes)]
        name = Span(f"{drawing.package}, channel {diagram.channel}", "bold")
        title = Paragraph([name, Span(bracketed(", ".join(diagram.marks)))])
        sections.append([title, Table([], rows, indent=2)] if rows else [title])
    if any(node.releases > 1 for diagram in drawing.diagrams for node in diagram.nodes):
        sections.append(
            [line("Runs of similar releases are condensed; --all draws each one.", "dim")]
        )
    return Page(sections, "")


def _row(node: DiagramNode, sources: Mapping[EdgeKind, Sequence[str]]) -> list[Span]:
    style = next((style for mark, style in _STYLES.items() if mark in node.marks), "")
    if node.releases > 1:
        sign, edges = ":", f"{node.releases} releases"
    else:
        sign = next((sign for mark, sign in _SIGNS.items() if mark in node.marks), "o")
        edges = _edges(node, sources)
    return [Span(f"{sign} {node.label}", style), Span(", ".join(node.marks), style), Span(edges)]


def _edges(node: DiagramNode, sources: Mapping[EdgeKind, Sequence[str]]) -> str:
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


def mermaid(package: str, diagrams: Sequence[ChannelDiagram]) -> str:
    lines = ["flowchart BT"]
    for number, diagram in enumerate(diagrams):
        lines.append(f'  subgraph c{number}["{mermaid_text(_title(package, diagram))}"]')
        lines.append("    direction BT")
        for index, node in enumerate(diagram.nodes):
            label = "<br/>".join(map(mermaid_text, _label(node)))
            lines.append(
                f'    c{number}n{index}["{label}"]'
                + (f":::{mark}" if (mark := _look(node)) else "")
            )
        for edge in diagram.edges:
            arrow = "==>" if edge.planned else "-->" if edge.kind == "replaces" else "-.->"
            lines.append(f"    c{number}n{edge.old} {arrow}|{edge.kind}| c{number}n{edge.new}")
        lines.append("  end")
    lines += (f"  classDef {mark} fill:{fill},color:#000" for mark, fill in _FILLS.items())
    return "\n".join(lines)


def dot(package: str, diagrams: Sequence[ChannelDiagram]) -> str:
    lines = [
        "digraph upgrades {",
        "  rankdir=BT;",
        '  graph [fontname="Helvetica", labelloc=b, color="#999999"];',
        '  node [fontname="Helvetica", shape=box, style="rounded,filled", fillcolor=white];',
        '  edge [fontname="Helvetica", fontsize=10];',
    ]
    for number, diagram in enumerate(diagrams):
        lines.append(f"  subgraph cluster_{number} {{")
        lines.append(f'    label="{_dot_text(_title(package, diagram))}";')
        for index, node in enumerate(diagram.nodes):
            label = "\\n".join(map(_dot_text, _label(node)))
            fill = f', fillcolor="{_FILLS[mark]}"' if (mark := _look(node)) else ""
            lines.append(f'    c{number}n{index} [label="{label}"{fill}{_dot_shape(node)}];')
        for edge in diagram.edges:
            look = f', color="{_PLANNED}", penwidth=3' if edge.planned else ""
            style = _DOT_LINES.get(edge.kind, "dotted")
            weight = ", weight=10" if edge.kind == "replaces" else ""
            lines.append(
                f"    c{number}n{edge.old} -> c{number}n{edge.new} "
                f'[label=" {edge.kind} ", style={style}{weight}{look}];'
            )
        lines.append("  }")
    return "\n".join([*lines, "}"])


def _dot_shape(node: DiagramNode) -> str:
    if node.releases > 1:
        return ", shape=box3d"
    return ', style="rounded,dashed,filled"' if "absent" in node.marks else ""


def _title(package: str, diagram: ChannelDiagram) -> str:
    return f"{package}: {diagram.channel}" + bracketed(", ".join(diagram.marks))


def _label(node: DiagramNode) -> Iterator[str]:
    yield node.label
    if node.releases > 1:
        yield f"{node.releases} releases"
    if node.marks:
        yield ", ".join(node.marks)
    if node.skips_replaced:
        yield f"skips {node.replaces}"
    if node.skip_range:
        yield f"skipRange {node.skip_range}"


def _look(node: DiagramNode) -> str | None:
    return next((mark for mark in _FILLS if mark in node.marks), None)


def mermaid_text(text: str) -> str:
    return re.sub(
        r"[^\w .,:+=()-]|(?<=fa):", lambda match: f"#{ord(match[0])};", escape_controls(text)
    )


def _dot_text(text: str) -> str:
    return escape_controls(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
