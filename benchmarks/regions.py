"""Exact linear regions against sampling on a grid: python benchmarks/regions.py [plane] [line]"""

import statistics
import sys

import numpy as np
from harness import duration, durations, isolated, row, table

SQUARE = [(-2, 2), (-2, 2)]
SIDE = 1000


def plane_network(width, layers, seed=0):
    from chainrule import nn

    return nn.folding.random_network(width, layers, inputs=2, rng=seed)


def median_time(step, seconds=1.0):
    step()
    return statistics.median(durations(step, seconds, 3))


def exact(width, layers, scalar):
    from chainrule import nn

    model = plane_network(width, layers)
    model = nn.to_scalar(model) if scalar else model
    regions = nn.linear_regions(model, SQUARE)
    return median_time(lambda: nn.linear_regions(model, SQUARE)), len(regions)


def grid_points():
    ticks = [np.linspace(low, high, SIDE) for low, high in SQUARE]
    return np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)


def forward(matrices, x, states=None):
    for weight, bias in matrices[:-1]:
        x = x @ weight
        x += bias
        np.maximum(x, 0, out=x)
        if states is not None:
            states.append(x > 0)
    return x @ matrices[-1][0] + matrices[-1][1]


def matrices_of(model):
    return [(layer.weight.data.T.copy(), layer.bias.data) for layer in model[::2]]


def sampled(width, layers, rows):
    """Plain NumPy, in place, on so many rows at a time. It only evaluates, and counts nothing."""
    matrices, x = matrices_of(plane_network(width, layers)), grid_points()
    return median_time(lambda: [forward(matrices, x[i : i + rows]) for i in range(0, len(x), rows)])


def missed(width, layers):
    """How many regions hold no point of the grid. Every pattern that it finds must be ours."""
    from chainrule import nn

    model, seen = plane_network(width, layers), set()
    for x in np.split(grid_points(), SIDE):
        forward(matrices_of(model), x, states := [])
        packed = np.packbits(np.hstack(states), axis=1)
        seen.update(map(bytes, packed[(packed != np.roll(packed, 1, axis=0)).any(axis=1)]))
        seen.add(bytes(packed[0]))
    ours = set(map(bytes, np.packbits(nn.linear_regions(model, SQUARE).patterns, axis=1)))
    assert seen <= ours
    return len(ours - seen)


def plane():
    table("Network on the plane", "Regions", "Grid misses", "Exact", "NumPy on the grid", "Ratio")
    for width, layers, forms in [(32, 3, (False, True)), (8, 2, (False,)), (64, 4, (False,))]:
        lost = isolated(missed, width, layers)
        batches = {"whole": SIDE**2, "in batches": 2048} if width == 32 else {"in batches": 2048}
        peers = {name: isolated(sampled, width, layers, rows) for name, rows in batches.items()}
        for scalar in forms:
            ours, count = isolated(exact, width, layers, scalar)
            name = "-".join(map(str, [2, *[width] * layers, 1])) + " of Values" * scalar
            for how, theirs in peers.items():
                times = duration(ours), f"{duration(theirs)}, {how}", f"{theirs / ours:.1f}×"
                row(name, f"{count:,}", f"{lost:,}", *times)


def on_a_line(width, layers):
    from chainrule import nn

    model = nn.folding.sawtooth(width, layers)
    count = len(nn.linear_regions(model, (0, 1)))
    assert count == (width + 1) ** layers
    return median_time(lambda: nn.linear_regions(model, (0, 1)), 0.5), count


def line():
    table("Network on one input", "Regions", "Time")
    for width, layers in [(9, 4), (9, 5), (9, 6), (316, 2), (99_999, 1)]:
        seconds, count = isolated(on_a_line, width, layers)
        row(f"sawtooth({width}, {layers})", f"{count:,}", duration(seconds))


if __name__ == "__main__":
    sections = {"plane": plane, "line": line}
    for name in sys.argv[1:] or sections:
        sections[name]()
