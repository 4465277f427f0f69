"""What a record of the catalogue holds."""

import numpy as np


class Input:
    """An array argument: numbers from [low, high], which `prepare` may then rearrange."""

    def __init__(self, *shape, low=-2.0, high=2.0, prepare=np.asarray):
        self.shape, self.low, self.high, self.prepare = shape, low, high, prepare


class Case:
    """One way of calling one op.

    `op` is its name in `ops.TABLE`, and `call(*inputs)` must record a node of that op; a
    composite has a name that is not in the table. `call` also works on plain arrays, and every
    input is differentiated: close over labels, axes and other constants. `reference` gives the
    same result with NumPy or SciPy alone. `variant` tells several cases of one op apart.
    """

    def __init__(self, op, call, reference, *inputs, variant=""):
        self.op, self.call, self.reference, self.inputs = op, call, reference, inputs
        self.name = f"{op}-{variant}" if variant else op

    def sample(self, seed=0, dtype=np.float64):
        """New arrays to call it with."""
        random = np.random.default_rng(seed)
        return [
            np.array(item.prepare(random.uniform(item.low, item.high, item.shape)), dtype)
            for item in self.inputs
        ]

    def __repr__(self):
        return self.name
