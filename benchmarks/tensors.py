"""Value and gradient on Tensors, beside PyTorch and autograd."""

import math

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


def rosenbrock(xp, x, size):
    return (100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2).sum()


def start(size):
    import numpy as np

    return np.random.default_rng(0).uniform(-1, 1, size)


def functional(library, xp, f, size):
    x = start(size)
    if f is rosenbrock:
        hessian = library.hessian(lambda x: f(xp, x, size))
        return lambda: hessian(x)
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

    if f is rosenbrock:
        return our_functions(f, size)
    return with_backward(cr.Tensor(start(size)), np, f, size)


def hips_autograd(f, size):
    import autograd
    import autograd.numpy

    return functional(autograd, autograd.numpy, f, size)


def pytorch(f, size):
    import torch

    x = torch.tensor(start(size), requires_grad=True)
    if f is rosenbrock:
        hessian = torch.autograd.functional.hessian
        return lambda: hessian(lambda x: f(torch, x, size), x, vectorize=True).numpy()
    step = with_backward(x, torch, f, size)
    return lambda: step().numpy()


SIZES = {"10": 10, "10⁴": 10**4, "10⁶": 10**6}
CASES = {
    f"{f.__name__}, {name} elements": (f, size)
    for f in (elementwise, reductions, indexing, matmul)
    for name, size in SIZES.items()
}
CASES["200 single picks from 10⁶ elements"] = (picks_in_a_loop, 10**6)
CASES |= {f"Hessian of Rosenbrock, {size} inputs": (rosenbrock, size) for size in (10, 100)}


# Each peer is met in its own style.
def functions():
    compare("`cr.value_and_grad`", CASES, our_functions, {"autograd": hips_autograd}, 0.05)


def backward():
    compare("`backward()`", CASES, our_backward, {"PyTorch": pytorch}, 0.05)


if __name__ == "__main__":
    main({section.__name__: section for section in (functions, backward)}, __doc__)
