"""Cases for convolution and pooling, against sums over an explicit table of who meets whom."""

import numpy as np

from chainrule.autograd.ops import windows

from .records import Case, Input

SHAPE, SIZE, STRIDE, PADDING = (2, 2, 3, 2), (2, 2), (2, 1), (1, 0)
SLIDE = {"stride": STRIDE, "padding": PADDING}


def meetings(length, size, stride, padding):
    """1 at [place in the window, output position, pixel] where the three line up."""
    starts = range(-padding, length + padding - size + 1, stride)
    return np.array(
        [
            [[float(start + i == pixel) for pixel in range(length)] for start in starts]
            for i in range(size)
        ]
    )


MEET = np.einsum("iph,jqw->ijpqhw", *map(meetings, SHAPE[2:], SIZE, STRIDE, PADDING))


def pooled(x, reduce):
    views = np.lib.stride_tricks.sliding_window_view(x, SIZE, (2, 3))
    return reduce(views, axis=(4, 5))


def convolved(x, weight, bias=0.0):
    return np.einsum("ijpqhw,nchw,ocij->nopq", MEET, x, weight) + np.reshape(bias, (-1, 1, 1))


IMAGES, FILTERS, OUTPUTS = Input(*SHAPE), Input(2, 2, *SIZE), Input(2, 2, 2, 1)

CASES = [
    Case(
        "unfold",
        lambda x: windows.unfold(x, size=SIZE, **SLIDE),
        lambda x: np.einsum("ijpqhw,nchw->pijcqn", MEET, x),
        IMAGES,
    ),
    Case(
        "fold",
        lambda parts: windows.fold(parts, shape=SHAPE, **SLIDE),
        lambda parts: np.einsum("ijpqhw,pijcqn->nchw", MEET, parts),
        Input(2, *SIZE, 2, 1, 2),
    ),
    Case(
        "conv2d",
        lambda x, weight, bias: windows.conv2d(x, weight, bias, **SLIDE),
        convolved,
        IMAGES,
        FILTERS,
        Input(2),
    ),
    Case(
        "conv2d_transpose",
        lambda g, weight: windows.conv2d_transpose(g, weight, shape=SHAPE, **SLIDE),
        lambda g, weight: np.einsum("ijpqhw,nopq,ocij->nchw", MEET, g, weight),
        OUTPUTS,
        FILTERS,
    ),
    Case(
        "correlate",
        lambda g, x: windows.correlate(g, x, size=SIZE, **SLIDE),
        lambda g, x: np.einsum("ijpqhw,nopq,nchw->ocij", MEET, g, x),
        OUTPUTS,
        IMAGES,
    ),
    Case(
        "max_pool2d",
        lambda x: windows.max_pool2d(x, size=SIZE, stride=(1, 1)),
        lambda x: pooled(x, np.max),
        Input(1, 2, 3, 2),
    ),
    Case(
        "avg_pool2d",
        lambda x: windows.avg_pool2d(x, size=SIZE, stride=(1, 1)),
        lambda x: pooled(x, np.mean),
        Input(1, 2, 3, 2),
    ),
]


def winning(x):
    parts = np.lib.stride_tricks.sliding_window_view(x, SIZE, (2, 3)).transpose(2, 4, 5, 1, 3, 0)
    return (parts == parts.max((1, 2), keepdims=True)).astype(float)


CASES += [
    Case(
        "repeat",
        lambda y: windows.repeat(y, size=SIZE),
        lambda y: np.einsum("ncpq,ij->pijcqn", y, np.ones(SIZE)),
        OUTPUTS,
    ),
    Case(
        "winners",
        lambda x: windows.winners(x, size=SIZE, stride=(1, 1)),
        winning,
        Input(1, 2, 3, 2),
    ),
]
