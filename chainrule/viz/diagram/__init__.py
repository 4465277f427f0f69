"""The textbook diagram of a network."""

__all__: list[str] = []
