"""Side-by-side timing: each engine in a process of its own, with its default settings.

An engine is a top-level function that does its imports and set-up, and returns the step to time.
What the first call of the step returns must agree between the engines.
"""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

ROUNDS = 3


def isolated(function, *args):
    """`function(*args)` in a new interpreter."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def durations(step, seconds, at_least):
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < at_least or time.perf_counter() < deadline:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return times


def measure(engine, cases, seconds):
    found = []
    for args in cases:
        step = engine(*args)
        result = step()
        durations(step, seconds / 3, 2)
        found.append((statistics.median(durations(step, seconds, 5)), result))
        del step
    return found


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def verdict(met):
    return "met" if met else "**missed**"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def compare(cases, ours, peers, targets=None, seconds=0.5, tolerance=1e-6):
    """Print a Markdown row per case and peer: work, peer, its time, ours, the ratio, the target.

    `cases` maps a title to the engines' arguments, and `peers` a name to an engine. `targets`
    maps (title, peer's name) to the ratio to reach. The engines take turns for several rounds,
    and each one's figure is the median of its rounds' medians.
    """
    import numpy as np

    engines = {"chainrule": ours, **peers}
    rounds = {name: [] for name in engines}
    for _ in range(ROUNDS):
        for name, engine in engines.items():
            rounds[name].append(isolated(measure, engine, list(cases.values()), seconds))
    for case, title in enumerate(cases):
        times = {name: statistics.median(run[case][0] for run in rounds[name]) for name in engines}
        for name in peers:
            results = rounds["chainrule"][0][case][1], rounds[name][0][case][1]
            np.testing.assert_allclose(*results, tolerance, tolerance, err_msg=f"{title}, {name}")
            ratio, target = times[name] / times["chainrule"], (targets or {}).get((title, name))
            goal = f"≥ {target:g}×: {verdict(ratio >= target)}" if target else ""
            row(
                title,
                name,
                duration(times[name]),
                duration(times["chainrule"]),
                f"{ratio:.2f}×",
                goal,
            )
