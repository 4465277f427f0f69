"""Weights on disk, as safetensors: arrays and names, and nothing that could run as code.

A model's arrays have PyTorch's names. Those of an optimiser and of a schedule, if there are
any, start with "optimizer/" and "schedule/". The optimiser's state is saved under the name of
its parameter, as in "optimizer/0.weight/mean". Format version 1 used the parameter's position.
"""

import copy
import itertools
import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._support import atomic_files
from ..autograd.ops.operands import Array
from .layers import Dropout
from .module import Module
from .optim.optimizers import Optimizer
from .optim.schedules import Schedule
from .randomness import generator
from .saved_state import check_keys

VERSION_KEY, VERSION = "chainrule_format", "2"
READABLE_VERSIONS = ("1", "2")
PREFIXES = ("optimizer/", "schedule/")

File = str | os.PathLike[str]


def save(
    model: Module, path: File, optimizer: Optimizer | None = None, schedule: Schedule | None = None
) -> None:
    """Write the model's parameters and buffers. If that fails, an existing file is untouched.

    With an `optimizer` it writes a checkpoint, from which `load` resumes the run exactly: the
    optimiser's state, the schedule's, and that of the random generators.
    """
    import safetensors.numpy

    arrays, metadata = _checked(model).state_dict(), {"format": "pt", VERSION_KEY: VERSION}
    if reserved := [name for name in arrays if name.startswith(PREFIXES)]:
        raise ValueError(f"the name {reserved[0]!r} is kept for checkpoints; rename that key")
    if model._expected_columns() or model.target_columns:
        metadata["columns"] = json.dumps([model._expected_columns(), model.target_columns])
    if schedule is not None:
        metadata["schedule"] = type(schedule).__name__
        arrays |= {f"schedule/{key}": array for key, array in schedule.state_dict().items()}
    if optimizer is not None:
        metadata["optimizer"] = type(optimizer).__name__
        state = optimizer.state_dict()
        names = _saved_names(state, model, optimizer)
        arrays |= {f"optimizer/{name}": state[key] for name, key in names.items()}
        states = {name: source.state for name, source in _random_sources(model).items()}
        metadata["random"] = json.dumps(states, default=np.ndarray.tolist)
    atomic_files.write([atomic_files.writable(path)], [safetensors.numpy.save(arrays, metadata)])


def load(
    model: Module, path: File, optimizer: Optimizer | None = None, schedule: Schedule | None = None
) -> None:
    """Read a file from `save`, or from PyTorch, into a model that is built the same way.

    If the file is damaged or does not fit, this raises ValueError and changes nothing.
    """
    _checked(model)
    try:
        arrays, metadata = _read(Path(path).expanduser())
        parts: list[tuple[Any, dict[str, Array]]] = [
            (model, {name: x for name, x in arrays.items() if not name.startswith(PREFIXES)})
        ]
        by_position = metadata.get(VERSION_KEY, "1") == "1"
        if optimizer is not None:
            state = _section(arrays, metadata, "optimizer", optimizer)
            if not by_position:
                keys = _saved_names(optimizer.state_dict(), model, optimizer)
                check_keys(state, keys)
                state = {keys[name]: array for name, array in state.items()}
            parts.append((optimizer, state))
        if schedule is not None:
            parts.append((schedule, state := _section(arrays, metadata, "schedule", schedule)))
            if by_position and "optimizer/lr" in arrays:
                _check_saved_rate(schedule, state, arrays["optimizer/lr"].item())
        columns = _columns(metadata)
        for part, state in parts:
            part._matched(state)
        sources = [] if optimizer is None else _random_states(model, metadata)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    for part, state in parts:
        part.load_state_dict(state)
    for source, state in sources:
        source.state = state
    model.input_columns, model.target_columns = columns


def _checked(model: Any) -> Module:
    if not isinstance(model, Module):
        raise TypeError(f"expected the model first and then the path, got {model!r:.60}")
    return model


