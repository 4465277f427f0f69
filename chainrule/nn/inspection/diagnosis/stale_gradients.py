"""A forgotten `zero_grad`, which shows as a `.grad` that one backward pass cannot explain."""

import math
from typing import Any

import numpy as np

from ....autograd.node import Node
from ....autograd.ops.elementwise import divide
from .findings import Finding, number
from .measurements import Block, norm, ratio


def stale_gradients(loss: Node, blocks: list[Block], gradients: dict[Node, Any]) -> Finding | None:
    ends = [x.first.leaf._read_grad() for x in (blocks[0], blocks[-1]) if x.first.leaf is not None]
    if all(x is None or (type(x) is float and not x) for x in ends):
        return None
    leaves = list(dict.fromkeys(x for block in blocks for x in _leaves(block)))
    leaves = [x for x in leaves if x in gradients and x._read_grad() is not None]
    stored = _size([x._read_grad() for x in leaves])
    if not 0 < stored < math.inf:
        return None
    own = _size([gradients[x] for x in leaves])
    if np.all(loss._read_grad() == 1):  # After its own backward(), .grad should be just that.
        extra = _size([x._read_grad() - gradients[x] for x in leaves])
        if stored < 1.2 * _batches(loss) * own or extra < 0.5 * own:
            return None
    elif stored < 3 * own or not _beyond_one_batch(blocks[-1]):
        return None
    times = f", {number(ratio(stored, own))} times as much" * bool(own)
    evidence = (
        f"The gradient of this loss has a norm of {number(own)}, but the weights' .grad holds "
        f"{number(stored)}{times}. backward() adds to .grad, so the gradients of earlier steps are "
        "still in it, and every step repeats them."
    )
    fix = "Call optimizer.zero_grad(), or reset each .grad, before every backward()."
    return Finding("stale-gradients", "the weights' .grad", evidence, fix, leaves)


def _leaves(block: Block) -> list[Any]:
    if not block.first.single and block.first.leaf is not None and len(block.first.terms) == 1:
        return [block.first.leaf]
    return [x for unit in block.units for x in unit[0].weights if isinstance(x, Node) and not x.op]


def _size(gradients: list[Any]) -> float:
    return math.hypot(*[x if type(x) is float else norm(np.asarray(x)) for x in gradients])


def _batches(loss: Node) -> float:
    """A mean loss that is divided by n again is one of n whose gradients are meant to add up."""
    operands, seen, _, _ = loss._history()
    if loss.op is not divide or not isinstance(operands[0], Node) or len(loss.inputs) > 1:
        return 1.0
    of_a_batch = any(np.ndim(x) for x in operands[0]._history().seen)
    return 1.5 * np.max(seen[1]) if of_a_batch and 1 < np.max(seen[1]) <= 16 else 1.0


def _beyond_one_batch(last: Block) -> bool:
    """Whether `.grad` is too large to be left from one earlier step, on another batch.

    ‖∂L/∂W‖ is at most ‖∂L/∂z‖·‖x‖, which a batch reaches only if all of its examples agree.
    """
    stored = _size([x._read_grad() for x in _leaves(last) if x._read_grad() is not None])
    # The last batch may have been harder than this one.
    errors = max(last.gradient_norm, 0.1 / math.sqrt(last.examples))
    return stored > errors * norm(last.inputs)
