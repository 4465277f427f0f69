"""`Module`: the one base class of every network, whether it is made of Values or of Tensors."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from ..autograd import modes
from ..autograd.api.leaving import PARAMETER
from ..autograd.module_calls import mark
from ..autograd.node import Node, clock
from ..autograd.ops.operands import FLOAT32, FLOAT64, Array, Input
from ..autograd.tensor import Tensor
from ..autograd.value import Value
from . import module_text
from .attribute_search import Searchable, walk
from .columns import in_order
from .saved_state import matched_nodes
from .training_mode import HasMode

#: The usual inputs of a module. These have no column names.
_UNNAMED = (Node, np.ndarray, list, tuple)


class overridable:
    """A property that a subclass is free to replace, as in `self.depth = 3`."""

    def __init__(self, compute: Callable[[Any], int]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, module: Any, owner: Any = None) -> Any:
        return self if module is None else self.compute(module)


class Module(Searchable, HasMode):
    """Subclass it, keep parameters and other modules as attributes, and write `forward`.

    Attributes are searched through lists, tuples and dicts. Every leaf node found is a parameter,
    unless it is a `Buffer`, or an activation that `forward` has kept.

    >>> class Scale(nn.Module):
    ...     def __init__(self):
    ...         self.factor = cr.Tensor([1.0, 2.0])
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale().state_dict()
    {'factor': array([1., 2.])}
    """

    #: The names of the columns of x and y, if it was fitted on data frames.
    input_columns: list[str] | None = None
    target_columns: list[str] | None = None

    def forward(self, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self._roles is None:
            self._note_parameters()
        if args and not isinstance(args[0], _UNNAMED):
            args = (in_order(args[0], self._expected_columns()), *args[1:])
        start, outer = next(clock), modes.state.module_start
        if outer is None:
            modes.state.module_start = start
        try:
            result = self.forward(*args, **keywords)
        finally:
            if outer is None:
                modes.state.module_start = None
        mark(result, self, start)
        return result

    def _expected_columns(self) -> list[str] | None:
        """The order that a data frame's columns are put in before the module gets them."""
        return self.input_columns

    def _keeps_activation(self, name: str, leaf: Node) -> bool:
        return not isinstance(leaf, Buffer) and super()._keeps_activation(name, leaf)

    # What it holds

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, named "", and every module inside it."""
        return [(path, item) for path, item in walk(self) if isinstance(item, Module)]

    def modules(self) -> list["Module"]:
        """This module and those inside it."""
        return [module for _, module in self.named_modules()]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Every parameter, frozen or not, with its dotted name. A shared one is listed once."""
        others = Module | Buffer
        found = [(path, x) for path, x in walk(self) if not isinstance(x, others)]
        for _, parameter in found:
            parameter._calls = PARAMETER
        return found

    def parameters(self) -> list[Any]:
        """Every parameter, frozen or not, once each."""
        return [parameter for _, parameter in self.named_parameters()]

    def named_buffers(self) -> list[tuple[str, "Buffer"]]:
        """Every `Buffer`, with its dotted name."""
        return [(path, item) for path, item in walk(self) if isinstance(item, Buffer)]

    def buffers(self) -> list["Buffer"]:
        """Every `Buffer`."""
        return [buffer for _, buffer in self.named_buffers()]

    def _state(self) -> dict[str, Any]:
        """The nodes behind `state_dict`. As in PyTorch, a shared one appears under each name."""
        state: dict[str, Any] = {}
        for path, item in walk(self, aliases=True):
            if isinstance(item, Node) and state.setdefault(path, item) is not item:
                raise ValueError(f"two parameters are both named {path!r}; rename one of the keys")
        # A subclass with a `parameters` of its own may keep some where the search does not look.
        found = set(state.values())
        state |= {f"parameters.{i}": p for i, p in enumerate(self.parameters()) if p not in found}
        return state

    @overridable
    def depth(self) -> int:
        """Layers of units on the longest path. A network is called deep above 2."""
        if self.parameters():
            raise AttributeError(
                f"the depth of a {type(self).__name__} depends on its forward method; "
                "measure it with nn.summary(model, x).depth, or set self.depth"
            )
        return 0

    @overridable
    def hidden_layers(self) -> int:
        """The layers of units before the last."""
        return max(int(self.depth) - 1, 0)

    # Changing it. Each of these works in place.

    def zero_grad(self) -> None:
        """Clear each parameter's `.grad`: to 0.0 for a Value, and to None for a Tensor."""
        for parameter in self.parameters():
            parameter._clear_grad()

    def train(self, mode: bool = True) -> Self:
        """Switch dropout and batch norm to their training behaviour."""
        if not isinstance(mode, bool):
            raise TypeError("train() takes True or False; to fit a model to data, use nn.fit")
        for module in self.modules():
            module.training = mode
        return self

    def eval(self) -> Self:
        """Switch dropout off, and have batch norm use its running statistics."""
        return self.train(False)

    def requires_grad_(self, wanted: bool = True) -> Self:
        """Make every parameter trainable, or with False freeze them all."""
        for parameter in self.parameters():
            parameter.requires_grad = wanted
        return self

    def freeze(self) -> Self:
        """Stop the parameters learning. Running statistics stop with `eval()`."""
        return self.requires_grad_(False)

    def unfreeze(self) -> Self:
        """Undo `freeze`."""
        return self.requires_grad_(True)

    def astype(self, dtype: DTypeLike) -> Self:
        """Convert to "float32" or "float64". Optimisers made earlier go on working."""
        dtype = np.dtype(dtype)
        if dtype not in (FLOAT32, FLOAT64):
            raise TypeError(f"a model holds float32 or float64, not {dtype}")
        nodes = self._state().values()
        if dtype == FLOAT32 and any(isinstance(node, Value) for node in nodes):
            raise TypeError("a Value is always float64; for float32 use nn.to_matrix(model) first")
        for node in nodes:
            if isinstance(node, Tensor):
                node._set_data(node._read().astype(dtype))
                node.grad = node._read_grad()
        return self

    def state_dict(self) -> dict[str, Array]:
        """Copies of the parameters and buffers, as arrays under PyTorch's names."""
        return {
            name: np.array(node._read(), np.int64 if isinstance(node, Counter) else None, order="C")
            for name, node in self._state().items()
        }

    def load_state_dict(self, state: Mapping[str, Input]) -> None:
        """Take every number from `state`. If a key or a shape is wrong, nothing changes."""
        for node, array in self._matched(state):
            node._set_data(array)

    def _matched(self, state: Mapping[str, Input]) -> list[tuple[Any, Array]]:
        """Each node with its checked new data."""
        nodes = self._state()
        if not isinstance(state, Mapping):
            raise TypeError(f"expected a dict of arrays, got {state!r:.60}; for a file use nn.load")
        # A file from format version 1 may hold the activations that this model keeps.
        kept = {path for path, _ in walk(self, aliases=True, activations=True)} - nodes.keys()
        return matched_nodes(nodes, {name: x for name, x in state.items() if name not in kept})

    def _settings(self) -> str:
        """What `repr` shows between the brackets."""
        return ""

    def _parts(self) -> list[tuple[str, Any]]:
        """What `repr` lists, by name."""
        return module_text.parts(self, is_layer=bool(self._settings()))

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        return module_text.describe(type(self).__name__, self._settings(), self._parts())


class Buffer(Tensor):
    """State that is saved with a model but is not learnt, such as a running mean."""

    __slots__ = ()

    def __init__(self, data: Input, label: str = "") -> None:
        super().__init__(data, label, requires_grad=False)


class Counter(Buffer):
    """A buffer that counts, and is saved as an integer."""

    __slots__ = ()


#: What optimisers and penalties take: a model, its `parameters()`, or a single parameter.
Parameters = Module | Node | Iterable[Node]
