"""Changes of coordinates that are fitted on the training data, and then applied to any data.

Making one fits it, and calling it applies it. So test data always gets the training statistics.
"""

from typing import Any

import numpy as np

from ..._support.argument_checks import whole
from ...autograd.node import Node
from ...autograd.ops import statistics
from ...autograd.ops.operands import Array, Input, Result, dtype_of
from ..columns import in_order, same_columns
from .rows import aligned, as_floats

#: A feature counts as constant if its spread is within this many rounding errors.
ROUNDINGS = 2
HUGE = 2.0**100


class Centre:
    """Subtracts each feature's training mean. `per_channel` pools the pixels of (N, C, H, W)."""

    def __init__(self, training: Input, *, per_channel: bool = False) -> None:
        self.columns = list(getattr(training, "columns", ()))
        data = aligned((as_floats(training),))[0]
        if not np.isfinite(data).all():
            row, *feature = np.argwhere(~np.isfinite(data))[0].tolist()
            column = repr(self.columns[feature[0]]) if self.columns else ",".join(map(str, feature))
            raise ValueError(
                f"expected finite training data, got {data[row, *feature]} in row {row}"
                f"{f', column {column}' if column else ''}; drop or fill missing values first"
            )
        if per_channel and data.ndim < 3:
            raise ValueError(f"per_channel needs a shape such as (N, C, H, W), got {data.shape}")
        self.shape = data.shape[1:]
        self._axes = (0, *range(2, data.ndim)) if per_channel else (0,)
        # A second pass takes out the rounding of the first, so a constant column gives exactly 0.
        rough = self._average(data)
        self.mean = rough + self._average(data - rough)
        rounding = ROUNDINGS * np.finfo(data.dtype).eps * self._average(abs(data))
        self._fit(data - self.mean, rounding)

    def _average(self, data: Array) -> Any:
        # Huge numbers are scaled down first, so that their sum fits. A power of 2 rounds nothing.
        scale = np.where(abs(data).max(self._axes, keepdims=True) > HUGE, 1 / HUGE, 1.0)
        return ((data * scale).mean(self._axes, keepdims=True) / scale)[0]

    def _spread(self, centred: Array, rounding: Array) -> Any:
        """Each feature's standard deviation, or 0 where it is constant."""
        count = centred.size / self.mean.size
        spread = statistics.norm(centred / count**0.5, axis=self._axes, keepdims=True)[0]
        return np.where(spread > rounding, spread, 0.0)

    def _fit(self, centred: Array, rounding: Array) -> None:
        pass

    def _forward(self, centred: Any) -> Any:
        return centred

    def _backward(self, transformed: Array) -> Any:
        return transformed

    def _expected_columns(self) -> list[str] | None:
        return list(map(str, self.columns)) or None

    def __call__(self, data: Input) -> Result:
        """Transform some examples, or a single one. Gradients pass through a Tensor."""
        data = in_order(data, self.columns)
        x: Any = data if isinstance(data, Node) else as_floats(data)
        if self.shape not in (x.shape, x.shape[1:]):
            raise ValueError(
                f"this {type(self).__name__} was fitted on examples of shape {self.shape}, "
                f"got data of shape {x.shape}; examples go along the first axis"
            )
        return self._forward(x - self.mean).astype(dtype_of([x]))

    def inverse(self, transformed: Input) -> Result:
        """Back to the original coordinates. Directions that were dropped are not restored."""
        if same_columns(transformed, self.columns) and not isinstance(self, PCA):
            transformed = in_order(transformed, self.columns)
        data: Any = transformed if isinstance(transformed, Node) else as_floats(transformed)
        return (self._backward(data) + self.mean).astype(dtype_of([data]))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(fitted on examples of shape {self.shape})"


class Standardise(Centre):
    """Mean 0 and standard deviation 1 for each feature. A constant feature is only centred.

    >>> scale = nn.data.Standardise([[1, 5], [3, 5]])
    >>> scale([[4, 5]])
    array([[2., 0.]])
    """

    def _fit(self, centred: Array, rounding: Array) -> None:
        spread = self._spread(centred, rounding)
        self.scale = np.where(spread > 0, spread, 1.0)

    def _forward(self, centred: Any) -> Any:
        return centred / self.scale

    def _backward(self, transformed: Array) -> Any:
        return transformed * self.scale


class PCA(Centre):
    """Centres the data, and rotates it onto its principal axes, so that no two features correlate.

    It keeps the first `components` axes; by default, every axis along which the data varies.
    `.axes` holds one per row, `.variances` the variance along each, and `.explained` its share.
    """

    def __init__(self, training: Input, components: int | None = None) -> None:
        self._wanted = None if components is None else whole("components", components)
        super().__init__(training)

    def _fit(self, centred: Array, rounding: Array) -> None:
        # Whether a direction is empty is judged on standardised features, so that a feature with
        # small numbers is not mistaken for the rounding error of one with large numbers.
        spread = self._spread(centred, rounding).ravel()
        shrink = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
        standard = centred.reshape(len(centred), -1) * shrink / np.sqrt(len(centred))
        tall = len(standard) > len(shrink)  # Then a small triangle has the same singular values.
        square = np.linalg.qr(standard, "r") if tall else standard
        _, sizes, directions = np.linalg.svd(square, full_matrices=False)
        noise = np.linalg.norm(directions * np.ravel(rounding) * shrink, axis=1)
        real = sizes > noise + sizes[0] * max(standard.shape) * np.finfo(float).eps
        sizes, directions = sizes[real, None], directions[real]

        count = self._wanted or max(len(sizes), 1)
        if count > len(sizes):
            raise ValueError(
                f"expected data that varies in at least {count} direction(s), got {len(sizes)}; "
                "ask for fewer components, or fit on more varied examples"
            )
        rotation, deviations, axes = np.linalg.svd(sizes * directions * spread, full_matrices=False)
        # An SVD's signs are arbitrary.
        signs = np.sign(axes[range(len(axes)), abs(axes).argmax(1)])
        self.axes = (axes * signs[:, None])[:count]
        with np.errstate(over="ignore"):  # The axes and the shares fit even where this does not.
            self.variances = deviations[:count] ** 2
        shares = (deviations / deviations[0]) ** 2
        self.explained = shares[:count] / shares.sum()
        self._whitening = ((directions * shrink / sizes).T @ (rotation * signs))[:, :count]
        self._colouring = ((rotation * signs).T @ (sizes * directions * spread))[:count]

    def _rows(self, centred: Any) -> Any:
        batch = centred.shape[: centred.ndim - len(self.shape)]
        return centred.reshape((*batch, self.axes.shape[1]))

    def _examples(self, rows: Array) -> Array:
        return rows.reshape((*rows.shape[:-1], *self.shape))

    def _forward(self, centred: Any) -> Any:
        return self._rows(centred) @ self.axes.T

    def _backward(self, transformed: Array) -> Any:
        return self._examples(transformed @ self.axes)


class Whiten(PCA):
    """PCA, with each axis scaled to variance 1. The training covariance becomes the identity."""

    def _forward(self, centred: Any) -> Any:
        return self._rows(centred) @ self._whitening

    def _backward(self, transformed: Array) -> Any:
        return self._examples(transformed @ self._colouring)
