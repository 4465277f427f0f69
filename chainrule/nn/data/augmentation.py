"""New training examples made from old ones.

Images are (H, W), or a batch: (N, H, W) or (N, C, H, W). `flip`, `rotate`, `shift` and
`resize_and_crop` do exactly what they are told, and `augment` draws their settings at random.
"""

from typing import Any

import numpy as np

from ..._support.argument_checks import whole
from ...autograd.effects import require
from ...autograd.ops.operands import Array, Input
from ...autograd.ops.shapes import shaped
from ..inputs import cast
from ..randomness import Rng, generator
from .rows import aligned, as_floats


def as_images(data: Input) -> Array:
    images = as_floats(data)
    if images.ndim not in (2, 3, 4) or not images.size:
        raise ValueError(
            f"expected images of shape (H, W), (N, H, W) or (N, C, H, W), got {images.shape}"
        )
    if images.ndim > 2 and images.shape[-1] in (1, 3, 4) and min(images.shape[-3:-1]) > 4:
        raise ValueError(
            f"shape {images.shape} seems to have its colour channels last; expected (N, C, H, W), "
            "so use np.moveaxis(images, -1, -3), and images[None] for a single one"
        )
    return images


def _per_image(name: str, setting: Any, count: int) -> Array:
    values = as_floats(setting).astype(float)
    if values.shape not in ((), (count,)) or not np.isfinite(values).all():
        raise ValueError(
            f"{name} must be a finite number, or one for each of the {count} images; "
            f"got {setting!r:.60}"
        )
    return values.reshape(-1, 1, 1)


def _resample(data: Any, fill: float, **settings: Any) -> Array:
    """Zoom and turn about the centre, then move. Each new pixel looks up where it came from."""
    from scipy.ndimage import map_coordinates
    from scipy.special import cosdg, sindg  # Exact at right angles.

    images = as_images(data)
    height, width = images.shape[-2:]
    batch = images.reshape(len(images) if images.ndim > 2 else 1, -1, height, width)
    chosen = {"degrees": 0, "zoom": 1, "right": 0, "down": 0} | settings
    degrees, zoom, right, down = (_per_image(*item, len(batch)) for item in chosen.items())
    if (zoom <= 0).any():
        raise ValueError(f"zoom must be above 0, where 1 keeps the size; got {zoom.min():g}")

    image, row, column = np.indices((len(batch), height, width), float)
    middle_row, middle_column = (height - 1) / 2, (width - 1) / 2
    y, x = (row - middle_row - down) / zoom, (column - middle_column - right) / zoom
    cos, sin = cosdg(degrees), sindg(degrees)
    source = np.array([image, middle_row + cos * y + sin * x, middle_column + cos * x - sin * y])
    channels = [
        map_coordinates(channel, source, order=1, mode="grid-constant", cval=fill)
        for channel in batch.swapaxes(0, 1)
    ]
    return np.stack(channels, axis=1).reshape(images.shape)


def flip(images: Input, *, vertical: bool = False) -> Array:
    """Mirror left to right, or top to bottom. Check the labels: a mirrored b is a d."""
    return np.flip(as_images(images), -2 if vertical else -1).copy()


def rotate(images: Input, degrees: Input, *, fill: float = 0.0) -> Array:
    """Turn anticlockwise about the centre, by one angle or by one for each image."""
    return _resample(images, fill, degrees=degrees)


def shift(images: Input, right: Input = 0, down: Input = 0, *, fill: float = 0.0) -> Array:
    """Move by some pixels. What leaves the frame is lost, and `fill` comes in."""
    return _resample(images, fill, right=right, down=down)


def resize_and_crop(
    images: Input, zoom: Input, right: Input = 0, down: Input = 0, *, fill: float = 0.0
) -> Array:
    """Enlarge by `zoom`, move by some pixels, and keep a frame of the original size."""
    return _resample(images, fill, zoom=zoom, right=right, down=down)


def augment(
    images: Input,
    *,
    degrees: float = 0.0,
    pixels: float = 0.0,
    zoom: float = 1.0,
    flips: bool = False,
    fill: float = 0.0,
    rng: Rng = None,
) -> Array:
    """A random variant of each image in a batch.

    Each is turned by up to `degrees` either way, enlarged by up to `zoom` and cropped at a random
    place, moved by up to `pixels` along each axis, and with `flips` mirrored half of the time.
    """
    batch, random = as_images(images), generator(rng)
    if batch.ndim == 2:
        raise ValueError(
            f"expected a batch of images, got shape {batch.shape}; reshape flat rows to "
            "(N, H, W), or pass image[None] for a single image"
        )
    if not (degrees or pixels or flips or zoom != 1):
        raise ValueError("augment was given nothing to vary; set degrees, pixels, zoom or flips")
    if flips:
        batch = batch.copy()
        mirrored = random.random(len(batch)) < 0.5
        batch[mirrored] = batch[mirrored, ..., ::-1]
    turn, right, down, across, along = random.uniform(-1, 1, (5, len(batch)))
    zooms = 1 + (zoom - 1) * random.random(len(batch))
    spare_height, spare_width = np.outer(np.subtract(batch.shape[-2:], 1), (zooms - 1) / 2)
    right, down = pixels * right + spare_width * across, pixels * down + spare_height * along
    return _resample(batch, fill, degrees=degrees * turn, zoom=zooms, right=right, down=down)


def one_hot(labels: Input, classes: int) -> Array:
    """A row per label, with 1 in that class's column and 0 elsewhere."""

    def error(rows: Array, indices: Array) -> ValueError:
        stray = np.asarray(indices)[~rows.any(-1)].flat[0]
        return ValueError(f"expected classes 0 to {classes - 1}, got {stray:g}")

    # Only ops and `require` are used, so that the labels can be a compiled step's argument.
    indices = cast(labels)
    column = shaped(indices, (*indices.shape, 1))
    rows: Array = column == np.arange(whole("classes", classes))
    require(lambda rows, indices: rows.sum(-1) == 1, error, rows, indices)
    return rows.astype(float)


def mixup(
    x: Input, y: Input, alpha: float = 0.2, *, classes: int | None = None, rng: Rng = None
) -> tuple[Array, Array]:
    """Blend each example with another, λ·a + (1 − λ)·b, and blend their targets alike.

    Each λ is drawn from Beta(alpha, alpha). Give `classes` when `y` holds class indices: they
    become one-hot rows first. Rows of probabilities and float targets are blended as they are.
    """
    x, y = aligned((x, y))
    if not 0 < alpha < np.inf:
        raise ValueError(f"alpha must be above 0, got {alpha!r}; small values mix only a little")
    if y.size == len(y) and classes is not None:
        y = one_hot(y.ravel(), classes)
    elif y.size == len(y) and y.dtype.kind in "iu":
        raise ValueError(
            "y holds whole numbers, and half of class 1 plus half of class 3 is not class 2; "
            "pass classes=, or y.astype(float) if these are amounts or yes/no targets"
        )
    random = generator(rng)
    weights, partners = random.beta(alpha, alpha, len(x)), random.permutation(len(x))

    def blend(data: Array) -> Any:
        weight = weights.astype(data.dtype).reshape(-1, *[1] * (data.ndim - 1))
        return weight * data + (1 - weight) * data[partners]

    return blend(as_floats(x)), blend(as_floats(y))
