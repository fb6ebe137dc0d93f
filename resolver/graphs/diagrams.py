"""Pictures as Mermaid and as DOT. Identifiers are made up, and names appear only escaped."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from resolver.explain.phrases import plain
from resolver.graphs.model import Node, Picture

_FILLS = {  # the first that applies
    "installed": "#ffe08a",
    "planned": "#c9f2c7",
    "head": "#cfe3ff",
    "deprecated": "#f8d0cc",
    "skipped": "#e6e6e6",
}
_PLANNED = "#1a7f37"
_DOT_LINES = {"replaces": "solid", "skips": "dashed", "skipRange": "dotted"}


def mermaid(package: str, pictures: Sequence[Picture]) -> str:
    lines = ["flowchart BT"]
    for number, picture in enumerate(pictures):
        lines.append(f'  subgraph c{number}["{_mermaid_text(_title(package, picture))}"]')
        lines.append("    direction BT")
        for index, node in enumerate(picture.nodes):
            label = "<br/>".join(map(_mermaid_text, _label(node)))
            lines.append(
                f'    c{number}n{index}["{label}"]'
                + (f":::{mark}" if (mark := _look(node)) else "")
            )
        for edge in picture.edges:
            arrow = "==>" if edge.planned else "-->" if edge.kind == "replaces" else "-.->"
            lines.append(f"    c{number}n{edge.old} {arrow}|{edge.kind}| c{number}n{edge.new}")
        lines.append("  end")
    lines += (f"  classDef {mark} fill:{fill},color:#000" for mark, fill in _FILLS.items())
    return "\n".join(lines)


def dot(package: str, pictures: Sequence[Picture]) -> str:
    lines = [
        "digraph upgrades {",
        "  rankdir=BT;",
        '  graph [fontname="Helvetica", labelloc=b, color="#999999"];',
        '  node [fontname="Helvetica", shape=box, style="rounded,filled", fillcolor=white];',
        '  edge [fontname="Helvetica", fontsize=10];',
    ]
    for number, picture in enumerate(pictures):
        lines.append(f"  subgraph cluster_{number} {{")
        lines.append(f'    label="{_dot_text(_title(package, picture))}";')
        for index, node in enumerate(picture.nodes):
            label = "\\n".join(map(_dot_text, _label(node)))
            fill = f', fillcolor="{_FILLS[mark]}"' if (mark := _look(node)) else ""
            shape = (
                ", shape=box3d"
                if node.releases > 1
                else ', style="rounded,dashed,filled"'
                if "absent" in node.marks
                else ""
            )
            lines.append(f'    c{number}n{index} [label="{label}"{fill}{shape}];')
        for edge in picture.edges:
            look = f', color="{_PLANNED}", penwidth=3' if edge.planned else ""
            weight = ", weight=10" if edge.kind == "replaces" else ""
            lines.append(
                f"    c{number}n{edge.old} -> c{number}n{edge.new} "
                f'[label=" {edge.kind} ", style={_DOT_LINES[edge.kind]}{weight}{look}];'
            )
        lines.append("  }")
    return "\n".join([*lines, "}"])


def _title(package: str, picture: Picture) -> str:
    return f"{package}: {picture.channel}" + (
        f" ({', '.join(picture.marks)})" if picture.marks else ""
    )


def _label(node: Node) -> Iterator[str]:
    yield node.label
    if node.releases > 1:
        yield f"{node.releases} releases"
    if node.marks:
        yield ", ".join(node.marks)
    if node.skip_range:
        yield f"skipRange {node.skip_range}"


def _look(node: Node) -> str | None:
    return next((mark for mark in _FILLS if mark in node.marks), None)


def _mermaid_text(text: str) -> str:
    return re.sub(r"[^\w .,:+=()-]|(?<=fa):", lambda match: f"#{ord(match[0])};", plain(text))


def _dot_text(text: str) -> str:
    return plain(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
