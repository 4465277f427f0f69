"""A scene as DOT, for those who want to edit it or lay it out with their own Graphviz."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape

from ...._support.notation import ISOLATE
from ... import style
from ..scene import Scene
from ..text import SIZE, Line, Span, line


def as_dot(scene: Scene, down: bool = False) -> str:
    from graphviz import Digraph

    font = {"fontname": style.FONT, "fontsize": str(SIZE), "fontcolor": style.INK}
    title = [line(Span(scene.title, bold=True))] if scene.title else []
    footer = _label([*title, *scene.legend, *(line(Span(*note)) for note in scene.notes)])
    direction = "TB" if down else "LR"
    graph = Digraph(
        graph_attr={"rankdir": direction, "bgcolor": style.PAPER, "label": footer, **font},
        node_attr={"shape": "box", "style": "rounded,filled", **font},
        edge_attr={"color": style.WIRE, **font},
    )
    names = {box: f"n{index}" for index, box in enumerate(scene.boxes)}
    members = defaultdict(list)
    for box, name in names.items():
        lines = [*gate.above, gate.symbol, *gate.below] if (gate := box.gate) else box.lines
        graph.node(name, _label(lines), fillcolor=box.fill, color=box.accent or style.WIRE)
        members[box.cluster].append(name)
    for index, cluster in enumerate(filter(None, members)):
        with graph.subgraph(name=f"cluster{index}") as panel:
            heading = _label([line(Span(cluster.name, style.MUTED))])
            panel.attr(label=heading, style="rounded", bgcolor=style.PANEL, color=style.RULE)
            for name in members[cluster]:
                panel.node(name)
    for wire in scene.wires:
        graph.edge(
            names[wire.source],
            names[wire.target],
            _label(wire.above + wire.below),
            penwidth=f"{wire.thickness:.1f}",
            style="dashed" if wire.dashed else None,
        )
    return str(graph.source)


def _label(lines: Sequence[Line]) -> str:
    rows = ["".join(map(_span, row.spans)) for row in lines]
    return f"<{'<br/>'.join(rows)}>" if rows else ""


def _span(span: Span) -> str:
    text = f"[{span.text:_^5}]" if span.framed else span.text or " "
    if span.room:  # A cell of a matrix. Spaces keep the columns apart.
        padding = " " * round((span.room - span.ink_width) / Span(" ").width / 2)
        text = padding + text + padding
    if ISOLATE in text:  # Graphviz would take the direction from the first letter, even a name's.
        text = "\N{LEFT-TO-RIGHT MARK}" + text
    # Graphviz substitutes \N and \G even in an HTML label, so backslashes are doubled.
    # For Graphviz 2.43, a "]" on its own is a syntax error.
    text = escape(text, quote=False).replace("\\", "\\\\").replace("]", "&#93;")
    return f'<font color="{span.colour}">{f"<b>{text}</b>" if span.bold else text}</font>'
