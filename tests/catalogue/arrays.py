"""Ops that reduce, move and multiply arrays, and the composites that are built on them."""

from functools import partial

import numpy as np
from scipy import special

import chainrule as cr
from chainrule.autograd.ops import TABLE

from .records import Case, Input

VECTOR, MATRIX, BLOCK = Input(3), Input(2, 3), Input(2, 3, 2)


def invertible(*shape):
    return Input(*shape, low=-1, high=1, prepare=lambda a: a + 4 * np.eye(shape[-1]))


def like_numpy(op, name, *inputs, source=np, **options):
    """A case for a function that has the same name and arguments here as in `source`."""
    variant = " ".join([name, *(str(x.shape) for x in inputs), *map(str, options.items())])
    ours, theirs = (partial(getattr(module, name), **options) for module in (cr, source))
    return Case(op, ours, theirs, *inputs, variant=variant.replace("'", ""))


def written_alike(op, variant, function, *inputs):
    """A case whose code runs as it is on arrays, where it uses NumPy alone."""
    return Case(op, function, function, *inputs, variant=variant)


def scatter_reference(a, b):
    return np.array([a[1] + b[0], b[1], a[0] + a[2]])


def cofactor_reference(a):
    return np.linalg.det(a)[..., None, None] * np.linalg.inv(a).swapaxes(-1, -2)


AXES = [{}, {"axis": -1}, {"axis": (0, 2), "keepdims": True}]
REDUCTIONS = {np: ["sum", "mean", "prod", "max", "min", "var", "std"], special: ["logsumexp"]}
KEYS = {
    "integer": 1,
    "slices": np.s_[::-1, 1:],
    "new axis": np.s_[..., None, 0],
    "repeated": np.s_[:, [2, 0, 2, 2]],
    "pairs": np.s_[[0, 1, 1], [2, 0, 0]],
    "mask": np.array([[True, False, True], [False, False, True]]),
}
PRODUCTS = [
    ((3,), (3,)),
    ((2, 3), (3,)),
    ((3,), (3, 2)),
    ((2, 3), (3, 2)),
    ((2, 2, 3), (3,)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3, 2)),
    ((2, 1, 2, 2), (3, 2, 1)),
]
SUMMATIONS = {
    "ij,jk->ik": [(2, 3), (3, 2)],
    "ii->i": [(3, 3)],
    "ii": [(3, 3)],
    "ij->j": [(2, 3)],
    "...i,...i->...": [(2, 1, 3), (2, 3)],
    "i,ij,j": [(2,), (2, 3), (3,)],
}

CASES = [
    *(
        like_numpy(name, name, BLOCK, source=source, **options)
        for source, names in REDUCTIONS.items()
        for name in names
        for options in AXES
    ),
    like_numpy("var", "var", MATRIX, axis=1, ddof=1),
    like_numpy("std", "std", MATRIX, axis=1, ddof=1),
    *(like_numpy("norm", "norm", BLOCK, source=np.linalg, **options) for options in AXES),
    *(
        like_numpy("p-norm", "norm", MATRIX, source=np.linalg, ord=order, axis=1)
        for order in (1, 3, np.inf)
    ),
    *(
        like_numpy(name, name, MATRIX, source=special, axis=axis)
        for name in ("softmax", "log_softmax")
        for axis in (-1, 0, (0, 1))
    ),
    like_numpy("cumsum", "cumsum", MATRIX),
    like_numpy("cumsum", "cumsum", MATRIX, axis=-2),
    like_numpy("broadcast_to", "broadcast_to", Input(3, 1), shape=(2, 3, 2)),
    written_alike("reshape", "", lambda x: x.reshape(3, -1), MATRIX),
    like_numpy("reshape", "squeeze", Input(1, 3, 1), axis=-1),
    like_numpy("reshape", "expand_dims", VECTOR, axis=(0, -1)),
    like_numpy("transpose", "transpose", BLOCK, axes=(1, -1, 0)),
    like_numpy("transpose", "swapaxes", BLOCK, axis1=0, axis2=-2),
    like_numpy("flip", "flip", MATRIX),
    like_numpy("flip", "flip", MATRIX, axis=-1),
    like_numpy("pad", "pad", MATRIX, pad_width=((1, 0), (2, 1))),
    like_numpy("pad", "pad", VECTOR, pad_width=1, constant_values=3.0),
    like_numpy("index", "pad", MATRIX, pad_width=2, mode="reflect"),
    written_alike("astype", "", lambda x: x.astype(x.dtype), MATRIX),
    *(
        written_alike("index", name, lambda x, key=key: x[key], MATRIX)
        for name, key in KEYS.items()
    ),
    written_alike("index", "split", lambda x: np.subtract(*np.split(x, [1], axis=1)), MATRIX),
    like_numpy("index", "diag", MATRIX, k=1),
    like_numpy("index", "trace", BLOCK, offset=1),
    Case(
        "scatter",
        partial(TABLE["scatter"], keys=((np.array([2, 0, 2]),), (slice(2),)), shape=(3,)),
        scatter_reference,
        *(VECTOR, Input(2)),
    ),
    written_alike("stack", "", lambda *x: np.stack(x, axis=-1), MATRIX, MATRIX),
    written_alike("concatenate", "", lambda *x: np.concatenate(x, axis=-1), MATRIX, Input(2, 1)),
    written_alike("concatenate", "rows", lambda *x: np.vstack(x), MATRIX, VECTOR),
    written_alike("concatenate", "columns", lambda *x: np.hstack(x), VECTOR, Input()),
    *(like_numpy("matmul", "matmul", Input(*a), Input(*b)) for a, b in PRODUCTS),
    like_numpy("matmul", "dot", MATRIX, BLOCK),
    like_numpy("outer", "outer", VECTOR, Input(2)),
    *(
        written_alike("einsum", text, partial(np.einsum, text), *(Input(*s) for s in shapes))
        for text, shapes in SUMMATIONS.items()
    ),
    like_numpy("diag", "diag", VECTOR),
    like_numpy("diag", "diag", VECTOR, k=-1),
    *(
        like_numpy("solve", "solve", invertible(*a), Input(*b), source=np.linalg)
        for a, b in [((3, 3), (3,)), ((2, 2), (2, 2, 3)), ((2, 2, 2), (2,)), ((2, 2, 2), (2, 1))]
    ),
    like_numpy("inv", "inv", invertible(2, 2, 2), source=np.linalg),
    like_numpy("det", "det", Input(3, 3), source=np.linalg),
    like_numpy("det", "det", Input(2, 2, 2), source=np.linalg),
    like_numpy("cholesky", "cholesky", invertible(3, 3), source=np.linalg),
    like_numpy("cholesky", "cholesky", invertible(2, 2, 2), source=np.linalg, upper=True),
    written_alike("log_abs_det", "", lambda a: np.linalg.slogdet(-a)[1], invertible(3, 3)),
    written_alike(
        "log_abs_det", "batch", lambda a: np.multiply(*np.linalg.slogdet(a)), invertible(2, 2, 2)
    ),
    Case("lower_half", TABLE["lower_half"], lambda a: a * [[0.5, 0], [1, 0.5]], Input(2, 2)),
    Case("det_sign", TABLE["det_sign"], lambda a: np.sign(np.linalg.det(a)), invertible(2, 3, 3)),
    Case("cofactor", TABLE["cofactor"], cofactor_reference, invertible(3, 3)),
    Case(
        "cofactor_change",
        TABLE["cofactor_change"],
        lambda a, change: cofactor_reference(a + 1e-20j * change).imag / 1e-20,
        *(invertible(3, 3), Input(3, 3)),
    ),
]
