"""Shortcuts for speed. They give the same results as the plain engine, and hold no derivative."""

__all__: list[str] = []
