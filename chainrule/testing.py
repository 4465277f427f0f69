"""Gradient checks as Hypothesis properties, and strategies to feed them.

>>> from chainrule import testing
>>> testing.check_gradients(lambda x: cr.tanh(x).sum(), testing.tensors()).passed > 0
True
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._support import trees
from .autograd.checking import GradientError, gradcheck
from .autograd.effects import data_of
from .autograd.ops import TABLE, Op, elementwise
from .autograd.ops.operands import Shape
from .autograd.tensor import Tensor
from .autograd.value import Value

try:
    import hypothesis
    from hypothesis import strategies as st
    from hypothesis.extra import numpy as numpy_strategies
except ModuleNotFoundError as error:
    error.add_note('chainrule.testing needs the extra: pip install "chainrule[testing]"')
    raise

__all__ = [
    "Expression", "Tally", "broadcastable_shapes", "broadcastable_tensors", "check_gradients",
    "expressions", "shapes", "tensors", "values",
]  # fmt: skip

OPERATORS = {
    elementwise.add: "+",
    elementwise.subtract: "-",
    elementwise.multiply: "*",
    elementwise.divide: "/",
}
#: What random expressions are made of, unless told otherwise: smooth ops, and some with kinks.
USUAL_OPS = (
    *OPERATORS,
    *map(TABLE.__getitem__, ["tanh", "sigmoid", "sin", "exp", "log", "relu", "abs", "maximum"]),
)


class Tally(NamedTuple):
    """How many examples passed, and how many were set aside because gradcheck could not decide."""

    passed: int
    undecided: int


def check_gradients(
    f: Callable[..., Any] | st.SearchStrategy[Any],
    *strategies: st.SearchStrategy[Any],
    max_examples: int | None = None,
    order: int = 2,
    forward: bool = True,
) -> Tally:
    """Run `cr.gradcheck(f, ...)` on many inputs, drawn with one strategy per argument.

    A failure is shrunk, and its `GradientError` ends with the call that repeats it. `f` may be a
    strategy too, such as `expressions()`. Inputs on which gradcheck cannot decide, such as those
    outside `f`'s domain, are set aside; it is an error if none is left.
    """
    if not strategies or not all(isinstance(item, st.SearchStrategy) for item in strategies):
        raise TypeError(
            f"expected one strategy per argument, got {strategies!r:.60}; write "
            "check_gradients(f, testing.values()), or use cr.gradcheck for a single point"
        )
    passed = undecided = 0
    doubt = None
    options = f"{', order=1' * (order == 1)}{', forward=False' * (not forward)}"

    @hypothesis.settings(
        max_examples=hypothesis.settings().max_examples if max_examples is None else max_examples,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(f if isinstance(f, st.SearchStrategy) else st.just(f), st.tuples(*strategies))
    def holds(function: Any, args: tuple[Any, ...]) -> None:
        nonlocal passed, undecided, doubt
        try:
            gradcheck(function, *args, order=order, forward=forward)
        except GradientError as error:
            if error.undecided:
                undecided, doubt = undecided + 1, error
                hypothesis.reject()
            error.args = (f"{error}\n{_to_paste(function, args, options)}",)
            raise
        except Exception as error:
            error.add_note(_to_paste(function, args, options))
            raise
        passed += 1

    try:
        holds()
    except hypothesis.errors.Unsatisfiable:
        if doubt is None:
            raise
        doubt.args = (f"none of {undecided} examples could be decided. The last one:\n{doubt}",)
        raise doubt from None
    return Tally(passed, undecided)


class _Source(str):
    """Text that stands for itself inside the repr of a list or dict."""

    __repr__ = str.__str__


def _source(item: Any) -> Any:
    data = data_of(item)
    if isinstance(data, np.ndarray):
        data = _Source(f"np.array({data.tolist()})" if data.size else f"np.zeros({data.shape})")
    if getattr(item, "requires_grad", True):
        return data
    return _Source(f"cr.{type(item).__name__}({data!r}, requires_grad=False)")


def _to_paste(f: Any, args: Sequence[Any], options: str) -> str:
    name = getattr(f, "__name__", f.name if isinstance(f, Op) else "f")
    definition = f"{f!r}\n" if isinstance(f, Expression) else ""
    arguments = ", ".join(map(repr, trees.map_leaves(_source, list(args))))
    call = f"cr.gradcheck({name if name.isidentifier() else 'f'}, {arguments}{options})"
    return f"The smallest failing input:\n{definition}{call}"


# Strategies


def values(min_value: float = -3.0, max_value: float = 3.0) -> st.SearchStrategy[Value]:
    """Values between two bounds. Hypothesis favours awkward ones: zeros, ties, the bounds."""
    return _floats(min_value, max_value).map(Value)


def _floats(low: float, high: float) -> st.SearchStrategy[float]:
    return st.floats(low, high, allow_subnormal=False)


def shapes(max_dims: int = 3, max_side: int = 3, *, min_side: int = 1) -> st.SearchStrategy[Shape]:
    """Small shapes, from zero-dimensional up. `min_side=0` lets in empty ones."""
    return numpy_strategies.array_shapes(
        min_dims=0, max_dims=max_dims, min_side=min_side, max_side=max_side
    )


def tensors(
    shape: int | Shape | st.SearchStrategy[Shape] | None = None,
    min_value: float = -3.0,
    max_value: float = 3.0,
) -> st.SearchStrategy[Tensor]:
    """Tensors of one shape, of shapes from a strategy, or of any small shape."""
    return numpy_strategies.arrays(
        np.float64,
        shapes() if shape is None else shape,
        elements=_floats(min_value, max_value),
        fill=st.nothing(),  # Otherwise most elements would be equal.
    ).map(Tensor)


def broadcastable_shapes(
    count: int = 2, max_dims: int = 3, max_side: int = 3, *, min_side: int = 1
) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Tuples of `count` shapes that broadcast together."""
    return numpy_strategies.mutually_broadcastable_shapes(
        num_shapes=count, max_dims=max_dims, min_side=min_side, max_side=max_side
    ).map(lambda found: found.input_shapes)


