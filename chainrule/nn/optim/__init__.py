"""Optimisers, schedules and clipping. Start with `optimizers`, which holds SGD and Adam."""

__all__: list[str] = []
