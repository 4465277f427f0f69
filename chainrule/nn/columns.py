"""Matching a data frame's columns by name to those that something was fitted on."""

from collections import Counter
from collections.abc import Sequence
from typing import Any


def column_names(data: Any) -> list[str] | None:
    """The columns of a data frame as text, or None for data that has no names."""
    return list(map(str, data.columns)) if hasattr(data, "columns") else None


def same_columns(data: object, columns: Sequence[Any] | None) -> bool:
    """Whether `data` is a data frame with these columns, in any order."""
    return sorted(column_names(data) or ()) == sorted(map(str, columns or ()))


def in_order(data: Any, columns: Sequence[Any] | None) -> Any:
    """A data frame, or one row of it, in the order of `columns`. Other data is left as it is."""
    if not columns:
        return data
    names, wanted = column_names(data), list(map(str, columns))
    if is_row := names is None:
        if not hasattr(data, "iloc") or len(data) != len(wanted):
            return data
        names = list(map(str, data.index))
        if set(names) != set(wanted):  # Its index may number the examples instead.
            return data
    if names is None or names == wanted:
        return data
    positions, known = {name: i for i, name in enumerate(names)}, set(wanted)
    faults = {
        "missing": [name for name in wanted if name not in positions],
        "extra": [name for name in names if name not in known],
        "repeated": [name for listed in (names, wanted) for name in _repeated(listed)],
    }
    if any(faults.values()):
        found = "; ".join(f"{kind} {listed}" for kind, listed in faults.items() if listed)
        raise ValueError(
            f"expected the training columns, but found: {found}. Select or rename the columns; "
            "or to take them by position, pass .to_numpy()"
        )
    order = [positions[name] for name in wanted]
    return data.iloc[order] if is_row else getattr(data, "iloc", data)[:, order]


def in_model_order(data: Any, model: object) -> Any:
    """`in_order` for the columns that `model` was fitted on. A plain function has none."""
    expected = getattr(model, "_expected_columns", None)
    return in_order(data, expected()) if expected else data


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
