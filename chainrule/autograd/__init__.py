"""The engine.

To learn how it works, read `value.py`, `node.py`, `ops/elementwise.py` and `backward.py`.
"""

__all__: list[str] = []
