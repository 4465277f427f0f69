"""Noticing when a program no longer fits the function or its arguments."""

__all__: list[str] = []
