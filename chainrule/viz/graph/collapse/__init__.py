"""Deciding which nodes share a box."""

__all__: list[str] = []
