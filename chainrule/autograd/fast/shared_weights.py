"""The gradient of a weight that a loop uses at every step, from one call of its rule.

The steps' parts add up to the gradient of one large batch that holds all of their examples. One
large product is much quicker than many small ones and their sum.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..node import Node
from ..ops import Op, learning, linalg
from ..ops.operands import Array

#: For an op and the position of a weight: how many axes the weight has, the position of the
#: examples, and the axis that runs over them, both there and in the result.
BATCHED = {
    (linalg.matmul, 0): (2, 1, 1),
    (linalg.matmul, 1): (2, 0, 0),
    (learning.linear, 1): (2, 0, 0),
    (learning.linear, 2): (1, 0, 0),
}

#: For each weight and way of using it: the operands of one use, and then the upstream gradient
#: and the examples of every use.
Postponed = dict[tuple[Any, ...], tuple[Any, list[Array], list[Array]]]


def postpone(
    uses: Postponed, weight: Node, op: Op, position: int, upstream: Any, seen: Any
) -> bool:
    """Note one use of a leaf, if its rule can wait."""
    if not (layout := BATCHED.get((op, position))):
        return False
    examples = seen[layout[1]]
    if type(examples) is float:
        return False
    key = weight, op, position, examples.shape, upstream.shape
    if key not in uses:
        data = seen[position]
        if data.ndim != layout[0] or not 0 < upstream.ndim == examples.ndim <= 2:
            return False
        if upstream.size + examples.size > data.size // 4 + 4096:  # Copying them would cost more.
            return False
        uses[key] = seen, [], []
    _, upstreams, batches = uses[key]
    upstreams.append(upstream)
    batches.append(examples)
    return True


def postponed_gradients(uses: Postponed) -> Iterator[tuple[Node, Array]]:
    for (weight, op, position, *_), (seen, upstreams, batches) in uses.items():
        _, place, axis = BATCHED[op, position]
        values = list(seen)
        values[place] = _joined(batches, axis)
        yield weight, op.rules[position](_joined(upstreams, axis), *values, None)


def _joined(parts: list[Array], axis: int) -> Array:
    if parts[0].ndim == 2:
        return np.concatenate(parts, axis) if len(parts) > 1 else parts[0]
    return np.array(parts).T if axis else np.array(parts)  # Each is a single example.
