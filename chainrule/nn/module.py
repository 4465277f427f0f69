"""`Module`: the one base class of every network, whether it is made of Values or of Tensors."""

from collections.abc import Iterator
from typing import Any

from ..autograd import origins
from ..autograd.node import Node, clock
from ..autograd.value import Value


class Module:
    """Subclass it, keep parameters and other modules as attributes, and write `forward`.

    Attributes are searched through lists, tuples and dicts. Every leaf node found is a parameter.
    """

    def forward(self, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        start = next(clock)
        result = self.forward(*args, **keywords)
        origins.mark(result, self, start)
        return result

    def _members(self) -> Iterator[tuple[str, Any]]:
        """Every module and node held here at any depth, once each, with its dotted path."""
        visited = set()
        stack: list[tuple[str, Any]] = [("", self)]
        while stack:
            path, item = stack.pop()
            if not isinstance(item, Node | Module | dict | list | tuple) or id(item) in visited:
                continue
            visited.add(id(item))
            if isinstance(item, Node | Module):
                yield path, item
            if not isinstance(item, Node):
                held = vars(item) if isinstance(item, Module) else item
                pairs = list(held.items() if isinstance(held, dict) else enumerate(held))
                stack += [(f"{path}.{key}" if path else str(key), x) for key, x in reversed(pairs)]

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, named "", and every module inside it."""
        return [(path, item) for path, item in self._members() if isinstance(item, Module)]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Every parameter with its dotted name. A shared one is listed once."""
        members = self._members()
        return [(path, x) for path, x in members if isinstance(x, Node) and x.op is None]

    def parameters(self) -> list[Any]:
        return [parameter for _, parameter in self.named_parameters()]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = 0.0 if isinstance(parameter, Value) else None
