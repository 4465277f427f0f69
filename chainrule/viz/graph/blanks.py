"""Numbers that a drawing leaves for the reader to fill in."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from ...autograd.explain.edges import Edge
from ...autograd.node import Node
from .text import Span

#: A kind of number, meaning all of that kind; or a kind, with the one node or edge that it is on.
Blank = str | tuple[str, Node | Edge]

KINDS = {
    "value": Node,
    "gradient": Node,
    "formula": Edge,
    "upstream": Edge,
    "local": Edge,
    "downstream": Edge,
}


class Blanks:
    def __init__(self, blanks: Iterable[Blank] = (), answers: bool = False) -> None:
        self.answers = answers
        self._chosen = set(map(_checked, [blanks] if isinstance(blanks, str) else blanks))

    def __bool__(self) -> bool:
        return bool(self._chosen)

    @property
    def nodes(self) -> list[Node]:
        """The nodes that single blanks are on, or that their edges enter."""
        return [key[1] for key in self._chosen if isinstance(key, tuple)]

    def has(self, kind: str, item: Node | Edge | None) -> bool:
        if item is None:
            return False
        # An edge's upstream is its output's gradient, so it would give that blank away.
        if kind == "upstream" and isinstance(item, Edge) and self.has("gradient", item.output):
            return True
        return kind in self._chosen or _key(kind, item) in self._chosen

    def apply(self, span: Span, kind: str, item: Node | Edge | None) -> Span:
        """The span as it is, or in a frame: empty, unless these are the answers."""
        if not self.has(kind, item):
            return span
        return replace(span, text=span.text if self.answers else "", framed=True)


def _key(kind: str, item: Node | Edge) -> Hashable:
    """The same for an edge from any explanation of the graph."""
    return (kind, item.output, item.position) if isinstance(item, Edge) else (kind, item)


def _checked(blank: Blank) -> Hashable:
    match blank:
        case str() if blank in KINDS:
            return blank
        case (str(kind), item) if isinstance(item, KINDS.get(kind, ())):
            return _key(kind, item)
    raise ValueError(
        'a blank is ("value" or "gradient", node), ("formula", "upstream", "local" or '
        f'"downstream", edge), or one of those words alone for all of its kind; got {blank!r}'
    )
