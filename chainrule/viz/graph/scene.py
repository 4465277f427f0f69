"""What a drawing says, before anything has a place: boxes, the wires between them, and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...autograd.explain.edges import Edge
from ...autograd.node import Node
from .. import style
from .text import Line, Reading, extent

BOX_PADDING = 6, 3
#: A fold looks like a stack of cards, and the card behind is offset by this much.
STACK = 3
GATE_SIZE = 30


@dataclass(eq=False)
class Cluster:
    """A labelled panel behind the boxes of one layer."""

    name: str


@dataclass
class Gate:
    """How a box looks in a circuit: a round symbol, with its numbers on the wire that leaves it."""

    symbol: Line
    above: list[Line]
    below: list[Line]
    #: For the output: the name that its wire points to.
    end: Line | None = None


@dataclass(eq=False)
class Box:
    """One node, a fold of several, or a plain array (which has no nodes)."""

    name: str
    lines: list[Line]
    nodes: Sequence[Node] = ()
    fill: str = style.PAPER
    #: A colour that makes the box stand out.
    accent: str | None = None
    folded: bool = False
    is_output: bool = False
    cluster: Cluster | None = None
    #: "above": a band over the boxes that it feeds, for shared weights.
    #: "below": a chart with no wires, under the whole graph.
    place: Literal["flow", "above", "below"] = "flow"
    #: If there is one, it is drawn in place of the lines.
    gate: Gate | None = None

    @property
    def size(self) -> tuple[float, float]:
        if self.gate:
            return max(GATE_SIZE, self.gate.symbol.width + 7), GATE_SIZE
        width, height = extent(self.lines)
        return max(width, 24) + 2 * BOX_PADDING[0], height + 2 * BOX_PADDING[1]


@dataclass(eq=False)
class Wire:
    """An arrow, with its rule written above it and its numbers below."""

    source: Box
    target: Box
    above: list[Line] = field(default_factory=list)
    below: list[Line] = field(default_factory=list)
    #: The one edge that it stands for, if it is just one and carries a gradient.
    edge: Edge | None = None
    thickness: float = 1.2
    dashed: bool = False
    #: Where it stands for several edges: the reading of the gradient that sets its thickness.
    flow: Reading = ()

    @property
    def labelled(self) -> bool:
        return bool(self.above or self.below)


@dataclass
class Scene:
    #: Every box comes after the boxes that feed it.
    boxes: list[Box]
    wires: list[Wire]
    title: str
    #: Short entries that are set side by side.
    legend: list[Line]
    #: Sentences, each with its colour.
    notes: list[tuple[str, str]]
