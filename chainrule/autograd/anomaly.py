"""The checks that `detect_anomaly` switches on."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._support.code_origin import Origin, origin_of
from .._support.notation import summary
from .modes import state
from .ops.operands import written_out

ZERO_TIMES_INFINITY = (
    "An infinite slope that meets a zero gives nan. Simplify the formula, as in x for √x·√x; "
    "or keep away from the point, as in √(x + 1e-12); or leave the point out with cr.where."
)


class AnomalyError(FloatingPointError):
    """An op made a nan or an infinity while `detect_anomaly` was on."""


def users_line() -> str:
    """The innermost line being run that is the user's own."""
    for frame, number in traceback.walk_stack(None):
        if origin_of(frame.f_globals) is Origin.USER:
            name = frame.f_code.co_filename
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


def check_backward(gradients: dict[Any, Any], pull: Callable[[Any, Any], Any]) -> None:
    """Go over a finished backward pass, and stop at the first edge that is not finite."""
    if state.lines is None:
        return
    for node in sorted(gradients, key=lambda node: -node._time):
        for source, downstream in pull(node, gradients[node]):
            if found := first_non_finite(written_out(downstream), [gradients[node]]):
                line = state.lines.get(node._time)
                origin = f"at {line}" if line else "before detect_anomaly was switched on"
                if found == "nan" and np.isfinite(node._history().output).all():
                    found = "nan, from 0 × ∞"
                raise AnomalyError(
                    f"the gradient of {node.op}({', '.join(map(summary, node._history().seen))}) "
                    f"is {found}, on the edge to {source.label or source.op or 'a leaf'}; "
                    f"that node was made {origin}\n{node.op.advice or ''} {ZERO_TIMES_INFINITY}"
                )
