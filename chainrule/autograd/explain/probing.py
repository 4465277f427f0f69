"""The local gradients of any op, found by handing its rule upstream gradients of our choice.

An upstream that is 1 at one entry and 0 elsewhere gives one row of the Jacobian. That would take a
call for each entry of the output. But most ops treat the examples of a batch separately, and then
one call gives a row for every example.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..ops import Op
from ..ops.operands import Array, Data, in_type_of, shape_of, written_out
from .edges import Edge

#: Work is counted in entries that a rule reads or writes. A call costs this much before the first.
CALL = 2000
#: One edge may take this share of all the work that is allowed.
SHARE = 0.1


class NoTerms(Exception):
    """An edge cannot be split into terms. The message says why."""

    @classmethod
    def too_many(cls) -> "NoTerms":
        return cls("its terms are too many to hold")


class Prober:
    def __init__(self, most_work: int) -> None:
        self._work_left, self._most_for_one = most_work, SHARE * most_work
        self._random = np.random.default_rng(0)

    def terms(self, edge: Edge, most: int) -> tuple[Array, Array, Array]:
        """For each term: its entry of the input, its entry of the output, and its local slope."""
        op, (_, seen, output, options) = edge.output.op, edge.output._history()
        assert op is not None
        shape, position = shape_of(output), edge.position
        if not np.size(output) or not np.size(seen[position]):
            return np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0)

        cost = CALL + np.size(output) + np.size(seen[position])
        self._spend(CALL * len(seen) + cost * sum(2 * (size - 1).bit_length() for size in shape))

        # To see which entries are joined at all, we use numbers at which none is switched off.
        switches = op.piecewise or op.ignores is not None
        plain = [np.nan_to_num(value, nan=1.0, posinf=1.0, neginf=1.0) for value in seen]
        plain_output = np.nan_to_num(output, nan=1.0, posinf=1.0, neginf=1.0)
        if switches:
            plain[position] = np.zeros_like(seen[position])
            plain_output = op.evaluate(plain, options)
        has_plain = switches or not all(np.isfinite(value).all() for value in (*seen, output))
        rule = _Rule(edge, op, seen, output)
        joins = _Rule(edge, op, plain, plain_output) if has_plain else rule

        first, shared = np.zeros(np.size(seen[position]), np.intp), list(shape)
        for axis in range(len(shape)):
            if (coordinates := self._coordinates(joins, shape, axis)) is not None:
                first += coordinates * math.prod(shape[axis + 1 :])
                shared[axis] = 1
        self._spend(cost * math.prod(shared) * (1 + has_plain))

        found = []
        for place in np.ndindex(*shared):
            unit = np.zeros(shared)
            unit[place] = 1
            local = rule(np.broadcast_to(unit, shape))
            inputs = np.flatnonzero(joins(np.broadcast_to(unit, shape)) if has_plain else local)
            offset = np.ravel_multi_index(place, shape) if shape else 0
            found.append((inputs, first[inputs] + offset, local[inputs]))
            if (most := most - len(inputs)) < 0:
                raise NoTerms.too_many()
        inputs, outputs, local = map(np.concatenate, zip(*found, strict=True))
        check_sums(edge, inputs, np.ravel(edge.upstream)[outputs], local)
        return inputs, outputs, local

    def _spend(self, work: int) -> None:
        if work > min(self._work_left, self._most_for_one):
            raise NoTerms.too_many()
        self._work_left -= work

    def _coordinates(self, rule: "_Rule", shape: Sequence[int], axis: int) -> Array | None:
        """For each input entry, the one place on this axis that it reaches. None if it is more.

        The place is found bit by bit: is the entry reached from the places that have this bit?
        """
        places = np.arange(shape[axis]).reshape(-1, *[1] * (len(shape) - axis - 1))
        weights = self._random.uniform(1, 2, shape)  # Equal ones could cancel.
        found = np.zeros(1, np.intp)
        for bit in range((shape[axis] - 1).bit_length()):
            with_bit, without = (rule(weights * (places >> bit & 1 == on)) != 0 for on in (1, 0))
            if (with_bit & without).any():
                return None
            found = found + (with_bit << bit)
        return found


class _Rule:
    """An edge's rule at given numbers: from an upstream gradient to the flat downstream one."""

    def __init__(self, edge: Edge, op: Op, seen: Sequence[Data], output: Data) -> None:
        self.edge, self.op, self.seen, self.output = edge, op, seen, output

    def __call__(self, upstream: Array) -> Array:
        _, _, made, options = self.edge.output._history()
        upstream = in_type_of(made, np.array(upstream))
        try:
            pulled = self.op.pull([self.edge.position], upstream, self.seen, self.output, options)
        except (ArithmeticError, ValueError) as error:  # Such as a matrix that is now singular.
            raise NoTerms("its rule cannot be taken apart at these numbers") from error
        return np.ravel(written_out(pulled[0]))


def check_sums(edge: Edge, inputs: Array, upstream: Array, local: Array) -> None:
    """The terms must add up to what was sent. They do not if a user's rule clips the gradient."""
    sent = np.ravel(edge.downstream)
    products = np.where((upstream == 0) | (local == 0), 0, upstream * local)
    total = np.bincount(inputs, products, len(sent))
    sizes = np.bincount(inputs, np.abs(products), len(sent))
    rounding = np.finfo(sent.dtype).eps ** 0.5 * sizes.max(initial=0, where=np.isfinite(sizes))
    if not (np.abs(total - sent) <= rounding)[np.isfinite(total - sent)].all():
        raise NoTerms("its rule is no sum of upstream × local here")
