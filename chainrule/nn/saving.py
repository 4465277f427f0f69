"""Weights on disk, as safetensors: arrays and names, and nothing that could run as code.

A model's arrays have PyTorch's names. Those of an optimiser and of a schedule, if there are
any, start with "optimizer/" and "schedule/".
"""

import copy
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..autograd.ops.operands import Array
from . import files
from .layers import Dropout
from .module import Module
from .optimizers import Optimizer
from .randomness import generator
from .schedules import Schedule

__all__ = ["load", "save"]

VERSION_KEY, VERSION = "chainrule_format", "1"
PREFIXES = ("optimizer/", "schedule/")

File = str | os.PathLike[str]


def save(
    model: Module, path: File, optimizer: Optimizer | None = None, schedule: Schedule | None = None
) -> None:
    """Write the model's parameters and buffers. If that fails, an existing file is untouched.

    With an `optimizer` it writes a checkpoint, from which `load` resumes the run exactly: the
    optimiser's state, the schedule's, and where shuffling and dropout had got to.
    """
    arrays, metadata = _checked(model).state_dict(), {"format": "pt", VERSION_KEY: VERSION}
    if reserved := [name for name in arrays if name.startswith(PREFIXES)]:
        raise ValueError(f"the name {reserved[0]!r} is kept for checkpoints; rename that key")
    for prefix, part in zip(PREFIXES, (optimizer, schedule), strict=True):
        if part is not None:
            arrays |= {prefix + name: array for name, array in part.state_dict().items()}
    if optimizer is not None:
        states = {name: source.state for name, source in _random_sources(model).items()}
        metadata["random"] = json.dumps(states, default=np.ndarray.tolist)
    files.write([files.writable(path)], [safetensors.numpy.save(arrays, metadata)])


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
        for prefix, part in zip(PREFIXES, (optimizer, schedule), strict=True):
            if part is not None:
                parts.append((part, _section(arrays, prefix)))
        for part, state in parts:
            part._matched(state)
        sources = [] if optimizer is None else _random_states(model, metadata)
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    for part, state in parts:
        part.load_state_dict(state)
    for source, state in sources:
        source.state = state


def _checked(model: Any) -> Module:
    if not isinstance(model, Module):
        raise TypeError(f"expected the model first and then the path, got {model!r:.60}")
    return model


def _read(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    path.open("rb").close()  # For Python's own clear errors about a missing file or a folder.
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if metadata.get(VERSION_KEY, VERSION) != VERSION:
                raise ValueError(
                    f"its format version is {metadata[VERSION_KEY]!r:.20}, and this chainrule "
                    f"reads version {VERSION}; upgrade chainrule"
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


def _section(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    found = {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}
    if not found:
        raise ValueError(f"it holds no {prefix[:-1]}; pass {prefix[:-1]}= to nn.save as well")
    return found


def _random_sources(model: Module) -> dict[str, Any]:
    sources = {"shared": generator().bit_generator}
    for name, layer in model.named_modules():
        if isinstance(layer, Dropout) and layer.rng is not None:
            sources[f"dropout/{name}"] = layer.rng.bit_generator
    return sources


def _random_states(model: Module, metadata: dict[str, str]) -> list[tuple[Any, Any]]:
    """Each source of chance with its saved state, tried out on a copy."""
    try:
        saved = json.loads(metadata["random"])
        pairs = [(source, saved[name]) for name, source in _random_sources(model).items()]
        for source, state in pairs:
            copy.deepcopy(source).state = state
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"its random state does not fit this model ({error!r:.80})") from None
    return pairs
