"""Instructions for the windows that slide over images. See `ops/windows.py` for their axes."""

from typing import TYPE_CHECKING, Any

from ...autograd.ops.operands import Shape
from ...autograd.ops.windows import Pair, positions
from .instructions import View, temporary
from .move_code import written

if TYPE_CHECKING:
    from .array_code import TensorBuilder

#: From (N, C, H, W) to (H, C, W, N), and back.
SWAP, UNSWAP = (2, 1, 3, 0), (3, 1, 0, 2)


def _canvas(builder: "TensorBuilder", shape: Shape, padding: Pair, dtype: Any) -> tuple[View, View]:
    """Room for padded images, and the view of it that leaves the padding out."""
    (count, channels, height, width), (top, left) = shape, padding
    canvas = temporary(builder, (height + 2 * top, channels, width + 2 * left, count), dtype)
    return canvas, canvas.rows(0, top, top + height).rows(2, left, left + width)


def _windows(canvas: View, size: Shape, stride: Pair, counts: Shape) -> View:
    """A view can overlap itself, so this copies nothing."""
    (_, channels, _, count), (down, deep, across, last) = canvas.shape, canvas.strides
    shape = (counts[0], *size, channels, counts[1], count)
    strides = (stride[0] * down, down, across, deep, stride[1] * across, last)
    return View(canvas.builder, canvas.buffer, shape, canvas.offset, strides)


def unfold(builder: "TensorBuilder", x: View, size: Pair, stride: Pair, padding: Pair) -> Any:
    key = ("unfold", x.key, size, stride, padding)  # The backward pass asks for the same windows.
    if key not in builder.known:
        canvas, counts = x.transposed(SWAP), positions(x.shape, size, stride, padding)
        if any(padding):
            canvas, inside = _canvas(builder, x.shape, padding, x.dtype)
            written(builder, canvas, [inside], [x.transposed(SWAP)])
        windows = _windows(builder.dense(canvas), size, stride, counts)
        if stride[0] < size[0]:
            # Copy the windows of each image row once. Then a product can take them as they lie.
            rows = _windows(
                builder.dense(canvas), (1, size[1]), (1, stride[1]), (len(canvas), counts[1])
            )
            rows = builder.dense(rows)
            strides = (stride[0] * rows.strides[0], rows.strides[0], *rows.strides[2:])
            windows = View(builder, rows.buffer, windows.shape, rows.offset, strides)
        builder.known[key] = windows
    return builder.known[key]


def fold(builder: "TensorBuilder", x: View, shape: Shape, stride: Pair, padding: Pair) -> Any:
    canvas, inside = _canvas(builder, shape, padding, x.dtype)
    size = x.shape[1:3]
    places, pieces = [_windows(canvas, size, stride, (x.shape[0], x.shape[4]))], [x]
    for axis in 1, 2:  # Windows that overlap are added one part at a time.
        if stride[axis - 1] < x.shape[axis]:
            places, pieces = (
                [view.rows(axis, i, i + 1) for view in views for i in range(x.shape[axis])]
                for views in (places, pieces)
            )
    written(builder, canvas, places, pieces)
    return inside.transposed(UNSWAP)
