"""Saving by suffix, so that a file is either whole or left as it was."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory


def save(path: str | os.PathLike[str], makers: Mapping[str, Callable[[], bytes]]) -> Path:
    """Write what the maker for the path's suffix returns."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in makers:
        raise ValueError(f"cannot save as {target.name!r}: end the name in {', '.join(makers)}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: there is no folder {target.parent}")
    content = makers[target.suffix.lower()]()
    real = target.resolve()
    with TemporaryDirectory(dir=real.parent, prefix=".chainrule-") as folder:
        draft = Path(folder, real.name)
        draft.write_bytes(content)
        draft.replace(real)
    return target
