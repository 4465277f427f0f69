"""Gradients, Jacobians and Hessians on Tensors, beside PyTorch and autograd."""

import math
from functools import cache, partial

from harness import compare, main


def elementwise(xp, x, size):
    return (xp.tanh(x * 2.0 + 1.0) * xp.exp(-x) + x * x).sum()


def reductions(xp, x, size):
    return (x - x.mean()).max() + (x * x).sum() + x.mean()


def indexing(xp, x, size, picks={}):  # noqa: B006 (made once per size, outside the timing)
    import numpy as np

    if size not in picks:
        picks[size] = xp.asarray(np.random.default_rng(1).integers(size, size=size))
    return (x[picks[size]] * x).sum() + (x[1:] * x[:-1]).sum()


def matmul(xp, x, size):
    side = math.isqrt(size)
    square = x[: side * side].reshape(side, side)
    return (square @ square).sum()


def picks_in_a_loop(xp, x, size):
    return sum(x[i] * x[i + 1] for i in range(100))


def rosenbrock(xp, x):
    return (100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2).sum()


@cache
def constant(xp, *shape):
    import numpy as np

    return xp.asarray(np.random.default_rng(1).normal(size=shape) / math.sqrt(shape[0]))


def log_determinant(xp, x):
    return xp.linalg.slogdet(x @ x.T + constant(xp, *x.shape) @ constant(xp, *x.shape).T)[1]


def logistic_loss(xp, x):
    return xp.log(1.0 + xp.exp(constant(xp, 2000, len(x)) @ x)).sum()


def mlp(xp, x):
    for width in 128, 128:
        x = xp.tanh(x @ constant(xp, len(x), width))
    return x @ constant(xp, len(x), 32)


def rnn(xp, x):
    for _ in range(50):
        x = xp.tanh(x @ constant(xp, len(x), len(x)))
    return x


def start(size):
    import numpy as np

    return np.random.default_rng(0).uniform(-1, 1, size)


def functional(library, xp, f, size):
    x = start(size)
    both = library.value_and_grad(lambda x: f(xp, x, size))
    return lambda: both(x)[1]


def with_backward(x, xp, f, size):
    def step():
        x.grad = None
        f(xp, x, size).backward()
        return x.grad

    return step


def our_functions(f, size):
    import numpy as np

    import chainrule as cr

    return functional(cr, np, f, size)


def our_backward(f, size):
    import numpy as np

    import chainrule as cr

    return with_backward(cr.Tensor(start(size)), np, f, size)


def hips_autograd(f, size):
    import autograd
    import autograd.numpy

    return functional(autograd, autograd.numpy, f, size)


def pytorch(f, size):
    import torch

    x = torch.tensor(start(size), requires_grad=True)
    step = with_backward(x, torch, f, size)
    return lambda: step().numpy()


def our_matrix(kind, f, shape):
    import numpy as np

    import chainrule as cr

    return partial(getattr(cr, kind)(partial(f, np)), start(shape))


def autograd_matrix(kind, f, shape):
    import autograd
    import autograd.numpy

    return partial(getattr(autograd, kind)(partial(f, autograd.numpy)), start(shape))


def pytorch_matrix(kind, f, shape):
    import torch

    matrix, x = getattr(torch.autograd.functional, kind), torch.tensor(start(shape))
    return lambda: matrix(partial(f, torch), x, vectorize=True).numpy()


SIZES = {"10": 10, "10⁴": 10**4, "10⁶": 10**6}
CASES = {
    f"{f.__name__}, {name} elements": (f, size)
    for f in (elementwise, reductions, indexing, matmul)
    for name, size in SIZES.items()
}
CASES["200 single picks from 10⁶ elements"] = (picks_in_a_loop, 10**6)


# Each peer is met in its own style.
def functions():
    compare("`cr.value_and_grad`", CASES, our_functions, {"autograd": hips_autograd}, 0.05)


def backward():
    compare("`backward()`", CASES, our_backward, {"PyTorch": pytorch}, 0.05)


def matrices():
    cases = {
        f"Hessian of Rosenbrock, {n:,} inputs": ("hessian", rosenbrock, n) for n in (10, 100, 1000)
    }
    cases |= {
        "Hessian of log det, 10×10 inputs": ("hessian", log_determinant, (10, 10)),
        "Hessian of a logistic loss, 50 weights, 2,000 rows": ("hessian", logistic_loss, 50),
        "Jacobian of a 64-128-128-32 MLP": ("jacobian", mlp, 64),
        "Jacobian of 50 steps of an RNN, 30 units": ("jacobian", rnn, 30),
    }
    peers = {"PyTorch, vectorised": pytorch_matrix, "autograd": autograd_matrix}
    compare("Jacobian or Hessian", cases, our_matrix, peers, 0.05)


if __name__ == "__main__":
    main({section.__name__: section for section in (functions, backward, matrices)}, __doc__)
