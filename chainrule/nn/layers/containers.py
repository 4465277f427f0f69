"""Modules that arrange other modules."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from ...autograd.ops.operands import Input, Result, as_operand, shape_of
from ..inputs import holds_values
from ..module import Module, overridable

Step = Callable[[Any], Any]


def _checked(layer: Any) -> Any:
    if isinstance(layer, type):
        raise TypeError(f"expected a layer, got the class itself; write {layer.__name__}(…)")
    if not callable(layer):
        raise TypeError(f"expected a layer or a function, got {layer!r:.60}; for a list, write *it")
    return layer


class Sequential(Module):
    """Layers, or plain functions, applied in turn. A single dict gives them names.

    >>> model = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> model.depth, list(model.state_dict())
    (2, ['0.weight', '0.bias', '2.weight', '2.bias'])
    """

    def __init__(self, *layers: Any) -> None:
        named = layers[0] if len(layers) == 1 and isinstance(layers[0], Mapping) else None
        self._names: list[str] = []
        for name, layer in enumerate(layers) if named is None else named.items():
            self._add(str(name), layer)

    def _add(self, name: str, layer: Any) -> None:
        if name in dir(self):
            raise ValueError(f"a layer cannot be called {name!r}, because that name is in use")
        setattr(self, name, _checked(layer))
        self._names.append(name)

    def append(self, layer: Step) -> Self:
        """Add a layer at the end."""
        self._add(str(max((int(n) + 1 for n in self._names if n.isdecimal()), default=0)), layer)
        return self

    def forward(self, x: Input) -> Result:
        for name in self._names:
            x = getattr(self, name)(x)
        return x

    @overridable
    def depth(self) -> int:
        return sum(layer.depth for layer in self if isinstance(layer, Module))

    def _expected_columns(self) -> list[str] | None:
        # The first layer may have been fitted on a data frame by itself.
        inherited = getattr(next(iter(self), None), "_expected_columns", None)
        return self.input_columns or (inherited() if inherited else None)

    def _parts(self) -> list[tuple[str, Any]]:
        others = [(path, item) for path, item in super()._parts() if path not in self._names]
        return [*zip(self._names, self, strict=True), *others]

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, name) for name in self._names)

    def __getitem__(self, position: int | slice) -> Any:
        """One layer; or for a slice, a Sequential that shares those layers."""
        if isinstance(position, slice):
            part = Sequential({name: getattr(self, name) for name in self._names[position]})
            if part._names[:1] == self._names[:1]:
                part.input_columns = self.input_columns
            return part
        return getattr(self, self._names[position])

    def __setitem__(self, position: int, layer: Step) -> None:
        setattr(self, self._names[position], _checked(layer))


class Residual(Module):
    """x + body(x), where the body is `layers` in turn. A `shortcut` takes the place of x."""

    def __init__(self, *layers: Any, shortcut: Step | None = None) -> None:
        alone = len(layers) == 1 and isinstance(layers[0], Sequential)
        self.body: Sequential = layers[0] if alone else Sequential(*layers)
        self.shortcut = None if shortcut is None else _checked(shortcut)

    def forward(self, x: Input) -> Result:
        change = self.body(x)
        skipped: Any = x if self.shortcut is None else self.shortcut(x)
        if isinstance(change, list) and holds_values(change) and len(change) == len(skipped):
            return [a + b for a, b in zip(skipped, change, strict=True)]
        skipped, change = as_operand(skipped), as_operand(change)
        if shape_of(change) != shape_of(skipped):
            raise ValueError(
                f"a Residual adds its body's output, of shape {shape_of(change)}, to shape "
                f"{shape_of(skipped)}; make them equal, or give shortcut=nn.Linear(…)"
            )
        return skipped + change

    @overridable
    def depth(self) -> int:
        return int(max(self.body.depth, getattr(self.shortcut, "depth", 0)))
