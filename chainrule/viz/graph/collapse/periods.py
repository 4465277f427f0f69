"""Finding where a sequence repeats itself, as the operations of a `for` loop do."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

FEWEST_ROUNDS = 3
#: A period is found if some item is in it no more often than this.
MOST_PER_ROUND = 4


class Run(NamedTuple):
    """From `start` to `stop`, items that are `period` apart are equal."""

    start: int
    stop: int
    period: int


def find_runs(items: Sequence[Hashable]) -> list[Run]:
    """Runs that do not overlap, in order. A longer one wins, so an outer loop is found first."""
    runs = []
    free = [True] * len(items)
    tried: dict[int, range] = {}  # For each period, the last stretch that was too short.
    for start, _, period in sorted(_guesses(items), key=lambda r: (r.start - r.stop, r.period)):
        if not free[start] or start in tried.get(period, ()):
            continue

        def repeats(i: int, j: int) -> bool:
            return i >= 0 and j < len(items) and free[i] and free[j] and items[i] == items[j]

        stop = start + period
        while repeats(stop - period, stop):
            stop += 1
        while repeats(start - 1, start - 1 + period):
            start -= 1
        if stop - start >= FEWEST_ROUNDS * period:
            runs.append(Run(start, stop, period))
            free[start:stop] = [False] * (stop - start)
        else:
            tried[period] = range(start, stop)
    return sorted(runs)


def _guesses(items: Sequence[Hashable]) -> Iterator[Run]:
    """Stretches in which one item comes back at equal distances."""
    places = defaultdict(list)
    for place, item in enumerate(items):
        places[item].append(place)
    for found in places.values():
        for stride in range(1, MOST_PER_ROUND + 1):
            pairs = zip(found, found[stride:], strict=False)
            for period, group in groupby(pairs, key=lambda pair: pair[1] - pair[0]):
                if len(even := list(group)) >= stride * (FEWEST_ROUNDS - 1):
                    yield Run(even[0][0], even[-1][1], period)
