"""Finding the parameters and modules that a module holds in its attributes."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .._support import trees
from ..autograd import modes
from ..autograd.node import Node
from .attribute_roles import Role, role_after_assignment

_NOT_A_LEAF = (
    "{} must be a leaf, or it will be neither trained nor saved. Do the arithmetic on the numbers: "
    "cr.Tensor(array * 0.01) for a new parameter, or `p.data *= 0.1` to change one"
)


def _with_leaf_check(initialise: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialise)
    def checked(self: Any, *args: Any, **keywords: Any) -> None:
        initialise(self, *args, **keywords)
        for name, held in vars(self).items():
            sets = [item for item in trees.leaves(held) if isinstance(item, set | frozenset)]
            if any(isinstance(x, Node | Searchable) for item in sets for x in item):
                raise TypeError(
                    f"{type(self).__name__}.{name} is a set, which has no order to name its items "
                    "by, so they would be neither trained nor saved. Use a list or a dict"
                )
            if any(isinstance(item, Node) and item.op for item in trees.leaves(held)):
                raise TypeError(_NOT_A_LEAF.format(f"{type(self).__name__}.{name}"))

    return checked


class Searchable:
    """The part of `Module` that watches its attributes, to know which ones hold parameters."""

    #: The role of each attribute that holds nodes. None until the first call.
    _roles: dict[str, Role] | None = None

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
            for name, held in contents(self)
            if any(isinstance(item, Node) for _, item in walk(held, enter_modules=False))
        }
        # If two threads make the first call together, the one that came first has the true list.
        return vars(self).setdefault("_roles", roles)  # type: ignore[no-any-return]

    def _set_role(self, name: str, role: Role | None) -> None:
        roles = self._note_parameters()
        if role is not None and role is not roles.get(name):
            vars(self)["_roles"] = roles | {name: role}  # A shallow copy shares the old dict.

    def _keeps_activation(self, name: str, leaf: Node) -> bool:
        """Whether `leaf`, which is in the attribute `name`, is an activation."""
        if self._roles is None:
            return False
        if name not in self._roles and leaf.requires_grad:  # It was appended to an empty list.
            self._set_role(name, Role.PROVISIONAL)
        return self._roles.get(name, Role.ACTIVATION) is Role.ACTIVATION


#: Where parameters are looked for. Not in sets, whose order would change the names.
SEARCHED = (Node, Searchable, dict, list, tuple, collections.deque)


def contents(holder: Any) -> list[tuple[Any, Any]]:
    """The attributes of a module, or the items of a container, that could hold parameters."""
    # Work on a copy, since a call in another thread may be storing an activation.
    if isinstance(holder, Searchable):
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


def walk(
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
        if isinstance(item, Searchable):
            yield path, item
            if not enter_modules:
                continue
            roles, place = None if activations else item._roles, None
        prefix, holders = f"{path}." if path else "", (*holders, id(item))
        for key, x in reversed(contents(item)):
            if roles is not None:
                place = None if roles.get(key) is Role.PARAMETER else (item, key)
            stack.append((f"{prefix}{key}", x, holders, place))
