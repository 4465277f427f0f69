"""The small numba machine that runs any program."""

__all__: list[str] = []
