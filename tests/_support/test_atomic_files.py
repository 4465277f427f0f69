"""Every save goes through one writer, which leaves a file complete or as it was."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import chainrule as cr
from chainrule import exercises, nn, viz
from chainrule._support.atomic_files import write
from chainrule.cli import main

SAVES = {
    "weights": lambda folder: nn.save(nn.Linear(1, 1), folder / "a.safetensors"),
    "drawing": lambda folder: viz.draw(cr.Value(1.0) * 2).save(folder / "a.svg"),
    "slides": lambda folder: viz.step_through(cr.Value(1.0) * 2).save(folder / "a.svg"),
    "worksheet": lambda folder: exercises.generate("easy", 0).key().save(folder / "a.svg"),
    "class set": lambda folder: exercises.write_class_set(folder, 1, format="svg"),
    "notebooks": lambda folder: main(["notebooks", str(folder)]),
}


def refuse_new_files(monkeypatch):
    """Make every folder read-only, even for root. It returns the list of attempts."""
    attempts, real_open = [], Path.open

    def guarded(path, mode="r", *args, **options):
        if "r" in mode:
            return real_open(path, mode, *args, **options)
        attempts.append(path)
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "open", guarded)
    return attempts


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_a_full_disk_leaves_nothing(save, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises((OSError, SystemExit)):
        save(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
def test_new_files_have_the_usual_permissions(save, tmp_path):
    save(tmp_path)
    (tmp_path / "ordinary").write_bytes(b"")
    modes = [path.stat().st_mode for path in tmp_path.iterdir()]
    assert len(modes) > 1 and len(set(modes)) == 1


def test_a_folder_that_cannot_be_written_fails_at_once(tmp_path, monkeypatch):
    attempts = refuse_new_files(monkeypatch)
    contents = iter([b"slow to make"])
    with pytest.raises(PermissionError, match=r"cannot save .*a\.gif: Permission denied"):
        write([tmp_path / "a.gif"], contents)
    assert [path.parent for path in attempts] == [tmp_path] and list(contents) == [b"slow to make"]


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError, match="not a writable file"):
        write([path], [b"new"])
    assert path.read_bytes() == b"old"


def test_a_private_file_is_private_while_it_is_saved(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    mode = path.stat().st_mode

    def contents():
        assert [each.stat().st_mode for each in tmp_path.iterdir()] == [mode, mode]
        yield b"new"

    write([path], contents())
    assert (path.stat().st_mode, path.read_bytes()) == (mode, b"new")


@pytest.mark.parametrize("name", ["a[1].bin", "n" * 250], ids=["brackets", "long"])
def test_the_next_save_removes_what_a_killed_one_left(name, tmp_path):
    (path := tmp_path / name).write_bytes(b"old")
    program = (
        "import os, sys; from chainrule import nn; os.fsync = lambda _: os._exit(9);"
        "nn.save(nn.Linear(1, 1), sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    (draft,) = set(tmp_path.iterdir()) - {path}
    assert path.read_bytes() == b"old" and draft.is_file() and not draft.name.startswith(".")
    write([tmp_path / "other"], [b""])
    assert draft.exists()  # It might belong to a save that is still running.
    write([path], [b"new"])
    assert {each.name for each in tmp_path.iterdir()} == {name, "other"}


def test_saves_of_one_file_at_the_same_time_do_not_mix(tmp_path):
    path, versions = tmp_path / "a", [bytes([number]) * 100_000 for number in range(40)]

    def save_and_read(content):
        write([path], [content])
        return path.read_bytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_read, versions)) <= set(versions)
    assert list(tmp_path.iterdir()) == [path]
