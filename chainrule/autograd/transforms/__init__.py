"""`grad`, `jacobian`, `hessian` and the other derivatives of functions."""

__all__: list[str] = []
