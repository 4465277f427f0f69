"""Saving by suffix, so that a file is either whole or left as it was."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory


def save(path: str | os.PathLike[str], makers: Mapping[str, Callable[[], bytes]]) -> Path:
    """Write what the maker for the path's suffix returns."""
    target = checked(path, makers)
    write([target], [makers[target.suffix.lower()]()])
    return target


def checked(path: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    target = Path(path).expanduser()
    if target.suffix.lower() not in suffixes:
        raise ValueError(f"cannot save as {target.name!r}: end the name in {', '.join(suffixes)}")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {target}: it is a folder; give the name of a file")
    return target


def write(paths: Sequence[Path], contents: Iterable[bytes]) -> None:
    """No file is replaced until all of them have been made."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, content in zip(paths, contents, strict=True):
            real = path.resolve()
            folder = cleanup.enter_context(TemporaryDirectory(dir=real.parent, prefix=".saving-"))
            drafts[real] = Path(folder, real.name)
            drafts[real].write_bytes(content)
        for real, draft in drafts.items():
            draft.replace(real)
