"""Optimisers: one set, for Values and for Tensors.

Each is one pure function, `update`, from a parameter, its gradient and its state to the next
parameter and state. It uses only operators and ops, so it serves floats, arrays and the compiler.
It adds −lr·direction rather than subtracting, so that NumPy can reuse the temporary array.
"""

from collections.abc import Mapping

import numpy as np

from ..._support.allocator import keep_freed_memory
from ..._support.argument_checks import within
from ...autograd.ops.elementwise import sqrt
from ...autograd.ops.operands import Array, Data, Input, shape_of
from ...autograd.parameters import leaves
from ..module import Parameters
from . import bundles, optimizer_state, overflow
from .optimizer_state import State


class Optimizer:
    """The base class: write `update`, and `initial_state` if it keeps any state.

    `lr` may be changed between steps. A parameter listed twice moves once. One that is frozen,
    or whose `.grad` is None, stays where it is.
    """

    def __init__(self, params: Parameters, lr: float) -> None:
        self.params = leaves(params)
        self.lr = within("lr", lr)
        if any(map(shape_of, self.params)):
            keep_freed_memory()
        #: The state of each parameter, in the order of `params`.
        self.state = [self.initial_state(optimizer_state.zeros_like(p)) for p in self.params]

    def initial_state(self, zeros: Data) -> State:
        """A parameter's state before the first step, given zeros of its shape."""
        return {}

    def update(self, parameter: Data, gradient: Data, state: State, lr: Data) -> tuple[Data, State]:
        """The next parameter and the next state. It must not write to its arguments."""
        raise NotImplementedError(f"{type(self).__name__} needs an update method")

    def step(self) -> None:
        """Move each parameter once, by its `.grad`."""
        overflow.RAISING.copy().run(self._step)

    def _step(self) -> None:
        lr, states = float(self.lr), self.state
        done = bundles.update_small(self.update, self.params, states, lr) if states[0] else ()
        for i, parameter in enumerate(self.params):
            gradient = parameter._read_grad()
            if gradient is not None and not parameter._frozen and i not in done:
                old = parameter._data
                try:
                    new, states[i] = self.update(old, gradient, states[i], lr)
                except (FloatingPointError, OverflowError):
                    new, states[i] = overflow.retry(self.update, old, gradient, states[i], lr)
                if type(old) is not float and new.dtype is not old.dtype:
                    with np.errstate(over="ignore"):
                        new = new.astype(old.dtype)  # The state may be float64.
                parameter._set_data(new)

    def zero_grad(self) -> None:
        """Clear each parameter's `.grad`, so that the next backward pass does not add to it."""
        for parameter in self.params:
            parameter._clear_grad()

    def state_dict(self) -> dict[str, Array]:
        """Copies of the learning rate and of each parameter's state."""
        return optimizer_state.saved(self)

    def load_state_dict(self, state: Mapping[str, Input]) -> None:
        """Resume from `state`. If a key or a shape is wrong, nothing changes."""
        self.lr, self.state = self._matched(state)

    def _matched(self, state: Mapping[str, Input]) -> tuple[float, list[State]]:
        return optimizer_state.matched(self, state)

    def __repr__(self) -> str:
        settings = (f"{k}={v!r}" for k, v in vars(self).items() if k not in ("params", "state"))
        return f"{type(self).__name__}({', '.join(settings)})"


