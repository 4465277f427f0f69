"""Finding the regions: stage by stage, each region is cut by the units that switch inside it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...._support.argument_checks import whole
from ....autograd.ops.operands import Array, Input, real_array
from .cells import Cells, Cutter
from .op_reader import read
from .results import Regions
from .stages import BATCH, RESOLUTION, Network, Pending, Sums, add, evaluate

MOST_REGIONS = 1_000_000

#: On one input, a layer with this many joints in each interval is swept from left to right.
MANY_JOINTS = 200


def linear_regions(
    model: Callable[..., Input],
    bounds: ArrayLike,
    *,
    through: Input | None = None,
    batch: bool | None = None,
    limit: int = MOST_REGIONS,
) -> Regions:
    """The exact regions on which a piecewise-linear network is one affine map.

    There is one region for each activation pattern; `.pieces` joins neighbours with the same map.

    `model` is a Module, which is read in eval mode, or any function of a Tensor. `bounds` is one
    (low, high) per input, for one or two inputs. For a larger input, `through` gives two or three
    examples a, b, c, and the regions are those of a + s·(b − a) + t·(c − a) with s, t in `bounds`.
    `batch` says whether the model expects a batch axis; by default, one that holds Tensors does.
    Past `limit` regions, the search stops with a ValueError.

    >>> regions = nn.linear_regions(lambda x: cr.relu(x) - 2 * cr.relu(x - 1), [(-1, 3)])
    >>> [(region.vertices.ravel().tolist(), region.weight.item()) for region in regions]
    [([-1.0, 0.0], 0.0), ([0.0, 1.0], 1.0), ([1.0, 3.0], -1.0)]
    """
    box = _box(bounds)
    cutter = Cutter(whole("limit", limit))
    network = read(model, *_slice(through, len(box)), batch)
    reach = np.append(np.abs(box).max(axis=1), 1.0)

    found = []
    # Depth first, so that memory holds the maps of only a batch of regions for each stage.
    stack = [iter([(1, Cells.box(box), network.start(1, reach))])]
    with np.errstate(over="ignore", invalid="ignore"):
        while stack:
            if (work := next(stack[-1], None)) is None:
                stack.pop()
            elif work[0] < len(network.stages) - 1:
                stack.append(_advance(network, cutter, reach, *work))
            else:
                index, cells, pending = work
                found.append((cells, *network.receive(index, pending, len(cells), reach)))
    parts, maps, magnitudes = zip(*found, strict=True)
    outputs = Sums(np.concatenate(maps), np.concatenate(magnitudes))
    return Regions(network, box, reach, Cells.join(parts), cutter, outputs)


def _advance(
    network: Network, cutter: Cutter, reach: Array, index: int, cells: Cells, pending: Pending
) -> Iterator[tuple[int, Cells, Pending]]:
    """Cut the cells by one stage, and give the parts in batches, ready for the next stage."""
    stage = network.stages[index]
    sums = network.receive(index, pending, len(cells), reach)
    parts, parents = cells, np.arange(len(cells))
    if stage.switches:
        parts, parents = cutter.cut(cells, sums.maps, RESOLUTION * sums.magnitudes, stage.layer)

    sweeping = len(reach) == 2 and len(parts) > MANY_JOINTS * len(cells)
    widths = [len(network.stages[target].offset) for target in {*pending, *stage.onward}]
    size = max(BATCH // (sum(widths) + (0 if sweeping else len(stage.offset))), 1)
    if sweeping:
        size = max(size, 16 * MANY_JOINTS)
    breaks = np.arange(size, len(parts), size)
    if sweeping:
        breaks = np.union1d(breaks, np.flatnonzero(np.diff(parents)) + 1)
    for chosen in np.split(np.arange(len(parts)), breaks):
        some, theirs = parts.take(chosen), parents[chosen]
        inherited = {target: sent.take(theirs) for target, sent in pending.items()}
        if sweeping:
            inherited = _sweep(network, index, sums.take(theirs[[0, -1]]), some, inherited, reach)
        else:
            maps = stage.activate(sums.take(theirs), some.centres)
            inherited = network.send(index, maps, inherited, reach)
        yield index + 1, some, inherited


def _sweep(
    network: Network, index: int, sums: Sums, cells: Cells, pending: Pending, reach: Array
) -> Pending:
    """What a wide stage sends, on a run of intervals that were cut from one.

    From each interval to the next only the unit at the joint changes, so a running total replaces
    the product of every interval with every unit.
    """
    stage, centres = network.stages[index], cells.centres
    first, last = stage.activate(sums, centres[[0, -1]])
    signs = np.sign(evaluate(sums.maps, centres[[0, -1]]))
    units = np.flatnonzero(signs[0] != signs[1])
    slopes, intercepts = sums.maps[0][:, units]
    after = np.searchsorted(centres[:, 0], -intercepts / slopes).clip(0, len(cells) - 1)
    sizes = reach @ np.maximum(np.abs(first), np.abs(last))
    for target, matrix in stage.onward.items():
        changes = np.zeros((len(cells), 2, matrix.shape[1]))
        changes[0] = first @ matrix
        np.add.at(changes, after, (last - first).T[units, :, None] * matrix[units, None])
        magnitudes = np.tile(sizes @ np.abs(matrix), (len(cells), 1))
        pending = add(pending, target, Sums(np.cumsum(changes, axis=0), magnitudes))
    return pending


def _box(bounds: Any) -> Array:
    box = np.atleast_2d(real_array(bounds)).astype(float)
    if box.shape not in ((1, 2), (2, 2)):
        raise ValueError(
            f"bounds must be one (low, high) per input, for one or two inputs; got {bounds!r:.60}. "
            "For a line or a plane in a larger input space, also give through=[a, b] or [a, b, c]"
        )
    if not (np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()):
        raise ValueError(f"each (low, high) must be finite, with low < high; got {bounds!r:.60}")
    return box


def _slice(through: Any, inputs: int) -> tuple[Array, Array]:
    """The example at the origin, and the direction of each coordinate."""
    if through is None:
        return np.zeros(inputs), np.eye(inputs)
    points = real_array(through).astype(float)
    if points.ndim < 2 or len(points) != inputs + 1 or not np.isfinite(points).all():
        raise ValueError(
            f"for {inputs} pair(s) of bounds, through must be {inputs + 1} finite examples; "
            f"got shape {points.shape}"
        )
    directions = points[1:] - points[0]
    if np.linalg.matrix_rank(directions.reshape(inputs, -1)) < inputs:
        raise ValueError(
            "the examples in through must be different" + ", and not on one line" * (inputs > 1)
        )
    return points[0], directions
