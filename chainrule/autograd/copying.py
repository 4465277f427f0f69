"""Pickling and deep-copying a graph of any depth.

Both would recurse from a node into its inputs, and overflow the stack on a long chain. So a node
has them store its ancestors first, oldest first: each then finds its inputs stored already.
"""

import threading
import weakref
from typing import TYPE_CHECKING, Any

from .graph import ancestors

if TYPE_CHECKING:
    from .node import Node

_thread = threading.local()


class _Ledger:
    """The nodes that the pickler at work has stored, or is about to.

    Only that pickler's memo keeps it alive. A pickler reduces each object once, so when the
    ledger is reduced again another pickler has started, and the ledger starts afresh.
    """

    def __init__(self) -> None:
        self.listed: set[Node] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        self.listed = set()
        return tuple, ()


class _Ancestors:
    """Turns into a list of the ancestors that are not in the ledger, when its turn comes."""

    def __init__(self, node: "Node", ledger: _Ledger) -> None:
        self.node, self.ledger = node, ledger

    def __reduce__(self) -> tuple[Any, ...]:
        if self.node in self.ledger.listed:
            return tuple, ()
        new = ancestors([self.node], skip=self.ledger.listed)
        self.ledger.listed.update(new)
        return len, (new[:-1],)


def reduce(node: "Node") -> tuple[Any, ...]:
    history, order = None, None
    if node.op is not None:
        ledger = _thread.ledger() if hasattr(_thread, "ledger") else None
        if ledger is None:
            ledger = _Ledger()
            _thread.ledger = weakref.ref(ledger)
        history, order = node._history(), (ledger, _Ancestors(node, ledger))
    data, gradient = node._read(), node._read_grad()
    return restore, (
        order,
        type(node),
        node.op,
        history,
        data,
        gradient,
        node.label,
        node.requires_grad,
    )


def restore(
    order: Any,
    kind: type["Node"],
    op: Any,
    history: Any,
    data: Any,
    gradient: Any,
    label: str,
    requires_grad: bool,
) -> "Node":
    """Saved files name this function and pass these arguments, so both must stay as they are."""
    node: Any = kind._make(data, op, history)
    node.data, node.grad, node.label = data, gradient, label
    if op is None:
        node.requires_grad = requires_grad
    return node  # type: ignore[no-any-return]
