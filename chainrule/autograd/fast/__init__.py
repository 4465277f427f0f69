"""Shortcuts for speed. They give the same results as the plain engine, and hold no derivative."""
