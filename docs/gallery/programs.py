"""Each course program on a slide: `python docs/gallery/programs.py`."""

import sys
from pathlib import Path

from PIL import Image

import chainrule as cr
from chainrule import viz

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1] / "tests" / "examples"))
import programs  # noqa: E402

CIRCUITS = ("sigmoid_neuron", "circuit")


def watched_loss(name):
    # `watch` ignores variables that start with _, so the names are all the program's own.
    _program = programs.load(name)
    _state = [] if _program.state is None else [_program.state]
    with cr.watch():
        _result = _program.function(*_program.first_batch, *_state)
    return _result[0] if _state else _result


def save_small(drawing, path):
    """A palette makes the file about a third of the size."""
    with Image.open(drawing.save(path)) as image:
        small = image.convert("RGB").quantize(256, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


for name in sys.argv[1:] or programs.NAMES:
    style = "circuit" if name in CIRCUITS else "formulas"
    drawing = viz.draw(watched_loss(name), fit="slide", style=style)
    save_small(drawing, HERE / f"program-{name.replace('_', '-')}.png")
