"""Diagrams as Mermaid and as DOT. Identifiers are made up, and names appear only escaped."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from resolver.api.graph.channels import ChannelDiagram, Node
from resolver.common.phrases import escape_controls

_FILLS = {  # the first that applies
    "installed": "#ffe08a",
    "planned": "#c9f2c7",
    "head": "#cfe3ff",
    "deprecated": "#f8d0cc",
    "skipped": "#e6e6e6",
}
_PLANNED = "#1a7f37"
_DOT_LINES = {"replaces": "solid", "skips": "dashed"}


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


def _dot_shape(node: Node) -> str:
    if node.releases > 1:
        return ", shape=box3d"
    return ', style="rounded,dashed,filled"' if "absent" in node.marks else ""


def _title(package: str, diagram: ChannelDiagram) -> str:
    return f"{package}: {diagram.channel}" + (
        f" ({', '.join(diagram.marks)})" if diagram.marks else ""
    )


def _label(node: Node) -> Iterator[str]:
    yield node.label
    if node.releases > 1:
        yield f"{node.releases} releases"
    if node.marks:
        yield ", ".join(node.marks)
    if node.skips_replaced:
        yield f"skips {node.replaces}"
    if node.skip_range:
        yield f"skipRange {node.skip_range}"


def _look(node: Node) -> str | None:
    return next((mark for mark in _FILLS if mark in node.marks), None)


def mermaid_text(text: str) -> str:
    return re.sub(
        r"[^\w .,:+=()-]|(?<=fa):", lambda match: f"#{ord(match[0])};", escape_controls(text)
    )


def _dot_text(text: str) -> str:
    return escape_controls(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
