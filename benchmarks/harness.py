"""Side-by-side timing: each engine in a process of its own, with its default settings.

An engine is a top-level function that does its imports and set-up, and returns the step to time.
What the first call of the step returns must agree between the engines.
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

ROUNDS, OURS, OLDER = 5, "chainrule", "older checkout"

#: The command line, once `main` has read it.
options = argparse.Namespace(only=None, peers=None, older=None, quick=False)


def checkout(text):
    if not (Path(text) / "chainrule" / "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} holds no chainrule package")
    return str(Path(text).resolve())


def main(sections, description):
    """Run the sections that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(sections)}")
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="rows whose title holds a TEXT")
    parser.add_argument("--peers", nargs="*", metavar="NAME", help="these peers only, or none")
    parser.add_argument("--older", type=checkout, metavar="FOLDER", help="time this checkout too")
    parser.add_argument("--quick", action="store_true", help="short turns, and their least time")
    parser.parse_args(namespace=options)
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no section named {', '.join(unknown)}; choose from {', '.join(sections)}")
    for name in options.sections or sections:
        sections[name]()


def picked(title, texts):
    return texts is None or any(text.lower() in title.lower() for text in texts)


def import_from(folder):
    if folder:
        assert "chainrule" not in sys.modules, "import chainrule inside the engines"
        sys.path.insert(0, folder)


def process(folder=None):
    """A new interpreter, which takes chainrule from `folder` if that is given."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), import_from, (folder,))


def isolated(function, *args, folder=None):
    with process(folder) as pool:
        return pool.submit(function, *args).result()


def durations(step, seconds, at_least):
    times, deadline = [], time.perf_counter() + seconds
    while len(times) < at_least or time.perf_counter() < deadline:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return times


_step = None  # What this process is timing.


def prepare(engine, args):
    global _step
    _step = None  # The last case's memory goes first.
    _step = engine(*args)
    return _step()


def turn(seconds, summary):
    # The warm-up also gives the threads of the engine before this one time to fall asleep.
    durations(_step, seconds / 2, 1)
    return summary(durations(_step, seconds, 3))


def measure(cases, engines, seconds, tolerance):
    """Yield each case's title, and every engine's time for it.

    The engines take turns, so that a slow spell of the machine falls on all of them. Each one's
    figure is the median of its turns' medians.
    """
    import numpy as np

    seconds, summary = (seconds / 3, min) if options.quick else (seconds, statistics.median)
    with ExitStack() as stack:
        pools = {
            name: stack.enter_context(process(options.older if name == OLDER else None))
            for name in engines
        }
        for title, args in cases.items():
            ready = {name: pools[name].submit(prepare, engines[name], args) for name in engines}
            expected, turns = ready[OURS].result(), {}
            for name, future in ready.items():
                try:
                    np.testing.assert_allclose(
                        future.result(), expected, tolerance, tolerance, False, f"{title}, {name}"
                    )
                    turns[name] = []
                except Exception as error:
                    if name != OLDER:  # That one may lack a function, or have a fault since fixed.
                        raise
                    print(f"The {OLDER} fails on {title}: {error!r:.200}", file=sys.stderr)
            for _ in range(ROUNDS):
                for name, times in turns.items():
                    times.append(pools[name].submit(turn, seconds, summary).result())
            yield title, {name: summary(times) for name, times in turns.items()}


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def compare(heading, cases, ours, peers, seconds=0.1, tolerance=1e-6):
    """Print a Markdown table: a row per case, with our time, and each peer's time and ratio.

    `cases` maps a title to the engines' arguments, and `peers` a name to an engine.
    """
    cases = {title: args for title, args in cases.items() if picked(title, options.only)}
    peers = {name: engine for name, engine in peers.items() if picked(name, options.peers)}
    peers |= {OLDER: ours} if options.older else {}
    if cases:
        table(heading, OURS, *peers)
    for title, times in measure(cases, {OURS: ours, **peers}, seconds, tolerance):
        cells = {name: f"{duration(t)} ({t / times[OURS]:.2f}×)" for name, t in times.items()}
        row(title, duration(times[OURS]), *(cells.get(name, "") for name in peers))
