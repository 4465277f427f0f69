"""`Module`: the one base class of every network, whether it is made of Values or of Tensors."""

import collections
import functools
import reprlib
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from .._support import trees
from ..autograd import modes, module_calls
from ..autograd.node import Node, clock
from ..autograd.ops.operands import FLOAT32, FLOAT64, Array, dtype_of
from ..autograd.tensor import Tensor
from ..autograd.value import Value
from .attribute_roles import Role, role_after_assignment
from .columns import in_order
from .saved_state import checked_arrays
from .training_mode import HasMode


class Buffer(Tensor):
    """State that is saved with a model but is not learnt, such as a running mean."""

    __slots__ = ()

    def __init__(self, data: Any, label: str = "") -> None:
        super().__init__(data, label, requires_grad=False)


class Counter(Buffer):
    """A buffer that counts, and is saved as an integer."""

    __slots__ = ()


class overridable:
    """A property that a subclass is free to replace, as in `self.depth = 3`."""

    def __init__(self, compute: Callable[[Any], int]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, module: Any, owner: Any = None) -> Any:
        return self if module is None else self.compute(module)


def clear_gradients(parameters: list[Any]) -> None:
    for parameter in parameters:
        parameter._clear_grad()


_NOT_A_LEAF = (
    "{} must be a leaf, or it will be neither trained nor saved. Do the arithmetic on the numbers: "
    "cr.Tensor(array * 0.01) for a new parameter, or `p.data *= 0.1` to change one"
)


def _with_leaf_check(initialise: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialise)
    def checked(self: Any, *args: Any, **keywords: Any) -> None:
        initialise(self, *args, **keywords)
        for name, held in vars(self).items():
            if any(isinstance(item, Node) and item.op for item in trees.leaves(held)):
                raise TypeError(_NOT_A_LEAF.format(f"{type(self).__name__}.{name}"))

    return checked


