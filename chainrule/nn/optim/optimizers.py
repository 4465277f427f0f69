"""Optimisers: one set, for Values and for Tensors.

Each is one pure function, `update`, from a parameter, its gradient and its state to the next
parameter and state. It uses only operators and ops, so it serves floats, arrays and the compiler.
"""

import math
from collections.abc import Iterable, Mapping
from contextvars import Context
from numbers import Real
from typing import Any

import numpy as np

from ..._support.argument_checks import within
from ...autograd.ops.elementwise import sqrt
from ...autograd.ops.operands import FLOAT32, FLOAT64, Array, dtype_of, shape_of
from ...autograd.parameters import leaves
from ..module import clear_gradients
from ..saved_state import check_settings, checked_arrays
from .allocator import keep_freed_memory

State = dict[str, Any]
_PLAIN: Any = (float, np.ndarray, np.generic)

#: Running in a copy of this context is a faster `np.errstate`.
_RAISING_ON_OVERFLOW = Context()
_RAISING_ON_OVERFLOW.run(np.seterr, all="ignore", over="raise")


class Optimizer:
    """The base class: write `update`, and `initial_state` if it keeps any state.

    `lr` may be changed between steps. A parameter listed twice moves once. One that is frozen,
    or whose `.grad` is None, stays where it is.
    """

    def __init__(self, params: Iterable[Any], lr: float) -> None:
        self.params = leaves(params)
        self.lr = within("lr", lr)
        if any(map(shape_of, self.params)):
            keep_freed_memory()
        #: The state of each parameter, in the order of `params`.
        self.state = [self.initial_state(_zeros_like(p)) for p in self.params]

    def initial_state(self, zeros: Any) -> State:
        """A parameter's state before the first step, given zeros of its shape."""
        return {}

    def update(self, parameter: Any, gradient: Any, state: State, lr: Any) -> tuple[Any, State]:
        """The next parameter and the next state. It must not write to its arguments."""
        raise NotImplementedError(f"{type(self).__name__} needs an update method")

    def step(self) -> None:
        """Move each parameter once, by its `.grad`."""
        _RAISING_ON_OVERFLOW.copy().run(self._step)

    def _step(self) -> None:
        lr, states = float(self.lr), self.state
        for position, parameter in enumerate(self.params):
            gradient = parameter._read_grad()
            if gradient is not None and parameter.requires_grad:
                old, state = parameter._data, states[position]
                try:
                    new, states[position] = self.update(old, gradient, state, lr)
                except FloatingPointError:
                    new, states[position] = self._update_after_overflow(old, gradient, state, lr)
                if type(old) is not float and new.dtype is not old.dtype:
                    with np.errstate(over="ignore"):
                        new = new.astype(old.dtype)  # The state may be float64.
                parameter._set_data(new)

    @np.errstate(all="ignore")
    def _update_after_overflow(
        self, parameter: Any, gradient: Any, state: State, lr: float
    ) -> tuple[Any, State]:
        """Update again in float64, where the square of any float32 gradient fits."""

        def widened(x: Any) -> Any:
            return x.astype(FLOAT64) if getattr(x, "dtype", None) == FLOAT32 else x

        state = {key: widened(x) for key, x in state.items()}
        new, state = self.update(widened(parameter), widened(gradient), state, lr)
        if "square" in state and type(new) is not float:
            new = np.where(np.isinf(state["square"]), np.nan, new)  # See `_running_square`.
        return new, state

    def zero_grad(self) -> None:
        clear_gradients(self.params)

    def _entries(self) -> dict[str, Any]:
        entries = {
            f"{i}.{key}": x for i, state in enumerate(self.state) for key, x in state.items()
        }
        return {"lr": float(self.lr), **self._settings(), **entries}

    def _settings(self) -> dict[str, Any]:
        """Its fixed numbers, under names such as "Adam.betas" that tell its kind too."""
        return {
            f"{type(self).__name__}.{name}": np.array(x, float)
            for name, x in vars(self).items()
            if name != "lr" and all(isinstance(n, Real) for n in (x if type(x) is tuple else [x]))
        }

    def state_dict(self) -> dict[str, Array]:
        """Copies of the learning rate and of each parameter's state."""
        return {name: np.array(x, order="C") for name, x in self._entries().items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from `state`. If a key or a shape is wrong, nothing changes."""
        self.lr, self.state = self._matched(state)

    def _matched(self, saved: Mapping[str, Any]) -> tuple[float, list[State]]:
        entries = self._entries()
        arrays = checked_arrays(
            saved, {name: (shape_of(x), FLOAT64) for name, x in entries.items()}
        )
        check_settings(arrays, self._settings(), "optimiser")
        states = []
        for i, (parameter, state) in enumerate(zip(self.params, self.state, strict=True)):
            loaded, dtype = {key: arrays[f"{i}.{key}"] for key in state}, dtype_of([parameter])
            if any((abs(x) > np.finfo(dtype).max).any() for x in loaded.values()):
                dtype = FLOAT64  # As it was after an overflow.
            states.append(
                {
                    key: float(x) if type(state[key]) is float else x.astype(dtype)
                    for key, x in loaded.items()
                }
            )
        return within("lr", float(arrays["lr"])), states

    def __repr__(self) -> str:
        settings = (f"{k}={v!r}" for k, v in vars(self).items() if k not in ("params", "state"))
        return f"{type(self).__name__}({', '.join(settings)})"


def _zeros_like(parameter: Any) -> Any:
    data = parameter._read()
    return 0.0 if type(data) is float else np.zeros_like(data)


def _with_decay(gradient: Any, parameter: Any, weight_decay: float) -> Any:
    """The gradient, with that of the penalty ½·weight_decay·parameter² added."""
    return gradient + weight_decay * parameter if weight_decay else gradient


def _running_square(old: Any, gradient: Any, decay: float) -> Any:
    """The running mean of gradient². Dividing by inf would stop a parameter, so overflow is nan."""
    if not isinstance(old, _PLAIN):
        # A compiled step. In this form, the step after an overflow computes inf − inf.
        return old + (gradient * gradient - old) * (1.0 - decay)
    square = decay * old + gradient * gradient * (1.0 - decay)
    # For arrays, `Optimizer.step` catches the overflow.
    return math.nan if type(square) is float and square == math.inf else square


def _descended(parameter: Any, direction: Any, rate: Any) -> Any:
    """parameter − rate·direction, in the order that lets NumPy reuse its temporary array."""
    return direction * -rate + parameter


class SGD(Optimizer):
    """Gradient descent: parameter −= lr·gradient, or with momentum, lr·velocity.

    >>> x = cr.Value(3.0)
    >>> optimizer = nn.SGD([x], lr=0.25)
    >>> (x * x).backward()
    >>> optimizer.step()
    >>> x.data
    1.5
    """

    def __init__(
        self,
        params: Iterable[Any],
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

    def initial_state(self, zeros: Any) -> State:
        return {"velocity": zeros} if self.momentum else {}

    def update(self, parameter: Any, gradient: Any, state: State, lr: Any) -> tuple[Any, State]:
        if self.weight_decay:
            gradient = _with_decay(gradient, parameter, self.weight_decay)
        if not self.momentum:
            return _descended(parameter, gradient, lr), state
        velocity = self.momentum * state.get("velocity", 0.0) + gradient
        direction = self.momentum * velocity + gradient if self.nesterov else velocity
        return _descended(parameter, direction, lr), {"velocity": velocity}


class RMSprop(Optimizer):
    """Divides each gradient by the root of a running mean of its square."""

    def __init__(
        self,
        params: Iterable[Any],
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

    def initial_state(self, zeros: Any) -> State:
        return {"square": zeros, "velocity": zeros} if self.momentum else {"square": zeros}

    def update(self, parameter: Any, gradient: Any, state: State, lr: Any) -> tuple[Any, State]:
        gradient = _with_decay(gradient, parameter, self.weight_decay)
        square = _running_square(state["square"], gradient, self.alpha)
        direction, state = gradient / (sqrt(square) + self.eps), {**state, "square": square}
        if self.momentum:
            direction = state["velocity"] = self.momentum * state.get("velocity", 0.0) + direction
        return _descended(parameter, direction, lr), state


class Adam(Optimizer):
    """A running mean of the gradient, divided by the root of a running mean of its square."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        first, second = (within("each of betas", beta, 0, 1) for beta in betas)
        self.betas, self.eps = (first, second), within("eps", eps, ends="()")
        self.weight_decay = within("weight_decay", weight_decay)
        super().__init__(params, lr)

    def initial_state(self, zeros: Any) -> State:
        return {"step": 0.0, "mean": zeros, "square": zeros}

    def update(self, parameter: Any, gradient: Any, state: State, lr: Any) -> tuple[Any, State]:
        return self._adapt(
            parameter, _with_decay(gradient, parameter, self.weight_decay), state, lr
        )

    def _adapt(self, parameter: Any, gradient: Any, state: State, lr: Any) -> tuple[Any, State]:
        (first, second), step = self.betas, state["step"] + 1.0
        mean = first * state["mean"] + (1.0 - first) * gradient
        square = _running_square(state["square"], gradient, second)
        # Both means start at 0, and so are too small by a factor of 1 − βᵗ. Correcting the rate
        # and eps is the same as correcting the means, and saves two passes over the arrays.
        root = (1.0 - second**step) ** 0.5
        direction = mean / (sqrt(square) + self.eps * root)
        moved = _descended(parameter, direction, lr * root / (1.0 - first**step))
        return moved, {"step": step, "mean": mean, "square": square}


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameter directly, and not through the gradient."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def update(self, parameter: Any, gradient: Any, state: State, lr: Any) -> tuple[Any, State]:
        return self._adapt(parameter * (1.0 - lr * self.weight_decay), gradient, state, lr)
