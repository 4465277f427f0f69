"""Training mode and eval mode.

`train()` and `eval()` set a module's mode for every thread. `predict`, `fit` and `evaluating` set
a temporary mode that only their own thread sees, so several threads can share one model.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class _Temporary(threading.local):
    def __init__(self) -> None:
        #: The temporary mode of each module that has one, by the module's id.
        self.modes: dict[int, bool] = {}


_temporary = _Temporary()


class HasMode:
    """The `training` attribute of a module."""

    #: Properties that a compiled step must read again in each call.
    _watched: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith("chainrule."):  # A user's `forward` may read the mode.
            cls._watched = ("training",)

    @property
    def training(self) -> bool:
        """False after `eval()`. Dropout and batch norm look at it."""
        lasting: bool = self.__dict__.get("training", True)
        return _temporary.modes.get(id(self), lasting) if _temporary.modes else lasting

    @training.setter
    def training(self, mode: bool) -> None:
        if id(self) in _temporary.modes:
            _temporary.modes[id(self)] = mode
        else:
            vars(self)["training"] = mode

    def __getstate__(self) -> object:
        return vars(self)  # A copy does not take the temporary mode.


@contextmanager
def temporary_modes(modules: Iterable[HasMode]) -> Iterator[None]:
    """Changes to the modes of `modules` apply to this thread only, and end with the block."""
    modules, before = list(modules), _temporary.modes  # The list keeps their ids from being reused.
    _temporary.modes = before | {id(module): module.training for module in modules}
    try:
        yield
    finally:
        _temporary.modes = before