def _read(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    import safetensors

    path.open("rb").close()  # For Python's own clear errors about a missing file or a folder.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if metadata.get(VERSION_KEY, VERSION) not in READABLE_VERSIONS:
                raise ValueError(
                    f"its format version is {metadata[VERSION_KEY]!r:.20}, and this chainrule "
                    f"reads up to version {VERSION}; upgrade chainrule"
                )
            for name in names:
                if (kind := file.get_slice(name).get_dtype()).startswith(("BF", "F8", "F6_", "F4")):
                    raise ValueError(f"{name!r} is {kind}, which NumPy lacks; save model.float()")
            return {name: file.get_tensor(name) for name in names}, metadata
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"it is cut short, damaged or not a safetensors file ({error}). Pickles, such as "
            "torch.save writes, are never read: use safetensors.torch.save_file"
        ) from None


def _section(
    arrays: dict[str, Array], metadata: dict[str, str], what: str, part: Optimizer | Schedule
) -> dict[str, Array]:
    """The arrays of the "optimizer" or the "schedule", which must be of the kind that `part` is."""
    prefix, kind = f"{what}/", type(part).__name__
    found = {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}
    if not found:
        raise ValueError(f"it holds no {what}; pass {what}= to nn.save as well")
    if metadata.get(what, kind) != kind:
        raise ValueError(
            f"its {what} is {metadata[what]:.60}, and this one is {kind}; "
            f"make the same kind, or load without {what}="
        )
    return found


def _saved_names(keys: Iterable[str], model: Module, optimizer: Optimizer) -> dict[str, str]:
    """The optimiser's keys, such as "3.mean", by their names in a file, such as "0.weight/mean"."""
    # A shared parameter gets the same one of its names, in whatever order the model was built.
    names = {node: name for name, node in sorted(model._state().items(), reverse=True)}
    others = itertools.count()  # Parameters from outside the model can only be numbered.
    by_position = {
        str(position): names.get(parameter) or f"#{next(others)}"
        for position, parameter in enumerate(optimizer.params)
    }
    saved = {}
    for key in keys:
        position, _, entry = key.partition(".")
        saved[f"{by_position[position]}/{entry}" if position in by_position else key] = key
    return saved


def _check_saved_rate(schedule: Schedule, state: dict[str, Array], saved_lr: float) -> None:
    """Format version 1 does not say which schedule it holds, but the saved rate can tell."""
    if type(schedule).__module__ != Schedule.__module__:
        return  # A user's own schedule may get its rate from state that was never saved.
    trial = copy.copy(schedule)
    count, trial.base_lr = schedule._matched(state)
    if not math.isclose(rate := trial._rate_at(count), saved_lr):
        raise ValueError(
            f"its schedule gave the rate {saved_lr:.6g} at step {count}, where this "
            f"{type(schedule).__name__} gives {rate:.6g}; make the schedule as it was, "
            "or load without schedule="
        )


def _columns(metadata: dict[str, str]) -> list[list[str] | None]:
    """The names of the model's input columns and target columns."""
    match json.loads(metadata.get("columns", "[null, null]")):
        case [list() | None, list() | None] as columns:
            return list(columns)
    raise ValueError("its column names are damaged")


def _random_sources(model: Module) -> dict[str, Any]:
    sources = {"shared": generator().bit_generator}
    for name, layer in model.named_modules():
        if isinstance(layer, Dropout) and layer.rng is not None:
            sources[f"dropout/{name}"] = layer.rng.bit_generator
    return sources


def _random_states(model: Module, metadata: dict[str, str]) -> list[tuple[Any, Any]]:
    """Each random generator with its saved state, which is tested on a copy."""
    try:
        saved = json.loads(metadata["random"])
        pairs = [(source, saved[name]) for name, source in _random_sources(model).items()]
        for source, state in pairs:
            copy.deepcopy(source).state = state
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"its random state does not fit this model ({error!r:.80})") from None
    return pairs
