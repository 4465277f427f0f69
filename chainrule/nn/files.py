"""Writing files so that each is either whole or left as it was."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory


def writable(path: str | os.PathLike[str]) -> Path:
    """`path`, checked to name a file in a folder that exists."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {target}: it is a folder; give the name of a file")
    return target


def write(paths: Sequence[Path], contents: Iterable[bytes]) -> None:
    """Write drafts beside the files, and rename them once all of them are on disk."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, content in zip(paths, contents, strict=True):
            real = path.resolve()
            folder = cleanup.enter_context(TemporaryDirectory(dir=real.parent, prefix=".saving-"))
            drafts[real] = draft = Path(folder, real.name)
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if real.is_file():
                shutil.copymode(real, draft)
        for real, draft in drafts.items():
            draft.replace(real)
