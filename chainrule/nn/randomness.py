"""The random generator that weights, dropout and shuffling share."""

import operator
import random

import numpy as np

#: What `rng=` takes: a generator, a seed for a new one, or None for the shared one.
Rng = np.random.Generator | int | None

_shared = np.random.default_rng()


def seed(n: int) -> None:
    """Make everything random in `nn` repeatable: weights, dropout, shuffling and data.

    It also seeds Python's `random`, from which `Neuron` draws its weights as micrograd does.
    """
    _shared.bit_generator.state = np.random.PCG64(operator.index(n)).state
    random.seed(operator.index(n))


def generator(rng: Rng = None) -> np.random.Generator:
    """The shared generator for None, a new one for a seed, and a generator as it is."""
    return _shared if rng is None else np.random.default_rng(rng)
