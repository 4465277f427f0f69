"""A piecewise-linear network as stages of units with matrices between them.

It computes on *maps* in place of numbers. An array of maps has shape (regions, inputs + 1, units):
on each region, each unit's slopes and then its intercept.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ....autograd.ops import elementwise
from ....autograd.ops.operands import Array
from .affine_forms import Form, Units, dense, zeros

COMPARISONS = (
    elementwise.greater,
    elementwise.greater_equal,
    elementwise.less,
    elementwise.less_equal,
)
BENDS = (elementwise.relu, elementwise.leaky_relu, elementwise.absolute)
JUMPS = (elementwise.step, elementwise.sign, *COMPARISONS)

#: A sum that is this small, against the terms that were added up, is rounding error.
RESOLUTION = 1e-12

#: Regions are worked through in batches of about this many numbers, which stay in the cache.
BATCH = 1 << 17


class Sums(NamedTuple):
    """Weighted sums as maps, with the size of their terms: (regions, units)."""

    maps: Array
    magnitudes: Array

    def take(self, regions: Any) -> "Sums":
        return Sums(self.maps[regions], self.magnitudes[regions])


#: What the stages so far have sent to each later one, by its index.
Pending = dict[int, Sums]


@dataclass(eq=False)
class Stage:
    """Units that share an op and do not depend on each other. Usually it is a layer."""

    members: Sequence[Units]
    #: The matrix to each later stage, by its index.
    onward: dict[int, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        first = self.members[0]
        self.op: Any = first.op
        self.layer, self.switches = first.layer, first.switches
        self.size = sum(units.size for units in self.members)
        columns = list(zip(*(units.operands for units in self.members), strict=True))
        self.varying = [i for i, column in enumerate(columns) if isinstance(column[0], Form)]
        #: The operands that depend on the input, side by side; and the others, by position.
        self.forms: list[Form] = [form for i in self.varying for form in columns[i]]
        self.offset = np.concatenate([[], *(form.offset.ravel() for form in self.forms)])
        self.constants = {
            i: np.concatenate(column) for i, column in enumerate(columns) if i not in self.varying
        }

    def values(self, sums: Sums, points: Array) -> Array:
        """The operands at one point of each region. Rounding errors around zero become zero."""
        values = evaluate(sums.maps, points)
        values[np.abs(values) <= RESOLUTION / 64 * sums.magnitudes] = 0.0
        return values

    @np.errstate(all="ignore")
    def activate(self, sums: Sums, points: Array) -> Array:
        """The units' maps: the tangent at a point inside each region, where none switches."""
        values = np.split(self.values(sums, points), len(self.varying), axis=-1)
        maps = np.split(sums.maps, len(self.varying), axis=-1)
        operands = self.constants | dict(zip(self.varying, values, strict=True))
        seen = [operands[i] for i in range(len(operands))]
        output = np.asarray(self.op.evaluate(seen, {}), float)
        result: Any = 0.0
        for slope, value, operand in zip(
            self.op.locals(self.varying, seen, output), values, maps, strict=True
        ):
            slope = np.broadcast_to(slope, value.shape)
            result = result + slope[:, None] * operand
            output = output - slope * value
        result[:, -1] += output
        return result  # type: ignore[no-any-return]


def evaluate(maps: Array, points: Array) -> Array:
    """Each region's maps at that region's point."""
    values: Array = maps[:, -1] + points[:, :1] * maps[:, 0]
    for axis in range(1, points.shape[1]):
        values += points[:, axis, None] * maps[:, axis]
    return values


class Network:
    """The first stage is the input, and the last is the output."""

    def __init__(self, coordinates: Units, units: Sequence[Units], output: Form) -> None:
        last = Units(output.offset.size, elementwise.identity, [output])
        needed = {last}
        for member in reversed([*units, last]):
            if member in needed:
                forms = (x for x in member.operands if isinstance(x, Form))
                needed.update(source for form in forms for source in form.terms)

        groups = defaultdict(list)
        for member in sorted(filter(needed.__contains__, units), key=lambda u: u.depth):
            kinds = tuple(map(type, member.operands))
            groups[member.depth, member.layer, member.op, kinds].append(member)
        self.stages = [Stage(members) for members in ([coordinates], *groups.values(), [last])]
        self._connect()

    def _connect(self) -> None:
        places = {}
        for stage in self.stages:
            row = 0
            for units in stage.members:
                places[units] = stage, slice(row, row := row + units.size)
        for index, stage in enumerate(self.stages):
            column = 0
            for form in stage.forms:
                columns = slice(column, column := column + form.offset.size)
                for units, coefficient in form.terms.items():
                    source, rows = places[units]
                    if index not in source.onward:
                        source.onward[index] = zeros(source.size, len(stage.offset))
                    block = coefficient if units.size == 1 else dense(units, coefficient)
                    source.onward[index][rows, columns] = block
        for stage in self.stages:
            numbers = (stage.offset, *stage.onward.values(), *stage.constants.values())
            if not all(np.isfinite(array).all() for array in numbers):
                raise ValueError(
                    "this network holds nan or inf, so it has no regions; "
                    "if its training diverged, train it again with a smaller learning rate"
                )

    def start(self, regions: int, reach: Array) -> Pending:
        """What the input sends. `reach` is the largest size of each coordinate, and then 1."""
        identity = np.tile(np.eye(len(reach), len(reach) - 1), (regions, 1, 1))
        return self.send(0, identity, {}, reach)

    def send(self, index: int, maps: Array, pending: Pending, reach: Array) -> Pending:
        """`pending`, with a stage's maps added through its matrices."""
        sizes = reach @ np.abs(maps)
        for target, matrix in self.stages[index].onward.items():
            sent = (maps.reshape(-1, len(matrix)) @ matrix).reshape(*maps.shape[:2], -1)
            pending = add(pending, target, Sums(sent, sizes @ np.abs(matrix)))
        return pending

    def receive(self, index: int, pending: Pending, regions: int, reach: Array) -> Sums:
        """Take a stage's finished sums out of `pending`."""
        offset = self.stages[index].offset
        if index not in pending:  # The output of a network that ignores its input.
            shape = (regions, len(reach), len(offset))
            pending[index] = Sums(np.zeros(shape), np.zeros(shape[::2]))
        maps, magnitudes = pending.pop(index)
        maps[:, -1] += offset
        if not np.isfinite(magnitudes).all():
            raise ValueError("this network's numbers overflow on these bounds; give smaller ones")
        return Sums(maps, magnitudes + np.abs(offset))

    def visit(self, points: Array, reach: Array) -> Iterator[tuple[Stage, Sums, Array]]:
        """Each stage of switching units, with its maps before and after, around each point."""
        pending = self.start(len(points), reach)
        for index, stage in enumerate(self.stages[1:-1], 1):
            sums = self.receive(index, pending, len(points), reach)
            maps = stage.activate(sums, points)
            pending = self.send(index, maps, pending, reach)
            if stage.switches:
                yield stage, sums, maps


def add(pending: Pending, target: int, sums: Sums) -> Pending:
    if target in pending:
        sums = Sums(*(old + new for old, new in zip(pending[target], sums, strict=True)))
    return pending | {target: sums}
