"""Class weights and ignored examples give PyTorch's loss and gradient."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import chainrule as cr
from chainrule import nn

torch = pytest.importorskip("torch")

SHAPES = [(3,), (6, 3), (2, 3, 4)]
WEIGHTS = [None, [0.5, 0.0, 3.0]]


def assert_like_pytorch(logits, target, in_values, **options):
    twin = torch.tensor(logits, requires_grad=True)
    weight = options["weight"] and torch.tensor(options["weight"], dtype=torch.float64)
    expected = torch.nn.functional.cross_entropy(
        twin, torch.tensor(target), **options | {"weight": weight}
    )
    upstream = np.random.default_rng(1).normal(size=expected.shape)
    expected.backward(torch.tensor(upstream))

    cells = np.vectorize(cr.Value, [object])(logits)
    tensor = cr.Tensor(logits)
    found = cr.Tensor(nn.cross_entropy(cells.tolist() if in_values else tensor, target, **options))
    found.backward(upstream)
    assert_allclose(found.data, expected.detach(), 1e-12, 1e-14, strict=True)
    if np.isfinite(found.data).all():
        gradient = np.vectorize(lambda v: v.grad)(cells) if in_values else tensor.grad
        assert_allclose(gradient, twin.grad, 1e-11, 1e-14)


@pytest.mark.parametrize("in_values", [False, True])
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("shape", SHAPES)
def test_weights_smoothing_and_ignored_examples(shape, reduction, in_values):
    random = np.random.default_rng(0)
    axis = min(len(shape) - 1, 1)
    for weight, smoothing, ignored in itertools.product(WEIGHTS, [0.0, 0.2], [None, -100, -1, 0]):
        options = {"weight": weight, "label_smoothing": smoothing, "reduction": reduction}
        logits = random.normal(size=shape)
        if ignored is None:
            target = cr.softmax(random.normal(size=shape), axis)
        else:
            target = np.array(random.choice([0, 1, 2, ignored], shape[:axis] + shape[axis + 1 :]))
            options |= {} if ignored == -100 else {"ignore_index": ignored}
        assert_like_pytorch(logits, target, in_values, **options)
