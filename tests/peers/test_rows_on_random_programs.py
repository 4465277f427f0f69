"""Jacobians whose rows share a sweep, on the random programs, against one sweep per row."""

import numpy as np
import pytest

import chainrule as cr
from chainrule.autograd.transforms import blocks
from tests.peers.programs import Program


def derivatives(program, mode):
    """The Jacobian, the Hessian of a loss, and the gradient of a penalty on the Jacobian."""
    ends = np.cumsum([x.size for x in program.inputs])[:-1]

    def f(x):
        parts = zip(cr.split(x, ends), program.inputs, strict=True)
        return program.run("ours", [part.reshape(array.shape) for part, array in parts])

    x = np.concatenate([array.ravel() for array in program.inputs])
    return [
        cr.jacobian(f, mode=mode)(x),
        cr.jacobian(cr.grad(lambda x: (f(x) * program.weights).sum()), mode=mode)(x),
        cr.grad(lambda x: (cr.jacobian(f, mode=mode)(x) ** 2).sum())(x),
    ]


def check(seed, mode, monkeypatch):
    monkeypatch.setattr(blocks, "FEWEST_ROWS", 2)
    together = derivatives(Program(seed), mode)
    monkeypatch.setattr(blocks, "FEWEST_ROWS", np.inf)
    for found, expected in zip(together, derivatives(Program(seed), mode), strict=True):
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1.0)
        np.testing.assert_allclose(found, expected, 1e-7, 1e-7 * scale, err_msg=f"seed {seed}")


@pytest.mark.parametrize("mode", ["reverse", "forward"])
@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 80), marks=pytest.mark.slow)])
def test_random_programs(seeds, mode, monkeypatch):
    for seed in seeds:
        check(seed, mode, monkeypatch)
