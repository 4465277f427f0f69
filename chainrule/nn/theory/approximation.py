"""Universal approximation, by construction.

Two steps make a pulse, and enough narrow pulses follow any continuous function. In N dimensions
the pulse is a box, which takes one more layer. All of this shows that a network *exists*. It says
nothing about whether training would find it.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._support.argument_checks import whole
from ...autograd.ops.operands import Array, Input
from .limits import TooLarge, check_size, finite, finite_number
from .logic.batches import evaluate
from .logic.circuit import Circuit

__all__ = ["box", "boxes", "pieces", "pulse", "pulses", "relu_through", "relus", "worst_error"]

Function = Callable[..., Any]

MOST_SAMPLES = 2_000_000


def pulse(start: float, stop: float, height: float = 1.0) -> Circuit:
    """`height` on [start, stop) and 0 elsewhere: one step up, and one step down.

    >>> nn.approximation.pulse(1, 2)([0.5, 1.0, 1.5, 2.0]).data
    array([0., 1., 1., 0.])
    """
    ends = interval([start, stop])
    return _sum_of_pulses(ends, ends, [finite_number(height, "the height")])


def pulses(f: Function, bounds: ArrayLike, count: int) -> Circuit:
    """`count` pulses side by side on `bounds` = (low, high), each as high as f at its middle.

    The last one includes `high`. Outside the bounds the network gives 0.
    """
    count = whole("count", count)
    check_size(4 * count, f"{count:,} pulses take {4 * count:,} weights", "use fewer")
    ends = interval(bounds)
    edges, middles = _cells(ends, count)
    return _sum_of_pulses(ends, edges, sample(f, middles[:, None]).tolist())


def box(bounds: ArrayLike) -> Circuit:
    """1 inside a box and 0 elsewhere. `bounds` has a (low, high) per input; high is left out.

    A pulse along each axis adds up to N in the box, but to more than 0 along a whole cross. It
    takes a second layer of thresholds to cut the arms off.
    """
    limits = intervals(bounds)
    circuit = _circuit(limits)
    _add_box(circuit, [_add_steps(circuit, axis, edges) for axis, edges in enumerate(limits)])
    return circuit


def boxes(f: Function, bounds: ArrayLike, count: int | Sequence[int]) -> Circuit:
    """A grid of boxes, each as high as f at its centre. f takes one argument per input.

    `bounds` has a (low, high) per input. `count` is the number of boxes along every axis, or a
    list with one for each. The grid includes its upper faces.
    """
    limits = intervals(bounds)
    given: Any = count if np.ndim(count) else [count] * len(limits)
    counts = [whole("count", n) for n in given]
    if len(counts) != len(limits):
        raise ValueError(f"expected a count for each of {len(limits)} inputs, got {len(counts)}")
    total = math.prod(counts)
    size = f"{total:,}" if total < 10**20 else f"about 10^{math.log10(total):.0f}"
    check_size(
        total * (2 * len(limits) + 1) + sum(counts) + len(counts),
        f"this grid has {size} boxes, with {2 * len(limits) + 1} weights each",
        "use fewer boxes or fewer inputs",
    )
    edges, middles = zip(*map(_cells, limits, counts), strict=True)
    heights = sample(f, np.array(list(itertools.product(*middles))))
    circuit = _circuit(limits)
    steps = [_add_steps(circuit, axis, cuts) for axis, cuts in enumerate(edges)]
    cells = [_add_box(circuit, cell) for cell in itertools.product(*map(itertools.pairwise, steps))]
    circuit.add(cells, heights.tolist(), activation=None)
    return circuit


def relu_through(x: Input, y: Input) -> Circuit:
    """The ReLU network that joins the points (x, y) with straight lines.

    Every point but the last has a hidden unit, which changes the slope there. So the network is
    flat before the first point, and carries straight on after the last.

    >>> nn.approximation.relu_through([0, 1, 3], [0, 2, 1])(2.0).data
    1.5
    """
    x, y = (finite(values, name) for values, name in ((x, "x"), (y, "y")))
    if x.shape not in ((x.size,), (x.size, 1)) or y.shape not in ((x.size,), (x.size, 1)):
        raise ValueError(f"expected two lists of one length, got shapes {x.shape} and {y.shape}")
    x, y = np.unique(np.column_stack([x, y]), axis=0).T
    if (repeated := x[1:][np.diff(x) == 0]).size:
        raise ValueError(f"a function has one y for each x, but x = {repeated[0]:g} has several")
    if len(x) < 2:
        raise ValueError(f"expected at least 2 different points, got {len(x)}")
    check_size(2 * len(x) - 2, f"{len(x):,} points take {2 * len(x) - 2:,} weights", "use fewer")
    circuit = _circuit([x[[0, -1]]])
    hinges = [circuit.add([0], [1], joint, "relu") for joint in x[:-1]]
    bends = np.diff(np.diff(y) / np.diff(x), prepend=0)
    circuit.add(hinges, bends.tolist(), -y[0], activation=None)
    return circuit


def relus(f: Function, bounds: ArrayLike, count: int) -> Circuit:
    """`count` ReLUs that meet f at count + 1 evenly spaced points of `bounds` = (low, high)."""
    count = whole("count", count)
    check_size(2 * count, f"{count:,} ReLUs take {2 * count:,} weights", "use fewer")
    low, high = interval(bounds)
    x = np.linspace(low, high, count + 1)
    return relu_through(x, sample(f, x[:, None]))


def worst_error(
    model: Circuit, f: Function, bounds: ArrayLike | None = None, samples: int = 2001
) -> float:
    """The largest |model − f| found on a grid of about `samples` points within `bounds`.

    The bounds default to those that the model was built for.
    A grid can step over a narrow pulse, so for one input it also holds both sides of every joint,
    and the points halfway between them.
    """
    limits = limits_of(model, bounds)
    along = max(2, round(whole("samples", samples) ** (1 / len(limits))))
    if along ** len(limits) > MOST_SAMPLES:
        raise TooLarge(
            f"the grid would have {along}^{len(limits)} points, and the limit is "
            f"{MOST_SAMPLES:,}; use fewer samples or fewer inputs"
        )
    if len(limits) == 1:
        points = probes(model, limits[0], along)[:, None]
    else:
        points = np.array(list(itertools.product(*(np.linspace(a, b, along) for a, b in limits))))
    return float(np.abs(evaluate(model, points) - sample(f, points)).max())


def probes(model: Circuit, bounds: ArrayLike, samples: int) -> Array:
    """Sorted inputs that miss nothing of a one-input network: a grid, and around each joint."""
    low, high = interval(bounds)
    marks = np.unique([low, high, *joints(model)])
    around = [np.nextafter(marks, -np.inf), marks, (marks[1:] + marks[:-1]) / 2]
    x = np.unique(np.concatenate([np.linspace(low, high, samples), *around]))
    return x[(low <= x) & (x <= high)]  # type: ignore[no-any-return]


def joints(model: Circuit) -> list[float]:
    """Where the first-layer units of a one-input network switch on or off."""
    first = (n for n, read in zip(model.neurons, model.sources, strict=True) if read == (0,))
    return [-neuron.b.data / neuron.w[0].data for neuron in first if neuron.w[0].data]


def pieces(model: Circuit) -> tuple[list[Circuit], float]:
    """The small networks, and the constant, that add up to a network with one hidden layer.

    A piece is one weighted hidden unit, or a pulse: two steps in a row whose weights cancel.
    """
    output, read = model.neurons[-1], model.sources[-1]
    if model.depth != 2 or output.activation is not None or min(read) < model.nin:
        raise ValueError(f"expected one hidden layer and a linear output, got {model!r}")
    terms = [(unit - model.nin, w.data) for unit, w in zip(read, output.w, strict=True)]
    ups, downs = terms[::2], terms[1::2]
    paired = [w for _, w in ups] == [-w for _, w in downs]
    paired = paired and str(model.neurons[0].activation) != "relu"
    parts = []
    for group in zip(ups, downs, strict=True) if paired else zip(terms):
        parts.append(part := Circuit(model.names, bits=False))
        units = [part.add_copy(model.neurons[unit], model.sources[unit]) for unit, _ in group]
        part.add(units, [weight for _, weight in group], activation=None)
    return parts, output.b.data


def last_sum(model: Circuit) -> Circuit:
    """A copy that gives the output unit's weighted sum, before its threshold and activation."""
    copy = Circuit(model.names, model.bits)
    copy.include(model, range(model.nin))
    copy.neurons[-1].activation, copy.neurons[-1].b.data = None, 0.0
    return copy


