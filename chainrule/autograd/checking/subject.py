"""The user's function and arguments, as a function of one row of float64 numbers."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ..._support import trees
from ..effects import data_of
from ..modes import switch
from ..node import Node
from ..ops.operands import FLOAT64, Array, as_operand, holds_operands
from ..tensor import Tensor
from ..transforms.run import is_array, results_of
from ..transforms.sweeps import variable
from .flat_vectors import flatten, locate, unflatten
from .gradient_report import subscripted

#: The attributes of a module's Tensor that a check could change.
STATE = ("_data", "_exposed", "_grad", "_grad_exposed")


def _is_module(item: Any) -> bool:
    return hasattr(item, "named_parameters")


def _varies(item: Any) -> bool:
    if isinstance(item, Node):
        return item.requires_grad
    if isinstance(item, np.ndarray | np.generic):
        return item.dtype != bool
    return not (item is None or isinstance(item, bool | str) or callable(item) or _is_module(item))


def _argument_names(f: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = inspect.signature(f.forward if _is_module(f) else f).parameters  # type: ignore[attr-defined]
    except ValueError:  # Some functions written in C have no signature.
        return [f"args[{i}]" for i in range(count)]
    named = [p.name for p in parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return [named[i] if i < len(named) else f"args[{i}]" for i in range(count)]


def _paths(name: str, tree: Any) -> Iterator[str]:
    if isinstance(tree, dict | list | tuple) and not is_array(tree):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _paths(f"{name}[{key!r}]", item)
    else:
        yield name


def _unpacked(item: Any) -> Any:
    return item.tolist() if isinstance(item, np.ndarray) and holds_operands(item) else item


@contextmanager
def _without_effects() -> Iterator[None]:
    """Undo what layers do to buffers and generators, also in modules that `f` closes over."""
    with ExitStack() as undo, switch(undo=undo):
        yield


class Subject:
    """Arguments are copied into new variables. A module's parameters are moved in place."""

    def __init__(self, f: Callable[..., Any], args: Sequence[Any]) -> None:
        if not callable(f):
            raise TypeError(
                f"gradcheck takes a function and then its arguments, got {type(f).__name__}; "
                "write gradcheck(lambda x: x * x, 3.0), and do not call the function yourself"
            )
        self.f, self.args = f, trees.map_leaves(_unpacked, tuple(args), is_array)
        self.leaves: list[Any] = []
        trees.map_leaves(self.leaves.append, self.args, is_array)
        pairs = zip(_argument_names(f, len(args)), self.args, strict=True)
        paths = [path for name, arg in pairs for path in _paths(name, arg)]

        self.positions = [i for i, leaf in enumerate(self.leaves) if _varies(leaf)]
        given = [self.leaves[position] for position in self.positions]
        self.names = [getattr(self.leaves[i], "label", "") or paths[i] for i in self.positions]
        holders = [("", getattr(f, "__self__", f)), *zip(paths, self.leaves, strict=True)]
        modules: Any = [(path, module) for path, module in holders if _is_module(module)]
        parameters: dict[Node, str] = {}
        held: list[Node] = []
        for path, module in modules:
            prefix = f"{path}." if path and len(modules) > 1 else ""
            for name, node in module.named_parameters():
                parameters.setdefault(node, prefix + name)
            held += [node for _, node in getattr(module, "named_buffers", list)()]
        self.parameters = [node for node in parameters if node.requires_grad]
        self.names += [parameters[node] for node in self.parameters]
        self.nodes = [*parameters, *held]
        self.constants = {
            node: node._read().astype(FLOAT64) if isinstance(node, Tensor) else node._read()
            for node in self.nodes
            if not (node in parameters and node.requires_grad)
        }
        self.models = [data_of(as_operand(item)) for item in [*given, *self.parameters]]
        self.point = flatten(self.models)

    def __call__(self, point: Array) -> tuple[Sequence[Node], Sequence[Any]]:
        try:
            with _without_effects():
                return self._run(point)
        except (ValueError, IndexError) as error:
            error.add_note(
                "gradcheck varies every argument; let the function close over labels and indices."
            )
            raise

    def repeated(self, calls: int) -> list[Array]:
        """The outputs of several calls in a row, which differ if `f` is random."""
        with _without_effects():
            return [flatten(self._run(self.point)[1]) for _ in range(calls)]

    def _run(self, point: Array) -> tuple[Sequence[Node], Sequence[Any]]:
        pieces = unflatten(point, self.models)
        variables = list(map(variable, pieces[: len(self.positions)]))
        for parameter, piece in zip(self.parameters, pieces[len(variables) :], strict=True):
            parameter._set_data(piece)
        for node, data in self.constants.items():
            node._set_data(data)
        given = dict(zip(self.positions, variables, strict=True))
        supply = (given.get(i, leaf) for i, leaf in enumerate(self.leaves))
        arguments = trees.map_leaves(lambda _: next(supply), self.args, is_array)
        return [*variables, *self.parameters], trees.leaves(results_of(self.f, arguments, {}))

    def restoring_modules(self) -> ExitStack:
        """A context that puts the modules back exactly as they were, whatever happens."""
        undo = ExitStack()
        for node in self.nodes:
            for name in STATE if isinstance(node, Tensor) else ("_data", "grad"):
                undo.callback(setattr, node, name, getattr(node, name))
        return undo

    def place(self, position: int) -> tuple[str, tuple[int, ...]]:
        item, element = locate(position, self.models)
        return self.names[item], element

    def name(self, position: int) -> str:
        return subscripted(*self.place(position))
