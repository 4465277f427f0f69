"""Helpers that know nothing of calculus: files, tables, number formats and checks."""

__all__: list[str] = []