class SGD(Optimizer):
    """Gradient descent: parameter −= lr·gradient, or with momentum, lr·velocity.

    Args:
        params: What to train, usually `model.parameters()`.
        lr: The learning rate.
        momentum: The share of the velocity that is kept from one step to the next.
        weight_decay: This times the parameter is added to its gradient.
        nesterov: Look ahead: step by gradient + momentum·velocity.

    >>> x = cr.Value(3.0)
    >>> optimizer = nn.SGD([x], lr=0.25)
    >>> (x * x).backward()
    >>> optimizer.step()
    >>> x.data
    1.5
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.001,
        momentum: float = 0.0,
        *,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        self.momentum = within("momentum", momentum, 0, 1, "[]")
        self.weight_decay = within("weight_decay", weight_decay)
        self.nesterov = nesterov
        if nesterov and not momentum:
            raise ValueError("nesterov=True needs momentum, such as momentum=0.9")
        super().__init__(params, lr)

    def initial_state(self, zeros: Data) -> State:
        return {"velocity": zeros} if self.momentum else {}

    @bundles.elementwise
    def update(self, parameter: Data, gradient: Data, state: State, lr: Data) -> tuple[Data, State]:
        if self.weight_decay:
            gradient = gradient + self.weight_decay * parameter
        if not self.momentum:
            return parameter + gradient * -lr, state
        velocity = self.momentum * state.get("velocity", 0.0) + gradient
        direction = self.momentum * velocity + gradient if self.nesterov else velocity
        return parameter + direction * -lr, {"velocity": velocity}


class RMSprop(Optimizer):
    """Divides each gradient by the root of a running mean of its square.

    Args:
        params: What to train, usually `model.parameters()`.
        lr: The learning rate.
        alpha: The share of the running mean that is kept from one step to the next.
        eps: Added to the root, so that nothing is divided by 0.
        weight_decay: This times the parameter is added to its gradient.
        momentum: As in `SGD`.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
    ) -> None:
        self.alpha, self.eps = within("alpha", alpha, 0, 1), within("eps", eps, ends="()")
        self.weight_decay = within("weight_decay", weight_decay)
        self.momentum = within("momentum", momentum, 0, 1, "[]")
        super().__init__(params, lr)

    def initial_state(self, zeros: Data) -> State:
        return {"square": zeros, "velocity": zeros} if self.momentum else {"square": zeros}

    @bundles.elementwise
    def update(self, parameter: Data, gradient: Data, state: State, lr: Data) -> tuple[Data, State]:
        if self.weight_decay:
            gradient = gradient + self.weight_decay * parameter
        square = self.alpha * state["square"] + gradient**2 * (1.0 - self.alpha)
        direction = gradient / (sqrt(square) + self.eps)
        if not self.momentum:
            return parameter + direction * -lr, {**state, "square": square}
        velocity = self.momentum * state.get("velocity", 0.0) + direction
        return parameter + velocity * -lr, {"square": square, "velocity": velocity}


class Adam(Optimizer):
    """A running mean of the gradient, divided by the root of a running mean of its square.

    Args:
        params: What to train, usually `model.parameters()`.
        lr: The learning rate.
        betas: The share of each running mean that is kept from one step to the next.
        eps: Added to the root, so that nothing is divided by 0.
        weight_decay: This times the parameter is added to its gradient.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        first, second = (within("each of betas", beta, 0, 1) for beta in betas)
        self.betas, self.eps = (first, second), within("eps", eps, ends="()")
        self.weight_decay = within("weight_decay", weight_decay)
        super().__init__(params, lr)

    def initial_state(self, zeros: Data) -> State:
        return {"step": 0.0, "mean": zeros, "square": zeros}

    @bundles.elementwise
    def update(self, parameter: Data, gradient: Data, state: State, lr: Data) -> tuple[Data, State]:
        if self.weight_decay:
            gradient = gradient + self.weight_decay * parameter
        return self._adapt(parameter, gradient, state, lr)

    def _adapt(self, parameter: Data, gradient: Data, state: State, lr: Data) -> tuple[Data, State]:
        (first, second), step = self.betas, state["step"] + 1.0
        mean = first * state["mean"] + (1.0 - first) * gradient
        square = second * state["square"] + gradient**2 * (1.0 - second)
        # Both means start at 0, and so are too small by a factor of 1 − βᵗ. Correcting the rate
        # and eps is the same as correcting the means, and saves two passes over the arrays.
        root = (1.0 - second**step) ** 0.5
        direction = mean / (sqrt(square) + self.eps * root)
        rate = lr * root / (1.0 - first**step)
        return parameter + direction * -rate, {"step": step, "mean": mean, "square": square}


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly, and not through the gradient.

    Each step first multiplies the parameter by 1 − lr·weight_decay.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    @bundles.elementwise
    def update(self, parameter: Data, gradient: Data, state: State, lr: Data) -> tuple[Data, State]:
        return self._adapt(parameter * (1.0 - lr * self.weight_decay), gradient, state, lr)
