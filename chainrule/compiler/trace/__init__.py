"""Running a function, and writing down its ops."""

__all__: list[str] = []
