"""A backward pass that keeps its steps, and their formulas."""

__all__: list[str] = []