def pixels(limits: Array, count: int) -> Array:
    """The centres of a count × count grid of cells in the plane, as rows, bottom row first."""
    return np.stack(np.meshgrid(*(_cells(ends, count)[1] for ends in limits)), -1).reshape(-1, 2)


def sample(f: Function, points: Array) -> Array:
    """f at each row of `points`. It is called on plain floats, so it need not know NumPy."""
    if not callable(f):
        raise TypeError(f"expected a function to approximate, got {type(f).__name__}")
    heights = []
    for point in points.tolist():
        height = f(*point)
        if not (isinstance(height, float) and math.isfinite(height)):
            height = finite_number(height, f"f({', '.join(map(str, point))})")
        heights.append(height)
    return np.array(heights)


def limits_of(model: Circuit, bounds: ArrayLike | None, margin: float = 0.0) -> Array:
    """`bounds`, checked against the model; or its own, widened by `margin` times their size."""
    if not isinstance(model, Circuit):
        raise TypeError(
            f"expected a Circuit, from nn.approximation or nn.logic, got {type(model).__name__}"
        )
    if bounds is None and model.bounds is None:
        raise ValueError("this Circuit has no bounds of its own; pass a (low, high) per input")
    if bounds is None:
        bounds = model.bounds + margin * np.diff(model.bounds) * [-1, 1]
    if len(limits := intervals(bounds)) != model.nin:
        raise ValueError(
            f"expected a (low, high) for each of {model.nin} inputs, got {len(limits)}"
        )
    return limits


