"""Telling a module's parameters from the activations that its `forward` keeps.

Under `no_grad`, `self.latest = self.layer(x)` stores a frozen leaf, which looks just like a frozen
parameter. The difference is when the attribute was filled: before the module ran, or while it ran.
"""

import threading
from enum import Enum
from typing import Any

from ..autograd import trees
from ..autograd.node import Node, clock
from ..autograd.origins import Call


class Role(Enum):
    """What the leaves in one attribute of a module are."""

    #: They were put there outside `forward`.
    PARAMETER = "parameter"
    #: `forward` made them trainable, and has not replaced them, as a layer that sizes itself does.
    LAZY_PARAMETER = "lazy parameter"
    ACTIVATION = "activation"


class _Running(threading.local):
    #: The clock's reading when this thread's outermost module call began. None outside a call.
    start: int | None = None


running = _Running()


def role_after_assignment(role: Role | None, value: Any) -> Role | None:
    """The role of an attribute once `value` is stored in it. None means that it has none yet."""
    if role in (Role.PARAMETER, Role.ACTIVATION):
        return role
    nodes = [item for item in trees.leaves(value) if isinstance(item, Node)]
    if not nodes:
        return role
    if running.start is None:
        return Role.PARAMETER
    call = Call(None, running.start, next(clock))
    if role is None and all(n.op is None and n.requires_grad and call.made(n) for n in nodes):
        return Role.LAZY_PARAMETER
    return Role.ACTIVATION
