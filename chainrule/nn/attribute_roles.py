"""Telling a module's parameters from the activations that its `forward` keeps.

Under `no_grad`, `self.latest = self.layer(x)` stores a frozen leaf, which looks just like a frozen
parameter. The difference is when the attribute was filled: before the module ran, or while it ran.
"""

from enum import Enum

from .._support import trees
from ..autograd.modes import state
from ..autograd.module_calls import Call
from ..autograd.node import Node, clock


class Role(Enum):
    """What the leaves in one attribute of a module are."""

    #: They were put there outside `forward`.
    PARAMETER = "parameter"
    #: Parameters until `forward` replaces them, such as weights that it made in its first call.
    PROVISIONAL = "provisional"
    ACTIVATION = "activation"


def role_after_assignment(role: Role | None, value: object) -> Role | None:
    """The role of an attribute once `value` is stored in it. None means that it has none yet."""
    if role is Role.PARAMETER:
        return role
    nodes = [item for item in trees.leaves(value) if isinstance(item, Node)]
    if not nodes:
        return role
    if any(node.op is not None for node in nodes):
        return Role.ACTIVATION
    trainable = all(node.requires_grad for node in nodes)
    if state.module_start is None:
        if role is None:
            return Role.PARAMETER
        return Role.PROVISIONAL if trainable else role
    call = Call(None, state.module_start, next(clock))
    is_new = role is None and trainable and all(map(call.made, nodes))
    return Role.PROVISIONAL if is_new else Role.ACTIVATION
