"""Giving each box and wire a place."""

__all__: list[str] = []
