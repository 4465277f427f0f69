"""Optimisers, schedules and clipping."""

__all__: list[str] = []
