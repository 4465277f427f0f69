"""What networks can represent: perceptrons, logic, approximation, folding and regions."""

__all__: list[str] = []
