"""Finding where a sequence repeats itself."""

import random

import pytest

from chainrule.viz.graph.collapse.periods import find_runs


@pytest.mark.parametrize(
    ("items", "runs"),
    [
        ("xabcabcabcy", [(1, 10, 3)]),
        ("abab", []),
        ("aaaabcbcbcb", [(0, 4, 1), (4, 11, 2)]),
        ("aaab" * 5, [(0, 20, 4)]),
        ("aabab" * 3, [(0, 15, 5)]),
        ("", []),
    ],
)
def test_the_outermost_repeats_are_found(items, runs):
    assert find_runs(items) == runs


@pytest.mark.parametrize("seed", range(30))
def test_every_run_repeats_and_none_overlap(seed):
    rng = random.Random(seed)
    pieces = (rng.choices("abcd", k=rng.randint(1, 4)) * rng.randint(1, 5) for _ in range(6))
    items = [item for piece in pieces for item in piece] + list("xy" * 3)
    runs, end = find_runs(items), 0
    assert runs
    for start, stop, period in runs:
        assert start >= end and stop - start >= 3 * period
        assert items[start : stop - period] == items[start + period : stop]
        end = stop
