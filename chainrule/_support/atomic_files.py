"""The one file writer. After any save, a file is either complete or left as it was."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path


def writable(path: str | os.PathLike[str]) -> Path:
    """`path`, checked to name a file that may be written, in a folder that exists."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {target}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot save {target}: it is a folder; give the name of a file")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(f"cannot save {target}: it is not a writable file; use another name")
    return target


def write(paths: Sequence[Path], contents: Iterable[bytes], wait: bool = True) -> None:
    """Write a draft beside each file, and rename the drafts once all of them are on disk.

    `contents` may be lazy. A folder that cannot be written then fails before any of it is made.
    Waiting for the disk guards against a power cut, and is slow for many files.
    """
    targets = [writable(path).resolve() for path in paths]
    drafts = {t: t.with_name(f"{_draft_prefix(t)}-{secrets.token_hex(4)}.tmp") for t in targets}
    leftovers, remaining = _earlier_drafts(targets), iter(contents)
    try:
        for target, draft in drafts.items():
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):  # A new file keeps the usual permissions.
                    shutil.copymode(target, draft)
                file.write(next(remaining))
                file.flush()
                if wait:
                    os.fsync(file.fileno())
        for target, draft in drafts.items():
            try:
                draft.replace(target)
            except FileNotFoundError:
                # A save of the same file at the same time has finished, and removed this draft.
                if not target.is_file():
                    raise
    except OSError as error:
        raise OSError(error.errno, f"cannot save {target}: {error.strerror or error}") from error
    finally:
        _remove(drafts.values())
    _remove(leftovers)


def _draft_prefix(target: Path) -> str:
    """A checksum stands for the file's name, which may be too long to add anything to."""
    return f"saving-{zlib.crc32(os.fsencode(target.name)):08x}"


def _earlier_drafts(targets: Sequence[Path]) -> list[Path]:
    """The drafts of these files that killed saves have left behind."""
    prefixes = {(target.parent, _draft_prefix(target)) for target in targets}
    return [
        draft
        for folder in {target.parent for target in targets}
        for draft in folder.glob("saving-*.tmp")
        if (folder, draft.name.rpartition("-")[0]) in prefixes
    ]


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
