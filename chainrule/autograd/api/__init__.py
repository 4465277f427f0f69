"""The spellings that users write. Each one only picks ops from the table."""

__all__: list[str] = []
