"""Plots of training, of constructions and of linear regions."""

__all__: list[str] = []
