"""The checks that `detect_anomaly` switches on."""

import os
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .notation import summary

LIBRARIES = (f"{Path(__file__).parents[1]}{os.sep}", f"{Path(np.__file__).parent}{os.sep}")


class AnomalyError(FloatingPointError):
    """An op made a nan or an infinity while `detect_anomaly` was on."""


def users_line() -> str:
    """The innermost line being run that is neither ours nor NumPy's."""
    for frame, number in traceback.walk_stack(None):
        name = frame.f_code.co_filename
        if not name.startswith(LIBRARIES):
            source = traceback.FrameSummary(name, number, "").line
            return f"{name}, line {number}" + (f": {source}" if source else "")
    return "an unknown line"


def first_non_finite(result: Any, causes: Sequence[Any]) -> str | None:
    """Say "nan" or "inf" if `result` holds one that it did not merely inherit."""
    if np.isnan(result).any() and not any(np.isnan(cause).any() for cause in causes):
        return "nan"
    if np.isinf(result).any() and all(np.isfinite(cause).all() for cause in causes):
        return "inf"
    return None


def check_forward(name: str, values: Sequence[Any], result: Any, line: str) -> None:
    if found := first_non_finite(result, values):
        raise AnomalyError(f"{name}({', '.join(map(summary, values))}) gave {found} at {line}")


def check_backward(
    name: str, values: Sequence[Any], upstream: Any, downstream: Any, line: str | None
) -> None:
    if found := first_non_finite(downstream, [upstream]):
        origin = f"at {line}" if line else "before detect_anomaly was switched on"
        raise AnomalyError(
            f"the gradient of {name}({', '.join(map(summary, values))}) is {found}; "
            f"that node was made {origin}"
        )
