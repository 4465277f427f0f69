"""Getting matplotlib to draw text in any script. This module loads on first use."""

import re
import unicodedata
import warnings
from contextlib import suppress
from functools import cache

import matplotlib
from matplotlib import font_manager

from .._support.notation import ISOLATE, is_right_to_left, without_marks
from . import style

#: No real font has a glyph for this code point. A font of placeholder boxes may.
UNASSIGNED = 0x0378


def families_for(text: str) -> tuple[str, ...]:
    """Our own font, and then the fonts on this machine that supply the characters it lacks."""
    visible = (c for c in text if unicodedata.category(c) not in ("Cc", "Cf"))
    return tuple(dict.fromkeys([style.FONT, *map(_family_with, visible)]))


@cache
def _family_with(character: str) -> str:
    entries = font_manager.fontManager.ttflist
    for entry in sorted(entries, key=lambda entry: (entry.name != style.FONT, entry.name)):
        # Last Resort (.LastResort on macOS) claims every character, and draws it as a box.
        if "lastresort" in entry.name.lower().replace(" ", ""):
            continue
        with suppress(OSError, RuntimeError):  # Matplotlib's list may name a font that has gone.
            font = font_manager.get_font(entry.fname)
            if font.get_char_index(ord(character)) and not font.get_char_index(UNASSIGNED):
                return entry.name
    message = f"no font on this machine has {character!r}; install one, or save as .svg"
    warnings.warn(message, stacklevel=1)
    return style.FONT


def for_matplotlib(text: str) -> str:
    """Before 3.11, matplotlib draws all text from left to right, so Hebrew has to be reversed."""
    if ISOLATE not in text or matplotlib.__version_info__ >= (3, 11):
        return text
    letters = re.escape("".join(filter(is_right_to_left, filter(str.isalpha, text))))
    if letters:
        text = re.sub(f"[{letters}]([{letters} ]*[{letters}])?", lambda run: run[0][::-1], text)
    return without_marks(text)