def broadcastable_tensors(
    count: int = 2, min_value: float = -3.0, max_value: float = 3.0
) -> list[st.SearchStrategy[Tensor]]:
    """One strategy per argument, for Tensors whose shapes broadcast together.

    Spread them into the call: `check_gradients(f, *broadcastable_tensors(2))`.
    """
    together = st.shared(broadcastable_shapes(count))
    return [
        tensors(together.map(lambda found, i=i: found[i]), min_value, max_value)  # type: ignore[misc]
        for i in range(count)
    ]


@dataclass(frozen=True, repr=False)
class Expression:
    """A function made of steps, which prints as its own source code.

    A step is an op and the numbers of its operands: the inputs come first, then earlier steps.
    """

    inputs: int
    steps: tuple[tuple[Op, tuple[int, ...]], ...]

    def __call__(self, *args: Any) -> Any:
        if len(args) != self.inputs:
            raise TypeError(f"this expression takes {self.inputs} input(s), got {len(args)}")
        results = list(args)
        for op, operands in self.steps:
            results.append(op(*(results[operand] for operand in operands)))
        return results[-1]

    def __repr__(self) -> str:
        names = [f"x{i}" for i in range(self.inputs)]
        lines = [f"def f({', '.join(names)}):"]
        for number, (op, operands) in enumerate(self.steps):
            given = [names[operand] for operand in operands]
            call = f"{'cr.' * (op.table is TABLE)}{op}({', '.join(given)})"
            names.append(f"t{number}")
            text = f" {OPERATORS[op]} ".join(given) if op in OPERATORS else call
            lines.append(f"    {names[-1]} = {text}")
        return "\n".join([*lines, f"    return {names[-1]}"])


@st.composite
def expressions(
    draw: st.DrawFn, inputs: int = 2, ops: Sequence[Op] = USUAL_OPS, max_steps: int = 10
) -> Expression:
    """Random graphs with shared nodes, over elementwise `ops`; yours from `define_op` work too."""
    if inputs < 1 or not ops or not all(isinstance(op, Op) and op.rules for op in ops):
        raise TypeError(
            f"expected at least one input, and ops such as cr.tanh or one from cr.define_op; "
            f"got {inputs} and {ops!r:.80}"
        )
    # Operands are drawn as distances back, so that shrinking can drop a step from the middle.
    distances = st.tuples(*[st.integers(0, inputs + max_steps)] * max(len(op.rules) for op in ops))
    plans = st.tuples(st.sampled_from(ops), st.integers(0, 3), distances)
    steps: list[tuple[Op, tuple[int, ...]]] = []
    for count, (op, place, back) in enumerate(
        draw(st.lists(plans, min_size=1, max_size=max_steps)), inputs
    ):
        operands = [count - 1 - distance % count for distance in back[: len(op.rules)]]
        if steps:  # Each step uses the one before, so that none is dead.
            operands[place % len(operands)] = count - 1
        steps.append((op, tuple(operands)))
    return Expression(inputs, tuple(steps))
