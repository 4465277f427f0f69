"""Splitting examples into minibatches, or into a training set and a test set."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._support.argument_checks import whole
from ...autograd.ops.operands import Input
from ..randomness import Rng, generator
from .rows import aligned


class Batches:
    """Minibatches. Each loop over them is one epoch, in a new order."""

    def __init__(
        self, arrays: list[Any], size: int, shuffle: bool, drop_last: bool, rng: Rng
    ) -> None:
        self.arrays, self.size, self.shuffle, self.rng = arrays, size, shuffle, generator(rng)
        self.starts = range(0, len(arrays[0]) - (size - 1 if drop_last else 0), size)
        if not self.starts:
            raise ValueError(
                f"drop_last=True would drop all {len(arrays[0])} examples, since they do not fill "
                f"one batch of {size}; lower size"
            )

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Any]:
        count = len(self.arrays[0])
        order = self.rng.permutation(count) if self.shuffle else np.arange(count)
        for start in self.starts:
            chosen = order[start : start + self.size]
            batch = tuple(array[chosen] for array in self.arrays)
            yield batch if len(batch) > 1 else batch[0]


def batches(
    *arrays: Any, size: int = 32, shuffle: bool = True, drop_last: bool = False, rng: Rng = None
) -> Batches:
    """Minibatches of matching rows: `for inputs, targets in batches(x, y, size=32)`.

    The result has a length, and can be looped over once per epoch. The last batch may be short,
    unless `drop_last` is set.

    >>> [batch.tolist() for batch in nn.data.batches([1, 2, 3], size=2, shuffle=False)]
    [[1, 2], [3]]
    """
    return Batches(aligned(arrays), whole("size", size), shuffle, drop_last, rng)


def train_test_split(
    *arrays: Any, test_size: float = 0.2, stratify: Input | None = None, rng: Rng = None
) -> list[Any]:
    """A random split, in scikit-learn's order: `x_train, x_test, y_train, y_test`.

    `test_size` is a fraction, or a whole number of examples. With `stratify=y`, each class keeps
    its share in both parts. A data frame stays a data frame.

    >>> [len(part) for part in nn.data.train_test_split(*nn.data.moons(100))]
    [80, 20, 80, 20]
    """
    columns = aligned(arrays)
    count = len(columns[0])
    test_count = round(test_size * count) if 0 < test_size < 1 else test_size
    # 1.0 could mean all of the examples, or one of them.
    ambiguous = test_size == 1 and isinstance(test_size, float | np.floating)
    if ambiguous or not 0 < test_count < count or test_count != int(test_count):
        raise ValueError(
            f"test_size must be a fraction or a count that leaves some of the {count} examples "
            f"on each side, got {test_size!r}; for 20% write 0.2"
        )
    random = generator(rng)
    order = random.permutation(count)
    if stratify is not None:
        labels = aligned((columns[0], stratify))[1]
        classes = np.unique(labels, axis=0 if labels.ndim > 1 else None, return_inverse=True)[1]
        order = order[np.argsort(classes.ravel()[order], kind="stable")]
    # Evenly spaced picks from an order that is sorted by class take each class's share.
    picks = ((np.arange(test_count) + random.random()) * count / test_count).astype(int)
    parts = random.permutation(np.delete(order, picks)), random.permutation(order[picks])
    return [
        getattr(array, "iloc", column)[part]
        for array, column in zip(arrays, columns, strict=True)
        for part in parts
    ]