def intervals(bounds: ArrayLike) -> Array:
    """`bounds` as a (low, high) row per input. With one input the pair may stand alone."""
    limits = np.atleast_2d(finite(bounds, "the bounds"))
    if limits.shape[1:] != (2,) or not len(limits) or (limits[:, 0] >= limits[:, 1]).any():
        raise ValueError(f"expected a (low, high) per input with low < high, got {bounds!r:.80}")
    return limits


def interval(bounds: ArrayLike) -> Array:
    limits = intervals(bounds)
    if len(limits) != 1:
        raise ValueError(f"expected one (low, high), got {len(limits)}; for more inputs use boxes")
    return limits[0]  # type: ignore[no-any-return]


def _circuit(limits: Any) -> Circuit:
    circuit = Circuit(len(limits), bits=False)
    circuit.bounds = np.array(limits)
    return circuit


def _cells(ends: Array, count: int) -> tuple[Array, Array]:
    """The edges and middles of equal cells. The last edge lies just past the end, to take it in."""
    edges = np.linspace(ends[0], ends[1], count + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    edges[-1] = np.nextafter(edges[-1], np.inf)
    return edges, middles


def _add_steps(circuit: Circuit, axis: int, edges: Any) -> list[int]:
    return [circuit.add([axis], [1], threshold=edge) for edge in edges]


def _add_box(circuit: Circuit, steps: Any) -> int:
    """The AND of a pulse along each axis, given each one's (up, down) steps."""
    return circuit.add(itertools.chain(*steps), [1, -1] * len(steps), threshold=len(steps))


def _sum_of_pulses(bounds: Array, edges: Array, heights: list[float]) -> Circuit:
    circuit = _circuit([bounds])
    steps = [step for ends in itertools.pairwise(edges) for step in _add_steps(circuit, 0, ends)]
    circuit.add(steps, [sign * height for height in heights for sign in (1, -1)], activation=None)
    return circuit
