"""From a trace to a program, by running the op table's rules on symbols."""

__all__: list[str] = []