class Module(HasMode):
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
    #: The role of each attribute that holds nodes. None until the first call.
    _roles: dict[str, Role] | None = None

    def forward(self, *args: Any, **keywords: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self._roles is None:
            self._note_parameters()
        if args and (hasattr(args[0], "columns") or hasattr(args[0], "iloc")):
            args = (in_order(args[0], self._expected_columns()), *args[1:])
        start = next(clock)
        if modes.state.module_start is None:
            modes.state.module_start = start
            try:
                result = self.forward(*args, **keywords)
            finally:
                modes.state.module_start = None
        else:
            result = self.forward(*args, **keywords)
        module_calls.mark(result, self, start)
        return result

    def _expected_columns(self) -> list[str] | None:
        """The order that a data frame's columns are put in before the module gets them."""
        return self.input_columns

    # A parameter is a leaf. Arithmetic on one gives a node that would silently never be trained.

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "__init__" in vars(cls) and not cls.__module__.startswith("chainrule."):
            cls.__init__ = _with_leaf_check(cls.__init__)  # type: ignore[method-assign]

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if name in ("weight", "bias") and isinstance(old, Node) and value is not None:
            is_leaf = isinstance(value, Node) and value.op is None
            if not is_leaf or not (value is old or value.requires_grad or modes.state.recording):
                raise TypeError(_NOT_A_LEAF.format(f"{type(self).__name__}.{name}"))
        # A computed node shows that the module is running, even if `forward` was called directly.
        has_run = self._roles is not None or modes.state.module_start is not None
        if isinstance(value, SEARCHED) and (has_run or (isinstance(value, Node) and value.op)):
            self._set_role(name, role_after_assignment(self._note_parameters().get(name), value))
        super().__setattr__(name, value)

    def _note_parameters(self) -> dict[str, Role]:
        """Before the first call, every node that the module holds is a parameter or a buffer."""
        if self._roles is not None:
            return self._roles
        roles = {
            name: Role.PARAMETER
            for name, held in _contents(self)
            if any(isinstance(item, Node) for _, item in _walk(held, enter_modules=False))
        }
        # If two threads make the first call together, the one that came first has the true list.
        return vars(self).setdefault("_roles", roles)  # type: ignore[no-any-return]

    def _set_role(self, name: str, role: Role | None) -> None:
        roles = self._note_parameters()
        if role is not None and role is not roles.get(name):
            vars(self)["_roles"] = roles | {name: role}  # A shallow copy shares the old dict.

    def _keeps_activation(self, name: str, leaf: Node) -> bool:
        """Whether `leaf`, which is in the attribute `name`, is an activation."""
        if self._roles is None or isinstance(leaf, Buffer):
            return False
        if name not in self._roles and leaf.requires_grad:  # It was appended to an empty list.
            self._set_role(name, Role.PROVISIONAL)
        return self._roles.get(name, Role.ACTIVATION) is Role.ACTIVATION

    # What it holds

    def _members(self, aliases: bool = False) -> Iterator[tuple[str, Any]]:
        """Every module, parameter and buffer held here at any depth, with its dotted path."""
        return _walk(self, aliases)

    def named_modules(self) -> list[tuple[str, "Module"]]:
        """This module, named "", and every module inside it."""
        return [(path, item) for path, item in self._members() if isinstance(item, Module)]

    def modules(self) -> list["Module"]:
        return [module for _, module in self.named_modules()]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Every parameter, frozen or not, with its dotted name. A shared one is listed once."""
        return [(path, x) for path, x in self._members() if not isinstance(x, Module | Buffer)]

    def parameters(self) -> list[Any]:
        return [parameter for _, parameter in self.named_parameters()]

    def named_buffers(self) -> list[tuple[str, Buffer]]:
        return [(path, item) for path, item in self._members() if isinstance(item, Buffer)]

    def buffers(self) -> list[Buffer]:
        return [buffer for _, buffer in self.named_buffers()]

    def _state(self) -> dict[str, Any]:
        """The nodes behind `state_dict`. As in PyTorch, a shared one appears under each name."""
        state: dict[str, Any] = {}
        for path, item in self._members(aliases=True):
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
        clear_gradients(self.parameters())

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
        return self.requires_grad_(True)

    def astype(self, dtype: Any) -> Self:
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

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take every number from `state`. If a key or a shape is wrong, nothing changes."""
        for node, array in self._matched(state):
            node._set_data(array)

    def _matched(self, state: Mapping[str, Any]) -> list[tuple[Any, Array]]:
        """Each node with its checked new data."""
        nodes = self._state()
        if not isinstance(state, Mapping):
            raise TypeError(f"expected a dict of arrays, got {state!r:.60}; for a file use nn.load")
        # A file from format version 1 may hold the activations that this model keeps.
        kept = {path for path, _ in _walk(self, aliases=True, activations=True)} - nodes.keys()
        state = {name: array for name, array in state.items() if name not in kept}
        # A shared parameter may have been saved under only some of its names.
        saved = {node for name, node in nodes.items() if name in state}
        nodes = {name: node for name, node in nodes.items() if name in state or node not in saved}
        arrays = checked_arrays(
            state, {name: (n.shape, dtype_of([n])) for name, n in nodes.items()}
        )
        first: dict[Node, str] = {}
        for name, node in nodes.items():
            first_name = first.setdefault(node, name)
            if first_name != name and not np.array_equal(
                arrays[first_name], arrays[name], equal_nan=True
            ):
                raise ValueError(
                    f"{first_name!r} and {name!r} are one shared parameter in this model, "
                    "but they were saved with different values"
                )
        return [(node, arrays[name]) for node, name in first.items()]

    def _settings(self) -> str:
        """What `repr` shows between the brackets."""
        return ""

    def _parts(self) -> list[tuple[str, Any]]:
        """What `repr` lists: the modules and nodes held here, and not those further inside."""
        implied = LAYER_STATE if self._settings() else ()
        return [
            (path, item)
            for name, held in _contents(self)
            for path, item in _walk(held, aliases=True, enter_modules=False, path=name)
            if isinstance(item, Module)
            or not (name in implied or self._keeps_activation(name, item))
        ]

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        parts, settings = self._parts(), self._settings()
        # Values share one line per attribute, since there can be thousands of them.
        values = collections.Counter(
            path.partition(".")[0] for path, item in parts if isinstance(item, Value)
        )
        lines = [f"({path}): {_described(x)}" for path, x in parts if not isinstance(x, Value)]
        lines += [f"({name}): {n:,} Value{'s' * (n != 1)}" for name, n in values.items()]
        if not lines:
            return f"{type(self).__name__}({settings})"
        inside = textwrap.indent("\n".join(filter(None, [settings, *lines])), "  ")
        return f"{type(self).__name__}(\n{inside}\n)"


#: Where parameters are looked for. Not in sets, whose order would change the names.
SEARCHED = (Node, Module, dict, list, tuple, collections.deque)
#: A built-in layer's settings already tell the shapes of these, so `repr` leaves them out.
LAYER_STATE = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")


def _described(item: Any) -> str:
    if isinstance(item, Tensor):
        return f"{'Buffer' if isinstance(item, Buffer) else 'Tensor'} of shape {item.shape}"
    return repr(item) if isinstance(item, Module) else getattr(item, "__name__", None) or repr(item)


def _contents(holder: Any) -> list[tuple[Any, Any]]:
    """The attributes of a module, or the items of a container, that could hold parameters."""
    # Work on a copy, since a call in another thread may be storing an activation.
    if isinstance(holder, Module):
        attributes = vars(holder).copy()
        attributes.pop("_roles", None)
        items: Iterable[tuple[Any, Any]] = attributes.items()
    else:
        items = holder.copy().items() if isinstance(holder, dict) else enumerate(tuple(holder))
    return [
        (key, x)
        for key, x in items
        if isinstance(x, SEARCHED) or (type(x) is np.ndarray and x.dtype == object and x.ndim)
    ]


def _walk(
    root: Any,
    aliases: bool = False,
    *,
    activations: bool = False,
    enter_modules: bool = True,
    path: str = "",
) -> Iterator[tuple[str, Any]]:
    """The modules and leaf nodes in `root`, with their dotted paths.

    One that is held in several places comes once, or with `aliases` once for each path.
    """
    visited: set[int] = set()
    # An entry ends with the module and the attribute that it is in, if that may hold activations.
    stack: list[tuple[str, Any, tuple[int, ...], Any]] = [(path, root, (), None)]
    while stack:
        path, item, holders, place = stack.pop()
        if id(item) in (holders if aliases else visited):
            continue
        if isinstance(item, Node):
            if item.op is None and not (place and place[0]._keeps_activation(place[1], item)):
                visited.add(id(item))
                yield path, item
            continue
        visited.add(id(item))
        roles = None
        if isinstance(item, Module):
            yield path, item
            if not enter_modules:
                continue
            roles, place = None if activations else item._roles, None
        prefix, holders = f"{path}." if path else "", (*holders, id(item))
        for key, x in reversed(_contents(item)):
            if roles is not None:
                place = None if roles.get(key) is Role.PARAMETER else (item, key)
            stack.append((f"{prefix}{key}", x, holders, place))
