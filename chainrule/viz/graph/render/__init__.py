"""Painting a picture as SVG, PNG, PDF or DOT."""

__all__: list[str] = []
